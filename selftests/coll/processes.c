// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Collectives among processes on two nodes, with and without the aggregator. */
#include <malloc.h>
#include <sys/syscall.h>

#include "../harness/test.h"
#include "team_cases.h"

/* Both nodes see this folder. */
#define ADDRESS_FILE "build/aggregator.address"
#define OFFLOAD "aggregator:" ADDRESS_FILE

typedef void member_fn(struct member *member);

struct order {
	ptrdiff_t fn;
	uint32_t rank, size;
	size_t large;
	bool offload;
};

FIXTURE(group)
{
	struct peer members[MAX_MEMBERS];
	uint32_t size;
	pid_t aggregator;
};

FIXTURE_SETUP(group)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(group)
{
	if (self->aggregator)
		kill(self->aggregator, SIGKILL);
	unlink(ADDRESS_FILE);
}

enum {
	MEETING = 1,
	FINISHED
};

static struct peer *the_test;

static void meet(struct member *member)
{
	peer_tell(the_test, MEETING);
	peer_hear(the_test);
}

static void take_part(struct peer *test)
{
	struct member member = { .ep = open_ep(NULL), .meet = meet };
	struct weft_addr addrs[MAX_MEMBERS];
	struct order order;

	the_test = test;
	test->ep = member.ep;
	peer_write(test, weft_address(member.ep), sizeof(*addrs));
	peer_read(test, &order, sizeof(order));
	peer_read(test, addrs, sizeof(addrs));
	member.rank = order.rank;
	member.large = order.large;
	member.offload = order.offload ? OFFLOAD : NULL;
	member_add_all(&member, addrs, order.size);
	((member_fn *)((char *)meet + order.fn))(&member);
	peer_tell(test, FINISHED);
}

static void start(FIXTURE_DATA(group) * self, uint32_t size, int nodes,
		  member_fn *fn, size_t large, bool offload)
{
	struct order order = { (char *)fn - (char *)meet, 0, size, large,
			       offload };
	struct weft_addr addrs[MAX_MEMBERS] = {};

	self->size = size;
	for (uint32_t rank = 0; rank < size; rank++)
		peer_spawn(&self->members[rank], rank % nodes, take_part, 0);
	for (uint32_t rank = 0; rank < size; rank++)
		peer_read(&self->members[rank], &addrs[rank], sizeof(*addrs));
	for (; order.rank < size; order.rank++) {
		peer_write(&self->members[order.rank], &order, sizeof(order));
		peer_write(&self->members[order.rank], addrs, sizeof(addrs));
	}
}

/* Wait until all meet or have finished, and say which. */
static uint64_t hear_all(FIXTURE_DATA(group) * self)
{
	uint64_t word = peer_hear(self->members);

	for (uint32_t rank = 1; rank < self->size; rank++)
		CHECK_EQ(peer_hear(&self->members[rank]), word);
	return word;
}

static void release_all(FIXTURE_DATA(group) * self)
{
	for (uint32_t rank = 0; rank < self->size; rank++)
		peer_tell(&self->members[rank], 0);
}

static void see_through(FIXTURE_DATA(group) * self)
{
	while (hear_all(self) == MEETING)
		release_all(self);
	for (uint32_t rank = 0; rank < self->size; rank++)
		peer_join(&self->members[rank]);
}

#define CASE(name, size, large)                           \
	TEST_F(group, name)                               \
	{                                                 \
		start(self, size, 2, name, large, false); \
		see_through(self);                        \
	}

CASE(each_kind_once, 5, 20011)
CASE(unequal_counts, 4, 8009)
CASE(same_bits_everywhere, 4, 20011)
CASE(ends_with_no_call, 4, 40009)
CASE(overlapping_groups, 4, 5003)
CASE(disagreement_is_an_error, 4, 0)

TEST_F(group, one_of_eight_is_killed)
{
	start(self, 8, 2, outlive_the_last, 5003, false);
	hear_all(self);
	release_all(self);
	sleep_ms(test_seed() % 500);
	peer_kill(&self->members[--self->size]);
	see_through(self);
}

