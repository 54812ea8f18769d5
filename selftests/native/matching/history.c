// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The rules of matching, as weft.h states them, and a history's memory. */
#include <string.h>

#include "history.h"

/* Each message is another stretch of one random text. */
const uint8_t *payload_of(const struct history *history,
			  const struct message *message)
{
	static uint8_t text[0x10000 + MAX_MESSAGE];
	static uint64_t state;

	if (!state)
		for (size_t i = 0; i < sizeof(text); i++)
			text[i] = draw(&state, 256);
	return text + (message - history->messages) % 0x10000;
}

bool call_wants(const struct call *call, const struct message *message)
{
	if (message->is_death)
		return call->msg.peer == message->sender;
	if (call->msg.peer != WEFT_ANY_PEER &&
	    call->msg.peer != message->sender)
		return false;
	if ((call->flags ^ message->flags) & WEFT_UNTAGGED)
		return false;
	return call->flags & WEFT_UNTAGGED ||
	       !((call->msg.tag ^ message->tag) & ~call->msg.ignore);
}

/* An empty buffer truncates a message; a used one leaves it to the next. */
bool multi_is_spent(const struct call *call, size_t used, size_t len)
{
	return used && used + len > call->buffer.size;
}

size_t multi_advance(const struct call *call, size_t used, size_t len)
{
	used += (len + 7) / 8 * 8;
	return used < call->buffer.size ? used : call->buffer.size;
}

bool multi_is_full(const struct call *call, size_t used)
{
	return used == call->buffer.size ||
	       call->buffer.size - used < call->msg.min_free;
}

/* Each segment is an allocation, so that ASan guards its ends. */
void buffer_alloc(struct buffer *buffer, size_t size, uint32_t count)
{
	buffer->size = size;
	buffer->count = count;
	for (uint32_t i = 0; i < count; i++) {
		size_t len = i + 1 < count ? size / 3 : size;

		buffer->iov[i] = (struct iovec){ malloc(len), len };
		CHECK(buffer->iov[i].iov_base);
		memset(buffer->iov[i].iov_base, BLANK, len);
		size -= len;
	}
}

void buffer_free(struct buffer *buffer)
{
	while (buffer->count)
		free(buffer->iov[--buffer->count].iov_base);
}

void history_free(struct history *history)
{
	for (int i = 0; i < history->nr_messages; i++)
		buffer_free(&history->messages[i].buffer);
	for (int i = 0; i < history->nr_calls; i++) {
		buffer_free(&history->calls[i].buffer);
		free(history->calls[i].done);
	}
	free(history->messages);
	free(history->calls);
}
