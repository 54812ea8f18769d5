// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * mpi_probe - point-to-point and collective figures for any MPI library.
 *
 * Prints one "name value unit" line per figure, each a median.  Payloads are
 * verified; a wrong byte aborts the job.  PROBE_SCALE (default 1) multiplies
 * iteration counts.  PROBE_GAP_MS sets the least time spent outside MPI in
 * "overlap".  Point-to-point figures use ranks 0 and 1.
 */
#include <errno.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define WORLD MPI_COMM_WORLD
#define BATCHES 9
#define BATCH_SECONDS 0.1
#define WINDOW 64
#define OVERLAP_SAMPLES 21

enum {
	TAG_DATA,
	TAG_ACK,
	TAG_PARKED
};

enum away {
	AWAY_NONE,
	AWAY_SLEEP,
	AWAY_COMPUTE
};

/* Runs @iters iterations on @bytes bytes; returns the seconds they took. */
typedef double (*batch_fn)(size_t bytes, long iters);

static int rank, nranks;
static double scale;

static void die(const char *why)
{
	fprintf(stderr, "mpi_probe: rank %d: %s\n", rank, why);
	MPI_Abort(WORLD, 1);
	exit(1);
}

static void report(const char *name, const char *suffix, double value,
		   const char *unit)
{
	if (rank)
		return;
	printf("%s%s %.5f %s\n", name, suffix, value, unit);
	fflush(stdout);
}

/* Not MPI_Wtime(): "overlap" must stay out of the library. */
static double now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec + ts.tv_nsec * 1e-9;
}

static double env_number(const char *name, double fallback)
{
	const char *text = getenv(name);
	double value;
	char *end;

	if (!text)
		return fallback;
	value = strtod(text, &end);
	if (*end || !(value > 0 && value < 1e6))
		die("PROBE_* variables must be between 0 and 1e6");
	return value;
}

static long scaled(long count, long least)
{
	return count * scale < least ? least : (long)(count * scale);
}

static void *alloc(size_t bytes)
{
	void *buf = aligned_alloc(4096, (bytes + 4095) / 4096 * 4096);

	if (!buf)
		die("out of memory");
	return memset(buf, 0, bytes);
}

static uint64_t pattern(uint64_t seed, size_t index)
{
	return ((seed << 32) + index + 1) * 0x9e3779b97f4a7c15ULL;
}

static void fill(uint64_t *buf, size_t words, uint64_t seed)
{
	for (size_t i = 0; i < words; i++)
		buf[i] = pattern(seed, i);
}

static void verify(const uint64_t *buf, size_t words, uint64_t seed)
{
	for (size_t i = 0; i < words; i++)
		if (buf[i] != pattern(seed, i))
			die("payload mismatch");
}

/* Small integers, so that the sum is exact in any order. */
static void fill_terms(double *buf, size_t count, long seed)
{
	for (size_t i = 0; i < count; i++)
		buf[i] = (double)(i + seed) + rank;
}

static void verify_sums(const double *buf, size_t count, long seed)
{
	double ranks = nranks * (nranks - 1.0) / 2;

	for (size_t i = 0; i < count; i++)
		if (buf[i] != (double)(i + seed) * nranks + ranks)
			die("wrong sum");
}

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

static double median(double *values, int count)
{
	qsort(values, count, sizeof(*values), compare);
	return values[count / 2];
}

static double slowest(double seconds)
{
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, WORLD);
	return seconds;
}

/* Median seconds per iteration.  A pilot shortens batches on slow stacks. */
static double measure(batch_fn batch, size_t bytes, long iters)
{
	double samples[BATCHES];
	long pilot = 2;

	iters = scaled(iters, 2);
	batch(bytes, 2);
	while (pilot < iters &&
	       slowest(batch(bytes, pilot)) < BATCH_SECONDS / 2)
		pilot *= 2;
	if (pilot < iters)
		iters = pilot;
	for (int i = 0; i < BATCHES; i++)
		samples[i] = slowest(batch(bytes, iters)) / iters;
	return median(samples, BATCHES);
}

