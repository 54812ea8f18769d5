// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The receiving side of streams; stream_send.c says how one begins.
 *
 * A fragment in the bulk area is copied as it arrives.  One that is a
 * rendezvous joins its channel's queue, which starts a few at a time and ends
 * them in order.  A plain send that is short, or whose sender cannot stream,
 * goes to a packed receive as if it were a stream's only fragment.
 */
#include "chan_backlog.h"
#include "introduction.h"
#include "op_copy.h"
#include "stream_recv.h"

/* Up to here, a local stream would cost more than the kernel's extra copy. */
#define LOCAL_FETCH_MAX (32U << 10)
/* A stream's own two, and the fragments that either side may have under way. */
#define USERS_MAX (2 + 2 * WEFT_STREAM_DEPTH + 1)

_Static_assert(WEFT_OPS_MAX - 1 <= UINT32_MAX >> WEFT_ARRIVAL_ID_SHIFT,
	       "an arrival's flags hold a stream's number");

/**
 * struct weft_stream_queue - what a peer streams on one channel
 * @chan: the channel, or NULL once it has ended
 * @error: why it ended
 * @open: the streams that wait for more records, oldest first
 * @fragments: those that are rendezvous, oldest first
 * @nr_started: the first so many of @fragments have been started
 * @running: stream_queue_run() is under way, further up the stack
 * @announced_id: the sender's number for the stream of the next empty RTS
 * @announced_len: the length of its message, or 0 if none is announced
 */
struct weft_stream_queue {
	struct weft_chan *chan;
	int error;
	struct list open;
	struct list fragments;
	unsigned int nr_started;
	bool running;
	uint32_t announced_id;
	size_t announced_len;
};

/**
 * struct stream_recv - a receive that is filled in fragments
 * @node: in its queue's list of open streams, if it is there
 * @cq: the receive's queue
 * @op: the receive
 * @id: the sender's number for it
 * @room: the bytes that the receive takes; the rest are dropped
 * @arrived: the bytes that fragments have accounted for
 * @users: its fragments, the transfer of its RTS, and 1 while it is open
 * @status: the first error
 */
struct stream_recv {
	struct list node;
	struct weft_cq *cq;
	struct weft_op *op;
	uint32_t id;
	size_t room;
	size_t arrived;
	unsigned int users;
	int status;
};

/**
 * struct stream_fragment - a fragment that is a rendezvous
 * @node: in @queue
 * @queue: its channel's
 * @stream: whose it is
 * @op: its transfer; the length is what the receive takes of it
 * @handle: from its RTS
 * @offset: in the message
 * @is_end: it is WEFT_STREAM_END
 * @done: the transfer has ended
 */
struct stream_fragment {
	struct list node;
	struct weft_stream_queue *queue;
	struct stream_recv *stream;
	struct weft_op *op;
	uint32_t handle;
	size_t offset;
	bool is_end;
	bool done;
};

#define fragment_of(n) container_of(n, struct stream_fragment, node)
#define stream_of(n) container_of(n, struct stream_recv, node)

static struct weft_stream_queue *stream_queue_of(const struct weft_chan *chan)
{
	return weft_backlog_of(chan) ? weft_backlog_of(chan)->stream_queue :
				       NULL;
}

static struct weft_stream_queue *stream_queue_get(struct weft_chan *chan)
{
	struct weft_stream_queue *queue = stream_queue_of(chan);

	if (queue || !weft_chan_backlog_get(chan))
		return queue;
	queue = calloc(1, sizeof(*queue));
	if (!queue)
		return NULL;
	queue->chan = chan;
	list_init(&queue->open);
	list_init(&queue->fragments);
	weft_backlog_of(chan)->stream_queue = queue;
	return queue;
}

static void stream_queue_trim(struct weft_stream_queue *queue)
{
	if (queue->announced_len || !list_empty(&queue->open) ||
	    !list_empty(&queue->fragments))
		return;
	if (queue->chan) {
		weft_backlog_of(queue->chan)->stream_queue = NULL;
		weft_chan_backlog_trim(queue->chan);
	}
	free(queue);
}

