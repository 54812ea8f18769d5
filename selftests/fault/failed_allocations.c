// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Fail each of the kernel's allocations and user copies in turn.  Every call
 * either works or gives a clean error, nothing hangs, and nothing is left; the
 * cluster then looks for leaks.
 */
#include <fcntl.h>

#include "../harness/raw.h"
#include "../harness/test.h"

#define DEBUGFS "/sys/kernel/debug/"
#define MAX_FAULTS 2000

FIXTURE(nomem)
{
	struct peer peer;
};

LOCAL_AND_REMOTE(nomem);

FIXTURE_SETUP(nomem)
{
	static const char *const to_zero[] = {
		DEBUGFS "failslab/ignore-gfp-wait",
		DEBUGFS "failslab/verbose",
		DEBUGFS "fail_page_alloc/ignore-gfp-wait",
		DEBUGFS "fail_page_alloc/ignore-gfp-highmem",
		DEBUGFS "fail_page_alloc/min-order",
		DEBUGFS "fail_page_alloc/verbose",
		DEBUGFS "fail_usercopy/verbose",
	};

	if (access(DEBUGFS "failslab", F_OK))
		SKIP(return, "only the debug kernel has fault injection");
	NEED_NODE(variant->node);
	for (int i = 0; i < ARRAY_SIZE(to_zero); i++)
		write_text(to_zero[i], "0");
}

FIXTURE_TEARDOWN(nomem)
{
	if (self->peer.pid)
		peer_kill(&self->peer);
	on_every_node(await_nothing_left, 0);
}

static int arm(pid_t task, int nth)
{
	char text[64];
	int fd;

	snprintf(text, sizeof(text), "/proc/%d/fail-nth", task);
	fd = open(text, O_RDWR | O_CLOEXEC);
	CHECK_SYS(fd);
	CHECK_LE(nth, MAX_FAULTS);
	CHECK_SYS(write(fd, text, sprintf(text, "%d", nth)));
	return fd;
}

/* Says whether the fault came.  It may well come in these very calls. */
static bool disarm(int fd)
{
	char left[16] = "";

	if (pread(fd, left, sizeof(left) - 1, 0) < 0)
		CHECK_EQ(errno, EFAULT);
	while (write(fd, "0", 1) < 0)
		CHECK_EQ(errno, EFAULT);
	close(fd);
	return !strcmp(left, "0\n");
}

static int check_clean(int result)
{
	if (result && result != -ENOMEM && result != -EFAULT &&
	    result != -EREMOTEIO && result != -ECONNRESET)
		fail("an unclean error: %d, %s", result, weft_strerror(result));
	return result;
}

/* Runs @attempt until it gets through with no fault. */
static void fail_each(int (*attempt)(struct peer *peer, int nth, bool *hit),
		      struct peer *peer)
{
	int nth = 0, errors = 0, result;
	bool hit;

	do {
		result = check_clean(attempt(peer, ++nth, &hit));
		errors += !!result;
	} while (hit);
	fprintf(stderr, "# %d faults, %d errors\n", nth - 1, errors);
	CHECK_EQ(result, 0);
	CHECK_LE(2, nth);
}

static int open_two(struct peer *unused, int nth, bool *hit)
{
	int before = count_descriptors(), fd = arm(getpid(), nth), ret;
	struct weft_ep *ep = NULL, *shared = NULL;
	uint64_t value;

	ret = weft_open(&ep, NULL);
	ret = ret ?: weft_open(&shared, &(struct weft_attr){ .share_rx = ep });
	ret = ret ?: weft_counter(ep, "doorbells", &value);
	ret = ret ?: weft_counter(NULL, "doorbells", &value);
	*hit = disarm(fd);
	weft_close(shared);
	weft_close(ep);
	CHECK_EQ(count_descriptors(), before);
	return ret;
}

TEST_F(nomem, open)
{
	fail_each(open_two, NULL);
}

/* Eager, inline with the RTS, copied at once, and in steps */
static const size_t sizes[] = { SMALL, 3 * PAGE, 3 * PAGE, 300 * KIB };
static const int segments[] = { 2, 1, 2, 2 };

#define COUNT ARRAY_SIZE(sizes)

static struct iovec *vectors[2][COUNT];

static void prepare_vectors(void)
{
	for (int i = 0; i < 2 * COUNT; i++) {
		struct iovec **iov = &vectors[i % 2][i / 2];

		*iov = *iov ?: scatter(sizes[i / 2], segments[i / 2]);
		pattern_fill_iov(*iov, segments[i / 2], i % 2 ? i / 2 : COUNT);
	}
}

