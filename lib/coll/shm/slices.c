// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A team's reduce-scatter, and its large reduce and allreduce.  The buffer is
 * cut into a slice for each member, which finishes the sum of that slice.
 *
 * Short slices are packed as for an all-to-all, which takes one step.  Long
 * ones go around a ring: one member copies its part of a slice into its slot,
 * and each of the others adds to it there, straight from its input.
 */
#include "exchange.h"
#include "slices.h"

/* From this many bytes in a slice, the ring's many steps pay off. */
#define RING_SLICE_MIN 8192

enum {
	STAGE_PASS,
	STAGE_SUM,
	STAGE_COLLECT,
};

static uint32_t place_before(const struct team_cells *cells, uint32_t distance)
{
	return team_place_after(cells, cells->me, cells->size - distance);
}

static bool slices_are_published(const struct team_op *op)
{
	return op->args.kind != WEFT_REDUCE_SCATTER;
}

static bool slices_are_collected(const struct team_op *op)
{
	return op->args.kind == WEFT_REDUCE ? op->cells.me == op->args.root :
					      slices_are_published(op);
}

/* The sum of a member's slice is in the slot of the member after it. */
static char *ring_sum(const struct team_op *op, uint32_t slice)
{
	return team_buffer(&op->cells, team_place_after(&op->cells, slice, 1),
			   op->cells.step, op->cells.slot_size);
}

/* Add to each slice in turn, to this member's own last. */
static bool ring_pass(struct team_op *op)
{
	struct team_cells *cells = &op->cells;

	for (; op->next < cells->size; op->next++) {
		uint32_t slice = place_before(cells, op->next + 1);
		struct team_part in = team_block_part(op, &op->args.in, slice);
		uint64_t step = cells->step + op->next;
		char *sum = ring_sum(op, slice);

		if (op->next && !team_await(cells, place_before(cells, 1),
					    step - 1, op->args.signature))
			return false;
		if (slice == cells->me && !slices_are_published(op)) {
			if (in.len)
				team_combine(op, op->args.out.base + op->offset,
					     in.at, sum, in.len);
			break;
		}
		if (!team_claim(cells, step, op->next ? 0 : cells->slot_size,
				slice == cells->me ?
					TEAM_ALL :
					team_place_after(cells, cells->me, 1)))
			return false;
		if (op->next) {
			team_combine(op, sum, in.at, sum, in.len);
		} else {
			team_lend(cells, step, cells->size);
			team_copy(sum, in.at, in.len);
		}
		team_publish(cells, step, op->args.signature);
		team_read_to(cells, step);
	}
	return true;
}

static bool ring_collect(struct team_op *op)
{
	struct team_cells *cells = &op->cells;

	for (; op->next < cells->size; op->next++) {
		uint32_t slice = team_place_after(cells, cells->me, op->next);

		if (!team_await(cells, slice, cells->step + cells->size - 1,
				op->args.signature))
			return false;
		team_deliver(op, team_block_part(op, &op->args.out, slice),
			     ring_sum(op, slice));
	}
	return true;
}

static bool ring_advance(struct team_op *op)
{
	do {
		if (op->stage == STAGE_PASS) {
			if (!ring_pass(op))
				return false;
			op->stage = STAGE_COLLECT;
			op->next = 0;
		}
		if (slices_are_collected(op) && !ring_collect(op))
			return false;
	} while (team_next_piece(op, op->cells.size));
	return true;
}

static void packed_add(struct team_op *op, char *to, struct team_part own)
{
	const struct team_cells *cells = &op->cells;

	for (uint32_t i = 1; i < cells->size; i++)
		team_combine(op, to, i == 1 ? own.at : to,
			     team_packed(op, place_before(cells, i), cells->me),
			     own.len);
}

/* Finish this member's slice, and publish it if others need it. */
static bool packed_sum(struct team_op *op)
{
	const struct team_args *args = &op->args;
	struct team_cells *cells = &op->cells;
	struct team_part own = team_block_part(op, &args->in, cells->me);
	char *to;

	for (; op->next < cells->size - 1; op->next++)
		if (!team_await(cells, place_before(cells, op->next + 1),
				cells->step, args->signature))
			return false;
	if (!slices_are_published(op)) {
		if (own.len)
			packed_add(op, args->out.base + op->offset, own);
		return true;
	}
	to = team_claim(cells, cells->step + 1, own.len,
			args->kind == WEFT_REDUCE ? args->root : TEAM_ALL);
	if (!to)
		return false;
	if (slices_are_collected(op)) {
		char *out = team_block_part(op, &args->out, cells->me).at;

		packed_add(op, out, own);
		team_copy(to, out, own.len);
	} else {
		packed_add(op, to, own);
	}
	team_publish(cells, cells->step + 1, args->signature);
	return true;
}

static bool packed_advance(struct team_op *op)
{
	do {
		if (op->stage == STAGE_PASS) {
			if (!team_pack(op))
				return false;
			op->stage = STAGE_SUM;
		}
		if (op->stage == STAGE_SUM) {
			if (!packed_sum(op))
				return false;
			op->stage = STAGE_COLLECT;
			op->next = 0;
		}
		if (slices_are_collected(op) &&
		    !team_collect(op, op->cells.step + 1))
			return false;
		team_note_all_arrived(op);
	} while (team_next_piece(op, 1 + slices_are_published(op)));
	return true;
}

void team_slices_start(struct team_op *op)
{
	struct team_args *args = &op->args;

	if (slices_are_published(op)) {
		args->total = args->len;
		args->len = round_up((args->len - 1) / op->cells.size + 1,
				     TEAM_LINE);
		args->in.stride = args->len;
		args->out.stride = args->len;
	}
	/* Between two members, the ring takes no more steps. */
	if (args->len >=
	    (op->cells.size == 2 ? TEAM_SHORT_MAX : RING_SLICE_MIN)) {
		op->advance = ring_advance;
		op->piece = op->cells.slot_size;
	} else {
		op->advance = packed_advance;
		team_pack_start(op);
	}
}
