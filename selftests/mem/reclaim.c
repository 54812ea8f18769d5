// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Idle pins give way when memory is short, in a cgroup and on the node. */
#include <sys/mman.h>
#include <weft/mem.h>

#include "../rdma/fabric.h"
#include "../rma/target.h"
#include "../harness/cgroup.h"
#include "../harness/test.h"

#define JOB "reclaim"
#define HUGE_PAGES "/proc/sys/vm/nr_hugepages"

FIXTURE(reclaim)
{
	struct peer job, partner;
};

FIXTURE_SETUP(reclaim)
{
	shell("modprobe zram && echo 1G >/sys/block/zram0/disksize && "
	      "mkswap -q /dev/zram0 && swapon /dev/zram0");
	cgroup_create(JOB);
}

FIXTURE_TEARDOWN_PARENT(reclaim)
{
	write_text(HUGE_PAGES, "0");
	cgroup_destroy(JOB);
	shell("swapoff /dev/zram0 && echo 1 >/sys/block/zram0/reset");
}

/* Pages of one repeated byte cost zram neither time nor memory. */
static void fill_part(char *part, int number)
{
	memset(part, number + 1, MIB);
}

static void check_part(const char *part, int number)
{
	for (size_t at = 0; at < MIB; at += PAGE)
		CHECK_EQ(part[at], (char)(number + 1));
}

/* The job is moved to its cgroup only after it has opened its endpoint. */
static char *job_begin(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	peer_park(test);
	return map_pages(test->arg * MIB);
}

static void send_parts(struct peer *test)
{
	char *buf = job_begin(test);

	for (int i = 0; i < test->arg; i++) {
		fill_part(buf + i * MIB, i);
		send_from(test, buf + i * MIB, MIB, i);
	}
}

static void recv_parts(struct peer *test)
{
	char *buf = map_pages(MIB);

	peer_meet(test, open_ep(NULL));
	for (int i = 0; i < test->arg; i++) {
		recv_into(test, buf, MIB, i);
		check_part(buf, i);
	}
}

/* All its pins are made by the partner, which is in another cgroup. */
static void expose_parts(struct peer *test)
{
	char *buf = job_begin(test);
	uint64_t key;

	CHECK_EQ(weft_register(test->ep, buf, test->arg * MIB, WEFT_GET, &key),
		 0);
	for (int i = 0; i < test->arg; i++) {
		fill_part(buf + i * MIB, i);
		send_from(test, &key, sizeof(key), i);
		recv_one(test, 0, i);
	}
}

static void get_parts(struct peer *test)
{
	char *buf = map_pages(MIB);
	uint64_t key;

	peer_meet(test, open_ep(NULL));
	for (int i = 0; i < test->arg; i++) {
		recv_into(test, &key, sizeof(key), i);
		CHECK_EQ(weft_get(test->ep, test->id, buf, MIB, key, i * MIB,
				  NULL),
			 0);
		await_status(test->ep, 0);
		check_part(buf, i);
		send_one(test, 0, i);
	}
}

static void run_job(struct peer *job, struct peer *partner, const char *limit)
{
	long swapped = read_number("/proc/vmstat", "pgsteal_anon");

	peers_introduce(job, partner);
	peer_await_parked(job);
	if (limit) {
		cgroup_set(JOB, "memory.max", limit);
		cgroup_join(JOB, job->pid);
	}
	peer_unpark(job);
	peer_join(job);
	peer_join(partner);
	CHECK(read_number("/proc/vmstat", "pgsteal_anon") > swapped);
}

TEST_F(reclaim, a_cgroup_sends_more_than_its_limit)
{
	/* The emulated wire is slow. */
	bool full = is_full_run();

	NEED_NODE(1);
	peer_spawn(&self->job, 0, send_parts, full ? 80 : 32);
	peer_spawn(&self->partner, 1, recv_parts, full ? 80 : 32);
	run_job(&self->job, &self->partner, full ? "64M" : "24M");
}

TEST_F(reclaim, pins_that_a_peer_made_belong_to_the_cgroup)
{
	peer_spawn(&self->job, 0, expose_parts, 80);
	peer_spawn(&self->partner, 0, get_parts, 80);
	run_job(&self->job, &self->partner, "64M");
}

/* Unused huge pages take the node's other memory at no cost in time. */
TEST_F(reclaim, a_job_moves_more_than_the_node_has_left)
{
	long left_mib = read_number("/proc/meminfo", "MemAvailable:") / KIB;

	peer_spawn(&self->job, 0, expose_parts, 240);
	peer_spawn(&self->partner, 0, get_parts, 240);
	shell("echo %ld >" HUGE_PAGES, (left_mib - 128) / 2);
	run_job(&self->job, &self->partner, NULL);
}

static void pin_and_idle(struct peer *test)
{
	struct weft_ep *ep = open_ep(NULL);

	cgroup_join(JOB, 0);
	CHECK_EQ(weft_pin(ep, map_pages(8 * MIB), 8 * MIB), 0);
	peer_park(test);
	CHECK_EQ(counter(ep, "pinned.bytes"), 0);
}

TEST_F(reclaim, a_cgroup_takes_back_only_its_own_pins)
{
	struct weft_ep *ep = open_ep(NULL);

	/* A fork would empty the cache. */
	peer_spawn(&self->job, 0, pin_and_idle, 0);
	ASSERT_EQ(0, weft_pin(ep, map_pages(8 * MIB), 8 * MIB));
	peer_await_parked(&self->job);
	/* It fails once nothing more can be reclaimed. */
	shell("echo 1G 2>&- >" CGROUP_PREFIX JOB "/memory.reclaim || true");
	peer_unpark(&self->job);
	peer_join(&self->job);
	/* Any change to the mapping, as by khugepaged, drops a pin or two. */
	ASSERT_LE(4 * MIB, counter(ep, "pinned.bytes"));
}

CLUSTER_MAIN
