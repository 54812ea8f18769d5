// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft_try_send() and weft_try_recv(), which act at once or do nothing. */
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <weft/pack.h>

#include "endpoints.h"
#include "kselftest_harness.h"

#define MEDIUM 40001
#define LARGE (1 << 20)
#define NR_THREADS 3
#define PER_THREAD 5000

static char out[LARGE], in[LARGE];

/* Each is the other's peer 0. */
FIXTURE(try)
{
	struct weft_packer packer;
	size_t packed;
	struct weft_ep *a;
	struct weft_ep *b;
};

FIXTURE_SETUP(try)
{
	uint64_t seed = 1;

	for (int i = 0; i < LARGE; i++)
		out[i] = 1 + draw(&seed, 255);
	self->a = open_on(0, NULL);
	self->b = open_on(0, NULL);
	check_path(self->a, self->b);
}

FIXTURE_TEARDOWN(try)
{
	weft_close(self->a);
	weft_close(self->b);
	EXPECT_EQ(model_objects(), 0);
}

static void post_send(struct weft_ep *ep, size_t len, uint32_t flags)
{
	struct weft_msg msg = { &(struct iovec){ out, len }, 1, .tag = 1 };

	CHECK_EQ(weft_sendmsg(ep, &msg, flags), 0);
}

static struct weft_completion recv_by_post(struct weft_ep *ep, size_t room,
					   uint64_t tag)
{
	CHECK_EQ(weft_recv(ep, 0, in, room, tag, NULL), 0);
	return next_completion(ep);
}

/* As a layer above would: the next message with tag 1 must have @len bytes. */
static void recv_either_way(struct weft_ep *ep, size_t len)
{
	ssize_t got;

	memset(in, 0, len);
	got = weft_try_recv(ep, 0, in, LARGE, 1);
	CHECK_EQ(got < 0 ? recv_by_post(ep, LARGE, 1).len : got, len);
	CHECK(!memcmp(in, out, len));
}

TEST_F(try, small_messages_need_no_completion)
{
	struct weft_completion done;

	EXPECT_EQ(weft_try_recv(self->b, 0, in, 8, 1), -EAGAIN);
	for (int len = 0; len <= WEFT_INJECT_MAX; len += len < 80 ? 1 : 169) {
		memset(in, 0, len + 1);
		ASSERT_EQ(weft_try_send(self->a, 0, out, len, 1, 0), 0);
		ASSERT_EQ(weft_try_recv(self->b, 0, in, LARGE, 1), len);
		ASSERT_TRUE(!memcmp(in, out, len) && !in[len]);
	}
	EXPECT_EQ(weft_poll(self->a, &done, 1), 0);
	EXPECT_EQ(weft_poll(self->b, &done, 1), 0);
}

TEST_F(try, a_posted_receive_comes_first_and_gets_the_data)
{
	struct weft_completion done;

	ASSERT_EQ(weft_recv(self->b, WEFT_ANY_PEER, in, 8, 1, NULL), 0);
	ASSERT_EQ(weft_try_send(self->a, 0, out, 3, 1, 77), 0);
	ASSERT_EQ(weft_try_send(self->a, 0, out, 4, 1, 78), 0);
	EXPECT_EQ(weft_try_recv(self->b, 0, in, 8, 1), -ENOMSG);
	done = next_completion(self->b);
	EXPECT_TRUE(done.len == 3 && done.data == 77 && done.flags & WEFT_DATA);
	recv_either_way(self->b, 4);
}

TEST_F(try, an_unexpected_message_comes_first)
{
	ASSERT_EQ(weft_try_send(self->a, 0, out, 3, 1, 0), 0);
	ASSERT_EQ(weft_poll(self->b, NULL, 0), 0);
	ASSERT_EQ(weft_try_send(self->a, 0, out, 4, 1, 0), 0);
	recv_either_way(self->b, 3);
	recv_either_way(self->b, 4);
}

TEST_F(try, nothing_overtakes_a_longer_or_synchronous_message)
{
	static const size_t sizes[] = { 5, MEDIUM, LARGE };
	static const uint32_t flags[] = { 0, WEFT_BUFFERED, WEFT_DELIVERY };

	for (int i = 0; i < ARRAY_SIZE(sizes) * ARRAY_SIZE(flags); i++) {
		size_t len = sizes[i / ARRAY_SIZE(flags)];

		post_send(self->a, len, flags[i % ARRAY_SIZE(flags)]);
		ASSERT_EQ(weft_try_send(self->a, 0, out, 4, 1, 0), 0);
		recv_either_way(self->b, len);
		recv_either_way(self->b, 4);
		ASSERT_EQ(next_completion(self->a).status, 0);
	}
	EXPECT_EQ(weft_try_send(self->a, 0, out, LARGE, 1, 0), -EAGAIN);
}

TEST_F(try, nothing_overtakes_a_send_that_waits_for_room)
{
	int sent = 0;

	while (!weft_try_send(self->a, 0, out, 1000, 1, 0))
		sent++;
	ASSERT_GT(sent, 0);
	post_send(self->a, 1001, 0);
	while (sent--)
		ASSERT_EQ(weft_try_recv(self->b, 0, in, LARGE, 1), 1000);
	EXPECT_EQ(weft_try_send(self->a, 0, out, 4, 1, 0), -EAGAIN);
	ASSERT_EQ(next_completion(self->a).status, 0);
	ASSERT_EQ(weft_try_send(self->a, 0, out, 4, 1, 0), 0);
	recv_either_way(self->b, 1001);
	recv_either_way(self->b, 4);
}

