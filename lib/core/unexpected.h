/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Messages that no receive has matched yet. */
#ifndef WEFT_UNEXPECTED_H
#define WEFT_UNEXPECTED_H

#include "table.h"

#define WEFT_UNEXPECTED_INDEXES 4

/**
 * struct weft_unexpected_msg - a message; weft_peek()'s claim points at one
 * @node: in the queue, or among the claimed
 * @buckets: in each index
 * @chan: where it came from, or NULL once that has ended
 * @arrival: the message; its payload is @bytes, or a prefetch's
 * @peer: its sender
 * @error: why @chan ended
 * @indexes: a bit for each index that holds it
 * @bytes: the payload
 */
struct weft_unexpected_msg {
	struct list node;
	struct list buckets[WEFT_UNEXPECTED_INDEXES];
	struct weft_chan *chan;
	struct weft_arrival arrival;
	weft_peer_t peer;
	int16_t error;
	uint16_t indexes;
	char bytes[];
};

/**
 * struct weft_index - the queue as the receives of one pattern see it
 * @pattern: the pattern
 * @table: by key
 * @indexed_to: the last node in it, or NULL if it is not in use
 */
struct weft_index {
	struct weft_pattern pattern;
	struct weft_table table;
	struct list *indexed_to;
};

/**
 * struct weft_unexpected - the queue of unexpected messages
 * @queue: oldest first
 * @count: its length
 * @victim: counts up to choose the index that a new pattern takes
 * @claimed: taken out of it by weft_peek()
 * @indexes: each is brought up to date only when a receive needs it
 */
struct weft_unexpected {
	struct list queue;
	unsigned int count;
	unsigned int victim;
	struct list claimed;
	struct weft_index indexes[WEFT_UNEXPECTED_INDEXES];
};

int weft_unexpected_add(struct weft_chan *chan,
			const struct weft_arrival *arrival);
struct weft_unexpected_msg *
weft_unexpected_search(struct weft_unexpected *unexpected,
		       struct weft_match_key want, uint64_t ignore);
void weft_unexpected_remove(struct weft_unexpected *unexpected,
			    struct weft_unexpected_msg *msg);
void weft_unexpected_free(struct weft_rx *rx, struct weft_unexpected_msg *msg);
void weft_unexpected_orphan(struct weft_chan *chan, int error);
void weft_unexpected_drop(struct weft_rx *rx, weft_peer_t peer);
void weft_unexpected_destroy(struct weft_rx *rx);

/* The oldest message that a receive matches. */
static inline struct weft_unexpected_msg *
weft_unexpected_find(struct weft_unexpected *unexpected,
		     struct weft_match_key want, uint64_t ignore)
{
	if (likely(!unexpected->count))
		return NULL;
	return weft_unexpected_search(unexpected, want, ignore);
}

#endif /* WEFT_UNEXPECTED_H */
