// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A team's collectives that pass data along its tree: broadcast, barrier, and
 * small reductions.  Sums go up to the tops.  Each top combines those of all in
 * the same order, and so has the same result to pass down.
 */
#include "relay.h"

/* A broadcast or reduce has about this many pieces, so that copies overlap. */
#define PIECES 8
#define PIECE_MIN 4096UL

enum {
	STAGE_UP,
	STAGE_ACROSS = TEAM_STAGE_GIVEN,
	STAGE_DOWN,
};

static void relay_set_piece(struct team_op *op)
{
	op->piece = min_size(round_up(op->args.len / PIECES + 1, PIECE_MIN),
			     op->cells.slot_size);
}

static inline bool relay_is_top(const struct team_op *op)
{
	return op->tree->parent == op->cells.me;
}

static inline bool relay_publish(struct team_op *op, uint64_t step,
				 const char *from, size_t len, uint32_t readers)
{
	char *to = team_claim(&op->cells, step, len, readers);

	if (!to)
		return false;
	team_copy(to, from, len);
	team_publish(&op->cells, step, op->args.signature);
	return true;
}

/* Take a piece from the member at @source, and pass it on to the children. */
static inline bool relay_down(struct team_op *op, uint32_t source,
			      uint64_t step, struct team_part out,
			      uint32_t readers)
{
	const char *from = team_buffer(&op->cells, source, step, out.len);

	if (!team_await(&op->cells, source, step, op->args.signature) ||
	    (op->tree->nr_children &&
	     !relay_publish(op, step, from, out.len, readers)))
		return false;
	team_deliver(op, out, from);
	return true;
}

/* The tops read from the root, wherever that is in the tree. */
static bool broadcast_advance(struct team_op *op)
{
	uint32_t root = op->args.root;
	uint32_t source = relay_is_top(op) ? root : op->tree->parent;

	do {
		struct team_part out = team_part_of(op, op->args.out.base,
						    op->args.len);

		if (op->cells.me == root ?
			    !relay_publish(op, op->cells.step, out.at, out.len,
					   TEAM_ALL) :
			    !relay_down(op, source, op->cells.step, out,
					TEAM_CHILDREN))
			return false;
	} while (team_next_piece(op, 1));
	return true;
}

inline void team_broadcast_start(struct team_op *op)
{
	op->advance = broadcast_advance;
	op->tree = op->by_topology;
	relay_set_piece(op);
}

/* Await the current step of all @places but this member's. */
static inline bool relay_await_all(struct team_op *op, const uint32_t *places,
				   uint32_t count)
{
	for (; op->next < count; op->next++)
		if (places[op->next] != op->cells.me &&
		    !team_await(&op->cells, places[op->next], op->cells.step,
				op->args.signature))
			return false;
	return true;
}

/* Is this member's share of the top sum its input, which it does not write? */
static inline bool reduce_keeps_input(const struct team_op *op)
{
	return !op->tree->nr_children && op->args.in.base != op->args.out.base;
}

static inline bool reduce_up(struct team_op *op, struct team_part in)
{
	const struct team_tree *tree = op->tree;
	struct team_cells *cells = &op->cells;
	uint32_t readers = tree->parent;
	char *sum;

	if (relay_is_top(op)) {
		readers = op->args.kind == WEFT_REDUCE ? op->args.root :
							 TEAM_ALL;
		if (readers == cells->me && reduce_keeps_input(op))
			return true;
	}
	if (!tree->nr_children)
		return relay_publish(op, cells->step, in.at, in.len, readers);
	if (!relay_await_all(op, tree->children, tree->nr_children))
		return false;
	sum = team_claim(cells, cells->step, in.len, readers);
	if (!sum)
		return false;
	for (uint32_t i = 0; i < tree->nr_children; i++)
		team_combine(op, sum, i ? sum : in.at,
			     team_buffer(cells, tree->children[i], cells->step,
					 in.len),
			     in.len);
	team_publish(cells, cells->step, op->args.signature);
	op->next = 0;
	return true;
}

static inline bool reduce_across(struct team_op *op, struct team_part in)
{
	const struct team_tree *tree = op->tree;
	const char *left = NULL;
	char *out;

	if (!relay_await_all(op, tree->tops, tree->nr_tops))
		return false;
	if (!in.len)
		return true;
	out = op->args.out.base + op->offset;
	for (uint32_t i = 0; i < tree->nr_tops; i++) {
		uint32_t top = tree->tops[i];
		const char *sum = top == op->cells.me &&
						  reduce_keeps_input(op) ?
					  in.at :
					  team_buffer(&op->cells, top,
						      op->cells.step, in.len);

		if (i)
			team_combine(op, out, left, sum, in.len);
		left = i ? out : sum;
	}
	if (unlikely(left != out))
		team_copy(out, left, in.len);
	return true;
}

static bool reduce_down(struct team_op *op)
{
	struct team_part out = team_part_of(op, op->args.out.base,
					    op->args.len);
	uint64_t step = op->cells.step + 1;

	if (!relay_is_top(op))
		return relay_down(op, op->tree->parent, step, out, TEAM_ALL);
	return !op->tree->nr_children ||
	       relay_publish(op, step, out.at, out.len, TEAM_ALL);
}

static bool tree_reduce_advance(struct team_op *op)
{
	bool for_all = op->args.kind != WEFT_REDUCE;
	bool goes_down = for_all && !op->tree->is_flat;
	bool combines_tops = for_all ? relay_is_top(op) :
				       op->cells.me == op->args.root;

	do {
		struct team_part in = team_part_of(op, op->args.in.base,
						   op->args.len);

		if (op->stage == STAGE_UP) {
			if (!reduce_up(op, in))
				return false;
			op->stage = STAGE_ACROSS;
		}
		if (op->stage == STAGE_ACROSS) {
			if (combines_tops && !reduce_across(op, in))
				return false;
			op->stage = STAGE_DOWN;
		}
		if (goes_down && !reduce_down(op))
			return false;
		if (for_all)
			team_note_all_arrived(op);
	} while (team_next_piece(op, 1 + goes_down));
	return true;
}

inline void team_tree_reduce_start(struct team_op *op)
{
	op->advance = tree_reduce_advance;
	op->tree = op->args.len && op->args.type >= WEFT_FP16 ? op->by_place :
								op->by_topology;
	if (op->args.kind == WEFT_REDUCE)
		relay_set_piece(op);
	else
		op->piece = op->cells.slot_size;
}
