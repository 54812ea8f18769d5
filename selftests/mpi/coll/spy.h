/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counts of what the component has asked of libweft, in this process. */
#ifndef MPI_COLL_SPY_H
#define MPI_COLL_SPY_H

int spy_collectives(void);
int spy_joins(void);

#endif /* MPI_COLL_SPY_H */
