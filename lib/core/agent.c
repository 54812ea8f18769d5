// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running an agent, and its errands. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent.h"
#include "deputy.h"

static struct weft_coll_hook *agent_of(struct weft_link *link)
{
	return container_of(link, struct weft_coll_hook, link);
}

static bool coll_hook_has_work(struct weft_coll_hook *hook)
{
	return hook->alerted || !list_empty(&hook->finished) ||
	       READ_ONCE(hook->woken);
}

static int link_connect(struct weft_link *link, struct weft_ep *ep,
			const struct weft_addr *addr, struct weft_chan **chan)
{
	return -ENXIO;
}

/* The other links are about to use up what would have woken the deputy. */
static void link_progress(struct weft_link *link)
{
	weft_progress_thread_rearm(link->rx->cq);
}

static int link_arm(struct weft_link *link)
{
	return coll_hook_has_work(agent_of(link)) ? 0 : INT_MAX;
}

static void link_close(struct weft_link *link)
{
	int fd = link->fd;

	epoll_ctl(link->rx->cq->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
	link->rx->coll_hook = NULL;
	agent_of(link)->ops->free(agent_of(link));
	close(fd);
}

static const struct weft_link_ops link_ops = {
	.connect = link_connect,
	.progress = link_progress,
	.arm = link_arm,
	.close = link_close,
};

int weft_coll_hook_attach(struct weft_rx *rx, struct weft_coll_hook *hook)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE), err;

	if (fd < 0)
		return -errno;
	list_init(&hook->finished);
	hook->link.ops = &link_ops;
	err = weft_rx_attach(rx, &hook->link, fd);
	if (err)
		close(fd);
	else
		rx->coll_hook = hook;
	return err;
}

/* The message has one segment, and carries its data field. */
int weft_internal_send(struct weft_ep *ep, const struct weft_msg *msg,
		       uint32_t flags)
{
	struct weft_chan *chan;
	struct weft_op *op;
	int err;

	err = weft_chan_to(ep, msg->peer, &chan);
	err = err ?: weft_op_get(&ep->cq->ops, &op);
	if (err)
		return err;
	op->done = (struct weft_completion){
		.context = msg->context,
		.len = msg->iov->iov_len,
		.msg_len = msg->iov->iov_len,
		.tag = msg->tag,
		.data = msg->data,
		.peer = msg->peer,
		.flags = WEFT_SEND,
	};
	op->flags = flags | WEFT_DATA;
	err = weft_send_op(chan, op, msg->iov, 1);
	weft_device_flush(&ep->rx->dev);
	return err;
}

int weft_internal_recv(struct weft_ep *ep, const struct weft_msg *msg)
{
	/* A silent receive is never put straight into the program's queue. */
	return weft_recv_post(
		ep, msg, WEFT_SPACE_PRIVATE | WEFT_OP_INTERNAL | WEFT_SILENT);
}

/* Has no effect on a send, or on a receive that has been matched. */
void weft_internal_cancel(struct weft_internal_op *internal)
{
	while (!weft_recv_cancel(internal->hook->link.rx, internal))
		;
}

void weft_internal_op_finish(struct weft_op *op)
{
	struct weft_internal_op *internal = op->done.context;

	list_append(&internal->hook->finished, &op->node);
	weft_progress_thread_rearm(internal->hook->link.rx->cq);
}

/* An offer's sender has to be told, which takes an operation. */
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

/* Show the agent the messages that have been kept, for it to think again. */
void weft_coll_hook_rescreen(struct weft_coll_hook *hook)
{
	struct weft_rx *rx = hook->link.rx;

	weft_rx_enter(rx);
	list_for_each(node, &rx->unexpected.queue) {
		struct weft_unexpected_msg *msg =
			container_of(node, struct weft_unexpected_msg, node);

		if (!coll_hook_rejects(hook, msg->peer, &msg->arrival.env) ||
		    !coll_hook_discard(msg->chan, &msg->arrival))
			continue;
		weft_unexpected_remove(&rx->unexpected, msg);
		weft_unexpected_free(rx, msg);
	}
	weft_rx_leave(rx);
}

void weft_coll_hook_alert(struct weft_coll_hook *hook)
{
	hook->alerted = true;
	weft_progress_thread_rearm(hook->link.rx->cq);
}

/* The descriptor stays readable until its count has been seen and taken. */
void weft_coll_hook_wake(struct weft_coll_hook *hook)
{
	eventfd_write(hook->link.fd, 1);
	__atomic_add_fetch(&hook->woken, 1, __ATOMIC_RELEASE);
}

void weft_coll_hook_run(struct weft_coll_hook *hook)
{
	struct weft_op_pool *pool = &hook->link.rx->cq->ops;
	eventfd_t ignored;

	while (coll_hook_has_work(hook)) {
		int wakes = READ_ONCE(hook->woken) ? exchange(hook->woken, 0) :
						     0;

		while (wakes--)
			eventfd_read(hook->link.fd, &ignored);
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