#define ONE_NODE_CASE(name, size)                        \
	TEST_F(group, name##_on_one_node)                \
	{                                                \
		start(self, size, 1, name, 5003, false); \
		see_through(self);                       \
	}

ONE_NODE_CASE(blocking_mixes_with_posts, 2)
ONE_NODE_CASE(blocking_serves_other_traffic, 2)
ONE_NODE_CASE(a_sleeper_gets_one_notice, 2)
ONE_NODE_CASE(ends_with_no_call, 3)
ONE_NODE_CASE(do_without_a_segment, 3)
ONE_NODE_CASE(groups_hold_few_pages, 2)

TEST_F(group, one_of_a_team_is_killed)
{
	start(self, 4, 1, outlive_the_last, 5003, false);
	hear_all(self);
	release_all(self);
	sleep_ms(test_seed() % 200);
	peer_kill(&self->members[--self->size]);
	see_through(self);
}

/* One thread is both members.  The second posts first, so nobody waits. */
static void block_at_no_cost(struct weft_ep **eps, struct weft_group **groups)
{
	double in[2] = { 1, 1 }, out[2][2];
	struct weft_completion done;

	for (uint32_t kind = 0; kind <= WEFT_ALLTOALL; kind++) {
		struct weft_coll coll = {
			kind,	    WEFT_FP64, .root = 1,
			.count = 1, .in = in,  .out = out[1]
		};
		size_t heap;

		CHECK_EQ(weft_collective(groups[1], &coll, WEFT_ATTENDED), 0);
		heap = mallinfo2().uordblks;
		coll.out = out[0];
		CHECK_EQ(weft_collective_wait(groups[0], &coll, NULL, NULL), 0);
		CHECK_EQ(mallinfo2().uordblks, heap);
		CHECK_EQ(weft_poll(eps[0], &done, 1), 0);
		CHECK_EQ(weft_poll(eps[1], &done, 1), 1);
		CHECK_EQ(done.status, 0);
	}
}

static void block_with_no_system_call(struct peer *test)
{
	static const int allowed[] = { SYS_exit_group, SYS_clock_gettime, -1 };
	struct weft_ep *eps[] = { open_ep(NULL), open_ep(NULL) };
	struct weft_addr addrs[] = { *weft_address(eps[0]),
				     *weft_address(eps[1]) };
	struct weft_group_attr attr = { .flags = WEFT_ATTENDED };
	struct weft_completion done;
	struct weft_group *groups[2];
	int joined = 0;

	for (int i = 0; i < 2; i++) {
		struct member member = { .ep = eps[i] };

		member_add_all(&member, addrs, 2);
		CHECK_EQ(weft_group_join(eps[i], &member.all, &attr, &groups[i],
					 NULL),
			 0);
	}
	AWAIT((joined += weft_poll(eps[0], &done, 1) +
			 weft_poll(eps[1], &done, 1)) == 2);
	allow_only_syscalls(allowed);
	for (int i = 0; i < 10; i++)
		block_at_no_cost(eps, groups);
	/* Under make coverage, _exit() writes files. */
	syscall(SYS_exit_group, 0);
}

TEST_F(group, small_blocking_calls_make_no_system_call)
{
	peer_spawn(self->members, 0, block_with_no_system_call, 0);
	peer_join(self->members);
}

static void barriers(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);

	for (int i = 0; i < 1000; i++) {
		CHECK_EQ(weft_barrier(group, NULL), 0);
		await_status(member->ep, 0);
	}
}

TEST_F(group, sixteen_share_two_cores)
{
	start(self, 16, 1, barriers, 0, false);
	see_through(self);
}

static void start_aggregator(FIXTURE_DATA(group) * self, const char *groups)
{
	unlink(ADDRESS_FILE);
	self->aggregator = fork();
	if (!self->aggregator) {
		execlp("weft", "weft", "aggregate", "--groups", groups,
		       ADDRESS_FILE, NULL);
		fail("weft: %m");
	}
	AWAIT(!access(ADDRESS_FILE, F_OK));
}

static void kill_aggregator(FIXTURE_DATA(group) * self)
{
	CHECK_SYS(kill(self->aggregator, SIGKILL));
	CHECK_SYS(waitpid(self->aggregator, NULL, 0));
	self->aggregator = 0;
}

