// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Traffic from node0 to node1 of the virtual cluster, for the part "rails".
 * Reads commands, and answers each with one number:
 *
 *	plain MIB	MB/s for a message of that size
 *	records MIB	the same, compressed; an eighth of each record is random
 *	noise MIB	the same, and all of it is
 *	stall RAILthe longest wait for 64 KiB, in ms, when a cable is pulled
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "selftests/rdma/fabric.h"
#include "selftests/harness/check.h"

#define MOST (64 * MIB)
#define BEAT (64 * KIB)
#define BEATS_AHEAD 4
#define PULL_AFTER_MS 300
#define STALL_RUN_MS 1500

static char *buf;

static char *map_buffer(void)
{
	char *pages = map_pages(MOST);

	memset(pages, 1, MOST);
	return pages;
}

/* Until an empty message. */
static void take_all(struct peer *test)
{
	buf = map_buffer();
	exchange(test);
	do
		CHECK_EQ(weft_recv(test->ep, test->id, buf, MOST, 1, NULL), 0);
	while (await_status(test->ep, 0).len);
}

static void post(struct peer *peer, size_t len, uint32_t flags)
{
	struct iovec iov = { buf, len };
	struct weft_msg msg = {
		.iov = &iov, .iov_count = 1, .peer = peer->id, .tag = 1
	};

	CHECK_EQ(weft_sendmsg(peer->ep, &msg, flags), 0);
}

static double rate(struct peer *peer, size_t len, size_t noise, uint32_t flags)
{
	uint64_t start;

	CHECK_LE(len, MOST);
	fill_records(buf, len, noise);
	start = now_ms();
	post(peer, len, flags);
	await_status(peer->ep, 0);
	return (double)len / 1000 / (double)(now_ms() - start);
}

static double stall(struct peer *peer, int n)
{
	uint64_t start, last, longest = 0;
	bool pulled = false;

	await_rails();
	for (int i = 0; i < BEATS_AHEAD; i++)
		post(peer, BEAT, 0);
	start = now_ms();
	for (last = start;
	     last - start < STALL_RUN_MS || rail(n).connections;) {
		await_status(peer->ep, 0);
		if (now_ms() - last > longest)
			longest = now_ms() - last;
		last = now_ms();
		post(peer, BEAT, 0);
		if (!pulled && last - start > PULL_AFTER_MS) {
			shell("cable 0 %d out &", n);
			pulled = true;
		}
	}
	for (int i = 0; i < BEATS_AHEAD; i++)
		await_status(peer->ep, 0);
	shell("cable 0 %d in", n);
	await_rails();
	return (double)longest;
}

static double run(struct peer *peer, const char *command, int number)
{
	if (!strcmp(command, "plain"))
		return rate(peer, number * MIB, RECORD_SIZE, 0);
	if (!strcmp(command, "records"))
		return rate(peer, number * MIB, RECORD_SIZE / 8, WEFT_COMPRESS);
	if (!strcmp(command, "noise"))
		return rate(peer, number * MIB, RECORD_SIZE, WEFT_COMPRESS);
	if (!strcmp(command, "stall"))
		return stall(peer, number);
	fail("no command is called %s", command);
}

int main(int argc, char **argv)
{
	char command[16], number[16];
	struct peer peer;

	peers_init(argc, argv);
	start_on_all_rails(&peer, take_all);
	buf = map_buffer();
	while (scanf("%15s %15s", command, number) == 2) {
		printf("%g\n",
		       run(&peer, command, (int)strtol(number, NULL, 10)));
		fflush(stdout);
	}
	send_from(&peer, NULL, 0, 1);
	peer_join(&peer);
	return 0;
}
