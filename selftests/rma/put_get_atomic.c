// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Put, get and atomics that are in order, mostly on a target that is stopped.
 */
#include "../harness/test.h"
#include "selftests/harness/operations.h"
#include "target.h"

#define REGION (2 * MIB)
#define ADDS 200

ON_BOTH_LINKS(access);

TEST_F(access, every_size_with_the_target_away)
{
	static const size_t sizes[] = { 0,    1,    8,	   4097,
					8192, 8193, LARGE, MIB + 3 };
	struct peer *peer = START(expose_zeroes, REGION);
	uint64_t key = peer_hear(peer);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(0, put_pattern(peer, key, 13 * i, sizes[i], i));
		ASSERT_EQ(0, get_pattern(peer, key, 13 * i, sizes[i], i));
	}
	ASSERT_EQ(0, put_pattern(peer, key, REGION - 9, 9, 1));
	ASSERT_EQ(0, get_pattern(peer, key, REGION - 9, 9, 1));
}

static void check_put_alone(struct peer *test)
{
	char *buf = map_pages(REGION);
	uint64_t key = expose(test, buf, REGION, ALL_RIGHTS);
	struct weft_access_counts counts;

	peer_sync(test);
	check_zero(buf, 100);
	pattern_check(buf + 100, MIB, 7);
	check_zero(buf + 100 + MIB, MIB - 100);
	CHECK_EQ(weft_region_counts(test->ep, key, &counts), 0);
	CHECK_EQ(counts.puts, 1);
	CHECK_EQ(counts.atomics, 0);
	AWAIT(!weft_region_counts(test->ep, key, &counts) && counts.gets == 1);
	peer_tell(test, counter(test->ep, "local.bytes_copied"));
	peer_tell(test, counter(test->ep, "rdma.bytes_copied"));
	check_quiet(test->ep);
}

TEST_F(access, one_copy_locally_and_none_remotely)
{
	struct peer *peer = START(check_put_alone, 0);
	uint64_t key = peer_hear(peer);

	ASSERT_EQ(0, put_pattern(peer, key, 100, MIB, 7));
	ASSERT_EQ(0, get_pattern(peer, key, 100, MIB, 7));
	peer_sync(peer);
	ASSERT_EQ(variant->node ? 0 : 2 * MIB,
		  peer_hear(peer) + counter(peer->ep, "local.bytes_copied"));
	ASSERT_EQ(0, peer_hear(peer) + counter(peer->ep, "rdma.bytes_copied"));
	ASSERT_EQ(variant->node ? 2 * MIB : 0,
		  counter(peer->ep, "rdma.bytes_direct"));
}

TEST_F(access, vectors)
{
	struct peer *peer = START(expose_zeroes, REGION);
	struct weft_rma rma = { .iov_count = 7,
				.peer = peer->id,
				.key = peer_hear(peer) };

	for (size_t len = 300; len < MIB; len *= 500) {
		rma.iov = scatter(len, 7);
		pattern_fill_iov(rma.iov, 7, len);
		ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma, WEFT_PUT));
		await_status(peer->ep, 0);
		rma.iov = scatter(len, 7);
		ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma, WEFT_GET));
		await_status(peer->ep, 0);
		pattern_check_iov(rma.iov, 7, len);
	}
}

static void await_written(struct peer *test)
{
	char *buf = map_pages(REGION);
	uint64_t key = expose(test, buf, REGION, WEFT_PUT);

	for (int i = 0; i < 2; i++) {
		struct weft_completion done = await_status(test->ep, 0);

		CHECK_EQ(done.flags, WEFT_WRITTEN | WEFT_DATA);
		CHECK_EQ(done.tag, key);
		CHECK_EQ(done.peer, test->id);
		CHECK_EQ(done.data, ~done.len);
		pattern_check(buf + done.len, done.len, done.len);
	}
}

/* No operation is free when the put comes, and a send's end is behind it. */
static void use_every_operation(struct peer *test)
{
	uint32_t count;

	expose(test, map_pages(PAGE), PAGE, WEFT_PUT);
	post_send(test, LARGE, 1);
	use_up_operations(test->ep, WEFT_ANY_PEER, 2, &count);
	peer_sync(test);
	CHECK_EQ(finish(test->ep, 1).flags, WEFT_SEND);
	CHECK_EQ(await_status(test->ep, 0).flags, WEFT_WRITTEN | WEFT_DATA);
	restore_operations(test->ep, count);
}

TEST_F(access, a_remote_completion_holds_up_no_other)
{
	struct peer *peer = START(use_every_operation, 0);
	struct weft_rma rma = { .peer = peer->id, .key = peer_hear(peer) };

	peer_sync(peer);
	ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma, WEFT_PUT | WEFT_DATA));
	await_status(peer->ep, 0);
	recv_one(peer, LARGE, 1);
}

