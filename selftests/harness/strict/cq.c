// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completion queues.  Each has just the size that was asked for.  One that
 * overflows takes nothing more, and its queue pairs fail.
 */
#include "cq.h"
#include "qp.h"
#include "rxe_queue.h"

/* Until it is polled, a completion's vendor_err has the slots that it frees. */
#define FREES_SEND_SLOTS BIT(31)
#define JUNK 0x5a

/**
 * struct strict_cq - a completion queue
 * @rxe: first, since the RDMA core frees it
 * @node: in the device's list
 * @lock: protects the entries and @failed
 * @failed: it takes no more entries
 * @fail_work: raises the events for that
 */
struct strict_cq {
	struct rxe_cq rxe;
	struct list_head node;
	spinlock_t lock; /* see above */
	bool failed;
	struct work_struct fail_work;
};

static struct strict_cq *to_strict_cq(struct ib_cq *ib)
{
	return container_of(ib, struct strict_cq, rxe.ibcq);
}

static void cq_fail_work(struct work_struct *work)
{
	struct strict_cq *cq = container_of(work, struct strict_cq, fail_work);
	struct ib_cq *ib = &cq->rxe.ibcq;
	struct ib_event event = {
		.device = ib->device,
		.element.cq = ib,
		.event = IB_EVENT_CQ_ERR,
	};

	local_bh_disable();
	if (ib->event_handler)
		ib->event_handler(&event, ib->cq_context);
	local_bh_enable();
	strict_fail_qps(to_strict_dev(ib->device), ib);
}

static void cq_fail(struct strict_cq *cq)
{
	lockdep_assert_held(&cq->lock);
	if (!cq->failed)
		schedule_work(&cq->fail_work);
	cq->failed = true;
}

/* Fail all but those of the RDMA core, which manages connections with them. */
void strict_fail_cqs(struct strict_dev *dev)
{
	struct strict_cq *cq;

	spin_lock_irq(&dev->lock);
	list_for_each_entry(cq, &dev->cq_list, node) {
		if (cq->rxe.ibcq.poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)
			continue;
		spin_lock(&cq->lock);
		cq_fail(cq);
		spin_unlock(&cq->lock);
	}
	spin_unlock_irq(&dev->lock);
}

static void wc_free_slots(struct ib_wc *wc)
{
	if (wc->vendor_err)
		strict_qp_free_slots(wc->qp, wc->vendor_err & FREES_SEND_SLOTS,
				     wc->vendor_err & ~FREES_SEND_SLOTS);
	wc->vendor_err = 0;
}

/* Nobody will learn of it.  A shared queue's buffer is then lost for good. */
static void wc_discard(struct ib_wc *wc)
{
	if (wc->qp->srq && !(wc->vendor_err & FREES_SEND_SLOTS))
		atomic_inc(&to_strict_dev(wc->qp->device)->receives_lost);
	wc_free_slots(wc);
}

/* Spoil the fields that the verbs leave undefined. */
static void wc_add_junk(struct ib_wc *wc, bool send)
{
	struct ib_wc good = *wc;

	if (wc->status == IB_WC_SUCCESS) {
		if (send && wc->opcode != IB_WC_RDMA_READ)
			memset(&wc->byte_len, JUNK, sizeof(wc->byte_len));
		return;
	}
	memset(wc, JUNK, sizeof(*wc));
	wc->wr_id = good.wr_id;
	wc->status = good.status;
	wc->qp = good.qp;
	wc->opcode = send ? IB_WC_RECV : IB_WC_SEND;
}

static int cq_add_entry(struct rxe_cq *rxe, struct rxe_cqe *cqe, int solicited,
			bool send)
{
	struct strict_cq *cq = to_strict_cq(&rxe->ibcq);
	struct ib_wc *wc = &cqe->ibwc;
	unsigned long flags;
	int err = -EBUSY;

	if (!rxe->is_user) {
		wc_add_junk(wc, send);
		wc->vendor_err = 1;
		if (send)
			wc->vendor_err = FREES_SEND_SLOTS |
					 strict_qp_report_sends(wc->qp);
	}
	spin_lock_irqsave(&cq->lock, flags);
	if (!cq->failed &&
	    queue_count(rxe->queue, QUEUE_TYPE_TO_CLIENT) >= rxe->ibcq.cqe) {
		strict_violation(to_strict_dev(rxe->ibcq.device),
				 "completion queue of %d overflows",
				 rxe->ibcq.cqe);
		cq_fail(cq);
	}
	if (!cq->failed)
		err = rxe_cq_post(rxe, cqe, solicited);
	else if (!rxe->is_user)
		wc_discard(wc);
	spin_unlock_irqrestore(&cq->lock, flags);
	return err;
}

