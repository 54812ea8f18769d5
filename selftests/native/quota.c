// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The default quota for unexpected messages slows senders, and never stops a
 * program; a hard cap gives an error.  The clock stands still here unless a
 * test advances it.
 */
#include "clock.h"
#include "endpoints.h"
#include "../harness/variants.h"
#include "lib/dev/device.h"

#define SIZE WEFT_INJECT_MAX
#define QUOTA (64 << 20)
#define CAP (2 << 20)
/* Their bytes are more than one sender's part of the quota. */
#define FLOOD 2500
#define LAST_TAG 1
#define OTHER_TAG 2
/* Without a completion in so many rounds, there will be none. */
#define ROUNDS 10000

static uint64_t out[FLOOD + SIZE / 8], in[SIZE / 8];

FIXTURE(quota)
{
	struct weft_ep *from;
	struct weft_ep *to;
	struct weft_ep *third;
	unsigned int node;
};

LOCAL_AND_REMOTE(quota);

/* To the receiver, the sender is peer 0 and the third endpoint peer 1. */
FIXTURE_SETUP(quota)
{
	for (size_t i = 0; i < sizeof(out) / 8; i++)
		out[i] = i;
	self->node = variant->node;
	self->to = open_on(0, NULL);
	self->from = open_on(variant->node, NULL);
	self->third = open_on(variant->node, NULL);
	check_path(self->from, self->to);
	check_path(self->third, self->to);
}

FIXTURE_TEARDOWN(quota)
{
	model_pause(false);
	weft_close(self->third);
	weft_close(self->from);
	weft_poll(self->to, NULL, 0);
	EXPECT_EQ(self->to->rx->quota.nr_waiters, 0);
	weft_close(self->to);
	EXPECT_EQ(model_objects(), 0);
}

typedef FIXTURE_DATA(quota) endpoints;

static void run(endpoints *self, int rounds, unsigned int us)
{
	while (rounds--) {
		clock_advance(us);
		weft_poll(self->from, NULL, 0);
		weft_poll(self->to, NULL, 0);
	}
}

static struct weft_completion await_on(endpoints *self, struct weft_ep *ep,
				       unsigned int us)
{
	struct weft_completion done;

	for (int i = 0; !weft_poll(ep, &done, 1); i++) {
		CHECK(i < ROUNDS);
		run(self, 1, us);
	}
	return done;
}

/* Message @i holds the numbers from @i on. */
static int send_nth(struct weft_ep *ep, int i, uint32_t flags)
{
	struct iovec iov = { &out[i], SIZE };

	return weft_sendmsg(ep, &(struct weft_msg){ &iov, 1, .peer = 0 },
			    flags);
}

static void post_flood(endpoints *self, uint32_t flags)
{
	for (int i = 0; i < FLOOD; i++) {
		CHECK_EQ(send_nth(self->from, i, flags | WEFT_SILENT), 0);
		run(self, 1, 0);
	}
	CHECK_EQ(weft_sendmsg(self->from, &(struct weft_msg){ .tag = LAST_TAG },
			      WEFT_SILENT),
		 0);
}

static void receive_nth(endpoints *self, struct weft_ep *ep, int i)
{
	CHECK_EQ(weft_recv(ep, 0, in, SIZE, 0, NULL), 0);
	CHECK_EQ(await_on(self, ep, 0).status, 0);
	CHECK(!memcmp(in, &out[i], SIZE));
}

static void drain(endpoints *self, struct weft_ep *ep, int count)
{
	for (int i = 0; i < count; i++)
		receive_nth(self, ep, i);
}

/* A receive that nothing will match, as in a barrier that is still open. */
static void wait_for_peer(struct weft_ep *ep, weft_peer_t peer)
{
	CHECK_EQ(weft_recv(ep, peer, NULL, 0, OTHER_TAG, NULL), 0);
}

static uint64_t bytes_held(endpoints *self)
{
	return counter(self->to, "unexpected.bytes");
}

/* A little over a quarter: what is on its way cannot be held back. */
static bool is_within_its_part(endpoints *self)
{
	return bytes_held(self) < QUOTA / 4 + 2 * WEFT_INBOX_SIZE;
}

TEST_F(quota, idle_receiver_holds_the_sender_for_good)
{
	post_flood(self, WEFT_INJECT);
	run(self, 100, 1000000);
	EXPECT_TRUE(is_within_its_part(self));
	drain(self, self->to, FLOOD);
}

TEST_F(quota, slow_receiver_holds_the_sender)
{
	wait_for_peer(self->to, 1);
	post_flood(self, WEFT_INJECT);
	for (int i = 0; i < FLOOD; i++) {
		run(self, 3, 100000);
		ASSERT_TRUE(is_within_its_part(self));
		receive_nth(self, self->to, i);
	}
}

