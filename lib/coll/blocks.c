// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The collectives with a small block for each member.  Blocks travel packed, in
 * the order of their members' positions, so that a node's lie together.
 */
#include <stdlib.h>

#include "blocks.h"
#include "pattern.h"

/* Up to this total size, fewer steps are worth more than fewer bytes. */
#define DOUBLING_MAX (64UL << 10)
/* An all-to-all goes through the leaders if it is within both limits. */
#define SMALL_BLOCK_MAX 512
#define LEADER_BYTES_MAX (4UL << 20)
/* The other kinds go through the leaders if the average block is no larger. */
#define PACKED_BLOCK_MAX (8UL << 10)

/*
 * Whether a collective of blocks is for this file.  All members must answer
 * alike, so with unequal counts it can be only if all know them.
 */
bool blocks_are_small(const struct weft_coll_args *args)
{
	const struct weft_layout *layout = args->layout;
	size_t all = args->total * args->element;

	if (!weft_coll_args_are_common(args))
		return false;
	if (args->kind != WEFT_ALLTOALL)
		return all <= PACKED_BLOCK_MAX * layout->size;
	return layout->widest > 1 && all <= SMALL_BLOCK_MAX * layout->size &&
	       layout->widest * all <= LEADER_BYTES_MAX;
}

/*
 * Copy the blocks between the program's buffer, where they go by rank, and a
 * packed one that starts at position @start.
 */
static void blocks_permute(struct plan *plan, struct weft_buf_ref packed,
			   uint32_t start, struct weft_buf_ref user, bool pack)
{
	const uint32_t *ranks = plan->layout->ranks;
	uint32_t size = plan->layout->size, run;
	size_t len = plan->len;

	for (uint32_t i = 0; i < size; i += run) {
		uint32_t rank = ranks[(start + i) % size];
		struct weft_buf_ref theirs = buf_ref_add(user,
							 rank * plan->stride);
		struct weft_buf_ref ours = buf_ref_add(packed, i * len);

		for (run = 1; i + run < size; run++)
			if (ranks[(start + i + run) % size] != rank + run)
				break;
		if (pack)
			plan_copy_strided(plan, ours, len, theirs, plan->stride,
					  len, run);
		else
			plan_copy_strided(plan, theirs, plan->stride, ours, len,
					  len, run);
	}
}

/* As blocks_permute() from position 0, for equal or unequal counts. */
static void blocks_permute_all(struct plan *plan, struct weft_buf_ref packed,
			       bool pack)
{
	if (!plan->packed) {
		blocks_permute(plan, packed, 0, pack ? plan->in : plan->out,
			       pack);
		return;
	}
	for (uint32_t i = 0; i < plan->layout->size; i++) {
		struct weft_buf_ref ours = buf_ref_add(packed, plan->packed[i]);
		struct block_part theirs =
			plan_block(plan, pack ? WEFT_AREA_IN : WEFT_AREA_OUT,
				   plan->layout->ranks[i]);

		plan_copy(plan, pack ? ours : theirs.at,
			  pack ? theirs.at : ours, theirs.len);
	}
}

/* Returns the bytes of all blocks in @area, and sets up plan_packed(). */
static size_t blocks_measure(struct plan *plan, enum weft_area area)
{
	uint32_t size = plan->layout->size;

	if (plan->args->uneven) {
		plan->packed = calloc(size + 1, sizeof(*plan->packed));
		plan->schedule->failed |= !plan->packed;
	}
	for (uint32_t i = 0; plan->packed && i < size; i++)
		plan->packed[i + 1] =
			plan->packed[i] +
			plan_block(plan, area, plan->layout->ranks[i]).len;
	return plan_packed(plan, size);
}

/*
 * Gather @blocks blocks from each member of a node into its leader's @all, in
 * the order of their positions, or scatter them from there.
 */
