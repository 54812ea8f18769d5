// SPDX-License-Identifier: GPL-2.0
/*
 * A session's stream.  Frames are numbered, and kept until the peer has
 * acknowledged them.  One connection sends them all; when it breaks, another
 * starts again from the oldest, and the peer skips those it has had.
 *
 * A channel's frames wait in their user's queue, and get a number only when a
 * packet has room for them: see user.c.
 */
#include <linux/slab.h>

#include "../../core/counters.h"
#include "session.h"

struct weft_queued *weft_encode(const struct weft_frame *frame, gfp_t gfp)
{
	size_t room = WEFT_FRAME_HEADER_MAX + frame->payload_len;
	struct weft_queued *queued;

	queued = kmalloc(struct_size(queued, bytes, room), gfp);
	if (queued)
		queued->len = weft_frame_write(queued->bytes, frame);
	return queued;
}

/*
 * For a short frame whose loss would leave the peer waiting for ever.  It may
 * sleep, but never on a cgroup's limit, and it does not fail.
 */
struct weft_queued *weft_encode_control(const struct weft_frame *frame)
{
	return weft_encode(frame, GFP_KERNEL | __GFP_NOFAIL);
}

/* Give a frame the next number. */
void weft_stream_add(struct weft_stream *stream, struct weft_queued *queued)
{
	queued->seq = stream->next_seq++;
	list_add_tail(&queued->node, &stream->queue);
	if (!stream->unsent)
		stream->unsent = queued;
}

/* Frames have been queued: send what there is room for. */
void weft_stream_push(struct weft_session *s)
{
	lockdep_assert_held(&s->lock);
	if (s->error)
		return;
	if (s->stream.conn)
		weft_pump(s->stream.conn);
	weft_watch_soon(s);
}

/* Send a frame of the session's own, ahead of those that users have waiting. */
void weft_stream_send(struct weft_session *s, struct weft_queued *queued)
{
	if (s->error)
		kfree(queued);
	else
		weft_stream_add(&s->stream, queued);
	weft_stream_push(s);
}

static struct weft_queued *oldest(struct weft_stream *stream)
{
	return list_first_entry_or_null(&stream->queue, struct weft_queued,
					node);
}

int weft_stream_ack(struct weft_stream *stream, u32 ack)
{
	struct weft_queued *queued;

	if ((s32)(ack - stream->next_seq) > 0)
		return -EBADMSG;
	while ((queued = oldest(stream)) && (s32)(ack - queued->seq) > 0) {
		list_del(&queued->node);
		/* An earlier connection delivered it. */
		if (stream->unsent == queued)
			stream->unsent = oldest(stream);
		kfree(queued);
	}
	return 0;
}

/* Put the stream on a connection that works, with the longest packets. */
void weft_stream_move(struct weft_session *s)
{
	struct weft_stream *stream = &s->stream;
	struct weft_conn *conn, *best = stream->conn;

	lockdep_assert_held(&s->lock);
	if (best && !weft_conn_usable(best))
		best = NULL;
	weft_for_each_usable(conn, s)
		if (!best || conn->mtu.packet_max > best->mtu.packet_max)
			best = conn;
	if (best == stream->conn)
		return;
	if (stream->conn && oldest(stream))
		weft_count(NULL, WEFT_C_RDMA_RETRIES,
			   (stream->unsent ? stream->unsent->seq :
					     stream->next_seq) -
				   oldest(stream)->seq);
	stream->conn = best;
	stream->unsent = oldest(stream);
	if (best)
		weft_pump(best);
}
