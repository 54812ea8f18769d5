// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Early CTSs: the trips that they save, and that no byte of a posted buffer
 * changes unless its receive takes that message.  The test receives, and tells
 * its peer what to send.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../harness/raw.h"
#include "../harness/test.h"
#include "fabric.h"
#include "ping.h"

#define LIFE_FILE DEBUG_DIR "early_cts_ms"
#define LIFE_DEFAULT 1000
#define LIFE_LONG 600000

#define TAG 2
#define OTHER 3
#define ROOM (80 * KIB)
#define SLOTS 6
#define BLANK 0x5a
/* Large messages before a channel gets early CTSs, and again after a recall */
#define STREAK 2
#define BACKOFF 16
#define SHORT_RTS (9 * KIB)

enum verb {
	QUIT,
	SEND,
	FLUSH,
	ECHO,
	LIFE,
	AWAIT_BUSY,
};

/* The bytes of a message are the pattern of its immediate data. */
struct order {
	uint64_t verb;
	uint64_t len;
	uint64_t tag;
	uint64_t data;
};

struct sender_counts {
	uint64_t hits;
	uint64_t crossed;
};

static void sender_post(struct peer *test, const struct order *order, char *buf)
{
	struct iovec iov = { buf, order->len };
	struct weft_msg msg = { .iov = &iov,
				.iov_count = 1,
				.peer = test->id,
				.tag = order->tag,
				.data = order->data };

	pattern_fill(buf, order->len, order->data);
	CHECK_EQ(weft_sendmsg(test->ep, &msg, WEFT_DATA), 0);
}

static void sender_flush(struct peer *test, int pending)
{
	struct sender_counts counts;

	while (pending--)
		await_status(test->ep, 0);
	counts.hits = counter(test->ep, "rdma.early_cts_hits");
	counts.crossed = counter(test->ep, "rdma.early_cts_crossed");
	peer_write(test, &counts, sizeof(counts));
}

static void await_busy(bool busy)
{
	AWAIT(!!counter(NULL, "rdma.busy_channels") == busy);
}

static void reset_life(struct peer *unused)
{
	write_number(LIFE_FILE, LIFE_DEFAULT);
}

/* Its argument is the length of its buffers. */
static void obey_orders(struct peer *test)
{
	char *bufs = map_pages(SLOTS * test->arg);
	struct order order;
	int pending = 0;

	write_number(LIFE_FILE, LIFE_LONG);
	for (;;) {
		peer_read(test, &order, sizeof(order));
		if (order.verb == QUIT)
			break;
		if (order.verb == SEND) {
			CHECK(pending < SLOTS);
			sender_post(test, &order, bufs + pending++ * test->arg);
		} else if (order.verb == FLUSH) {
			sender_flush(test, pending);
			pending = 0;
		} else if (order.verb == ECHO) {
			echo(test);
		} else if (order.verb == AWAIT_BUSY) {
			await_busy(order.data);
			peer_sync(test);
		} else {
			write_number(LIFE_FILE, order.data);
		}
	}
	reset_life(NULL);
}

FIXTURE(early)
{
	struct peer peer;
	char *bufs;
	size_t room;
	uint64_t serial;
};

typedef FIXTURE_DATA(early) fixture_t;

static void give_order(fixture_t *self, struct order order)
{
	peer_write(&self->peer, &order, sizeof(order));
}

static void order_send(fixture_t *self, size_t len, uint64_t tag)
{
	give_order(self, (struct order){ SEND, len, tag, ++self->serial });
}

static struct sender_counts flush_sends(fixture_t *self)
{
	struct sender_counts counts;

	give_order(self, (struct order){ .verb = FLUSH });
	peer_read(&self->peer, &counts, sizeof(counts));
	return counts;
}

static char *slot_at(fixture_t *self, int slot)
{
	return self->bufs + slot * self->room;
}

static char *post_as(fixture_t *self, int slot, size_t len, struct weft_msg msg)
{
	struct iovec iov = { slot_at(self, slot), len };

	memset(iov.iov_base, BLANK, self->room);
	msg.iov = &iov;
	msg.iov_count = 1;
	msg.context = iov.iov_base;
	CHECK_EQ(weft_recvmsg(self->peer.ep, &msg, 0), 0);
	return iov.iov_base;
}

