// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What happens while a program is away from the library, asleep or stuck. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "clock.h"
#include "endpoints.h"
#include "../harness/variants.h"
#include "lib/dev/progress.h"
#include "lib/link/shm.h"

#define LARGE (4 * WEFT_INJECT_MAX)
#define CAP (256 << 10)
#define FLOOD 5000

static char out[LARGE] = "first", in[LARGE];

FIXTURE(away)
{
	struct weft_ep *from;
	struct weft_ep *to;
};

LOCAL_AND_REMOTE(away);

FIXTURE_SETUP(away)
{
	struct weft_attr attr = { .unexpected_max = CAP };

	self->to = open_on(0, &attr);
	self->from = open_on(variant->node, NULL);
	add_peer(self->to, self->from);
	add_peer(self->from, self->to);
}

FIXTURE_TEARDOWN(away)
{
	weft_close(self->from);
	weft_close(self->to);
	EXPECT_EQ(model_objects(), 0);
}

static bool is_readable(struct weft_ep *ep)
{
	struct pollfd pfd = { .fd = weft_fd(ep), .events = POLLIN };

	return poll(&pfd, 1, 0) == 1;
}

/* Once the barrier is due, only the peer's doorbell can end the sleep. */
static void arm_for_long(struct weft_ep *ep)
{
	while (weft_arm(ep))
		weft_poll(ep, NULL, 0);
	clock_advance(1000 * WEFT_BARRIER_MS);
	CHECK_EQ(weft_arm(ep), 0);
	CHECK(!is_readable(ep));
}

TEST_F(away, large_message_arrives_behind_small_ones)
{
	char small[8];

	ASSERT_EQ(weft_recv(self->to, 0, small, 8, 1, small), 0);
	ASSERT_EQ(weft_recv(self->to, 0, in, LARGE, 1, in), 0);
	ASSERT_EQ(weft_inject(self->from, 0, "other", 6, 2), 0);
	ASSERT_EQ(weft_inject(self->from, 0, "small", 6, 1), 0);
	ASSERT_EQ(weft_send(self->from, 0, out, LARGE, 1, NULL), 0);
	ASSERT_EQ(next_completion(self->from).status, 0);
	EXPECT_STREQ(in, out);

	EXPECT_EQ(weft_cancel(self->to, in), -ENOENT);
	EXPECT_EQ(next_completion(self->to).context, &small[0]);
	EXPECT_STREQ(small, "small");
	EXPECT_EQ(next_completion(self->to).len, LARGE);
}

/* Cancelled receives' holes in the match table must not cost reach. */
TEST_F(away, look_ahead_covers_the_oldest_receives)
{
	static char contexts[WEFT_NR_SLOTS];
	int holes = WEFT_NR_SLOTS - WEFT_LOOKAHEAD_RECEIVES + 1;

	for (int i = 0; i < WEFT_NR_SLOTS; i++)
		ASSERT_EQ(weft_recv(self->to, 0, in, LARGE, 2, &contexts[i]),
			  0);
	ASSERT_EQ(weft_recv(self->to, 0, in, LARGE, 1, NULL), 0);
	for (int i = 0; i < holes; i++)
		ASSERT_EQ(weft_cancel(self->to, &contexts[i]), 0);
	ASSERT_EQ(weft_send(self->from, 0, out, LARGE, 1, NULL), 0);
	EXPECT_STREQ(in, out);
}

TEST_F(away, late_receive_starts_before_it_returns)
{
	ASSERT_EQ(weft_send(self->from, 0, out, LARGE, 1, NULL), 0);
	ASSERT_EQ(weft_recv(self->to, 0, in, LARGE, 1, NULL), 0);
	EXPECT_STREQ(in, out);
}

/* As if it came just after the library's last look at its rings. */
TEST_F(away, rts_that_finds_the_match_lock_taken)
{
	ASSERT_EQ(weft_recv(self->to, 0, in, LARGE, 1, NULL), 0);
	weft_rx_enter(self->to->rx);
	ASSERT_EQ(weft_send(self->from, 0, out, LARGE, 1, NULL), 0);
	ASSERT_EQ(in[0], 0);
	weft_rx_leave(self->to->rx);
	EXPECT_STREQ(in, out);
}

