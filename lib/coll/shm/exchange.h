/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A team's collectives that copy a block for each member. */
#ifndef WEFT_COLL_SHM_EXCHANGE_H
#define WEFT_COLL_SHM_EXCHANGE_H

#include "op.h"

void team_exchange_start(struct team_op *op);
bool team_exchange_advance(struct team_op *op);
void team_pack_start(struct team_op *op);
bool team_pack(struct team_op *op);
char *team_packed(const struct team_op *op, uint32_t from, uint32_t to);
bool team_collect(struct team_op *op, uint64_t step);

#endif /* WEFT_COLL_SHM_EXCHANGE_H */