/* A packer must not call weft, but the other endpoint shares nothing. */
static ssize_t pack_and_try_recv(struct weft_packer *packer, void *to,
				 size_t max)
{
	FIXTURE_DATA(try) *self = (void *)packer;

	CHECK(weft_try_recv(self->b, 0, in, LARGE, 1) < 0);
	memcpy(to, out + self->packed, max);
	self->packed += max;
	return max;
}

TEST_F(try, half_a_message_is_not_received)
{
	self->packer = (struct weft_packer){ pack_and_try_recv, NULL, MEDIUM };
	ASSERT_EQ(weft_send_packed(self->a, &(struct weft_msg){ .tag = 1 },
				   &self->packer, WEFT_BUFFERED),
		  0);
	recv_either_way(self->b, MEDIUM);
}

TEST_F(try, a_message_that_does_not_fit_or_match_stays)
{
	struct weft_msg untagged = { &(struct iovec){ out, 8 }, 1, .tag = 0 };

	memset(in, 0, 9);
	ASSERT_EQ(weft_try_send(self->a, 0, out, 9, 1, 0), 0);
	EXPECT_EQ(weft_try_recv(self->b, 0, in, 8, 1), -ENOMSG);
	EXPECT_EQ(weft_try_recv(self->b, 0, in, 9, 2), -ENOMSG);
	EXPECT_EQ(in[0], 0);
	EXPECT_EQ(recv_by_post(self->b, 8, 1).status, -EMSGSIZE);
	ASSERT_EQ(weft_sendmsg(self->a, &untagged, WEFT_UNTAGGED), 0);
	EXPECT_EQ(weft_try_recv(self->b, 0, in, 8, 0), -ENOMSG);
}

TEST_F(try, bad_arguments_do_nothing)
{
	EXPECT_EQ(weft_try_send(self->a, 0, NULL, 8, 1, 0), -EAGAIN);
	EXPECT_EQ(weft_try_send(self->a, 0, out, SIZE_MAX, 1, 0), -EAGAIN);
	EXPECT_EQ(weft_try_send(self->a, 1, out, 8, 1, 0), -EAGAIN);
	EXPECT_EQ(weft_try_send(self->a, WEFT_ANY_PEER, out, 8, 1, 0), -EAGAIN);
	ASSERT_EQ(weft_try_send(self->a, 0, out, 4, 1, 0), 0);
	EXPECT_EQ(weft_try_recv(self->b, 0, NULL, 8, 1), -ENOMSG);
	EXPECT_EQ(weft_try_recv(self->b, 1, in, 8, 1), -ENOMSG);
	EXPECT_EQ(weft_try_recv(self->b, WEFT_ANY_PEER, in, 8, 1), -ENOMSG);
	EXPECT_EQ(weft_try_recv(self->b, 0, in, 8, 1), 4);
	ASSERT_EQ(weft_try_send(self->a, 0, NULL, 0, 1, 0), 0);
	EXPECT_EQ(weft_try_recv(self->b, 0, NULL, 0, 1), 0);
}

TEST_F(try, a_dead_peer_leaves_its_messages_and_then_an_error)
{
	ASSERT_EQ(weft_try_send(self->a, 0, out, 4, 1, 0), 0);
	model_kill(weft_address(self->a));
	recv_either_way(self->b, 4);
	EXPECT_LT(weft_try_recv(self->b, 0, in, 8, 1), 0);
	EXPECT_EQ(recv_by_post(self->b, 8, 1).status, -ECONNRESET);
	EXPECT_EQ(weft_try_recv(self->b, 0, in, 8, 1), -ENOMSG);
	EXPECT_EQ(weft_try_send(self->b, 0, out, 4, 1, 0), -EAGAIN);
}

TEST(a_remote_peer_is_sent_to_but_needs_a_posted_receive)
{
	struct weft_ep *a = open_on(0, NULL), *b = open_on(1, NULL);

	check_path(a, b);
	ASSERT_EQ(weft_poll(a, NULL, 0), 0);
	ASSERT_EQ(weft_try_send(a, 0, out, 4, 1, 77), 0);
	EXPECT_EQ(weft_try_recv(b, 0, in, 8, 1), -ENOMSG);
	EXPECT_EQ(recv_by_post(b, 8, 1).data, 77);
	weft_close(a);
	weft_close(b);
}

/* The data has the thread in its upper half, and a count in its lower. */
static void *send_in_thread(void *ep)
{
	static uint64_t threads;
	uint64_t thread = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);

	for (int i = 0; i < PER_THREAD; i++) {
		while (weft_try_send(ep, 0, out, i % 64, 1, thread << 32 | i)) {
			weft_poll(ep, NULL, 0);
			sched_yield();
		}
	}
	return NULL;
}

TEST_F(try, threads_share_a_thread_safe_queue)
{
	uint32_t counts[NR_THREADS] = {};
	pthread_t threads[NR_THREADS];

	ASSERT_EQ(weft_make_thread_safe(self->a), 0);
	ASSERT_EQ(weft_make_thread_safe(self->b), 0);
	for (int i = 0; i < NR_THREADS; i++)
		pthread_create(&threads[i], NULL, send_in_thread, self->a);
	for (int i = 0; i < NR_THREADS * PER_THREAD; i++) {
		struct weft_completion done;

		CHECK_EQ(weft_try_recv(self->b, 0, in, 64, 1), -ENOMSG);
		done = recv_by_post(self->b, 64, 1);
		CHECK_EQ((uint32_t)done.data, counts[done.data >> 32]++);
		CHECK_EQ(done.len, (uint32_t)done.data % 64);
	}
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
}

TEST_HARNESS_MAIN
