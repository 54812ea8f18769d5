// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Data connections, and what a large message costs on them in steady state. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../harness/test.h"
#include "fabric.h"

#define TAG 1
#define MEMLOCK (64 * MIB)

static char *new_buffer(size_t len)
{
	char *buf = malloc(len);

	CHECK(buf);
	pattern_fill(buf, len, TAG);
	return buf;
}

/* Returns each message, until it is told a length of 0. */
static void echo_large(struct peer *test)
{
	char *buf = new_buffer(4 * MIB);
	size_t len;

	while ((len = peer_hear(test))) {
		recv_into(test, buf, len, TAG);
		send_from(test, buf, len, TAG);
	}
	free(buf);
}

FIXTURE(data)
{
	struct peer peer;
	char *out;
	char *in;
};

static void round_trip(FIXTURE_DATA(data) * self, size_t len)
{
	peer_tell(&self->peer, len);
	send_from(&self->peer, self->out, len, TAG);
	memset(self->in, 0, len);
	recv_into(&self->peer, self->in, len, TAG);
	CHECK(!memcmp(self->in, self->out, len));
}

static void await_data_conns(FIXTURE_DATA(data) * self)
{
	AWAIT((round_trip(self, MIB / 2),
	       count_data_conns("in").frags && count_data_conns("out").frags));
}

FIXTURE_SETUP(data)
{
	NEED_NODE(1);
	self->out = new_buffer(4 * MIB);
	self->in = new_buffer(4 * MIB);
	peer_start(&self->peer, open_ep(NULL), 1, echo_large, 0);
	await_data_conns(self);
}

static void reset_parameters(struct peer *unused)
{
	set_parameter("rail_qps", 0);
	set_parameter("busy_poll_us", 100);
	write_number(DEBUG_DIR "poll_software", 0);
}

FIXTURE_TEARDOWN(data)
{
	on_every_node(reset_parameters, 0);
	if (_metadata->exit_code || !self->peer.pid)
		return;
	peer_tell(&self->peer, 0);
	peer_join(&self->peer);
	weft_close(self->peer.ep);
	free(self->out);
	free(self->in);
}

TEST_F(data, a_fragment_takes_two_locks_on_each_side)
{
	static const char *const directions[] = { "in", "out" };
	struct data_counts before[2], after;

	if (dma_bounces())
		SKIP(return,
			   "fragments wait for bounce buffers, under the lock");
	/* The send budget grows first, while the path's speed is unknown. */
	round_trip(self, 4 * MIB);
	for (int i = 0; i < 2; i++)
		before[i] = count_data_conns(directions[i]);
	for (int i = 0; i < 16; i++)
		round_trip(self, 128 * KIB);
	for (int i = 0; i < 2; i++) {
		after = count_data_conns(directions[i]);
		EXPECT_EQ(after.frags - before[i].frags, 16);
		/* A loan's timer, or a budget that has expired, adds a few. */
		EXPECT_LE(after.locks - before[i].locks, 2 * 16 + 8);
	}
}

TEST_F(data, a_buffer_that_is_reused_is_mapped_once)
{
	long maps;

	if (dma_bounces())
		SKIP(return, "no mapping is kept behind bounce buffers");
	round_trip(self, 2 * MIB);
	maps = device_number("dma_maps");
	ASSERT_GT(maps, 0);
	round_trip(self, 2 * MIB);
	round_trip(self, 300001);
	EXPECT_EQ(device_number("dma_maps"), maps);
}

TEST_F(data, fragments_spread_over_the_queue_pairs_of_a_rail)
{
	set_parameter("rail_qps", 3);
	AWAIT((round_trip(self, 3 * MIB),
	       count_data_conns("in").conns == 3 &&
		       !count_data_conns("in").idle));
}

TEST_F(data, they_end_with_their_rail_and_come_back)
{
	uint64_t direct = counter(self->peer.ep, "rdma.bytes_direct");

	peer_tell(&self->peer, 4 * MIB);
	send_from(&self->peer, self->out, 4 * MIB, TAG);
	post_recv(&self->peer, 4 * MIB, TAG);
	AWAIT(!weft_poll(self->peer.ep, NULL, 0) &&
	      counter(self->peer.ep, "rdma.bytes_direct") > direct + 4 * MIB);
	write_number(BREAK_FILE, 1);
	finish(self->peer.ep, 1);
	await_data_conns(self);
	EXPECT_EQ(count_data_conns("in").conns, 1);
	AWAIT(!device_number("regions_used"));
}

