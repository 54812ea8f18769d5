// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The model across processes.  shared_model.sh runs this under model/run. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <weft/rma.h>
#include <weft/shmem.h>

#include "endpoints.h"
#include "kselftest_harness.h"

#define MAX_RANKS 128
#define LARGE ((4 << 20) + 3)
#define ADDS 500

/* Rank 0 is the test's own process, and forks the others. */
static struct {
	pthread_barrier_t barrier;
	struct weft_addr addrs[MAX_RANKS];
	uint64_t key;
	bool finished;
} * job;

static struct weft_ep *ep;
static pid_t pids[MAX_RANKS];
static int rank, nr_ranks;
static uint8_t buffer[LARGE];

static void meet(void)
{
	pthread_barrier_wait(&job->barrier);
}

/* A rank's number is its peer's too.  Odd ranks live on node @odd_node. */
static void start_ranks(int count, const char *odd_node)
{
	pthread_barrierattr_t attr;
	weft_peer_t peer;

	job = mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE,
		   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_init(&attr);
	pthread_barrierattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&job->barrier, &attr, count);
	nr_ranks = count;
	for (int i = 1; i < count && !rank; i++) {
		pids[i] = fork();
		CHECK(pids[i] >= 0);
		rank = pids[i] ? 0 : i;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setenv("WEFT_MODEL_NODE", rank % 2 ? odd_node : "0", 1);
	CHECK_EQ(weft_open(&ep, NULL), 0);
	job->addrs[rank] = *weft_address(ep);
	meet();
	for (int i = 0; i < count; i++)
		CHECK_EQ(weft_peer_add(ep, &job->addrs[i], &peer), 0);
}

static void end_ranks(void)
{
	int status;

	meet();
	weft_close(ep);
	if (rank)
		_exit(0);
	for (int i = 1; i < nr_ranks; i++) {
		CHECK_EQ(waitpid(pids[i], &status, 0), pids[i]);
		CHECK_EQ(status, 0);
	}
}

static int status_of(int posted)
{
	return posted ?: next_completion(ep).status;
}

static void fill_buffer(size_t len)
{
	for (size_t i = 0; i < len; i++)
		buffer[i] = (i + len) % 251;
}

static void check_buffer(size_t len)
{
	for (size_t i = 0; i < len; i++)
		CHECK_EQ(buffer[i], (i + len) % 251);
}

FIXTURE(pair){};
FIXTURE_VARIANT(pair)
{
	const char *node;
};
FIXTURE_VARIANT_ADD(pair, local){ "0" };
FIXTURE_VARIANT_ADD(pair, remote){ "1" };

FIXTURE_SETUP(pair)
{
	start_ranks(2, variant->node);
}

FIXTURE_TEARDOWN(pair)
{
}

TEST_F(pair, messages_arrive_while_the_receiver_is_away)
{
	for (size_t len = 1; len <= LARGE; len = 2 * len + 1) {
		struct iovec iov[] = { { buffer, len / 3 },
				       { buffer + len / 3, len - len / 3 } };
		struct weft_msg msg = { .iov = iov, .iov_count = 2 };

		if (rank)
			CHECK_EQ(weft_recvmsg(ep, &msg, 0), 0);
		else
			fill_buffer(len);
		meet();
		if (!rank)
			CHECK_EQ(status_of(weft_send(ep, 1, buffer, len, 0,
						     NULL)),
				 0);
		meet();
		CHECK(!rank || next_completion(ep).len == len);
		check_buffer(len);
	}
	end_ranks();
}

