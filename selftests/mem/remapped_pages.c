// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A transfer sees the pages that are at an address now, whatever they are. */
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <sys/syscall.h>

#include "../harness/test.h"

#define LEN (32 * PAGE)
#define RW (PROT_READ | PROT_WRITE)
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)

ON_BOTH_LINKS(pages);

static void map_over(char *buf, size_t len)
{
	CHECK(mmap(buf, len, RW, ANON | MAP_FIXED, -1, 0) == buf);
}

static void unmap_and_map(char *buf)
{
	CHECK_SYS(munmap(buf, LEN));
	map_over(buf, LEN);
}

static void remap_onto(char *buf)
{
	CHECK(mremap(map_pages(LEN), LEN, LEN, MREMAP_MAYMOVE | MREMAP_FIXED,
		     buf) == buf);
}

static void remap_away(char *buf)
{
	CHECK(mremap(buf, LEN, LEN, MREMAP_MAYMOVE | MREMAP_FIXED,
		     map_pages(LEN)) != MAP_FAILED);
	map_over(buf, LEN);
}

static void map_over_middle(char *buf)
{
	map_over(buf + LEN / 2, PAGE);
}

static void dont_need(char *buf)
{
	CHECK_SYS(madvise(buf, LEN, MADV_DONTNEED));
}

static void move_break(char *buf)
{
	CHECK_EQ(syscall(SYS_brk, buf), buf);
	CHECK_EQ(syscall(SYS_brk, buf + LEN), buf + LEN);
}

static void (*const replacements[])(char *buf) = {
	unmap_and_map,	 remap_onto, remap_away,
	map_over_middle, dont_need,  move_break,
};

#define REPEATS 4
#define MESSAGES (REPEATS * ARRAY_SIZE(replacements))

/* Above a heap that is large enough never to grow past it. */
static char *at_the_break(void)
{
	char *end;

	mallopt(M_TRIM_THRESHOLD, INT_MAX);
	mallopt(M_MMAP_THRESHOLD, 16 * MIB);
	free(malloc(8 * MIB));
	end = sbrk(LEN + PAGE);
	CHECK(end != (void *)-1);
	return end + -(uintptr_t)end % PAGE;
}

/* Each message follows one from the old pages, which may have been cached. */
static void replace_and_move(struct peer *peer, bool send)
{
	char *buf = NULL;

	for (int i = 0; i < MESSAGES; i++) {
		void (*replace)(char *buf) = replacements[i / REPEATS];

		if (i % REPEATS)
			replace(buf);
		else
			buf = replace == move_break ? at_the_break() :
						      map_pages(LEN);
		if (send) {
			pattern_fill(buf, LEN, i);
			send_from(peer, buf, LEN, i);
		} else {
			recv_into(peer, buf, LEN, i);
			pattern_check(buf, LEN, i);
		}
	}
}

static void replace_and_send(struct peer *test)
{
	replace_and_move(test, true);
}

TEST_F(pages, replaced_under_both_buffers)
{
	replace_and_move(START(replace_and_send, 0), false);
}

/* Either side may do the copy; these leave it no choice. */
static void replace_while_away(struct peer *test)
{
	char *buf = map_pages(LEN);

	for (int i = 0; i < REPEATS; i++) {
		dont_need(buf);
		if (test->arg)
			pattern_fill(buf, LEN, i);
		CHECK_EQ(test->arg ? weft_send(test->ep, test->id, buf, LEN, i,
					       NULL) :
				     weft_recv(test->ep, test->id, buf, LEN, i,
					       NULL),
			 0);
		peer_park(test);
		await_status(test->ep, 0);
		pattern_check(buf, LEN, i);
	}
}

static void move_while_away(struct peer *peer)
{
	for (int i = 0; i < REPEATS; i++) {
		peer_await_parked(peer);
		(peer->arg ? recv_one : send_one)(peer, LEN, i);
		peer_unpark(peer);
	}
}

TEST_F(pages, replaced_under_an_absent_sender)
{
	move_while_away(START(replace_while_away, true));
}

TEST_F(pages, replaced_under_an_absent_receiver)
{
	move_while_away(START(replace_while_away, false));
}

/* The buffer ends in the middle of a page. */
#define HALF_LEN (LEN - PAGE / 2)

static void fork_and_scribble(char *buf, uint64_t seed)
{
	int status;
	pid_t child = fork();

	CHECK_SYS(child);
	if (!child) {
		pattern_check(buf, HALF_LEN, seed);
		memset(buf + HALF_LEN, 0xff, PAGE / 2);
		_exit(0);
	}
	CHECK_SYS(waitpid(child, &status, 0));
	CHECK_EQ(status, 0);
	check_zero(buf + HALF_LEN, PAGE / 2);
}

