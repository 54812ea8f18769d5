/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The module on this node. */
#ifndef SUPPORT_MODULE_H
#define SUPPORT_MODULE_H

#include <stdbool.h>

#include "peer.h"

/* Waits for processes that have just ended to let go of it. */
void unload_module(void);
void load_module(bool with_key);

/* Returns the value that it had. */
long set_parameter(const char *name, long value);

/* A kernel thread that works for @process, or for any if that is 0; or 0. */
pid_t find_worker(pid_t process);

/* Wait until the node has no endpoint, pin or worker.  Also a peer_fn. */
void await_nothing_left(struct peer *unused);

/* Run @fn once on each node, in a peer that has no endpoint. */
void on_every_node(peer_fn *fn, uint64_t arg);

#endif /* SUPPORT_MODULE_H */
