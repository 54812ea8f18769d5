// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A context's file on /dev/weft: its life, its channels and its events. */
#include <linux/membarrier.h>
#include <search.h>

#include "../core/rma.h"
#include "early_cts.h"
#include "inbox.h"
#include "submit.h"
#include "sys.h"
#include "thread.h"
#include "written.h"

#define PAGE_CHANS 64

static void *device_worker_main(void *arg)
{
	struct weft_device *dev = arg;

	weft_sys_ioctl(dev->fd, WEFT_IOC_WORK, NULL);
	return NULL;
}

static int device_start_worker(struct weft_device *dev)
{
	int err = weft_thread_start(&dev->worker, "weft-worker",
				    device_worker_main, dev);

	dev->has_worker = !err;
	return err;
}

static int device_store(struct weft_rx *rx, void *to, const void *from,
			size_t len)
{
	struct weft_import_store arg = { (uintptr_t)to, (uintptr_t)from, len };

	return weft_sys_ioctl(weft_device_of(rx)->fd, WEFT_IOC_STORE, &arg);
}

static const struct weft_rx_ops device_rx_ops = {
	.unlist = weft_lookahead_unlist,
	.recall_cts = weft_early_cts_recall,
	.store = device_store,
	.submit_rma = weft_device_submit_rma,
};

/* @dev is zeroed.  Call weft_device_destroy() even if this fails. */
int weft_device_open(struct weft_device *dev, struct weft_cq *cq,
		     const struct weft_attr *attr)
{
	bool polled = attr->flags & WEFT_KERNEL_POLL;
	struct weft_setup setup = { .abi = WEFT_ABI_VERSION,
				    .flags = polled ? WEFT_SETUP_SQPOLL : 0 };
	void *shared = NULL;
	int err;

	weft_rx_init(&dev->rx, cq, attr->unexpected_max);
	dev->rx.ops = &device_rx_ops;
	list_init(&dev->written);
	dev->polled = polled;
	dev->fd = weft_sys_open();
	if (dev->fd < 0)
		return dev->fd;
	err = weft_sys_ioctl(dev->fd, WEFT_IOC_SETUP, &setup);
	if (!err)
		err = weft_sys_map(dev->fd, WEFT_MAP_SHARED,
				   sizeof(*dev->shared), &shared);
	dev->shared = shared;
	if (err)
		return err;
	dev->shared->owner = (uintptr_t)&dev->rx;
	/*
	 * The shm link's peers need their barriers to reach this process.  The
	 * first registration waits for an RCU grace period if there are other
	 * threads, so it precedes the worker.  Later ones return at once, and
	 * the kernel keeps the state across fork() and clears it in exec().
	 */
	err = weft_sys_membarrier(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED);
	if (err)
		return err == -ENOMEM ? err : -ENOSYS;
	dev->rx.counters = dev->shared->counters;
	return device_start_worker(dev) ?: weft_cq_watch(cq, dev->fd);
}

/* @link is NULL if there was no memory for it. */
int weft_device_add_link(struct weft_device *dev, enum weft_link_type type,
			 struct weft_dev_link *link)
{
	if (!link)
		return -ENOMEM;
	dev->links[type] = link;
	return weft_rx_attach(&dev->rx, &link->link, -1);
}

static struct weft_dev_chan *device_find_chan(struct weft_device *dev,
					      uint32_t id)
{
	struct weft_dev_chan *page = NULL;

	if (id / PAGE_CHANS < dev->nr_pages)
		page = dev->chans[id / PAGE_CHANS];
	if (!page || !page[id % PAGE_CHANS].chan.link)
		return NULL;
	return &page[id % PAGE_CHANS];
}

static void device_end_chan(struct weft_dev_chan *dchan,
			    const struct weft_event *event)
{
	weft_dev_link_of(dchan)->event(dchan, event);
	weft_owner_gone(&dchan->chan, event->status);
	dchan->chan.link = NULL;
}

void weft_device_destroy(struct weft_device *dev)
{
	uint32_t i;

	weft_rx_close_links(&dev->rx);
	weft_cq_unwatch(dev->rx.cq, dev->fd);
	/* If the program has closed the descriptor, nothing ends the worker. */
	if (dev->has_worker &&
	    !weft_sys_ioctl(dev->fd, WEFT_IOC_SHUTDOWN, NULL))
		pthread_join(dev->worker, NULL);
	for (i = 0; i < dev->nr_pages; i++)
		free(dev->chans[i]);
	free(dev->chans);
	if (dev->shared)
		weft_sys_unmap(dev->shared, sizeof(*dev->shared));
	if (dev->fd >= 0)
		weft_sys_close(dev->fd);
	weft_written_destroy(dev);
	tdestroy(dev->shmems, free);
	weft_rx_cleanup(&dev->rx);
	free(dev);
}

static void device_complete(struct weft_op *op, int status)
{
	if (unlikely(op->flags & WEFT_OP_EARLY_CTS))
		weft_early_cts_end(op);
	weft_owner_complete(op, status);
}

/* After a device error no event comes, so end @ep's channels here. */
void weft_device_abandon(struct weft_device *dev, struct weft_ep *ep)
{
	struct weft_event gone = { WEFT_EVENT_GONE, .status = dev->error };
	struct weft_dev_chan *dchan;
	struct weft_op *op;
	uint32_t i;

	for (i = 0; i < dev->nr_pages * PAGE_CHANS; i++) {
		dchan = device_find_chan(dev, i);
		if (!dchan || dchan->chan.ep != ep)
			continue;
		dchan->chan.error = (int16_t)dev->error;
		device_end_chan(dchan, &gone);
	}
	for (i = 0; (op = weft_op_by_id(&ep->cq->ops, i)); i++)
		if (op->ep == ep)
			device_complete(op, dev->error);
}