TEST_F(away, message_wakes_the_receiver)
{
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(weft_recv(self->to, 0, in, 8, 1, NULL), 0);
		arm_for_long(self->to);
		ASSERT_EQ(weft_inject(self->from, 0, out, 8, 1), 0);
		ASSERT_TRUE(is_readable(self->to));
		EXPECT_EQ(next_completion(self->to).status, 0);
	}
}

TEST_F(away, only_a_long_sleep_costs_a_barrier)
{
	unsigned long before = model_barriers();

	for (int i = 0; i < 100; i++) {
		check_path(self->from, self->to);
		while (weft_arm(self->to))
			weft_poll(self->to, NULL, 0);
		clock_advance(1000 * WEFT_BARRIER_MS / 2);
		ASSERT_EQ(weft_arm(self->to), 0);
	}
	EXPECT_EQ(model_barriers(), before);
	for (int i = 0; i < 3; i++)
		arm_for_long(self->to);
	EXPECT_EQ(model_barriers() - before, variant->node ? 0 : 1);
	if (!variant->node)
		EXPECT_EQ(self->to->cq->timer_at, 0);
}

TEST_F(away, room_wakes_the_sender)
{
	int err;

	check_path(self->from, self->to);
	while (!(err = weft_inject(self->from, 0, out, 1000, 1)))
		weft_poll(self->from, NULL, 0);
	ASSERT_EQ(err, -EAGAIN);
	ASSERT_EQ(weft_send(self->from, 0, out, 1000, 1, NULL), 0);
	arm_for_long(self->from);
	weft_poll(self->to, NULL, 0);
	for (int i = 0; i < FLOOD && !is_readable(self->from); i++)
		ASSERT_EQ(weft_recv(self->to, 0, in, 1000, 1, NULL), 0);
	EXPECT_TRUE(is_readable(self->from));
}

TEST_F(away, receive_behind_a_flood_gets_a_limit_error)
{
	struct weft_completion done;
	uint64_t word;

	for (uint64_t i = 0; i < FLOOD; i++) {
		struct iovec iov = { &i, 8 };
		struct weft_msg msg = { &iov, 1, .tag = i == FLOOD - 1 };

		ASSERT_EQ(weft_sendmsg(self->from, &msg, WEFT_INJECT), 0);
		weft_poll(self->from, NULL, 0);
		weft_poll(self->to, NULL, 0);
	}
	EXPECT_LE(counter(self->to, "unexpected.bytes"), CAP);
	ASSERT_EQ(weft_recv(self->to, 0, &word, 8, 1, NULL), 0);
	ASSERT_EQ(weft_poll(self->to, &done, 1), 0);
	clock_advance(2000000);
	ASSERT_EQ(weft_poll(self->to, &done, 1), 1);
	EXPECT_EQ(done.status, -ENOBUFS);

	for (uint64_t i = 0; i < FLOOD; i++) {
		weft_poll(self->from, NULL, 0);
		ASSERT_EQ(weft_recv(self->to, 0, &word, 8, i == FLOOD - 1,
				    NULL),
			  0);
		ASSERT_EQ(next_completion(self->to).status, 0);
		ASSERT_EQ(word, i);
	}
}

/* Send until the receiver, which posts nothing, takes no more. */
static int flood(struct weft_ep *from, struct weft_ep *to, uint32_t flags)
{
	struct weft_msg msg = { .peer = add_peer(from, to) };
	int sent = 0;

	for (int i = 0; i < FLOOD; i++) {
		sent += !weft_sendmsg(from, &msg,
				      flags | WEFT_NOWAIT | WEFT_SILENT);
		weft_poll(from, NULL, 0);
		weft_poll(to, NULL, 0);
	}
	return sent;
}

TEST_F(away, look_ahead_lets_no_flood_past_the_cap)
{
	ASSERT_EQ(weft_recv(self->to, 0, in, LARGE, 1, NULL), 0);
	EXPECT_LT(flood(self->from, self->to, WEFT_DELIVERY), FLOOD);
	EXPECT_LE(counter(self->to, "unexpected.bytes"), CAP);
}

