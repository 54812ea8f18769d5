// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The library's side of lanes and of remote medium messages, on the model. */
#include <poll.h>
#include <string.h>

#include "clock.h"
#include "endpoints.h"
#include "kselftest_harness.h"
#include "lib/link/lane.h"

#define MEDIUM 40001
#define LARGE (WEFT_PARTS_MAX + 1)
#define SECOND_US 1100000

/* Message @n starts at byte @n % 256 of this. */
static char out[LARGE + 256];

static const size_t eager_sizes[] = { 0, 8, 32, 33, 224, 225, 2048, 8192 };
static const size_t medium_sizes[] = { 8193, 2 * 8160, 2 * 8160 + 1, MEDIUM,
				       WEFT_PARTS_MAX };

FIXTURE(lanes)
{
	struct weft_ep *a;
	struct weft_ep *b;
};

FIXTURE_SETUP(lanes)
{
	uint64_t seed = 1;

	for (int i = 0; i < sizeof(out); i++)
		out[i] = 1 + draw(&seed, 255);
	model_allow_lanes(true);
	self->a = open_on(0, NULL);
	self->b = open_on(1, NULL);
}

FIXTURE_TEARDOWN(lanes)
{
	weft_close(self->a);
	weft_close(self->b);
	EXPECT_EQ(model_objects(), 0);
}

/* It makes no progress.  Only a rendezvous has a completion. */
static void post_send(struct weft_ep *ep, struct weft_ep *to, size_t len,
		      uint64_t n)
{
	struct weft_msg msg = { &(struct iovec){ out + n % 256, len }, 1,
				.peer = add_peer(ep, to), .data = n };

	CHECK_EQ(weft_sendmsg(ep, &msg,
			      WEFT_BUFFERED | WEFT_DATA |
				      (len < LARGE ? WEFT_SILENT : 0)),
		 0);
}

static void post_recv(struct weft_ep *ep, struct weft_ep *from)
{
	void *buf = malloc(LARGE);

	CHECK_EQ(weft_recv(ep, add_peer(ep, from), buf, LARGE, 0, buf), 0);
}

/* Returns the message's number, once its bytes have been checked. */
static uint64_t finish_recv(struct weft_ep *ep, size_t len)
{
	struct weft_completion done = next_completion(ep);

	CHECK_EQ(done.status, 0);
	CHECK_EQ(done.len, len);
	CHECK(!memcmp(done.context, out + done.data % 256, len));
	free(done.context);
	return done.data;
}

static void take(struct weft_ep *ep, struct weft_ep *from, size_t len,
		 uint64_t n)
{
	post_recv(ep, from);
	CHECK_EQ(finish_recv(ep, len), n);
}

static void pass(struct weft_ep *from, struct weft_ep *to, size_t len,
		 uint64_t n)
{
	post_send(from, to, len, n);
	take(to, from, len, n);
	if (len == LARGE)
		CHECK_EQ(next_completion(from).status, 0);
}

static void idle(struct weft_ep *ep)
{
	for (int i = 0; i < 40; i++)
		CHECK_EQ(weft_poll(ep, NULL, 0), 0);
}

static uint64_t by_lane(struct weft_ep *ep)
{
	return counter(ep, "lane.messages_sent");
}

/* Says whether a few messages have got @from a lane to @to. */
static bool earn_lane(struct weft_ep *from, struct weft_ep *to)
{
	uint64_t before = by_lane(from);

	for (int i = 0; i < 12; i++) {
		pass(from, to, 8, i);
		idle(from);
		idle(to);
	}
	return by_lane(from) > before;
}

static void pass_each_size(struct weft_ep *from, struct weft_ep *to)
{
	for (int i = 0; i < ARRAY_SIZE(eager_sizes); i++)
		pass(from, to, eager_sizes[i], i);
	for (int i = 0; i < ARRAY_SIZE(medium_sizes); i++)
		pass(from, to, medium_sizes[i], i);
}

#define NR_SIZES (ARRAY_SIZE(eager_sizes) + ARRAY_SIZE(medium_sizes))

/* The sender never polls, and the receiver never sends. */
TEST_F(lanes, a_one_way_stream_of_any_size_makes_no_system_call)
{
	uint64_t sent, doorbells, calls;

	ASSERT_TRUE(earn_lane(self->a, self->b));
	sent = by_lane(self->a);
	doorbells = counter(self->a, "doorbells") +
		    counter(self->b, "doorbells");
	calls = model_verbs_system_calls();
	for (int i = 0; i < 100; i++)
		pass_each_size(self->a, self->b);
	EXPECT_EQ(by_lane(self->a) - sent, 100 * NR_SIZES);
	EXPECT_EQ(counter(self->a, "doorbells") + counter(self->b, "doorbells"),
		  doorbells);
	EXPECT_EQ(model_verbs_system_calls(), calls);
}