TEST_F(quota, receive_posted_before_the_flood)
{
	ASSERT_EQ(weft_recv(self->to, 0, NULL, 0, LAST_TAG, NULL), 0);
	post_flood(self, WEFT_INJECT);
	EXPECT_EQ(await_on(self, self->to, 0).status, 0);
	drain(self, self->to, FLOOD);
}

TEST_F(quota, receive_from_any_peer_releases_the_sender)
{
	post_flood(self, WEFT_INJECT);
	ASSERT_EQ(weft_recv(self->to, WEFT_ANY_PEER, NULL, 0, LAST_TAG, NULL),
		  0);
	EXPECT_EQ(await_on(self, self->to, 0).status, 0);
	EXPECT_EQ(self->to->rx->quota.max, QUOTA);
	drain(self, self->to, FLOOD);
}

TEST_F(quota, peek_releases_the_sender)
{
	struct weft_msg msg = { .tag = LAST_TAG };
	struct weft_completion info;
	int err, tries = 0;

	post_flood(self, WEFT_INJECT);
	while ((err = weft_peek(self->to, &msg, 0, &info, NULL)) == -ENOMSG) {
		ASSERT_LT(tries++, ROUNDS);
		run(self, 1, 0);
	}
	EXPECT_EQ(err, 0);
	drain(self, self->to, FLOOD);
}

TEST_F(quota, only_headers_come_past_the_share)
{
	ASSERT_EQ(weft_recv(self->to, 0, NULL, 0, LAST_TAG, NULL), 0);
	post_flood(self, 0);
	EXPECT_EQ(await_on(self, self->to, 0).status, 0);
	run(self, 100, 1000000);
	EXPECT_LT(bytes_held(self), QUOTA / 16 + FLOOD * 256);
	drain(self, self->to, FLOOD);
}

/* The third endpoint would send only once the sender had finished. */
TEST_F(quota, blocking_sends_complete_while_the_receiver_waits_for_another)
{
	wait_for_peer(self->to, 1);
	for (int i = 0; i < FLOOD; i++) {
		ASSERT_EQ(send_nth(self->from, i, 0), 0);
		ASSERT_EQ(await_on(self, self->from, 10000).status, 0);
	}
	weft_close(self->from);
	self->from = open_on(0, NULL);
	drain(self, self->to, FLOOD);
}

static void send_head_to_head(endpoints *self, uint32_t flags)
{
	struct weft_ep *eps[] = { self->from, self->to };
	int sent[2] = {}, rounds = 0;
	bool pending[2] = {};

	while (sent[0] < FLOOD || sent[1] < FLOOD || pending[0] || pending[1]) {
		CHECK(rounds++ < ROUNDS);
		clock_advance(1000);
		for (int i = 0; i < 2; i++) {
			struct weft_completion done = {};

			if (weft_poll(eps[i], &done, 1))
				pending[i] = false;
			CHECK_EQ(done.status, 0);
			if (pending[i] || sent[i] == FLOOD ||
			    send_nth(eps[i], sent[i], flags))
				continue;
			pending[i] = !(flags & WEFT_SILENT);
			if (++sent[i] == FLOOD)
				wait_for_peer(eps[i], 0);
		}
	}
	drain(self, self->to, FLOOD);
	drain(self, self->from, FLOOD);
}

TEST_F(quota, both_sides_send_before_either_receives)
{
	send_head_to_head(self, 0);
}

TEST_F(quota, both_sides_inject_before_either_receives)
{
	send_head_to_head(self, WEFT_INJECT | WEFT_NOWAIT | WEFT_SILENT);
}

/* The sender may not have heard that the pressure is over. */
TEST_F(quota, small_send_completes_after_a_flood)
{
	post_flood(self, 0);
	drain(self, self->to, FLOOD);
	ASSERT_EQ(send_nth(self->from, 0, 0), 0);
	EXPECT_EQ(await_on(self, self->from, 0).status, 0);
	receive_nth(self, self->to, 0);
}

TEST_F(quota, delivery_waits_for_the_receive)
{
	struct weft_completion done;

	wait_for_peer(self->to, 1);
	post_flood(self, 0);
	ASSERT_EQ(send_nth(self->from, 0, WEFT_DELIVERY), 0);
	run(self, 100, 1000000);
	EXPECT_GT(bytes_held(self), (uint64_t)FLOOD * SIZE);
	drain(self, self->to, FLOOD);
	EXPECT_EQ(weft_poll(self->from, &done, 1), 0);
	receive_nth(self, self->to, 0);
	EXPECT_EQ(await_on(self, self->from, 0).status, 0);
}

