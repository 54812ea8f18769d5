// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A kernel without io_uring's commands: the library says so, and goes on. */
#include <weft/uring.h>

#include "../harness/test.h"

TEST(every_call_is_refused_with_the_reason)
{
	struct weft_ep *ep = open_ep(NULL);
	struct io_uring_sqe sqe[2];
	weft_peer_t self;

	ASSERT_EQ(0, weft_peer_add(ep, weft_address(ep), &self));
	EXPECT_EQ(-EPROTONOSUPPORT, weft_uring_check(ep));
	EXPECT_NE(NULL, strstr(weft_strerror(-EPROTONOSUPPORT), "Linux 6.1"));

	memset(sqe, 0xff, sizeof(sqe));
	EXPECT_EQ(-EPROTONOSUPPORT,
		  weft_uring_prep_send(sqe, ep, self, "x", 1, 0));
	EXPECT_EQ(IORING_OP_NOP, sqe->opcode);

	memset(sqe, 0xff, sizeof(sqe));
	EXPECT_EQ(-EPROTONOSUPPORT, weft_uring_prep_wait(sqe, ep));
	EXPECT_EQ(IORING_OP_NOP, sqe->opcode);
	weft_close(ep);
}

TEST(weft_info_says_so)
{
	EXPECT_EQ(
		0,
		system("weft info | grep -q '^io_uring: this kernel has no'"));
}

TEST_HARNESS_MAIN