static char *post_slot(fixture_t *self, int slot, uint64_t tag)
{
	return post_as(self, slot, self->room,
		       (struct weft_msg){ .peer = self->peer.id, .tag = tag });
}

static void check_blank(const char *buf, size_t len)
{
	CHECK(!len || (buf[0] == BLANK && !memcmp(buf, buf + 1, len - 1)));
}

/* The next completion, whose slot has its message and nothing else. */
static struct weft_completion take_one(fixture_t *self)
{
	struct weft_completion done = await(self->peer.ep);
	char *buf = done.context;

	if (done.status != -ECANCELED)
		CHECK_EQ(done.status, done.len < done.msg_len ? -EMSGSIZE : 0);
	pattern_check(buf, done.len, done.data);
	check_blank(buf + done.len, self->room - done.len);
	return done;
}

static uint64_t ctss_sent(fixture_t *self)
{
	return counter(self->peer.ep, "rdma.early_cts_sent");
}

static void pass_one(fixture_t *self, int slot, size_t len)
{
	order_send(self, len, TAG);
	await_peek(&self->peer, TAG, NULL);
	post_slot(self, slot, TAG);
	CHECK_EQ(take_one(self).data, self->serial);
	flush_sends(self);
}

static void earn_ctss(fixture_t *self)
{
	for (int i = 0; i < BACKOFF; i++)
		pass_one(self, 0, SHORT_RTS);
}

static char *post_early(fixture_t *self, int slot, uint64_t tag)
{
	uint64_t sent = ctss_sent(self);
	char *buf = post_slot(self, slot, tag);

	AWAIT(ctss_sent(self) == sent + 1);
	return buf;
}

static void await_sender_busy(fixture_t *self, bool busy)
{
	give_order(self, (struct order){ .verb = AWAIT_BUSY, .data = busy });
	peer_sync(&self->peer);
}

/* The same, and the CTS has reached the sender's node. */
static char *post_ahead(fixture_t *self, int slot, uint64_t tag)
{
	char *buf;

	await_sender_busy(self, false);
	buf = post_early(self, slot, tag);
	await_sender_busy(self, true);
	return buf;
}

static void start_sender(fixture_t *self, size_t room, int slots)
{
	self->room = room;
	self->bufs = map_pages(slots * room);
	peer_start(&self->peer, open_ep(NULL), 1, obey_orders, room + PAGE);
	for (int i = 0; i < slots || i < STREAK; i++)
		pass_one(self, i % slots, room);
}

FIXTURE_SETUP(early)
{
	NEED_NODE(1);
	if (dma_bounces())
		SKIP(return, "there is no early CTS behind bounce buffers");
}

FIXTURE_TEARDOWN(early)
{
	if (self->peer.pid && !_metadata->exit_code) {
		give_order(self, (struct order){ .verb = QUIT });
		peer_join(&self->peer);
	}
	weft_close(self->peer.ep);
	if (_metadata->exit_code)
		on_every_node(reset_life, 0);
}

/* With the receiver stopped, no CTS can follow the RTS. */
static void receive_while_stopped(struct peer *test)
{
	char *buf = map_pages(test->arg);

	for (int i = 0; i < STREAK; i++)
		recv_into(test, buf, test->arg, TAG);
	peer_sync(test);
	memset(buf, 0, test->arg);
	CHECK_EQ(weft_recv(test->ep, test->id, buf, test->arg, TAG, NULL), 0);
	await_status(test->ep, 0);
	pattern_check(buf, test->arg, TAG);
}

