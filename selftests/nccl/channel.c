// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>

#include "channel.h"

#define LINE_WORDS 16

static int message_words(const struct channel *channel)
{
	return channel->op.bytes / sizeof(uint64_t);
}

static size_t all_words(const struct channel *channel)
{
	return (size_t)channel->ranks * channel->op.slices *
	       message_words(channel);
}

static int nr_messages(const struct channel *channel)
{
	return 2 * (channel->ranks - 1) * channel->op.slices;
}

static bool is_flag(const struct channel *channel, size_t word)
{
	return channel->op.flagged && word % LINE_WORDS == LINE_WORDS - 1;
}

/* Rank r has r + 1 times this. */
static uint64_t unit_value(const struct channel *channel, size_t word)
{
	return (channel->serial + word) * 0x9e3779b97f4a7c15ULL;
}

/* The values that @rank sends as message @number. */
static uint64_t *message_values(struct channel *channel, int rank, int number)
{
	int slices = channel->op.slices, ranks = channel->ranks;
	int chunk = (rank + 2 * ranks - number / slices) % ranks;

	return channel->values + (size_t)(chunk * slices + number % slices) *
					 message_words(channel);
}

static size_t slot_offset(const struct channel *channel, int number)
{
	return (size_t)(number % SLOTS) * channel->slot_size;
}

void channel_begin(struct channel *channel, struct allreduce op)
{
	CHECK_LE(op.bytes, channel->slot_size);
	channel->op = op;
	channel->values = malloc(all_words(channel) * sizeof(uint64_t) + 1);
	CHECK(channel->values);
	for (size_t i = 0; i < all_words(channel); i++)
		channel->values[i] = (channel->rank + 1) *
				     unit_value(channel, i);
	channel->send.posted = 0;
	channel->send.done = 0;
	channel->recv.posted = 0;
	channel->recv.done = 0;
	channel->consumed = 0;
}

static int post_send(struct channel *channel)
{
	struct fifo *fifo = &channel->send;
	int number = fifo->posted, result;
	size_t at = slot_offset(channel, number);
	uint64_t *slot = (uint64_t *)(fifo->bytes + at);

	if (number == nr_messages(channel) || number == fifo->done + SLOTS ||
	    number == channel->consumed + channel->op.slices)
		return NCCL_SUCCESS;
	memcpy(slot, message_values(channel, channel->rank, number),
	       channel->op.bytes);
	for (int i = LINE_WORDS - 1;
	     channel->op.flagged && i < message_words(channel); i += LINE_WORDS)
		slot[i] = channel->serial + number;
	result = client_send(channel->client, fifo->conn, fifo->address + at,
			     channel->op.bytes, channel->rank, fifo->mr,
			     &fifo->requests[number % SLOTS]);
	fifo->posted += !result && fifo->requests[number % SLOTS];
	return result;
}

static int post_recv(struct channel *channel)
{
	int from = (channel->rank + channel->ranks - 1) % channel->ranks;
	struct fifo *fifo = &channel->recv;
	int number = fifo->posted, result;
	void *slot = fifo->address + slot_offset(channel, number);

	if (number == nr_messages(channel) || number == fifo->done + SLOTS ||
	    number == channel->consumed + SLOTS)
		return NCCL_SUCCESS;
	result = client_recv(channel->client, fifo->conn, 1, &slot,
			     &channel->slot_size, &from, &fifo->mr,
			     &fifo->requests[number % SLOTS]);
	fifo->posted += !result && fifo->requests[number % SLOTS];
	return result;
}

static int test_oldest(struct channel *channel, struct fifo *fifo)
{
	void *slot = fifo->address + slot_offset(channel, fifo->done), *flush;
	struct nccl_net_v11 *calls = &channel->client->calls;
	int result, done, size;

	if (fifo->done == fifo->posted)
		return NCCL_SUCCESS;
	result = calls->test(fifo->requests[fifo->done % SLOTS], &done, &size);
	if (result || !done)
		return result;
	CHECK_EQ(size, channel->op.bytes);
	fifo->done++;
	if (fifo == &channel->send)
		return NCCL_SUCCESS;
	result = calls->iflush(fifo->conn, 1, &slot, &size, &fifo->mr, &flush);
	return result ?: flush ? client_wait(channel->client, flush, NULL) : 0;
}

static bool has_all_flags(const struct channel *channel, const uint64_t *slot)
{
	for (int i = message_words(channel) - 1; i >= 0; i -= LINE_WORDS)
		if (__atomic_load_n(&slot[i], __ATOMIC_ACQUIRE) !=
		    channel->serial + channel->consumed)
			return false;
	return true;
}

static void consume(struct channel *channel)
{
	int number = channel->consumed;
	const uint64_t *slot = (uint64_t *)(channel->recv.bytes +
					    slot_offset(channel, number));
	bool adds = number < nr_messages(channel) / 2;
	uint64_t *values;

	if (number == channel->recv.posted ||
	    (channel->op.flagged ? !has_all_flags(channel, slot) :
				   number == channel->recv.done))
		return;
	values = message_values(channel, channel->rank + channel->ranks - 1,
				number);
	for (int i = 0; i < message_words(channel); i++)
		values[i] = slot[i] + (adds ? values[i] : 0);
	channel->consumed++;
}

static int count_events(const struct channel *channel)
{
	return channel->send.posted + channel->send.done +
	       channel->recv.posted + channel->recv.done + channel->consumed;
}

int channel_progress(struct channel *channel, bool *busy)
{
	int before = count_events(channel), result;

	result = post_recv(channel) ?: post_send(channel);
	result = result ?: test_oldest(channel, &channel->send);
	result = result ?: test_oldest(channel, &channel->recv);
	consume(channel);
	*busy |= count_events(channel) != before;
	return result;
}

bool channel_is_done(const struct channel *channel)
{
	return count_events(channel) == 5 * nr_messages(channel);
}

void channel_end(struct channel *channel)
{
	uint64_t factor = channel->ranks * (channel->ranks + 1) / 2;

	for (size_t i = 0; i < all_words(channel); i++)
		if (!is_flag(channel, i))
			CHECK_EQ(channel->values[i],
				 factor * unit_value(channel, i));
	channel->serial += nr_messages(channel);
	free(channel->values);
	channel->values = NULL;
}