static double pingpong_batch(size_t bytes, long iters)
{
	double start;

	(void)bytes;
	MPI_Barrier(WORLD);
	if (rank > 1)
		return 0;
	start = now();
	for (long i = 0; i < iters; i++) {
		uint64_t out = pattern(rank, i), in = 0;

		if (rank == 0)
			MPI_Send(&out, 8, MPI_BYTE, 1, TAG_DATA, WORLD);
		MPI_Recv(&in, 8, MPI_BYTE, !rank, TAG_DATA, WORLD,
			 MPI_STATUS_IGNORE);
		if (rank == 1)
			MPI_Send(&out, 8, MPI_BYTE, 0, TAG_DATA, WORLD);
		if (in != pattern(!rank, i))
			die("payload mismatch");
	}
	return now() - start;
}

static double half_round_trip_us(void)
{
	return measure(pingpong_batch, 8, 50000) / 2 * 1e6;
}

static uint64_t *there, *back;

static double echo_batch(size_t bytes, long iters)
{
	double start;

	MPI_Barrier(WORLD);
	start = now();
	for (long i = 0; rank < 2 && i < iters; i++) {
		if (rank == 0)
			MPI_Send(there, bytes, MPI_BYTE, 1, TAG_DATA, WORLD);
		MPI_Recv(back, bytes, MPI_BYTE, !rank, TAG_DATA, WORLD,
			 MPI_STATUS_IGNORE);
		if (rank == 1)
			MPI_Send(there, bytes, MPI_BYTE, 0, TAG_DATA, WORLD);
	}
	return now() - start;
}

static void wait_all(int count, MPI_Request *reqs)
{
	for (int i = 0; i < count; i++)
		MPI_Wait(&reqs[i], MPI_STATUS_IGNORE);
}

/* Each message has its own buffer; a window spans 8 MiB, or one. */
static int window_for(size_t bytes)
{
	return bytes * WINDOW > 8 * MIB ? 8 * MIB / bytes ?: 1 : WINDOW;
}

static void stream_window(uint64_t *buf, size_t words, int window, long round)
{
	MPI_Request reqs[WINDOW];

	for (int i = 0; i < window; i++) {
		uint64_t *msg = buf + i * words;

		if (rank == 0) {
			msg[0] = pattern(round, i * words);
			MPI_Isend(msg, words * 8, MPI_BYTE, 1, TAG_DATA, WORLD,
				  &reqs[i]);
		} else {
			MPI_Irecv(msg, words * 8, MPI_BYTE, 0, TAG_DATA, WORLD,
				  &reqs[i]);
		}
	}
	wait_all(window, reqs);
	if (rank == 0) {
		MPI_Recv(NULL, 0, MPI_BYTE, 1, TAG_ACK, WORLD,
			 MPI_STATUS_IGNORE);
		return;
	}
	for (int i = 0; i < window; i++)
		if (buf[i * words] != pattern(round, i * words))
			die("payload mismatch");
	MPI_Send(NULL, 0, MPI_BYTE, 0, TAG_ACK, WORLD);
}

/* Checks the first word of every message, and all of the last window. */
static double stream_batch(size_t bytes, long iters)
{
	int window = window_for(bytes);
	size_t words = bytes / 8;
	uint64_t *buf = alloc(window * bytes);
	double start, seconds;

	if (rank == 0)
		fill(buf, window * words, iters);
	if (rank < 2)
		stream_window(buf, words, window, 0);
	MPI_Barrier(WORLD);
	start = now();
	for (long round = 1; rank < 2 && round <= iters; round++)
		stream_window(buf, words, window, round);
	seconds = now() - start;
	if (rank == 1)
		verify(buf, window * words, iters);
	free(buf);
	return seconds;
}

