/* SPDX-License-Identifier: GPL-2.0 */
/* Fast registration. */
#ifndef WEFT_RDMA_MR_H
#define WEFT_RDMA_MR_H

#include "qp.h"

u32 weft_mr_register(struct weft_mr *mr, struct weft_qp *qp,
		     struct sg_table *table, u32 offset);

#endif /* WEFT_RDMA_MR_H */