TEST_F(lanes, a_program_that_only_sends_gets_a_lane)
{
	pass(self->a, self->b, 8, 0);
	idle(self->a);
	for (int i = 0; i < 200; i++) {
		pass(self->a, self->b, 8, i);
		idle(self->b);
	}
	EXPECT_LE(counter(self->a, "lane.misses"), 12);
}

TEST_F(lanes, a_short_window_is_kept_to)
{
	model_set_lane_window(12);
	ASSERT_TRUE(earn_lane(self->a, self->b));
	for (int round = 0; round < 5; round++) {
		uint64_t sent = by_lane(self->a);

		for (int i = 0; i < 30; i++)
			post_send(self->a, self->b, 100, i);
		for (int i = 0; i < 30; i++)
			take(self->b, self->a, 100, i);
		EXPECT_GE(by_lane(self->a) - sent, 6);
		EXPECT_LE(by_lane(self->a) - sent, 12);
	}
}

TEST_F(lanes, a_rendezvous_between_messages_repeats_none)
{
	uint64_t misses;

	ASSERT_TRUE(earn_lane(self->a, self->b));
	pass(self->b, self->a, 8, 0);
	misses = counter(self->a, "lane.misses");
	for (int i = 0; i < 50; i++) {
		pass(self->a, self->b, 5000, i);
		pass(self->a, self->b, LARGE, i);
	}
	EXPECT_EQ(counter(self->a, "lane.misses"), misses);
	/* Those that earned the lane are short, and so go whole. */
	EXPECT_LE(counter(self->a, "lane.repeats"), 4);
}

/* The receiver makes no call between its posts and the end of the transfer. */
TEST_F(lanes, medium_messages_hold_up_no_rendezvous)
{
	for (int with_lane = 0; with_lane < 2; with_lane++) {
		int count = 12, seen = 0;

		model_allow_lanes(with_lane);
		clock_advance(SECOND_US * 64);
		ASSERT_EQ(earn_lane(self->a, self->b), with_lane);
		for (int i = 0; i <= count; i++)
			post_recv(self->b, self->a);
		for (int i = 0; i < count; i++)
			post_send(self->a, self->b, MEDIUM, i);
		post_send(self->a, self->b, LARGE, count);
		ASSERT_EQ(next_completion(self->a).len, LARGE);
		for (int i = 0; i <= count; i++) {
			struct weft_completion done = next_completion(self->b);

			ASSERT_EQ(done.status, 0);
			ASSERT_EQ(0, memcmp(done.context, out + done.data,
					    done.len));
			seen |= 1 << done.data;
			free(done.context);
		}
		EXPECT_EQ(seen, (2 << count) - 1);
	}
}

TEST_F(lanes, the_first_medium_message_needs_no_lane_and_no_receiver)
{
	struct weft_msg msg = { &(struct iovec){ out, MEDIUM }, 1,
				.peer = add_peer(self->a, self->b) };

	ASSERT_EQ(weft_sendmsg(self->a, &msg, WEFT_BUFFERED), 0);
	ASSERT_EQ(next_completion(self->a).status, 0);
	model_kill(weft_address(self->a));
	idle(self->b);
	EXPECT_GE(counter(self->b, "unexpected.bytes"), MEDIUM);
	take(self->b, self->a, MEDIUM, 0);
	EXPECT_EQ(counter(self->b, "unexpected.bytes"), 0);
}

TEST_F(lanes, unexpected_medium_messages_stay_within_the_quota)
{
	const size_t cap = 1 << 20;
	struct weft_ep *ep =
		open_on(1, &(struct weft_attr){ .unexpected_max = cap });

	ASSERT_TRUE(earn_lane(self->a, ep));
	for (int i = 0; i < 200; i++) {
		post_send(self->a, ep, MEDIUM, i);
		idle(ep);
		idle(self->a);
	}
	EXPECT_GE(counter(ep, "unexpected.bytes"), cap / 16);
	EXPECT_LE(counter(ep, "unexpected.bytes"), cap / 2);
	for (int i = 0; i < 200; i++)
		take(ep, self->a, MEDIUM, i);
	weft_close(ep);
}

static void send_on_a_cut_lane(struct weft_ep *from, struct weft_ep *to)
{
	CHECK(earn_lane(from, to));
	model_cut_lanes();
	post_send(from, to, 8, 0);
	post_send(from, to, 5000, 1);
	post_send(from, to, MEDIUM, 2);
}

static void take_the_repeats(struct weft_ep *ep, struct weft_ep *from)
{
	take(ep, from, 8, 0);
	take(ep, from, 5000, 1);
	take(ep, from, MEDIUM, 2);
}

TEST_F(lanes, a_broken_lane_loses_nothing_and_comes_back)
{
	send_on_a_cut_lane(self->a, self->b);
	model_break_lanes();
	take_the_repeats(self->b, self->a);
	idle(self->a);
	clock_advance(SECOND_US);
	EXPECT_TRUE(earn_lane(self->a, self->b));
}

