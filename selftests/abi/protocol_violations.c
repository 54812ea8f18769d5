// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A peer that breaks the protocol fails its own channel, and no other. */
#include "../harness/raw.h"
#include "../harness/test.h"

ON_BOTH_LINKS(garbage);

static void publish(struct weft_ring *ring, uint32_t pos,
		    struct weft_record rec)
{
	struct weft_record *slot = (void *)ring->records + pos;

	*slot = rec;
	__atomic_store_n(&slot->stamp, WEFT_STAMP(pos), __ATOMIC_RELEASE);
}

static const struct weft_record bad_records[] = {
	{ .type = 0 },
	{ .type = 0xff },
	{ .type = WEFT_RECORD_EAGER, .len = WEFT_EAGER_MAX + 1 },
	{ .type = WEFT_RECORD_EAGER, .len = UINT16_MAX },
	{ .type = WEFT_RECORD_EAGER, .flags = 0x80 },
	{ .type = WEFT_RECORD_RTS, .len = 1 },
	/* A well-formed RTS for a send that was never posted. */
	{ .type = WEFT_RECORD_RTS, .len = sizeof(struct weft_rts) },
};

static void wake(struct raw *raw)
{
	CHECK_EQ(raw_submit(raw, (struct weft_sqe){ .op = WEFT_OP_WAKE }), 0);
}

static void write_bad_record(struct peer *test)
{
	struct raw raw;

	raw_meet(&raw, test);
	publish(raw_ring(&raw, true), 0, bad_records[test->arg]);
	wake(&raw);
}

/* Records with another tag lead up to one that would straddle the end. */
static void write_past_the_end(struct peer *test)
{
	struct weft_record rec = { .type = WEFT_RECORD_EAGER,
				   .len = 7000,
				   .tag = 1 };
	struct weft_ring *ring;
	struct raw raw;

	raw_meet(&raw, test);
	ring = raw_ring(&raw, true);
	for (int pos = 0; pos < WEFT_RING_SIZE;
	     pos += WEFT_RECORD_SIZE(rec.len))
		publish(ring, pos, rec);
	wake(&raw);
}

static void meet_raw(struct peer *peer, struct weft_ep *ep, int node,
		     peer_fn *fn, uint64_t arg)
{
	peer_spawn(peer, node, fn, arg);
	peer_meet(peer, ep);
}

static void check_others_work(struct weft_ep *ep, int node)
{
	struct peer other;

	peer_start(&other, ep, node, exchange, 0);
	exchange(&other);
	peer_join(&other);
}

TEST(bad_records_in_a_ring)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer liar;

	for (int i = 0; i <= ARRAY_SIZE(bad_records); i++) {
		void *buf;

		meet_raw(&liar, ep, 0,
			 i < ARRAY_SIZE(bad_records) ? write_bad_record :
						       write_past_the_end,
			 i);
		buf = post_recv(&liar, LARGE, 0);
		await_status(ep, -EBADMSG);
		check_zero(buf, LARGE);
		check_others_work(ep, 0);
		peer_join(&liar);
	}
	weft_close(ep);
}

static void write_bad_tail(struct peer *test)
{
	struct raw raw;

	raw_meet(&raw, test);
	raw_await(&raw, WEFT_EVENT_READY);
	raw_ring(&raw, false)->tail = test->arg;
	wake(&raw);
	peer_sync(test);
}

TEST(bad_tail_of_a_ring)
{
	static const uint32_t tails[] = { 3 * WEFT_RING_SIZE, -WEFT_RING_SIZE };
	struct weft_ep *ep = open_ep(NULL);
	static char buf[WEFT_INJECT_MAX];
	struct peer liar;
	int ret;

	for (int i = 0; i < ARRAY_SIZE(tails); i++) {
		meet_raw(&liar, ep, 0, write_bad_tail, tails[i]);
		send_one(&liar, SMALL, 0);
		peer_sync(&liar);
		while (!(ret = weft_inject(ep, liar.id, buf, sizeof(buf), 0)))
			;
		ASSERT_EQ(-EBADMSG, ret);
		check_others_work(ep, 0);
		peer_join(&liar);
	}
	weft_close(ep);
}

