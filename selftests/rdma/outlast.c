// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rounds and atomics, while each of two rails fails and returns. */
#include <weft/rma.h>

#include "../harness/check.h"
#include "fabric.h"

#define ADDS 120
#define RETURN_MS 10000

/* Adds come through an endpoint of their own, so rounds do not see them. */
static void follow_with_a_word(struct peer *test)
{
	static uint64_t word;
	struct peer adder = *test;
	uint64_t key;

	exchange(test);
	peer_meet(&adder, open_ep(NULL));
	CHECK_EQ(weft_register(adder.ep, &word, sizeof(word), WEFT_ATOMIC,
			       &key),
		 0);
	peer_tell(test, key);
	follow_rounds(test);
	CHECK_EQ(word, peer_hear(test));
}

static void post_adds(struct peer *adder, uint64_t key)
{
	struct weft_rma add = { .peer = adder->id,
				.key = key,
				.data = 1,
				.op = WEFT_FETCH_ADD,
				.size = sizeof(uint64_t) };

	for (int i = 0; i < ADDS / 4; i++)
		CHECK_EQ(weft_rmamsg(adder->ep, &add, WEFT_ATOMIC), 0);
}

static void await_both_in_use(struct peer *peer)
{
	uint64_t before[2], since = now_ms();

	await_rails();
	for (int n = 0; n < 2; n++)
		before[n] = rail_bytes(n);
	do {
		CHECK_LE(now_ms() - since, RETURN_MS);
		whole_round(peer);
	} while (rail_bytes(0) - before[0] < 256 * KIB ||
		 rail_bytes(1) - before[1] < 256 * KIB);
}

/* Each rail in turn, since either may be the one with the small messages. */
void outlast(struct peer *peer, void (*fault)(int n, bool on))
{
	uint64_t key, sum = 0;
	struct peer adder;

	start_on_all_rails(peer, follow_with_a_word);
	adder = *peer;
	peer_meet(&adder, open_ep(NULL));
	key = peer_hear(peer);
	for (int n = 0; n < 2; n++) {
		round_begin(peer);
		await_traffic();
		post_adds(&adder, key);
		post_adds(&adder, key);
		fault(n, true);
		post_adds(&adder, key);
		post_adds(&adder, key);
		for (int i = 0; i < ADDS; i++)
			CHECK_EQ(await_status(adder.ep, 0).data, sum++);
		round_end(peer);
		AWAIT(!rail(n).connections);
		fault(n, false);
		await_both_in_use(peer);
	}
	no_more_rounds(peer);
	peer_tell(peer, sum);
	weft_close(adder.ep);
}
