// SPDX-License-Identifier: GPL-2.0
/* Fast registration, which lets a peer write a part of a DMA segment. */
#include "mr.h"

/*
 * Give the region the mapped memory in @table from @offset on.  Returns how
 * many bytes it covers, or 0.  It stops short where it is full, and at a gap in
 * the device's addresses, such as bounce buffers leave.
 */
u32 weft_mr_map(struct weft_mr *mr, struct sg_table *table, u32 offset)
{
	struct scatterlist *sg = table->sgl;
	unsigned int nents = table->nents, end;
	int taken;

	for (; offset >= sg_dma_len(sg); sg = sg_next(sg), nents--)
		offset -= sg_dma_len(sg);
	end = offset;
	taken = ib_map_mr_sg(mr->ib, sg, nents, &end, PAGE_SIZE);
	/* A part of the first entry counts as no entry, and moves @end. */
	return taken > 0 || (!taken && end > offset) ? mr->ib->length : 0;
}

/* Give the region a new key, and add its registration to the send queue. */
static void mr_register_at(struct weft_mr *mr, struct weft_qp *qp, u64 base,
			   int access, void *cookie)
{
	struct ib_reg_wr *reg = &weft_sq_begin(qp, 0)->reg;

	ib_update_fast_reg_key(mr->ib, ib_inc_rkey(mr->ib->rkey));
	/* The peer has no business with this node's addresses. */
	mr->ib->iova = base + offset_in_page(mr->ib->iova);
	reg->wr.opcode = IB_WR_REG_MR;
	reg->mr = mr->ib;
	reg->key = mr->ib->rkey;
	reg->access = access;
	if (access & IB_ACCESS_REMOTE_WRITE)
		reg->access |= IB_ACCESS_LOCAL_WRITE;
	weft_sq_add(qp, &reg->wr, cookie);
}

void weft_mr_register(struct weft_mr *mr, struct weft_qp *qp)
{
	mr_register_at(mr, qp, 0, IB_ACCESS_REMOTE_WRITE, NULL);
}

/*
 * For a region that may be destroyed while a peer still uses its key, which the
 * device may then give to another.  No other has the same addresses, so such a
 * request fails all the same.  The registration's completion has a cookie.
 */
void weft_mr_register_leased(struct weft_mr *mr, struct weft_qp *qp, int access)
{
	static atomic64_t serial;
	u64 base = atomic64_inc_return(&serial) * 2 * WEFT_WINDOW_MAX;

	mr_register_at(mr, qp, base, access, mr);
}
