// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Windows, and every kind of synchronisation. */
#include <limits.h>
#include <unistd.h>

#include "epochs.h"

static void put_long(struct exposed *exposed, int peer, int cell,
		     const long *value)
{
	MPI_Put(value, 1, MPI_LONG, peer,
		exposed->start[peer] + cell * sizeof(long), 1, MPI_LONG,
		exposed->win);
}

/* In a passive epoch. */
static long get_long(struct exposed *exposed, int peer, int cell)
{
	long value;

	MPI_Get(&value, 1, MPI_LONG, peer,
		exposed->start[peer] + cell * sizeof(long), 1, MPI_LONG,
		exposed->win);
	MPI_Win_flush(peer, exposed->win);
	return value;
}

/* Rank r has r cells, which are r shorts apart. */
void units_and_sizes_differ(void)
{
	short *cells, value = (short)(rank + 1);
	int unit = (rank ?: 1) * sizeof(short);
	MPI_Win win;

	MPI_Win_allocate(rank * unit, unit, MPI_INFO_NULL, WORLD, &cells, &win);
	MPI_Win_fence(0, win);
	for (int peer = rank + 1; peer < nranks; peer++)
		MPI_Put(&value, 1, MPI_SHORT, peer, rank, 1, MPI_SHORT, win);
	MPI_Put(NULL, 0, MPI_SHORT, 0, 0, 0, MPI_SHORT, win);
	MPI_Win_fence(0, win);
	for (int peer = 0; peer < rank; peer++)
		CHECK(cells[peer * rank] == peer + 1);
	MPI_Win_free(&win);
}

/* The first rank of each pair has no memory. */
static void shared_window_check(MPI_Comm pair, MPI_Info info)
{
	int place, count, unit, one = 1, *own, *seen;
	MPI_Aint len;
	MPI_Win win;

	MPI_Comm_rank(pair, &place);
	MPI_Comm_size(pair, &count);
	MPI_Win_allocate_shared(place * 3 * sizeof(int), sizeof(int), info,
				pair, &own, &win);
	MPI_Win_shared_query(win, MPI_PROC_NULL, &len, &unit, &seen);
	/* osc/sm rounds the sizes up if it may leave gaps. */
	CHECK(len == (count > 1 ? 3 * sizeof(int) : 0) || (!on_weft && len));
	if (place) {
		CHECK(seen == own && unit == sizeof(int));
		own[2] = 5;
	}
	MPI_Win_fence(0, win);
	if (count > 1)
		MPI_Accumulate(&one, 1, MPI_INT, 1, 2, 1, MPI_INT, MPI_SUM,
			       win);
	MPI_Win_fence(0, win);
	CHECK(count == 1 || seen[2] == 7);
	MPI_Win_free(&win);
}

static void shared_window_is_contiguous(MPI_Comm pair)
{
	char *own, *first;
	int place, unit;
	MPI_Aint len;
	MPI_Win win;

	MPI_Comm_rank(pair, &place);
	MPI_Win_allocate_shared(13, 1, MPI_INFO_NULL, pair, &own, &win);
	MPI_Win_shared_query(win, 0, &len, &unit, &first);
	CHECK(len == 13 && own == first + 13 * place);
	MPI_Win_free(&win);
}

/* Only the first rank of each pair allows gaps. */
static void shared_window_with_unequal_hints(MPI_Comm pair, MPI_Info gaps)
{
	int place, count, unit, *own, *last;
	MPI_Aint len;
	MPI_Win win;

	MPI_Comm_rank(pair, &place);
	MPI_Comm_size(pair, &count);
	MPI_Win_allocate_shared(sizeof(int), 1, place ? MPI_INFO_NULL : gaps,
				pair, &own, &win);
	MPI_Win_shared_query(win, count - 1, &len, &unit, &last);
	*own = place + 1;
	MPI_Win_fence(0, win);
	CHECK(*last == count);
	MPI_Win_free(&win);
}

/* Ranks 0 and 1 share a node, as do 2 and 3, and so on. */
void shared_windows(void)
{
	MPI_Comm pair;
	MPI_Info info;

	MPI_Comm_split(WORLD, rank / 2, 0, &pair);
	MPI_Info_create(&info);
	shared_window_check(pair, info);
	MPI_Info_set(info, "alloc_shared_noncontig", "true");
	shared_window_check(pair, info);
	shared_window_with_unequal_hints(pair, info);
	shared_window_is_contiguous(pair);
	MPI_Info_free(&info);
	MPI_Comm_free(&pair);
}

