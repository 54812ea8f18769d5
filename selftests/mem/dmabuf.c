// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Imported dma-bufs as message buffers and regions. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "../rma/target.h"
#include "../harness/packer.h"
#include "../harness/test.h"
#include "device.h"

/* More than one window. */
#define BIG (MIB + 200 * KIB + 3)

ON_BOTH_LINKS(dmabuf);

static const size_t sizes[] = { 0, SMALL, LARGE, BIG };

static void return_each(struct peer *test)
{
	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		recv_one(test, sizes[i], 1);
		send_one(test, sizes[i], 2);
	}
}

/* A NIC that does real DMA takes every dma-buf in one way. */
static const char *way_of_this_nic(const char *software_way)
{
	const char *dma = getenv("WEFT_TEST_DMA") ?: "";

	if (!strcmp(dma, "iommu"))
		return "dmabuf.bytes_direct";
	return strcmp(dma, "bounce") ? software_way : "dmabuf.bytes_staged";
}

/* Each large byte must be counted on @way, or as mapped on the local link. */
static void there_and_back(struct peer *peer, uint32_t device, const char *way)
{
	struct device_buffer buffer = device_alloc(peer->ep, device, BIG);
	struct exporter_counts counts;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		const char *name = peer->node ? way_of_this_nic(way) :
						"dmabuf.bytes_mapped";
		uint64_t before = counter(peer->ep, name);

		pattern_fill(buffer.bytes, sizes[i], 1);
		send_from(peer, buffer.buf, sizes[i], 1);
		recv_into(peer, buffer.buf, sizes[i], 2);
		pattern_check(buffer.bytes, sizes[i], 2);
		if (sizes[i] >= LARGE)
			CHECK_EQ(counter(peer->ep, name) - before,
				 2 * sizes[i]);
	}
	device_free(peer->ep, &buffer);
	counts = exporter_counts();
	CHECK(counts.begun == counts.ended && !counts.attached);
	CHECK(counts.begun || device == UDMABUF);
	AWAIT(!exporter_counts().live);
}

TEST_F(dmabuf, udmabuf_is_mapped)
{
	if (access("/dev/udmabuf", F_OK))
		SKIP(return, "this kernel has no udmabuf");
	if (dma_bounces())
		SKIP(return, "udmabuf bounces the CPU's own accesses too");
	there_and_back(START(return_each, 0), UDMABUF, "dmabuf.bytes_mapped");
}

TEST_F(dmabuf, a_bar_is_staged)
{
	there_and_back(START(return_each, 0), 0, "dmabuf.bytes_staged");
}

#define MEDIUM (20 * KIB + 1)

static void send_medium_and_return_packed(struct peer *test)
{
	struct weft_msg msg = { .peer = test->id, .tag = 2 };
	struct test_packer packer;
	void *buf = malloc(BIG);

	post_sendmsg(test, MEDIUM, (struct weft_msg){ .tag = 1 },
		     WEFT_BUFFERED);
	finish(test->ep, 1);
	CHECK_EQ(weft_recv_packed(test->ep, NULL, &msg,
				  packer_init(&packer, buf, BIG), 0),
		 0);
	await_status(test->ep, 0);
	CHECK_EQ(weft_send_packed(test->ep, &msg,
				  packer_init(&packer, buf, BIG), 0),
		 0);
	await_status(test->ep, 0);
	free(buf);
}

TEST_F(dmabuf, medium_messages_and_streams)
{
	struct peer *peer = START(send_medium_and_return_packed, 0);
	struct device_buffer buffer = device_alloc(peer->ep, 0, BIG);

	recv_into(peer, buffer.buf, MEDIUM, 1);
	pattern_check(buffer.bytes, MEDIUM, 1);
	pattern_fill(buffer.bytes, BIG, 2);
	send_from(peer, buffer.buf, BIG, 2);
	memset(buffer.bytes, 0, BIG);
	recv_into(peer, buffer.buf, BIG, 2);
	pattern_check(buffer.bytes, BIG, 2);
	device_free(peer->ep, &buffer);
}

