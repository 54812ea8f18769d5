// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * While a large receive is posted, the oldest receives are listed in the match
 * table, and the library releases the match lock whenever the program leaves
 * it, so that the kernel can match.  On the program's return the library
 * replays the kernel's log, so the result is that of one matcher that saw the
 * records in the log's order.
 */
#include <endian.h>
#include <sched.h>

#include "../core/match.h"
#include "early_cts.h"
#include "inbox.h"
#include "progress.h"

/* The kernel holds the lock for microseconds; this many tries take a minute. */
#define MATCH_LOCK_SPINS (1U << 31)

static struct weft_match_table *match_table_of(struct weft_rx *rx)
{
	return &weft_device_of(rx)->shared->match_table;
}

void weft_lookahead_unlist(struct weft_rx *rx, struct weft_op *op)
{
	struct weft_lookahead *ahead = &weft_device_of(rx)->ahead;

	match_table_of(rx)->slots[op->slot].flags = 0;
	ahead->ops[op->slot] = NULL;
	ahead->nr_listed--;
	while (ahead->nr_slots && !ahead->ops[ahead->nr_slots - 1])
		ahead->nr_slots--;
}

static void match_table_add(struct weft_rx *rx, struct weft_op *op)
{
	struct weft_lookahead *ahead = &weft_device_of(rx)->ahead;
	struct weft_match_slot *slot =
		&match_table_of(rx)->slots[ahead->nr_slots];
	bool packed = op->flags & WEFT_OP_PACKED;
	weft_peer_t peer = op->done.peer;

	*slot = (struct weft_match_slot){
		.tag = op->done.tag,
		.ignore = op->ignore,
		.flags = WEFT_SLOT_POSTED | (op->flags & WEFT_SPACE_MASK) |
			 (op->flags & WEFT_MULTI ? WEFT_SLOT_MULTI : 0) |
			 (packed ? WEFT_SLOT_PACKED : 0),
		.id = op->id,
		.buffer = weft_device_buffer(op, packed ? 0 : op->size),
	};
	if (peer != WEFT_ANY_PEER)
		slot->source = le64toh(rx->peers.entries[peer].addr.id);
	op->slot = ahead->nr_slots++;
	op->marks |= WEFT_OP_IN_MATCH_TABLE;
	ahead->ops[op->slot] = op;
	ahead->nr_listed++;
}

static void match_table_fill(struct weft_rx *rx)
{
	struct weft_lookahead *ahead = &weft_device_of(rx)->ahead;
	struct list *queue = &rx->posted.queue, *node = queue;

	if (ahead->nr_slots)
		node = &ahead->ops[ahead->nr_slots - 1]->node;
	while (node->next != queue) {
		if (ahead->nr_slots == WEFT_NR_SLOTS) {
			/*
			 * Compact the table only when enough slots are empty.
			 */
			if (ahead->nr_listed > WEFT_LOOKAHEAD_RECEIVES)
				break;
			ahead->nr_slots = 0;
			ahead->nr_listed = 0;
			memset(ahead->ops, 0, sizeof(ahead->ops));
			node = queue;
		}
		node = node->next;
		match_table_add(rx, weft_op_of(node));
	}
	match_table_of(rx)->nr_slots = ahead->nr_slots;
	match_table_of(rx)->crowded = rx->quota.nr_stuck;
}

void weft_lookahead_give(struct weft_rx *rx)
{
	uint32_t *match_lock = &match_table_of(rx)->match_lock;

	while (rx->posted.nr_large && !weft_device_of(rx)->error) {
		uint32_t held = WEFT_MATCH_LOCK_LIBRARY;

		if (weft_device_of(rx)->early_cts_due)
			weft_early_cts_send_due(rx);
		match_table_fill(rx);
		if (__atomic_compare_exchange_n(match_lock, &held, 0, false,
						__ATOMIC_RELEASE,
						__ATOMIC_RELAXED)) {
			weft_device_of(rx)->ahead.kernel_may_match = true;
			return;
		}
		exchange(*match_lock, WEFT_MATCH_LOCK_LIBRARY);
		weft_rx_progress(rx);
	}
}

/* Read the record that a log entry names, from the inbox or a local ring. */
static int match_log_take_record(struct weft_device *dev,
				 struct weft_match_log_entry entry,
				 struct weft_dev_chan **dchan,
				 struct weft_arrival *arrival)
{
	struct weft_dev_link *link = dev->links[WEFT_LINK_LOCAL];

