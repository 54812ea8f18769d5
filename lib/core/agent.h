/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The owner's interface to an agent: a peer provider that has no transport of
 * its own.  Its messages go through the owner's endpoints in the private space,
 * where no receive of the program's can match them, and their completions come
 * back to it.  The collectives are such an agent.
 *
 * The queue is locked in all calls, in both directions, but weft_coll_hook_wake().
 */
#ifndef WEFT_AGENT_H
#define WEFT_AGENT_H

#include "owner.h"

/**
 * struct weft_coll_hook_ops - an agent
 * @progress: does what there is to do, and may start and cancel errands
 * @screen: sees each private message that no receive matched, and says whether
 *	to drop it.  It runs inside a link, and may call only weft_coll_hook_alert()
 * @closing: an endpoint is about to close; cancels the errands on it
 * @removing: a peer is about to be removed, and its number used again
 * @free: the receive context ends
 */
struct weft_coll_hook_ops {
	void (*progress)(struct weft_coll_hook *hook);
	bool (*screen)(struct weft_coll_hook *hook, weft_peer_t peer,
		       const struct weft_envelope *env);
	void (*closing)(struct weft_coll_hook *hook, struct weft_ep *ep);
	void (*removing)(struct weft_coll_hook *hook, weft_peer_t peer);
	void (*free)(struct weft_coll_hook *hook);
};

/**
 * struct weft_coll_hook - its place in one receive context
 * @link: connects to nobody, but keeps the context off its shortest poll
 * @ops: set by the agent
 * @finished: errands whose end it has yet to hear of
 * @alerted: it has something else to do
 * @woken: how often other threads have said so
 */
struct weft_coll_hook {
	struct weft_link link;
	const struct weft_coll_hook_ops *ops;
	struct list finished;
	bool alerted;
	int woken;
};

/**
 * struct weft_internal_op - the context of an agent's sends and receives
 * @hook: whose
 * @done: is called for each, before the agent's progress()
 */
struct weft_internal_op {
	struct weft_coll_hook *hook;
	void (*done)(struct weft_internal_op *internal,
		     const struct weft_completion *done);
};

/*
 * For the agent.  A send's flags are its space, and WEFT_OP_INTERNAL if it is
 * one.
 */
int weft_coll_hook_attach(struct weft_rx *rx, struct weft_coll_hook *hook);
int weft_internal_send(struct weft_ep *ep, const struct weft_msg *msg,
		       uint32_t flags);
int weft_internal_recv(struct weft_ep *ep, const struct weft_msg *msg);
void weft_internal_cancel(struct weft_internal_op *internal);
void weft_coll_hook_rescreen(struct weft_coll_hook *hook);
void weft_coll_hook_alert(struct weft_coll_hook *hook);
void weft_coll_hook_wake(struct weft_coll_hook *hook);

/* For the owner, outside weft_rx_enter() and weft_rx_leave(). */
void weft_coll_hook_run(struct weft_coll_hook *hook);
/* And anywhere. */
void weft_internal_op_finish(struct weft_op *op);
bool weft_coll_hook_drops(struct weft_chan *chan,
			  const struct weft_arrival *arrival);

#endif /* WEFT_AGENT_H */
