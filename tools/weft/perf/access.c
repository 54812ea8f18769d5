// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One-sided bandwidth: rank 0 puts into, or gets from, a region of rank 1's. */
#include <weft/rma.h>

#include "perf.h"

#define IN_FLIGHT 2

struct access {
	char *buf;
	size_t size;
	uint64_t key, seed;
	bool put;
};

static void post(struct job *job, struct access *a, size_t offset)
{
	char *buf = a->buf + offset;

	check(a->put ? weft_put(job->ep, job->peers[1], buf, a->size, a->key,
				offset, NULL) :
		       weft_get(job->ep, job->peers[1], buf, a->size, a->key,
				offset, NULL),
	      "cannot start an access");
}

static double access_batch(struct perf *perf, void *arg, long iterations)
{
	struct job *job = &perf->job;
	struct access *a = arg;
	int source = !a->put;
	double start, seconds;

	a->seed++;
	if (job->rank == source)
		payload_fill(a->buf, IN_FLIGHT * a->size, a->seed);
	job_barrier(job);
	start = now();
	for (long i = 0; job->rank == 0 && i < iterations; i++) {
		for (int j = 0; j < IN_FLIGHT; j++)
			post(job, a, j * a->size);
		job_wait(job, IN_FLIGHT);
	}
	seconds = now() - start;
	job_barrier(job);
	if (job->rank == !source)
		payload_verify(a->buf, IN_FLIGHT * a->size, a->seed);
	return seconds;
}

static void run_access(struct perf *perf, size_t size, bool put)
{
	struct access a = { payload_alloc(perf, IN_FLIGHT * size), size,
			    .put = put };
	double megabytes = IN_FLIGHT * (double)size / 1e6;
	struct job *job = &perf->job;
	struct spread time;

	if (job->rank == 0) {
		post_recv(perf, &a.key, sizeof(a.key), TAG_READY);
	} else if (job->rank == 1) {
		check(weft_register(job->ep, a.buf, IN_FLIGHT * size ?: 1,
				    WEFT_GET | WEFT_PUT, &a.key),
		      "cannot register");
		post_send(perf, &a.key, sizeof(a.key), TAG_READY);
	}
	job_wait(job, in_pair(perf));
	time = measure(perf, access_batch, &a);
	report_figure(perf, put ? "put" : "get", size,
		      (struct spread){ megabytes / time.median,
				       megabytes / time.max,
				       megabytes / time.min },
		      "MB/s");
	if (job->rank == 1)
		weft_deregister(job->ep, a.key);
	payload_free(perf, a.buf);
}

static void run_put(struct perf *perf, size_t size)
{
	run_access(perf, size, true);
}

static void run_get(struct perf *perf, size_t size)
{
	run_access(perf, size, false);
}

const struct perf_test put_test = { "put", "4M", run_put };
const struct perf_test get_test = { "get", "4M", run_get };
