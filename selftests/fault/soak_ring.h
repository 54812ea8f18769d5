/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The soak's job on the NCCL plug-in: a ring with a rank on each node.  Each
 * call leaves an allreduce under way, for the next fault to meet.
 */
#ifndef FAULT_SOAK_RING_H
#define FAULT_SOAK_RING_H

#include <stdint.h>

void soak_ring_start(uint64_t seed);
/* Wait for the allreduce, whose sums must be right, and start another. */
void soak_ring_check(void);
/* End the job by killing the rank on @node. */
void soak_ring_kill(int node);
/* End the job after the reset of @node. */
void soak_ring_end_after_reset(int node);

#endif /* FAULT_SOAK_RING_H */
