// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The ring on MPI, whose errors end the job. */
#include <mpi.h>

#include "ring.h"

struct ring ring_join(int argc, char **argv)
{
	struct ring ring;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &ring.rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ring.size);
	return ring;
}

void ring_pass(struct ring ring, const void *out, void *in, size_t len)
{
	MPI_Sendrecv(out, len, MPI_BYTE, ring_next(ring), 0, in, len, MPI_BYTE,
		     ring_previous(ring), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

bool ring_any(struct ring ring, bool mine)
{
	int count = mine;

	MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM,
		      MPI_COMM_WORLD);
	return count;
}

void ring_leave(void)
{
	MPI_Finalize();
}