#define POLLED_ROUNDS 24
#define POLLED_LEN (200 * KIB)

static long worker_sleeps(void)
{
	char path[64];

	sprintf(path, "/proc/self/task/%d/status", find_worker());
	return read_number(path, "voluntary_ctxt_switches:");
}

static void spin_for(struct weft_ep *ep, int count)
{
	struct weft_completion done;
	uint64_t since = now_ms();

	while (count) {
		check_hang(since, "a completion");
		if (weft_poll(ep, &done, 1) < 1)
			continue;
		CHECK_EQ(done.status, 0);
		count--;
	}
}

/* On both sides: each receive is posted before the peer sends for it. */
static void ping_pong_polling(struct peer *other, char *bufs, int rounds)
{
	bool leads = other->pid;

	for (int i = 0; i < rounds; i++)
		CHECK_EQ(weft_recv(other->ep, other->id, bufs, POLLED_LEN, TAG,
				   NULL),
			 0);
	peer_sync(other);
	for (int i = 0; i < rounds; i++) {
		if (!leads)
			spin_for(other->ep, i ? 2 : 1);
		CHECK_EQ(weft_send(other->ep, other->id, bufs + POLLED_LEN,
				   POLLED_LEN, TAG, NULL),
			 0);
		if (leads)
			spin_for(other->ep, 2);
	}
	if (!leads)
		spin_for(other->ep, 1);
}

/* On both sides.  Returns the threads that were woken on this node. */
static long count_wakeups(struct peer *other)
{
	char *bufs = new_buffer(2 * POLLED_LEN);
	long before;

	write_number(DEBUG_DIR "poll_software", 1);
	/* Under emulation a poll alone can outlast the default. */
	set_parameter("busy_poll_us", 2000000);
	ping_pong_polling(other, bufs, 2);
	before = device_number("wakeups") + worker_sleeps();
	ping_pong_polling(other, bufs, POLLED_ROUNDS);
	before = device_number("wakeups") + worker_sleeps() - before;
	weft_arm(other->ep);
	free(bufs);
	return before;
}

static void report_wakeups(struct peer *test)
{
	peer_tell(test, count_wakeups(test));
}

/* An interrupt for each step would wake threads some eight times a round. */
TEST_F(data, programs_that_wait_wake_no_thread)
{
	struct peer peer;

	if (dma_bounces())
		SKIP(return, "a kernel worker fills the bounce buffers");
	peer_start(&peer, self->peer.ep, 1, report_wakeups, 0);
	EXPECT_LE(count_wakeups(&peer), POLLED_ROUNDS / 4);
	EXPECT_LE(peer_hear(&peer), POLLED_ROUNDS / 4);
	peer_join(&peer);
}

#define STREAM_ENDPOINTS 8

static void stream_as_another_user(struct peer *test)
{
	struct peer views[STREAM_ENDPOINTS];

	become_user(USER, MEMLOCK);
	for (int i = 0; i < STREAM_ENDPOINTS; i++) {
		views[i] = *test;
		peer_meet(&views[i], open_ep(NULL));
		if (test->node)
			post_send(&views[i], 2 * MIB, TAG);
		else
			post_recv(&views[i], 2 * MIB, TAG);
	}
	for (int i = 0; i < STREAM_ENDPOINTS; i++)
		finish(views[i].ep, 1);
}

/* The other user has asked for all its bytes before the test asks for any. */
TEST_F(data, users_take_turns_to_write)
{
	struct peer streams[2];
	uint64_t before;

	if (dma_bounces())
		SKIP(return, "the other user is left with few regions");
	peer_tell(&self->peer, MIB / 4);
	send_from(&self->peer, self->out, MIB / 4, TAG);
	await_peek(&self->peer, TAG, NULL);
	slow_down(1, 0, "100mbit");
	before = rail(0).bytes_received;
	for (int i = 0; i < 2; i++)
		peer_spawn(&streams[i], i, stream_as_another_user, 0);
	for (int i = 0; i < STREAM_ENDPOINTS; i++)
		peers_introduce(&streams[0], &streams[1]);
	AWAIT(device_number("regions_used") >= 3 * STREAM_ENDPOINTS / 2);
	recv_into(&self->peer, self->in, MIB / 4, TAG);
	EXPECT_LT(rail(0).bytes_received - before,
		  STREAM_ENDPOINTS * 3 * MIB / 2);
	restore_peer_rails();
	for (int i = 0; i < 2; i++)
		peer_join(&streams[i]);
}

CLUSTER_MAIN