static void stream_put(struct stream_recv *stream, int status)
{
	struct weft_op *op = stream->op;

	stream->status = stream->status ?: status;
	if (--stream->users)
		return;
	op->done.len = stream->room;
	weft_op_finish(stream->cq, op, stream->status);
	free(stream);
}

/* No more records will come.  @error counts if bytes are missing. */
static void stream_close(struct stream_recv *stream, int error)
{
	list_del(&stream->node);
	stream_put(stream,
		   stream->arrived < stream->op->done.msg_len ? error : 0);
}

static void stream_write(struct stream_recv *stream, size_t offset,
			 const void *from, size_t len)
{
	if (!stream->status && len)
		stream->status = weft_op_write(stream->cq, stream->op, offset,
					       from, len);
}

static int fragment_set_buffer(struct stream_fragment *fragment)
{
	struct stream_recv *stream = fragment->stream;
	struct weft_op *op = fragment->op, *recv = stream->op;

	if (!op->done.len)
		return 0;
	if (recv->flags & WEFT_OP_PACKED || recv->iov_count != 1)
		return weft_bounce_get(&stream->cq->bounces, op, op->done.len);
	op->one = (struct iovec){
		(char *)recv->iov->iov_base + fragment->offset, op->done.len
	};
	return 0;
}

static void fragment_start(struct stream_fragment *fragment)
{
	struct stream_recv *stream = fragment->stream;
	struct weft_chan *chan = fragment->queue->chan;
	int err = chan ? fragment_set_buffer(fragment) : fragment->queue->error;

	fragment->queue->nr_started++;
	if (chan && !err) {
		weft_op_hand_over(fragment->op, chan->ep);
		chan->link->ops->start(chan, fragment->handle, fragment->op);
		return;
	}
	/* Nothing else would tell the sender. */
	if (chan)
		weft_chan_abort(chan, err);
	if (!fragment->is_end)
		stream->status = stream->status ?: err;
	fragment->done = true;
}

static bool stream_queue_start_next(struct weft_stream_queue *queue)
{
	struct list *node = queue->fragments.next;
	struct stream_fragment *fragment;

	for (unsigned int i = 0; i < queue->nr_started; i++)
		node = node->next;
	if (node == &queue->fragments || queue->nr_started == WEFT_STREAM_DEPTH)
		return false;
	fragment = fragment_of(node);
	if (queue->nr_started &&
	    (fragment->is_end ||
	     !weft_bounce_has_spare(&fragment->stream->cq->bounces)))
		return false;
	fragment_start(fragment);
	return true;
}

static bool stream_queue_end_oldest(struct weft_stream_queue *queue)
{
	struct stream_fragment *fragment;
	struct stream_recv *stream;
	struct weft_op *op;

	if (!queue->nr_started || !fragment_of(queue->fragments.next)->done)
		return false;
	fragment = fragment_of(list_pop(&queue->fragments));
	stream = fragment->stream;
	op = fragment->op;
	queue->nr_started--;
	if (op->flags & WEFT_OP_BOUNCE)
		stream_write(stream, fragment->offset, op->iov->iov_base,
			     op->done.len);
	weft_op_drop_buffer(op);
	weft_op_put(&stream->cq->ops, op);
	free(fragment);
	stream_put(stream, 0);
	return true;
}

/* A link may complete a fragment within start(), which leads back here. */
static void stream_queue_run(struct weft_stream_queue *queue)
{
	if (queue->running)
		return;
	queue->running = true;
	while (stream_queue_end_oldest(queue) || stream_queue_start_next(queue))
		;
	queue->running = false;
	stream_queue_trim(queue);
}

/* Queue the RTS @handle, of whose bytes the receive takes @len. */
static int stream_add_fragment(struct weft_stream_queue *queue,
			       struct stream_recv *stream, uint32_t handle,
			       size_t len, bool is_end)
{
	struct stream_fragment *fragment = malloc(sizeof(*fragment));
	struct weft_op *op;
	int err = fragment ? weft_op_get(&stream->cq->ops, &op) : -ENOMEM;

	if (err) {
		free(fragment);
		return err;
	}
	*fragment = (struct stream_fragment){
		.queue = queue,
		.stream = stream,
		.op = op,
		.handle = handle,
		.offset = stream->arrived,
		.is_end = is_end,
	};
	op->done = (struct weft_completion){ .len = len };
	op->flags = WEFT_OP_STREAM;
	op->stream = fragment;
	weft_op_set_buffer(op, NULL, 0, 0);
	list_append(&queue->fragments, &fragment->node);
	stream->users++;
	return 0;
}

