// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft stat: read the options, and report once or again and again. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../command.h"
#include "pending.h"
#include "prometheus.h"

#define CLEAR_SCREEN "\033[H\033[2J"

enum mode {
	MODE_COUNTERS,
	MODE_PENDING = 'p',
	MODE_PROMETHEUS = 'P',
	MODE_RECORDS = 'R',
};

/* @operand is the PID of --pending, or the file of --prometheus. */
struct request {
	enum mode mode;
	const char *operand;
	double interval;
	uint64_t count;
	struct hosts hosts;
	bool json;
};

static void take_hosts(struct host_list *list, bool is_file, const char *value)
{
	char *problem = is_file ? host_list_add_file(list, value) :
				  host_list_add(list, value);

	if (problem && is_file)
		die("%s", problem);
	if (problem)
		usage_error("%s", problem);
}

static void take_option(struct request *request, int option)
{
	if (option == 'i')
		request->interval = parse_seconds("--interval", optarg);
	if (option == 'c')
		request->count = parse_count("--count", optarg, 1, INT_MAX);
	if ((option == 'w' || option == 'c') && request->interval == 0)
		request->interval = 1;
	if (option == 'H' || option == 'F')
		take_hosts(&request->hosts.names, option == 'F', optarg);
	if (option == 's')
		request->hosts.shell = optarg;
	request->json |= option == 'j';
	if (option != MODE_PENDING && option != MODE_PROMETHEUS &&
	    option != MODE_RECORDS)
		return;
	if (request->mode && request->mode != option)
		usage_error(
			"give one of --pending, --prometheus and --records");
	request->mode = option;
	request->operand = optarg;
}

static void parse_arguments(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "watch", no_argument, NULL, 'w' },
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'c' },
		{ "pending", optional_argument, NULL, MODE_PENDING },
		{ "host", required_argument, NULL, 'H' },
		{ "hostfile", required_argument, NULL, 'F' },
		{ "rsh", required_argument, NULL, 's' },
		{ "records", no_argument, NULL, MODE_RECORDS },
		{ "prometheus", optional_argument, NULL, MODE_PROMETHEUS },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	bool pending, prometheus;
	int option;

	while ((option = next_option(argc, argv, options)) != -1)
		take_option(request, option);
	pending = request->mode == MODE_PENDING;
	prometheus = request->mode == MODE_PROMETHEUS;
	if ((pending || prometheus) && !request->operand && optind < argc)
		request->operand = argv[optind++];
	no_more_arguments(argc, argv);
	if (pending && request->interval > 0)
		usage_error("--pending reports only once");
	if (request->hosts.names.count && (!pending || request->operand))
		usage_error("hosts go with --pending, and with no PID");
	if (prometheus && request->json)
		usage_error("--prometheus has a format of its own, not JSON");
	if (prometheus && request->interval > 0 && !request->operand)
		usage_error("--prometheus needs a file to refresh");
}

static void report_once(const struct request *request)
{
	struct report report;

	report_gather(&report);
	if (request->operand)
		prometheus_write(request->operand, &report);
	else if (request->mode == MODE_PROMETHEUS)
		prometheus_print(stdout, &report);
	else if (request->json)
		report_print_json(&report, request->interval == 0);
	else
		report_print_text(&report);
	report_free(&report);
}

static void watch(const struct request *request)
{
	struct timespec pause = { .tv_sec = request->interval };
	bool text = !request->json && request->mode == MODE_COUNTERS;
	bool screen = text && isatty(STDOUT_FILENO);

	pause.tv_nsec = (request->interval - pause.tv_sec) * 1e9;
	for (uint64_t i = 0; !request->count || i < request->count; i++) {
		if (i)
			nanosleep(&pause, NULL);
		if (screen)
			fputs(CLEAR_SCREEN, stdout);
		else if (i && text)
			putchar('\n');
		report_once(request);
		if (fflush(stdout))
			break;
	}
}

static int run_stat(int argc, char **argv)
{
	struct request request = { .hosts.shell = "ssh" };
	int status = EXIT_SUCCESS;
	pid_t pid = 0;

	parse_arguments(argc, argv, &request);
	if (request.mode == MODE_PENDING && request.operand)
		pid = parse_count("--pending", request.operand, 1, INT_MAX);
	if (request.mode == MODE_PENDING)
		status = stat_pending(pid, &request.hosts, request.json);
	else if (request.mode == MODE_RECORDS)
		stat_records();
	else if (request.interval > 0)
		watch(&request);
	else
		report_once(&request);
	host_list_free(&request.hosts.names);
	return status;
}

const struct command stat_command = {
	.name = "stat",
	.summary =
		"show the traffic of endpoints and rails, or why a job waits",
	.help = "usage: weft stat [--watch] [--interval SECONDS] [--count N] [--json]\n"
		"       weft stat --pending [PID | --host LIST | --hostfile FILE] [--json]\n"
		"       weft stat --prometheus [FILE [--interval SECONDS] [--count N]]\n"
		"Show the counters of your endpoints, or as root of all, and of the rails.\n"
		"\n"
		"  --watch             refresh every second, as top does\n"
		"  --interval SECONDS  refresh so often\n"
		"  --count N           end after so many reports\n"
		"  --pending [PID]     say what a process waits for, and why. With no PID, all\n"
		"                      on this node; under mpirun or srun, all on its nodes\n"
		"  --host LIST         with --pending: all on these hosts, as in node0,node1\n"
		"  --hostfile FILE     the same from a file, with a host on each line\n"
		"  --rsh COMMAND       how to reach them (ssh)\n"
		"  --records           print this node's part in binary; --host runs this\n"
		"  --prometheus [FILE] print the counters for node_exporter, or replace FILE\n"
		"  --json              print JSON; when refreshing, one line for each report\n",
	.run = run_stat,
};
