// SPDX-License-Identifier: GPL-2.0
/*
 * A flow's life: made for a channel's first transfer, and freed after its last.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "../../core/worker.h"
#include "flow.h"

/* Under any lock, while the channel points to the flow or its work runs. */
void weft_flow_kick(struct weft_flow *flow)
{
	refcount_inc(&flow->ref);
	if (!weft_work_queue(flow->rchan->chan.ep->ctx, &flow->work))
		refcount_dec(&flow->ref);
}

/* The session's connections have changed. */
void weft_flows_kick(struct weft_session *s)
{
	struct weft_flow *flow;

	list_for_each_entry(flow, &s->flows, node)
		weft_flow_kick(flow);
}

static void window_returned(struct weft_window_waiter *waiter)
{
	weft_flow_kick(container_of(waiter, struct weft_flow, waiter));
}

/* Returns true if it took the flow from its channel. */
static bool end_if_idle(struct weft_flow *flow)
{
	struct weft_session *s = weft_flow_session(flow);
	bool idle;

	spin_lock(&s->lock);
	idle = flow->rchan->flow == flow && !flow->nr_sinks &&
	       !flow->nr_sources;
	if (idle) {
		flow->rchan->flow = NULL;
		list_del(&flow->node);
		weft_flow_count(flow, WEFT_C_RDMA_BUSY_CHANNELS, -1);
	}
	spin_unlock(&s->lock);
	if (idle && flow->mem)
		weft_window_cancel_wait(flow->mem, &flow->waiter);
	return idle;
}

static void flow_work(struct weft_work *work)
{
	struct weft_flow *flow = container_of(work, struct weft_flow, work);
	bool more = weft_sources_work(flow);

	/*
	 * One step at a time, so that the context's other flows get their turn.
	 */
	more |= weft_sinks_work(flow);
	if (end_if_idle(flow))
		refcount_dec(&flow->ref);
	else if (more)
		weft_flow_kick(flow);

	if (refcount_dec_and_test(&flow->ref)) {
		weft_chan_put(&flow->rchan->chan);
		kfree(flow);
	}
}

/* The caller gives it something to do, or kicks it, before it unlocks. */
struct weft_flow *weft_flow_get(struct weft_rchan *rchan)
{
	struct weft_flow *flow = rchan->flow;

	lockdep_assert_held(&rchan->session->lock);
	if (flow)
		return flow;
	flow = weft_ctx_alloc(rchan->chan.ep->ctx, sizeof(*flow),
			      GFP_ATOMIC | __GFP_ZERO);
	if (!flow)
		return NULL;
	flow->rchan = to_rchan(weft_chan_get(&rchan->chan));
	refcount_set(&flow->ref, 1);
	weft_work_init(&flow->work, flow_work);
	INIT_LIST_HEAD(&flow->waiter.node);
	flow->waiter.wake = window_returned;
	INIT_LIST_HEAD(&flow->sinks);
	INIT_LIST_HEAD(&flow->waiting);
	INIT_LIST_HEAD(&flow->flying);
	INIT_LIST_HEAD(&flow->landed);
	INIT_LIST_HEAD(&flow->ended);
	INIT_LIST_HEAD(&flow->requests);
	INIT_LIST_HEAD(&flow->written);
	list_add_tail(&flow->node, &rchan->session->flows);
	rchan->flow = flow;
	weft_flow_count(flow, WEFT_C_RDMA_BUSY_CHANNELS, 1);
	weft_watch_soon(rchan->session);
	return flow;
}
