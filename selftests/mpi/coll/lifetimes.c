// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Communicators, requests and threads around the collectives. */
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <weft/coll.h>

#include "job.h"
#include "lifetimes.h"

#define THREADS 3

static void check_sum(MPI_Comm within, int value, bool blocks)
{
	int members, sum;

	MPI_Comm_size(within, &members);
	EITHER(blocks, MPI_Allreduce, MPI_Iallreduce, &value, &sum, 1, MPI_INT,
	       MPI_SUM, within);
	CHECK(sum == value * members);
}

void test_communicators_form_no_group(void)
{
	int before = spy_joins();
	MPI_Comm child, grandchild;

	MPI_Comm_dup(comm, &child);
	MPI_Comm_dup(child, &grandchild);
	CHECK(spy_joins() == before);
	check_sum(grandchild, 1, true);
	check_sum(grandchild, 2, true);
	CHECK(spy_joins() == before + 1);
	MPI_Comm_free(&grandchild);
	MPI_Comm_free(&child);
}

static bool has_progress_thread(void)
{
	bool found = false;
	glob_t names;

	CHECK(!glob("/proc/self/task/*/comm", 0, NULL, &names));
	for (size_t i = 0; i < names.gl_pathc; i++) {
		FILE *file = fopen(names.gl_pathv[i], "r");
		char name[32];

		found |= file && fgets(name, sizeof(name), file) &&
			 !strcmp(name, "weft-progress\n");
		if (file)
			fclose(file);
	}
	globfree(&names);
	return found;
}

/* This must come before the process's first non-blocking collective. */
void test_blocking_calls_start_no_thread(void)
{
	int *values = calloc(large, sizeof(*values));

	MPI_Barrier(comm);
	MPI_Allreduce(MPI_IN_PLACE, values, large, MPI_INT, MPI_SUM, comm);
	CHECK(!has_progress_thread());
	free(values);
}

/* Each rank posts only once the one before it has come back from its posts. */
void test_first_nonblocking_call_returns(void)
{
	int one = 1, sum, word = rank;
	MPI_Request requests[3];

	if (rank)
		MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, comm,
			 MPI_STATUS_IGNORE);
	MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
	MPI_Ibarrier(comm, &requests[1]);
	MPI_Ibcast(&word, 1, MPI_INT, 2, comm, &requests[2]);
	if (rank + 1 < nranks)
		MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, comm);
	MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
	CHECK(sum == nranks && word == 2);
}

static bool requests_end(int how, MPI_Request *reqs)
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
		return flag && requests_end(0, reqs);
	case 7:
		MPI_Test(&reqs[0], &flag, MPI_STATUS_IGNORE);
		return flag && requests_end(0, reqs);
	default:
		return !MPI_Wait(&reqs[0], MPI_STATUS_IGNORE) &&
		       requests_end(0, reqs);
	}
}

void test_requests_in_every_wait_and_test(void)
{
	for (int how = 0; how <= 8; how++) {
		int sum = 0, got = -1, left = (rank + nranks - 1) % nranks;
		MPI_Request reqs[4];

		MPI_Iallreduce(&how, &sum, 1, MPI_INT, MPI_SUM, comm, &reqs[0]);
		MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, how, comm,
			  &reqs[1]);
		MPI_Ibarrier(comm, &reqs[2]);
		MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % nranks, how, comm,
			  &reqs[3]);
		while (!requests_end(how, reqs))
			;
		CHECK(sum == how * nranks && got == left);
	}
}

/*
 * The sender reaches the barrier only if the receiver answers from within it.
 */
void test_messages_move_meanwhile(void)
{
	MPI_Request req = MPI_REQUEST_NULL;
	int got = 0;

	if (rank == nranks - 1)
		MPI_Irecv(&got, 1, MPI_INT, 0, 0, comm, &req);
	if (rank == 0) {
		usleep(100000);
		MPI_Ssend(&nranks, 1, MPI_INT, nranks - 1, 0, comm);
	}
	MPI_Barrier(comm);
	MPI_Wait(&req, MPI_STATUS_IGNORE);
	CHECK(rank < nranks - 1 || got == nranks);
}

