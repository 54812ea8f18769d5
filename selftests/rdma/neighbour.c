// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A job that its cgroup holds up shares the nodes' connection with the test,
 * which is another user's.  The job is held up for as long as the test likes,
 * so a wait for it on any shared path hangs the test or breaks the connection.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "../harness/cgroup.h"
#include "../harness/test.h"
#include "fabric.h"

#define GROUP "weft-neighbour"
#define MEMLOCK (64 * MIB)
#define PING_TAG 1

FIXTURE(neighbour)
{
	struct peer echo;
	uint64_t reconnects;
};

static void echo(struct peer *test)
{
	uint64_t len;

	for (;;) {
		recv_into(test, &len, sizeof(len), PING_TAG);
		if (!len)
			return;
		send_one(test, len, PING_TAG);
	}
}

static void ping(struct peer *peer, uint64_t len)
{
	send_from(peer, &len, sizeof(len), PING_TAG);
	if (len)
		recv_one(peer, len, PING_TAG);
}

FIXTURE_SETUP(neighbour)
{
	NEED_NODE(1);
	cgroup_create(GROUP);
	peer_start(&self->echo, open_ep(NULL), 1, echo, 0);
	ping(&self->echo, SMALL);
	await_rails();
	self->reconnects = counter(NULL, "rdma.reconnects");
}

FIXTURE_TEARDOWN(neighbour)
{
	cgroup_set(GROUP, "cpu.max", "max");
	cgroup_destroy(GROUP);
	if (_metadata->exit_code)
		return;
	ping(&self->echo, LARGE);
	CHECK_EQ(counter(NULL, "rdma.reconnects"), self->reconnects);
	ping(&self->echo, 0);
	peer_join(&self->echo);
	weft_close(self->echo.ep);
}

/* The first call of a job, on this node, and of its partner on the other. */
static void job_begin(struct peer *test)
{
	if (!test->node)
		cgroup_join(GROUP, 0);
	become_user(USER, MEMLOCK);
	peer_meet(test, open_ep(NULL));
	exchange(test);
	peer_sync(test);
}

static void job_start(struct peer *job, peer_fn *job_fn, struct peer *partner,
		      peer_fn *partner_fn)
{
	peer_spawn(job, 0, job_fn, 0);
	peer_spawn(partner, 1, partner_fn, 0);
	peers_introduce(job, partner);
	peer_sync(job);
	peer_sync(partner);
}

#define SENDERS 48
#define LONG_LEN 60000
#define SHORT_LEN 8000
#define SHORT_COUNT 7
/* The job is sure to be charged this, even if no long message goes ahead. */
#define FLOOD_BYTES (SENDERS * SHORT_COUNT * SHORT_LEN / 2)

/* The kernel must find memory for nearly all of this, at the job's expense. */
static void send_flood(struct peer *test)
{
	struct peer views[SENDERS];

	job_begin(test);
	peer_sync(test);
	for (int i = 0; i < SENDERS; i++) {
		struct peer *view = &views[i];

		view->ep = open_ep(&(struct weft_attr){ .share_rx = test->ep });
		CHECK_EQ(weft_peer_add(view->ep, &test->addr, &view->id), 0);
		post_send(view, LONG_LEN, 0);
		for (int j = 0; j < SHORT_COUNT; j++)
			post_send(view, SHORT_LEN, 0);
	}
	for (int i = 0; i < SENDERS; i++)
		finish(views[i].ep, 1 + SHORT_COUNT);
}

static void receive_flood_late(struct peer *test)
{
	/* With no swap, reclaim cannot bring the job below this. */
	void *ballast = malloc(8 * MIB);

	job_begin(test);
	pattern_fill(ballast, 8 * MIB, 0);
	peer_park(test);
	for (int i = 0; i < SENDERS * (1 + SHORT_COUNT); i++) {
		post_recv_any(test->ep, LONG_LEN, 0);
		finish(test->ep, 1);
	}
	free(ballast);
}

static long job_memory(void)
{
	return cgroup_number(GROUP, "memory.current", "");
}

/* @percent of what the job uses is written to @limit. */
static void ping_beside_a_flood(struct peer *echo, const char *limit,
				int percent)
{
	struct peer job, partner;
	uint64_t since;
	char text[32];
	long before;

	job_start(&job, receive_flood_late, &partner, send_flood);
	peer_await_parked(&job);
	peer_stop(&job);
	sprintf(text, "%ld", job_memory() / 100 * percent);
	cgroup_set(GROUP, limit, text);
	before = job_memory();
	peer_sync(&partner);
	for (since = now_ms(); job_memory() - before < FLOOD_BYTES;
	     check_hang(since, "the flood"))
		ping(echo, SMALL);
	ping(echo, LARGE);

	cgroup_set(GROUP, limit, "max");
	CHECK_EQ(cgroup_number(GROUP, "memory.events", "oom_kill"), 0);
	peer_continue(&job);
	peer_unpark(&job);
	peer_join(&partner);
	peer_join(&job);
}

