// SPDX-License-Identifier: GPL-2.0
/*
 * Completion queues: one for each of a device's vectors, and more when they are
 * fully booked.  They are not from the RDMA core's pool, so that a queue pair
 * can be destroyed with no help from the device or the peer: that core cannot
 * drain a shared receive queue on every kernel and driver.
 *
 * An interrupt has cq_work() poll a queue.  A program that waits may poll it
 * instead, and the queue is then left unarmed for as long as it keeps coming
 * back.  Its thread may be throttled wherever it can sleep or be preempted, and
 * the queue serves all jobs.  So it does neither, and stops at a completion
 * that might need to, which a worker then handles.
 */
#include <linux/slab.h>

#include "cq.h"
#include "qp.h"
#include "rq.h"

#define CQ_ENTRIES 4095
#define POLL_BUDGET 256

/* Live queues by id.  RCU keeps them for those who look them up. */
static DEFINE_XARRAY_ALLOC1(cqs_by_id);

static bool cq_complete_receive(struct weft_rdma_cq *cq, struct weft_qp *qp,
				struct ib_wc *wc, bool may_sleep)
{
	struct weft_rxbuf *buf = (void *)(uintptr_t)wc->wr_id;
	struct ib_device *ib = cq->dev->ib;
	bool taken;
	u32 len;
	int err;

	/* A closing queue pair's own buffers are freed with it. */
	if (!qp) {
		if (may_sleep && buf->rq->srq)
			weft_rq_repost(buf);
		return may_sleep;
	}
	len = clamp_t(u32, wc->byte_len, 1, WEFT_PACKET_MAX);
	ib_dma_sync_single_for_cpu(ib, buf->dma, len, DMA_FROM_DEVICE);
	taken = weft_verbs_ops->receive(qp, wc, buf->data, may_sleep);
	if (!taken)
		return false;
	ib_dma_sync_single_for_device(ib, buf->dma, len, DMA_FROM_DEVICE);
	err = may_sleep ? weft_rq_repost(buf) : weft_rxbuf_post(buf);
	if (err)
		weft_qp_close(qp, err);
	else
		weft_verbs_ops->reposted(qp);
	return true;
}

/* The queue pair that takes a completion: none, once it is closing. */
static struct weft_qp *cq_live_qp(struct weft_rdma_cq *cq, struct ib_wc *wc)
{
	struct weft_qp *qp;

	if (wc->qp == cq->dying)
		return NULL;
	qp = wc->qp->qp_context;
	if (wc->status != IB_WC_SUCCESS) {
		pr_debug("queue pair %u: %s\n", wc->qp->qp_num,
			 ib_wc_status_msg(wc->status));
		weft_qp_close(qp, -EIO);
	}
	return READ_ONCE(qp->error) ? NULL : qp;
}

/*
 * Handle what is left of the last batch, or else a new one.  Returns false if
 * it stopped at a completion that it may have to sleep for.  A queue that has
 * failed is never polled again, since what is left in it may name queue pairs
 * that are gone.
 */
static bool cq_handle_batch(struct weft_rdma_cq *cq, bool may_sleep)
{
	struct weft_qp *qp;
	struct ib_wc *wc;

	lockdep_assert_held(&cq->lock);
	if (READ_ONCE(cq->failed)) {
		cq->nr_polled = 0;
		cq->nr_handled = 0;
	} else if (cq->nr_handled == cq->nr_polled) {
		cq->nr_polled = max(ib_poll_cq(cq->ib, WEFT_POLL_BATCH, cq->wc),
				    0);
		cq->nr_handled = 0;
	}
	for (; cq->nr_handled < cq->nr_polled; cq->nr_handled++) {
		wc = &cq->wc[cq->nr_handled];
		qp = cq_live_qp(cq, wc);
		if (wc->wr_id & WEFT_WR_SEND) {
			if (qp)
				weft_sq_complete(qp, wc->wr_id);
		} else if (!cq_complete_receive(cq, qp, wc, may_sleep)) {
			return false;
		}
	}
	return true;
}

