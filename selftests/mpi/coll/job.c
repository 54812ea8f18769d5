// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The cases of mca_coll_weft.so, on 4 to 8 ranks.
 *
 * usage: job all | brief | threads | off | unfit | disagree | death
 */
#include <ompi_config.h>

#include <ompi/mca/coll/coll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "blocks.h"
#include "job.h"
#include "lifetimes.h"
#include "reductions.h"

#define RUN(test) run_case(#test, test)

int rank, size, large = 70001;

void job_fail(const char *file, int line, const char *what)
{
	printf("FAIL rank %d, %s:%d: %s\n", rank, file, line, what);
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

static void run_case(const char *name, void (*test)(void))
{
	test();
	if (!rank)
		printf("ok %s\n", name);
	fflush(stdout);
}

static void nothing_is_taken(void)
{
	TAKES(0, MPI_Barrier(WORLD));
	NEED(!spy_joins());
}

static void disagreement_is_an_error(void)
{
	int values[2] = {};

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	NEED(MPI_Allreduce(MPI_IN_PLACE, values, 1 + (rank == 1), MPI_INT,
			   MPI_SUM, WORLD) == MPI_ERR_NOT_SAME);
}

/* The last rank dies between collectives.  The job cannot finalize. */
static void death_is_an_error(void)
{
	int round = 0, value = 0;

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	while (!MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD))
		if (++round == 10 && rank == size - 1)
			raise(SIGKILL);
	printf("ok rank %d has an error\n", rank);
	fflush(stdout);
	/* A survivor that ended now could be blamed by the others. */
	for (int peer = 0; peer < size - 1; peer++)
		MPI_Sendrecv(NULL, 0, MPI_INT, peer, 0, NULL, 0, MPI_INT, peer,
			     0, WORLD, MPI_STATUS_IGNORE);
	_exit(EXIT_SUCCESS);
}

static void run_usual_cases(bool brief)
{
	if (brief)
		large = 9001;
	RUN(blocking_calls_start_no_thread);
	RUN(communicators_form_no_group);
	RUN(every_kind_of_reduction);
	RUN(every_kind_of_move);
	RUN(first_nonblocking_call_returns);
	RUN(messages_move_meanwhile);
	if (brief)
		return;
	RUN(every_type_and_operation);
	RUN(the_rest_is_handed_down);
	RUN(nothing_to_move);
	RUN(requests_in_every_wait_and_test);
	RUN(freed_while_pending);
	RUN(duplicated_among_collectives);
	RUN(more_communicators_than_groups);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "brief";
	bool threads = !strcmp(mode, "threads"), unfit = !strcmp(mode, "unfit");
	int level;

	/* As in a later release, whose modules have one more function. */
	if (unfit)
		OBJ_CLASS(mca_coll_base_module_t)->cls_sizeof += sizeof(void *);
	MPI_Init_thread(&argc, &argv,
			threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
			&level);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &size);
	NEED(size >= 4 && size <= MAX_RANKS);

	if (unfit || !strcmp(mode, "off")) {
		RUN(nothing_is_taken);
		return MPI_Finalize();
	}
	if (!strcmp(mode, "disagree")) {
		RUN(disagreement_is_an_error);
		return MPI_Finalize();
	}
	if (!strcmp(mode, "death"))
		death_is_an_error();
	if (threads)
		RUN(threads_at_once);
	else
		run_usual_cases(!strcmp(mode, "brief"));
	leave_work_for_finalize();
	MPI_Finalize();
	RUN(check_work_of_finalize);
	return EXIT_SUCCESS;
}
