// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Waiting for another member of a team.  Each poll of the context looks at the
 * word that a stalled phase waits for.  Before a thread sleeps, it asks that
 * word's writer for a notice, whose arrival wakes it like any message.
 *
 * A long stall also has a channel to that member, whose end reports its death,
 * compares the collectives that the two are in, and looks for scribbles.
 */
#include "../../core/chan.h"
#include "../group.h"
#include "stall.h"

#define POLLS_PER_CHECK 256
/*
 * The writer has no fence, and may miss a flag that is set just as it writes.
 * A scribble may clear one too.  So sleeps are limited, the first most of all.
 */
#define SLEEP_MIN_MS 2
#define SLEEP_MAX_MS 1000
#define SLEEP_GROWTH 8
/* Between the pieces of a large collective, waking costs more than waiting. */
#define BRIEF_STALL_NS 30000
#define BRIEF_STALL_BYTES (32UL << 10)

static struct team_phase *phase_of(struct list *node)
{
	return container_of(node, struct team_phase, stalled);
}

static void stall_fail_group(struct team_phase *phase, int error)
{
	struct weft_group *group = phase->group;

	weft_group_fail(group, error,
			group->team->ranks[phase->op.cells.stall.place], true);
	weft_coll_hook_alert(&group->groups->hook);
}

/* The phase's algorithm has returned false. */
void team_stall_begin(struct team_phase *phase)
{
	if (phase->op.cells.stall.disagrees) {
		stall_fail_group(phase, -EDOM);
		return;
	}
	phase->polls = 0;
	phase->armed_at = 0;
	list_append(&phase->group->groups->hook.stalled, &phase->stalled);
	phase->group->ep->cq->rearm = true;
}

/* Leave the work to whichever thread polls next. */
void team_stall_until_poll(struct team_phase *phase)
{
	static const uint64_t passed = 1;

	phase->op.cells.stall = (struct team_stall){ .word = &passed };
	team_stall_begin(phase);
}

void team_stall_end(struct team_phase *phase)
{
	struct team_cells *cells = &phase->op.cells;

	list_del_init(&phase->stalled);
	if (phase->flagged_at)
		WRITE_ONCE(cells->sleeps_for[cells->me], 0);
	phase->flagged_at = 0;
}

void team_wake_sleepers(struct team_cells *cells)
{
	struct weft_group *group =
		container_of(cells, struct team_phase, op.cells)->group;

	exchange(cells->own->wanted, 0);
	for (uint32_t place = 0; place < cells->size; place++)
		if (READ_ONCE(cells->sleeps_for[place]) == cells->me + 1 &&
		    exchange(cells->sleeps_for[place], 0))
			weft_group_notify(group, group->team->ranks[place],
					  NOTICE_WAKE);
}

/*
 * Members that disagree may each wait for another, or one may pass a step that
 * it was to publish.  The signature stands between two readings of its step.
 */
static bool stall_shows_disagreement(struct team_op *op)
{
	const struct team_stall *stall = &op->cells.stall;
	struct team_flags *own = op->cells.own;
	struct team_flags *other = &op->cells.flags[stall->place];

	if (READ_ONCE(own->stuck_at) != op->first) {
		WRITE_ONCE(own->stuck_at, 0);
		store_release(own->stuck_signature, op->args.signature);
		store_release(own->stuck_at, op->first);
	}
	if (stall->word != &other->read_to &&
	    (int64_t)(load_acquire(other->read_to) - stall->step) > 0)
		return true;
	return load_acquire(other->stuck_at) == op->first &&
	       load_acquire(other->stuck_signature) != op->args.signature &&
	       READ_ONCE(other->stuck_at) == op->first;
}

/* Why the stall will not pass, unless it has done so already; or 0. */
static int stall_find_error(struct team_phase *phase)
{
	struct weft_group *group = phase->group;
	uint32_t rank = group->team->ranks[phase->op.cells.stall.place];
	struct weft_chan *chan;

	if (!team_flags_are_intact(&phase->op.cells))
		return -EBADMSG;
	if (stall_shows_disagreement(&phase->op))
		return -EDOM;
	return weft_chan_to(group->ep, group->peers[rank], &chan);
}

void weft_teams_poll(struct weft_coll_hook *hook)
{
	list_for_each(node, &hook->stalled) {
		struct team_phase *phase = phase_of(node);
		const struct team_stall *stall = &phase->op.cells.stall;
		int err = 0;

		if (!(++phase->polls % POLLS_PER_CHECK))
			err = stall_find_error(phase);
		if (team_stall_has_passed(stall)) {
			team_stall_end(phase);
			weft_group_kick(phase->group);
			weft_coll_hook_alert(hook);
		} else if (err) {
			stall_fail_group(phase, err);
		}
	}
}

/* Returns the most milliseconds to sleep. */
static int stall_arm(struct team_phase *phase, uint64_t now)
{
	struct team_cells *cells = &phase->op.cells;
	uint32_t *flag = &cells->sleeps_for[cells->me];
	uint32_t place = cells->stall.place;
	uint64_t ms;

	phase->armed_at = phase->armed_at ?: now;
	if (team_stall_has_passed(&cells->stall) ||
	    (phase->op.args.len >= BRIEF_STALL_BYTES &&
	     now - phase->armed_at < BRIEF_STALL_NS))
		return 0;
	if (stall_find_error(phase)) {
		/* The next poll reports it, after any notice of the cause. */
		phase->polls = POLLS_PER_CHECK - 1;
		return 0;
	}
	if (READ_ONCE(*flag) != place + 1 || !phase->flagged_at) {
		exchange(*flag, place + 1);
		exchange(cells->flags[place].wanted, 1);
		phase->flagged_at = now;
	}
	if (__atomic_load_n(cells->stall.word, __ATOMIC_SEQ_CST) !=
	    cells->stall.seen)
		return 0;
	ms = (now - phase->flagged_at) / NSEC_PER_MSEC * SLEEP_GROWTH;
	return min_size(max_size(ms, SLEEP_MIN_MS), SLEEP_MAX_MS);
}

int weft_teams_arm(struct weft_coll_hook *hook)
{
	uint64_t now = now_ns();
	int ms = INT_MAX;

	list_for_each(node, &hook->stalled)
		ms = min_int(ms, stall_arm(phase_of(node), now));
	return ms;
}
