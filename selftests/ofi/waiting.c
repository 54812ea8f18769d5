// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The provider with other processes and threads: sleep, progress and death. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "selftests/harness/test.h"
#include "side.h"

#define BIG (300 * KIB)
#define FLOOD 200
#define THREADS 3
#define ROUNDS 100

static const struct wishes automatic = { .progress = FI_PROGRESS_AUTO };
static const struct wishes threaded = { .threading = FI_THREAD_SAFE,
					.counters = true };

static char buf[BIG];
static struct side side;

ON_BOTH_LINKS(pair);

static void send_when_told(struct peer *test)
{
	side_meet(&side, NULL, test);
	while (peer_hear(test)) {
		/* Most likely the test is asleep by then. */
		sleep_ms(20);
		OK(fi_send(side.ep, buf, 8, NULL, side.other, buf));
		expect(&side, buf);
	}
	side_close(&side);
}

static void sleep_on(struct fid *fid)
{
	struct pollfd fd = { .events = POLLIN };
	int err;

	OK(fi_control(fid, FI_GETWAIT, &fd.fd));
	err = fi_trywait(side.fabric, &fid, 1);
	if (err)
		CHECK_EQ(err, -FI_EAGAIN);
	else
		CHECK_EQ(poll(&fd, 1, hang_ms()), 1);
}

static void ask_for_message(struct peer *peer)
{
	OK(fi_recv(side.ep, buf, 8, NULL, side.other, buf));
	peer_tell(peer, true);
}

static void wake_in_every_way(struct peer *peer, enum fi_progress progress)
{
	struct fi_cq_tagged_entry entry;

	side_meet(&side,
		  &(struct wishes){ .progress = progress, .counters = true },
		  peer);
	CHECK_EQ(fi_cq_sread(side.cq, &entry, 1, NULL, 5), -FI_EAGAIN);

	ask_for_message(peer);
	CHECK_EQ(fi_cq_sread(side.cq, &entry, 1, NULL, hang_ms()), 1);

	ask_for_message(peer);
	while (fi_cq_read(side.cq, &entry, 1) != 1)
		sleep_on(&side.cq->fid);

	ask_for_message(peer);
	OK(fi_cntr_wait(side.received, 3, hang_ms()));

	ask_for_message(peer);
	while (fi_cntr_read(side.received) != 4)
		sleep_on(&side.received->fid);

	peer_tell(peer, false);
	side_close(&side);
}

TEST_F(pair, sleepers_wake)
{
	wake_in_every_way(SPAWN(send_when_told, 0), FI_PROGRESS_MANUAL);
}

TEST_F(pair, sleepers_wake_beside_the_progress_thread)
{
	wake_in_every_way(SPAWN(send_when_told, 0), FI_PROGRESS_AUTO);
}

/* More than a ring holds, and then one that needs the receiver's answer. */
static void post_flood(void)
{
	struct iovec iov = { buf, 8 };
	struct fi_msg_tagged last = { &iov,	  NULL,	    1,
				      side.other, .tag = 1, .context = &side };

	for (int i = 0; i < FLOOD; i++)
		OK(fi_tsend(side.ep, buf, 4000, NULL, side.other, 0, buf));
	OK(fi_tsendmsg(side.ep, &last, FI_DELIVERY_COMPLETE));
}

static void flood_and_leave(struct peer *test)
{
	side_meet(&side, &automatic, test);
	post_flood();
	peer_park(test);
	side_close(&side);
}

TEST_F(pair, sends_move_while_the_sender_is_away)
{
	struct peer *peer = SPAWN(flood_and_leave, 0);

	side_meet(&side, NULL, peer);
	peer_await_parked(peer);
	OK(fi_trecv(side.ep, buf, 8, NULL, side.other, 1, 0, buf));
	expect(&side, buf);
	peer_unpark(peer);
	side_close(&side);
}

static void receive_and_leave(struct peer *test)
{
	side_meet(&side, &automatic, test);
	OK(fi_trecv(side.ep, buf, 8, NULL, side.other, 1, 0, buf));
	peer_sync(test);
	pattern_check(buf, 8, 3);
	side_close(&side);
}

TEST_F(pair, receives_move_while_the_receiver_is_away)
{
	struct peer *peer = SPAWN(receive_and_leave, 0);

	side_meet(&side, NULL, peer);
	pattern_fill(buf, 8, 3);
	post_flood();
	for (int i = 0; i <= FLOOD; i++)
		next_success(&side, NULL);
	peer_sync(peer);
	side_close(&side);
}

static void greet(struct peer *test)
{
	side_meet(&side, NULL, test);
	OK(fi_send(side.ep, NULL, 0, NULL, side.other, buf));
	expect(&side, buf);
}

