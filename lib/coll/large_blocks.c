// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The collectives with a block for each member, when blocks are too large to be
 * worth packing, or only their senders and receivers know their counts.  Each
 * is a message of its own between the program's buffers, and an empty one is
 * not sent.
 *
 * Column n is the members that have place n in their nodes.  A segment of an
 * allgather or reduce-scatter has the blocks of one column, whose members lead.
 * In a node that is too narrow for the column, another member stands in.
 */
#include "large_blocks.h"
#include "pattern.h"

static void part_move(struct plan *plan, bool send, uint32_t rank,
		      struct block_part part)
{
	if (part.len)
		plan_message(plan, send, rank, part.at, part.len);
}

/* A block crosses the network once anyway, so a leader would only copy it. */
void plan_gather_or_scatter_directly(struct plan *plan)
{
	const struct weft_coll_args *args = plan->args;
	bool to_root = args->kind == WEFT_GATHER;
	enum weft_area all = to_root ? WEFT_AREA_OUT : WEFT_AREA_IN;
	struct block_part own = { to_root ? plan->in : plan->out, plan->len };
	uint32_t size = plan->layout->size, peers = 0;
	struct block_part part;

	if (args->rank != args->root) {
		part_move(plan, to_root, args->root, own);
		plan_wait(plan);
		return;
	}
	for (uint32_t i = 1; i < size; i++) {
		uint32_t rank = (args->root + i) % size;

		part = plan_block(plan, all, rank);
		part_move(plan, !to_root, rank, part);
		if (part.len && ++peers % PEERS_AT_ONCE == 0)
			plan_wait(plan);
	}
	part = plan_block(plan, all, args->root);
	if (to_root)
		plan_copy(plan, part.at, own.at, part.len);
	else if (!args->in_place)
		plan_copy(plan, own.at, part.at, part.len);
	plan_wait(plan);
}

/*
 * In each round, members whose ranks add up to its number swap blocks.  So in
 * place, only the blocks that are under way need a copy.
 */
void plan_alltoall_directly(struct plan *plan)
{
	uint32_t size = plan->layout->size, me = plan->args->rank, peers = 0;
	struct block_part given, taken;

	for (uint32_t round = 0; round < size; round++) {
		uint32_t rank = (round + size - me) % size;

		given = plan_block(plan, WEFT_AREA_IN, rank);
		taken = plan_block(plan, WEFT_AREA_OUT, rank);
		if (rank == me || (!given.len && !taken.len))
			continue;
		if (plan->args->in_place) {
			given.at = plan_scratch(plan, given.len);
			plan_copy(plan, given.at, taken.at, given.len);
		}
		part_move(plan, false, rank, taken);
		part_move(plan, true, rank, given);
		if (++peers % PEERS_AT_ONCE == 0) {
			plan_wait(plan);
			plan->scratch = 0;
		}
	}
	given = plan_block(plan, WEFT_AREA_IN, me);
	plan_copy(plan, plan_block(plan, WEFT_AREA_OUT, me).at, given.at,
		  given.len);
	plan_wait(plan);
}

/* The column's block of the node that is @back places before this one. */
static struct block_part column_part(const struct subgroup *leaders,
				     enum weft_area area, uint32_t back)
{
	const struct plan *plan = leaders->plan;
	const struct weft_layout *layout = plan->layout;
	uint32_t node = (leaders->me + leaders->size - back) % leaders->size;

	if (plan->turn >= weft_layout_width(layout, node))
		return (struct block_part){};
	return plan_block(plan, area,
			  layout->ranks[layout->first[node] + plan->turn]);
}

/* Leaders pass the blocks round a ring, and each spreads them in its node. */
void plan_allgather_column(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	uint32_t next = subgroup_rank(&leaders, leaders.me + 1);
	uint32_t prev = subgroup_rank(&leaders, leaders.me + leaders.size - 1);

	for (uint32_t step = 0; step < leaders.size; step++) {
		struct block_part part = column_part(&leaders, WEFT_AREA_OUT,
						     step);
		struct block_part given = { step ? part.at : plan->in,
					    part.len };

		if (!local.me && step + 1 < leaders.size) {
			part_move(plan, false, prev,
				  column_part(&leaders, WEFT_AREA_OUT,
					      step + 1));
			part_move(plan, true, next, given);
		}
		if (!local.me)
			plan_copy(plan, part.at, given.at, part.len);
		if (part.len)
			tree_broadcast(&local, part.at, part.len);
		else
			plan_wait(plan);
	}
}

/* A block's sum goes round the ring of leaders, and ends at its owner. */
void plan_reduce_scatter_column(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	uint32_t next = subgroup_rank(&leaders, leaders.me + 1);
	uint32_t prev = subgroup_rank(&leaders, leaders.me + leaders.size - 1);
	struct weft_buf_ref sum = plan_scratch(plan, plan->len);
	struct weft_buf_ref theirs = plan_scratch(plan, plan->len), own;
	size_t kept = plan->scratch;

	for (uint32_t step = 1; step <= leaders.size; step++) {
		struct block_part part = column_part(&leaders, WEFT_AREA_IN,
						     step);
		struct weft_buf_ref to = step < leaders.size ? sum : plan->out;

		if (!part.len)
			continue;
		if (!local.me && step > 1)
			plan_recv(plan, prev, theirs, part.len);
		own = tree_reduce(&local, part.at, sum, part.len);
		plan->scratch = kept;
		if (local.me)
			continue;
		if (step > 1) {
			plan_wait(plan);
			plan_combine(plan, to, theirs, own, part.len);
			own = to;
		}
		if (step < leaders.size)
			plan_send(plan, next, own, part.len);
		else
			plan_copy(plan, to, own, part.len);
	}
	plan_wait(plan);
}
