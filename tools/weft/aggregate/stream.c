// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * One group's stream of pieces.  Each piece is taken from the leaders in their
 * order, which fixes its bits, and a large one stays with its leader until
 * then, which bounds the memory.
 *
 * When a leader leaves, dies or disagrees, the stream ends: it refuses whatever
 * the others still send, until they have left too.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "aggregate.h"

struct stream;

struct leader {
	struct handler drain;
	struct stream *stream;
	weft_peer_t peer;
	uint64_t reply_tag;
	bool unanswered;
	bool left;
};

struct slot {
	struct handler handler;
	struct stream *stream;
	struct leader *leader;
	struct weft_completion done;
	bool arrived;
	char bytes[WEFT_PIECE_MAX];
};

struct result {
	struct handler handler;
	struct stream *stream;
	uint64_t tag;
	union aggregate_word word;
	unsigned int sends;
	char bytes[WEFT_PIECE_MAX];
};

/**
 * struct stream - a group
 * @server: the aggregator
 * @ticket: its name in tags
 * @count: of @leaders
 * @taken: messages so far, from all leaders
 * @posted: receives so far
 * @pending: operations that have not completed
 * @error: why it is ending
 * @draining: the slots are done with, and each leader has its own receive
 * @slots: by the number of the receive
 * @results: by the number of the piece
 * @leaders: by node
 */
struct stream {
	struct server *server;
	uint16_t ticket;
	uint32_t count;
	uint64_t taken;
	uint64_t posted;
	unsigned int pending;
	int error;
	bool draining;
	struct slot slots[DEPTH];
	struct result results[RESULTS];
	struct leader leaders[];
};

/* Without a handler the bytes are few, and nobody hears how it ends. */
int answer(struct server *server, weft_peer_t peer, uint64_t tag, int error,
	   struct iovec bytes, struct handler *handler)
{
	struct weft_msg msg = { .iov = &bytes,
				.iov_count = 1,
				.peer = peer,
				.tag = tag,
				.data = -error,
				.context = handler };

	return weft_sendmsg(server->ep, &msg,
			    WEFT_PRIVATE | WEFT_DATA |
				    (handler ? 0 : WEFT_INJECT | WEFT_SILENT));
}

static void post(struct leader *leader, void *bytes, size_t len,
		 struct handler *handler)
{
	struct stream *stream = leader->stream;
	struct weft_msg msg = {
		.iov = &(struct iovec){ bytes, len },
		.iov_count = 1,
		.peer = leader->peer,
		.tag = (uint64_t)stream->ticket << AGGREGATE_TICKET_SHIFT,
		.ignore = AGGREGATE_CHECK_MASK,
		.context = handler,
	};

	check(weft_recvmsg(stream->server->ep, &msg, 0), "cannot receive");
	stream->pending++;
}

static void note(struct leader *leader, const struct weft_completion *done)
{
	union aggregate_word word = { done->data };

	if (done->status == -ECANCELED)
		return;
	if ((done->status && done->status != -EMSGSIZE) ||
	    word.kind == AGGREGATE_LEAVE)
		leader->left = true;
	else
		leader->unanswered = true;
}

static void refuse(struct leader *leader)
{
	struct stream *stream = leader->stream;

	if (leader->left)
		return;
	if (leader->unanswered)
		answer(stream->server, leader->peer, leader->reply_tag,
		       stream->error, (struct iovec){}, NULL);
	leader->unanswered = false;
	post(leader, NULL, 0, &leader->drain);
}

static void send_result(struct stream *stream, struct result *result,
			size_t len)
{
	union aggregate_word word = result->word;

	for (uint32_t node = 0; node < stream->count; node++) {
		struct leader *leader = &stream->leaders[node];
		bool wants = word.kind == WEFT_ALLREDUCE ||
			     (word.kind == WEFT_REDUCE) == (node == word.root);
		struct iovec bytes = { result->bytes, wants ? len : 0 };

		leader->unanswered = false;
		/* A leader that has died fails its next receive. */
		if (answer(stream->server, leader->peer, leader->reply_tag, 0,
			   bytes, &result->handler))
			continue;
		result->sends++;
		stream->pending++;
	}
}

