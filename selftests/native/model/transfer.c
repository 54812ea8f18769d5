// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rendezvous: the sends that wait, look-ahead, and the copy. */
#include <linux/minmax.h>
#include <sys/uio.h>

#include "internal.h"

static void done(struct chan *chan, u32 id, int status)
{
	report_event(chan->ctx, (struct weft_event){ .type = WEFT_EVENT_DONE,
						     .id = id,
						     .status = status });
}

static void send_done(struct chan *chan, struct xfer *xfer, int status)
{
	TAILQ_REMOVE(&chan->sends, xfer, node);
	done(chan, xfer->id, status);
	obj_put(xfer);
}

void xfer_fail_sends(struct chan *chan)
{
	while (!TAILQ_EMPTY(&chan->sends))
		send_done(chan, TAILQ_FIRST(&chan->sends), chan->error);
}

void xfer_add_send(struct chan *chan, u32 id, const struct weft_buffer *buffer)
{
	struct xfer *xfer = obj_new(sizeof(*xfer), NULL);

	xfer->id = id;
	xfer->buffer = *buffer;
	TAILQ_INSERT_TAIL(&chan->sends, xfer, node);
	if (chan->error)
		xfer_fail_sends(chan);
}

/* The bytes from @offset to the end of their segment. */
static struct iovec piece(const struct weft_buffer *buffer, u64 offset)
{
	struct iovec whole = { (void *)buffer->addr, buffer->len };
	const struct iovec *iov = buffer->segments ? whole.iov_base : &whole;

	while (offset >= iov->iov_len)
		offset -= iov++->iov_len;
	return (struct iovec){ iov->iov_base + offset, iov->iov_len - offset };
}

static void copy(const struct weft_buffer *to, const struct weft_buffer *from,
		 u64 len)
{
	for (u64 at = 0, n; at < len; at += n) {
		struct iovec dst = piece(to, at), src = piece(from, at);

		n = min_t(u64, dst.iov_len, src.iov_len);
		n = min_t(u64, n, len - at);
		memcpy(dst.iov_base, src.iov_base, n);
	}
}

static void run_transfer(struct job *job)
{
	const struct weft_rndv_desc *start = &job->start;
	struct chan *chan = job->chan;
	int status = chan->error;
	struct xfer *send;

	if (!status && chan->peer->error)
		status = -ECONNRESET;
	if (status)
		goto out;
	TAILQ_FOREACH(send, &chan->peer->sends, node)
		if (send->id == start->handle)
			break;
	if (!send || start->len > send->buffer.len) {
		status = -EBADMSG;
		goto out;
	}
	copy(&start->buffer, &send->buffer, start->len);
	send_done(chan->peer, send, 0);
out:
	done(chan, start->id, status);
}

void xfer_start(struct chan *chan, const struct weft_rndv_desc *start)
{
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
