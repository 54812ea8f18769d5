// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The simple matcher: two queues, each searched from its oldest entry. */
#include <errno.h>
#include <string.h>

#include "history.h"

struct queue {
	int *items;
	int count;
};

/* How far a call's completions have been checked, and its buffer filled. */
struct progress {
	int done;
	size_t used;
};

struct matcher {
	const struct history *history;
	struct queue posted;
	struct queue unexpected;
	struct progress *progress;
};

static void queue_remove(struct queue *queue, int at)
{
	memmove(&queue->items[at], &queue->items[at + 1],
		(--queue->count - at) * sizeof(*queue->items));
}

static const struct weft_completion *next_done(struct matcher *m, int index)
{
	const struct call *call = &m->history->calls[index];

	CHECK(m->progress[index].done < call->nr_done);
	return &call->done[m->progress[index].done++];
}

static void check_envelope(const struct weft_completion *done,
			   const struct message *message, uint32_t flags)
{
	flags |= WEFT_RECV | (message->flags & (WEFT_UNTAGGED | WEFT_DATA));
	CHECK_EQ(done->peer, message->sender);
	CHECK_EQ(done->msg_len, message->len);
	CHECK_EQ(done->tag, message->tag);
	CHECK_EQ(done->data, message->data);
	CHECK_EQ(done->flags, flags);
}

/* From offset @at there are @len of @bytes, and then blanks up to @end. */
static void check_bytes(const struct buffer *buffer, size_t at,
			const uint8_t *bytes, size_t len, size_t end)
{
	static uint8_t want[MAX_MESSAGE];
	const uint8_t *next = want;

	memcpy(want, bytes, len);
	memset(want + len, BLANK, end - at - len);
	for (uint32_t i = 0; i < buffer->count; i++) {
		size_t part = buffer->count > 1 ? buffer->iov[i].iov_len :
						  end - at;

		CHECK(!memcmp(buffer->iov[i].iov_base + at, next, part));
		next += part;
	}
}

static void deliver(struct matcher *m, int index, const struct message *message)
{
	const struct call *call = &m->history->calls[index];
	const struct weft_completion *done = next_done(m, index);
	size_t at = m->progress[index].used, end = call->buffer.size;
	size_t len = message->len < end - at ? message->len : end - at;

	check_envelope(done, message, call->flags & WEFT_MULTI);
	CHECK(done->buf == (call->buffer.packer.bytes ?
				    NULL :
				    call->buffer.iov[0].iov_base + at));
	if (call->flags & WEFT_MULTI)
		end = multi_advance(call, at, len);
	m->progress[index].used = end;
	if (done->status == -ECONNRESET) {
		/* Its sender died before the send was complete. */
		CHECK(message->pending);
		CHECK_EQ(done->len, 0);
		return;
	}
	CHECK_EQ(done->status, len < message->len ? -EMSGSIZE : 0);
	CHECK_EQ(done->len, len);
	check_bytes(&call->buffer, at, payload_of(m->history, message), len,
		    end);
}

/* The receive ends with no message. */
static void withdraw(struct matcher *m, int index, int status)
{
	const struct call *call = &m->history->calls[index];
	const struct weft_completion *done = next_done(m, index);

	CHECK_EQ(done->status, status);
	CHECK_EQ(done->msg_len, 0);
	CHECK_EQ(done->flags & (WEFT_RECV | WEFT_RELEASED),
		 call->flags & WEFT_MULTI ? WEFT_RELEASED : WEFT_RECV);
}

enum {
	TAKEN = 1,
	OVER = 2,
};

