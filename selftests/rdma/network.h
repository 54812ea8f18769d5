/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* For tests that rebuild the network, and count what crosses it. */
#ifndef RDMA_NETWORK_H
#define RDMA_NETWORK_H

#include "../harness/message.h"

/* No more than pings and acknowledgements, however slow the machine. */
#define IDLE_BYTES (4 * KIB)

/* Have eth0 and eth1 of @node claim these Gb/s, or no speed for 0. */
void set_speeds(int node, unsigned int eth0, unsigned int eth1);
/* On both nodes; see the script "topology". */
void set_topology(const char *name, const char *parameters);
/* Undo both. */
void restore_network(void);
/* Set a parameter of the module on both nodes. */
void set_everywhere(const char *name, const char *value);

/* Traffic of every kind: rounds with one peer, and pings with another. */
struct traffic {
	struct peer rounds;
	struct peer pings;
};

void traffic_start(struct traffic *traffic);
/* A round, and then pings until a lane has carried some each way. */
void traffic_run(struct traffic *traffic);
void traffic_end(struct traffic *traffic);

/**
 * struct tally - the RoCE packets that have crossed an interface of this node
 * @bytes: in both directions, apart from rdma_cm's
 * @sent: those that were sent, by traffic class
 * @received: those that were received, by traffic class
 * @requests: rdma_cm's for a connection, by the service level that they name
 */
struct tally {
	uint64_t bytes;
	uint64_t sent[256];
	uint64_t received[256];
	unsigned int requests[16];
};

/* Returns a descriptor, which capture_end() closes. */
int capture_start(const char *interface);
struct tally capture_end(int fd);

#endif /* RDMA_NETWORK_H */
