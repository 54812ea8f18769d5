// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bytes that go inline with their RTS change nothing but the way they take. */
#include "../harness/test.h"

#define MOST (64 * KIB)
#define MEDIUM (20 * KIB + 3)
#define KEPT_MAX 32
/* An RTS goes without its bytes if the connection is short of credits. */
#define TRIES 8

FIXTURE(rndv_inline)
{
	struct peer peer;
};

FIXTURE_SETUP(rndv_inline)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(rndv_inline)
{
	if (self->peer.pid && !_metadata->exit_code)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

static struct peer *start(struct peer *peer, peer_fn *fn, uint64_t arg)
{
	peer_start(peer, open_ep(NULL), 1, fn, arg);
	exchange(peer);
	return peer;
}

static uint64_t copied(struct peer *peer)
{
	return counter(peer->ep, "rdma.bytes_copied");
}

static uint64_t direct(struct peer *peer)
{
	return counter(peer->ep, "rdma.bytes_direct");
}

static const size_t sizes[] = { WEFT_INJECT_MAX + 1, 16 * KIB, 16 * KIB + 1,
				MOST, MOST + 1 };

static void send_each_size(struct peer *test)
{
	exchange(test);
	for (int i = 0; i < ARRAY_SIZE(sizes) * TRIES; i++)
		send_one(test, sizes[i / TRIES], i);
}

TEST_F(rndv_inline, takes_the_place_of_windows_up_to_64_kib)
{
	struct peer *peer = start(&self->peer, send_each_size, 0);

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		uint64_t ahead = copied(peer), fetched = direct(peer);

		for (int try = 0; try < TRIES; try++)
			recv_one(peer, sizes[i], i * TRIES + try);
		ahead = copied(peer) - ahead;
		ASSERT_EQ(TRIES * sizes[i], ahead + direct(peer) - fetched);
		ASSERT_EQ(sizes[i] <= MOST, ahead > 0);
	}
}

static void send_and_hold(struct peer *test)
{
	exchange(test);
	post_send(test, MEDIUM, 1);
	peer_sync_polling(test);
	check_quiet(test->ep);
	peer_unpark(test);
	finish(test->ep, 1);
}

TEST_F(rndv_inline, send_completes_only_once_received)
{
	struct peer *peer = start(&self->peer, send_and_hold, 0);

	await_peek(peer, 1, NULL);
	peer_park(peer);
	recv_one(peer, MEDIUM, 1);
}

TEST_F(rndv_inline, dies_with_its_sender)
{
	struct peer *peer = start(&self->peer, send_and_hold, 0);

	await_peek(peer, 1, NULL);
	post_recv(peer, SMALL, 2);
	peer_kill(peer);
	await_status(peer->ep, -ECONNRESET);
	post_recv(peer, MEDIUM, 1);
	await_status(peer->ep, -ECONNRESET);
}

static void post_and_stay(struct peer *test)
{
	exchange(test);
	post_recv(test, MEDIUM, 1);
	peer_park(test);
	finish(test->ep, 1);
}

TEST_F(rndv_inline, reaches_a_receiver_that_is_away)
{
	struct peer *peer = start(&self->peer, post_and_stay, 0);

	peer_await_parked(peer);
	send_one(peer, MEDIUM, 1);
	peer_unpark(peer);
}

/* The second message has the handle of the first, and no inline bytes. */
static void send_plain_then_vector(struct peer *test)
{
	struct weft_msg msg = { .peer = test->id,
				.tag = 2,
				.iov = scatter(MEDIUM, 3),
				.iov_count = 3 };

	exchange(test);
	pattern_fill_iov(msg.iov, msg.iov_count, 2);
	for (int i = 0; i < 2; i++) {
		send_one(test, MEDIUM, 1);
		CHECK_EQ(weft_sendmsg(test->ep, &msg, 0), 0);
		await_status(test->ep, 0);
	}
}

