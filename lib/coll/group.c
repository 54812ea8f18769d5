// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A group's life and failure, and the hook that drives a context's groups. */
#include <search.h>
#include <stdio.h>

#include "../api/progress_thread.h"
#include "group.h"
#include "inquiry.h"
#include "shm/stall.h"

#define POLLS_PER_CLOCK 64

#define group_of(n, member) container_of(n, struct weft_group, member)

static struct weft_groups *groups_of(struct weft_coll_hook *hook)
{
	return container_of(hook, struct weft_groups, hook);
}

/* Have the next progress look at the group. */
void weft_group_kick(struct weft_group *group)
{
	if (list_empty(&group->kicked))
		list_append(&group->groups->kicked, &group->kicked);
}

/* Make what progress is possible before returning to the program. */
void weft_group_run(struct weft_group *group)
{
	struct weft_coll_hook *hook = &group->groups->hook;

	weft_group_kick(group);
	weft_coll_hook_alert(hook);
	weft_coll_hook_run(hook);
}

/*
 * Only the first failure counts.  This is safe inside a link, since stopping
 * the requests is left to group_progress().
 */
void weft_group_fail(struct weft_group *group, int error, uint32_t culprit,
		     bool announce)
{
	if (group->error)
		return;
	group->error = error;
	group->culprit = culprit;
	/* A leaving member must not fail collectives that others are ending. */
	group->announce = announce && !group->leaving;
	snprintf(group->reason, sizeof(group->reason), "rank %u: %s", culprit,
		 weft_strerror(error));
	weft_group_kick(group);
}

/* A message with no payload and no completion, which may be lost. */
void weft_coll_send_empty(struct weft_ep *ep, weft_peer_t peer, uint64_t tag,
			  uint64_t data)
{
	struct weft_msg msg = { .iov = &(struct iovec){},
				.iov_count = 1,
				.peer = peer,
				.tag = tag,
				.data = data };

	weft_internal_send(ep, &msg, WEFT_SPACE_PRIVATE | WEFT_OP_DISCARD);
}

void weft_group_notify(struct weft_group *group, uint32_t rank, uint64_t notice)
{
	uint64_t tag = group->numbers ? weft_group_tag(group, rank) :
					TAG_BY_ID | group->id;

	weft_coll_send_empty(group->ep, group->peers[rank], TAG_NOTICE | tag,
			     notice);
}

/*
 * The member that notices tells all, since any other may be away from the
 * library.  If a notice cannot be sent, that member's messages with this one
 * fail too, and it notices for itself.
 */
void weft_group_announce(struct weft_group *group, uint64_t notice)
{
	for (uint32_t rank = 0; rank < group->layout.size; rank++)
		if (rank != group->rank)
			weft_group_notify(group, rank, notice);
}

static void group_stop(struct weft_group *group)
{
	group->aborted = true;
	if (group->announce)
		weft_group_announce(group, (uint64_t)group->culprit << 32 |
						   (uint32_t)-group->error);
	weft_offload_close(&group->offload);
	weft_team_stop(group->team);
	list_for_each(node, &group->reqs)
		weft_coll_req_stop(weft_coll_req_of(node), group->error);
	if (group->agreement)
		weft_coll_req_stop(group->agreement, group->error);
	weft_coll_hook_rescreen(&group->groups->hook);
}

static void group_release_thread(struct weft_group *group)
{
	if (!group->holds_thread)
		return;
	group->holds_thread = false;
	group->groups->hook.nr_holds--;
	weft_progress_thread_release(group->ep->cq);
}

int weft_group_hold_thread(struct weft_group *group, bool urgent)
{
	int err = weft_progress_thread_hold(group->ep->cq, urgent);

	if (err)
		return err;
	group_release_thread(group);
	group->holds_thread = true;
	group->groups->hook.nr_holds++;
	return 0;
}

/*
 * While a provider is in use, a member must be able to join the fallback,
 * whatever its program is doing.
 */
static bool group_needs_thread(const struct weft_group *group)
{
	return group->nr_unattended || group->joining || group->leaving ||
	       (!group->error && group->offload.phase != WEFT_OFFLOAD_OFF &&
		group->offload.phase != WEFT_OFFLOAD_FELL_BACK);
}

void weft_group_destroy(struct weft_group *group)
{
	struct weft_groups *groups = group->groups;

	weft_offload_close(&group->offload);
	group_release_thread(group);
	groups->by_number[group->number % WEFT_GROUPS_MAX] = NULL;
	list_del(&group->node);
	list_del(&group->kicked);
	weft_team_destroy(group);
	weft_layout_free(&group->layout);
	free(group->offload.spec);
	free(group->numbers);
	free(group->peers);
	free(group);
	weft_coll_hook_rescreen(&groups->hook);
}

