// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Timing, and printing figures. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "measure.h"

#define BATCHES 9
#define FEWEST_BATCHES 3

int rank, nranks;
double figure_seconds;

void die(const char *why)
{
	fprintf(stderr, "mpi_probe: rank %d: %s\n", rank, why);
	MPI_Abort(WORLD, 1);
	exit(1);
}

void report(const char *name, const char *suffix, double value,
	    const char *unit)
{
	if (rank)
		return;
	printf("%s%s %.5f %s\n", name, suffix, value, unit);
	fflush(stdout);
}

/* Not MPI_Wtime(): "overlap" must stay out of the library. */
double now(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec + ts.tv_nsec * 1e-9;
}

double env_number(const char *name, double fallback)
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

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

double median(double *values, int count)
{
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[count / 2];
}

double slowest(double seconds)
{
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, WORLD);
	return seconds;
}

/*
 * A batch that was too short starts the samples again with longer ones, so a
 * slow start, as under emulation, does not fix the length.
 */
double measure(batch_fn batch, void *arg)
{
	double least = figure_seconds / BATCHES / 2, samples[BATCHES];
	double spent = 0;
	long iters = 1;
	int count = 0;

	batch(arg, 1);
	while (count < FEWEST_BATCHES ||
	       (count < BATCHES && spent < figure_seconds)) {
		double took = slowest(batch(arg, iters));

		if (took < least) {
			iters *= took < least / 4 ? 4 : 2;
			count = 0;
			spent = 0;
		} else {
			samples[count++] = took / iters;
			spent += took;
		}
	}
	return median(samples, count);
}
