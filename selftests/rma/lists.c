// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lists of ranges: bad ones, what they cost, and how they end early. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../harness/cgroup.h"
#include "../harness/raw.h"
#include "../harness/test.h"
#include "../mem/device.h"
#include "../rdma/fabric.h"
#include "target.h"

#define REGION (16 * MIB)
#define MANY 100000

/* Ranges of @len bytes, one every @stride bytes on both sides. */
struct shape {
	size_t count;
	size_t len;
	size_t stride;
};

/* In a frame; merged; in parts; staged; staged and with fetched extents. */
static const struct shape shapes[] = {
	{ 20, 64, PAGE },   { 90, 3000, 3000 }, { 40, PAGE, 2 * PAGE },
	{ 60, 5000, 9000 }, { 700, 100, 1000 },
};

static struct weft_range *ranges_of(struct shape shape, char *buf, uint64_t key)
{
	struct weft_range *ranges = calloc(shape.count, sizeof(*ranges));

	for (size_t i = 0; i < shape.count; i++)
		ranges[i] = (struct weft_range){ buf + i * shape.stride, key,
						 i * shape.stride, shape.len };
	return ranges;
}

/* Frees @ranges. */
static struct weft_range_list *list_of(struct weft_range *ranges, size_t count)
{
	struct weft_range_list *list;

	CHECK_EQ(weft_range_list_create(&list, ranges, count), 0);
	free(ranges);
	return list;
}

static void post(struct peer *peer, struct weft_range_list *list, uint32_t kind)
{
	struct weft_rma rma = { .peer = peer->id };

	CHECK_EQ(weft_rma_list(peer->ep, list, &rma, kind), 0);
}

/* Returns the completion's data. */
static uint64_t run(struct peer *peer, struct weft_range *ranges, size_t count,
		    uint32_t kind, int status)
{
	struct weft_range_list *list = list_of(ranges, count);

	post(peer, list, kind);
	weft_range_list_free(list);
	return await_status(peer->ep, status).data;
}

ON_BOTH_LINKS(lists);

static void expose_twice_and_stay_untouched(struct peer *test)
{
	char *buf = map_pages(MIB);

	expose(test, buf, MIB, WEFT_PUT | WEFT_GET);
	expose(test, buf, MIB, WEFT_GET);
	peer_sync(test);
	check_zero(buf, MIB);
	check_quiet(test->ep);
}

TEST_F(lists, a_refused_range_is_named_and_nothing_moves)
{
	struct peer *peer = START(expose_twice_and_stay_untouched, 0);
	uint64_t key = peer_hear(peer), read_only = peer_hear(peer);
	const uint32_t put = WEFT_PUT | WEFT_DATA;
	char *buf = map_pages(2 * MIB);
	struct weft_range *ranges;

	pattern_fill(buf, 2 * MIB, 1);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(shapes); i++) {
		struct shape shape = shapes[i / 2];
		size_t bad = i % 2 ? shape.count * 2 / 3 : 0;

		ranges = ranges_of(shape, buf, key);
		ranges[bad].key = ~key;
		EXPECT_EQ(bad, run(peer, ranges, shape.count, WEFT_GET,
				   -EKEYREVOKED));
		ranges = ranges_of(shape, buf, key);
		ranges[bad].key = read_only;
		EXPECT_EQ(bad,
			  run(peer, ranges, shape.count, put, -EOPNOTSUPP));
		ranges = ranges_of(shape, buf, key);
		ranges[bad].len = MIB + 1 - ranges[bad].offset;
		EXPECT_EQ(bad, run(peer, ranges, shape.count, put, -ERANGE));
		ranges = ranges_of(shape, buf, key);
		ranges[bad].offset = UINT64_MAX;
		EXPECT_EQ(bad, run(peer, ranges, shape.count, put, -ERANGE));
		ranges = ranges_of(shape, buf, key);
		ranges[bad].buf = (void *)(WEFT_IMPORT_BASE + PAGE);
		EXPECT_EQ(bad, run(peer, ranges, shape.count, put, -EFAULT));
	}
	pattern_check(buf, 2 * MIB, 1);
	peer_sync(peer);
	AWAIT(!counter(peer->ep, "rdma.busy_channels"));
}

/* Every shape has a range in this page, and none starts the list there. */
#define HOLE (18 * PAGE)

static char *map_filled(void)
{
	char *buf = map_pages(MIB);

	memset(buf, 1, MIB);
	return buf;
}

static void expose_with_and_without_hole(struct peer *test)
{
	char *buf = map_filled();

	expose(test, map_filled(), MIB, WEFT_PUT | WEFT_GET);
	expose(test, buf, MIB, WEFT_PUT | WEFT_GET);
	CHECK_SYS(mprotect(buf + HOLE, PAGE, PROT_NONE));
	peer_sync(test);
}

