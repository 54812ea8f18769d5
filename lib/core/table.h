/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What matching compares, and the hash table that both of its queues use.
 *
 * A pattern is the part of a message that a receive looks at: which tag bits,
 * and whether the source.  Programs use few, so one probe for each finds a
 * match however long the queue.  Chains keep the order of insertion.
 */
#ifndef WEFT_TABLE_H
#define WEFT_TABLE_H

#include <stdlib.h>

#include "op.h"

/* Up to here, walking a queue is cheaper than hashing it. */
#define WEFT_WALK_MAX 8

struct weft_match_key {
	uint64_t tag;
	weft_peer_t peer;
	uint32_t space;
};

struct weft_pattern {
	uint64_t ignore;
	bool any_peer;
};

struct weft_table {
	struct list *buckets;
	unsigned int bits;
	size_t room;
};

/* Does a message match a receive that wants @want, ignoring some tag bits? */
static inline bool weft_key_matches(struct weft_match_key msg,
				    struct weft_match_key want, uint64_t ignore)
{
	return !((msg.tag ^ want.tag) & ~ignore) && msg.space == want.space &&
	       (want.peer == msg.peer || want.peer == WEFT_ANY_PEER);
}

static inline bool weft_pattern_equal(struct weft_pattern a,
				      struct weft_pattern b)
{
	return a.ignore == b.ignore && a.any_peer == b.any_peer;
}

static inline struct list *weft_table_chain(const struct weft_table *table,
					    struct weft_pattern pattern,
					    struct weft_match_key key)
{
	uint64_t source = (pattern.any_peer ? 0 : key.peer) * 4ULL + key.space;
	uint64_t hash = (key.tag & ~pattern.ignore) * 0x9e3779b97f4a7c15ULL;

	hash = (hash ^ (hash >> 32) ^ source) * 0xd6e8feb86659fd93ULL;
	return &table->buckets[hash >> (64 - table->bits)];
}

static inline bool weft_table_fits(const struct weft_table *table, size_t count)
{
	return table->buckets && count <= table->room;
}

/* Empty it, with room for @count and more.  If that fails, it is unchanged. */
bool weft_table_reset(struct weft_table *table, size_t count);

#endif /* WEFT_TABLE_H */
