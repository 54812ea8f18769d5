// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Packed messages: each pairing on each link, failures, and bounded memory. */
#include <poll.h>
#include <string.h>

#include "../harness/packer.h"
#include "clock.h"
#include "endpoints.h"
#include "kselftest_harness.h"
#include "lib/core/rx.h"
#include "pipe_link.h"

#define LONGEST ((1 << 20) + 5)

static const size_t sizes[] = { 0, 50, 5000, 8193, 50001, 270001, LONGEST };
static char out[LONGEST], in[LONGEST];

enum kind {
	PLAIN,
	VECTOR,
	PACKED,
	NR_KINDS
};

/* One operation on the start of a buffer. */
struct side {
	struct test_packer packer;
	struct weft_completion done;
	bool ended;
};

/* b is a's peer 0.  It never adds a, so it has no right to send there. */
FIXTURE(packed)
{
	struct weft_ep *a;
	struct weft_ep *b;
};

FIXTURE_VARIANT(packed)
{
	unsigned int node;
	bool to_self;
	bool by_plugin;
};

FIXTURE_VARIANT_ADD(packed, local){};
FIXTURE_VARIANT_ADD(packed, remote){ .node = 1 };
FIXTURE_VARIANT_ADD(packed, to_self){ .to_self = true };
FIXTURE_VARIANT_ADD(packed, plugin){ .by_plugin = true };

FIXTURE_SETUP(packed)
{
	uint64_t seed = 1;

	for (int i = 0; i < LONGEST; i++)
		out[i] = 1 + draw(&seed, 255);
	self->a = open_on(0, NULL);
	self->b = variant->to_self ? self->a : open_on(variant->node, NULL);
	if (variant->by_plugin)
		pipe_link_join(self->a, self->b);
	add_peer(self->a, self->b);
}

FIXTURE_TEARDOWN(packed)
{
	if (self->b != self->a)
		weft_close(self->b);
	weft_close(self->a);
	EXPECT_EQ(model_objects(), 0);
}

static struct weft_msg side_msg(struct side *side, enum kind kind, char *buf,
				size_t len, struct iovec *iov)
{
	size_t first = kind == VECTOR ? len / 3 : len;

	*side = (struct side){};
	packer_init(&side->packer, buf, len);
	iov[0] = (struct iovec){ buf, first };
	iov[1] = (struct iovec){ buf + first, len - first };
	return (struct weft_msg){ iov, 1 + (kind == VECTOR), .context = side };
}

static void side_send(struct weft_ep *ep, struct side *side, enum kind kind,
		      size_t len, uint32_t flags)
{
	struct iovec iov[2];
	struct weft_msg msg = side_msg(side, kind, out, len, iov);

	CHECK_EQ(kind == PACKED ?
			 weft_send_packed(ep, &msg, &side->packer.packer,
					  flags) :
			 weft_sendmsg(ep, &msg, flags),
		 0);
}

static void side_recv(struct weft_ep *ep, struct side *side, enum kind kind,
		      size_t len, struct weft_claim *claim)
{
	struct iovec iov[2];
	struct weft_msg msg = side_msg(side, kind, in, len, iov);

	msg.peer = WEFT_ANY_PEER;
	memset(in, 0, min_size(len + 1, LONGEST));
	if (kind == PACKED)
		CHECK(!weft_recv_packed(ep, claim, &msg, &side->packer.packer,
					0));
	else if (claim)
		CHECK(!weft_recv_claim(ep, claim, &msg, 0));
	else
		CHECK(!weft_recvmsg(ep, &msg, 0));
}

static void poll_once(struct weft_ep *ep)
{
	struct weft_completion done;

	if (!weft_poll(ep, &done, 1))
		return;
	CHECK(!((struct side *)done.context)->ended);
	((struct side *)done.context)->ended = true;
	((struct side *)done.context)->done = done;
}

static int side_await(FIXTURE_DATA(packed) * self, const struct side *side)
{
	for (int i = 0; !side->ended; i++) {
		CHECK(i < 100000);
		poll_once(self->a);
		poll_once(self->b);
	}
	return side->done.status;
}

static struct weft_claim *await_claim(FIXTURE_DATA(packed) * self, size_t len)
{
	struct weft_msg any = { .peer = WEFT_ANY_PEER };
	struct weft_completion info;
	struct weft_claim *claim;

	for (int i = 0; weft_peek(self->b, &any, 0, &info, &claim); i++) {
		CHECK(i < 100);
		poll_once(self->a);
	}
	CHECK_EQ(info.len, len);
	return claim;
}

