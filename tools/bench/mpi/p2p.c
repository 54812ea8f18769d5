// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Point-to-point tests.  All but the halo exchange use ranks 0 and 1. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "p2p.h"
#include "payload.h"

#define WINDOW 64
#define MARKED_TRIPS 100
#define DEPTH 10000

/* @origin is the rank whose pattern @in should hold. */
struct exchange {
	struct shape shape;
	MPI_Datatype type;
	int count;
	uint64_t *out, *in;
	int origin;
};

static struct exchange exchange_begin(struct shape shape, int origin)
{
	size_t extent = shape.block ? 2 * shape.bytes : shape.bytes;
	struct exchange x = { shape,	     MPI_BYTE,	    shape.bytes,
			      alloc(extent), alloc(extent), origin };

	fill(x.out, extent, rank);
	if (shape.block) {
		MPI_Type_vector(shape.bytes / shape.block, shape.block,
				2 * shape.block, MPI_BYTE, &x.type);
		MPI_Type_commit(&x.type);
		x.count = 1;
	}
	return x;
}

static void exchange_verify(const struct exchange *x)
{
	size_t block = x->shape.block ?: x->shape.bytes;

	for (size_t done = 0; done < x->shape.bytes; done += block)
		verify(x->in, 2 * done, block, x->origin);
}

static void exchange_end(struct exchange *x)
{
	if (x->shape.block)
		MPI_Type_free(&x->type);
	free(x->out);
	free(x->in);
}

static void pingpong_trips(const struct exchange *x, long trips)
{
	for (long i = 0; rank < 2 && i < trips; i++) {
		if (rank == 0)
			MPI_Send(x->out, x->count, x->type, 1, TAG_DATA, WORLD);
		MPI_Recv(x->in, x->count, x->type, !rank, TAG_DATA, WORLD,
			 MPI_STATUS_IGNORE);
		if (rank == 1)
			MPI_Send(x->out, x->count, x->type, 0, TAG_DATA, WORLD);
	}
}

static double pingpong_batch(void *arg, long iters)
{
	double start;

	MPI_Barrier(WORLD);
	start = now();
	pingpong_trips(arg, iters);
	return now() - start;
}

static void post_next(const struct exchange *x, MPI_Request *req)
{
	MPI_Irecv(x->in, x->count, x->type, !rank, TAG_DATA, WORLD, req);
}

/* Each receive is posted before the send that the peer will answer. */
static double preposted_batch(void *arg, long iters)
{
	const struct exchange *x = arg;
	MPI_Request req;
	double start;

	MPI_Barrier(WORLD);
	if (rank > 1)
		return 0;
	post_next(x, &req);
	start = now();
	for (long i = 1;; i++) {
		if (rank == 0)
			MPI_Send(x->out, x->count, x->type, 1, TAG_DATA, WORLD);
		MPI_Wait(&req, MPI_STATUS_IGNORE);
		if (i >= iters)
			break;
		post_next(x, &req);
		if (rank == 1)
			MPI_Send(x->out, x->count, x->type, 0, TAG_DATA, WORLD);
	}
	if (rank == 1)
		MPI_Send(x->out, x->count, x->type, 0, TAG_DATA, WORLD);
	return now() - start;
}

/* Half a round trip.  What is sent never changes, so it can stay cached. */
static double half_trip_time(struct shape shape,
			     double (*batch)(void *arg, long iters))
{
	struct exchange x = exchange_begin(shape, !rank);
	double seconds = measure(batch, &x) / 2;

	if (rank < 2)
		exchange_verify(&x);
	exchange_end(&x);
	return seconds * 1e6;
}

double pingpong_time(struct shape shape)
{
	return half_trip_time(shape, pingpong_batch);
}

double preposted_time(struct shape shape)
{
	return half_trip_time(shape, preposted_batch);
}

/* The marks are calls of access() that strace shows, and that do nothing. */
double marked_pingpong(struct shape shape)
{
	struct exchange x = exchange_begin(shape, !rank);
	char mark[48];

	snprintf(mark, sizeof(mark), "probe begins %zu", shape.bytes);
	pingpong_trips(&x, MARKED_TRIPS);
	(void)!access(mark, F_OK);
	pingpong_trips(&x, MARKED_TRIPS);
	(void)!access("probe ends", F_OK);
	if (rank < 2)
		exchange_verify(&x);
	exchange_end(&x);
	return 2 * MARKED_TRIPS;
}

static double halo_batch(void *arg, long iters)
{
	int left = (rank + nranks - 1) % nranks, right = (rank + 1) % nranks;
	struct exchange *x = arg;
	MPI_Request reqs[2];
	double start;

	MPI_Barrier(WORLD);
	start = now();
	for (long i = 0; i < iters; i++) {
		uint64_t *last = x->in;

		x->in = x->out;
		x->out = last;
		MPI_Irecv(x->in, x->count, x->type, left, TAG_DATA, WORLD,
			  &reqs[0]);
		MPI_Isend(x->out, x->count, x->type, right, TAG_DATA, WORLD,
			  &reqs[1]);
		MPI_Waitall(2, reqs, MPI_STATUSES_IGNORE);
	}
	x->origin = (x->origin + nranks - iters % nranks) % nranks;
	return now() - start;
}

