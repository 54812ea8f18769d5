// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running an MPI test program's cases. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cases.h"

int rank, nranks, next, prev;
MPI_Comm comm;

static int failures;
static char timeout_message[80];

void check(int ok, const char *what, int line)
{
	if (!ok && failures++ < 3)
		fprintf(stderr, "# rank %d, line %d: %s\n", rank, line, what);
}

void *need(void *ptr)
{
	if (!ptr || ptr == MAP_FAILED) {
		perror("semantics");
		MPI_Abort(MPI_COMM_WORLD, 2);
	}
	return ptr;
}

double env_number(const char *name, double fallback)
{
	const char *text = getenv(name);

	return text && atof(text) > 0 ? atof(text) : fallback;
}

unsigned char pattern(int owner, int seed, size_t i)
{
	return ((uint32_t)i * 2654435761u >> 24) + owner * 37 + seed * 11;
}

void fill(unsigned char *buf, size_t len, int seed)
{
	for (size_t i = 0; i < len; i++)
		buf[i] = pattern(rank, seed, i);
}

int holds(const unsigned char *buf, size_t len, int owner, int seed)
{
	for (size_t i = 0; i < len; i++)
		if (buf[i] != pattern(owner, seed, i))
			return 0;
	return 1;
}

int byte_count(MPI_Status *status)
{
	int count = -1;

	CALL(MPI_Get_count(status, MPI_BYTE, &count));
	return count;
}

static void on_timeout(int sig)
{
	ssize_t ret = write(1, timeout_message, strlen(timeout_message));

	(void)sig;
	(void)ret;
	_exit(1);
}

static int run_test(const struct mpi_case *test)
{
	int failed;

	snprintf(timeout_message, sizeof(timeout_message),
		 "FAIL %s (rank %d timed out)\n", test->name, rank);
	alarm(env_number("PROBE_TIMEOUT", 60));
	failures = 0;
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	test->run();
	MPI_Allreduce(&failures, &failed, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
	MPI_Comm_free(&comm);
	alarm(0);
	if (rank == 0) {
		printf("%s %s\n", failed ? "FAIL" : "ok", test->name);
		fflush(stdout);
	}
	return failed;
}

static int selected(const char *name, char **args)
{
	int by_default = 1;

	for (; *args; args++) {
		int exclude = **args == '-';

		if (!strcmp(name, *args + exclude))
			return !exclude;
		by_default &= exclude;
	}
	return by_default;
}

static int all_known(const struct mpi_case *tests, size_t count, char **args)
{
	for (; *args; args++) {
		size_t i = 0;

		while (strcmp(tests[i].name, *args + (**args == '-')))
			if (++i == count)
				return 0;
	}
	return 1;
}

int run_cases(const struct mpi_case *tests, size_t count, char **args)
{
	int failed = 0;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &nranks);
	if (nranks < 2 || !all_known(tests, count, args)) {
		if (rank == 0)
			fputs("usage (2 ranks or more): PROGRAM [[-]CASE...]\n",
			      stderr);
		MPI_Finalize();
		return 2;
	}
	next = (rank + 1) % nranks;
	prev = (rank + nranks - 1) % nranks;
	signal(SIGALRM, on_timeout);

	for (size_t i = 0; i < count; i++)
		if (selected(tests[i].name, args))
			failed |= run_test(&tests[i]);
	MPI_Finalize();
	return failed;
}
