// SPDX-License-Identifier: GPL-2.0
/*
 * Receive buffers.  A posted buffer backs every credit, so no packet finds the
 * queue empty: that would cost a long wait on RoCE, and the connection on
 * iWARP.  Each connection has a few, and busy ones borrow more.  A device gets
 * another queue whenever those it has are fully booked.
 */
#include <linux/slab.h>

#include "srq.h"

#define MAX_BUFFERS 16383
#define MAX_LENT 2048
/* Posted beyond all credits.  Dipping into them shows that some were lost. */
#define SLACK 8

/* The most connections on one queue, whatever the device allows. */
u32 weft_srq_max_conns = U32_MAX;

int weft_srq_post(struct weft_rxbuf *buf)
{
	struct ib_sge sge = {
		.addr = buf->dma,
		.length = WEFT_PACKET_MAX,
		.lkey = buf->srq->dev->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = {
		.wr_id = (uintptr_t)buf,
		.sg_list = &sge,
		.num_sge = 1,
	};

	return ib_post_srq_recv(buf->srq->ib, &wr, NULL);
}

static int srq_add_buffer(struct weft_srq *srq)
{
	struct weft_dev *dev = srq->dev;
	struct weft_rxbuf *buf;

	if (srq->count == srq->max)
		return -ENOSPC;
	buf = kmalloc(sizeof(*buf), GFP_KERNEL);
	if (!buf)
		return -ENOMEM;
	buf->srq = srq;
	buf->data = alloc_pages_exact(WEFT_PACKET_MAX, GFP_KERNEL);
	if (!buf->data)
		goto out_buf;
	buf->dma = ib_dma_map_single(dev->ib, buf->data, WEFT_PACKET_MAX,
				     DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(dev->ib, buf->dma))
		goto out_data;
	if (weft_srq_post(buf))
		goto out_unmap;
	list_add(&buf->node, &srq->buffers);
	srq->count++;
	return 0;

out_unmap:
	ib_dma_unmap_single(dev->ib, buf->dma, WEFT_PACKET_MAX,
			    DMA_FROM_DEVICE);
out_data:
	free_pages_exact(buf->data, WEFT_PACKET_MAX);
out_buf:
	kfree(buf);
	return -ENOMEM;
}

static unsigned int srq_borrowed(unsigned int credits)
{
	return credits ? credits - WEFT_CREDITS_FIRST : 0;
}

/* Set buffers aside for @more credits of a connection that has @have. */
int weft_srq_reserve(struct weft_srq *srq, unsigned int have, unsigned int more)
{
	unsigned int loan = srq_borrowed(have + more) - srq_borrowed(have);
	int err = 0;

	mutex_lock(&srq->lock);
	if (srq->lent + loan > min(srq->max / 2, (unsigned int)MAX_LENT))
		err = -ENOSPC;
	while (!err && srq->spare < more) {
		err = srq_add_buffer(srq);
		srq->spare += !err;
	}
	if (!err) {
		srq->spare -= more;
		srq->lent += loan;
	}
	mutex_unlock(&srq->lock);
	return err;
}

/* Some devices never complete the buffer that a broken queue pair had begun. */
static void srq_add_slack(struct weft_srq *srq)
{
	struct ib_srq_attr attr = { .srq_limit = SLACK / 2 };
	int i;

	mutex_lock(&srq->lock);
	if (srq->ib) {
		for (i = 0; i < SLACK; i++)
			srq_add_buffer(srq);
		ib_modify_srq(srq->ib, &attr, IB_SRQ_LIMIT);
	}
	mutex_unlock(&srq->lock);
}

static void srq_refill_work(struct work_struct *work)
{
	srq_add_slack(container_of(work, struct weft_srq, refill));
}

static void srq_event(struct ib_event *event, void *context)
{
	struct weft_srq *srq = context;

	if (event->event == IB_EVENT_SRQ_LIMIT_REACHED)
		queue_work(weft_conn_wq, &srq->refill);
}

static struct weft_srq *srq_create(struct weft_dev *dev)
{
	struct weft_srq *srq = kzalloc(sizeof(*srq), GFP_KERNEL);
	struct ib_srq_init_attr attr = {
		.event_handler = srq_event,
		.srq_context = srq,
		.srq_type = IB_SRQT_BASIC,
		.attr.max_wr = min_t(u32, dev->ib->attrs.max_srq_wr,
				     MAX_BUFFERS),
		.attr.max_sge = 1,
	};
	struct ib_srq *ib;

	if (!srq)
		return ERR_PTR(-ENOMEM);
	srq->dev = dev;
	srq->max = attr.attr.max_wr;
	mutex_init(&srq->lock);
	INIT_LIST_HEAD(&srq->buffers);
	INIT_WORK(&srq->refill, srq_refill_work);
	ib = ib_create_srq(dev->pd, &attr);
	if (IS_ERR(ib)) {
		kfree(srq);
		return ERR_CAST(ib);
	}
	srq->ib = ib;
	srq_add_slack(srq);
	list_add_tail(&srq->node, &dev->srqs);
	return srq;
}

/*
 * Find a queue for one more connection.  Half of each is for loans and slack.
 */
struct weft_srq *weft_srq_get(struct weft_dev *dev)
{
	struct weft_srq *srq;

	lockdep_assert_held(&dev->qp_lock);
	list_for_each_entry(srq, &dev->srqs, node)
		if (srq->conns < min(srq->max / 2 / WEFT_CREDITS_FIRST,
				     READ_ONCE(weft_srq_max_conns)))
			break;
	if (list_entry_is_head(srq, &dev->srqs, node))
		srq = srq_create(dev);
	if (!IS_ERR(srq))
		srq->conns++;
	return srq;
}

/* A queue pair is gone, for which @have buffers were set aside. */
void weft_srq_put(struct weft_srq *srq, unsigned int have)
{
	lockdep_assert_held(&srq->dev->qp_lock);
	srq->conns--;
	mutex_lock(&srq->lock);
	srq->spare += have;
	srq->lent -= srq_borrowed(have);
	mutex_unlock(&srq->lock);
}

static void srq_destroy(struct weft_srq *srq)
{
	struct weft_rxbuf *buf, *next;

	mutex_lock(&srq->lock);
	ib_destroy_srq(srq->ib);
	srq->ib = NULL;
	mutex_unlock(&srq->lock);
	cancel_work_sync(&srq->refill);

	list_for_each_entry_safe(buf, next, &srq->buffers, node) {
		ib_dma_unmap_single(srq->dev->ib, buf->dma, WEFT_PACKET_MAX,
				    DMA_FROM_DEVICE);
		free_pages_exact(buf->data, WEFT_PACKET_MAX);
		kfree(buf);
	}
	kfree(srq);
}

void weft_srqs_destroy(struct weft_dev *dev)
{
	struct weft_srq *srq, *next;

	list_for_each_entry_safe(srq, next, &dev->srqs, node)
		srq_destroy(srq);
}
