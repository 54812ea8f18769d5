// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a message and a peer cost, in counts that no clock affects. */
#include <sys/syscall.h>

#include "../harness/test.h"

ON_BOTH_LINKS(counts);

#define MESSAGES 10000

/* With no call to the C library that could make a system call. */
static void spin_for(struct weft_ep *ep, uint32_t flag)
{
	struct weft_completion done;

	do
		while (!weft_poll(ep, &done, 1))
			;
	while (!(done.flags & flag));
}

#define BURST 100

/* Bursts, so that a host with few cores to spare still gets through them. */
static void bounce(struct peer *peer, int bursts, bool first)
{
	uint64_t in[BURST], out;

	while (bursts--) {
		for (int i = 0; i < BURST; i++)
			CHECK_EQ(weft_recv(peer->ep, peer->id, &in[i], 8, 1,
					   NULL),
				 0);
		for (int i = 0; !first && i < BURST; i++)
			spin_for(peer->ep, WEFT_RECV);
		for (out = 0; out < BURST; out++)
			CHECK_EQ(weft_inject(peer->ep, peer->id, &out, 8, 1),
				 0);
		for (int i = 0; first && i < BURST; i++)
			spin_for(peer->ep, WEFT_RECV);
		for (int i = 0; i < BURST; i++)
			CHECK_EQ(in[i], i);
	}
}

/* The guest's clock may be out of the vDSO's reach; real ones are not. */
static void bounce_with_no_system_call(struct peer *test)
{
	static const int allowed[] = { SYS_exit_group, SYS_clock_gettime, -1 };

	bounce(test, 3, false);
	allow_only_syscalls(allowed);
	bounce(test, MESSAGES / BURST, false);
	/* Under make coverage, _exit() writes files. */
	syscall(SYS_exit_group, 0);
}

TEST(small_local_messages_make_no_system_call)
{
	struct peer peer;

	peer_start(&peer, open_ep(NULL), 0, bounce_with_no_system_call, 0);
	bounce(&peer, 3 + MESSAGES / BURST, true);
	peer_join(&peer);
	weft_close(peer.ep);
}

static void send_large(struct peer *test)
{
	send_one(test, 4 * MIB, 1);
	CHECK_LE(counter(test->ep, "rdma.bytes_copied"), KIB);
	CHECK_EQ(counter(test->ep, "local.bytes_copied"), 0);
	CHECK_EQ(counter(test->ep,
			 test->node ? "rdma.bytes_sent" : "local.bytes_sent"),
		 4 * MIB);
	CHECK_EQ(counter(test->ep, test->node ? "local.messages_sent" :
						"rdma.messages_sent"),
		 0);
}

TEST_F(counts, one_copy_locally_and_none_remotely)
{
	uint64_t copied = counter(NULL, "local.bytes_copied");
	struct peer *peer = START(send_large, 0);
	size_t remote = variant->node ? 4 * MIB : 0;

	recv_one(peer, 4 * MIB, 1);
	ASSERT_EQ(4 * MIB - remote,
		  counter(NULL, "local.bytes_copied") - copied);
	ASSERT_EQ(4 * MIB - remote, counter(peer->ep, "local.bytes_received"));
	ASSERT_EQ(remote, counter(peer->ep, "rdma.bytes_received"));
	ASSERT_EQ(remote, counter(peer->ep, "rdma.bytes_direct"));
	ASSERT_LE(counter(peer->ep, "rdma.bytes_copied"), KIB);
}

static void post_and_sleep(struct peer *test)
{
	uint64_t before;

	exchange(test);
	before = counter(test->ep, "doorbells");
	post_recv(test, 4 * MIB, 1);
	peer_park(test);
	finish(test->ep, 1);
	CHECK_EQ(counter(test->ep, "doorbells"), before);
}

static bool has_copied(uint64_t since, size_t len)
{
	return counter(NULL, "local.bytes_copied") - since >= len;
}

/* That call, and the wake-up of a worker in it, are all that is not hidden. */
TEST(a_hidden_local_transfer_costs_one_system_call)
{
	uint64_t before, copied;
	struct peer peer;

	peer_start(&peer, open_ep(NULL), 0, post_and_sleep, 0);
	exchange(&peer);
	peer_await_parked(&peer);
	before = counter(peer.ep, "doorbells");
	copied = counter(NULL, "local.bytes_copied");
	post_send(&peer, 4 * MIB, 1);
	AWAIT(has_copied(copied, 4 * MIB));
	finish(peer.ep, 1);
	EXPECT_EQ(1, counter(peer.ep, "doorbells") - before);
	peer_unpark(&peer);
	peer_join(&peer);
	weft_close(peer.ep);
}

static void send_when_told(struct peer *test)
{
	while (peer_hear(test))
		send_one(test, 4 * MIB, 1);
}

TEST(channel_is_busy_only_during_a_remote_transfer)
{
	struct weft_ep *ep = open_ep(NULL);
	struct weft_completion done;
	uint64_t most = 0, since = now_ms();
	struct peer peer;

	NEED_NODE(1);
	peer_start(&peer, ep, 1, send_when_told, 0);
	while (!most) {
		post_recv(&peer, 4 * MIB, 1);
		ASSERT_EQ(0, counter(ep, "rdma.busy_channels"));
		peer_tell(&peer, true);
		while (!weft_wait(ep, &done, 1, 1)) {
			most |= counter(ep, "rdma.busy_channels");
			check_hang(since, "a busy channel");
		}
		settle(&done);
		AWAIT(!counter(ep, "rdma.busy_channels"));
	}
	ASSERT_EQ(1, most);
	peer_tell(&peer, false);
	peer_join(&peer);
}

#define BATCH 50

static void recv_batch(struct peer *test)
{
	exchange(test);
	peer_sync(test);
	for (int i = 0; i < BATCH; i++)
		recv_one(test, SMALL, 1);
}

TEST_F(counts, batch_rings_the_doorbell_once)
{
	struct peer *peer = START(recv_batch, 0);
	uint64_t before;

	exchange(peer);
	before = counter(peer->ep, "doorbells");
	for (int i = BATCH; i--;)
		post_sendmsg(peer, SMALL, (struct weft_msg){ .tag = 1 },
			     i ? WEFT_MORE : 0);
	ASSERT_LE(counter(peer->ep, "doorbells") - before, 1);
	peer_sync(peer);
	finish(peer->ep, BATCH);
}

TEST(all_peers_on_a_node_share_one_session)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer peers[8];
	uint64_t sessions = 0;

	NEED_NODE(1);
	for (int i = 0; i < ARRAY_SIZE(peers); i++) {
		peer_start(&peers[i], i % 2 ? ep : open_ep(NULL), 1, exchange,
			   0);
		exchange(&peers[i]);
		sessions = sessions ?: counter(NULL, "rdma.sessions");
		ASSERT_GT(sessions, 0);
		ASSERT_EQ(sessions, counter(NULL, "rdma.sessions"));
	}
}

CLUSTER_MAIN