static void check_hole_is_named(struct peer *peer, char *buf, uint64_t key,
				int status)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(shapes); i++) {
		struct shape shape = shapes[i / 2];
		uint64_t bad = run(peer, ranges_of(shape, buf, key),
				   shape.count, i % 2 ? WEFT_PUT : WEFT_GET,
				   status);

		CHECK_LE(bad * shape.stride, HOLE + PAGE - 1);
		CHECK_LE(HOLE + 1, bad * shape.stride + shape.len);
	}
}

TEST_F(lists, a_range_that_faults_is_named)
{
	struct peer *peer = START(expose_with_and_without_hole, 0);
	uint64_t whole = peer_hear(peer), holed = peer_hear(peer);
	char *buf = map_filled();

	peer_sync(peer);
	check_hole_is_named(peer, buf, holed, -EREMOTEIO);
	CHECK_SYS(mprotect(buf + HOLE, PAGE, PROT_NONE));
	check_hole_is_named(peer, buf, whole, -EFAULT);
	ASSERT_EQ(0, put_pattern(peer, whole, 0, LARGE, 1));
}

TEST_F(lists, a_range_past_its_import_is_named)
{
	struct peer *peer = START(expose_zeroes, MIB);
	struct device_buffer buffer = device_alloc(peer->ep, EXPORTER_RAM,
						   9500);
	struct shape merged = { 20, 1000, 1000 };

	EXPECT_EQ(9, run(peer, ranges_of(merged, buffer.buf, peer_hear(peer)),
			 merged.count, WEFT_GET, -EFAULT));
	device_free(peer->ep, &buffer);
}

static void expose_twice_and_unmap_one(struct peer *test)
{
	char *second = map_filled();

	expose(test, map_filled(), MIB, WEFT_PUT | WEFT_GET);
	expose(test, second, MIB, WEFT_GET);
	peer_sync(test);
	CHECK_SYS(munmap(second, MIB));
	peer_sync(test);
}

/* A fence holds the list at its second range, while the third's region ends. */
TEST_F(lists, a_fence_delays_only_the_list_and_an_ended_region_is_named)
{
	struct peer *peer = START(expose_twice_and_unmap_one, 0);
	uint64_t stays = peer_hear(peer), ends = peer_hear(peer);
	const size_t len = 4 * PAGE;
	struct device_buffer buffer = device_alloc(peer->ep, EXPORTER_RAM, len);
	char *buf = map_pages(2 * len);
	struct weft_range ranges[] = { { buf, stays, 0, len },
				       { buffer.buf, stays, 0, len },
				       { buf + len, ends, 0, len } };
	struct weft_range_list *list;

	memset(buffer.bytes, 0, len);
	exporter(EXPORTER_FENCE, buffer.fd);
	ASSERT_EQ(0, weft_range_list_create(&list, ranges, 3));
	post(peer, list, WEFT_GET);
	weft_range_list_free(list);
	EXPECT_EQ(0, put_pattern(peer, stays, len, MIB - len, 1));
	peer_sync(peer);
	peer_sync(peer);
	check_quiet(peer->ep);
	check_zero(buffer.bytes, len);
	exporter(EXPORTER_SIGNAL, 0);
	EXPECT_EQ(2, await_status(peer->ep, -EKEYREVOKED).data);
	device_free(peer->ep, &buffer);
}

static void expose_many_and_count(struct peer *test)
{
	static uint64_t keys[WEFT_LIST_REGIONS_MAX + 1];
	struct weft_access_counts counts;
	char *buf = map_pages(PAGE);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		CHECK_EQ(weft_register(test->ep, buf, PAGE, WEFT_PUT, &keys[i]),
			 0);
	peer_write(test, keys, sizeof(keys));
	peer_sync(test);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i += 512) {
		CHECK_EQ(weft_region_counts(test->ep, keys[i], &counts), 0);
		CHECK_EQ(counts.puts, i < WEFT_LIST_REGIONS_MAX);
	}
}

TEST_F(lists, each_region_counts_once_up_to_the_limit)
{
	static uint64_t keys[WEFT_LIST_REGIONS_MAX + 1];
	struct peer *peer = START(expose_many_and_count, 0);
	struct shape shape = { 2 * ARRAY_SIZE(keys), 1, 0 };

	peer_read(peer, keys, sizeof(keys));
	for (int over = 0; over < 2; over++) {
		struct weft_range *ranges = ranges_of(shape, (char *)keys, 0);

		for (size_t i = 0; i < shape.count; i++)
			ranges[i].key =
				keys[i % (WEFT_LIST_REGIONS_MAX + over)];
		EXPECT_EQ(over ? WEFT_NO_RANGE : 0,
			  run(peer, ranges, shape.count, WEFT_PUT,
			      over ? -ENOSPC : 0));
	}
	peer_sync(peer);
}

