// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Processes that copy to each other are killed, and leave nothing behind. */
#include "../harness/test.h"

#define PROCESSES 16
#define ROUNDS (is_full_run() ? 6 : 2)
#define LEN (300 * KIB)

ON_BOTH_LINKS(kills);

static void post_again(struct weft_ep *ep, void *buf, bool send,
		       uint64_t *state)
{
	int ret;

	if (!send)
		CHECK_EQ(weft_recv(ep, WEFT_ANY_PEER, buf, LEN, 1, buf), 0);
	/* Sending to itself always works. */
	while (send && (ret = weft_send(ep, random_next(state) % PROCESSES, buf,
					random_next(state) % LEN, 1, buf)))
		CHECK_EQ(ret, -ECONNRESET);
}

static void copy_for_ever(struct peer *test)
{
	struct weft_addr addrs[PROCESSES];
	struct weft_ep *ep = open_ep(NULL);
	uint64_t state = test->arg;
	char *out = map_pages(LEN);
	weft_peer_t id;

	peer_write(test, weft_address(ep), sizeof(*addrs));
	peer_read(test, addrs, sizeof(addrs));
	for (int i = 0; i < PROCESSES; i++)
		CHECK_EQ(weft_peer_add(ep, &addrs[i], &id), 0);
	pattern_fill(out, LEN, 1);
	for (int i = 0; i < 2; i++) {
		post_again(ep, map_pages(LEN), false, &state);
		post_again(ep, out, true, &state);
	}
	peer_tell(test, 0);
	for (;;) {
		struct weft_completion done = await(ep);

		if (done.status)
			CHECK_EQ(done.status, -ECONNRESET);
		else if (done.flags & WEFT_RECV)
			pattern_check(done.buf, done.len, 1);
		post_again(ep, done.context, done.flags & WEFT_SEND, &state);
	}
}

static void storm(int nodes, uint64_t *state)
{
	struct weft_addr addrs[PROCESSES];
	struct peer peers[PROCESSES];

	for (int i = 0; i < PROCESSES; i++)
		peer_spawn(&peers[i], i % nodes, copy_for_ever,
			   random_next(state));
	for (int i = 0; i < PROCESSES; i++)
		peer_read(&peers[i], &addrs[i], sizeof(*addrs));
	for (int i = 0; i < PROCESSES; i++)
		peer_write(&peers[i], addrs, sizeof(addrs));
	peer_hear(&peers[0]);
	for (int left = PROCESSES; left; left--) {
		int i = random_next(state) % left;

		usleep(random_next(state) % 10000);
		peer_kill(&peers[i]);
		peers[i] = peers[left - 1];
	}
}

static void check_and_reload(struct peer *test)
{
	await_nothing_left(test);
	unload_module();
	load_module(true);
}

TEST_F(kills, at_random_moments)
{
	uint64_t state = test_seed();

	for (int round = 0; round < ROUNDS; round++)
		storm(variant->node + 1, &state);
	on_every_node(check_and_reload, 0);
}

CLUSTER_MAIN
