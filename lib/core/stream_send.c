// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The sending side of streams.  A stream begins when the transfer of its RTS
 * ends, so the receiver never has to send, and needs no address:
 *
 * - A packed send announces its length and sends an empty RTS, which is matched
 *   as any other.
 * - A packed receive ends a plain send's transfer with EINPROGRESS.
 *
 * Fragments then go through the bulk area if there is one, and else each as a
 * rendezvous.  A channel sends one stream at a time.
 */
#include "chan_backlog.h"
#include "op_copy.h"
#include "stream_send.h"

/* Fragments in a row, after which the caller's other work has its turn. */
#define BATCH 16

/**
 * struct stream_send - a send whose receiver waits for its fragments
 * @node: in the backlog's list, while @chan is set
 * @chan: its channel, or NULL once that has failed
 * @cq: its queue
 * @op: the send
 * @ready: a fragment that has been made, for which the link had no room
 * @sent: bytes that fragments have taken
 * @nr_moving: fragments that the link holds
 * @status: the first error
 * @by_bulk: its fragments go through the bulk area
 * @needs_end: it ends with WEFT_STREAM_END
 * @ended: that has been made
 */
struct stream_send {
	struct list node;
	struct weft_chan *chan;
	struct weft_cq *cq;
	struct weft_op *op;
	struct weft_op *ready;
	size_t sent;
	unsigned int nr_moving;
	int status;
	bool by_bulk;
	bool needs_end;
	bool ended;
};

static struct weft_envelope stream_envelope(const struct weft_op *op,
					    enum weft_stream_step step,
					    uint64_t data, size_t len)
{
	return (struct weft_envelope){ WEFT_STREAM_TAG(step, op->id), data, len,
				       WEFT_SPACE_STREAM | WEFT_DATA };
}

static int stream_announce(struct weft_chan *chan, struct weft_op *op)
{
	struct weft_envelope env = stream_envelope(op, WEFT_STREAM_ANNOUNCE,
						   op->size, 0);
	const struct weft_bulk_ops *bulk = chan->link->rx->bulk_ops;
	int err;

	if (chan->caps & WEFT_CAP_BULK)
		err = (int)bulk->send_fragment(chan, &env, op, 0);
	else
		err = chan->link->ops->send(chan, &env, &op->one, 1, true);
	if (err)
		return err;
	op->flags |= WEFT_OP_ANNOUNCED;
	op->done.len = 0;
	return 0;
}

/*
 * Make a packed send fit for the link's send() or offer().  One that is no
 * longer than a fragment is packed now, to save a round trip.
 */
int weft_stream_prepare(struct weft_chan *chan, struct weft_op *op)
{
	struct weft_bounce_pool *bounces = &chan->ep->cq->bounces;
	ssize_t ret;

	if (op->flags & WEFT_OP_ANNOUNCED)
		return 0;
	if (op->size <= WEFT_EAGER_MAX)
		ret = weft_op_keep_bytes(op, NULL, 0);
	else if (op->size <= WEFT_STREAM_FRAGMENT_MAX &&
		 !(chan->caps & WEFT_CAP_BULK) &&
		 weft_bounce_has_spare(bounces))
		ret = weft_bounce_get(bounces, op, op->size);
	else
		return stream_announce(chan, op);
	ret = ret ?: weft_op_read(op, 0, op->iov->iov_base, op->size);
	op->flags &= ~WEFT_OP_PACKED;
	return ret < 0 ? (int)ret : 0;
}

static struct weft_chan *stream_find_chan(struct weft_ep *ep, weft_peer_t peer)
{
	struct weft_chan *chan = weft_peer_chans(ep->rx, peer);

	while (chan && (chan->ep != ep || !(chan->may_send || chan->error)))
		chan = chan->next;
	return chan;
}

void weft_stream_send_start(struct weft_ep *ep, struct weft_op *op)
{
	struct weft_chan *chan = stream_find_chan(ep, op->done.peer);
	struct stream_send *stream;

	if (!chan || chan->error) {
		weft_op_finish(ep->cq, op, chan ? chan->error : -ECONNRESET);
		return;
	}
	stream = weft_chan_backlog_get(chan) ? malloc(sizeof(*stream)) : NULL;
	if (!stream) {
		/* The receive has been matched, and only this can end it. */
		weft_chan_abort(chan, -ENOMEM);
		weft_op_finish(ep->cq, op, -ENOMEM);
		return;
	}
	*stream = (struct stream_send){ .chan = chan, .cq = ep->cq, .op = op };
	stream->by_bulk = chan->caps & WEFT_CAP_BULK &&
			  !weft_iov_is_imported(op->iov, op->iov_count);
	stream->needs_end = op->flags & WEFT_DELIVERY ||
			    (stream->by_bulk && !(op->flags & WEFT_BUFFERED));
	op->done.len = op->size;
	list_append(&weft_backlog_of(chan)->streams, &stream->node);
	weft_chan_backlog_block(weft_backlog_of(chan));
}

static void stream_put_fragment(struct stream_send *stream,
				struct weft_op *fragment)
{
	weft_op_drop_buffer(fragment);
	weft_op_put(&stream->cq->ops, fragment);
}

/* Send no more of the message, and tell a receiver that waits for more. */
static void stream_set_error(struct stream_send *stream, int error)
{
	stream->status = stream->status ?: error;
	stream->needs_end |= stream->sent < stream->op->size;
}

static int stream_fill_fragment(struct stream_send *stream,
				struct weft_op *fragment)
{
	struct weft_op *op = stream->op;
	size_t len = min_size(op->size - stream->sent,
			      WEFT_STREAM_FRAGMENT_MAX);
	ssize_t got = -ENOMEM;

