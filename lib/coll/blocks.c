// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The collectives with a block for each member.  Blocks travel packed, in the
 * order of their members' positions, so that a node's lie together.
 */
#include "blocks.h"
#include "pattern.h"

/* Peers that a member has messages under way with at once. */
#define BATCH 16
/* Up to this total size, fewer steps are worth more than fewer bytes. */
#define DOUBLING_MAX (64UL << 10)
/* An all-to-all goes through the leaders if it is within both limits. */
#define SMALL_BLOCK_MAX 512
#define LEADER_BYTES_MAX (4UL << 20)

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

/*
 * Gather @len bytes from each member of a node into its leader's @all, in the
 * order of their positions, or scatter them from there.
 */
static void blocks_move_local(const struct subgroup *local, bool to_leader,
			      struct weft_buf_ref own, struct weft_buf_ref all,
			      size_t len)
{
	struct plan *plan = local->plan;

	if (local->me) {
		plan_message(plan, to_leader, subgroup_rank(local, 0), own,
			     len);
	} else {
		struct weft_buf_ref place = buf_ref_add(all,
							local->shift * len);

		for (uint32_t i = 1; i < local->size; i++)
			plan_message(plan, !to_leader, subgroup_rank(local, i),
				     buf_ref_add(all, (i + local->shift) %
							      local->size *
							      len),
				     len);
		plan_copy(plan, to_leader ? place : own,
			  to_leader ? own : place, len);
	}
	plan_wait(plan);
}

/*
 * Gather or scatter straight between the root and each member.  A large block
 * crosses the network once anyway, so a leader would only add a copy.
 */
static void blocks_move_direct(struct plan *plan, bool to_root,
			       struct weft_buf_ref own, struct weft_buf_ref all)
{
	uint32_t root = plan->args->root, size = plan->layout->size;
	struct weft_buf_ref place = buf_ref_add(all, root * plan->stride);

	if (plan->args->rank != root) {
		plan_message(plan, to_root, root, own, plan->len);
	} else {
		for (uint32_t i = 1; i < size; i++) {
			uint32_t rank = (root + i) % size;

			plan_message(plan, !to_root, rank,
				     buf_ref_add(all, rank * plan->stride),
				     plan->len);
			if (i % BATCH == 0)
				plan_wait(plan);
		}
		plan_copy(plan, to_root ? place : own, to_root ? own : place,
			  plan->len);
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

	if (plan->stride > DIRECT_MIN) {
		blocks_move_direct(plan, true, plan->in, plan->out);
		return;
	}
	packed = subtree_scratch(&local, &leaders);
	if (!local.me)
		blocks_move_children(&leaders, true, packed);
	blocks_move_local(&local, true, plan->in, packed, plan->len);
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
	if (plan->stride > DIRECT_MIN) {
		blocks_move_direct(plan, false, own, plan->in);
		return;
	}
	packed = subtree_scratch(&local, &leaders);
	if (!local.me) {
		blocks_move_parent(&leaders, false, packed, plan->in);
		blocks_move_children(&leaders, false, packed);
	}
	blocks_move_local(&local, false, own, packed, plan->len);
}

/* Where this node's blocks are in a packed buffer. */
static struct weft_buf_ref blocks_of_own_node(const struct subgroup *leaders,
					      struct weft_buf_ref packed)
{
	const struct plan *plan = leaders->plan;

	return buf_ref_add(packed,
			   plan->layout->first[leaders->me] * plan->len);
}

void plan_allgather(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	struct partition partition = { plan->layout->first, plan->len, 0 };
	size_t all = plan->layout->size * plan->len;
	struct weft_buf_ref packed = plan_scratch(plan, all);

	blocks_move_local(&local, true, plan->in,
			  blocks_of_own_node(&leaders, packed), plan->len);
	if (!local.me)
		(plan->len <= DIRECT_MIN ?
			 doubling_gather :
			 ring_gather)(&leaders, packed, &partition);
	tree_broadcast(&local, packed, all);
	blocks_permute(plan, packed, 0, plan->out, false);
}

void plan_reduce_scatter(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	struct partition partition = { plan->layout->first, plan->len, 0 };
	size_t all = plan->layout->size * plan->len;
	struct weft_buf_ref packed = plan_scratch(plan, all);

	blocks_permute(plan, packed, 0, plan->in, true);
	tree_reduce(&local, packed, packed, all);
	if (!local.me && all <= DOUBLING_MAX)
		doubling_reduce(&leaders, packed, packed, all);
	else if (!local.me)
		ring_reduce(&leaders, packed, packed, &partition);
	blocks_move_local(&local, false, plan->out,
			  blocks_of_own_node(&leaders, packed), plan->len);
}

static void alltoall_directly(struct plan *plan)
{
	uint32_t size = plan->layout->size, me = plan->args->rank;
	struct weft_buf_ref in = plan->in;
	size_t stride = plan->stride;

	if (plan->args->in_place) {
		in = plan_scratch(plan, size * plan->len);
		stride = plan->len;
		plan_copy_strided(plan, in, stride, plan->in, plan->stride,
				  plan->len, size);
	}
	for (uint32_t i = 1; i < size; i++) {
		uint32_t to = (me + i) % size, from = (me + size - i) % size;

		plan_recv(plan, from,
			  buf_ref_add(plan->out, from * plan->stride),
			  plan->len);
		plan_send(plan, to, buf_ref_add(in, to * stride), plan->len);
		if (i % BATCH == 0)
			plan_wait(plan);
	}
	plan_copy(plan, buf_ref_add(plan->out, me * plan->stride),
		  buf_ref_add(in, me * stride), plan->len);
	plan_wait(plan);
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
		if (i % BATCH == 0)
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
	const struct weft_layout *layout = plan->layout;
	size_t row = layout->size * plan->len;
	struct weft_buf_ref own, rows;

	if (layout->widest == 1 || plan->len > SMALL_BLOCK_MAX ||
	    layout->widest * row > LEADER_BYTES_MAX) {
		alltoall_directly(plan);
		return;
	}
	own = plan_scratch(plan, row);
	rows = plan_scratch(plan, local.me ? 0 : local.size * row);
	blocks_permute(plan, own, 0, plan->in, true);
	blocks_move_local(&local, true, own, rows, row);
	if (!local.me)
		alltoall_exchange_rows(&leaders, rows);
	blocks_move_local(&local, false, own, rows, row);
	blocks_permute(plan, own, 0, plan->out, false);
}
