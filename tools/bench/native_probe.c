// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * native_probe - the library's small-message figures, with no module.
 *
 * It is linked with the model of the module, so its two ranks are threads.
 * Method, commands and output are those of mpi_probe.  A blocking send is
 * weft_inject(), and a non-blocking one is weft_send() with its completion.
 */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define BATCHES 9
#define WINDOW 64
#define DEPTH 10000
#define IDLE_PEERS 256
/* Far enough apart that no prefetcher joins them. */
#define APART __attribute__((aligned(256)))

enum {
	TAG_DATA,
	TAG_ACK,
	TAG_PARKED
};

struct rank {
	struct weft_ep *ep;
	weft_peer_t peer;
	int id;
	uint64_t hops;
	double seconds;
} APART;

typedef void (*batch_fn)(struct rank *me, long iters);

static struct rank ranks[2];
static pthread_barrier_t barrier;
static double scale = 1;
static char **names;

static void die(const char *why)
{
	fprintf(stderr, "native_probe: %s\n", why);
	exit(1);
}

static int check(int ret)
{
	if (ret < 0)
		die(weft_strerror(ret));
	return ret;
}

static void report(struct rank *me, const char *name, double value,
		   const char *unit)
{
	if (!me->id)
		printf("%s %.3f %s\n", name, value, unit);
}

static double now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec + ts.tv_nsec * 1e-9;
}

static uint64_t pattern(uint64_t seed, size_t index)
{
	return ((seed << 32) + index + 1) * 0x9e3779b97f4a7c15ULL;
}

static void verify(uint64_t word, uint64_t seed, size_t index)
{
	if (word != pattern(seed, index))
		die("payload mismatch");
}

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* Median seconds per iteration of the slower rank, after one warm-up batch. */
static double measure(struct rank *me, batch_fn batch, long iters)
{
	double samples[BATCHES], start;

	iters = iters * scale < 2 ? 2 : iters * scale;
	batch(me, iters);
	for (int i = 0; i < BATCHES; i++) {
		pthread_barrier_wait(&barrier);
		start = now();
		batch(me, iters);
		me->seconds = now() - start;
		pthread_barrier_wait(&barrier);
		samples[i] = ranks[ranks[1].seconds > ranks[0].seconds].seconds;
	}
	pthread_barrier_wait(&barrier);
	qsort(samples, BATCHES, sizeof(*samples), compare);
	return samples[BATCHES / 2] / iters;
}

static void wait_all(struct weft_ep *ep, int count)
{
	struct weft_completion done[WINDOW];

	while (count) {
		int max = count < WINDOW ? count : WINDOW;
		int n = check(weft_wait(ep, done, max, -1));

		for (int i = 0; i < n; i++)
			check(done[i].status);
		count -= n;
	}
}

static void send_now(struct rank *me, const void *buf, size_t len, uint64_t tag)
{
	int ret;

	while ((ret = weft_inject(me->ep, me->peer, buf, len, tag)) == -EAGAIN)
		weft_poll(me->ep, NULL, 0);
	check(ret);
}

static void recv_now(struct rank *me, void *buf, size_t len, uint64_t tag)
{
	check(weft_recv(me->ep, me->peer, buf, len, tag, NULL));
	wait_all(me->ep, 1);
}

static void pingpong_batch(struct rank *me, long iters)
{
	for (long i = 0; i < iters; i++) {
		uint64_t out = pattern(me->id, i), in = 0;

		if (me->id == 0)
			send_now(me, &out, 8, TAG_DATA);
		recv_now(me, &in, 8, TAG_DATA);
		if (me->id == 1)
			send_now(me, &out, 8, TAG_DATA);
		verify(in, !me->id, i);
	}
}

static void latency_figure(struct rank *me, const char *name, batch_fn batch)
{
	report(me, name, measure(me, batch, 50000) / 2 * 1e6, "us");
}

/* The least that any messaging can do: each rank writes a line of its own. */
static void bare_batch(struct rank *me, long iters)
{
	static struct {
		uint64_t word;
	} APART lines[2];
	uint64_t *out = &lines[me->id].word, *in = &lines[!me->id].word;

	while (iters--) {
		uint64_t hop = ++me->hops;

		if (me->id == 0)
			__atomic_store_n(out, hop, __ATOMIC_RELEASE);
		while (__atomic_load_n(in, __ATOMIC_ACQUIRE) != hop)
			;
		if (me->id == 1)
			__atomic_store_n(out, hop, __ATOMIC_RELEASE);
	}
}

/* The last window is acknowledged, and with @ack_each all are. */
static void send_windows(struct rank *me, long iters, bool ack_each)
{
	uint64_t buf[WINDOW];

	for (long round = 1; round <= iters && me->id == 0; round++) {
		for (int i = 0; i < WINDOW; i++) {
			buf[i] = pattern(round, i);
			check(weft_send(me->ep, me->peer, &buf[i], 8, TAG_DATA,
					NULL));
		}
		wait_all(me->ep, WINDOW);
		if (ack_each || round == iters)
			recv_now(me, NULL, 0, TAG_ACK);
	}
	for (long round = 1; round <= iters && me->id == 1; round++) {
		for (int i = 0; i < WINDOW; i++)
			check(weft_recv(me->ep, me->peer, &buf[i], 8, TAG_DATA,
					NULL));
		wait_all(me->ep, WINDOW);
		for (int i = 0; i < WINDOW; i++)
			verify(buf[i], round, i);
		if (ack_each || round == iters)
			send_now(me, NULL, 0, TAG_ACK);
	}
}

