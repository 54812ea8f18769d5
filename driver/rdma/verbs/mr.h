/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions for fast registration. */
#ifndef WEFT_RDMA_MR_H
#define WEFT_RDMA_MR_H

#include "qp.h"

/**
 * struct weft_mr - a memory region, which only ever serves one queue pair
 * @node: in its user's list of free regions
 * @ib: the RDMA core's
 * @id: its index in the table that weft_mr_alloc() was given
 * @cookie: its user's name for the memory that it covers, or NULL
 */
struct weft_mr {
	struct list_head node;
	struct ib_mr *ib;
	u32 id;
	void *cookie;
};

struct weft_mr *weft_mr_alloc(struct weft_dev *dev, struct xarray *ids,
			      u32 nr_ids);
bool weft_mr_register(struct weft_mr *mr, struct weft_qp *qp,
		      struct sg_table *table);

#endif /* WEFT_RDMA_MR_H */
