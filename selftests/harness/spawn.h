/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What peer.c and nodes.c share. */
#ifndef HARNESS_SPAWN_H
#define HARNESS_SPAWN_H

#include "peer.h"

/* What a new peer is to do.  @fn is an offset, so it holds on every node. */
struct order {
	ptrdiff_t fn;
	uint64_t arg;
	int node;
	bool meet;
};

void line_write(int fd, const void *buf, size_t len);
/* Returns false if the other end has closed. */
bool line_read(int fd, void *buf, size_t len);

/* Fork a peer, which takes @line over. */
pid_t child_start(const struct order *order, int line);
/* Send a signal, unless it is 0, and return the wait status that follows. */
int child_signal(pid_t pid, int sig);

/* The same on another node, through a keeper. */
void remote_start(struct peer *peer, const struct order *order);
int remote_signal(struct peer *peer, int sig);

#endif /* HARNESS_SPAWN_H */
