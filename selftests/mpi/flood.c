// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * flood CASE COUNT SIZE: rank 0 sends rank 1 many numbered messages, in one of
 * the ways that fill a queue.  Prints "ok" once all have arrived in order.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define AWAY_SECONDS 3

enum {
	SENDER,
	RECEIVER,
	THIRD
};
enum {
	DATA_TAG,
	SIGNAL_TAG
};

static int rank, count, size;
static MPI_Request *requests;
static char *buffers;

static char *buffer(int number)
{
	return buffers + (size_t)number * size;
}

static char *numbered(int number)
{
	return memcpy(buffer(number), &number, sizeof(number));
}

static void check_number(int number)
{
	if (!memcmp(buffer(number), &number, sizeof(number)))
		return;
	printf("message %d holds another's number\n", number);
	MPI_Abort(WORLD, 1);
}

static void send_plain(int number, int to)
{
	MPI_Send(numbered(number), size, MPI_BYTE, to, DATA_TAG, WORLD);
}

static void send_and_wait(int number, int to)
{
	MPI_Isend(numbered(number), size, MPI_BYTE, to, DATA_TAG, WORLD,
		  requests);
	MPI_Wait(requests, MPI_STATUS_IGNORE);
}

/* Every other int, which starts with the number. */
static void send_strided(int number, int to)
{
	MPI_Datatype type;

	MPI_Type_vector(size / (2 * (int)sizeof(int)), 1, 2, MPI_INT, &type);
	MPI_Type_commit(&type);
	MPI_Send(numbered(number), 1, type, to, DATA_TAG, WORLD);
	MPI_Type_free(&type);
}

static void (*send_one)(int number, int to) = send_plain;

static void send_all(int to)
{
	for (int i = 0; i < count; i++)
		send_one(i, to);
}

static void start_all_sends(void)
{
	for (int i = 0; i < count; i++)
		MPI_Isend(numbered(i), size, MPI_BYTE, RECEIVER, DATA_TAG,
			  WORLD, &requests[i]);
}

static void receive_all(int from)
{
	for (int i = 0; i < count; i++) {
		memset(buffer(i), 0xff, sizeof(i));
		MPI_Recv(buffer(i), size, MPI_BYTE, from, DATA_TAG, WORLD,
			 MPI_STATUS_IGNORE);
		check_number(i);
	}
}

static void signal_receiver(void)
{
	MPI_Send(NULL, 0, MPI_BYTE, RECEIVER, SIGNAL_TAG, WORLD);
}

static void await_signal(int from)
{
	MPI_Recv(NULL, 0, MPI_BYTE, from, SIGNAL_TAG, WORLD, MPI_STATUS_IGNORE);
}

/* The receiver tests for a message that lies behind all the others. */
static void run_stop(void)
{
	MPI_Request stop;

	if (rank == SENDER) {
		send_all(RECEIVER);
		signal_receiver();
	} else if (rank == RECEIVER) {
		MPI_Irecv(NULL, 0, MPI_BYTE, SENDER, SIGNAL_TAG, WORLD, &stop);
		for (int done = 0; !done;)
			MPI_Test(&stop, &done, MPI_STATUS_IGNORE);
		MPI_Wait(&stop, MPI_STATUS_IGNORE);
		receive_all(SENDER);
	}
}

static void run_stop_waiting(void)
{
	send_one = send_and_wait;
	run_stop();
}

static void run_stop_strided(void)
{
	send_one = send_strided;
	run_stop();
}

/* The receiver waits in shared memory, with no receive posted. */
static void run_early(void)
{
	MPI_Barrier(WORLD);
	if (rank == SENDER)
		send_all(RECEIVER);
	MPI_Barrier(WORLD);
	if (rank == RECEIVER)
		receive_all(SENDER);
}

/* With a receive for the last message posted, it waits for a third rank. */
static void run_slow(void)
{
	MPI_Request stop;

	if (rank == SENDER) {
		send_all(RECEIVER);
		signal_receiver();
	} else if (rank == RECEIVER) {
		MPI_Irecv(NULL, 0, MPI_BYTE, SENDER, SIGNAL_TAG, WORLD, &stop);
		await_signal(THIRD);
		receive_all(SENDER);
		MPI_Wait(&stop, MPI_STATUS_IGNORE);
	} else if (rank == THIRD) {
		sleep(AWAY_SECONDS);
		signal_receiver();
	}
}

/* Both send everything first, which counts on MPI to buffer. */
static void run_swap(void)
{
	if (rank > RECEIVER)
		return;
	send_all(!rank);
	receive_all(!rank);
}

static void finish_nonblocking_sends(void)
{
	if (rank == SENDER)
		MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
	else if (rank == RECEIVER)
		receive_all(SENDER);
}

static void run_barrier(void)
{
	if (rank == SENDER)
		start_all_sends();
	MPI_Barrier(WORLD);
	finish_nonblocking_sends();
}

static void run_any(void)
{
	if (rank == SENDER) {
		start_all_sends();
		signal_receiver();
	} else if (rank == RECEIVER) {
		await_signal(MPI_ANY_SOURCE);
	}
	finish_nonblocking_sends();
}

static void run_irecv(void)
{
	for (int i = 0; rank == RECEIVER && i < count; i++)
		MPI_Irecv(buffer(i), size, MPI_BYTE, SENDER, DATA_TAG, WORLD,
			  &requests[i]);
	MPI_Barrier(WORLD);
	if (rank == SENDER)
		send_all(RECEIVER);
	if (rank != RECEIVER)
		return;
	MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
	for (int i = 0; i < count; i++)
		check_number(i);
}

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	{ "stop", run_stop },
	{ "slow", run_slow },
	{ "swap", run_swap },
	{ "barrier", run_barrier },
	{ "any", run_any },
	{ "irecv", run_irecv },
	{ "stop_waiting", run_stop_waiting },
	{ "stop_strided", run_stop_strided },
	{ "early", run_early },
};

int main(int argc, char **argv)
{
	void (*run)(void) = NULL;

	for (size_t i = 0; argc == 4 && i < sizeof(cases) / sizeof(*cases); i++)
		if (!strcmp(argv[1], cases[i].name))
			run = cases[i].run;
	if (!run)
		return 2;
	count = (int)strtol(argv[2], NULL, 10);
	size = (int)strtol(argv[3], NULL, 10);
	requests = calloc(count, sizeof(MPI_Request));
	buffers = calloc(count, size);
	if (!requests || !buffers || size < (int)sizeof(int))
		return 2;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(WORLD, &rank);
	run();
	MPI_Barrier(WORLD);
	MPI_Finalize();
	if (rank == RECEIVER)
		puts("ok");
	return 0;
}