static int take(struct stream *stream, struct slot *slot, struct result *result)
{
	union aggregate_word word = { slot->done.data };
	uint32_t node = slot->leader - stream->leaders;
	size_t len = word.count * weft_type_size(word.type);
	bool gives = word.kind != WEFT_BROADCAST || node == word.root;

	if (slot->leader->left)
		return -ECONNRESET;
	if (!node) {
		result->tag = slot->done.tag;
		result->word = word;
	}
	if (slot->done.status || slot->done.tag != result->tag ||
	    word.data != result->word.data || word.kind > WEFT_ALLREDUCE ||
	    word.root >= stream->count || slot->done.len != (gives ? len : 0))
		return -EDOM;
	if (!node || word.kind == WEFT_BROADCAST)
		memcpy(result->bytes, slot->bytes, slot->done.len);
	else if (weft_combine(result->bytes, result->bytes, slot->bytes,
			      word.count, word.type, word.op))
		return -EDOM;
	if (node == stream->count - 1)
		send_result(stream, result, len);
	return 0;
}

static void take_all(struct stream *stream)
{
	while (!stream->error) {
		struct slot *slot = &stream->slots[stream->posted % DEPTH];
		struct result *result =
			&stream->results[stream->taken / stream->count %
					 RESULTS];

		if (stream->posted - stream->taken < DEPTH) {
			slot->leader = &stream->leaders[stream->posted++ %
							stream->count];
			slot->arrived = false;
			post(slot->leader, slot->bytes, sizeof(slot->bytes),
			     &slot->handler);
			continue;
		}
		if (!slot->arrived || result->sends)
			return;
		note(slot->leader, &slot->done);
		stream->taken++;
		stream->error = take(stream, slot, result);
	}
}

static void destroy(struct stream *stream)
{
	struct server *server = stream->server;

	while (stream->count)
		guest_put(server, stream->leaders[--stream->count].peer);
	server->tickets[stream->ticket] = false;
	server->nr_groups--;
	free(stream);
}

static void wind_up(struct stream *stream)
{
	for (uint64_t i = stream->taken; i < stream->posted; i++)
		weft_cancel(stream->server->ep,
			    &stream->slots[i % DEPTH].handler);
	for (; stream->taken < stream->posted; stream->taken++) {
		struct slot *slot = &stream->slots[stream->taken % DEPTH];

		if (!slot->arrived)
			return;
		note(slot->leader, &slot->done);
	}
	for (uint32_t node = 0; !stream->draining && node < stream->count;
	     node++)
		refuse(&stream->leaders[node]);
	stream->draining = true;
	if (!stream->pending)
		destroy(stream);
}

static void ended_one(struct stream *stream)
{
	stream->pending--;
	take_all(stream);
	if (stream->error)
		wind_up(stream);
}

static void received(struct handler *handler,
		     const struct weft_completion *done)
{
	struct slot *slot = (struct slot *)handler;

	slot->done = *done;
	slot->arrived = true;
	ended_one(slot->stream);
}

static void sent(struct handler *handler, const struct weft_completion *done)
{
	struct result *result = (struct result *)handler;

	result->sends--;
	ended_one(result->stream);
}

static void drained(struct handler *handler, const struct weft_completion *done)
{
	struct leader *leader = (struct leader *)handler;

	note(leader, done);
	refuse(leader);
	ended_one(leader->stream);
}

int stream_open(struct server *server, const struct weft_leader *leaders,
		uint32_t count)
{
	struct stream *stream;

	if (server->nr_groups == server->max_groups)
		return -ENOSPC;
	stream = zalloc(1, sizeof(*stream) + count * sizeof(*stream->leaders));
	while (!++server->last_ticket || server->tickets[server->last_ticket])
		;
	stream->server = server;
	stream->ticket = server->last_ticket;
	server->tickets[stream->ticket] = true;
	server->nr_groups++;
	for (; stream->count < count; stream->count++, leaders++) {
		struct leader *leader = &stream->leaders[stream->count];

		*leader = (struct leader){ .drain = { drained },
					   .stream = stream,
					   .reply_tag = leaders->reply_tag };
		if (guest_get(server, &leaders->addr, &leader->peer)) {
			destroy(stream);
			return -EINVAL;
		}
	}
	for (int i = 0; i < DEPTH; i++) {
		stream->slots[i].handler.done = received;
		stream->slots[i].stream = stream;
	}
	for (int i = 0; i < RESULTS; i++) {
		stream->results[i].handler.done = sent;
		stream->results[i].stream = stream;
	}
	take_all(stream);
	return stream->ticket;
}
