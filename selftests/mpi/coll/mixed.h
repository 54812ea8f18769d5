/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The part in C of a program in Fortran.  Requests are Fortran's handles. */
#ifndef MPI_COLL_MIXED_H
#define MPI_COLL_MIXED_H

#include <mpi.h>

void mixed_allreduce(int *sum);
MPI_Fint mixed_iallreduce(int *sum);
void mixed_wait(MPI_Fint handle);

#endif /* MPI_COLL_MIXED_H */