static double messages_per_second(size_t bytes, long iters)
{
	return window_for(bytes) / measure(stream_batch, bytes, iters);
}

/* Checks the first element of every result, and all of the last one. */
static double allreduce_batch(size_t bytes, long iters)
{
	size_t count = bytes / sizeof(double);
	double *in = alloc(bytes), *out = alloc(bytes);
	double start, seconds;

	fill_terms(in, count, iters);
	MPI_Barrier(WORLD);
	start = now();
	for (long round = 1; round <= iters; round++) {
		fill_terms(in, 1, round);
		MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, WORLD);
		verify_sums(out, 1, round);
	}
	seconds = now() - start;
	verify_sums(out, count, iters);
	free(in);
	free(out);
	return seconds;
}

static void sleep_until(double until)
{
	double left = until - now();
	struct timespec ts;

	if (left <= 0)
		return;
	ts.tv_sec = left;
	ts.tv_nsec = (left - ts.tv_sec) * 1e9;
	while (nanosleep(&ts, &ts) && errno == EINTR)
		;
}

/* A fixed amount of arithmetic; returns the seconds that it took. */
static double compute(long steps)
{
	volatile uint64_t state = 1;
	double start = now();

	while (steps--)
		state = state * 3 + 1;
	return now() - start;
}

static long steps_for(double seconds)
{
	long steps = 1024;
	double took;

	while ((took = compute(steps)) < BATCH_SECONDS / 2)
		steps *= 2;
	return steps * seconds / took;
}

struct overlap {
	void *in, *out;
	size_t bytes;
	long seed;
	enum away how;
	double gap;
	long steps; /* of compute(), to fill the gap */
	double post, busy, wait; /* results, in seconds */
};

static void finish(struct overlap *o, MPI_Request *req, double start)
{
	if (o->how == AWAY_SLEEP)
		sleep_until(start + o->gap);
	else if (o->how == AWAY_COMPUTE)
		o->busy = compute(o->steps);
	start = now();
	/* NOLINTNEXTLINE(*MPI-Checker): a null request may be waited for. */
	MPI_Wait(req, MPI_STATUS_IGNORE);
	o->wait = now() - start;
}

static void overlap_p2p(struct overlap *o)
{
	MPI_Request req = MPI_REQUEST_NULL;
	double start, t;

	o->post = 0;
	if (rank == 0)
		fill(o->in, o->bytes / 8, o->seed);
	MPI_Barrier(WORLD);
	if (rank == 1) {
		t = now();
		MPI_Irecv(o->out, o->bytes, MPI_BYTE, 0, TAG_DATA, WORLD, &req);
		o->post = now() - t;
	}
	MPI_Barrier(WORLD);
	start = now();
	if (rank == 0) {
		/* Let the receiver leave the barrier before we send. */
		sleep_until(start + o->gap / 8);
		t = now();
		MPI_Isend(o->in, o->bytes, MPI_BYTE, 1, TAG_DATA, WORLD, &req);
		o->post = now() - t;
	}
	finish(o, &req, start);
	if (rank == 1)
		verify(o->out, o->bytes / 8, o->seed);
}

static void overlap_iallreduce(struct overlap *o)
{
	size_t count = o->bytes / sizeof(double);
	MPI_Request req;
	double start;

	fill_terms(o->in, count, o->seed);
	MPI_Barrier(WORLD);
	start = now();
	MPI_Iallreduce(o->in, o->out, count, MPI_DOUBLE, MPI_SUM, WORLD, &req);
	o->post = now() - start;
	finish(o, &req, start);
	verify_sums(o->out, count, o->seed);
}

