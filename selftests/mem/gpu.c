// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Every kind of transfer on memory that only a NIC reaches, with two rails of
 * the strict device.  That holds its writes back until it reads, so each check
 * of the bytes right after a completion is also one of the flush.
 */
#include <weft/uring.h>

#include "../harness/packer.h"
#include "gpu_fixture.h"

/* A fragment on each rail, and more. */
#define BIG (300 * KIB + 3)
#define MOVES 12

static const size_t sizes[] = { 0, SMALL, 8 * KIB, MEDIUM, BIG };

ON_GPUS(gpu);
ADD_GPUS(gpu, local, 0);
ADD_GPUS(gpu, remote, 1);

/* Receive and send a message, and move the memory before each. */
static void take_and_give(struct peer *peer, struct device_buffer *buffer,
			  size_t len, uint64_t tag)
{
	device_move(buffer);
	recv_into(peer, buffer->buf, len, tag);
	pattern_check(buffer->bytes, len, tag);
	pattern_fill(buffer->bytes, len, tag + 1);
	device_move(buffer);
	send_from(peer, buffer->buf, len, tag + 1);
}

static void give_and_take_on_host(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		post_sendmsg(test, sizes[i], (struct weft_msg){ .tag = 2 * i },
			     WEFT_BUFFERED);
		finish(test->ep, 1);
		recv_one(test, sizes[i], 2 * i + 1);
	}
}

TEST_F(gpu, messages_with_host_memory)
{
	struct peer *peer = START(give_and_take_on_host, 0);
	struct device_buffer own = device_alloc(peer->ep, variant->device, BIG);
	uint64_t direct, staged;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		direct = counter(peer->ep, DIRECT);
		staged = counter(peer->ep, STAGED);
		take_and_give(peer, &own, sizes[i], 2 * i);
	}
	ASSERT_EQ(peer->node ? 2 * BIG : 0, counter(peer->ep, DIRECT) - direct);
	ASSERT_EQ(peer->node ? 0 : 2 * BIG, counter(peer->ep, STAGED) - staged);
	ASSERT_EQ(0, counter(peer->ep, "dmabuf.bytes_mapped"));
	ASSERT_EQ(0, exporter_counts().pinned);
	device_free(peer->ep, &own);
}

static void give_and_take_on_device(struct peer *test)
{
	struct device_buffer own = device_alloc(test->ep, test->arg, BIG);

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		pattern_fill(own.bytes, sizes[i], 2 * i);
		send_from(test, own.buf, sizes[i], 2 * i);
		recv_into(test, own.buf, sizes[i], 2 * i + 1);
		pattern_check(own.bytes, sizes[i], 2 * i + 1);
	}
	device_free(test->ep, &own);
}

TEST_F(gpu, messages_between_devices_are_direct)
{
	struct peer *peer = START(give_and_take_on_device, variant->device);
	struct device_buffer own = device_alloc(peer->ep, variant->device, BIG);
	size_t total = 0;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		take_and_give(peer, &own, sizes[i], 2 * i);
		total += 2 * sizes[i];
	}
	ASSERT_EQ(total, counter(peer->ep, DIRECT));
	ASSERT_EQ(0, counter(peer->ep, STAGED));
	device_free(peer->ep, &own);
}

static void stream_then_take_small(struct peer *test)
{
	struct weft_msg msg = { .peer = test->id, .tag = 1 };
	struct test_packer packer;
	void *buf = malloc(BIG);

	pattern_fill(buf, BIG, 1);
	CHECK_EQ(weft_send_packed(test->ep, &msg,
				  packer_init(&packer, buf, BIG), 0),
		 0);
	await_status(test->ep, 0);
	recv_one(test, SMALL, 1);
	free(buf);
}

TEST_F(gpu, a_stream_and_io_uring)
{
	struct peer *peer = START(stream_then_take_small, 0);
	struct device_buffer own = device_alloc(peer->ep, variant->device, BIG);
	struct io_uring_cqe *cqe;
	struct io_uring ring;

	recv_into(peer, own.buf, BIG, 1);
	pattern_check(own.bytes, BIG, 1);
	ASSERT_EQ(0, io_uring_queue_init(2, &ring, IORING_SETUP_SQE128));
	ASSERT_EQ(0, weft_uring_prep_send(io_uring_get_sqe(&ring), peer->ep,
					  peer->id, own.buf, SMALL, 1));
	ASSERT_EQ(1, io_uring_submit(&ring));
	AWAIT(!io_uring_peek_cqe(&ring, &cqe));
	ASSERT_EQ(0, cqe->res);
	io_uring_queue_exit(&ring);
	device_free(peer->ep, &own);
}

/* One at a time, or the flush of one transfer would serve for another. */
static void run_each_kind(struct peer *peer, int node, uint32_t device,
			  uint32_t peer_device)
{
	struct batch batch;

	batch_open(&batch, peer, node,
		   (struct batch_setup){ device, peer_device, BIG, "" });
	for (int slot = 2 * BATCH_PUT; slot < BATCH_SLOTS; slot++) {
		for (int i = 1; i < ARRAY_SIZE(sizes); i++) {
			batch_begin(&batch, 1U << slot, sizes[i]);
			batch_end(&batch);
		}
		batch_move(&batch);
	}
	batch_close(&batch);
}

TEST_F(gpu, one_sided_with_host_memory)
{
	run_each_kind(&self->peer, variant->node, variant->device, HOST_MEMORY);
}

TEST_F(gpu, one_sided_between_devices)
{
	run_each_kind(&self->peer, variant->node, variant->device,
		      variant->device);
}

/* Each move is made as soon as weft has mapped the memory since the last. */
static void move_during_batch(struct batch *batch, size_t len)
{
	batch_begin(batch, BATCH_ALL, len);
	for (int i = 0; i < MOVES && !batch_poll(batch, 5 * i); i++) {
		batch_move(batch);
		AWAIT(batch_poll(batch, 1) || exporter_counts().attached);
	}
	batch_end(batch);
}

ON_GPUS(moving_gpu);
ADD_MOVING_GPUS(moving_gpu, local, 0);
ADD_MOVING_GPUS(moving_gpu, remote, 1);

/* The peer's receive comes to send its CTS ahead, as it reuses its buffer. */
TEST_F(moving_gpu, moves_during_transfers)
{
	struct batch batch;

	batch_open(&batch, &self->peer, variant->node,
		   (struct batch_setup){ variant->device, HOST_MEMORY,
					 BATCH_SLOTS * LARGE, "" });
	for (int round = 0; round < 2; round++)
		move_during_batch(&batch, LARGE);
	ASSERT_LT(self->before.moves, exporter_counts().moves);
	ASSERT_EQ(0, counter(self->peer.ep, variant->node ? STAGED : DIRECT));
	batch_close(&batch);
}

ON_GPUS(remote_gpu);
ADD_GPUS(remote_gpu, remote, 1);

static void send_compressed(struct peer *test)
{
	struct device_buffer own = device_alloc(test->ep, test->arg, LARGE);

	device_send_compressed(test, &own, LARGE);
	device_free(test->ep, &own);
}

TEST_F(remote_gpu, compression_is_not_direct)
{
	struct peer *peer = START(send_compressed, variant->device);
	struct device_buffer own = device_alloc(peer->ep, variant->device,
						LARGE);

	recv_into(peer, own.buf, LARGE, 1);
	for (size_t i = 0; i < LARGE; i++)
		CHECK_EQ(own.bytes[i], 7);
	ASSERT_EQ(0, counter(peer->ep, DIRECT));
	device_free(peer->ep, &own);
}

CLUSTER_MAIN
