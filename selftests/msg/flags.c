// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The flags of sends and receives, and what a completion carries. */
#include "../harness/test.h"

#define DATA 0xfedcba9876543210

ON_BOTH_LINKS(flags);

static const size_t sizes[] = { 0, SMALL, LARGE };

static void send_data(struct peer *test)
{
	struct weft_msg msg = { .tag = UINT64_MAX, .data = DATA, .label = 7 };

	for (int i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		void *buf = post_sendmsg(test, sizes[i / 2], msg,
					 i % 2 ? WEFT_DATA : 0);
		struct weft_completion done = finish(test->ep, 1);

		CHECK(done.context == buf);
		CHECK_EQ(done.label, 7);
		CHECK_EQ(done.tag, UINT64_MAX);
	}
}

TEST_F(flags, data_and_label)
{
	struct weft_msg msg = { .tag = UINT64_MAX, .label = UINT32_MAX };
	struct peer *peer = START(send_data, 0);

	for (int i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		struct weft_completion done;

		post_recvmsg(peer, LARGE, msg, 0);
		done = finish(peer->ep, 1);
		ASSERT_EQ(WEFT_RECV | (i % 2 ? WEFT_DATA : 0), done.flags);
		ASSERT_EQ(UINT32_MAX, done.label);
		ASSERT_EQ(sizes[i / 2], done.len);
		if (i % 2)
			ASSERT_EQ(DATA, done.data);
	}
}

/* Far more than a ring or a credit window holds. */
#define PLENTY 48

static void recv_plenty(struct peer *test)
{
	peer_sync(test);
	for (uint64_t i = 0, count = peer_hear(test); i < count; i++)
		recv_one(test, WEFT_INJECT_MAX, i);
	peer_sync(test);
	check_quiet(test->ep);
}

static int inject(struct peer *peer, uint64_t tag, uint32_t flags)
{
	static char buf[WEFT_INJECT_MAX];
	struct iovec iov = { buf, sizeof(buf) };
	struct weft_msg msg = {
		.iov = &iov, .iov_count = 1, .peer = peer->id, .tag = tag
	};
	int ret;

	pattern_fill(buf, sizeof(buf), tag);
	ret = flags ? weft_sendmsg(peer->ep, &msg, flags) :
		      weft_inject(peer->ep, peer->id, buf, sizeof(buf), tag);
	memset(buf, 0, sizeof(buf));
	return ret;
}

/* Fill the way to a receiver that is away, then let it catch up. */
static void push_back(struct peer *peer, uint32_t flags)
{
	int sent = 0, ret;

	while (!(ret = inject(peer, sent, flags)))
		CHECK(++sent < 1000);
	CHECK_EQ(ret, -EAGAIN);
	peer_sync(peer);
	peer_tell(peer, sent + PLENTY);
	for (int i = 0; i < PLENTY; i++, sent++) {
		AWAIT((weft_poll(peer->ep, NULL, 0),
		       ret = inject(peer, sent, flags)) != -EAGAIN);
		CHECK_EQ(ret, 0);
	}
	if (flags)
		finish(peer->ep, sent);
	peer_sync(peer);
	check_quiet(peer->ep);
}

TEST_F(flags, inject_pushes_back)
{
	push_back(START(recv_plenty, 0), 0);
}

TEST_F(flags, nowait_pushes_back)
{
	push_back(START(recv_plenty, 0), WEFT_INJECT | WEFT_NOWAIT);
}

TEST_F(flags, inject_flag_copies_what_must_wait)
{
	struct peer *peer = START(recv_plenty, 0);

	for (int i = 0; i < PLENTY; i++)
		ASSERT_EQ(0, inject(peer, i, WEFT_INJECT));
	ASSERT_GT(counter(peer->ep, "send.stalls"), 0);
	peer_sync(peer);
	peer_tell(peer, PLENTY);
	finish(peer->ep, PLENTY);
	peer_sync(peer);
}

static void recv_when_told(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		void *buf;

		await_peek(test, i, NULL);
		peer_park(test);
		buf = post_recv(test, sizes[i], i);
		peer_sync_polling(test);
		pattern_check(buf, sizes[i], i);
		finish(test->ep, 1);
	}
}