	if (!(op->flags & WEFT_OP_PACKED) && op->iov_count == 1) {
		fragment->one.iov_base = (char *)op->iov->iov_base +
					 stream->sent;
		got = (ssize_t)len;
	} else if (!weft_bounce_get(&stream->cq->bounces, fragment, len)) {
		got = weft_op_read(op, stream->sent, fragment->iov->iov_base,
				   len);
	}
	if (got < 0)
		return (int)got;
	fragment->iov->iov_len = got;
	fragment->done.len = got;
	stream->sent += got;
	return 0;
}

/* Make the next fragment, or with @is_end the empty one that comes last. */
static int stream_make_fragment(struct stream_send *stream, bool is_end)
{
	struct weft_op *fragment;
	int err = weft_op_get(&stream->cq->ops, &fragment);

	if (err)
		return err;
	fragment->done = (struct weft_completion){ .flags = WEFT_SEND };
	fragment->flags = WEFT_OP_STREAM | (stream->op->flags & WEFT_COMPRESS);
	fragment->stream = stream;
	weft_op_set_buffer(fragment, NULL, 0, 0);
	err = is_end ? 0 : stream_fill_fragment(stream, fragment);
	if (err) {
		stream_put_fragment(stream, fragment);
		stream_set_error(stream, err);
		return 0;
	}
	fragment->done.data = stream->needs_end;
	stream->ended = is_end;
	stream->ready = fragment;
	return 0;
}

static int stream_offer_fragment(struct stream_send *stream)
{
	struct weft_op *fragment = stream->ready;
	struct weft_chan *chan = stream->chan;
	struct weft_envelope env = stream_envelope(
		stream->op,
		stream->ended ? WEFT_STREAM_END : WEFT_STREAM_FRAGMENT,
		fragment->done.data, fragment->done.len);
	int err = chan->link->ops->offer(chan, &env, fragment);

	if (err)
		return err;
	weft_op_hand_over(fragment, chan->ep);
	stream->ready = NULL;
	stream->nr_moving++;
	return 0;
}

static int stream_copy_fragment(struct stream_send *stream)
{
	struct weft_chan *chan = stream->chan;
	struct weft_op *op = stream->op;
	struct weft_envelope env = stream_envelope(op, WEFT_STREAM_FRAGMENT,
						   stream->needs_end,
						   op->size - stream->sent);
	ssize_t sent = chan->link->rx->bulk_ops->send_fragment(chan, &env, op,
							       stream->sent);

	if (sent == -EAGAIN)
		return -EAGAIN;
	if (sent < 0)
		stream_set_error(stream, (int)sent);
	else
		stream->sent += sent;
	return 0;
}

static bool stream_has_bytes(const struct stream_send *stream)
{
	return !stream->status && stream->sent < stream->op->size;
}

static bool stream_is_done(const struct stream_send *stream)
{
	return !stream->nr_moving && !stream->ready &&
	       !stream_has_bytes(stream) && stream->ended == stream->needs_end;
}

/* Returns EAGAIN if it must wait.  Any other error is the channel's. */
static int stream_step(struct stream_send *stream)
{
	if (stream->ready)
		return stream_offer_fragment(stream);
	if (!stream_has_bytes(stream))
		return stream->ended == stream->needs_end ?
			       -EAGAIN :
			       stream_make_fragment(stream, true);
	if (stream->by_bulk)
		return stream_copy_fragment(stream);
	if (stream->nr_moving == WEFT_STREAM_DEPTH ||
	    (stream->nr_moving && !weft_bounce_has_spare(&stream->cq->bounces)))
		return -EAGAIN;
	return stream_make_fragment(stream, false);
}

static void stream_finish(struct stream_send *stream)
{
	weft_op_finish(stream->cq, stream->op, stream->status);
	free(stream);
}

void weft_stream_send_complete(struct weft_op *fragment, int status)
{
	struct stream_send *stream = fragment->stream;

	stream_put_fragment(stream, fragment);
	stream->nr_moving--;
	if (status)
		stream_set_error(stream, status);
	if (!stream->chan && !stream->nr_moving)
		stream_finish(stream);
}

/* The channel has a backlog.  Returns 0, or an error that ends the channel. */
int weft_stream_send_progress(struct weft_chan *chan)
{
	struct list *streams = &weft_backlog_of(chan)->streams;
	int steps = BATCH, err = 0;

	while (!err && !list_empty(streams)) {
		struct stream_send *stream =
			container_of(streams->next, struct stream_send, node);

		if (stream_is_done(stream)) {
			list_pop(streams);
			stream_finish(stream);
		} else if (steps--) {
			err = stream_step(stream);
		} else {
			chan->link->rx->streams_due = true;
			break;
		}
	}
	return err == -EAGAIN ? 0 : err;
}

/* A stream that has sent all ends as its last fragments do. */
void weft_stream_send_fail(struct weft_chan *chan, int error)
{
	struct list *streams = &weft_backlog_of(chan)->streams;

	while (!list_empty(streams)) {
		struct stream_send *stream = container_of(list_pop(streams),
							  struct stream_send,
							  node);

		if (stream->ready || stream_has_bytes(stream) ||
		    stream->ended != stream->needs_end)
			stream_set_error(stream, error);
		if (stream->ready)
			stream_put_fragment(stream, stream->ready);
		stream->chan = NULL;
		if (!stream->nr_moving)
			stream_finish(stream);
	}
}
