// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A receive context's life. */
#include "coll_hook.h"
#include "description.h"
#include "match.h"

void weft_rx_init(struct weft_rx *rx, struct weft_cq *cq, size_t unexpected_max)
{
	rx->cq = cq;
	list_append(&cq->contexts, &rx->node);
	list_init(&rx->blocked);
	list_init(&rx->eps);
	rx->peers.free = WEFT_ANY_PEER;
	weft_posted_init(&rx->posted);
	list_init(&rx->unexpected.queue);
	list_init(&rx->unexpected.claimed);
	weft_quota_init(&rx->quota, unexpected_max);
}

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

/* The context has no endpoint left, and the library holds the match lock. */
void weft_rx_close_links(struct weft_rx *rx)
{
	list_for_each(node, &rx->posted.queue)
		weft_match_withdraw(rx, weft_op_of(node), -ECANCELED);
	if (rx->coll_hook)
		weft_coll_hook_detach(rx->coll_hook);
	while (rx->links) {
		struct weft_link *link = rx->links;

		rx->links = link->next;
		link->ops->close(link);
	}
}

/* Call this only once the kernel has stopped writing to prefetch buffers. */
void weft_rx_cleanup(struct weft_rx *rx)
{
	weft_unexpected_destroy(rx);
	weft_posted_destroy(&rx->posted);
	weft_description_free(rx->description);
	free(rx->peers.entries);
	free(rx->peers.buckets);
	list_del(&rx->node);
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
