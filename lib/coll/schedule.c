// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Cutting a collective into segments, and the schedules of barrier, broadcast,
 * reduce and allreduce.  Each works within the nodes first, then between their
 * leaders, and then within the nodes again.
 */
#include <errno.h>
#include <stdlib.h>
#include <weft/offload.h>

#include "blocks.h"
#include "large_blocks.h"
#include "pattern.h"

#define KIB 1024UL
#define MIB (KIB * KIB)
/*
 * Recursive doubling has half the steps of halving, but more bytes, and the
 * more so among more nodes.  It is used up to the larger of these two sizes.
 */
#define DOUBLING_MAX (8 * KIB)
#define DOUBLING_MAX_TIMES_NODES (128 * KIB)
/* From this many bytes for each node, a ring's many steps pay off. */
#define RING_PART_MIN (32 * KIB)
/* With this many segments, no relay's load is far above the average. */
#define RELAYED_SEGMENTS 16
/* Segments that run at once, if there are that many. */
#define RUNS_MIN 4
#define RUNS_MAX 32
/* More than the least run only while they are no larger than this together. */
#define RUNS_BYTES_MAX (8 * MIB)

static size_t clamp_size(size_t value, size_t least, size_t most)
{
	return value < least ? least : min_size(value, most);
}

/* Elements in each of @shares parts of a block, kept within two sizes. */
static size_t share_elements(const struct weft_coll_args *args, size_t shares,
			     size_t least, size_t most)
{
	size_t each = (args->count + shares - 1) / shares;

	return clamp_size(each * args->element, least, most) / args->element;
}

static bool goes_by_column(const struct weft_coll_args *args)
{
	return (args->kind == WEFT_ALLGATHER ||
		args->kind == WEFT_REDUCE_SCATTER) &&
	       !blocks_are_small(args);
}

/*
 * Elements of each block in a segment.  That bounds the scratch memory.  The
 * leaders change with the segment, so a large collective has at least one
 * segment for each member of a node.
 */
static size_t segment_elements(const struct weft_coll_args *args)
{
	size_t nodes = args->layout->nr_nodes, shares = args->layout->widest;

	if (args->offloaded)
		return WEFT_PIECE_MAX / args->element;
	switch (args->kind) {
	case WEFT_BROADCAST:
	case WEFT_REDUCE:
		if (nodes <= 2)
			return share_elements(args, shares, 64 * KIB, MIB / 2);
		return share_elements(args, max_size(shares, RELAYED_SEGMENTS),
				      32 * KIB, 256 * KIB);
	case WEFT_ALLREDUCE:
		/* Two that double side by side end before one that halves. */
		if (nodes == 2)
			shares = max_size(shares, 2);
		return share_elements(args, shares, 64 * KIB,
				      clamp_size(2 * RING_PART_MIN * nodes,
						 512 * KIB, 16 * MIB));
	case WEFT_ALLGATHER:
	case WEFT_REDUCE_SCATTER:
		if (goes_by_column(args))
			return 512 * KIB / args->element;
		shares = args->total * args->element / (256 * KIB) + 1;
		return args->count / shares + 1;
	case WEFT_ALLTOALL:
		return 512 * KIB / args->element;
	default:
		return args->count;
	}
}

/* With unequal counts, a member leaves out the segments past its blocks. */
size_t weft_schedule_nr_segments(const struct weft_coll_args *args)
{
	if (!args->count)
		return 1;
	return ((args->count - 1) / segment_elements(args) + 1) *
	       (goes_by_column(args) ? args->layout->widest : 1);
}

/* Whether this member's block for @rank in an all-to-all ends earlier. */
bool weft_schedule_skips_block(const struct weft_coll_args *args, uint32_t rank,
			       size_t segment)
{
	return args->kind == WEFT_ALLTOALL && args->uneven &&
	       weft_coll_args_block(args, false, rank).count <=
		       segment * segment_elements(args);
}

/* Segments to run at once: enough to keep many of a node's members leading. */
unsigned int weft_schedule_nr_runs(const struct weft_coll_args *args)
{
	size_t segments = weft_schedule_nr_segments(args), runs = RUNS_MIN;

	if (segments > RUNS_MIN && !args->offloaded &&
	    args->kind != WEFT_ALLTOALL) {
		size_t each = min_size(segment_elements(args), args->count);

		runs = min_size(2 * args->layout->widest,
				RUNS_BYTES_MAX / (each * args->element));
	}
	return min_size(segments, clamp_size(runs, RUNS_MIN, RUNS_MAX));
}