TEST_F(lanes, a_dead_senders_messages_arrive)
{
	send_on_a_cut_lane(self->a, self->b);
	model_kill(weft_address(self->a));
	take_the_repeats(self->b, self->a);
}

/* The sender makes no call, and no kernel sees a failure. */
TEST_F(lanes, the_receiver_notices_a_silent_loss)
{
	send_on_a_cut_lane(self->a, self->b);
	model_check_lanes();
	model_check_lanes();
	for (int i = 0; i < 3; i++) {
		idle(self->b);
		clock_advance(SECOND_US);
	}
	take_the_repeats(self->b, self->a);
}

TEST_F(lanes, a_receiver_that_is_away_is_sent_no_bytes_twice)
{
	uint64_t repeats;

	ASSERT_TRUE(earn_lane(self->a, self->b));
	model_check_lanes();
	model_check_lanes();
	repeats = counter(self->a, "lane.repeats");
	post_send(self->a, self->b, MEDIUM, 0);
	for (int i = 0; i < 3; i++) {
		clock_advance(2 * SECOND_US);
		model_check_lanes();
	}
	take(self->b, self->a, MEDIUM, 0);
	EXPECT_EQ(counter(self->a, "lane.repeats"), repeats);
}

TEST_F(lanes, a_sleeper_is_woken_by_one_interrupt)
{
	struct pollfd pfd = { .fd = weft_fd(self->b), .events = POLLIN };
	uint64_t interrupts;

	ASSERT_TRUE(earn_lane(self->a, self->b));
	post_recv(self->b, self->a);
	while (weft_arm(self->b))
		idle(self->b);
	interrupts = counter(self->b, "lane.interrupts");
	post_send(self->a, self->b, 8, 0);
	ASSERT_EQ(poll(&pfd, 1, 0), 1);
	finish_recv(self->b, 8);
	while (weft_arm(self->b))
		idle(self->b);
	EXPECT_EQ(poll(&pfd, 1, 0), 0);
	EXPECT_EQ(counter(self->b, "lane.interrupts") - interrupts, 1);
}

TEST_F(lanes, requests_that_cross_make_one_lane)
{
	check_path(self->a, self->b);
	check_path(self->b, self->a);
	idle(self->a);
	idle(self->b);
	model_pause(true);
	for (int i = 0; i < 8; i++) {
		post_send(self->a, self->b, 8, i);
		post_send(self->b, self->a, 8, i);
	}
	model_pause(false);
	for (int i = 0; i < 8; i++) {
		take(self->a, self->b, 8, i);
		take(self->b, self->a, 8, i);
	}
	EXPECT_TRUE(earn_lane(self->a, self->b));
	EXPECT_TRUE(earn_lane(self->b, self->a));
}

TEST_F(lanes, only_an_idle_lane_gives_way_to_another)
{
	struct weft_ep *peers[WEFT_LANES_MAX];
	uint64_t sent;

	for (int i = 0; i < WEFT_LANES_MAX; i++) {
		peers[i] = open_on(1, NULL);
		ASSERT_TRUE(earn_lane(self->a, peers[i]));
	}
	EXPECT_FALSE(earn_lane(self->a, self->b));

	/* The last but one falls idle. */
	model_check_lanes();
	sent = by_lane(self->a);
	for (int i = 0; i < WEFT_LANES_MAX; i++)
		if (i != WEFT_LANES_MAX - 2)
			pass(self->a, peers[i], 8, i);
	EXPECT_EQ(by_lane(self->a) - sent, WEFT_LANES_MAX - 1);
	model_check_lanes();
	clock_advance(SECOND_US);
	EXPECT_TRUE(earn_lane(self->a, self->b));
	for (int i = 0; i < WEFT_LANES_MAX; i++) {
		sent = by_lane(self->a);
		pass(self->a, peers[i], 8, i);
		EXPECT_EQ(by_lane(self->a) - sent, i != WEFT_LANES_MAX - 2);
		weft_close(peers[i]);
	}
}

/* Each peer could leave half a window unacknowledged, which is all the pool. */
TEST_F(lanes, many_peers_share_the_pool)
{
	struct weft_ep *peers[32];
	uint64_t misses;

	for (int i = 0; i < ARRAY_SIZE(peers); i++) {
		peers[i] = open_on(1, NULL);
		ASSERT_TRUE(earn_lane(self->a, peers[i]));
	}
	misses = counter(self->a, "lane.misses");
	for (int i = 0; i < 40 * ARRAY_SIZE(peers); i++)
		pass(self->a, peers[i % ARRAY_SIZE(peers)], 8192, i);
	EXPECT_EQ(counter(self->a, "lane.misses"), misses);
	for (int i = 0; i < ARRAY_SIZE(peers); i++)
		weft_close(peers[i]);
}

TEST_HARNESS_MAIN
