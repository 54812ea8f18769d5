// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a region refuses, what ends it, and what it lives through. */
#include <sys/mman.h>

#include "../harness/test.h"
#include "target.h"

#define REGION (256 * KIB)

static const size_t sizes[] = { SMALL, LARGE };

ON_BOTH_LINKS(region);

static void expose_three(struct peer *test)
{
	char *buf = map_pages(3 * REGION);

	pattern_fill(buf, LARGE, 1);
	expose(test, buf, REGION, WEFT_GET);
	expose(test, buf + REGION, REGION, WEFT_PUT);
	expose(test, buf + 2 * REGION, REGION, ALL_RIGHTS);
	exchange(test);
	pattern_check(buf, LARGE, 1);
	check_zero(buf + LARGE, 3 * REGION - LARGE);
}

TEST_F(region, a_wrong_key_range_or_right_fails_that_operation)
{
	struct peer *peer = START(expose_three, 0);
	uint64_t readable = peer_hear(peer), writable = peer_hear(peer);
	uint64_t key = peer_hear(peer);
	struct weft_rma add = { .key = writable, .data = 1, .size = 8 };
	uint64_t reconnects = counter(NULL, "rdma.reconnects");

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i], past = REGION - len + 1;

		ASSERT_EQ(-EKEYREVOKED, put_pattern(peer, key ^ 1, 0, len, 2));
		ASSERT_EQ(-EKEYREVOKED, get_pattern(peer, key ^ 1, 0, len, 2));
		ASSERT_EQ(-ERANGE, put_pattern(peer, key, past, len, 2));
		ASSERT_EQ(-ERANGE, get_pattern(peer, key, past, len, 2));
		ASSERT_EQ(-ERANGE, put_pattern(peer, key, -4ULL, len, 2));
		ASSERT_EQ(-EOPNOTSUPP, put_pattern(peer, readable, 0, len, 2));
		ASSERT_EQ(-EOPNOTSUPP, get_pattern(peer, writable, 0, len, 2));
		ASSERT_EQ(0, get_pattern(peer, readable, 0, len, 1));
	}
	ASSERT_EQ(-EOPNOTSUPP, do_atomic(peer, add, NULL));
	add.key = key;
	add.offset = 4;
	ASSERT_EQ(-EINVAL, do_atomic(peer, add, NULL));
	add.offset = REGION;
	ASSERT_EQ(-ERANGE, do_atomic(peer, add, NULL));
	exchange(peer);
	ASSERT_EQ(0, counter(NULL, "rdma.reconnects") - reconnects);
}

TEST_F(region, a_bad_buffer_on_this_side)
{
	struct peer *peer = START(expose_zeroes, REGION);
	char *gone = map_pages(REGION);
	uint64_t key = peer_hear(peer);

	ASSERT_EQ(0, mprotect(gone, REGION, PROT_NONE));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		ASSERT_EQ(0, weft_put(peer->ep, peer->id, gone, sizes[i], key,
				      0, NULL));
		await_status(peer->ep, -EFAULT);
		ASSERT_EQ(0, weft_get(peer->ep, peer->id, gone, sizes[i], key,
				      0, NULL));
		await_status(peer->ep, -EFAULT);
	}
	ASSERT_EQ(0, put_pattern(peer, key, 0, LARGE, 1));
}

enum change {
	UNMAP,
	REPLACE_A_PAGE,
	MOVE,
	DEREGISTER,
	CLOSE_OWNER,
	NR_ENDS
};

static void end_regions(struct peer *test)
{
	const int fixed = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
	const int rw = PROT_READ | PROT_WRITE;

	for (int how = 0; how < NR_ENDS; how++) {
		char *buf = map_pages(REGION), *to = map_pages(REGION);
		struct peer owner = *test;
		uint64_t key;

		if (how == CLOSE_OWNER)
			owner.ep = open_ep(NULL);
		key = expose(&owner, buf, REGION, ALL_RIGHTS);
		peer_sync(test);
		if (how == UNMAP)
			CHECK_SYS(munmap(buf, REGION));
		if (how == MOVE)
			CHECK(mremap(buf, REGION, REGION,
				     MREMAP_MAYMOVE | MREMAP_FIXED, to) == to);
		if (how == UNMAP || how == MOVE)
			CHECK(mmap(buf, REGION, rw, fixed, -1, 0) == buf);
		if (how == REPLACE_A_PAGE)
			CHECK(mmap(buf + PAGE, PAGE, rw, fixed, -1, 0) !=
			      MAP_FAILED);
		if (how == DEREGISTER)
			CHECK_EQ(weft_deregister(test->ep, key), 0);
		if (how == CLOSE_OWNER)
			weft_close(owner.ep);
		memset(buf, 0, REGION);
		peer_park(test);
		check_zero(buf, REGION);
		if (how == MOVE)
			pattern_check(to, LARGE, 1);
		CHECK_EQ(weft_deregister(test->ep, key),
			 how < DEREGISTER ? 0 : -EKEYREVOKED);
	}
}

