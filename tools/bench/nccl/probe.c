// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: nccl_probe polling|sleeping MESSAGES | stall RAIL
 *
 * Measure the plug-in between two guests: a stream's MB/s, or the longest pause
 * of a ring allreduce, in ms, when the rail that NCCL chose loses its carrier.
 * When a stream is idle, it yields as NCCL's proxy does, or sleeps.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/nccl/cluster.h"
#include "selftests/rdma/fabric.h"

#define MESSAGE (512 * KIB)

struct stream_plan {
	int messages;
	bool sleeps;
};

static void stream_wait(struct client *client, void *request, bool sleeps)
{
	if (sleeps)
		AWAIT(client_is_done(client, request));
	else
		CHECK_NCCL(client_wait(client, request, NULL));
}

static void *stream_post(struct client *client, void *conn, bool sends,
			 void *data)
{
	void *request, *mr = NULL;
	int size = MESSAGE, tag = 0;

	if (sends)
		CHECK_NCCL(client_send(client, conn, data, size, tag, mr,
				       &request));
	else
		CHECK_NCCL(client_recv(client, conn, 1, &data, &size, &tag, &mr,
				       &request));
	return request;
}

static void stream(struct client *client, void *conn, bool sends,
		   struct stream_plan plan)
{
	static char slots[SLOTS][MESSAGE] __attribute__((aligned(PAGE)));
	void *requests[SLOTS];

	for (int i = 0; i < plan.messages + SLOTS; i++) {
		if (i >= SLOTS)
			stream_wait(client, requests[i % SLOTS], plan.sleeps);
		if (i < plan.messages)
			requests[i % SLOTS] = stream_post(client, conn, sends,
							  slots[i % SLOTS]);
	}
}

/* A send completes only when its receive has, so node 0 can time the stream. */
static void stream_side(struct peer *other, struct stream_plan plan)
{
	struct stream_plan warm_up = { 2 * SLOTS, plan.sleeps };
	char own[NCCL_HANDLE_SIZE], handle[NCCL_HANDLE_SIZE];
	bool sends = other->pid;
	struct connection ends;
	struct client client;
	uint64_t since;
	void *listener;

	CHECK_NCCL(client_init(&client, 11));
	CHECK_NCCL(client_listen(&client, 0, own, &listener));
	peer_write(other, own, sizeof(own));
	peer_read(other, handle, sizeof(handle));
	ends = client_join(&client, 0, handle, listener);
	stream(&client, sends ? ends.send : ends.recv, sends, warm_up);
	peer_sync(other);
	since = now_ms();
	stream(&client, sends ? ends.send : ends.recv, sends, plan);
	if (sends)
		printf("%g\n",
		       plan.messages * MESSAGE / 1e3 / (now_ms() - since));
	peer_sync(other);
}

static void stream_receiver(struct peer *test)
{
	struct stream_plan plan;

	peer_read(test, &plan, sizeof(plan));
	stream_side(test, plan);
}

static void measure_bandwidth(struct stream_plan plan)
{
	struct peer peer;

	peer_spawn(&peer, 1, stream_receiver, 0);
	peer_write(&peer, &plan, sizeof(plan));
	stream_side(&peer, plan);
	peer_join(&peer);
}

static void measure_stall(int chosen)
{
	struct allreduce op = { .bytes = SLOT, .slices = 2 };
	struct ring ring = { .plan = cluster_plan(11) };
	struct ring_report report;
	uint64_t before;

	ring.plan.ranks = 2;
	ring.plan.device = chosen;
	cluster_start(&ring);
	ring_allreduce(&ring, op);

	op.slices = 32;
	before = rail_bytes(chosen);
	ring_begin_all(&ring, op);
	AWAIT(rail_bytes(chosen) - before > MIB);
	shell("cable 0 %d out", chosen);
	/* Of 32 MiB; else the allreduce may have ended first. */
	CHECK_LE(rail_bytes(chosen) - before, 28 * MIB);
	report = ring_await(&ring, 0);
	CHECK_NCCL(report.result);
	printf("%d\n", report.stall_ms);
	/* The line to the other rank may be on that cable. */
	shell("cable 0 %d in", chosen);
	CHECK_NCCL(ring_await(&ring, 1).result);
	cluster_finish(&ring);
}

int main(int argc, char **argv)
{
	peers_init(argc, argv);
	CHECK(argc == 3);
	if (!strcmp(argv[1], "stall"))
		measure_stall(atoi(argv[2]));
	else
		measure_bandwidth((struct stream_plan){
			atoi(argv[2]), !strcmp(argv[1], "sleeping") });
	return 0;
}