TEST_F(early, the_bytes_leave_with_the_send)
{
	struct weft_ep *ep = open_ep(NULL);
	const size_t len = 200 * KIB;
	char *buf = map_pages(len);
	struct peer receiver;
	uint64_t direct;

	pattern_fill(buf, len, TAG);
	peer_start(&receiver, ep, 1, receive_while_stopped, len);
	for (int i = 0; i < STREAK; i++)
		send_from(&receiver, buf, len, TAG);
	await_busy(false);
	write_number(LIFE_FILE, LIFE_LONG);
	peer_sync(&receiver);
	await_busy(true);
	peer_stop(&receiver);
	direct = counter(ep, "rdma.bytes_direct");
	ASSERT_EQ(weft_send(ep, receiver.id, buf, len, TAG, NULL), 0);
	AWAIT(counter(ep, "rdma.bytes_direct") == direct + len);
	reset_life(NULL);
	EXPECT_EQ(counter(ep, "rdma.early_cts_hits"), 1);
	peer_continue(&receiver);
	await_status(ep, 0);
	peer_join(&receiver);
	weft_close(ep);
}

TEST_F(early, any_length_takes_one_trip)
{
	static const size_t lens[] = { ROOM, SHORT_RTS + 1, ROOM + 1 };

	start_sender(self, ROOM, 1);
	for (size_t i = 0; i < ARRAY_SIZE(lens); i++) {
		post_ahead(self, 0, TAG);
		order_send(self, lens[i], TAG);
		EXPECT_EQ(take_one(self).msg_len, lens[i]);
		EXPECT_EQ(flush_sends(self).hits, i + 1);
	}
}

TEST_F(early, the_rest_of_a_long_message_is_asked_for_meanwhile)
{
	start_sender(self, 5 * MIB / 4, 1);
	post_ahead(self, 0, TAG);
	order_send(self, self->room, TAG);
	take_one(self);
	EXPECT_EQ(flush_sends(self).hits, 1);
}

/* As a barrier between the post and the send, and a halo with two faces. */
TEST_F(early, other_tags_may_come_first)
{
	struct sender_counts counts;

	start_sender(self, ROOM, 3);
	post_early(self, 0, TAG);
	post_early(self, 1, OTHER);
	post_as(self, 2, SMALL, (struct weft_msg){ .peer = self->peer.id });
	order_send(self, SMALL, 0);
	order_send(self, ROOM, OTHER);
	order_send(self, ROOM, TAG);
	for (int i = 0; i < 3; i++)
		take_one(self);
	counts = flush_sends(self);
	EXPECT_EQ(counts.hits + counts.crossed, 2);
}

/* The claimed RTS is still the sender's, and has the same tag. */
TEST_F(early, a_claimed_message_does_not_use_it)
{
	struct weft_msg msg = { .iov_count = 1 };
	struct sender_counts counts;
	struct weft_claim *claim;
	struct iovec iov;

	start_sender(self, ROOM, 2);
	order_send(self, ROOM, TAG);
	await_peek(&self->peer, TAG, &claim);
	post_early(self, 0, TAG);
	order_send(self, ROOM - 1, TAG);
	EXPECT_EQ(take_one(self).data, self->serial);
	iov = (struct iovec){ slot_at(self, 1), ROOM };
	msg.iov = &iov;
	msg.context = iov.iov_base;
	ASSERT_EQ(weft_recv_claim(self->peer.ep, claim, &msg, 0), 0);
	EXPECT_EQ(take_one(self).data, self->serial - 1);
	counts = flush_sends(self);
	EXPECT_EQ(counts.hits + counts.crossed, 1);
}

static void meet_and_obey(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	obey_orders(test);
}

/* Submit the start of the inbox's RTS number @n, as transfer 1. */
static void raw_start(struct raw *raw, int n, struct weft_buffer buffer)
{
	struct weft_record *rec = (void *)&raw->shared->inbox[n * WEFT_LINE];
	struct weft_sqe sqe = { .op = WEFT_OP_RNDV_START,
				.channel = raw->channel,
				.id = 1,
				.buffer = buffer };

	sqe.arg = ((struct weft_rts *)(rec + 1))->handle;
	CHECK_EQ(raw_submit(raw, sqe), 0);
}

static void raw_await_record(struct raw *raw, int n)
{
	struct weft_record *rec = (void *)&raw->shared->inbox[n * WEFT_LINE];

	AWAIT(__atomic_load_n(&rec->stamp, __ATOMIC_ACQUIRE) ==
	      WEFT_STAMP(n * WEFT_LINE));
}

static void *raw_work(void *raw)
{
	raw_ioctl(((struct raw *)raw)->fd, WEFT_IOC_WORK, NULL);
	return NULL;
}

