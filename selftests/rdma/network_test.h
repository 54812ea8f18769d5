/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fixture and main() of tests that each set a topology of their own. */
#ifndef RDMA_NETWORK_TEST_H
#define RDMA_NETWORK_TEST_H

#include "../harness/test.h"
#include "fabric.h"
#include "network.h"
#include "ping.h"

#define NEED_MODULE(name)                                        \
	do {                                                     \
		if (system("modprobe -nq " name))                \
			SKIP(return, "this kernel lacks " name); \
	} while (0)

static bool has_two_networks(void)
{
	return nr_nodes() > 1 && !access("/sys/class/net/eth1", F_OK);
}

FIXTURE(network){};

FIXTURE_SETUP(network)
{
	if (!has_two_networks())
		SKIP(return, "the cluster does not have two rails");
	if (strcmp(soft_driver(), "rxe"))
		SKIP(return, "only RoCE's packets are counted");
	if (access("/proc/net/packet", F_OK))
		SKIP(return, "this kernel has no packet sockets to count with");
	for (int node = 0; node < 2; node++)
		set_speeds(node, 0, 0);
}

FIXTURE_TEARDOWN(network)
{
	shell("cable 0 1 in && cable 1 1 in");
}

/*
 * Restoring takes a second or two, so it is done only after the last test.  The
 * harness ends its process, and therefore runs in a child.
 */
int main(int argc, char **argv)
{
	int status;
	pid_t pid;

	peers_init(argc, argv);
	pid = fork();
	CHECK_SYS(pid);
	if (!pid)
		return test_harness_run(argc, argv);
	CHECK_SYS(waitpid(pid, &status, 0));
	if (has_two_networks())
		restore_network();
	return !!status;
}

#endif /* RDMA_NETWORK_TEST_H */
