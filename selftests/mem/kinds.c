// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory by kind, on the machine that has every kind. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <weft/mem.h>

#include "../rma/target.h"
#include "../harness/test.h"

#define SIZE (4 * MIB)
#define MPOL_BIND 2

static void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK_SYS(sched_setaffinity(0, sizeof(set), &set));
}

static void check_place(const void *buf, size_t len, const char *name)
{
	struct weft_memory memory;

	CHECK_EQ(weft_mem_where(buf, len, &memory), 0);
	if (strcmp(memory.name, name))
		fail("the buffer is in %s, not %s", memory.name, name);
}

static char *take(const char *kind, size_t size, uint32_t flags,
		  const char *name)
{
	void *buf;

	if (weft_mem_alloc(&buf, size, kind, flags))
		fail("%s", weft_error_detail());
	check_zero(buf, size < MIB ? size : MIB);
	memset(buf, 1, size < MIB ? size : MIB);
	check_place(buf, size, name);
	return buf;
}

static void check_refusal(const char *kind, size_t size, int error,
			  const char *text)
{
	void *buf;

	CHECK_EQ(weft_mem_alloc(&buf, size, kind, WEFT_MEM_REQUIRE), error);
	if (!strstr(weft_error_detail(), text))
		fail("no '%s' in: %s", text, weft_error_detail());
}

FIXTURE(hbm)
{
	struct peer peer;
};

FIXTURE_SETUP(hbm)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(hbm)
{
}

/* The fast nodes are numbered against the order of their CPUs. */
TEST_F(hbm, each_kind_is_the_nearest)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		run_on(cpu);
		take("default", SIZE, 0, cpu ? "node1" : "node0");
		take("high-bandwidth", SIZE, 0, cpu ? "node2" : "node3");
		take("high-capacity", SIZE, WEFT_MEM_REQUIRE, "node4");
		take("high-capacity", SIZE, 0, cpu ? "node1" : "node4");
	}
}

TEST_F(hbm, a_full_memory_gives_way_or_says_so)
{
	run_on(0);
	take("high-bandwidth", 90 * MIB, 0, "node3");
	take("high-bandwidth", 50 * MIB, 0, "dax0.0");
	take("high-bandwidth", 50 * MIB, 0, "dax0.1");
	take("high-bandwidth", 50 * MIB, 0, "node0");
	take("high-bandwidth", 50 * MIB, WEFT_MEM_REQUIRE, "node2");
	check_refusal("node3", 50 * MIB, -ENOMEM, "52428800");
	check_refusal(
		"dax0.1", 50 * MIB, -ENOMEM,
		"14680064 bytes free in one piece, and 52428800 are needed");
}

static void claim_as_a_user(struct peer *test)
{
	become_user(USER, 8 * MIB);
	check_refusal("dax0.0", PAGE, -EACCES, "/dev/dax0.0");
	take("dax0.1", SIZE, WEFT_MEM_REQUIRE, "dax0.1");
	/* A child that outlives it does not keep the claim. */
	if (!fork()) {
		close(test->line);
		sleep_ms(10000);
		_exit(0);
	}
	peer_sync(test);
}

TEST_F(hbm, a_device_has_one_process_at_a_time)
{
	char *first, *second;

	peer_spawn(&self->peer, 0, claim_as_a_user, 0);
	peer_sync(&self->peer);
	check_refusal("dax0.1", PAGE, -EBUSY, "another process");
	peer_kill(&self->peer);
	first = take("dax0.1", SIZE, WEFT_MEM_REQUIRE, "dax0.1");
	second = take("dax0.1", PAGE, WEFT_MEM_REQUIRE, "dax0.1");
	ASSERT_EQ(0, weft_mem_free(first));
	ASSERT_EQ(first, take("dax0.1", SIZE, WEFT_MEM_REQUIRE, "dax0.1"));
	ASSERT_EQ(first + SIZE, second);
}

TEST_F(hbm, persistent_memory_is_left_alone)
{
	ASSERT_EQ(0, system("selftests/mem/persistent"));
	ASSERT_EQ(8, weft_mem_list(NULL, 0));
	check_refusal("dax1.0", PAGE, -ENOENT, "dax1.0");
}

#define MOVED (300 * KIB)

static const char *const places[] = { "node3", "node6", "dax0.0" };

static void use_each(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(places); i++) {
		recv_one(test, MOVED, 1);
		send_one(test, MOVED, 2);
		CHECK_EQ(put_pattern(test, peer_hear(test), 0, MOVED, 3), 0);
		peer_sync(test);
	}
}

/* node6 is movable: a long-term pin would take the pages away from it. */
TEST_F(hbm, data_stays_where_it_was_asked_for)
{
	struct peer *peer = &self->peer;

	for (int node = 0; node < 2; node++) {
		peer_start(peer, open_ep(NULL), node, use_each, 0);
		for (int i = 0; i < ARRAY_SIZE(places); i++) {
			char *buf = take(places[i], MOVED, WEFT_MEM_REQUIRE,
					 places[i]);

			pattern_fill(buf, MOVED, 1);
			send_from(peer, buf, MOVED, 1);
			recv_into(peer, buf, MOVED, 2);
			pattern_check(buf, MOVED, 2);
			expose(peer, buf, MOVED, WEFT_PUT);
			peer_sync(peer);
			pattern_check(buf, MOVED, 3);
			check_place(buf, MOVED, places[i]);
			ASSERT_EQ(0, weft_mem_free(buf));
		}
		ASSERT_EQ(0, counter(peer->ep, "rdma.bytes_copied"));
		peer_join(peer);
	}
}

TEST_F(hbm, a_process_bound_to_a_node_without_cpus)
{
	for (int node = 0; node < 2; node++) {
		unsigned long mask = node ? 1 << 6 : 1 << 2;

		ASSERT_EQ(0, syscall(SYS_set_mempolicy, MPOL_BIND, &mask, 8));
		peer_start(&self->peer, open_ep(NULL), node, exchange, 0);
		exchange(&self->peer);
		peer_join(&self->peer);
	}
}

CLUSTER_MAIN
