// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A heat solver that hides its halo exchange behind its arithmetic.
 *
 * usage: mpirun -n RANKS heat STEPS PICTURE.png
 *
 * Each rank owns a strip of the plate.  In each step it posts the exchange of
 * its edge rows, computes its interior with no call to weft, and only then
 * waits.  Nothing here knows which neighbours are on the same node.
 *
 * Arithmetic hides a transfer only if a NIC or a spare core can move it.  So
 * the exchange is also timed around a sleep, as if a GPU did the arithmetic.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "heat.h"

#define TAG_HALO 1
#define MAX_STEPS 1000000
#define BARE_EXCHANGES 25

/* Rows 1 to @height are the rank's own; 0 and @height + 1 are the halo. */
struct strip {
	struct row *now, *next;
	int height;
	useconds_t nap;
};

struct report {
	char node[64];
	uint64_t local_bytes, rdma_bytes;
	/* Median seconds in weft for an exchange: alone, or around either */
	double alone, computing, asleep;
};

static double seconds(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec + ts.tv_nsec * 1e-9;
}

static int post_swap(struct job *job, int rank, struct row *edge,
		     struct row *halo)
{
	if (rank < 0 || rank == job->size)
		return 0;
	check(weft_recv(job->ep, job->peers[rank], halo, sizeof(*halo),
			TAG_HALO, NULL));
	check(weft_send(job->ep, job->peers[rank], edge, sizeof(*edge),
			TAG_HALO, NULL));
	return 2;
}

/* Returns how many completions will follow. */
static int post_exchange(struct job *job, struct strip *s)
{
	return post_swap(job, job->rank - 1, &s->now[1], &s->now[0]) +
	       post_swap(job, job->rank + 1, &s->now[s->height],
			 &s->now[s->height + 1]);
}

/* Returns the time that it spent in weft. */
static double exchange(struct job *job, struct strip *s,
		       void (*meanwhile)(struct strip *s))
{
	double start = seconds(), posted, back;
	int pending = post_exchange(job, s);

	posted = seconds();
	meanwhile(s);
	back = seconds();
	job_wait(job, pending);
	return posted - start + seconds() - back;
}

static void compute_interior(struct strip *s)
{
	plate_step(s->next, s->now, 2, s->height - 1);
}

static double step(struct job *job, struct strip *s)
{
	double exposed = exchange(job, s, compute_interior);
	struct row *old = s->now;

	plate_step(s->next, s->now, 1, 1);
	plate_step(s->next, s->now, s->height, s->height);
	s->now = s->next;
	s->next = old;
	return exposed;
}

static void nap(struct strip *s)
{
	if (s->nap)
		usleep(s->nap);
}

static double bare_exchange(struct job *job, struct strip *s)
{
	return exchange(job, s, nap);
}

static int compare(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

static double median_of(double (*timed)(struct job *job, struct strip *s),
			int count, struct job *job, struct strip *s)
{
	double *times = allocate(count, sizeof(*times)), median;

	for (int i = 0; i < count; i++)
		times[i] = timed(job, s);
	qsort(times, count, sizeof(*times), compare);
	median = times[count / 2];
	free(times);
	return median;
}

static void solve(struct job *job, struct strip *s, int steps,
		  struct report *report)
{
	for (int y = 1; y <= s->height; y++)
		plate_start(&s->now[y], job->rank * s->height + y);

	report->computing = median_of(step, steps, job, s);
	check(weft_counter(job->ep, "local.bytes_sent", &report->local_bytes));
	check(weft_counter(job->ep, "rdma.bytes_sent", &report->rdma_bytes));
	report->alone = median_of(bare_exchange, BARE_EXCHANGES, job, s);
	s->nap = 1e6 * 2 * job_max(job, report->alone);
	report->asleep = median_of(bare_exchange, BARE_EXCHANGES, job, s);
	gethostname(report->node, sizeof(report->node) - 1);
}

static double percent_hidden(double exposed, double alone)
{
	return exposed < alone ? 100 * (1 - exposed / alone) : 0;
}

static void print_reports(const struct report *reports, int count)
{
	double alone = 0, computing = 0, asleep = 0;

	printf("%19s %-21s  %s\n", "", "      halo bytes sent",
	       "          ms in weft each step");
	printf("%4s  %-13s %10s %10s  %8s %11s %9s\n", "rank", "node", "local",
	       "rdma", "alone", "computing", "asleep");
	for (const struct report *r = reports; r < reports + count; r++) {
		printf("%4td  %-13s %10ju %10ju  %8.3f %11.3f %9.3f\n",
		       r - reports, r->node, (uintmax_t)r->local_bytes,
		       (uintmax_t)r->rdma_bytes, r->alone * 1e3,
		       r->computing * 1e3, r->asleep * 1e3);
		alone += r->alone;
		computing += r->computing;
		asleep += r->asleep;
	}
	printf("\nTransfer time hidden: %.0f%% asleep, and %.0f%% computing,\n",
	       percent_hidden(asleep, alone), percent_hidden(computing, alone));
	puts("which needs a real NIC or a spare core.");
	fflush(stdout);
}

static void check_answer(const struct row *plate, int steps)
{
	struct row *serial = plate_solve(steps);

	for (int y = 0; y < HEIGHT; y++)
		for (int x = 0; x < WIDTH; x++)
			if (plate[y].cell[x] != serial[y + 1].cell[x])
				errx(1, "row %d differs from the serial answer",
				     y + 1);
	printf("All %d cells equal the serial answer.\n", WIDTH * HEIGHT);
	free(serial);
}

int main(int argc, char **argv)
{
	struct report report = {}, *reports;
	struct strip strip = {};
	struct row *plate;
	struct job job;
	char *end = "";
	long steps = argc == 3 ? strtol(argv[1], &end, 10) : 0;

	if (*end || steps < 1 || steps > MAX_STEPS)
		errx(2, "usage: mpirun -n RANKS heat STEPS PICTURE.png");
	job_start(&job);
	if (job.size < 2 || HEIGHT % job.size)
		errx(2,
		     "this takes 2 ranks or more, in a number that divides %d",
		     HEIGHT);
	if (job.rank == 0)
		printf("Heat in a plate of %d x %d cells: %ld steps on %d ranks\n\n",
		       WIDTH, HEIGHT, steps, job.size);

	strip.height = HEIGHT / job.size;
	strip.now = allocate(strip.height + 2, sizeof(struct row));
	strip.next = allocate(strip.height + 2, sizeof(struct row));
	solve(&job, &strip, steps, &report);

	reports = allocate(job.size, sizeof(*reports));
	plate = allocate(HEIGHT, sizeof(*plate));
	job_gather(&job, &report, sizeof(report), reports);
	job_gather(&job, &strip.now[1], strip.height * sizeof(*plate), plate);
	job_end(&job);

	if (job.rank == 0) {
		print_reports(reports, job.size);
		check_answer(plate, steps);
		write_picture(argv[2], plate, job.size);
		printf("The picture is in %s.\n", argv[2]);
	}
	free(strip.now);
	free(strip.next);
	free(reports);
	free(plate);
}
