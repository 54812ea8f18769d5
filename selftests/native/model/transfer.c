// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Transfers: their ends, the sends that wait, and look-ahead. */
#include "internal.h"

void xfer_done(struct xfer *xfer, int status)
{
	struct chan *chan = xfer->chan;
	struct weft_event done = { WEFT_EVENT_DONE, xfer->id, status,
				   .data = xfer->result };

	if (status == -ESRCH)
		done.status = chan->error ?: -ECONNRESET;
	if (xfer->regions)
		rma_end(xfer, status);
	else
		report_event(chan->ctx, done);
	obj_put(xfer->extents);
	obj_put(xfer);
	obj_put(chan);
}

void xfer_fail_sends(struct chan *chan)
{
	struct xfer *send;

	while ((send = TAILQ_FIRST(&chan->sends))) {
		TAILQ_REMOVE(&chan->sends, send, node);
		xfer_done(send, chan->error);
	}
}

void xfer_add_send(struct chan *chan, u32 id, const struct weft_buffer *buffer)
{
	struct xfer *send = xfer_new(chan, id, buffer);

	TAILQ_INSERT_TAIL(&chan->sends, send, node);
	if (chan->error)
		xfer_fail_sends(chan);
}

static void run_transfer(struct job *job)
{
	const struct weft_rndv_desc *start = &job->start;
	struct chan *peer = job->chan->peer;
	struct xfer *recv = xfer_new(job->chan, start->id, &start->buffer);
	struct xfer *send;

	if (!peer || peer->error) {
		xfer_done(recv, -ESRCH);
		return;
	}
	TAILQ_FOREACH(send, &peer->sends, node)
		if (send->id == start->handle)
			break;
	if (!send || start->len > send->len) {
		xfer_done(recv, -EBADMSG);
		return;
	}
	TAILQ_REMOVE(&peer->sends, send, node);
	if (start->wants_stream) {
		xfer_done(recv, -EINPROGRESS);
		xfer_done(send, -EINPROGRESS);
		return;
	}
	recv->len = start->len;
	copy_start(recv, send);
}

void xfer_start(struct chan *chan, const struct weft_rndv_desc *start)
{
	early_cts_match(chan, start);
	job_add(chan, NULL, run_transfer)->start = *start;
}

static u64 source_of(void *ctx, u32 channel)
{
	struct chan *chan = chan_at(ctx, channel);

	return chan ? chan->peer_id : 0;
}

static void run_look_ahead(struct job *job)
{
	struct chan *chan = job->chan;
	struct ctx *ctx = chan->ctx;
	struct weft_ring_scan walk = {
		.records = ctx->shared->inbox,
		.size = WEFT_INBOX_SIZE,
		.ring = WEFT_MATCH_LOG_INBOX,
		.tail = &ctx->shared->inbox_tail,
		.cursor = &ctx->cursor,
		.source = source_of,
		.is_duplicate = lane_is_duplicate,
		.arg = ctx,
	};
	enum weft_match_result result;
	struct weft_rndv_desc start;

	if (chan->link == WEFT_LINK_LOCAL) {
		if (chan_at(ctx, chan->id) != chan)
			return;
		walk.records = chan->rx->records;
		walk.size = WEFT_RING_SIZE;
		walk.ring = chan->id;
		walk.tail = &chan->rx->tail;
		walk.cursor = &chan->cursor;
	}
	result = weft_match_ahead(&ctx->matcher, &walk, &start);
	if (result == WEFT_MATCH_START) {
		ctx->counters.value[WEFT_C_LOOKAHEAD_HITS]++;
		xfer_start(chan_at(ctx, start.channel), &start);
	}
	if (result != WEFT_MATCH_END)
		xfer_look_ahead(chan);
}

/* Each hold of the match lock is a job, so the library may come between. */
void xfer_look_ahead(struct chan *chan)
{
	job_add(chan, NULL, run_look_ahead);
}
