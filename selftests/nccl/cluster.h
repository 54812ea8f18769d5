/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Rings whose ranks are processes on two guests with two rails. */
#ifndef NCCL_CLUSTER_H
#define NCCL_CLUSTER_H

#include "../harness/message.h"
#include "ring.h"

#define SLOT (128 * KIB)

/* Four ranks, with a channel on each rail, in host memory. */
struct ring_plan cluster_plan(int version);
/* The first half of the ranks is on this node. */
void cluster_start(struct ring *ring);
/* Finish and join the ranks that are left. */
void cluster_finish(struct ring *ring);
/* Returns once the operation has put some bytes on the wire. */
void cluster_begin(struct ring *ring, struct allreduce op);
void cluster_begin_endless(struct ring *ring);

/* Each of these starts the ranks of @ring's plan, checks, and finishes them. */
void check_sums_on_many_connections(struct ring *ring);
void check_pulled_rail(struct ring *ring, int bytes);
void check_killed_rank(struct ring *ring);

#endif /* NCCL_CLUSTER_H */
