// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The life of MPI's point-to-point requests: every send mode, persistence,
 * matched receives, freeing, threads and new processes.  With "threads" among
 * its arguments the program asks for MPI_THREAD_MULTIPLE.
 */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../lib/ompi/compat.h"
#include "cases.h"

#include <opal/runtime/opal_progress.h>

#define MAX_LEN 300000
#define ROUNDS 4
#define NR_THREADS 3

static const int sizes[] = { 0, 8, 33, 5000, 9000, 65536, MAX_LEN };
static unsigned char tx[MAX_LEN], rx[MAX_LEN];
static char *program;

#define for_each_size(len) \
	for (const int *len = sizes; len < sizes + ARRAY_SIZE(sizes); len++)

static void attach_buffer(int len)
{
	CALL(MPI_Buffer_attach(need(malloc(len)), len));
}

static void detach_buffer(void)
{
	void *space;
	int len;

	CALL(MPI_Buffer_detach(&space, &len));
	free(space);
}

/* Each start carries what the buffer holds then. */
static void run_persistent(typeof(MPI_Send_init) *send_init, int len)
{
	MPI_Request reqs[2];
	MPI_Status status[2];

	CALL(MPI_Recv_init(rx, len, MPI_BYTE, prev, 1, comm, &reqs[0]));
	CALL(send_init(tx, len, MPI_BYTE, next, 1, comm, &reqs[1]));
	CALL(MPI_Wait(&reqs[0], &status[0]));
	CHECK(status[0].MPI_SOURCE == MPI_ANY_SOURCE);
	for (int round = 0; round < ROUNDS; round++) {
		fill(tx, len, round);
		CALL(MPI_Start(&reqs[0]));
		CALL(MPI_Barrier(comm));
		CALL(MPI_Startall(1, &reqs[1]));
		CALL(MPI_Waitall(2, reqs, status));
		CHECK(holds(rx, len, prev, round));
		CHECK(byte_count(&status[0]) == len);
		CHECK(status[0].MPI_SOURCE == prev && status[0].MPI_TAG == 1);
	}
	CALL(MPI_Request_free(&reqs[0]));
	CALL(MPI_Request_free(&reqs[1]));
}

static void test_persistent(void)
{
	attach_buffer(ROUNDS * (MAX_LEN + MPI_BSEND_OVERHEAD));
	for_each_size(len)
	{
		run_persistent(MPI_Send_init, *len);
		run_persistent(MPI_Ssend_init, *len);
		run_persistent(MPI_Rsend_init, *len);
		run_persistent(MPI_Bsend_init, *len);
	}
	detach_buffer();
}

/* Buffered sends end with no receive, and their buffer may change at once. */
static void test_bsend(void)
{
	MPI_Request req;

	attach_buffer(ROUNDS * (MAX_LEN + MPI_BSEND_OVERHEAD) + 4096);
	for_each_size(len)
	{
		CALL(MPI_Bsend_init(tx, *len, MPI_BYTE, next, 1, comm, &req));
		for (int round = 0; round < ROUNDS; round++) {
			fill(tx, *len, round);
			CALL(MPI_Start(&req));
			CALL(MPI_Wait(&req, MPI_STATUS_IGNORE));
		}
		CALL(MPI_Request_free(&req));
		CALL(MPI_Barrier(comm));
		for (int round = 0; round < ROUNDS; round++) {
			CALL(MPI_Recv(rx, *len, MPI_BYTE, prev, 1, comm,
				      MPI_STATUS_IGNORE));
			CHECK(holds(rx, *len, prev, round));
		}
		detach_buffer();
		attach_buffer(ROUNDS * (MAX_LEN + MPI_BSEND_OVERHEAD) + 4096);
	}
	detach_buffer();
	attach_buffer(1024);
	CHECK(MPI_Bsend(tx, MAX_LEN, MPI_BYTE, next, 1, comm) != MPI_SUCCESS);
	detach_buffer();
}

/* A synchronous send ends once its message is claimed and received. */
static void test_mrecv_ssend(void)
{
	MPI_Message message;
	MPI_Status status;
	MPI_Request req;
	int done;

	for_each_size(len)
	{
		fill(tx, *len, 1);
		CALL(MPI_Issend(tx, *len, MPI_BYTE, next, 7, comm, &req));
		CALL(MPI_Probe(prev, 7, comm, &status));
		CALL(MPI_Test(&req, &done, MPI_STATUS_IGNORE));
		CHECK(!done);
		CALL(MPI_Barrier(comm));
		CALL(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &message,
				&status));
		CHECK(byte_count(&status) == *len);
		CALL(MPI_Mrecv(rx, MAX_LEN, MPI_BYTE, &message, &status));
		CHECK(status.MPI_SOURCE == prev && status.MPI_TAG == 7);
		CHECK(holds(rx, *len, prev, 1) && message == MPI_MESSAGE_NULL);
		CALL(MPI_Wait(&req, MPI_STATUS_IGNORE));
	}
}

