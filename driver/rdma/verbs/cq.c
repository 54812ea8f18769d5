// SPDX-License-Identifier: GPL-2.0
/*
 * Completion queues: one for each of a device's vectors, and more when they are
 * fully booked.  They are not from the RDMA core's pool, so that a queue pair
 * can be destroyed with no help from the device or the peer: that core cannot
 * drain a shared receive queue on every kernel and driver.
 */
#include <linux/slab.h>

#include "cq.h"
#include "qp.h"
#include "rq.h"

#define CQ_ENTRIES 4095
#define POLL_BUDGET 256

static void cq_complete_receive(struct weft_rdma_cq *cq, struct weft_qp *qp,
				struct ib_wc *wc)
{
	struct weft_rxbuf *buf = (void *)(uintptr_t)wc->wr_id;
	struct ib_device *ib = cq->dev->ib;
	u32 len;
	int err;

	/* A closing queue pair's own buffers are freed with it. */
	if (!qp) {
		if (buf->rq->srq)
			weft_rq_repost(buf);
		return;
	}
	len = clamp_t(u32, wc->byte_len, 1, WEFT_PACKET_MAX);
	ib_dma_sync_single_for_cpu(ib, buf->dma, len, DMA_FROM_DEVICE);
	weft_verbs_ops->receive(qp, wc, buf->data);
	ib_dma_sync_single_for_device(ib, buf->dma, len, DMA_FROM_DEVICE);
	err = weft_rq_repost(buf);
	if (err)
		weft_qp_close(qp, err);
	else
		weft_verbs_ops->reposted(qp);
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
 * Returns true if it found the queue empty.  A queue that has failed is never
 * polled again, since what is left in it may name queue pairs that are gone.
 */
static bool cq_poll(struct weft_rdma_cq *cq, int budget)
{
	struct weft_qp *qp;
	int i, n;

	do {
		mutex_lock(&cq->lock);
		n = READ_ONCE(cq->failed) ?
			    0 :
			    ib_poll_cq(cq->ib, WEFT_POLL_BATCH, cq->wc);
		for (i = 0; i < n; i++) {
			qp = cq_live_qp(cq, &cq->wc[i]);
			if (!(cq->wc[i].wr_id & WEFT_WR_SEND))
				cq_complete_receive(cq, qp, &cq->wc[i]);
			else if (qp)
				weft_verbs_ops->sent(qp, cq->wc[i].wr_id);
		}
		mutex_unlock(&cq->lock);
		budget -= n;
	} while (n == WEFT_POLL_BATCH && budget > 0);
	return n < WEFT_POLL_BATCH;
}

static void cq_work(struct work_struct *work)
{
	struct weft_rdma_cq *cq = container_of(work, struct weft_rdma_cq, work);
	int flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;

	if (READ_ONCE(cq->failed))
		return;
	if (!cq_poll(cq, POLL_BUDGET) || ib_req_notify_cq(cq->ib, flags) > 0)
		queue_work(weft_cq_wq, work);
}

static void cq_notify(struct ib_cq *ib, void *context)
{
	struct weft_rdma_cq *cq = context;

	queue_work(weft_cq_wq, &cq->work);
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
	return cq;
}

static void cq_destroy(struct weft_rdma_cq *cq)
{
	/* The device may still notify, until the queue is destroyed. */
	WRITE_ONCE(cq->failed, true);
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