/* @way picks the two kinds, the flags, the order and the receive's room. */
static void check_way(FIXTURE_DATA(packed) * self, size_t len, int way,
		      bool bounded)
{
	static const uint32_t flags[] = { 0, WEFT_BUFFERED, WEFT_DELIVERY };
	enum kind from = way % 3, to = way / 3 % 3;
	size_t room = way / 27 % 2 ? len / 2 : len;
	uint32_t flag = flags[way / 9 % 3];
	bool claims = way / 54;
	struct side send, recv;

	if (!claims)
		side_recv(self->b, &recv, to, room, NULL);
	side_send(self->a, &send, from, len, flag);
	if (claims)
		side_recv(self->b, &recv, to, room, await_claim(self, len));
	CHECK_EQ(side_await(self, &send), 0);
	CHECK_EQ(send.done.len, len);
	if (flag == WEFT_DELIVERY && from == PACKED && to != PACKED)
		CHECK(!memcmp(in, out, room));
	CHECK_EQ(side_await(self, &recv), room < len ? -EMSGSIZE : 0);
	CHECK(recv.done.len == room && recv.done.msg_len == len);
	CHECK(!memcmp(in, out, room) && (room == LONGEST || !in[room]));
	CHECK(send.packer.largest <= WEFT_STREAM_FRAGMENT_MAX);
	CHECK(recv.packer.largest <= WEFT_STREAM_FRAGMENT_MAX ||
	      (!bounded && from != PACKED));
}

/* A program's own link has no way to ask a plain send for a stream. */
TEST_F(packed, every_pairing)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		for (int way = 0; way < 108; way++)
			check_way(self, sizes[i], way, !variant->by_plugin);
}

TEST_F(packed, a_discarded_send_succeeds)
{
	struct side send;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		side_send(self->a, &send, PACKED, sizes[i], WEFT_BUFFERED);
		ASSERT_EQ(weft_discard(self->b, await_claim(self, sizes[i])),
			  0);
		ASSERT_EQ(side_await(self, &send), 0);
	}
}

TEST_F(packed, a_failed_unpack_fails_only_its_receive)
{
	struct side send, recv;

	for (int i = 1; i < ARRAY_SIZE(sizes); i++) {
		side_recv(self->b, &recv, PACKED, sizes[i], NULL);
		recv.packer.fail_at = sizes[i] == LONGEST;
		side_send(self->a, &send, PACKED, sizes[i], WEFT_BUFFERED);
		ASSERT_EQ(side_await(self, &recv), -EDOM);
		ASSERT_EQ(side_await(self, &send), 0);
	}
	check_way(self, LONGEST, PACKED, true);
}

TEST_F(packed, a_failed_pack_fails_both_sides_of_a_stream)
{
	struct side send, recv;

	for (size_t fail_at = 0; fail_at < LONGEST / 2; fail_at += 300000) {
		side_send(self->a, &send, PACKED, LONGEST, WEFT_BUFFERED);
		send.packer.fail_at = fail_at;
		side_recv(self->b, &recv, PLAIN, LONGEST, NULL);
		ASSERT_EQ(side_await(self, &send), -EDOM);
		ASSERT_EQ(side_await(self, &recv), -EREMOTEIO);
	}
	check_way(self, LONGEST, PACKED, true);
}

TEST_F(packed, many_messages_share_few_bounce_buffers)
{
	static struct side sends[100], recvs[100];
	const int count = variant->by_plugin ? PIPE_DEPTH / 2 : 100;
	unsigned int most = 0;

	for (int i = 0; i < count; i++)
		side_send(self->a, &sends[i], PACKED, 200000, 0);
	for (int i = 0; i < count; i++)
		side_recv(self->b, &recvs[i], PACKED, 200000, NULL);
	for (int i = 0; i < 100000 && !recvs[count - 1].ended; i++) {
		most = max_size(most, self->a->cq->bounces.nr_used);
		most = max_size(most, self->b->cq->bounces.nr_used);
		poll_once(self->a);
		poll_once(self->b);
	}
	for (int i = 0; i < count; i++) {
		ASSERT_EQ(side_await(self, &sends[i]), 0);
		ASSERT_EQ(side_await(self, &recvs[i]), 0);
	}
	EXPECT_LE(most, WEFT_BOUNCES + 1);
}