void local_access_needs_no_operation(void)
{
	int other = (rank ^ 1) < nranks ? rank ^ 1 : rank;
	struct exposed exposed;
	long value = 7, before;

	exposed_open(&exposed, ALLOCATED, sizeof(long));
	MPI_Win_lock(MPI_LOCK_SHARED, other, 0, exposed.win);
	before = weft_operations();
	put_long(&exposed, other, 0, &value);
	MPI_Win_flush(other, exposed.win);
	MPI_Accumulate(&value, 1, MPI_LONG, other, 0, 1, MPI_LONG, MPI_SUM,
		       exposed.win);
	MPI_Win_flush(other, exposed.win);
	CHECK(get_long(&exposed, other, 0) == 14);
	MPI_Win_unlock(other, exposed.win);
	CHECK(weft_operations() == before);
	exposed_close(&exposed);
}

/* A put that came before its target's fence would be overwritten. */
ON_EVERY_FLAVOUR(fences_with_assertions)
{
	struct exposed exposed;
	long *cells;

	exposed_open(&exposed, flavour, nranks * sizeof(long));
	cells = exposed.memory;
	for (long round = 1; round <= scaled(10); round++) {
		if (round % nranks == rank)
			usleep(2000);
		memset(cells, 0, nranks * sizeof(long));
		MPI_Win_fence(MPI_MODE_NOPRECEDE, exposed.win);
		for (int peer = 0; peer < nranks; peer++)
			put_long(&exposed, peer, rank, &round);
		MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT |
				      MPI_MODE_NOSUCCEED,
			      exposed.win);
		for (int peer = 0; peer < nranks; peer++)
			CHECK(cells[peer] == round);
	}
	exposed_close(&exposed);
}

static MPI_Group group_of(int count, const int *ranks)
{
	MPI_Group world, group;

	MPI_Comm_group(WORLD, &world);
	MPI_Group_incl(world, count, ranks, &group);
	MPI_Group_free(&world);
	return group;
}

ON_EVERY_FLAVOUR(post_start_complete_wait)
{
	int to[] = { (rank + 2) % nranks, next, rank };
	int from[] = { (rank + nranks - 2) % nranks, prev, rank };
	MPI_Group targets = group_of(3, to), origins = group_of(3, from);
	struct exposed exposed;
	long *cells;

	exposed_open(&exposed, flavour, 3 * sizeof(long));
	cells = exposed.memory;
	for (long round = 1; round <= 3 + scaled(10); round++) {
		int known = round % 3 ? 0 : MPI_MODE_NOCHECK, ended = 0;

		if (round % nranks == rank)
			usleep(2000);
		memset(cells, 0, 3 * sizeof(long));
		MPI_Win_post(origins, known, exposed.win);
		/* This rank is among the origins, and has not even started. */
		MPI_Win_test(exposed.win, &ended);
		CHECK(!ended);
		if (known)
			MPI_Barrier(WORLD);
		MPI_Win_start(targets, known, exposed.win);
		for (int i = 0; i < 3; i++)
			put_long(&exposed, to[i], i, &round);
		MPI_Win_complete(exposed.win);
		if (round % 2)
			MPI_Win_wait(exposed.win);
		while (round % 2 == 0 && !ended)
			MPI_Win_test(exposed.win, &ended);
		for (int i = 0; i < 3; i++)
			CHECK(cells[i] == round);
	}
	MPI_Win_post(MPI_GROUP_EMPTY, 0, exposed.win);
	MPI_Win_start(MPI_GROUP_EMPTY, 0, exposed.win);
	MPI_Win_complete(exposed.win);
	MPI_Win_wait(exposed.win);
	exposed_close(&exposed);
	MPI_Group_free(&targets);
	MPI_Group_free(&origins);
}

/* Between the two puts the cells differ, which no reader may see. */
static void pair_increment(struct exposed *exposed, int peer)
{
	long value = get_long(exposed, peer, 0) + 1;

	for (int cell = 0; cell < 2; cell++) {
		put_long(exposed, peer, cell, &value);
		MPI_Win_flush(peer, exposed->win);
	}
}

