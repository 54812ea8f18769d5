// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What must fail, and how. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "failures.h"

/* An access fails in its call, or else in the flush. */
#define FAILS(class, peer, win, call) \
	CHECK(((call) ?: MPI_Win_flush(peer, win)) == (class))

void constants_can_be_read(void)
{
	static const long constants[] = { 11, 22, 33 };
	int peer = next;
	long got[2];
	MPI_Win win;

	MPI_Win_create((void *)constants, sizeof(constants), sizeof(long),
		       MPI_INFO_NULL, WORLD, &win);
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	MPI_Win_lock_all(0, win);
	CHECK(!MPI_Get(got, 1, MPI_LONG, peer, 1, 1, MPI_LONG, win));
	CHECK(!MPI_Fetch_and_op(NULL, got + 1, MPI_LONG, peer, 2, MPI_NO_OP,
				win));
	CHECK(!MPI_Win_flush(peer, win) && got[0] == 22 && got[1] == 33);
	FAILS(MPI_ERR_ACCESS, peer, win,
	      MPI_Put(got, 1, MPI_LONG, peer, 0, 1, MPI_LONG, win));
	CHECK(!MPI_Win_unlock_all(win));
	MPI_Win_free(&win);
}

void one_rank_fails_to_make_a_window(void)
{
	MPI_Aint len = rank == 1 ? (MPI_Aint)1 << 60 : 8;
	MPI_Comm comm;
	MPI_Win win;
	void *base;

	MPI_Comm_dup(WORLD, &comm);
	MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
	MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, &base, &win);
	MPI_Win_free(&win);
	CHECK(MPI_Win_allocate(len, 1, MPI_INFO_NULL, comm, &base, &win));
	CHECK(MPI_Win_create(rank == 2 ? (void *)8 : &len, 8, 1, MPI_INFO_NULL,
			     comm, &win));
	MPI_Comm_free(&comm);
}

static void reach_past_the_ends(struct exposed *exposed, int peer,
				MPI_Datatype backwards)
{
	const int range = MPI_ERR_RMA_RANGE;
	MPI_Aint start = exposed->start[peer];
	MPI_Win win = exposed->win;
	long in[2] = {}, out[2];
	MPI_Request request;

	FAILS(range, peer, win,
	      MPI_Put(in, 1, MPI_LONG, peer, start + 57, 1, MPI_LONG, win));
	FAILS(range, peer, win,
	      MPI_Get(out, 2, MPI_LONG, peer, start + 56, 2, MPI_LONG, win));
	FAILS(range, peer, win,
	      MPI_Rget(out, 1, MPI_LONG, peer, INT64_MAX - 3, 1, MPI_LONG, win,
		       &request));
	FAILS(range, peer, win,
	      MPI_Put(in, 2, MPI_LONG, peer, start, 1, backwards, win));
	FAILS(range, peer, win,
	      MPI_Accumulate(in, 2, MPI_LONG, peer, start + 56, 2, MPI_LONG,
			     MPI_SUM, win));
	FAILS(range, peer, win,
	      MPI_Compare_and_swap(in, in, out, MPI_LONG, peer, start + 64,
				   win));
	FAILS(MPI_ERR_TRUNCATE, peer, win,
	      MPI_Put(in, 2, MPI_LONG, peer, start, 1, MPI_LONG, win));
	FAILS(MPI_ERR_OP, peer, win,
	      MPI_Fetch_and_op(in, out, MPI_DOUBLE, peer, start, MPI_BXOR,
			       win));
	FAILS(MPI_SUCCESS, peer, win,
	      MPI_Put(in, 2, MPI_LONG, peer, start + 56, 1, backwards, win));
}

ON_EVERY_FLAVOUR(out_of_range)
{
	MPI_Datatype backwards;
	struct exposed exposed;

	MPI_Type_vector(2, 1, -1, MPI_LONG, &backwards);
	MPI_Type_commit(&backwards);
	exposed_open(&exposed, flavour, 64);
	MPI_Win_set_errhandler(exposed.win, MPI_ERRORS_RETURN);
	CHECK(!MPI_Win_lock_all(0, exposed.win));
	for (int peer = 0; peer < nranks; peer++)
		reach_past_the_ends(&exposed, peer, backwards);
	CHECK(!MPI_Win_unlock_all(exposed.win));
	exposed_close(&exposed);
	MPI_Type_free(&backwards);
}

ON_EVERY_FLAVOUR(out_of_epoch)
{
	const int sync = MPI_ERR_RMA_SYNC;
	int peer = next;
	struct exposed exposed;
	MPI_Win win;

	exposed_open(&exposed, flavour, sizeof(int));
	win = exposed.win;
	MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
	CHECK(MPI_Win_unlock(peer, win) == sync);
	CHECK(MPI_Win_unlock_all(win) == sync);
	CHECK(MPI_Win_flush(peer, win) == sync);
	CHECK(MPI_Win_complete(win) == sync);
	CHECK(MPI_Win_wait(win) == sync);

	CHECK(!MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win));
	CHECK(MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win) == sync);
	CHECK(MPI_Win_lock_all(0, win) == sync);
	CHECK(MPI_Win_fence(0, win) == sync);
	CHECK(MPI_Win_flush(nranks, win) == MPI_ERR_RANK);
	CHECK(MPI_Put(&rank, 1, MPI_INT, rank, exposed.start[rank], 1, MPI_INT,
		      win) == sync);
	CHECK(!MPI_Win_unlock(peer, win));
	CHECK(MPI_Put(&rank, 1, MPI_INT, peer, exposed.start[peer], 1, MPI_INT,
		      win) == sync);
	exposed_close(&exposed);
}

/*
 * The last rank dies with a lock on rank 1.  The others wait for that lock, for
 * its memory, for its epoch and in a fence.  The job cannot finalize.
 */
void death_is_an_error(void)
{
	int last = nranks - 1, value, err;
	struct exposed exposed;
	MPI_Group world, dead;

	MPI_Comm_group(WORLD, &world);
	MPI_Group_incl(world, 1, &last, &dead);
	exposed_open(&exposed, CREATED, sizeof(int));
	MPI_Win_set_errhandler(exposed.win, MPI_ERRORS_RETURN);
	if (rank == last)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, exposed.win);
	MPI_Barrier(WORLD);
	/* Every rank has left the barrier once it has sent this. */
	if (rank != last)
		MPI_Send(NULL, 0, MPI_INT, last, 0, WORLD);
	for (int peer = 0; rank == last && peer < last; peer++)
		MPI_Recv(NULL, 0, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
	if (rank == last)
		raise(SIGKILL);

	CHECK(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, exposed.win));
	CHECK(!MPI_Win_lock_all(MPI_MODE_NOCHECK, exposed.win));
	err = MPI_Get(&value, 1, MPI_INT, last, 0, 1, MPI_INT, exposed.win);
	CHECK(MPI_Win_unlock_all(exposed.win) || err);
	CHECK(MPI_Win_start(dead, 0, exposed.win));
	MPI_Win_post(dead, 0, exposed.win);
	CHECK(MPI_Win_wait(exposed.win));
	CHECK(MPI_Win_fence(0, exposed.win));
	printf("rank %d is through\n", rank);
	fflush(stdout);
	/* A survivor that ended now could be blamed by the others. */
	for (int peer = 0; peer < last; peer++)
		MPI_Sendrecv(NULL, 0, MPI_INT, peer, 0, NULL, 0, MPI_INT, peer,
			     0, WORLD, MPI_STATUS_IGNORE);
	_exit(EXIT_SUCCESS);
}
