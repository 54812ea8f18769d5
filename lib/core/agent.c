// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running an agent, and its errands. */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent.h"
#include "deputy.h"

static struct weft_agent *agent_of(struct weft_link *link)
{
	return container_of(link, struct weft_agent, link);
}

static bool has_work(struct weft_agent *agent)
{
	return agent->alerted || !list_empty(&agent->finished) ||
	       READ_ONCE(agent->woken);
}

static int link_connect(struct weft_link *link, struct weft_ep *ep,
			const struct weft_addr *addr, struct weft_chan **chan)
{
	return -ENXIO;
}

/* The other links are about to use up what would have woken the deputy. */
static void link_progress(struct weft_link *link)
{
	weft_deputy_stir(link->rx->cq);
}

static int link_arm(struct weft_link *link)
{
	return has_work(agent_of(link)) ? 0 : INT_MAX;
}

static void link_close(struct weft_link *link)
{
	int fd = link->fd;

	epoll_ctl(link->rx->cq->epoll_fd, EPOLL_CTL_DEL, fd, NULL);
	link->rx->agent = NULL;
	agent_of(link)->ops->free(agent_of(link));
	close(fd);
}

static const struct weft_link_ops link_ops = {
	.connect = link_connect,
	.progress = link_progress,
	.arm = link_arm,
	.close = link_close,
};

int weft_agent_attach(struct weft_rx *rx, struct weft_agent *agent)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE), err;

	if (fd < 0)
		return -errno;
	list_init(&agent->finished);
	agent->link.ops = &link_ops;
	err = weft_rx_attach(rx, &agent->link, fd);
	if (err)
		close(fd);
	else
		rx->agent = agent;
	return err;
}

/* The message has one segment, and carries its data field. */
int weft_agent_send(struct weft_ep *ep, const struct weft_msg *msg,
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

int weft_agent_recv(struct weft_ep *ep, const struct weft_msg *msg)
{
	/* A silent receive is never put straight into the program's queue. */
	return weft_recv_post(
		ep, msg, WEFT_SPACE_PRIVATE | WEFT_OP_ERRAND | WEFT_SILENT);
}

/* Has no effect on a send, or on a receive that has been matched. */
void weft_agent_cancel(struct weft_errand *errand)
{
	while (!weft_recv_cancel(errand->agent->link.rx, errand))
		;
}

void weft_agent_finish(struct weft_op *op)
{
	struct weft_errand *errand = op->done.context;

	list_append(&errand->agent->finished, &op->node);
	weft_deputy_stir(errand->agent->link.rx->cq);
}

/* An offer's sender has to be told, which takes an operation. */
static bool discard(struct weft_chan *chan, const struct weft_arrival *arrival)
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

static bool unwanted(struct weft_agent *agent, weft_peer_t peer,
		     const struct weft_envelope *env)
{
	return (env->flags & WEFT_SPACE_MASK) == WEFT_SPACE_PRIVATE &&
	       agent->ops->screen(agent, peer, env);
}

/* Says whether a message that no receive matched has been disposed of. */
bool weft_agent_drops(struct weft_chan *chan,
		      const struct weft_arrival *arrival)
{
	return unwanted(chan->link->rx->agent, chan->peer, &arrival->env) &&
	       discard(chan, arrival);
}

/* Show the agent the messages that have been kept, for it to think again. */
void weft_agent_rescreen(struct weft_agent *agent)
{
	struct weft_rx *rx = agent->link.rx;

	weft_rx_enter(rx);
	list_for_each(node, &rx->unexpected.queue) {
		struct weft_claim *msg = container_of(node, struct weft_claim,
						      node);

		if (!unwanted(agent, msg->peer, &msg->arrival.env) ||
		    !discard(msg->chan, &msg->arrival))
			continue;
		weft_unexpected_remove(&rx->unexpected, msg);
		weft_unexpected_free(rx, msg);
	}
	weft_rx_leave(rx);
}

void weft_agent_alert(struct weft_agent *agent)
{
	agent->alerted = true;
	weft_deputy_stir(agent->link.rx->cq);
}

/* The descriptor stays readable until its count has been seen and taken. */
void weft_agent_wake(struct weft_agent *agent)
{
	eventfd_write(agent->link.fd, 1);
	__atomic_add_fetch(&agent->woken, 1, __ATOMIC_RELEASE);
}

void weft_agent_run(struct weft_agent *agent)
{
	struct weft_op_pool *pool = &agent->link.rx->cq->ops;
	eventfd_t ignored;

	while (has_work(agent)) {
		int wakes = READ_ONCE(agent->woken) ?
				    exchange(agent->woken, 0) :
				    0;

		while (wakes--)
			eventfd_read(agent->link.fd, &ignored);
		while (!list_empty(&agent->finished)) {
			struct weft_op *op = weft_op_of(agent->finished.next);
			struct weft_errand *errand = op->done.context;

			list_del(&op->node);
			errand->done(errand, &op->done);
			weft_op_put(pool, op);
		}
		agent->alerted = false;
		agent->ops->progress(agent);
	}
}
