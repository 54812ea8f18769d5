// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The order and atomicity of accumulates. */
#include <pthread.h>

#include "atomics.h"

#define CELLS 64
#define THREADS 3

ON_EVERY_FLAVOUR(compare_and_swap_of_every_size)
{
	const MPI_Datatype types[] = { MPI_INT8_T, MPI_INT16_T, MPI_INT32_T,
				       MPI_INT64_T };
	int peer = next;
	struct exposed exposed;

	exposed_open(&exposed, flavour, 32);
	MPI_Win_lock_all(0, exposed.win);
	for (size_t i = 0, len = 1; i < ARRAY_SIZE(types); i++, len *= 2) {
		MPI_Aint disp = exposed.start[peer] + 2 * len;
		int64_t zero = 0, ones = -1, old = 0;

		/* It swaps, then fails to, and then swaps back. */
		for (int step = 0; step < 4; step++) {
			MPI_Compare_and_swap(step < 2 ? &ones : &zero,
					     step == 2 ? &ones : &zero, &old,
					     types[i], peer, disp, exposed.win);
			MPI_Win_flush(peer, exposed.win);
			CHECK(!memcmp(&old, step % 3 ? &ones : &zero, len));
		}
	}
	MPI_Win_unlock_all(exposed.win);
	exposed_close(&exposed);
}

/* Atomics, reductions of a word and reductions of an array, with no flush. */
ON_EVERY_FLAVOUR(accumulates_keep_their_order)
{
	enum {
		STEPS = 150
	};
	const MPI_Op ops[] = { MPI_SUM,	 MPI_MAX,     MPI_BXOR, MPI_PROD,
			       MPI_PROD, MPI_REPLACE, MPI_NO_OP };
	static long operands[STEPS][CELLS], old[STEPS][CELLS];
	struct exposed exposed;

	exposed_open(&exposed, flavour, nranks * sizeof(operands[0]));
	MPI_Win_lock_all(0, exposed.win);
	for (int shift = 0; shift < 3; shift++) {
		int peer = (rank + shift) % nranks, steps = scaled(STEPS - 1);
		long value = 0;

		steps = steps < STEPS ? steps : STEPS;
		for (int i = 0; i < steps; i++) {
			int count = i % 11 == 10 ? CELLS : 1;

			operands[i][0] = 2 + i % 5;
			MPI_Get_accumulate(operands[i], count, MPI_LONG, old[i],
					   count, MPI_LONG, peer,
					   exposed.start[peer] +
						   rank * sizeof(operands[0]),
					   count, MPI_LONG, ops[i % 7],
					   exposed.win);
		}
		MPI_Win_flush(peer, exposed.win);
		for (int i = 0; i < steps; i++) {
			CHECK(old[i][0] == value);
			if (ops[i % 7] == MPI_REPLACE)
				value = operands[i][0];
			else if (ops[i % 7] != MPI_NO_OP)
				MPI_Reduce_local(operands[i], &value, 1,
						 MPI_LONG, ops[i % 7]);
		}
	}
	MPI_Win_unlock_all(exposed.win);
	exposed_close(&exposed);
}

/**
 * struct counters - what every rank adds to
 * @whole: by every path
 * @real: by all but compare-and-swap
 */
struct counters {
	long whole[CELLS];
	double real[CELLS];
};

/**
 * struct adder - one thread's part
 * @exposed: the window, in an epoch to all ranks
 * @peer: the target
 * @path: that of the first round
 * @even: every other cell
 */
struct adder {
	struct exposed *exposed;
	int peer;
	int path;
	MPI_Datatype even;
};

static void add_by_swapping(const struct adder *adder, MPI_Aint disp)
{
	long guess, more, seen = 0;

	do {
		guess = seen;
		more = guess + 1;
		MPI_Compare_and_swap(&more, &guess, &seen, MPI_LONG,
				     adder->peer, disp, adder->exposed->win);
		MPI_Win_flush(adder->peer, adder->exposed->win);
	} while (seen != guess);
}

