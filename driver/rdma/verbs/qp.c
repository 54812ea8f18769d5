// SPDX-License-Identifier: GPL-2.0
/* Queue pairs: making, closing and destroying them. */
#include <linux/slab.h>

#include "cq.h"
#include "qp.h"
#include "rq.h"

/* A packet is sent again after 4.096 us << 17, about half a second. */
#define ACK_TIMEOUT 17
/* Enough for an RTS, a CTS or any answer, with the header of its packet. */
#define INLINE_WANTED 64
/* For a queue pair to drain: on a device that says when it has, and another. */
#define DRAIN_TIMEOUT HZ
#define DRAIN_PAUSE (HZ / 20)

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

static int qp_try_create(struct weft_qp *qp, struct rdma_cm_id *id, u32 max_sge,
			 u32 max_inline)
{
	struct ib_qp_init_attr attr = {
		.event_handler = qp_event,
		.qp_context = qp,
		.send_cq = qp->cq->ib,
		.recv_cq = qp->cq->ib,
		.srq = qp->rq->srq,
		.cap.max_send_wr = WEFT_SQ_DEPTH,
		.cap.max_send_sge = max_sge,
		.cap.max_inline_data = max_inline,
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
	qp->sq.max_inline = min(max_inline, attr.cap.max_inline_data);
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
	err = weft_sq_init(qp);
	if (err)
		return err;

	mutex_lock(&dev->qp_lock);
	err = qp_book_queues(qp);
	mutex_unlock(&dev->qp_lock);
	if (err)
		return err;
	/*
	 * What mlx5 reports leaves no room in a request for a registration, and
	 * no device reports how much inline data it takes.
	 */
	do {
		err = qp_try_create(qp, id, max_sge, INLINE_WANTED);
		if (err == -EINVAL)
			err = qp_try_create(qp, id, max_sge, 0);
	} while ((err == -EINVAL || err == -ENOMEM) && (max_sge /= 2));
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
