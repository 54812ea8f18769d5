// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A million unexpected messages, or posted receives, each take under 256 bytes
 * of the heap and a bounded number of steps to match.
 */
#include <malloc.h>

#include "endpoints.h"
#include "../harness/variants.h"
#include "lib/dev/device.h"

/* Just past a power of two, where tables are at their largest. */
#define COUNT ((1 << 20) + 1000)
#define BYTES_EACH 256
#define STEPS_EACH 3
/* Shares no factor with COUNT, so its multiples visit every number. */
#define STRIDE 700001ULL
#define ANY_TAG UINT32_MAX
#define LAST_TAG (1ULL << 32)

FIXTURE(million)
{
	struct weft_ep *from;
	struct weft_ep *to;
};

LOCAL_AND_REMOTE(million);

FIXTURE_SETUP(million)
{
	self->to = open_on(0, NULL);
	self->from = open_on(variant->node, NULL);
	check_path(self->from, self->to);
}

FIXTURE_TEARDOWN(million)
{
	weft_close(self->from);
	weft_close(self->to);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 info = mallinfo2();

	return info.uordblks + info.hblkhd;
}

/* The entries that are looked at, if each is searched for once. */
static size_t search_steps(const struct weft_table *table)
{
	size_t steps = 0;

	for (size_t i = 0; i < 1UL << table->bits; i++) {
		size_t depth = 0;

		list_for_each(node, &table->buckets[i])
			steps += ++depth;
	}
	return steps;
}

static void inject(struct weft_ep *from, struct weft_ep *to, uint64_t tag)
{
	int err, tries = 0;

	while ((err = weft_inject(from, 0, &tag, 8, tag)) == -EAGAIN) {
		CHECK(tries++ < 100);
		weft_poll(to, NULL, 0);
		weft_poll(from, NULL, 0);
	}
	CHECK_EQ(err, 0);
}

/* Search in each of the four ways that MPI can, so that each has an index. */
static void index_every_way(struct weft_ep *ep)
{
	struct weft_completion info;

	for (int i = 0; i < 4; i++) {
		struct weft_msg msg = { .peer = i & 1 ? WEFT_ANY_PEER : 0,
					.tag = 2 * LAST_TAG,
					.ignore = i & 2 ? ANY_TAG : 0 };

		CHECK_EQ(weft_peek(ep, &msg, 0, &info, NULL), -ENOMSG);
	}
}

TEST_F(million, unexpected_messages)
{
	struct weft_index *index = &self->to->rx->unexpected.indexes[0];
	size_t before = heap_bytes(), each, steps;
	struct list *buckets;
	uint64_t word;

	ASSERT_EQ(weft_recv(self->to, 0, &word, 8, LAST_TAG, NULL), 0);
	for (uint64_t i = 0; i < COUNT; i++)
		inject(self->from, self->to, i);
	inject(self->from, self->to, LAST_TAG);
	ASSERT_EQ(next_completion(self->to).status, 0);
	index_every_way(self->to);
	each = (heap_bytes() - before) / COUNT;
	steps = search_steps(&index->table);
	TH_LOG("%zu bytes and %.2f steps each", each, (double)steps / COUNT);
	EXPECT_LT(each, BYTES_EACH);
	EXPECT_GE(steps, COUNT);
	EXPECT_LT(steps, STEPS_EACH * COUNT);

	buckets = index->table.buckets;
	for (uint64_t i = 0; i < COUNT; i++) {
		uint64_t tag = i * STRIDE % COUNT;

		ASSERT_EQ(weft_recv(self->to, 0, &word, 8, tag, NULL), 0);
		ASSERT_EQ(next_completion(self->to).status, 0);
		ASSERT_EQ(word, tag);
		ASSERT_EQ(index->table.buckets, buckets);
	}
	EXPECT_EQ(counter(self->to, "unexpected.bytes"), 0);
}

/* The sender and the model share this heap, so this one reads the counter. */
TEST_F(million, unexpected_messages_whose_data_is_held_back)
{
	static char out[1024] = "held back", in[1024];
	struct iovec iov = { out, sizeof(out) };
	struct weft_msg msg = { &iov, 1, .peer = 0 };
	size_t each;

	ASSERT_EQ(weft_recv(self->to, 0, in, sizeof(in), LAST_TAG, NULL), 0);
	for (int i = 0; i <= COUNT; i++) {
		msg.tag = i < COUNT ? 0 : LAST_TAG;
		ASSERT_EQ(weft_sendmsg(self->from, &msg, WEFT_SILENT), 0);
		weft_poll(self->to, NULL, 0);
		weft_poll(self->from, NULL, 0);
	}
	ASSERT_EQ(next_completion(self->to).status, 0);
	each = counter(self->to, "unexpected.bytes") / COUNT;
	TH_LOG("%zu bytes each, by the counter", each);
	EXPECT_LT(each, BYTES_EACH);
	EXPECT_LT(self->to->cq->ops.count, COUNT / 100);

	for (int i = 0; i < COUNT; i++) {
		in[0] = 0;
		ASSERT_EQ(weft_recv(self->to, 0, in, sizeof(in), 0, NULL), 0);
		ASSERT_EQ(next_completion(self->to).status, 0);
		ASSERT_EQ(strcmp(in, out), 0);
		weft_poll(self->from, NULL, 0);
	}
	EXPECT_EQ(self->from->rx->nr_handed_over, 0);
}

TEST_F(million, posted_receives)
{
	struct weft_posted *posted = &self->to->rx->posted;
	size_t before = heap_bytes(), each, steps;
	static uint64_t words[COUNT];

	for (uint64_t i = 0; i < COUNT; i++)
		ASSERT_EQ(weft_recv(self->to, 0, &words[i], 8, i, NULL), 0);
	inject(self->from, self->to, LAST_TAG);
	weft_poll(self->to, NULL, 0);
	ASSERT_EQ(posted->nr_indexed, COUNT);
	each = (heap_bytes() - before) / COUNT;
	steps = search_steps(&posted->table);
	TH_LOG("%zu bytes and %.2f steps each", each, (double)steps / COUNT);
	EXPECT_LT(each, BYTES_EACH);
	EXPECT_GE(steps, COUNT);
	EXPECT_LT(steps, STEPS_EACH * COUNT);

	for (uint64_t i = 0; i < COUNT; i++)
		inject(self->from, self->to, i * STRIDE % COUNT);
	for (uint64_t i = 0; i < COUNT; i++)
		ASSERT_EQ(next_completion(self->to).status, 0);
	for (uint64_t i = 0; i < COUNT; i++)
		ASSERT_EQ(words[i], i);
	EXPECT_EQ(posted->next_seq, COUNT);
}

TEST_HARNESS_MAIN
