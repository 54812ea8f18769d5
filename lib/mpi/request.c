// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Running a collective, to its end or behind a generalised request. */
#include <stdio.h>

#include "layer.h"

#define BATCH 16
/* A rank that sleeps in a collective lets the MPI progress so often. */
#define NAP_MS 1

static atomic_uint nr_requests;

static void complete(const struct weft_completion *done)
{
	struct wmpi_call *call = done->context;

	call->status = done->status;
	if (call->request == MPI_REQUEST_NULL) {
		call->done = true;
		return;
	}
	wmpi_comm_put(call->comm);
	PMPI_Grequest_complete(call->request);
	nr_requests--;
}

static void reap(int timeout_ms)
{
	struct weft_completion done[BATCH];
	int count = timeout_ms ?
			    weft_wait(wmpi_job.ep, done, BATCH, timeout_ms) :
			    weft_poll(wmpi_job.ep, done, BATCH);

	if (count < 0)
		wmpi_die("cannot poll", weft_strerror(count));
	for (int i = 0; i < count; i++)
		complete(&done[i]);
}

/* Returns whether any request is still under way. */
bool wmpi_progress(void)
{
	if (nr_requests)
		reap(0);
	return nr_requests;
}

int wmpi_finish(struct wmpi_call *call)
{
	int found;

	for (reap(NAP_MS); !call->done; reap(NAP_MS))
		PMPI_Iprobe(0, 0, wmpi_job.quiet, &found, MPI_STATUS_IGNORE);
	return call->status;
}

/* MPI has no code that says why. */
static int explain(int err)
{
	fprintf(stderr, "libweft-mpi: a collective failed: %s\n",
		weft_strerror(err));
	return MPI_ERR_OTHER;
}

static int fail(MPI_Comm handle, int err)
{
	PMPI_Comm_call_errhandler(handle, explain(err));
	return MPI_ERR_OTHER;
}

int wmpi_run(MPI_Comm handle, struct wmpi_comm *comm, struct weft_coll *coll)
{
	struct wmpi_call call = { .request = MPI_REQUEST_NULL };
	int err;

	coll->context = &call;
	err = weft_collective(comm->group, coll, WEFT_ATTENDED) ?:
		      wmpi_finish(&call);
	coll->context = NULL;
	return err ? fail(handle, err) : MPI_SUCCESS;
}

static int query(void *state, MPI_Status *status)
{
	struct wmpi_call *call = state;

	status->MPI_SOURCE = MPI_ANY_SOURCE;
	status->MPI_TAG = MPI_ANY_TAG;
	status->MPI_ERROR = call->status ? explain(call->status) : MPI_SUCCESS;
	PMPI_Status_set_cancelled(status, 0);
	PMPI_Status_set_elements(status, MPI_BYTE, 0);
	return status->MPI_ERROR;
}

static int release(void *state)
{
	free(state);
	return MPI_SUCCESS;
}

/* A collective cannot be cancelled. */
static int cancel(void *state, int complete)
{
	return MPI_ERR_REQUEST;
}

int wmpi_start(MPI_Comm handle, struct wmpi_comm *comm, struct weft_coll *coll,
	       MPI_Request *request)
{
	struct wmpi_call *call = wmpi_alloc(1, sizeof(*call));
	int err = PMPI_Grequest_start(query, release, cancel, call, request);

	if (err) {
		free(call);
		return err;
	}
	call->comm = comm;
	call->request = *request;
	comm->users++;
	nr_requests++;
	coll->context = call;
	err = weft_collective(comm->group, coll, 0);
	if (!err)
		return MPI_SUCCESS;
	complete(&(struct weft_completion){ .context = call });
	PMPI_Request_free(request);
	return fail(handle, err);
}