static void blocks_move_local(const struct subgroup *local, bool to_leader,
			      struct weft_buf_ref own, struct weft_buf_ref all,
			      size_t blocks)
{
	struct plan *plan = local->plan;
	const struct weft_layout *layout = plan->layout;
	uint32_t first = layout->first[layout->node[plan->args->rank]];
	uint32_t end = local->me ? local->me + 1 : local->size;

	if (subgroup_has_team(local) && !plan->packed) {
		plan_local(local, to_leader ? WEFT_GATHER : WEFT_SCATTER,
			   to_leader ? all : own, to_leader ? own : all,
			   plan->len * blocks);
		plan_wait(plan);
		return;
	}
	for (uint32_t i = local->me; i < end; i++) {
		uint32_t position = first + (i + local->shift) % local->size;
		size_t at = plan_packed(plan, position);
		size_t len = (plan_packed(plan, position + 1) - at) * blocks;
		struct weft_buf_ref place = buf_ref_add(
			all, (at - plan_packed(plan, first)) * blocks);

		if (local->me)
			plan_message(plan, to_leader, subgroup_rank(local, 0),
				     own, len);
		else if (i)
			plan_message(plan, !to_leader, subgroup_rank(local, i),
				     place, len);
		else
			plan_copy(plan, to_leader ? place : own,
				  to_leader ? own : place, len);
	}
	plan_wait(plan);
}

/* Bytes in the blocks of up to @count nodes, from leader @index on. */
static size_t subtree_bytes(const struct subgroup *leaders, uint32_t index,
			    uint32_t count)
{
	const struct weft_layout *layout = leaders->plan->layout;
	uint32_t start = (index + leaders->shift) % leaders->size;
	uint32_t end = start + min_size(count, leaders->size - index);
	size_t to = end <= leaders->size ?
			    layout->first[end] :
			    layout->size + layout->first[end - leaders->size];

	return (to - layout->first[start]) * leaders->plan->len;
}

/* A bound on the leaders at and below this one in the binomial tree. */
static uint32_t subtree_size(const struct subgroup *leaders)
{
	return leaders->me ? leaders->me & -leaders->me : leaders->size;
}

static void blocks_move_children(const struct subgroup *leaders, bool to_parent,
				 struct weft_buf_ref packed)
{
	uint32_t me = leaders->me;

	for (uint32_t bit = 1;
	     bit < subtree_size(leaders) && me + bit < leaders->size; bit *= 2)
		plan_message(leaders->plan, !to_parent,
			     subgroup_rank(leaders, me + bit),
			     buf_ref_add(packed,
					 subtree_bytes(leaders, me, bit)),
			     subtree_bytes(leaders, me + bit, bit));
}

static void blocks_move_parent(const struct subgroup *leaders, bool to_parent,
			       struct weft_buf_ref packed,
			       struct weft_buf_ref user)
{
	struct plan *plan = leaders->plan;
	uint32_t me = leaders->me;

	if (me) {
		plan_message(plan, to_parent,
			     subgroup_rank(leaders, me & (me - 1)), packed,
			     subtree_bytes(leaders, me, subtree_size(leaders)));
		plan_wait(plan);
	} else {
		blocks_permute(plan, packed,
			       plan->layout->first[leaders->shift], user,
			       !to_parent);
	}
}

static struct weft_buf_ref subtree_scratch(const struct subgroup *local,
					   const struct subgroup *leaders)
{
	size_t len = subtree_bytes(leaders, leaders->me, subtree_size(leaders));

	return plan_scratch(local->plan, local->me ? 0 : len);
}

void plan_gather(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	struct weft_buf_ref packed;

	packed = subtree_scratch(&local, &leaders);
	if (!local.me)
		blocks_move_children(&leaders, true, packed);
	blocks_move_local(&local, true, plan->in, packed, 1);
	if (!local.me)
		blocks_move_parent(&leaders, true, packed, plan->out);
}

