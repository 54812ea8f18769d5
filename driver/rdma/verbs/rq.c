// SPDX-License-Identifier: GPL-2.0
/*
 * Receive buffers.  A posted buffer backs every credit, so no packet finds the
 * queue empty: that would cost a long wait on RoCE, and the connection on
 * iWARP.  Each connection has a few credits, and busy ones borrow more from a
 * budget of the device's.
 *
 * Connections share receive queues if the device has such queues, and it gets
 * another whenever those are fully booked.  Otherwise each queue pair has its
 * own.  A posted buffer cannot be taken back, so one that is not needed any
 * more is freed when a packet has used it.
 */
#include <linux/slab.h>

#include "rq.h"

#define SRQ_MAX 16383
/* Posted beyond all credits.  Dipping into them shows that some were lost. */
#define SRQ_SLACK 8
#define SRQ_MIN (2 * (WEFT_CREDITS_MAX + SRQ_SLACK))
/* Spare buffers that a shared queue keeps for the next loan. */
#define SRQ_SPARE_MAX WEFT_CREDITS_MAX

/* The most connections on one queue, whatever the device allows. */
u32 weft_srq_max_conns = U32_MAX;
/* The most credits that a device lends. */
u32 weft_max_lent = 2048;

/* Does not sleep. */
int weft_rxbuf_post(struct weft_rxbuf *buf)
{
	struct weft_rq *rq = buf->rq;
	struct ib_sge sge = {
		.addr = buf->dma,
		.length = WEFT_PACKET_MAX,
		.lkey = rq->dev->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = {
		.wr_id = (uintptr_t)buf,
		.sg_list = &sge,
		.num_sge = 1,
	};

	return rq->srq ? ib_post_srq_recv(rq->srq, &wr, NULL) :
			 ib_post_recv(rq->qp, &wr, NULL);
}

static void rxbuf_destroy(struct weft_rxbuf *buf)
{
	struct weft_rq *rq = buf->rq;

	list_del(&buf->node);
	rq->count--;
	rq->dev->nr_buffers--;
	weft_packet_buf_free(rq->dev, buf->data, buf->dma, DMA_FROM_DEVICE);
	kfree(buf);
}

static int rq_add_buffer(struct weft_rq *rq)
{
	struct weft_rxbuf *buf;
	int err;

	lockdep_assert_held(&rq->dev->rq_lock);
	if (rq->count == rq->max)
		return -ENOSPC;
	buf = kmalloc(sizeof(*buf), GFP_KERNEL);
	if (!buf)
		return -ENOMEM;
	buf->rq = rq;
	buf->data = weft_packet_buf_alloc(rq->dev, &buf->dma, DMA_FROM_DEVICE);
	if (!buf->data) {
		kfree(buf);
		return -ENOMEM;
	}
	list_add(&buf->node, &rq->buffers);
	rq->count++;
	rq->dev->nr_buffers++;
	err = weft_rxbuf_post(buf);
	if (err)
		rxbuf_destroy(buf);
	return err;
}

/* Set @count buffers aside for a connection, or none. */
static bool rq_reserve(struct weft_rq *rq, unsigned int count)
{
	unsigned int spare = rq->spare;
	bool enough;

	while (spare < count && !rq_add_buffer(rq))
		spare++;
	enough = spare >= count;
	WRITE_ONCE(rq->spare, enough ? spare - count : spare);
	return enough;
}

/* For the credits that every connection starts with. */
int weft_rq_reserve_first(struct weft_rq *rq)
{
	bool reserved;

	mutex_lock(&rq->dev->rq_lock);
	reserved = rq_reserve(rq, WEFT_CREDITS_FIRST);
	mutex_unlock(&rq->dev->rq_lock);
	return reserved ? 0 : -ENOMEM;
}

static int share_loan(unsigned int share)
{
	return share ? share - WEFT_CREDITS_FIRST : 0;
}

static void rq_change_loan(struct weft_rq *rq, int from, int to)
{
	struct weft_dev *dev = rq->dev;

	lockdep_assert_held(&dev->rq_lock);
	rq->lent += to - from;
	dev->lent += to - from;
	WRITE_ONCE(dev->borrowers, dev->borrowers + !!to - !!from);
}

/* How far a connection's loan is below its fair part of the device's budget. */
static int rq_loan_room(const struct weft_rq *rq, int loan)
{
	return weft_fair_share(READ_ONCE(weft_max_lent),
			       READ_ONCE(rq->dev->borrowers), loan) -
	       loan;
}

/* Up to double a connection's credits.  Returns how many more it has. */
unsigned int weft_rq_lend(struct weft_rq *rq, unsigned int share)
{
	int loan = share_loan(share), more;
	struct weft_dev *dev = rq->dev;

	more = min_t(int, share, WEFT_CREDITS_MAX - share);
	more = min(more, rq_loan_room(rq, loan));
	if (more <= 0)
		return 0;

	mutex_lock(&dev->rq_lock);
	more = min_t(s64, more, (s64)READ_ONCE(weft_max_lent) - dev->lent);
	if (rq->srq)
		more = min_t(int, more, rq->max / 2 - SRQ_SLACK - rq->lent);
	if (more > 0 && rq_reserve(rq, more))
		rq_change_loan(rq, loan, loan + more);
	else
		more = 0;
	mutex_unlock(&dev->rq_lock);
	return more;
}

/* Has the connection borrowed more than is fair, now that others borrow too? */
bool weft_rq_is_overdrawn(const struct weft_rq *rq, unsigned int share)
{
	return rq_loan_room(rq, share_loan(share)) < 0;
}

/* The connection gives up one credit that it had borrowed. */
void weft_rq_repay(struct weft_rq *rq, unsigned int share)
{
	mutex_lock(&rq->dev->rq_lock);
	rq_change_loan(rq, share_loan(share), share_loan(share - 1));
	WRITE_ONCE(rq->spare, rq->spare + 1);
	mutex_unlock(&rq->dev->rq_lock);
}

static bool rq_has_surplus(const struct weft_rq *rq)
{
	return READ_ONCE(rq->spare) > (rq->srq ? SRQ_SPARE_MAX : 0);
}

/* The device has given a buffer back: post it again, or free it if spare. */
int weft_rq_repost(struct weft_rxbuf *buf)
{
	struct weft_rq *rq = buf->rq;
	bool surplus = rq_has_surplus(rq);

	if (surplus) {
		mutex_lock(&rq->dev->rq_lock);
		surplus = rq_has_surplus(rq);
		if (surplus) {
			WRITE_ONCE(rq->spare, rq->spare - 1);
			rxbuf_destroy(buf);
		}
		mutex_unlock(&rq->dev->rq_lock);
	}
	return surplus ? 0 : weft_rxbuf_post(buf);
}

/* Some devices never complete the buffer that a broken queue pair had begun. */
static void srq_add_slack(struct weft_rq *rq)
{
	struct ib_srq_attr attr = { .srq_limit = SRQ_SLACK / 2 };
	int i;

	mutex_lock(&rq->dev->rq_lock);
	if (rq->srq) {
		for (i = 0; i < SRQ_SLACK; i++)
			rq_add_buffer(rq);
		ib_modify_srq(rq->srq, &attr, IB_SRQ_LIMIT);
	}
	mutex_unlock(&rq->dev->rq_lock);
}

static void srq_refill_work(struct work_struct *work)
{
	srq_add_slack(container_of(work, struct weft_rq, refill));
}

static void srq_event(struct ib_event *event, void *context)
{
	struct weft_rq *rq = context;

	if (event->event == IB_EVENT_SRQ_LIMIT_REACHED) {
		queue_work(weft_conn_wq, &rq->refill);
	} else if (event->event == IB_EVENT_SRQ_ERR) {
		WRITE_ONCE(rq->failed, true);
		weft_dev_recover(rq->dev, event->event);
	}
}

/* Make the queue a shared one, if the device has another of those to give. */
static void srq_create(struct weft_rq *rq)
{
	const struct ib_device_attr *limits = &rq->dev->ib->attrs;
	/* bnxt_re refuses a queue of the size that it reports. */
	int max = min(limits->max_srq_wr - 1, SRQ_MAX);
	struct ib_srq_init_attr attr = {
		.event_handler = srq_event,
		.srq_context = rq,
		.srq_type = IB_SRQT_BASIC,
		.attr.max_wr = max,
		.attr.max_sge = 1,
	};
	struct ib_srq *srq;

	if (!limits->max_srq || max < SRQ_MIN)
		return;
	srq = ib_create_srq(rq->dev->pd, &attr);
	if (IS_ERR(srq))
		return;
	rq->srq = srq;
	rq->max = max;
	srq_add_slack(rq);
	list_add_tail(&rq->node, &rq->dev->srqs);
}

static struct weft_rq *rq_create(struct weft_dev *dev)
{
	struct weft_rq *rq = kzalloc(sizeof(*rq), GFP_KERNEL);

	if (!rq)
		return NULL;
	rq->dev = dev;
	rq->max = WEFT_RQ_DEPTH;
	INIT_LIST_HEAD(&rq->node);
	INIT_LIST_HEAD(&rq->buffers);
	INIT_WORK(&rq->refill, srq_refill_work);
	srq_create(rq);
	return rq;
}

/* No queue pair uses it, and no completion names one of its buffers. */
static void rq_destroy(struct weft_rq *rq)
{
	struct weft_rxbuf *buf, *next;
	struct ib_srq *srq = rq->srq;

	mutex_lock(&rq->dev->rq_lock);
	rq->srq = NULL;
	mutex_unlock(&rq->dev->rq_lock);
	if (srq)
		ib_destroy_srq(srq);
	cancel_work_sync(&rq->refill);

	mutex_lock(&rq->dev->rq_lock);
	list_for_each_entry_safe(buf, next, &rq->buffers, node)
		rxbuf_destroy(buf);
	mutex_unlock(&rq->dev->rq_lock);
	list_del(&rq->node);
	kfree(rq);
}

static bool rq_takes_conns(const struct weft_rq *rq)
{
	return rq->srq && !rq->retired && !READ_ONCE(rq->failed);
}

/*
 * Find a queue for one more connection.  Half of a shared one is for loans and
 * slack.  If the result is not shared, the caller sets its queue pair.
 */
struct weft_rq *weft_rq_get(struct weft_dev *dev)
{
	struct weft_rq *rq, *next, *found = NULL;

	lockdep_assert_held(&dev->qp_lock);
	list_for_each_entry_safe(rq, next, &dev->srqs, node) {
		if (!rq_takes_conns(rq)) {
			if (!rq->conns)
				rq_destroy(rq);
		} else if (rq->conns < min(rq->max / 2 / WEFT_CREDITS_FIRST,
					   READ_ONCE(weft_srq_max_conns))) {
			found = found ?: rq;
		}
	}
	found = found ?: rq_create(dev);
	if (found)
		found->conns++;
	return found;
}

/*
 * A connection's queue pair is gone.  With @lost, so are its last completions,
 * and nobody knows which of the buffers are still posted.
 */
void weft_rq_put(struct weft_rq *rq, unsigned int share, bool lost)
{
	lockdep_assert_held(&rq->dev->qp_lock);
	mutex_lock(&rq->dev->rq_lock);
	rq_change_loan(rq, share_loan(share), 0);
	if (!lost)
		WRITE_ONCE(rq->spare, rq->spare + share);
	mutex_unlock(&rq->dev->rq_lock);
	rq->retired |= lost;
	if (!--rq->conns && !rq_takes_conns(rq))
		rq_destroy(rq);
}

void weft_rqs_destroy(struct weft_dev *dev)
{
	struct weft_rq *rq, *next;

	list_for_each_entry_safe(rq, next, &dev->srqs, node)
		rq_destroy(rq);
}
