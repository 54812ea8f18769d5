// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The requests of MPI_Rput() and MPI_Rget(). */
#include "request.h"

/* Its batch and the program each hold a reference. */
struct osc_request {
	ompi_request_t super;
	struct osc_batch batch;
};

typedef struct osc_request osc_request_t;
static OBJ_CLASS_INSTANCE(osc_request_t, ompi_request_t, NULL, NULL);

static int request_free(ompi_request_t **request)
{
	ompi_request_t *old = *request;

	OMPI_REQUEST_FINI(old);
	OBJ_RELEASE(old);
	*request = MPI_REQUEST_NULL;
	return OMPI_SUCCESS;
}

static void request_end(struct osc_batch *batch)
{
	ompi_request_t *request =
		&container_of(batch, struct osc_request, batch)->super;

	request->req_status.MPI_ERROR = osc_batch_error(batch, batch->status);
	ompi_request_complete(request, true);
	osc_batch_release(&batch->target->batch, batch->status);
	OBJ_RELEASE(request);
}

struct osc_batch *osc_request_open(ompi_win_t *win, struct osc_target *target,
				   ompi_request_t **request)
{
	struct osc_request *new = OBJ_NEW(osc_request_t);

	if (!new)
		return NULL;
	OMPI_REQUEST_INIT(&new->super, false);
	new->super.req_type = OMPI_REQUEST_WIN;
	new->super.req_state = OMPI_REQUEST_ACTIVE;
	new->super.req_status = ompi_status_empty;
	new->super.req_mpi_object.win = win;
	new->super.req_free = request_free;
	OBJ_RETAIN(&new->super);

	osc_batch_init(&new->batch, target);
	new->batch.end = request_end;
	osc_batch_hold(&target->batch);
	*request = &new->super;
	return &new->batch;
}
