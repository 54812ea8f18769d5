// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The collectives that block.  In a group on one node, one that has nothing
 * queued before it runs straight from the call, with no request.
 */
#include <sched.h>
#include <sys/resource.h>

#include "../api/poll.h"
#include "inquiry.h"
#include "post.h"
#include "reduce.h"
#include "shm/fast_path.h"
#include "shm/phase.h"
#include "shm/stall.h"

/* Looks at the segment alone, before the endpoint is polled too. */
#define LOOKS_BEFORE_POLLING 256
/* The same where CPUs are shared, with a yield before each look. */
#define YIELDS_BEFORE_POLLING 8
/* CPUs are shared if a quarter of the yields and long waits switch threads. */
#define WAITS_PER_CHECK 32
#define SWITCHES_MIN (WAITS_PER_CHECK / 4)
/* A caller with an idle function, such as MPI, expects its waits to poll. */
#define IDLE_SPIN_NS (10 * NSEC_PER_MSEC)
/* Its function, or a wake-up that another thread took, waits no longer. */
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

/* The caller's function may yield too, so the kernel's count is what tells. */
static void groups_note_wait(struct weft_groups *groups)
{
	static __thread unsigned int waits;
	static __thread long switches;
	struct rusage usage;

	if (++waits % WAITS_PER_CHECK)
		return;
	getrusage(RUSAGE_THREAD, &usage);
	groups->crowded = usage.ru_nivcsw - switches >= SWITCHES_MIN;
	switches = usage.ru_nivcsw;
}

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

	if (wait->sleeps)
		weft_inquiries_send(group->groups);
	if (wait->sleeps &&
	    weft_cq_sleep(cq, shared ? SHARED_SLEEP_MS : INT_MAX)) {
		wait->since = 0;
		wait->sleeps = false;
	}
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

/* weft_yield() would make two system calls each time, where one will do. */
static bool team_stall_passes_in_yields(struct team_phase *phase)
{
	const struct team_stall stall = phase->op.cells.stall;
	struct weft_group *group = phase->group;

	for (int i = 0; i < YIELDS_BEFORE_POLLING; i++) {
		weft_cq_leave(group->ep->cq);
		sched_yield();
		weft_cq_enter(group->ep->cq);
		groups_note_wait(group->groups);
		if (team_stall_has_passed(&stall))
			return true;
	}
	return false;
}

static bool team_stall_is_brief(struct team_phase *phase)
{
	const struct team_stall *stall = &phase->op.cells.stall;

	if (stall->disagrees)
		return false;
	if (phase->group->groups->crowded)
		return team_stall_passes_in_yields(phase);
	for (int i = 0; i < LOOKS_BEFORE_POLLING; i++) {
		if (team_stall_has_passed(stall))
			return true;
		cpu_relax();
	}
	return false;
}

static void coll_wait_for_team(struct team_phase *phase, uint32_t kind,
			       void (*idle)(void *arg), void *arg)
{
	struct coll_wait wait = coll_wait_begin(phase->group, idle, arg);

	phase->call_kind = kind;
	team_stall_begin(phase);
	while (!list_empty(&phase->stalled) && !phase->group->error)
		coll_wait_poll(&wait);
	team_stall_end(phase);
	groups_note_wait(phase->group->groups);
}

static inline void coll_count(struct weft_group *group)
{
	group->next_sequence++;
	weft_device_count(weft_device_of(group->ep->rx), WEFT_C_COLL_OPERATIONS,
			  1);
}

static int coll_run_directly(struct weft_group *group,
			     const struct weft_coll *coll,
			     const struct weft_coll_args *args, uint32_t stage,
			     void (*idle)(void *arg), void *arg)
{
	struct team_phase *phase = group->only_phase;
	int err;

	weft_team_start(phase, group, args, weft_type_real(coll->type),
			coll->op, weft_coll_args_input(args, coll), coll->out,
			weft_coll_args_signature(args, coll,
						 group->next_sequence));
	phase->op.stage = stage;
	coll_count(group);
	group->nr_posted++;
	while (!group->error && !phase->op.advance(&phase->op))
		if (!team_stall_is_brief(phase))
			coll_wait_for_team(phase, args->kind, idle, arg);
	group->nr_posted--;
	weft_team_end(phase);
	err = group->error;
	/* Another thread may have posted meanwhile. */
	if (unlikely(err || !list_empty(&group->reqs)))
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
	groups_note_wait(group->groups);
	return err ?: wait.status;
}

static inline bool group_may_run_directly(const struct weft_group *group)
{
	return group->only_phase && !group->only_phase->owner &&
	       list_empty(&group->reqs) &&
	       !(group->error | (group->flags & WEFT_GROUP_CHECK));
}

/*
 * If so, it has been counted among its team's choices.  Members need not decide
 * alike, since a request takes the same steps.
 */
static bool coll_goes_directly(struct weft_group *group,
			       const struct weft_coll *coll,
			       const struct weft_block_lists *lists,
			       struct weft_coll_args *args)
{
	if (!group_may_run_directly(group) || weft_coll_validate(group, coll) ||
	    (weft_kind_reduces(coll->kind) && coll->op == WEFT_AVG) ||
	    weft_coll_args_init(args, &group->layout, group->rank, coll, lists))
		return false;
	return !weft_coll_args_defer_result(args) &&
	       team_choice_skips_vote(
		       team_choice_find(&group->team->choices, args));
}

static noinline int coll_run(struct weft_group *group,
			     const struct weft_coll *coll,
			     const struct weft_block_lists *lists,
			     uint32_t stage, void (*idle)(void *arg), void *arg)
{
	struct weft_coll_args args = {};
	int err = coll_goes_directly(group, coll, lists, &args) ?
			  coll_run_directly(group, coll, &args, stage, idle,
					    arg) :
			  coll_run_request(group, coll, lists, idle, arg);

	weft_coll_args_free(&args);
	return err;
}

__attribute__((flatten)) int weft_collective_wait(struct weft_group *group,
						  const struct weft_coll *coll,
						  void (*idle)(void *arg),
						  void *arg)
{
	enum team_fast_outcome outcome = TEAM_FAST_UNTOUCHED;
	struct weft_cq *cq = group->ep->cq;
	int err = weft_cq_enter(cq);

	if (unlikely(err))
		return err;
	if (likely(group_may_run_directly(group)))
		outcome = team_fast_try(&group->only_phase->op, coll,
					group->groups->crowded ?
						0 :
						LOOKS_BEFORE_POLLING);
	if (likely(outcome == TEAM_FAST_ENDED))
		coll_count(group);
	else
		err = coll_run(group, coll, NULL,
			       outcome == TEAM_FAST_GIVEN ? TEAM_STAGE_GIVEN :
							    0,
			       idle, arg);
	weft_cq_leave(cq);
	return err;
}

int weft_collectivev_wait(struct weft_group *group,
			  const struct weft_coll *coll,
			  const struct weft_block *in,
			  const struct weft_block *out, uint32_t flags,
			  void (*idle)(void *arg), void *arg)
{
	struct weft_block_lists lists = { in, out, flags & WEFT_AT_MOST };
	struct weft_cq *cq = group->ep->cq;
	int err = flags & ~WEFT_AT_MOST ? -EINVAL : weft_cq_enter(cq);

	if (err)
		return err;
	err = coll_run(group, coll, &lists, 0, idle, arg);
	weft_cq_leave(cq);
	return err;
}
