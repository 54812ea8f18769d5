/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posted receives. */
#ifndef WEFT_POSTED_H
#define WEFT_POSTED_H

#include "table.h"

#define WEFT_POSTED_PATTERNS 8

/**
 * struct weft_posted - the queue of posted receives, and its index
 * @queue: oldest first
 * @nr_large: those that make look-ahead worth its cost
 * @indexed_to: the last node in the index.  Receives enter it only when a
 *	message has had to walk past several
 * @nr_indexed: receives in the index
 * @nr_patterns: entries of @patterns in use, emptied ones among them
 * @next_seq: for the next to be indexed
 * @table: by key
 * @others: indexed receives whose pattern found no room
 * @patterns: those of the indexed receives
 * @uses: how many receives have each of @patterns; the last counts @others
 * @by_source: how many indexed receives name each peer, at its number plus one.
 *	WEFT_ANY_PEER so comes first
 * @nr_sources: entries of @by_source
 */
struct weft_posted {
	struct list queue;
	unsigned int nr_large;
	struct list *indexed_to;
	unsigned int nr_indexed;
	unsigned int nr_patterns;
	uint64_t next_seq;
	struct weft_table table;
	struct list others;
	struct weft_pattern patterns[WEFT_POSTED_PATTERNS];
	unsigned int uses[WEFT_POSTED_PATTERNS + 1];
	unsigned int *by_source;
	unsigned int nr_sources;
};

void weft_posted_init(struct weft_posted *posted);
void weft_posted_destroy(struct weft_posted *posted);
bool weft_posted_expects(struct weft_posted *posted, weft_peer_t peer);
struct weft_op *weft_posted_search(struct weft_posted *posted,
				   struct weft_match_key key);
void weft_posted_unmark(struct weft_rx *rx, struct weft_op *op);

static inline struct weft_match_key weft_op_key(const struct weft_op *op)
{
	return (struct weft_match_key){ op->done.tag, op->done.peer,
					op->flags & WEFT_SPACE_MASK };
}

static inline bool weft_op_matches(const struct weft_op *op,
				   struct weft_match_key key)
{
	return weft_key_matches(key, weft_op_key(op), op->ignore);
}

/* The oldest receive that a message matches. */
static inline struct weft_op *weft_posted_find(struct weft_posted *posted,
					       struct weft_match_key key)
{
	struct list *first = posted->queue.next;

	if (first == &posted->queue)
		return NULL;
	if (likely(weft_op_matches(weft_op_of(first), key)))
		return weft_op_of(first);
	return weft_posted_search(posted, key);
}

static inline void weft_posted_remove(struct weft_rx *rx, struct weft_op *op)
{
	if (unlikely(op->marks))
		weft_posted_unmark(rx, op);
	list_del(&op->node);
}

#endif /* WEFT_POSTED_H */
