// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Rank 0 is killed while the others wait for a message from it. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int rank, size, word = 0;
	MPI_Request request;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	if (rank == 0) {
		while (--size)
			MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0,
				 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		raise(SIGKILL);
	}
	MPI_Irecv(&word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
	MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
	if (MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS)
		printf("rank %d got an error\n", rank);
	fflush(stdout);
	/* MPI_Finalize() would wait for the dead. */
	_exit(0);
}
