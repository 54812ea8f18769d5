// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Services by name, on this node and another. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <weft/service.h>

#include "../harness/test.h"
#include "fabric.h"
#include "uapi/weft_service.h"

#define MEMLOCK (8 * MIB)
#define RELOAD \
	"until rmmod weft 2>/dev/null; do sleep 0.05; done; modprobe weft"
#define OTHER_KEY \
	"umask 77; printf %%064d 7 >/tmp/key; weft key load --file /tmp/key"

ON_BOTH_LINKS(service);

static struct weft_service kv_on(int node)
{
	return (struct weft_service){ .host = node ? "node1" : "node0",
				      .name = "kv",
				      .timeout_ms = hang_ms() };
}

static void listen_as_kv(struct peer *peer, uint32_t flags)
{
	peer->ep = open_ep(&(struct weft_attr){ .flags = flags });
	CHECK_EQ(weft_watch_peers(peer->ep, NULL), 0);
	CHECK_EQ(weft_listen(peer->ep, "kv"), 0);
}

static void await_event(struct peer *peer, uint32_t flag, int status)
{
	struct weft_completion done = await_status(peer->ep, status);

	CHECK_EQ(done.flags, flag);
	if (flag == WEFT_PEER_GONE)
		CHECK_EQ(done.peer, peer->id);
	peer->id = done.peer;
}

/* The other side may not go before this one has taken its completions. */
static void talk(struct peer *peer)
{
	exchange(peer);
	peer_sync(peer);
}

static void serve_one(struct peer *peer)
{
	await_event(peer, WEFT_PEER_CAME, 0);
	talk(peer);
}

static void serve(struct peer *test)
{
	listen_as_kv(test, 0);
	serve_one(test);
}

static void call(struct peer *peer, int node)
{
	struct weft_service kv = kv_on(node);

	kv.flags = WEFT_SERVICE_WAIT;
	peer->ep = peer->ep ?: open_ep(NULL);
	CHECK_EQ(weft_resolve_start(peer->ep, &kv, NULL), 0);
	await_event(peer, WEFT_RESOLVED, 0);
	talk(peer);
}

static int lookup_result(struct weft_service what)
{
	struct weft_addr addr;

	return weft_service_address(&what, &addr);
}

TEST_F(service, a_restarted_server_is_found_again)
{
	struct peer *peer = SPAWN(serve, 0);
	struct weft_ep *ep;

	call(peer, variant->node);
	ep = peer->ep;
	ASSERT_EQ(weft_watch_peers(ep, NULL), 0);
	peer_kill(peer);
	await_event(peer, WEFT_PEER_GONE, -ECONNRESET);
	ASSERT_EQ(weft_peer_remove(ep, peer->id), 0);
	EXPECT_EQ(lookup_result(kv_on(variant->node)), -ESRCH);

	SPAWN(serve, 0)->ep = ep;
	call(peer, variant->node);
}

static void call_node0(struct peer *test)
{
	call(test, 0);
}

TEST_F(service, a_dead_client_is_reported)
{
	struct peer *peer = SPAWN(call_node0, 0);

	serve(peer);
	peer_kill(peer);
	await_event(peer, WEFT_PEER_GONE, -ECONNRESET);
	check_quiet(peer->ep);
}

static void listen_for_a_while(struct peer *test)
{
	test->ep = open_ep(NULL);
	peer_park(test);
	CHECK_EQ(weft_listen(test->ep, "kv"), 0);
	CHECK_EQ(weft_listen(test->ep, "second"), -EISCONN);
	peer_park(test);
	CHECK_EQ(weft_unlisten(test->ep), 0);
	peer_park(test);
	CHECK_EQ(weft_listen(test->ep, "kv"), 0);
	weft_close(test->ep);
	test->ep = NULL;
	peer_park(test);
}

TEST_F(service, an_endpoint_is_found_only_while_it_listens)
{
	struct peer *peer = SPAWN(listen_for_a_while, 0);

	for (int step = 0; step < 4; step++) {
		peer_await_parked(peer);
		EXPECT_EQ(lookup_result(kv_on(variant->node)),
			  step == 1 ? 0 : -ESRCH);
		peer_unpark(peer);
	}
}

