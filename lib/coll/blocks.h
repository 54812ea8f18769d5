/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The collectives with a small block for each member. */
#ifndef WEFT_COLL_BLOCKS_H
#define WEFT_COLL_BLOCKS_H

#include "plan.h"

bool blocks_are_small(const struct weft_coll_args *args);
void plan_gather(struct plan *plan);
void plan_scatter(struct plan *plan);
void plan_allgather(struct plan *plan);
void plan_reduce_scatter(struct plan *plan);
void plan_alltoall(struct plan *plan);

#endif /* WEFT_COLL_BLOCKS_H */
