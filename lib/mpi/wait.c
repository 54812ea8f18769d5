// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The wait and test calls.  A generalised request ends only when it is told to,
 * so while one is under way, a wait is a loop of tests.
 */
#include "layer.h"

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
	wmpi_progress();
	return PMPI_Test(request, flag, status);
}

int MPI_Testall(int count, MPI_Request requests[], int *flag,
		MPI_Status statuses[])
{
	wmpi_progress();
	return PMPI_Testall(count, requests, flag, statuses);
}

int MPI_Testany(int count, MPI_Request requests[], int *index, int *flag,
		MPI_Status *status)
{
	wmpi_progress();
	return PMPI_Testany(count, requests, index, flag, status);
}

int MPI_Testsome(int count, MPI_Request requests[], int *ended, int indices[],
		 MPI_Status statuses[])
{
	wmpi_progress();
	return PMPI_Testsome(count, requests, ended, indices, statuses);
}

int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
	wmpi_progress();
	return PMPI_Request_get_status(request, flag, status);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
	int flag, err;

	while (wmpi_progress()) {
		err = PMPI_Test(request, &flag, status);
		if (err || flag)
			return err;
	}
	return PMPI_Wait(request, status);
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status statuses[])
{
	int flag, err;

	while (wmpi_progress()) {
		err = PMPI_Testall(count, requests, &flag, statuses);
		if (err || flag)
			return err;
	}
	return PMPI_Waitall(count, requests, statuses);
}

int MPI_Waitany(int count, MPI_Request requests[], int *index,
		MPI_Status *status)
{
	int flag, err;

	while (wmpi_progress()) {
		err = PMPI_Testany(count, requests, index, &flag, status);
		if (err || flag)
			return err;
	}
	return PMPI_Waitany(count, requests, index, status);
}

int MPI_Waitsome(int count, MPI_Request requests[], int *ended, int indices[],
		 MPI_Status statuses[])
{
	int err;

	while (wmpi_progress()) {
		err = PMPI_Testsome(count, requests, ended, indices, statuses);
		if (err || *ended)
			return err;
	}
	return PMPI_Waitsome(count, requests, ended, indices, statuses);
}