static int meet(struct matcher *m, int index, const struct message *message)
{
	const struct call *call = &m->history->calls[index];
	bool multi = call->flags & WEFT_MULTI;

	if (!call_wants(call, message))
		return 0;
	if (message->is_death) {
		withdraw(m, index, -ECONNRESET);
		return OVER;
	}
	if (multi &&
	    multi_is_spent(call, m->progress[index].used, message->len)) {
		withdraw(m, index, 0);
		return OVER;
	}
	deliver(m, index, message);
	if (multi && !multi_is_full(call, m->progress[index].used))
		return TAKEN;
	if (multi)
		withdraw(m, index, 0);
	return TAKEN | OVER;
}

/* A death is never taken, so it stays to end later receives too. */
static void arrive(struct matcher *m, int index)
{
	const struct message *message = &m->history->messages[index];
	int result = 0;

	for (int i = 0; i < m->posted.count && !(result & TAKEN); i++) {
		result = meet(m, m->posted.items[i], message);
		if (result & OVER)
			queue_remove(&m->posted, i--);
	}
	if (!(result & TAKEN))
		m->unexpected.items[m->unexpected.count++] = index;
}

static const struct message *waiting(struct matcher *m, int at)
{
	return &m->history->messages[m->unexpected.items[at]];
}

static void post(struct matcher *m, int index)
{
	int result = 0;

	for (int i = 0; i < m->unexpected.count && !(result & OVER); i++) {
		result = meet(m, index, waiting(m, i));
		if (result & TAKEN)
			queue_remove(&m->unexpected, i--);
	}
	if (!(result & OVER))
		m->posted.items[m->posted.count++] = index;
}

static void peek(struct matcher *m, int index)
{
	const struct call *call = &m->history->calls[index];
	int i = 0;

	while (i < m->unexpected.count && !call_wants(call, waiting(m, i)))
		i++;
	if (i == m->unexpected.count) {
		CHECK_EQ(call->result, -ENOMSG);
		return;
	}
	CHECK_EQ(call->result, waiting(m, i)->is_death ? -ECONNRESET : 0);
	if (call->result)
		return;
	check_envelope(&call->info, waiting(m, i), 0);
	/* Without a buffer, it was discarded. */
	if (call->buffer.count)
		deliver(m, index, waiting(m, i));
	if (call->type == CALL_CLAIM)
		queue_remove(&m->unexpected, i);
}

static void cancel(struct matcher *m, const struct call *call)
{
	int i = 0;

	while (i < m->posted.count && m->posted.items[i] != call->other)
		i++;
	CHECK_EQ(call->result, i < m->posted.count ? 0 : -ENOENT);
	if (call->result)
		return;
	withdraw(m, call->other, -ECANCELED);
	queue_remove(&m->posted, i);
}

static void make_call(struct matcher *m, int index)
{
	const struct call *call = &m->history->calls[index];

	if (call->type == CALL_RECV)
		post(m, index);
	else if (call->type == CALL_CANCEL)
		cancel(m, call);
	else if (call->type != CALL_SETTLE)
		peek(m, index);
}

void replay(const struct history *history, const int *order, int steps)
{
	struct matcher m = {
		.history = history,
		.posted.items = calloc(steps, sizeof(int)),
		.unexpected.items = calloc(steps, sizeof(int)),
		.progress = calloc(steps, sizeof(*m.progress)),
	};

	CHECK(m.posted.items && m.unexpected.items && m.progress);
	CHECK_EQ(steps, history->nr_messages + history->nr_calls);
	for (int i = 0; i < steps; i++) {
		if (order[i] >= history->nr_messages)
			make_call(&m, order[i] - history->nr_messages);
		else if (!history->messages[order[i]].lost)
			arrive(&m, order[i]);
	}

	/* A history ends with every message received and no receive posted. */
	CHECK_EQ(m.posted.count, 0);
	for (int i = 0; i < m.unexpected.count; i++)
		CHECK(waiting(&m, i)->is_death);
	for (int i = 0; i < history->nr_calls; i++)
		CHECK_EQ(m.progress[i].done, history->calls[i].nr_done);
	free(m.progress);
	free(m.unexpected.items);
	free(m.posted.items);
}
