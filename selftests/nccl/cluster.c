// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdio.h>

#include "../harness/process.h"
#include "../rdma/fabric.h"
#include "cluster.h"

/* The test's lines to its ranks are on the other rail. */
#define CHOSEN 1

struct ring_plan cluster_plan(int version)
{
	CHECK(nr_nodes() > 1 && nr_rails() == 2);
	return (struct ring_plan){ .version = version,
				   .ranks = 4,
				   .channels = 2,
				   .slot_size = SLOT,
				   .device = ALL_DEVICES };
}

void cluster_start(struct ring *ring)
{
	for (int i = 0; i < ring->plan.ranks; i++)
		peer_spawn(&ring->ranks[i], 2 * i / ring->plan.ranks, ring_rank,
			   0);
	ring_connect(ring);
	await_rails();
}

void cluster_finish(struct ring *ring)
{
	for (int i = 0; i < ring->plan.ranks; i++) {
		if (!ring->ranks[i].pid)
			continue;
		ring_finish(ring, i);
		peer_join(&ring->ranks[i]);
	}
}

/* The interface's count includes lanes, which the module's does not. */
static uint64_t wire_bytes(int n)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/class/net/eth%d/statistics/tx_bytes",
		 n);
	return read_number(path, "");
}

void cluster_begin(struct ring *ring, struct allreduce op)
{
	uint64_t before = wire_bytes(0) + wire_bytes(1);

	ring_begin_all(ring, op);
	AWAIT(wire_bytes(0) + wire_bytes(1) - before > SLOT);
}

void cluster_begin_endless(struct ring *ring)
{
	cluster_begin(ring, (struct allreduce){ 16 * KIB, 8, .endless = true });
}

void check_sums_on_many_connections(struct ring *ring)
{
	static const struct allreduce ops[] = {
		{ .bytes = 0, .slices = 1 },
		{ .bytes = 8, .slices = 2 },
		{ .bytes = 1024, .slices = 1, .flagged = true },
		{ .bytes = 8200, .slices = 1 },
		{ .bytes = 16 * KIB, .slices = 1, .flagged = true },
	};

	ring->plan.channels = 8;
	ring->plan.slot_size = 16 * KIB;
	cluster_start(ring);
	for (size_t i = 0; i < sizeof(ops) / sizeof(*ops); i++)
		ring_allreduce(ring, ops[i]);
	cluster_finish(ring);
}

/* Did only headers and acknowledgements take the other rail? */
static bool stays_on_chosen_rail(struct ring *ring, struct allreduce op)
{
	uint64_t other = wire_bytes(!CHOSEN), chosen = wire_bytes(CHOSEN);

	ring_allreduce(ring, op);
	return wire_bytes(!CHOSEN) - other < (wire_bytes(CHOSEN) - chosen) / 8;
}

/* Did most bytes on the other rail go past the module? */
static bool uses_lanes(struct ring *ring, struct allreduce op)
{
	uint64_t wire = wire_bytes(!CHOSEN), module = rail_bytes(!CHOSEN);

	ring_allreduce(ring, op);
	return rail_bytes(!CHOSEN) - module < (wire_bytes(!CHOSEN) - wire) / 2;
}

/* It goes by flags, so lines that the failover repeats may have been read. */
void check_pulled_rail(struct ring *ring, int bytes)
{
	struct allreduce op = { bytes, 2 * SLOT / bytes, .flagged = true };
	uint64_t other;

	ring->plan.ranks = 2;
	ring->plan.device = CHOSEN;
	cluster_start(ring);
	/* Lanes, and the peer's end of the connection, come up later. */
	AWAIT(stays_on_chosen_rail(ring, op));

	/* A slow rail keeps the allreduce under way until the cable is out. */
	slow_down(0, CHOSEN, "2mbit");
	cluster_begin(ring, op);
	other = wire_bytes(!CHOSEN);
	shell("cable 0 %d out", CHOSEN);
	ring_await_all(ring);
	CHECK(wire_bytes(!CHOSEN) - other > SLOT / 2);

	/* The lane must have settled on the other rail, to be called back. */
	if (bytes <= WEFT_INJECT_MAX)
		AWAIT(uses_lanes(ring, op));
	restore_rails();
	await_rails();
	AWAIT(stays_on_chosen_rail(ring, op));
	cluster_finish(ring);
}

/* Rank 0 has no connection with rank 2, and nobody closes anything. */
void check_killed_rank(struct ring *ring)
{
	cluster_start(ring);
	cluster_begin_endless(ring);
	peer_kill(&ring->ranks[2]);
	for (int i = 0; i < ring->plan.ranks; i++)
		if (i != 2)
			CHECK_EQ(ring_await(ring, i).result, NCCL_REMOTE_ERROR);
	cluster_finish(ring);
}