static void expose_pattern(struct peer *test)
{
	char *buf = map_pages(test->arg);

	pattern_fill(buf, test->arg, 5);
	expose(test, buf, test->arg, WEFT_GET);
}

/* The even words go one way, and so fill every page on both sides. */
TEST_F(lists, a_long_one_is_posted_twice)
{
	struct peer *peer = START(expose_pattern, 16 * MANY);
	uint64_t *buf = map_pages(16 * MANY), *all = map_pages(16 * MANY);
	struct shape shape = { MANY, 8, 16 };
	struct weft_range_list *list;

	pattern_fill(all, 16 * MANY, 5);
	list = list_of(ranges_of(shape, (char *)buf, peer_hear(peer)), MANY);
	for (int round = 0; round < 2; round++) {
		memset(buf, 0, 16 * MANY);
		post(peer, list, WEFT_GET);
		ASSERT_EQ(8 * MANY, await_status(peer->ep, 0).len);
		for (size_t i = 0; i < 2 * MANY; i++)
			CHECK_EQ(buf[i], i % 2 ? 0 : all[i]);
	}
	weft_range_list_free(list);
}

/* Reading a counter is an ioctl too.  It dies with the get under way. */
static void post_with_one_system_call(struct peer *test)
{
	static const int allowed[] = { SYS_ioctl, SYS_exit_group, -1 };
	struct shape shape = { MANY, 8, 16 };
	uint64_t key = peer_hear(test), before;
	struct weft_range_list *list;

	list = list_of(ranges_of(shape, map_pages(REGION), key), MANY);
	CHECK_EQ(get_pattern(test, key, 0, 0, 0), 0);
	before = counter(test->ep, "doorbells");
	allow_only_syscalls(allowed);
	post(test, list, WEFT_GET);
	syscall(SYS_exit_group, counter(test->ep, "doorbells") != before + 1);
}

TEST_F(lists, posting_is_one_system_call)
{
	struct peer *peer = START(post_with_one_system_call, 0);
	uint64_t key = expose(peer, map_pages(REGION), REGION, WEFT_GET);

	peer_join(peer);
	ASSERT_EQ(0, weft_deregister(peer->ep, key));
}

static long fragments_received(void)
{
	return count_data_conns("in").frags + count_data_conns("out").frags;
}

/* The first get makes the data connection, which counts the fragments. */
TEST(fragments_span_many_blocks)
{
	struct shape shape = { 256, 32 * KIB, 64 * KIB };
	size_t bytes = shape.count * shape.len;
	char *buf = map_pages(REGION);
	uint64_t key, copied;
	struct peer peer;
	long before;

	NEED_NODE(1);
	if (nr_rails() > 1 || dma_bounces())
		SKIP(return, "fragments are shorter on this cluster");
	peer_start(&peer, open_ep(NULL), 1, expose_pattern, REGION);
	key = peer_hear(&peer);
	do
		run(&peer, ranges_of(shape, buf, key), 64, WEFT_GET, 0);
	while (!fragments_received());
	before = fragments_received();
	copied = counter(peer.ep, "rdma.bytes_copied");
	run(&peer, ranges_of(shape, buf, key), shape.count, WEFT_GET, 0);
	EXPECT_LE(fragments_received() - before, bytes / (512 * KIB));
	EXPECT_EQ(copied, counter(peer.ep, "rdma.bytes_copied"));
	peer_join(&peer);
}

/* A scatter entry for each would take a write for every few ranges. */
TEST(tiny_ranges_are_sent_together)
{
	struct shape shape = { 4096, 16, 64 };
	char *buf = map_pages(MIB);
	struct peer peer;

	NEED_NODE(1);
	peer_start(&peer, open_ep(NULL), 1, expose_zeroes, MIB);
	run(&peer, ranges_of(shape, buf, peer_hear(&peer)), shape.count,
	    WEFT_PUT, 0);
	EXPECT_LE(counter(peer.ep, "rdma.segments"), shape.count / 32);
	EXPECT_GT(counter(peer.ep, "rdma.segments"), 0);
	peer_join(&peer);
}

/* The target is stopped and its pages are absent, so none of them can end. */
static void post_each_shape(struct peer *peer)
{
	uint64_t key = peer_hear(peer);
	char *buf = map_pages(MIB);

	CHECK_EQ(get_pattern(peer, key, 0, 0, 0), 0);
	peer_stop(peer);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(shapes); i++) {
		struct shape shape = shapes[i / 2];
		struct weft_range_list *list =
			list_of(ranges_of(shape, buf, key), shape.count);

		post(peer, list, i % 2 ? WEFT_PUT : WEFT_GET);
		weft_range_list_free(list);
	}
}

