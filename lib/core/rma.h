/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One-sided operations, as their channel accounts for them. */
#ifndef WEFT_CORE_RMA_H
#define WEFT_CORE_RMA_H

#include "op.h"

int weft_rma_reserve(struct weft_chan *chan);
void weft_rma_flush(struct weft_chan *chan, struct weft_op *op);
int weft_rma_start(struct weft_chan *chan, struct weft_op *op);
void weft_rma_take_result(struct weft_op *op, int status, uint64_t data);
void weft_rma_end(struct weft_op *op);
void weft_rma_orphan(struct weft_chan *chan);

#endif /* WEFT_CORE_RMA_H */
