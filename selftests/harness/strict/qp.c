// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Queue pairs and shared receive queues.  Each queue has just the size that was
 * asked for.  A kernel client's request keeps its slot until its completion, or
 * a later one, has been polled.
 */
#include "cq.h"
#include "posted.h"
#include "qp.h"
#include "rxe_queue.h"

struct strict_wq {
	atomic_t used;
	u32 depth;
};

struct strict_srq {
	struct rxe_srq rxe;
	struct strict_wq wq;
};

/**
 * struct strict_qp - a queue pair
 * @rxe: first, since the RDMA core frees it
 * @node: in the device's list
 * @sq: its send queue
 * @rq: its receive queue, unless it shares one
 * @reported: the end of the sends that completions stand for, in rxe's ring
 * @handler: the RDMA core's, for events
 * @last_wqe_reached: that event has been raised
 */
struct strict_qp {
	struct rxe_qp rxe;
	struct list_head node;
	struct strict_wq sq;
	struct strict_wq rq;
	u32 reported;
	void (*handler)(struct ib_event *event, void *context);
	bool last_wqe_reached;
};

static struct strict_qp *to_strict_qp(struct ib_qp *ib)
{
	return container_of(ib, struct strict_qp, rxe.ibqp);
}

static struct strict_wq *srq_wq(struct ib_srq *ib)
{
	return &container_of(ib, struct strict_srq, rxe.ibsrq)->wq;
}

#define chain_length(first)                                         \
	({                                                          \
		u32 length = 0;                                     \
		for (typeof(first) at = (first); at; at = at->next) \
			length++;                                   \
		length;                                             \
	})

static int wq_take_slots(struct ib_device *ib, struct strict_wq *wq, u32 slots,
			 const char *kind)
{
	if (atomic_add_return(slots, &wq->used) <= wq->depth)
		return 0;
	atomic_sub(slots, &wq->used);
	strict_violation(to_strict_dev(ib), "%s queue of %u overflows", kind,
			 wq->depth);
	return -ENOMEM;
}

static int strict_post_send(struct ib_qp *ib, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad)
{
	struct strict_qp *qp = to_strict_qp(ib);
	int err;

	if (qp->rxe.is_user)
		return strict_rxe.post_send(ib, wr, bad);
	*bad = wr;
	err = wq_take_slots(ib->device, &qp->sq, chain_length(wr), "send");
	if (err)
		return err;
	err = strict_rxe.post_send(ib, wr, bad);
	if (err)
		atomic_sub(chain_length(*bad), &qp->sq.used);
	return err;
}

/* Posts to @srq if that is given, else to @qp. */
static int wq_post_receive(struct ib_qp *qp, struct ib_srq *srq,
			   const struct ib_recv_wr *wr,
			   const struct ib_recv_wr **bad)
{
	struct strict_wq *wq = srq ? srq_wq(srq) : &to_strict_qp(qp)->rq;
	struct ib_device *ib = srq ? srq->device : qp->device;
	int err;

	*bad = wr;
	err = wq_take_slots(ib, wq, chain_length(wr), "receive");
	if (err)
		return err;
	err = srq ? strict_rxe.post_srq_recv(srq, wr, bad) :
		    strict_rxe.post_recv(qp, wr, bad);
	if (err)
		atomic_sub(chain_length(*bad), &wq->used);
	return err;
}

static int strict_post_recv(struct ib_qp *ib, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad)
{
	return wq_post_receive(ib, NULL, wr, bad);
}

static int strict_post_srq_recv(struct ib_srq *ib, const struct ib_recv_wr *wr,
				const struct ib_recv_wr **bad)
{
	return wq_post_receive(NULL, ib, wr, bad);
}

/* The number of sends that the completion now being made stands for */
u32 strict_qp_report_sends(struct ib_qp *ib)
{
	struct strict_qp *qp = to_strict_qp(ib);
	struct rxe_queue *ring = qp->rxe.sq.queue;
	u32 first = qp->reported;

	qp->reported = queue_get_consumer(ring, QUEUE_TYPE_FROM_CLIENT);
	return (qp->reported - first) & ring->index_mask;
}

void strict_qp_free_slots(struct ib_qp *ib, bool send, u32 slots)
{
	struct strict_qp *qp = to_strict_qp(ib);

	if (send)
		atomic_sub(slots, &qp->sq.used);
	else
		atomic_sub(slots, &(ib->srq ? srq_wq(ib->srq) : &qp->rq)->used);
}

/*
 * Hardware flushes the shared receive that a failed queue pair had begun, and
 * then says once that it was the last.  rxe forgets the receive, and repeats
 * the event.
 */
static void qp_filter_event(struct ib_event *event, void *context)
{
	struct strict_qp *qp = to_strict_qp(event->element.qp);
	struct rxe_cqe cqe = {
		.ibwc.status = IB_WC_WR_FLUSH_ERR,
		.ibwc.qp = event->element.qp,
	};

	if (event->event == IB_EVENT_QP_LAST_WQE_REACHED) {
		if (qp->last_wqe_reached)
			return;
		qp->last_wqe_reached = true;
		if (qp->rxe.resp.wqe && !qp->rxe.is_user) {
			cqe.ibwc.wr_id = qp->rxe.resp.wqe->wr_id;
			qp->rxe.resp.wqe = NULL;
			strict_complete_receive(qp->rxe.rcq, &cqe, true);
		}
	}
	qp->handler(event, context);
}

static int strict_create_qp(struct ib_qp *ib, struct ib_qp_init_attr *attr,
			    struct ib_udata *udata)
{
	struct strict_dev *dev = to_strict_dev(ib->device);
	struct strict_qp *qp = to_strict_qp(ib);
	struct ib_qp_cap cap;
	int err;

