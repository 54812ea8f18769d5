/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Collectives' times, in microseconds. A size is that of one rank's part. */
#ifndef WEFT_MPI_PROBE_COLLECTIVE_H
#define WEFT_MPI_PROBE_COLLECTIVE_H

#include "measure.h"

double barrier_time(struct shape shape);
double allreduce_time(struct shape shape);
double bcast_time(struct shape shape);
double allgather_time(struct shape shape);
double alltoall_time(struct shape shape);

#endif /* WEFT_MPI_PROBE_COLLECTIVE_H */
