// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ways to lose a rail that take longer than a pulled cable. */
#include "two_rails.h"

static void remove_device(int n, bool on)
{
	const char *driver = soft_driver();

	if (on)
		shell("rdma link delete %s%d", driver, n);
	else
		shell("rdma link add %s%d type %s netdev eth%d", driver, n,
		      driver, n);
}

/*
 * Soft-RoCE fails its own management queue pair for good if that sends without
 * a route, as a disconnection then does.  Only a new device has another.
 */
static void lose_address(int n, bool on)
{
	if (on) {
		shell("ip addr flush dev eth%d", n);
		return;
	}
	remove_device(n, true);
	remove_device(n, false);
	shell("ip addr add 10.0.%d.1/24 dev eth%d", n, n);
}

/* The address comes back in another entry of the GID table. */
static void move_address(int n, bool on)
{
	if (on) {
		shell("cable 0 %d out", n);
		return;
	}
	/* The disconnection is sent a little after it is counted. */
	sleep_ms(500);
	shell("ip addr flush dev eth%d", n);
	shell("n=%d; add() { ip addr add 10.0.$n.$1/24 dev eth$n; sleep 0.1; };"
	      "echo 1 >/proc/sys/net/ipv4/conf/eth$n/promote_secondaries;"
	      "add 101; add 102; add 1; for a in 101 102; do "
	      "ip addr del 10.0.$n.$a/24 dev eth$n; done",
	      n);
	shell("cable 0 %d in", n);
}

TEST_F(rails, lost_address)
{
	allow_lanes(false);
	outlast(&self->peer, lose_address);
}

TEST_F(rails, new_gid_index)
{
	outlast(&self->peer, move_address);
}

TEST_F(rails, removed_device)
{
	allow_lanes(false);
	outlast(&self->peer, remove_device);
}

TEST_F(rails, lost_packets)
{
	/* Put the qdiscs in while nothing is sent. */
	for (int n = 0; n < 2; n++)
		set_loss(n, false);
	outlast(&self->peer, set_loss);
}

CLUSTER_MAIN
