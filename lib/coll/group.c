// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The agent, and a group's life and failure. */
#include <search.h>
#include <stdio.h>

#include "../api/progress_thread.h"
#include "group.h"

#define group_of(n, member) container_of(n, struct weft_group, member)

static struct weft_groups *groups_of(struct weft_coll_hook *agent)
{
	return container_of(agent, struct weft_groups, agent);
}

void weft_group_stir(struct weft_group *group)
{
	if (list_empty(&group->stirred))
		list_append(&group->groups->stirred, &group->stirred);
}

/* From a call of the program's: do at once what can be done. */
void weft_group_run(struct weft_group *group)
{
	struct weft_coll_hook *agent = &group->groups->agent;

	weft_group_stir(group);
	weft_coll_hook_alert(agent);
	weft_coll_hook_run(agent);
}

/* Only the first counts.  Safe inside a link: the rest waits for tend(). */
void weft_group_fail(struct weft_group *group, int error, uint32_t culprit,
		     bool tell)
{
	if (group->error)
		return;
	group->error = error;
	group->culprit = culprit;
	/* Others may still be finishing what this member has. */
	group->tell = tell && !group->leaving;
	snprintf(group->reason, sizeof(group->reason), "rank %u: %s", culprit,
		 weft_strerror(error));
	weft_group_stir(group);
}

/*
 * Whoever notices tells every member, since any of them may be away.  If that
 * fails, so does what waits for this member, and others notice in turn.
 */
void weft_group_announce(struct weft_group *group, uint64_t notice)
{
	struct iovec nothing = {};
	struct weft_msg msg = { .iov = &nothing,
				.iov_count = 1,
				.data = notice };

	for (uint32_t rank = 0; rank < group->layout.size; rank++) {
		if (rank == group->rank)
			continue;
		msg.peer = group->peers[rank];
		msg.tag = TAG_NOTICE |
			  (group->numbers ? weft_group_tag(group, rank) :
					    TAG_BY_ID | group->id);
		weft_internal_send(group->ep, &msg,
				   WEFT_SPACE_PRIVATE | WEFT_OP_DISCARD);
	}
}

static void sweep(struct weft_group *group)
{
	group->swept = true;
	if (group->tell)
		weft_group_announce(group, (uint64_t)group->culprit << 32 |
						   (uint32_t)-group->error);
	weft_relay_close(&group->relay);
	list_for_each(node, &group->calls)
		weft_call_stop(weft_call_of(node), group->error);
	if (group->agreement)
		weft_call_stop(group->agreement, group->error);
	weft_coll_hook_rescreen(&group->groups->agent);
}

int weft_group_hold(struct weft_group *group, bool urgent)
{
	int err = weft_progress_thread_hold(group->ep->cq, urgent);

	if (!err && group->held)
		weft_progress_thread_release(group->ep->cq);
	group->held |= !err;
	return err;
}

/*
 * With a provider, a member must answer when it fails, whatever the program
 * does.
 */
static bool needs_deputy(const struct weft_group *group)
{
	return group->nr_unattended || group->joining || group->leaving ||
	       (!group->error && group->relay.state != WEFT_OFFLOAD_OFF &&
		group->relay.state != WEFT_OFFLOAD_FELL_BACK);
}

void weft_group_destroy(struct weft_group *group)
{
	struct weft_groups *groups = group->groups;

	weft_relay_close(&group->relay);
	if (group->held)
		weft_progress_thread_release(group->ep->cq);
	groups->by_number[group->number % WEFT_GROUPS_MAX] = NULL;
	list_del(&group->node);
	list_del(&group->stirred);
	weft_layout_free(&group->layout);
	free(group->relay.spec);
	free(group->numbers);
	free(group->peers);
	free(group);
	weft_coll_hook_rescreen(&groups->agent);
}

