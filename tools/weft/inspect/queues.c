// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading a context's messages and one-sided operations. */
#include "queues.h"

static struct op *message_add(struct walk *walk, enum op_kind kind,
			      weft_peer_t peer, uint64_t tag, uint32_t flags)
{
	struct op *op = walk_add_op(walk, kind, peer);

	op->tag = tag;
	if (flags & WEFT_PRIVATE)
		op->space = SPACE_PRIVATE;
	else if (flags & WEFT_UNTAGGED)
		op->space = SPACE_UNTAGGED;
	else
		op->comm = walk_comm_of_tag(walk, tag);
	return op;
}

static bool receive_read(struct walk *walk, const void *at, const void *copy)
{
	const struct weft_op *posted = copy;
	struct op *op = message_add(walk, OP_RECEIVE, posted->done.peer,
				    posted->done.tag, posted->flags);

	op->ignore = posted->ignore;
	op->bytes = posted->size;
	return true;
}

static bool unmatched_read(struct walk *walk, const void *at, const void *copy)
{
	const struct weft_unexpected_msg *msg = copy;
	const struct weft_envelope *env = &msg->arrival.env;
	bool is_new = msg->peer < walk->dev.rx.peers.count &&
		      !walk->is_identified[msg->peer];
	struct op *op = message_add(walk, OP_UNMATCHED, msg->peer, env->tag,
				    env->flags);
	const struct comm *comm = op_comm(walk->process, op);

	op->bytes = env->len;
	/* The program has not described a sender that it never added. */
	if (is_new && comm && comm->flags & WEFT_NOTE_DATA_IS_RANK)
		*vector_add(walk->snapshot->identities) =
			(struct identity){ op->endpoint, .rank = env->data };
	return true;
}

/* A region's key gives access, so the offset stands in for the tag. */
static void access_add(struct walk *walk, const struct weft_op *access)
{
	enum op_kind kind = access->flags & WEFT_PUT ? OP_PUT : OP_GET;
	struct op *op = walk_add_op(walk,
				    access->flags & WEFT_ATOMIC ? OP_ATOMIC :
								  kind,
				    access->done.peer);

	op->tag = access->rma.offset;
	op->bytes = access->done.msg_len;
}

/* @send_kind is what it is if it is a send. */
static void operation_add(struct walk *walk, const struct weft_op *op,
			  enum op_kind send_kind)
{
	bool is_send = op->done.flags & WEFT_SEND &&
		       !(op->flags & WEFT_OP_FLUSH);

	if (op->flags & (WEFT_OP_EARLY_CTS | WEFT_OP_DISCARD))
		return;
	if (op->flags & WEFT_RMA_KINDS)
		access_add(walk, op);
	else if (op->flags & (WEFT_OP_STREAM | WEFT_OP_PREFETCH))
		walk_add_op(walk, OP_TRANSFER, WEFT_ANY_PEER);
	else
		message_add(walk, is_send ? send_kind : OP_TRANSFER,
			    op->done.peer, op->done.tag, op->flags)
			->bytes = op->done.msg_len;
}

/* The context's queue may serve other contexts too. */
static bool operation_is_own(struct walk *walk, const struct weft_op *op)
{
	const void *rx;

	return op->ep &&
	       WALK_READ(walk, &rx, REMOTE(op->ep, struct weft_ep, rx)) &&
	       rx == walk->at;
}

/* No list has the operations that links hold, so search the pool for them. */
static bool handed_over_read(struct walk *walk)
{
	unsigned int left = walk->dev.rx.nr_handed_over;
	struct weft_op_pool pool;

	if (!WALK_READ(walk, &pool,
		       REMOTE(walk->dev.rx.cq, struct weft_cq, ops)))
		return false;
	for (size_t i = 0; left && i < pool.count / WEFT_OP_BATCH; i++) {
		struct weft_op *batch = NULL;
		const void *at;

		if (WALK_READ(walk, &at,
			      (void *)((uintptr_t)pool.batches +
				       i * sizeof(at))))
			batch = walk_read_array(walk, at, WEFT_OP_BATCH,
						sizeof(*batch));
		if (!batch)
			return false;
		for (size_t j = 0; left && j < WEFT_OP_BATCH; j++) {
			if (!operation_is_own(walk, &batch[j]))
				continue;
			operation_add(walk, &batch[j], OP_SEND);
			left--;
		}
		free(batch);
	}
	return true;
}

static bool queued_read(struct walk *walk, const void *at, const void *copy)
{
	operation_add(walk, copy, OP_SEND);
	return true;
}

/* These wait for the peer's node, and not for its program. */
static bool unconfirmed_read(struct walk *walk, const void *at,
			     const void *copy)
{
	operation_add(walk, copy, OP_TRANSFER);
	return true;
}

static bool backlog_read(struct walk *walk, weft_peer_t peer, const void *at)
{
	const void *streams = REMOTE(at, struct weft_chan_backlog, streams);
	struct weft_chan_backlog backlog;

	if (!WALK_READ(walk, &backlog, at))
		return false;
	if (backlog.streams.next != streams)
		walk_add_op(walk, OP_TRANSFER, peer);
	return WALK_LIST(walk,
			 REMOTE(at, struct weft_chan_backlog, unconfirmed),
			 struct weft_op, unconfirmed_read) &&
	       WALK_LIST(walk, REMOTE(at, struct weft_chan_backlog, queued),
			 struct weft_op, queued_read);
}

static bool backlogs_read(struct walk *walk)
{
	for (weft_peer_t peer = 0; peer < walk->dev.rx.peers.count; peer++) {
		struct weft_chan chan = { .next = walk->peers[peer].chans };

		while (chan.next)
			if (!WALK_READ(walk, &chan, chan.next) ||
			    (weft_backlog_of(&chan) &&
			     !backlog_read(walk, peer, weft_backlog_of(&chan))))
				return false;
	}
	return true;
}

bool queues_read(struct walk *walk)
{
	return handed_over_read(walk) && backlogs_read(walk) &&
	       WALK_LIST(walk, REMOTE(walk->at, struct weft_rx, posted.queue),
			 struct weft_op, receive_read) &&
	       WALK_LIST(walk,
			 REMOTE(walk->at, struct weft_rx, unexpected.queue),
			 struct weft_unexpected_msg, unmatched_read);
}