/* No library would send it once it could see the RTS. */
TEST_F(early, one_that_crosses_its_rts_still_serves)
{
	char *buf = map_pages(ROOM);
	struct weft_buffer buffer = { .addr = (uintptr_t)buf, .len = ROOM };
	struct weft_sqe cts = { WEFT_OP_CTS, .id = 2,	       .arg = 1,
				.tag = TAG,  .buffer = buffer, .number = 1 };
	pthread_t worker;
	struct raw raw;

	peer_spawn(&self->peer, 1, meet_and_obey, ROOM);
	raw_meet(&raw, &self->peer);
	ASSERT_EQ(pthread_create(&worker, NULL, raw_work, &raw), 0);
	order_send(self, ROOM, TAG);
	order_send(self, ROOM, TAG);
	raw_await_record(&raw, 1);
	raw_start(&raw, 0, buffer);
	EXPECT_EQ(raw_await(&raw, WEFT_EVENT_DONE).status, 0);

	cts.channel = raw.channel;
	ASSERT_EQ(raw_submit(&raw, cts), 0);
	AWAIT(pattern_has_arrived(buf, ROOM, self->serial));
	raw_start(&raw, 1, buffer);
	EXPECT_EQ(raw_await(&raw, WEFT_EVENT_DONE).id, cts.id);
	EXPECT_EQ(raw_await(&raw, WEFT_EVENT_DONE).status, 0);
	EXPECT_EQ(flush_sends(self).crossed, 1);
	cts.buffer.segments = 1;
	EXPECT_EQ(raw_submit(&raw, cts), -EINVAL);
	raw_ioctl(raw.fd, WEFT_IOC_SHUTDOWN, NULL);
	pthread_join(worker, NULL);
	raw_close(&raw);
}

#define HALO_ROUNDS 16

/* On both sides.  Returns how many of its sends have used an early CTS. */
static uint64_t exchange_halos(struct peer *other)
{
	char *in = map_pages(2 * ROOM), *out = in + ROOM;

	for (int i = 0; i < STREAK + HALO_ROUNDS; i++) {
		pattern_fill(out, ROOM, i);
		CHECK_EQ(weft_recv(other->ep, other->id, in, ROOM, TAG, NULL),
			 0);
		CHECK_EQ(weft_send(other->ep, other->id, out, ROOM, TAG, NULL),
			 0);
		await_status(other->ep, 0);
		await_status(other->ep, 0);
		pattern_check(in, ROOM, i);
	}
	return counter(other->ep, "rdma.early_cts_hits") +
	       counter(other->ep, "rdma.early_cts_crossed");
}

static void report_halos(struct peer *test)
{
	peer_tell(test, exchange_halos(test));
}

/* In each round one side at least posts first, but its worker may be busy. */
TEST_F(early, a_halo_exchange_uses_them)
{
	struct peer other;
	uint64_t used;

	peer_start(&other, open_ep(NULL), 1, report_halos, 0);
	used = exchange_halos(&other);
	used += peer_hear(&other);
	EXPECT_GE(used, HALO_ROUNDS / 2);
	peer_join(&other);
	weft_close(other.ep);
}

/* The large message behind it has the same tag. */
static void let_an_eager_message_take_it(fixture_t *self)
{
	uint64_t sent;

	post_ahead(self, 0, TAG);
	sent = ctss_sent(self);
	order_send(self, SMALL, TAG);
	order_send(self, ROOM, TAG);
	CHECK_EQ(take_one(self).len, SMALL);
	CHECK_EQ(device_number("regions_used"), 0);
	post_slot(self, 1, TAG);
	CHECK_EQ(take_one(self).len, ROOM);
	check_blank(slot_at(self, 0) + SMALL, ROOM - SMALL);
	CHECK_EQ(flush_sends(self).hits, 0);

	/* Small messages cost no further round trip. */
	for (int i = 0; i < 3; i++) {
		post_slot(self, 0, TAG);
		order_send(self, i % 2 ? ROOM : SMALL, TAG);
		take_one(self);
	}
	flush_sends(self);
	CHECK_EQ(ctss_sent(self), sent);
}