/* The operation that a join or a collective completes. */
int weft_group_admit(struct weft_group *group, void *context, uint32_t label,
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

void weft_join_end(struct weft_group *group)
{
	weft_op_finish(group->ep->cq, group->joining, group->error);
	group->joining = NULL;
	weft_group_stir(group);
}

static void tend(struct weft_group *group)
{
	bool idle;

	if (group->error && !group->swept)
		sweep(group);
	weft_calls_advance(group);
	if (!group->error && !group->joining)
		weft_relay_tend(group);
	if (!list_empty(&group->stirred))
		return;

	idle = list_empty(&group->calls) && !group->agreement &&
	       !group->awaits_parent;
	if (idle && group->error && group->joining)
		weft_join_end(group);
	if (idle && group->leaving) {
		weft_group_destroy(group);
	} else if (group->held && !needs_deputy(group)) {
		group->held = false;
		weft_progress_thread_release(group->ep->cq);
	}
}

static void progress(struct weft_coll_hook *agent)
{
	struct weft_groups *groups = groups_of(agent);

	if (READ_ONCE(groups->stirred_outside) &&
	    exchange(groups->stirred_outside, 0))
		list_for_each(node, &groups->all)
			weft_group_stir(group_of(node, node));
	while (!list_empty(&groups->stirred))
		tend(group_of(list_pop(&groups->stirred), stirred));
}

static struct weft_group *find(struct weft_groups *groups, uint64_t tag)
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

static void take_notice(struct weft_group *group, weft_peer_t peer,
			uint64_t notice)
{
	uint32_t rank = weft_group_rank_of(group, peer), culprit = notice >> 32;

	if (rank == group->layout.size)
		return;
	if (notice != NOTICE_FALL_BACK) {
		weft_group_fail(group, -(int)(notice & 0xfff) ?: -EBADMSG,
				culprit < group->layout.size ? culprit : rank,
				false);
	} else if (group->joining || group->relay.state != WEFT_OFFLOAD_OFF) {
		group->relay.wanted_off = true;
		group->relay.announced = true;
		weft_group_stir(group);
	}
}

static bool screen(struct weft_coll_hook *agent, weft_peer_t peer,
		   const struct weft_envelope *env)
{
	struct weft_group *group = find(groups_of(agent), env->tag);

	/* A group that is named by its id may be joined later. */
	if (!group)
		return !(env->tag & TAG_BY_ID);
	if (!(env->tag & TAG_NOTICE))
		return group->error ||
		       (!(env->tag & TAG_BY_ID) && env->tag & TAG_OFFLOADED &&
			group->relay.state > WEFT_OFFLOAD_ON);
	take_notice(group, peer, env->data);
	weft_coll_hook_alert(agent);
	return true;
}

static void closing(struct weft_coll_hook *agent, struct weft_ep *ep)
{
	list_for_each(node, &groups_of(agent)->all) {
		struct weft_group *group = group_of(node, node);

		if (group->ep != ep)
			continue;
		weft_group_fail(group, -ECANCELED, group->rank, false);
		group->leaving = true;
		weft_group_stir(group);
	}
	weft_coll_hook_alert(agent);
}

static void removing(struct weft_coll_hook *agent, weft_peer_t peer)
{
	list_for_each(node, &groups_of(agent)->all) {
		struct weft_group *group = group_of(node, node);

		if (weft_group_rank_of(group, peer) < group->layout.size)
			weft_group_fail(group, -ECANCELED, group->rank, true);
	}
	weft_coll_hook_alert(agent);
}

static void free_agent(struct weft_coll_hook *agent)
{
	weft_calls_free_spare(groups_of(agent));
	tdestroy(groups_of(agent)->joins, free);
	free(groups_of(agent));
}

static const struct weft_coll_hook_ops agent_ops = {
	.progress = progress,
	.screen = screen,
	.closing = closing,
	.removing = removing,
	.free = free_agent,
};

static int attach(struct weft_rx *rx)
{
	struct weft_groups *groups = calloc(1, sizeof(*groups));
	int err;

	if (!groups)
		return -ENOMEM;
	groups->agent.ops = &agent_ops;
	list_init(&groups->all);
	list_init(&groups->stirred);
	list_init(&groups->spare);
	err = weft_coll_hook_attach(rx, &groups->agent);
	if (err)
		free(groups);
	return err;
}

/* It has no members yet. */
int weft_group_create(struct weft_ep *ep, struct weft_group **out)
{
	int err = ep->rx->coll_hook ? 0 : attach(ep->rx),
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
	group->number = groups->next_number & TAG_NUMBER_MASK;
	group->relay.engine = WEFT_ANY_PEER;
	list_init(&group->calls);
	list_init(&group->stirred);
	list_append(&groups->all, &group->node);
	groups->by_number[group->number % WEFT_GROUPS_MAX] = group;

	err = weft_group_hold(group, false);
	if (err)
		weft_group_destroy(group);
	else
		*out = group;
	return err;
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
		/* Stay until no member can need this one to fall back. */
		if (group->held && !group->error)
			weft_call_queue(group, &(struct weft_coll){}, NULL);
		weft_group_run(group);
	}
	weft_cq_leave(cq);
	return err;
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
		 group->relay.ops && group->relay.state == WEFT_OFFLOAD_ON ?
			 group->relay.ops->name :
			 "utility");
	memcpy(info->reason, group->reason, sizeof(info->reason));
	weft_cq_leave(group->ep->cq);
	return 0;
}
