// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A sender under pressure defers the data of small messages: it sends an RTS
 * for each.  Programs count on a small send to complete before its receive is
 * posted, so once the quota has room the data is fetched without a receive.
 *
 * So is the data that a channel leaves in its bulk area when it ends, and
 * that of a message whose parts are on their way.
 */
#include "chan.h"
#include "match.h"
#include "prefetch.h"

/**
 * struct prefetch - the data of one deferred message
 * @recv: a receive that matched it while it was on its way
 * @status: of the transfer
 * @moving: the transfer has not ended
 * @queued: the unexpected message, whose payload is @bytes, still exists
 * @bytes: the data
 */
struct prefetch {
	struct weft_op *recv;
	int status;
	bool moving;
	bool queued;
	char bytes[];
};

static struct prefetch *prefetch_of(const struct weft_unexpected_msg *msg)
{
	return container_of(msg->arrival.payload, struct prefetch, bytes);
}

int weft_prefetch_fetch(struct weft_rx *rx, struct weft_unexpected_msg *msg)
{
	size_t len = msg->arrival.env.len;
	struct weft_chan *chan = msg->chan;
	struct prefetch *prefetch;
	struct weft_op *op;
	int err;

	prefetch = malloc(sizeof(*prefetch) + len);
	err = prefetch ? weft_op_get(&rx->cq->ops, &op) : -ENOMEM;
	if (err) {
		free(prefetch);
		return err;
	}
	*prefetch = (struct prefetch){ .moving = true, .queued = true };
	op->done = (struct weft_completion){ .context = prefetch, .len = len };
	op->flags = WEFT_OP_PREFETCH;
	weft_op_set_buffer(op, &(struct iovec){ prefetch->bytes, len }, 1, len);

	if (weft_is_deferred(msg))
		weft_quota_count_waiter(&rx->quota, false);
	msg->arrival.payload = prefetch->bytes;
	weft_quota_charge(rx, chan, (long)len);
	weft_op_hand_over(op, chan->ep);
	chan->link->ops->start(chan, msg->arrival.handle, op);
	return 0;
}

/* Does nothing unless the message is deferred and its sender has room. */
int weft_prefetch_start(struct weft_rx *rx, struct weft_unexpected_msg *msg)
{
	if (!weft_is_deferred(msg) || msg->chan->error ||
	    !weft_quota_has_room(msg->chan))
		return 0;
	return weft_prefetch_fetch(rx, msg);
}

static void prefetch_bulk_list(struct weft_chan *chan, struct list *head)
{
	list_for_each(node, head) {
		struct weft_unexpected_msg *msg =
			container_of(node, struct weft_unexpected_msg, node);

		if (msg->chan == chan &&
		    msg->arrival.env.flags & WEFT_ARRIVAL_BULK)
			weft_prefetch_fetch(chan->link->rx, msg);
	}
}

/* A message that finds no memory fails, as an RTS of the channel does. */
void weft_prefetch_bulk(struct weft_chan *chan)
{
	prefetch_bulk_list(chan, &chan->link->rx->unexpected.claimed);
	prefetch_bulk_list(chan, &chan->link->rx->unexpected.queue);
}

static int prefetch_list(struct weft_rx *rx, struct list *head)
{
	list_for_each(node, head) {
		int err = weft_prefetch_start(
			rx,
			container_of(node, struct weft_unexpected_msg, node));

		if (err)
			return err;
	}
	return 0;
}

/* Start as many as the quota has room for, oldest first. */
int weft_prefetch_all(struct weft_rx *rx)
{
	return prefetch_list(rx, &rx->unexpected.claimed) ?:
		       prefetch_list(rx, &rx->unexpected.queue);
}

static void complete_receive(struct weft_cq *cq, struct prefetch *prefetch)
{
	if (prefetch->status)
		weft_op_finish(cq, prefetch->recv, prefetch->status);
	else
		weft_match_store(cq, prefetch->recv, prefetch->bytes);
}

/* The transfer has ended. */
void weft_prefetch_finish(struct weft_cq *cq, struct weft_op *op)
{
	struct prefetch *prefetch = op->done.context;

	prefetch->status = op->done.status;
	prefetch->moving = false;
	weft_op_put(&cq->ops, op);
	if (prefetch->recv)
		complete_receive(cq, prefetch);
	if (!prefetch->queued)
		free(prefetch);
}

/* @recv has matched the message, and completes as soon as the data is here. */
void weft_prefetch_deliver(struct weft_cq *cq,
			   const struct weft_unexpected_msg *msg,
			   struct weft_op *recv)
{
	struct prefetch *prefetch = prefetch_of(msg);

	prefetch->recv = recv;
	if (!prefetch->moving)
		complete_receive(cq, prefetch);
}

/* The message is about to be freed. */
void weft_prefetch_release(const struct weft_unexpected_msg *msg)
{
	struct prefetch *prefetch = prefetch_of(msg);

	prefetch->queued = false;
	if (!prefetch->moving)
		free(prefetch);
}
