// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A context's worker: its polling of the submission ring, and its CPUs. */
#include <sched.h>

#include "../harness/cgroup.h"
#include "../harness/test.h"

ON_BOTH_LINKS(sqpoll);

#define MESSAGES 40

static const struct weft_attr polled = { .flags = WEFT_KERNEL_POLL };

static void answer(struct peer *test)
{
	exchange(test);
	for (int i = 0; i < MESSAGES; i++)
		recv_one(test, LARGE, i);
	recv_one(test, SMALL, 0);
}

static bool sleeps(pid_t task)
{
	char path[64], is_idle[96];
	long before;

	snprintf(path, sizeof(path), "/proc/%d/status", task);
	snprintf(is_idle, sizeof(is_idle), "grep -q '^State:.S' %s", path);
	before = read_number(path, "voluntary_ctxt_switches:");
	sleep_ms(50);
	return !system(is_idle) &&
	       read_number(path, "voluntary_ctxt_switches:") == before;
}

TEST_F(sqpoll, saves_the_doorbell_and_sleeps_when_idle)
{
	struct peer *peer = START_WITH(&polled, answer, 0);
	uint64_t before;

	exchange(peer);
	before = counter(peer->ep, "doorbells");
	for (int i = 0; i < MESSAGES; i++)
		post_send(peer, LARGE, i);
	/*
	 * It may have slept just before, or if the host held this process up.
	 */
	EXPECT_LE(counter(peer->ep, "doorbells") - before, MESSAGES / 8);
	finish(peer->ep, MESSAGES);

	AWAIT(sleeps(find_worker()));
	send_one(peer, SMALL, 0);
}

/* With SCHED_FIFO, the caller then keeps @task from running. */
static void share_cpu(pid_t task)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(sched_getcpu(), &set);
	CHECK_SYS(sched_setaffinity(0, sizeof(set), &set));
	CHECK_SYS(sched_setaffinity(task, sizeof(set), &set));
}

static void set_policy(int policy)
{
	struct sched_param param = { sched_get_priority_min(policy) };

	CHECK_SYS(sched_setscheduler(0, policy, &param));
}

TEST_F(sqpoll, is_woken_once_however_late_it_runs)
{
	struct peer *peer = START_WITH(&polled, answer, 0);
	pid_t worker = find_worker();
	uint64_t before;

	exchange(peer);
	share_cpu(worker);
	AWAIT(sleeps(worker));
	before = counter(peer->ep, "doorbells");
	set_policy(SCHED_FIFO);
	for (int i = 0; i < MESSAGES; i++)
		post_send(peer, LARGE, i);
	set_policy(SCHED_OTHER);
	EXPECT_EQ(1, counter(peer->ep, "doorbells") - before);
	finish(peer->ep, MESSAGES);
	send_one(peer, SMALL, 0);
}

static void send_and_exit(struct peer *test)
{
	struct peer view = *test;

	peer_meet(&view, open_ep(&polled));
	exchange(&view);
	for (int i = 0; i < MESSAGES; i++)
		post_send(&view, SMALL, i);
	finish(view.ep, MESSAGES);
	weft_close(view.ep);
}

TEST_F(sqpoll, what_was_sent_outlasts_the_endpoint)
{
	struct peer *peer = SPAWN(send_and_exit, 0);

	peer_meet(peer, open_ep(NULL));
	exchange(peer);
	for (int i = 0; i < MESSAGES; i++)
		recv_one(peer, SMALL, i);
}

static void poll_in_a_cpuset(struct peer *test)
{
	char path[64];
	cpu_set_t one = {};

	cgroup_join("polled", 0);
	CPU_SET(1, &one);
	CHECK_SYS(sched_setaffinity(0, sizeof(one), &one));
	become_user(USER, 8 << 20);
	open_ep(&polled);
	snprintf(path, sizeof(path), "/proc/%d/status", find_worker());
	CHECK_EQ(read_number(path, "Cpus_allowed:"), test->arg);
}

static void check_workers_cpus(const char *cpuset, uint64_t mask)
{
	struct peer job;

	cgroup_create("polled");
	cgroup_set("polled", "cpuset.cpus", cpuset);
	peer_spawn(&job, 0, poll_in_a_cpuset, mask);
	peer_join(&job);
	cgroup_destroy("polled");
}

TEST(the_worker_has_the_jobs_cpus_and_not_only_the_ranks)
{
	check_workers_cpus("1", 2);
	check_workers_cpus("0-1", 3);
}

CLUSTER_MAIN