TEST_F(rndv_inline, unused_bytes_reach_no_later_message)
{
	struct peer *peer = start(&self->peer, send_plain_then_vector, 0);
	char *buf = map_pages(MEDIUM);
	struct weft_claim *claim;

	await_peek(peer, 1, &claim);
	ASSERT_EQ(0, weft_discard(peer->ep, claim));
	recv_one(peer, MEDIUM, 2);

	ASSERT_EQ(0, weft_recv(peer->ep, peer->id, buf, 100, 1, NULL));
	ASSERT_EQ(MEDIUM, await_status(peer->ep, -EMSGSIZE).msg_len);
	pattern_check(buf, 100, 1);
	check_zero(buf + 100, MEDIUM - 100);
	recv_one(peer, MEDIUM, 2);
}

/* The second half has never been touched, or may not be. */
static void send_half_resident(struct peer *test)
{
	char *buf = map_pages(MOST);

	exchange(test);
	CHECK_SYS(madvise(buf, MOST, MADV_NOHUGEPAGE));
	pattern_fill(buf, MOST / 2, 1);
	CHECK_SYS(mprotect(buf + MOST / 2, MOST / 2, test->arg));
	CHECK_EQ(weft_send(test->ep, test->id, buf, MOST, 1, NULL), 0);
	await_status(test->ep, test->arg == PROT_NONE ? -EFAULT : 0);
	exchange(test);
}

TEST_F(rndv_inline, page_that_is_out_is_fetched_later)
{
	struct peer *peer = start(&self->peer, send_half_resident, PROT_READ);
	char *buf = memset(map_pages(MOST), 0xff, MOST);

	recv_into(peer, buf, MOST, 1);
	pattern_check(buf, MOST / 2, 1);
	check_zero(buf + MOST / 2, MOST / 2);
	exchange(peer);
}

TEST_F(rndv_inline, bad_send_buffer_fails_both_sides)
{
	struct peer *peer = start(&self->peer, send_half_resident, PROT_NONE);

	post_recv(peer, MOST, 1);
	await_status(peer->ep, -EREMOTEIO);
	exchange(peer);
}

static void send_in_vain(struct peer *test)
{
	exchange(test);
	post_send(test, MEDIUM, 1);
	await_status(test->ep, -EREMOTEIO);
	exchange(test);
}

TEST_F(rndv_inline, bad_receive_buffer_fails_both_sides)
{
	struct peer *peer = start(&self->peer, send_in_vain, 0);

	ASSERT_EQ(0,
		  weft_recv(peer->ep, peer->id, (void *)PAGE, MEDIUM, 1, NULL));
	await_status(peer->ep, -EFAULT);
	exchange(peer);
}

#define SENDERS 12
#define EACH 6

/* One at a time, so that no RTS finds the connection busy. */
static void send_from_many(struct peer *test)
{
	struct peer views[SENDERS];

	exchange(test);
	for (int i = 0; i < SENDERS; i++) {
		views[i] = *test;
		peer_meet(&views[i], open_ep(NULL));
		for (int n = 0; n < EACH; n++) {
			post_send(&views[i], MEDIUM, n);
			peer_sync_polling(&views[i]);
		}
		CHECK_LE(copied(&views[i]), 4 * MEDIUM);
	}
	for (int i = 0; i < SENDERS; i++)
		finish(views[i].ep, EACH);
}

TEST_F(rndv_inline, both_sides_hold_a_bounded_number)
{
	struct peer *peer = start(&self->peer, send_from_many, 0);
	uint64_t fetched = direct(peer);
	struct peer views[SENDERS];

	for (int i = 0; i < SENDERS; i++) {
		views[i] = *peer;
		peer_meet(&views[i], peer->ep);
		for (int n = 0; n < EACH; n++) {
			await_peek(&views[i], n, NULL);
			peer_sync(peer);
		}
	}
	for (int i = 0; i < SENDERS * EACH; i++)
		recv_one(&views[i / EACH], MEDIUM, i % EACH);
	ASSERT_GT(copied(peer), 4 * MEDIUM);
	ASSERT_LE(copied(peer), KEPT_MAX * MEDIUM);
	ASSERT_EQ(SENDERS * EACH * MEDIUM,
		  copied(peer) + direct(peer) - fetched);
}

CLUSTER_MAIN
