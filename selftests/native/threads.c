// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Threads send verified streams to each other, and sleep when they must wait.
 * A sender's thread does the look-ahead, so it races with the receiver for the
 * match lock as the kernel would.  Built with ASan, and with ThreadSanitizer.
 */
#include <pthread.h>
#include <semaphore.h>

#include "endpoints.h"
#include "kselftest_harness.h"

#define THREADS 4
#define ROUNDS 300
#define WINDOW 4
#define MAX_WORDS (2 * WEFT_INJECT_MAX / 8)

struct transfer {
	uint64_t words[MAX_WORDS];
	struct weft_completion done;
	struct worker *owner;
};

struct worker {
	pthread_t thread;
	struct weft_ep *ep;
	weft_peer_t peers[THREADS];
	int id;
	int pending;
	struct transfer out[THREADS][WINDOW];
	struct transfer in[THREADS][WINDOW];
};

static struct worker workers[THREADS];

static uint64_t seed_of(int from, int to, int round, int slot)
{
	return ((round * WINDOW + slot) * THREADS + from) * THREADS + to;
}

static uint32_t words_of(uint64_t seed)
{
	return draw(&seed, draw(&seed, 3) ? 8 : MAX_WORDS);
}

static void start_round(struct worker *me, int other, int round)
{
	for (int slot = 0; slot < WINDOW; slot++) {
		uint64_t seed = seed_of(me->id, other, round, slot);
		struct transfer *out = &me->out[other][slot];
		struct transfer *in = &me->in[other][slot];
		uint32_t words = words_of(seed);

		for (uint32_t i = 0; i < words; i++)
			out->words[i] = seed << 16 | i;
		in->owner = me;
		out->owner = me;
		CHECK(!weft_recv(me->ep, me->peers[other], in->words,
				 sizeof(in->words), me->id, in));
		CHECK(!weft_send(me->ep, me->peers[other], out->words,
				 8 * words, other, out));
	}
}

static void verify_round(struct worker *me, int other, int round)
{
	for (int slot = 0; slot < WINDOW; slot++) {
		uint64_t seed = seed_of(other, me->id, round, slot);
		struct transfer *in = &me->in[other][slot];

		CHECK_EQ(in->done.len, 8 * words_of(seed));
		for (uint32_t i = 0; i < in->done.len / 8; i++)
			CHECK_EQ(in->words[i], seed << 16 | i);
	}
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static bool has_reaper;

static void take_completion(struct weft_completion done)
{
	struct transfer *transfer = done.context;

	CHECK_EQ(done.status, 0);
	transfer->done = done;
	pthread_mutex_lock(&lock);
	transfer->owner->pending--;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
}

static void finish_round(struct worker *me)
{
	while (!has_reaper && me->pending)
		take_completion(next_completion(me->ep));
	pthread_mutex_lock(&lock);
	while (me->pending)
		pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
}

static void *work(void *arg)
{
	struct worker *me = arg;

	for (int round = 0; round < ROUNDS; round++) {
		me->pending = 2 * THREADS * WINDOW;
		for (int other = 0; other < THREADS; other++)
			start_round(me, other, round);
		finish_round(me);
		for (int other = 0; other < THREADS; other++)
			verify_round(me, other, round);
	}
	return NULL;
}

/* Takes half of what comes to the queue of two workers. */
static void *reap(void *ep)
{
	for (int i = 0; i < ROUNDS * 2 * THREADS * WINDOW; i++)
		take_completion(next_completion(ep));
	return NULL;
}

FIXTURE(threads){};

FIXTURE_VARIANT(threads)
{
	/* Pairs of workers share; then other threads take the completions. */
	bool share_cq;
	bool share_rx;
};

FIXTURE_VARIANT_ADD(threads, own_queues){};
FIXTURE_VARIANT_ADD(threads, shared_queues){ .share_cq = true };
FIXTURE_VARIANT_ADD(threads, shared_contexts){ .share_rx = true };

FIXTURE_SETUP(threads)
{
	has_reaper = variant->share_cq || variant->share_rx;
	for (int i = 0; i < THREADS; i++) {
		struct weft_ep *mate = i % 2 ? workers[i - 1].ep : NULL;
		struct weft_attr attr = {
			.flags = has_reaper ? WEFT_THREAD_SAFE : 0,
			.spin_us = 1,
			.share_cq = variant->share_cq ? mate : NULL,
			.share_rx = variant->share_rx ? mate : NULL,
		};

		workers[i].id = i;
		workers[i].ep = open_on(i / 2, &attr);
	}
	for (int i = 0; i < THREADS; i++)
		for (int j = 0; j < THREADS; j++)
			workers[i].peers[j] = add_peer(workers[i].ep,
						       workers[j].ep);
}

FIXTURE_TEARDOWN(threads)
{
	for (int i = 0; i < THREADS; i++)
		weft_close(workers[i].ep);
	EXPECT_EQ(model_objects(), 0);
}

TEST_F_TIMEOUT(threads, all_to_all, 100)
{
	pthread_t reapers[THREADS];
	uint64_t hits = 0;

	for (int i = 0; i < THREADS; i++) {
		struct worker *worker = &workers[i];

		ASSERT_EQ(pthread_create(&worker->thread, NULL, work, worker),
			  0);
		if (has_reaper)
			CHECK(!pthread_create(&reapers[i], NULL, reap,
					      worker->ep));
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		if (has_reaper)
			pthread_join(reapers[i], NULL);
	}
	for (int i = 0; i < THREADS; i++)
		hits += counter(workers[i].ep, "lookahead.hits");
	EXPECT_GT(hits, 0);
}

static sem_t reaped;

static int reap_one(void *ep, int *fd)
{
	struct weft_completion done;

	if (weft_poll(ep, &done, 1) == 1)
		sem_post(&reaped);
	*fd = weft_fd(ep);
	return weft_arm(ep) ? 0 : -1;
}

TEST(progress_thread_polls_for_the_program)
{
	struct weft_attr attr = { .flags = WEFT_THREAD_SAFE };
	struct weft_ep *from = open_on(0, &attr), *to = open_on(0, &attr);
	weft_peer_t peer = add_peer(from, to);
	int got;

	sem_init(&reaped, 0, 0);
	EXPECT_EQ(weft_progress_start(to, NULL, NULL), -EINVAL);
	ASSERT_EQ(weft_progress_start(to, reap_one, to), 0);
	EXPECT_EQ(weft_progress_start(to, reap_one, to), -EBUSY);
	for (int i = 0; i < ROUNDS; i++) {
		CHECK(!weft_recv(to, WEFT_ANY_PEER, &got, sizeof(got), 0,
				 NULL));
		CHECK(!weft_inject(from, peer, &i, sizeof(i), 0));
		sem_wait(&reaped);
		ASSERT_EQ(got, i);
	}
	weft_close(to);
	weft_close(from);
	EXPECT_EQ(model_objects(), 0);
}

TEST_HARNESS_MAIN
