// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The queue of unexpected messages, and its indexes. */
#include "chan.h"
#include "prefetch.h"

static struct weft_unexpected_msg *msg_of(struct list *node)
{
	return container_of(node, struct weft_unexpected_msg, node);
}

static struct weft_match_key key_of(const struct weft_unexpected_msg *msg)
{
	return (struct weft_match_key){ msg->arrival.env.tag, msg->peer,
					msg->arrival.env.flags &
						WEFT_SPACE_MASK };
}

static size_t payload_size(const struct weft_arrival *arrival)
{
	return arrival->payload ? arrival->env.len : 0;
}

int weft_unexpected_add(struct weft_chan *chan,
			const struct weft_arrival *arrival)
{
	size_t size = sizeof(struct weft_unexpected_msg) +
		      payload_size(arrival);
	struct weft_rx *rx = chan->link->rx;
	struct weft_unexpected_msg *msg;

	msg = weft_quota_can_charge(chan) ? malloc(size) : NULL;
	if (!msg)
		return -EAGAIN;
	msg->chan = chan;
	msg->arrival = *arrival;
	msg->peer = chan->peer;
	msg->indexes = 0;
	if (arrival->payload) {
		weft_copy(msg->bytes, arrival->payload, arrival->env.len);
		msg->arrival.payload = msg->bytes;
	}
	list_append(&rx->unexpected.queue, &msg->node);
	rx->unexpected.count++;
	weft_quota_charge(rx, chan, (long)size);
	if (arrival->env.flags & WEFT_ARRIVAL_BULK &&
	    chan->caps & WEFT_CAP_PARTS && weft_prefetch_fetch(rx, msg)) {
		weft_unexpected_remove(&rx->unexpected, msg);
		weft_unexpected_free(rx, msg);
		return -EAGAIN;
	}
	weft_rx_count(rx, WEFT_C_UNEXPECTED_MESSAGES, 1);
	if (weft_is_deferred(msg)) {
		weft_quota_count_waiter(&rx->quota, true);
		/* The sender may not have heard yet that there is room. */
		weft_prefetch_start(rx, msg);
	}
	return 0;
}

static void free_message(struct weft_unexpected_msg *msg)
{
	if (weft_is_prefetched(msg))
		weft_prefetch_release(msg);
	free(msg);
}

/* @msg has left the queue and, if weft_peek() claimed it, that list too. */
void weft_unexpected_free(struct weft_rx *rx, struct weft_unexpected_msg *msg)
{
	size_t size = sizeof(*msg) + payload_size(&msg->arrival);

	if (weft_is_deferred(msg))
		weft_quota_count_waiter(&rx->quota, false);
	weft_quota_charge(rx, msg->chan, -(long)size);
	free_message(msg);
}

void weft_unexpected_remove(struct weft_unexpected *unexpected,
			    struct weft_unexpected_msg *msg)
{
	while (msg->indexes) {
		int i = __builtin_ctz(msg->indexes);
		struct weft_index *index = &unexpected->indexes[i];

		list_del(&msg->buckets[i]);
		if (index->indexed_to == &msg->node)
			index->indexed_to = msg->node.prev;
		msg->indexes &= msg->indexes - 1;
	}
	list_del(&msg->node);
	unexpected->count--;
}

/* The index for a pattern, up to date; or -1 without memory. */
static int unexpected_get_index(struct weft_unexpected *unexpected,
				struct weft_pattern pattern)
{
	struct weft_index *index;
	bool found = false;
	int i;

	for (i = 0; i < WEFT_UNEXPECTED_INDEXES; i++) {
		index = &unexpected->indexes[i];
		found = index->indexed_to &&
			weft_pattern_equal(index->pattern, pattern);
		if (found)
			break;
	}
	if (!found)
		i = (int)(unexpected->victim++ % WEFT_UNEXPECTED_INDEXES);
	index = &unexpected->indexes[i];
	if (!found || !weft_table_fits(&index->table, unexpected->count)) {
		if (!weft_table_reset(&index->table, unexpected->count))
			return -1;
		index->pattern = pattern;
		index->indexed_to = &unexpected->queue;
	}

	while (index->indexed_to->next != &unexpected->queue) {
		struct weft_unexpected_msg *msg =
			msg_of(index->indexed_to->next);

		list_append(weft_table_chain(&index->table, pattern,
					     key_of(msg)),
			    &msg->buckets[i]);
		msg->indexes |= 1U << i;
		index->indexed_to = &msg->node;
	}
	return i;
}

struct weft_unexpected_msg *
weft_unexpected_search(struct weft_unexpected *unexpected,
		       struct weft_match_key want, uint64_t ignore)
{
	struct weft_pattern pattern = { ignore, want.peer == WEFT_ANY_PEER };
	struct list *head = &unexpected->queue, *node;
	size_t offset = offsetof(struct weft_unexpected_msg, node);
	int i = -1;

	if (unexpected->count > WEFT_WALK_MAX &&
	    !weft_key_matches(key_of(msg_of(head->next)), want, ignore))
		i = unexpected_get_index(unexpected, pattern);
	if (i >= 0) {
		head = weft_table_chain(&unexpected->indexes[i].table, pattern,
					want);
		offset = offsetof(struct weft_unexpected_msg, buckets) +
			 i * sizeof(struct list);
	}
	for (node = head->next; node != head; node = node->next) {
		struct weft_unexpected_msg *msg =
			(void *)((char *)node - offset);

		if (weft_key_matches(key_of(msg), want, ignore))
			return msg;
	}
	return NULL;
}

static void unexpected_orphan_list(struct list *head, struct weft_chan *chan,
				   int error)
{
	list_for_each(node, head) {
		struct weft_unexpected_msg *msg = msg_of(node);

		if (msg->chan != chan)
			continue;
		if (weft_is_deferred(msg))
			weft_quota_count_waiter(&chan->link->rx->quota, false);
		msg->chan = NULL;
		msg->error = (int16_t)error;
	}
}

/*
 * The channel has ended.  Its eager messages can still be received, but a
 * receive that matches one of its RTSs fails.
 */
void weft_unexpected_orphan(struct weft_chan *chan, int error)
{
	struct weft_unexpected *unexpected = &chan->link->rx->unexpected;

	if (!chan->held)
		return;
	unexpected_orphan_list(&unexpected->queue, chan, error);
	unexpected_orphan_list(&unexpected->claimed, chan, error);
}

void weft_unexpected_drop(struct weft_rx *rx, weft_peer_t peer)
{
	list_for_each(node, &rx->unexpected.queue) {
		struct weft_unexpected_msg *msg = msg_of(node);

		if (msg->peer != peer)
			continue;
		weft_unexpected_remove(&rx->unexpected, msg);
		weft_unexpected_free(rx, msg);
	}
}

void weft_unexpected_destroy(struct weft_rx *rx)
{
	struct weft_unexpected *unexpected = &rx->unexpected;
	int i;

	list_for_each(node, &unexpected->queue)
		free_message(msg_of(node));
	list_for_each(node, &unexpected->claimed)
		free_message(msg_of(node));
	for (i = 0; i < WEFT_UNEXPECTED_INDEXES; i++)
		free(unexpected->indexes[i].table.buckets);
}