/* Operations outlive their request, their datatype and their communicator. */
static void test_freed_while_active(void)
{
	for_each_size(len)
	{
		MPI_Datatype type;
		MPI_Request req;
		MPI_Comm dup;

		CALL(MPI_Comm_dup(comm, &dup));
		CALL(MPI_Type_contiguous(*len, MPI_BYTE, &type));
		CALL(MPI_Type_commit(&type));
		fill(tx, *len, 2);
		CALL(MPI_Issend(tx, 1, type, next, 0, dup, &req));
		CALL(MPI_Request_free(&req));
		CALL(MPI_Irecv(rx, 1, type, prev, 0, dup, &req));
		CALL(MPI_Type_free(&type));
		CALL(MPI_Comm_free(&dup));
		CALL(MPI_Wait(&req, MPI_STATUS_IGNORE));
		CHECK(holds(rx, *len, prev, 2));
		CALL(MPI_Barrier(comm));
	}
}

static void test_cancel_persistent(void)
{
	MPI_Status status;
	MPI_Request req;
	int cancelled, word = -1;

	CALL(MPI_Recv_init(&word, 1, MPI_INT, prev, 3, comm, &req));
	CALL(MPI_Start(&req));
	CALL(MPI_Cancel(&req));
	CALL(MPI_Wait(&req, &status));
	CALL(MPI_Test_cancelled(&status, &cancelled));
	CHECK(cancelled && word == -1);
	CALL(MPI_Barrier(comm));
	CALL(MPI_Start(&req));
	CALL(MPI_Send(&rank, 1, MPI_INT, next, 3, comm));
	CALL(MPI_Wait(&req, &status));
	CALL(MPI_Test_cancelled(&status, &cancelled));
	CHECK(!cancelled && word == prev);
	CALL(MPI_Request_free(&req));
}

/* A message that nobody received does not reach the next communicator. */
static void test_stale_message(void)
{
	MPI_Comm dup;
	int found;

	CALL(MPI_Comm_dup(comm, &dup));
	CALL(MPI_Send(&rank, 1, MPI_INT, next, 0, dup));
	CALL(MPI_Probe(prev, 0, dup, MPI_STATUS_IGNORE));
	CALL(MPI_Comm_free(&dup));
	CALL(MPI_Comm_dup(comm, &dup));
	CALL(MPI_Iprobe(prev, 0, dup, &found, MPI_STATUS_IGNORE));
	CHECK(!found);
	CALL(MPI_Comm_free(&dup));
}

/* The largest tag works, and a wildcard names the rank in that communicator. */
static void test_envelope(void)
{
	int *bound, found, word, mirror = nranks - 1 - rank;
	MPI_Comm reversed;
	MPI_Status status;

	CALL(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found));
	CHECK(*bound == INT_MAX);
	CALL(MPI_Comm_split(comm, 0, mirror, &reversed));
	CALL(MPI_Sendrecv(&mirror, 1, MPI_INT, (mirror + 1) % nranks, *bound,
			  &word, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
			  reversed, &status));
	CHECK(status.MPI_SOURCE == word && status.MPI_TAG == *bound);
	CHECK(word == (mirror + nranks - 1) % nranks);
	CALL(MPI_Comm_free(&reversed));
}

/* Linger in MPI_Finalize()'s barrier, as a rank does that loses its core. */
static int linger_in_finalize(void)
{
	static bool lingered;
	int finalized;

	MPI_Finalized(&finalized);
	if (finalized && !lingered) {
		lingered = true;
		usleep(300000);
		opal_progress();
	}
	return 0;
}

/* Many programs leave a receive posted.  Its peer's orderly end is no error. */
static void test_left_posted(void)
{
	static int word;
	MPI_Request req;

	CALL(MPI_Irecv(&word, 1, MPI_INT, prev, 0, MPI_COMM_WORLD, &req));
	if (!rank)
		opal_progress_register(linger_in_finalize);
}

static void *exchange_in_thread(void *arg)
{
	unsigned char *out = need(malloc(MAX_LEN)), *in = need(malloc(MAX_LEN));
	int tag = (int)(long)arg;

	for (int round = 0; round < 20 * ARRAY_SIZE(sizes); round++) {
		int len = sizes[(round + tag) % ARRAY_SIZE(sizes)];
		MPI_Message message;
		MPI_Request req;

		fill(out, len, round + tag);
		CALL(MPI_Isend(out, len, MPI_BYTE, next, tag, comm, &req));
		if (round % 2) {
			CALL(MPI_Mprobe(prev, tag, comm, &message,
					MPI_STATUS_IGNORE));
			CALL(MPI_Mrecv(in, len, MPI_BYTE, &message,
				       MPI_STATUS_IGNORE));
		} else {
			CALL(MPI_Recv(in, len, MPI_BYTE, prev, tag, comm,
				      MPI_STATUS_IGNORE));
		}
		CALL(MPI_Wait(&req, MPI_STATUS_IGNORE));
		CHECK(holds(in, len, prev, round + tag));
	}
	free(in);
	free(out);
	return NULL;
}

