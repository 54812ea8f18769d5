/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Ranks in a ring, each with NCCL's two threads: one that connects, registers
 * and closes, and one that moves data.  The test has a line to each rank, and
 * takes the place of NCCL's bootstrap.
 */
#ifndef NCCL_RING_H
#define NCCL_RING_H

#include "../harness/peer.h"
#include "channel.h"

#define RANKS_MAX 4
#define CHANNELS_MAX 32
#define ALL_DEVICES (-1)

/**
 * struct ring_plan - how the ranks connect
 * @version: of the plug-in's table
 * @ranks: in the ring
 * @channels: of each
 * @slot_size: the longest message
 * @device: for all channels, or ALL_DEVICES for each in turn
 * @exporter: 0 for host memory, or else as device_export() takes it
 * @host_sends: only the receiving slots are the exporter's, as in LL
 * @moves: the exporter moves its memory during operations
 * @churn: ranks make and close other connections while they move data
 */
struct ring_plan {
	int version;
	int ranks;
	int channels;
	int slot_size;
	int device;
	uint32_t exporter;
	bool host_sends;
	bool moves;
	bool churn;
};

/* @addrs has the endpoint of each rank's first channel. */
struct ring {
	struct ring_plan plan;
	struct peer ranks[RANKS_MAX];
	struct weft_addr addrs[RANKS_MAX];
};

/* The plug-in's result, and the longest time in which nothing happened. */
struct ring_report {
	int result;
	int stall_ms;
};

/* What each rank runs, until ring_finish(). */
void ring_rank(struct peer *test);

/* Once the ranks have been started. */
void ring_connect(struct ring *ring);
void ring_begin(struct ring *ring, int rank, struct allreduce op);
struct ring_report ring_await(struct ring *ring, int rank);
void ring_begin_all(struct ring *ring, struct allreduce op);
/* Each must succeed.  Returns the longest stall. */
int ring_await_all(struct ring *ring);
void ring_allreduce(struct ring *ring, struct allreduce op);
/* Have a rank close everything, even in an allreduce, and wait for that. */
void ring_finish(struct ring *ring, int rank);

#endif /* NCCL_RING_H */
