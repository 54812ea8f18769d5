// SPDX-License-Identifier: GPL-2.0
/*
 * Send queues.  Requests are chained, so that one doorbell posts all that a
 * caller has.  Few ask for a completion, which then stands for all before it.
 */
#include <linux/slab.h>

#include "qp.h"

#define SIGNAL_EVERY 16
#define SLOT_BYTES (WEFT_SQ_DEPTH * WEFT_SLOT_SIZE)
/* A request's id is its position, above this flag and WEFT_WR_SEND. */
#define WR_HAS_COOKIE 2
#define WR_POSITION_SHIFT 2

int weft_sq_init(struct weft_qp *qp)
{
	struct ib_device *ib = qp->dev->ib;
	struct weft_sq *sq = &qp->sq;
	u8 *bytes;

	sq->spare = weft_packet_buf_alloc(qp->dev, &sq->spare_dma,
					  DMA_TO_DEVICE);
	bytes = sq->spare ? kzalloc(SLOT_BYTES, GFP_KERNEL) : NULL;
	if (!bytes)
		return -ENOMEM;
	sq->dma = ib_dma_map_single(ib, bytes, SLOT_BYTES, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ib, sq->dma)) {
		kfree(bytes);
		return -ENOMEM;
	}
	sq->bytes = bytes;
	return 0;
}

static struct weft_sq_slot *sq_slot(struct weft_qp *qp, u32 pos)
{
	return &qp->sq.slots[pos % WEFT_SQ_DEPTH];
}

/* Give @slot mapped room for @len bytes, if that is to be had at once. */
static bool sq_alloc_packet(struct weft_qp *qp, struct weft_sq_slot *slot,
			    u32 len)
{
	struct weft_dev *dev = qp->dev;
	/* Mapping copies to the bounce buffer, which a hypervisor can read. */
	u8 *bytes = kmalloc(len, GFP_NOWAIT | __GFP_NOWARN |
					 (dev->bounces ? __GFP_ZERO : 0));

	if (!bytes)
		return false;
	slot->dma = ib_dma_map_single(dev->ib, bytes, len, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(dev->ib, slot->dma)) {
		kfree(bytes);
		return false;
	}
	slot->packet = bytes;
	return true;
}

static bool sq_take_spare(struct weft_sq *sq, struct weft_sq_slot *slot)
{
	if (sq->spare_busy)
		return false;
	sq->spare_busy = true;
	slot->packet = sq->spare;
	slot->dma = sq->spare_dma;
	return true;
}

static void sq_free_packet(struct weft_qp *qp, struct weft_sq_slot *slot)
{
	if (slot->packet == qp->sq.spare) {
		qp->sq.spare_busy = false;
		return;
	}
	ib_dma_unmap_single(qp->dev->ib, slot->dma, slot->len, DMA_TO_DEVICE);
	kfree(slot->packet);
}

static void sq_retire_to(struct weft_qp *qp, u32 end)
{
	struct weft_sq_slot *slot;

	while (qp->sq.tail != end) {
		slot = sq_slot(qp, qp->sq.tail++);
		if (slot->packet)
			sq_free_packet(qp, slot);
		if (slot->written || slot->cookie)
			weft_verbs_ops->written(qp, slot);
		memset(slot, 0, sizeof(*slot));
	}
}

/* After weft_qp_destroy(): free what its requests still hold. */
void weft_sq_release(struct weft_qp *qp)
{
	if (qp->sq.bytes) {
		sq_retire_to(qp, qp->sq.head);
		ib_dma_unmap_single(qp->dev->ib, qp->sq.dma, SLOT_BYTES,
				    DMA_TO_DEVICE);
	}
	kfree(qp->sq.bytes);
	if (qp->sq.spare)
		weft_packet_buf_free(qp->dev, qp->sq.spare, qp->sq.spare_dma,
				     DMA_TO_DEVICE);
}

/*
 * Post the chain.  If the device refuses, the queue pair closes and
 * weft_sq_release() frees the slots.
 */
void weft_sq_flush(struct weft_qp *qp)
{
	struct weft_sq *sq = &qp->sq;
	int err;

	if (!sq->nr_chained)
		return;
	err = ib_post_send(qp->ib, &sq->chain[0].send, NULL);
	if (err)
		weft_qp_close(qp, err);
	sq->nr_chained = 0;
	sq->nr_sges = 0;
}

/*
 * An empty request with room for @nr_sges, to pass to weft_sq_add() before
 * another is begun.  The caller has seen to it that the queue has room.
 */
union weft_wr *weft_sq_begin(struct weft_qp *qp, unsigned int nr_sges)
{
	struct weft_sq *sq = &qp->sq;
	union weft_wr *wr;

	if (sq->nr_chained == WEFT_CHAIN_WRS ||
	    sq->nr_sges + nr_sges > WEFT_CHAIN_SGES)
		weft_sq_flush(qp);
	wr = &sq->chain[sq->nr_chained];
	memset(wr, 0, sizeof(*wr));
	if (nr_sges)
		wr->send.sg_list = &sq->sges[sq->nr_sges];
	return wr;
}

