// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A path that drops long packets, and paths that only look as if they might. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <weft/rma.h>

#include "../harness/test.h"
#include "fabric.h"

#define TAG_DATA 1
#define TAG_NEVER 2
#define EAGER 8000
#define INLINE (40 * KIB)
/* Longer than weft takes for safe, and still below 2 kB. */
#define MIDDLING 1500
#define NO_NODE (-1)

/* Node 0 starts each put and get.  The bytes leave from node @from. */
static const struct transfer {
	uint32_t access;
	int from;
	size_t len;
} transfers[] = {
	{ 0, 0, INLINE },	{ 0, 1, INLINE },	{ 0, 0, EAGER },
	{ 0, 1, EAGER },	{ 0, 0, MIDDLING },	{ 0, 1, MIDDLING },
	{ 0, 0, LARGE },	{ 0, 1, LARGE },	{ WEFT_PUT, 0, EAGER },
	{ WEFT_GET, 1, EAGER }, { WEFT_PUT, 0, LARGE }, { WEFT_GET, 1, LARGE },
};

#define TRANSFERS (int)ARRAY_SIZE(transfers)

FIXTURE(path)
{
	struct peer peer;
};

FIXTURE_SETUP(path)
{
	NEED_NODE(1);
	if (nr_rails() != 1)
		SKIP(return, "the cluster has another rail");
}

FIXTURE_TEARDOWN(path)
{
	weft_close(self->peer.ep);
	restore_node();
	shell("rsh node1 selftests/rdma/restore");
}

static void set_timeout(struct peer *test)
{
	set_parameter("timeout", test->arg);
}

static int this_node(const struct peer *other)
{
	return !other->pid;
}

static void post_transfer(struct peer *other, const struct transfer *transfer,
			  uint64_t key)
{
	static char bytes[LARGE];
	struct iovec iov = { bytes, transfer->len };
	struct weft_rma rma = {
		.iov = &iov, .iov_count = 1, .peer = other->id, .key = key
	};

	if (!transfer->access && transfer->from == this_node(other))
		post_send(other, transfer->len, TAG_DATA);
	else if (!transfer->access)
		post_recv(other, transfer->len, TAG_DATA);
	else if (!this_node(other))
		CHECK_EQ(weft_rmamsg(other->ep, &rma, transfer->access), 0);
}

static void end_transfer(struct peer *other, const struct transfer *transfer,
			 bool fails)
{
	int err;

	if (transfer->access) {
		if (!this_node(other))
			await_status(other->ep, fails ? -ETIMEDOUT : 0);
		return;
	}
	if (!fails) {
		finish(other->ep, 1);
		return;
	}
	/* An eager send completes at once.  Its channel has the error. */
	if (transfer->len == EAGER && transfer->from == this_node(other)) {
		finish(other->ep, 1);
		err = weft_recv(other->ep, other->id, NULL, 0, TAG_NEVER, NULL);
		CHECK_EQ(err ?: await(other->ep).status, -ETIMEDOUT);
		return;
	}
	free(await_status(other->ep, -ETIMEDOUT).context);
}

/* On both nodes: a channel and a region for each transfer. */
static void open_channels(struct peer *other, struct peer *views,
			  uint64_t *keys)
{
	static char region[LARGE];

	for (int i = 0; i < TRANSFERS; i++) {
		views[i] = *other;
		peer_meet(&views[i], open_ep(NULL));
		CHECK_EQ(weft_register(views[i].ep, region, sizeof(region),
				       WEFT_PUT | WEFT_GET, &keys[i]),
			 0);
		peer_tell(other, keys[i]);
		keys[i] = peer_hear(other);
	}
}

/* On both nodes: all transfers at once, of which those from @narrow fail. */
static void transfer_all(struct peer *other, int narrow)
{
	struct peer views[TRANSFERS];
	uint64_t keys[TRANSFERS];

	open_channels(other, views, keys);
	for (int i = 0; i < TRANSFERS; i++)
		post_transfer(&views[i], &transfers[i], keys[i]);
	for (int i = 0; i < TRANSFERS; i++)
		end_transfer(&views[i], &transfers[i],
			     transfers[i].from == narrow &&
				     transfers[i].len > MIDDLING);
	peer_sync(other);
	for (int i = 0; i < TRANSFERS; i++)
		weft_close(views[i].ep);
}

/* On both sides: short messages, enough to be coalesced and to earn a lane. */
static void burst(struct peer *other, int count)
{
	struct weft_msg msg = { .tag = TAG_DATA };

	for (int i = 0; i < count; i++)
		post_recv(other, 100, TAG_DATA);
	for (int i = 0; i < count; i++)
		post_sendmsg(other, 100, msg, WEFT_MORE);
	finish(other->ep, 2 * count);
}

#define BURST 60