/*
 * All ranks send to the right at once.  Each passes on what it has just
 * received, so the data is freshly written, as in a real program.
 */
double halo_time(struct shape shape)
{
	struct exchange x = exchange_begin(shape, rank);
	uint64_t *own = x.out;
	double seconds;

	x.out = x.in;
	x.in = own;
	seconds = measure(halo_batch, &x);
	exchange_verify(&x);
	exchange_end(&x);
	return seconds * 1e6;
}

/* Each message has its own part of @buf; a window spans 8 MiB, or one. */
struct stream {
	uint64_t *buf;
	size_t words;
	int window;
};

static void stream_window(const struct stream *stream, long round)
{
	uint64_t *buf = stream->buf;
	size_t words = stream->words;
	int window = stream->window;
	MPI_Request reqs[WINDOW];

	for (int i = 0; i < window; i++) {
		uint64_t *msg = buf + i * words;

		if (rank == 0) {
			msg[0] = pattern(round, i * words);
			MPI_Isend(msg, words * 8, MPI_BYTE, 1, TAG_DATA, WORLD,
				  &reqs[i]);
		} else {
			MPI_Irecv(msg, words * 8, MPI_BYTE, 0, TAG_DATA, WORLD,
				  &reqs[i]);
		}
	}
	/* NOLINTNEXTLINE(*MPI-Checker): it takes all of @reqs to be meant. */
	MPI_Waitall(window, reqs, MPI_STATUSES_IGNORE);
	if (rank == 0) {
		MPI_Recv(NULL, 0, MPI_BYTE, 1, TAG_ACK, WORLD,
			 MPI_STATUS_IGNORE);
		return;
	}
	for (int i = 0; i < window; i++)
		if (buf[i * words] != pattern(round, i * words))
			die("payload mismatch");
	MPI_Send(NULL, 0, MPI_BYTE, 0, TAG_ACK, WORLD);
}

static double stream_batch(void *arg, long iters)
{
	double start;

	MPI_Barrier(WORLD);
	start = now();
	for (long round = iters - 1; rank < 2 && round >= 0; round--)
		stream_window(arg, round);
	return now() - start;
}

/* Checks the first word of every message, and all of the last window. */
static double messages_per_second(size_t bytes)
{
	int window = bytes * WINDOW > 8 * MIB ? 8 * MIB / bytes ?: 1 : WINDOW;
	struct stream stream = { alloc(window * bytes), bytes / 8, window };
	double seconds;

	if (rank == 0)
		fill(stream.buf, window * bytes, 0);
	seconds = measure(stream_batch, &stream);
	if (rank == 1)
		verify(stream.buf, 0, window * bytes, 0);
	free(stream.buf);
	return window / seconds;
}

double stream_bandwidth(struct shape shape)
{
	return messages_per_second(shape.bytes) * shape.bytes / 1e6;
}

/* Latency past DEPTH parked receives or messages, each with its own tag. */
static void depth_figure(int unexpected)
{
	MPI_Request *reqs = alloc(DEPTH * sizeof(*reqs));
	uint64_t *out = alloc(sizeof(uint64_t) * DEPTH),
		 *in = alloc(sizeof(uint64_t) * DEPTH);
	int count = rank < 2 ? DEPTH : 0;
	char suffix[16];

	fill(out, sizeof(*out) * DEPTH, rank);
	for (int i = 0; i < count; i++) {
		if (unexpected)
			MPI_Isend(&out[i], 8, MPI_BYTE, !rank, TAG_PARKED + i,
				  WORLD, &reqs[i]);
		else
			MPI_Irecv(&in[i], 8, MPI_BYTE, !rank, TAG_PARKED + i,
				  WORLD, &reqs[i]);
	}
	snprintf(suffix, sizeof(suffix), "_%d", DEPTH);
	report(unexpected ? "depth_unexpected" : "depth_posted", suffix,
	       pingpong_time((struct shape){ .bytes = 8 }), "us");
	for (int i = 0; i < count; i++) {
		if (unexpected)
			MPI_Recv(&in[i], 8, MPI_BYTE, !rank, TAG_PARKED + i,
				 WORLD, MPI_STATUS_IGNORE);
		else
			MPI_Send(&out[i], 8, MPI_BYTE, !rank, TAG_PARKED + i,
				 WORLD);
	}
	MPI_Waitall(count, reqs, MPI_STATUSES_IGNORE);
	verify(in, 0, sizeof(*in) * count, !rank);
	free(reqs);
	free(out);
	free(in);
}

void cmd_latency(void)
{
	report("latency", "_8B", pingpong_time((struct shape){ .bytes = 8 }),
	       "us");
}

void cmd_rate(void)
{
	report("rate", "_8B", messages_per_second(8) / 1e6, "Mmsg/s");
}

void cmd_deepest(void)
{
	depth_figure(0);
	depth_figure(1);
}
