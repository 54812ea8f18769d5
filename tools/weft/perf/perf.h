/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the tests of weft perf share. */
#ifndef TOOL_PERF_H
#define TOOL_PERF_H

#include "../job.h"

#define MAX_SAMPLES 999

enum {
	TAG_DATA,
	TAG_READY
};

/**
 * struct perf - a run
 * @job: its processes
 * @seconds: about how long to measure each figure
 * @samples: of each figure
 * @iterations: in each sample, or 0 to fill @seconds
 * @memory: the kind that buffers must be of, or NULL
 * @json: the array of results, or NULL for tables
 * @figures: the table of most tests, once it has a row
 * @overlaps: that of the overlap test
 */
struct perf {
	struct job job;
	double seconds;
	int samples;
	long iterations;
	const char *memory;
	struct json_object *json;
	struct table *figures;
	struct table *overlaps;
};

/**
 * struct perf_test - something to measure; main.c lists them
 * @name: as typed
 * @sizes: those to try by default, as --size takes them
 * @run: measures and reports one size; every process calls it
 */
struct perf_test {
	const char *name;
	const char *sizes;
	void (*run)(struct perf *perf, size_t size);
};

extern const struct perf_test latency_test, rate_test, bandwidth_test,
	overlap_test, put_test, get_test, allreduce_test;

/* measure.c */

struct spread {
	double median, min, max;
};

/* Sorts @values. */
struct spread spread_of(double *values, int count);

/* Does something @iterations times, and returns the seconds that it took. */
typedef double (*batch_fn)(struct perf *perf, void *arg, long iterations);

/* The seconds that an iteration takes in the slowest process. */
struct spread measure(struct perf *perf, batch_fn batch, void *arg);

/* payload.c: buffers, and contents that depend on a seed and the position */

void *payload_alloc(struct perf *perf, size_t size);
void payload_free(struct perf *perf, void *buf);
void payload_fill(void *buf, size_t size, uint64_t seed);
/* Ends the program at a wrong byte. */
void payload_verify(const void *buf, size_t size, uint64_t seed);

/* In a timed loop, only a message's first bytes change and are checked. */
static inline size_t stamp_size(size_t size)
{
	return size < sizeof(uint64_t) ? size : sizeof(uint64_t);
}

/* After a loop: the stamp has its own seed, and the rest has @seed. */
void payload_verify_body(const void *buf, size_t size, uint64_t seed);

/* report.c; only rank 0 prints */

struct overlap_result {
	const char *activity;
	double transfer, compute, measured, hidden;
};

void report_figure(struct perf *perf, const char *test, size_t size,
		   struct spread value, const char *unit);
void report_overlap(struct perf *perf, size_t size,
		    const struct overlap_result *result);
void report_tables(struct perf *perf);

/* Point-to-point tests run between ranks 0 and 1. */

static inline bool in_pair(const struct perf *perf)
{
	return perf->job.rank < 2;
}

static inline void post_send(struct perf *perf, const void *buf, size_t size,
			     uint64_t tag)
{
	struct job *job = &perf->job;

	check(weft_send(job->ep, job->peers[!job->rank], buf, size, tag, NULL),
	      "cannot send");
}

static inline void post_recv(struct perf *perf, void *buf, size_t size,
			     uint64_t tag)
{
	struct job *job = &perf->job;

	check(weft_recv(job->ep, job->peers[!job->rank], buf, size, tag, NULL),
	      "cannot receive");
}

#endif /* TOOL_PERF_H */