TEST_F(access, put_with_a_remote_completion)
{
	struct peer *peer = START(await_written, 0);
	uint64_t key = peer_hear(peer);

	for (size_t len = 40; len < MIB; len *= 4000) {
		struct iovec iov = { malloc(len), len };
		struct weft_rma rma = { .iov = &iov,
					.iov_count = 1,
					.peer = peer->id,
					.key = key,
					.offset = len,
					.data = ~len };
		uint32_t inject = len == 40 ? WEFT_INJECT : 0;

		pattern_fill(iov.iov_base, len, len);
		ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma,
					 WEFT_PUT | WEFT_DATA | inject));
		if (inject)
			memset(iov.iov_base, 0, len);
		await_status(peer->ep, 0);
	}
}

static void check_after_message(struct peer *test)
{
	char *buf = map_pages(REGION);

	expose(test, buf, REGION, ALL_RIGHTS);
	recv_one(test, SMALL, 1);
	pattern_check(buf + MIB - 8, MIB, 5);
	pattern_check(buf, 8, 6);
}

/* The small put covers the large one's start, so it must come second. */
TEST_F(access, fence_orders_puts_and_sends)
{
	struct peer *peer = START(check_after_message, 0);
	struct iovec iov = { malloc(MIB), MIB };
	struct weft_rma rma = { .iov = &iov,
				.iov_count = 1,
				.peer = peer->id,
				.key = peer_hear(peer),
				.offset = MIB - 8 };
	char last[8];

	pattern_fill(iov.iov_base, MIB, 5);
	pattern_fill(last, 8, 6);
	ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma, WEFT_PUT | WEFT_SILENT));
	rma.offset = 0;
	iov.iov_len = MIB - 8;
	ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma, WEFT_PUT | WEFT_SILENT));
	iov = (struct iovec){ last, 8 };
	ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma,
				 WEFT_PUT | WEFT_SILENT | WEFT_FENCE));
	post_sendmsg(peer, SMALL,
		     (struct weft_msg){ .peer = peer->id, .tag = 1 },
		     WEFT_FENCE);
	finish(peer->ep, 1);
}

TEST_F(access, a_count_covers_a_batch_and_atomics_keep_order)
{
	struct peer *peer = START(expose_zeroes, PAGE);
	struct weft_count count = { .notify_at = ADDS };
	struct weft_rma rma = { .iov_count = 1,
				.peer = peer->id,
				.key = peer_hear(peer),
				.data = 1,
				.count = &count,
				.size = 4 };
	uint32_t old[ADDS];

	for (int i = 0; i < ADDS; i++) {
		rma.iov = &(struct iovec){ &old[i], 4 };
		ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma,
					 WEFT_ATOMIC | WEFT_SILENT));
	}
	await_status(peer->ep, 0);
	check_quiet(peer->ep);
	ASSERT_EQ(ADDS, count.done);
	for (int i = 0; i < ADDS; i++)
		ASSERT_EQ(i, old[i]);

	rma.key++;
	ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma, WEFT_ATOMIC | WEFT_SILENT));
	await_status(peer->ep, -EKEYREVOKED);
	ASSERT_EQ(1, count.failed);
}

TEST_F(access, each_atomic_in_each_width)
{
	static const struct {
		uint16_t op;
		uint64_t data, compare, after;
	} steps[] = {
		{ WEFT_SWAP, -2ULL, 0, -2ULL },
		{ WEFT_FETCH_ADD, 14, 0, 12 },
		{ WEFT_COMPARE_SWAP, 99, 11, 12 },
		{ WEFT_COMPARE_SWAP, -1ULL, 12, -1ULL },
		{ WEFT_COMPARE_SWAP, 0x3c, -1ULL, 0x3c },
		{ WEFT_FETCH_AND, 0x0f, 0, 0x0c },
		{ WEFT_FETCH_OR, 0x15, 0, 0x1d },
		{ WEFT_LOAD, 7, 0, 0x1d },
		{ WEFT_FETCH_XOR, 0x1d, 0, 0 },
		{ WEFT_FETCH_ADD, 0, 0, 0 },
	};
	struct peer *peer = START(expose_zeroes, PAGE);
	uint64_t key = peer_hear(peer), old, want;

	/*
	 * The wide word holds the narrow one, so it shows any carry out of it.
	 */
	for (int size = 4; size <= 8; size += 4) {
		want = 0;
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
			struct weft_rma rma = { .key = key,
						.offset = 16,
						.data = steps[i].data,
						.compare = steps[i].compare,
						.op = steps[i].op,
						.size = size };

			ASSERT_EQ(0, do_atomic(peer, rma, &old));
			ASSERT_EQ(want, old);
			want = size == 4 ? (uint32_t)steps[i].after :
					   steps[i].after;
		}
	}
}

