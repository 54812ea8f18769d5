// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a device's connections share: its memory regions and its credits. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "../harness/test.h"
#include "fabric.h"

#define MAX_REGIONS DEBUG_DIR "max_regions"
#define REGION_IDLE_MS DEBUG_DIR "region_idle_ms"
#define MAX_LENT DEBUG_DIR "max_lent"

/* What an idle device keeps, and what a connection starts with. */
#define REGIONS_KEPT 8
#define CREDITS_FIRST 8

FIXTURE(pools)
{
	struct peer peer;
};

FIXTURE_SETUP(pools)
{
	NEED_NODE(1);
	allow_lanes(false);
}

static void limit_regions(struct peer *test)
{
	write_number(MAX_REGIONS, test->arg);
}

FIXTURE_TEARDOWN(pools)
{
	on_every_node(limit_regions, UINT32_MAX);
	write_number(REGION_IDLE_MS, 30000);
	write_number(MAX_LENT, 2048);
	allow_lanes(true);
	if (_metadata->exit_code)
		restore_rails();
	if (self->peer.pid && !_metadata->exit_code)
		peer_join(&self->peer);
	weft_close(self->peer.ep);
}

static struct peer *start(struct peer *peer, peer_fn *fn, uint64_t arg)
{
	peer_start(peer, open_ep(NULL), 1, fn, arg);
	return peer;
}

TEST_F(pools, one_region_on_each_node_is_enough)
{
	on_every_node(limit_regions, 1);
	large_all_to_all(start(&self->peer, large_all_to_all, 0));
	AWAIT(!device_number("regions_used"));
}

#define STALLED 12

/* Its sends are announced, and then the test stops it. */
static void send_and_stop(struct peer *test)
{
	exchange(test);
	for (int i = 0; i < STALLED; i++)
		post_send(test, LARGE, i);
	peer_sync_polling(test);
	finish(test->ep, STALLED);
}

/* The test's receives from @peer wait for a process that does not run. */
static struct peer *stall(struct peer *peer)
{
	exchange(start(peer, send_and_stop, 0));
	await_peek(peer, STALLED - 1, NULL);
	peer_stop(peer);
	for (int i = 0; i < STALLED; i++)
		post_recv(peer, LARGE, i);
	AWAIT(!weft_poll(peer->ep, NULL, 0) && device_number("regions_used"));
	return peer;
}

static void resume(struct peer *peer)
{
	peer_continue(peer);
	peer_sync(peer);
	finish(peer->ep, STALLED);
}

static void send_two(struct peer *test)
{
	send_one(test, MIB, 0);
	send_one(test, MIB, 1);
}

TEST_F(pools, a_stopped_sender_keeps_no_region)
{
	struct peer *stopped, other;

	write_number(MAX_REGIONS, 1);
	stopped = stall(&self->peer);
	recv_one(start(&other, send_two, 0), MIB, 0);
	AWAIT(!device_number("regions_used"));
	recv_one(&other, MIB, 1);
	peer_join(&other);
	weft_close(other.ep);
	check_quiet(stopped->ep);

	peer_kill(stopped);
	for (int i = 0; i < STALLED; i++)
		free(await_status(stopped->ep, -ECONNRESET).context);
}

/* Returns the most that were in use, until the stopped sender has none left. */
static long most_regions_used(void)
{
	uint64_t since = now_ms();
	long most = 0, used;

	while ((used = device_number("regions_used"))) {
		most = used > most ? used : most;
		check_hang(since, "the regions' return");
		sleep_ms(1);
	}
	return most;
}

TEST_F(pools, one_user_leaves_regions_for_the_next)
{
	struct peer *stopped;

	write_number(MAX_REGIONS, 4);
	stopped = stall(&self->peer);
	EXPECT_LE(most_regions_used(), 2);
	resume(stopped);
}

TEST_F(pools, idle_regions_are_given_back)
{
	large_all_to_all(start(&self->peer, large_all_to_all, 0));
	ASSERT_GT(device_number("regions"), REGIONS_KEPT);
	write_number(REGION_IDLE_MS, 0);
	AWAIT(device_number("regions") == REGIONS_KEPT);
}

/* More than the credits that these tests allow. */
#define BURST 40
#define BURST_LEN 300

/* Sends a burst whenever it is told to.  Its packets leave one by one. */
static void send_bursts(struct peer *test)
{
	while (peer_hear(test))
		for (int i = 0; i < BURST; i++)
			send_one(test, BURST_LEN, 0);
}

static void take_burst(struct peer *peer)
{
	peer_tell(peer, true);
	for (int i = 0; i < BURST; i++)
		recv_one(peer, BURST_LEN, 0);
}

/* The credits that this node has lent to @peer's. */
static int loan_of(const struct peer *peer)
{
	FILE *file = fopen(DEBUG_DIR "sessions", "re");
	int host, share, loan = 0;
	char line[256];

	CHECK(file);
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, "%*s %*s 10.0.0.%d ready credits %*d share %d",
			   &host, &share) == 2 &&
		    host == peer->node + 1)
			loan = share - CREDITS_FIRST;
	fclose(file);
	return loan;
}

static void keep_busy_until_loan(struct peer *peer, int loan)
{
	uint64_t since = now_ms();

	do {
		take_burst(peer);
		check_hang(since, "the loan");
	} while (loan_of(peer) != loan);
}

/* Credits then return so late that any sender runs out. */
static void delay_answers(int ms)
{
	shell("tc qdisc replace dev eth0 root handle 1: netem delay %dms", ms);
}

/* One borrower may have half of this, and each of two a third. */
#define BUDGET 12

TEST_F(pools, an_idle_peer_gives_its_credits_back)
{
	struct peer *peer = start(&self->peer, send_bursts, 0);

	write_number(MAX_LENT, BUDGET);
	delay_answers(200);
	keep_busy_until_loan(peer, BUDGET / 2);
	/* As when more peers come to borrow. */
	write_number(MAX_LENT, BUDGET / 2);
	keep_busy_until_loan(peer, BUDGET / 4);
	delay_answers(0);

	AWAIT(!loan_of(peer));
	AWAIT(!device_number("credits_lent"));
	peer_tell(peer, false);
}

TEST_F(pools, a_busy_peer_gets_the_credits_of_an_idle_one)
{
	struct peer *first = &self->peer, second;
	uint64_t since = now_ms();

	NEED_NODE(2);
	start(first, send_bursts, 0);
	peer_start(&second, first->ep, 2, send_bursts, 0);
	write_number(MAX_LENT, BUDGET);
	delay_answers(200);
	keep_busy_until_loan(first, BUDGET / 2);

	while (loan_of(first) != BUDGET / 3 || loan_of(&second) != BUDGET / 3) {
		take_burst(first);
		take_burst(&second);
		check_hang(since, "equal loans");
	}
	keep_busy_until_loan(&second, BUDGET / 2);
	EXPECT_EQ(loan_of(first), 0);
	delay_answers(0);
	peer_tell(first, false);
	peer_tell(&second, false);
	peer_join(&second);
}

CLUSTER_MAIN
