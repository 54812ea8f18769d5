/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Cases for the collectives that reduce. */
#ifndef MPI_COLL_REDUCTIONS_H
#define MPI_COLL_REDUCTIONS_H

void test_every_type_and_operation(void);
void test_every_kind_of_reduction(void);
void test_the_rest_is_handed_down(void);

#endif /* MPI_COLL_REDUCTIONS_H */