static void expose_with_one_right(struct peer *test)
{
	uint64_t *word = map_pages(PAGE);

	*word = 5;
	expose(test, word, PAGE, WEFT_PUT);
	expose(test, word, PAGE, WEFT_GET);
}

TEST_F(access, an_atomic_needs_only_the_rights_that_it_uses)
{
	struct peer *peer = START(expose_with_one_right, 0);
	struct weft_rma write = { .key = peer_hear(peer), .size = 8 };
	struct weft_rma read = { .key = peer_hear(peer), .size = 8 };
	uint64_t old;

	write.data = 2;
	ASSERT_EQ(-EOPNOTSUPP, do_atomic(peer, write, NULL));
	write.op = WEFT_LOAD;
	ASSERT_EQ(-EOPNOTSUPP, do_atomic(peer, write, NULL));
	write.op = WEFT_FETCH_ADD | WEFT_NO_FETCH;
	ASSERT_EQ(0, do_atomic(peer, write, &old));
	ASSERT_EQ(0, old);

	read.op = WEFT_SWAP | WEFT_NO_FETCH;
	ASSERT_EQ(-EOPNOTSUPP, do_atomic(peer, read, NULL));
	read.op = WEFT_LOAD;
	ASSERT_EQ(0, do_atomic(peer, read, &old));
	ASSERT_EQ(7, old);
	read.op = WEFT_LOAD | WEFT_NO_FETCH;
	ASSERT_EQ(-EINVAL, weft_rmamsg(peer->ep, &read, WEFT_ATOMIC));
}

static void expose_read_only(struct peer *test)
{
	void *page = map_pages(PAGE);

	CHECK_EQ(mprotect(page, PAGE, PROT_READ), 0);
	CHECK_EQ(madvise(page, PAGE, MADV_DONTNEED), 0);
	expose(test, page, PAGE, WEFT_GET);
}

TEST_F(access, an_atomic_loads_from_an_absent_read_only_page)
{
	struct peer *peer = START(expose_read_only, 0);
	struct weft_rma load = { .key = peer_hear(peer), .size = 8 };
	uint64_t old = 1;

	load.op = WEFT_LOAD;
	ASSERT_EQ(0, do_atomic(peer, load, &old));
	ASSERT_EQ(0, old);
}

static void add_many(struct peer *test)
{
	struct weft_rma add = { .key = test->arg, .data = 1, .size = 8 };

	for (int i = 0; i < ADDS; i++)
		CHECK_EQ(do_atomic(test, add, NULL), 0);
	peer_tell(test, 0);
}

TEST(atomics_of_both_links_and_the_cpu_on_one_word)
{
	uint64_t *word = map_pages(PAGE), key, own = 0;
	struct weft_ep *ep = open_ep(NULL);
	struct peer peers[2];

	NEED_NODE(1);
	ASSERT_EQ(0, weft_register(ep, word, 8, WEFT_ATOMIC, &key));
	for (int node = 0; node < 2; node++)
		peer_start(&peers[node], ep, node, add_many, key);
	for (int node = 0; node < 2; node++) {
		while (!peer_has_told(&peers[node]))
			for (int i = 0; i < 10000; i++, own++)
				__atomic_fetch_add(word, 1, __ATOMIC_RELAXED);
		peer_hear(&peers[node]);
		peer_join(&peers[node]);
	}
	ASSERT_EQ(own + 2 * ADDS, *word);
}

TEST(own_region)
{
	struct weft_ep *ep = open_ep(NULL);
	char *buf = map_pages(MIB);
	struct peer self;
	uint64_t key;

	view_ep(&self, ep, ep);
	ASSERT_EQ(0, weft_register(ep, buf, MIB, ALL_RIGHTS, &key));
	ASSERT_EQ(0, put_pattern(&self, key, 0, MIB, 3));
	pattern_check(buf, MIB, 3);
	ASSERT_EQ(0, get_pattern(&self, key, 0, MIB, 3));
}

static void expose_with_a_small_limit(struct peer *test)
{
	become_user(USER, 64 * KIB);
	peer_meet(test, open_ep(&(struct weft_attr){ .flags = WEFT_ANY_USER }));
	expose_zeroes(test);
}

TEST_F(access, a_small_memlock_limit_at_the_target)
{
	struct peer *peer = SPAWN(expose_with_a_small_limit, MIB);
	uint64_t key;

	peer_meet(peer, open_ep(NULL));
	key = peer_hear(peer);
	ASSERT_EQ(0, put_pattern(peer, key, 0, MIB, 2));
	ASSERT_EQ(0, get_pattern(peer, key, 0, MIB, 2));
}

CLUSTER_MAIN