static struct weft_buf_ref plan_leaders_allreduce(struct plan *plan,
						  struct weft_buf_ref own)
{
	struct subgroup leaders = subgroup_leaders(plan);
	size_t element = plan->args->element;
	struct partition partition = { NULL, element, plan->len / element };
	uint32_t extras = leaders.size - power_of_two_in(leaders.size);

	/* Nodes take turns as extras, whose partners have more to send. */
	subgroup_rotate(&leaders, plan->turn * extras);
	if (plan->len <= DOUBLING_MAX ||
	    plan->len * leaders.size <= DOUBLING_MAX_TIMES_NODES)
		return doubling_reduce(&leaders, own, plan->out, plan->len);
	if (!extras || plan->len / leaders.size < RING_PART_MIN)
		return halving_reduce(&leaders, own, plan->out, &partition);
	ring_reduce(&leaders, own, plan->out, &partition);
	ring_gather(&leaders, plan->out, &partition);
	return plan->out;
}

static void plan_allreduce(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan);
	struct weft_buf_ref sum = node_reduce(&local, plan->in, plan->out,
					      plan->len);

	if (!local.me)
		plan_copy(plan, plan->out, plan_leaders_allreduce(plan, sum),
			  plan->len);
	node_broadcast(&local, plan->out, plan->len);
}

/*
 * In a broadcast or reduce of several segments, the root sends or receives each
 * only once.  The other leaders form the tree, with a new top each time.
 */
static bool plan_uses_relays(const struct plan *plan)
{
	return plan->len < plan->stride && plan->layout->nr_nodes > 2;
}

static struct weft_buf_ref plan_leaders_reduce(struct plan *plan,
					       struct weft_buf_ref own,
					       struct weft_buf_ref sum)
{
	struct subgroup leaders = subgroup_leaders(plan), relays;
	struct weft_buf_ref theirs;

	if (!plan_uses_relays(plan))
		return tree_reduce(&leaders, own, sum, plan->len);
	relays = subgroup_relays(plan);
	if (leaders.me) {
		own = tree_reduce(&relays, own, sum, plan->len);
		if (!relays.me)
			plan_send(plan, plan->args->root, own, plan->len);
		plan_wait(plan);
		return own;
	}
	theirs = plan_scratch(plan, plan->len);
	plan_recv(plan, subgroup_rank(&relays, 0), theirs, plan->len);
	plan_wait(plan);
	plan_combine(plan, sum, own, theirs, plan->len);
	return sum;
}

static void plan_reduce(struct plan *plan)
{
	bool is_root = plan->args->rank == plan->args->root;
	struct weft_buf_ref none = {}, to = is_root ? plan->out : none, sum;
	struct subgroup local = subgroup_local(plan);

	sum = node_reduce(&local, plan->in, to, plan->len);
	if (!local.me)
		sum = plan_leaders_reduce(plan, sum, to);
	plan_copy(plan, to, sum, plan->len);
}

static void plan_leaders_broadcast(struct plan *plan)
{
	struct subgroup leaders = subgroup_leaders(plan), relays;

	if (!plan_uses_relays(plan)) {
		tree_broadcast(&leaders, plan->out, plan->len);
		return;
	}
	relays = subgroup_relays(plan);
	if (!leaders.me) {
		plan_send(plan, subgroup_rank(&relays, 0), plan->out,
			  plan->len);
		return;
	}
	if (!relays.me) {
		plan_recv(plan, plan->args->root, plan->out, plan->len);
		plan_wait(plan);
	}
	tree_broadcast(&relays, plan->out, plan->len);
}

static void plan_broadcast(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan);

	if (!local.me)
		plan_leaders_broadcast(plan);
	node_broadcast(&local, plan->out, plan->len);
}

/* Move the data between the root and its node's leader, which may be itself. */
static void plan_root_and_leader(struct plan *plan,
				 const struct subgroup *local, bool to_root,
				 struct weft_buf_ref leaders_copy)
{
	const struct weft_coll_args *args = plan->args;
	uint32_t leader = subgroup_rank(local, 0);

