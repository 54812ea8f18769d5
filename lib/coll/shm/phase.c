// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running a group's collectives, or their steps on this node, in its team. */
#include "../group.h"
#include "phase.h"
#include "residence.h"
#include "stall.h"

/* Start a collective of a group on one node, whose ranks are the places. */
inline void weft_team_start(struct team_phase *phase, const void *owner,
			    const struct weft_coll_args *args, uint32_t type,
			    uint32_t op, const char *in, char *out,
			    uint64_t signature)
{
	size_t len = args->count * args->element;
	struct weft_block *blocks = args->blocks;
	bool has_in = args->kind >= WEFT_SCATTER;
	bool has_out = !has_in || args->kind == WEFT_ALLTOALL;

	phase->owner = owner;
	phase->op.args = (struct team_args){
		.kind = args->kind,
		.type = type,
		.op = op,
		.root = args->root,
		.element = args->element,
		.len = len,
		.in = { (char *)in, len, has_in ? blocks : NULL },
		.out = { out, len,
			 has_out && blocks ? blocks + args->layout->size :
					     NULL },
		.signature = signature,
		.pairwise = !weft_coll_args_are_common(args),
		.at_most = args->at_most,
	};
	team_op_start(&phase->op);
}

void weft_team_end(struct team_phase *phase)
{
	phase->owner = NULL;
	if (phase->op.cells.took_slot)
		team_residence_renew(phase);
}

/* Says whether the phase's collective has ended. */
bool weft_team_advance(struct team_phase *phase)
{
	if (!list_empty(&phase->stalled) || phase->group->error)
		return false;
	if (!phase->op.advance(&phase->op)) {
		team_stall_begin(phase);
		return false;
	}
	weft_team_end(phase);
	return true;
}

static void req_start_vote(struct weft_coll_req *req)
{
	struct weft_coll_args vote = { .kind = WEFT_ALLREDUCE,
				       .element = sizeof(*req->vote),
				       .count = TEAM_NR_WAYS };

	req->is_voting = true;
	memcpy(req->vote, req->choice->last, sizeof(req->vote));
	weft_team_start(req->group->only_phase, req, &vote, WEFT_UINT32,
			WEFT_MAX, (char *)req->vote, (char *)req->vote,
			~req->signature);
}

static void req_start_in_team(struct weft_coll_req *req)
{
	struct team_phase *phase = req->group->only_phase;

	weft_team_start(phase, req, &req->args, req->type, req->op, req->in,
			req->out, req->signature);
	/* Leave the copying to the thread, so that the post returns at once. */
	if (req->unattended && phase->op.args.len >= WEFT_URGENT_BYTES)
		team_stall_until_poll(phase);
}

/*
 * For the first unstarted request of a group on one node.  Returns true once it
 * has ended, or is to go on by messages.
 */
bool weft_team_run_request(struct weft_coll_req *req)
{
	struct weft_group *group = req->group;
	struct team_phase *phase = group->only_phase;

	if (!phase->owner && !group->error) {
		req->choice = team_choice_find(&group->team->choices,
					       &req->args);
		if (team_choice_skips_vote(req->choice))
			req_start_in_team(req);
		else
			req_start_vote(req);
	}
	if (phase->owner != req || !weft_team_advance(phase))
		return false;
	if (!req->is_voting)
		return true;
	req->is_voting = false;
	req->way = team_choice_make(req->choice, req->vote);
	/* A thread that must be woken first says little of either way. */
	req->timed_from = req->unattended ? 0 : now_ns();
	if (req->way == TEAM_BY_MESSAGES)
		return true;
	/* A trial that began in a new slot would time page faults. */
	phase->op.cells.step = round_up(phase->op.cells.step, TEAM_SLOTS);
	req_start_in_team(req);
	return weft_team_advance(phase);
}

/* The request has ended, and was timed. */
void weft_team_note_time(const struct weft_coll_req *req)
{
	size_t kib = req->args.count * req->args.element >> 10;

	req->choice->last[req->way] =
		min_size((now_ns() - req->timed_from) / kib + 1, UINT32_MAX);
}

/* Have all earlier segments, of this request and others, ended the phase? */
static bool run_has_turn(const struct weft_segment_run *run, uint32_t phase)
{
	const struct weft_coll_req *req = run->req;

	if (run->segment != req->turns[phase])
		return false;
	for (struct list *node = req->node.prev; node != &req->group->reqs;
	     node = node->prev) {
		const struct weft_coll_req *earlier = weft_coll_req_of(node);

		if (earlier->phases & 1U << phase &&
		    earlier->turns[phase] < earlier->nr_segments)
			return false;
	}
	return true;
}

/* Says whether a WEFT_STEP_LOCAL has ended. */
bool weft_team_run_step(struct weft_segment_run *run,
			const struct weft_step *step, char *from, char *to)
{
	struct weft_coll_req *req = run->req;
	uint32_t index = weft_step_phase(step);
	struct team_phase *phase = &req->group->team->phases[index];

	if (!phase->owner && run_has_turn(run, index)) {
		phase->owner = run;
		phase->op.args = (struct team_args){
			.kind = step->local,
			.type = req->type,
			.op = req->op,
			.root = step->peer,
			.element = req->args.element,
			.len = step->len,
			.in = { from, step->len, NULL },
			.out = { to, step->len, NULL },
			.signature = weft_hash_mix(req->signature,
						   req->sequence),
		};
		team_op_start(&phase->op);
	}
	if (phase->owner != run || !weft_team_advance(phase))
		return false;
	req->turns[index]++;
	weft_group_kick(req->group);
	return true;
}
