// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ways to wait: polling, sleeping, and the descriptor. */
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "../harness/test.h"

ON_BOTH_LINKS(wait);

#define ROUNDS 300

static void echo(struct peer *test)
{
	uint64_t state = 1;

	for (int i = 0; i < ROUNDS; i++) {
		size_t len = i % 16 ? SMALL : LARGE;

		recv_one(test, len, i);
		/* Catch the other side at every point on its way to sleep. */
		if (i % 2)
			usleep(random_next(&state) % 400);
		send_one(test, len, i);
	}
}

static void ping(struct peer *peer,
		 struct weft_completion (*next)(struct weft_ep *ep))
{
	for (int i = 0; i < ROUNDS; i++) {
		post_recv(peer, i % 16 ? SMALL : LARGE, i);
		post_send(peer, i % 16 ? SMALL : LARGE, i);
		for (int j = 0; j < 2; j++) {
			struct weft_completion done = next(peer->ep);

			settle(&done);
		}
	}
}

static bool is_readable(struct weft_ep *ep, int timeout_ms)
{
	struct pollfd pfd = { .fd = weft_fd(ep), .events = POLLIN };

	return poll(&pfd, 1, timeout_ms) == 1;
}

static struct weft_completion await_on_descriptor(struct weft_ep *ep)
{
	struct weft_completion done;
	uint64_t since = now_ms();

	while (!weft_poll(ep, &done, 1)) {
		int ret = weft_arm(ep);

		CHECK(ret == -EAGAIN || (!ret && is_readable(ep, hang_ms())));
		check_hang(since, "a completion");
	}
	return done;
}

static struct weft_completion await_by_polling(struct weft_ep *ep)
{
	struct weft_completion done;
	uint64_t since = now_ms();

	while (!weft_poll(ep, &done, 1)) {
		check_hang(since, "a completion");
		usleep(1);
	}
	return done;
}

TEST_F(wait, no_wakeup_is_lost)
{
	ping(START_WITH(&(struct weft_attr){ .spin_us = 1 }, echo, 0), await);
}

TEST_F(wait, descriptor)
{
	ping(START(echo, 0), await_on_descriptor);
}

TEST_F(wait, polling)
{
	ping(START(echo, 0), await_by_polling);
}

static void send_late(struct peer *test)
{
	exchange(test);
	peer_sync(test);
	sleep_ms(test->arg);
	send_one(test, SMALL, 1);
}

/* Returns how often the thread slept while it waited for the late message. */
static long sleeps_in_wait(struct peer *peer)
{
	struct rusage before, after;

	exchange(peer);
	post_recv(peer, SMALL, 1);
	peer_sync(peer);
	getrusage(RUSAGE_THREAD, &before);
	finish(peer->ep, 1);
	getrusage(RUSAGE_THREAD, &after);
	return after.ru_nvcsw - before.ru_nvcsw;
}

/* It sleeps, and is not woken again and again. */
TEST_F(wait, blocking_costs_no_cpu)
{
	long sleeps = sleeps_in_wait(START(send_late, 2000));

	ASSERT_GE(sleeps, 1);
	ASSERT_LE(sleeps, 20);
}

static void wait_without_sleeping(struct peer *test)
{
	struct weft_attr attr = { .flags = WEFT_BUSY_POLL };
	static const int sleeps[] = {
#ifdef SYS_epoll_wait /* arm64 has only the later forms. */
		SYS_epoll_wait,
#endif
		SYS_epoll_pwait,
		SYS_epoll_pwait2,
		SYS_nanosleep,
		SYS_clock_nanosleep,
		-1
	};

	peer_meet(test, open_ep(&attr));
	post_recv(test, LARGE, 1);
	peer_sync(test);
	forbid_syscalls(sleeps);
	finish(test->ep, 1);
	peer_sync(test);
	peer_hear(test);
}

TEST_F(wait, busy_poll_never_sleeps)
{
	struct peer *peer = SPAWN(wait_without_sleeping, 0);

	peer_meet(peer, open_ep(NULL));
	peer_sync(peer);
	sleep_ms(50);
	send_one(peer, LARGE, 1);
	peer_sync(peer);
	peer_kill(peer);
}

TEST_F(wait, descriptor_reports_a_death)
{
	struct peer *peer = START(stay_idle, 0);

	post_recv(peer, SMALL, 1);
	AWAIT((check_quiet(peer->ep),
	       !weft_arm(peer->ep) && !is_readable(peer->ep, 200)));
	peer_kill(peer);
	ASSERT_TRUE(is_readable(peer->ep, hang_ms()));
	ASSERT_EQ(-ECONNRESET, await_on_descriptor(peer->ep).status);
}

static struct weft_ep *to_wake;

static void on_alarm(int sig)
{
	if (to_wake)
		weft_wake(to_wake);
}

static void start_alarms(void)
{
	struct itimerval every = { { 0, 20000 }, { 0, 20000 } };

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &every, NULL);
}

TEST(timeout_is_not_cut_short_by_signals)
{
	struct weft_ep *ep = open_ep(NULL);
	struct weft_completion done;
	uint64_t start = now_ms();

	ASSERT_EQ(0, weft_wait(ep, &done, 1, 0));
	start_alarms();
	ASSERT_EQ(0, weft_wait(ep, &done, 1, 200));
	ASSERT_GE(now_ms() - start, 200);
}

TEST(wake_from_a_signal_handler)
{
	struct weft_completion done;

	to_wake = open_ep(NULL);
	start_alarms();
	ASSERT_EQ(0, weft_wait(to_wake, &done, 1, -1));
}

TEST(early_wake_ends_one_wait)
{
	struct weft_ep *ep = open_ep(NULL);
	struct weft_completion done;
	uint64_t start;

	ASSERT_EQ(0, weft_arm(ep));
	weft_wake(ep);
	ASSERT_TRUE(is_readable(ep, 0));
	ASSERT_EQ(0, weft_wait(ep, &done, 1, -1));
	start = now_ms();
	ASSERT_EQ(0, weft_wait(ep, &done, 1, 50));
	ASSERT_GE(now_ms() - start, 50);
}

TEST(completions_wait_in_order)
{
	struct weft_ep *ep = open_ep(NULL);
	struct weft_completion done[8];
	struct peer me;

	view_ep(&me, ep, ep);
	for (int i = 0; i < 5; i++)
		post_send(&me, SMALL, i);
	ASSERT_EQ(0, weft_poll(ep, NULL, 0));
	ASSERT_EQ(-EAGAIN, weft_arm(ep));
	ASSERT_EQ(2, weft_poll(ep, done, 2));
	ASSERT_EQ(3, weft_wait(ep, done + 2, 6, -1));
	for (int i = 0; i < 5; i++)
		ASSERT_EQ(i, done[i].tag);
	weft_close(ep);
}

CLUSTER_MAIN
