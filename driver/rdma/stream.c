// SPDX-License-Identifier: GPL-2.0
/*
 * A session's stream.  Frames are numbered, and kept until the peer has
 * acknowledged them.  One connection sends them all; when it breaks, another
 * starts again from the oldest, and the peer skips those it has had.
 */
#include <linux/slab.h>

#include "session.h"

/* Past two pages, only kvmalloc() takes __GFP_NOFAIL. */
struct weft_queued *weft_encode(const struct weft_frame *frame, gfp_t gfp)
{
	size_t room = WEFT_FRAME_HEADER_MAX + frame->payload_len;
	struct weft_queued *queued;

	queued = kvmalloc(struct_size(queued, bytes, room), gfp);
	if (queued)
		queued->len = weft_frame_write(queued->bytes, frame);
	return queued;
}

/* It leaves with the next frame that is queued. */
void weft_stream_add(struct weft_session *s, struct weft_queued *queued)
{
	struct weft_stream *stream = &s->stream;

	lockdep_assert_held(&s->lock);
	if (s->error) {
		kvfree(queued);
		return;
	}
	queued->seq = stream->next_seq++;
	list_add_tail(&queued->node, &stream->queue);
	if (!stream->unsent)
		stream->unsent = queued;
}

void weft_stream_queue(struct weft_session *s, struct weft_queued *queued)
{
	weft_stream_add(s, queued);
	if (s->error)
		return;
	if (s->stream.conn)
		weft_pump(s->stream.conn);
	weft_watch_soon(s);
}

/* For a frame whose loss would leave the peer waiting for ever. */
void weft_stream_send(struct weft_session *s, const struct weft_frame *frame)
{
	weft_stream_queue(s, weft_encode(frame, GFP_KERNEL | __GFP_NOFAIL));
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
		kvfree(queued);
	}
	return 0;
}

/* Find the stream a connection, if it has none that works. */
void weft_stream_move(struct weft_session *s)
{
	struct weft_stream *stream = &s->stream;
	struct weft_conn *conn;

	lockdep_assert_held(&s->lock);
	if (stream->conn && weft_conn_usable(stream->conn))
		return;
	if (stream->conn && oldest(stream))
		weft_count(NULL, WEFT_C_RDMA_RETRIES,
			   (stream->unsent ? stream->unsent->seq :
					     stream->next_seq) -
				   oldest(stream)->seq);
	stream->conn = NULL;
	stream->unsent = oldest(stream);
	weft_for_each_usable(conn, s) {
		stream->conn = conn;
		weft_pump(conn);
		return;
	}
}
