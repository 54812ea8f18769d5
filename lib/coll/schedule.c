// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Cutting a collective into segments, and the collectives of one block.  Each
 * works within the nodes first, then between their leaders, and then within
 * again.
 */
#include <errno.h>
#include <weft/offload.h>

#include "blocks.h"
#include "pattern.h"

#define KIB 1024UL
/* Up to here, fewer steps are worth more than fewer bytes. */
#define DOUBLING_MAX (8 * KIB)
/* From this much for each node, a ring's many steps pay. */
#define RING_PART_MIN (32 * KIB)

static size_t clamp(size_t value, size_t least, size_t most)
{
	return value < least ? least : min_size(value, most);
}

/* Elements of each block in a segment.  That bounds the scratch memory. */
static size_t segment_count(const struct weft_task *task)
{
	const struct weft_layout *layout = task->layout;
	size_t bytes = task->count * task->element;

	if (task->offloaded)
		return WEFT_PIECE_MAX / task->element;
	if ((task->kind == WEFT_GATHER || task->kind == WEFT_SCATTER) &&
	    bytes > DIRECT_MIN)
		return task->count;
	if (task->kind == WEFT_ALLREDUCE)
		bytes = clamp(2 * RING_PART_MIN * layout->nr_nodes, 512 * KIB,
			      16 * KIB * KIB);
	else if (task->kind < WEFT_ALLREDUCE)
		bytes = 256 * KIB;
	else
		bytes = clamp(KIB * KIB / layout->size, 16 * KIB, KIB * KIB);
	return bytes / task->element;
}

size_t weft_task_segments(const struct weft_task *task)
{
	return task->count ? (task->count - 1) / segment_count(task) + 1 : 1;
}

static struct weft_spot reduce_leaders(struct plan *plan, struct weft_spot own)
{
	struct team leaders = team_leaders(plan);
	size_t element = plan->task->element;
	struct cuts cuts = { NULL, element, plan->len / element };
	bool is_power_of_two = !(leaders.size & (leaders.size - 1));

	if (plan->len <= DOUBLING_MAX)
		return double_reduce(&leaders, own, plan->out, plan->len);
	if (is_power_of_two || plan->len / leaders.size < RING_PART_MIN)
		return halve_reduce(&leaders, own, plan->out, &cuts);
	ring_reduce(&leaders, own, plan->out, &cuts);
	ring_gather(&leaders, plan->out, &cuts);
	return plan->out;
}

static void plan_allreduce(struct plan *plan)
{
	struct team local = team_local(plan);
	struct weft_spot sum = tree_reduce(&local, plan->in, plan->out,
					   plan->len);

	if (!local.me)
		plan_copy(plan, plan->out, reduce_leaders(plan, sum),
			  plan->len);
	tree_broadcast(&local, plan->out, plan->len);
}

static void plan_reduce(struct plan *plan)
{
	struct team local = team_local(plan), leaders = team_leaders(plan);
	struct weft_spot none = {}, sum;
	bool is_root = plan->task->rank == plan->task->root;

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
	struct team local = team_local(plan), leaders = team_leaders(plan);

	if (!local.me)
		tree_broadcast(&leaders, plan->out, plan->len);
	tree_broadcast(&local, plan->out, plan->len);
}

/* Between a root and its node's leader, if those differ. */
static void meet_root(struct plan *plan, const struct team *local, bool to_root,
		      struct weft_spot leaders_copy)
{
	const struct weft_task *task = plan->task;
	uint32_t leader = team_rank(local, 0);

	if (task->rank == task->root && task->rank == leader)
		plan_copy(plan, to_root ? plan->out : leaders_copy,
			  to_root ? leaders_copy : plan->out, plan->len);
	else if (task->rank == task->root)
		plan_message(plan, !to_root, leader, plan->out, plan->len);
	else if (task->rank == leader)
		plan_message(plan, to_root, task->root, leaders_copy,
			     plan->len);
	plan_wait(plan);
}

/*
 * No member's input is touched, and none ends, before the engine has answered.
 * So whatever was posted after an engine's death can be done again without it.
 */
static void plan_offloaded(struct plan *plan)
{
	const struct weft_task *task = plan->task;
	uint32_t root_node = plan->layout->node[task->root];
	bool at_root = plan->layout->node[task->rank] == root_node;
	struct weft_spot result = plan_scratch(plan, plan->len), none = {};
	struct weft_step piece = { .kind = WEFT_STEP_OFFLOAD,
				   .peer = root_node,
				   .len = plan->len };
	bool broadcast = task->kind == WEFT_BROADCAST;
	struct team local = team_local(plan);

	piece.from = tree_reduce(&local, plan->in, none,
				 broadcast ? 0 : plan->len);
	piece.to = task->kind == WEFT_REDUCE && !at_root ? none : result;
	if (broadcast) {
		if (at_root)
			meet_root(plan, &local, false, result);
		piece.from = at_root ? result : none;
		piece.to = at_root ? none : result;
	}
	if (!local.me) {
		plan_step(plan, piece);
		plan_wait(plan);
	}

	if (task->kind == WEFT_REDUCE) {
		if (at_root)
			meet_root(plan, &local, true, result);
		tree_broadcast(&local, result, 0);
	} else if (broadcast && task->rank == task->root) {
		tree_broadcast(&local, result, plan->len);
	} else {
		tree_broadcast(&local, local.me ? plan->out : result,
			       plan->len);
		if (!local.me)
			plan_copy(plan, plan->out, result, plan->len);
	}
}

int weft_schedule_make(struct weft_schedule *schedule,
		       const struct weft_task *task, size_t segment)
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
	size_t each = segment_count(task), start = segment * each;
	struct plan plan = {
		.schedule = schedule,
		.task = task,
		.layout = task->layout,
		.turn = segment,
		.len = min_size(each, task->count - start) * task->element,
		.stride = task->count * task->element,
		.in = { WEFT_AREA_IN, start * task->element },
		.out = { WEFT_AREA_OUT, start * task->element },
	};

	schedule->count = 0;
	schedule->scratch = 0;
	schedule->failed = false;
	(task->offloaded ? plan_offloaded : planners[task->kind])(&plan);
	return schedule->failed ? -ENOMEM : 0;
}
