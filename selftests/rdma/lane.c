// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Direct lanes: getting one, and what holds across the switch. */
#include <errno.h>
#include <pthread.h>
#include <sys/resource.h>

#include "../harness/raw.h"
#include "../harness/test.h"
#include "fabric.h"
#include "ping.h"

#define TAG_DATA 2

FIXTURE(lane)
{
	struct peer peer;
};

FIXTURE_SETUP(lane)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(lane)
{
	allow_lanes(true);
	if (self->peer.pid && !_metadata->exit_code)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

static struct peer *start(FIXTURE_DATA(lane) * self, peer_fn *fn)
{
	peer_start(&self->peer, open_ep(NULL), 1, fn, 0);
	warm_up(&self->peer);
	return &self->peer;
}

static const size_t sizes[] = { 0, 33, 225, 3000, 8 * KIB, 20 * KIB, 64 * KIB };
#define ROUNDS 10
#define MESSAGES (ROUNDS * ARRAY_SIZE(sizes))

static void send_buffered(struct peer *peer, size_t len)
{
	post_sendmsg(peer, len, (struct weft_msg){ .tag = TAG_DATA },
		     WEFT_BUFFERED);
	finish(peer->ep, 1);
}

/* On both sides, which only poll: each size goes there and back. */
static void bounce_each_size(struct peer *other, bool first)
{
	uint64_t sent = counter(other->ep, "lane.messages_sent");
	uint64_t doorbells = counter(other->ep, "doorbells");

	for (int i = 0; i < MESSAGES; i++) {
		size_t len = sizes[i % ARRAY_SIZE(sizes)];

		if (first)
			send_buffered(other, len);
		recv_one(other, len, TAG_DATA);
		if (!first)
			send_buffered(other, len);
	}
	CHECK_EQ(counter(other->ep, "lane.messages_sent") - sent, MESSAGES);
	/* One has the kernel watch the lane, after seconds with no message. */
	CHECK_LE(counter(other->ep, "doorbells") - doorbells, 1);
	CHECK_EQ(counter(other->ep, "lane.interrupts"), 0);
}

static const struct weft_attr polling = { .flags = WEFT_BUSY_POLL };

static void answer_each_size(struct peer *test)
{
	peer_meet(test, open_ep(&polling));
	echo(test);
	bounce_each_size(test, false);
}

TEST_F(lane, no_size_needs_a_doorbell_or_an_interrupt)
{
	struct peer *peer = &self->peer;

	peer_spawn(peer, 1, answer_each_size, 0);
	peer_meet(peer, open_ep(&polling));
	warm_up(peer);
	ping(peer, false);
	bounce_each_size(peer, true);
	EXPECT_EQ(1, counter(peer->ep, "lane.open"));
	peer_join(peer);
	weft_close(peer->ep);
	peer->ep = NULL;
	AWAIT(!counter(NULL, "lane.open"));
}

#define PEERS 32
/* On iWARP each lane has buffers of its own, and a shorter window. */
#define MEMLOCK ((strcmp(soft_driver(), "siw") ? 8 : 16) * MIB)

/* On both sides: one context, whose endpoints each have a peer of their own. */
static void keep_many_lanes(struct peer *other)
{
	struct weft_attr attr = {};
	struct peer views[PEERS];
	uint64_t since = now_ms(), misses;
	bool done;

	CHECK_SYS(setrlimit(RLIMIT_MEMLOCK,
			    &(struct rlimit){ MEMLOCK, MEMLOCK }));
	attr.share_rx = open_ep(NULL);
	for (int i = 0; i < PEERS; i++) {
		views[i] = *other;
		peer_meet(&views[i], open_ep(&attr));
	}
	do {
		check_hang(since, "a lane to each peer");
		misses = counter(attr.share_rx, "lane.misses");
		for (int i = 0; i < PEERS; i++) {
			post_recv(&views[i], 300, TAG_DATA);
			post_send(&views[i], 300, TAG_DATA);
		}
		finish(attr.share_rx, 2 * PEERS);
		done = counter(attr.share_rx, "lane.misses") == misses;
		peer_tell(other, done);
	} while (!(peer_hear(other) & done));
	CHECK_EQ(counter(attr.share_rx, "lane.open"), PEERS);
	CHECK_LE(read_number("/proc/self/status", "VmPin:") * KIB, MEMLOCK / 2);
	peer_sync(other);
}

TEST_F(lane, thirty_two_take_half_of_a_default_memlock_limit)
{
	peer_spawn(&self->peer, 1, keep_many_lanes, 0);
	keep_many_lanes(&self->peer);
}

TEST_F(lane, past_the_budget_peers_stay_on_the_shared_connection)
{
	struct peer *peer = &self->peer;

	allow_lanes(false);
	peer_start(peer, open_ep(NULL), 1, echo, 0);
	for (int i = 50; i--;)
		ping(peer, i);
	EXPECT_EQ(0, counter(peer->ep, "lane.messages_sent"));
}

#define PLACES 4

/* Ask for a lane to the peer from one more raw context. */
static int ask_for_place(struct peer *peer, uid_t uid, struct raw *raw,
			 struct weft_lane **lane)
{
	struct weft_lane_open arg = {};
	int err;

	CHECK_SYS(seteuid(uid));
	raw_open(raw);
	CHECK_SYS(seteuid(0));
	CHECK_EQ(raw_connect(raw, &peer->addr), 0);
	raw_await(raw, WEFT_EVENT_CREDIT);
	arg.channel = raw->channel;
	err = raw_ioctl(raw->fd, WEFT_IOC_LANE_OPEN, &arg);
	return err   ?:
		       raw_map(raw->fd, WEFT_MAP_LANE(raw->channel),
			       sizeof(**lane), lane);
}

static void meet_any_user(struct peer *test)
{
	peer_meet(test, open_ep(&(struct weft_attr){ .flags = WEFT_ANY_USER }));
}

/* The lanes that the kernel is to find busy, however long the test takes. */
static struct weft_lane *busy[2 * PLACES];

static void *keep_busy(void *unused)
{
	for (;; sleep_ms(10))
		for (int i = 0; i < ARRAY_SIZE(busy); i++) {
			struct weft_lane *lane =
				__atomic_load_n(&busy[i], __ATOMIC_RELAXED);

			if (lane)
				lane->expected += 2;
		}
	return NULL;
}

static struct peer *start_with_places(struct peer *peer)
{
	pthread_t thread;

	AWAIT(!counter(NULL, "lane.open"));
	set_parameter("max_lanes", PLACES);
	peer_spawn(peer, 1, meet_any_user, 0);
	peer_meet(peer, open_ep(NULL));
	CHECK_EQ(pthread_create(&thread, NULL, keep_busy, NULL), 0);
	return peer;
}

TEST_F(lane, users_share_the_nodes_places_evenly)
{
	struct peer *peer = start_with_places(&self->peer);
	struct weft_lane *lane;
	struct raw raw;

	for (int i = 0; i < PLACES; i++)
		ASSERT_EQ(0, ask_for_place(peer, USER, &raw, &busy[i]));
	EXPECT_EQ(-ENOSPC, ask_for_place(peer, USER, &raw, &lane));
	for (int i = 0; i < PLACES / 2; i++)
		EXPECT_EQ(0, ask_for_place(peer, OTHER_USER, &raw,
					   &busy[PLACES + i]));
	EXPECT_EQ(-ENOSPC, ask_for_place(peer, OTHER_USER, &raw, &lane));
	EXPECT_EQ(-ENOSPC, ask_for_place(peer, USER, &raw, &lane));
	EXPECT_EQ(PLACES, counter(NULL, "lane.open"));
	for (int i = 0; i < PLACES; i++)
		EXPECT_EQ(i < PLACES / 2, busy[i]->broken);
}

TEST_F(lane, an_idle_one_gives_up_its_place)
{
	struct peer *peer = start_with_places(&self->peer);
	struct weft_lane *idle;
	struct raw raw;

	for (int i = 0; i < PLACES; i++)
		ASSERT_EQ(0, ask_for_place(peer, USER, &raw,
					   i == 1 ? &idle : &busy[i]));
	AWAIT(!__atomic_load_n(&idle->watched, __ATOMIC_RELAXED));
	EXPECT_EQ(0, ask_for_place(peer, USER, &raw, &busy[1]));
	EXPECT_EQ(1, idle->broken);
	for (int i = 0; i < PLACES; i++)
		EXPECT_EQ(0, busy[i]->broken);
}

TEST_F(lane, garbage_in_the_map_ends_only_its_channel)
{
	struct peer *peer = start(self, echo);
	struct weft_lane_close arg = { .flags = 2 };
	struct weft_lane *lane;
	struct raw raw;
	void *pool;

	ASSERT_EQ(0, ask_for_place(peer, 0, &raw, &lane));
	ASSERT_EQ(0, raw_map(raw.fd, WEFT_MAP_LANE_POOL, WEFT_LANE_POOL_SIZE,
			     &pool));
	arg.channel = raw.channel;
	EXPECT_EQ(-EINVAL, raw_ioctl(raw.fd, WEFT_IOC_LANE_CLOSE, &arg));
	lane->slots[0] = WEFT_LANE_POOL_SIZE - 1;
	lane->head = 1;
	arg.flags = 0;
	EXPECT_EQ(0, raw_ioctl(raw.fd, WEFT_IOC_LANE_CLOSE, &arg));
	EXPECT_EQ(-EBADMSG, raw_await(&raw, WEFT_EVENT_GONE).status);
	ping(peer, false);
}

#define MIXED 300

/* One at a time, since a message in parts may end after a later one. */
static void take_numbered(struct peer *test, int from, int to, size_t len)
{
	for (int i = from; i < to; i++) {
		post_recv(test, len, TAG_DATA);
		CHECK_EQ(finish(test->ep, 1).data, i);
	}
}

static void take_mixed(struct peer *test)
{
	echo(test);
	take_numbered(test, 0, MIXED, LARGE);
}

TEST_F(lane, order_holds_across_the_two_ways)
{
	struct peer *peer = start(self, take_mixed);
	uint64_t state = test_seed(), misses;

	ping(peer, false);
	misses = counter(peer->ep, "lane.misses");
	for (int i = 0; i < MIXED; i++) {
		uint64_t dice = random_next(&state) % 40;

		post_numbered(peer, dice > 3 ? dice * dice * 5 : 20000,
			      TAG_DATA, i);
		finish(peer->ep, 1);
	}
	EXPECT_LE(counter(peer->ep, "lane.misses") - misses, MIXED / 10);
}

/* The first is taken from the lane before the stop, but not acknowledged. */
static void post_four_large(struct peer *test)
{
	echo(test);
	take_numbered(test, 0, 1, LARGE);
	for (int i = 1; i < 4; i++)
		post_recvmsg(test, LARGE,
			     (struct weft_msg){ .tag = TAG_DATA, .label = i },
			     0);
	peer_park(test);
	for (int i = 1; i < 4; i++) {
		struct weft_completion done = finish(test->ep, 1);

		CHECK_EQ(done.data, done.label);
	}
}

TEST_F(lane, look_ahead_sees_the_lanes_messages)
{
	struct peer *peer = start(self, post_four_large);
	uint64_t sent;

	ping(peer, false);
	sent = counter(peer->ep, "lane.messages_sent");
	post_numbered(peer, SMALL, TAG_DATA, 0);
	peer_await_parked(peer);
	for (int i = 1; i < 4; i++)
		post_numbered(peer, i < 3 ? i * 3000 : LARGE, TAG_DATA, i);
	finish(peer->ep, 4);
	EXPECT_EQ(3, counter(peer->ep, "lane.messages_sent") - sent);
	peer_unpark(peer);
}

static void take_ten_and_answer(struct peer *test)
{
	echo(test);
	take_numbered(test, 0, 10, LARGE);
	peer_sync(test);
	echo(test);
}

/* From 3 bytes to 12 KiB, which fit the shortest window. */
static void send_ten(struct peer *peer)
{
	for (int i = 0; i < 10; i++)
		post_sendmsg(peer, (size_t)3 << (i * 12 / 9),
			     (struct weft_msg){ .tag = TAG_DATA, .data = i },
			     WEFT_DATA | WEFT_BUFFERED);
	finish(peer->ep, 10);
}

/* The sender makes no call, so only the kernel can repeat them. */
TEST_F(lane, a_failed_rail_loses_nothing)
{
	struct peer *peer = start(self, take_ten_and_answer);

	ping(peer, false);
	set_loss(0, true);
	send_ten(peer);
	write_text(BREAK_FILE, "255");
	set_loss(0, false);
	peer_sync(peer);
	EXPECT_GE(counter(peer->ep, "lane.repeats"), 10);
	warm_up(peer);
	ping(peer, false);
}

static void take_ten_from_the_dead(struct peer *receiver)
{
	struct peer sender = *receiver;

	peer_meet(&sender, open_ep(NULL));
	echo(&sender);
	take_numbered(&sender, 0, 10, LARGE);
	post_recv(&sender, SMALL, TAG_DATA);
	await_status(sender.ep, -ECONNRESET);
}

static void send_ten_into_the_void(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	warm_up(test);
	ping(test, false);
	set_loss(0, true);
	send_ten(test);
	peer_sync(test);
}

TEST_F(lane, a_killed_senders_messages_arrive_before_its_death)
{
	struct peer sender;

	peer_spawn(&self->peer, 1, take_ten_from_the_dead, 0);
	peer_spawn(&sender, 0, send_ten_into_the_void, 0);
	peers_introduce(&sender, &self->peer);
	peer_sync(&sender);
	peer_kill(&sender);
	set_loss(0, false);
}

#define CROWD 64

/* Each of these has its own context, as a process would. */
static void all_to_all(struct peer *other)
{
	static struct weft_addr ours[CROWD], theirs[CROWD];
	struct weft_ep *eps[CROWD];
	struct peer view;

	for (int i = 0; i < CROWD; i++) {
		eps[i] = open_ep(NULL);
		ours[i] = *weft_address(eps[i]);
	}
	peer_write(other, ours, sizeof(ours));
	peer_read(other, theirs, sizeof(theirs));
	for (int i = 0; i < CROWD * CROWD; i++) {
		view.ep = eps[i / CROWD];
		CHECK_EQ(weft_peer_add(view.ep, &theirs[i % CROWD], &view.id),
			 0);
		post_recv(&view, SMALL, TAG_DATA);
		post_send(&view, SMALL, TAG_DATA);
	}
	for (int i = 0; i < CROWD; i++)
		finish(eps[i], 2 * CROWD);
	shell("[ $(rdma resource show qp | grep -c ' type RC ') = %d ]",
	      nr_rails());
	peer_sync(other);
}

TEST_F(lane, all_to_all_takes_one_queue_pair)
{
	peer_spawn(&self->peer, 1, all_to_all, 0);
	all_to_all(&self->peer);
}

CLUSTER_MAIN