/* Returns true if it found the queue empty. */
static bool cq_poll(struct weft_rdma_cq *cq, int budget)
{
	bool more;

	do {
		mutex_lock(&cq->lock);
		more = cq->nr_handled < cq->nr_polled;
		cq_handle_batch(cq, true);
		more |= cq->nr_polled == WEFT_POLL_BATCH;
		mutex_unlock(&cq->lock);
		budget -= WEFT_POLL_BATCH;
	} while (more && budget > 0);
	return !more;
}

static bool cq_is_busy_polled(struct weft_rdma_cq *cq)
{
	return ktime_get_ns() < READ_ONCE(cq->polled_until);
}

/* Returns false if the queue has to be polled again. */
static bool cq_poll_and_arm(struct weft_rdma_cq *cq)
{
	int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;

	atomic_long_inc(&cq->dev->wakeups);
	if (!cq_poll(cq, POLL_BUDGET))
		return false;
	return READ_ONCE(cq->failed) || cq_is_busy_polled(cq) ||
	       ib_req_notify_cq(cq->ib, flags) <= 0;
}

static void cq_work(struct work_struct *work)
{
	if (!cq_poll_and_arm(container_of(work, struct weft_rdma_cq, work)))
		queue_work(weft_cq_wq, work);
}

static void cq_hand_over(struct weft_rdma_cq *cq)
{
	queue_work(weft_handover_wq, &cq->handover_work);
}

static void cq_handover_work(struct work_struct *work)
{
	struct weft_rdma_cq *cq = container_of(work, struct weft_rdma_cq,
					       handover_work);

	if (!cq_poll_and_arm(cq))
		cq_hand_over(cq);
}

static void cq_notify(struct ib_cq *ib, void *context)
{
	struct weft_rdma_cq *cq = context;

	atomic_long_inc(&cq->dev->interrupts);
	if (!cq_is_busy_polled(cq))
		queue_work(weft_cq_wq, &cq->work);
}

static enum hrtimer_restart cq_busy_poll_expired(struct hrtimer *timer)
{
	cq_hand_over(container_of(timer, struct weft_rdma_cq, timer));
	return HRTIMER_NORESTART;
}

/* Setting a timer costs more than a poll, so it is moved only half as often. */
static void cq_hold_interrupts(struct weft_rdma_cq *cq, u64 hold_ns)
{
	u64 until = ktime_get_ns() + hold_ns;

	if (READ_ONCE(cq->polled_until) + hold_ns / 2 > until)
		return;
	WRITE_ONCE(cq->polled_until, until);
	hrtimer_start(&cq->timer, ns_to_ktime(until), HRTIMER_MODE_ABS);
}

/* Handle a batch, and keep interrupts off for up to @hold_ns from now. */
void weft_rdma_cq_busy_poll(u32 id, u64 hold_ns)
{
	struct weft_rdma_cq *cq;

	rcu_read_lock();
	preempt_disable();
	cq = xa_load(&cqs_by_id, id);
	if (cq && mutex_trylock(&cq->lock)) {
		cq_hold_interrupts(cq, hold_ns);
		/* A backlog must not depend on how often the program polls. */
		if (!cq_handle_batch(cq, false) ||
		    cq->nr_polled == WEFT_POLL_BATCH)
			cq_hand_over(cq);
		mutex_unlock(&cq->lock);
	}
	preempt_enable();
	rcu_read_unlock();
}

/* The program is about to sleep, so have a worker arm the queue now. */
void weft_rdma_cq_end_busy_poll(u32 id)
{
	struct weft_rdma_cq *cq;

	rcu_read_lock();
	cq = xa_load(&cqs_by_id, id);
	if (cq && cq_is_busy_polled(cq)) {
		WRITE_ONCE(cq->polled_until, 0);
		cq_hand_over(cq);
	}
	rcu_read_unlock();
}

/* The only event of a completion queue is its failure. */
static void cq_event(struct ib_event *event, void *context)
{
	struct weft_rdma_cq *cq = context;

	WRITE_ONCE(cq->failed, true);
	weft_dev_recover(cq->dev, event->event);
}