/* Chain the request.  It is posted no later than at weft_sq_flush(). */
void weft_sq_add(struct weft_qp *qp, struct ib_send_wr *wr, void *cookie)
{
	struct weft_sq *sq = &qp->sq;
	struct weft_sq_slot *slot = sq_slot(qp, sq->head++);
	int i;

	slot->cookie = cookie;
	wr->wr_id = (u64)sq->head << WR_POSITION_SHIFT |
		    (cookie ? WR_HAS_COOKIE : 0) | WEFT_WR_SEND;
	if (wr->opcode == IB_WR_RDMA_WRITE) {
		for (i = 0; i < wr->num_sge; i++)
			slot->written += wr->sg_list[i].length;
		slot->posted_at = jiffies;
	}
	/* siw may send a long packet in place, unless it is signalled. */
	if (cookie || wr->send_flags & IB_SEND_SIGNALED ||
	    slot->len >= PAGE_SIZE || slot->packet == sq->spare ||
	    sq->head - sq->signalled >= SIGNAL_EVERY) {
		wr->send_flags |= IB_SEND_SIGNALED;
		sq->signalled = sq->head;
	}
	if (sq->nr_chained)
		sq->chain[sq->nr_chained - 1].send.next = wr;
	sq->nr_chained++;
	sq->nr_sges += wr->num_sge;
}

/* The request @wr_id has completed, and with it all before it.  No lock. */
void weft_sq_complete(struct weft_qp *qp, u64 wr_id)
{
	WRITE_ONCE(qp->sq.done, wr_id >> WR_POSITION_SHIFT);
	weft_verbs_ops->sent(qp, wr_id & WR_HAS_COOKIE);
}

/* Free the slots of the requests that have completed. */
void weft_sq_retire(struct weft_qp *qp)
{
	u32 end = READ_ONCE(qp->sq.done);

	if (end - qp->sq.tail <= weft_sq_used(qp))
		sq_retire_to(qp, end);
}

/* Is an RDMA WRITE among the requests that have not been retired? */
bool weft_sq_has_writes(struct weft_qp *qp)
{
	u32 pos;

	for (pos = qp->sq.tail; pos != qp->sq.head; pos++)
		if (sq_slot(qp, pos)->written)
			return true;
	return false;
}

static u8 *sq_packet_bytes(struct weft_qp *qp)
{
	return sq_slot(qp, qp->sq.head)->packet ?:
						  qp->sq.bytes +
			       qp->sq.head % WEFT_SQ_DEPTH * WEFT_SLOT_SIZE;
}

/*
 * Room for a packet of @len bytes, to pass to weft_sq_send_packet() before
 * anything else is posted.  Returns NULL only if a completion is sure to come.
 */
u8 *weft_sq_get_packet(struct weft_qp *qp, u32 len)
{
	u32 offset = qp->sq.head % WEFT_SQ_DEPTH * WEFT_SLOT_SIZE;
	struct weft_sq_slot *slot = sq_slot(qp, qp->sq.head);

	if (len <= WEFT_SLOT_SIZE)
		slot->dma = qp->sq.dma + offset;
	else if (!sq_alloc_packet(qp, slot, len) &&
		 !sq_take_spare(&qp->sq, slot))
		return NULL;
	slot->len = len;
	ib_dma_sync_single_for_cpu(qp->dev->ib, slot->dma, len, DMA_TO_DEVICE);
	return sq_packet_bytes(qp);
}

/* siw accepts an inline SEND with invalidate, and then fails the queue pair. */
static bool sq_may_inline(const struct weft_qp *qp, const struct ib_send_wr *wr,
			  u32 len)
{
	return len <= qp->sq.max_inline &&
	       (wr->opcode != IB_WR_SEND_WITH_INV ||
		qp->dev->ib->ops.driver_id != RDMA_DRIVER_SIW);
}

/* Add @wr, with the first @len bytes that weft_sq_get_packet() gave. */
static void sq_add_packet(struct weft_qp *qp, struct ib_send_wr *wr, u32 len,
			  void *cookie)
{
	struct weft_sq_slot *slot = sq_slot(qp, qp->sq.head);

	wr->num_sge = 1;
	*wr->sg_list = (struct ib_sge){
		.addr = slot->dma,
		.length = len,
		.lkey = qp->dev->pd->local_dma_lkey,
	};
	/* The driver copies inline data, so it takes the CPU's address. */
	if (sq_may_inline(qp, wr, len)) {
		wr->send_flags = IB_SEND_INLINE;
		wr->sg_list->addr = (uintptr_t)sq_packet_bytes(qp);
	}
	ib_dma_sync_single_for_device(qp->dev->ib, slot->dma, slot->len,
				      DMA_TO_DEVICE);
	weft_sq_add(qp, wr, cookie);
}

void weft_sq_send_packet(struct weft_qp *qp, u32 len, const u32 *invalidate)
{
	struct ib_send_wr *wr = &weft_sq_begin(qp, 1)->send;

	wr->opcode = invalidate ? IB_WR_SEND_WITH_INV : IB_WR_SEND;
	wr->ex.invalidate_rkey = invalidate ? *invalidate : 0;
	sq_add_packet(qp, wr, len, NULL);
}

/* Write @value, little-endian, to the peer's memory. */
void weft_sq_write_word(struct weft_qp *qp, u64 value, u32 rkey, u64 iova,
			void *cookie)
{
	struct ib_rdma_wr *wr = &weft_sq_begin(qp, 1)->rdma;

	*(__le64 *)weft_sq_get_packet(qp, sizeof(value)) = cpu_to_le64(value);
	wr->wr.opcode = IB_WR_RDMA_WRITE;
	wr->remote_addr = iova;
	wr->rkey = rkey;
	sq_add_packet(qp, &wr->wr, sizeof(value), cookie);
}
