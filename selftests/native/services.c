// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Services by name and peer events, on the model. */
#include <poll.h>
#include <unistd.h>
#include <weft/service.h>

#include "endpoints.h"
#include "kselftest_harness.h"
#include "lib/core/chan_backlog.h"
#include "selftests/harness/operations.h"
#include "selftests/harness/variants.h"
#include "uapi/weft_service.h"

static char watch, request;

/* The client is on node 0, which is also where this thread resolves from. */
FIXTURE(service)
{
	struct weft_ep *server;
	struct weft_ep *client;
	struct weft_service kv;
};

LOCAL_AND_REMOTE(service);

static struct weft_ep *open_server(int node)
{
	struct weft_ep *ep = open_on(node, NULL);

	CHECK_EQ(weft_watch_peers(ep, &watch), 0);
	CHECK_EQ(weft_listen(ep, "kv"), 0);
	model_set_node(0);
	return ep;
}

FIXTURE_SETUP(service)
{
	self->server = open_server(variant->node);
	self->client = open_on(0, NULL);
	self->kv = (struct weft_service){ .host = variant->node ? "node1" :
								  NULL,
					  .name = "kv" };
}

/* A cancelled request's thread ends after its pause. */
FIXTURE_TEARDOWN(service)
{
	weft_close(self->client);
	weft_close(self->server);
	for (int ms = 0; model_objects() && ms < HANG_MS; ms++)
		usleep(1000);
	EXPECT_EQ(model_objects(), 0);
}

static weft_peer_t resolve(struct weft_ep *ep, const struct weft_service *what)
{
	weft_peer_t peer;

	CHECK_EQ(weft_resolve(ep, what, &peer), 0);
	return peer;
}

static weft_peer_t expect(struct weft_ep *ep, uint32_t flags, int status)
{
	struct weft_completion done = next_completion(ep);

	CHECK_EQ(done.flags, flags);
	CHECK_EQ(done.status, status);
	if (flags & (WEFT_PEER_CAME | WEFT_PEER_GONE))
		CHECK(done.context == &watch);
	if (flags & WEFT_RESOLVED)
		CHECK(done.context == &request &&
		      !!status == (done.peer == WEFT_ANY_PEER));
	return done.peer;
}

static void expect_nothing(struct weft_ep *ep)
{
	struct weft_completion done;

	CHECK_EQ(weft_poll(ep, &done, 1), 0);
}

static void check_is(struct weft_ep *ep, weft_peer_t peer, struct weft_ep *who)
{
	struct weft_addr addr;

	CHECK_EQ(weft_peer_address(ep, peer, &addr), 0);
	CHECK_EQ(memcmp(&addr, weft_address(who), sizeof(addr)), 0);
}

TEST_F(service, each_then_knows_the_other)
{
	weft_peer_t server = resolve(self->client, &self->kv), client;
	char word[8] = "";

	check_is(self->client, server, self->server);
	ASSERT_EQ(weft_recv(self->server, WEFT_ANY_PEER, word, 8, 0, NULL), 0);
	ASSERT_EQ(weft_inject(self->client, server, "get", 4, 0), 0);
	client = expect(self->server, WEFT_PEER_CAME, 0);
	check_is(self->server, client, self->client);
	EXPECT_EQ(expect(self->server, WEFT_RECV, 0), client);
	EXPECT_STREQ(word, "get");

	ASSERT_EQ(weft_inject(self->server, client, "value", 6, 0), 0);
	ASSERT_EQ(weft_recv(self->client, server, word, 8, 0, NULL), 0);
	expect(self->client, WEFT_RECV, 0);
	EXPECT_STREQ(word, "value");

	EXPECT_EQ(resolve(self->client, &self->kv), server);
	expect_nothing(self->server);
}

TEST_F(service, a_name_has_one_endpoint_on_its_node)
{
	struct weft_ep *rival = open_on(variant->node, NULL);
	struct weft_ep *elsewhere = open_server(2);
	struct weft_addr addr;

	EXPECT_EQ(weft_listen(rival, "kv"), -EADDRINUSE);
	EXPECT_EQ(weft_listen(self->server, "other"), -EISCONN);
	ASSERT_EQ(weft_unlisten(self->server), 0);
	EXPECT_EQ(weft_service_address(&self->kv, &addr), -ESRCH);
	ASSERT_EQ(weft_listen(rival, "kv"), 0);
	check_is(self->client, resolve(self->client, &self->kv), rival);
	weft_close(rival);
	EXPECT_EQ(weft_service_address(&self->kv, &addr), -ESRCH);
	weft_close(elsewhere);
}

static void check_fails(struct weft_ep *ep, struct weft_service what, int err,
			const char *words)
{
	weft_peer_t peer;
	int started;

	CHECK_EQ(weft_resolve(ep, &what, &peer), err);
	CHECK(strstr(weft_error_detail(), words));
	started = weft_resolve_start(ep, &what, &request);
	if (started)
		CHECK_EQ(started, err);
	else
		expect(ep, WEFT_RESOLVED, err);
}