TEST(a_nic_that_can_attach_moves_the_data_itself)
{
	struct peer peer;

	NEED_NODE(1);
	NEED_ATTACHABLE_NIC();
	write_text(ATTACH, "1");
	for (int refuses = 0; refuses < 2; refuses++) {
		peer_start(&peer, open_ep(NULL), 1, return_each, 0);
		there_and_back(&peer, refuses ? 0 : EXPORTER_RAM,
			       refuses ? "dmabuf.bytes_staged" :
					 "dmabuf.bytes_direct");
		peer_join(&peer);
	}
	write_text(ATTACH, "0");
}

static void expose_device(struct peer *test)
{
	struct device_buffer buffer = device_alloc(test->ep, 0, 2 * LARGE);
	uint64_t key;

	CHECK_EQ(weft_register(test->ep, buffer.buf, LARGE, WEFT_ATOMIC, &key),
		 -EINVAL);
	expose(test, buffer.buf + 8, LARGE, WEFT_GET | WEFT_PUT);
	peer_await_parked(test);
	pattern_check(buffer.bytes + 8, LARGE, 3);
	device_free(test->ep, &buffer);
	peer_unpark(test);
}

TEST_F(dmabuf, regions)
{
	struct peer *peer = START(expose_device, 0);
	struct device_buffer own = device_alloc(peer->ep, EXPORTER_RAM, LARGE);
	uint64_t key = peer_hear(peer);

	for (size_t len = SMALL; len <= LARGE; len += LARGE - SMALL) {
		ASSERT_EQ(0, put_pattern(peer, key, 0, len, 2));
		ASSERT_EQ(0, weft_get(peer->ep, peer->id, own.buf, len, key, 0,
				      NULL));
		await_status(peer->ep, 0);
		pattern_check(own.bytes, len, 2);
		pattern_fill(own.bytes, len, 3);
		ASSERT_EQ(0, weft_put(peer->ep, peer->id, own.buf, len, key, 0,
				      NULL));
		await_status(peer->ep, 0);
		ASSERT_EQ(0, get_pattern(peer, key, 0, len, 3));
	}
	peer_park(peer);
	ASSERT_EQ(-EKEYREVOKED, get_pattern(peer, key, 0, SMALL, 3));
	ASSERT_EQ(-EKEYREVOKED, put_pattern(peer, key, 0, LARGE, 3));
}

static void take_fenced(struct peer *test)
{
	exchange(test);
	post_recv(test, LARGE, 1);
	peer_sync(test);
	finish(test->ep, 1);
}

/* The device writes the right bytes only just before its fence signals. */
TEST_F(dmabuf, a_send_waits_for_the_fence)
{
	struct peer *peer = START(take_fenced, 0);
	struct device_buffer buffer = device_alloc(peer->ep, EXPORTER_RAM,
						   LARGE);
	struct weft_completion done;

	exchange(peer);
	exporter(EXPORTER_FENCE, buffer.fd);
	peer_sync(peer);
	ASSERT_EQ(0, weft_send(peer->ep, peer->id, buffer.buf, LARGE, 1, NULL));
	ASSERT_EQ(0, weft_wait(peer->ep, &done, 1, 300));
	pattern_fill(buffer.bytes, LARGE, 1);
	exporter(EXPORTER_SIGNAL, 0);
	await_status(peer->ep, 0);
}

static void take_old_and_new(struct peer *test)
{
	peer_sync(test);
	for (int i = 0; i < 2; i++) {
		post_recv(test, LARGE, 1);
		await_status(test->ep, -EREMOTEIO);
	}
	recv_one(test, LARGE, 2);
}

