// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Verified streams of two users, on both links, and a ring on the NCCL plug-in,
 * through WEFT_SOAK_FAULTS random faults.  After each, all must move again.  In
 * the end nothing is pinned, and the kernel's memory is back where it began.
 */
#include "../harness/cgroup.h"
#include "../harness/stream.h"
#include "../harness/test.h"
#include "soak_ring.h"
#include "stuck_memory.h"

/* The harness's own backstop; make soak has the real limit. */
#define WEEK (7 * 24 * 3600)
/* What the rest of the kernel may keep, on each node. */
#define SLAB_SLACK_KIB 2048
#define SLAB_LOGS "build/results/soak"
#define STUCK_LEN MIB
#define MAX_NODES 3

/* The last two need a third node. */
static struct stream streams[] = {
	{ .nodes = { 0, 0 }, .uid = USER, .mixed = true, .cgroup = "local" },
	{ .nodes = { 1, 1 }, .uid = OTHER_USER },
	{ .nodes = { 0, 1 }, .uid = USER, .mixed = true, .cgroup = "mixed" },
	{ .nodes = { 1, 0 }, .uid = OTHER_USER, .cgroup = "plain" },
	{ .nodes = { 1, 2 }, .uid = OTHER_USER, .mixed = true },
	{ .nodes = { 2, 0 }, .uid = USER, .cgroup = "third" },
};

#define NR_STREAMS (ARRAY_SIZE(streams) - (nr_nodes() > 2 ? 0 : 2))
#define for_each_stream(s) \
	for (struct stream *s = streams; s < streams + NR_STREAMS; s++)

static uint64_t state;
static uint64_t messages;

static unsigned int below(unsigned int limit)
{
	return random_next(&state) % limit;
}

static struct stream *any_stream(void)
{
	return &streams[below(NR_STREAMS)];
}

static struct stream *any_stream_in_cgroup(void)
{
	struct stream *stream;

	do
		stream = any_stream();
	while (!stream->cgroup);
	return stream;
}

static void start(struct stream *stream)
{
	stream->seed = random_next(&state);
	stream->received = 0;
	stream->paced = true;
	stream_start(stream);
}

static void end(struct stream *stream)
{
	messages += stream->received;
	stream_kill(stream, below(2));
}

static void check_all_but(const struct stream *held)
{
	for_each_stream(stream)
		if (stream != held)
			stream_check_begin(stream);
	for_each_stream(stream)
		if (stream != held)
			stream_check_end(stream);
}

/*
 * Streams that never paused would leave the emulator no time for faults.  So
 * they rest between faults, and each fault falls into a burst of traffic.
 */
static void burst_all(void)
{
	for_each_stream(stream)
		stream_burst(stream);
}

static void kill_one(void)
{
	struct stream *stream = any_stream();

	end(stream);
	start(stream);
	/* Sometimes again, while it is still connecting. */
	if (!below(4))
		kill_one();
}

static void kill_rank(void)
{
	soak_ring_kill(below(nr_nodes()));
	soak_ring_start(random_next(&state));
}

/* A stopped process holds up nobody but its own peer. */
static void stop_one(void)
{
	struct stream *stream = any_stream();
	struct peer *side = &stream->sides[below(2)];

	peer_stop(side);
	check_all_but(stream);
	peer_continue(side);
}

static void freeze_one(void)
{
	struct stream *stream = any_stream_in_cgroup();

	cgroup_freeze(stream->cgroup, true);
	check_all_but(stream);
	cgroup_freeze(stream->cgroup, false);
}

/* The job is reclaimed from and throttled, where a hard limit would kill it. */
static void limit_memory(void)
{
	struct stream *stream = any_stream_in_cgroup();
	long used = cgroup_number(stream->cgroup, "memory.current", "");
	char limit[24];

	snprintf(limit, sizeof(limit), "%ld", used / (1 + below(2)));
	cgroup_set(stream->cgroup, "memory.high", limit);
	check_all_but(stream);
	cgroup_set(stream->cgroup, "memory.high", "max");
}

/* Post one half of a large message: the send if the peer's argument is set. */
static void post_half(struct peer *test, void *buf)
{
	if (test->arg)
		CHECK_EQ(weft_send(test->ep, test->id, buf, STUCK_LEN, 1, NULL),
			 0);
	else
		CHECK_EQ(weft_recv(test->ep, test->id, buf, STUCK_LEN, 1, NULL),
			 0);
}