TEST_F(service, errors_name_their_cause)
{
	char name[WEFT_NAME_MAX + 2] = "";
	const char *host = self->kv.host;
	struct weft_ep *ep = self->client;

	memset(name, 'x', WEFT_NAME_MAX + 1);
	check_fails(ep,
		    (struct weft_service){ .host = "nowhere", .name = "kv" },
		    -ENXIO, "no such host as 'nowhere'");
	check_fails(ep, (struct weft_service){ .host = host, .name = "k" },
		    -ESRCH, "'k'");
	check_fails(ep,
		    (struct weft_service){ .host = host,
					   .name = "k",
					   .flags = WEFT_SERVICE_WAIT,
					   .timeout_ms = 20 },
		    -ESRCH, "nothing listens");
	check_fails(ep,
		    (struct weft_service){ .host = host,
					   .name = "kv",
					   .flags = WEFT_SERVICE_OWNER,
					   .owner = geteuid() + 1 },
		    -ECONNREFUSED, "WEFT_ANY_USER");
	check_fails(ep, (struct weft_service){ .host = host, .name = name },
		    -EINVAL, "127");
	check_fails(ep, (struct weft_service){ .host = host }, -EINVAL, "127");
	check_fails(ep, (struct weft_service){ .host = "", .name = "kv" },
		    -EINVAL, "host");
	check_fails(ep,
		    (struct weft_service){
			    .host = host, .name = "kv", .flags = 4 },
		    -EINVAL, "flags");
	EXPECT_EQ(weft_listen(ep, name), -EINVAL);
	EXPECT_EQ(weft_listen(ep, ""), -EINVAL);
	EXPECT_EQ(weft_listen(ep, name + 1), 0);
	resolve(ep, &(struct weft_service){ .host = "localhost",
					    .name = name + 1 });
	expect_nothing(self->server);
}

/* The client sleeps on the descriptor, as an event loop does. */
TEST_F(service, a_restarted_server_is_found_again)
{
	struct pollfd pfd = { weft_fd(self->client), POLLIN, 0 };
	struct weft_ep *old = self->server;
	weft_peer_t peer;

	ASSERT_EQ(weft_watch_peers(self->client, &watch), 0);
	peer = resolve(self->client, &self->kv);
	model_kill(weft_address(old));
	EXPECT_EQ(expect(self->client, WEFT_PEER_GONE, -ECONNRESET), peer);
	ASSERT_EQ(weft_peer_remove(self->client, peer), 0);

	self->kv.flags = WEFT_SERVICE_WAIT;
	ASSERT_EQ(weft_resolve_start(self->client, &self->kv, &request), 0);
	expect_nothing(self->client);
	ASSERT_EQ(weft_arm(self->client), 0);
	self->server = open_server(variant->node);
	ASSERT_EQ(poll(&pfd, 1, HANG_MS), 1);
	check_is(self->client, expect(self->client, WEFT_RESOLVED, 0),
		 self->server);
	check_is(self->server, expect(self->server, WEFT_PEER_CAME, 0),
		 self->client);
	weft_close(old);
}

TEST_F(service, cancelling_and_closing_end_a_search)
{
	struct weft_ep *other =
		open_on(0, &(struct weft_attr){ .share_cq = self->client });
	struct weft_service never = { .host = self->kv.host,
				      .name = "never",
				      .flags = WEFT_SERVICE_WAIT,
				      .timeout_ms = -1 };

	ASSERT_EQ(weft_resolve_start(self->client, &never, &request), 0);
	ASSERT_EQ(weft_resolve_start(other, &never, &request), 0);
	EXPECT_EQ(weft_cancel(self->client, &request), 0);
	expect(self->client, WEFT_RESOLVED, -ECANCELED);
	EXPECT_EQ(weft_cancel(self->client, &request), -ENOENT);
	weft_close(other);
	expect(self->client, WEFT_RESOLVED, -ECANCELED);
	expect_nothing(self->client);
}

TEST_F(service, a_dead_client_leaves_its_messages)
{
	weft_peer_t server = resolve(self->client, &self->kv), client;

	client = expect(self->server, WEFT_PEER_CAME, 0);
	ASSERT_EQ(weft_recv(self->server, client, NULL, 0, 1, NULL), 0);
	ASSERT_EQ(weft_inject(self->client, server, "", 0, 2), 0);
	model_kill(weft_address(self->client));
	expect(self->server, WEFT_RECV, -ECONNRESET);
	EXPECT_EQ(expect(self->server, WEFT_PEER_GONE, -ECONNRESET), client);
	ASSERT_EQ(weft_recv(self->server, client, NULL, 0, 2, NULL), 0);
	expect(self->server, WEFT_RECV, 0);
	expect_nothing(self->server);
}

