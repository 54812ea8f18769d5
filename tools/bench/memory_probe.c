// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * memory_probe - the bytes that an endpoint or a peer takes.
 *
 *	memory_probe idle
 *	memory_probe local
 *	rsh OTHER memory_probe answer | memory_probe remote
 *	memory_probe peers|regions|receives COUNT
 *
 * It makes many, and divides the fall in the machine's free memory, which
 * misses nothing of library or kernel.  Run it as root on a quiet machine.
 * With a count, it first prints the nanoseconds that each took to make.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <weft/rma.h>

#include "uapi/weft.h"

#define IDLE_ENDPOINTS 256
#define LOCAL_ENDPOINTS 24
/* Every asker has every answerer as a peer. */
#define ASKERS 8
#define ANSWERERS 1000
#define ASKED_AT_ONCE 50
/* Enough to go round a ring, or an inbox, and touch all its pages. */
#define FILL_BYTES (256 << 10)
#define FILL_MESSAGE 4096

enum {
	TAG_DATA,
	TAG_QUESTION,
	TAG_END
};

struct question {
	struct weft_addr asker;
	int answerer;
};

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", weft_strerror(result));
	return result;
}

static struct weft_ep *open_endpoint(struct weft_ep *share_rx)
{
	struct weft_attr attr = { .share_rx = share_rx };
	struct weft_ep *ep;

	check(weft_open(&ep, &attr));
	return ep;
}

static weft_peer_t add_peer(struct weft_ep *ep, const struct weft_addr *addr)
{
	weft_peer_t peer;

	check(weft_peer_add(ep, addr, &peer));
	return peer;
}

static uint64_t wait_for(struct weft_ep *ep, int count)
{
	struct weft_completion done = {};

	while (count--) {
		check(weft_wait(ep, &done, 1, -1));
		check(done.status);
	}
	return done.tag;
}

static void send_message(struct weft_ep *ep, weft_peer_t peer, const void *buf,
			 size_t len, uint64_t tag)
{
	check(weft_send(ep, peer, buf, len, tag, NULL));
	wait_for(ep, 1);
}

/*
 * Free pages are in the zones or on the CPUs' lists.  The page cache counts as
 * free: nothing here reads a file for the first time, but others may.
 */
static long free_bytes(void)
{
	FILE *file = fopen("/proc/sys/vm/stat_refresh", "r");
	long pages = 0, n;
	char line[256];

	if (!file || fgetc(file) != EOF || fclose(file))
		err(1, "cannot refresh the kernel's counts");
	file = fopen("/proc/zoneinfo", "r");
	if (!file)
		err(1, "/proc/zoneinfo");
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " nr_free_pages %ld", &n) == 1 ||
		    sscanf(line, " count: %ld", &n) == 1 ||
		    sscanf(line, " nr_file_pages %ld", &n) == 1)
			pages += n;
		else if (sscanf(line, " nr_shmem %ld", &n) == 1)
			pages -= n;
	}
	fclose(file);
	return pages * sysconf(_SC_PAGESIZE);
}

/* An earlier run's memory comes back in the background; wait for the end. */
static long settled_free_bytes(void)
{
	long last, bytes = free_bytes();

	do {
		usleep(300000);
		last = bytes;
		bytes = free_bytes();
	} while (bytes - last > 64 << 10);
	return bytes;
}

static void report(long before, int count)
{
	printf("%ld\n", (before - settled_free_bytes()) / count);
}

static void probe_idle(void)
{
	long before;

	open_endpoint(NULL);
	before = settled_free_bytes();
	for (int i = 0; i < IDLE_ENDPOINTS; i++)
		check(weft_poll(open_endpoint(NULL), NULL, 0));
	report(before, IDLE_ENDPOINTS);
}

static void fill_ring(struct weft_ep *from, struct weft_ep *to)
{
	weft_peer_t sender = add_peer(to, weft_address(from));
	weft_peer_t receiver = add_peer(from, weft_address(to));
	static char buf[FILL_MESSAGE];

	for (int sent = 0; sent < FILL_BYTES; sent += sizeof(buf)) {
		check(weft_recv(to, sender, buf, sizeof(buf), TAG_DATA, NULL));
		send_message(from, receiver, buf, sizeof(buf), TAG_DATA);
		wait_for(to, 1);
	}
}

/* All send to all.  A pair is two peers: each is one to the other. */
static void probe_local(void)
{
	struct weft_ep *eps[LOCAL_ENDPOINTS];
	long before;

	for (int i = 0; i < LOCAL_ENDPOINTS; i++)
		eps[i] = open_endpoint(NULL);
	before = settled_free_bytes();
	for (int i = 0; i < LOCAL_ENDPOINTS; i++)
		for (int j = 0; j < LOCAL_ENDPOINTS; j++)
			if (i != j)
				fill_ring(eps[i], eps[j]);
	report(before, LOCAL_ENDPOINTS * (LOCAL_ENDPOINTS - 1));
}

