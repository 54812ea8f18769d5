/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Memory whose page faults never return.  The test holds the other end of each
 * fault, so not even the death of the peer that maps it resolves one.
 */
#ifndef FAULT_STUCK_MEMORY_H
#define FAULT_STUCK_MEMORY_H

#include <pthread.h>

#include "../harness/peer.h"

enum stuck_kind {
	STUCK_USERFAULTFD,
	STUCK_FUSE,
};

/**
 * struct stuck - the test's end
 * @kind: what holds the faults
 * @fd: the userfaultfd, or /dev/fuse
 * @server: the thread that answers FUSE requests, all but reads
 * @reads: the reads that it has left unanswered
 */
struct stuck {
	enum stuck_kind kind;
	int fd;
	pthread_t server;
	int reads;
};

bool stuck_is_available(enum stuck_kind kind);
/* Pairs with stuck_map() in @peer, which is on this node. */
void stuck_serve(struct stuck *stuck, enum stuck_kind kind, struct peer *peer);
void *stuck_map(struct peer *test, size_t len);
void stuck_await_fault(struct stuck *stuck);
void stuck_end(struct stuck *stuck);

#endif /* FAULT_STUCK_MEMORY_H */
