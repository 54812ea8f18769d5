/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module on this node. */
#ifndef HARNESS_MODULE_H
#define HARNESS_MODULE_H

#include <stdbool.h>

#include "peer.h"

/* Waits for processes that have just ended to let go of it. */
void unload_module(void);
void load_module(bool with_key);

/* Returns the value that it had. */
long set_parameter(const char *name, long value);

/*
 * On this node: for tests that count what the kernel carries, or remove a
 * software device, which waits for every process that has had a lane on it.
 */
void allow_lanes(bool allowed);

/* Whether the cluster's NICs reach memory through bounce buffers. */
bool dma_bounces(void);

/* A worker thread of this process, or 0. */
pid_t find_worker(void);

/* Wait until the node has no context or pin.  Also a peer_fn. */
void await_nothing_left(struct peer *unused);

/* Run @fn once on each node, in a peer that has no endpoint. */
void on_every_node(peer_fn *fn, uint64_t arg);

#endif /* HARNESS_MODULE_H */
