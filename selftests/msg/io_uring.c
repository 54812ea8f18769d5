// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sends, puts, gets and waits through io_uring. */
#include <sys/mman.h>
#include <weft/rma.h>
#include <weft/uring.h>

#include "../../uapi/weft_uring.h"
#include "../harness/packer.h"
#include "../harness/test.h"

ON_BOTH_LINKS(uring);

static struct io_uring ring;

static void open_ring(void)
{
	CHECK_EQ(io_uring_queue_init(64, &ring, IORING_SETUP_SQE128), 0);
}

static struct io_uring_sqe *entry(uint64_t name)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	if (!sqe) {
		io_uring_submit(&ring);
		sqe = io_uring_get_sqe(&ring);
	}
	sqe->user_data = name;
	return sqe;
}

struct result {
	uint64_t user_data;
	int res;
};

static struct result reap(void)
{
	struct __kernel_timespec limit = { .tv_sec = hang_ms() / 1000 };
	struct io_uring_cqe *cqe;
	struct result copy;

	io_uring_submit(&ring);
	CHECK_EQ(io_uring_wait_cqe_timeout(&ring, &cqe, &limit), 0);
	copy = (struct result){ cqe->user_data, cqe->res };
	io_uring_cqe_seen(&ring, cqe);
	return copy;
}

/* The buffer is the entry's name. */
static void *queue_send(struct peer *peer, size_t len, uint64_t tag)
{
	void *buf = malloc(len + 1);

	pattern_fill(buf, len, tag);
	CHECK_EQ(weft_uring_prep_send(entry((uintptr_t)buf), peer->ep, peer->id,
				      buf, len, tag),
		 0);
	return buf;
}

static void reap_sends(int count)
{
	while (count--) {
		struct result cqe = reap();

		CHECK_EQ(cqe.res, 0);
		free((void *)(uintptr_t)cqe.user_data);
	}
}

/* Far more than the credit and the inbox hold. */
#define MESSAGES 120

static size_t size_of(int i)
{
	static const size_t sizes[] = { 8192, 0,    8,	  8000,
					8193, 8192, 7000, LARGE };

	return sizes[i % ARRAY_SIZE(sizes)];
}

static void take_in_order(struct peer *test)
{
	peer_sync(test);
	for (int i = 0; i < MESSAGES; i++) {
		post_recvmsg(test, LARGE, (struct weft_msg){ .ignore = ~0ULL },
			     0);
		CHECK_EQ(finish(test->ep, 1).tag, i);
	}
	exchange(test);
}

TEST_F(uring, sends_keep_their_order)
{
	struct peer *peer = START(take_in_order, 0);

	open_ring();
	for (int i = 0; i < MESSAGES; i++)
		queue_send(peer, size_of(i), i);
	io_uring_submit(&ring);
	peer_sync(peer);
	reap_sends(MESSAGES);
	exchange(peer);
}

static void take_packed(struct peer *test)
{
	struct weft_msg msg = { .peer = test->id, .tag = 1 };
	struct test_packer packer;
	void *buf = malloc(MIB);

	CHECK_EQ(weft_recv_packed(test->ep, NULL, &msg,
				  packer_init(&packer, buf, MIB), 0),
		 0);
	await_status(test->ep, 0);
	pattern_check(buf, MIB, 1);
	free(buf);
}

/* No library is there to stream it. */
TEST_F(uring, a_long_send_meets_a_packed_receive)
{
	struct peer *peer = START(take_packed, 0);

	open_ring();
	queue_send(peer, MIB, 1);
	reap_sends(1);
}

/* Their bytes are more than a receiver at first keeps whole for one sender. */
#define PAST_THE_SHARE 600

static void take_the_last_first(struct peer *test)
{
	recv_one(test, SMALL, 2);
	for (int i = 0; i < PAST_THE_SHARE; i++)
		recv_one(test, 8192, 1);
}

TEST_F(uring, small_sends_complete_before_their_receives)
{
	struct peer *peer = START(take_the_last_first, 0);

	open_ring();
	for (int i = 0; i < PAST_THE_SHARE; i++) {
		queue_send(peer, 8192, 1);
		reap_sends(1);
	}
	send_one(peer, SMALL, 2);
}

static void post_and_wait(struct peer *test)
{
	post_recv(test, SMALL, 1);
	post_recv(test, LARGE, 2);
	peer_park(test);
	finish(test->ep, 2);
}

