// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completions for peers' puts and gets.  An event that finds no free operation
 * is queued here, since the events behind it may be what frees one.
 */
#include "written.h"

struct written_event {
	struct list node;
	struct weft_event event;
};

static bool written_report(struct weft_rx *rx, const struct weft_event *event)
{
	weft_peer_t peer = WEFT_ANY_PEER;
	struct weft_op *op;

	if (weft_op_get(&rx->cq->ops, &op))
		return false;
	if (!weft_peer_intern(&rx->peers, event->peer, &peer))
		weft_peer_keep(&rx->peers.entries[peer]);
	op->done = (struct weft_completion){
		.context = container_of(rx->eps.next, struct weft_ep, node),
		.len = event->len,
		.msg_len = event->len,
		.tag = event->key,
		.data = event->data,
		.peer = peer,
		.flags = (event->value ? WEFT_FETCHED : WEFT_WRITTEN) |
			 WEFT_DATA,
	};
	list_append(&rx->cq->done, &op->node);
	return true;
}

/* Returns false if the event must stay in its ring. */
bool weft_written_take(struct weft_device *dev, const struct weft_event *event)
{
	struct written_event *waiting;

	if (!dev->nr_written && written_report(&dev->rx, event))
		return true;
	if (dev->nr_written == WEFT_OPS_MAX)
		return false;
	waiting = malloc(sizeof(*waiting));
	if (!waiting)
		return false;
	waiting->event = *event;
	list_append(&dev->written, &waiting->node);
	dev->nr_written++;
	return true;
}

static struct written_event *written_oldest(struct weft_device *dev)
{
	return container_of(dev->written.next, struct written_event, node);
}

static void written_drop_oldest(struct weft_device *dev)
{
	free(container_of(list_pop(&dev->written), struct written_event, node));
	dev->nr_written--;
}

void weft_written_retry(struct weft_device *dev)
{
	while (dev->nr_written &&
	       written_report(&dev->rx, &written_oldest(dev)->event))
		written_drop_oldest(dev);
}

void weft_written_destroy(struct weft_device *dev)
{
	while (dev->nr_written)
		written_drop_oldest(dev);
}
