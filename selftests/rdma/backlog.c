// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What one user can queue towards a node, and what it leaves behind. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <weft/uring.h>

#include "../harness/cgroup.h"
#include "../harness/test.h"
#include "fabric.h"

#define SESSIONS_FILE "/sys/kernel/debug/weft/sessions"
#define BUDGET_FILE "/sys/kernel/debug/weft/user_budget"
#define GROUP "weft-backlog"

#define BUDGET (2 * MIB)
#define SENDERS 64
#define EACH 7
#define LEN 8000
#define FLOOD_TAG 1
#define OTHER_TAG 2
/* Packets that a connection may have on their way, each with one message. */
#define IN_FLIGHT 64

FIXTURE(backlog)
{
	char budget[32];
};

FIXTURE_SETUP(backlog)
{
	NEED_NODE(1);
	allow_lanes(false);
	sprintf(self->budget, "%ld", read_number(BUDGET_FILE, ""));
}

FIXTURE_TEARDOWN(backlog)
{
	write_text(BUDGET_FILE, self->budget);
	restore_node();
}

/* Bytes that wait in all sessions on behalf of @uid. */
static long held_by(uid_t uid)
{
	FILE *sessions = fopen(SESSIONS_FILE, "re");
	long bytes, sum = 0;
	char line[256];
	uid_t user;

	CHECK(sessions);
	while (fgets(line, sizeof(line), sessions))
		if (sscanf(line, " user %u holds %ld", &user, &bytes) == 2 &&
		    user == uid)
			sum += bytes;
	fclose(sessions);
	return sum;
}

static void set_silence(bool silent)
{
	for (int n = 0; n < nr_rails(); n++)
		set_loss(n, silent);
}

static struct peer *open_towards(const struct weft_addr *addr,
				 const struct weft_attr *attr)
{
	struct peer *view = calloc(1, sizeof(*view));

	view->ep = open_ep(attr);
	CHECK_EQ(weft_peer_add(view->ep, addr, &view->id), 0);
	return view;
}

/* An inject is complete when it returns. */
static void inject(struct peer *view, size_t len, uint64_t tag)
{
	static char bytes[LEN];

	pattern_fill(bytes, len, tag);
	CHECK_EQ(weft_inject(view->ep, view->id, bytes, len, tag), 0);
}

static void close_view(struct peer *view)
{
	weft_close(view->ep);
	free(view);
}

static void send_through_uring(struct peer *view)
{
	static char bytes[LEN];
	struct io_uring_cqe *cqe;
	struct io_uring ring;

	pattern_fill(bytes, LEN, FLOOD_TAG);
	CHECK_EQ(io_uring_queue_init(8, &ring, IORING_SETUP_SQE128), 0);
	for (int i = 0; i < EACH; i++)
		CHECK_EQ(weft_uring_prep_send(io_uring_get_sqe(&ring), view->ep,
					      view->id, bytes, LEN, FLOOD_TAG),
			 0);
	CHECK_EQ(io_uring_submit(&ring), EACH);
	for (int i = 0; i < EACH; i++) {
		while (io_uring_wait_cqe(&ring, &cqe) == -EINTR)
			;
		CHECK_EQ(cqe->res, 0);
		io_uring_cqe_seen(&ring, cqe);
	}
	io_uring_queue_exit(&ring);
}

enum flood {
	FLOOD_RECONNECTS,
	FLOOD_CONNECTED,
	FLOOD_URING,
};

/* Each sender is a new channel, with new credit, that is closed at once. */
static void flood(struct peer *test)
{
	struct weft_attr attr = {};
	struct peer *views[SENDERS] = {};
	struct weft_addr addr;

	become_user(USER, 8 * MIB);
	attr.share_rx = open_ep(NULL);
	peer_read(test, &addr, sizeof(addr));
	for (int i = 0; test->arg != FLOOD_RECONNECTS && i < SENDERS; i++) {
		views[i] = open_towards(&addr, &attr);
		send_one(views[i], SMALL, FLOOD_TAG);
	}
	peer_park(test);
	for (int i = 0; i < SENDERS; i++) {
		struct peer *view = views[i] ?: open_towards(&addr, &attr);

		if (test->arg == FLOOD_URING)
			send_through_uring(view);
		else
			for (int j = 0; j < EACH; j++)
				inject(view, LEN, FLOOD_TAG);
		close_view(view);
	}
	peer_tell(test, 0);
}

/* Tells how many of the flood's long messages came before the other user's. */
static void take_flood(struct peer *test)
{
	struct peer any = { .id = WEFT_ANY_PEER };
	int flooded = 0, ahead = -1;

	peer_meet(test, open_ep(&(struct weft_attr){ .flags = WEFT_ANY_USER }));
	exchange(test);
	any.ep = test->ep;
	while (flooded < SENDERS * EACH || ahead < 0) {
		struct weft_completion done;

		post_recvmsg(&any, LEN, (struct weft_msg){ .ignore = ~0ULL },
			     0);
		done = finish(test->ep, 1);
		if (done.tag == OTHER_TAG)
			ahead = flooded;
		flooded += done.len == LEN;
	}
	peer_tell(test, ahead);
}

