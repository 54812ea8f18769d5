/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A team's reductions in which each member combines a slice. */
#ifndef WEFT_COLL_SHM_SLICES_H
#define WEFT_COLL_SHM_SLICES_H

#include "op.h"

void team_slices_start(struct team_op *op);

#endif /* WEFT_COLL_SHM_SLICES_H */
