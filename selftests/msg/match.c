// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Which receive takes which message: tags, masks, sources and cancelling. */
#include "../harness/test.h"

ON_BOTH_LINKS(match);

static void send_high_tags(struct peer *test)
{
	peer_sync(test);
	post_send(test, test->arg, 1ULL << 63 | 0x12);
	post_send(test, test->arg, 0x34);
	post_send(test, test->arg, 0x12);
	post_send(test, test->arg, 0x12);
	finish(test->ep, 4);
}

static void match_masks(struct peer *peer, bool send_first)
{
	static const struct weft_msg receives[] = {
		{ .tag = 0x12, .label = 0 },
		{ .tag = 0x3f, .ignore = 0x0f, .label = 1 },
		{ .ignore = UINT64_MAX, .label = 2 },
		{ .tag = 0x12, .ignore = 1ULL << 63, .label = 3 },
	};
	static const uint64_t tags[] = { 0x12, 0x34, 1ULL << 63 | 0x12, 0x12 };

	if (send_first) {
		peer_sync(peer);
		AWAIT((check_quiet(peer->ep),
		       counter(peer->ep, "unexpected.messages") == 4));
	}
	for (int i = 0; i < ARRAY_SIZE(receives); i++)
		post_recvmsg(peer, peer->arg, receives[i], 0);
	if (!send_first)
		peer_sync(peer);
	for (int i = 0; i < ARRAY_SIZE(receives); i++) {
		struct weft_completion done = finish(peer->ep, 1);

		CHECK_EQ(done.tag, tags[done.label]);
	}
}

TEST_F(match, masks_small)
{
	match_masks(START(send_high_tags, SMALL), false);
}

TEST_F(match, masks_large)
{
	match_masks(START(send_high_tags, LARGE), false);
}

TEST_F(match, masks_unexpected)
{
	match_masks(START(send_high_tags, LARGE), true);
}

static void send_when_told(struct peer *test)
{
	peer_sync(test);
	send_one(test, LARGE, 1);
	send_one(test, SMALL, 1);
}

TEST_F(match, named_source)
{
	struct peer *first = START(send_when_told, 0), second;

	peer_start(&second, first->ep, variant->node, send_when_told, 0);
	ASSERT_NE(first->id, second.id);
	post_recv(first, LARGE, 1);
	post_recv(first, LARGE, 1);
	post_recv_any(first->ep, LARGE, 1);
	post_recv(&second, LARGE, 1);
	peer_sync(&second);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(second.id, finish(first->ep, 1).peer);
	peer_sync(first);
	for (int i = 0; i < 2; i++)
		ASSERT_EQ(first->id, finish(first->ep, 1).peer);
	peer_join(&second);
}

#define BACKLOG 5000

static void send_backlog(struct peer *test)
{
	for (int i = 0; i < BACKLOG; i++)
		post_numbered(test, SMALL, 1, i);
	post_send(test, SMALL, 2);
	finish(test->ep, BACKLOG + 1);
}

TEST_F(match, last_of_5001_first)
{
	struct peer *peer = START(send_backlog, 0);

	recv_one(peer, SMALL, 2);
	for (int i = 0; i < BACKLOG; i++) {
		post_recv(peer, SMALL, 1);
		ASSERT_EQ(i, finish(peer->ep, 1).data);
	}
}

#define RACED 300

static void race(struct peer *test)
{
	peer_sync(test);
	for (int i = 0; i < RACED; i++) {
		post_numbered(test, i % 10 ? SMALL : 3 * PAGE, test->node, i);
		if (i % 8 == 7)
			finish(test->ep, 8);
	}
	finish(test->ep, RACED % 8);
}

/* One sender is local; the variant says where the other is. */
TEST_F(match, two_senders_race_into_wildcards)
{
	struct peer *far = START(race, 0), near, any = *far;
	static struct weft_completion by_age[2 * RACED];
	uint64_t next[2] = {};

	peer_start(&near, far->ep, 0, race, 0);
	any.id = WEFT_ANY_PEER;
	peer_sync(far);
	peer_sync(&near);
	for (int posted = 0, left = 2 * RACED; left; left--) {
		struct weft_msg msg = { .ignore = UINT64_MAX };
		struct weft_completion done;

		for (; posted < 2 * RACED && posted < 2 * RACED - left + 16;) {
			msg.label = posted++;
			post_recvmsg(&any, 3 * PAGE, msg, 0);
		}
		done = finish(any.ep, 1);
		by_age[done.label] = done;
	}
	for (int i = 0; i < 2 * RACED; i++) {
		bool is_far = by_age[i].peer == far->id;

		ASSERT_EQ(is_far ? far->id : near.id, by_age[i].peer);
		ASSERT_EQ(is_far ? far->node : 0, by_age[i].tag);
		ASSERT_EQ(next[is_far]++, by_age[i].data);
	}
	ASSERT_EQ(RACED, next[0]);
	peer_join(&near);
}

TEST_F(match, cancel)
{
	struct peer *peer = START(send_when_told, 0);
	void *large = post_recv(peer, LARGE, 1);
	void *small = post_recv_any(peer->ep, SMALL, 1);
	void *kept = post_recv(peer, LARGE, 1);

	ASSERT_EQ(-ENOENT, weft_cancel(peer->ep, peer));
	ASSERT_EQ(0, weft_cancel(peer->ep, small));
	ASSERT_EQ(0, weft_cancel(peer->ep, large));
	ASSERT_EQ(-ENOENT, weft_cancel(peer->ep, large));
	ASSERT_EQ(small, await_status(peer->ep, -ECANCELED).context);
	ASSERT_EQ(large, await_status(peer->ep, -ECANCELED).context);

	peer_sync(peer);
	ASSERT_EQ(kept, finish(peer->ep, 1).context);
	recv_one(peer, SMALL, 1);
	check_zero(large, LARGE);
	check_zero(small, SMALL);
}

#define CANCELS 200

static size_t raced_size(int round)
{
	return round % 2 ? SMALL : 3 * PAGE;
}

static void send_on_cue(struct peer *test)
{
	for (int i = 0; i < CANCELS; i++)
		send_one(test, raced_size(peer_hear(test)), i);
}

/* The delay follows the results, and so stays near the moment of arrival. */
TEST_F(match, cancel_races_arrival)
{
	struct peer *peer = START(send_on_cue, 0);
	unsigned int delay_us = 0, cancelled = 0;

	for (int i = 0; i < CANCELS; i++) {
		size_t len = raced_size(i);
		void *buf = post_recv(peer, len, i);
		int ret;

		peer_tell(peer, i);
		if (delay_us)
			usleep(delay_us);
		weft_poll(peer->ep, NULL, 0);
		ret = weft_cancel(peer->ep, buf);
		if (ret) {
			ASSERT_EQ(-ENOENT, ret);
			ASSERT_EQ(len, finish(peer->ep, 1).len);
			delay_us /= 2;
			continue;
		}
		await_status(peer->ep, -ECANCELED);
		recv_one(peer, len, i);
		check_zero(buf, len);
		free(buf);
		delay_us += 100;
		cancelled++;
	}
	TH_LOG("%u of %u were cancelled", cancelled, CANCELS);
	ASSERT_EQ(0, counter(peer->ep, "unexpected.bytes"));
	check_quiet(peer->ep);
}

CLUSTER_MAIN
