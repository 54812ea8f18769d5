// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* MPI's sessions, in Open MPI 5. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "cases.h"

#if OMPI_MAJOR_VERSION >= 5

#define NR_THREADS 3
#define ROUNDS 1500
#define BURST 500

static MPI_Session session;

/* Start the session, and make a communicator of all ranks in it. */
static MPI_Comm session_start(const char *thread_level)
{
	MPI_Group group;
	MPI_Comm all;
	MPI_Info info;

	CALL(MPI_Info_create(&info));
	CALL(MPI_Info_set(info, "thread_level", thread_level));
	CALL(MPI_Session_init(info, MPI_ERRORS_RETURN, &session));
	CALL(MPI_Info_free(&info));
	CALL(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
	CALL(MPI_Comm_create_from_group(group, "weft", MPI_INFO_NULL,
					MPI_ERRORS_ARE_FATAL, &all));
	CALL(MPI_Group_free(&group));
	return all;
}

static void session_end(MPI_Comm all)
{
	CALL(MPI_Comm_free(&all));
	CALL(MPI_Session_finalize(&session));
}

/* Even and odd ranks exchange their numbers in @on. */
static void exchange_in_pairs(MPI_Comm on)
{
	int me, word = -1;

	CALL(MPI_Comm_rank(on, &me));
	CALL(MPI_Sendrecv(&me, 1, MPI_INT, me ^ 1, 0, &word, 1, MPI_INT, me ^ 1,
			  0, on, MPI_STATUS_IGNORE));
	CHECK(word == (me ^ 1));
}

/* Rank 0 has an extra communicator, so the new one's index differs by rank. */
static void test_unequal_indices(void)
{
	MPI_Comm extra, all, dup;

	if (!rank)
		CALL(MPI_Comm_dup(MPI_COMM_SELF, &extra));
	all = session_start("MPI_THREAD_SINGLE");
	exchange_in_pairs(all);
	CALL(MPI_Comm_dup(all, &dup));
	exchange_in_pairs(dup);
	CALL(MPI_Comm_free(&dup));
	session_end(all);
	if (!rank)
		CALL(MPI_Comm_free(&extra));
}

/* Two communicators of the same group keep their messages apart. */
static void test_same_group(void)
{
	MPI_Comm all = session_start("MPI_THREAD_SINGLE"), twin;
	MPI_Group group;
	int word, found;

	CALL(MPI_Comm_group(all, &group));
	CALL(MPI_Comm_create_from_group(group, "twin", MPI_INFO_NULL,
					MPI_ERRORS_ARE_FATAL, &twin));
	CALL(MPI_Send(&rank, 1, MPI_INT, next, 0, twin));
	CALL(MPI_Probe(prev, 0, twin, MPI_STATUS_IGNORE));
	CALL(MPI_Iprobe(prev, 0, all, &found, MPI_STATUS_IGNORE));
	CALL(MPI_Recv(&word, 1, MPI_INT, prev, 0, twin, MPI_STATUS_IGNORE));
	CHECK(!found && word == prev);
	CALL(MPI_Comm_free(&twin));
	CALL(MPI_Group_free(&group));
	session_end(all);
}

static void *stream_in_thread(void *arg)
{
	MPI_Comm on = *(MPI_Comm *)arg;

	for (int round = 0; round < ROUNDS; round++) {
		int word;

		for (int i = 0; i < BURST; i++)
			CALL(MPI_Send(&i, 1, MPI_INT, rank, round, on));
		for (int i = 0; i < BURST; i++) {
			CALL(MPI_Recv(&word, 1, MPI_INT, rank, round, on,
				      MPI_STATUS_IGNORE));
			CHECK(word == i);
		}
	}
	return NULL;
}

/* MPI_Init() has asked for no threads, and now a session does. */
static void test_late_threads(void)
{
	MPI_Comm all = session_start("MPI_THREAD_MULTIPLE"), dups[NR_THREADS];
	pthread_t threads[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++)
		CALL(MPI_Comm_dup(all, &dups[i]));
	for (int i = 0; i < NR_THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, stream_in_thread,
				      &dups[i]));
	for (int i = 0; i < NR_THREADS; i++) {
		pthread_join(threads[i], NULL);
		CALL(MPI_Comm_free(&dups[i]));
	}
	session_end(all);
}

static const struct mpi_case tests[] = {
	TEST(unequal_indices),
	TEST(same_group),
	TEST(late_threads),
};

/* Open MPI stops and starts again around each of these sessions. */
static void run_sessions_in_a_row(void)
{
	for (int round = 0; round < 3; round++) {
		MPI_Comm all = session_start("MPI_THREAD_SINGLE");

		exchange_in_pairs(all);
		CALL(MPI_Barrier(all));
		session_end(all);
	}
	puts("ok restart");
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "restart")) {
		run_sessions_in_a_row();
		return 0;
	}
	MPI_Init(&argc, &argv);
	return run_cases(tests, ARRAY_SIZE(tests), argv + 1);
}

#endif
