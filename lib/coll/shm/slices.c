// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A team's reduce-scatter, and its large reduce and allreduce.  The buffer is
 * cut into a slice for each member, which finishes the sum of that slice.
 *
 * Short slices are packed as for an all-to-all, which takes one step.  Long
 * ones go around a ring: each member adds its part of a slice straight from its
 * input, so only one slice of each input is ever copied.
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

static bool slices_use_ring(const struct team_op *op)
{
	return op->args.len >= RING_SLICE_MIN;
}

static uint32_t ring_before(const struct team_cells *cells, uint32_t distance)
{
	return team_place_after(cells, cells->me, cells->size - distance);
}

/* Where the sum is that the member before publishes in @step. */
static const char *ring_sum(const struct team_op *op, uint64_t step)
{
	return team_buffer(&op->cells, ring_before(&op->cells, 1), step,
			   op->piece);
}

/* Add to every other member's slice, and pass the sums on. */
static bool ring_pass(struct team_op *op)
{
	struct team_cells *cells = &op->cells;

	for (; op->next < cells->size - 1; op->next++) {
		uint64_t step = cells->step + op->next;
		struct team_part in = team_block_part(
			op, &op->args.in, ring_before(cells, op->next + 1));
		char *to;

		if (op->next && !team_await(cells, ring_before(cells, 1),
					    step - 1, op->args.signature))
			return false;
		to = team_claim(cells, step, op->piece,
				team_place_after(cells, cells->me, 1));
		if (!to)
			return false;
		if (op->next)
			team_combine(op, to, in.at, ring_sum(op, step - 1),
				     in.len);
		else
			team_copy(to, in.at, in.len);
		team_publish(cells, step, op->args.signature);
		team_read_to(cells, step);
	}
	return true;
}

/* Members that pass this one a part of its slice; they are those before it. */
static uint32_t slices_nr_parts(const struct team_op *op)
{
	return slices_use_ring(op) ? 1 : op->cells.size - 1;
}

static void slices_add(struct team_op *op, uint64_t step, char *to,
		       struct team_part own)
{
	for (uint32_t i = 1; i <= slices_nr_parts(op); i++)
		team_combine(op, to, i == 1 ? own.at : to,
			     slices_use_ring(op) ?
				     ring_sum(op, step) :
				     team_packed(op, ring_before(&op->cells, i)),
			     own.len);
}

/* Finish this member's slice, and publish it in @step if others need it. */
static bool slices_sum(struct team_op *op, uint64_t step)
{
	const struct team_args *args = &op->args;
	struct team_cells *cells = &op->cells;
	struct team_part own = team_block_part(op, &args->in, cells->me);
	bool for_all = args->kind == WEFT_ALLREDUCE;
	char *to;

	for (; op->next < slices_nr_parts(op); op->next++)
		if (!team_await(cells, ring_before(cells, op->next + 1),
				step - 1, args->signature))
			return false;
	if (args->kind == WEFT_REDUCE_SCATTER) {
		if (own.len)
			slices_add(op, step - 1, args->out.base + op->offset,
				   own);
		return true;
	}
	to = team_claim(cells, step, own.len, for_all ? TEAM_ALL : args->root);
	if (!to)
		return false;
	slices_add(op, step - 1, to, own);
	team_publish(cells, step, args->signature);
	if (for_all || cells->me == args->root)
		team_deliver(op, team_block_part(op, &args->out, cells->me),
			     to);
	return true;
}

static bool slices_advance(struct team_op *op)
{
	uint32_t passes = slices_use_ring(op) ? op->cells.size - 1 : 1;
	bool publishes = op->args.kind != WEFT_REDUCE_SCATTER;
	bool collects = op->args.kind == WEFT_REDUCE ?
				op->cells.me == op->args.root :
				publishes;

	do {
		uint64_t last = op->cells.step + passes;

		if (op->stage == STAGE_PASS) {
			if (!(slices_use_ring(op) ? ring_pass(op) :
						    team_pack(op)))
				return false;
			op->stage = STAGE_SUM;
			op->next = 0;
		}
		if (op->stage == STAGE_SUM) {
			if (!slices_sum(op, last))
				return false;
			op->stage = STAGE_COLLECT;
			op->next = 0;
		}
		if (collects && !team_collect(op, last))
			return false;
		team_note_all_arrived(op);
	} while (team_next_piece(op, passes + publishes));
	return true;
}

void team_slices_start(struct team_op *op)
{
	struct team_args *args = &op->args;

	if (args->kind != WEFT_REDUCE_SCATTER) {
		args->total = args->len;
		args->len = round_up((args->len - 1) / op->cells.size + 1,
				     TEAM_LINE);
		args->in.stride = args->len;
		args->out.stride = args->len;
	}
	op->advance = slices_advance;
	if (slices_use_ring(op))
		op->piece = op->cells.slot_size;
	else
		team_pack_start(op);
}