/* Returns the status of the rendezvous, which must have moved no byte. */
static int steal(struct raw *raw, uint32_t handle, size_t len)
{
	void *buf = map_pages(len + 1);
	struct weft_sqe start = {
		WEFT_OP_RNDV_START,
		.channel = raw->channel,
		.arg = handle,
		.buffer = { (uintptr_t)buf, len },
	};
	int status;

	CHECK_EQ(raw_submit(raw, start), 0);
	status = raw_await(raw, WEFT_EVENT_DONE).status;
	check_zero(buf, len);
	return status;
}

static void start_every_handle(struct peer *test)
{
	struct raw raw;

	raw_meet(&raw, test);
	/* The test says how many records of one line it has sent. */
	for (uint32_t pos = 0, end = peer_hear(test) * WEFT_LINE;
	     test->node && pos < end; pos += WEFT_LINE)
		AWAIT(*(volatile uint32_t *)&raw.shared->inbox[pos] ==
		      WEFT_STAMP(pos));
	for (uint32_t handle = 0; handle < 8; handle++)
		CHECK(steal(&raw, handle, test->arg) < 0);
	peer_sync(test);
}

static void recv_on_cue(struct peer *test)
{
	peer_sync(test);
	recv_one(test, LARGE, 1);
}

TEST_F(garbage, rts_to_another_peer_cannot_be_answered)
{
	struct peer *owner = START(recv_on_cue, 0), thief;

	post_send(owner, LARGE, 1);
	meet_raw(&thief, owner->ep, variant->node, start_every_handle, LARGE);
	peer_tell(&thief, 0);
	peer_sync(&thief);
	peer_join(&thief);
	peer_sync(owner);
	finish(owner->ep, 1);
}

TEST_F(garbage, rendezvous_cannot_reach_past_the_send)
{
	struct peer *thief = SPAWN(start_every_handle, LARGE + 1);

	peer_meet(thief, open_ep(NULL));
	send_one(thief, SMALL, 2);
	post_send(thief, LARGE, 1);
	peer_tell(thief, 2);
	peer_sync(thief);
	await_status(thief->ep, -EBADMSG);
	check_others_work(thief->ep, variant->node);
}

/* Or one user could fill the shared replay queue with FINs for nothing. */
TEST_F(garbage, rendezvous_needs_an_rts)
{
	struct peer *thief = SPAWN(start_every_handle, 0);

	peer_meet(thief, open_ep(NULL));
	send_one(thief, SMALL, 2);
	peer_tell(thief, 1);
	peer_sync(thief);
}

static void ignore_credit(struct peer *test)
{
	struct weft_sqe send = { .op = WEFT_OP_SEND,
				 .len = WEFT_EAGER_MAX,
				 .tag = 1 };
	struct raw raw;

	raw_meet(&raw, test);
	raw_await(&raw, WEFT_EVENT_CREDIT);
	for (int i = 0; i < 2 * WEFT_INBOX_SIZE / WEFT_EAGER_MAX; i++)
		CHECK_EQ(raw_submit(&raw, send), 0);
	CHECK_EQ(raw_await(&raw, WEFT_EVENT_GONE).status, -EBADMSG);
	raw_close(&raw);
	peer_sync(test);
}

TEST(remote_sender_beyond_its_credit)
{
	struct peer liar;

	NEED_NODE(1);
	meet_raw(&liar, open_ep(NULL), 1, ignore_credit, 0);
	peer_sync(&liar);
	post_recv(&liar, SMALL, 0);
	await_status(liar.ep, -ECONNRESET);
	check_others_work(liar.ep, 1);
	peer_join(&liar);
	weft_close(liar.ep);
}

CLUSTER_MAIN
