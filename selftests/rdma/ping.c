// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "../harness/check.h"
#include "ping.h"

void echo(struct peer *test)
{
	uint64_t more;

	do {
		post_recv(test, SMALL, TAG_PING);
		more = finish(test->ep, 1).data;
		send_one(test, SMALL, TAG_PING);
	} while (more);
}

void ping(struct peer *peer, bool more)
{
	post_recv(peer, SMALL, TAG_PING);
	post_numbered(peer, SMALL, TAG_PING, more);
	finish(peer->ep, 2);
}

void burst(struct peer *peer)
{
	struct weft_msg msg = { .tag = TAG_PING, .data = true };

	for (int i = 0; i < BURST; i++)
		post_recv(peer, SMALL, TAG_PING);
	for (int i = 0; i < BURST; i++)
		post_sendmsg(peer, SMALL, msg, WEFT_DATA | WEFT_MORE);
	finish(peer->ep, 2 * BURST);
}

void warm_up(struct peer *peer)
{
	uint64_t since = now_ms();
	uint64_t sent = counter(peer->ep, "lane.messages_sent");
	uint64_t received = counter(peer->ep, "lane.messages_received");

	while (counter(peer->ep, "lane.messages_sent") == sent ||
	       counter(peer->ep, "lane.messages_received") == received) {
		burst(peer);
		check_hang(since, "a lane");
	}
}