TEST_F(quota, held_sender_exits)
{
	int sent = 0;

	for (int i = 0; i < FLOOD; i++) {
		sent += !send_nth(self->from, sent,
				  WEFT_INJECT | WEFT_NOWAIT | WEFT_SILENT);
		run(self, 1, 0);
	}
	ASSERT_LT(sent, FLOOD);
	weft_close(self->from);
	self->from = open_on(0, NULL);
	drain(self, self->to, sent);
	EXPECT_EQ(bytes_held(self), 0);
}

/* Leave some prefetches under way. */
static void start_prefetches(endpoints *self)
{
	wait_for_peer(self->to, 1);
	post_flood(self, 0);
	run(self, 10, 0);
	model_pause(true);
	run(self, 1, 1000000);
	CHECK(self->to->rx->nr_handed_over > 0);
}

static void post_all_receives(endpoints *self, uint64_t *firsts)
{
	for (int i = 0; i < FLOOD; i++)
		CHECK_EQ(weft_recv(self->to, 0, &firsts[i], 8, 0, &firsts[i]),
			 0);
}

TEST_F(quota, receive_matches_during_a_prefetch)
{
	static uint64_t firsts[FLOOD];

	start_prefetches(self);
	post_all_receives(self, firsts);
	model_pause(false);
	for (int i = 0; i < FLOOD; i++) {
		struct weft_completion done = await_on(self, self->to, 0);

		ASSERT_EQ(done.status, -EMSGSIZE);
		ASSERT_EQ(done.msg_len, SIZE);
	}
	EXPECT_EQ(memcmp(firsts, out, sizeof(firsts)), 0);
}

TEST_F(quota, sender_is_killed_during_a_prefetch)
{
	static uint64_t firsts[FLOOD];
	int whole =
		(int)(QUOTA / 16 / (SIZE + sizeof(struct weft_unexpected_msg)));
	int failed = 0;

	start_prefetches(self);
	model_kill(weft_address(self->from));
	model_pause(false);
	post_all_receives(self, firsts);
	for (int i = 0; i < FLOOD; i++) {
		struct weft_completion done = await_on(self, self->to, 0);
		uint64_t *first = done.context;

		failed += done.status == -ECONNRESET;
		if (done.status != -ECONNRESET)
			ASSERT_EQ(*first, first - firsts);
	}
	EXPECT_LE(failed, FLOOD - whole);
	EXPECT_GT(failed, FLOOD - whole - 16);
}

TEST_F(quota, sender_is_removed_during_a_prefetch)
{
	start_prefetches(self);
	model_pause(false);
	ASSERT_EQ(weft_peer_remove(self->to, 0), 0);
	EXPECT_EQ(bytes_held(self), 0);
}

static void cap_the_receiver(endpoints *self)
{
	weft_close(self->to);
	self->to = open_on(0, &(struct weft_attr){ .unexpected_max = CAP });
	weft_close(self->from);
	self->from = open_on(self->node, NULL);
	check_path(self->from, self->to);
}

/*
 * The sender waits for each @batch of sends, and then ends with LAST_TAG.
 * Returns how the receive of that ends.
 */
static int receive_behind_batches(endpoints *self, int count, int batch)
{
	int sent = 0, pending = 0, status = 1;
	struct weft_completion done;

	cap_the_receiver(self);
	CHECK_EQ(weft_recv(self->to, 0, NULL, 0, LAST_TAG, NULL), 0);
	for (int rounds = 0; status > 0; rounds++) {
		CHECK(rounds < ROUNDS);
		clock_advance(10000);
		pending -= weft_poll(self->from, &done, 1);
		if (!pending && sent < count) {
			for (; pending < batch; pending++)
				CHECK_EQ(send_nth(self->from, sent++, 0), 0);
		} else if (!pending) {
			CHECK_EQ(weft_send(self->from, 0, NULL, 0, LAST_TAG,
					   NULL),
				 0);
			pending++;
		}
		if (weft_poll(self->to, &done, 1))
			status = done.status;
	}
	CHECK(bytes_held(self) < CAP / 4 + 2 * SIZE);
	drain(self, self->to, sent);
	return status;
}

TEST_F(quota, blocking_sends_complete_within_a_hard_cap)
{
	EXPECT_EQ(receive_behind_batches(self, CAP / 5 / SIZE, 1), 0);
}

TEST_F(quota, receive_fails_behind_sends_that_wait_at_a_hard_cap)
{
	EXPECT_EQ(receive_behind_batches(self, FLOOD, 1), -ENOBUFS);
	EXPECT_EQ(receive_behind_batches(self, FLOOD, CAP / SIZE), -ENOBUFS);
}

TEST_HARNESS_MAIN
