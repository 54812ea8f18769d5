// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A bad buffer fails its own message, on both sides, and nothing else. */
#include "../harness/test.h"

#define LEN (MIB + 16 * PAGE)

ON_BOTH_LINKS(faults);

enum flaw {
	UNMAPPED,
	HOLE_AT_END,
	NO_ACCESS,
	PAST_EOF,
	KERNEL,
	READ_ONLY
};

static void *flawed_buffer(enum flaw flaw)
{
	char *buf = map_pages(LEN);

	switch (flaw) {
	case UNMAPPED:
		return (void *)PAGE;
	case HOLE_AT_END:
		CHECK_SYS(mprotect(buf + LEN - PAGE, PAGE, PROT_NONE));
		return buf;
	case NO_ACCESS:
	case READ_ONLY:
		CHECK_SYS(mprotect(buf, LEN,
				   flaw == READ_ONLY ? PROT_READ : PROT_NONE));
		return buf;
	case PAST_EOF:
		return mmap(buf, LEN, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_FIXED, memfd_create("empty", 0),
			    0);
	case KERNEL:
		return (void *)0xffff888000000000;
	}
	fail("no such flaw");
}

static int post(struct peer *peer, bool send, void *buf, uint64_t tag)
{
	return send ? weft_send(peer->ep, peer->id, buf, LEN, tag, NULL) :
		      weft_recv(peer->ep, peer->id, buf, LEN, tag, NULL);
}

/* Read-only memory is a flaw only in a receive. */
static int nr_flaws(bool in_send)
{
	return in_send ? READ_ONLY : READ_ONLY + 1;
}

static void use_good_buffers(struct peer *test)
{
	void *buf = map_pages(LEN);

	for (int flaw = 0; flaw < nr_flaws(test->arg); flaw++) {
		CHECK_EQ(post(test, !test->arg, buf, flaw), 0);
		await_status(test->ep, -EREMOTEIO);
		exchange(test);
	}
}

static void use_flawed_buffers(struct peer *peer)
{
	for (int flaw = 0; flaw < nr_flaws(peer->arg); flaw++) {
		CHECK_EQ(post(peer, peer->arg, flawed_buffer(flaw), flaw), 0);
		await_status(peer->ep, -EFAULT);
		exchange(peer);
	}
}

TEST_F(faults, bad_send_buffers)
{
	use_flawed_buffers(START(use_good_buffers, true));
}

TEST_F(faults, bad_receive_buffers)
{
	use_flawed_buffers(START(use_good_buffers, false));
}

static void succeed_then_fail(struct peer *test)
{
	void *buf = map_pages(LEN);

	for (int i = 0; i < 2; i++) {
		peer_sync(test);
		CHECK_EQ(post(test, !test->arg, buf, 1), 0);
		await_status(test->ep, i ? -EREMOTEIO : 0);
	}
	exchange(test);
}

/* The pins of the first message must not outlast the rights to the pages. */
static void protect_after_posting(struct peer *peer, int prot)
{
	void *buf = map_pages(LEN);

	memset(buf, 1, LEN);
	for (int i = 0; i < 2; i++) {
		CHECK_EQ(post(peer, peer->arg, buf, 1), 0);
		if (i)
			CHECK_SYS(mprotect(buf, LEN, prot));
		peer_sync(peer);
		await_status(peer->ep, i ? -EFAULT : 0);
	}
	exchange(peer);
}

TEST_F(faults, cached_send_buffer_loses_its_rights)
{
	protect_after_posting(START(succeed_then_fail, true), PROT_NONE);
}

TEST_F(faults, cached_receive_buffer_turns_read_only)
{
	protect_after_posting(START(succeed_then_fail, false), PROT_READ);
}

static void recv_bad_vector(struct peer *test)
{
	post_recv(test, LEN, 1);
	await_status(test->ep, -EREMOTEIO);
	exchange(test);
}

TEST_F(faults, one_bad_segment)
{
	struct peer *peer = START(recv_bad_vector, 0);
	struct iovec *iov = scatter(LARGE, 3);
	struct weft_msg msg = {
		.iov = iov, .iov_count = 3, .peer = peer->id, .tag = 1
	};

	iov[1] = (struct iovec){ flawed_buffer(UNMAPPED), 100 };
	ASSERT_EQ(0, weft_sendmsg(peer->ep, &msg, 0));
	await_status(peer->ep, -EFAULT);
	exchange(peer);
}

CLUSTER_MAIN