ON_EVERY_FLAVOUR(locks_exclude)
{
	int rounds = scaled(40), last = nranks - 1;
	struct exposed exposed;

	exposed_open(&exposed, flavour, 2 * sizeof(long));
	for (int round = 0; round < rounds; round++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, exposed.win);
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last, 0, exposed.win);
		pair_increment(&exposed, 1);
		MPI_Win_unlock(1, exposed.win);
		pair_increment(&exposed, last);
		MPI_Win_unlock(last, exposed.win);

		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, exposed.win);
		CHECK(get_long(&exposed, 1, 0) == get_long(&exposed, 1, 1));
		MPI_Win_unlock(1, exposed.win);
		MPI_Win_lock_all(0, exposed.win);
		CHECK(get_long(&exposed, last, 0) ==
		      get_long(&exposed, last, 1));
		MPI_Win_unlock_all(exposed.win);
	}
	MPI_Barrier(WORLD);
	/* Shared locks admit all ranks at once. */
	MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, exposed.win);
	MPI_Win_lock(MPI_LOCK_SHARED, last, MPI_MODE_NOCHECK, exposed.win);
	MPI_Barrier(WORLD);
	CHECK(get_long(&exposed, 1, 0) == rounds * nranks);
	CHECK(get_long(&exposed, last, 1) == rounds * nranks);
	MPI_Win_unlock(1, exposed.win);
	MPI_Win_unlock(last, exposed.win);
	exposed_close(&exposed);
}

ON_EVERY_FLAVOUR(origin_is_free_after_local_flush)
{
	enum {
		MOST = 1 << 16
	};
	static char bytes[MOST];
	struct exposed exposed;
	char *own;

	exposed_open(&exposed, flavour, nranks * 2 * MOST);
	MPI_Win_lock_all(0, exposed.win);
	for (int len = 1; len <= MOST; len *= 4) {
		for (int peer = 0; peer < nranks; peer++) {
			memset(bytes, peer + 1, len);
			MPI_Put(bytes, len, MPI_CHAR, peer,
				exposed.start[peer] + rank * 2 * MOST + len,
				len, MPI_CHAR, exposed.win);
			if (peer % 2)
				MPI_Win_flush_local(peer, exposed.win);
			else
				MPI_Win_flush_local_all(exposed.win);
		}
	}
	MPI_Win_unlock_all(exposed.win);
	exposed_settle(&exposed);
	own = exposed.memory;
	for (int peer = 0; peer < nranks; peer++, own += 2 * MOST)
		for (int len = 1; len <= MOST; len *= 4)
			for (int i = len; i < 2 * len; i++)
				CHECK(own[i] == rank + 1);
	exposed_close(&exposed);
}

/* Rank 0 makes no call until all the others have been through its window. */
ON_EVERY_FLAVOUR(target_computes)
{
	enum {
		LEN = 40000
	};
	static double ones[LEN];
	struct exposed exposed;
	double *cells;

	exposed_open(&exposed, flavour, sizeof(ones));
	cells = exposed.memory;
	for (int i = 0; i < LEN; i++)
		ones[i] = 1;
	if (rank) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, exposed.win);
		MPI_Accumulate(ones, LEN, MPI_DOUBLE, 0, exposed.start[0], LEN,
			       MPI_DOUBLE, MPI_SUM, exposed.win);
		MPI_Win_unlock(0, exposed.win);
		MPI_Win_lock_all(0, exposed.win);
		MPI_Accumulate(ones, 1, MPI_DOUBLE, 0, exposed.start[0], 1,
			       MPI_DOUBLE, MPI_SUM, exposed.win);
		MPI_Win_unlock_all(exposed.win);
	} else {
		while (*(volatile double *)cells != 2 * (nranks - 1))
			usleep(1000);
		CHECK(cells[LEN - 1] == nranks - 1);
	}
	exposed_close(&exposed);
}

static void flag_set(struct exposed *exposed)
{
	static const long one = 1;

	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, exposed->win);
	put_long(exposed, 1, 0, &one);
	MPI_Win_unlock(1, exposed->win);
}

/* Read rank 1's flag until it is set, holding a lock for @hold_us each time. */
static void flag_await(struct exposed *exposed, bool all, int hold_us,
		       int tries)
{
	long seen = 0;

	while (!seen && tries--) {
		if (all)
			MPI_Win_lock_all(0, exposed->win);
		else
			MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, exposed->win);
		usleep(hold_us);
		seen = get_long(exposed, 1, 0);
		if (all)
			MPI_Win_unlock_all(exposed->win);
		else
			MPI_Win_unlock(1, exposed->win);
	}
	CHECK(seen);
}

