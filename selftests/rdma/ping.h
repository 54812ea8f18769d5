/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Small messages to and fro, which earn a channel its lane. */
#ifndef RDMA_PING_H
#define RDMA_PING_H

#include "../harness/message.h"

#define TAG_PING 1
#define BURST 16

/* A peer's function: returns each ping, until one says to stop. */
void echo(struct peer *test);
void ping(struct peer *peer, bool more);
/* So many pings at once. */
void burst(struct peer *peer);
/* Ping until both directions use a lane. */
void warm_up(struct peer *peer);

#endif /* RDMA_PING_H */
