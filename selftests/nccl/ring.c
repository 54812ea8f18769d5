// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../mem/device.h"
#include "lib/nccl/conn.h"
#include "ring.h"

/* A GPU's memory has addresses that the CPU cannot use. */
#define GPU_ADDRESS_BIT (1UL << 46)
#define YIELDS_BEFORE_SLEEP 64

typedef char ring_handles[CHANNELS_MAX][NCCL_HANDLE_SIZE];

struct rank {
	struct peer *test;
	struct ring_plan plan;
	int number;
	struct client client;
	struct channel channels[CHANNELS_MAX];
	struct device_buffer send_slots;
	struct device_buffer recv_slots;
	atomic_bool finished;
};

static int rank_device(struct rank *rank, int channel)
{
	int count;

	CHECK_NCCL(rank->client.calls.devices(&count));
	return rank->plan.device == ALL_DEVICES ? channel % count :
						  rank->plan.device;
}

static size_t fifo_size(const struct rank *rank)
{
	return (size_t)SLOTS * rank->plan.slot_size;
}

/* Host memory is shared, as NCCL's is for a proxy in another process. */
static struct device_buffer slots_alloc(const struct rank *rank,
					uint32_t exporter)
{
	size_t len = rank->plan.channels * fifo_size(rank) + 128;
	void *bytes;

	if (exporter)
		return device_export(exporter, len);
	bytes = mmap(NULL, len, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(bytes != MAP_FAILED);
	return (struct device_buffer){ .fd = -1, .bytes = bytes, .len = len };
}

static void slots_free(struct device_buffer *slots)
{
	if (slots->fd >= 0)
		device_close(slots);
	else
		CHECK_SYS(munmap(slots->bytes, slots->len));
}

static void slots_move(struct device_buffer *slots)
{
	if (slots->fd < 0)
		return;
	exporter(EXPORTER_MOVE, slots->fd);
	device_bytes(slots);
}

/* All FIFOs of one direction lie in @slots, which each registers whole. */
static void fifo_register(struct rank *rank, struct fifo *fifo, void *conn,
			  const struct device_buffer *slots, int index)
{
	size_t at = -(uintptr_t)slots->bytes % 128 + index * fifo_size(rank);
	struct nccl_net_v11 *calls = &rank->client.calls;
	char *start = slots->bytes;
	int fd;

	if (slots->fd >= 0) {
		start = (char *)((uintptr_t)start ^ GPU_ADDRESS_BIT);
		fd = dup(slots->fd);
		CHECK_NCCL(calls->reg_dmabuf(conn, start, slots->len,
					     NCCL_MEMORY_GPU,
					     SKEW / PAGE * PAGE, fd,
					     &fifo->mr));
		close(fd);
	} else {
		CHECK_NCCL(calls->reg_mr(conn, start, slots->len,
					 NCCL_MEMORY_HOST, &fifo->mr));
	}
	fifo->conn = conn;
	fifo->address = start + at;
	fifo->bytes = slots->bytes + at;
}

static void rank_connect(struct rank *rank)
{
	uint32_t kind = rank->plan.exporter;
	void *listeners[CHANNELS_MAX];
	ring_handles handles = {};

	rank->send_slots = slots_alloc(rank, rank->plan.host_sends ? 0 : kind);
	rank->recv_slots = slots_alloc(rank, kind);
	for (int i = 0; i < rank->plan.channels; i++)
		CHECK_NCCL(client_listen(&rank->client, rank_device(rank, i),
					 handles[i], &listeners[i]));
	peer_write(rank->test, handles, sizeof(handles));
	peer_read(rank->test, handles, sizeof(handles));
	for (int i = 0; i < rank->plan.channels; i++) {
		struct connection ends = client_join(&rank->client,
						     rank_device(rank, i),
						     handles[i], listeners[i]);
		struct channel *channel = &rank->channels[i];

		*channel = (struct channel){ .client = &rank->client,
					     .rank = rank->number,
					     .ranks = rank->plan.ranks,
					     .slot_size = rank->plan.slot_size,
					     .serial = (i + 1ULL) << 40 };
		fifo_register(rank, &channel->send, ends.send,
			      &rank->send_slots, i);
		fifo_register(rank, &channel->recv, ends.recv,
			      &rank->recv_slots, i);
	}
}

/* In NCCL's order, which frees the buffers before it closes the connections. */
static void rank_close(struct rank *rank)
{
	struct channel *end = rank->channels + rank->plan.channels;
	struct nccl_net_v11 *calls = &rank->client.calls;

	for (struct channel *at = rank->channels; at < end; at++) {
		CHECK_NCCL(calls->dereg_mr(at->send.conn, at->send.mr));
		CHECK_NCCL(calls->dereg_mr(at->recv.conn, at->recv.mr));
		free(at->values);
	}
	slots_free(&rank->send_slots);
	slots_free(&rank->recv_slots);
	for (struct channel *at = rank->channels; at < end; at++) {
		CHECK_NCCL(calls->close_send(at->send.conn));
		CHECK_NCCL(calls->close_recv(at->recv.conn));
	}
}

/* Ranks share CPUs with each other and with software NICs. */
static void rank_idle(int *idle)
{
	if (++*idle < YIELDS_BEFORE_SLEEP)
		sched_yield();
	else
		sleep_ms(1);
}

/*
 * The thread that plays the GPU does it, as a GPU stops for a move.  Moves get
 * rarer as an operation goes on, since the exporter keeps the old memory.
 */
static void rank_maybe_move(struct rank *rank, int pass)
{
	if (!rank->plan.moves || pass < 4 || pass & (pass - 1))
		return;
	slots_move(&rank->send_slots);
	slots_move(&rank->recv_slots);
}

/* Returns false if the test has spoken first. */
static bool rank_allreduce(struct rank *rank, struct allreduce op,
			   struct ring_report *report)
{
	int channels = rank->plan.channels, done = 0, idle = 0, passes = 0;
	uint64_t since;

	for (int i = 0; i < channels; i++)
		channel_begin(&rank->channels[i], op);
	for (since = now_ms(); done < channels;) {
		bool busy = false;

		done = 0;
		for (int i = 0; i < channels; i++) {
			report->result = channel_progress(&rank->channels[i],
							  &busy);
			if (report->result)
				return true;
			done += channel_is_done(&rank->channels[i]);
		}
		if (!busy && peer_has_told(rank->test))
			return false;
		if (busy) {
			if (now_ms() - since > report->stall_ms)
				report->stall_ms = now_ms() - since;
			since = now_ms();
			idle = 0;
			rank_maybe_move(rank, ++passes);
		} else {
			rank_idle(&idle);
		}
	}
	for (int i = 0; i < channels; i++)
		channel_end(&rank->channels[i]);
	return true;
}

static void rank_run(struct rank *rank, struct allreduce op)
{
	struct ring_report report = {};

	do
		if (!rank_allreduce(rank, op, &report))
			return;
	while (op.endless && !report.result);
	peer_write(rank->test, &report, sizeof(report));
}

/* An operation of no slices ends it. */
static void *rank_progress_thread(void *arg)
{
	struct rank *rank = arg;
	struct allreduce op;

	for (;;) {
		peer_read(rank->test, &op, sizeof(op));
		if (!op.slices)
			break;
		rank_run(rank, op);
	}
	rank->finished = true;
	return NULL;
}

/* The caller is the thread that connects. */
void ring_rank(struct peer *test)
{
	struct rank rank = { .test = test };
	struct client *client = &rank.client;
	pthread_t progress;

	peer_read(test, &rank.plan, sizeof(rank.plan));
	rank.number = peer_hear(test);
	CHECK_NCCL(client_init(client, rank.plan.version));
	rank_connect(&rank);
	peer_sync(test);
	CHECK_EQ(pthread_create(&progress, NULL, rank_progress_thread, &rank),
		 0);
	while (rank.plan.churn && !rank.finished) {
		client_close(client, client_pair(client, client,
						 rank_device(&rank, 0)));
		sleep_ms(1);
	}
	pthread_join(progress, NULL);
	rank_close(&rank);
	client_finalize(client);
	peer_tell(test, 0);
}

void ring_connect(struct ring *ring)
{
	int ranks = ring->plan.ranks;
	ring_handles handles;
	struct handle first;

	for (int i = 0; i < ranks; i++) {
		peer_write(&ring->ranks[i], &ring->plan, sizeof(ring->plan));
		peer_tell(&ring->ranks[i], i);
	}
	for (int i = 0; i < ranks; i++) {
		peer_read(&ring->ranks[i], handles, sizeof(handles));
		peer_write(&ring->ranks[(i + ranks - 1) % ranks], handles,
			   sizeof(handles));
		memcpy(&first, handles[0], sizeof(first));
		ring->addrs[i] = first.addr;
	}
	for (int i = 0; i < ranks; i++)
		peer_sync(&ring->ranks[i]);
}

void ring_begin(struct ring *ring, int rank, struct allreduce op)
{
	peer_write(&ring->ranks[rank], &op, sizeof(op));
}

struct ring_report ring_await(struct ring *ring, int rank)
{
	struct ring_report report;

	peer_read(&ring->ranks[rank], &report, sizeof(report));
	return report;
}

void ring_begin_all(struct ring *ring, struct allreduce op)
{
	for (int i = 0; i < ring->plan.ranks; i++)
		ring_begin(ring, i, op);
}

int ring_await_all(struct ring *ring)
{
	int stall_ms = 0;

	for (int i = 0; i < ring->plan.ranks; i++) {
		struct ring_report report = ring_await(ring, i);

		CHECK_NCCL(report.result);
		if (report.stall_ms > stall_ms)
			stall_ms = report.stall_ms;
	}
	return stall_ms;
}

void ring_allreduce(struct ring *ring, struct allreduce op)
{
	ring_begin_all(ring, op);
	ring_await_all(ring);
}

void ring_finish(struct ring *ring, int rank)
{
	ring_begin(ring, rank, (struct allreduce){});
	CHECK_EQ(peer_hear(&ring->ranks[rank]), 0);
}