/* Leaves the medians of the slowest rank's times in @o. */
static void overlap_sample(struct overlap *o, void (*once)(struct overlap *))
{
	double post[OVERLAP_SAMPLES], wait[OVERLAP_SAMPLES];
	int samples = scale < 1 ? scaled(OVERLAP_SAMPLES, 7) : OVERLAP_SAMPLES;

	for (int i = 0; i < samples; i++) {
		o->seed++;
		once(o);
		if (o->how == AWAY_COMPUTE) {
			MPI_Barrier(WORLD);
			o->wait += o->busy - compute(o->steps);
		}
		post[i] = slowest(o->post);
		wait[i] = slowest(o->wait);
	}
	o->post = median(post, samples);
	o->wait = median(wait, samples);
}

/*
 * "hidden" is the share of the back-to-back time no longer spent inside MPI,
 * posting or waiting.  The gap is short, so a slow background path shows.
 * The computation is timed alone too, and what the transfer added to it counts
 * as waiting.
 */
static void overlap_figures(const char *name, size_t bytes,
			    void (*once)(struct overlap *))
{
	struct overlap o = {
		.in = alloc(bytes),
		.out = alloc(bytes),
		.bytes = bytes,
	};
	double base, inside, hidden;
	char label[64];

	once(&o);
	overlap_sample(&o, once);
	base = o.post + o.wait;
	report(name, "_base", base * 1e6, "us");
	o.gap = env_number("PROBE_GAP_MS", 1) * 1e-3;
	if (o.gap < 2.5 * base)
		o.gap = 2.5 * base;
	o.steps = steps_for(o.gap);
	for (o.how = AWAY_SLEEP; o.how <= AWAY_COMPUTE; o.how++) {
		overlap_sample(&o, once);
		inside = o.post + (o.wait > 0 ? o.wait : 0);
		hidden = inside < base ? 100 * (1 - inside / base) : 0;
		snprintf(label, sizeof(label), "%s_%s", name,
			 o.how == AWAY_SLEEP ? "sleep" : "compute");
		report(label, "_post", o.post * 1e6, "us");
		report(label, "_wait", o.wait * 1e6, "us");
		report(label, "_hidden", hidden, "%");
	}
	free(o.in);
	free(o.out);
}

/* Latency past @depth parked receives or messages, each with its own tag. */
static void depth_figure(int depth, int unexpected)
{
	MPI_Request *reqs = alloc(depth * sizeof(*reqs));
	uint64_t *out = alloc(depth * 8), *in = alloc(depth * 8);
	int count = rank < 2 ? depth : 0;
	char suffix[16];

	fill(out, depth, rank);
	for (int i = 0; i < count; i++) {
		if (unexpected)
			MPI_Isend(&out[i], 8, MPI_BYTE, !rank, TAG_PARKED + i,
				  WORLD, &reqs[i]);
		else
			MPI_Irecv(&in[i], 8, MPI_BYTE, !rank, TAG_PARKED + i,
				  WORLD, &reqs[i]);
	}
	snprintf(suffix, sizeof(suffix), "_%d", depth);
	report(unexpected ? "depth_unexpected" : "depth_posted", suffix,
	       half_round_trip_us(), "us");
	for (int i = 0; i < count; i++) {
		if (unexpected)
			MPI_Recv(&in[i], 8, MPI_BYTE, !rank, TAG_PARKED + i,
				 WORLD, MPI_STATUS_IGNORE);
		else
			MPI_Send(&out[i], 8, MPI_BYTE, !rank, TAG_PARKED + i,
				 WORLD);
	}
	wait_all(count, reqs);
	verify(in, count, !rank);
	free(reqs);
	free(out);
	free(in);
}

static void cmd_latency(void)
{
	report("latency", "_8B", half_round_trip_us(), "us");
}

static void cmd_rate(void)
{
	report("rate", "_8B", messages_per_second(8, 4000) / 1e6, "Mmsg/s");
}

static void cmd_bandwidth_4mib(void)
{
	report("bandwidth", "_4MiB",
	       messages_per_second(4 * MIB, 50) * 4 * MIB / 1e9, "GB/s");
}