/* The context id is used again each time, and the group is still forming. */
void test_freed_while_pending(void)
{
	for (int round = 0; round < 10; round++) {
		int spaced[3] = { rank, -1, rank }, members;
		MPI_Datatype type;
		MPI_Request request;
		MPI_Comm half;

		MPI_Comm_split(comm, rank & 1, round & 1 ? rank : -rank, &half);
		MPI_Comm_size(half, &members);
		MPI_Type_vector(2, 1, 2, MPI_INT, &type);
		MPI_Type_commit(&type);
		MPI_Ibcast(spaced, 1, type, round & 1 ? 0 : members - 1, half,
			   &request);
		MPI_Type_free(&type);
		MPI_Comm_free(&half);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		CHECK(spaced[0] == rank % 2 && spaced[1] == -1 &&
		      spaced[2] == rank % 2);
	}
}

static void duplicate_among_barriers(MPI_Comm within)
{
	for (int round = 0; round < 5; round++) {
		MPI_Request request;
		MPI_Comm copy;
		int done;

		MPI_Comm_idup(within, &copy, &request);
		for (int i = 0; i < 4; i++) {
			for (int polls = 0; polls < 100 * rank; polls++)
				MPI_Request_get_status(request, &done,
						       MPI_STATUS_IGNORE);
			MPI_Barrier(within);
		}
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Barrier(copy);
		MPI_Comm_free(&copy);
	}
}

/* Open MPI posts its own collectives at other moments on each rank. */
void test_duplicated_among_collectives(void)
{
	MPI_Comm half, inter;

	duplicate_among_barriers(comm);
	MPI_Comm_split(comm, rank % 2, 0, &half);
	MPI_Intercomm_create(half, 0, comm, !(rank % 2), 0, &inter);
	duplicate_among_barriers(inter);
	MPI_Comm_free(&inter);
	MPI_Comm_free(&half);
}

/* One rank has used up the low context ids, and the others have not. */
void test_more_communicators_than_groups(void)
{
	static MPI_Comm own[WEFT_GROUPS_MAX];
	MPI_Comm within;

	for (int i = 0; rank == 1 && i < WEFT_GROUPS_MAX; i++)
		MPI_Comm_dup(MPI_COMM_SELF, &own[i]);
	MPI_Comm_dup(comm, &within);
	TAKES(0, check_sum(within, 3, true));
	MPI_Comm_free(&within);
	for (int i = 0; rank == 1 && i < WEFT_GROUPS_MAX; i++)
		MPI_Comm_free(&own[i]);
}

static void *sum_on_own_communicator(void *within)
{
	for (int i = 0; i < 40; i++)
		check_sum(*(MPI_Comm *)within, i, i % 3);
	MPI_Comm_free(within);
	return NULL;
}

void test_threads_at_once(void)
{
	pthread_t threads[THREADS];
	MPI_Comm comms[THREADS];
	int before, level;

	MPI_Query_thread(&level);
	CHECK(level == MPI_THREAD_MULTIPLE);
	for (int i = 0; i < THREADS; i++)
		MPI_Comm_dup(comm, &comms[i]);
	before = spy_collectives();
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL,
				      sum_on_own_communicator, &comms[i]));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	CHECK(spy_collectives() - before == 40 * THREADS);
}

static struct {
	MPI_Request request;
	MPI_Comm unused;
	int sum;
} last;

/* The cases have been judged by now, so this prints its own verdict. */
static int on_finalize(MPI_Comm self, int key, void *value, void *extra)
{
	int before;
	bool right;

	MPI_Wait(&last.request, MPI_STATUS_IGNORE);
	before = spy_collectives();
	MPI_Allreduce(MPI_IN_PLACE, &last.sum, 1, MPI_INT, MPI_SUM,
		      MPI_COMM_WORLD);
	EITHER(false, MPI_Allreduce, MPI_Iallreduce, MPI_IN_PLACE, &last.sum, 1,
	       MPI_INT, MPI_SUM, last.unused);
	right = last.sum == nranks * nranks * nranks &&
		spy_collectives() == before + 2;
	printf("%s the callback of MPI_Finalize\n", right ? "ok" : "FAIL");
	return MPI_SUCCESS;
}

/* MPI is whole during this callback.  The communicator is never freed. */
void test_work_left_for_finalize(void)
{
	int key;

	MPI_Comm_dup(comm, &last.unused);
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
	last.sum = 1;
	MPI_Iallreduce(MPI_IN_PLACE, &last.sum, 1, MPI_INT, MPI_SUM, comm,
		       &last.request);
}
