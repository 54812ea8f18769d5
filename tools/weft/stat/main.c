// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft stat: read the options, and report once or again and again. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../command.h"
#include "../device.h"
#include "stat.h"

#define CLEAR_SCREEN "\033[H\033[2J"

struct request {
	double interval;
	uint64_t count;
	pid_t pending;
	bool json;
};

static void parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "watch", no_argument, NULL, 'w' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "pending", required_argument, NULL, 'p' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	int option;

	while ((option = next_option(argc, argv, options)) != -1) {
		if (option == 'i')
			request->interval = parse_seconds("--interval", optarg);
		if (option == 'c')
			request->count = parse_count("--count", optarg, 1,
						     INT_MAX);
		if (option == 'p')
			request->pending = parse_count("--pending", optarg, 1,
						       INT_MAX);
		if ((option == 'w' || option == 'c') && request->interval == 0)
			request->interval = 1;
		request->json |= option == 'j';
	}
	no_more_arguments(argc, argv);
	if (request->pending && request->interval > 0)
		usage_error("--pending reports only once");
}

static void watch(int fd, const struct request *request)
{
	struct timespec pause = { .tv_sec = request->interval };
	bool screen = !request->json && isatty(STDOUT_FILENO);

	pause.tv_nsec = (request->interval - pause.tv_sec) * 1e9;
	for (uint64_t i = 0; !request->count || i < request->count; i++) {
		if (i)
			nanosleep(&pause, NULL);
		if (screen)
			fputs(CLEAR_SCREEN, stdout);
		else if (i && !request->json)
			putchar('\n');
		stat_counters(fd, request->json, false);
		if (fflush(stdout))
			break;
	}
}

static int run_stat(int argc, char **argv)
{
	struct request request = {};
	struct weft_node_info node;
	int fd;

	parse_arguments(argc, argv, &request);
	fd = device_open(&node);
	if (request.pending)
		stat_pending(request.pending, request.json);
	else if (request.interval > 0)
		watch(fd, &request);
	else
		stat_counters(fd, request.json, true);
	close(fd);
	return EXIT_SUCCESS;
}

const struct command stat_command = {
	.name = "stat",
	.summary =
		"show the traffic of endpoints and rails, or why a job waits",
	.help = "usage: weft stat [--watch] [--interval SECONDS] [--count N] [--json]\n"
		"       weft stat --pending PID [--json]\n"
		"Show the counters of your endpoints, or as root of all, and of the rails.\n"
		"\n"
		"  --watch             refresh every second, as top does\n"
		"  --interval SECONDS  refresh so often\n"
		"  --count N           end after so many reports\n"
		"  --pending PID       list that process's posted receives, and the messages\n"
		"                      that none has matched\n"
		"  --json              print JSON; when refreshing, one line for each report\n",
	.run = run_stat,
};