static struct weft_rdma_cq *cq_create(struct weft_dev *dev, unsigned int vector)
{
	struct weft_rdma_cq *cq = kzalloc(sizeof(*cq), GFP_KERNEL);
	struct ib_cq_init_attr attr = {
		.cqe = min_t(u32, dev->ib->attrs.max_cqe, CQ_ENTRIES),
		.comp_vector = vector,
	};
	struct ib_cq *ib;

	if (!cq)
		return ERR_PTR(-ENOMEM);
	cq->dev = dev;
	cq->max_qps = attr.cqe / WEFT_CONN_COMPLETIONS;
	INIT_WORK(&cq->work, cq_work);
	INIT_WORK(&cq->handover_work, cq_handover_work);
	hrtimer_setup(&cq->timer, cq_busy_poll_expired, CLOCK_MONOTONIC,
		      HRTIMER_MODE_ABS);
	init_rwsem(&cq->qps_lock);
	mutex_init(&cq->lock);
	ib = ib_create_cq(dev->ib, cq_notify, cq_event, cq, &attr);
	if (IS_ERR(ib)) {
		kfree(cq);
		return ERR_CAST(ib);
	}
	cq->ib = ib;
	ib_req_notify_cq(ib, IB_CQ_NEXT_COMP);
	list_add_tail(&cq->node, &dev->cqs);
	/* Without an id it is never busy polled, which costs only time. */
	if (xa_alloc(&cqs_by_id, &cq->id, cq, xa_limit_31b, GFP_KERNEL))
		cq->id = 0;
	return cq;
}

static void cq_destroy(struct weft_rdma_cq *cq)
{
	if (cq->id)
		xa_erase(&cqs_by_id, cq->id);
	synchronize_rcu();
	hrtimer_cancel(&cq->timer);
	/* The device may still notify, until the queue is destroyed. */
	WRITE_ONCE(cq->failed, true);
	cancel_work_sync(&cq->handover_work);
	cancel_work_sync(&cq->work);
	ib_destroy_cq(cq->ib);
	cancel_work_sync(&cq->work);
	list_del(&cq->node);
	kfree(cq);
}

/* Reserve a queue pair's entries in the emptiest queue. */
struct weft_rdma_cq *weft_rdma_cq_get(struct weft_dev *dev)
{
	unsigned int vectors = clamp_t(int, dev->ib->num_comp_vectors, 1,
				       num_online_cpus());
	struct weft_rdma_cq *cq, *next, *best = NULL;
	unsigned int count = 0;

	lockdep_assert_held(&dev->qp_lock);
	list_for_each_entry_safe(cq, next, &dev->cqs, node) {
		if (READ_ONCE(cq->failed)) {
			if (!cq->nr_qps)
				cq_destroy(cq);
			continue;
		}
		if (!best || cq->nr_qps < best->nr_qps)
			best = cq;
		count++;
	}
	if (!best || best->nr_qps == best->max_qps ||
	    (count < vectors && best->nr_qps))
		best = cq_create(dev, count % vectors);
	if (!IS_ERR(best))
		best->nr_qps++;
	return best;
}

void weft_rdma_cq_put(struct weft_rdma_cq *cq)
{
	lockdep_assert_held(&cq->dev->qp_lock);
	if (!--cq->nr_qps && READ_ONCE(cq->failed))
		cq_destroy(cq);
}

static void cq_set_dying(struct weft_rdma_cq *cq, struct ib_qp *qp)
{
	mutex_lock(&cq->lock);
	cq->dying = qp;
	mutex_unlock(&cq->lock);
}

/* After success no completion names @qp, and the device has let go of it. */
int weft_rdma_cq_destroy_qp(struct weft_rdma_cq *cq, struct ib_qp *qp)
{
	int err;

	down_write(&cq->qps_lock);
	cq_set_dying(cq, qp);
	/* Poll first: some devices discard its completions, buffers and all. */
	cq_poll(cq, cq->ib->cqe);
	err = ib_destroy_qp(qp);
	cq_poll(cq, cq->ib->cqe);
	cq_set_dying(cq, NULL);
	up_write(&cq->qps_lock);
	return err;
}

void weft_rdma_cqs_destroy(struct weft_dev *dev)
{
	struct weft_rdma_cq *cq, *next;

	list_for_each_entry_safe(cq, next, &dev->cqs, node)
		cq_destroy(cq);
}
