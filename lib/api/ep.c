// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* An endpoint's life. */
#include <weft/rail.h>

#include "../core/coll_hook.h"
#include "../dev/early_cts.h"
#include "../dev/progress.h"
#include "../dev/resolver.h"
#include "../dev/sys.h"
#include "../link/bulk_send.h"
#include "../link/kernel.h"
#include "cq_lock.h"
#include "peer.h"
#include "progress_thread.h"
#include "recv.h"

#define ATTR_FLAGS \
	(WEFT_THREAD_SAFE | WEFT_BUSY_POLL | WEFT_ANY_USER | WEFT_KERNEL_POLL)

static bool attr_is_valid(const struct weft_attr *attr)
{
	static const uint64_t zero[sizeof(attr->reserved) / sizeof(uint64_t)];
	const struct weft_ep *other = attr->share_rx ?: attr->share_cq;

	if (attr->flags & ~ATTR_FLAGS ||
	    memcmp(attr->reserved, zero, sizeof(zero)) != 0)
		return false;
	if (attr->unexpected_max &&
	    (attr->unexpected_max < WEFT_UNEXPECTED_CAP_MIN ||
	     attr->unexpected_max > WEFT_UNEXPECTED_CAP_MAX))
		return false;
	if (!other)
		return true;
	/*
	 * A shared queue or context cannot gain a flag that it was made
	 * without.
	 */
	if (attr->flags & WEFT_THREAD_SAFE && !other->cq->thread_safe)
		return false;
	if (attr->flags & WEFT_KERNEL_POLL && attr->share_rx &&
	    !weft_device_of(other->rx)->polled)
		return false;
	return !attr->share_cq || attr->share_cq->cq == other->cq;
}

static int rx_create(struct weft_cq *cq, const struct weft_attr *attr,
		     struct weft_rx **rx)
{
	struct weft_device *dev = calloc(1, sizeof(*dev));
	int err;

	if (!dev)
		return -ENOMEM;
	dev->rx.bulk_ops = &weft_shm_bulk_ops;
	err = weft_device_open(dev, cq, attr);
	if (!err)
		err = weft_device_add_link(dev, WEFT_LINK_RDMA,
					   weft_kernel_link_create());
	/* Added last, since the fast poll takes the first link for it. */
	if (!err)
		err = weft_device_add_link(dev, WEFT_LINK_LOCAL,
					   weft_shm_link_create());
	if (err)
		weft_device_destroy(dev);
	else
		*rx = &dev->rx;
	return err;
}

static int ep_register(struct weft_ep *ep, const struct weft_attr *attr)
{
	struct weft_endpoint_open arg = {};
	int err = 0;

	if (attr->share_rx)
		ep->rx = attr->share_rx->rx;
	else
		err = rx_create(ep->cq, attr, &ep->rx);
	if (err)
		return err;

	ep->any_user = attr->flags & WEFT_ANY_USER;
	if (ep->any_user)
		arg.flags = WEFT_ENDPOINT_ANY_USER;
	if (attr->rail) {
		memcpy(arg.rail.device, attr->rail->device,
		       sizeof(arg.rail.device));
		arg.rail.port = attr->rail->port;
	}
	err = weft_sys_ioctl(weft_device_of(ep->rx)->fd, WEFT_IOC_ENDPOINT_OPEN,
			     &arg);
	if (!err) {
		memcpy(&ep->addr, &arg.address, sizeof(ep->addr));
		list_append(&ep->rx->eps, &ep->node);
		if (attr->share_rx)
			weft_early_cts_recall_all(ep->rx);
	} else if (!attr->share_rx) {
		weft_device_destroy(weft_device_of(ep->rx));
	}
	return err;
}

static void cq_leave_or_destroy(struct weft_cq *cq)
{
	bool unused = list_empty(&cq->contexts);

	weft_cq_leave(cq);
	if (!unused)
		return;
	weft_progress_thread_stop(cq);
	weft_cq_destroy(cq);
}