static void use_stuck_buffer(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	post_half(test, stuck_map(test, STUCK_LEN));
	peer_park(test);
}

static void face_stuck_buffer(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	post_half(test, map_pages(STUCK_LEN));
	peer_sync_polling(test);
	await_status(test->ep, -ECONNRESET);
}

/* One more job comes, sticks in a page fault, and is killed. */
static void stick_in_fault(void)
{
	struct peer job, other;
	struct stuck memory;
	bool sends = below(2);

	peer_spawn(&job, 0, use_stuck_buffer, sends);
	peer_spawn(&other, below(nr_nodes()), face_stuck_buffer, !sends);
	peers_introduce(&job, &other);
	stuck_serve(&memory, STUCK_USERFAULTFD, &job);
	stuck_await_fault(&memory);
	check_all_but(NULL);
	peer_sync(&other);
	peer_kill(&job);
	peer_join(&other);
	stuck_end(&memory);
}

static void remap_one(void)
{
	stream_remap(any_stream(), below(2));
}

static void fork_one(void)
{
	stream_fork(any_stream(), below(2));
}

static void revoke_lease(void)
{
	for_each_stream(stream)
		if (stream->mixed)
			stream_revoke(stream, below(2));
}

static void run(const char *command)
{
	if (system(command))
		fail("'%s' failed", command);
}

/* The qdisc stays, for the reason given at set_loss(). */
#define NETEM "tc qdisc replace dev eth0 root handle 1: netem limit 100000 "
#define NETEM_END NETEM "delay 0 reorder 0"

static void keep_sending(void)
{
	for (int bursts = below(5); bursts >= 0; bursts--) {
		burst_all();
		sleep_ms(100);
	}
}

static void impair_wire(const char *command)
{
	run(command);
	keep_sending();
	run(NETEM_END);
}

static void drop_packets(void)
{
	impair_wire(NETEM "loss 2%");
}

static void reorder_packets(void)
{
	impair_wire(NETEM "delay 2ms reorder 50%");
}

static void flap_rail(void)
{
	impair_wire(NETEM "loss 100%");
}

/* A software device waits for the processes that have had a lane on it. */
static void remove_device(void)
{
	allow_lanes(false);
	for_each_stream(stream) {
		if (stream->nodes[0] == stream->nodes[1])
			continue;
		end(stream);
		start(stream);
	}
	kill_rank();
	check_all_but(NULL);
	burst_all();
	run("rdma link delete $(ls /sys/class/infiniband)");
	keep_sending();
	run("selftests/rdma/restore rails");
	allow_lanes(true);
}

static void pull_cable(void)
{
	run("cable 0 0 out");
	keep_sending();
	run("cable 0 0 in");
}

static void reload(struct peer *test)
{
	unload_module();
	load_module(true);
}

/* End the streams that have a side on @node. */
static void end_streams_at(int node, void (*end_side)(struct stream *, int))
{
	for_each_stream(stream) {
		if (stream->nodes[0] != node && stream->nodes[1] != node)
			continue;
		messages += stream->received;
		end_side(stream, stream->nodes[1] == node);
	}
}

static void start_ended_jobs(void)
{
	for_each_stream(stream)
		if (!stream->sides[0].pid)
			start(stream);
	soak_ring_start(random_next(&state));
}

static void reload_module(void)
{
	int node = below(nr_nodes());
	struct peer admin;

	end_streams_at(node, stream_kill);
	soak_ring_kill(node);
	peer_spawn(&admin, node, reload, 0);
	peer_join(&admin);
	start_ended_jobs();
}

/* Only the last node is reset, so that the others' leaks add up and show. */
static void reset_node(void)
{
	int node = nr_nodes() - 1;

	node_reset(node);
	end_streams_at(node, stream_end_after_reset);
	soak_ring_end_after_reset(node);
	start_ended_jobs();
}

