// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The collectives that block.  In a group on one node, one that has nothing
 * queued before it runs straight from the call, with no request.
 */
#include "../api/poll.h"
#include "post.h"
#include "reduce.h"
#include "shm/phase.h"
#include "shm/stall.h"

/* Looks at the segment alone, before the endpoint is polled too. */
#define LOOKS_BEFORE_POLLING 4096
/* A caller with work of its own would poll without end, were it not in here. */
#define IDLE_SPIN_NS (10 * NSEC_PER_MSEC)
/* That work, or a wake-up that another thread took, waits no longer. */
#define SHARED_SLEEP_MS 1

/**
 * struct coll_wait - a thread that waits for a collective
 * @internal: takes the completion, if there is a request
 * @group: the collective's
 * @idle: the caller's function, or NULL
 * @arg: its argument
 * @polls: until the next yield
 * @since: the first yield after which nothing has happened, or 0
 * @sleeps: nothing has happened for long enough to sleep
 * @status: 1 until the request has ended
 */
struct coll_wait {
	struct weft_internal_op internal;
	struct weft_group *group;
	void (*idle)(void *arg);
	void *arg;
	unsigned int polls;
	uint64_t since;
	bool sleeps;
	int status;
};

static struct coll_wait coll_wait_begin(struct weft_group *group,
					void (*idle)(void *arg), void *arg)
{
	return (struct coll_wait){
		.group = group,
		.idle = idle,
		.arg = arg,
		.polls = group->groups->crowded ? 0 : WEFT_YIELD_ALONE,
	};
}

static void coll_wait_note_yield(struct coll_wait *wait)
{
	uint64_t spin_ns = max_size(wait->group->ep->cq->spin_ns,
				    wait->idle ? IDLE_SPIN_NS : 0);
	uint64_t now = now_ns();

	wait->group->groups->crowded = wait->polls < WEFT_YIELD_ALONE;
	wait->since = wait->since ?: now;
	wait->sleeps = now - wait->since >= spin_ns;
}

/* Give way once, to the caller, to other threads or to sleep, and then poll. */
static void coll_wait_poll(struct coll_wait *wait)
{
	struct weft_group *group = wait->group;
	struct weft_cq *cq = group->ep->cq;
	bool shared = wait->idle || cq->thread_safe;
	bool yields = !wait->sleeps && !wait->polls;
	int err;

	if (wait->sleeps &&
	    weft_cq_sleep(cq, shared ? SHARED_SLEEP_MS : INT_MAX))
		wait->since = wait->sleeps = false;
	weft_cq_leave(cq);
	if (yields)
		wait->polls = weft_yield(group->ep);
	else if (wait->idle)
		wait->idle(wait->arg);
	err = weft_poll(group->ep, NULL, 0);
	weft_cq_enter(cq);
	if (yields)
		coll_wait_note_yield(wait);
	else
		wait->polls -= !!wait->polls;
	if (err) {
		weft_group_fail(group, err, group->rank, true);
		weft_group_run(group);
	}
}

/* Returns the group's error, or 0 once the stall has passed. */
static noinline int coll_wait_for_team(struct team_phase *phase,
				       void (*idle)(void *arg), void *arg)
{
	struct weft_group *group = phase->group;
	struct coll_wait wait = coll_wait_begin(group, idle, arg);

	team_stall_begin(phase);
	group->nr_posted++;
	while (!list_empty(&phase->stalled))
		coll_wait_poll(&wait);
	group->nr_posted--;
	if (group->error)
		weft_group_run(group);
	return group->error;
}

static inline bool team_stall_is_brief(const struct team_phase *phase)
{
	const struct team_stall stall = phase->op.cells.stall;

	if (unlikely(stall.disagrees || phase->group->groups->crowded))
		return false;
	for (int i = 0; i < LOOKS_BEFORE_POLLING; i++)
		if (team_stall_has_passed(&stall))
			return true;
	return false;
}

static inline int coll_run_directly(struct weft_group *group,
				    const struct weft_coll *coll,
				    const struct weft_coll_args *args,
				    void (*idle)(void *arg), void *arg)
{
	struct team_phase *phase = group->only_phase;
	int err = 0;

	weft_team_start(phase, group, args, weft_type_real(coll->type),
			coll->op, weft_coll_args_input(args, coll), coll->out,
			weft_coll_args_signature(args, coll));
	group->next_sequence++;
	while (!err && !phase->op.advance(&phase->op))
		if (!team_stall_is_brief(phase))
			err = coll_wait_for_team(phase, idle, arg);
	phase->owner = NULL;
	weft_device_count(weft_device_of(group->ep->rx), WEFT_C_COLL_OPERATIONS,
			  1);
	/* Another thread may have posted meanwhile. */
	if (unlikely(!list_empty(&group->reqs)))
		weft_group_run(group);
	return err;
}

static void coll_wait_done(struct weft_internal_op *internal,
			   const struct weft_completion *done)
{
	container_of(internal, struct coll_wait, internal)->status =
		done->status;
}

static noinline int coll_run_request(struct weft_group *group,
				     const struct weft_coll *coll,
				     const struct weft_block_lists *lists,
				     void (*idle)(void *arg), void *arg)
{
	struct coll_wait wait = coll_wait_begin(group, idle, arg);
	struct weft_coll own = *coll;
	int err;

	wait.internal = (struct weft_internal_op){ &group->groups->hook,
						   coll_wait_done };
	wait.status = 1;
	own.context = &wait.internal;
	err = weft_coll_post(group, &own, lists,
			     WEFT_ATTENDED | WEFT_OP_INTERNAL);
	weft_group_run(group);
	while (!err && wait.status > 0)
		coll_wait_poll(&wait);
	return err ?: wait.status;
}

/* Members need not choose alike, since a request takes the same steps. */
static inline bool coll_needs_request(const struct weft_group *group,
				      const struct weft_coll *coll)
{
	return !group->only_phase || group->only_phase->owner ||
	       !list_empty(&group->reqs) || group->flags & WEFT_GROUP_CHECK ||
	       weft_coll_validate(group, coll) || coll->op == WEFT_AVG ||
	       (coll->kind == WEFT_REDUCE_SCATTER &&
		(!coll->in || coll->in == coll->out));
}

int weft_collective_wait(struct weft_group *group, const struct weft_coll *coll,
			 void (*idle)(void *arg), void *arg)
{
	struct weft_cq *cq = group->ep->cq;
	struct weft_coll_args args;
	int err = weft_cq_enter(cq);

	if (unlikely(err))
		return err;
	if (unlikely(coll_needs_request(group, coll) ||
		     weft_coll_args_init(&args, &group->layout, group->rank,
					 coll, NULL) ||
		     weft_team_prefers_messages(&args)))
		err = coll_run_request(group, coll, NULL, idle, arg);
	else
		err = coll_run_directly(group, coll, &args, idle, arg);
	weft_cq_leave(cq);
	return err;
}

int weft_collectivev_wait(struct weft_group *group,
			  const struct weft_coll *coll,
			  const struct weft_block *in,
			  const struct weft_block *out, void (*idle)(void *arg),
			  void *arg)
{
	struct weft_cq *cq = group->ep->cq;
	int err = weft_cq_enter(cq);

	if (err)
		return err;
	err = coll_run_request(group, coll,
			       &(struct weft_block_lists){ in, out }, idle,
			       arg);
	weft_cq_leave(cq);
	return err;
}
