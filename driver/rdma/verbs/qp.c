// SPDX-License-Identifier: GPL-2.0
/*
 * Queue pairs.  Few requests on the send queue ask for a completion, which then
 * stands for all before it.
 */
#include <linux/slab.h>

#include "cq.h"
#include "qp.h"
#include "srq.h"

/* A packet is sent again after 4.096 us << 17, about half a second. */
#define ACK_TIMEOUT 17
#define SIGNAL_EVERY 16
#define SLOT_BYTES (WEFT_SQ_DEPTH * WEFT_SLOT_SIZE)

/* From any context, any number of times. */
void weft_qp_close(struct weft_qp *qp, int error)
{
	if (!cmpxchg(&qp->error, 0, error))
		queue_work(weft_conn_wq, &qp->close_work);
}

static void qp_event(struct ib_event *event, void *context)
{
	switch (event->event) {
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
	case IB_EVENT_QP_LAST_WQE_REACHED:
		weft_qp_close(context, -EIO);
		break;
	default:
		break;
	}
}

static int sq_init(struct weft_qp *qp)
{
	struct ib_device *ib = qp->dev->ib;
	u8 *bytes;

	qp->sq.spare = kmalloc(WEFT_PACKET_MAX, GFP_KERNEL);
	bytes = qp->sq.spare ? kzalloc(SLOT_BYTES, GFP_KERNEL) : NULL;
	if (!bytes)
		return -ENOMEM;
	qp->sq.dma = ib_dma_map_single(ib, bytes, SLOT_BYTES, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ib, qp->sq.dma)) {
		kfree(bytes);
		return -ENOMEM;
	}
	qp->sq.bytes = bytes;
	return 0;
}

static int qp_book_queues(struct weft_qp *qp)
{
	struct weft_srq *srq = weft_srq_get(qp->dev);
	struct weft_rdma_cq *cq;

	if (IS_ERR(srq))
		return PTR_ERR(srq);
	qp->srq = srq;
	cq = weft_rdma_cq_get(qp->dev, WEFT_CONN_COMPLETIONS);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	/* Pairs with the exchange in weft_qp_close(). */
	smp_store_mb(qp->cq, cq);
	return 0;
}

/* weft_qp_destroy() and weft_sq_release() clean up, after a failure too. */
int weft_qp_create(struct weft_qp *qp, struct rdma_cm_id *id, u32 port)
{
	struct weft_dev *dev = qp->dev;
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = qp,
		.cap.max_send_wr = WEFT_SQ_DEPTH,
		.cap.max_send_sge = dev->max_sge,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int err;

	if (id->device != dev->ib)
		return -ENODEV;
	if (!rdma_protocol_iwarp(dev->ib, port)) {
		rdma_set_ack_timeout(id, ACK_TIMEOUT);
		rdma_set_min_rnr_timer(id, IB_RNR_TIMER_001_28);
	}
	err = sq_init(qp);
	if (err)
		return err;

	mutex_lock(&dev->qp_lock);
	err = qp_book_queues(qp);
	if (!err) {
		attr.srq = qp->srq->ib;
		attr.send_cq = qp->cq->ib;
		attr.recv_cq = qp->cq->ib;
		err = rdma_create_qp(id, dev->pd, &attr);
	}
	if (!err)
		qp->ib = id->qp;
	mutex_unlock(&dev->qp_lock);
	return err;
}

/* @credits is how many receive buffers were reserved for it. */
void weft_qp_destroy(struct weft_qp *qp, unsigned int credits)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct weft_dev *dev = qp->dev;

	if (qp->ib)
		ib_modify_qp(qp->ib, &attr, IB_QP_STATE);
	mutex_lock(&dev->qp_lock);
	if (qp->ib)
		weft_rdma_cq_destroy_qp(qp->cq, qp->ib);
	if (qp->cq)
		weft_rdma_cq_put(qp->cq, WEFT_CONN_COMPLETIONS);
	if (qp->srq)
		weft_srq_put(qp->srq, credits);
	mutex_unlock(&dev->qp_lock);
}

static struct weft_sq_slot *sq_slot(struct weft_qp *qp, u32 pos)
{
	return &qp->sq.slots[pos % WEFT_SQ_DEPTH];
}

static u8 *sq_alloc_packet(struct weft_sq *sq, u32 len)
{
	u8 *bytes = kmalloc(len, GFP_NOWAIT | __GFP_NOWARN);

	if (bytes || sq->spare_busy)
		return bytes;
	sq->spare_busy = true;
	return sq->spare;
}