TEST_F(early, an_eager_message_ends_it_before_the_completion)
{
	start_sender(self, ROOM, 2);
	let_an_eager_message_take_it(self);
}

TEST_F(early, messages_on_a_lane_count)
{
	uint64_t by_lane;

	start_sender(self, ROOM, 2);
	give_order(self, (struct order){ .verb = ECHO });
	warm_up(&self->peer);
	ping(&self->peer, false);
	by_lane = counter(self->peer.ep, "lane.messages_received");
	let_an_eager_message_take_it(self);
	EXPECT_GT(counter(self->peer.ep, "lane.messages_received"), by_lane);
	earn_ctss(self);
	post_ahead(self, 0, TAG);
	order_send(self, ROOM, TAG);
	take_one(self);
	EXPECT_EQ(flush_sends(self).hits, 1);
}

TEST_F(early, a_receive_behind_a_rival_gets_none)
{
	struct weft_msg any = { .peer = WEFT_ANY_PEER, .ignore = ~0ULL };

	start_sender(self, ROOM, 2);
	post_as(self, 0, ROOM, any);
	post_slot(self, 1, TAG);
	EXPECT_EQ(ctss_sent(self), 0);
	order_send(self, ROOM, TAG);
	EXPECT_EQ(take_one(self).context, slot_at(self, 0));
	check_blank(slot_at(self, 1), ROOM);
	AWAIT(ctss_sent(self) == 1);
	order_send(self, ROOM, TAG);
	take_one(self);
	flush_sends(self);
}

TEST_F(early, a_cancel_takes_the_buffer_back)
{
	char *buf;

	start_sender(self, ROOM, 2);
	buf = post_ahead(self, 0, TAG);
	EXPECT_EQ(weft_cancel(self->peer.ep, buf), 0);
	EXPECT_EQ(device_number("regions_used"), 0);
	EXPECT_EQ(take_one(self).status, -ECANCELED);
	pass_one(self, 1, ROOM);
	check_blank(buf, ROOM);
}

TEST_F(early, a_second_endpoint_ends_it)
{
	struct weft_attr attr = {};
	struct weft_ep *second;

	start_sender(self, ROOM, 2);
	post_ahead(self, 0, TAG);
	attr.share_rx = self->peer.ep;
	second = open_ep(&attr);
	EXPECT_EQ(device_number("regions_used"), 0);
	order_send(self, ROOM, TAG);
	take_one(self);
	EXPECT_EQ(flush_sends(self).hits, 0);
	weft_close(second);
}

TEST_F(early, the_message_goes_to_pages_that_were_mapped_since)
{
	char *buf;

	start_sender(self, ROOM, 1);
	buf = post_ahead(self, 0, TAG);
	CHECK_SYS(madvise(buf, ROOM, MADV_DONTNEED));
	order_send(self, ROOM, TAG);
	EXPECT_EQ(take_one(self).len, ROOM);
	flush_sends(self);
}

TEST_F(early, one_that_waits_gives_its_region_back)
{
	start_sender(self, ROOM, 1);
	give_order(self, (struct order){ LIFE, .data = 0 });
	post_early(self, 0, TAG);
	await_busy(false);
	EXPECT_EQ(device_number("regions_used"), 0);
	order_send(self, ROOM, TAG);
	take_one(self);
	EXPECT_EQ(flush_sends(self).hits, 0);
}

TEST_F(early, the_receive_outlives_its_connection)
{
	start_sender(self, ROOM, 1);
	post_ahead(self, 0, TAG);
	write_number(BREAK_FILE, 1);
	order_send(self, ROOM, TAG);
	EXPECT_EQ(take_one(self).len, ROOM);
	flush_sends(self);
}

TEST_F(early, the_senders_death_ends_it)
{
	char *buf;

	start_sender(self, ROOM, 1);
	buf = post_ahead(self, 0, TAG);
	peer_kill(&self->peer);
	await_status(self->peer.ep, -ECONNRESET);
	EXPECT_EQ(device_number("regions_used"), 0);
	check_blank(buf, ROOM);
	on_every_node(reset_life, 0);
}

#define ROUNDS 40
#define BATCH 4
#define CANCELLED (-1)