void plan_scatter(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	struct weft_buf_ref packed, own = plan->out;

	if (plan->args->in_place)
		own.area = WEFT_AREA_NONE;
	packed = subtree_scratch(&local, &leaders);
	if (!local.me) {
		blocks_move_parent(&leaders, false, packed, plan->in);
		blocks_move_children(&leaders, false, packed);
	}
	blocks_move_local(&local, false, own, packed, 1);
}

/* Where this node's blocks are in a packed buffer. */
static struct weft_buf_ref blocks_of_own_node(const struct subgroup *leaders,
					      struct weft_buf_ref packed)
{
	const struct plan *plan = leaders->plan;

	return buf_ref_add(packed,
			   plan_packed(plan, plan->layout->first[leaders->me]));
}

void plan_allgather(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	size_t all = blocks_measure(plan, WEFT_AREA_OUT);
	struct weft_buf_ref packed = plan_scratch(plan, all);
	struct partition partition = { .packed = plan };

	blocks_move_local(&local, true, plan->in,
			  blocks_of_own_node(&leaders, packed), 1);
	if (!local.me)
		doubling_gather(&leaders, packed, &partition);
	node_broadcast(&local, packed, all);
	blocks_permute_all(plan, packed, false);
}

void plan_reduce_scatter(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	size_t all = blocks_measure(plan, WEFT_AREA_IN);
	struct weft_buf_ref packed = plan_scratch(plan, all);
	struct partition partition = { .packed = plan };

	blocks_permute_all(plan, packed, true);
	node_reduce(&local, packed, packed, all);
	if (!local.me && all <= DOUBLING_MAX)
		doubling_reduce(&leaders, packed, packed, all);
	else if (!local.me)
		ring_reduce(&leaders, packed, packed, &partition);
	blocks_move_local(&local, false, plan->out,
			  blocks_of_own_node(&leaders, packed), 1);
}

/*
 * The all-to-all between leaders.  @rows has a packed row for each member of
 * this node: on entry the blocks that it sends, and at the end those it gets.
 */
static void alltoall_exchange_rows(const struct subgroup *leaders,
				   struct weft_buf_ref rows)
{
	struct plan *plan = leaders->plan;
	const struct weft_layout *layout = plan->layout;
	size_t width = weft_layout_width(layout, leaders->me), len = plan->len;
	size_t row = layout->size * len, column = width * len;
	struct weft_buf_ref out = plan_scratch(plan, width * row);
	struct weft_buf_ref in = plan_scratch(plan, width * row);

	for (uint32_t i = 0; i < leaders->size; i++) {
		uint32_t to = (leaders->me + i) % leaders->size;
		uint32_t from = (leaders->me + leaders->size - i) %
				leaders->size;
		struct weft_buf_ref given =
			buf_ref_add(i ? out : in, layout->first[to] * column);
		size_t part = weft_layout_width(layout, to) * len;

		plan_copy_strided(plan, given, part,
				  buf_ref_add(rows, layout->first[to] * len),
				  row, part, width);
		if (!i)
			continue;
		plan_recv(plan, subgroup_rank(leaders, from),
			  buf_ref_add(in, layout->first[from] * column),
			  weft_layout_width(layout, from) * column);
		plan_send(plan, subgroup_rank(leaders, to), given,
			  width * part);
		if (i % PEERS_AT_ONCE == 0)
			plan_wait(plan);
	}
	plan_wait(plan);
	for (size_t i = 0; i < width; i++)
		plan_copy_strided(plan, buf_ref_add(rows, i * row), len,
				  buf_ref_add(in, i * len), column, len,
				  layout->size);
}

void plan_alltoall(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	size_t size = plan->layout->size, row = size * plan->len;
	struct weft_buf_ref own, rows;

	own = plan_scratch(plan, row);
	rows = plan_scratch(plan, local.me ? 0 : local.size * row);
	blocks_permute(plan, own, 0, plan->in, true);
	blocks_move_local(&local, true, own, rows, size);
	if (!local.me)
		alltoall_exchange_rows(&leaders, rows);
	blocks_move_local(&local, false, own, rows, size);
	blocks_permute(plan, own, 0, plan->out, false);
}
