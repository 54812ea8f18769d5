// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The registration cache, and the memlock limit. */
#include <pthread.h>

#include "../harness/test.h"

ON_BOTH_LINKS(cache);

static void move(struct peer *peer, bool send, void *buf, size_t len,
		 uint64_t tag)
{
	if (send) {
		pattern_fill(buf, len, tag);
		send_from(peer, buf, len, tag);
	} else {
		recv_into(peer, buf, len, tag);
		pattern_check(buf, len, tag);
	}
}

#define REUSES 20

static void reuse(struct peer *peer, bool send)
{
	char *buf = memset(map_pages(LARGE), 1, LARGE);

	for (int i = 0; i < REUSES; i++)
		move(peer, send, buf, LARGE, i);
	peer_tell(peer, counter(peer->ep, "cache.hits"));
	CHECK_LE(REUSES / 2, counter(peer->ep, "cache.hits") + peer_hear(peer));

	CHECK_SYS(munmap(buf, LARGE));
	CHECK_EQ(counter(peer->ep, "cache.entries"), 0);
	AWAIT(!counter(peer->ep, "pinned.bytes"));
}

static void reuse_to_send(struct peer *test)
{
	reuse(test, true);
}

TEST_F(cache, pins_are_reused_until_the_unmap)
{
	reuse(START(reuse_to_send, 0), false);
}

static void use_a_file(struct peer *peer, bool send)
{
	int fd = memfd_create("buffer", 0);
	char *buf;

	CHECK_SYS(ftruncate(fd, LARGE));
	buf = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	move(peer, send, buf, LARGE, 1);
	CHECK_EQ(counter(peer->ep, "cache.entries"), 0);
	AWAIT(!counter(peer->ep, "pinned.bytes"));
}

static void send_a_file(struct peer *test)
{
	use_a_file(test, true);
}

TEST_F(cache, file_pages_are_never_kept)
{
	use_a_file(START(send_a_file, 0), false);
}

static void post_both_ways(struct peer *test)
{
	char *buf = memset(map_pages(LARGE), 1, LARGE);

	CHECK_EQ(weft_send(test->ep, test->id, buf, LARGE, 1, NULL), 0);
	CHECK_EQ(weft_recv(test->ep, test->id, buf, LARGE, 2, NULL), 0);
	CHECK_EQ(counter(test->ep, "pinned.bytes"), 0);
	peer_sync(test);
}

TEST_F(cache, posting_pins_nothing)
{
	struct peer *peer = START(post_both_ways, 0);

	await_peek(peer, 1, NULL);
	peer_sync(peer);
}

static void *watch_pins(void *arg)
{
	struct peer *peer = arg;

	for (;;) {
		CHECK_LE(read_number("/proc/self/status", "VmPin:") * KIB,
			 peer->arg ?: 3 * PAGE);
		sleep_ms(10);
	}
}

static void open_limited(struct peer *peer)
{
	pthread_t watcher;

	become_user(USER, peer->arg);
	peer_meet(peer, open_ep(NULL));
	CHECK(!pthread_create(&watcher, NULL, watch_pins, peer));
}

static void send_limited(struct peer *test)
{
	open_limited(test);
	send_one(test, peer_hear(test), 1);
}

static void recv_limited(struct peer *peer)
{
	/* The emulated wire is slow, and slower still in small windows. */
	bool brief = peer->node && !is_full_run();
	size_t len = brief ? peer->arg + MIB : 64 * MIB;

	open_limited(peer);
	peer_tell(peer, len);
	recv_one(peer, len, 1);
	CHECK_LE(counter(peer->ep, "pinned.bytes"), peer->arg);
}

TEST_F(cache, memlock_64_kib)
{
	recv_limited(SPAWN(send_limited, 64 * KIB));
}

TEST_F(cache, memlock_8_mib)
{
	recv_limited(SPAWN(send_limited, 8 * MIB));
}

static void cross_limited(struct peer *peer)
{
	open_limited(peer);
	for (int i = 0; i < 8; i++) {
		post_recv(peer, LARGE, i);
		post_send(peer, LARGE, i);
	}
	finish(peer->ep, 16);
}

TEST_F(cache, memlock_64_kib_in_both_directions)
{
	cross_limited(SPAWN(cross_limited, 64 * KIB));
}

/* The first window of each use is always granted. */
TEST_F(cache, memlock_zero_in_both_directions)
{
	cross_limited(SPAWN(cross_limited, 0));
}

CLUSTER_MAIN
