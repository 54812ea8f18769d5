// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a sender does. */
#include <errno.h>
#include <string.h>

#include "../model/model.h"
#include "world.h"

static struct message *next_message(struct world *w, int sender)
{
	struct history *history = w->history;
	struct message *message = &history->messages[history->nr_messages];

	CHECK(history->nr_messages < MAX_ENTRIES);
	*message = (struct message){
		.sender = sender,
		.sent = history->nr_calls,
		.due = -1,
	};
	return message;
}

static uint32_t random_flags(struct world *w, size_t len)
{
	uint32_t flags = 0;

	if (chance(w, 50))
		return 0;
	flags |= chance(w, 30) ? WEFT_UNTAGGED : 0;
	flags |= chance(w, 50) ? WEFT_DATA : 0;
	flags |= chance(w, 20) ? WEFT_MORE : 0;
	flags |= chance(w, 10) ? WEFT_NOWAIT : 0;
	/* Failed, an empty RTS would look like its sender's death. */
	if (len && chance(w, 10))
		flags |= WEFT_DELIVERY;
	else if (len <= WEFT_INJECT_MAX && chance(w, 20))
		flags |= WEFT_INJECT;
	return flags;
}

static int start(struct world *w, struct message *message)
{
	struct weft_ep *ep = w->senders[message->sender];
	struct buffer *buffer = &message->buffer;
	const void *bytes = buffer->iov[0].iov_base;
	struct weft_msg msg = {
		.iov = buffer->iov,
		.iov_count = buffer->count,
		/* Where the flags do not ask for them, these must not count. */
		.tag = message->flags & WEFT_UNTAGGED ? 5 : message->tag,
		.data = message->data ?: 7,
		.context = message,
	};

	message->pending = true;
	if (buffer->packer.bytes)
		return weft_send_packed(ep, &msg, &buffer->packer.packer,
					message->flags);
	if (message->flags || buffer->count > 1)
		return weft_sendmsg(ep, &msg, message->flags);
	if (message->len > WEFT_INJECT_MAX || chance(w, 70))
		return weft_send(ep, 0, bytes, message->len, msg.tag, message);
	message->pending = false;
	return weft_inject(ep, 0, bytes, message->len, msg.tag);
}

void sender_send(struct world *w, int sender)
{
	struct message *message = next_message(w, sender);
	const uint8_t *bytes = payload_of(w->history, message);
	struct buffer *buffer = &message->buffer;
	int err;

	if (w->dead[sender])
		return;
	message->len = random_size(w);
	message->flags = random_flags(w, message->len);
	if (!(message->flags & WEFT_UNTAGGED))
		message->tag = spread(below(w, w->profile->tags));
	if (message->flags & WEFT_DATA)
		message->data = w->random | 1;
	buffer_alloc(buffer, message->len, random_segments(w));
	if (chance(w, w->profile->buffered))
		message->flags |= WEFT_BUFFERED;
	if (buffer->count == 1 && chance(w, w->profile->packed)) {
		message->flags &= ~(WEFT_INJECT | WEFT_NOWAIT);
		packer_init(&buffer->packer, buffer->iov[0].iov_base,
			    message->len);
	}
	for (uint32_t i = 0; i < buffer->count; i++) {
		memcpy(buffer->iov[i].iov_base, bytes, buffer->iov[i].iov_len);
		bytes += buffer->iov[i].iov_len;
	}

	err = start(w, message);
	if (err || !message->pending || message->flags & WEFT_INJECT)
		buffer_free(buffer);
	if (err == -EAGAIN) {
		CHECK(!message->pending || message->flags & WEFT_NOWAIT);
		return;
	}
	CHECK_EQ(err, 0);
	w->history->nr_messages++;
}

int sender_poll(struct world *w, int sender)
{
	struct weft_completion done;
	int count = 0;

	while (!w->dead[sender] && weft_poll(w->senders[sender], &done, 1)) {
		struct message *message = done.context;

		CHECK_EQ(done.status, 0);
		CHECK(message->pending && done.flags & WEFT_SEND);
		CHECK_EQ(done.len, message->len);
		message->pending = false;
		buffer_free(&message->buffer);
		count++;
	}
	return count;
}

void sender_kill(struct world *w, int sender)
{
	struct history *history = w->history;
	struct weft_ep *ep = w->senders[sender];
	int queued;

	if (w->dead[sender])
		return;
	sender_poll(w, sender);
	queued = inside_queued_sends(ep);
	model_kill(weft_address(ep));
	w->dead[sender] = true;

	for (int i = history->nr_messages - 1; i >= 0; i--) {
		struct message *message = &history->messages[i];

		if (message->sender != sender)
			continue;
		message->lost = queued;
		queued -= message->lost;
		CHECK(message->pending || !message->lost);
		buffer_free(&message->buffer);
	}
	next_message(w, sender)->is_death = true;
	history->nr_messages++;
}
