/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All that a guest test needs.  Include it once, in the file with the tests. */
#ifndef HARNESS_TEST_H
#define HARNESS_TEST_H

#include <kselftest_harness.h>

#include "check.h"
#include "message.h"
#include "module.h"
#include "process.h"
#include "seed.h"
#include "variants.h"

/* A backstop: every wait has its own limit, which says what hung. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

/* In place of TEST_HARNESS_MAIN, in a program that has peers on other nodes. */
#define CLUSTER_MAIN                                 \
	int main(int argc, char **argv)              \
	{                                            \
		peers_init(argc, argv);              \
		return test_harness_run(argc, argv); \
	}

/* Says whether this is make test-full, which has time for slow cases. */
static inline bool is_full_run(void)
{
	return getenv("WEFT_TEST_FULL");
}

#define LEAVE_TO_FULL_RUN_IF(slow)                                            \
	do {                                                                  \
		if ((slow) && !is_full_run())                                 \
			SKIP(return,                                          \
				   "it is slow, and left to make test-full"); \
	} while (0)

#define NEED_NODE(node)                                                    \
	do {                                                               \
		if ((node) >= nr_nodes())                                  \
			SKIP(return, "the cluster has no node%d", (node)); \
	} while (0)

/*
 * A fixture whose tests run once on each link.  @self holds a peer, for
 * START() or SPAWN() to fill in.  Afterwards the peer is joined, unless it has
 * been already, and the endpoint is closed.
 */
#define ON_BOTH_LINKS(name)                                  \
	FIXTURE(name)                                        \
	{                                                    \
		struct peer peer;                            \
	};                                                   \
	LOCAL_AND_REMOTE(name);                              \
	FIXTURE_SETUP(name)                                  \
	{                                                    \
		NEED_NODE(variant->node);                    \
	}                                                    \
	FIXTURE_TEARDOWN(name)                               \
	{                                                    \
		if (self->peer.pid && !_metadata->exit_code) \
			peer_join(&self->peer);              \
		weft_close(self->peer.ep);                   \
	}                                                    \
	struct name##_needs_a_semicolon

/* Each returns the fixture's peer.  See peer_start() and peer_spawn(). */
#define START_WITH(attr, fn, arg)                                        \
	(peer_start(&self->peer, open_ep(attr), variant->node, fn, arg), \
	 &self->peer)
#define START(fn, arg) START_WITH(NULL, fn, arg)
#define SPAWN(fn, arg) \
	(peer_spawn(&self->peer, variant->node, fn, arg), &self->peer)

#endif /* HARNESS_TEST_H */
