// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A request's life: its place in its group's queue, its start and its end. */
#include "group.h"
#include "reduce.h"
#include "shm/phase.h"

/* Requests kept for reuse, whose scratch then needs no faults or new pins. */
#define SPARE_MAX 2
/* Collectives of one group that run at once. */
#define ACTIVE_MAX 4

static struct weft_coll_req *req_alloc(struct weft_groups *groups)
{
	struct weft_coll_req *req;

	if (!groups->nr_spare)
		return calloc(1, sizeof(*req));
	req = weft_coll_req_of(groups->spare.prev);
	list_del(&req->node);
	groups->nr_spare--;
	memset(req, 0, offsetof(struct weft_coll_req, runs));
	return req;
}

static void req_destroy(struct weft_coll_req *req)
{
	weft_segment_runs_free(req);
	free(req);
}

/* The request must be in no list. */
void weft_coll_req_free(struct weft_coll_req *req)
{
	struct weft_groups *groups = req->group->groups;

	weft_coll_args_free(&req->args);
	free(req->gathered);
	free(req->scaled);
	if (req->result)
		free(req->out);
	if (groups->nr_spare == SPARE_MAX) {
		req_destroy(req);
		return;
	}
	list_append(&groups->spare, &req->node);
	groups->nr_spare++;
}

void weft_coll_reqs_free_spare(struct weft_groups *groups)
{
	list_for_each(node, &groups->spare)
		req_destroy(weft_coll_req_of(node));
}

/*
 * A sum of fp16 can overflow where the average would not.  So a copy of the
 * input is first divided by a power of two, which rounds only tiny values.
 */
static int req_begin_average(struct weft_coll_req *req)
{
	size_t count = weft_coll_args_span(&req->args, false);
	uint32_t size = req->args.layout->size, scale = 1;

	req->op = WEFT_SUM;
	req->divisor = size;
	if (req->type != WEFT_FP16 || !count)
		return 0;
	while (scale < size)
		scale *= 2;
	req->scaled = malloc(count * req->args.element);
	if (!req->scaled)
		return -ENOMEM;
	weft_divide(req->scaled, req->in, count, req->type, scale);
	req->in = req->scaled;
	req->divisor /= scale;
	return 0;
}

/* Turn what the steps have left in the output into the program's result. */
static void req_finish_result(struct weft_coll_req *req)
{
	size_t count = weft_coll_args_span(&req->args, true);

	if (req->divisor)
		weft_divide(req->out, req->out, count, req->type, req->divisor);
	if (req->result)
		memcpy(req->result, req->out, count * req->args.element);
}

static int req_set_args(struct weft_coll_req *req, const struct weft_coll *coll,
			const struct weft_block_lists *lists)
{
	struct weft_group *group = req->group;
	struct weft_coll_args *args = &req->args;
	uint32_t type = coll->kind == WEFT_BARRIER ? 0 : coll->type;
	int err = weft_coll_args_init(args, &group->layout, group->rank, coll,
				      lists);

	if (err)
		return err;
	req->type = weft_type_real(type);
	req->op = weft_kind_reduces(coll->kind) ? coll->op : 0;
	req->signature = weft_coll_args_signature(args, coll,
						  group->next_sequence);
	req->in = weft_coll_args_input(args, coll);
	req->out = coll->out;
	if (weft_coll_args_defer_result(args)) {
		req->result = coll->out;
		req->out = calloc(weft_coll_args_span(args, true),
				  args->element);
		if (!req->out)
			return -ENOMEM;
	}
	return req->op == WEFT_AVG ? req_begin_average(req) : 0;
}

/* @lists is NULL for equal counts. */
int weft_coll_req_create(struct weft_group *group, const struct weft_coll *coll,
			 const struct weft_block_lists *lists,
			 struct weft_coll_req **out)
{
	struct weft_coll_req *req = req_alloc(group->groups);
	int err;

	if (!req)
		return -ENOMEM;
	req->group = group;
	err = req_set_args(req, coll, lists);
	if (err)
		weft_coll_req_free(req);
	else
		*out = req;
	return err;
}

/*
 * Queue one of the group's own requests.  The other members will wait for it,
 * so without memory the whole group fails.
 */
struct weft_coll_req *
weft_coll_req_queue(struct weft_group *group, const struct weft_coll *coll,
		    void (*on_end)(struct weft_coll_req *req))
{
	struct weft_coll_req *req;

	if (group->error || weft_coll_req_create(group, coll, NULL, &req)) {
		weft_group_fail(group, -ENOMEM, group->rank, true);
		return NULL;
	}
	req->on_end = on_end;
	req->sequence = group->next_sequence++;
	list_append(&group->reqs, &req->node);
	weft_group_kick(group);
	return req;
}

