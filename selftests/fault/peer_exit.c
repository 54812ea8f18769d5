// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Peers that close, exit, are killed or are removed. */
#include "../harness/test.h"

ON_BOTH_LINKS(death);

static void exchange_on_cue(struct peer *test)
{
	exchange(test);
	peer_sync(test);
	exchange(test);
}

static void check_both_fail(struct peer *peer, int status)
{
	uint32_t seen = 0;

	for (int i = 0; i < 3; i++) {
		struct weft_completion done = await_status(peer->ep, status);

		CHECK_EQ(done.peer, peer->id);
		seen += done.flags;
	}
	CHECK_EQ(seen, WEFT_SEND + 2 * WEFT_RECV);
}

static void post_both_ways(struct peer *peer)
{
	post_send(peer, LARGE, 1);
	post_recv(peer, SMALL, 2);
	post_recv(peer, LARGE, 3);
}

static void lose_one_of_two(struct peer *peer, void (*end)(struct peer *))
{
	void *wildcard = post_recv_any(peer->ep, SMALL, 2);
	struct peer third;

	peer_start(&third, peer->ep, peer->node, exchange_on_cue, 0);
	exchange(&third);
	exchange(peer);
	post_both_ways(peer);
	end(peer);
	check_both_fail(peer, -ECONNRESET);

	CHECK_EQ(weft_send(peer->ep, peer->id, "", 1, 1, NULL), -ECONNRESET);
	post_recv(peer, SMALL, 2);
	await_status(peer->ep, -ECONNRESET);
	peer_sync(&third);
	exchange(&third);
	CHECK_EQ(weft_cancel(peer->ep, wildcard), 0);
	peer_join(&third);
}

TEST_F(death, killed)
{
	lose_one_of_two(START(exchange, 0), peer_kill);
}

TEST_F(death, closed)
{
	lose_one_of_two(START(exchange, 0), peer_join);
}

TEST_F(death, before_first_contact)
{
	struct peer *peer = START(stay_idle, 0);
	int ret;

	peer_kill(peer);
	post_recv(peer, SMALL, 1);
	await_status(peer->ep, -ECONNRESET);
	ret = weft_send(peer->ep, peer->id, "", 1, 1, NULL);
	ASSERT_EQ(-ECONNRESET, ret);
}

TEST_F(death, sends_that_wait_for_room)
{
	struct peer *peer = START(stay_idle, 0);
	int failed = 0;

	for (int i = 0; i < 100; i++)
		post_send(peer, WEFT_INJECT_MAX, i);
	peer_kill(peer);
	for (int i = 0; i < 100; i++) {
		int status = await(peer->ep).status;

		ASSERT_TRUE(!status || status == -ECONNRESET);
		failed += !!status;
	}
	ASSERT_GT(failed, 0);
}

#define LAST_WORDS 50

static void send_last_words(struct peer *test)
{
	for (int i = 0; i < LAST_WORDS; i++)
		send_one(test, 100, i);
	peer_sync(test);
}

static void hear_last_words(struct peer *peer, void (*end)(struct peer *))
{
	peer_sync(peer);
	end(peer);
	for (int i = LAST_WORDS; i--;)
		recv_one(peer, 100, i);
	post_recv(peer, 100, 0);
	await_status(peer->ep, -ECONNRESET);
}

TEST_F(death, completed_sends_survive_a_close)
{
	hear_last_words(START(send_last_words, 0), peer_join);
}

TEST_F(death, completed_sends_survive_a_kill)
{
	hear_last_words(START(send_last_words, 0), peer_kill);
}

/* A child that holds the descriptor does not keep the endpoint alive. */
static void fork_a_survivor(struct peer *test)
{
	char word;

	exchange(test);
	if (!fork())
		_exit(read(test->line, &word, 1));
	peer_tell(test, 0);
	pause();
}

TEST_F(death, killed_while_its_child_lives)
{
	struct peer *peer = START(fork_a_survivor, 0);
	int line = dup(peer->line);

	exchange(peer);
	peer_hear(peer);
	post_both_ways(peer);
	peer_kill(peer);
	check_both_fail(peer, -ECONNRESET);
	close(line);
}

static void exec_on_cue(struct peer *test)
{
	exchange(test);
	peer_sync(test);
	execl("/vm/busybox", "sleep", "600", NULL);
	fail("exec: %m");
}

TEST_F(death, exec)
{
	struct peer *peer = START(exec_on_cue, 0);

	exchange(peer);
	post_both_ways(peer);
	peer_sync(peer);
	check_both_fail(peer, -ECONNRESET);
	peer_kill(peer);
}

static void see_removal(struct peer *test)
{
	send_one(test, SMALL, 9);
	post_recv(test, SMALL, 9);
	await_status(test->ep, -ECONNRESET);
	peer_sync(test);

	CHECK_EQ(weft_peer_remove(test->ep, test->id), 0);
	peer_meet(test, test->ep);
	exchange(test);
}

TEST_F(death, removed_and_added_again)
{
	struct peer *peer = START(see_removal, 0);
	weft_peer_t id = peer->id;

	await_peek(peer, 9, NULL);
	post_both_ways(peer);
	ASSERT_EQ(0, weft_peer_remove(peer->ep, id));
	check_both_fail(peer, -ECANCELED);
	ASSERT_EQ(0, counter(peer->ep, "unexpected.bytes"));
	ASSERT_EQ(-EINVAL, weft_peer_remove(peer->ep, id));
	ASSERT_EQ(-EINVAL, weft_send(peer->ep, id, "", 1, 1, NULL));
	peer_sync_polling(peer);

	peer_meet(peer, peer->ep);
	ASSERT_EQ(id, peer->id);
	exchange(peer);
}

#define LONG_LEN (16 * MIB)

static void move_until_closed(struct peer *test)
{
	char *buf = map_pages(LONG_LEN);
	int status;

	if (test->arg) {
		memset(buf, 1, LONG_LEN);
		CHECK_EQ(weft_send(test->ep, test->id, buf, LONG_LEN, 1, buf),
			 0);
	} else {
		CHECK_EQ(weft_recv(test->ep, test->id, buf, LONG_LEN, 1, buf),
			 0);
		AWAIT(*buf);
		peer_tell(test, 0);
	}
	status = await(test->ep).status;
	CHECK(!status || status == -ECONNRESET);
	if (!status)
		CHECK(!memchr(buf, 2, LONG_LEN));
	peer_sync(test);
}

TEST_F(death, close_takes_a_receive_buffer_back)
{
	struct peer *peer = START(move_until_closed, true);
	char *buf = map_pages(LONG_LEN);

	ASSERT_EQ(0, weft_recv(peer->ep, peer->id, buf, LONG_LEN, 1, NULL));
	AWAIT(*buf);
	weft_close(peer->ep);
	peer->ep = NULL;
	memset(buf, 0, LONG_LEN);
	peer_sync(peer);
	check_zero(buf, LONG_LEN);
}

TEST_F(death, close_takes_a_send_buffer_back)
{
	struct peer *peer = START(move_until_closed, false);
	char *buf = memset(map_pages(LONG_LEN), 1, LONG_LEN);

	ASSERT_EQ(0, weft_send(peer->ep, peer->id, buf, LONG_LEN, 1, NULL));
	peer_hear(peer);
	weft_close(peer->ep);
	peer->ep = NULL;
	memset(buf, 2, LONG_LEN);
	peer_sync(peer);
}

CLUSTER_MAIN
