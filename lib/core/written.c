// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Completions for peers' puts.  One that finds no free operation steps aside,
 * since the events behind it may be what frees one.
 */
#include "owner.h"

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
	if (!weft_peer_intern(&rx->peers, event->peer, &peer) &&
	    rx->peers.entries[peer].state == WEFT_PEER_UNKNOWN)
		rx->peers.entries[peer].state = WEFT_PEER_HEARD;
	op->done = (struct weft_completion){
		.context = container_of(rx->eps.next, struct weft_ep, node),
		.len = event->len,
		.msg_len = event->len,
		.tag = event->key,
		.data = event->data,
		.peer = peer,
		.flags = WEFT_WRITTEN | WEFT_DATA,
	};
	list_append(&rx->cq->done, &op->node);
	return true;
}

/* Returns false if the event must stay in its ring. */
bool weft_written_take(struct weft_rx *rx, const struct weft_event *event)
{
	struct written_event *waiting;

	if (!rx->nr_written && written_report(rx, event))
		return true;
	if (rx->nr_written == WEFT_OPS_MAX)
		return false;
	waiting = malloc(sizeof(*waiting));
	if (!waiting)
		return false;
	waiting->event = *event;
	list_append(&rx->written, &waiting->node);
	rx->nr_written++;
	return true;
}

static struct written_event *written_oldest(struct weft_rx *rx)
{
	return container_of(rx->written.next, struct written_event, node);
}

static void written_drop_oldest(struct weft_rx *rx)
{
	free(container_of(list_pop(&rx->written), struct written_event, node));
	rx->nr_written--;
}

void weft_written_retry(struct weft_rx *rx)
{
	while (rx->nr_written && written_report(rx, &written_oldest(rx)->event))
		written_drop_oldest(rx);
}

void weft_written_destroy(struct weft_rx *rx)
{
	while (rx->nr_written)
		written_drop_oldest(rx);
}
