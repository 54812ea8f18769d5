/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One collective among a team.  Large blocks go in pieces that fit a slot, and
 * each piece takes the same steps.
 *
 * An algorithm runs until it must wait, returns false, and is called again
 * later.  It knows no endpoint, so that a test can run a whole team's in turn.
 */
#ifndef WEFT_COLL_SHM_OP_H
#define WEFT_COLL_SHM_OP_H

#include "../args.h"
#include "cell.h"
#include "copy.h"
#include "tree.h"

/**
 * struct team_blocks - an input or output, of one block or one for each place
 * @base: its start
 * @stride: bytes from one block to the next
 * @list: the blocks, in elements, if their counts are unequal; or NULL
 */
struct team_blocks {
	char *base;
	size_t stride;
	struct weft_block *list;
};

/**
 * struct team_args - what a member gives to a collective
 * @kind: enum weft_coll_kind
 * @type: enum weft_type
 * @op: enum weft_reduce_op
 * @root: a place
 * @element: bytes in an element
 * @len: bytes in a block, or in the longest that this member knows of
 * @total: if not 0, blocks are cut short where they would add up to more
 * @in: the input
 * @out: the output.  A broadcast has only this; a scatter's root may have none
 * @signature: a hash of all that the members must agree on
 * @pairwise: only a block's sender and its receiver know its length
 * @at_most: then a shorter block's length replaces the receiver's own
 */
struct team_args {
	uint32_t kind;
	uint32_t type;
	uint32_t op;
	uint32_t root;
	size_t element;
	size_t len;
	size_t total;
	struct team_blocks in;
	struct team_blocks out;
	uint64_t signature;
	bool pairwise;
	bool at_most;
};

/**
 * struct team_op - a collective under way, and what outlasts it
 * @args: the caller sets them before team_op_start(), which may change them
 * @advance: the algorithm; says whether the collective has ended
 * @tree: the one that it uses
 * @first: its first step
 * @piece: bytes of a block that go at once
 * @offset: bytes of each block that are done
 * @stage: how far the algorithm has come with this piece
 * @next: and how far within that stage
 * @swaps: two members write their packed pieces where they last read
 * @past_cache: the output is written without being cached
 * @by_topology: the tree that follows the machine
 * @by_place: the tree that does not, for sums whose bits depend on the order
 * @cells: the segment
 */
struct team_op {
	struct team_args args;
	bool (*advance)(struct team_op *op);
	const struct team_tree *tree;
	uint64_t first;
	size_t piece;
	size_t offset;
	uint32_t stage;
	uint32_t next;
	bool swaps;
	bool past_cache;
	const struct team_tree *by_topology;
	const struct team_tree *by_place;
	struct team_cells cells;
};

/* In most algorithms, the stage after a member has published its input. */
#define TEAM_STAGE_GIVEN 1

/* The current piece of a block. */
struct team_part {
	char *at;
	size_t len;
};

void team_op_init(struct team_op *op, void *memory, uint32_t size, uint32_t me,
		  const struct team_tree *by_topology,
		  const struct team_tree *by_place);
void team_op_start(struct team_op *op);

/* Bytes in the block of @place. */
static inline size_t team_block_len(const struct team_args *args,
				    const struct team_blocks *blocks,
				    uint32_t place)
{
	size_t before = place * args->len;

	if (blocks->list)
		return blocks->list[place].count * args->element;
	if (likely(!args->total))
		return args->len;
	return before < args->total ?
		       min_size(args->len, args->total - before) :
		       0;
}

/* The current piece of a buffer of @len bytes. */
static inline struct team_part team_part_of(const struct team_op *op, char *at,
					    size_t len)
{
	if (op->offset >= len)
		return (struct team_part){};
	return (struct team_part){ at + op->offset,
				   min_size(op->piece, len - op->offset) };
}

static inline struct team_part team_block_part(const struct team_op *op,
					       const struct team_blocks *blocks,
					       uint32_t place)
{
	size_t len = team_block_len(&op->args, blocks, place);
	size_t start = blocks->list ?
			       blocks->list[place].offset * op->args.element :
			       place * blocks->stride;

	return team_part_of(op, len ? blocks->base + start : NULL, len);
}

/* Write a part of the result. */
static inline void team_deliver(const struct team_op *op, struct team_part to,
				const char *from)
{
	if (unlikely(op->past_cache) && to.len)
		team_copy_past_cache(to.at, from, to.len);
	else
		team_copy(to.at, from, to.len);
}

static inline void team_combine(const struct team_op *op, char *to,
				const char *left, const char *right, size_t len)
{
	if (len)
		weft_combine(to, left, right,
			     len >> __builtin_ctzl(op->args.element),
			     op->args.type, op->args.op);
}

/* End a piece that took @steps.  Says whether there is another. */
static inline bool team_next_piece(struct team_op *op, uint64_t steps)
{
	op->cells.step += steps;
	op->offset += op->piece;
	op->stage = 0;
	op->next = 0;
	team_read_to(&op->cells, op->cells.step);
	return op->offset < op->args.len;
}

/* This piece has shown that all members have come to its first step. */
static inline void team_note_all_arrived(struct team_op *op)
{
	op->cells.known = (struct team_use){ op->cells.step, TEAM_ALL };
}

#endif /* WEFT_COLL_SHM_OP_H */
