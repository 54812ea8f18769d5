// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Ring allreduces in the exporter's memory, on two rails of the strict device.
 * That holds its writes back until it reads, so the sums check the flush too.
 */
#include "../harness/test.h"
#include "../mem/device.h"
#include "../rdma/fabric.h"
#include "cluster.h"

#define DIRECT "dmabuf.bytes_direct"
#define MAPPED "dmabuf.bytes_mapped"

FIXTURE(gpu)
{
	struct ring ring;
	struct exporter_counts before;
};

FIXTURE_VARIANT(gpu)
{
	int version;
	uint32_t exporter;
	bool moves;
};

FIXTURE_VARIANT_ADD(gpu, nvidia){ 11, EXPORTER_NO_VMAP, false };
FIXTURE_VARIANT_ADD(gpu, amdgpu){ 8, EXPORTER_VRAM, true };

static void use_nics(struct peer *test)
{
	device_use_nics(test->arg);
}

FIXTURE_SETUP(gpu)
{
	self->ring.plan = cluster_plan(variant->version);
	self->ring.plan.exporter = variant->exporter;
	self->ring.plan.moves = variant->moves;
	on_every_node(use_nics, true);
	self->before = exporter_counts();
}

/* The memory has stayed in its device, and weft has let go of it. */
FIXTURE_TEARDOWN(gpu)
{
	if (_metadata->exit_code)
		restore_rails();
	on_every_node(use_nics, false);
	if (_metadata->exit_code)
		return;
	CHECK_EQ(exporter_counts().evictions, self->before.evictions);
	AWAIT(exporter_counts().live == self->before.live);
}

TEST_F(gpu, sums_are_right_on_many_connections)
{
	uint64_t direct = counter(NULL, DIRECT);

	LEAVE_TO_FULL_RUN_IF(!variant->moves);
	check_sums_on_many_connections(&self->ring);
	EXPECT_GT(counter(NULL, DIRECT), direct);
	EXPECT_EQ(exporter_counts().moves > self->before.moves, variant->moves);
}

TEST_F(gpu, traffic_leaves_its_rail_only_while_that_is_down)
{
	LEAVE_TO_FULL_RUN_IF(variant->moves);
	check_pulled_rail(&self->ring, SLOT);
}

/* In LL, NCCL sends from host memory, so small messages are eager. */
TEST_F(gpu, sums_are_right_from_host_memory)
{
	LEAVE_TO_FULL_RUN_IF(true);
	self->ring.plan.host_sends = true;
	check_sums_on_many_connections(&self->ring);
}

TEST_F(gpu, a_killed_rank_is_an_error_on_every_other)
{
	LEAVE_TO_FULL_RUN_IF(variant->moves);
	check_killed_rank(&self->ring);
}

/* As with a GPU whose buffers are in the host's RAM. */
TEST(sums_are_right_where_the_cpu_copies)
{
	struct ring ring = { .plan = cluster_plan(8) };
	uint64_t mapped = counter(NULL, MAPPED);

	LEAVE_TO_FULL_RUN_IF(true);
	ring.plan.exporter = EXPORTER_RAM;
	ring.plan.host_sends = true;
	check_sums_on_many_connections(&ring);
	EXPECT_GT(counter(NULL, MAPPED), mapped);
}

CLUSTER_MAIN