TEST_F(neighbour, over_memory_high)
{
	ping_beside_a_flood(&self->echo, "memory.high", 10);
}

TEST_F(neighbour, at_memory_max)
{
	ping_beside_a_flood(&self->echo, "memory.max", 101);
}

#define TRANSFERS 8
#define TRANSFER_LEN MIB

static void post_transfers(struct peer *peer)
{
	for (int i = 0; i < TRANSFERS; i++) {
		post_recv(peer, TRANSFER_LEN, 0);
		post_send(peer, TRANSFER_LEN, 0);
	}
}

static void freeze_with_transfers(struct peer *test)
{
	job_begin(test);
	post_transfers(test);
	peer_park(test);
	for (int i = 0; i < 2 * TRANSFERS; i++)
		free(await_status(test->ep, -ECONNRESET).context);
}

static void ask_a_frozen_job(struct peer *test)
{
	job_begin(test);
	peer_sync(test);
	post_transfers(test);
	AWAIT(!weft_poll(test->ep, NULL, 0) &&
	      counter(test->ep, "rdma.busy_channels"));
	peer_park(test);
	weft_close(test->ep);
	test->ep = NULL;
	AWAIT(!counter(NULL, "rdma.busy_channels"));
	peer_sync(test);
}

TEST_F(neighbour, frozen)
{
	struct peer job, partner;

	job_start(&job, freeze_with_transfers, &partner, ask_a_frozen_job);
	peer_await_parked(&job);
	cgroup_freeze(GROUP, true);
	peer_sync(&partner);
	peer_await_parked(&partner);
	/* The partner's windows wait for the job, and others pass them. */
	AWAIT(counter(NULL, "rdma.busy_channels"));
	ping(&self->echo, SMALL);
	ping(&self->echo, 4 * MIB);
	peer_unpark(&partner);
	peer_sync(&partner);
	peer_join(&partner);
	ping(&self->echo, LARGE);

	cgroup_freeze(GROUP, false);
	peer_unpark(&job);
	peer_join(&job);
}

#define JOBS 4
#define SPINNERS 8
#define ROUNDS 6

static void exchange_for_ever(struct peer *test)
{
	CHECK_SYS(setpriority(PRIO_PROCESS, 0, 19));
	job_begin(test);
	for (;;) {
		for (int i = 0; i < 8; i++) {
			post_recv(test, i ? 300 : LONG_LEN, i);
			post_send(test, i ? 300 : LONG_LEN, i);
		}
		finish(test->ep, 16);
	}
}

static void spin_for_ever(struct peer *test)
{
	cgroup_join(GROUP, 0);
	peer_sync(test);
	for (;;)
		;
}

static void each_peer(struct peer *peers, int count, void (*fn)(struct peer *))
{
	for (int i = 0; i < count; i++)
		fn(&peers[i]);
}

static long throttled(void)
{
	return cgroup_number(GROUP, "cpu.stat", "nr_throttled");
}

/*
 * The limit stops each of the job's threads wherever it is.  Then it is cut to
 * a thousandth of a CPU, which spinners use up, so they stay there for minutes.
 */
TEST_F(neighbour, throttled)
{
	struct peer jobs[JOBS], partners[JOBS], spinners[SPINNERS];

	for (int i = 0; i < SPINNERS; i++) {
		peer_spawn(&spinners[i], 0, spin_for_ever, 0);
		peer_sync(&spinners[i]);
		peer_stop(&spinners[i]);
	}
	for (int i = 0; i < JOBS; i++)
		job_start(&jobs[i], exchange_for_ever, &partners[i],
			  exchange_for_ever);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t bytes = all_rails_bytes();
		long before = throttled();

		AWAIT(all_rails_bytes() - bytes > 2 * LONG_LEN);
		cgroup_set(GROUP, "cpu.max", "1000 20000");
		AWAIT(throttled() > before);
		cgroup_set(GROUP, "cpu.max", "1000 1000000");
		each_peer(spinners, SPINNERS, peer_continue);
		for (int i = 0; i < 10; i++)
			ping(&self->echo, SMALL);
		ping(&self->echo, LARGE);
		cgroup_set(GROUP, "cpu.max", "max");
		each_peer(spinners, SPINNERS, peer_stop);
	}
	each_peer(spinners, SPINNERS, peer_kill);
	each_peer(partners, JOBS, peer_stop);
	each_peer(jobs, JOBS, peer_kill);
	each_peer(partners, JOBS, peer_kill);
}

CLUSTER_MAIN
