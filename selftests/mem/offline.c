// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Memory that holds idle pins can be offlined, on the machine with a DIMM. */
#include <weft/mem.h>

#include "../rdma/fabric.h"
#include "../harness/test.h"

#define SIZE (8 * MIB)

/* Offlining tries until it gets a signal. */
static void set_dimm_state(const char *state)
{
	shell("echo %s | timeout %d tee /sys/devices/system/node/node6/"
	      "memory[0-9]*/state >/dev/null",
	      state, hang_ms() / 1000);
}

FIXTURE(dimm)
{
	struct weft_ep *ep;
};

/* Movable memory, which it is at boot, is never cached. */
FIXTURE_SETUP(dimm)
{
	self->ep = open_ep(NULL);
	set_dimm_state("offline");
	set_dimm_state("online_kernel");
}

FIXTURE_TEARDOWN(dimm)
{
	weft_close(self->ep);
	set_dimm_state("online_movable");
}

TEST_F(dimm, idle_pins_give_way_to_offlining)
{
	void *buf;

	ASSERT_EQ(0, weft_mem_alloc(&buf, SIZE, "node6", WEFT_MEM_REQUIRE));
	pattern_fill(buf, SIZE, 1);
	ASSERT_EQ(0, weft_pin(self->ep, buf, SIZE));
	ASSERT_LE(SIZE / 2, counter(self->ep, "pinned.bytes"));

	set_dimm_state("offline");
	ASSERT_EQ(0, counter(self->ep, "pinned.bytes"));
	pattern_check(buf, SIZE, 1);
	ASSERT_EQ(0, weft_pin(self->ep, buf, SIZE));
	ASSERT_LE(SIZE / 2, counter(self->ep, "pinned.bytes"));
}

TEST_HARNESS_MAIN
