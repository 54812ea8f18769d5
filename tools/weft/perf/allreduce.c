// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Allreduce: the time of a sum of doubles over all processes. */
#include <weft/coll.h>

#include "perf.h"

struct sum {
	struct weft_group *group;
	double *in, *out;
	size_t count;
};

/* Small integers, so that the sum is exact in any order. */
static void fill(const struct job *job, struct sum *s, size_t count, long seed)
{
	for (size_t i = 0; i < count; i++)
		s->in[i] = (double)(i + seed + job->rank);
}

static void verify(const struct job *job, struct sum *s, size_t count,
		   long seed)
{
	double ranks = job->size * (job->size - 1.0) / 2;

	for (size_t i = 0; i < count; i++)
		if (s->out[i] != (double)(i + seed) * job->size + ranks)
			die("a sum is wrong, at element %zu", i);
}

static double sum_batch(struct perf *perf, void *arg, long iterations)
{
	struct job *job = &perf->job;
	struct sum *s = arg;
	struct weft_coll coll = { .kind = WEFT_ALLREDUCE,
				  .type = WEFT_FP64,
				  .op = WEFT_SUM,
				  .count = s->count,
				  .in = s->in,
				  .out = s->out };
	double start, seconds;

	fill(job, s, s->count, iterations);
	job_barrier(job);
	start = now();
	for (long i = 1; i <= iterations; i++) {
		fill(job, s, !!s->count, i);
		check(weft_collective(s->group, &coll, WEFT_ATTENDED),
		      "cannot start an allreduce");
		job_wait(job, 1);
		verify(job, s, !!s->count, i);
	}
	seconds = now() - start;
	verify(job, s, s->count, iterations);
	return seconds;
}

static void run_allreduce(struct perf *perf, size_t size)
{
	struct weft_set all = { perf->job.peers, perf->job.size };
	struct sum s = {
		.in = payload_alloc(perf, size),
		.out = payload_alloc(perf, size),
		.count = size / sizeof(double),
	};
	struct spread time;

	if (weft_group_join(perf->job.ep, &all, NULL, &s.group, NULL))
		die("cannot form a group: %s", weft_error_detail());
	job_wait(&perf->job, 1);
	time = measure(perf, sum_batch, &s);
	report_figure(perf, "allreduce", s.count * sizeof(double),
		      (struct spread){ time.median * 1e6, time.min * 1e6,
				       time.max * 1e6 },
		      "us");
	weft_group_leave(s.group);
	payload_free(perf, s.in);
	payload_free(perf, s.out);
}

const struct perf_test allreduce_test = { "allreduce", "8,4M", run_allreduce };
