/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A team's collectives that pass data along its tree. */
#ifndef WEFT_COLL_SHM_RELAY_H
#define WEFT_COLL_SHM_RELAY_H

#include "op.h"

void team_broadcast_start(struct team_op *op);
void team_tree_reduce_start(struct team_op *op);

#endif /* WEFT_COLL_SHM_RELAY_H */