static void check_each_shape_ends(struct peer *peer, int status)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(shapes); i++)
		CHECK_EQ(await_status(peer->ep, status).data, WEFT_NO_RANGE);
	weft_close(peer->ep);
	peer->ep = NULL;
}

TEST_F(lists, the_target_dies)
{
	struct peer *peer = START(expose_zeroes, MIB);

	post_each_shape(peer);
	peer_kill(peer);
	check_each_shape_ends(peer, -ECONNRESET);
	on_every_node(await_nothing_left, 0);
}

TEST_F(lists, removing_the_peer_cancels)
{
	struct peer *peer = START(expose_zeroes, MIB);

	post_each_shape(peer);
	ASSERT_EQ(0, weft_peer_remove(peer->ep, peer->id));
	check_each_shape_ends(peer, -ECANCELED);
	peer_continue(peer);
	peer_join(peer);
	on_every_node(await_nothing_left, 0);
}

static long job_bytes(void)
{
	return cgroup_number("lists", "memory.stat", "kernel ");
}

/* It posts three of the longest lists, and the module holds one. */
static void post_longest_lists(struct peer *test)
{
	struct shape shape = { WEFT_RANGES_MAX, 1, 2 };
	const long held = 2L * WEFT_RANGES_MAX * sizeof(struct weft_extent);
	struct weft_range_list *list;
	struct peer target;
	uint64_t key;
	long before;

	cgroup_join("lists", 0);
	peer_start(&target, open_ep(NULL), 0, expose_zeroes, REGION);
	key = peer_hear(&target);
	list = list_of(ranges_of(shape, map_pages(REGION), key), shape.count);
	peer_stop(&target);
	before = job_bytes();
	for (int i = 0; i < 3; i++)
		post(&target, list, WEFT_GET);
	AWAIT(job_bytes() > before + held - (long)MIB);
	check_quiet(target.ep);
	/* Each side's array is rounded up to a huge page. */
	CHECK_LE(job_bytes(), before + held + 6 * MIB);
	peer_kill(&target);
	for (int i = 0; i < 3; i++)
		await_status(target.ep, -ECONNRESET);
	AWAIT(job_bytes() < before + 2 * (long)MIB);
}

TEST(memory_is_bounded_and_charged)
{
	struct peer job;

	cgroup_create("lists");
	peer_spawn(&job, 0, post_longest_lists, 0);
	peer_join(&job);
	cgroup_destroy("lists");
}

/* Returns the doorbell's error, or else the operation's. */
static int submit_list(struct raw *raw, struct weft_rma_desc desc,
		       const struct weft_extent *extents, uint32_t nr_own)
{
	struct weft_sqe sqe = {
		.op = WEFT_OP_RMA,
		.len = sizeof(desc),
		.channel = raw->channel,
		.buffer = { (uintptr_t)extents, desc.len, nr_own },
	};

	memcpy(raw->shared->sq + raw->shared->sq_head + sizeof(sqe), &desc,
	       sizeof(desc));
	return raw_submit(raw, sqe) ?: raw_await(raw, WEFT_EVENT_DONE).status;
}

static void meet_and_expose(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	expose(test, map_pages(PAGE), PAGE, WEFT_GET);
}

TEST_F(lists, the_module_checks_the_extents)
{
	struct peer *peer = SPAWN(meet_and_expose, 0);
	struct weft_rma_desc good = { .len = 8, .extents = 1 }, desc;
	struct weft_extent extents[2];
	struct raw raw;
	char buf[16];

	raw_meet(&raw, peer);
	good.key = peer_hear(peer);
	extents[0] = (struct weft_extent){ 0, (uintptr_t)buf, 8 };
	extents[1] = (struct weft_extent){ good.key, 0, 8 };
	EXPECT_EQ(0, submit_list(&raw, good, extents, 1));
	EXPECT_EQ(-EINVAL, submit_list(&raw, good, extents, 0));
	EXPECT_EQ(-EINVAL,
		  submit_list(&raw, good, extents, WEFT_MAX_EXTENTS + 1));
	EXPECT_EQ(-EFAULT, submit_list(&raw, good, NULL, 1));
	desc = good;
	desc.extents = WEFT_MAX_EXTENTS + 1;
	desc.len = GIB;
	EXPECT_EQ(-EINVAL, submit_list(&raw, desc, extents, 1));
	for (int side = 0; side < 2; side++) {
		static const uint64_t lens[] = { 0, 7, 9, UINT64_MAX };

		for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
			extents[side].len = lens[i];
			EXPECT_EQ(-EBADMSG,
				  submit_list(&raw, good, extents, 1));
		}
		extents[side].len = 8;
	}
	EXPECT_EQ(0, submit_list(&raw, good, extents, 1));
	extents[0].addr = 0xffff888000000000;
	EXPECT_EQ(-EFAULT, submit_list(&raw, good, extents, 1));
	raw_close(&raw);
}

CLUSTER_MAIN
