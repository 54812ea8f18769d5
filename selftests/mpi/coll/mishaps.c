// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* mca_coll_weft.so declines or fails.  Each case needs a job of its own. */
#include "lib/ompi/compat.h"

#include <ompi/mca/coll/coll.h>
#include <signal.h>
#include <unistd.h>

#include "excess.h"
#include "job.h"

static void test_turned_off(void)
{
	TAKES(0, MPI_Barrier(comm));
	CHECK(!spy_joins());
}

static void test_larger_modules(void)
{
	test_turned_off();
}

static void test_disagreement(void)
{
	int values[2] = {};

	CHECK(MPI_Allreduce(MPI_IN_PLACE, values, 1 + (rank == 1), MPI_INT,
			    MPI_SUM, comm) == MPI_ERR_NOT_SAME);
}

/* The last rank dies between collectives.  The job cannot finalize. */
static void test_death(void)
{
	int round = 0, value = 0;

	while (!MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm))
		if (++round == 10 && rank == nranks - 1)
			raise(SIGKILL);
	/* A survivor that ended now could be blamed by the others. */
	for (int peer = 0; peer < nranks - 1; peer++)
		MPI_Sendrecv(NULL, 0, MPI_INT, peer, 0, NULL, 0, MPI_INT, peer,
			     0, comm, MPI_STATUS_IGNORE);
	_exit(EXIT_SUCCESS);
}

static const struct mpi_case tests[] = {
	TEST(turned_off),   TEST(larger_modules),
	TEST(disagreement), TEST(excess_counts_are_refused),
	TEST(death),
};

int main(int argc, char **argv)
{
	/* As in a later release, whose modules have one more function. */
	if (argc > 1 && !strcmp(argv[1], "larger_modules"))
		OBJ_CLASS(mca_coll_base_module_t)->cls_sizeof += sizeof(void *);
	MPI_Init(&argc, &argv);
	return run_cases(tests, ARRAY_SIZE(tests), argv + 1);
}