TEST_F(flags, delivery_waits_for_the_receive)
{
	struct peer *peer = START(recv_when_told, 0);

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		post_sendmsg(peer, sizes[i], (struct weft_msg){ .tag = i },
			     WEFT_DELIVERY);
		peer_sync_polling(peer);
		check_quiet(peer->ep);
		peer_unpark(peer);
		ASSERT_EQ(sizes[i], finish(peer->ep, 1).len);
		peer_sync(peer);
	}
}

#define BATCH 20

static void recv_batches(struct peer *test)
{
	exchange(test);
	for (int batch = 0; batch < 2; batch++) {
		for (int i = 0; i < BATCH; i++)
			recv_one(test, i == 5 ? LARGE : SMALL, i);
		peer_sync(test);
	}
}

/* After the last call of a batch the sender stays out of the library. */
TEST_F(flags, more_is_flushed_by_a_send_or_a_poll)
{
	struct peer *peer = START(recv_batches, 0);

	exchange(peer);
	for (int by_poll = 0; by_poll < 2; by_poll++) {
		for (int i = 0; i < BATCH; i++)
			post_sendmsg(peer, i == 5 ? LARGE : SMALL,
				     (struct weft_msg){ .tag = i },
				     by_poll || i < BATCH - 1 ? WEFT_MORE : 0);
		if (by_poll)
			ASSERT_EQ(0, weft_poll(peer->ep, NULL, 0));
		peer_sync(peer);
		finish(peer->ep, BATCH);
	}
}

static void send_silently(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		post_sendmsg(test, sizes[i], (struct weft_msg){ .tag = i },
			     WEFT_SILENT);
	send_one(test, SMALL, 9);
	peer_sync_polling(test);
	check_quiet(test->ep);
}

TEST_F(flags, silent_reports_only_errors)
{
	struct peer *peer = START(send_silently, 0);
	void *bufs[ARRAY_SIZE(sizes)];

	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		bufs[i] = post_recvmsg(peer, sizes[i],
				       (struct weft_msg){ .tag = i },
				       WEFT_SILENT);
	post_recvmsg(peer, 1, (struct weft_msg){ .tag = 9 }, WEFT_SILENT);
	ASSERT_EQ(9, await_status(peer->ep, -EMSGSIZE).tag);
	AWAIT((check_quiet(peer->ep), pattern_has_arrived(bufs[2], LARGE, 2)));
	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		pattern_check(bufs[i], sizes[i], i);
	peer_sync(peer);

	post_sendmsg(peer, LARGE, (struct weft_msg){}, WEFT_SILENT);
	peer_join(peer);
	ASSERT_EQ(WEFT_SEND, await_status(peer->ep, -ECONNRESET).flags);
}

static void send_in_both_spaces(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct weft_msg msg = { .data = i };

		post_sendmsg(test, sizes[i], msg, WEFT_UNTAGGED | WEFT_DATA);
		post_numbered(test, sizes[i], 0, 100 + i);
	}
	finish(test->ep, 2 * ARRAY_SIZE(sizes));
}

TEST_F(flags, untagged_match_apart)
{
	struct weft_msg any_tag = { .ignore = UINT64_MAX };
	struct weft_msg no_tag = { .tag = 12345 };
	struct peer *peer = START(send_in_both_spaces, 0);
	struct weft_completion done;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		post_recvmsg(peer, LARGE, any_tag, 0);
		done = finish(peer->ep, 1);
		ASSERT_EQ(WEFT_RECV | WEFT_DATA, done.flags);
		ASSERT_EQ(100 + i, done.data);
	}
	ASSERT_EQ(-ENOMSG, weft_peek(peer->ep, &any_tag, 0, &done, NULL));
	ASSERT_EQ(0, weft_peek(peer->ep, &no_tag, WEFT_UNTAGGED, &done, NULL));
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		post_recvmsg(peer, LARGE, no_tag, WEFT_UNTAGGED);
		done = finish(peer->ep, 1);
		ASSERT_EQ(WEFT_RECV | WEFT_DATA | WEFT_UNTAGGED, done.flags);
		ASSERT_EQ(i, done.data);
	}
}

CLUSTER_MAIN