static void listen_as_user(struct peer *test)
{
	struct weft_ep *second;

	become_user(test->arg, MEMLOCK);
	listen_as_kv(test, 0);
	second = open_ep(&(struct weft_attr){ .flags = WEFT_ANY_USER });
	CHECK_EQ(weft_listen(second, "kv"), -EADDRINUSE);
	peer_write(test, weft_address(test->ep), sizeof(test->addr));
	peer_sync(test);
	weft_close(second);
}

TEST_F(service, each_user_has_names_of_its_own)
{
	struct weft_service kv = kv_on(variant->node);
	struct peer other, *own;
	struct weft_addr addr;

	peer_spawn(&other, variant->node, listen_as_user, OTHER_USER);
	peer_read(&other, &other.addr, sizeof(addr));
	own = SPAWN(listen_as_user, USER);
	peer_read(own, &own->addr, sizeof(addr));

	EXPECT_EQ(lookup_result(kv), -ESRCH);
	kv.flags = WEFT_SERVICE_OWNER;
	kv.owner = OTHER_USER;
	EXPECT_EQ(lookup_result(kv), -ECONNREFUSED);
	become_user(USER, MEMLOCK);
	EXPECT_EQ(lookup_result(kv), -ECONNREFUSED);
	kv.flags = 0;
	ASSERT_EQ(weft_service_address(&kv, &addr), 0);
	EXPECT_EQ(memcmp(&addr, &own->addr, sizeof(addr)), 0);
	peer_sync(own);
	peer_sync(&other);
	peer_join(&other);
}

static void serve_any_user(struct peer *test)
{
	become_user(OTHER_USER, MEMLOCK);
	listen_as_kv(test, WEFT_ANY_USER);
	peer_sync(test);
	serve_one(test);
}

TEST_F(service, other_users_when_both_opt_in)
{
	struct weft_service kv = kv_on(variant->node);
	struct peer *peer = SPAWN(serve_any_user, 0);

	become_user(USER, MEMLOCK);
	peer->ep = open_ep(&(struct weft_attr){ .flags = WEFT_ANY_USER });
	peer_sync(peer);
	EXPECT_EQ(weft_resolve(peer->ep, &kv, &peer->id), -ESRCH);
	kv.flags = WEFT_SERVICE_OWNER;
	kv.owner = OTHER_USER;
	ASSERT_EQ(weft_resolve(peer->ep, &kv, &peer->id), 0);
	talk(peer);
}

static void listen_and_park(struct peer *test)
{
	listen_as_kv(test, 0);
	peer_park(test);
}

/* More than one user may have unanswered, and half of them for no such name. */
TEST_F(service, many_at_once_get_their_own_answers)
{
	struct peer *peer = SPAWN(listen_and_park, 0);
	struct weft_service kv = kv_on(variant->node);

	peer->ep = open_ep(NULL);
	peer_await_parked(peer);
	for (uintptr_t i = 0; i < 100; i++) {
		kv.name = i % 2 ? "none" : "kv";
		ASSERT_EQ(weft_resolve_start(peer->ep, &kv, (void *)(i % 2)),
			  0);
	}
	for (int i = 0; i < 100; i++) {
		struct weft_completion done = await(peer->ep);

		EXPECT_EQ(done.status, done.context ? -ESRCH : 0);
	}
	peer_unpark(peer);
}

TEST(hosts_that_cannot_be_reached)
{
	struct weft_service kv = { .host = "nowhere",
				   .name = "kv",
				   .timeout_ms = 300 };

	EXPECT_EQ(lookup_result(kv), -ENXIO);
	/* The cluster's own network has no such node, and no IPv6. */
	kv.host = "10.0.0.200";
	EXPECT_EQ(lookup_result(kv), -ETIMEDOUT);
	kv.host = "fd00::200";
	EXPECT_EQ(lookup_result(kv), -EHOSTUNREACH);
	kv.host = "localhost";
	EXPECT_EQ(lookup_result(kv), -ESRCH);
}

static int ioctl_result(int fd, unsigned long cmd, void *arg)
{
	return ioctl(fd, cmd, arg) ? -errno : 0;
}

