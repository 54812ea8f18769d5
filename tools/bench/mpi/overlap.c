// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Overlap.  PROBE_GAP_MS sets the least time that is spent outside MPI. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "measure.h"
#include "overlap.h"
#include "payload.h"

#define MOST_SAMPLES 21
#define FEWEST_SAMPLES 7
#define CALIBRATION_SECONDS 0.05

enum away {
	AWAY_NONE,
	AWAY_SLEEP,
	AWAY_COMPUTE
};

static void sleep_until(double until)
{
	double left = until - now();
	struct timespec ts;

	if (left <= 0)
		return;
	ts.tv_sec = left;
	ts.tv_nsec = (left - ts.tv_sec) * 1e9;
	while (nanosleep(&ts, &ts) && errno == EINTR)
		;
}

/* A fixed amount of arithmetic; returns the seconds that it took. */
static double compute_steps(long steps)
{
	volatile uint64_t state = 1;
	double start = now();

	while (steps--)
		state = state * 3 + 1;
	return now() - start;
}

static long steps_for(double seconds)
{
	long steps = 1024;
	double took;

	while ((took = compute_steps(steps)) < CALIBRATION_SECONDS)
		steps *= 2;
	return steps * seconds / took;
}

struct overlap {
	void *in, *out;
	size_t bytes;
	long seed;
	enum away how;
	double gap;
	long steps; /* of compute_steps(), to fill the gap */
	double post, busy, wait; /* results, in seconds */
};

static void stay_away_and_wait(struct overlap *o, MPI_Request *req,
			       double start)
{
	if (o->how == AWAY_SLEEP)
		sleep_until(start + o->gap);
	else if (o->how == AWAY_COMPUTE)
		o->busy = compute_steps(o->steps);
	start = now();
	/* NOLINTNEXTLINE(*MPI-Checker): a null request may be waited for. */
	MPI_Wait(req, MPI_STATUS_IGNORE);
	o->wait = now() - start;
}

static void overlap_p2p(struct overlap *o)
{
	MPI_Request req = MPI_REQUEST_NULL;
	const int own = rank;
	double start, t;

	o->post = 0;
	if (own == 0)
		fill(o->in, o->bytes, o->seed);
	MPI_Barrier(WORLD);
	if (own == 1) {
		t = now();
		MPI_Irecv(o->out, o->bytes, MPI_BYTE, 0, TAG_DATA, WORLD, &req);
		o->post = now() - t;
	}
	MPI_Barrier(WORLD);
	start = now();
	if (own == 0) {
		/* Let the receiver leave the barrier before we send. */
		sleep_until(start + o->gap / 8);
		t = now();
		MPI_Isend(o->in, o->bytes, MPI_BYTE, 1, TAG_DATA, WORLD, &req);
		o->post = now() - t;
	}
	stay_away_and_wait(o, &req, start);
	if (own == 1)
		verify(o->out, 0, o->bytes, o->seed);
}

static void overlap_iallreduce(struct overlap *o)
{
	size_t count = o->bytes / sizeof(double);
	MPI_Request req;
	double start;

	fill_terms(o->in, count, o->seed);
	MPI_Barrier(WORLD);
	start = now();
	MPI_Iallreduce(o->in, o->out, count, MPI_DOUBLE, MPI_SUM, WORLD, &req);
	o->post = now() - start;
	stay_away_and_wait(o, &req, start);
	verify_sums(o->out, count, o->seed);
}

/* Leaves the medians of the slowest rank's times in @o. */
static void overlap_sample(struct overlap *o, void (*once)(struct overlap *))
{
	double post[MOST_SAMPLES], wait[MOST_SAMPLES];
	double start = now();
	int i;

	for (i = 0; i < MOST_SAMPLES; i++) {
		if (i >= FEWEST_SAMPLES &&
		    slowest(now() - start) > figure_seconds)
			break;
		o->seed++;
		once(o);
		if (o->how == AWAY_COMPUTE) {
			MPI_Barrier(WORLD);
			o->wait += o->busy - compute_steps(o->steps);
		}
		post[i] = slowest(o->post);
		wait[i] = slowest(o->wait);
	}
	o->post = median(post, i);
	o->wait = median(wait, i);
}

/*
 * "hidden" is the share of the back-to-back time no longer spent inside MPI,
 * posting or waiting.  The gap is short, so a slow background path shows.
 * The computation is timed alone too, and what the transfer added to it counts
 * as waiting.
 */
static void overlap_figures(const char *name, size_t bytes,
			    void (*once)(struct overlap *))
{
	struct overlap o = {
		.in = alloc(bytes),
		.out = alloc(bytes),
		.bytes = bytes,
	};
	double base, inside, hidden;
	char label[64];

	once(&o);
	overlap_sample(&o, once);
	base = o.post + o.wait;
	report(name, "_base", base * 1e6, "us");
	o.gap = env_number("PROBE_GAP_MS", 1) * 1e-3;
	if (o.gap < 2.5 * base)
		o.gap = 2.5 * base;
	o.steps = steps_for(o.gap);
	for (o.how = AWAY_SLEEP; o.how <= AWAY_COMPUTE; o.how++) {
		overlap_sample(&o, once);
		inside = o.post + (o.wait > 0 ? o.wait : 0);
		hidden = inside < base ? 100 * (1 - inside / base) : 0;
		snprintf(label, sizeof(label), "%s_%s", name,
			 o.how == AWAY_SLEEP ? "sleep" : "compute");
		report(label, "_post", o.post * 1e6, "us");
		report(label, "_wait", o.wait * 1e6, "us");
		report(label, "_hidden", hidden, "%");
	}
	free(o.in);
	free(o.out);
}

void cmd_overlap_p2p(void)
{
	overlap_figures("overlap_p2p", 4 * MIB, overlap_p2p);
}

void cmd_overlap_iallreduce(void)
{
	overlap_figures("overlap_iallreduce", MIB, overlap_iallreduce);
}