/* The readers hold the lock nearly always, until the writer has had it. */
ON_EVERY_FLAVOUR(readers_starve_no_writer)
{
	struct exposed exposed;

	exposed_open(&exposed, flavour, sizeof(long));
	if (rank == 2) {
		usleep(20000);
		flag_set(&exposed);
	} else {
		flag_await(&exposed, flavour == CREATED, 5000 + 1000 * rank,
			   INT_MAX);
	}
	exposed_close(&exposed);
}

/* The holds overlap, and each is long enough for another reader to pass. */
void slow_readers_starve_no_writer(void)
{
	struct exposed exposed;

	for (int all = 0; all < 2; all++) {
		exposed_open(&exposed, CREATED, sizeof(long));
		if (rank <= 3)
			usleep(60000 * rank);
		if (rank == 3)
			flag_set(&exposed);
		else if (rank < 3)
			flag_await(&exposed, all, 160000, 60);
		exposed_close(&exposed);
	}
}

/* Rank 1's cell is 1 for a while, which no other rank may see, and then 2. */
static void cell_change_slowly(struct exposed *exposed)
{
	static const long one = 1, two = 2;

	put_long(exposed, 1, 0, &one);
	MPI_Win_flush(1, exposed->win);
	usleep(50000);
	put_long(exposed, 1, 0, &two);
}

/* Rank 3 waits for rank 1, which waits for rank 2's first lock. */
static void second_lock_while_lock_all_waits(struct exposed *exposed)
{
	if (rank == 2)
		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, exposed->win);
	MPI_Barrier(WORLD);
	if (rank == 1) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, exposed->win);
		MPI_Win_unlock(0, exposed->win);
	} else if (rank == 2) {
		usleep(100000);
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, exposed->win);
		MPI_Win_unlock(0, exposed->win);
		cell_change_slowly(exposed);
		MPI_Win_unlock(1, exposed->win);
	} else if (rank == 3) {
		usleep(50000);
		MPI_Win_lock_all(0, exposed->win);
		usleep(10000);
		CHECK(get_long(exposed, 1, 0) != 1);
		MPI_Win_unlock_all(exposed->win);
	}
}

static void second_lock_while_lock_all_holds(struct exposed *exposed)
{
	if (rank == 3)
		MPI_Win_lock_all(0, exposed->win);
	MPI_Barrier(WORLD);
	if (rank == 3) {
		cell_change_slowly(exposed);
		MPI_Win_unlock_all(exposed->win);
	} else if (rank == 1) {
		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, exposed->win);
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, exposed->win);
		CHECK(get_long(exposed, 1, 0) == 2);
		MPI_Win_unlock(1, exposed->win);
		MPI_Win_unlock(0, exposed->win);
	}
}

void second_lock_passes_lock_all(void)
{
	struct exposed exposed;

	exposed_open(&exposed, ALLOCATED, sizeof(long));
	second_lock_while_lock_all_waits(&exposed);
	exposed_close(&exposed);
	exposed_open(&exposed, ALLOCATED, sizeof(long));
	second_lock_while_lock_all_holds(&exposed);
	exposed_close(&exposed);
}

/* Ranks 0 and 2 each hold what the other wants, and a writer waits for each. */
ON_EVERY_FLAVOUR(shared_locks_in_opposite_orders)
{
	int first = rank < 2 ? 1 : 3, second = first ^ 2;
	bool reads = rank == 0 || rank == 2;
	struct exposed exposed;

	exposed_open(&exposed, flavour, 2 * sizeof(long));
	if (reads)
		MPI_Win_lock(MPI_LOCK_SHARED, first, 0, exposed.win);
	MPI_Barrier(WORLD);
	if (reads) {
		usleep(50000);
		MPI_Win_lock(MPI_LOCK_SHARED, second, 0, exposed.win);
		CHECK(get_long(&exposed, first, 0) == 0);
		CHECK(get_long(&exposed, second, 0) ==
		      get_long(&exposed, second, 1));
		MPI_Win_unlock(second, exposed.win);
		MPI_Win_unlock(first, exposed.win);
	} else if (rank == first) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, first, 0, exposed.win);
		pair_increment(&exposed, first);
		MPI_Win_unlock(first, exposed.win);
	}
	exposed_close(&exposed);
}

