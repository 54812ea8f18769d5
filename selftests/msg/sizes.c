// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Messages of every size and shape arrive whole and in order. */
#include "../harness/test.h"

ON_BOTH_LINKS(sizes);

/* On both sides of a line, a page, a record, a shared copy and a window. */
static const size_t sizes[] = {
	0,
	1,
	32,
	33,
	PAGE,
	WEFT_INJECT_MAX - 1,
	WEFT_INJECT_MAX,
	WEFT_INJECT_MAX + 1,
	16 * KIB + 1,
	64 * KIB,
	256 * KIB + 1,
	512 * KIB - 1,
	MIB - 1,
	MIB + 1,
	4 * MIB,
};

static void post_each_size(struct peer *test)
{
	peer_sync(test);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		post_send(test, sizes[i], i);
	finish(test->ep, ARRAY_SIZE(sizes));
}

TEST_F(sizes, receive_first)
{
	struct peer *peer = START(post_each_size, 0);
	void *bufs[ARRAY_SIZE(sizes)];

	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		bufs[i] = post_recv(peer, sizes[i] + 100, i);
	peer_sync(peer);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct weft_completion done = await(peer->ep);

		ASSERT_LT(done.tag, ARRAY_SIZE(sizes));
		ASSERT_EQ(WEFT_RECV, done.flags);
		ASSERT_EQ(peer->id, done.peer);
		ASSERT_EQ(sizes[done.tag], done.len);
		ASSERT_EQ(bufs[done.tag], done.context);
		ASSERT_EQ(bufs[done.tag], done.buf);
		check_zero(done.buf + done.len, 100);
		settle(&done);
	}
	check_quiet(peer->ep);
}

TEST_F(sizes, send_first)
{
	struct peer *peer = START(post_each_size, 0);

	peer_sync(peer);
	await_peek(peer, ARRAY_SIZE(sizes) - 1, NULL);
	for (int i = ARRAY_SIZE(sizes); i--;)
		recv_one(peer, sizes[i], i);
}

#define MIXED 600

static size_t mixed_size(uint64_t number)
{
	uint64_t x = random_next(&number);

	return x % 16 ? x / 16 % 3000 : x / 16 % LARGE;
}

static void send_mixed(struct peer *test)
{
	for (int i = 0; i < MIXED; i++)
		post_numbered(test, mixed_size(i), 1, i);
	finish(test->ep, MIXED);
}

/* Completions may come in any order; it is the matching that keeps it. */
TEST_F(sizes, order_holds_across_sizes)
{
	struct peer *peer = START(send_mixed, 0);

	for (int i = 0; i < MIXED; i++)
		post_recvmsg(peer, mixed_size(i),
			     (struct weft_msg){ .tag = 1, .label = i }, 0);
	for (int i = 0; i < MIXED; i++) {
		struct weft_completion done = finish(peer->ep, 1);

		ASSERT_EQ(done.label, done.data);
		ASSERT_EQ(mixed_size(done.data), done.len);
	}
}

static void send_nothing(struct peer *test)
{
	struct weft_msg msg = { .peer = test->id, .tag = 2 };

	send_from(test, NULL, 0, 1);
	CHECK_EQ(weft_sendmsg(test->ep, &msg, test->arg), 0);
	CHECK_EQ(finish(test->ep, 1).flags, WEFT_SEND);
	peer_sync(test);
	check_quiet(test->ep);
}

static void recv_nothing(struct peer *peer)
{
	struct weft_msg msg = { .peer = peer->id, .tag = 2 };

	recv_into(peer, NULL, 0, 1);
	CHECK_EQ(weft_recvmsg(peer->ep, &msg, 0), 0);
	CHECK_EQ(finish(peer->ep, 1).msg_len, 0);
	peer_sync(peer);
	check_quiet(peer->ep);
}

TEST_F(sizes, null_pointer_and_empty_vector)
{
	recv_nothing(START(send_nothing, 0));
}