/* Without MPI_THREAD_MULTIPLE, the threads take turns. */
static void test_threads(void)
{
	pthread_t threads[NR_THREADS];
	int level;

	CALL(MPI_Query_thread(&level));
	for (long i = 0; i < NR_THREADS; i++) {
		CHECK(!pthread_create(&threads[i], NULL, exchange_in_thread,
				      (void *)i));
		if (level != MPI_THREAD_MULTIPLE)
			pthread_join(threads[i], NULL);
	}
	for (int i = 0; i < NR_THREADS && level == MPI_THREAD_MULTIPLE; i++)
		pthread_join(threads[i], NULL);
}

/* Both sides of an intercommunicator: all of one send to the other's first. */
static void exchange_between(MPI_Comm *inter, int gathers)
{
	int others;

	CALL(MPI_Comm_rank(*inter, &rank));
	CALL(MPI_Comm_remote_size(*inter, &others));
	fill(tx, MAX_LEN, 4);
	if (!gathers)
		CALL(MPI_Send(tx, MAX_LEN, MPI_BYTE, 0, 0, *inter));
	while (gathers && !rank && others--) {
		MPI_Status status;

		CALL(MPI_Recv(rx, MAX_LEN, MPI_BYTE, MPI_ANY_SOURCE, 0, *inter,
			      &status));
		CHECK(holds(rx, MAX_LEN, status.MPI_SOURCE, 4));
	}
	CALL(MPI_Comm_disconnect(inter));
	CALL(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
}

static void test_spawn(void)
{
	MPI_Comm inter;

	CALL(MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, comm,
			    &inter, MPI_ERRCODES_IGNORE));
	exchange_between(&inter, 1);
}

static void test_connect(void)
{
	char port[MPI_MAX_PORT_NAME];
	MPI_Comm half, inter;

	if (!rank)
		CALL(MPI_Open_port(MPI_INFO_NULL, port));
	CALL(MPI_Bcast(port, sizeof(port), MPI_CHAR, 0, comm));
	CALL(MPI_Comm_split(comm, rank % 2, 0, &half));
	CALL((rank % 2 ? MPI_Comm_connect : MPI_Comm_accept)(
		port, MPI_INFO_NULL, 0, half, &inter));
	exchange_between(&inter, rank % 2);
	CALL(MPI_Comm_free(&half));
	if (!rank)
		CALL(MPI_Close_port(port));
}

#if OMPI_MAJOR_VERSION >= 5
/* Open MPI makes these of persistent requests, and starts them itself. */
static void test_partitioned(void)
{
	int parts = 3, len = MAX_LEN / parts;
	MPI_Request reqs[2];

	CALL(MPI_Precv_init(rx, parts, len, MPI_BYTE, prev, 0, comm,
			    MPI_INFO_NULL, &reqs[0]));
	CALL(MPI_Psend_init(tx, parts, len, MPI_BYTE, next, 0, comm,
			    MPI_INFO_NULL, &reqs[1]));
	for (int round = 0; round < ROUNDS; round++) {
		fill(tx, MAX_LEN, round);
		CALL(MPI_Startall(2, reqs));
		for (int part = parts; part--;)
			CALL(MPI_Pready(part, reqs[1]));
		CALL(MPI_Waitall(2, reqs, MPI_STATUSES_IGNORE));
		CHECK(holds(rx, MAX_LEN, prev, round));
	}
	CALL(MPI_Request_free(&reqs[0]));
	CALL(MPI_Request_free(&reqs[1]));
}
#endif

static const struct mpi_case tests[] = {
	TEST(persistent),	 TEST(bsend),
	TEST(mrecv_ssend),	 TEST(freed_while_active),
	TEST(cancel_persistent), TEST(stale_message),
	TEST(envelope),		 TEST(left_posted),
	TEST(threads),		 TEST(spawn),
	TEST(connect),
#if OMPI_MAJOR_VERSION >= 5
	TEST(partitioned),
#endif
};

int main(int argc, char **argv)
{
	int level = MPI_THREAD_SERIALIZED;
	MPI_Comm parent;

	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "threads"))
			level = MPI_THREAD_MULTIPLE;
	MPI_Init_thread(&argc, &argv, level, &level);
	MPI_Comm_get_parent(&parent);
	if (parent != MPI_COMM_NULL) {
		exchange_between(&parent, 0);
		return MPI_Finalize();
	}
	program = argv[0];
	return run_cases(tests, ARRAY_SIZE(tests), argv + 1);
}