/* Both sides of 8 KiB and of 64 KiB, where stacks change their protocols */
static void cmd_sizes(void)
{
	static const size_t sizes[] = { 0,	   8,
					256,	   2 * KIB,
					8 * KIB,   8 * KIB + 8,
					16 * KIB,  32 * KIB,
					64 * KIB,  64 * KIB + 8,
					256 * KIB, 256 * KIB + 8,
					MIB,	   4 * MIB,
					16 * MIB,  64 * MIB };
	char suffix[32];

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		there = alloc(sizes[i] + 8);
		back = alloc(sizes[i] + 8);
		fill(there, sizes[i] / 8, i);
		snprintf(suffix, sizeof(suffix), "_%zu", sizes[i]);
		report("time", suffix,
		       measure(echo_batch, sizes[i],
			       sizes[i] > MIB ? 20 : 10000) /
			       2 * 1e6,
		       "us");
		if (rank < 2)
			verify(back, sizes[i] / 8, i);
		free(there);
		free(back);
	}
}

static void cmd_streams(void)
{
	char suffix[32];

	for (size_t bytes = 256 * KIB; bytes <= 64 * MIB; bytes *= 4) {
		snprintf(suffix, sizeof(suffix), "_%zu", bytes);
		report("stream", suffix,
		       messages_per_second(bytes, 50) * bytes / 1e6, "MB/s");
	}
}

static void cmd_overlap_p2p(void)
{
	overlap_figures("overlap_p2p", 4 * MIB, overlap_p2p);
}

static void cmd_overlap_iallreduce(void)
{
	overlap_figures("overlap_iallreduce", MIB, overlap_iallreduce);
}

static void cmd_depth(void)
{
	static const int depths[] = { 10, 1000, 10000 };

	for (int unexpected = 0; unexpected < 2; unexpected++)
		for (size_t i = 0; i < ARRAY_SIZE(depths); i++)
			depth_figure(depths[i], unexpected);
}

static void cmd_deepest(void)
{
	depth_figure(10000, 0);
	depth_figure(10000, 1);
}

static void cmd_allreduce(void)
{
	report("allreduce", "_8B", measure(allreduce_batch, 8, 50000) * 1e6,
	       "us");
	report("allreduce", "_4MiB",
	       measure(allreduce_batch, 4 * MIB, 200) * 1e6, "us");
}

static void cmd_oversubscribed(void)
{
	report("oversubscribed", "_allreduce_8B",
	       measure(allreduce_batch, 8, 2000) * 1e6, "us");
}

static const struct command {
	const char *name;
	void (*run)(void);
} commands[] = {
	{ "latency", cmd_latency },
	{ "rate", cmd_rate },
	{ "bandwidth_4MiB", cmd_bandwidth_4mib },
	{ "sizes", cmd_sizes },
	{ "streams", cmd_streams },
	{ "overlap_iallreduce", cmd_overlap_iallreduce },
	{ "overlap_p2p", cmd_overlap_p2p },
	{ "depth", cmd_depth },
	{ "deepest", cmd_deepest },
	{ "allreduce", cmd_allreduce },
	{ "oversubscribed", cmd_oversubscribed },
};

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return &commands[i];
	return NULL;
}

static void print_help(void)
{
	fputs("usage (2 ranks or more): mpi_probe COMMAND...\n", stderr);
	fputs("commands:", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stderr, " %s", commands[i].name);
	fputc('\n', stderr);
}

int main(int argc, char **argv)
{
	int valid;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &nranks);
	scale = env_number("PROBE_SCALE", 1);
	/* Ranks must agree on iteration counts. */
	MPI_Bcast(&scale, 1, MPI_DOUBLE, 0, WORLD);

	valid = argc > 1 && nranks > 1;
	for (int i = 1; i < argc; i++)
		valid = valid && find_command(argv[i]);
	if (!valid && rank == 0)
		print_help();
	for (int i = 1; valid && i < argc; i++)
		find_command(argv[i])->run();
	MPI_Finalize();
	return valid ? 0 : 2;
}