TEST(the_module_checks_its_arguments)
{
	struct weft_setup setup = { .abi = WEFT_ABI_VERSION };
	struct weft_ep *ep = open_ep(NULL);
	struct weft_lookup lookup = {};
	int fd = open("/dev/weft", O_RDWR);
	struct weft_listen listen = { .name = "kv" };
	struct weft_address addr;

	memcpy(&addr, weft_address(ep), sizeof(addr));
	listen.endpoint = addr.id;
	EXPECT_EQ(ioctl_result(fd, WEFT_IOC_LISTEN, &listen), -EBADFD);
	ASSERT_EQ(ioctl_result(fd, WEFT_IOC_SETUP, &setup), 0);
	EXPECT_EQ(ioctl_result(fd, WEFT_IOC_LISTEN, &listen), -ENOENT);
	memset(listen.name, 'x', sizeof(listen.name));
	EXPECT_EQ(ioctl_result(fd, WEFT_IOC_LISTEN, &listen), -EINVAL);

	EXPECT_EQ(ioctl_result(fd, WEFT_IOC_LOOKUP, &lookup), -EINVAL);
	memset(lookup.name, 'x', sizeof(lookup.name));
	EXPECT_EQ(ioctl_result(fd, WEFT_IOC_LOOKUP, &lookup), -EINVAL);
	strcpy(lookup.name, "kv");
	lookup.nr_ips = WEFT_LOOKUP_IPS + 1;
	EXPECT_EQ(ioctl_result(fd, WEFT_IOC_LOOKUP, &lookup), -EINVAL);

	/* A container's library cannot tell that this is the node's address. */
	ASSERT_EQ(weft_listen(ep, "kv"), 0);
	lookup.nr_ips = 1;
	memcpy(lookup.ips[0], rail(0).ip, sizeof(lookup.ips[0]));
	EXPECT_EQ(ioctl_result(fd, WEFT_IOC_LOOKUP, &lookup), 0);
	EXPECT_EQ(memcmp(&lookup.address, &addr, sizeof(addr)), 0);
	close(fd);
	weft_close(ep);
}

FIXTURE(node)
{
	struct peer peer;
};

FIXTURE_SETUP(node)
{
	NEED_NODE(1);
}

FIXTURE_TEARDOWN(node)
{
	weft_close(self->peer.ep);
	restore_node();
}

static void ignore_signal(int sig)
{
}

TEST_F(node, only_the_right_key_resolves)
{
	struct itimerval often = { { 0, 5000 }, { 0, 5000 } };
	struct sigaction action = { .sa_handler = ignore_signal };
	struct peer *peer = &self->peer;

	peer_spawn(peer, 1, listen_and_park, 0);
	peer_await_parked(peer);
	shell(RELOAD);
	EXPECT_EQ(lookup_result(kv_on(1)), -ENOKEY);
	shell(OTHER_KEY);
	EXPECT_EQ(lookup_result(kv_on(1)), -EKEYREJECTED);
	EXPECT_EQ(counter(NULL, "rdma.sessions"), 0);
	shell("weft key load");

	/* A profiler's signals must not keep the first contact from ending. */
	ASSERT_EQ(sigaction(SIGALRM, &action, NULL), 0);
	ASSERT_EQ(setitimer(ITIMER_REAL, &often, NULL), 0);
	EXPECT_EQ(lookup_result(kv_on(1)), 0);
	ASSERT_EQ(setitimer(ITIMER_REAL, &(struct itimerval){}, NULL), 0);
	EXPECT_EQ(counter(NULL, "rdma.sessions"), 1);
	peer_unpark(peer);
	peer_join(peer);
}

/* Nothing is posted, so only the session's keep-alive can notice. */
TEST_F(node, a_silent_client_is_reported)
{
	struct peer *peer = &self->peer;

	peer_spawn(peer, 1, call_node0, 0);
	serve(peer);
	write_number(TIMEOUT_PARAM, 2);
	for (int i = 0; i < nr_rails(); i++)
		set_loss(i, true);
	await_event(peer, WEFT_PEER_GONE, -ETIMEDOUT);
	check_quiet(peer->ep);
	restore_node();
	peer_join(peer);
}

static void call_twice(struct peer *test)
{
	call_node0(test);
	peer_sync(test);
	call_node0(test);
}

/* The node is cut off first, so that its client keeps a session with it. */
TEST_F(node, a_server_is_found_after_its_node_has_crashed)
{
	struct peer *peer = &self->peer;

	peer_spawn(peer, 1, call_twice, 0);
	serve(peer);
	for (int i = 0; i < nr_rails(); i++)
		set_loss(i, true);
	weft_close(peer->ep);
	peer->ep = NULL;
	shell(RELOAD);
	restore_node();
	peer_sync(peer);
	serve(peer);
	peer_join(peer);
}

CLUSTER_MAIN
