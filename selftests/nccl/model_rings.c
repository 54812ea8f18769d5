// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ring allreduces through the plug-in, with ranks as threads on the model. */
#include <pthread.h>
#include <sys/socket.h>

#include "../harness/test.h"
#include "../native/model/model.h"
#include "ring.h"

#define RANKS 4

FIXTURE(ring)
{
	struct ring ring;
	struct peer tests[RANKS];
	pthread_t threads[RANKS];
};

FIXTURE_VARIANT(ring)
{
	int version;
};

FIXTURE_VARIANT_ADD(ring, v8){ 8 };
FIXTURE_VARIANT_ADD(ring, v11){ 11 };

static void *rank_thread(void *arg)
{
	struct peer *test = arg;

	model_set_node(test->node);
	ring_rank(test);
	return NULL;
}

/* Two ranks on each node, so that local and remote connections alternate. */
FIXTURE_SETUP(ring)
{
	self->ring.plan = (struct ring_plan){ .version = variant->version,
					      .ranks = RANKS,
					      .channels = 16,
					      .slot_size = 64 * KIB,
					      .device = ALL_DEVICES };
	for (int i = 0; i < RANKS; i++) {
		int line[2];

		CHECK_SYS(socketpair(AF_UNIX, SOCK_STREAM, 0, line));
		self->ring.ranks[i] = (struct peer){ .line = line[0],
						     .pid = getpid() };
		self->tests[i] = (struct peer){ .line = line[1],
						.node = i / 2 };
		CHECK_EQ(pthread_create(&self->threads[i], NULL, rank_thread,
					&self->tests[i]),
			 0);
	}
}

FIXTURE_TEARDOWN(ring)
{
}

static void finish_rank(FIXTURE_DATA(ring) * self, int rank)
{
	ring_finish(&self->ring, rank);
	pthread_join(self->threads[rank], NULL);
}

static void finish_ranks_but(FIXTURE_DATA(ring) * self, int spared)
{
	for (int i = 0; i < RANKS; i++)
		if (i != spared)
			finish_rank(self, i);
}

TEST_F(ring, sums_are_right_while_another_thread_connects)
{
	static const int sizes[] = { 0, 8, 8192, 8200, 64 * KIB, 128 };
	uint64_t random = test_seed();

	self->ring.plan.churn = true;
	ring_connect(&self->ring);
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct allreduce op = { .bytes = sizes[i], .slices = 1 };

		op.slices += random_next(&random) % (op.bytes > 9000 ? 2 : 12);
		ring_allreduce(&self->ring, op);
	}
	finish_ranks_but(self, -1);
	EXPECT_EQ(model_objects(), 0);
}

/* Rank 0 has no connection with rank 2, and nobody closes anything. */
TEST_F(ring, a_dead_rank_is_an_error_on_every_other)
{
	struct allreduce op = { .bytes = 32 * KIB, .slices = 2 };

	self->ring.plan.device = 1;
	ring_connect(&self->ring);
	ring_allreduce(&self->ring, op);
	ring_begin(&self->ring, 0, op);
	ring_begin(&self->ring, 1, op);
	model_kill(&self->ring.addrs[2]);
	ring_begin(&self->ring, 3, op);
	for (int i = 0; i < RANKS; i++)
		if (i != 2)
			EXPECT_EQ(ring_await(&self->ring, i).result,
				  NCCL_REMOTE_ERROR);
	finish_ranks_but(self, -1);
	EXPECT_EQ(model_objects(), 0);
}

/* Rank 2 comes late, so rank 0 aborts with its requests under way. */
TEST_F(ring, an_abort_ends_all_requests_and_reaches_the_others)
{
	struct allreduce op = { .bytes = 32 * KIB, .slices = 2 };

	ring_connect(&self->ring);
	for (int i = 0; i < RANKS; i++)
		if (i != 2)
			ring_begin(&self->ring, i, op);
	finish_rank(self, 0);
	ring_begin(&self->ring, 2, op);
	for (int i = 1; i < RANKS; i++)
		EXPECT_EQ(ring_await(&self->ring, i).result, NCCL_REMOTE_ERROR);
	finish_ranks_but(self, 0);
	EXPECT_EQ(model_objects(), 0);
}

TEST_HARNESS_MAIN
