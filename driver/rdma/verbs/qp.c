// SPDX-License-Identifier: GPL-2.0
/*
 * Queue pairs.  Few requests on the send queue ask for a completion, which then
 * stands for all before it.
 */
#include <linux/slab.h>

#include "cq.h"
#include "qp.h"
#include "rq.h"

/* A packet is sent again after 4.096 us << 17, about half a second. */
#define ACK_TIMEOUT 17
#define SIGNAL_EVERY 16
/* For a queue pair to drain: on a device that says when it has, and another. */
#define DRAIN_TIMEOUT HZ
#define DRAIN_PAUSE (HZ / 20)
#define SLOT_BYTES (WEFT_SQ_DEPTH * WEFT_SLOT_SIZE)

/* From any context, any number of times. */
void weft_qp_close(struct weft_qp *qp, int error)
{
	if (!cmpxchg(&qp->error, 0, error))
		queue_work(weft_conn_wq, &qp->close_work);
}

static void qp_event(struct ib_event *event, void *context)
{
	struct weft_qp *qp = context;

	switch (event->event) {
	case IB_EVENT_QP_LAST_WQE_REACHED:
		WRITE_ONCE(qp->dev->reports_last_wqe, true);
		weft_qp_close(qp, -EIO);
		complete(&qp->drained);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		weft_qp_close(qp, -EIO);
		break;
	default:
		break;
	}
}

static int sq_init(struct weft_qp *qp)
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

static int qp_book_queues(struct weft_qp *qp)
{
	struct weft_rdma_cq *cq;

	qp->rq = weft_rq_get(qp->dev);
	if (!qp->rq)
		return -ENOMEM;
	cq = weft_rdma_cq_get(qp->dev);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	/* Pairs with the exchange in weft_qp_close(). */
	smp_store_mb(qp->cq, cq);
	list_add(&qp->node, &qp->dev->qps);
	return 0;
}

static int qp_try_create(struct weft_qp *qp, struct rdma_cm_id *id, u32 max_sge)
{
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = qp,
		.send_cq = qp->cq->ib,
		.recv_cq = qp->cq->ib,
		.srq = qp->rq->srq,
		.cap.max_send_wr = WEFT_SQ_DEPTH,
		.cap.max_send_sge = max_sge,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int err;

	if (!attr.srq) {
		attr.cap.max_recv_wr = WEFT_RQ_DEPTH;
		attr.cap.max_recv_sge = 1;
	}
	down_read(&qp->cq->qps_lock);
	err = rdma_create_qp(id, qp->dev->pd, &attr);
	up_read(&qp->cq->qps_lock);
	if (err)
		return err;
	qp->ib = id->qp;
	qp->sq.max_sge = min(max_sge, attr.cap.max_send_sge);
	if (!qp->rq->srq)
		qp->rq->qp = qp->ib;
	return 0;
}

/* weft_qp_destroy() and weft_sq_release() clean up, after a failure too. */
int weft_qp_create(struct weft_qp *qp, struct rdma_cm_id *id, u32 port)
{
	struct weft_dev *dev = qp->dev;
	u32 max_sge = clamp(dev->ib->attrs.max_send_sge, 1, WEFT_MAX_SGE);
	int err;

	if (id->device != dev->ib)
		return -ENODEV;
	if (!rdma_protocol_iwarp(dev->ib, port)) {
		rdma_set_ack_timeout(id, ACK_TIMEOUT);
		rdma_set_min_rnr_timer(id, IB_RNR_TIMER_001_28);
	}
	init_completion(&qp->drained);
	err = sq_init(qp);
	if (err)
		return err;

	mutex_lock(&dev->qp_lock);
	err = qp_book_queues(qp);
	mutex_unlock(&dev->qp_lock);
	if (err)
		return err;
	/* What mlx5 reports leaves no room in a request for a registration. */
	do
		err = qp_try_create(qp, id, max_sge);
	while ((err == -EINVAL || err == -ENOMEM) && (max_sge /= 2));
	return err;
}

/*
 * Stop the queue pair.  The buffers that it has taken from a shared queue come
 * back as completions, which must be polled before it is destroyed.  Most
 * devices say when they have written the last, but siw and qedr never do.
 */
static void qp_drain(struct weft_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	ib_modify_qp(qp->ib, &attr, IB_QP_STATE);
	if (qp->rq->srq)
		wait_for_completion_timeout(
			&qp->drained, READ_ONCE(qp->dev->reports_last_wqe) ?
					      DRAIN_TIMEOUT :
					      DRAIN_PAUSE);
}

/* @share is how many receive buffers were reserved for it. */
void weft_qp_destroy(struct weft_qp *qp, unsigned int share)
{
	struct weft_dev *dev = qp->dev;
	bool lost = false;
	int err;

	if (qp->ib) {
		qp_drain(qp);
		while ((err = weft_rdma_cq_destroy_qp(qp->cq, qp->ib)))
			weft_dev_destroy_failed(dev, "queue pair", err);
		lost = READ_ONCE(qp->cq->failed);
	}
	mutex_lock(&dev->qp_lock);
	if (qp->cq) {
		list_del(&qp->node);
		weft_rdma_cq_put(qp->cq);
	}
	if (qp->rq)
		weft_rq_put(qp->rq, share, lost);
	mutex_unlock(&dev->qp_lock);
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

static void sq_retire(struct weft_qp *qp, u32 end)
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
		sq_retire(qp, qp->sq.head);
		ib_dma_unmap_single(qp->dev->ib, qp->sq.dma, SLOT_BYTES,
				    DMA_TO_DEVICE);
	}
	kfree(qp->sq.bytes);
	if (qp->sq.spare)
		weft_packet_buf_free(qp->dev, qp->sq.spare, qp->sq.spare_dma,
				     DMA_TO_DEVICE);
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
	struct weft_sq_slot *slot = sq_slot(qp, qp->sq.head);

	if (len <= WEFT_SLOT_SIZE)
		slot->dma = qp->sq.dma + offset;
	else if (!sq_alloc_packet(qp, slot, len) &&
		 !sq_take_spare(&qp->sq, slot))
		return NULL;
	slot->len = len;
	ib_dma_sync_single_for_cpu(qp->dev->ib, slot->dma, len, DMA_TO_DEVICE);
	return slot->packet ?: qp->sq.bytes + offset;
}

/* Send the first @len bytes of the room that weft_qp_get_packet() gave. */
void weft_qp_send_packet(struct weft_qp *qp, u32 len, const u32 *invalidate)
{
	struct weft_sq_slot *slot = sq_slot(qp, qp->sq.head);
	struct ib_sge sge = {
		.addr = slot->dma,
		.length = len,
		.lkey = qp->dev->pd->local_dma_lkey,
	};
	struct ib_send_wr wr = {
		.opcode = invalidate ? IB_WR_SEND_WITH_INV : IB_WR_SEND,
		.ex.invalidate_rkey = invalidate ? *invalidate : 0,
		.sg_list = &sge,
		.num_sge = 1,
	};

	ib_dma_sync_single_for_device(qp->dev->ib, slot->dma, slot->len,
				      DMA_TO_DEVICE);
	weft_qp_post(qp, &wr, NULL);
}
