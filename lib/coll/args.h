/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One member's arguments to a collective, in the form that schedules use. */
#ifndef WEFT_COLL_ARGS_H
#define WEFT_COLL_ARGS_H

#include <stdbool.h>
#include <weft/coll.h>

#include "hash.h"
#include "layout.h"

/**
 * struct weft_coll_args - the collective to make schedules for
 * @layout: the group's members, by node
 * @rank: this member's
 * @kind: enum weft_coll_kind
 * @root: a rank; 0 for a kind that has none
 * @element: bytes in an element; a complex number counts as two
 * @count: elements in a block, which is what one member gives or gets.  If
 *	@uneven, in the largest that this member knows of
 * @total: elements in all blocks of an allgather or a reduce-scatter
 * @blocks: if @uneven, those of the input by rank, and then those of the
 *	output.  NULL for a member that has only its own block
 * @uneven: the blocks have unequal counts
 * @at_most: a block that this member gets may be shorter than its count
 * @in_place: the input and output buffers overlap
 * @shared: a node's members have a team, for WEFT_STEP_LOCAL
 * @offloaded: a provider does the part between nodes
 */
struct weft_coll_args {
	const struct weft_layout *layout;
	uint32_t rank;
	uint32_t kind;
	uint32_t root;
	size_t element;
	size_t count;
	size_t total;
	struct weft_block *blocks;
	bool uneven;
	bool at_most;
	bool in_place;
	bool shared;
	bool offloaded;
};

/* The arrays that weft_collectivev() was given, and its WEFT_AT_MOST. */
struct weft_block_lists {
	const struct weft_block *in;
	const struct weft_block *out;
	bool at_most;
};

int weft_coll_args_init(struct weft_coll_args *args,
			const struct weft_layout *layout, uint32_t rank,
			const struct weft_coll *coll,
			const struct weft_block_lists *lists);
void weft_coll_args_free(struct weft_coll_args *args);
const char *weft_coll_args_input(const struct weft_coll_args *args,
				 const struct weft_coll *coll);
bool weft_coll_args_defer_result(const struct weft_coll_args *args);
uint64_t weft_coll_args_counts(const struct weft_coll_args *args);
uint64_t weft_coll_args_balance(const struct weft_coll_args *args);
size_t weft_coll_args_span(const struct weft_coll_args *args, bool output);

/* The block of @rank, in a buffer that has one for each. */
static inline struct weft_block weft_coll_args_block(
	const struct weft_coll_args *args, bool output, uint32_t rank)
{
	if (args->blocks)
		return args->blocks[output * args->layout->size + rank];
	return (struct weft_block){ rank * args->count, args->count };
}

/* Whether every member knows the count of every block. */
static inline bool weft_coll_args_are_common(const struct weft_coll_args *args)
{
	return !args->uneven || args->kind == WEFT_ALLGATHER ||
	       args->kind == WEFT_REDUCE_SCATTER;
}

static inline bool weft_kind_reduces(uint32_t kind)
{
	return kind == WEFT_REDUCE || kind == WEFT_ALLREDUCE ||
	       kind == WEFT_REDUCE_SCATTER;
}

static inline bool weft_kind_has_root(uint32_t kind)
{
	return kind == WEFT_BROADCAST || kind == WEFT_REDUCE ||
	       kind == WEFT_GATHER || kind == WEFT_SCATTER;
}

/*
 * A hash of what members must agree on, which differs if only one thing does.
 * @counts is from weft_coll_args_counts().
 */
static inline uint64_t weft_coll_signature(uint32_t kind,
					   const struct weft_coll *coll,
					   uint64_t counts)
{
	uint64_t root = weft_kind_has_root(kind) ? coll->root : 0;
	uint32_t type = kind == WEFT_BARRIER ? 0 : coll->type;
	uint32_t op = weft_kind_reduces(kind) ? coll->op : 0;

	return counts * WEFT_HASH_FACTOR +
	       (root << 32 | kind << 16 | type << 8 | op);
}

/*
 * The same, for the group's collective with @sequence.  That counts if @args
 * are uneven, so that a block which its receiver took for empty cannot pass
 * much later.
 */
static inline uint64_t
weft_coll_args_signature(const struct weft_coll_args *args,
			 const struct weft_coll *coll, uint64_t sequence)
{
	return weft_coll_signature(args->kind, coll,
				   weft_coll_args_counts(args)) +
	       (args->uneven ? weft_hash_mix(1, sequence) : 0);
}

#endif /* WEFT_COLL_ARGS_H */