TEST_F(region, once_ended_it_reaches_neither_old_pages_nor_new)
{
	struct peer *peer = START(end_regions, 0);

	for (int how = 0; how < NR_ENDS; how++) {
		uint64_t key = peer_hear(peer);
		struct weft_rma add = { .key = key, .data = 1, .size = 8 };

		/* Twice, so that the old pages are cached. */
		ASSERT_EQ(0, put_pattern(peer, key, 0, LARGE, 1));
		ASSERT_EQ(0, put_pattern(peer, key, 0, LARGE, 1));
		peer_sync(peer);
		peer_await_parked(peer);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			ASSERT_EQ(-EKEYREVOKED,
				  put_pattern(peer, key, 0, sizes[i], 2));
			ASSERT_EQ(-EKEYREVOKED,
				  get_pattern(peer, key, 0, sizes[i], 1));
		}
		ASSERT_EQ(-EKEYREVOKED, do_atomic(peer, add, NULL));
		peer_unpark(peer);
	}
}

enum {
	FORK,
	DROP_PAGES,
	PAGE_OUT,
	PROTECT,
	COMPACT,
	NR_UPSETS
};

/* The child keeps the old bytes until @hold closes. */
static pid_t fork_witness(const char *buf, uint64_t seed, int *hold)
{
	int line[2];
	pid_t pid;

	CHECK_SYS(pipe(line));
	pid = fork();
	CHECK_SYS(pid);
	if (!pid) {
		close(line[1]);
		CHECK_EQ(read(line[0], &pid, 1), 0);
		pattern_check(buf, LARGE, seed);
		_exit(0);
	}
	*hold = line[1];
	return pid;
}

static void upset_region(struct peer *test)
{
	char *buf = map_pages(REGION);
	int hold, status;
	pid_t child = 0;

	expose(test, buf, REGION, ALL_RIGHTS);
	for (int how = 0; how < NR_UPSETS; how++) {
		peer_sync(test);
		pattern_check(buf, LARGE, how);
		if (how == FORK)
			child = fork_witness(buf, how, &hold);
		if (how == DROP_PAGES)
			CHECK_SYS(madvise(buf, REGION, MADV_DONTNEED));
		if (how == PAGE_OUT)
			CHECK_SYS(madvise(buf, REGION, MADV_PAGEOUT));
		if (how == PROTECT) {
			CHECK_SYS(mprotect(buf, REGION, PROT_NONE));
			CHECK_SYS(
				mprotect(buf, REGION, PROT_READ | PROT_WRITE));
		}
		if (how == COMPACT)
			write_text("/proc/sys/vm/compact_memory", "1");
		peer_sync(test);
	}
	peer_sync(test);
	pattern_check(buf, LARGE, NR_UPSETS);
	close(hold);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

TEST_F(region, it_follows_its_pages)
{
	struct peer *peer = START(upset_region, 0);
	uint64_t key = peer_hear(peer);

	for (int seed = 0; seed <= NR_UPSETS; seed++) {
		ASSERT_EQ(0, put_pattern(peer, key, 0, LARGE, seed));
		ASSERT_EQ(0, get_pattern(peer, key, 0, LARGE, seed));
		peer_sync(peer);
		if (seed < NR_UPSETS)
			peer_sync(peer);
	}
}

static void deregister_under_fire(struct peer *test)
{
	char *buf = map_pages(4 * MIB);
	uint64_t key = expose(test, buf, 4 * MIB, WEFT_PUT);

	AWAIT(__atomic_load_n(buf, __ATOMIC_RELAXED));
	CHECK_EQ(weft_deregister(test->ep, key), 0);
	memset(buf, 0, 4 * MIB);
	peer_sync(test);
	check_zero(buf, 4 * MIB);
}

TEST_F(region, nothing_lands_after_deregistration)
{
	struct peer *peer = START(deregister_under_fire, 0);
	char *ones = memset(malloc(4 * MIB), 1, 4 * MIB);
	uint64_t key = peer_hear(peer);
	int flying = 0, status = 0;

	do {
		for (; !status && flying < 3; flying++)
			ASSERT_EQ(0, weft_put(peer->ep, peer->id, ones, 4 * MIB,
					      key, 0, NULL));
		status = await(peer->ep).status ?: status;
	} while (--flying);
	ASSERT_EQ(-EKEYREVOKED, status);
	peer_sync(peer);
}

TEST_F(region, a_killed_target_fails_what_is_under_way)
{
	struct peer *peer = START(expose_zeroes, 4 * MIB);
	uint64_t key = peer_hear(peer);
	char *buf = map_pages(4 * MIB);
	int status = 0;

	ASSERT_EQ(0, put_pattern(peer, key, 0, SMALL, 1));
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, (i % 2 ? weft_get(peer->ep, peer->id, buf, 4 * MIB,
					       key, 0, NULL) :
				      weft_put(peer->ep, peer->id, buf, 4 * MIB,
					       key, 0, NULL)));
	peer_kill(peer);
	for (int i = 0; i < 100; i++) {
		status = await(peer->ep).status;
		ASSERT_TRUE(!status || status == -ECONNRESET);
	}
	ASSERT_NE(0, status);
}