static void send_and_fork(struct peer *test)
{
	char *buf = map_pages(LEN);

	for (int i = 0; i < REPEATS; i++) {
		pattern_fill(buf, HALF_LEN, i);
		send_from(test, buf, HALF_LEN, i);
		fork_and_scribble(buf, i);
	}
}

TEST_F(pages, fork_between_messages)
{
	struct peer *peer = START(send_and_fork, 0);
	char *buf = map_pages(LEN);

	for (int i = 0; i < REPEATS; i++) {
		recv_into(peer, buf, HALF_LEN, i);
		fork_and_scribble(buf, i);
	}
}

static void send_twice(struct peer *test)
{
	for (int i = 0; i < 2; i++) {
		peer_sync(test);
		send_one(test, LEN, i);
	}
}

/* The child shares the pages, copy-on-write, while the message lands. */
static void keep_old_bytes(struct peer *test)
{
	peer_sync(test);
	pattern_check((void *)test->arg, LEN, 0);
}

TEST_F(pages, fork_with_a_receive_posted)
{
	struct peer *peer = START(send_twice, 0), child;
	char *buf = map_pages(LEN);

	peer_sync(peer);
	recv_into(peer, buf, LEN, 0);
	ASSERT_EQ(0, weft_recv(peer->ep, peer->id, buf, LEN, 1, NULL));
	peer_spawn(&child, 0, keep_old_bytes, (uintptr_t)buf);
	peer_sync(peer);
	await_status(peer->ep, 0);
	pattern_check(buf, LEN, 1);
	peer_sync(&child);
	peer_join(&child);
}

static int temporary_file(const char *folder, size_t len)
{
	int fd = open(folder, O_TMPFILE | O_RDWR, 0600);

	CHECK_SYS(fd);
	CHECK_SYS(ftruncate(fd, len));
	return fd;
}

static char *map_file(int fd, int prot, int flags)
{
	char *buf = mmap(NULL, LEN, prot, flags, fd, 0);

	CHECK(buf != MAP_FAILED);
	return buf;
}

static char *map_huge(void)
{
	char *area = map_pages(4 * MIB);

	area += -(uintptr_t)area % (2 * MIB);
	CHECK_SYS(madvise(area, 2 * MIB, MADV_HUGEPAGE));
	return area + 3 * PAGE + 1;
}

enum {
	READ_ONLY,
	UNALIGNED,
	STACK,
	HUGE,
	SHARED_FILE,
	PRIVATE_FILE,
	UNTOUCHED
};

static void send_from_each_kind(struct peer *test)
{
	int fd = temporary_file("/tmp", LEN);
	char stack[LEN], *file = map_file(fd, RW, MAP_SHARED);
	void *bufs[] = {
		[READ_ONLY] = map_pages(LEN),
		[UNALIGNED] = (char *)map_pages(LEN + PAGE) + PAGE - 1,
		[STACK] = stack,
		[HUGE] = map_huge(),
		[SHARED_FILE] = map_file(fd, PROT_READ, MAP_SHARED),
		[PRIVATE_FILE] = map_file(fd, PROT_READ, MAP_PRIVATE),
	};

	for (int i = 0; i < ARRAY_SIZE(bufs); i++) {
		pattern_fill(i < SHARED_FILE ? bufs[i] : file, LEN, i);
		if (i == READ_ONLY)
			CHECK_SYS(mprotect(bufs[i], LEN, PROT_READ));
		send_from(test, bufs[i], LEN, i);
	}

	/* The zero page must not stay cached once the buffer is written. */
	bufs[0] = map_pages(LEN);
	send_from(test, bufs[0], LEN, UNTOUCHED);
	pattern_fill(bufs[0], LEN, UNTOUCHED);
	send_from(test, bufs[0], LEN, UNTOUCHED);
}

TEST_F(pages, every_kind_of_memory)
{
	struct peer *peer = START(send_from_each_kind, 0);
	int fd = temporary_file("/tmp", LEN);
	char stack[LEN], copy[LEN];
	void *bufs[] = {
		[READ_ONLY] = map_pages(LEN),
		[UNALIGNED] = (char *)map_pages(LEN + PAGE) + 7,
		[STACK] = stack,
		[HUGE] = map_huge(),
		[SHARED_FILE] = map_file(fd, RW, MAP_SHARED),
		[PRIVATE_FILE] = map_file(fd, RW, MAP_PRIVATE),
	};

	for (int i = 0; i < ARRAY_SIZE(bufs); i++) {
		recv_into(peer, bufs[i], LEN, i);
		pattern_check(bufs[i], LEN, i);
	}
	ASSERT_EQ(LEN, pread(fd, copy, LEN, 0));
	pattern_check(copy, LEN, SHARED_FILE);

	recv_into(peer, copy, LEN, UNTOUCHED);
	check_zero(copy, LEN);
	recv_one(peer, LEN, UNTOUCHED);
}

CLUSTER_MAIN
