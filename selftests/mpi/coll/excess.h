/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receive counts above the amount sent, which MPI forbids. */
#ifndef MPI_COLL_EXCESS_H
#define MPI_COLL_EXCESS_H

void test_excess_counts_are_accepted(void);
void test_excess_counts_are_refused(void);

#endif /* MPI_COLL_EXCESS_H */
