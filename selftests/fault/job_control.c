// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A job is limited, stopped, frozen and killed as a whole. */
#include "../rdma/fabric.h"
#include "../harness/cgroup.h"
#include "../harness/test.h"

#define BIG (2 * MIB + 5)

/* The job is on this node, and @other is its peer. */
FIXTURE(job)
{
	struct peer job;
	struct peer other;
};

LOCAL_AND_REMOTE(job);

FIXTURE_SETUP(job)
{
	NEED_NODE(variant->node);
	cgroup_create("weft-job");
}

FIXTURE_TEARDOWN_PARENT(job)
{
	cgroup_destroy("weft-job");
}

static void start_pair(FIXTURE_DATA(job) * self, int node, peer_fn *job,
		       peer_fn *other, uint32_t flags)
{
	peer_spawn(&self->job, 0, job, flags);
	cgroup_join("weft-job", self->job.pid);
	peer_spawn(&self->other, node, other, 0);
	peers_introduce(&self->job, &self->other);
}

static void meet(struct peer *test)
{
	peer_meet(test, open_ep(&(struct weft_attr){ .flags = test->arg }));
	exchange(test);
}

static void exchange_on_cue(struct peer *test)
{
	meet(test);
	peer_park(test);
	exchange(test);
}

TEST_F(job, freezes_when_idle)
{
	start_pair(self, variant->node, exchange_on_cue, exchange_on_cue, 0);
	peer_await_parked(&self->job);
	peer_await_parked(&self->other);
	cgroup_freeze("weft-job", true);
	peer_unpark(&self->other);
	cgroup_freeze("weft-job", false);
	peer_unpark(&self->job);
	peer_join(&self->job);
	peer_join(&self->other);
}

/* Both sides go on for as long as either's immediate data says to. */
static void swap_until_told(struct peer *test)
{
	struct weft_completion done;
	bool more;

	meet(test);
	peer_sync(test);
	do {
		more = !peer_has_told(test);
		post_recv(test, BIG, 1);
		post_numbered(test, BIG, 1, more);
		for (int i = 0; i < 2; i++) {
			done = finish(test->ep, 1);
			if (done.flags & WEFT_RECV && !done.data)
				more = false;
		}
	} while (more);
	peer_sync(test);
}

static void freeze_in_traffic(FIXTURE_DATA(job) * self, int node,
			      uint32_t flags)
{
	start_pair(self, node, swap_until_told, swap_until_told, flags);
	peer_sync(&self->job);
	peer_sync(&self->other);
	for (int i = 0; i < 12; i++) {
		sleep_ms(7 * i);
		cgroup_freeze("weft-job", true);
		cgroup_freeze("weft-job", false);
	}
	peer_sync(&self->job);
	peer_sync(&self->other);
	peer_join(&self->job);
	peer_join(&self->other);
}

TEST_F(job, freezes_when_busy)
{
	freeze_in_traffic(self, variant->node, 0);
}

TEST_F(job, freezes_with_kernel_polling)
{
	freeze_in_traffic(self, variant->node, WEFT_KERNEL_POLL);
}

static void post_both_ways(struct peer *test)
{
	post_recv(test, BIG, 1);
	post_send(test, BIG, 1);
}

static void post_and_park(struct peer *test)
{
	meet(test);
	post_both_ways(test);
	peer_park(test);
}

static void post_on_cue(struct peer *test)
{
	meet(test);
	peer_park(test);
	post_both_ways(test);
	peer_sync_polling(test);
}

TEST_F(job, a_frozen_jobs_peer_can_close)
{
	start_pair(self, variant->node, post_and_park, post_on_cue, 0);
	peer_await_parked(&self->job);
	peer_await_parked(&self->other);
	cgroup_freeze("weft-job", true);
	peer_unpark(&self->other);
	sleep_ms(100);
	peer_sync(&self->other);
	peer_join(&self->other);
	peer_kill(&self->job);
	on_every_node(await_nothing_left, 0);
}

/* Once the process is reaped, nothing of weft's may be left in its cgroup. */
TEST_F(job, leaves_its_cgroup_as_it_dies)
{
	start_pair(self, variant->node, post_on_cue, post_and_park, 0);
	peer_await_parked(&self->job);
	peer_await_parked(&self->other);
	if (variant->node)
		shell("cable 1 0 out && sleep 0.2");
	else
		peer_stop(&self->other);
	peer_unpark(&self->job);
	sleep_ms(100);
	peer_kill(&self->job);
	EXPECT_EQ(0, cgroup_number("weft-job", "cgroup.events", "populated"));
	if (variant->node)
		restore_rails();
	peer_kill(&self->other);
	on_every_node(await_nothing_left, 0);
}

static void open_at_the_thread_limit(struct peer *test)
{
	struct weft_ep *first, *second;

	cgroup_join("weft-job", 0);
	cgroup_set("weft-job", "pids.max", "2");
	first = open_ep(NULL);
	CHECK_EQ(weft_open(&second, NULL), -ENOSPC);
	weft_close(first);
	AWAIT(cgroup_number("weft-job", "pids.current", "") == 1);
	weft_close(open_ep(NULL));
}

TEST(workers_count_against_the_jobs_limit_on_threads)
{
	struct peer job;

	cgroup_create("weft-job");
	peer_spawn(&job, 0, open_at_the_thread_limit, 0);
	peer_join(&job);
	cgroup_destroy("weft-job");
}

CLUSTER_MAIN