	if (args->rank == args->root && args->rank == leader)
		plan_copy(plan, to_root ? plan->out : leaders_copy,
			  to_root ? leaders_copy : plan->out, plan->len);
	else if (args->rank == args->root)
		plan_message(plan, !to_root, leader, plan->out, plan->len);
	else if (args->rank == leader)
		plan_message(plan, to_root, args->root, leaders_copy,
			     plan->len);
	plan_wait(plan);
}

/*
 * No member's input is touched, and none ends, before the engine has answered.
 * So whatever was posted after an engine's death can be done again without it.
 */
static void plan_offloaded(struct plan *plan)
{
	const struct weft_coll_args *args = plan->args;
	uint32_t root_node = plan->layout->node[args->root];
	bool at_root = plan->layout->node[args->rank] == root_node;
	struct weft_buf_ref result = plan_scratch(plan, plan->len), none = {};
	struct weft_step piece = { .kind = WEFT_STEP_OFFLOAD,
				   .peer = root_node,
				   .len = plan->len };
	bool broadcast = args->kind == WEFT_BROADCAST;
	struct subgroup local = subgroup_local(plan);

	piece.from = tree_reduce(&local, plan->in, none,
				 broadcast ? 0 : plan->len);
	piece.to = args->kind == WEFT_REDUCE && !at_root ? none : result;
	if (broadcast) {
		if (at_root)
			plan_root_and_leader(plan, &local, false, result);
		piece.from = at_root ? result : none;
		piece.to = at_root ? none : result;
	}
	if (!local.me) {
		plan_step(plan, piece);
		plan_wait(plan);
	}

	if (args->kind == WEFT_REDUCE) {
		if (at_root)
			plan_root_and_leader(plan, &local, true, result);
		tree_broadcast(&local, result, 0);
	} else if (broadcast && args->rank == args->root) {
		tree_broadcast(&local, result, plan->len);
	} else {
		tree_broadcast(&local, local.me ? plan->out : result,
			       plan->len);
		if (!local.me)
			plan_copy(plan, plan->out, result, plan->len);
	}
}

int weft_schedule_make(struct weft_schedule *schedule,
		       const struct weft_coll_args *args, size_t segment)
{
	static void (*const planners[])(struct plan *) = {
		[WEFT_BARRIER] = plan_allreduce,
		[WEFT_BROADCAST] = plan_broadcast,
		[WEFT_REDUCE] = plan_reduce,
		[WEFT_ALLREDUCE] = plan_allreduce,
		[WEFT_GATHER] = plan_gather,
		[WEFT_ALLGATHER] = plan_allgather,
		[WEFT_SCATTER] = plan_scatter,
		[WEFT_REDUCE_SCATTER] = plan_reduce_scatter,
		[WEFT_ALLTOALL] = plan_alltoall,
	};
	static void (*const large_planners[])(struct plan *) = {
		[WEFT_GATHER] = plan_gather_or_scatter_directly,
		[WEFT_ALLGATHER] = plan_allgather_column,
		[WEFT_SCATTER] = plan_gather_or_scatter_directly,
		[WEFT_REDUCE_SCATTER] = plan_reduce_scatter_column,
		[WEFT_ALLTOALL] = plan_alltoall_directly,
	};
	size_t columns = goes_by_column(args) ? args->layout->widest : 0;
	size_t each = segment_elements(args);
	size_t start = (columns ? segment / columns : segment) * each;
	struct plan plan = {
		.schedule = schedule,
		.args = args,
		.layout = args->layout,
		.turn = columns ? segment % columns : segment,
		.start = start,
		.len = min_size(each, args->count - start) * args->element,
		.stride = args->count * args->element,
		.in = { WEFT_AREA_IN, start * args->element },
		.out = { WEFT_AREA_OUT, start * args->element },
	};

	schedule->count = 0;
	schedule->scratch = 0;
	schedule->phases = 0;
	schedule->failed = false;
	if (args->offloaded)
		plan_offloaded(&plan);
	else if (args->kind <= WEFT_ALLREDUCE || blocks_are_small(args))
		planners[args->kind](&plan);
	else
		large_planners[args->kind](&plan);
	free(plan.packed);
	return schedule->failed ? -ENOMEM : 0;
}
