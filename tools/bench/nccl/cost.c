// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: nccl_cost VERSION WINDOW REPEATS
 *
 * Sends and receives through the plug-in between two nodes of the model, for
 * callgrind to count.  Each has arrived by the time that it is tested.
 */
#include <pthread.h>
#include <stdlib.h>

#include "selftests/nccl/client.h"

#define SIZE 64
#define WINDOW_MAX 8

static struct client from, to;
static struct connection ends;
static char handle[NCCL_HANDLE_SIZE];
static void *listener, *mr;
static char bytes[SIZE];

static __attribute__((noinline)) void measured_sends(int window)
{
	void *requests[WINDOW_MAX];
	int size;

	for (int i = 0; i < window; i++)
		CHECK_NCCL(client_send(&from, ends.send, bytes, SIZE, 0, mr,
				       &requests[i]));
	for (int i = 0; i < window; i++)
		CHECK_NCCL(client_wait(&from, requests[i], &size));
}

static __attribute__((noinline)) void measured_recvs(int window)
{
	void *requests[WINDOW_MAX], *data = bytes;
	int size = SIZE, tag = 0;

	for (int i = 0; i < window; i++)
		CHECK_NCCL(client_recv(&to, ends.recv, 1, &data, &size, &tag,
				       &mr, &requests[i]));
	for (int i = 0; i < window; i++)
		CHECK_NCCL(client_wait(&to, requests[i], &size));
}

/* Version 8 gives each thread its own endpoint. */
static void *listen_on_other_node(void *unused)
{
	setenv("WEFT_MODEL_NODE", "1", 1);
	CHECK_NCCL(client_listen(&to, 0, handle, &listener));
	unsetenv("WEFT_MODEL_NODE");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(argc == 4 && atoi(argv[2]) <= WINDOW_MAX);
	CHECK_NCCL(client_init(&from, atoi(argv[1])));
	CHECK_NCCL(client_init(&to, atoi(argv[1])));
	CHECK_EQ(pthread_create(&thread, NULL, listen_on_other_node, NULL), 0);
	pthread_join(thread, NULL);
	ends = client_join(&from, 0, handle, listener);
	CHECK_NCCL(from.calls.reg_mr(ends.send, bytes, SIZE, NCCL_MEMORY_HOST,
				     &mr));
	for (int left = atoi(argv[3]); left; left--) {
		measured_sends(atoi(argv[2]));
		measured_recvs(atoi(argv[2]));
	}
	return 0;
}