TEST_F(uring, a_send_ends_while_the_receiver_is_away)
{
	struct peer *peer = START(post_and_wait, 0);

	open_ring();
	peer_await_parked(peer);
	queue_send(peer, SMALL, 1);
	queue_send(peer, LARGE, 2);
	reap_sends(2);
	peer_unpark(peer);
}

#define CROWD 3
#define ROUNDS 100

static void send_in_a_crowd(struct peer *test)
{
	open_ring();
	for (int i = 0; i < ROUNDS; i++) {
		queue_send(test, i % 2 ? 3 * PAGE : 9 * PAGE, 1);
		reap_sends(1);
	}
}

/* Each sender's look-ahead may come upon the RTS of another. */
TEST_F(uring, senders_share_the_inbox)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer senders[CROWD];

	for (int i = 0; i < CROWD * ROUNDS; i++)
		post_recv_any(ep, 9 * PAGE, 1);
	for (int i = 0; i < CROWD; i++)
		peer_start(&senders[i], ep, i ? 0 : variant->node,
			   send_in_a_crowd, 0);
	for (int i = 0; i < CROWD; i++)
		peer_join(&senders[i]);
	finish(ep, CROWD * ROUNDS);
	weft_close(ep);
}

static void expose_and_receive(struct peer *test)
{
	uint64_t key;

	CHECK_EQ(weft_register(test->ep, map_pages(LARGE), LARGE,
			       WEFT_GET | WEFT_PUT, &key),
		 0);
	peer_tell(test, key);
	recv_one(test, SMALL, 1);
	recv_one(test, LARGE, 1);
}

/*
 * The buffer's address no longer leads to its pages, which io_uring still has.
 */
TEST_F(uring, fixed_buffers_and_links)
{
	struct peer *peer = START(expose_and_receive, 0);
	struct iovec fixed = { map_pages(4 * LARGE), 4 * LARGE };
	char *out = fixed.iov_base + 3, *in = out + 2 * LARGE;
	int file = memfd_create("file", 0);
	uint64_t key = peer_hear(peer);
	struct io_uring_sqe *first, *then;

	open_ring();
	pattern_fill(out, LARGE, 1);
	ASSERT_EQ(LARGE, write(file, out, LARGE));
	memset(out, 0, LARGE);
	ASSERT_EQ(0, io_uring_register_buffers(&ring, &fixed, 1));
	for (size_t len = SMALL; len <= LARGE; len += LARGE - SMALL) {
		first = entry(0);
		then = entry(0);
		weft_uring_prep_put(first, peer->ep, peer->id, out, len, key,
				    0);
		weft_uring_prep_get(then, peer->ep, peer->id, in, len, key, 0);
		weft_uring_use_fixed(then, 0);
		weft_uring_link(first, then);
		pattern_fill(out, len, len);
		reap_sends(2);
		pattern_check(in, len, len);
	}
	ASSERT_EQ(0, munmap(fixed.iov_base, fixed.iov_len));
	for (size_t len = SMALL; len <= LARGE; len += LARGE - SMALL) {
		first = entry(0);
		then = entry(0);
		io_uring_prep_read_fixed(first, file, out, len, 0, 0);
		weft_uring_prep_send(then, peer->ep, peer->id, out, len, 1);
		weft_uring_use_fixed(then, 0);
		weft_uring_link(first, then);
		ASSERT_EQ(len, reap().res);
		ASSERT_EQ(0, reap().res);
	}
}

static void send_when_told(struct peer *test)
{
	peer_sync(test);
	send_one(test, SMALL, 1);
	send_one(test, LARGE, 1);
}

TEST_F(uring, a_wait_says_when_to_poll)
{
	struct peer *peer = START(send_when_told, 0);
	struct weft_completion done;

	open_ring();
	post_recv(peer, SMALL, 1);
	post_recv(peer, LARGE, 1);
	for (int left = 2, rounds = 0; left; rounds++) {
		ASSERT_EQ(0, weft_uring_prep_wait(entry(0), peer->ep));
		io_uring_submit(&ring);
		if (!rounds)
			peer_sync(peer);
		ASSERT_EQ(0, reap().res);
		for (; weft_poll(peer->ep, &done, 1); left--)
			settle(&done);
		/* It does not spin. */
		ASSERT_LT(rounds, 20);
	}
}

static void take_the_cancelled(struct peer *test)
{
	peer_sync(test);
	free(post_recv(test, LARGE, 1));
	await_status(test->ep, -EREMOTEIO);
	recv_one(test, LARGE, 2);
}

