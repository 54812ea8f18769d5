// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Verified streams of two users, on both links, through WEFT_SOAK_FAULTS random
 * faults.  After each, every stream must move again.  In the end nothing is
 * pinned, and the kernel's memory is back where it began.
 */
#include "../harness/stream.h"
#include "../harness/test.h"

/* The harness's own backstop; make soak has the real limit. */
#define WEEK (7 * 24 * 3600)
/* What the rest of the kernel may keep, on each node. */
#define SLAB_SLACK_KIB 2048

static struct stream streams[] = {
	{ .nodes = { 0, 0 }, .uid = USER, .mixed = true },
	{ .nodes = { 1, 1 }, .uid = OTHER_USER },
	{ .nodes = { 0, 1 }, .uid = USER, .mixed = true },
	{ .nodes = { 1, 0 }, .uid = OTHER_USER },
};

#define for_each_stream(s) \
	for (struct stream *s = streams; s < streams + ARRAY_SIZE(streams); s++)

static uint64_t state;
static uint64_t messages;

static unsigned int below(unsigned int limit)
{
	return random_next(&state) % limit;
}

static struct stream *any_stream(void)
{
	return &streams[below(ARRAY_SIZE(streams))];
}

static void start(struct stream *stream)
{
	stream->seed = random_next(&state);
	stream->received = 0;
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
			stream_check(stream);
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

/* A stopped process holds up nobody but its own peer. */
static void stop_one(void)
{
	struct stream *stream = any_stream();
	struct peer *side = &stream->sides[below(2)];

	peer_stop(side);
	check_all_but(stream);
	peer_continue(side);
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

static void impair_wire(const char *command)
{
	run(command);
	sleep_ms(below(500));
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
	check_all_but(NULL);
	run("rdma link delete $(ls /sys/class/infiniband)");
	sleep_ms(below(500));
	run("selftests/rdma/restore rails");
	allow_lanes(true);
}

static void pull_cable(void)
{
	run("cable 0 0 out");
	sleep_ms(below(500));
	run("cable 0 0 in");
}

/* For the other node, this is as a reboot. */
static void reload(struct peer *test)
{
	unload_module();
	load_module(true);
}

static void restart_node(void)
{
	int node = below(2);
	struct peer admin;

	for_each_stream(stream) {
		if (stream->nodes[0] != node && stream->nodes[1] != node)
			continue;
		messages += stream->received;
		stream_kill(stream, stream->nodes[1] == node);
	}
	peer_spawn(&admin, node, reload, 0);
	peer_join(&admin);
	for_each_stream(stream)
		if (!stream->sides[0].pid)
			start(stream);
}

static struct fault {
	const char *name;
	void (*cause)(void);
	unsigned int percent;
	unsigned int count;
} faults[] = {
	{ "kill", kill_one, 30, 0 },	  { "stop", stop_one, 15, 0 },
	{ "remap", remap_one, 17, 0 },	  { "fork", fork_one, 17, 0 },
	{ "drop", drop_packets, 3, 0 },	  { "reorder", reorder_packets, 3, 0 },
	{ "cable", pull_cable, 2, 0 },	  { "device", remove_device, 1, 0 },
	{ "flap", flap_rail, 2, 0 },	  { "restart", restart_node, 2, 0 },
	{ "revoke", revoke_lease, 8, 0 },
};

static struct fault *any_fault(void)
{
	struct fault *fault = faults;

	for (unsigned int x = below(100); x >= fault->percent; fault++)
		x -= fault->percent;
	return fault;
}

static void tell_slab(struct peer *test)
{
	await_nothing_left(test);
	write_text("/proc/sys/vm/drop_caches", "2");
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

static void soak(long count)
{
	for_each_stream(stream)
		start(stream);
	for (long i = 1; i <= count; i++) {
		struct fault *fault = any_fault();

		fprintf(stderr, "# fault %ld: %s\n", i, fault->name);
		fault->cause();
		fault->count++;
		check_all_but(NULL);
	}
	for_each_stream(stream)
		end(stream);
}

FIXTURE(soak){};

FIXTURE_SETUP(soak)
{
	NEED_NODE(1);
	state = test_seed();
}

FIXTURE_TEARDOWN(soak)
{
}

TEST_F_TIMEOUT(soak, faults_under_load, WEEK)
{
	long count = atol(getenv("WEFT_SOAK_FAULTS") ?: "1000"), before[2];

	run(NETEM_END);
	/* The first of everything fills caches that then stay. */
	soak(10);
	for (int node = 0; node < 2; node++)
		before[node] = slab_kib(node);
	soak(count);

	for (int i = 0; i < ARRAY_SIZE(faults); i++)
		TH_LOG("%u x %s", faults[i].count, faults[i].name);
	TH_LOG("%lu messages verified", messages);
	for (int node = 0; node < 2; node++) {
		long growth = slab_kib(node) - before[node];

		TH_LOG("node%d: slab grew by %ld KiB", node, growth);
		/* A debug kernel holds freed memory back, but has kmemleak. */
		if (access("/sys/kernel/debug/kmemleak", F_OK))
			EXPECT_LT(growth, SLAB_SLACK_KIB);
	}
}

CLUSTER_MAIN