/* Either side closes after each number of polls, and the other's ends. */
TEST_F(packed, a_side_closes_in_mid_stream)
{
	struct side send, recv;

	for (int i = 0; i < 24 && !variant->to_self; i++) {
		struct weft_ep **closes = i % 2 ? &self->a : &self->b;
		struct weft_ep *stays = i % 2 ? self->b : self->a;
		struct side *other = i % 2 ? &recv : &send;

		side_send(self->a, &send, i / 2 % 2 ? PLAIN : PACKED, LONGEST,
			  0);
		side_recv(self->b, &recv, PACKED, LONGEST,
			  await_claim(self, LONGEST));
		for (int polls = i / 4; polls; polls--) {
			poll_once(self->a);
			poll_once(self->b);
		}
		weft_close(*closes);
		for (int polls = 0; polls < 100; polls++)
			poll_once(stays);
		ASSERT_TRUE(other->ended);
		ASSERT_TRUE(other->done.status == -ECONNRESET ||
			    (!other->done.status && !memcmp(in, out, LONGEST)));
		weft_close(stays);
		self->a = open_on(0, NULL);
		self->b = open_on(variant->node, NULL);
		if (variant->by_plugin)
			pipe_link_join(self->a, self->b);
		add_peer(self->a, self->b);
	}
}

/* Other sends find room in the ring, while the stream waits for blocks. */
TEST(a_sleeping_sender_is_woken_for_its_stream)
{
	struct weft_ep *a = open_on(0, NULL), *b = open_on(0, NULL);
	struct weft_msg eager = { &(struct iovec){ out, 5000 }, 1, .tag = 1 };
	struct pollfd pfd = { .fd = weft_fd(a), .events = POLLIN };
	struct side send, recv;

	add_peer(a, b);
	side_recv(b, &recv, PACKED, LONGEST, NULL);
	side_send(a, &send, PACKED, LONGEST, WEFT_BUFFERED);
	for (int i = 0; i < 7; i++)
		ASSERT_EQ(weft_sendmsg(a, &eager, WEFT_SILENT), 0);
	poll_once(b);
	poll_once(a);
	ASSERT_EQ(weft_arm(a), 0);
	poll_once(b);
	ASSERT_GT(recv.packer.moved, 0);
	EXPECT_EQ(poll(&pfd, 1, 0), 1);
	weft_close(a);
	weft_close(b);
}

/* Send LONGEST, and behind its RTS @flood messages that nothing receives. */
static int receive_behind(unsigned int node, int flood)
{
	struct weft_attr capped = { .unexpected_max = WEFT_UNEXPECTED_CAP_MIN };
	FIXTURE_DATA(packed)
	pair = { open_on(0, NULL), open_on(node, &capped) };
	struct weft_msg tiny = { .tag = 1 };
	struct side send, recv;

	add_peer(pair.a, pair.b);
	side_send(pair.a, &send, PACKED, LONGEST, WEFT_BUFFERED);
	while (flood--)
		CHECK(!weft_sendmsg(pair.a, &tiny, WEFT_SILENT));
	for (int i = 0; i < 100; i++) {
		weft_poll(pair.a, NULL, 0);
		weft_poll(pair.b, NULL, 0);
	}
	CHECK(pair.b->rx->quota.nr_stuck);
	side_recv(pair.b, &recv, PLAIN, LONGEST, NULL);
	for (int i = 0; !recv.ended; i++) {
		CHECK(i < 10000);
		clock_advance(1000);
		weft_poll(pair.a, NULL, 0);
		poll_once(pair.b);
	}
	weft_close(pair.a);
	weft_close(pair.b);
	CHECK(recv.done.status || !memcmp(in, out, LONGEST));
	return recv.done.status;
}

TEST(a_stream_passes_a_held_sender_until_the_hard_cap_is_full)
{
	uint64_t seed = 1;

	for (int i = 0; i < LONGEST; i++)
		out[i] = draw(&seed, 256);
	for (int node = 0; node < 2; node++) {
		EXPECT_EQ(receive_behind(node, 700), 0);
		EXPECT_EQ(receive_behind(node, 20000), -ENOBUFS);
	}
}

TEST_F(packed, bad_arguments_are_refused)
{
	struct weft_packer empty = {};
	struct test_packer packer;
	struct weft_packer *good = packer_init(&packer, in, 1);
	struct weft_msg msg = {};

	EXPECT_EQ(weft_send_packed(self->a, &msg, NULL, 0), -EINVAL);
	EXPECT_EQ(weft_send_packed(self->a, &msg, &empty, 0), -EINVAL);
	EXPECT_EQ(weft_send_packed(self->a, &msg, good, WEFT_INJECT), -EINVAL);
	EXPECT_EQ(weft_recv_packed(self->a, NULL, &msg, &empty, 0), -EINVAL);
	EXPECT_EQ(weft_recv_packed(self->a, NULL, &msg, good, WEFT_MULTI),
		  -EINVAL);
}

TEST_HARNESS_MAIN
