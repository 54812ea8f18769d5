// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Channels of both links: how they begin and end, and their rings. */
#include "internal.h"

struct chan *chan_at(struct ctx *ctx, u32 id)
{
	return id < ctx->nr_chans ? ctx->chans[id] : NULL;
}

struct chan *chan_find(struct ep *ep, u64 peer_id)
{
	for (u32 i = 0; i < ep->ctx->nr_chans; i++) {
		struct chan *chan = ep->ctx->chans[i];

		if (chan && !chan->error && chan->ep_id == ep->address.id &&
		    chan->peer_id == peer_id)
			return chan;
	}
	return NULL;
}

void chan_release(struct chan *chan)
{
	obj_put(chan->tx);
	obj_put(chan->rx);
	obj_put(chan->lane);
	obj_put(chan->ctx);
}

static void grow_chans(struct ctx *ctx)
{
	struct chan **old = ctx->chans;
	u32 count = 2 * ctx->nr_chans + 1;

	ctx->chans = obj_new(count * sizeof(*old), OBJ_PLAIN);
	for (u32 i = 0; i < ctx->nr_chans; i++)
		ctx->chans[i] = old[i];
	ctx->nr_chans = count;
	obj_put(old);
}

static struct chan *chan_new(struct ep *ep, u64 peer_id, u32 link)
{
	struct chan *chan = obj_new(sizeof(*chan), OBJ_CHAN);
	struct ctx *ctx = ep->ctx;

	TAILQ_INIT(&chan->sends);
	while (chan_at(ctx, chan->id))
		chan->id++;
	if (chan->id == ctx->nr_chans)
		grow_chans(ctx);
	ctx->chans[chan->id] = chan;
	chan->ctx = obj_get(ctx);
	chan->ep_id = ep->address.id;
	chan->peer_id = peer_id;
	chan->link = link;
	chan->tx_credit = WEFT_CHANNEL_CREDIT;
	return chan;
}

static void chan_fail(struct chan *chan, int error)
{
	struct chan *peer = chan->peer;

	if (chan->error)
		return;
	chan->error = error;
	chan->peer = NULL;
	xfer_fail_sends(chan);
	early_cts_fail_all(chan);
	copy_fail_all(chan);
	report_event(chan->ctx, (struct weft_event){ .type = WEFT_EVENT_GONE,
						     .id = chan->id,
						     .status = error });
	obj_put(peer);
}

static void deliver_failure(struct job *job)
{
	chan_fail(job->chan, job->error);
}

void chan_shut(struct chan *chan)
{
	struct chan *peer = chan->peer ? obj_get(chan->peer) : NULL;

	lane_flush(chan, true);
	chan_fail(chan, -ECANCELED);
	if (peer && chan->link == WEFT_LINK_LOCAL)
		chan_fail(peer, -ECONNRESET);
	else if (peer)
		job_add(peer, peer, deliver_failure)->error = -ECONNRESET;
	obj_put(peer);
}

void chan_free(struct chan *chan)
{
	assert(chan->error);
	chan->ctx->chans[chan->id] = NULL;
	obj_put(chan);
}

int chan_connect(struct ctx *ctx, struct weft_connect *arg)
{
	struct ep *ep = ep_find(arg->endpoint);
	struct ep *peer = ep_find(arg->address.id);
	int err = ep_refusal(peer, &arg->address);
	struct chan *chan, *other;

	if (!ep || ep->ctx != ctx)
		return -ENOENT;
	arg->link = arg->address.node == ep->address.node ? WEFT_LINK_LOCAL :
							    WEFT_LINK_RDMA;
	if (err && arg->link == WEFT_LINK_LOCAL)
		return err;

	chan = chan_find(ep, arg->address.id);
	if (!chan) {
		chan = chan_new(ep, arg->address.id, arg->link);
		if (!err) {
			other = peer == ep ?
					chan :
					chan_new(peer, chan->ep_id, arg->link);
			chan->peer = obj_get(other);
			other->peer = other == chan ? chan : obj_get(chan);
		}
	}
	arg->channel = chan->id;
	chan->may_send = true;
	if (err)
		job_add(chan, chan, deliver_failure)->error = err;
	else if (arg->link == WEFT_LINK_RDMA)
		remote_credit(chan->peer, 0);
	return 0;
}

int chan_map(struct chan *chan, bool to_send, void **addr)
{
	struct weft_ring *ring;

	if (chan && chan->lane) {
		*addr = obj_get(chan->lane);
		return 0;
	}
	if (!chan || chan->link != WEFT_LINK_LOCAL)
		return -ENOENT;
	assert(chan->may_send || !to_send);
	if (to_send && !chan->tx) {
		chan->tx = obj_new(sizeof(*ring), OBJ_PLAIN);
		chan->tx->wake_consumer = 1;
		if (chan->peer)
			chan->peer->rx = obj_get(chan->tx);
	}
	ring = to_send ? chan->tx : chan->rx;
	if (!ring)
		return -ENOENT;
	*addr = obj_get(ring);
	return 0;
}