TEST_F(sizes, empty_with_delivery)
{
	recv_nothing(START(send_nothing, WEFT_DELIVERY));
}

static const struct shape {
	size_t len;
	int send_segments, recv_segments;
} shapes[] = {
	{ 100, 7, 1 },
	{ 100, 1, WEFT_IOV_MAX },
	{ WEFT_INJECT_MAX, WEFT_IOV_MAX, 3 },
	{ LARGE, 1, 9 },
	{ LARGE, 9, 1 },
	{ LARGE, WEFT_IOV_MAX, WEFT_IOV_MAX - 1 },
	{ 2 * MIB + 3, 2, 3 },
};

/* The array is the caller's again once the call returns. */
static void move_vector(struct peer *peer, const struct iovec *iov, int count,
			int (*post)(struct weft_ep *, const struct weft_msg *,
				    uint32_t))
{
	struct iovec copy[WEFT_IOV_MAX];
	struct weft_msg msg = { .iov = copy,
				.iov_count = count,
				.peer = peer->id };

	memcpy(copy, iov, count * sizeof(*iov));
	CHECK_EQ(post(peer->ep, &msg, 0), 0);
	explicit_bzero(copy, sizeof(copy));
	await_status(peer->ep, 0);
}

static void send_shapes(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(shapes); i++) {
		int count = shapes[i].send_segments;
		struct iovec *iov = scatter(shapes[i].len, count);

		pattern_fill_iov(iov, count, i);
		move_vector(test, iov, count, weft_sendmsg);
	}
}

TEST_F(sizes, vectors)
{
	struct peer *peer = START(send_shapes, 0);

	for (int i = 0; i < ARRAY_SIZE(shapes); i++) {
		int count = shapes[i].recv_segments;
		struct iovec *iov = scatter(shapes[i].len, count);

		if (i % 2)
			await_peek(peer, 0, NULL);
		move_vector(peer, iov, count, weft_recvmsg);
		pattern_check_iov(iov, count, i);
		for (int j = 0; j < count; j++)
			check_zero(iov[j].iov_base + iov[j].iov_len, 8);
	}
}

static const struct cut {
	size_t sent, room;
} cuts[] = {
	{ 8, 4 }, { 8, 0 }, { LARGE, 0 }, { LARGE, 5 }, { 4 * MIB, MIB },
};

static void send_too_much(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(cuts); i++) {
		peer_sync(test);
		send_one(test, cuts[i].sent, i);
	}
	exchange(test);
}

static void truncate_each(struct peer *peer, bool send_first)
{
	for (int i = 0; i < ARRAY_SIZE(cuts); i++) {
		size_t sent = cuts[i].sent, room = cuts[i].room;
		char *buf = map_pages(sent);
		struct weft_completion done;

		if (send_first) {
			peer_sync(peer);
			await_peek(peer, i, NULL);
		}
		CHECK_EQ(weft_recv(peer->ep, peer->id, buf, room, i, NULL), 0);
		if (!send_first)
			peer_sync(peer);
		done = await_status(peer->ep, -EMSGSIZE);
		CHECK_EQ(done.len, room);
		CHECK_EQ(done.msg_len, sent);
		pattern_check(buf, room, i);
		check_zero(buf + room, sent - room);
	}
	exchange(peer);
}

TEST_F(sizes, truncated_receive_first)
{
	truncate_each(START(send_too_much, 0), false);
}

TEST_F(sizes, truncated_send_first)
{
	truncate_each(START(send_too_much, 0), true);
}

TEST(send_to_self)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer me;

	view_ep(&me, ep, ep);
	exchange(&me);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		post_send(&me, sizes[i], i);
		post_recv(&me, sizes[i], i);
		ASSERT_EQ(me.id, finish(ep, 2).peer);
	}
	weft_close(ep);
}

CLUSTER_MAIN
