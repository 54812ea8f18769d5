// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A call's life: its place in its group's queue, its way, and its end. */
#include "group.h"

/*
 * So many calls keep their memory, which then needs no faults and no new pins.
 */
#define SPARE_MAX 2
/* Collectives of one group that run at once. */
#define WEFT_CALLS_ACTIVE 4

static struct weft_call *allocate(struct weft_groups *groups)
{
	struct weft_call *call;

	if (!groups->nr_spare)
		return calloc(1, sizeof(*call));
	call = weft_call_of(groups->spare.prev);
	list_del(&call->node);
	groups->nr_spare--;
	memset(call, 0, offsetof(struct weft_call, strands));
	return call;
}

static void destroy(struct weft_call *call)
{
	for (int i = 0; i < WEFT_STRANDS; i++) {
		free(call->strands[i].schedule.steps);
		free(call->strands[i].scratch);
	}
	free(call);
}

/* It is in no list. */
void weft_call_free(struct weft_call *call)
{
	struct weft_groups *groups = call->group->groups;

	free(call->extra);
	if (groups->nr_spare == SPARE_MAX) {
		destroy(call);
		return;
	}
	list_append(&groups->spare, &call->node);
	groups->nr_spare++;
}

void weft_calls_free_spare(struct weft_groups *groups)
{
	list_for_each(node, &groups->spare)
		destroy(weft_call_of(node));
}

static void take_buffers(struct weft_call *call, const struct weft_coll *coll)
{
	struct weft_task *task = &call->task;
	bool gathers = coll->kind == WEFT_GATHER ||
		       coll->kind == WEFT_ALLGATHER;

	call->in = coll->in;
	call->out = coll->out;
	if (coll->kind == WEFT_SCATTER) {
		task->in_place = !coll->out && task->rank == task->root;
	} else if (coll->kind == WEFT_BROADCAST) {
		call->in = coll->out;
	} else if (!coll->in || coll->in == coll->out) {
		task->in_place = true;
		call->in = coll->in ?: call->out;
		if (gathers && !coll->in && task->count)
			call->in += task->rank * task->count * task->element;
	}
}

/*
 * Only the fields that its kind has count, so that members may leave the rest.
 */
struct weft_call *weft_call_create(struct weft_group *group,
				   const struct weft_coll *coll)
{
	struct weft_call *call = allocate(group->groups);
	bool has_data = coll->kind != WEFT_BARRIER;

	if (!call)
		return NULL;
	call->group = group;
	call->type = has_data ? coll->type : 0;
	call->op = weft_kind_reduces(coll->kind) ? coll->op : 0;
	call->task = (struct weft_task){
		.layout = &group->layout,
		.rank = group->rank,
		.kind = coll->kind,
		.root = weft_kind_has_root(coll->kind) ? coll->root : 0,
		.element = weft_type_size(call->type),
		.count = has_data ? coll->count : 0,
	};
	call->signature = weft_mix(weft_mix(0, call->task.count),
				   (uint64_t)call->task.root << 32 |
					   coll->kind << 16 | call->type << 8 |
					   call->op);
	take_buffers(call, coll);
	weft_strands_init(call);
	return call;
}

/* The others are waiting for it, so without memory the group fails. */
struct weft_call *weft_call_queue(struct weft_group *group,
				  const struct weft_coll *coll,
				  void (*then)(struct weft_call *call))
{
	struct weft_call *call = group->error ? NULL :
						weft_call_create(group, coll);

	if (!call) {
		weft_group_fail(group, -ENOMEM, group->rank, true);
		return NULL;
	}
	call->then = then;
	call->sequence = group->next_sequence++;
	list_append(&group->calls, &call->node);
	weft_group_stir(group);
	return call;
}

/*
 * Queue an allgather of one record for each member, which the call then owns.
 */
struct weft_call *weft_call_share(struct weft_group *group, const void *own,
				  size_t size,
				  void (*then)(struct weft_call *call))
{
	struct weft_coll coll = { .kind = WEFT_ALLGATHER,
				  .type = WEFT_UINT8,
				  .count = size,
				  .out = calloc(group->layout.size, size) };
	struct weft_call *call = coll.out ?
					 weft_call_queue(group, &coll, then) :
					 NULL;

	if (!call) {
		free(coll.out);
		weft_group_fail(group, -ENOMEM, group->rank, true);
		return NULL;
	}
	call->extra = coll.out;
	memcpy(call->out + group->rank * size, own, size);
	return call;
}

void weft_call_stop(struct weft_call *call, int status)
{
	call->stopping = true;
	call->status = status;
	for (int i = 0; i < WEFT_STRANDS; i++) {
		if (!call->strands[i].pending)
			continue;
		weft_internal_cancel(&call->strands[i].errand);
		weft_internal_cancel(&call->strands[i].reply);
	}
}

static bool is_offloadable(const struct weft_call *call)
{
	return call->user && call->task.kind <= WEFT_ALLREDUCE;
}

/* Returns false if it must wait, and with it those behind it. */
static bool start(struct weft_call *call)
{
	struct weft_relay *relay = &call->group->relay;

	if (call->check)
		return false;
	if (is_offloadable(call)) {
		if (relay->wanted_off && relay->state != WEFT_OFFLOAD_FELL_BACK)
			return false;
		call->task.offloaded = relay->state == WEFT_OFFLOAD_ON;
		if (!call->task.offloaded && call->sequence < relay->doomed)
			weft_call_stop(call, -EHOSTDOWN);
	}
	call->started = true;
	call->next_segment = 0;
	call->nr_segments = weft_task_segments(&call->task);
	call->first_piece = relay->pieces;
	if (call->task.offloaded)
		relay->pieces += call->nr_segments;
	return true;
}

/*
 * It has let go of a provider that failed, and waits for its members' verdict.
 */
static void start_over(struct weft_call *call)
{
	struct weft_relay *relay = &call->group->relay;

	if (call->wrote && call->sequence >= relay->doomed)
		relay->doomed = call->sequence + 1;
	call->task.offloaded = false;
	call->started = false;
	call->stopping = false;
	call->status = 0;
}

static void end(struct weft_call *call)
{
	struct weft_group *group = call->group;

	if (call->task.offloaded && !call->status) {
		weft_device_count(weft_device_of(group->ep->rx),
				  WEFT_C_COLL_OFFLOADED, 1);
		if (call->sequence >= group->relay.doomed)
			group->relay.doomed = call->sequence + 1;
	}
	if (call->user) {
		weft_op_finish(group->ep->cq, call->user, call->status);
		group->nr_posted--;
		group->nr_unattended -= call->needs_deputy;
	} else if (call->then) {
		call->then(call);
	}
	weft_call_free(call);
}

void weft_calls_advance(struct weft_group *group)
{
	struct weft_call *call = group->agreement;
	struct list *node = group->calls.next;
	int active = 0;

	if (call && (call->started || start(call)) && weft_call_advance(call)) {
		group->agreement = NULL;
		end(call);
	}
	while (node != &group->calls &&
	       (active < WEFT_CALLS_ACTIVE || group->error)) {
		call = weft_call_of(node);
		node = node->next;
		active++;
		if (!call->started && !call->stopping && !start(call)) {
			/*
			 * Those that the provider had must still let go of it.
			 */
			if (group->relay.state != WEFT_OFFLOAD_STOPPING)
				break;
		} else if (!weft_call_advance(call)) {
			continue;
		} else if (call->task.offloaded && call->stopping &&
			   !group->error) {
			start_over(call);
		} else if (!call->check) {
			list_del(&call->node);
			end(call);
			active--;
		}
	}
}
