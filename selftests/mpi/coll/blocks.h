/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Cases for the collectives that only move data. */
#ifndef MPI_COLL_BLOCKS_H
#define MPI_COLL_BLOCKS_H

void test_every_kind_of_move(void);
void test_nothing_to_move(void);

#endif /* MPI_COLL_BLOCKS_H */