	if (entry.ring == WEFT_MATCH_LOG_INBOX)
		return weft_inbox_take_record(dev, entry.pos, dchan, arrival);
	*dchan = weft_device_chan(dev, entry.ring);
	if (!*dchan || weft_dev_link_of(*dchan) != link)
		return -ENOMEM;
	return link->take_record(&link->link, entry.pos, dchan, arrival);
}

static bool lookahead_starts(const struct weft_op *op,
			     const struct weft_arrival *arrival)
{
	return !arrival->payload && !(arrival->env.flags & WEFT_ARRIVAL_BULK) &&
	       !(op->flags & WEFT_OP_PACKED);
}

static void match_log_replay_entry(struct weft_rx *rx,
				   struct weft_match_log_entry entry,
				   struct weft_op *op)
{
	struct weft_device *dev = weft_device_of(rx);
	struct weft_arrival arrival = {};
	struct weft_dev_chan *dchan = NULL;
	int err;

	err = match_log_take_record(dev, entry, &dchan, &arrival);
	if (!err && op && entry.started != lookahead_starts(op, &arrival))
		err = -EBADMSG;
	if (!err && op)
		weft_match_logged(op, &dchan->chan, &arrival, entry.started);
	else if (!err && weft_owner_arrive(&dchan->chan, &arrival))
		err = -ENOMEM;
	if (entry.ring == WEFT_MATCH_LOG_INBOX)
		weft_inbox_release(dev);
	else if (dchan)
		dev->links[WEFT_LINK_LOCAL]->record_done(dchan);
	if (err == WEFT_NOT_A_MESSAGE)
		err = op ? -EBADMSG : 0;
	if (!err)
		return;

	if (dchan)
		weft_chan_abort(&dchan->chan, err);
	if (op && entry.started) {
		/* The kernel has the buffer, and says when it is done. */
		op->done.status = err;
		weft_op_hand_over(op,
				  dchan ? dchan->chan.ep :
					  container_of(rx->eps.next,
						       struct weft_ep, node));
	} else if (op) {
		weft_op_finish(rx->cq, op, err);
	}
}

static noinline void match_log_replay(struct weft_rx *rx, uint32_t count)
{
	const struct weft_match_log_entry *log = match_table_of(rx)->log;
	struct weft_op *matched[WEFT_NR_SLOTS];
	unsigned int nr_slots = weft_device_of(rx)->ahead.nr_slots;
	uint32_t i;

	/*
	 * Remove the matched receives first, or a record that the kernel left
	 * unmatched could take one.
	 */
	memset(matched, 0, nr_slots * sizeof(void *));
	for (i = 0; i < count; i++) {
		uint16_t slot = READ_ONCE(log[i].slot);

		if (slot >= nr_slots || !weft_device_of(rx)->ahead.ops[slot])
			continue;
		matched[slot] = weft_device_of(rx)->ahead.ops[slot];
		weft_posted_remove(rx, matched[slot]);
	}
	for (i = 0; i < count; i++) {
		struct weft_match_log_entry entry = log[i];
		struct weft_op *op = NULL;

		if (entry.slot < nr_slots) {
			op = matched[entry.slot];
			matched[entry.slot] = NULL;
		}
		match_log_replay_entry(rx, entry, op);
	}
	match_table_of(rx)->log_len = 0;
}

void weft_lookahead_take(struct weft_rx *rx)
{
	struct weft_match_table *match_table = match_table_of(rx);
	uint32_t seen = 0, spins = 0, count;

	weft_device_of(rx)->ahead.kernel_may_match = false;
	while (!__atomic_compare_exchange_n(&match_table->match_lock, &seen,
					    WEFT_MATCH_LOCK_LIBRARY, false,
					    __ATOMIC_ACQUIRE,
					    __ATOMIC_RELAXED)) {
		if (seen != WEFT_MATCH_LOCK_KERNEL ||
		    ++spins == MATCH_LOCK_SPINS) {
			weft_device_of(rx)->error = -EBADMSG;
			return;
		}
		seen = 0;
		if (spins % 256)
			cpu_relax();
		else
			sched_yield();
	}
	count = match_table->log_len;
	if (count)
		match_log_replay(rx, min_size(count, WEFT_MATCH_LOG_SIZE));
}