/* Those from "drop" on take seconds each, so they are the rarest. */
static struct fault {
	const char *name;
	void (*cause)(void);
	unsigned int per_mille;
	unsigned int count;
	uint64_t ms;
} faults[] = {
	{ "kill", kill_one, 200, 0, 0 },
	{ "rank", kill_rank, 30, 0, 0 },
	{ "stop", stop_one, 120, 0, 0 },
	{ "freeze", freeze_one, 110, 0, 0 },
	{ "memory", limit_memory, 70, 0, 0 },
	{ "stuck", stick_in_fault, 30, 0, 0 },
	{ "remap", remap_one, 160, 0, 0 },
	{ "fork", fork_one, 140, 0, 0 },
	{ "revoke", revoke_lease, 108, 0, 0 },
	{ "drop", drop_packets, 7, 0, 0 },
	{ "reorder", reorder_packets, 7, 0, 0 },
	{ "cable", pull_cable, 6, 0, 0 },
	{ "flap", flap_rail, 4, 0, 0 },
	{ "device", remove_device, 2, 0, 0 },
	{ "reload", reload_module, 4, 0, 0 },
	{ "reset", reset_node, 2, 0, 0 },
};

static struct fault *any_fault(void)
{
	struct fault *fault = faults;

	for (unsigned int x = below(1000); x >= fault->per_mille; fault++)
		x -= fault->per_mille;
	return fault;
}

/* /proc/slabinfo is kept from each time, to show which cache has grown. */
static void tell_slab(struct peer *test)
{
	await_nothing_left(test);
	write_text("/proc/sys/vm/drop_caches", "2");
	run("echo 1 | tee /sys/kernel/slab/*/shrink >/dev/null");
	run("cat /proc/slabinfo >>" SLAB_LOGS "/$(hostname)");
	peer_tell(test, read_number("/proc/meminfo", "SUnreclaim:"));
}

static long slab_kib(int node)
{
	struct peer admin;
	long kib;

	peer_spawn(&admin, node, tell_slab, 0);
	kib = peer_hear(&admin);
	peer_join(&admin);
	return kib;
}

/*
 * With a negative @count, each kind of fault comes once.  The reset is then the
 * first, so that the others fill that node's caches again.
 */
static void soak(long count)
{
	for_each_stream(stream)
		start(stream);
	soak_ring_start(random_next(&state));
	for (long i = 0; i < (count < 0 ? ARRAY_SIZE(faults) : count); i++) {
		struct fault *fault =
			count < 0 ? &faults[ARRAY_SIZE(faults) - 1 - i] :
				    any_fault();
		uint64_t since = now_ms();

		fprintf(stderr, "# fault %ld: %s\n", i + 1, fault->name);
		burst_all();
		sleep_ms(below(20));
		fault->cause();
		fault->count++;
		check_all_but(NULL);
		soak_ring_check();
		fault->ms += now_ms() - since;
	}
	for_each_stream(stream)
		end(stream);
	soak_ring_kill(0);
}

FIXTURE(soak){};

FIXTURE_SETUP(soak)
{
	NEED_NODE(1);
	ASSERT_LE(nr_nodes(), MAX_NODES);
	state = test_seed();
	for_each_stream(stream)
		if (stream->cgroup)
			cgroup_create(stream->cgroup);
}

FIXTURE_TEARDOWN_PARENT(soak)
{
	for_each_stream(stream)
		if (stream->cgroup && nr_nodes() > 1)
			cgroup_destroy(stream->cgroup);
}

TEST_F_TIMEOUT(soak, faults_under_load, WEEK)
{
	long count = atol(getenv("WEFT_SOAK_FAULTS") ?: "1000");
	long before[MAX_NODES];

	run("rm -rf " SLAB_LOGS " && mkdir -p " SLAB_LOGS);
	run(NETEM_END);
	/* The first of everything fills caches that then stay. */
	soak(-1);
	for (int node = 0; node < nr_nodes(); node++)
		before[node] = slab_kib(node);
	soak(count);

	for (int i = 0; i < ARRAY_SIZE(faults); i++)
		TH_LOG("%u x %s, in %lu s", faults[i].count, faults[i].name,
		       faults[i].ms / 1000);
	TH_LOG("%lu messages verified", messages);
	for (int node = 0; node < nr_nodes(); node++) {
		long growth = slab_kib(node) - before[node];

		TH_LOG("node%d: slab grew by %ld KiB", node, growth);
		/* A debug kernel holds freed memory back, but has kmemleak. */
		if (access("/sys/kernel/debug/kmemleak", F_OK))
			EXPECT_LT(growth, SLAB_SLACK_KIB);
	}
}

CLUSTER_MAIN
