// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Timing: how many iterations to run, and what to make of the samples. */
#include <stdlib.h>

#include "perf.h"

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

struct spread spread_of(double *values, int count)
{
	qsort(values, count, sizeof(*values), compare);
	return (struct spread){
		.median = (values[(count - 1) / 2] + values[count / 2]) / 2,
		.min = values[0],
		.max = values[count - 1],
	};
}

static double slowest(struct perf *perf, batch_fn batch, void *arg,
		      long iterations)
{
	return job_max(&perf->job, batch(perf, arg, iterations));
}

static long iterations_for(struct perf *perf, batch_fn batch, void *arg)
{
	double goal = perf->seconds / perf->samples;

	for (long iterations = 1;; iterations *= 4) {
		double seconds = slowest(perf, batch, arg, iterations);

		if (seconds >= goal)
			return iterations;
		if (seconds >= goal / 4)
			return iterations * goal / seconds;
	}
}

struct spread measure(struct perf *perf, batch_fn batch, void *arg)
{
	double samples[MAX_SAMPLES];
	long iterations;

	/* The first use connects, and faults pages in. */
	slowest(perf, batch, arg, 1);
	iterations = perf->iterations ?: iterations_for(perf, batch, arg);
	for (int i = 0; i < perf->samples; i++)
		samples[i] = slowest(perf, batch, arg, iterations) / iterations;
	return spread_of(samples, perf->samples);
}
