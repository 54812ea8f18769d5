// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The engine: running schedules. */
#include "group.h"

static void message_ended(struct weft_internal_op *errand,
			  const struct weft_completion *done)
{
	struct weft_strand *strand = container_of(errand, struct weft_strand,
						  errand);
	struct weft_call *call = strand->call;
	struct weft_group *group = call->group;
	int err = done->status;

	strand->pending--;
	weft_group_stir(group);
	if (done->flags & WEFT_RECV && err != -ECANCELED) {
		call->wrote |= strand->fills_out && call->task.in_place;
		if (err == -EMSGSIZE || (!err && done->data != call->signature))
			err = -EDOM;
	}
	if (!err || (err == -ECANCELED && call->stopping))
		return;
	weft_group_fail(group, err, weft_group_rank_of(group, done->peer),
			true);
}

void weft_strands_init(struct weft_call *call)
{
	struct weft_coll_hook *agent = &call->group->groups->agent;

	for (int i = 0; i < WEFT_STRANDS; i++) {
		call->strands[i].call = call;
		call->strands[i].errand =
			(struct weft_internal_op){ agent, message_ended };
		call->strands[i].reply =
			(struct weft_internal_op){ agent, weft_relay_replied };
	}
}

static char *address_of(const struct weft_strand *strand, struct weft_spot spot)
{
	char *const areas[] = {
		[WEFT_AREA_NONE] = NULL,
		[WEFT_AREA_IN] = (char *)strand->call->in,
		[WEFT_AREA_OUT] = strand->call->out,
		[WEFT_AREA_SCRATCH] = strand->scratch,
	};

	return areas[spot.area] ? areas[spot.area] + spot.at : NULL;
}

static uint64_t tag_for(const struct weft_strand *strand, uint32_t receiver)
{
	const struct weft_call *call = strand->call;
	uint64_t tag;

	if (call->role == WEFT_CALL_HELLO)
		return TAG_BY_ID | call->group->id;
	tag = weft_group_tag(call->group, receiver);
	if (call->role == WEFT_CALL_AGREEMENT)
		return tag | TAG_AGREEMENT;
	return tag | (call->task.offloaded ? TAG_OFFLOADED : 0) |
	       (call->sequence & TAG_SEQUENCE_MASK) << TAG_SEQUENCE_SHIFT |
	       (strand->segment & TAG_SEGMENT_MASK);
}

static void post(struct weft_strand *strand, const struct weft_step *step)
{
	struct weft_group *group = strand->call->group;
	bool sends = step->kind == WEFT_STEP_SEND;
	struct iovec iov = { address_of(strand, sends ? step->from : step->to),
			     step->len };
	struct weft_msg msg = {
		.iov = &iov,
		.iov_count = 1,
		.peer = group->peers[step->peer],
		.tag = tag_for(strand, sends ? step->peer : group->rank),
		.data = strand->call->signature,
		.context = &strand->errand,
	};
	int err = sends ? weft_internal_send(group->ep, &msg,
					     WEFT_SPACE_PRIVATE |
						     WEFT_OP_INTERNAL) :
			  weft_internal_recv(group->ep, &msg);

	if (err)
		weft_group_fail(group, err, step->peer, true);
	else
		strand->pending++;
	strand->fills_out |= step->to.area == WEFT_AREA_OUT;
}

static void compute(struct weft_strand *strand, const struct weft_step *step)
{
	struct weft_call *call = strand->call;
	char *to = address_of(strand, step->to);
	const char *from = address_of(strand, step->from);

	call->wrote |= step->to.area == WEFT_AREA_OUT && call->task.in_place;
	if (step->kind == WEFT_STEP_COMBINE)
		weft_combine(to, from, address_of(strand, step->with),
			     step->len / call->task.element, call->type,
			     call->op);
	for (size_t i = 0; i < step->repeat && to != from; i++)
		memcpy(to + i * step->to_stride, from + i * step->from_stride,
		       step->len);
}

/* A provider gets its pieces in the same order on every leader. */
static bool offload(struct weft_strand *strand, const struct weft_step *step)
{
	struct weft_call *call = strand->call;
	struct weft_relay *relay = &call->group->relay;

	if (call->first_piece + strand->segment != relay->next_piece)
		return false;
	relay->next_piece++;
	strand->piece = (struct weft_piece){
		.check = weft_mix(call->signature, call->sequence),
		.kind = call->task.kind,
		.type = call->type,
		.op = call->op,
		.root = step->peer,
		.count = step->len / call->task.element,
		.in = address_of(strand, step->from),
		.out = address_of(strand, step->to),
	};
	weft_relay_start(strand);
	weft_group_stir(call->group);
	return true;
}

static bool is_waiting(struct weft_strand *strand)
{
	int status = strand->in_piece ? load_acquire(strand->piece_status) : 0;

	/* A provider that has been closed has let go. */
	if (strand->in_piece &&
	    (status <= 0 || !strand->call->group->relay.ops)) {
		strand->in_piece = false;
		if (status)
			weft_relay_fail(strand->call, -EHOSTDOWN);
	}
	return strand->pending || strand->in_piece;
}

static bool may_go_on(const struct weft_call *call)
{
	return !call->stopping && !call->group->error;
}

/* Returns true once the segment has ended. */
static bool run(struct weft_strand *strand)
{
	for (; strand->next < strand->schedule.count; strand->next++) {
		const struct weft_step *step =
			&strand->schedule.steps[strand->next];

		if (!may_go_on(strand->call))
			break;
		switch (step->kind) {
		case WEFT_STEP_SEND:
		case WEFT_STEP_RECV:
			post(strand, step);
			break;
		case WEFT_STEP_WAIT:
			if (is_waiting(strand))
				return false;
			break;
		case WEFT_STEP_OFFLOAD:
			if (!offload(strand, step))
				return false;
			break;
		default:
			compute(strand, step);
		}
	}
	return !is_waiting(strand);
}

static int begin(struct weft_strand *strand)
{
	struct weft_call *call = strand->call;

	strand->busy = true;
	strand->next = 0;
	strand->fills_out = false;
	strand->segment = call->next_segment++;
	if (call->role == WEFT_CALL_ENGAGE) {
		strand->schedule.count = 0;
		strand->piece = (struct weft_piece){};
		if (call->group->relay.public.leaders)
			weft_relay_start(strand);
		return 0;
	}
	if (weft_schedule_make(&strand->schedule, &call->task, strand->segment))
		return -ENOMEM;
	if (strand->schedule.scratch <= strand->scratch_size)
		return 0;
	free(strand->scratch);
	strand->scratch = malloc(strand->schedule.scratch);
	strand->scratch_size = strand->scratch ? strand->schedule.scratch : 0;
	return strand->scratch ? 0 : -ENOMEM;
}

/* Returns true once the call has ended. */
bool weft_call_advance(struct weft_call *call)
{
	bool busy = false;

	for (int i = 0; i < WEFT_STRANDS; i++) {
		struct weft_strand *strand = &call->strands[i];

		while (!strand->busy || run(strand)) {
			strand->busy = false;
			if (!may_go_on(call) ||
			    call->next_segment == call->nr_segments)
				break;
			if (begin(strand))
				weft_group_fail(call->group, -ENOMEM,
						call->group->rank, true);
		}
		busy |= strand->busy;
	}
	/* After a failure, it ends only once it has been given the error. */
	return !busy && (call->stopping || !call->group->error);
}
