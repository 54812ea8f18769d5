// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Cutting a collective into segments, and the schedules of barrier, broadcast,
 * reduce and allreduce.  Each works within the nodes first, then between their
 * leaders, and then within the nodes again.
 */
#include <errno.h>
#include <weft/offload.h>

#include "blocks.h"
#include "pattern.h"

#define KIB 1024UL
/* Up to this size, fewer steps are worth more than fewer bytes. */
#define DOUBLING_MAX (8 * KIB)
/* From this many bytes for each node, a ring's many steps pay off. */
#define RING_PART_MIN (32 * KIB)

static size_t clamp_size(size_t value, size_t least, size_t most)
{
	return value < least ? least : min_size(value, most);
}

/* Elements of each block in a segment.  That bounds the scratch memory. */
static size_t segment_elements(const struct weft_coll_args *args)
{
	const struct weft_layout *layout = args->layout;
	size_t bytes = args->count * args->element;

	if (args->offloaded)
		return WEFT_PIECE_MAX / args->element;
	if ((args->kind == WEFT_GATHER || args->kind == WEFT_SCATTER) &&
	    bytes > DIRECT_MIN)
		return args->count;
	if (args->kind == WEFT_ALLREDUCE)
		bytes = clamp_size(2 * RING_PART_MIN * layout->nr_nodes,
				   512 * KIB, 16 * KIB * KIB);
	else if (args->kind < WEFT_ALLREDUCE)
		bytes = 256 * KIB;
	else
		bytes = clamp_size(KIB * KIB / layout->size, 16 * KIB,
				   KIB * KIB);
	return bytes / args->element;
}

size_t weft_schedule_nr_segments(const struct weft_coll_args *args)
{
	return args->count ? (args->count - 1) / segment_elements(args) + 1 : 1;
}

static struct weft_buf_ref plan_leaders_allreduce(struct plan *plan,
						  struct weft_buf_ref own)
{
	struct subgroup leaders = subgroup_leaders(plan);
	size_t element = plan->args->element;
	struct partition partition = { NULL, element, plan->len / element };
	bool is_power_of_two = !(leaders.size & (leaders.size - 1));

	if (plan->len <= DOUBLING_MAX)
		return doubling_reduce(&leaders, own, plan->out, plan->len);
	if (is_power_of_two || plan->len / leaders.size < RING_PART_MIN)
		return halving_reduce(&leaders, own, plan->out, &partition);
	ring_reduce(&leaders, own, plan->out, &partition);
	ring_gather(&leaders, plan->out, &partition);
	return plan->out;
}

static void plan_allreduce(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan);
	struct weft_buf_ref sum = tree_reduce(&local, plan->in, plan->out,
					      plan->len);

	if (!local.me)
		plan_copy(plan, plan->out, plan_leaders_allreduce(plan, sum),
			  plan->len);
	tree_broadcast(&local, plan->out, plan->len);
}

static void plan_reduce(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);
	struct weft_buf_ref none = {}, sum;
	bool is_root = plan->args->rank == plan->args->root;

	sum = tree_reduce(&local, plan->in, is_root ? plan->out : none,
			  plan->len);
	if (!local.me)
		sum = tree_reduce(&leaders, sum, is_root ? plan->out : none,
				  plan->len);
	if (is_root)
		plan_copy(plan, plan->out, sum, plan->len);
}

static void plan_broadcast(struct plan *plan)
{
	struct subgroup local = subgroup_local(plan),
			leaders = subgroup_leaders(plan);

	if (!local.me)
		tree_broadcast(&leaders, plan->out, plan->len);
	tree_broadcast(&local, plan->out, plan->len);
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
	size_t each = segment_elements(args), start = segment * each;
	struct plan plan = {
		.schedule = schedule,
		.args = args,
		.layout = args->layout,
		.segment = segment,
		.len = min_size(each, args->count - start) * args->element,
		.stride = args->count * args->element,
		.in = { WEFT_AREA_IN, start * args->element },
		.out = { WEFT_AREA_OUT, start * args->element },
	};

	schedule->count = 0;
	schedule->scratch = 0;
	schedule->failed = false;
	(args->offloaded ? plan_offloaded : planners[args->kind])(&plan);
	return schedule->failed ? -ENOMEM : 0;
}
