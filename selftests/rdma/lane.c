// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Direct lanes: getting one, and what holds across the switch. */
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
	set_parameter("max_lanes", 256);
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

TEST_F(lane, a_busy_peer_needs_no_doorbell)
{
	struct peer *peer = start(self, echo);
	uint64_t sent = counter(peer->ep, "lane.messages_sent");
	uint64_t doorbells = counter(peer->ep, "doorbells");

	for (int i = 200; i--;)
		ping(peer, i);
	EXPECT_EQ(200, counter(peer->ep, "lane.messages_sent") - sent);
	/*
	 * One asks the kernel to watch the lane, after seconds with no message.
	 */
	EXPECT_LE(counter(peer->ep, "doorbells") - doorbells, 1);
	EXPECT_EQ(1, counter(NULL, "lane.open"));
	peer_join(peer);
	weft_close(peer->ep);
	peer->ep = NULL;
	AWAIT(!counter(NULL, "lane.open"));
}

TEST_F(lane, past_the_budget_peers_stay_on_the_shared_connection)
{
	struct peer *peer = &self->peer;

	set_parameter("max_lanes", 0);
	peer_start(peer, open_ep(NULL), 1, echo, 0);
	for (int i = 700; i--;)
		ping(peer, i);
	EXPECT_EQ(0, counter(peer->ep, "lane.messages_sent"));
}

#define PLACES 4

/* Ask for a lane to the echoing peer from one more raw context. */
static int ask_for_place(struct peer *peer, uid_t uid, struct weft_lane **lane)
{
	struct weft_lane_open arg = {};
	struct raw raw;
	int err;

	CHECK_SYS(seteuid(uid));
	raw_open(&raw);
	CHECK_SYS(seteuid(0));
	CHECK_EQ(raw_connect(&raw, &peer->addr), 0);
	raw_await(&raw, WEFT_EVENT_CREDIT);
	arg.channel = raw.channel;
	err = raw_ioctl(raw.fd, WEFT_IOC_LANE_OPEN, &arg);
	return err   ?:
		       raw_map(raw.fd, WEFT_MAP_LANE(raw.channel),
			       sizeof(**lane), lane);
}

static void meet_any_user(struct peer *test)
{
	peer_meet(test, open_ep(&(struct weft_attr){ .flags = WEFT_ANY_USER }));
}

TEST_F(lane, users_share_the_nodes_places_evenly)
{
	struct weft_lane *first[PLACES], *lane;
	struct peer *peer = &self->peer;

	AWAIT(!counter(NULL, "lane.open"));
	set_parameter("max_lanes", PLACES);
	peer_spawn(peer, 1, meet_any_user, 0);
	peer_meet(peer, open_ep(NULL));
	for (int i = 0; i < PLACES; i++)
		ASSERT_EQ(0, ask_for_place(peer, USER, &first[i]));
	EXPECT_EQ(-ENOSPC, ask_for_place(peer, USER, &lane));
	for (int i = 0; i < PLACES / 2; i++)
		EXPECT_EQ(0, ask_for_place(peer, OTHER_USER, &lane));
	EXPECT_EQ(-ENOSPC, ask_for_place(peer, OTHER_USER, &lane));
	EXPECT_EQ(-ENOSPC, ask_for_place(peer, USER, &lane));
	EXPECT_EQ(PLACES, counter(NULL, "lane.open"));
	for (int i = 0; i < PLACES; i++)
		EXPECT_EQ(i < PLACES / 2, first[i]->broken);
}

#define MIXED 600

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
	uint64_t state = test_seed(), sent;

	ping(peer, false);
	sent = counter(peer->ep, "lane.messages_sent");
	for (int i = 0; i < MIXED; i++) {
		uint64_t dice = random_next(&state) % 40;

		post_numbered(peer,
			      dice > 1 ? dice * 5 :
			      dice     ? 1000 :
					 20000,
			      TAG_DATA, i);
		finish(peer->ep, 1);
	}
	EXPECT_GT(counter(peer->ep, "lane.messages_sent") - sent, 0);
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
		post_numbered(peer, i < 3 ? SMALL : LARGE, TAG_DATA, i);
	finish(peer->ep, 4);
	EXPECT_EQ(3, counter(peer->ep, "lane.messages_sent") - sent);
	peer_unpark(peer);
}

static void take_ten_and_answer(struct peer *test)
{
	echo(test);
	take_numbered(test, 0, 10, SMALL);
	peer_sync(test);
	echo(test);
}

static void send_ten(struct peer *peer)
{
	for (int i = 0; i < 10; i++)
		post_numbered(peer, SMALL, TAG_DATA, i);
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
	take_numbered(&sender, 0, 10, SMALL);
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
