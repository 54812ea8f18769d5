// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A receive context's life, and progress over its links. */
#include <poll.h>
#include <sys/epoll.h>

#include "owner.h"

/* Rounds that one progress makes to catch up with a kernel that has more. */
#define MAX_ROUNDS 64

int weft_rx_attach(struct weft_rx *rx, struct weft_link *link, int fd)
{
	int err = fd < 0 ? 0 : weft_cq_watch(rx->cq, fd);

	if (err)
		return err;
	link->rx = rx;
	link->fd = fd;
	link->next = rx->links;
	rx->links = link;
	return 0;
}

int weft_link_attach(struct weft_ep *ep, struct weft_link *link, int fd)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	err = weft_rx_attach(ep->rx, link, fd);
	weft_cq_leave(ep->cq);
	return err;
}

static int add_dev_link(struct weft_rx *rx, enum weft_link_type type,
			struct weft_dev_link *link)
{
	if (!link)
		return -ENOMEM;
	rx->dev.links[type] = link;
	return weft_rx_attach(rx, &link->link, -1);
}

int weft_rx_create(struct weft_cq *cq, const struct weft_attr *attr,
		   struct weft_rx **rxp)
{
	struct weft_rx *rx = calloc(1, sizeof(*rx));
	int err;

	if (!rx)
		return -ENOMEM;
	rx->cq = cq;
	list_append(&cq->contexts, &rx->node);
	list_init(&rx->blocked);
	list_init(&rx->eps);
	list_init(&rx->written);
	rx->peers.free = WEFT_ANY_PEER;
	weft_posted_init(&rx->posted);
	list_init(&rx->unexpected.queue);
	list_init(&rx->unexpected.claimed);
	weft_quota_init(&rx->quota, attr->unexpected_max);

	err = weft_device_open(&rx->dev, attr->flags & WEFT_KERNEL_POLL);
	err = err ?: weft_cq_watch(cq, rx->dev.fd);
	err = err   ?:
		      add_dev_link(rx, WEFT_LINK_RDMA,
				   weft_kernel_link_create());
	err = err ?: add_dev_link(rx, WEFT_LINK_LOCAL, weft_shm_link_create());
	if (err)
		weft_rx_destroy(rx);
	else
		*rxp = rx;
	return err;
}

/* It has no endpoint left, and the token is not out. */
void weft_rx_destroy(struct weft_rx *rx)
{
	list_for_each(node, &rx->posted.queue)
		weft_match_withdraw(rx, weft_op_of(node), -ECANCELED);
	while (rx->links) {
		struct weft_link *link = rx->links;

		rx->links = link->next;
		link->ops->close(link);
	}
	/* A child that has not yet called exec() would keep it in the set. */
	epoll_ctl(rx->cq->epoll_fd, EPOLL_CTL_DEL, rx->dev.fd, NULL);
	weft_device_close(&rx->dev);
	weft_unexpected_destroy(rx);
	weft_written_destroy(rx);
	weft_posted_destroy(&rx->posted);
	free(rx->peers.entries);
	free(rx->peers.buckets);
	list_del(&rx->node);
	free(rx);
}

struct weft_ep *weft_rx_find_ep(struct weft_rx *rx, uint64_t id)
{
	list_for_each(node, &rx->eps) {
		struct weft_ep *ep = container_of(node, struct weft_ep, node);

		if (weft_addr_id(&ep->addr) == id)
			return ep;
	}
	return NULL;
}

static inline void rx_progress_once(struct weft_rx *rx)
{
	struct weft_link *link;

	if (unlikely(rx->nr_written))
		weft_written_retry(rx);
	if (unlikely(weft_device_has_events(&rx->dev)))
		weft_device_events(&rx->dev);
	for (link = rx->links; link; link = link->next)
		link->ops->progress(link);
	if (unlikely(!list_empty(&rx->blocked)))
		weft_send_backlogs(rx);
}

static bool device_needs_doorbell(const struct weft_device *dev)
{
	return dev->sq_head != dev->sq_rung || READ_ONCE(dev->shared->overflow);
}

/* Between weft_rx_enter() and weft_rx_leave(). */
void weft_rx_progress(struct weft_rx *rx)
{
	struct weft_device *dev = &rx->dev;
	int rounds = MAX_ROUNDS;

	if (unlikely(dev->error))
		return;
	rx_progress_once(rx);
	while (unlikely(device_needs_doorbell(dev)) && rounds-- &&
	       !dev->error) {
		weft_device_enter(dev, 0);
		rx_progress_once(rx);
	}
	if (unlikely(rx->quota.nr_waiters))
		weft_quota_check(rx);
}

/* One step of waiting for the links to let go of something. */
void weft_rx_wait_briefly(struct weft_rx *rx)
{
	struct pollfd pfd = { .fd = rx->dev.fd, .events = POLLIN };

	weft_device_flush(&rx->dev);
	poll(&pfd, 1, 1);
	weft_rx_progress(rx);
}

/* The most milliseconds to sleep, or 0 if there is work now. */
int weft_rx_arm(struct weft_rx *rx)
{
	struct weft_device *dev = &rx->dev;
	struct weft_link *link;
	int ms = INT_MAX;

	if (dev->error || weft_device_has_events(dev) ||
	    (rx->nr_written && rx->cq->ops.free))
		return 0;
	if (dev->sq_head != dev->sq_rung)
		ms = WEFT_RETRY_MS;
	if (rx->quota.nr_waiters)
		ms = min_int(ms, weft_quota_timeout(&rx->quota));
	for (link = rx->links; link && ms; link = link->next)
		ms = min_int(ms, link->ops->arm(link));
	return ms;
}
