// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cases of mca_coll_weft.so, on 4 to 8 ranks. */
#include "job.h"
#include "blocks.h"
#include "excess.h"
#include "lifetimes.h"
#include "reductions.h"

int large;

static const struct mpi_case tests[] = {
	TEST(blocking_calls_start_no_thread),
	TEST(communicators_form_no_group),
	TEST(every_kind_of_reduction),
	TEST(every_kind_of_move),
	TEST(first_nonblocking_call_returns),
	TEST(messages_move_meanwhile),
	TEST(every_type_and_operation),
	TEST(the_rest_is_handed_down),
	TEST(nothing_to_move),
	TEST(excess_counts_are_accepted),
	TEST(requests_in_every_wait_and_test),
	TEST(freed_while_pending),
	TEST(duplicated_among_collectives),
	TEST(more_communicators_than_groups),
	TEST(threads_at_once),
	TEST(work_left_for_finalize),
};

int main(int argc, char **argv)
{
	int level = MPI_THREAD_MULTIPLE;

	/* Without that case, test the paths that take no lock. */
	if (argc > 1 && strcmp(argv[1], "threads_at_once"))
		level = MPI_THREAD_SINGLE;
	large = 9001 + 61000 * env_number("PROBE_SCALE", 1);
	MPI_Init_thread(&argc, &argv, level, &level);
	return run_cases(tests, ARRAY_SIZE(tests), argv + 1);
}