/* Queue an allgather of @size bytes from each member, into req->gathered. */
struct weft_coll_req *
weft_coll_req_allgather(struct weft_group *group, const void *own, size_t size,
			void (*on_end)(struct weft_coll_req *req))
{
	struct weft_coll coll = { .kind = WEFT_ALLGATHER,
				  .type = WEFT_UINT8,
				  .count = size,
				  .out = calloc(group->layout.size, size) };
	struct weft_coll_req *req =
		coll.out ? weft_coll_req_queue(group, &coll, on_end) : NULL;

	if (!req) {
		free(coll.out);
		weft_group_fail(group, -ENOMEM, group->rank, true);
		return NULL;
	}
	req->gathered = coll.out;
	memcpy(req->out + group->rank * size, own, size);
	return req;
}

void weft_coll_req_stop(struct weft_coll_req *req, int status)
{
	req->stopping = true;
	req->status = status;
	for (unsigned int i = 0; i < req->nr_runs; i++) {
		if (!req->runs[i].pending)
			continue;
		weft_internal_cancel(&req->runs[i].internal);
		weft_internal_cancel(&req->runs[i].reply);
	}
}

static bool req_is_offloadable(const struct weft_coll_req *req)
{
	return req->user && req->args.kind <= WEFT_ALLREDUCE;
}

/* Returns false if the request must wait, and with it those behind it. */
static bool req_start(struct weft_coll_req *req)
{
	struct weft_offload_state *state = &req->group->offload;

	if (req->check)
		return false;
	if (req->group->only_phase) {
		if (!weft_team_run_request(req))
			return false;
		req->started = req->way == TEAM_BY_SLOTS;
		if (req->started)
			return true;
	}
	req->args.shared = req->group->has_teams;
	if (req_is_offloadable(req)) {
		if (state->must_fall_back &&
		    state->phase != WEFT_OFFLOAD_FELL_BACK)
			return false;
		req->args.offloaded = state->phase == WEFT_OFFLOAD_ON;
		if (!req->args.offloaded && req->sequence < state->redo_from)
			weft_coll_req_stop(req, -EHOSTDOWN);
	}
	req->started = true;
	req->next_segment = 0;
	req->nr_segments = weft_schedule_nr_segments(&req->args);
	if (weft_segment_runs_init(req, weft_schedule_nr_runs(&req->args)))
		weft_group_fail(req->group, -ENOMEM, req->group->rank, true);
	req->first_piece = state->pieces;
	if (req->args.offloaded)
		state->pieces += req->nr_segments;
	return true;
}

/*
 * The request has let go of a provider that failed.  It starts again once the
 * members have agreed on which requests can be redone.
 */
static void req_reset(struct weft_coll_req *req)
{
	struct weft_offload_state *state = &req->group->offload;

	if (req->input_lost && req->sequence >= state->redo_from)
		state->redo_from = req->sequence + 1;
	req->args.offloaded = false;
	req->started = false;
	req->stopping = false;
	req->status = 0;
}

static void req_complete(struct weft_coll_req *req)
{
	struct weft_group *group = req->group;

	if (req->timed_from)
		weft_team_note_time(req);
	if (req->args.offloaded && !req->status) {
		weft_device_count(weft_device_of(group->ep->rx),
				  WEFT_C_COLL_OFFLOADED, 1);
		if (req->sequence >= group->offload.redo_from)
			group->offload.redo_from = req->sequence + 1;
	}
	if ((req->divisor || req->result) && !req->status)
		req_finish_result(req);
	if (req->user) {
		weft_op_finish(group->ep->cq, req->user, req->status);
		group->nr_posted--;
		group->nr_unattended -= req->unattended;
	} else if (req->on_end) {
		req->on_end(req);
	}
	weft_coll_req_free(req);
}

void weft_coll_reqs_advance(struct weft_group *group)
{
	struct weft_coll_req *req = group->agreement;
	struct list *node = group->reqs.next;
	int active = 0;

	if (req && (req->started || req_start(req)) &&
	    weft_segment_runs_advance(req)) {
		group->agreement = NULL;
		req_complete(req);
	}
	while (node != &group->reqs && (active < ACTIVE_MAX || group->error)) {
		req = weft_coll_req_of(node);
		node = node->next;
		active++;
		if (!req->started && !req->stopping && !req_start(req)) {
			/* Later requests must still let go of the provider. */
			if (group->offload.phase != WEFT_OFFLOAD_STOPPING)
				break;
		} else if (!weft_segment_runs_advance(req)) {
			continue;
		} else if (req->args.offloaded && req->stopping &&
			   !group->error) {
			req_reset(req);
		} else if (!req->check) {
			list_del(&req->node);
			req_complete(req);
			active--;
		}
	}
}
