// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Overlap: how much of a transfer happens while both sides are busy elsewhere.
 *
 * Each side posts, stays out of the library for about twice the time of the
 * transfer alone, and waits.  The share hidden is
 *
 *	1 - (measured - compute) / transfer
 *
 * Asleep, measured - compute is the time in post and wait.  Computing is a
 * fixed amount of arithmetic, timed alone too, so the difference also holds
 * the cycles that the transfer took from it.
 */
#include <errno.h>
#include <math.h>
#include <time.h>

#include "perf.h"

#define CALIBRATION_SECONDS 0.005

enum activity {
	NOTHING,
	SLEEP,
	COMPUTE
};

struct overlap {
	void *buf;
	size_t size;
	uint64_t seed;
	enum activity activity;
	double gap;
	long steps;
};

/* Seconds from before the post to after the wait, and those spent between. */
struct timing {
	double total, away;
};

static void compute(long steps)
{
	volatile uint64_t state = 1;

	while (steps--)
		state = state * 6364136223846793005ULL + 1;
}

static long steps_for(double seconds)
{
	for (long steps = 1024;; steps *= 2) {
		double start = now(), took;

		compute(steps);
		took = now() - start;
		if (took >= CALIBRATION_SECONDS)
			return steps * seconds / took;
	}
}

static void sleep_for(double seconds)
{
	struct timespec left = { seconds, fmod(seconds, 1) * 1e9 };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

static double stay_away(const struct overlap *o)
{
	double start = now();

	if (o->activity == SLEEP)
		sleep_for(o->gap);
	else if (o->activity == COMPUTE)
		compute(o->steps);
	return now() - start;
}

/* The sender starts on the receiver's word, so the receiver is away by then. */
static struct timing transfer(struct perf *perf, struct overlap *o)
{
	struct job *job = &perf->job;
	struct timing t = {};
	double start;

	o->seed++;
	if (job->rank == 0)
		payload_fill(o->buf, o->size, o->seed);
	job_barrier(job);

	if (job->rank == 0) {
		post_recv(perf, NULL, 0, TAG_READY);
		job_wait(job, 1);
		start = now();
		post_send(perf, o->buf, o->size, TAG_DATA);
		t.away = stay_away(o);
		job_wait(job, 1);
		t.total = now() - start;
	} else if (job->rank == 1) {
		start = now();
		post_recv(perf, o->buf, o->size, TAG_DATA);
		t.total = now() - start;
		post_send(perf, NULL, 0, TAG_READY);
		start = now();
		t.away = stay_away(o);
		job_wait(job, 2);
		t.total += now() - start;
	}

	/* Checking must not take a CPU from a side that is still timing. */
	job_barrier(job);
	if (job->rank == 1)
		payload_verify(o->buf, o->size, o->seed);
	return t;
}

static double time_alone(struct perf *perf, struct overlap *o)
{
	double samples[MAX_SAMPLES];

	o->activity = NOTHING;
	/* The first use connects, and faults pages in. */
	transfer(perf, o);
	for (int i = 0; i < perf->samples; i++)
		samples[i] = job_max(&perf->job, transfer(perf, o).total);
	return spread_of(samples, perf->samples).median;
}

static void time_together(struct perf *perf, struct overlap *o,
			  struct overlap_result *result)
{
	double busy[MAX_SAMPLES], extra[MAX_SAMPLES], exposed;
	struct job *job = &perf->job;

	for (int i = 0; i < perf->samples; i++) {
		struct timing t = transfer(perf, o);

		if (o->activity == COMPUTE) {
			job_barrier(job);
			t.away = in_pair(perf) ? stay_away(o) : 0;
		}
		busy[i] = job_max(job, t.away);
		extra[i] = job_max(job, t.total - t.away);
	}
	exposed = spread_of(extra, perf->samples).median;
	result->compute = spread_of(busy, perf->samples).median;
	result->measured = result->compute + exposed;
	result->hidden = fmin(fmax(1 - exposed / result->transfer, 0), 1);
}

static void run_overlap(struct perf *perf, size_t size)
{
	struct overlap o = { .buf = payload_alloc(perf, size), .size = size };
	struct overlap_result result = { .transfer = time_alone(perf, &o) };

	o.gap = 2 * result.transfer;
	o.steps = steps_for(o.gap);
	for (o.activity = SLEEP; o.activity <= COMPUTE; o.activity++) {
		result.activity = o.activity == SLEEP ? "sleep" : "compute";
		time_together(perf, &o, &result);
		report_overlap(perf, size, &result);
	}
	payload_free(perf, o.buf);
}

const struct perf_test overlap_test = { "overlap", "4M", run_overlap };
