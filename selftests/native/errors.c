// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Calls that must be refused, and the words for it. */
#include <limits.h>

#include "endpoints.h"
#include "kselftest_harness.h"
#include "selftests/harness/operations.h"

TEST(each_error_says_what_to_do)
{
	static const struct {
		int err;
		const char *words;
	} cases[] = {
		{ ENODEV, "modprobe weft" },
		{ EACCES, "/dev/weft" },
		{ ENOKEY, "weft key" },
		{ EKEYREJECTED, "/etc/weft/key" },
		{ ECONNREFUSED, "WEFT_ANY_USER" },
		{ EDESTADDRREQ, "weft_peer_add" },
		{ EHOSTUNREACH, "weft info" },
		{ ENOBUFS, "unexpected_max" },
		{ EAGAIN, "poll" },
		{ EPROTO, "versions" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_NE(strstr(weft_strerror(-cases[i].err), cases[i].words),
			  NULL);
}

TEST(any_number_has_a_text)
{
	for (int err = 0; err < 300; err++) {
		ASSERT_GT(strlen(weft_strerror(err)), 0);
		EXPECT_STREQ(weft_strerror(err), weft_strerror(-err));
	}
	EXPECT_STREQ(weft_strerror(-ENOMEM), strerror(ENOMEM));
	EXPECT_STREQ(weft_strerror(INT_MIN), "unknown error");
	EXPECT_STREQ(weft_strerror(INT_MAX), "unknown error");
}

TEST(bad_attributes)
{
	static const struct weft_attr attrs[] = {
		{ .flags = 1U << 31 },
		{ .unexpected_max = (256 << 10) - 1 },
		{ .unexpected_max = (2UL << 30) + 1 },
		{ .reserved[2] = 1 },
	};
	struct weft_ep *ep;

	for (size_t i = 0; i < ARRAY_SIZE(attrs); i++)
		EXPECT_EQ(weft_open(&ep, &attrs[i]), -EINVAL);
	EXPECT_EQ(model_objects(), 0);
}

/* A refused call makes no completion, and leaves the endpoint working. */
FIXTURE(refusal)
{
	struct weft_ep *ep;
};

FIXTURE_SETUP(refusal)
{
	self->ep = open_on(0, NULL);
	add_peer(self->ep, self->ep);
}

FIXTURE_TEARDOWN(refusal)
{
	struct weft_completion done;

	EXPECT_EQ(weft_poll(self->ep, &done, 1), 0);
	check_path(self->ep, self->ep);
	weft_close(self->ep);
}

TEST_F(refusal, peers)
{
	struct weft_addr zeros = {};
	weft_peer_t peer;

	EXPECT_EQ(weft_peer_add(self->ep, &zeros, &peer), -EINVAL);
	EXPECT_EQ(weft_peer_remove(self->ep, 1), -EINVAL);
	EXPECT_EQ(weft_send(self->ep, 1, "", 1, 0, NULL), -EINVAL);
	EXPECT_EQ(weft_inject(self->ep, WEFT_ANY_PEER, "", 1, 0), -EINVAL);
	EXPECT_EQ(weft_recv(self->ep, 1, &peer, 1, 0, NULL), -EINVAL);
}

TEST_F(refusal, buffers)
{
	static char buf[WEFT_INJECT_MAX + 1];
	struct iovec halves[] = { { buf, SSIZE_MAX }, { buf, 1 } };
	struct weft_msg msg = { halves, .iov_count = 2 };

	check_path(self->ep, self->ep);
	EXPECT_EQ(weft_send(self->ep, 0, NULL, 8, 0, NULL), -EFAULT);
	EXPECT_EQ(weft_inject(self->ep, 0, NULL, 8, 0), -EFAULT);
	EXPECT_EQ(weft_recv(self->ep, 0, NULL, 8, 0, NULL), -EFAULT);
	EXPECT_EQ(weft_send(self->ep, 0, buf, -1, 0, NULL), -EINVAL);
	EXPECT_EQ(weft_recv(self->ep, 0, buf, -1, 0, NULL), -EINVAL);
	EXPECT_EQ(weft_inject(self->ep, 0, buf, sizeof(buf), 0), -EMSGSIZE);
	EXPECT_EQ(weft_sendmsg(self->ep, &msg, 0), -EINVAL);
	msg.iov_count = WEFT_IOV_MAX + 1;
	EXPECT_EQ(weft_recvmsg(self->ep, &msg, 0), -EINVAL);
}

TEST_F(refusal, flags_and_counts)
{
	struct weft_completion done;
	struct weft_msg msg = {};

	EXPECT_EQ(weft_sendmsg(self->ep, &msg, WEFT_MULTI), -EINVAL);
	EXPECT_EQ(weft_recvmsg(self->ep, &msg, WEFT_INJECT), -EINVAL);
	EXPECT_EQ(weft_recvmsg(self->ep, &msg, WEFT_MULTI), -EINVAL);
	EXPECT_EQ(weft_peek(self->ep, &msg, WEFT_MULTI, &done, NULL), -EINVAL);
	EXPECT_EQ(weft_cancel(self->ep, &msg), -ENOENT);
	EXPECT_EQ(weft_poll(self->ep, &done, -1), -EINVAL);
	EXPECT_EQ(weft_wait(self->ep, &done, 0, 0), -EINVAL);
}

TEST_F(refusal, too_many_operations)
{
	struct weft_completion done;
	uint32_t count, posted;

	check_path(self->ep, self->ep);
	posted = use_up_operations(self->ep, 0, 0, &count);
	EXPECT_EQ(weft_send(self->ep, 0, NULL, 0, 0, NULL), -ENOSPC);
	ASSERT_EQ(weft_peer_remove(self->ep, 0), 0);
	restore_operations(self->ep, count);
	while (posted--) {
		ASSERT_EQ(weft_poll(self->ep, &done, 1), 1);
		ASSERT_EQ(done.status, -ECANCELED);
	}
}

TEST_HARNESS_MAIN
