/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The collectives with a block for each member, when blocks travel singly. */
#ifndef WEFT_COLL_LARGE_BLOCKS_H
#define WEFT_COLL_LARGE_BLOCKS_H

#include "plan.h"

void plan_gather_or_scatter_directly(struct plan *plan);
void plan_alltoall_directly(struct plan *plan);
void plan_allgather_column(struct plan *plan);
void plan_reduce_scatter_column(struct plan *plan);

#endif /* WEFT_COLL_LARGE_BLOCKS_H */