/* Get the operation that a join or a collective will complete. */
int weft_group_get_op(struct weft_group *group, void *context, uint32_t label,
		      struct weft_op **op)
{
	int err = weft_op_get(&group->ep->cq->ops, op);

	if (err)
		return err;
	(*op)->flags = 0;
	(*op)->done = (struct weft_completion){ .context = context,
						.peer = WEFT_ANY_PEER,
						.label = label,
						.flags = WEFT_COLLECTIVE };
	return 0;
}

void weft_group_end_join(struct weft_group *group)
{
	weft_op_finish(group->ep->cq, group->joining, group->error);
	group->joining = NULL;
	weft_group_kick(group);
}

static void group_progress(struct weft_group *group)
{
	bool idle;

	if (group->error && !group->aborted)
		group_stop(group);
	weft_coll_reqs_advance(group);
	if (!group->error && !group->joining)
		weft_offload_progress(group);
	if (!list_empty(&group->kicked))
		return;

	idle = list_empty(&group->reqs) && !group->agreement &&
	       !group->awaits_parent;
	if (idle && group->error && group->joining)
		weft_group_end_join(group);
	if (idle && group->leaving)
		weft_group_destroy(group);
	else if (!group_needs_thread(group))
		group_release_thread(group);
}

static void groups_progress(struct weft_coll_hook *hook)
{
	struct weft_groups *groups = groups_of(hook);

	if (READ_ONCE(groups->kicked_async) &&
	    exchange(groups->kicked_async, 0))
		list_for_each(node, &groups->all)
			weft_group_kick(group_of(node, node));
	if (unlikely(!list_empty(&groups->answers)))
		weft_inquiries_answer(groups);
	while (!list_empty(&groups->kicked))
		group_progress(group_of(list_pop(&groups->kicked), kicked));
}

static void groups_poll(struct weft_coll_hook *hook)
{
	weft_teams_poll(hook);
	if (hook->nr_holds && !(++groups_of(hook)->polls % POLLS_PER_CLOCK))
		weft_inquiries_send(groups_of(hook));
}

static struct weft_group *groups_find(struct weft_groups *groups, uint64_t tag)
{
	uint32_t number = tag >> TAG_NUMBER_SHIFT & TAG_NUMBER_MASK;
	struct weft_group *group;

	if (!(tag & TAG_BY_ID)) {
		group = groups->by_number[number % WEFT_GROUPS_MAX];
		return group && group->number == number ? group : NULL;
	}
	list_for_each(node, &groups->all) {
		group = group_of(node, node);
		if (group->layout.size && group->id == (tag & TAG_ID_MASK))
			return group;
	}
	return NULL;
}

/* Returns the group's size for a peer that is no member. */
uint32_t weft_group_rank_of(const struct weft_group *group, weft_peer_t peer)
{
	uint32_t rank = 0;

	while (rank < group->layout.size && group->peers[rank] != peer)
		rank++;
	return rank;
}

static void group_take_notice(struct weft_group *group, weft_peer_t peer,
			      uint64_t notice)
{
	uint32_t rank = weft_group_rank_of(group, peer), culprit = notice >> 32;

	if (rank == group->layout.size)
		return;
	if (notice != NOTICE_FALL_BACK) {
		weft_group_fail(group, -(int)(notice & 0xfff) ?: -EBADMSG,
				culprit < group->layout.size ? culprit : rank,
				false);
	} else if (group->joining || group->offload.phase != WEFT_OFFLOAD_OFF) {
		group->offload.must_fall_back = true;
		group->offload.announced = true;
		weft_group_kick(group);
	}
}

/* Handles a notice, and says whether to drop an unmatched message. */
static bool groups_screen(struct weft_coll_hook *hook, weft_peer_t peer,
			  const struct weft_envelope *env)
{
	struct weft_group *group = groups_find(groups_of(hook), env->tag);

	if (unlikely(weft_inquiry_screen(groups_of(hook), group, peer, env)))
		return true;
	/* Keep a message for an unknown id: that group may be joined later. */
	if (!group)
		return !(env->tag & TAG_BY_ID);
	if (!(env->tag & TAG_NOTICE))
		return group->error ||
		       (!(env->tag & TAG_BY_ID) && env->tag & TAG_OFFLOADED &&
			group->offload.phase > WEFT_OFFLOAD_ON);
	/* A wake-up has done its job by arriving. */
	if (env->data == NOTICE_WAKE)
		return true;
	group_take_notice(group, peer, env->data);
	weft_coll_hook_alert(hook);
	return true;
}

