// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rails follow the buffer, on the machine with PCIe switches. */
#include "../rdma/two_rails.h"
#include "device.h"

#define SIZE (600 * KIB)

static void send_back(struct peer *test)
{
	exchange(test);
	while (peer_hear(test)) {
		void *buf;

		/* Host memory at this end, on the other rail's side. */
		CHECK_EQ(weft_mem_alloc(&buf, SIZE,
					peer_hear(test) ? "node0" : "node1",
					WEFT_MEM_REQUIRE),
			 0);
		recv_into(test, buf, SIZE, 1);
		send_from(test, buf, SIZE, 1);
		weft_mem_free(buf);
	}
}

static void check_rail(struct peer *peer, void *buf, int near, int their_side)
{
	uint64_t before[] = { rail_bytes(0), rail_bytes(1) };

	peer_tell(peer, true);
	peer_tell(peer, !their_side);
	send_from(peer, buf, SIZE, 1);
	recv_into(peer, buf, SIZE, 1);
	CHECK_LE(2 * SIZE, rail_bytes(near) - before[near]);
	CHECK_LE(rail_bytes(!near) - before[!near], 8 * KIB);
}

/* The rail whose NIC is on the next bus down, under the same switch. */
static int rail_beside(const char *pci)
{
	long bus = strtol(pci + strlen("0000:"), NULL, 16);

	for (int n = 0; n < 2; n++)
		if (strtol(rail(n).pci + strlen("0000:"), NULL, 16) == bus - 1)
			return n;
	fail("no rail is beside %s", pci);
}

TEST_F(rails, host_memory_takes_the_rail_of_its_node)
{
	start_on_all_rails(&self->peer, send_back);
	for (int n = 0; n < 2; n++) {
		void *buf;

		ASSERT_EQ(n, rail(n).numa_node);
		ASSERT_EQ(0, weft_mem_alloc(&buf, SIZE, n ? "node1" : "node0",
					    WEFT_MEM_REQUIRE));
		check_rail(&self->peer, buf, n, n);
	}
	peer_tell(&self->peer, false);
}

TEST_F(rails, a_device_buffer_takes_the_rail_on_its_switch)
{
	struct peer *peer = &self->peer;
	struct device_buffer buffer;
	int near = 0;

	start_on_all_rails(peer, send_back);
	for (int device = 0; device < 2; device++) {
		buffer = device_alloc(peer->ep, device, SIZE);
		near = rail_beside(buffer.pci);
		pattern_fill(buffer.bytes, SIZE, 1);
		check_rail(peer, buffer.buf, near, !near);
		pattern_check(buffer.bytes, SIZE, 1);
	}
	shell("cable 0 %d out", near);
	AWAIT(!rail(near).connections);
	check_rail(peer, buffer.buf, !near, near);
	peer_tell(peer, false);
}

CLUSTER_MAIN
