// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running the collectives, and handing them their completions and messages. */
#include <sys/eventfd.h>
#include <unistd.h>

#include "coll_hook.h"

int weft_coll_hook_attach(struct weft_rx *rx, struct weft_coll_hook *hook)
{
	int err;

	hook->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
	if (hook->fd < 0)
		return -errno;
	err = weft_cq_watch(rx->cq, hook->fd);
	if (err) {
		close(hook->fd);
		return err;
	}
	list_init(&hook->finished);
	list_init(&hook->stalled);
	hook->rx = rx;
	rx->coll_hook = hook;
	return 0;
}

void weft_coll_hook_detach(struct weft_coll_hook *hook)
{
	int fd = hook->fd;

	weft_cq_unwatch(hook->rx->cq, fd);
	hook->rx->coll_hook = NULL;
	hook->ops->free(hook);
	close(fd);
}

void weft_internal_op_finish(struct weft_op *op)
{
	struct weft_internal_op *internal = op->done.context;

	list_append(&internal->hook->finished, &op->node);
	internal->hook->rx->cq->rearm = true;
}

/*
 * Drop a message.  The sender of an RTS waits for an answer, so start an empty
 * transfer; that fails if no operation is free.
 */
static bool coll_hook_discard(struct weft_chan *chan,
			      const struct weft_arrival *arrival)
{
	struct weft_op *op;

	if (!chan || arrival->payload)
		return true;
	if (weft_op_get(&chan->ep->cq->ops, &op))
		return false;
	op->done = (struct weft_completion){};
	op->flags = WEFT_OP_DISCARD;
	weft_op_set_buffer(op, NULL, 0, 0);
	weft_op_hand_over(op, chan->ep);
	chan->link->ops->start(chan, arrival->handle, op);
	return true;
}

static bool coll_hook_rejects(struct weft_coll_hook *hook, weft_peer_t peer,
			      const struct weft_envelope *env)
{
	return (env->flags & WEFT_SPACE_MASK) == WEFT_SPACE_PRIVATE &&
	       hook->ops->screen(hook, peer, env);
}

/* Says whether a message that no receive matched has been disposed of. */
bool weft_coll_hook_drops(struct weft_chan *chan,
			  const struct weft_arrival *arrival)
{
	return coll_hook_rejects(chan->link->rx->coll_hook, chan->peer,
				 &arrival->env) &&
	       coll_hook_discard(chan, arrival);
}

/* Drop the unexpected messages that the hook no longer wants. */
void weft_coll_hook_screen_queued(struct weft_coll_hook *hook)
{
	struct weft_rx *rx = hook->rx;

	list_for_each(node, &rx->unexpected.queue) {
		struct weft_unexpected_msg *msg =
			container_of(node, struct weft_unexpected_msg, node);

		if (!coll_hook_rejects(hook, msg->peer, &msg->arrival.env) ||
		    !coll_hook_discard(msg->chan, &msg->arrival))
			continue;
		weft_unexpected_remove(&rx->unexpected, msg);
		weft_unexpected_free(rx, msg);
	}
}

void weft_coll_hook_alert(struct weft_coll_hook *hook)
{
	hook->alerted = true;
	hook->rx->cq->rearm = true;
}

/* The descriptor stays readable until its count has been seen and taken. */
void weft_coll_hook_wake(struct weft_coll_hook *hook)
{
	eventfd_write(hook->fd, 1);
	__atomic_add_fetch(&hook->woken, 1, __ATOMIC_RELEASE);
}

void weft_coll_hook_run(struct weft_coll_hook *hook)
{
	struct weft_op_pool *pool = &hook->rx->cq->ops;
	eventfd_t ignored;

	while (weft_coll_hook_has_work(hook)) {
		int wakes = READ_ONCE(hook->woken) ? exchange(hook->woken, 0) :
						     0;

		while (wakes--)
			eventfd_read(hook->fd, &ignored);
		while (!list_empty(&hook->finished)) {
			struct weft_op *op = weft_op_of(hook->finished.next);
			struct weft_internal_op *internal = op->done.context;

			list_del(&op->node);
			internal->done(internal, &op->done);
			weft_op_put(pool, op);
		}
		hook->alerted = false;
		hook->ops->progress(hook);
	}
}
