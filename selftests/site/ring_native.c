// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The ring on the native API, with no launcher: ring_native FOLDER RANK SIZE.
 * Each rank writes its address to the file FOLDER/RANK.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft.h>

#include "../harness/check.h"
#include "ring.h"

static struct weft_ep *ep;
static weft_peer_t next, previous;

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", weft_strerror(result));
}

static FILE *open_address(int rank, const char *mode)
{
	char name[16];

	snprintf(name, sizeof(name), "%d", rank);
	return fopen(name, mode);
}

static void write_address(int rank)
{
	FILE *file = open_address(rank, "w");

	CHECK(file);
	fwrite(weft_address(ep), sizeof(struct weft_addr), 1, file);
	CHECK_SYS(fclose(file));
}

static bool read_address(int rank, struct weft_addr *addr)
{
	FILE *file = open_address(rank, "r");
	bool whole = file && fread(addr, sizeof(*addr), 1, file);

	if (file)
		fclose(file);
	return whole;
}

/* The test's own time limit ends this wait. */
static weft_peer_t await_peer(int rank)
{
	struct weft_addr addr;
	weft_peer_t peer;

	while (!read_address(rank, &addr))
		sleep_ms(200);
	check(weft_peer_add(ep, &addr, &peer));
	return peer;
}

struct ring ring_join(int argc, char **argv)
{
	struct ring ring;

	CHECK_EQ(argc, 4);
	CHECK_SYS(chdir(argv[1]));
	ring = (struct ring){ atoi(argv[2]), atoi(argv[3]) };
	check(weft_open(&ep, NULL));
	write_address(ring.rank);
	next = await_peer(ring_next(ring));
	previous = await_peer(ring_previous(ring));
	return ring;
}

void ring_pass(struct ring ring, const void *out, void *in, size_t len)
{
	struct iovec iov = { (void *)out, len };
	struct weft_msg msg = { .iov = &iov, .iov_count = 1, .peer = next };

	check(weft_recv(ep, previous, in, len, 0, NULL));
	check(weft_sendmsg(ep, &msg, WEFT_DELIVERY));
	for (int left = 2; left;) {
		struct weft_completion done;
		int count = weft_wait(ep, &done, 1, -1);

		if (count == -EINTR)
			continue;
		check(count);
		check(done.status);
		left -= count;
	}
}

bool ring_any(struct ring ring, bool mine)
{
	for (int i = 1; i < ring.size; i++) {
		bool theirs;

		ring_pass(ring, &mine, &theirs, sizeof(mine));
		mine |= theirs;
	}
	return mine;
}

void ring_leave(void)
{
	weft_close(ep);
}
