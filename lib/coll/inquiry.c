// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Members that disagree on a count make different schedules, so one may wait
 * for a message that no other sends.  After a second it sends an inquiry to the
 * members that it waits for, and again each time that the wait has doubled.
 *
 * A member that will send nothing more under the tag answers with an empty
 * message that has it.  That follows all the real ones, so it matches only a
 * receive that would never end, and fails it with its wrong signature.
 *
 * An inquiry's tag has the sequence and segment of the receive.  Its data is
 * the signature, with the asker's number for the group in the low bits.
 */
#include "inquiry.h"

#define PATIENCE_NS (1000 * NSEC_PER_MSEC)
#define LOOK_EVERY_NS (100 * NSEC_PER_MSEC)
#define TAG_STEP_MASK \
	((uint64_t)TAG_SEQUENCE_MASK << TAG_SEQUENCE_SHIFT | TAG_SEGMENT_MASK)
#define ANSWER_DATA (UINT64_MAX - 1)

/* A link may not send while it delivers, so an answer waits for progress. */
struct inquiry_answer {
	struct list node;
	struct weft_ep *ep;
	weft_peer_t peer;
	uint64_t tag;
};

/* Ask after each receive since the run's last wait; some may have ended. */
static void run_inquire(const struct weft_segment_run *run)
{
	const struct weft_group *group = run->req->group;
	uint64_t data = (run->req->signature & ~(uint64_t)TAG_NUMBER_MASK) |
			group->number;

	for (size_t i = run->next; i--;) {
		const struct weft_step *step = &run->schedule.steps[i];

		if (step->kind == WEFT_STEP_WAIT)
			break;
		if (step->kind != WEFT_STEP_RECV)
			continue;
		group->groups->nr_inquiries++;
		weft_coll_send_empty(group->ep, group->peers[step->peer],
				     weft_segment_run_tag(run, step->peer) |
					     TAG_INQUIRY,
				     data);
	}
}

static void req_inquire(struct weft_coll_req *req, uint64_t now)
{
	if (!req->seen_at) {
		req->seen_at = now;
		req->patience_ns = PATIENCE_NS;
	}
	if (now - req->seen_at < req->patience_ns)
		return;
	req->patience_ns = 2 * (now - req->seen_at);
	for (unsigned int i = 0; i < req->nr_runs; i++)
		if (req->runs[i].pending)
			run_inquire(&req->runs[i]);
}

/* To be called now and then, while any collective waits. */
void weft_inquiries_send(struct weft_groups *groups)
{
	uint64_t now = now_ns();

	if (now < groups->inquire_at)
		return;
	groups->inquire_at = now + LOOK_EVERY_NS;
	list_for_each(node, &groups->all) {
		struct weft_group *group = container_of(node, struct weft_group,
							node);

		list_for_each(queued, &group->reqs) {
			struct weft_coll_req *req = weft_coll_req_of(queued);

			if (!req->started || group->error || group->joining)
				break;
			if (!req->args.offloaded)
				req_inquire(req, now);
		}
	}
}

/* Is it certain that no more messages will go to @rank under that tag? */
static bool group_sends_no_more(const struct weft_group *group, uint32_t rank,
				const struct weft_envelope *inquiry)
{
	uint64_t sequence = inquiry->tag >> TAG_SEQUENCE_SHIFT;

	list_for_each(node, &group->reqs) {
		const struct weft_coll_req *req = weft_coll_req_of(node);

		if ((req->sequence - sequence) & TAG_SEQUENCE_MASK)
			continue;
		return (req->signature ^ inquiry->data) > TAG_NUMBER_MASK ||
		       weft_schedule_skips_block(&req->args, rank,
						 inquiry->tag &
							 TAG_SEGMENT_MASK);
	}
	/* It has ended, unless it has yet to be posted. */
	return ((group->next_sequence - 1 - sequence) & TAG_SEQUENCE_MASK) <
	       TAG_SEQUENCE_MASK / 2;
}

/* The endpoint that must answer, or NULL if none is to. */
static struct weft_ep *inquiry_answerer(struct weft_groups *groups,
					struct weft_group *group,
					weft_peer_t peer,
					const struct weft_envelope *inquiry)
{
	struct list *eps = &groups->hook.rx->eps;
	uint32_t rank;

	/* The member has left.  Among several, its endpoint is unknown. */
	if (!group)
		return eps->next == eps->prev && !list_empty(eps) ?
			       container_of(eps->next, struct weft_ep, node) :
			       NULL;
	rank = weft_group_rank_of(group, peer);
	if (group->error || group->joining || rank == group->layout.size)
		return NULL;
	return group_sends_no_more(group, rank, inquiry) ? group->ep : NULL;
}

/*
 * Says whether an unmatched message is an inquiry or an answer, and so is to be
 * dropped.  @group may be NULL.  A lost answer is asked for again.
 */
bool weft_inquiry_screen(struct weft_groups *groups, struct weft_group *group,
			 weft_peer_t peer, const struct weft_envelope *env)
{
	struct inquiry_answer *answer;
	struct weft_ep *ep;

	if (env->len || env->tag & TAG_BY_ID)
		return false;
	if ((env->tag & TAG_INQUIRY) != TAG_INQUIRY)
		return !(env->tag & TAG_NOTICE) && env->data == ANSWER_DATA;
	groups->nr_inquiries++;
	ep = inquiry_answerer(groups, group, peer, env);
	answer = ep ? malloc(sizeof(*answer)) : NULL;
	if (!answer)
		return true;
	answer->ep = ep;
	answer->peer = peer;
	answer->tag = (env->data & TAG_NUMBER_MASK) << TAG_NUMBER_SHIFT |
		      (env->tag & TAG_STEP_MASK);
	list_append(&groups->answers, &answer->node);
	weft_coll_hook_alert(&groups->hook);
	return true;
}

void weft_inquiries_answer(struct weft_groups *groups)
{
	list_for_each(node, &groups->answers) {
		struct inquiry_answer *answer =
			container_of(node, struct inquiry_answer, node);

		weft_coll_send_empty(answer->ep, answer->peer, answer->tag,
				     ANSWER_DATA);
	}
	weft_inquiries_drop(groups);
}

/* Forget the answers, whose endpoints and peers may be about to go. */
void weft_inquiries_drop(struct weft_groups *groups)
{
	list_for_each(node, &groups->answers)
		free(container_of(node, struct inquiry_answer, node));
	list_init(&groups->answers);
}
