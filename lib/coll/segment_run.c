// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running the schedules of a request's segments, several at a time. */
#include "group.h"
#include "shm/phase.h"

static bool run_got_expected(const struct weft_segment_run *run,
			     const struct weft_completion *done)
{
	return done->data == run->req->signature &&
	       (done->len == run->schedule.steps[done->label].len ||
		run->req->args.at_most);
}

static void run_message_done(struct weft_internal_op *internal,
			     const struct weft_completion *done)
{
	struct weft_segment_run *run =
		container_of(internal, struct weft_segment_run, internal);
	struct weft_coll_req *req = run->req;
	struct weft_group *group = req->group;
	int err = done->status;

	run->pending--;
	weft_group_kick(group);
	if (done->flags & WEFT_RECV && err != -ECANCELED) {
		req->input_lost |= run->fills_out && req->args.in_place;
		if (err == -EMSGSIZE || (!err && !run_got_expected(run, done)))
			err = -EDOM;
	}
	if (!err || (err == -ECANCELED && req->stopping))
		return;
	weft_group_fail(group, err, weft_group_rank_of(group, done->peer),
			true);
}

void weft_segment_runs_free(struct weft_coll_req *req)
{
	for (unsigned int i = 0; i < req->runs_room; i++) {
		free(req->runs[i].schedule.steps);
		free(req->runs[i].scratch);
	}
	free(req->runs);
}

/* No run of the request may be busy. */
int weft_segment_runs_init(struct weft_coll_req *req, unsigned int count)
{
	struct weft_coll_hook *hook = &req->group->groups->hook;

	if (count > req->runs_room) {
		struct weft_segment_run *runs = calloc(count, sizeof(*runs));

		if (!runs)
			return -ENOMEM;
		weft_segment_runs_free(req);
		req->runs = runs;
		req->runs_room = count;
	}
	req->nr_runs = count;
	for (unsigned int i = 0; i < count; i++) {
		req->runs[i].req = req;
		req->runs[i].internal =
			(struct weft_internal_op){ hook, run_message_done };
		req->runs[i].reply = (struct weft_internal_op){
			hook, weft_offload_message_done
		};
	}
	return 0;
}

static char *run_address(const struct weft_segment_run *run,
			 struct weft_buf_ref ref)
{
	char *const areas[] = {
		[WEFT_AREA_NONE] = NULL,
		[WEFT_AREA_IN] = (char *)run->req->in,
		[WEFT_AREA_OUT] = run->req->out,
		[WEFT_AREA_SCRATCH] = run->scratch,
	};

	return areas[ref.area] ? areas[ref.area] + ref.offset : NULL;
}

/* The tag of the segment's messages to the member with rank @receiver. */
uint64_t weft_segment_run_tag(const struct weft_segment_run *run,
			      uint32_t receiver)
{
	const struct weft_coll_req *req = run->req;
	uint64_t tag;

	if (req->role == WEFT_REQ_HELLO)
		return TAG_BY_ID | req->group->id;
	tag = weft_group_tag(req->group, receiver);
	if (req->role == WEFT_REQ_AGREEMENT)
		return tag | TAG_AGREEMENT;
	return tag | (req->args.offloaded ? TAG_OFFLOADED : 0) |
	       (req->sequence & TAG_SEQUENCE_MASK) << TAG_SEQUENCE_SHIFT |
	       (run->segment & TAG_SEGMENT_MASK);
}

/* Sends in a row share one doorbell. */
static uint32_t run_send_flags(const struct weft_segment_run *run)
{
	bool more = run->next + 1 < run->schedule.count &&
		    run->schedule.steps[run->next + 1].kind == WEFT_STEP_SEND;

	return WEFT_SPACE_PRIVATE | WEFT_OP_INTERNAL | WEFT_BUFFERED |
	       (more ? WEFT_MORE : 0);
}

static void run_post_message(struct weft_segment_run *run,
			     const struct weft_step *step)
{
	struct weft_group *group = run->req->group;
	bool sends = step->kind == WEFT_STEP_SEND;
	struct iovec iov = { run_address(run, sends ? step->from : step->to),
			     step->len };
	struct weft_msg msg = {
		.iov = &iov,
		.iov_count = 1,
		.peer = group->peers[step->peer],
		.tag = weft_segment_run_tag(run,
					    sends ? step->peer : group->rank),
		.data = run->req->signature,
		.context = &run->internal,
		.label = run->next,
	};
	int err = sends ? weft_internal_send(group->ep, &msg,
					     run_send_flags(run)) :
			  weft_internal_recv(group->ep, &msg);

	if (err)
		weft_group_fail(group, err, step->peer, true);
	else
		run->pending++;
	run->fills_out |= step->to.area == WEFT_AREA_OUT;
}

