/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Fixtures that run a test on the memory of each vendor's GPU. */
#ifndef MEM_GPU_FIXTURE_H
#define MEM_GPU_FIXTURE_H

#include "../rdma/fabric.h"
#include "../harness/test.h"
#include "batch.h"

#define MEDIUM (20 * KIB + 1)

#define DIRECT "dmabuf.bytes_direct"
#define STAGED "dmabuf.bytes_staged"

static void use_nics(struct peer *test)
{
	device_use_nics(test->arg);
}

static struct exporter_counts gpu_set_up(void)
{
	CHECK(nr_nodes() > 1 && nr_rails() == 2);
	on_every_node(use_nics, true);
	return exporter_counts();
}

/* Whatever the test did, the memory has stayed in its device. */
static void gpu_tear_down(struct peer *peer, struct exporter_counts before,
			  bool failed)
{
	struct exporter_counts after;

	if (peer->pid && !failed)
		peer_join(peer);
	weft_close(peer->ep);
	on_every_node(use_nics, false);
	if (failed)
		return;
	after = exporter_counts();
	CHECK_EQ(after.evictions, before.evictions);
	CHECK_EQ(after.begun, before.begun);
}

/* As ON_BOTH_LINKS(), but the test adds the variants. */
#define ON_GPUS(name)                                    \
	FIXTURE(name)                                    \
	{                                                \
		struct peer peer;                        \
		struct exporter_counts before;           \
	};                                               \
	FIXTURE_VARIANT(name)                            \
	{                                                \
		uint32_t device;                         \
		int node;                                \
	};                                               \
	FIXTURE_SETUP(name)                              \
	{                                                \
		self->before = gpu_set_up();             \
	}                                                \
	FIXTURE_TEARDOWN(name)                           \
	{                                                \
		gpu_tear_down(&self->peer, self->before, \
			      _metadata->exit_code);     \
	}                                                \
	struct name##_needs_a_semicolon

#define ADD_GPU(name, label, ...)        \
	FIXTURE_VARIANT_ADD(name, label) \
	{                                \
		__VA_ARGS__              \
	}

#define ADD_MOVING_GPUS(name, link, node)                    \
	ADD_GPU(name, amdgpu_##link, EXPORTER_VRAM, node);   \
	ADD_GPU(name, xe_##link, EXPORTER_VMAP_FAILS, node); \
	struct name##_needs_a_semicolon

#define ADD_GPUS(name, link, node)                            \
	ADD_MOVING_GPUS(name, link, node);                    \
	ADD_GPU(name, nvidia_##link, EXPORTER_NO_VMAP, node); \
	struct name##_needs_a_semicolon

#endif /* MEM_GPU_FIXTURE_H */
