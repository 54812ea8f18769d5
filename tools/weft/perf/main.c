// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft perf: read the options, start the job and run its tests. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../command.h"
#include "../output.h"
#include "perf.h"

#define MAX_PROCESSES 256
#define MAX_SIZES 64
#define MAX_SIZE (1ULL << 40)

static const struct perf_test *const tests[] = {
	&latency_test, &rate_test, &bandwidth_test, &overlap_test,
	&put_test,     &get_test,  &allreduce_test,
};

struct request {
	const struct perf_test *tests[ARRAY_SIZE(tests)];
	size_t nr_tests;
	const char *sizes;
	struct weft_attr attr;
	int processes;
	bool json;
};

static int parse_sizes(const char *text, size_t *sizes)
{
	char *list = format("%s", text), *rest = list;
	int count = 0;

	while (rest) {
		const char *item = strsep(&rest, ",");

		if (count == MAX_SIZES)
			usage_error("--size takes up to %d sizes", MAX_SIZES);
		sizes[count++] = parse_size("--size", item + strspn(item, " "),
					    MAX_SIZE);
	}
	free(list);
	return count;
}

static void add_test(struct request *request, const char *name)
{
	for (size_t i = 0; i < request->nr_tests; i++)
		if (!strcmp(name, request->tests[i]->name))
			return;
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		if (!strcmp(name, tests[i]->name)) {
			request->tests[request->nr_tests++] = tests[i];
			return;
		}
	}
	usage_error("unknown test '%s'", name);
}

static void parse_arguments(int argc, char **argv, struct request *request,
			    struct perf *perf)
{
	static const struct option options[] = {
		{ "size", required_argument, NULL, 's' },
		{ "time", required_argument, NULL, 't' },
		{ "samples", required_argument, NULL, 'n' },
		{ "iterations", required_argument, NULL, 'i' },
		{ "busy-poll", no_argument, NULL, 'b' },
		{ "mem", required_argument, NULL, 'm' },
		{ "processes", required_argument, NULL, 'p' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	size_t sizes[MAX_SIZES];
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		switch (option) {
		case 's':
			parse_sizes(optarg, sizes);
			request->sizes = optarg;
			break;
		case 't':
			perf->seconds = parse_seconds("--time", optarg);
			break;
		case 'n':
			perf->samples = parse_count("--samples", optarg, 1,
						    MAX_SAMPLES);
			break;
		case 'i':
			perf->iterations = parse_count("--iterations", optarg,
						       1, INT_MAX);
			break;
		case 'b':
			request->attr.flags |= WEFT_BUSY_POLL;
			break;
		case 'm':
			perf->memory = optarg;
			break;
		case 'p':
			request->processes = parse_count("--processes", optarg,
							 2, MAX_PROCESSES);
			break;
		case 'j':
			request->json = true;
			break;
		}
	}

	for (int i = optind; i < argc; i++)
		add_test(request, argv[i]);
	for (size_t i = 0; optind == argc && i < ARRAY_SIZE(tests); i++)
		add_test(request, tests[i]->name);
}

static void run_tests(const struct request *request, struct perf *perf)
{
	for (size_t i = 0; i < request->nr_tests; i++) {
		const struct perf_test *test = request->tests[i];
		size_t sizes[MAX_SIZES];
		int count = parse_sizes(request->sizes ?: test->sizes, sizes);

		for (int j = 0; j < count; j++)
			test->run(perf, sizes[j]);
	}
}

static void run_and_print(const struct request *request, struct perf *perf)
{
	const char *link = job_is_local(&perf->job, 1) ? "local" : "rdma";

	if (request->json) {
		struct json_object *root = json_root();

		json_put_string(root, "link", link);
		json_put_int(root, "processes", perf->job.size);
		json_put_string(root, "memory", perf->memory);
		json_put_int(root, "samples", perf->samples);
		perf->json = json_put_array(root, "results");
		run_tests(request, perf);
		json_print(root, true);
	} else {
		printf("Ranks 0 and 1 of %d, over the %s link; %d sample%s a figure, data checked.\n",
		       perf->job.size, link, perf->samples,
		       perf->samples == 1 ? "" : "s");
		fflush(stdout);
		run_tests(request, perf);
		report_tables(perf);
	}
}

static int run_perf(int argc, char **argv)
{
	struct perf perf = { .seconds = 1, .samples = 9 };
	struct request request = { .processes = 2 };

	parse_arguments(argc, argv, &request, &perf);
	job_start(&perf.job, request.processes, &request.attr);
	if (perf.job.size < 2)
		die("this takes two processes; start it as: mpirun -n 2 weft perf");

	if (perf.job.rank == 0)
		run_and_print(&request, &perf);
	else
		run_tests(&request, &perf);
	return job_end(&perf.job) ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command perf_command = {
	.name = "perf",
	.summary = "measure latency, rate, bandwidth, overlap and allreduce",
	.help = "usage: weft perf [TEST...] [OPTION...]\n"
		"       mpirun --host NODE,NODE weft perf [TEST...] [OPTION...]\n"
		"Measure messages between two processes, and check their data. Alone, it\n"
		"starts a pair on this node; under mpirun or srun it uses ranks 0 and 1.\n"
		"\n"
		"Tests, with their default sizes; all run unless some are named:\n"
		"  latency         half a round trip (8, 4K)\n"
		"  rate            messages a second, 64 in flight (8)\n"
		"  bandwidth       bytes a second, up to 8 MiB in flight (64K, 4M)\n"
		"  overlap         how much of a transfer is hidden while both sides sleep,\n"
		"                  and while they compute (4M)\n"
		"  put             bytes a second into a region (4M)\n"
		"  get             and out of one (4M)\n"
		"  allreduce       the time of a sum of doubles over all processes (8, 4M)\n"
		"\n"
		"  --size LIST     message sizes, such as 8,64K,4M\n"
		"  --time SECONDS  about how long to measure each figure but overlap (1)\n"
		"  --samples N     samples of each figure (9)\n"
		"  --iterations N  round trips or windows in a sample, in place of --time\n"
		"  --busy-poll     never sleep while waiting\n"
		"  --mem KIND      use high-bandwidth or high-capacity memory, or one that\n"
		"                  weft info names\n"
		"  --processes N   how many to start without a launcher (2)\n"
		"  --json          print JSON\n",
	.run = run_perf,
};
