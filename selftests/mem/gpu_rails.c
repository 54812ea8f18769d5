// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory that only a NIC reaches, with a NIC that is refused or lost. */
#include "gpu_fixture.h"

#define SHARED (256 * KIB + 3)

/* A failover is slow, so make test has each on one kind of memory. */
#define QUICK_ONLY_ON(kind) LEAVE_TO_FULL_RUN_IF(variant->device != (kind))

ON_GPUS(gpu);
ADD_GPUS(gpu, remote, 1);

static void open_refusing(struct batch *batch, struct peer *peer,
			  uint32_t device, const char *nic)
{
	batch_open(batch, peer, 1,
		   (struct batch_setup){ device, device, BATCH_SLOTS * SHARED,
					 nic });
}

static void run_all(struct batch *batch, size_t len)
{
	batch_begin(batch, BATCH_ALL, len);
	batch_end(batch);
}

static void run_all_short(struct batch *batch)
{
	run_all(batch, SMALL);
	run_all(batch, MEDIUM);
}

/* weft learns of a refusal when it first tries that rail. */
TEST_F(gpu, the_rail_of_a_refused_nic_is_avoided)
{
	struct peer *peer = &self->peer;
	struct batch batch;
	uint64_t staged;

	open_refusing(&batch, peer, variant->device, rail(0).pci);
	run_all_short(&batch);
	staged = counter(peer->ep, STAGED);
	run_all(&batch, LARGE);
	ASSERT_EQ(staged, counter(peer->ep, STAGED));
	batch_close(&batch);
}

/*
 * Lose rail @n once it has brought a part of a batch.  It is slow, so that more
 * fragments are on their way.
 */
static void fail_over(struct batch *batch, int n, const char *fault)
{
	uint64_t before;

	slow_down(1, n, "1mbit");
	do {
		before = rail(n).bytes_received;
		batch_begin(batch, BATCH_ALL, SHARED);
		AWAIT(batch_poll(batch, 1) ||
		      rail(n).bytes_received - before >= 32 * KIB);
	} while (!batch->pending);
	shell("%s", fault);
	batch_end(batch);
	run_all_short(batch);
}

static void close_and_restore(struct batch *batch)
{
	batch_close(batch);
	restore_rails();
	/* An ARP request from when the cable was out may still have to fail. */
	AWAIT(!system("rsh node1 true"));
	restore_peer_rails();
}

/* The NIC that did the copies and flushes so far is the one that goes. */
TEST_F(gpu, a_cable_is_pulled)
{
	struct batch batch;

	QUICK_ONLY_ON(EXPORTER_NO_VMAP);
	open_refusing(&batch, &self->peer, variant->device, "");
	fail_over(&batch, 0, "cable 0 0 out");
	close_and_restore(&batch);
}

TEST_F(gpu, a_nic_is_removed)
{
	struct batch batch;

	QUICK_ONLY_ON(EXPORTER_VMAP_FAILS);
	open_refusing(&batch, &self->peer, variant->device, "");
	fail_over(&batch, 0, "rdma link delete rxe0");
	close_and_restore(&batch);
}

/* The rail of that NIC then carries the bytes, and the other copies them. */
TEST_F(gpu, only_a_refused_nic_is_left_with_a_way_to_the_peer)
{
	struct peer *peer = &self->peer;
	uint64_t direct, staged;
	struct batch batch;

	QUICK_ONLY_ON(EXPORTER_VRAM);
	open_refusing(&batch, peer, variant->device, rail(0).pci);
	fail_over(&batch, 1, "cable 1 1 out");
	direct = counter(peer->ep, DIRECT);
	staged = counter(peer->ep, STAGED);
	batch_begin(&batch, (1U << 2 * BATCH_LIST_PUT) - 1, LARGE);
	batch_end(&batch);
	AWAIT(counter(peer->ep, STAGED) - staged == 2 * BATCH_LIST_PUT * LARGE);
	ASSERT_EQ(direct, counter(peer->ep, DIRECT));
	close_and_restore(&batch);
}

ON_GPUS(moving_gpu);
ADD_MOVING_GPUS(moving_gpu, remote, 1);

static void send_large(struct peer *test)
{
	exchange(test);
	post_send(test, LARGE, 1);
	finish(test->ep, 1);
}

/* The keys are out, and neither the sender nor its kernel gives them back. */
TEST_F(moving_gpu, a_move_does_not_wait_for_a_silent_peer)
{
	struct peer *peer = &self->peer;
	struct device_buffer own;

	QUICK_ONLY_ON(EXPORTER_VRAM);
	start_on_all_rails(peer, send_large);
	own = device_alloc(peer->ep, variant->device, LARGE);
	await_peek(peer, 1, NULL);
	peer_stop(peer);
	set_loss(0, true);
	set_loss(1, true);
	device_move(&own);
	AWAIT(!exporter_counts().attached);
	ASSERT_EQ(0, weft_recv(peer->ep, peer->id, own.buf, LARGE, 1, NULL));
	AWAIT(exporter_counts().attached);
	check_quiet(peer->ep);
	device_move(&own);
	set_loss(0, false);
	set_loss(1, false);
	peer_continue(peer);
	await_status(peer->ep, 0);
	pattern_check(own.bytes, LARGE, 1);
	device_free(peer->ep, &own);
}

CLUSTER_MAIN
