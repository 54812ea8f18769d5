// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: stuck MISTAKE
 *
 * Jobs that never end, each by a common mistake.  Every rank prints its rank,
 * host and process id just before it makes its part of the mistake.
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LARGE (1 << 20)

static char buffer[LARGE];
static int rank, size;

static void announce(void)
{
	char host[64] = "";

	MPI_Barrier(MPI_COMM_WORLD);
	gethostname(host, sizeof(host) - 1);
	printf("[%d, \"%s\", %d]\n", rank, host, getpid());
	fflush(stdout);
}

static void receive(int source, int tag, MPI_Comm comm)
{
	MPI_Recv(buffer, 4, MPI_BYTE, source, tag, comm, MPI_STATUS_IGNORE);
}

static MPI_Comm named_copy(const char *name)
{
	MPI_Comm comm;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPI_Comm_set_name(comm, name);
	return comm;
}

static MPI_Win window_create(void)
{
	MPI_Win win;

	MPI_Win_create(buffer, LARGE, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
	return win;
}

/* Each waits for the next: in a send, in a probe, and then in receives. */
static void ring(void)
{
	MPI_Comm comm = named_copy("halo \"x\"\\\n");
	int next = (rank + 1) % size;

	announce();
	if (rank == 0)
		MPI_Send(buffer, LARGE, MPI_BYTE, next, 7, MPI_COMM_WORLD);
	else if (rank == 1)
		MPI_Probe(next, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
	else
		receive(next, 42, comm);
}

/* All send before they receive, which works only while messages are small. */
static void sends(void)
{
	announce();
	MPI_Send(buffer, LARGE, MPI_BYTE, (rank + 1) % size, 7, MPI_COMM_WORLD);
}

/* The last rank sends with the wrong tag, and all but rank 0 finalize. */
static void tag(void)
{
	announce();
	if (rank == 0)
		receive(size - 1, 42, MPI_COMM_WORLD);
	if (rank == size - 1)
		MPI_Send(buffer, 4, MPI_BYTE, 0, 43, MPI_COMM_WORLD);
}

/* The last rank blocks outside MPI, while the others are in a collective. */
static void late(void)
{
	announce();
	if (rank == size - 1)
		pause();
	MPI_Allreduce(MPI_IN_PLACE, buffer, 2, MPI_DOUBLE, MPI_SUM,
		      MPI_COMM_WORLD);
}

/* Rank 0 skips a communicator's first collective, and waits for any rank. */
static void skipped(void)
{
	MPI_Comm comm = named_copy("solver");
	MPI_Request request;

	announce();
	if (rank == 0)
		receive(MPI_ANY_SOURCE, 5, comm);
	MPI_Ibarrier(comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The first and the last rank take two locks in opposite orders. */
static void locks(void)
{
	MPI_Win win = window_create();
	int locks = rank == 0 || rank == size - 1;

	if (locks)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
	announce();
	if (locks)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, size - 1 - rank, 0, win);
	MPI_Win_free(&win);
}

/* Rank 1 skips a fence. */
static void fence(void)
{
	MPI_Win win = window_create();

	MPI_Win_fence(0, win);
	announce();
	if (rank == 1)
		receive(0, 1, MPI_COMM_WORLD);
	MPI_Win_fence(0, win);
}

/* No mistake: each rank nearly always waits for the one before it. */
static void token(void)
{
	announce();
	for (int lap = 0;; lap = 1) {
		if (lap || rank)
			receive((rank + size - 1) % size, 1, MPI_COMM_WORLD);
		MPI_Send(buffer, 4, MPI_BYTE, (rank + 1) % size, 1,
			 MPI_COMM_WORLD);
	}
}

/* No mistake: each posts a receive, and tests it now and then as it works. */
static void overlap(void)
{
	MPI_Request request;
	int done = 0;

	MPI_Irecv(buffer, 4, MPI_BYTE, (rank + 1) % size, 1, MPI_COMM_WORLD,
		  &request);
	announce();
	while (!done) {
		double until = MPI_Wtime() + 5e-4;

		while (MPI_Wtime() < until)
			continue;
		MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} jobs[] = {
		{ "ring", ring },	{ "sends", sends },
		{ "tag", tag },		{ "late", late },
		{ "skipped", skipped }, { "locks", locks },
		{ "fence", fence },	{ "token", token },
		{ "overlap", overlap },
	};

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		if (argc == 2 && !strcmp(argv[1], jobs[i].name))
			jobs[i].run();
	return MPI_Finalize();
}