TEST_F(pair, a_killed_peer_fails_what_waits_for_it)
{
	struct peer *peer = SPAWN(greet, 0);
	uint64_t failed = 0;
	char text[200];

	side_meet(&side, NULL, peer);
	OK(fi_recv(side.ep, NULL, 0, NULL, side.other, buf));
	expect(&side, buf);
	OK(fi_trecv(side.ep, NULL, 0, NULL, side.other, 0, 0, NULL));
	OK(fi_tsend(side.ep, buf, BIG, NULL, side.other, 0, NULL));
	peer_kill(peer);

	for (int i = 0; i < 2; i++) {
		struct fi_cq_err_entry error = next_error(&side);

		EXPECT_EQ(FI_ECONNRESET, error.err);
		fi_cq_strerror(side.cq, error.prov_errno, NULL, text,
			       sizeof(text));
		EXPECT_STREQ(weft_strerror(-ECONNRESET), &text[0]);
		failed |= error.flags;
	}
	EXPECT_EQ(FI_TAGGED | FI_SEND | FI_RECV, failed);
	side_close(&side);
}

static pthread_t sleepers[THREADS];
static _Atomic pid_t sleeper_ids[THREADS];

/* The provider sleeps in poll(), and on no other occasion calls it. */
static bool is_in_poll(pid_t thread)
{
	char path[64];
	long call = -1;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", thread);
	file = fopen(path, "r");
	CHECK(file);
	if (fgets(path, sizeof(path), file))
		call = strtol(path, NULL, 10);
	fclose(file);
#ifdef SYS_poll
	return call == SYS_poll;
#else
	return call == SYS_ppoll;
#endif
}

/* @fn gets the place to store its thread's id. */
static void start_sleepers(void *(*fn)(void *id))
{
	for (int i = 0; i < THREADS; i++) {
		sleeper_ids[i] = 0;
		OK(pthread_create(&sleepers[i], NULL, fn, &sleeper_ids[i]));
		AWAIT(sleeper_ids[i] && is_in_poll(sleeper_ids[i]));
	}
}

static void join_sleepers(void)
{
	for (int i = 0; i < THREADS; i++)
		AWAIT(!pthread_tryjoin_np(sleepers[i], NULL));
}

static void *read_until_signal(void *id)
{
	struct fi_cq_tagged_entry entry;

	*(_Atomic pid_t *)id = gettid();
	CHECK_EQ(fi_cq_sread(side.cq, &entry, 1, NULL, -1), -FI_EAGAIN);
	return NULL;
}

TEST(a_signal_ends_all_reads_or_else_the_next)
{
	side_open(&side, &threaded);
	OK(fi_cq_signal(side.cq));
	read_until_signal(sleeper_ids);
	/* That these fall asleep shows that the signal before is used up. */
	for (int round = 0; round < 2; round++) {
		start_sleepers(read_until_signal);
		OK(fi_cq_signal(side.cq));
		join_sleepers();
	}
	side_close(&side);
}

static void *wait_until_error(void *id)
{
	*(_Atomic pid_t *)id = gettid();
	CHECK_EQ(fi_cntr_wait(side.sent, 1, -1), -FI_EAVAIL);
	return NULL;
}

TEST(any_change_of_the_error_count_ends_all_waits)
{
	side_open(&side, &threaded);
	start_sleepers(wait_until_error);
	OK(fi_cntr_adderr(side.sent, 1));
	OK(fi_cntr_seterr(side.sent, 0));
	join_sleepers();
	side_close(&side);
}

/* Each thread waits for its turn on one counter, and then passes it on. */
static void *take_turns(void *arg)
{
	for (uint64_t turn = (uintptr_t)arg; turn < ROUNDS; turn += THREADS) {
		OK(fi_cntr_wait(side.received, turn, hang_ms()));
		CHECK_EQ(fi_cntr_read(side.received), turn);
		if (turn % 10 == 0)
			sleep_ms(1);
		OK(fi_recv(side.ep, buf, 8, NULL, side.other, NULL));
		POST(&side, fi_inject(side.ep, &turn, 8, side.other));
	}
	return NULL;
}

TEST(threads_share_a_counter_and_a_queue)
{
	struct fi_cq_tagged_entry entry;
	pthread_t threads[THREADS];

	side_open(&side, &threaded);
	side.other = insert_name(side.av, side.ep);
	for (int i = 0; i < THREADS; i++)
		OK(pthread_create(&threads[i], NULL, take_turns, CONTEXT(i)));
	for (int i = 0; i < ROUNDS; i++)
		ASSERT_EQ(1, fi_cq_sread(side.cq, &entry, 1, NULL, hang_ms()));
	for (int i = 0; i < THREADS; i++)
		OK(pthread_join(threads[i], NULL));
	EXPECT_EQ(ROUNDS, fi_cntr_read(side.sent));
	side_close(&side);
}

static long sleeps(void)
{
	struct rusage usage;

	CHECK_SYS(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nvcsw;
}

/* The pauses look like a rival for the processor. */
TEST(polling_does_not_sleep_with_no_remote_transfer)
{
	struct fi_cq_tagged_entry entry;
	long naps = 0;

	side_open(&side, NULL);
	OK(fi_recv(side.ep, buf, BIG, NULL, FI_ADDR_UNSPEC, buf));
	for (int round = 0; round < ROUNDS; round++) {
		long before = sleeps();

		for (int i = 0; i < 1024; i++)
			ASSERT_EQ(-FI_EAGAIN, fi_cq_read(side.cq, &entry, 1));
		naps += sleeps() - before;
		sleep_ms(2);
	}
	/* A page fault may sleep too. */
	EXPECT_LT(naps, ROUNDS / 10);
	side_close(&side);
}

OFI_MAIN
