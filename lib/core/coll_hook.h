/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How the collectives hook into a receive context.  Their messages go through
 * the program's endpoints in the private space, which none of the program's
 * receives can match, and their completions come back to the hook.
 *
 * The queue is locked in all calls, both ways, but weft_coll_hook_wake().
 */
#ifndef WEFT_CORE_COLL_HOOK_H
#define WEFT_CORE_COLL_HOOK_H

#include "rx.h"

/**
 * struct weft_coll_hook_ops - the calls into the collectives
 * @progress: does the pending work, and may start and cancel internal ops
 * @screen: sees each private message that no receive matched, and says whether
 *	to drop it.  It runs inside a link, so may call only
 *	weft_coll_hook_alert()
 * @poll: looks at what pending collectives wait for, and may alert the hook
 * @arm: has a sleeper woken for those; returns the most milliseconds to sleep
 * @closing: an endpoint is about to close; cancels the internal ops on it
 * @removing: a peer is about to be removed, and its number used again
 * @free: the receive context ends
 */
struct weft_coll_hook_ops {
	void (*progress)(struct weft_coll_hook *hook);
	bool (*screen)(struct weft_coll_hook *hook, weft_peer_t peer,
		       const struct weft_envelope *env);
	void (*poll)(struct weft_coll_hook *hook);
	int (*arm)(struct weft_coll_hook *hook);
	void (*closing)(struct weft_coll_hook *hook, struct weft_ep *ep);
	void (*removing)(struct weft_coll_hook *hook, weft_peer_t peer);
	void (*free)(struct weft_coll_hook *hook);
};

/**
 * struct weft_coll_hook - the collectives' place in one receive context
 * @rx: the context
 * @ops: set by the collectives
 * @finished: internal ops whose done() has yet to be called
 * @stalled: collectives that wait for a store to shared memory
 * @nr_holds: groups that keep the progress thread on duty
 * @alerted: progress() is due
 * @woken: calls of weft_coll_hook_wake() that have not been seen
 * @fd: an eventfd that counts the same calls, to wake sleepers
 */
struct weft_coll_hook {
	struct weft_rx *rx;
	const struct weft_coll_hook_ops *ops;
	struct list finished;
	struct list stalled;
	unsigned int nr_holds;
	bool alerted;
	int woken;
	int fd;
};

/**
 * struct weft_internal_op - the context of the collectives' sends and receives
 * @hook: where they complete
 * @done: is called for each, before the hook's progress()
 */
struct weft_internal_op {
	struct weft_coll_hook *hook;
	void (*done)(struct weft_internal_op *internal,
		     const struct weft_completion *done);
};

int weft_coll_hook_attach(struct weft_rx *rx, struct weft_coll_hook *hook);
void weft_coll_hook_detach(struct weft_coll_hook *hook);
void weft_coll_hook_alert(struct weft_coll_hook *hook);
void weft_coll_hook_wake(struct weft_coll_hook *hook);
void weft_coll_hook_run(struct weft_coll_hook *hook);
void weft_coll_hook_screen_queued(struct weft_coll_hook *hook);
bool weft_coll_hook_drops(struct weft_chan *chan,
			  const struct weft_arrival *arrival);
void weft_internal_op_finish(struct weft_op *op);

static inline bool weft_coll_hook_has_work(struct weft_coll_hook *hook)
{
	return hook->alerted || !list_empty(&hook->finished) ||
	       READ_ONCE(hook->woken);
}

/* May a poll pass the hook by?  What that poll brings it waits for the next. */
static inline bool weft_coll_hook_is_idle(struct weft_coll_hook *hook)
{
	return !hook->nr_holds && list_empty(&hook->stalled) &&
	       !weft_coll_hook_has_work(hook);
}

static inline void weft_coll_hook_poll(struct weft_coll_hook *hook)
{
	if (hook->nr_holds || !list_empty(&hook->stalled))
		hook->ops->poll(hook);
}

static inline int weft_coll_hook_arm(struct weft_coll_hook *hook)
{
	return list_empty(&hook->stalled) ? INT_MAX : hook->ops->arm(hook);
}

#endif /* WEFT_CORE_COLL_HOOK_H */