static void rate_batch(struct rank *me, long iters)
{
	send_windows(me, iters, true);
}

/* As ucx_perftest's tag_bw, whose sender waits for no answer. */
static void stream_batch(struct rank *me, long iters)
{
	send_windows(me, iters, false);
}

static void park_sends(struct rank *me)
{
	for (int i = 0; i < DEPTH; i++) {
		uint64_t out = pattern(me->id, i);

		send_now(me, &out, 8, TAG_PARKED + i);
	}
}

/* Latency past parked receives or messages, each with its own tag. */
static void depth_figure(struct rank *me, const char *name, bool unexpected)
{
	uint64_t in[DEPTH];

	if (unexpected) {
		park_sends(me);
		latency_figure(me, name, pingpong_batch);
	}
	for (int i = 0; i < DEPTH; i++)
		check(weft_recv(me->ep, me->peer, &in[i], 8, TAG_PARKED + i,
				NULL));
	if (!unexpected) {
		latency_figure(me, name, pingpong_batch);
		park_sends(me);
	}
	wait_all(me->ep, DEPTH);
	for (int i = 0; i < DEPTH; i++)
		verify(in[i], !me->id, i);
	pthread_barrier_wait(&barrier);
}

static void cmd_bare(struct rank *me)
{
	latency_figure(me, "latency_bare", bare_batch);
}

static void cmd_latency(struct rank *me)
{
	latency_figure(me, "latency_8B", pingpong_batch);
}

static void cmd_rate(struct rank *me)
{
	report(me, "rate_8B", WINDOW / measure(me, rate_batch, 4000) / 1e6,
	       "Mmsg/s");
}

static void cmd_stream(struct rank *me)
{
	report(me, "stream_8B", WINDOW / measure(me, stream_batch, 4000) / 1e6,
	       "Mmsg/s");
}

static void cmd_deepest(struct rank *me)
{
	depth_figure(me, "depth_posted_10000", false);
	depth_figure(me, "depth_unexpected_10000", true);
}

/* Latency when each rank has heard from many peers that then fell silent. */
static void cmd_idle(struct rank *me)
{
	struct rank idle[IDLE_PEERS];

	for (int i = 0; i < IDLE_PEERS; i++) {
		check(weft_open(&idle[i].ep, NULL));
		check(weft_peer_add(idle[i].ep, weft_address(me->ep),
				    &idle[i].peer));
		send_now(&idle[i], NULL, 0, TAG_PARKED);
		check(weft_recv(me->ep, WEFT_ANY_PEER, NULL, 0, TAG_PARKED,
				NULL));
		wait_all(me->ep, 1);
	}
	latency_figure(me, "idle_peers_256", pingpong_batch);
	for (int i = 0; i < IDLE_PEERS; i++)
		weft_close(idle[i].ep);
}

static const struct command {
	const char *name;
	void (*run)(struct rank *me);
} commands[] = {
	{ .name = "bare", .run = cmd_bare },
	{ .name = "latency", .run = cmd_latency },
	{ .name = "rate", .run = cmd_rate },
	{ .name = "stream", .run = cmd_stream },
	{ .name = "deepest", .run = cmd_deepest },
	{ .name = "idle", .run = cmd_idle },
};

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	die("the commands are bare, latency, rate, stream, deepest and idle");
	return NULL;
}

/* To the first or second of the CPUs that the process may use. */
static void bind_rank(int id)
{
	cpu_set_t set;
	int cpu = -1;

	if (sched_getaffinity(0, sizeof(set), &set) || CPU_COUNT(&set) < 2)
		die("needs two CPUs");
	while (id >= 0)
		id -= !!CPU_ISSET(++cpu, &set);
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		die("cannot bind to a CPU");
}

static void *run_rank(void *arg)
{
	struct weft_attr attr = { .flags = WEFT_BUSY_POLL };
	struct rank *me = arg;

	me->id = me - ranks;
	bind_rank(me->id);
	check(weft_open(&me->ep, &attr));
	pthread_barrier_wait(&barrier);
	check(weft_peer_add(me->ep, weft_address(ranks[!me->id].ep),
			    &me->peer));
	for (char **name = names; *name; name++)
		find_command(*name)->run(me);
	pthread_barrier_wait(&barrier);
	weft_close(me->ep);
	return NULL;
}

int main(int argc, char **argv)
{
	char *text = getenv("PROBE_SCALE");
	pthread_t other;

	if (text)
		scale = strtod(text, &text);
	if ((text && *text) || !(scale > 0 && scale < 1e6))
		die("PROBE_SCALE must be between 0 and 1e6");
	if (argc < 2)
		die("usage: native_probe COMMAND...");
	names = argv + 1;
	for (char **name = names; *name; name++)
		find_command(*name);

	pthread_barrier_init(&barrier, NULL, 2);
	if (pthread_create(&other, NULL, run_rank, &ranks[1]))
		die("cannot start a thread");
	run_rank(&ranks[0]);
	pthread_join(other, NULL);
	return 0;
}
