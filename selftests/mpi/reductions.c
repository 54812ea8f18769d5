// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What libweft-mpi.so takes gives the results that the MPI's own calls give. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define WORLD MPI_COMM_WORLD
#define COUNT 5
#define MAX_RANKS 8

static int rank, size;

static void need(bool holds, const char *what)
{
	if (holds)
		return;
	printf("FAIL rank %d: %s\n", rank, what);
	fflush(stdout);
	MPI_Abort(WORLD, 1);
}

#define NEED(cond) need(cond, #cond)

/* On this node, once all ranks have come here. */
static uint64_t taken_so_far(void)
{
	uint64_t count;

	PMPI_Barrier(WORLD);
	NEED(!weft_counter(NULL, "collective.operations", &count));
	PMPI_Barrier(WORLD);
	return count;
}

static void compare(MPI_Datatype type, MPI_Op op, const void *in)
{
	long ours[COUNT] = {}, theirs[COUNT] = {};

	MPI_Allreduce(in, ours, COUNT, type, op, WORLD);
	PMPI_Allreduce(in, theirs, COUNT, type, op, WORLD);
	NEED(!memcmp(ours, theirs, sizeof(ours)));
}

static void types_and_ops(void)
{
	const MPI_Op ops[] = { MPI_SUM, MPI_PROD, MPI_MIN,  MPI_MAX, MPI_BAND,
			       MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR };
	int ints[COUNT] = { rank, -rank - 1, 0, 7, rank & 1 };
	long longs[COUNT] = { rank, -rank - 1, 0, 7, rank & 1 };
	double doubles[COUNT] = { rank, -rank - 1, 0.5, 7, rank & 1 };
	bool bools[COUNT] = { rank, !rank, false, true, rank & 1 };

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		compare(MPI_INT, ops[i], ints);
		compare(MPI_UNSIGNED, ops[i], ints);
		compare(MPI_LONG, ops[i], longs);
		if (i < 4)
			compare(MPI_DOUBLE, ops[i], doubles);
		if (i >= 7)
			compare(MPI_C_BOOL, ops[i], bools);
	}
}

static void roots_and_places(void)
{
	int all[MAX_RANKS], counts[MAX_RANKS], one = rank + 1;
	int sum = size * (size + 1) / 2;

	MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, WORLD);
	NEED(one == sum);
	for (int root = 0; root < size; root++) {
		one = rank + 1;
		MPI_Reduce(rank == root ? MPI_IN_PLACE : &one, &one, 1, MPI_INT,
			   MPI_SUM, root, WORLD);
		NEED(one == (rank == root ? sum : rank + 1));
	}
	for (int i = 0; i < size; i++) {
		all[i] = i * (rank + 1);
		counts[i] = 1;
	}
	MPI_Reduce_scatter(all, &one, counts, MPI_INT, MPI_SUM, WORLD);
	NEED(one == rank * sum);
	MPI_Reduce_scatter_block(MPI_IN_PLACE, all, 1, MPI_INT, MPI_SUM, WORLD);
	NEED(all[0] == rank * sum);
}

static bool step(int how, MPI_Request *reqs)
{
	int flag = 0, index, count, indices[4];

	switch (how) {
	case 0:
		return !MPI_Waitall(4, reqs, MPI_STATUSES_IGNORE);
	case 1:
		MPI_Testall(4, reqs, &flag, MPI_STATUSES_IGNORE);
		return flag;
	case 2:
		MPI_Waitany(4, reqs, &index, MPI_STATUS_IGNORE);
		return index == MPI_UNDEFINED;
	case 3:
		MPI_Testany(4, reqs, &index, &flag, MPI_STATUS_IGNORE);
		return flag && index == MPI_UNDEFINED;
	case 4:
		MPI_Waitsome(4, reqs, &count, indices, MPI_STATUSES_IGNORE);
		return count == MPI_UNDEFINED;
	case 5:
		MPI_Testsome(4, reqs, &count, indices, MPI_STATUSES_IGNORE);
		return count == MPI_UNDEFINED;
	case 6:
		MPI_Request_get_status(reqs[0], &flag, MPI_STATUS_IGNORE);
		return flag && step(0, reqs);
	case 7:
		MPI_Test(&reqs[0], &flag, MPI_STATUS_IGNORE);
		return flag && step(0, reqs);
	default:
		return !MPI_Wait(&reqs[0], MPI_STATUS_IGNORE) && step(0, reqs);
	}
}

static void mixed_requests(void)
{
	for (int how = 0; how <= 8; how++) {
		int sum = 0, got = -1, left = (rank + size - 1) % size;
		MPI_Request reqs[4];

		MPI_Iallreduce(&how, &sum, 1, MPI_INT, MPI_SUM, WORLD,
			       &reqs[0]);
		MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, how, WORLD,
			  &reqs[1]);
		MPI_Ibarrier(WORLD, &reqs[2]);
		MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % size, how, WORLD,
			  &reqs[3]);
		while (!step(how, reqs))
			;
		NEED(sum == how * size && got == left);
	}
}

/*
 * The sender reaches the barrier only if the receiver answers from within it.
 */
static void messages_move_meanwhile(void)
{
	MPI_Request req = MPI_REQUEST_NULL;
	int got = 0;

	if (rank == size - 1)
		MPI_Irecv(&got, 1, MPI_INT, 0, 0, WORLD, &req);
	if (rank == 0) {
		usleep(100000);
		MPI_Ssend(&size, 1, MPI_INT, size - 1, 0, WORLD);
	}
	MPI_Barrier(WORLD);
	MPI_Wait(&req, MPI_STATUS_IGNORE);
	NEED(rank < size - 1 || got == size);
}

static void other_communicators(void)
{
	static int ones[40000];
	MPI_Request req;
	MPI_Comm half;
	int members;

	MPI_Comm_split(WORLD, rank & 1, -rank, &half);
	MPI_Comm_size(half, &members);
	for (size_t i = 0; i < ARRAY_SIZE(ones); i++)
		ones[i] = 1;
	MPI_Iallreduce(MPI_IN_PLACE, ones, ARRAY_SIZE(ones), MPI_INT, MPI_SUM,
		       half, &req);
	MPI_Comm_free(&half);
	MPI_Wait(&req, MPI_STATUS_IGNORE);
	NEED(ones[0] == members && ones[ARRAY_SIZE(ones) - 1] == members);
}

static void the_rest(void)
{
	int pair[2] = { rank, rank }, best[2];
	long double wide = 1;

	MPI_Allreduce(pair, best, 1, MPI_2INT, MPI_MAXLOC, WORLD);
	NEED(best[1] == size - 1);
	MPI_Allreduce(MPI_IN_PLACE, &wide, 1, MPI_LONG_DOUBLE, MPI_SUM, WORLD);
	NEED(wide == size);
	MPI_Barrier(MPI_COMM_SELF);
}

static void run(const char *name, void (*test)(void), bool taken)
{
	uint64_t before = taken_so_far();

	test();
	NEED((taken_so_far() > before) == taken);
	if (!rank)
		printf("ok %s\n", name);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	NEED(size >= 4 && size <= MAX_RANKS);

	run("types and operations", types_and_ops, true);
	run("roots, and in place", roots_and_places, true);
	run("requests in every wait and test", mixed_requests, true);
	run("MPI's messages move meanwhile", messages_move_meanwhile, true);
	run("a communicator freed in use", other_communicators, true);
	run("the rest goes to the MPI", the_rest, false);
	return MPI_Finalize();
}