	if (!dev->profile.inline_max)
		attr->cap.max_inline_data = 0;
	cap = attr->cap;
	err = strict_create_command(dev, &dev->fail_create_qp);
	err = err ?: strict_rxe.create_qp(ib, attr, udata);
	if (err)
		return err;

	attr->cap = cap;
	qp->sq.depth = cap.max_send_wr;
	qp->rq.depth = cap.max_recv_wr;
	qp->rxe.sq.max_sge = max(cap.max_send_sge, 1U);
	qp->rxe.sq.max_inline = cap.max_inline_data;
	qp->handler = ib->event_handler;
	ib->event_handler = qp_filter_event;
	spin_lock_irq(&dev->lock);
	list_add_tail(&qp->node, &dev->qp_list);
	spin_unlock_irq(&dev->lock);
	atomic_inc(&dev->qps);
	return 0;
}

/* After rxe has stopped the queue pair and emptied its queues. */
static void qp_forget_requests(struct strict_qp *qp)
{
	struct ib_qp *ib = &qp->rxe.ibqp;

	if (qp->rxe.is_user)
		return;
	strict_cq_forget(ib->send_cq, ib);
	strict_cq_forget(ib->recv_cq, ib);
	if (ib->srq && qp->rxe.resp.wqe) {
		atomic_inc(&to_strict_dev(ib->device)->receives_lost);
		strict_qp_free_slots(ib, false, 1);
		qp->rxe.resp.wqe = NULL;
	}
	atomic_set(&qp->sq.used, 0);
	atomic_set(&qp->rq.used, 0);
}

static int strict_modify_qp(struct ib_qp *ib, struct ib_qp_attr *attr, int mask,
			    struct ib_udata *udata)
{
	struct strict_qp *qp = to_strict_qp(ib);
	int err;

	strict_command(to_strict_dev(ib->device), NULL);
	err = strict_rxe.modify_qp(ib, attr, mask, udata);
	if (!err && mask & IB_QP_STATE && attr->qp_state == IB_QPS_RESET) {
		qp_forget_requests(qp);
		strict_qp_report_sends(ib);
		qp->last_wqe_reached = false;
	}
	return err;
}

static int strict_destroy_qp(struct ib_qp *ib, struct ib_udata *udata)
{
	struct strict_dev *dev = to_strict_dev(ib->device);
	struct strict_qp *qp = to_strict_qp(ib);
	bool may_fail = !udata && ib->qp_type == IB_QPT_RC;
	int err;

	err = strict_command(dev, may_fail ? &dev->fail_destroy_qp : NULL);
	err = err ?: rxe_qp_chk_destroy(&qp->rxe);
	if (err)
		return err;
	spin_lock_irq(&dev->lock);
	list_del(&qp->node);
	spin_unlock_irq(&dev->lock);
	strict_rxe.destroy_qp(ib, udata);
	strict_land_writes(dev);
	qp_forget_requests(qp);
	atomic_dec(&dev->qps);
	return 0;
}

/* Fail the queue pairs that use @cq, or else all of the connected kind. */
void strict_fail_qps(struct strict_dev *dev, struct ib_cq *cq)
{
	struct ib_event event = {
		.device = &dev->rxe.ib_dev,
		.event = IB_EVENT_QP_FATAL,
	};
	struct strict_qp *qp;
	struct ib_qp *ib;

	spin_lock_irq(&dev->lock);
	list_for_each_entry(qp, &dev->qp_list, node) {
		ib = &qp->rxe.ibqp;
		if (cq ? ib->send_cq != cq && ib->recv_cq != cq :
			 ib->qp_type != IB_QPT_RC)
			continue;
		rxe_qp_error(&qp->rxe);
		event.element.qp = ib;
		qp->handler(&event, ib->qp_context);
	}
	spin_unlock_irq(&dev->lock);
}

/* A failed device's driver flushes its requests, and raises no event for it. */
void strict_flush_qps(struct strict_dev *dev)
{
	struct strict_qp *qp;

	spin_lock_irq(&dev->lock);
	list_for_each_entry(qp, &dev->qp_list, node) {
		qp->last_wqe_reached = true;
		if (qp->rxe.ibqp.qp_type == IB_QPT_RC)
			rxe_qp_error(&qp->rxe);
	}
	spin_unlock_irq(&dev->lock);
}

static int strict_create_srq(struct ib_srq *ib, struct ib_srq_init_attr *attr,
			     struct ib_udata *udata)
{
	struct strict_dev *dev = to_strict_dev(ib->device);
	u32 depth = attr->attr.max_wr;
	int err;

	if (dev->profile.srq_below_max && depth >= dev->profile.srq_wr)
		return -EINVAL;
	err = strict_create_command(dev, NULL);
	err = err ?: strict_rxe.create_srq(ib, attr, udata);
	if (err)
		return err;
	attr->attr.max_wr = depth;
	srq_wq(ib)->depth = depth;
	atomic_inc(&dev->srqs);
	return 0;
}

static int strict_destroy_srq(struct ib_srq *ib, struct ib_udata *udata)
{
	atomic_dec(&to_strict_dev(ib->device)->srqs);
	return strict_rxe.destroy_srq(ib, udata);
}

void strict_set_qp_verbs(struct ib_device_ops *ops)
{
	ops->size_ib_qp = sizeof(struct strict_qp);
	ops->create_qp = strict_create_qp;
	ops->modify_qp = strict_modify_qp;
	ops->destroy_qp = strict_destroy_qp;
	ops->post_send = strict_post_send;
	ops->post_recv = strict_post_recv;
	ops->size_ib_srq = sizeof(struct strict_srq);
	ops->create_srq = strict_create_srq;
	ops->destroy_srq = strict_destroy_srq;
	ops->post_srq_recv = strict_post_srq_recv;
}
