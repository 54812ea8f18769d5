// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The cache stays under its caps, here set low so that they are soon met. */
#include "many_buffers.h"

ON_BOTH_LINKS(caps);

struct load {
	uint64_t count, len;
	const char *parameter;
	long cap;
};

static const struct load loads[] = {
	{ 1000, 64, "cache_max_entries", 100 },
	{ 100, 8 * PAGE, "cache_max_mb", 1 },
};

/* On one node, the test alone sets the cap. */
static void move_under_cap(struct peer *peer, bool send)
{
	const struct load *load = &loads[peer->arg];
	bool sets = !send || peer->node;
	long old = sets ? set_parameter(load->parameter, load->cap) : 0;

	peer_sync(peer);
	move_many(peer, send, load->count, load->len);
	if (sets)
		set_parameter(load->parameter, old);
}

static void send_under_cap(struct peer *test)
{
	move_under_cap(test, true);
}

TEST_F(caps, entries)
{
	move_under_cap(START(send_under_cap, 0), false);
}

TEST_F(caps, bytes)
{
	move_under_cap(START(send_under_cap, 1), false);
}

CLUSTER_MAIN
