/* SPDX-License-Identifier: GPL-2.0 */
/* Fast registration. */
#ifndef WEFT_RDMA_MR_H
#define WEFT_RDMA_MR_H

#include "qp.h"

u32 weft_mr_map(struct weft_mr *mr, struct sg_table *table, u32 offset);
void weft_mr_register(struct weft_mr *mr, struct weft_qp *qp);
void weft_mr_register_leased(struct weft_mr *mr, struct weft_qp *qp,
			     int access);

#endif /* WEFT_RDMA_MR_H */