static void flood_a_silent_node(enum flood how)
{
	struct peer receiver, flooder;
	char text[32];

	sprintf(text, "%ld", (long)BUDGET);
	write_text(BUDGET_FILE, text);
	peer_spawn(&flooder, 0, flood, how);
	peer_spawn(&receiver, 1, take_flood, 0);
	peer_meet(&receiver, open_ep(NULL));
	exchange(&receiver);
	peer_write(&flooder, &receiver.addr, sizeof(receiver.addr));
	peer_await_parked(&flooder);
	set_silence(true);
	peer_unpark(&flooder);

	AWAIT(held_by(USER) >= BUDGET);
	/* A signal reaches it while it waits, and loses nothing. */
	peer_stop(&flooder);
	peer_continue(&flooder);
	inject(&receiver, SMALL, OTHER_TAG);
	sleep_ms(300);
	CHECK_LE(held_by(USER), BUDGET + 2 * LEN);
	CHECK(!peer_has_told(&flooder));

	set_silence(false);
	peer_hear(&flooder);
	peer_join(&flooder);
	CHECK_LE(peer_hear(&receiver), IN_FLIGHT + 2);
	AWAIT(!held_by(USER));
	peer_join(&receiver);
	weft_close(receiver.ep);
}

TEST_F(backlog, a_reconnect_loop_waits_and_lets_others_pass)
{
	flood_a_silent_node(FLOOD_RECONNECTS);
}

TEST_F(backlog, many_channels_wait_and_let_others_pass)
{
	flood_a_silent_node(FLOOD_CONNECTED);
}

TEST_F(backlog, io_uring_waits_and_lets_others_pass)
{
	flood_a_silent_node(FLOOD_URING);
}

static void close_when_told(struct peer *test)
{
	await_peek(test, OTHER_TAG, NULL);
	weft_close(test->ep);
	test->ep = NULL;
}

/* More than the completion handler ends by itself. */
#define LARGE_SENDS 700

TEST_F(backlog, all_rendezvous_end_with_their_peer)
{
	static char bytes[2 * LEN];
	struct peer peer;

	peer_start(&peer, open_ep(NULL), 1, close_when_told, 0);
	for (int i = 1; i <= LARGE_SENDS; i++)
		CHECK_EQ(weft_send(peer.ep, peer.id, bytes, sizeof(bytes),
				   i == LARGE_SENDS ? OTHER_TAG : FLOOD_TAG,
				   NULL),
			 0);
	for (int i = 0; i < LARGE_SENDS; i++)
		await_status(peer.ep, -ECONNRESET);
	peer_join(&peer);
	weft_close(peer.ep);
}

#define VISITS 60

/* An endpoint's address on a node that has no session and hears nothing. */
static struct weft_addr silent_address(struct peer *peer)
{
	struct weft_address addr;
	struct weft_addr result;

	memcpy(&addr, &peer->addr, sizeof(addr));
	addr.node++;
	memcpy(&result, &addr, sizeof(result));
	set_silence(true);
	return result;
}

static void visit(const struct weft_addr *addr)
{
	struct peer *view = open_towards(addr, NULL);

	inject(view, SMALL, 0);
	close_view(view);
}

static void visit_often(struct peer *test)
{
	struct weft_addr addr;

	peer_read(test, &addr, sizeof(addr));
	become_user(USER, 8 * MIB);
	for (int i = 0; i < VISITS; i++)
		visit(&addr);
	peer_sync(test);
}

TEST_F(backlog, closed_endpoints_leave_only_their_ids)
{
	struct peer remote, visitor;
	struct weft_addr addr;

	peer_spawn(&visitor, 0, visit_often, 0);
	peer_start(&remote, open_ep(NULL), 1, stay_idle, 0);
	write_text(TIMEOUT_PARAM, "3600");
	cgroup_create(GROUP);
	cgroup_join(GROUP, visitor.pid);
	addr = silent_address(&remote);
	peer_write(&visitor, &addr, sizeof(addr));
	peer_sync(&visitor);
	peer_join(&visitor);

	/* An endpoint takes a third of a MiB. */
	AWAIT(cgroup_number(GROUP, "memory.current", "") < 4 * MIB);
	EXPECT_GT(held_by(USER), 0);
	EXPECT_LT(held_by(USER), VISITS * KIB);
	cgroup_destroy(GROUP);
	write_text(TIMEOUT_PARAM, "2");
	AWAIT(!held_by(USER));
	set_silence(false);
	peer_join(&remote);
	weft_close(remote.ep);
}

TEST_F(backlog, new_channels_do_not_put_off_the_time_out)
{
	struct weft_completion done;
	uint64_t since = now_ms();
	struct peer remote, *first;
	struct weft_addr addr;

	peer_start(&remote, open_ep(NULL), 1, stay_idle, 0);
	addr = silent_address(&remote);
	first = open_towards(&addr, NULL);
	post_send(first, SMALL, 0);
	write_text(TIMEOUT_PARAM, "2");
	while (!weft_wait(first->ep, &done, 1, 100)) {
		struct peer *view = open_towards(&addr, NULL);

		/* The session may fail at any moment, and this with it. */
		weft_inject(view->ep, view->id, "", 0, 0);
		close_view(view);
		check_hang(since, "the time-out");
	}
	EXPECT_EQ(done.status, -ETIMEDOUT);
	AWAIT(!held_by(0));
	set_silence(false);
	close_view(first);
	peer_join(&remote);
	weft_close(remote.ep);
}

CLUSTER_MAIN
