// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* dma-bufs in the host's RAM that move, and that no NIC follows. */
#include <weft/uring.h>

#include "../rdma/fabric.h"
#include "../rma/target.h"
#include "../harness/test.h"
#include "device.h"

ON_BOTH_LINKS(moving);

static const size_t sizes[] = { SMALL, 20 * KIB, LARGE };

/* Each path starts from a new import, whose pin has moved the memory. */
static struct device_buffer alloc_and_move(struct weft_ep *ep, size_t len)
{
	struct device_buffer buffer;

	device_use_nics(false);
	buffer = device_alloc(ep, EXPORTER_MOVING, len);
	device_move(&buffer);
	return buffer;
}

static void check_and_free(struct weft_ep *ep, struct device_buffer *buffer,
			   uint64_t seed)
{
	exporter(EXPORTER_MOVE, buffer->fd);
	pattern_check(device_bytes(buffer), buffer->len, seed);
	device_free(ep, buffer);
	CHECK_EQ(exporter_counts().pinned, 0);
}

static void return_each(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		recv_one(test, sizes[i], 1);
		send_one(test, sizes[i], 2);
	}
}

TEST_F(moving, messages)
{
	struct peer *peer = START(return_each, 0);

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct device_buffer buffer = alloc_and_move(peer->ep,
							     sizes[i]);

		pattern_fill(buffer.bytes, sizes[i], 1);
		send_from(peer, buffer.buf, sizes[i], 1);
		exporter(EXPORTER_MOVE, buffer.fd);
		recv_into(peer, buffer.buf, sizes[i], 2);
		check_and_free(peer->ep, &buffer, 2);
	}
}

static void expose_each(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct device_buffer buffer = alloc_and_move(test->ep,
							     sizes[i]);

		pattern_fill(buffer.bytes, sizes[i], 1);
		expose(test, buffer.buf, sizes[i], WEFT_GET | WEFT_PUT);
		peer_await_parked(test);
		pattern_check(device_bytes(&buffer), sizes[i], 2);
		device_free(test->ep, &buffer);
		peer_unpark(test);
	}
}

TEST_F(moving, gets_and_puts_between_devices)
{
	struct peer *peer = START(expose_each, 0);

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		uint64_t key = peer_hear(peer);
		struct device_buffer own = alloc_and_move(peer->ep, sizes[i]);

		ASSERT_EQ(0, weft_get(peer->ep, peer->id, own.buf, own.len, key,
				      0, NULL));
		await_status(peer->ep, 0);
		pattern_check(device_bytes(&own), own.len, 1);
		pattern_fill(own.bytes, own.len, 2);
		ASSERT_EQ(0, weft_put(peer->ep, peer->id, own.buf, own.len, key,
				      0, NULL));
		await_status(peer->ep, 0);
		device_free(peer->ep, &own);
		peer_park(peer);
	}
}

TEST_F(moving, io_uring)
{
	struct peer *peer = START(return_each, 0);
	struct io_uring_cqe *cqe;
	struct io_uring ring;

	ASSERT_EQ(0, io_uring_queue_init(2, &ring, IORING_SETUP_SQE128));
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct device_buffer buffer = alloc_and_move(peer->ep,
							     sizes[i]);

		pattern_fill(buffer.bytes, sizes[i], 1);
		ASSERT_EQ(0, weft_uring_prep_send(io_uring_get_sqe(&ring),
						  peer->ep, peer->id,
						  buffer.buf, sizes[i], 1));
		ASSERT_EQ(1, io_uring_submit(&ring));
		AWAIT(!io_uring_peek_cqe(&ring, &cqe));
		ASSERT_EQ(0, cqe->res);
		io_uring_cqe_seen(&ring, cqe);
		recv_one(peer, sizes[i], 2);
		check_and_free(peer->ep, &buffer, 1);
	}
	io_uring_queue_exit(&ring);
}

static void send_compressed(struct peer *test)
{
	struct device_buffer own = alloc_and_move(test->ep, LARGE);

	device_send_compressed(test, &own, LARGE);
	device_free(test->ep, &own);
}

TEST(compression)
{
	struct device_buffer buffer;
	struct peer peer;

	NEED_NODE(1);
	peer_start(&peer, open_ep(NULL), 1, send_compressed, 0);
	buffer = alloc_and_move(peer.ep, LARGE);
	recv_into(&peer, buffer.buf, LARGE, 1);
	device_bytes(&buffer);
	for (size_t i = 0; i < LARGE; i++)
		CHECK_EQ(buffer.bytes[i], 7);
	device_free(peer.ep, &buffer);
	peer_join(&peer);
}

static void check_refused(struct weft_ep *ep, uint32_t device, const char *nic,
			  const char *why)
{
	struct device_buffer buffer = device_export_refusing(device, PAGE, nic);
	void *buf;

	CHECK_EQ(weft_dmabuf_import(ep, buffer.fd, 0, PAGE, NULL, &buf),
		 -ENOMEDIUM);
	if (!strstr(weft_error_detail(), why))
		fail("'%s' lacks '%s'", weft_error_detail(), why);
	device_close(&buffer);
}

/* Nor is the memory taken from the device, to make it reachable. */
TEST(an_import_that_nothing_reaches_says_why)
{
	bool attachable = access("/sys/module/siw", F_OK) && !dma_bounces();
	bool does_dma = !strcmp(getenv("WEFT_TEST_DMA") ?: "", "iommu");
	const char *why = attachable ? "peer-to-peer" : "no rail";
	uint32_t moves = exporter_counts().moves;
	struct weft_ep *ep = open_ep(NULL);

	device_use_nics(true);
	check_refused(ep, EXPORTER_NO_VMAP, "*", why);
	check_refused(ep, EXPORTER_VRAM, "*", why);
	check_refused(ep, EXPORTER_VMAP_FAILS, "*", why);
	device_use_nics(false);
	check_refused(ep, EXPORTER_VRAM, "", "CONFIG_DMABUF_MOVE_NOTIFY");
	check_refused(ep, EXPORTER_VMAP_FAILS, "", "CONFIG_DMABUF_MOVE_NOTIFY");
	if (!does_dma)
		check_refused(ep, EXPORTER_NO_VMAP, "", "no rail");
	ASSERT_EQ(moves, exporter_counts().moves);
	AWAIT(!exporter_counts().live);
}

CLUSTER_MAIN
