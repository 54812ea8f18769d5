// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Collectives that start in one language and end in the other. */
#include "mixed.h"

void mixed_allreduce(int *sum)
{
	MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM,
		      MPI_COMM_WORLD);
}

MPI_Fint mixed_iallreduce(int *sum)
{
	MPI_Request request;

	MPI_Iallreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM,
		       MPI_COMM_WORLD, &request);
	return MPI_Request_c2f(request);
}

void mixed_wait(MPI_Fint handle)
{
	MPI_Request request = MPI_Request_f2c(handle);

	MPI_Wait(&request, MPI_STATUS_IGNORE);
}