int weft_open(struct weft_ep **epp, const struct weft_attr *attr)
{
	static const struct weft_attr defaults;
	const struct weft_ep *other;
	struct weft_ep *ep;
	int err = 0;

	attr = attr ?: &defaults;
	if (!epp || !attr_is_valid(attr))
		return -EINVAL;
	ep = calloc(1, sizeof(*ep));
	if (!ep)
		return -ENOMEM;

	other = attr->share_rx ?: attr->share_cq;
	if (other)
		ep->cq = other->cq;
	else
		err = weft_cq_create(attr, &ep->cq);
	err = err ?: weft_cq_enter(ep->cq);
	if (!err) {
		err = ep_register(ep, attr);
		cq_leave_or_destroy(ep->cq);
	}
	if (err)
		free(ep);
	else
		*epp = ep;
	return err;
}

static void ep_shut_chans(struct weft_ep *ep)
{
	struct weft_peers *peers = &ep->rx->peers;
	struct weft_chan *chan;
	weft_peer_t peer;

	for (peer = 0; peer < peers->count; peer++)
		for (chan = peers->entries[peer].chans; chan; chan = chan->next)
			if (chan->ep == ep)
				chan->link->ops->shut(chan);
}

/*
 * Receives that name a peer, and weft_watch_peers(), may have relied on the
 * closed endpoint's channel to report the peer's death, so connect from @heir.
 */
static void ep_inherit_watches(struct weft_ep *heir)
{
	struct weft_rx *rx = heir->rx;
	struct list *node = rx->posted.queue.next;

	while (node != &rx->posted.queue) {
		weft_peer_t peer = weft_op_of(node)->done.peer;

		if (peer == WEFT_ANY_PEER || rx->peers.entries[peer].chans) {
			node = node->next;
			continue;
		}
		/* Watching may complete any receive, so start again. */
		weft_recv_watch_peer(heir, peer);
		node = rx->posted.queue.next;
	}
	weft_peers_watch_all(heir);
}

void weft_close(struct weft_ep *ep)
{
	struct weft_rx *rx;
	uint64_t id;

	if (!ep || weft_cq_enter(ep->cq))
		return;
	rx = ep->rx;
	id = weft_addr_id(&ep->addr);
	weft_resolver_close(ep);
	if (rx->coll_hook) {
		rx->coll_hook->ops->closing(rx->coll_hook, ep);
		weft_coll_hook_run(rx->coll_hook);
	}
	weft_rx_enter(rx);
	weft_device_flush(weft_device_of(rx));
	weft_sys_ioctl(weft_device_of(rx)->fd, WEFT_IOC_ENDPOINT_CLOSE, &id);
	ep_shut_chans(ep);
	weft_rx_progress(rx);
	while (ep->users && !weft_device_of(rx)->error)
		weft_rx_wait_briefly(rx);
	if (weft_device_of(rx)->error)
		weft_device_abandon(weft_device_of(rx), ep);
	if (rx->coll_hook) {
		weft_coll_hook_run(rx->coll_hook);
		weft_rx_enter(rx);
	}

	list_del(&ep->node);
	if (list_empty(&rx->eps)) {
		weft_device_destroy(weft_device_of(rx));
	} else {
		ep_inherit_watches(
			container_of(rx->eps.next, struct weft_ep, node));
		weft_rx_leave(rx);
	}
	cq_leave_or_destroy(ep->cq);
	free(ep);
}

const struct weft_addr *weft_address(const struct weft_ep *ep)
{
	return &ep->addr;
}

int weft_link_attach(struct weft_ep *ep, struct weft_link *link, int fd)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	err = weft_rx_attach(ep->rx, link, fd);
	ep->rx->extended |= !err;
	weft_early_cts_recall_all(ep->rx);
	weft_cq_leave(ep->cq);
	return err;
}
