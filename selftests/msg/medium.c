// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Local messages that WEFT_BUFFERED lets through the bulk area. */
#include <sys/mman.h>
#include <sys/syscall.h>

#include "../harness/raw.h"
#include "../harness/test.h"

#define MEDIUM_MAX (256 * KIB)
#define MEDIUM (20 * KIB + 1)

static const size_t sizes[] = { 1000,	8 * KIB,  8 * KIB + 1,
				MEDIUM, 64 * KIB, MEDIUM_MAX };

static void post_buffered(struct peer *peer, size_t len, uint64_t tag)
{
	post_sendmsg(peer, len, (struct weft_msg){ .tag = tag }, WEFT_BUFFERED);
}

/* These two call nothing in the C library that could make a system call. */
static void spin_send(struct peer *peer, size_t len)
{
	static char out[MEDIUM_MAX];
	struct weft_msg msg = { &(struct iovec){ out, len }, 1, peer->id,
				.tag = len };
	struct weft_completion done;

	pattern_fill(out, len, len);
	CHECK_EQ(weft_sendmsg(peer->ep, &msg, WEFT_BUFFERED), 0);
	while (!weft_poll(peer->ep, &done, 1))
		;
	CHECK_EQ(done.status, 0);
}

static void spin_recv(struct peer *peer, size_t len)
{
	static char in[MEDIUM_MAX];
	struct weft_completion done;

	CHECK_EQ(weft_recv(peer->ep, peer->id, in, len, len, NULL), 0);
	while (!weft_poll(peer->ep, &done, 1))
		;
	CHECK_EQ(done.len, len);
	pattern_check(in, len, len);
}

static void bounce_sizes(struct peer *peer, int rounds, bool first)
{
	for (int i = 0; i < rounds * ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i % ARRAY_SIZE(sizes)];

		(first ? spin_send : spin_recv)(peer, len);
		(first ? spin_recv : spin_send)(peer, len);
	}
}

/* The guest's clock may be out of the vDSO's reach; real ones are not. */
static void bounce_with_no_system_call(struct peer *test)
{
	static const int allowed[] = { SYS_exit_group, SYS_clock_gettime, -1 };

	bounce_sizes(test, 1, false);
	allow_only_syscalls(allowed);
	bounce_sizes(test, 4, false);
	/* Under make coverage, _exit() writes files. */
	syscall(SYS_exit_group, 0);
}

TEST(messages_up_to_256_kib_make_no_system_call)
{
	struct peer peer;

	peer_start(&peer, open_ep(NULL), 0, bounce_with_no_system_call, 0);
	bounce_sizes(&peer, 5, true);
	peer_join(&peer);
	weft_close(peer.ep);
}

static void send_three_and_wait(struct peer *test)
{
	for (int tag = 0; tag < 3; tag++)
		post_buffered(test, MEDIUM, tag);
	finish(test->ep, 3);
	peer_park(test);
}

TEST(completed_sends_outlive_their_sender)
{
	struct peer peer;

	peer_start(&peer, open_ep(NULL), 0, send_three_and_wait, 0);
	peer_await_parked(&peer);
	peer_kill(&peer);
	post_recv(&peer, SMALL, 9);
	free(await_status(peer.ep, -ECONNRESET).context);
	for (int tag = 3; tag--;)
		recv_one(&peer, MEDIUM, tag);
	weft_close(peer.ep);
}

#define BURST 4

static void post_all_and_park(struct peer *test)
{
	exchange(test);
	for (int i = 0; i < BURST; i++)
		post_recv(test, MEDIUM_MAX, 1);
	post_recv(test, MIB, 1);
	peer_park(test);
	finish(test->ep, BURST + 1);
}

/* The burst is more than the bulk area holds. */
TEST(all_sends_complete_while_the_receiver_is_away)
{
	struct peer peer;

	peer_start(&peer, open_ep(NULL), 0, post_all_and_park, 0);
	exchange(&peer);
	peer_await_parked(&peer);
	for (int i = 0; i < BURST; i++)
		post_buffered(&peer, MEDIUM_MAX, 1);
	post_buffered(&peer, MIB, 1);
	finish(peer.ep, BURST + 1);
	peer_unpark(&peer);
	peer_join(&peer);
	weft_close(peer.ep);
}

static long shared_kib(void)
{
	long kib = read_number("/proc/self/smaps_rollup", "Rss:");

	return kib - read_number("/proc/self/smaps_rollup", "Anonymous:");
}

TEST(a_pair_touches_only_the_pages_that_it_needs_at_once)
{
	struct weft_ep *a = open_ep(NULL), *b = open_ep(NULL);
	struct peer to_a, to_b;
	long before = 0;

	view_ep(&to_b, a, b);
	view_ep(&to_a, b, a);
	for (int i = 0; i < 50; i++) {
		post_buffered(&to_b, MEDIUM, i);
		finish(a, 1);
		recv_one(&to_a, MEDIUM, i);
		if (i == 1)
			before = shared_kib();
	}
	/* Each side maps the pages, and may take turns between two places. */
	EXPECT_LE(shared_kib() - before, 4 * MEDIUM / KIB);
	weft_close(a);
	weft_close(b);
}

TEST(each_ring_has_a_bulk_area_of_its_own)
{
	struct weft_ep *a = open_ep(NULL), *b = open_ep(NULL);
	struct weft_ring *ring;
	struct peer to_b;
	struct raw raw;

	view_ep(&to_b, a, b);
	post_buffered(&to_b, MEDIUM, 1);
	finish(a, 1);
	raw_open(&raw);
	ASSERT_EQ(0, raw_connect(&raw, weft_address(b)));
	ring = raw_ring(&raw, true);
	check_zero(ring->bulk, sizeof(ring->bulk) / 2);
	/* The mapping outlasts the channel, and its pages still come. */
	raw_close(&raw);
	weft_close(a);
	weft_close(b);
	check_zero(ring->bulk, sizeof(ring->bulk));
	munmap(ring, sizeof(*ring));
}

CLUSTER_MAIN
