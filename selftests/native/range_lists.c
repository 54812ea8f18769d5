// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The library's part in lists of ranges: merging, naming, and lifetime. */
#include <kselftest_harness.h>

#include "endpoints.h"
#include "lib/core/range_list.h"
#include "selftests/harness/seed.h"
#include "selftests/rma/layout.h"

#define ROUNDS 150

FIXTURE(lists)
{
	struct weft_ep *ep, *target;
	weft_peer_t peer;
	struct reference *memory;
	char *bufs[NR_AREAS];
	uint64_t keys[NR_AREAS];
	struct layout layout;
	struct weft_range ranges[LAYOUT_MAX];
};

FIXTURE_SETUP(lists)
{
	self->ep = open_on(0, NULL);
	self->target = open_on(1, NULL);
	self->peer = add_peer(self->ep, self->target);
	self->memory = reference_create(0);
	for (int i = 0; i < NR_AREAS; i++) {
		self->bufs[i] = self->memory->bytes[INITIATOR][i];
		CHECK_EQ(weft_register(self->target,
				       self->memory->bytes[TARGET][i],
				       AREA_SIZE, WEFT_GET | WEFT_PUT,
				       &self->keys[i]),
			 0);
	}
	check_path(self->ep, self->target);
}

FIXTURE_TEARDOWN(lists)
{
	model_pause(false);
	weft_close(self->ep);
	weft_close(self->target);
	free(self->memory);
	CHECK_EQ(model_objects(), 0);
}

typedef FIXTURE_DATA(lists) fixture_t;

/* The list is freed while the operation is under way. */
static void post(fixture_t *self, const struct weft_range *ranges, size_t count,
		 uint32_t flags)
{
	struct weft_rma rma = { .peer = self->peer, .data = 77 };
	struct weft_range_list *list;

	CHECK_EQ(weft_range_list_create(&list, ranges, count), 0);
	CHECK_EQ(weft_rma_list(self->ep, list, &rma, flags), 0);
	weft_range_list_free(list);
}

static uint32_t draw_list(fixture_t *self, uint64_t *seed)
{
	layout_draw(&self->layout, seed);
	layout_ranges(&self->layout, self->bufs, self->keys, self->ranges);
	return self->layout.is_put ? WEFT_PUT : WEFT_GET;
}

TEST_F(lists, do_what_the_reference_does)
{
	struct reference *reference = reference_create(0);
	uint64_t seed = test_seed();

	for (int round = 0; round < ROUNDS; round++) {
		uint32_t kind = draw_list(self, &seed);
		struct weft_completion done;

		post(self, self->ranges, self->layout.count, kind | WEFT_DATA);
		done = next_completion(self->ep);
		ASSERT_TRUE(!done.status && done.flags == kind);
		ASSERT_EQ(self->layout.bytes, done.len);
		done = next_completion(self->target);
		ASSERT_EQ(kind == WEFT_PUT ? WEFT_WRITTEN : WEFT_FETCHED,
			  done.flags & ~WEFT_DATA);
		ASSERT_TRUE(done.data == 77 && done.len == self->layout.bytes);
		reference_apply(reference, &self->layout);
		ASSERT_EQ(0,
			  memcmp(reference, self->memory, sizeof(*reference)));
	}
	free(reference);
}

TEST_F(lists, a_bad_range_is_named_and_nothing_moves)
{
	struct reference *reference = reference_create(0);
	uint64_t seed = test_seed();

	for (int round = 0; round < ROUNDS; round++) {
		uint32_t kind = draw_list(self, &seed);
		uint32_t bad = draw(&seed, self->layout.count);
		struct weft_range *range = &self->ranges[bad];
		struct weft_completion done;

		if (!range->len)
			continue;
		/* Growing a range keeps it merged with the one before. */
		if (round % 2)
			range->len = AREA_SIZE + 1 - range->offset;
		else
			range->key = ~range->key;
		post(self, self->ranges, self->layout.count, kind | WEFT_DATA);
		done = next_completion(self->ep);
		ASSERT_EQ(round % 2 ? -ERANGE : -EKEYREVOKED, done.status);
		ASSERT_EQ(bad, done.data);
		ASSERT_EQ(0, weft_poll(self->target, &done, 1));
	}
	ASSERT_EQ(0, memcmp(reference, self->memory, sizeof(*reference)));
	free(reference);
}

TEST(each_side_merges_by_itself)
{
	static char buf[100];
	const struct weft_range ranges[] = {
		{ buf, 1, 0, 10 },	 { buf + 10, 1, 10, 10 },
		{ NULL, 9, 99, 0 },	 { buf + 20, 2, 20, 10 },
		{ buf + 50, 2, 30, 10 }, { buf + 60, 2, UINT64_MAX, 1 },
		{ buf + 61, 2, 0, 1 },
	};
	const struct weft_extent merged[] = {
		{ 0, (uintptr_t)buf, 30 },
		{ 0, (uintptr_t)buf + 50, 12 },
		{ 1, 0, 20 },
		{ 2, 20, 20 },
		{ 2, UINT64_MAX, 1 },
		{ 2, 0, 1 },
	};
	struct weft_range_list *list;

	ASSERT_EQ(0, weft_range_list_create(&list, ranges, ARRAY_SIZE(ranges)));
	EXPECT_TRUE(list->nr_local == 2 && list->nr_remote == 4);
	EXPECT_EQ(0, memcmp(list->extents, merged, sizeof(merged)));
	weft_range_list_free(list);
}

