// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running a group's collectives, or their steps on this node, in its team. */
#include "../group.h"
#include "phase.h"
#include "stall.h"

/* From this size of a block, the module's one copy beats the segment's two. */
#define SINGLE_COPY_MIN (256UL << 10)

/* For a group on one node.  All members answer alike. */
inline bool weft_team_prefers_messages(const struct weft_coll_args *args)
{
	if (likely(args->count * args->element < SINGLE_COPY_MIN) ||
	    !weft_coll_args_are_common(args) || weft_kind_reduces(args->kind))
		return false;
	/* The segment takes one copy for all readers of the same bytes. */
	return args->layout->size == 2 ||
	       (args->kind != WEFT_BROADCAST && args->kind != WEFT_ALLGATHER);
}

/* Start a collective of a group on one node, whose ranks are the places. */
inline void weft_team_start(struct team_phase *phase, const void *owner,
			    const struct weft_coll_args *args, uint32_t type,
			    uint32_t op, const char *in, char *out,
			    uint64_t signature)
{
	size_t len = args->count * args->element;
	const struct weft_block *blocks = args->blocks;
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
	};
	team_op_start(&phase->op);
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
	phase->owner = NULL;
	return true;
}

/*
 * For the first unstarted request of a group on one node.  One that goes by
 * messages has only a barrier here, in which any disagreement shows.
 */
bool weft_team_run_request(struct weft_coll_req *req)
{
	static const struct weft_coll_args barrier = { .element = 1 };
	struct team_phase *phase = req->group->only_phase;

	if (!phase->owner && !req->group->error) {
		weft_team_start(phase, req,
				weft_team_prefers_messages(&req->args) ?
					&barrier :
					&req->args,
				req->type, req->op, req->in, req->out,
				req->signature);
		if (req->unattended && phase->op.args.len >= WEFT_URGENT_BYTES)
			team_stall_until_poll(phase);
	}
	return phase->owner == req && weft_team_advance(phase);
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
			.in = { from, step->len },
			.out = { to, step->len },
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