static void sq_free_packet(struct weft_sq *sq, u8 *bytes)
{
	if (bytes == sq->spare)
		sq->spare_busy = false;
	else
		kfree(bytes);
}

static void sq_retire(struct weft_qp *qp, u32 end)
{
	struct weft_sq_slot *slot;

	while (qp->sq.tail != end) {
		slot = sq_slot(qp, qp->sq.tail++);
		if (slot->packet) {
			ib_dma_unmap_single(qp->dev->ib, slot->dma, slot->len,
					    DMA_TO_DEVICE);
			sq_free_packet(&qp->sq, slot->packet);
		}
		if (slot->written || slot->cookie)
			weft_verbs_ops->written(qp, slot);
		memset(slot, 0, sizeof(*slot));
	}
}

/* After weft_qp_destroy(): free what its requests still hold. */
void weft_sq_release(struct weft_qp *qp)
{
	if (qp->sq.bytes) {
		sq_retire(qp, qp->sq.head);
		ib_dma_unmap_single(qp->dev->ib, qp->sq.dma, SLOT_BYTES,
				    DMA_TO_DEVICE);
	}
	kfree(qp->sq.bytes);
	kfree(qp->sq.spare);
}

/*
 * The caller has seen to it that there is room.  If the device refuses, the
 * queue pair closes and weft_sq_release() frees the slot.
 */
void weft_qp_post(struct weft_qp *qp, struct ib_send_wr *wr, void *cookie)
{
	struct weft_sq *sq = &qp->sq;
	struct weft_sq_slot *slot = sq_slot(qp, sq->head++);
	int i, err;

	slot->cookie = cookie;
	wr->wr_id = (u64)sq->head << 1 | WEFT_WR_SEND;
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
	err = ib_post_send(qp->ib, wr, NULL);
	if (err)
		weft_qp_close(qp, err);
}

/* The request @wr_id has completed, and with it all before it. */
void weft_sq_complete(struct weft_qp *qp, u64 wr_id)
{
	u32 end = wr_id >> 1;

	if (end - qp->sq.tail <= weft_sq_used(qp))
		sq_retire(qp, end);
}

/*
 * Room for a packet of @len bytes, to pass to weft_qp_send_packet() before
 * anything else is posted.  Returns NULL only if a completion is sure to come.
 */
u8 *weft_qp_get_packet(struct weft_qp *qp, u32 len)
{
	u32 offset = qp->sq.head % WEFT_SQ_DEPTH * WEFT_SLOT_SIZE;

	if (len > WEFT_SLOT_SIZE)
		return sq_alloc_packet(&qp->sq, len);
	ib_dma_sync_single_for_cpu(qp->dev->ib, qp->sq.dma + offset,
				   WEFT_SLOT_SIZE, DMA_TO_DEVICE);
	return qp->sq.bytes + offset;
}

void weft_qp_send_packet(struct weft_qp *qp, u8 *bytes, u32 len,
			 const u32 *invalidate)
{
	struct weft_sq_slot *slot = sq_slot(qp, qp->sq.head);
	struct weft_dev *dev = qp->dev;
	struct ib_sge sge = { .length = len, .lkey = dev->pd->local_dma_lkey };
	struct ib_send_wr wr = {
		.opcode = invalidate ? IB_WR_SEND_WITH_INV : IB_WR_SEND,
		.ex.invalidate_rkey = invalidate ? *invalidate : 0,
		.sg_list = &sge,
		.num_sge = 1,
	};

	if (len <= WEFT_SLOT_SIZE) {
		sge.addr = qp->sq.dma + (bytes - qp->sq.bytes);
		ib_dma_sync_single_for_device(dev->ib, sge.addr, WEFT_SLOT_SIZE,
					      DMA_TO_DEVICE);
	} else {
		sge.addr = ib_dma_map_single(dev->ib, bytes, len,
					     DMA_TO_DEVICE);
		if (ib_dma_mapping_error(dev->ib, sge.addr)) {
			sq_free_packet(&qp->sq, bytes);
			weft_qp_close(qp, -ENOMEM);
			return;
		}
		slot->packet = bytes;
		slot->dma = sge.addr;
		slot->len = len;
	}
	weft_qp_post(qp, &wr, NULL);
}
