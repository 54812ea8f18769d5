// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Collectives on all ranks, each called again and again with no pause. */
#include <stdlib.h>
#include <string.h>

#include "collective.h"
#include "payload.h"

/* @once does the collective for the @round-th time. */
struct collective {
	void (*once)(struct collective *c);
	size_t bytes;
	void *out, *in;
	long round;
};

static double collective_batch(void *arg, long iters)
{
	struct collective *c = arg;
	double start;

	MPI_Barrier(WORLD);
	start = now();
	for (long i = 0; i < iters; i++) {
		c->round++;
		c->once(c);
	}
	return now() - start;
}

static double collective_time(struct collective *c)
{
	return measure(collective_batch, c) * 1e6;
}

static void collective_free(struct collective *c)
{
	free(c->out);
	free(c->in);
}

static void barrier_once(struct collective *c)
{
	MPI_Barrier(WORLD);
}

double barrier_time(struct shape shape)
{
	return collective_time(&(struct collective){ .once = barrier_once });
}

static void allreduce_once(struct collective *c)
{
	fill_terms(c->out, 1, c->round);
	MPI_Allreduce(c->out, c->in, c->bytes / sizeof(double), MPI_DOUBLE,
		      MPI_SUM, WORLD);
	verify_sums(c->in, 1, c->round);
}

/* Checks the first element of every result, and all of the last one. */
double allreduce_time(struct shape shape)
{
	struct collective c = { allreduce_once, shape.bytes, alloc(shape.bytes),
				.in = alloc(shape.bytes) };
	size_t count = shape.bytes / sizeof(double);
	double time;

	fill_terms(c.out, count, 0);
	time = collective_time(&c);
	verify_sums((double *)c.in + 1, count - 1, 1);
	collective_free(&c);
	return time;
}

/* The root moves on, or it could run ahead and the time would be a rate. */
static void bcast_once(struct collective *c)
{
	MPI_Bcast(c->in, c->bytes, MPI_BYTE, (c->round - 1) % nranks, WORLD);
}

double bcast_time(struct shape shape)
{
	struct collective c = { bcast_once, shape.bytes,
				.in = alloc(shape.bytes) };
	double time;

	fill(c.in, shape.bytes, rank);
	time = collective_time(&c);
	verify(c.in, 0, shape.bytes, 0);
	collective_free(&c);
	return time;
}

static void allgather_once(struct collective *c)
{
	MPI_Allgather(c->out, c->bytes, MPI_BYTE, c->in, c->bytes, MPI_BYTE,
		      WORLD);
}

static void alltoall_once(struct collective *c)
{
	MPI_Alltoall(c->out, c->bytes, MPI_BYTE, c->in, c->bytes, MPI_BYTE,
		     WORLD);
}

/* Each rank sends @parts parts, which is 1 or one for each rank. */
static double parts_time(void (*once)(struct collective *), size_t bytes,
			 int parts)
{
	struct collective c = { once, bytes, alloc(parts * bytes),
				.in = alloc(nranks * bytes) };
	/* A part may start at any byte, so it is made and checked here. */
	uint64_t *part = alloc(bytes);
	double time;

	for (int to = 0; to < parts; to++) {
		fill(part, bytes, rank * parts + to);
		memcpy(c.out + to * bytes, part, bytes);
	}
	time = collective_time(&c);
	for (int from = 0; from < nranks; from++) {
		memcpy(part, c.in + from * bytes, bytes);
		verify(part, 0, bytes, from * parts + rank % parts);
	}
	free(part);
	collective_free(&c);
	return time;
}

double allgather_time(struct shape shape)
{
	return parts_time(allgather_once, shape.bytes, 1);
}

double alltoall_time(struct shape shape)
{
	return parts_time(alltoall_once, shape.bytes, nranks);
}
