/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The microseconds for a one-sided operation and its flush. */
#ifndef WEFT_MPI_PROBE_RMA_H
#define WEFT_MPI_PROBE_RMA_H

#include "measure.h"

/* In a window of MPI_Win_allocate() */
double put_time(struct shape shape);
double accumulate_time(struct shape shape);
/* In a window of MPI_Win_create() */
double put_created_time(struct shape shape);
double accumulate_created_time(struct shape shape);

#endif /* WEFT_MPI_PROBE_RMA_H */
