// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../harness/message.h"
#include "../harness/pattern.h"
#include "../nccl/ring.h"
#include "soak_ring.h"

static struct ring ring;
static uint64_t state;

static void begin_allreduce(void)
{
	static const int sizes[] = { 128, KIB, 8 * KIB, 32 * KIB };
	uint64_t x = random_next(&state);

	ring_begin_all(&ring, (struct allreduce){ .bytes = sizes[x % 4],
						  .slices = 1,
						  .flagged = x & 4 });
}

void soak_ring_start(uint64_t seed)
{
	state = seed;
	ring.plan = (struct ring_plan){ .version = seed & 1 ? 8 : 11,
					.ranks = nr_nodes(),
					.channels = 1,
					.slot_size = 32 * KIB,
					.device = ALL_DEVICES };
	for (int node = 0; node < nr_nodes(); node++)
		peer_spawn(&ring.ranks[node], node, ring_rank, 0);
	ring_connect(&ring);
	begin_allreduce();
}

void soak_ring_check(void)
{
	ring_await_all(&ring);
	begin_allreduce();
}

/* A survivor's allreduce may have ended before the rank was lost. */
static void end_survivors(int lost)
{
	for (int node = 0; node < nr_nodes(); node++) {
		int result = node == lost ? 0 : ring_await(&ring, node).result;

		CHECK(result == NCCL_SUCCESS || result == NCCL_REMOTE_ERROR);
	}
	for (int node = 0; node < nr_nodes(); node++) {
		if (node == lost)
			continue;
		ring_finish(&ring, node);
		peer_join(&ring.ranks[node]);
	}
}

void soak_ring_kill(int node)
{
	peer_kill(&ring.ranks[node]);
	end_survivors(node);
}

void soak_ring_end_after_reset(int node)
{
	peer_forget(&ring.ranks[node]);
	end_survivors(node);
}
