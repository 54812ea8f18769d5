// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Transfers whose pages their owner has yet to fault in. */

#include "../rma/target.h"
#include "../harness/test.h"

ON_BOTH_LINKS(absent);

static const size_t sizes[] = { 9 * KIB, 100 * KIB, MIB + 3 };

/* The sender's pages are absent too: it sends zeroes that it never touched. */
static void send_untouched(struct peer *test)
{
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i / 2];

		if (i % 2)
			peer_sync(test);
		CHECK_EQ(weft_send(test->ep, test->id, map_pages(len), len, 1,
				   NULL),
			 0);
		await_status(test->ep, 0);
	}
}

/* Each size twice, so that each side in turn makes the match. */
TEST_F(absent, on_both_sides)
{
	struct peer *peer = START(send_untouched, 0);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		size_t len = sizes[i / 2];
		char *buf = map_pages(len);

		/* Every other page, so that a missing copy shows. */
		for (size_t at = 0; at < len; at += 2 * PAGE)
			buf[at] = 1;
		if (!(i % 2))
			await_peek(peer, 1, NULL);
		ASSERT_EQ(0, weft_recv(peer->ep, peer->id, buf, len, 1, NULL));
		if (i % 2)
			peer_sync(peer);
		EXPECT_EQ(len, await_status(peer->ep, 0).len);
		check_zero(buf, len);
	}
}

#define ATOMICS 32

/* Each round, the first atomic waits for the page, and the rest could pass. */
TEST_F(absent, atomics_keep_their_order)
{
	struct peer *peer = START(expose_zeroes, 16 * 64 * KIB);
	struct weft_rma rma = { .peer = peer->id,
				.key = peer_hear(peer),
				.op = WEFT_SWAP,
				.size = 8 };
	struct weft_completion done;

	for (int round = 0; round < 16; round++) {
		rma.offset = round * 64 * KIB;
		for (uintptr_t i = 0; i < ATOMICS; i++) {
			rma.data = i + 1;
			rma.context = (void *)i;
			ASSERT_EQ(0, weft_rmamsg(peer->ep, &rma, WEFT_ATOMIC));
		}
		for (int i = 0; i < ATOMICS; i++) {
			done = await_status(peer->ep, 0);
			ASSERT_EQ((uintptr_t)done.context, done.data);
		}
	}
}

CLUSTER_MAIN