void weft_stream_recv_complete(struct weft_op *op, int status)
{
	struct stream_fragment *fragment;

	if (op->done.flags & WEFT_RECV) {
		stream_put(op->stream, status == -EINPROGRESS ? 0 : status);
		return;
	}
	fragment = op->stream;
	if (!fragment->is_end)
		fragment->stream->status = fragment->stream->status ?: status;
	fragment->done = true;
	stream_queue_run(fragment->queue);
}

/* Should a plain send's RTS be answered by asking for a stream? */
static bool stream_is_worth_asking(const struct weft_op *op,
				   const struct weft_chan *chan,
				   const struct weft_arrival *arrival)
{
	size_t fetch_max = chan->caps & WEFT_CAP_BULK ?
				   LOCAL_FETCH_MAX :
				   WEFT_STREAM_FRAGMENT_MAX;

	return chan->caps & WEFT_CAP_ASK_STREAM &&
	       arrival->env.flags & WEFT_RECORD_STREAMABLE &&
	       op->done.len > fetch_max;
}

/* End the transfer of the RTS, upon which the sender streams. */
static void stream_open(struct weft_stream_queue *queue,
			struct stream_recv *stream,
			const struct weft_arrival *arrival, bool started)
{
	struct weft_chan *chan = queue->chan;
	struct weft_op *op = stream->op;

	if (arrival->env.flags & WEFT_ARRIVAL_ANNOUNCED) {
		stream->id = arrival->env.flags >> WEFT_ARRIVAL_ID_SHIFT;
	} else {
		stream->id = arrival->handle;
		op->flags |= WEFT_OP_WANTS_STREAM;
	}
	stream->users = 2;
	list_append(&queue->open, &stream->node);
	op->flags |= WEFT_OP_STREAM;
	op->stream = stream;
	op->done.len = 0;
	weft_op_hand_over(op, chan->ep);
	if (!started)
		chan->link->ops->start(chan, arrival->handle, op);
}

/*
 * @op has matched an offer for which weft_stream_is_needed().  With @started,
 * look-ahead has begun the transfer of its empty RTS.
 */
void weft_stream_recv_start(struct weft_op *op, struct weft_chan *chan,
			    const struct weft_arrival *arrival, bool started)
{
	struct weft_stream_queue *queue = stream_queue_get(chan);
	struct stream_recv *stream = queue ? malloc(sizeof(*stream)) : NULL;
	int err = -ENOMEM;

	if (stream) {
		*stream = (struct stream_recv){ .cq = chan->ep->cq,
						.op = op,
						.room = op->done.len };
		if (arrival->env.flags & WEFT_ARRIVAL_ANNOUNCED ||
		    stream_is_worth_asking(op, chan, arrival)) {
			stream_open(queue, stream, arrival, started);
			return;
		}
		err = stream_add_fragment(queue, stream, arrival->handle,
					  stream->room, false);
	}
	if (!err) {
		stream_queue_run(queue);
		return;
	}
	/* The RTS has been consumed, so only this tells its sender. */
	free(stream);
	weft_chan_abort(chan, err);
	op->done.status = err;
	op->done.len = 0;
	if (started)
		weft_op_hand_over(op, chan->ep);
	else
		weft_op_finish(chan->ep->cq, op, err);
}

static int stream_take_announce(struct weft_chan *chan,
				const struct weft_arrival *arrival)
{
	const struct weft_envelope *env = &arrival->env;
	struct weft_stream_queue *queue;

	if (!arrival->payload || (uint32_t)env->tag >= WEFT_OPS_MAX ||
	    env->data <= WEFT_EAGER_MAX || env->data > SSIZE_MAX)
		return -EBADMSG;
	queue = stream_queue_get(chan);
	if (!queue)
		return -ENOMEM;
	queue->announced_id = (uint32_t)env->tag;
	queue->announced_len = env->data;
	return 0;
}