/* Each path adds 1 to the first cell of each array. */
static void add_once(const struct adder *adder, int path)
{
	static const struct counters ones = { { 1 }, { 1 } };
	MPI_Aint whole = adder->exposed->start[adder->peer];
	MPI_Aint real = whole + sizeof(ones.whole);
	MPI_Win win = adder->exposed->win;
	int peer = adder->peer, count = path == 1 ? CELLS : 1;
	MPI_Request request;
	long old;

	if (path == 2)
		MPI_Accumulate(ones.whole, CELLS / 2, MPI_LONG, peer, whole, 1,
			       adder->even, MPI_SUM, win);
	else if (path == 3 && on_weft)
		add_by_swapping(adder, whole);
	else if (path == 4)
		MPI_Fetch_and_op(ones.whole, &old, MPI_LONG, peer, whole,
				 MPI_SUM, win);
	else
		MPI_Accumulate(ones.whole, count, MPI_LONG, peer, whole, count,
			       MPI_LONG, MPI_SUM, win);
	MPI_Raccumulate(ones.real, count, MPI_DOUBLE, peer, real, count,
			MPI_DOUBLE, MPI_SUM, win, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Win_flush(peer, win);
}

static int nr_additions(void)
{
	return scaled(300);
}

static void *add_by_every_path(void *arg)
{
	struct adder *adder = arg;

	MPI_Type_vector(CELLS / 2, 1, 2, MPI_LONG, &adder->even);
	MPI_Type_commit(&adder->even);
	for (int round = 0; round < nr_additions(); round++)
		add_once(adder, (adder->path + round) % 5);
	MPI_Type_free(&adder->even);
	return NULL;
}

static void counters_check(struct exposed *exposed, int peer, int adders)
{
	const struct counters *own = exposed->memory;
	int sum = rank == peer ? adders * nr_additions() : 0;

	exposed_settle(exposed);
	CHECK(own->whole[0] == sum);
	CHECK(own->real[0] == sum);
}

ON_EVERY_FLAVOUR(every_path_is_atomic)
{
	struct exposed exposed;
	struct adder adder = { &exposed, .peer = 1, .path = rank };

	exposed_open(&exposed, flavour, sizeof(struct counters));
	MPI_Win_lock_all(0, exposed.win);
	add_by_every_path(&adder);
	MPI_Win_unlock_all(exposed.win);
	counters_check(&exposed, adder.peer, nranks);
	exposed_close(&exposed);
}

/* Each thread has a target of its own, and counts there by get and put. */
static void *add_under_locks(void *arg)
{
	const struct adder *adder = arg;
	int peer = adder->peer;
	MPI_Aint disp = adder->exposed->start[peer] + sizeof(long);
	MPI_Win win = adder->exposed->win;
	MPI_Request request;
	long value;

	for (int round = 0; round < scaled(30); round++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, win);
		MPI_Rget(&value, 1, MPI_LONG, peer, disp, 1, MPI_LONG, win,
			 &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		value++;
		MPI_Put(&value, 1, MPI_LONG, peer, disp, 1, MPI_LONG, win);
		MPI_Win_flush_all(win);
		MPI_Win_unlock(peer, win);
	}
	return NULL;
}

/* Thread i has the target @peer + i * @step. */
static void threads_run(struct exposed *exposed, void *(*fn)(void *arg),
			int peer, int step)
{
	struct adder adders[THREADS];
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++) {
		adders[i] = (struct adder){ exposed, peer + i * step,
					    .path = rank + i };
		CHECK(!pthread_create(&threads[i], NULL, fn, &adders[i]));
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

ON_EVERY_FLAVOUR(threads_at_once)
{
	struct exposed exposed;
	struct counters *own;

	exposed_open(&exposed, flavour, sizeof(*own));
	own = exposed.memory;
	MPI_Win_lock_all(0, exposed.win);
	threads_run(&exposed, add_by_every_path, 2, 0);
	MPI_Win_unlock_all(exposed.win);
	counters_check(&exposed, 2, nranks * THREADS);

	MPI_Barrier(WORLD);
	threads_run(&exposed, add_under_locks, 0, 1);
	exposed_settle(&exposed);
	CHECK(own->whole[1] == (rank < THREADS ? nranks * scaled(30) : 0));
	exposed_close(&exposed);
}
