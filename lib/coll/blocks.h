/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The collectives with a block for each member. */
#ifndef WEFT_COLL_BLOCKS_H
#define WEFT_COLL_BLOCKS_H

#include "plan.h"

void plan_gather(struct plan *plan);
void plan_scatter(struct plan *plan);
void plan_allgather(struct plan *plan);
void plan_reduce_scatter(struct plan *plan);
void plan_alltoall(struct plan *plan);

/* Larger blocks of a gather or scatter bypass the leaders. */
#define DIRECT_MIN (8UL << 10)

#endif /* WEFT_COLL_BLOCKS_H */