static struct weft_dev_chan *device_alloc_chan(struct weft_device *dev,
					       uint32_t id)
{
	uint32_t page = id / PAGE_CHANS, nr = 2 * page + 1;
	struct weft_dev_chan **pages;

	if (page >= dev->nr_pages) {
		pages = reallocarray(dev->chans, nr, sizeof(void *));
		if (!pages)
			return NULL;
		while (dev->nr_pages < nr)
			pages[dev->nr_pages++] = NULL;
		dev->chans = pages;
	}
	if (!dev->chans[page])
		dev->chans[page] = calloc(PAGE_CHANS, sizeof(**dev->chans));
	return dev->chans[page] ? &dev->chans[page][id % PAGE_CHANS] : NULL;
}

static int device_attach_chan(struct weft_device *dev,
			      const struct weft_channel_info *info)
{
	struct weft_ep *ep = weft_rx_find_ep(&dev->rx, info->endpoint);
	struct weft_dev_link *link = dev->links[info->link];
	struct weft_dev_chan *dchan;
	int err;

	if (!ep)
		return -ECANCELED;
	dchan = device_alloc_chan(dev, info->channel);
	if (!dchan)
		return -ENOMEM;
	*dchan = (struct weft_dev_chan){ .id = info->channel };
	err = weft_owner_adopt(&link->link, &dchan->chan, ep, info->peer);
	if (err)
		return err;
	dchan->chan.caps = link->caps;
	err = link->attach(dchan);
	if (err) {
		weft_owner_gone(&dchan->chan, -ECANCELED);
		dchan->chan.link = NULL;
	}
	return err;
}

/*
 * Look a channel up, and adopt it if the peer made it.  One that cannot be
 * adopted is shut, and gives NULL.
 */
struct weft_dev_chan *weft_device_chan(struct weft_device *dev, uint32_t id)
{
	struct weft_dev_chan *dchan = device_find_chan(dev, id);
	struct weft_channel_info info;

	if (likely(dchan))
		return dchan;
	info = (struct weft_channel_info){ .channel = id };
	if (weft_sys_ioctl(dev->fd, WEFT_IOC_CHANNEL_INFO, &info))
		return NULL;
	if (device_attach_chan(dev, &info))
		weft_device_sqe(dev, WEFT_OP_SHUT, id, 0);
	return device_find_chan(dev, id);
}

/* The kernel chooses between its links, so either may be asked. */
int weft_device_connect(struct weft_link *link, struct weft_ep *ep,
			const struct weft_addr *addr, struct weft_chan **chan)
{
	struct weft_connect arg = { .endpoint = weft_addr_id(&ep->addr) };
	struct weft_device *dev = weft_device_of(link->rx);
	struct weft_channel_info info;
	int err;

	memcpy(&arg.address, addr, sizeof(arg.address));
	err = dev->error ?: weft_sys_ioctl(dev->fd, WEFT_IOC_CONNECT, &arg);
	if (err)
		return err;
	info = (struct weft_channel_info){ arg.channel, arg.link, arg.endpoint,
					   weft_addr_id(addr) };
	err = device_find_chan(dev, arg.channel) ?
		      0 :
		      device_attach_chan(dev, &info);
	if (err)
		return err;
	*chan = &device_find_chan(dev, arg.channel)->chan;
	if (!(*chan)->may_send)
		(*chan)->unconfirmed = arg.link != WEFT_LINK_LOCAL;
	return 0;
}

static void device_transfer_done(struct weft_device *dev,
				 const struct weft_event *event)
{
	struct weft_op *op = weft_op_by_id(&dev->rx.cq->ops, event->id);

	if (!op || !op->ep || op->ep->rx != &dev->rx) {
		dev->error = -EBADMSG;
		return;
	}
	if (op->flags & WEFT_RMA_KINDS)
		weft_rma_take_result(op, event->status, event->data);
	device_complete(op, event->status);
}

static void device_dispatch_event(struct weft_device *dev,
				  const struct weft_event *event)
{
	struct weft_dev_chan *dchan;

	if (event->type == WEFT_EVENT_DONE) {
		device_transfer_done(dev, event);
		return;
	}
	dchan = weft_device_chan(dev, event->id);
	if (event->type != WEFT_EVENT_GONE) {
		if (dchan)
			weft_dev_link_of(dchan)->event(dchan, event);
		return;
	}
	/* Take the channel's last records before its number is freed. */
	weft_inbox_read(dev, true);
	if (dchan)
		device_end_chan(dchan, event);
	weft_device_sqe(dev, WEFT_OP_FREE, event->id, 0);
}

void weft_device_events(struct weft_device *dev)
{
	struct weft_shared *shared = dev->shared;
	uint32_t head = load_acquire(shared->event_head);

	if (head - dev->event_tail > WEFT_NR_EVENTS)
		dev->error = -EBADMSG;
	while (dev->event_tail != head && !dev->error) {
		struct weft_event event =
			shared->events[dev->event_tail % WEFT_NR_EVENTS];

		if (event.type != WEFT_EVENT_WRITTEN)
			device_dispatch_event(dev, &event);
		else if (!weft_written_take(dev, &event))
			break;
		dev->event_tail++;
	}
	store_release(shared->event_tail, dev->event_tail);
}