static void burst_when_told(struct peer *test)
{
	become_user(OTHER_USER, 8 * MIB);
	peer_meet(test, open_ep(NULL));
	while (peer_hear(test)) {
		burst(test, BURST);
		peer_tell(test, true);
	}
}

static void earn_lane(struct peer *other)
{
	uint64_t since = now_ms();
	bool has_lane;

	do {
		check_hang(since, "a lane");
		burst(other, BURST);
		has_lane = counter(other->ep, "lane.messages_sent");
		peer_tell(other, has_lane);
	} while (!(peer_hear(other) & has_lane));
}

/*
 * On both nodes: while an eager message waits for the verdict on its path, the
 * same user's other channel goes on.  Returns how often it went to and fro.
 */
static int burst_past_long_message(struct peer *other, int narrow)
{
	struct weft_completion done;
	struct peer view = *other;
	int count = 0;
	bool ended;

	peer_meet(&view, open_ep(NULL));
	if (this_node(other) == narrow)
		send_one(&view, EAGER, TAG_DATA);
	else
		post_recv(&view, EAGER, TAG_DATA);
	peer_sync(other);
	do {
		burst(other, 1);
		count++;
		ended = weft_poll(view.ep, &done, 1) > 0;
		if (ended) {
			CHECK_EQ(done.status, -ETIMEDOUT);
			free(done.context);
		}
		peer_tell(other, ended);
	} while (!(peer_hear(other) | ended));
	weft_close(view.ep);
	return count;
}

static void follow_faults(struct peer *test)
{
	int narrow = test->arg;

	exchange(test);
	earn_lane(test);
	peer_sync(test);
	transfer_all(test, narrow);
	burst(test, BURST);
	burst_past_long_message(test, narrow);
	transfer_all(test, NO_NODE);
}

static void tell_both(struct peer *pair, bool more)
{
	for (int i = 0; i < 2; i++)
		peer_tell(&pair[i], more);
}

static void drop_from(struct peer *peer, int narrow)
{
	struct peer others[2];

	on_every_node(set_timeout, 8);
	for (int i = 0; i < 2; i++)
		peer_spawn(&others[i], i, burst_when_told, 0);
	peers_introduce(&others[0], &others[1]);
	peer_start(peer, open_ep(NULL), 1, follow_faults, narrow);
	exchange(peer);
	earn_lane(peer);

	drop_long_packets(narrow, 0, true);
	peer_sync(peer);
	tell_both(others, true);
	transfer_all(peer, narrow);
	for (int i = 0; i < 2; i++)
		peer_hear(&others[i]);
	burst(peer, BURST);
	CHECK_LE(3, burst_past_long_message(peer, narrow));
	shell("ssh node%d 'dmesg | grep -q \"weft: .* do not reach .*MTU\"'",
	      narrow);

	drop_long_packets(narrow, 0, false);
	transfer_all(peer, NO_NODE);
	tell_both(others, false);
	for (int i = 0; i < 2; i++)
		peer_join(&others[i]);
	peer_join(peer);
}

#define NEED_ROCE()                                              \
	do {                                                     \
		if (strcmp(soft_driver(), "rxe"))                \
			SKIP(return, "TCP joins short packets"); \
	} while (0)

TEST_F(path, long_packets_to_the_peer_are_dropped)
{
	NEED_ROCE();
	drop_from(&self->peer, 0);
}

TEST_F(path, long_packets_from_the_peer_are_dropped)
{
	NEED_ROCE();
	LEAVE_TO_FULL_RUN_IF(true);
	drop_from(&self->peer, 1);
}

static void receive_slowly(struct peer *test)
{
	exchange(test);
	recv_one(test, MIB, TAG_DATA);
}

static void receive_late(struct peer *test)
{
	exchange(test);
	peer_sync(test);
	recv_one(test, EAGER, TAG_DATA);
	recv_one(test, LARGE, TAG_DATA);
}

/* The one window takes longer than the time-out. */
TEST_F(path, neither_a_slow_path_nor_a_stopped_peer_times_out)
{
	struct peer *peer = &self->peer, stopped;

	peer_start(peer, open_ep(NULL), 1, receive_slowly, 0);
	peer_start(&stopped, open_ep(NULL), 1, receive_late, 0);
	slow_down(0, 0, "1500kbit");
	exchange(peer);
	exchange(&stopped);
	on_every_node(set_timeout, 5);
	peer_stop(&stopped);
	post_send(&stopped, EAGER, TAG_DATA);
	post_send(&stopped, LARGE, TAG_DATA);
	send_one(peer, MIB, TAG_DATA);
	peer_continue(&stopped);
	peer_sync(&stopped);
	finish(stopped.ep, 2);
	peer_join(&stopped);
	weft_close(stopped.ep);
	peer_join(peer);
}

CLUSTER_MAIN
