// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Thread-safe endpoints, and plain ones with a thread each. */
#include <pthread.h>
#include <stdatomic.h>

#include "../harness/test.h"

#define THREADS 4
#define ROUNDS 100

ON_BOTH_LINKS(threads);

static const struct weft_attr thread_safe = { .flags = WEFT_THREAD_SAFE };

struct worker {
	pthread_t thread;
	struct peer peer;
	uint64_t tag;
};

static void start_workers(struct worker *workers, void *(*fn)(void *))
{
	for (int i = 0; i < THREADS; i++) {
		workers[i].tag = i;
		CHECK(!pthread_create(&workers[i].thread, NULL, fn,
				      workers + i));
	}
}

static void join_workers(struct worker *workers)
{
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(workers[i].thread, NULL));
}

static atomic_int completed;

/* Any thread may take any completion; the last one wakes the others. */
static void *stream(void *arg)
{
	struct worker *me = arg;
	struct weft_ep *ep = me->peer.ep;
	struct weft_completion done;
	uint64_t since = now_ms();

	for (int i = 0; completed < 2 * THREADS * ROUNDS; i++) {
		struct weft_msg msg = { .tag = me->tag, .label = i };
		size_t len = i % 10 ? SMALL : 5 * PAGE;

		if (i < ROUNDS) {
			post_recvmsg(&me->peer, len, msg, 0);
			post_numbered(&me->peer, len, me->tag, i);
		}
		if (!weft_wait(ep, &done, 1, i < ROUNDS ? 0 : hang_ms())) {
			check_hang(since, "a completion");
			continue;
		}
		if (done.flags & WEFT_RECV)
			CHECK_EQ(done.data, done.label);
		settle(&done);
		completed++;
		since = now_ms();
	}
	weft_wake(ep);
	return NULL;
}

static void stream_from_threads(struct peer *peer)
{
	struct worker workers[THREADS];

	peer_meet(peer, open_ep(&thread_safe));
	for (int i = 0; i < THREADS; i++)
		workers[i].peer = *peer;
	start_workers(workers, stream);
	join_workers(workers);
	check_quiet(peer->ep);
}

TEST_F(threads, all_post_and_wait_on_one_endpoint)
{
	stream_from_threads(SPAWN(stream_from_threads, 0));
}

static void *await_one(void *ep)
{
	uint64_t since = now_ms();

	finish(ep, 1);
	check_hang(since, "a wake-up");
	return NULL;
}

/* The sleeper holds no lock, and hears of what other threads complete. */
TEST_F(threads, sleeper_gets_the_completion_of_another_threads_call)
{
	struct peer *peer = START_WITH(&thread_safe, stay_idle, 0);
	pthread_t sleeper;

	for (int i = 0; i < 20; i++) {
		ASSERT_EQ(0,
			  pthread_create(&sleeper, NULL, await_one, peer->ep));
		sleep_ms(i);
		post_send(peer, SMALL, 1);
		ASSERT_EQ(0, pthread_join(sleeper, NULL));
	}
}

static void *exchange_often(void *arg)
{
	struct worker *me = arg;

	for (int i = 0; i < 5; i++)
		exchange(&me->peer);
	return NULL;
}

static void endpoint_per_thread(struct peer *peer)
{
	struct worker workers[THREADS];

	for (int i = 0; i < THREADS; i++) {
		workers[i].peer = *peer;
		peer_meet(&workers[i].peer, open_ep(NULL));
	}
	start_workers(workers, exchange_often);
	join_workers(workers);
	peer_sync(peer);
	for (int i = 0; i < THREADS; i++)
		weft_close(workers[i].peer.ep);
}

TEST_F(threads, an_endpoint_each)
{
	endpoint_per_thread(SPAWN(endpoint_per_thread, 0));
}

static void *open_and_post(void *peer)
{
	peer_meet(peer, open_ep(NULL));
	post_send(peer, LARGE, 1);
	return NULL;
}

static void meet_then_recv(struct peer *test)
{
	peer_meet(test, open_ep(NULL));
	peer_sync(test);
	recv_one(test, LARGE, 1);
	exchange(test);
}

TEST_F(threads, endpoint_outlives_the_thread_that_opened_it)
{
	struct peer *peer = SPAWN(meet_then_recv, 0);
	pthread_t opener;

	ASSERT_EQ(0, pthread_create(&opener, NULL, open_and_post, peer));
	ASSERT_EQ(0, pthread_join(opener, NULL));
	peer_sync(peer);
	finish(peer->ep, 1);
	exchange(peer);
}

/* By the send's number.  Closing would cancel one that has not completed. */
static _Atomic bool reaped[10 * THREADS];

static void *open_use_and_close(void *arg)
{
	static _Atomic int sends;
	struct worker *me = arg;
	struct weft_attr attr = {};

	for (int i = 0; i < 10; i++) {
		int number = sends++;
		struct weft_ep *ep;
		struct peer view;

		attr.share_cq = i % 2 ? me->peer.ep : NULL;
		attr.share_rx = i % 2 ? NULL : me->peer.ep;
		ep = open_ep(&attr);
		view = (struct peer){ .ep = ep };
		CHECK_EQ(weft_peer_add(ep, &me->peer.addr, &view.id), 0);
		post_numbered(&view, SMALL, 1, number);
		AWAIT(reaped[number]);
		weft_close(ep);
	}
	return NULL;
}

static void recv_from_all(struct peer *test)
{
	for (int i = 0; i < 10 * THREADS; i++) {
		post_recv_any(test->ep, SMALL, 1);
		finish(test->ep, 1);
	}
	peer_sync(test);
}

TEST_F(threads, endpoints_come_and_go_under_a_sleeper)
{
	struct peer *peer = START_WITH(&thread_safe, recv_from_all, 0);
	struct worker workers[THREADS];

	for (int i = 0; i < THREADS; i++)
		workers[i].peer = *peer;
	start_workers(workers, open_use_and_close);
	for (int i = 0; i < 10 * THREADS; i++)
		reaped[finish(peer->ep, 1).data] = true;
	join_workers(workers);
	peer_sync(peer);
}

CLUSTER_MAIN