static void offer_anothers_key(struct peer *test)
{
	CHECK_EQ(weft_deregister(test->ep, test->arg), -EKEYREVOKED);
}

TEST(a_key_opens_only_its_own_process)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer peer;
	uint64_t key;

	ASSERT_EQ(0, weft_register(ep, map_pages(PAGE), PAGE, WEFT_PUT, &key));
	peer_start(&peer, ep, 0, offer_anothers_key, key);
	ASSERT_EQ(-EKEYREVOKED, put_pattern(&peer, key, 0, SMALL, 1));
	peer_join(&peer);
}

TEST(bad_arguments)
{
	struct weft_ep *ep = open_ep(NULL);
	struct weft_rma rma = { .size = 2 };
	char *buf = map_pages(3 * PAGE);
	struct peer self;
	uint64_t key;

	ASSERT_EQ(0, mprotect(buf, PAGE, PROT_READ));
	ASSERT_EQ(0, munmap(buf + 2 * PAGE, PAGE));
	ASSERT_EQ(-EINVAL, weft_register(ep, buf, PAGE, 0, &key));
	ASSERT_EQ(-EINVAL, weft_register(ep, buf, PAGE, WEFT_DATA, &key));
	ASSERT_EQ(-EFAULT, weft_register(ep, buf, PAGE, WEFT_PUT, &key));
	ASSERT_EQ(-EFAULT, weft_register(ep, buf, 3 * PAGE, WEFT_GET, &key));
	ASSERT_EQ(-EFAULT, weft_register(ep, (void *)-PAGE, 8, WEFT_GET, &key));
	ASSERT_EQ(0, weft_register(ep, buf, 2 * PAGE, WEFT_GET, &key));
	ASSERT_EQ(0, weft_register(ep, NULL, 0, ALL_RIGHTS, &key));

	view_ep(&self, ep, ep);
	rma.peer = self.id;
	ASSERT_EQ(-EINVAL, weft_rmamsg(ep, &rma, 0));
	ASSERT_EQ(-EINVAL, weft_rmamsg(ep, &rma, WEFT_PUT | WEFT_GET));
	ASSERT_EQ(-EINVAL, weft_rmamsg(ep, &rma, WEFT_GET | WEFT_INJECT));
	ASSERT_EQ(-EINVAL, weft_rmamsg(ep, &rma, WEFT_ATOMIC));
	ASSERT_EQ(-EINVAL, weft_put(ep, 77, buf, 8, key, 0, NULL));
	ASSERT_EQ(-EFAULT, weft_put(ep, self.id, NULL, 8, key, 0, NULL));
	check_quiet(ep);
}

CLUSTER_MAIN