TEST_F(dmabuf, a_released_buffer_is_gone)
{
	struct peer *peer = START(take_old_and_new, 0);
	struct device_buffer old = device_alloc(peer->ep, EXPORTER_RAM, LARGE),
			     new;

	ASSERT_EQ(0, weft_send(peer->ep, peer->id, old.buf, LARGE, 1, NULL));
	device_free(peer->ep, &old);
	AWAIT(!exporter_counts().live);
	new = device_alloc(peer->ep, EXPORTER_RAM, LARGE);
	ASSERT_EQ(0, weft_send(peer->ep, peer->id, old.buf, LARGE, 1, NULL));
	peer_sync(peer);
	await_status(peer->ep, -EFAULT);
	await_status(peer->ep, -EFAULT);
	pattern_fill(new.bytes, LARGE, 2);
	send_from(peer, new.buf, LARGE, 2);
}

TEST(five_thousand_imports_leak_nothing)
{
	struct weft_ep *ep = open_ep(NULL);
	struct device_buffer buffer = device_alloc(ep, EXPORTER_RAM, LARGE);
	struct peer self;
	char got[SMALL];
	int before;
	void *buf;

	view_ep(&self, ep, ep);
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 256, 256 }));
	before = count_descriptors();
	for (int i = 1; i <= 5000; i++) {
		ASSERT_EQ(0, weft_dmabuf_import(ep, buffer.fd, SKEW + i, SMALL,
						NULL, &buf));
		if (i % 500 == 0) {
			pattern_fill(buffer.bytes + i, SMALL, i);
			ASSERT_EQ(0,
				  weft_recv(ep, self.id, got, SMALL, 1, NULL));
			ASSERT_EQ(0,
				  weft_send(ep, self.id, buf, SMALL, 1, NULL));
			await_status(ep, 0);
			await_status(ep, 0);
			pattern_check(got, SMALL, i);
		}
		ASSERT_EQ(0, weft_dmabuf_release(ep, buf));
	}
	ASSERT_EQ(before, count_descriptors());
	device_close(&buffer);
	/* The first import ends with its context. */
	weft_close(ep);
	AWAIT(!exporter_counts().live);
}

#define REFUSED(call, error, text)                        \
	do {                                              \
		CHECK_EQ(call, error);                    \
		CHECK(strstr(weft_error_detail(), text)); \
	} while (0)

TEST(errors_name_their_cause)
{
	struct weft_ep *ep = open_ep(NULL);
	struct device_buffer buffer = device_alloc(ep, EXPORTER_RAM, PAGE);
	struct iovec two[] = { { buffer.buf, 1 }, { buffer.buf, 1 } };
	struct peer self;
	void *buf;

	REFUSED(weft_dmabuf_import(ep, 2, 0, 1, NULL, &buf), -EMEDIUMTYPE,
		"not a dma-buf");
	REFUSED(weft_dmabuf_import(ep, 999, 0, 1, NULL, &buf), -EBADF, "999");
	REFUSED(weft_dmabuf_import(ep, buffer.fd, PAGE, MIB, NULL, &buf),
		-ERANGE,
		"1048576 bytes at offset 4096 are needed, and the dma-buf has 12288");
	REFUSED(weft_dmabuf_import(ep, buffer.fd, 0, 1, "gpu0", &buf), -EINVAL,
		"gpu0");
	REFUSED(weft_dmabuf_import(ep, buffer.fd, 0, 1, "0000:ee:00.0", &buf),
		-ENXIO, "no PCI device");
	REFUSED(weft_dmabuf_release(ep, buffer.buf + 1), -EINVAL,
		"not an import");

	view_ep(&self, ep, ep);
	ASSERT_EQ(-EINVAL, weft_inject(ep, self.id, buffer.buf, 8, 1));
	ASSERT_EQ(-EINVAL, weft_sendmsg(ep,
					&(struct weft_msg){ .iov = two,
							    .iov_count = 2,
							    .peer = self.id },
					0));
	ASSERT_EQ(0, weft_recv(ep, self.id, buffer.buf + PAGE - 4, SMALL, 1,
			       NULL));
	ASSERT_EQ(0, weft_inject(ep, self.id, two, SMALL, 1));
	await_status(ep, -EFAULT);
}

CLUSTER_MAIN