static int stream_take_fragment(struct weft_stream_queue *queue,
				struct stream_recv *stream,
				const struct weft_arrival *arrival)
{
	size_t len = arrival->env.len, msg_len = stream->op->done.msg_len;
	size_t room = stream->room - min_size(stream->arrived, stream->room);
	int err = 0;

	if (len > msg_len - stream->arrived || len > WEFT_STREAM_FRAGMENT_MAX ||
	    stream->users >= USERS_MAX)
		return -EBADMSG;
	if (arrival->payload)
		stream_write(stream, stream->arrived, arrival->payload,
			     min_size(len, room));
	else
		err = stream_add_fragment(queue, stream, arrival->handle,
					  min_size(len, room), false);
	if (err)
		return err;
	stream->arrived += len;
	if (stream->arrived == msg_len && !arrival->env.data)
		stream_close(stream, 0);
	return 0;
}

static int stream_take_end(struct weft_stream_queue *queue,
			   struct stream_recv *stream,
			   const struct weft_arrival *arrival)
{
	int err = arrival->payload ?
			  -EBADMSG :
			  stream_add_fragment(queue, stream, arrival->handle, 0,
					      true);

	if (!err)
		stream_close(stream, -EREMOTEIO);
	return err;
}

static int stream_take_record(struct weft_chan *chan,
			      const struct weft_arrival *arrival)
{
	struct weft_stream_queue *queue = stream_queue_of(chan);
	uint64_t step = arrival->env.tag >> 32;

	if (arrival->env.tag == WEFT_TAG_INTRODUCTION)
		return weft_introduction_take(chan, arrival);
	if (step == WEFT_STREAM_ANNOUNCE)
		return stream_take_announce(chan, arrival);
	if (!queue || (step != WEFT_STREAM_FRAGMENT && step != WEFT_STREAM_END))
		return -EBADMSG;
	/* Streams are sent in about the order in which they were opened. */
	list_for_each(node, &queue->open) {
		struct stream_recv *stream = stream_of(node);
		int err;

		if (stream->id != (uint32_t)arrival->env.tag)
			continue;
		err = step == WEFT_STREAM_END ?
			      stream_take_end(queue, stream, arrival) :
			      stream_take_fragment(queue, stream, arrival);
		stream_queue_run(queue);
		return err;
	}
	return -EBADMSG;
}

/* Take a record of WEFT_SPACE_STREAM, or else end its channel. */
void weft_stream_arrive(struct weft_chan *chan,
			const struct weft_arrival *arrival)
{
	int err = stream_take_record(chan, arrival);

	if (err)
		weft_chan_abort(chan, err);
}

/*
 * If this is the empty RTS that was announced, make it describe its message.
 * weft_stream_drop_announce() must then follow, once it has been taken.
 */
bool weft_stream_apply_announce(struct weft_chan *chan,
				struct weft_arrival *arrival)
{
	struct weft_stream_queue *queue = stream_queue_of(chan);

	if (!queue || !queue->announced_len || arrival->payload ||
	    arrival->env.len || !(arrival->env.flags & WEFT_RECORD_STREAMABLE))
		return false;
	arrival->env.len = queue->announced_len;
	arrival->env.flags |= WEFT_ARRIVAL_ANNOUNCED |
			      queue->announced_id << WEFT_ARRIVAL_ID_SHIFT;
	return true;
}

void weft_stream_drop_announce(struct weft_chan *chan)
{
	stream_queue_of(chan)->announced_len = 0;
	stream_queue_run(stream_queue_of(chan));
}

/* Does a matched receive wait for more of the channel's records? */
bool weft_stream_is_awaited(const struct weft_chan *chan)
{
	return stream_queue_of(chan) &&
	       !list_empty(&stream_queue_of(chan)->open);
}

/* The channel has ended.  Its link still completes the started fragments. */
void weft_stream_recv_orphan(struct weft_chan *chan, int error)
{
	struct weft_stream_queue *queue = stream_queue_of(chan);

	if (!queue)
		return;
	weft_backlog_of(chan)->stream_queue = NULL;
	queue->chan = NULL;
	queue->error = error;
	queue->announced_len = 0;
	list_for_each(node, &queue->open)
		stream_close(stream_of(node), error);
	stream_queue_run(queue);
}