static void groups_ep_closing(struct weft_coll_hook *hook, struct weft_ep *ep)
{
	weft_inquiries_drop(groups_of(hook));
	list_for_each(node, &groups_of(hook)->all) {
		struct weft_group *group = group_of(node, node);

		if (group->ep != ep)
			continue;
		weft_group_fail(group, -ECANCELED, group->rank, false);
		group->leaving = true;
		weft_group_kick(group);
	}
	weft_coll_hook_alert(hook);
}

static void groups_peer_removing(struct weft_coll_hook *hook, weft_peer_t peer)
{
	weft_inquiries_drop(groups_of(hook));
	list_for_each(node, &groups_of(hook)->all) {
		struct weft_group *group = group_of(node, node);

		if (weft_group_rank_of(group, peer) < group->layout.size)
			weft_group_fail(group, -ECANCELED, group->rank, true);
	}
	weft_coll_hook_alert(hook);
}

static void groups_free(struct weft_coll_hook *hook)
{
	weft_inquiries_drop(groups_of(hook));
	weft_coll_reqs_free_spare(groups_of(hook));
	team_topology_free(groups_of(hook)->topology);
	tdestroy(groups_of(hook)->joins, free);
	free(groups_of(hook));
}

static const struct weft_coll_hook_ops groups_hook_ops = {
	.progress = groups_progress,
	.screen = groups_screen,
	.poll = groups_poll,
	.arm = weft_teams_arm,
	.closing = groups_ep_closing,
	.removing = groups_peer_removing,
	.free = groups_free,
};

static int groups_attach(struct weft_rx *rx)
{
	struct weft_groups *groups = calloc(1, sizeof(*groups));
	int err;

	if (!groups)
		return -ENOMEM;
	groups->hook.ops = &groups_hook_ops;
	list_init(&groups->all);
	list_init(&groups->kicked);
	list_init(&groups->spare);
	list_init(&groups->resident);
	list_init(&groups->answers);
	err = weft_coll_hook_attach(rx, &groups->hook);
	if (err)
		free(groups);
	return err;
}

/* The new group has no members yet. */
int weft_group_create(struct weft_ep *ep, struct weft_group **out)
{
	int err = ep->rx->coll_hook ? 0 : groups_attach(ep->rx),
	    tries = WEFT_GROUPS_MAX;
	struct weft_groups *groups;
	struct weft_group *group;

	if (err)
		return err;
	groups = groups_of(ep->rx->coll_hook);
	while (groups->by_number[++groups->next_number % WEFT_GROUPS_MAX])
		if (!--tries)
			return -ENOSPC;
	group = calloc(1, sizeof(*group));
	if (!group)
		return -ENOMEM;
	group->groups = groups;
	group->ep = ep;
	group->cpus = team_own_cpus();
	group->number = groups->next_number & TAG_NUMBER_MASK;
	group->offload.engine = WEFT_ANY_PEER;
	list_init(&group->reqs);
	list_init(&group->kicked);
	list_append(&groups->all, &group->node);
	groups->by_number[group->number % WEFT_GROUPS_MAX] = group;
	*out = group;
	return 0;
}

int weft_group_leave(struct weft_group *group)
{
	struct weft_cq *cq;
	int err;

	if (!group)
		return 0;
	cq = group->ep->cq;
	err = weft_cq_enter(cq);
	if (err)
		return err;
	if (group->joining || group->nr_posted) {
		err = -EBUSY;
	} else {
		group->leaving = true;
		/* A last barrier, since the others may need us to fall back. */
		if (group->holds_thread && !group->error)
			weft_coll_req_queue(group, &(struct weft_coll){}, NULL);
		weft_group_run(group);
	}
	weft_cq_leave(cq);
	return err;
}

int weft_group_abort(struct weft_group *group)
{
	struct weft_cq *cq = group->ep->cq;
	int err = weft_cq_enter(cq);

	if (err)
		return err;
	weft_group_fail(group, -ECONNABORTED, group->rank, true);
	weft_group_run(group);
	weft_cq_leave(cq);
	return 0;
}

int weft_group_query(struct weft_group *group, struct weft_group_info *info)
{
	int err = weft_cq_enter(group->ep->cq);

	if (err)
		return err;
	*info = (struct weft_group_info){
		.id = group->id,
		.size = group->layout.size,
		.rank = group->rank,
		.status = group->error ?: (group->joining ? -EINPROGRESS : 0),
		.culprit = group->culprit,
	};
	snprintf(info->provider, sizeof(info->provider), "%s",
		 group->offload.ops && group->offload.phase == WEFT_OFFLOAD_ON ?
			 group->offload.ops->name :
			 "utility");
	memcpy(info->reason, group->reason, sizeof(info->reason));
	weft_cq_leave(group->ep->cq);
	return 0;
}