TEST_F(away, sender_held_for_others_floods_goes_on)
{
	struct weft_completion done;
	struct weft_ep *others[4];
	int queued = 0;

	for (int i = 0; i < 4; i++) {
		others[i] = open_on(2, NULL);
		queued += flood(others[i], self->to, WEFT_UNTAGGED);
	}
	ASSERT_EQ(weft_inject(self->from, 0, out, 8, 1), 0);
	weft_poll(self->to, NULL, 0);
	while (queued--) {
		struct weft_msg msg = { .peer = WEFT_ANY_PEER };

		ASSERT_EQ(weft_recvmsg(self->to, &msg, WEFT_UNTAGGED), 0);
		ASSERT_EQ(weft_poll(self->to, &done, 1), 1);
	}
	for (int i = 0; i < FLOOD; i++) {
		weft_poll(self->from, NULL, 0);
		check_path(self->from, self->to);
	}
	for (int i = 0; i < 4; i++)
		weft_close(others[i]);
}

static void poll_for(struct weft_ep *ep, int ms)
{
	while (ms--) {
		clock_advance(1000);
		for (int i = 0; i < WEFT_POLLS_PER_SWEEP; i++)
			weft_poll(ep, NULL, 0);
	}
}

/* Whether a ring is polled shows in whether its sender has to ring. */
TEST(idle_rings_are_let_go)
{
	struct weft_ep *to = open_on(0, NULL), *from[32];
	unsigned long barriers = model_barriers();
	int polled = 0;

	for (int i = 0; i < 32; i++) {
		from[i] = open_on(0, NULL);
		check_path(from[i], to);
	}
	/* Short idleness costs no barrier, however many sweeps pass. */
	for (int i = 0; i < 1000; i++) {
		check_path(from[i % 32], to);
		poll_for(to, 1);
	}
	EXPECT_EQ(model_barriers(), barriers);
	poll_for(to, 10 * WEFT_BARRIER_MS);
	EXPECT_EQ(model_barriers(), barriers + 1);
	for (int i = 0; i < 32; i++) {
		uint64_t before = counter(from[i], "doorbells");

		check_path(from[i], to);
		polled += counter(from[i], "doorbells") == before;
	}
	EXPECT_LE(polled, 4);
	for (int i = 0; i < 32; i++)
		weft_close(from[i]);
	weft_close(to);
}

/* The flag is hidden from the sender, as a store still on its way would be. */
TEST(missed_doorbell_of_an_idle_ring_is_made_up_for)
{
	struct weft_ep *to = open_on(0, NULL), *from[2 * WEFT_ALWAYS_POLLED];
	struct weft_completion done;
	struct weft_ring *ring;

	for (size_t i = 0; i < ARRAY_SIZE(from); i++) {
		from[i] = open_on(0, NULL);
		check_path(from[i], to);
	}
	poll_for(to, WEFT_BARRIER_MS / 2);
	ring = model_ring(weft_address(from[0]), weft_address(to));
	ASSERT_EQ(weft_recv(to, WEFT_ANY_PEER, in, 8, 1, NULL), 0);
	ring->wake_consumer = 0;
	ASSERT_EQ(weft_inject(from[0], 0, out, 8, 1), 0);
	ring->wake_consumer = 1;
	ASSERT_EQ(weft_poll(to, &done, 1), 0);
	poll_for(to, WEFT_BARRIER_MS);
	EXPECT_EQ(weft_poll(to, &done, 1), 1);
	for (size_t i = 0; i < ARRAY_SIZE(from); i++)
		weft_close(from[i]);
	weft_close(to);
}

/* Each test has a process of its own, so the filter ends with this one. */
static void refuse_membarrier(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_membarrier, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

TEST(without_membarrier_no_sleep_is_endless_and_nothing_opens)
{
	struct weft_ep *to = open_on(0, NULL), *from = open_on(0, NULL), *ep;

	check_path(from, to);
	refuse_membarrier();
	arm_for_long(to);
	EXPECT_NE(to->cq->timer_at, 0);
	EXPECT_EQ(weft_open(&ep, NULL), -ENOSYS);
	EXPECT_NE(strstr(weft_strerror(-ENOSYS), "membarrier"), NULL);
	weft_close(from);
	weft_close(to);
	EXPECT_EQ(model_objects(), 0);
}

TEST_HARNESS_MAIN
