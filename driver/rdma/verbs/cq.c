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
#include "srq.h"

#define CQ_ENTRIES 4095
#define POLL_BUDGET 256

static void cq_complete_receive(struct weft_rdma_cq *cq, struct weft_qp *qp,
				struct ib_wc *wc)
{
	struct weft_rxbuf *buf = (void *)(uintptr_t)wc->wr_id;
	struct ib_device *ib = cq->dev->ib;
	int err;

	if (qp) {
		ib_dma_sync_single_for_cpu(ib, buf->dma, WEFT_PACKET_MAX,
					   DMA_FROM_DEVICE);
		weft_verbs_ops->receive(qp, wc, buf->data);
		ib_dma_sync_single_for_device(ib, buf->dma, WEFT_PACKET_MAX,
					      DMA_FROM_DEVICE);
	}
	err = weft_srq_post(buf);
	if (qp && err)
		weft_qp_close(qp, err);
	else if (qp)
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

/* Returns true if it found the queue empty. */
static bool cq_poll(struct weft_rdma_cq *cq, int budget)
{
	struct weft_qp *qp;
	int i, n;

	do {
		mutex_lock(&cq->lock);
		n = ib_poll_cq(cq->ib, WEFT_POLL_BATCH, cq->wc);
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

	if (READ_ONCE(cq->stopped))
		return;
	if (!cq_poll(cq, POLL_BUDGET) || ib_req_notify_cq(cq->ib, flags) > 0)
		queue_work(weft_cq_wq, work);
}

static void cq_notify(struct ib_cq *ib, void *context)
{
	struct weft_rdma_cq *cq = context;

	queue_work(weft_cq_wq, &cq->work);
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
	cq->room = attr.cqe;
	INIT_WORK(&cq->work, cq_work);
	mutex_init(&cq->lock);
	ib = ib_create_cq(dev->ib, cq_notify, NULL, cq, &attr);
	if (IS_ERR(ib)) {
		kfree(cq);
		return ERR_CAST(ib);
	}
	cq->ib = ib;
	ib_req_notify_cq(ib, IB_CQ_NEXT_COMP);
	list_add_tail(&cq->node, &dev->cqs);
	return cq;
}

/* Reserve entries in the emptiest queue. */
struct weft_rdma_cq *weft_rdma_cq_get(struct weft_dev *dev,
				      unsigned int entries)
{
	unsigned int vectors = clamp_t(int, dev->ib->num_comp_vectors, 1,
				       num_online_cpus());
	struct weft_rdma_cq *cq, *best = NULL;
	unsigned int count = 0;

	lockdep_assert_held(&dev->qp_lock);
	list_for_each_entry(cq, &dev->cqs, node) {
		if (!best || cq->room > best->room)
			best = cq;
		count++;
	}
	if (!best || best->room < entries ||
	    (count < vectors && atomic_read(&best->ib->usecnt)))
		best = cq_create(dev, count % vectors);
	if (!IS_ERR(best))
		best->room -= entries;
	return best;
}

void weft_rdma_cq_put(struct weft_rdma_cq *cq, unsigned int entries)
{
	lockdep_assert_held(&cq->dev->qp_lock);
	cq->room += entries;
}

static void cq_set_dying(struct weft_rdma_cq *cq, struct ib_qp *qp)
{
	mutex_lock(&cq->lock);
	cq->dying = qp;
	mutex_unlock(&cq->lock);
}

/* On return no completion names @qp, and the device has let go of it. */
void weft_rdma_cq_destroy_qp(struct weft_rdma_cq *cq, struct ib_qp *qp)
{
	/* The lock keeps a new queue pair from getting @qp's address. */
	lockdep_assert_held(&cq->dev->qp_lock);

	cq_set_dying(cq, qp);
	/* Poll first: some devices discard its completions, buffers and all. */
	cq_poll(cq, cq->ib->cqe);
	ib_destroy_qp(qp);
	cq_poll(cq, cq->ib->cqe);
	cq_set_dying(cq, NULL);
}

void weft_rdma_cqs_destroy(struct weft_dev *dev)
{
	struct weft_rdma_cq *cq, *next;

	list_for_each_entry_safe(cq, next, &dev->cqs, node) {
		/* The device may still notify, until the queue is destroyed. */
		WRITE_ONCE(cq->stopped, true);
		cancel_work_sync(&cq->work);
		ib_destroy_cq(cq->ib);
		cancel_work_sync(&cq->work);
		kfree(cq);
	}
}
