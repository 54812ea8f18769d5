// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A non-blocking collective, as a request that Open MPI can wait for. */
#include "request.h"

/* Debian's headers lack one that op.h needs, and only its type is used. */
#define OMPI_OP_H
typedef struct ompi_op_t ompi_op_t;
#include <ompi/mca/coll/base/coll_base_util.h>

/**
 * struct coll_request - a non-blocking collective
 * @base: must be of this class, since Open MPI's bindings write to its fields
 * @op: receives the completion
 * @waiter: its place in the queue while the group forms
 * @group: where it runs
 * @call: what it does
 */
typedef struct coll_request {
	ompi_coll_base_nbc_request_t base;
	struct weft_ompi_op op;
	struct coll_waiter waiter;
	struct coll_group *group;
	struct coll_call call;
} weft_coll_request_t;

static OBJ_CLASS_INSTANCE(weft_coll_request_t, ompi_coll_base_nbc_request_t,
			  NULL, NULL);

bool weft_ompi_coll_request_fits(void)
{
	return WEFT_OMPI_CLASS_FITS(ompi_coll_base_nbc_request_t);
}

static void request_end(struct coll_request *req, int err)
{
	req->base.super.req_status.MPI_ERROR = weft_ompi_call_finish(&req->call,
								     err);
	ompi_request_complete(&req->base.super, true);
}

static void request_on_done(struct weft_ompi_op *op,
			    const struct weft_completion *done)
{
	struct coll_request *req = container_of(op, struct coll_request, op);

	request_end(req, weft_ompi_group_error(req->group, done->status));
}

static void request_post(struct coll_waiter *waiter)
{
	struct coll_request *req = container_of(waiter, struct coll_request,
						waiter);
	struct coll_group *group = req->group;
	struct coll_call *call = &req->call;
	int err;

	if (group->error) {
		request_end(req, group->error);
		return;
	}
	if (call->uneven)
		err = weft_collectivev(group->group, &call->coll,
				       call->in.blocks, call->out.blocks,
				       coll_call_flags(call));
	else
		err = weft_collective(group->group, &call->coll, 0);
	if (err)
		request_end(req, weft_ompi_group_error(group, err));
}

/* MPI lets a program neither free nor cancel a collective that is pending. */
static int request_free(ompi_request_t **request)
{
	ompi_request_t *req = *request;
	ompi_communicator_t *comm = req->req_mpi_object.comm;

	if (!REQUEST_COMPLETE(req))
		return MPI_ERR_REQUEST;
	OMPI_REQUEST_FINI(req);
	OBJ_RELEASE(req);
	OBJ_RELEASE(comm);
	*request = MPI_REQUEST_NULL;
	return OMPI_SUCCESS;
}

static int request_cancel(ompi_request_t *request, int complete)
{
	return MPI_ERR_REQUEST;
}

static void request_activate(ompi_request_t *req, ompi_communicator_t *comm)
{
	OMPI_REQUEST_INIT(req, false);
	req->req_type = OMPI_REQUEST_COLL;
	req->req_state = OMPI_REQUEST_ACTIVE;
	req->req_status = ompi_status_empty;
	req->req_free = request_free;
	req->req_cancel = request_cancel;
	/* The program may free the communicator while the call is pending. */
	req->req_mpi_object.comm = comm;
	OBJ_RETAIN(comm);
}

int weft_ompi_call_start(const struct coll_call *call, struct coll_group *group,
			 ompi_request_t **request)
{
	struct coll_request *req = OBJ_NEW(weft_coll_request_t);
	int err;

	if (!req)
		return MPI_ERR_NO_MEM;
	req->call = *call;
	err = weft_ompi_call_prepare(&req->call, ompi_comm_rank(group->comm));
	if (err || weft_ompi_call_is_empty(&req->call)) {
		err = weft_ompi_call_finish(&req->call, err);
		OBJ_RELEASE(req);
		*request = err ? MPI_REQUEST_NULL : &ompi_request_empty;
		return err;
	}
	req->op.done = request_on_done;
	req->waiter.post = request_post;
	req->group = group;
	req->call.coll.context = &req->op;
	request_activate(&req->base.super, group->comm);
	*request = &req->base.super;
	weft_ompi_group_submit(group, &req->waiter);
	return OMPI_SUCCESS;
}
