// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The slow cases: messages past 2 and 4 GiB, and 100,000 buffers. */
#include "../mem/many_buffers.h"

/* No power of two, so that an offset which wraps lands on other bytes. */
#define PERIOD (63 * MIB)
/* Enough for the debug kernel */
#define PATIENCE_S 2400

ON_BOTH_LINKS(huge);

/* All but the last period or two of the buffer are the same memory. */
static char *map_aliased(size_t len, size_t *own)
{
	char *buf = mmap(NULL, len + PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int fd = memfd_create("period", 0);

	CHECK(buf != MAP_FAILED);
	CHECK_SYS(ftruncate(fd, PERIOD));
	for (*own = 0; len - *own >= 2 * PERIOD; *own += PERIOD)
		CHECK(mmap(buf + *own, PERIOD, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED);
	return buf;
}

static void await_whole(struct peer *peer)
{
	struct weft_completion done;

	CHECK_EQ(weft_wait(peer->ep, &done, 1, PATIENCE_S * 1000), 1);
	CHECK_EQ(done.status, 0);
	CHECK_EQ(done.len, peer->arg);
}

static void send_huge(struct peer *test)
{
	size_t len = test->arg, own;
	char *buf = map_aliased(len, &own);

	pattern_fill(buf, PERIOD, 1);
	pattern_fill(buf + own, len - own, 2);
	CHECK_EQ(weft_send(test->ep, test->id, buf, len, 1, NULL), 0);
	await_whole(test);
}

static void recv_huge(struct peer *peer)
{
	size_t len = peer->arg, own;
	char *buf = map_aliased(len, &own);

	CHECK_EQ(weft_recv(peer->ep, peer->id, buf, len + PAGE, 1, NULL), 0);
	await_whole(peer);
	pattern_check(buf, PERIOD, 1);
	pattern_check(buf + own, len - own, 2);
	check_zero(buf + len, PAGE);
	CHECK_EQ(counter(peer->ep, peer->node ? "rdma.bytes_direct" :
						"local.bytes_copied"),
		 len);
}

TEST_F_TIMEOUT(huge, two_gib_and_100, PATIENCE_S + 60)
{
	recv_huge(START(send_huge, 2 * GIB + 100));
}

TEST_F_TIMEOUT(huge, four_gib_and_1, PATIENCE_S + 60)
{
	recv_huge(START(send_huge, 4 * GIB + 1));
}

static void send_from_100000(struct peer *test)
{
	move_many(test, true, 100000, 64);
}

TEST_F_TIMEOUT(huge, from_100000_buffers, PATIENCE_S + 60)
{
	move_many(START(send_from_100000, 0), false, 100000, 64);
}

CLUSTER_MAIN
