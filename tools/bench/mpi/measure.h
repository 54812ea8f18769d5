/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What all tests of mpi_probe share: the job, its clock and its figures. */
#ifndef WEFT_MPI_PROBE_MEASURE_H
#define WEFT_MPI_PROBE_MEASURE_H

#include <mpi.h>
#include <stddef.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define WORLD MPI_COMM_WORLD

enum {
	TAG_DATA,
	TAG_ACK,
	TAG_PARKED
};

/*
 * What one figure measures: a message of @bytes, which is contiguous if @block
 * is 0.  Otherwise a gap as long as itself follows each block.
 */
struct shape {
	size_t bytes;
	size_t block;
};

/* Runs @iters iterations, and returns the seconds that they took. */
typedef double (*batch_fn)(void *arg, long iters);

extern int rank, nranks;
/* About how long a figure takes */
extern double figure_seconds;

__attribute__((noreturn)) void die(const char *why);
void report(const char *name, const char *suffix, double value,
	    const char *unit);
double now(void);
double env_number(const char *name, double fallback);
double median(double *values, int count);
double slowest(double seconds);
/* The median of the slowest rank's seconds for an iteration */
double measure(batch_fn batch, void *arg);

#endif /* WEFT_MPI_PROBE_MEASURE_H */