TEST_F(lists, bad_arguments)
{
	struct weft_range ranges[] = { { self->bufs[0], 1, 0, SSIZE_MAX },
				       { self->bufs[0], 1, 0, 1 },
				       { NULL, 1, 0, 1 } };
	struct weft_rma rma = { .peer = self->peer };
	struct weft_range_list *list;

	EXPECT_EQ(-EINVAL, weft_range_list_create(&list, ranges, 0));
	EXPECT_EQ(-EINVAL,
		  weft_range_list_create(&list, ranges, WEFT_RANGES_MAX + 1));
	EXPECT_EQ(-EFAULT, weft_range_list_create(&list, NULL, 1));
	EXPECT_EQ(-EINVAL, weft_range_list_create(&list, ranges, 2));
	EXPECT_TRUE(strstr(weft_error_detail(), "range 1 "));
	EXPECT_EQ(-EFAULT, weft_range_list_create(&list, ranges + 1, 2));
	EXPECT_TRUE(strstr(weft_error_detail(), "range 1 "));

	ASSERT_EQ(0, weft_range_list_create(&list, ranges, 1));
	EXPECT_EQ(-EINVAL, weft_rma_list(self->ep, NULL, &rma, WEFT_GET));
	EXPECT_EQ(-EINVAL, weft_rma_list(self->ep, list, &rma, 0));
	EXPECT_EQ(-EINVAL, weft_rma_list(self->ep, list, &rma, WEFT_ATOMIC));
	EXPECT_EQ(-EINVAL,
		  weft_rma_list(self->ep, list, &rma, WEFT_PUT | WEFT_INJECT));
	rma.peer = 77;
	EXPECT_EQ(-EINVAL, weft_rma_list(self->ep, list, &rma, WEFT_GET));
	weft_range_list_free(list);
	weft_range_list_free(NULL);
}

/* It merges into one extent on the other side. */
static struct weft_range_list *longest_list(fixture_t *self, enum side side)
{
	struct weft_range *ranges = calloc(WEFT_RANGES_MAX, sizeof(*ranges));
	struct weft_range_list *list;

	for (size_t i = 0; i < WEFT_RANGES_MAX; i++)
		ranges[i] = (struct weft_range){
			self->bufs[side == INITIATOR && i % 2] + i,
			self->keys[side == TARGET && i % 2], i, 1
		};
	CHECK_EQ(weft_range_list_create(&list, ranges, WEFT_RANGES_MAX), 0);
	free(ranges);
	return list;
}

static void check_longest(struct __test_metadata *_metadata, fixture_t *self,
			  enum side side)
{
	struct weft_range_list *list = longest_list(self, side);
	uint64_t before = counter(self->ep, "doorbells");
	struct weft_rma rma = { .peer = self->peer };

	model_pause(true);
	ASSERT_EQ(0, weft_rma_list(self->ep, list, &rma, WEFT_GET));
	EXPECT_EQ(before + 1, counter(self->ep, "doorbells"));
	EXPECT_EQ(-EAGAIN,
		  weft_rma_list(self->ep, list, &rma, WEFT_GET | WEFT_NOWAIT));
	ASSERT_EQ(0, weft_rma_list(self->ep, list, &rma, WEFT_GET));
	weft_range_list_free(list);
	model_pause(false);
	EXPECT_EQ(WEFT_RANGES_MAX, next_completion(self->ep).len);
	EXPECT_EQ(WEFT_RANGES_MAX, next_completion(self->ep).len);
}

TEST_F(lists, the_longest_is_one_doorbell_and_the_next_waits)
{
	check_longest(_metadata, self, TARGET);
	check_longest(_metadata, self, INITIATOR);
}

/* The second waits in the library, behind its fence. */
TEST_F(lists, other_errors_name_no_range)
{
	struct weft_range range = { self->bufs[0], self->keys[0], 0, 8 };

	model_pause(true);
	post(self, &range, 1, WEFT_GET);
	post(self, &range, 1, WEFT_GET | WEFT_FENCE);
	model_kill(weft_address(self->target));
	model_pause(false);
	for (int i = 0; i < 2; i++) {
		struct weft_completion done = next_completion(self->ep);

		EXPECT_EQ(-ECONNRESET, done.status);
		EXPECT_EQ(WEFT_NO_RANGE, done.data);
	}
}

TEST_HARNESS_MAIN
