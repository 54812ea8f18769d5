// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A profiler in a shared library, which prints the calls that it has seen. */
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int inits, allreduces, waits;

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
	inits++;
	return PMPI_Init_thread(argc, argv, required, provided);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type,
		  MPI_Op op, MPI_Comm comm)
{
	allreduces++;
	return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
	waits++;
	return PMPI_Wait(request, status);
}

int MPI_Finalize(void)
{
	int err = PMPI_Finalize();

	printf("profiled %d inits, %d allreduces, %d waits\n", inits,
	       allreduces, waits);
	return err;
}
