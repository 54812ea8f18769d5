/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the MPI test programs share.  Each takes the cases to run, or "-CASE" to
 * leave one out, on 2 ranks or more, and prints "ok CASE" or "FAIL CASE".
 * PROBE_TIMEOUT is the limit for one case in seconds (default 60).
 */
#ifndef MPI_CASES_H
#define MPI_CASES_H

#include <mpi.h>
#include <stddef.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define CHECK(cond) check(cond, #cond, __LINE__)
#define CALL(call) check((call) == MPI_SUCCESS, #call, __LINE__)
#define TEST(case)                                \
	{                                         \
		.name = #case, .run = test_##case \
	}

struct mpi_case {
	const char *name;
	void (*run)(void);
};

/* This rank, and its neighbours in a ring. */
extern int rank, nranks, next, prev;
/* Fresh for every case, and returns its errors. */
extern MPI_Comm comm;

void check(int ok, const char *what, int line);
void *need(void *ptr);
double env_number(const char *name, double fallback);
unsigned char pattern(int owner, int seed, size_t i);
void fill(unsigned char *buf, size_t len, int seed);
int holds(const unsigned char *buf, size_t len, int owner, int seed);
int byte_count(MPI_Status *status);
/* Follows MPI_Init(), calls MPI_Finalize(), and returns the exit status. */
int run_cases(const struct mpi_case *tests, size_t count, char **args);

#endif /* MPI_CASES_H */
