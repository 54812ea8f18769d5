// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft doctor: run the checks, and print their findings. */
#include <stdio.h>
#include <stdlib.h>

#include "../command.h"
#include "doctor.h"

static int faults;

static void print_line(const char *first, const char *second, const char *fmt,
		       va_list args)
{
	char *text = vformat(fmt, args);

	printf("%-8s %-9s %s\n", first, second, text);
	fflush(stdout);
	free(text);
}

void finding(enum verdict verdict, const char *check, const char *fmt, ...)
{
	static const char *const words[] = { "ok", "warning", "FAULT" };
	va_list args;

	va_start(args, fmt);
	print_line(words[verdict], check, fmt, args);
	va_end(args);
	faults += verdict == FAULT;
}

void remedy(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_line("", "fix:", fmt, args);
	va_end(args);
}

static int run_doctor(int argc, char **argv)
{
	static const struct option options[] = { {} };
	const char *host;
	bool networked;

	next_option(argc, argv, options);
	host = optind < argc ? argv[optind++] : NULL;
	no_more_arguments(argc, argv);

	networked = check_node();
	check_mpi();
	if (host && networked) {
		check_path(host);
	} else if (host) {
		finding(FAULT, "path", "this node cannot reach any other");
		remedy("mend what is named above");
	}
	return faults ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "find what keeps weft from working, and say how to fix it",
	.help = "usage: weft doctor [HOST]\n"
		"Check the module, the rights to it, the key, the memlock limit, the RDMA\n"
		"devices and their traffic class, the provider and MPI's settings; and with\n"
		"HOST, the path to that node on each rail, with full-size packets. The exit\n"
		"status is 1 if there is a fault.\n",
	.run = run_doctor,
};