TEST_F(pair, a_notifying_put_wakes_its_target)
{
	struct iovec iov = { buffer, LARGE };
	struct weft_rma put = { &iov, 1, .peer = 1, .data = 42 };
	struct pollfd pfd = { .fd = weft_fd(ep), .events = POLLIN };

	if (rank) {
		CHECK_EQ(weft_register(ep, buffer, LARGE, WEFT_PUT | WEFT_GET,
				       &job->key),
			 0);
		CHECK_EQ(weft_arm(ep), 0);
		meet();
		CHECK_EQ(poll(&pfd, 1, HANG_MS), 1);
		CHECK_EQ(next_completion(ep).data, 42);
		CHECK_EQ(weft_arm(ep), 0);
		CHECK_EQ(poll(&pfd, 1, 0), 0);
	} else {
		fill_buffer(LARGE);
		meet();
		put.key = job->key;
		CHECK_EQ(status_of(weft_rmamsg(ep, &put, WEFT_PUT | WEFT_DATA)),
			 0);
		memset(buffer, 0, LARGE);
		CHECK_EQ(status_of(weft_get(ep, 1, buffer, LARGE, job->key, 0,
					    NULL)),
			 0);
		CHECK_EQ(status_of(weft_get(ep, 1, buffer, 2, job->key,
					    LARGE - 1, NULL)),
			 -ERANGE);
	}
	check_buffer(LARGE);
	end_ranks();
}

TEST_F(pair, atomics_are_atomic_against_the_targets_cpu)
{
	struct weft_rma add = { .peer = 1, .data = 1, .size = 8 };
	uint64_t word = 0, own = 0;

	if (rank)
		CHECK_EQ(weft_register(ep, &word, 8, WEFT_ATOMIC, &job->key),
			 0);
	meet();
	add.key = job->key;
	if (rank) {
		for (; !__atomic_load_n(&job->finished, __ATOMIC_ACQUIRE);
		     own++)
			__atomic_fetch_add(&word, 1, __ATOMIC_RELAXED);
		CHECK_EQ(word, own + ADDS);
	} else {
		for (int i = 0; i < ADDS; i++)
			CHECK_EQ(status_of(weft_rmamsg(ep, &add, WEFT_ATOMIC)),
				 0);
		__atomic_store_n(&job->finished, true, __ATOMIC_RELEASE);
	}
	end_ranks();
}

TEST_F(pair, a_killed_peer_resets_the_channel)
{
	if (!rank) {
		CHECK_EQ(weft_recv(ep, 1, buffer, 8, 0, NULL), 0);
		CHECK_EQ(weft_send(ep, 1, buffer, LARGE, 0, NULL), 0);
	}
	meet();
	if (rank)
		raise(SIGKILL);
	CHECK_EQ(next_completion(ep).status, -ECONNRESET);
	CHECK_EQ(next_completion(ep).status, -ECONNRESET);
	weft_close(ep);
}

/* The kill is likely to find the sender in the middle of a copy. */
TEST_F(pair, a_kill_ends_the_copies_under_way)
{
	int status = 0, received = 0;

	while (rank)
		CHECK_EQ(status_of(weft_send(ep, 0, buffer, LARGE, 0, NULL)),
			 0);
	while (!status) {
		status = weft_recv(ep, 1, buffer, LARGE, 0, NULL);
		if (++received == 10)
			kill(pids[1], SIGKILL);
		status = status_of(status);
	}
	CHECK_EQ(status, -ECONNRESET);
	CHECK(received >= 10);
	weft_close(ep);
}

TEST_F(pair, segments_are_shared_within_a_node)
{
	bool local = weft_peer_is_local(ep, !rank);
	void *addr;

	CHECK_EQ(local, !strcmp(variant->node, "0"));
	if (rank) {
		CHECK_EQ(weft_shmem_create(ep, 8, &addr, &job->key), 0);
		*(int *)addr = 42;
	}
	meet();
	if (!rank) {
		CHECK_EQ(weft_shmem_attach(ep, 1, job->key, 8, &addr),
			 local ? 0 : -EXDEV);
		CHECK(!local || *(int *)addr == 42);
	}
	end_ranks();
}

TEST(many_ranks_pass_a_message_round)
{
	const size_t len = 300001;

	start_ranks(MAX_RANKS, "0");
	if (!rank) {
		fill_buffer(len);
		CHECK_EQ(status_of(weft_send(ep, 1, buffer, len, 0, NULL)), 0);
		memset(buffer, 0, len);
	}
	CHECK_EQ(status_of(weft_recv(ep, WEFT_ANY_PEER, buffer, len, 0, NULL)),
		 0);
	check_buffer(len);
	if (rank)
		CHECK_EQ(status_of(weft_send(ep, (rank + 1) % MAX_RANKS, buffer,
					     len, 0, NULL)),
			 0);
	end_ranks();
}

TEST_HARNESS_MAIN
