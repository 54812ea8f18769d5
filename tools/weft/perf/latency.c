// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Latency: half the time that a message takes there and back. */
#include "perf.h"

struct pingpong {
	void *out, *in;
	size_t size;
	uint64_t seed;
};

static void round_trip(struct perf *perf, struct pingpong *p, uint64_t stamp)
{
	int rank = perf->job.rank;

	payload_fill(p->out, stamp_size(p->size), stamp + rank);
	if (rank == 0) {
		post_send(perf, p->out, p->size, TAG_DATA);
		post_recv(perf, p->in, p->size, TAG_DATA);
		job_wait(&perf->job, 2);
	} else {
		post_recv(perf, p->in, p->size, TAG_DATA);
		job_wait(&perf->job, 1);
		post_send(perf, p->out, p->size, TAG_DATA);
		job_wait(&perf->job, 1);
	}
	payload_verify(p->in, stamp_size(p->size), stamp + !rank);
}

static double pingpong_batch(struct perf *perf, void *arg, long iterations)
{
	struct pingpong *p = arg;
	int rank = perf->job.rank;
	double start, seconds;

	p->seed += 2;
	payload_fill(p->out, p->size, p->seed + rank);
	job_barrier(&perf->job);
	if (!in_pair(perf))
		return 0;

	start = now();
	for (long i = 0; i < iterations; i++)
		round_trip(perf, p, p->seed + 2 * i);
	seconds = now() - start;
	payload_verify_body(p->in, p->size, p->seed + !rank);
	return seconds;
}

static void run_latency(struct perf *perf, size_t size)
{
	struct pingpong p = {
		.out = payload_alloc(perf, size),
		.in = payload_alloc(perf, size),
		.size = size,
	};
	struct spread time = measure(perf, pingpong_batch, &p);
	struct spread half_us = { time.median * 1e6 / 2, time.min * 1e6 / 2,
				  time.max * 1e6 / 2 };

	report_figure(perf, "latency", size, half_us, "us");
	payload_free(perf, p.out);
	payload_free(perf, p.in);
}

const struct perf_test latency_test = { "latency", "8,4K", run_latency };
