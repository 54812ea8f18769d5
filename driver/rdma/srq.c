// SPDX-License-Identifier: GPL-2.0
/*
 * Receive buffers.  A posted buffer backs every credit, so no packet finds the
 * queue empty: that would cost a long wait on RoCE, and the connection on
 * iWARP.  Each connection has a few, and busy ones borrow more.
 */
#include <linux/slab.h>

#include "device.h"

#define MAX_BUFFERS 16383
#define MAX_LENT 2048
/* Posted beyond all credits.  Dipping into them shows that some were lost. */
#define SLACK 8

int weft_srq_post(struct weft_dev *dev, struct weft_rxbuf *buf)
{
	struct ib_sge sge = {
		.addr = buf->dma,
		.length = WEFT_PACKET_MAX,
		.lkey = dev->pd->local_dma_lkey,
	};
	struct ib_recv_wr wr = {
		.wr_id = (uintptr_t)buf,
		.sg_list = &sge,
		.num_sge = 1,
	};

	return ib_post_srq_recv(dev->srq.ib, &wr, NULL);
}

static int add_buffer(struct weft_dev *dev)
{
	struct weft_rxbuf *buf;

	if (dev->srq.count == dev->srq.max)
		return -ENOSPC;
	buf = kmalloc(sizeof(*buf), GFP_KERNEL);
	if (!buf)
		return -ENOMEM;
	buf->data = alloc_pages_exact(WEFT_PACKET_MAX, GFP_KERNEL);
	if (!buf->data)
		goto out_buf;
	buf->dma = ib_dma_map_single(dev->ib, buf->data, WEFT_PACKET_MAX,
				     DMA_FROM_DEVICE);
	if (ib_dma_mapping_error(dev->ib, buf->dma))
		goto out_data;
	if (weft_srq_post(dev, buf))
		goto out_unmap;
	list_add(&buf->node, &dev->srq.buffers);
	dev->srq.count++;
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

static unsigned int borrowed(unsigned int credits)
{
	return credits ? credits - WEFT_CREDITS_FIRST : 0;
}

/* Back @more credits for a connection that has @have. */
int weft_srq_reserve(struct weft_dev *dev, unsigned int have, unsigned int more)
{
	unsigned int loan = borrowed(have + more) - borrowed(have);
	struct weft_srq *srq = &dev->srq;
	int err = 0;

	mutex_lock(&srq->lock);
	if (srq->lent + loan > min(srq->max / 2, (unsigned int)MAX_LENT))
		err = -ENOSPC;
	while (!err && srq->spare < more) {
		err = add_buffer(dev);
		srq->spare += !err;
	}
	if (!err) {
		srq->spare -= more;
		srq->lent += loan;
	}
	mutex_unlock(&srq->lock);
	return err;
}

void weft_srq_release(struct weft_dev *dev, unsigned int have)
{
	mutex_lock(&dev->srq.lock);
	dev->srq.spare += have;
	dev->srq.lent -= borrowed(have);
	mutex_unlock(&dev->srq.lock);
}

/*
 * Some devices never complete the buffer that a broken queue pair was filling.
 */
static void add_slack(struct weft_dev *dev)
{
	struct ib_srq_attr attr = { .srq_limit = SLACK / 2 };
	int i;

	mutex_lock(&dev->srq.lock);
	if (dev->srq.ib) {
		for (i = 0; i < SLACK; i++)
			add_buffer(dev);
		ib_modify_srq(dev->srq.ib, &attr, IB_SRQ_LIMIT);
	}
	mutex_unlock(&dev->srq.lock);
}

static void refill(struct work_struct *work)
{
	add_slack(container_of(work, struct weft_dev, srq.refill));
}

static void srq_event(struct ib_event *event, void *context)
{
	struct weft_dev *dev = context;

	if (event->event == IB_EVENT_SRQ_LIMIT_REACHED)
		queue_work(weft_conn_wq, &dev->srq.refill);
}

int weft_srq_create(struct weft_dev *dev)
{
	struct weft_srq *srq = &dev->srq;
	struct ib_srq_init_attr attr = {
		.event_handler = srq_event,
		.srq_context = dev,
		.srq_type = IB_SRQT_BASIC,
		.attr.max_sge = 1,
	};

	mutex_init(&srq->lock);
	INIT_LIST_HEAD(&srq->buffers);
	INIT_WORK(&srq->refill, refill);
	srq->max = min_t(u32, dev->ib->attrs.max_srq_wr, MAX_BUFFERS);
	attr.attr.max_wr = srq->max;
	srq->ib = ib_create_srq(dev->pd, &attr);
	if (IS_ERR(srq->ib))
		return PTR_ERR(srq->ib);
	add_slack(dev);
	return 0;
}

void weft_srq_destroy(struct weft_dev *dev)
{
	struct weft_srq *srq = &dev->srq;
	struct weft_rxbuf *buf, *next;

	mutex_lock(&srq->lock);
	ib_destroy_srq(srq->ib);
	srq->ib = NULL;
	mutex_unlock(&srq->lock);
	cancel_work_sync(&srq->refill);

	list_for_each_entry_safe(buf, next, &srq->buffers, node) {
		ib_dma_unmap_single(dev->ib, buf->dma, WEFT_PACKET_MAX,
				    DMA_FROM_DEVICE);
		free_pages_exact(buf->data, WEFT_PACKET_MAX);
		kfree(buf);
	}
}