/* Rank 3 waits for rank 0, which keeps its lock until rank 2 has one. */
static void reader_awaits_reader(struct exposed *exposed, bool all)
{
	bool reads = rank == 0 || rank == 2;

	if (rank)
		MPI_Barrier(WORLD);
	if (rank == 2)
		usleep(50000);
	if (reads && all)
		MPI_Win_lock_all(0, exposed->win);
	else if (reads)
		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, exposed->win);
	if (rank == 0) {
		MPI_Barrier(WORLD);
		MPI_Recv(NULL, 0, MPI_INT, 2, 0, comm, MPI_STATUS_IGNORE);
	} else if (rank == 2) {
		MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
		usleep(20000);
	} else if (rank == 3) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, exposed->win);
		pair_increment(exposed, 1);
		MPI_Win_unlock(1, exposed->win);
	}
	if (!reads)
		return;
	/* The writer must wait for the reader that passed it, too. */
	CHECK(get_long(exposed, 1, 0) == 0);
	if (all)
		MPI_Win_unlock_all(exposed->win);
	else
		MPI_Win_unlock(1, exposed->win);
}

void reader_passes_a_writer_that_cannot_go_on(void)
{
	struct exposed exposed;

	for (int turn = 0; turn < 4; turn++) {
		exposed_open(&exposed, CREATED, 2 * sizeof(long));
		reader_awaits_reader(&exposed, turn & (rank ? 1 : 2));
		exposed_close(&exposed);
	}
}

/*
 * Rank 3 waits for rank 0, which keeps its lock until rank 2 has one.  Rank 1
 * passes so often that rank 2 never sees the lock stand still.
 */
void slow_reader_passes_among_quick_ones(void)
{
	struct exposed exposed;

	exposed_open(&exposed, CREATED, sizeof(long));
	if (rank == 0)
		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, exposed.win);
	MPI_Barrier(WORLD);
	if (rank == 0) {
		MPI_Recv(NULL, 0, MPI_INT, 2, 0, comm, MPI_STATUS_IGNORE);
		MPI_Win_unlock(1, exposed.win);
	} else if (rank == 1) {
		flag_await(&exposed, false, 5000, 2000);
	} else if (rank == 2) {
		usleep(50000);
		operation_delay_us = 100000;
		MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, exposed.win);
		operation_delay_us = 0;
		MPI_Send(NULL, 0, MPI_INT, 0, 0, comm);
		MPI_Win_unlock(1, exposed.win);
	} else if (rank == 3) {
		flag_set(&exposed);
	}
	exposed_close(&exposed);
}

/* Rank 1 sets the flag only after a send that needs rank 0's progress. */
static void flag_is_polled_by_request(bool atomic)
{
	MPI_Request message, request;
	struct exposed exposed;
	long seen = 0, one = 1;

	exposed_open(&exposed, ALLOCATED, sizeof(long));
	MPI_Win_lock_all(0, exposed.win);
	if (rank == 0) {
		MPI_Irecv(NULL, 0, MPI_INT, 1, 0, comm, &message);
		MPI_Send(NULL, 0, MPI_INT, 1, 0, comm);
		while (!seen) {
			if (atomic)
				MPI_Rget_accumulate(NULL, 0, MPI_LONG, &seen, 1,
						    MPI_LONG, 0, 0, 1, MPI_LONG,
						    MPI_NO_OP, exposed.win,
						    &request);
			else
				MPI_Rget(&seen, 1, MPI_LONG, 0, 0, 1, MPI_LONG,
					 exposed.win, &request);
			MPI_Wait(&request, MPI_STATUS_IGNORE);
		}
		MPI_Wait(&message, MPI_STATUS_IGNORE);
	} else if (rank == 1) {
		MPI_Recv(NULL, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
		MPI_Ssend(NULL, 0, MPI_INT, 0, 0, comm);
		put_long(&exposed, 0, 0, &one);
	}
	MPI_Win_unlock_all(exposed.win);
	CHECK(seen == !rank);
	exposed_close(&exposed);
}

void loop_of_requests_moves_messages(void)
{
	flag_is_polled_by_request(false);
	flag_is_polled_by_request(true);
}