static bool offloads(struct weft_group *group)
{
	return !strcmp(group_info(group).provider, "aggregator");
}

#define SUM(n) \
	((struct trial){ .coll = { WEFT_ALLREDUCE, WEFT_INT32, .count = n } })

static void send_the_buffer_once(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);
	uint64_t before, sent, len = 4 * member->large;

	member->meet(member);
	before = counter(NULL, "rdma.bytes_sent");
	member->meet(member);
	CHECK_EQ(trial_run(member, group, SUM(member->large)), 0);
	member->meet(member);
	sent = counter(NULL, "rdma.bytes_sent") - before;
	CHECK(sent >= len && sent <= len + len / 20);
	CHECK_EQ(counter(member->ep, "collective.offloaded"), 1);
}

TEST_F(group, aggregator_gives_the_same_results)
{
	start_aggregator(self, "4");
	start(self, 4, 2, each_kind_once, 20011, true);
	see_through(self);
	start(self, 3, 2, averages_and_complex_sums, 0, true);
	see_through(self);
	start(self, 4, 2, send_the_buffer_once, 300007, true);
	see_through(self);
	start(self, 3, 1, overlapping_groups, 100003, true);
	see_through(self);
	start(self, 3, 2, disagreement_is_an_error, 0, true);
	see_through(self);
}

/* It has room for one group, which it gets back when that leaves. */
static void crowd(struct member *member)
{
	struct weft_group *first = member_join(member, &member->all, 0);
	struct weft_group *second = member_join(member, &member->all, 0);
	uint64_t since = now_ms();

	CHECK(offloads(first) && !offloads(second));
	CHECK_EQ(trial_run(member, second, SUM(100)), 0);
	CHECK_EQ(weft_group_leave(first), 0);
	while (!offloads(second)) {
		check_hang(since, "the aggregator to have room");
		CHECK_EQ(weft_group_leave(second), 0);
		second = member_join(member, &member->all, 0);
	}
}

static void do_without(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);

	CHECK(!offloads(group));
	CHECK_EQ(trial_run(member, group, SUM(100)), 0);
}

TEST_F(group, aggregator_is_full_dead_or_absent)
{
	start_aggregator(self, "1");
	start(self, 3, 2, crowd, 0, true);
	see_through(self);
	kill_aggregator(self);
	start(self, 3, 2, do_without, 0, true);
	see_through(self);
	unlink(ADDRESS_FILE);
	start(self, 2, 2, do_without, 0, true);
	see_through(self);
}

/* It dies between the first two meetings, and no later collective may fail. */
static void outlive_the_aggregator(struct member *member)
{
	struct weft_group *group = member_join(member, &member->all, 0);
	struct trial trial = SUM(member->large);

	CHECK(offloads(group));
	member->meet(member);
	trial.in_place = true;
	for (; trial.seed < 20 && member->large > 1; trial.seed++) {
		int status = trial_run(member, group, trial);

		CHECK(!status || status == -EHOSTDOWN);
	}
	member->meet(member);
	for (uint32_t kind = WEFT_ALLREDUCE + 1; kind--;) {
		trial.coll.kind = kind;
		CHECK_EQ(trial_run(member, group, trial), 0);
	}
	CHECK(!offloads(group));
}

TEST_F(group, aggregator_dies)
{
	static const size_t counts[] = { 1, 2, 70001 };

	for (int i = 0; i < ARRAY_SIZE(counts); i++) {
		start_aggregator(self, "1");
		start(self, 4, 2, outlive_the_aggregator, counts[i], true);
		hear_all(self);
		release_all(self);
		sleep_ms(test_seed() % (i * i * 50 + 1));
		kill_aggregator(self);
		see_through(self);
	}
}

TEST_F(group, member_dies_under_the_aggregator)
{
	start_aggregator(self, "2");
	start(self, 4, 2, outlive_the_last, 5003, true);
	hear_all(self);
	release_all(self);
	sleep_ms(test_seed() % 200);
	peer_kill(&self->members[--self->size]);
	see_through(self);
}

CLUSTER_MAIN
