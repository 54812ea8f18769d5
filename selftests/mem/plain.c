// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory on a machine with one kind, and pins. */
#include <sys/mman.h>
#include <weft/mem.h>

#include "../harness/test.h"

#define SIZE (4 * MIB)

TEST(a_missing_kind_gives_way_or_says_so)
{
	struct weft_memory memory;
	void *buf;

	ASSERT_EQ(1, weft_mem_list(&memory, 1));
	ASSERT_EQ(0, weft_mem_alloc(&buf, SIZE, "high-bandwidth", 0));
	ASSERT_EQ(-ENODATA, weft_mem_where(buf, SIZE, &memory));
	memset(buf, 1, SIZE);
	ASSERT_EQ(0, weft_mem_where(buf, SIZE, &memory));
	ASSERT_STREQ("default", memory.kind);
	ASSERT_EQ(0, weft_mem_free(buf));
	ASSERT_EQ(-EINVAL, weft_mem_free(buf));

	ASSERT_EQ(-ENOENT, weft_mem_alloc(&buf, SIZE, "high-bandwidth",
					  WEFT_MEM_REQUIRE));
	ASSERT_NE(NULL,
		  strstr(weft_error_detail(),
			 "no high-bandwidth memory for the 4194304 bytes"));
	ASSERT_EQ(-ENOMEM,
		  weft_mem_alloc(&buf, 64 * GIB, "node0", WEFT_MEM_REQUIRE));
	ASSERT_EQ(-EINVAL, weft_mem_alloc(&buf, SIZE, "fast", 0));
	ASSERT_EQ(-EINVAL, weft_mem_alloc(&buf, 0, "default", 0));
}

static void take(struct peer *test)
{
	recv_one(test, SIZE, 1);
}

TEST(huge_pages_are_pinned_ahead_and_described_whole)
{
	struct peer peer;
	uint64_t misses;
	void *buf;

	NEED_NODE(1);
	peer_start(&peer, open_ep(NULL), 1, take, 0);
	ASSERT_EQ(0, weft_mem_alloc(&buf, SIZE, "default", 0));
	pattern_fill(buf, SIZE, 1);
	ASSERT_EQ(0, weft_pin(peer.ep, buf, SIZE));
	ASSERT_EQ(SIZE, counter(peer.ep, "pinned.bytes"));
	misses = counter(peer.ep, "cache.misses");
	send_from(&peer, buf, SIZE, 1);
	EXPECT_EQ(misses, counter(peer.ep, "cache.misses"));
	/* A few for each window, where small pages would take a thousand. */
	EXPECT_LE(counter(peer.ep, "rdma.segments"), 4 * SIZE / MIB);
	EXPECT_GE(read_number("/proc/self/smaps_rollup", "AnonHugePages:"),
		  SIZE / KIB);
	ASSERT_EQ(0, weft_mem_free(buf));
	EXPECT_EQ(-EFAULT, weft_pin(peer.ep, buf, SIZE));
	peer_join(&peer);
}

CLUSTER_MAIN
