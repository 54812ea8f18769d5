// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What endpoints and peers cost, by the memory controller's account. */
#include <sys/stat.h>

#include "../harness/test.h"
#include "uapi/weft.h"

#define GROUP "/sys/fs/cgroup/weft-memory"

/* Charges are batched for each CPU, so only a crowd can be measured. */
#define CROWD 64

FIXTURE(memory){

};

FIXTURE_SETUP(memory)
{
	if (!access("/sys/kernel/debug/kmemleak", F_OK))
		SKIP(return, "a debug kernel pads every allocation");
	write_text("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	EXPECT_EQ(0, mkdir(GROUP, 0755));
	write_text(GROUP "/cgroup.procs", "0");
}

FIXTURE_TEARDOWN_PARENT(memory)
{
	AWAIT(!rmdir(GROUP));
}

static long used(void)
{
	return read_number(GROUP "/memory.current", "");
}

TEST_F(memory, idle_endpoint)
{
	long before = used(), each;

	for (int i = 0; i < CROWD; i++)
		open_ep(NULL);
	each = (used() - before) / CROWD;
	TH_LOG("%ld bytes", each);
	/* The shared area alone is more than this, and must be charged. */
	EXPECT_GT(each, 256 * KIB);
	EXPECT_LT(each, MIB);
}

TEST_F(memory, active_local_peer)
{
	struct weft_attr attr = { .share_rx = open_ep(NULL) };
	struct weft_ep *ep = open_ep(NULL);
	long before = used(), each;

	for (int i = 0; i < CROWD; i++) {
		struct peer sender, view;

		view_ep(&sender, open_ep(&attr), ep);
		view_ep(&view, ep, sender.ep);
		for (int j = 0; j < 8; j++) {
			send_one(&sender, PAGE, j);
			recv_one(&view, PAGE, j);
		}
	}
	each = (used() - before) / CROWD;
	TH_LOG("%ld bytes", each);
	EXPECT_LT(each, 64 * KIB);
}

#define REMOTE_CROWD 20000

/* An address is all that a remote peer costs until it is used. */
TEST_F(memory, remote_peer)
{
	struct weft_ep *ep = open_ep(NULL);
	struct weft_address addr;
	long before = used(), each;
	weft_peer_t id;

	memcpy(&addr, weft_address(ep), sizeof(addr));
	addr.node++;
	for (addr.id = 1; addr.id <= REMOTE_CROWD; addr.id++)
		EXPECT_EQ(0, weft_peer_add(ep, (void *)&addr, &id));
	each = (used() - before) / REMOTE_CROWD;
	TH_LOG("%ld bytes", each);
	EXPECT_LT(each, 256);
}

TEST_F(memory, worker_is_in_the_programs_cgroup)
{
	FILE *threads;
	int count = 0;

	open_ep(NULL);
	threads = fopen(GROUP "/cgroup.threads", "re");
	while (fscanf(threads, "%*d") != EOF)
		count++;
	EXPECT_EQ(2, count);
}

TEST_HARNESS_MAIN
