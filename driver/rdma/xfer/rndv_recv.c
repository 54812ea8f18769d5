// SPDX-License-Identifier: GPL-2.0
/*
 * Sinks: cutting them into landings, and taking those back.  All but the start
 * is the flow's work, which alone touches a sink's fields.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "window.h"

/* The sink has some bytes.  After an error, its done() is not called. */
int weft_sink_start(struct weft_rchan *rchan, struct weft_sink *sink)
{
	struct weft_session *s = rchan->session;
	struct weft_flow *flow;

	spin_lock(&s->lock);
	flow = weft_flow_get(rchan);
	if (flow) {
		list_add_tail(&sink->node, &flow->sinks);
		flow->nr_sinks++;
		sink->serial = flow->started++;
		weft_flow_kick(flow);
	}
	spin_unlock(&s->lock);
	return flow ? 0 : -ENOMEM;
}

static void fail(struct weft_sink *sink, u8 status)
{
	if (!sink->status)
		sink->status = status;
}

/*
 * After any change: see whether it needs more landings, and whether it is done.
 */
static void settle(struct weft_flow *flow, struct weft_sink *sink)
{
	struct weft_session *s = weft_flow_session(flow);
	bool done = !sink->landings;

	if (!sink->status && sink->pinned < sink->buf->len)
		return;
	spin_lock(&s->lock);
	list_del_init(&sink->node);
	flow->nr_sinks -= done;
	spin_unlock(&s->lock);
	if (done)
		sink->done(sink);
}

static void end_landing(struct weft_landing *landing)
{
	struct weft_flow *flow = landing->flow;
	struct weft_sink *sink = landing->sink;

	list_del(&landing->node);
	weft_span_release(&landing->span);
	if (!sink->status && landing->filled.filled.packed)
		fail(sink,
		     weft_status_of(weft_unpack(landing), WEFT_ST_SINK_FAULT));
	kfree(landing);
	sink->landings--;
	settle(flow, sink);
}

static void take_back(struct weft_landing *landing)
{
	struct weft_flow *flow = landing->flow;
	struct weft_sink *sink = landing->sink;
	u8 status = landing->filled.status;

	if (landing->answered && status == WEFT_ST_FARTHER) {
		sink->placed = true;
		sink->distances = landing->filled.filled.distances;
	}
	if (!landing->answered)
		weft_flow_count(flow, WEFT_C_RDMA_RETRIES, 1);
	if (!landing->answered || status == WEFT_ST_FARTHER) {
		list_move_tail(&landing->node, &flow->waiting);
		return;
	}
	if (!status)
		status = weft_status_of(weft_span_store(&landing->span),
					WEFT_ST_SINK_FAULT);
	if (status)
		fail(sink, status);
	else if (!landing->filled.filled.packed)
		weft_span_count(&landing->span, flow);
	end_landing(landing);
}

/* Returns the device that the span must first be routed for, or 0. */
static u64 try_launch(struct weft_landing *landing)
{
	struct weft_session *s = weft_flow_session(landing->flow);
	struct weft_sink *sink = landing->sink;
	struct weft_conn *conn;
	u64 dev_id = 0;

	spin_lock(&s->lock);
	if (weft_flow_failed(landing->flow))
		fail(sink, WEFT_ST_RESET);
	/* Or each sink in turn would wait for a probe of its own. */
	if (sink->serial < landing->flow->stalled)
		fail(sink, WEFT_ST_STALLED);
	conn = sink->status ? NULL : weft_stripe_choose(landing);
	if (conn && !weft_span_suits(&landing->span, conn))
		dev_id = conn->rail->dev->id;
	else if (conn && weft_landing_launch(landing, conn))
		fail(sink, WEFT_ST_NO_MEMORY);
	spin_unlock(&s->lock);
	return dev_id;
}

/* Returns true if no landing is left waiting. */
static bool launch(struct weft_flow *flow)
{
	struct weft_landing *landing, *next;
	struct weft_sink *sink;
	u64 dev_id;

	list_for_each_entry_safe(landing, next, &flow->waiting, node) {
		sink = landing->sink;
		while ((dev_id = try_launch(landing)))
			fail(sink,
			     weft_status_of(weft_span_route(&landing->span,
							    dev_id),
					    WEFT_ST_SINK_FAULT));
		if (sink->status)
			end_landing(landing);
	}
	return list_empty(&flow->waiting);
}

static int add_landing(struct weft_flow *flow, struct weft_sink *sink, u32 len)
{
	struct weft_landing *landing;
	int err;

	landing = kzalloc(sizeof(*landing), GFP_KERNEL_ACCOUNT);
	if (!landing)
		return -ENOMEM;
	err = weft_span_take(&landing->span, flow, sink->buf, sink->pinned, len,
			     true);
	if (err) {
		kfree(landing);
		return err;
	}
	landing->flow = flow;
	landing->sink = sink;
	landing->offset = sink->pinned;
	list_add_tail(&landing->node, &flow->waiting);
	sink->pinned += landing->span.len;
	sink->landings++;
	return 0;
}

/* Pin the next window.  Returns false if there is none to be had now. */
static bool advance(struct weft_flow *flow)
{
	struct weft_session *s = weft_flow_session(flow);
	struct weft_sink *sink;
	u32 len = 0;
	int err;

	spin_lock(&s->lock);
	sink = list_first_entry_or_null(&flow->sinks, struct weft_sink, node);
	if (sink)
		len = weft_stripe_size(s, sink->buf->len - sink->pinned);
	spin_unlock(&s->lock);
	if (!sink)
		return false;

	err = weft_flow_failed(flow) ? -ESRCH : add_landing(flow, sink, len);
	if (err == -EAGAIN)
		return false;
	if (err)
		fail(sink, weft_status_of(err, WEFT_ST_SINK_FAULT));
	settle(flow, sink);
	return true;
}

/* Returns true if there may be more to do at once. */
bool weft_sinks_work(struct weft_flow *flow)
{
	struct weft_session *s = weft_flow_session(flow);
	struct weft_landing *landing, *next;
	LIST_HEAD(landed);

	spin_lock(&s->lock);
	list_splice_init(&flow->landed, &landed);
	spin_unlock(&s->lock);
	list_for_each_entry_safe(landing, next, &landed, node)
		take_back(landing);

	/* One window is kept pinned beyond those that connections will take. */
	if (!launch(flow) || !advance(flow))
		return false;
	return launch(flow) && !list_empty_careful(&flow->sinks);
}
