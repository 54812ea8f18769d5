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

static void check_sum(MPI_Comm comm, int value, bool blocks)
{
	int members, sum;

	MPI_Comm_size(comm, &members);
	EITHER(blocks, MPI_Allreduce, MPI_Iallreduce, &value, &sum, 1, MPI_INT,
	       MPI_SUM, comm);
	NEED(sum == value * members);
}

void communicators_form_no_group(void)
{
	int before = spy_joins();
	MPI_Comm child, grandchild;

	MPI_Comm_dup(WORLD, &child);
	MPI_Comm_dup(child, &grandchild);
	NEED(spy_joins() == before);
	check_sum(grandchild, 1, true);
	check_sum(grandchild, 2, true);
	NEED(spy_joins() == before + 1);
	MPI_Comm_free(&grandchild);
	MPI_Comm_free(&child);
}

static bool has_progress_thread(void)
{
	bool found = false;
	glob_t names;

	NEED(!glob("/proc/self/task/*/comm", 0, NULL, &names));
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
void blocking_calls_start_no_thread(void)
{
	int *values = calloc(large, sizeof(*values));

	MPI_Barrier(WORLD);
	MPI_Allreduce(MPI_IN_PLACE, values, large, MPI_INT, MPI_SUM, WORLD);
	NEED(!has_progress_thread());
	free(values);
}

/* Each rank posts only once the one before it has come back from its posts. */
void first_nonblocking_call_returns(void)
{
	int one = 1, sum, word = rank;
	MPI_Request requests[3];
	MPI_Comm comm;

	MPI_Comm_dup(WORLD, &comm);
	if (rank)
		MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, WORLD,
			 MPI_STATUS_IGNORE);
	MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
	MPI_Ibarrier(comm, &requests[1]);
	MPI_Ibcast(&word, 1, MPI_INT, 2, comm, &requests[2]);
	if (rank + 1 < size)
		MPI_Send(NULL, 0, MPI_INT, rank + 1, 0, WORLD);
	MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
	NEED(sum == size && word == 2);
	MPI_Comm_free(&comm);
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

void requests_in_every_wait_and_test(void)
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
		while (!requests_end(how, reqs))
			;
		NEED(sum == how * size && got == left);
	}
}

/*
 * The sender reaches the barrier only if the receiver answers from within it.
 */
void messages_move_meanwhile(void)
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

/* The context id is used again each time, and the group is still forming. */
void freed_while_pending(void)
{
	for (int round = 0; round < 10; round++) {
		int spaced[3] = { rank, -1, rank }, members;
		MPI_Datatype type;
		MPI_Request request;
		MPI_Comm half;

		MPI_Comm_split(WORLD, rank & 1, round & 1 ? rank : -rank,
			       &half);
		MPI_Comm_size(half, &members);
		MPI_Type_vector(2, 1, 2, MPI_INT, &type);
		MPI_Type_commit(&type);
		MPI_Ibcast(spaced, 1, type, round & 1 ? 0 : members - 1, half,
			   &request);
		MPI_Type_free(&type);
		MPI_Comm_free(&half);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		NEED(spaced[0] == rank % 2 && spaced[1] == -1 &&
		     spaced[2] == rank % 2);
	}
}

static void duplicate_among_barriers(MPI_Comm comm)
{
	for (int round = 0; round < 5; round++) {
		MPI_Request request;
		MPI_Comm copy;
		int done;

		MPI_Comm_idup(comm, &copy, &request);
		for (int i = 0; i < 4; i++) {
			for (int polls = 0; polls < 100 * rank; polls++)
				MPI_Request_get_status(request, &done,
						       MPI_STATUS_IGNORE);
			MPI_Barrier(comm);
		}
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Barrier(copy);
		MPI_Comm_free(&copy);
	}
}

/* Open MPI posts its own collectives at other moments on each rank. */
void duplicated_among_collectives(void)
{
	MPI_Comm half, inter;

	duplicate_among_barriers(WORLD);
	MPI_Comm_split(WORLD, rank % 2, 0, &half);
	MPI_Intercomm_create(half, 0, WORLD, !(rank % 2), 0, &inter);
	duplicate_among_barriers(inter);
	MPI_Comm_free(&inter);
	MPI_Comm_free(&half);
}

/* One rank has used up the low context ids, and the others have not. */
void more_communicators_than_groups(void)
{
	static MPI_Comm own[WEFT_GROUPS_MAX];
	MPI_Comm comm;

	for (int i = 0; rank == 1 && i < WEFT_GROUPS_MAX; i++)
		MPI_Comm_dup(MPI_COMM_SELF, &own[i]);
	MPI_Comm_dup(WORLD, &comm);
	TAKES(0, check_sum(comm, 3, true));
	MPI_Comm_free(&comm);
	for (int i = 0; rank == 1 && i < WEFT_GROUPS_MAX; i++)
		MPI_Comm_free(&own[i]);
}

static void *sum_on_own_communicator(void *comm)
{
	for (int i = 0; i < 40; i++)
		check_sum(*(MPI_Comm *)comm, i, i % 3);
	MPI_Comm_free(comm);
	return NULL;
}

void threads_at_once(void)
{
	pthread_t threads[THREADS];
	MPI_Comm comms[THREADS];
	int before, level;

	MPI_Query_thread(&level);
	NEED(level == MPI_THREAD_MULTIPLE);
	for (int i = 0; i < THREADS; i++)
		MPI_Comm_dup(WORLD, &comms[i]);
	before = spy_collectives();
	for (int i = 0; i < THREADS; i++)
		NEED(!pthread_create(&threads[i], NULL, sum_on_own_communicator,
				     &comms[i]));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	NEED(spy_collectives() - before == 40 * THREADS);
}

static struct {
	MPI_Request request;
	MPI_Comm unused;
	int sum;
	bool has_run;
} last;

static int on_finalize(MPI_Comm self, int key, void *value, void *extra)
{
	MPI_Wait(&last.request, MPI_STATUS_IGNORE);
	NEED(last.sum == size);
	TAKES(1, check_sum(WORLD, 4, true));
	TAKES(1, check_sum(last.unused, 5, false));
	last.has_run = true;
	return MPI_SUCCESS;
}

/* MPI is whole during this callback.  The communicator is never freed. */
void leave_work_for_finalize(void)
{
	int key;

	MPI_Comm_dup(WORLD, &last.unused);
	MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
	MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
	last.sum = 1;
	MPI_Iallreduce(MPI_IN_PLACE, &last.sum, 1, MPI_INT, MPI_SUM, WORLD,
		       &last.request);
}

void check_work_of_finalize(void)
{
	NEED(last.has_run);
}