/* These stop at the first error. */
static int post_all(struct peer *peer)
{
	int ret = 0;

	for (int i = 0; !ret && i < 2 * COUNT; i++) {
		struct weft_msg msg = { .iov = vectors[i % 2][i / 2],
					.iov_count = segments[i / 2],
					.peer = peer->id,
					.tag = i / 2 };

		ret = (i % 2 ? weft_sendmsg : weft_recvmsg)(peer->ep, &msg, 0);
	}
	return ret;
}

static int await_all(struct peer *peer)
{
	int ret = 0;

	for (int i = 0; !ret && i < 2 * COUNT; i++) {
		struct weft_completion done;
		/* A vector that the kernel cannot read fails the endpoint. */
		int count = weft_wait(peer->ep, &done, 1, hang_ms());

		CHECK(count);
		ret = count < 0 ? count : done.status;
		if (!ret && done.flags & WEFT_RECV)
			pattern_check_iov(vectors[0][done.tag],
					  segments[done.tag], done.tag);
	}
	return ret;
}

static int move_all(struct peer *peer)
{
	return post_all(peer) ?: await_all(peer);
}

/* A program that waited would do its worker's part itself. */
static int move_all_while_away(struct peer *peer)
{
	int ret = post_all(peer);

	peer_park(peer);
	return ret ?: await_all(peer);
}

static void answer(struct peer *test)
{
	for (;;) {
		prepare_vectors();
		peer_meet(test, open_ep(NULL));
		if (test->arg)
			peer_await_parked(test);
		check_clean(move_all(test));
		if (test->arg)
			peer_unpark(test);
		weft_close(test->ep);
	}
}

static int move_with_fault(struct peer *peer, bool in_worker, int nth,
			   bool *hit)
{
	int fd, ret;

	prepare_vectors();
	AWAIT(!find_worker());
	peer_meet(peer, open_ep(NULL));
	fd = arm(in_worker ? find_worker() : getpid(), nth);
	ret = in_worker ? move_all_while_away(peer) : move_all(peer);
	*hit = disarm(fd);
	weft_close(peer->ep);
	return ret;
}

static int move_in_program(struct peer *peer, int nth, bool *hit)
{
	return move_with_fault(peer, false, nth, hit);
}

static int move_in_worker(struct peer *peer, int nth, bool *hit)
{
	return move_with_fault(peer, true, nth, hit);
}

TEST_F(nomem, connect_and_move)
{
	fail_each(move_in_program, SPAWN(answer, 0));
}

TEST_F(nomem, in_the_worker)
{
	fail_each(move_in_worker, SPAWN(answer, true));
}

/* Aim at whatever runs under the module, in any thread. */
static void aim_at_module(void)
{
	char line[256], text[32];
	unsigned long size, start = 0;
	FILE *modules = fopen("/proc/modules", "re");

	while (!start && fgets(line, sizeof(line), modules))
		if (sscanf(line, "weft %lu %*d %*s %*s %lx", &size, &start) < 2)
			start = 0;
	fclose(modules);
	CHECK(start);
	sprintf(text, "%#lx", start);
	write_text(DEBUGFS "failslab/require-start", text);
	sprintf(text, "%#lx", start + size);
	write_text(DEBUGFS "failslab/require-end", text);
}

/*
 * Connections are set up by works, where the verbs calls allocate.  The budget
 * that the injector spends before it fails one call is in bytes.
 */
TEST_F(nomem, in_setting_up_a_connection)
{
	struct peer *peer = SPAWN(answer, 0);
	char text[32];
	int faults = 0;

	if (!variant->node)
		SKIP(return, "the local link has no connection");
	aim_at_module();
	for (long space = 0; space < 64 * KIB; space += 64 + space / 8) {
		prepare_vectors();
		peer_meet(peer, open_ep(NULL));
		write_text(DEBUGFS "weft/break", "1");
		sprintf(text, "%ld", space);
		write_text(DEBUGFS "failslab/space", text);
		write_text(DEBUGFS "failslab/times", "1");
		write_text(DEBUGFS "failslab/probability", "100");
		check_clean(move_all(peer));
		write_text(DEBUGFS "failslab/probability", "0");
		faults += !read_number(DEBUGFS "failslab/times", "");
		weft_close(peer->ep);
	}
	write_text(DEBUGFS "failslab/require-start", "0");
	write_text(DEBUGFS "failslab/require-end", "0xffffffffffffffff");
	TH_LOG("%d faults", faults);
	EXPECT_GT(faults, 10);
}

CLUSTER_MAIN
