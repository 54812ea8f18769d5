// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Without the module, the rights or the key, the error says what to do. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "../harness/raw.h"
#include "../harness/test.h"

FIXTURE(module){};

FIXTURE_SETUP(module)
{
}

/* In the parent, which is still root and holds no endpoint. */
FIXTURE_TEARDOWN_PARENT(module)
{
	unload_module();
	load_module(true);
}

static void check_advice(int result, int error, const char *words)
{
	CHECK_EQ(result, error);
	if (!strstr(weft_strerror(error), words))
		fail("'%s' lacks '%s'", weft_strerror(error), words);
}

TEST_F(module, not_loaded)
{
	struct weft_ep *ep;
	uint64_t value;

	unload_module();
	check_advice(weft_open(&ep, NULL), -ENODEV, "modprobe weft");
	EXPECT_EQ(-ENODEV, weft_counter(NULL, "doorbells", &value));
}

TEST_F(module, no_rights)
{
	struct weft_ep *ep;

	EXPECT_EQ(0, chmod("/dev/weft", 0600));
	become_user(USER, MIB);
	check_advice(weft_open(&ep, NULL), -EACCES, "/dev/weft");
}

static void find_no_route(struct peer *test)
{
	check_advice(send_result(test), -EHOSTUNREACH, "key");
}

TEST_F(module, no_key)
{
	struct peer local, remote;
	struct weft_ep *ep;

	unload_module();
	load_module(false);
	EXPECT_FALSE(node_info().flags & WEFT_NODE_HAS_KEY);
	ep = open_ep(NULL);
	peer_start(&local, ep, 0, exchange, 0);
	exchange(&local);
	peer_join(&local);

	NEED_NODE(1);
	peer_start(&remote, ep, 1, find_no_route, 0);
	check_advice(send_result(&remote), -ENOKEY, "weft key");
	peer_join(&remote);
}

TEST_F(module, stays_while_in_use)
{
	struct weft_ep *ep = open_ep(NULL);
	struct peer me;

	EXPECT_EQ(-1, syscall(SYS_delete_module, "weft", O_NONBLOCK));
	EXPECT_EQ(EWOULDBLOCK, errno);
	view_ep(&me, ep, ep);
	exchange(&me);
	weft_close(ep);
	unload_module();
}

static void outlive_a_reload(struct peer *test)
{
	struct peer old = *test;

	exchange(test);
	peer_meet(test, test->ep);
	exchange(test);
	CHECK_EQ(send_result(&old), -ECONNRESET);
}

TEST_F(module, remote_peer_outlives_a_reload)
{
	struct peer peer;

	NEED_NODE(1);
	peer_start(&peer, open_ep(NULL), 1, outlive_a_reload, 0);
	exchange(&peer);
	weft_close(peer.ep);
	unload_module();
	load_module(true);
	peer_meet(&peer, open_ep(NULL));
	exchange(&peer);
	peer_join(&peer);
}

CLUSTER_MAIN
