// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Writing steps, and the subgroups that they are written for. */
#include <stdlib.h>

#include "plan.h"

#define SCRATCH_ALIGN 64
/* Past this, the copies of eager messages cost more than a round trip. */
#define SPLIT_MAX (32UL << 10)

/* The segment's part of a rank's block, in the input or the output. */
struct block_part plan_block(const struct plan *plan, enum weft_area area,
			     uint32_t rank)
{
	const struct weft_coll_args *args = plan->args;
	struct weft_block block =
		weft_coll_args_block(args, area == WEFT_AREA_OUT, rank);
	size_t start = min_size(plan->start, block.count);

	return (struct block_part){
		{ area, (block.offset + start) * args->element },
		min_size(plan->len, (block.count - start) * args->element)
	};
}

struct weft_buf_ref plan_scratch(struct plan *plan, size_t len)
{
	struct weft_buf_ref ref = { WEFT_AREA_SCRATCH, plan->scratch };

	plan->scratch += len + -len % SCRATCH_ALIGN;
	plan->schedule->scratch = max_size(plan->schedule->scratch,
					   plan->scratch);
	return ref;
}

void plan_step(struct plan *plan, struct weft_step step)
{
	struct weft_schedule *schedule = plan->schedule;

	if (schedule->count == schedule->room) {
		size_t room = 2 * schedule->room + 8;
		void *steps = reallocarray(schedule->steps, room, sizeof(step));

		if (!steps) {
			schedule->failed = true;
			return;
		}
		schedule->steps = steps;
		schedule->room = room;
	}
	schedule->steps[schedule->count++] = step;
}

/*
 * An eager send ends at once, and a rendezvous only after a round trip.  So a
 * short message to another node goes as several eager ones, if the collective
 * has no other segment to fill that time.
 */
static bool plan_splits_message(const struct plan *plan, uint32_t rank,
				size_t len)
{
	const struct weft_layout *layout = plan->layout;

	return len <= SPLIT_MAX && plan->args->kind <= WEFT_ALLREDUCE &&
	       plan->len == plan->stride &&
	       layout->node[rank] != layout->node[plan->args->rank];
}

void plan_message(struct plan *plan, bool send, uint32_t rank,
		  struct weft_buf_ref buf, size_t len)
{
	size_t most = plan_splits_message(plan, rank, len) ? WEFT_INJECT_MAX :
							     len;
	struct weft_step step = { .peer = rank };

	step.kind = send ? WEFT_STEP_SEND : WEFT_STEP_RECV;
	do {
		step.len = min_size(len, most);
		*(send ? &step.from : &step.to) = buf;
		plan_step(plan, step);
		buf = buf_ref_add(buf, step.len);
		len -= step.len;
	} while (len);
}

void plan_wait(struct plan *plan)
{
	plan_step(plan, (struct weft_step){ .kind = WEFT_STEP_WAIT });
}

void plan_copy_strided(struct plan *plan, struct weft_buf_ref to,
		       size_t to_stride, struct weft_buf_ref from,
		       size_t from_stride, size_t len, size_t repeat)
{
	if (len)
		plan_step(plan,
			  (struct weft_step){ .kind = WEFT_STEP_COPY,
					      .len = len,
					      .to = to,
					      .from = from,
					      .repeat = repeat,
					      .to_stride = to_stride,
					      .from_stride = from_stride });
}

void plan_copy(struct plan *plan, struct weft_buf_ref to,
	       struct weft_buf_ref from, size_t len)
{
	if (to.area && (to.area != from.area || to.offset != from.offset))
		plan_copy_strided(plan, to, 0, from, 0, len, 1);
}

void plan_combine(struct plan *plan, struct weft_buf_ref to,
		  struct weft_buf_ref left, struct weft_buf_ref right,
		  size_t len)
{
	if (len)
		plan_step(plan, (struct weft_step){ .kind = WEFT_STEP_COMBINE,
						    .len = len,
						    .to = to,
						    .from = left,
						    .with = right });
}

/*
 * A root leads its node.  Elsewhere the leader rotates with the segment, which
 * shares out the work.  A provider always has the lowest rank as leader.
 */
static uint32_t leader_place(const struct plan *plan, uint32_t node)
{
	const struct weft_layout *layout = plan->layout;
	const struct weft_coll_args *args = plan->args;

	if (args->offloaded)
		return 0;
	if (weft_kind_has_root(args->kind) && layout->node[args->root] == node)
		return layout->position[args->root] - layout->first[node];
	return plan->turn % weft_layout_width(layout, node);
}

/* Have the node's team do a collective whose root is the leader. */
void plan_local(const struct subgroup *local, uint32_t kind,
		struct weft_buf_ref to, struct weft_buf_ref from, size_t len)
{
	struct weft_step step = { .kind = WEFT_STEP_LOCAL,
				  .peer = local->shift,
				  .local = kind,
				  .len = len,
				  .to = to,
				  .from = from };

	plan_step(local->plan, step);
	local->plan->schedule->phases |= 1U << weft_step_phase(&step);
}

struct subgroup subgroup_local(struct plan *plan)
{
	const struct weft_layout *layout = plan->layout;
	uint32_t rank = plan->args->rank, node = layout->node[rank];
	uint32_t size = weft_layout_width(layout, node),
		 shift = leader_place(plan, node);
	uint32_t place = layout->position[rank] - layout->first[node];

	return (struct subgroup){ plan,	 size, (place + size - shift) % size,
				  shift, true, false };
}

struct subgroup subgroup_leaders(struct plan *plan)
{
	const struct weft_layout *layout = plan->layout;
	uint32_t size = layout->nr_nodes,
		 shift = layout->node[plan->args->root];

	return (struct subgroup){
		plan,
		size,
		(layout->node[plan->args->rank] + size - shift) % size,
		shift,
		false,
		false
	};
}

/*
 * The leaders but the root's, in an order that rotates with the segment.  In
 * the root's node, the member's index is of no use.
 */
struct subgroup subgroup_relays(struct plan *plan)
{
	struct subgroup sub = subgroup_leaders(plan);

	sub.size--;
	sub.me += sub.size - 1;
	sub.shift = 0;
	sub.skips_root = true;
	subgroup_rotate(&sub, plan->turn);
	return sub;
}

/* Give index 0 to the member that has index @by. */
void subgroup_rotate(struct subgroup *sub, size_t by)
{
	by %= sub->size;
	sub->shift = (sub->shift + by) % sub->size;
	sub->me = (sub->me + sub->size - by) % sub->size;
}

uint32_t subgroup_rank(const struct subgroup *sub, uint32_t index)
{
	const struct weft_layout *layout = sub->plan->layout;
	uint32_t node = layout->node[sub->plan->args->rank];

	index = (index + sub->shift) % sub->size;
	if (sub->is_local)
		return layout->ranks[layout->first[node] + index];
	if (sub->skips_root)
		index = (layout->node[sub->plan->args->root] + 1 + index) %
			layout->nr_nodes;
	return layout
		->ranks[layout->first[index] + leader_place(sub->plan, index)];
}
