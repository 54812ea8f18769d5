// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A sender that reconnects for fresh credit cannot fill the receiver's node. */
#include <weft/uring.h>

#include "../harness/test.h"
#include "uapi/weft_ring.h"

#define LEN (8 * KIB - sizeof(struct weft_record))
#define PER_CHANNEL (WEFT_CHANNEL_CREDIT / WEFT_RECORD_SIZE(LEN))

static void count_messages(struct peer *test)
{
	uint64_t count = peer_hear(test);

	while (count--) {
		post_recv_any(test->ep, LEN, 1);
		finish(test->ep, 1);
	}
	peer_sync(test);
}

/* io_uring's sends use the inbox on one node too, which is quicker. */
static int send_from_new_endpoint(struct io_uring *ring, struct peer *peer,
				  const void *buf)
{
	struct weft_ep *ep =
		open_ep(&(struct weft_attr){ .share_rx = peer->ep });
	struct io_uring_sqe sqe[2] = {};
	struct io_uring_cqe *cqe;
	int err;

	err = weft_uring_prep_send(sqe, ep, peer->id, buf, LEN, 1);
	for (size_t i = 0; !err && i < PER_CHANNEL; i++) {
		memcpy(io_uring_get_sqe(ring), sqe, sizeof(sqe));
		CHECK_EQ(io_uring_submit_and_wait(ring, 1), 1);
		CHECK_EQ(io_uring_wait_cqe(ring, &cqe), 0);
		CHECK_EQ(cqe->res, 0);
		io_uring_cqe_seen(ring, cqe);
	}
	weft_close(ep);
	return err;
}

TEST(new_senders_are_refused_and_nothing_is_lost)
{
	const uint64_t most = (WEFT_MAX_ORPHANED + WEFT_INBOX_SIZE) /
			      WEFT_CHANNEL_CREDIT;
	void *buf = malloc(LEN);
	struct io_uring ring;
	uint64_t rounds = 0;
	struct peer peer;
	int err;

	pattern_fill(buf, LEN, 1);
	ASSERT_EQ(0, io_uring_queue_init(8, &ring, IORING_SETUP_SQE128));
	peer_start(&peer, open_ep(NULL), 0, count_messages, 0);
	while (!(err = send_from_new_endpoint(&ring, &peer, buf)))
		ASSERT_LE(++rounds, most);
	EXPECT_EQ(-ENOSPC, err);
	EXPECT_EQ(most, rounds);
	peer_tell(&peer, rounds * PER_CHANNEL);
	peer_sync(&peer);
	/* As after any refusal, the peer's entry keeps the error. */
	ASSERT_EQ(0, weft_peer_remove(peer.ep, peer.id));
	ASSERT_EQ(0, weft_peer_add(peer.ep, &peer.addr, &peer.id));
	EXPECT_EQ(0, send_from_new_endpoint(&ring, &peer, buf));
	peer_join(&peer);
}

TEST_HARNESS_MAIN