int strict_complete_send(struct rxe_cq *cq, struct rxe_cqe *cqe, int solicited)
{
	return cq_add_entry(cq, cqe, solicited, true);
}

int strict_complete_receive(struct rxe_cq *cq, struct rxe_cqe *cqe,
			    int solicited)
{
	return cq_add_entry(cq, cqe, solicited, false);
}

static int strict_poll_cq(struct ib_cq *ib, int max, struct ib_wc *wc)
{
	struct strict_cq *cq = to_strict_cq(ib);
	unsigned long flags;
	int i, count;

	spin_lock_irqsave(&cq->lock, flags);
	count = strict_rxe.poll_cq(ib, max, wc);
	for (i = 0; i < count; i++)
		wc_free_slots(&wc[i]);
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

/* A kernel client's queue pair is gone.  Most drivers drop its completions. */
void strict_cq_forget(struct ib_cq *ib, struct ib_qp *qp)
{
	bool keep = to_strict_dev(ib->device)->profile.keeps_completions;
	struct strict_cq *cq = to_strict_cq(ib);
	struct rxe_queue *ring = cq->rxe.queue;
	u32 from, to, left;
	struct ib_wc *wc;

	spin_lock_irq(&cq->lock);
	from = queue_get_producer(ring, QUEUE_TYPE_TO_ULP);
	to = from;
	/* What stays moves towards the newest entry. */
	for (left = queue_count(ring, QUEUE_TYPE_TO_ULP); left; left--) {
		wc = queue_addr_from_index(ring, --from);
		if (wc->qp == qp && !keep) {
			wc_discard(wc);
			continue;
		}
		if (wc->qp == qp)
			wc_free_slots(wc);
		memmove(queue_addr_from_index(ring, --to), wc, sizeof(*wc));
	}
	for (; from != to; from++)
		queue_advance_consumer(ring, QUEUE_TYPE_TO_ULP);
	spin_unlock_irq(&cq->lock);
}

static int strict_create_cq(struct ib_cq *ib,
			    const struct ib_cq_init_attr *attr,
			    struct uverbs_attr_bundle *bundle)
{
	struct strict_dev *dev = to_strict_dev(ib->device);
	struct strict_cq *cq = to_strict_cq(ib);
	int err;

	if (attr->comp_vector >= ib->device->num_comp_vectors)
		return -EINVAL;
	err = strict_create_command(dev, NULL);
	err = err ?: strict_rxe.create_cq(ib, attr, bundle);
	if (err)
		return err;
	ib->cqe = attr->cqe;
	spin_lock_init(&cq->lock);
	INIT_WORK(&cq->fail_work, cq_fail_work);
	spin_lock_irq(&dev->lock);
	list_add_tail(&cq->node, &dev->cq_list);
	spin_unlock_irq(&dev->lock);
	atomic_inc(&dev->cqs);
	return 0;
}

static int strict_destroy_cq(struct ib_cq *ib, struct ib_udata *udata)
{
	struct strict_dev *dev = to_strict_dev(ib->device);
	struct strict_cq *cq = to_strict_cq(ib);

	spin_lock_irq(&dev->lock);
	list_del(&cq->node);
	spin_unlock_irq(&dev->lock);
	cancel_work_sync(&cq->fail_work);
	atomic_dec(&dev->cqs);
	return strict_rxe.destroy_cq(ib, udata);
}

void strict_set_cq_verbs(struct ib_device_ops *ops)
{
	ops->size_ib_cq = sizeof(struct strict_cq);
	ops->create_cq = strict_create_cq;
	ops->destroy_cq = strict_destroy_cq;
	ops->poll_cq = strict_poll_cq;
	ops->resize_cq = NULL;
}