TEST_F(service, clients_that_are_removed_leave_nothing)
{
	for (int i = 0; i < 40; i++) {
		struct weft_ep *client = open_on(0, NULL);

		resolve(client, &self->kv);
		weft_close(client);
		EXPECT_EQ(expect(self->server, WEFT_PEER_CAME, 0), 0);
		if (i % 2)
			expect(self->server, WEFT_PEER_GONE, -ECONNRESET);
		ASSERT_EQ(weft_peer_remove(self->server, 0), 0);
		expect_nothing(self->server);
	}
}

TEST_F(service, with_no_watch_only_clients_that_send_are_kept)
{
	struct weft_ep *server = open_on(variant->node, NULL);
	struct weft_addr addr;

	ASSERT_EQ(weft_listen(server, "quiet"), 0);
	self->kv.name = "quiet";
	for (int i = 0; i < 10; i++) {
		struct weft_ep *client = open_on(0, NULL);
		weft_peer_t peer = resolve(client, &self->kv);

		if (i == 9)
			ASSERT_EQ(weft_inject(client, peer, "", 0, 0), 0);
		expect_nothing(server);
		check_is(server, 0, client);
		weft_close(client);
		expect_nothing(server);
		EXPECT_EQ(weft_peer_address(server, 0, &addr),
			  i == 9 ? 0 : -EINVAL);
	}
	weft_close(server);
}

TEST_F(service, added_peers_are_watched_with_no_receive)
{
	struct weft_ep *later = open_on(variant->node, NULL);
	struct weft_addr dead = *weft_address(later);
	weft_peer_t first = add_peer(self->client, self->server), second;

	ASSERT_EQ(weft_watch_peers(self->client, &watch), 0);
	second = add_peer(self->client, later);
	expect_nothing(self->client);
	weft_close(later);
	EXPECT_EQ(expect(self->client, WEFT_PEER_GONE, -ECONNRESET), second);
	ASSERT_EQ(weft_watch_peers(self->client, &watch), 0);
	expect_nothing(self->client);
	ASSERT_EQ(weft_peer_add(self->client, &dead, &second), 0);
	EXPECT_EQ(expect(self->client, WEFT_PEER_GONE, -ECONNRESET), second);
	model_kill(weft_address(self->server));
	EXPECT_EQ(expect(self->client, WEFT_PEER_GONE, -ECONNRESET), first);
	expect_nothing(self->client);
}

TEST_F(service, a_watch_outlives_the_endpoint_that_connected)
{
	struct weft_ep *other =
		open_on(0, &(struct weft_attr){ .share_rx = self->client });
	weft_peer_t peer = add_peer(other, self->server);

	ASSERT_EQ(weft_watch_peers(other, &watch), 0);
	weft_close(other);
	expect_nothing(self->client);
	model_kill(weft_address(self->server));
	EXPECT_EQ(expect(self->client, WEFT_PEER_GONE, -ECONNRESET), peer);
}

TEST_F(service, a_sender_that_has_not_resolved_gives_no_address)
{
	struct weft_addr addr;
	weft_peer_t peer;

	ASSERT_EQ(weft_service_address(&self->kv, &addr), 0);
	expect_nothing(self->server);
	ASSERT_EQ(weft_peer_add(self->client, &addr, &peer), 0);
	ASSERT_EQ(weft_inject(self->client, peer, "", 0, 0), 0);
	peer = expect(self->server, WEFT_PEER_CAME, 0);
	EXPECT_EQ(weft_peer_address(self->server, peer, &addr), -EDESTADDRREQ);
	EXPECT_EQ(weft_peer_address(self->server, 9, &addr), -EINVAL);
}

TEST_F(service, an_introduction_cannot_name_another_endpoint)
{
	weft_peer_t peer = add_peer(self->client, self->server);
	struct weft_envelope env = { WEFT_TAG_INTRODUCTION, 0,
				     sizeof(struct weft_addr),
				     WEFT_SPACE_STREAM };
	struct iovec iov = { (void *)weft_address(self->server), env.len };
	struct weft_chan *chan;
	struct weft_addr addr;

	ASSERT_EQ(weft_chan_to(self->client, peer, &chan), 0);
	ASSERT_EQ(chan->link->ops->send(chan, &env, &iov, 1, true), 0);
	expect_nothing(self->client);
	peer = expect(self->server, WEFT_PEER_CAME, 0);
	expect(self->server, WEFT_PEER_GONE, -EBADMSG);
	EXPECT_EQ(weft_peer_address(self->server, peer, &addr), -EDESTADDRREQ);
}

TEST_F(service, no_event_is_lost_for_want_of_operations)
{
	uint32_t count;

	ASSERT_EQ(weft_recv(self->server, WEFT_ANY_PEER, NULL, 0, 1, NULL), 0);
	use_up_operations(self->server, WEFT_ANY_PEER, 1, &count);
	resolve(self->client, &self->kv);
	model_kill(weft_address(self->client));
	expect_nothing(self->server);
	EXPECT_EQ(weft_arm(self->server), 0);
	restore_operations(self->server, count);
	expect(self->server, WEFT_PEER_CAME, 0);
	expect(self->server, WEFT_PEER_GONE, -ECONNRESET);
}

TEST_HARNESS_MAIN
