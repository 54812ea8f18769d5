// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * mpi_probe - figures for any MPI library.
 *
 * usage: mpi_probe TEST[/BLOCK][:SIZE,...]...
 *
 * Prints one "name value unit" line for each figure, which is a median over
 * about PROBE_MS milliseconds.  A test that takes sizes has a list of its own.
 * With BLOCK its messages are strided, in blocks of that many bytes.  Numbers
 * may end in K or M.  Payloads are verified; a wrong byte aborts the job.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collective.h"
#include "cost.h"
#include "measure.h"
#include "overlap.h"
#include "p2p.h"
#include "rma.h"

#define MAX_SIZES 256
#define MAX_BYTES (1024 * MIB)

/* Sizes to which stacks are tuned, those just past them, and others */
#define MESSAGE_SIZES                                                 \
	"0,8,24,100,256,1000,3001,8K,8200,12000,20001,32K,50000,64K," \
	"65544,100003,256K,700001,1M,4M,10000019,64M"
#define COLLECTIVE_SIZES "8,24,200,1000,4K,12008,32K,100008,256K,1M,3000008,16M"

static void cmd_hello(void)
{
	report("hello", "", nranks, "ranks");
}

/*
 * A test has either @run, or @figure to call for each size.  Sizes are rounded
 * down to a multiple of @grain, if it has one, and 0 is then left out.
 */
static const struct test {
	const char *name;
	double (*figure)(struct shape shape);
	const char *unit;
	const char *sizes;
	size_t grain;
	bool strides;
	void (*run)(void);
} tests[] = {
	{ "pingpong", pingpong_time, "us", MESSAGE_SIZES, .strides = true },
	{ "preposted", preposted_time, "us", .sizes = MESSAGE_SIZES },
	{ "halo", halo_time, "us", MESSAGE_SIZES, .strides = true },
	{ "marked", marked_pingpong, "messages", "8", .strides = true },
	{ "stream", stream_bandwidth, "MB/s", "256K,1M,4M,16M,64M",
	  .grain = 8 },
	{ "barrier", barrier_time, "us", .sizes = "0" },
	{ "allreduce", allreduce_time, "us", COLLECTIVE_SIZES, .grain = 8 },
	{ "bcast", bcast_time, "us", .sizes = COLLECTIVE_SIZES },
	{ "allgather", allgather_time, "us", .sizes = COLLECTIVE_SIZES },
	{ "alltoall", alltoall_time, "us", .sizes = COLLECTIVE_SIZES },
	{ "put", put_time, "us", "8", .grain = 8 },
	{ "accumulate", accumulate_time, "us", "8", .grain = 8 },
	{ "put_created", put_created_time, "us", "8", .grain = 8 },
	{ "accumulate_created", accumulate_created_time, "us", "8",
	  .grain = 8 },
	{ "latency", .run = cmd_latency },
	{ "rate", .run = cmd_rate },
	{ "deepest", .run = cmd_deepest },
	{ "overlap_p2p", .run = cmd_overlap_p2p },
	{ "overlap_iallreduce", .run = cmd_overlap_iallreduce },
	{ "cost", .run = cmd_cost },
	{ "hello", .run = cmd_hello },
};

struct request {
	const struct test *test;
	size_t block;
	size_t sizes[MAX_SIZES];
	int nr_sizes;
};

/* Moves @text past the number. */
static bool parse_bytes(const char **text, size_t *bytes)
{
	size_t unit = 1;
	char *end;

	*bytes = strtoul(*text, &end, 10);
	if (end == *text)
		return false;
	if (*end == 'K' || *end == 'M')
		unit = *end++ == 'K' ? KIB : MIB;
	*text = end;
	if (*bytes > MAX_BYTES / unit)
		return false;
	*bytes *= unit;
	return true;
}

static bool parse_request(const char *text, struct request *request)
{
	size_t len = strcspn(text, "/:");
	const struct test *test = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		if (!strncmp(text, tests[i].name, len) && !tests[i].name[len])
			test = &tests[i];
	*request = (struct request){ .test = test };
	text += len;
	if (!test || test->run)
		return test && !*text;
	if (*text == '/') {
		text++;
		if (!test->strides || !parse_bytes(&text, &request->block) ||
		    !request->block || request->block % 8)
			return false;
	}
	if (*text && *text != ':')
		return false;
	for (text = *text ? text + 1 : test->sizes;; text++) {
		if (request->nr_sizes == MAX_SIZES ||
		    !parse_bytes(&text, &request->sizes[request->nr_sizes++]))
			return false;
		if (*text != ',')
			return !*text;
	}
}

static void run_request(const struct request *request)
{
	const struct test *test = request->test;
	size_t grain = request->block ?: test->grain, last = -1;
	/* With fewer blocks, a message would be contiguous. */
	size_t least = request->block ? 2 * grain : grain;
	char suffix[48];

	if (test->run)
		test->run();
	for (int i = 0; i < request->nr_sizes; i++) {
		struct shape shape = { request->sizes[i], request->block };

		shape.bytes -= grain ? shape.bytes % grain : 0;
		if (shape.bytes < least || shape.bytes == last)
			continue;
		last = shape.bytes;
		if (shape.block)
			snprintf(suffix, sizeof(suffix), "/%zu_%zu",
				 shape.block, shape.bytes);
		else
			snprintf(suffix, sizeof(suffix), "_%zu", shape.bytes);
		report(test->name, suffix, test->figure(shape), test->unit);
	}
}

static void print_help(void)
{
	fputs("usage (2 ranks or more): mpi_probe TEST...\n", stderr);
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++)
		fprintf(stderr, "  %s%s%s\n", tests[i].name,
			tests[i].strides ? "[/BLOCK]" : "",
			tests[i].figure ? "[:SIZE,...]" : "");
	fputs("Numbers may end in K or M, and go up to 1024M.\n"
	      "BLOCK is a multiple of 8.\n",
	      stderr);
}

int main(int argc, char **argv)
{
	struct request request;
	bool valid;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &nranks);
	figure_seconds = env_number("PROBE_MS", 200) * 1e-3;
	/* Ranks must agree on iteration counts. */
	MPI_Bcast(&figure_seconds, 1, MPI_DOUBLE, 0, WORLD);

	valid = argc > 1 && nranks > 1;
	for (int i = 1; i < argc; i++)
		valid = valid && parse_request(argv[i], &request);
	if (!valid && rank == 0)
		print_help();
	for (int i = 1; valid && i < argc; i++) {
		parse_request(argv[i], &request);
		run_request(&request);
	}
	MPI_Finalize();
	return valid ? 0 : 2;
}
