// SPDX-License-Identifier: GPL-2.0
/* Memory regions, through which a peer may write one DMA segment at a time. */
#include <linux/slab.h>

#include "mr.h"

/* Enters the region in @ids, at an index below @nr_ids.  May sleep. */
struct weft_mr *weft_mr_alloc(struct weft_dev *dev, struct xarray *ids,
			      u32 nr_ids)
{
	struct weft_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	if (!mr)
		return NULL;
	mr->ib = ib_alloc_mr(dev->pd, IB_MR_TYPE_MEM_REG, WEFT_WINDOW_PAGES);
	if (IS_ERR(mr->ib))
		goto out_free;
	if (xa_alloc(ids, &mr->id, mr, XA_LIMIT(0, nr_ids - 1), GFP_KERNEL))
		goto out_dereg;
	return mr;

out_dereg:
	ib_dereg_mr(mr->ib);
out_free:
	kfree(mr);
	return NULL;
}

/*
 * Give the region a new key and the mapped memory in @table, and post its
 * registration, for which there is room.  Returns false if @table does not fit.
 */
bool weft_mr_register(struct weft_mr *mr, struct weft_qp *qp,
		      struct sg_table *table)
{
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr->ib,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};

	ib_update_fast_reg_key(mr->ib, ib_inc_rkey(mr->ib->rkey));
	if (ib_map_mr_sg(mr->ib, table->sgl, table->nents, NULL, PAGE_SIZE) !=
	    table->nents)
		return false;
	/* The peer has no business with this node's addresses. */
	mr->ib->iova = offset_in_page(mr->ib->iova);
	reg.key = mr->ib->rkey;
	weft_qp_post(qp, &reg.wr, NULL);
	return true;
}