static void run_compute(struct weft_segment_run *run,
			const struct weft_step *step)
{
	struct weft_coll_req *req = run->req;
	char *to = run_address(run, step->to);
	const char *from = run_address(run, step->from);

	req->input_lost |= step->to.area == WEFT_AREA_OUT && req->args.in_place;
	if (step->kind == WEFT_STEP_COMBINE)
		weft_combine(to, from, run_address(run, step->with),
			     step->len / req->args.element, req->type, req->op);
	for (size_t i = 0; i < step->repeat && to != from; i++)
		memcpy(to + i * step->to_stride, from + i * step->from_stride,
		       step->len);
}

/*
 * Returns false while an earlier piece has not started, since a provider must
 * get its pieces in the same order on every leader.
 */
static bool run_offload(struct weft_segment_run *run,
			const struct weft_step *step)
{
	struct weft_coll_req *req = run->req;
	struct weft_offload_state *state = &req->group->offload;

	if (req->first_piece + run->segment != state->next_piece)
		return false;
	state->next_piece++;
	run->piece = (struct weft_piece){
		.check = weft_hash_mix(req->signature, req->sequence),
		.kind = req->args.kind,
		.type = req->type,
		.op = req->op,
		.root = step->peer,
		.count = step->len / req->args.element,
		.in = run_address(run, step->from),
		.out = run_address(run, step->to),
	};
	weft_offload_start(run);
	weft_group_kick(req->group);
	return true;
}

static bool run_is_waiting(struct weft_segment_run *run)
{
	int status = run->in_piece ? load_acquire(run->piece_status) : 0;

	/* A closed provider ends no piece, so stop waiting for it. */
	if (run->in_piece && (status <= 0 || !run->req->group->offload.ops)) {
		run->in_piece = false;
		if (status)
			weft_offload_fail(run->req, -EHOSTDOWN);
	}
	return run->pending || run->in_piece;
}

static bool req_may_continue(const struct weft_coll_req *req)
{
	return !req->stopping && !req->group->error;
}

/* Returns true once the segment has ended. */
static bool run_steps(struct weft_segment_run *run)
{
	for (; run->next < run->schedule.count; run->next++) {
		const struct weft_step *step = &run->schedule.steps[run->next];

		if (!req_may_continue(run->req))
			break;
		switch (step->kind) {
		case WEFT_STEP_SEND:
		case WEFT_STEP_RECV:
			run_post_message(run, step);
			break;
		case WEFT_STEP_WAIT:
			if (run_is_waiting(run))
				return false;
			break;
		case WEFT_STEP_OFFLOAD:
			if (!run_offload(run, step))
				return false;
			break;
		case WEFT_STEP_LOCAL:
			if (!weft_team_run_step(run, step,
						run_address(run, step->from),
						run_address(run, step->to)))
				return false;
			break;
		default:
			run_compute(run, step);
		}
	}
	return !run_is_waiting(run);
}

/* A loop repeats its collective, and gets the same spare request each time. */
static int run_make_schedule(struct weft_segment_run *run)
{
	const struct weft_coll_req *req = run->req;
	const struct weft_coll_args *args = &req->args;
	uint64_t key = weft_hash_mix(req->signature, req->group->id);
	int err;

	key = weft_hash_mix(key, (uint64_t)args->rank << 3 | args->shared << 2 |
					 args->offloaded << 1 | args->in_place);
	key = weft_hash_mix(key, run->segment);
	if (key == run->made_for && !args->uneven)
		return 0;
	err = weft_schedule_make(&run->schedule, args, run->segment);
	run->made_for = err ? 0 : key;
	return err;
}

static int run_begin(struct weft_segment_run *run)
{
	struct weft_coll_req *req = run->req;

	run->busy = true;
	run->next = 0;
	run->fills_out = false;
	run->segment = req->next_segment++;
	if (req->role == WEFT_REQ_ENGAGE) {
		run->schedule.count = 0;
		run->made_for = 0;
		run->piece = (struct weft_piece){};
		if (req->group->offload.public.leaders)
			weft_offload_start(run);
		return 0;
	}
	if (run_make_schedule(run))
		return -ENOMEM;
	req->phases = run->schedule.phases;
	if (run->schedule.scratch <= run->scratch_size)
		return 0;
	free(run->scratch);
	run->scratch = malloc(run->schedule.scratch);
	run->scratch_size = run->scratch ? run->schedule.scratch : 0;
	return run->scratch ? 0 : -ENOMEM;
}

/* Returns true once the request has ended. */
bool weft_segment_runs_advance(struct weft_coll_req *req)
{
	bool busy = false;

	for (unsigned int i = 0; i < req->nr_runs; i++) {
		struct weft_segment_run *run = &req->runs[i];

		while (!run->busy || run_steps(run)) {
			run->busy = false;
			if (!req_may_continue(req) ||
			    req->next_segment == req->nr_segments)
				break;
			if (run_begin(run))
				weft_group_fail(req->group, -ENOMEM,
						req->group->rank, true);
		}
		busy |= run->busy;
	}
	/* In a failed group, wait until group_abort() has set the status. */
	return !busy && (req->stopping || !req->group->error);
}