/**
 * struct round - some messages, and a receive for each
 * @first: the immediate data of the first message
 * @tags: of the messages
 * @wants: the receives, in the order of posting
 * @got: which message each has taken, or CANCELLED
 */
struct round {
	uint64_t first;
	uint64_t tags[BATCH];
	struct weft_msg wants[BATCH];
	int got[BATCH];
};

static size_t random_len(uint64_t *state)
{
	static const size_t lens[] = { SHORT_RTS, ROOM / 2, ROOM, ROOM + 1 };
	uint64_t pick = random_next(state) % 32;

	return pick ? lens[pick % ARRAY_SIZE(lens)] : SMALL;
}

/* Returns how many receives it has cancelled. */
static int round_play(fixture_t *self, struct round *round, uint64_t *state)
{
	int sent = 0, posted = 0, cancelled = 0, slot;

	round->first = self->serial + 1;
	while (sent < BATCH || posted < BATCH) {
		uint64_t pick = random_next(state) % 64;

		if (!pick && posted) {
			slot = random_next(state) % posted;
			cancelled += !weft_cancel(self->peer.ep,
						  slot_at(self, slot));
		} else if (posted < BATCH && (pick % 3 || sent == BATCH)) {
			post_as(self, posted, ROOM, round->wants[posted]);
			posted++;
		} else if (sent < BATCH) {
			order_send(self, random_len(state), round->tags[sent]);
			sent++;
		}
	}
	return cancelled;
}

/* Each receive, oldest first, takes the oldest message that is left for it. */
static int round_expected(const struct round *round, int slot, bool *taken)
{
	const struct weft_msg *want = &round->wants[slot];

	for (int i = 0; i < BATCH; i++) {
		if (taken[i] || (round->tags[i] ^ want->tag) & ~want->ignore)
			continue;
		taken[i] = true;
		return i;
	}
	return CANCELLED;
}

static void round_invent(fixture_t *self, struct round *round, uint64_t *state)
{
	int shift = random_next(state) % BATCH;

	for (int i = 0; i < BATCH; i++)
		round->tags[i] = TAG + random_next(state) % 4;
	for (int i = 0; i < BATCH; i++)
		round->wants[i] = (struct weft_msg){
			.peer = random_next(state) % 8 ? self->peer.id :
							 WEFT_ANY_PEER,
			.tag = round->tags[(i + shift) % BATCH],
		};
	/* Only the last may be wide, or it could take another's message. */
	if (random_next(state) % 2)
		round->wants[BATCH - 1].ignore = ~0ULL;
}

static void round_check(fixture_t *self, struct round *round, int cancelled)
{
	struct weft_msg any = { .peer = WEFT_ANY_PEER, .ignore = ~0ULL };
	struct weft_completion done;
	bool taken[BATCH] = {};

	for (int i = 0; i < BATCH; i++) {
		done = take_one(self);
		round->got[((char *)done.context - self->bufs) / ROOM] =
			done.status == -ECANCELED ? CANCELLED :
						    done.data - round->first;
	}
	while (cancelled--) {
		post_as(self, BATCH, ROOM, any);
		take_one(self);
	}
	flush_sends(self);
	for (int i = 0; i < BATCH; i++) {
		if (round->got[i] == CANCELLED)
			check_blank(slot_at(self, i), ROOM);
		else
			CHECK_EQ(round->got[i],
				 round_expected(round, i, taken));
	}
}

TEST_F(early, mixed_traffic_changes_only_the_bytes_that_are_received)
{
	uint64_t state = test_seed();
	int rounds = is_full_run() ? 10 * ROUNDS : ROUNDS;
	struct sender_counts counts;
	struct round round;

	start_sender(self, ROOM, BATCH + 1);
	while (rounds--) {
		round_invent(self, &round, &state);
		round_check(self, &round, round_play(self, &round, &state));
	}
	counts = flush_sends(self);
	TH_LOG("%lu early CTSs: %lu were ahead, and %lu crossed",
	       ctss_sent(self), counts.hits, counts.crossed);
	EXPECT_GT(counts.hits + counts.crossed, 0);
}

CLUSTER_MAIN
