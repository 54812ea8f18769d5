/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef HEAT_H
#define HEAT_H

#include <weft/coll.h>

/* A row is longer than WEFT_INJECT_MAX, so the kernel moves it. */
#define WIDTH 1280
#define HEIGHT 400

struct row {
	double cell[WIDTH];
};

/* job.c: start-up through PMIx */

struct job {
	int rank, size;
	struct weft_ep *ep;
	struct weft_group *group;
	/* By rank */
	weft_peer_t *peers;
};

void job_start(struct job *job);
void job_end(struct job *job);
/* Takes @count completions. */
void job_wait(struct job *job, int count);
double job_max(struct job *job, double mine);
/* Puts every rank's @len bytes one after another at rank 0's @all. */
void job_gather(struct job *job, const void *mine, size_t len, void *all);
/* Ends the program if a call of weft failed. */
int check(int result);
void *allocate(size_t count, size_t size);

/* plate.c: the physics.  Rows count from 1; 0 and HEIGHT + 1 stay cold. */

void plate_start(struct row *row, int y);
/* One time step of rows @first to @last, which reads a row more on each side */
void plate_step(struct row *next, const struct row *now, int first, int last);
/* The whole plate after @steps in one process; row 0 comes first. */
struct row *plate_solve(int steps);

/* picture.c */

void write_picture(const char *path, const struct row *rows, int strips);

#endif /* HEAT_H */