/* Prints its endpoints' addresses; each then answers whoever asks it. */
static void answer(void)
{
	static struct weft_ep *eps[ANSWERERS];
	struct question q;
	struct iovec iov = { &q, sizeof(q) };
	struct weft_msg any = { .iov = &iov,
				.iov_count = 1,
				.peer = WEFT_ANY_PEER,
				.ignore = UINT64_MAX };

	for (int i = 0; i < ANSWERERS; i++) {
		eps[i] = open_endpoint(eps[0]);
		fwrite(weft_address(eps[i]), sizeof(struct weft_addr), 1,
		       stdout);
	}
	fflush(stdout);

	for (;;) {
		check(weft_recvmsg(eps[0], &any, 0));
		if (wait_for(eps[0], 1) == TAG_END)
			return;
		if (q.answerer < 0 || q.answerer >= ANSWERERS)
			errx(1, "a question names no endpoint");
		send_message(eps[q.answerer],
			     add_peer(eps[q.answerer], &q.asker), NULL, 0,
			     TAG_DATA);
	}
}

static void ask(struct weft_ep *ep, const struct weft_addr *addrs, int first,
		int count)
{
	struct question q[ASKED_AT_ONCE];

	for (int i = 0; i < count; i++) {
		weft_peer_t peer = add_peer(ep, &addrs[first + i]);

		q[i] = (struct question){ *weft_address(ep), first + i };
		check(weft_recv(ep, peer, NULL, 0, TAG_DATA, NULL));
		check(weft_send(ep, peer, &q[i], sizeof(q[i]), TAG_QUESTION,
				NULL));
	}
	wait_for(ep, 2 * count);
}

/* The first peers pay for the session and for the pools of operations. */
static void probe_remote(void)
{
	static struct weft_addr addrs[ANSWERERS];
	struct weft_ep *eps[ASKERS];
	long before;

	if (fread(addrs, sizeof(addrs), 1, stdin) != 1)
		errx(1, "no addresses came from \"memory_probe answer\"");
	for (int i = 0; i < ASKERS; i++) {
		eps[i] = open_endpoint(NULL);
		ask(eps[i], addrs, 0, ASKED_AT_ONCE);
	}
	before = settled_free_bytes();
	for (int i = 0; i < ASKERS; i++)
		for (int j = ASKED_AT_ONCE; j < ANSWERERS; j += ASKED_AT_ONCE)
			ask(eps[i], addrs, j, ASKED_AT_ONCE);
	report(before, ASKERS * (ANSWERERS - ASKED_AT_ONCE));
	send_message(eps[0], add_peer(eps[0], addrs), NULL, 0, TAG_END);
	weft_close(eps[0]);
}

static void make_peer(struct weft_ep *ep, long i)
{
	struct weft_address addr;

	memcpy(&addr, weft_address(ep), sizeof(addr));
	addr.node++;
	addr.id = (i + 1) * 0x9e3779b97f4a7c15;
	add_peer(ep, (struct weft_addr *)&addr);
}

static void make_region(struct weft_ep *ep, long i)
{
	static char memory[1 << 20];
	uint64_t key;

	check(weft_register(ep, &memory[i % sizeof(memory)], 1, WEFT_GET,
			    &key));
}

static void make_receive(struct weft_ep *ep, long i)
{
	check(weft_recv(ep, WEFT_ANY_PEER, NULL, 0, i, NULL));
}

static void probe_many(void (*make)(struct weft_ep *ep, long i), int count)
{
	struct weft_ep *ep = open_endpoint(NULL);
	long before = settled_free_bytes();
	clock_t start = clock();

	for (long i = 0; i < count; i++)
		make(ep, i);
	printf("%.0f ", 1e9 * (clock() - start) / CLOCKS_PER_SEC / count);
	report(before, count);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	int count = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;

	if (!strcmp(mode, "idle"))
		probe_idle();
	else if (!strcmp(mode, "local"))
		probe_local();
	else if (!strcmp(mode, "remote"))
		probe_remote();
	else if (!strcmp(mode, "answer"))
		answer();
	else if (!strcmp(mode, "peers") && count > 0)
		probe_many(make_peer, count);
	else if (!strcmp(mode, "regions") && count > 0)
		probe_many(make_region, count);
	else if (!strcmp(mode, "receives") && count > 0)
		probe_many(make_receive, count);
	else
		errx(2, "no such mode; the source's first lines list them");
}