static void check_cancel(struct weft_ep *ep, uint64_t name)
{
	weft_uring_prep_cancel(entry(1), ep, name);
	for (int i = 0; i < 2; i++) {
		struct result cqe = reap();

		CHECK_EQ(cqe.res, cqe.user_data == name ? -ECANCELED : 0);
	}
}

TEST_F(uring, cancel)
{
	struct peer *peer = START(take_the_cancelled, 0);
	struct weft_ep *idle;
	void *parked;

	open_ring();
	parked = queue_send(peer, LARGE, 1);
	/* Once this has ended, the one before it has sent its RTS. */
	queue_send(peer, 0, 3);
	reap_sends(1);
	check_cancel(peer->ep, (uintptr_t)parked);
	weft_uring_prep_cancel(entry(1), peer->ep, (uintptr_t)parked);
	ASSERT_EQ(-ENOENT, reap().res);
	peer_sync(peer);
	queue_send(peer, LARGE, 2);
	reap_sends(1);

	idle = open_ep(NULL);
	ASSERT_EQ(0, weft_uring_prep_wait(entry(7), idle));
	check_cancel(idle, 7);
}

TEST_F(uring, errors_are_the_entrys_alone)
{
	struct peer *peer = START(exchange, 0);
	struct io_uring_sqe *sqe;
	char byte;

	open_ring();
	weft_uring_prep_send(entry(0), peer->ep, peer->id, NULL, SMALL, 1);
	ASSERT_EQ(-EFAULT, reap().res);
	weft_uring_prep_get(entry(0), peer->ep, peer->id, &byte, 1, 12345, 0);
	ASSERT_EQ(-EKEYREVOKED, reap().res);
	ASSERT_EQ(-EINVAL,
		  weft_uring_prep_send(entry(0), peer->ep, 99, &byte, 1, 1));
	ASSERT_EQ(0, reap().res);
	sqe = entry(0);
	weft_uring_prep_send(sqe, peer->ep, peer->id, &byte, 1, 1);
	sqe->addr3 ^= 1;
	ASSERT_EQ(-ESTALE, reap().res);
	exchange(peer);

	queue_send(peer, LARGE, 1);
	io_uring_submit(&ring);
	peer_kill(peer);
	ASSERT_EQ(-ECONNRESET, reap().res);
}

/* It would hold the ring, and so itself, after the process has gone. */
TEST_F(uring, a_wait_for_its_own_ring_is_refused)
{
	struct weft_uring_cmd cmd = {};
	struct io_uring_sqe *sqe;

	open_ring();
	sqe = entry(0);
	ASSERT_EQ(0, weft_uring_prep_wait(sqe, open_ep(NULL)));
	cmd.data = ring.ring_fd;
	sqe->cmd_op = weft_uring_cmd_op(WEFT_URING_WAIT, &cmd);
	memcpy((char *)sqe + offsetof(struct io_uring_sqe, cmd), &cmd,
	       sizeof(cmd));
	ASSERT_EQ(-EMEDIUMTYPE, reap().res);
}

enum ending {
	KILLED,
	CLOSES_THE_RING,
	EXECUTES,
	NR_ENDINGS
};

/* Some sends await their match and some credit, and there is a wait too. */
static void park_and_end(struct peer *test)
{
	struct iovec fixed = { map_pages(LARGE), LARGE };
	struct io_uring_sqe *sqe;

	open_ring();
	CHECK_EQ(io_uring_register_buffers(&ring, &fixed, 1), 0);
	sqe = entry(0);
	weft_uring_prep_send(sqe, test->ep, test->id, fixed.iov_base, LARGE, 1);
	weft_uring_use_fixed(sqe, 0);
	for (int i = 0; i < 60; i++)
		queue_send(test, i % 8 ? 8192 : LARGE, 1);
	weft_uring_prep_wait(entry(0), open_ep(NULL));
	io_uring_submit(&ring);
	peer_sync(test);
	if (test->arg == EXECUTES)
		execlp("true", "true", NULL);
	if (test->arg != CLOSES_THE_RING)
		return;
	io_uring_queue_exit(&ring);
	AWAIT(!pinned_pages());
	peer_sync(test);
}

TEST_F(uring, nothing_is_left_behind)
{
	for (int ending = 0; ending < NR_ENDINGS; ending++) {
		struct peer *peer = START(park_and_end, ending);

		peer_sync(peer);
		if (ending == CLOSES_THE_RING)
			peer_sync(peer);
		(ending == KILLED ? peer_kill : peer_join)(peer);
		weft_close(peer->ep);
		peer->ep = NULL;
		on_every_node(await_nothing_left, 0);
	}
}

CLUSTER_MAIN
