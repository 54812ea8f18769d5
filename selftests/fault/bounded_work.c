// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Work whose amount a job chooses is done by that job, and all gets done. */
#include <sys/ioctl.h>

#include "../harness/raw.h"
#include "../harness/test.h"

#define AHEAD 300
/* Two batches of look-ahead. */
#define LOOKED_AT_MAX 64

ON_BOTH_LINKS(bounded);

static void send_small_then_large(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	for (int i = 0; i < AHEAD; i++)
		send_one(test, SMALL, 1);
	post_send(test, LARGE, 2);
	peer_sync_polling(test);
}

/* A raw context has no worker, so what is left to it stays undone. */
TEST_F(bounded, look_ahead_goes_on_in_the_receivers_worker)
{
	struct peer *peer = &self->peer;
	volatile struct weft_shared *shared;
	struct raw raw;

	raw_open(&raw);
	shared = raw.shared;
	shared->match_table.match_lock = 0;
	peer_spawn(peer, variant->node, send_small_then_large, 0);
	peer_write(peer, &raw.addr, sizeof(raw.addr));
	peer_read(peer, &peer->addr, sizeof(peer->addr));
	AWAIT(shared->work);
	EXPECT_EQ(LOOKED_AT_MAX, shared->match_table.log_len);
	while (shared->work)
		ASSERT_EQ(0, ioctl(raw.fd, WEFT_IOC_ENTER, WEFT_ENTER_HELP));
	/* A remote sender's request for a lane is one more record. */
	EXPECT_GE(shared->match_table.log_len, AHEAD + 1);
	EXPECT_LE(shared->match_table.log_len, AHEAD + 1 + variant->node);
	peer_sync(peer);
	raw_close(&raw);
}

#define SENDS 400

static void peek_at_the_last(struct peer *test)
{
	await_peek(test, SENDS - 1, NULL);
	peer_sync(test);
}

TEST_F(bounded, every_rendezvous_with_a_dead_peer_fails)
{
	struct peer *peer = START(peek_at_the_last, 0);
	void *buf = map_pages(LARGE);

	for (int i = 0; i < SENDS; i++)
		ASSERT_EQ(0,
			  weft_send(peer->ep, peer->id, buf, LARGE, i, NULL));
	peer_sync_polling(peer);
	peer_kill(peer);
	for (int i = 0; i < SENDS; i++)
		await_status(peer->ep, -ECONNRESET);
}

CLUSTER_MAIN
