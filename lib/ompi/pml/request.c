// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The PML's requests: their pool, and their life from posting to freeing. */
#include <errno.h>

#include "request.h"

static struct weft_pml_request *pool;
static opal_mutex_t pool_lock = OPAL_MUTEX_STATIC_INIT;

static struct weft_pml_request *request_from_ompi(ompi_request_t *request)
{
	return container_of(request, struct weft_pml_request, ompi);
}

static int32_t request_add_refs(struct weft_pml_request *req, int32_t count)
{
	if (unlikely(opal_using_threads()))
		return __atomic_add_fetch(&req->refs, count, __ATOMIC_ACQ_REL);
	return req->refs += count;
}

static flatten int request_free(ompi_request_t **request)
{
	struct weft_pml_request *req = request_from_ompi(*request);

	*request = MPI_REQUEST_NULL;
	OMPI_REQUEST_FINI(&req->ompi);
	weft_pml_request_put(req);
	return OMPI_SUCCESS;
}

/* weft finds only receives.  As with ob1, a send cannot be cancelled. */
static int request_cancel(ompi_request_t *request, int flag)
{
	if (!REQUEST_COMPLETE(request))
		weft_cancel(weft_ompi_ep, &request_from_ompi(request)->op);
	return OMPI_SUCCESS;
}

static noinline struct weft_pml_request *request_create(void)
{
	struct weft_pml_request *req = calloc(1, sizeof(*req));

	if (!req)
		return NULL;
	OBJ_CONSTRUCT(&req->ompi, ompi_request_t);
	req->ompi.req_type = OMPI_REQUEST_PML;
	req->ompi.req_start = weft_pml_start_requests;
	req->ompi.req_free = request_free;
	req->ompi.req_cancel = request_cancel;
	return req;
}

/* Will weft_pml_request_get() need neither a lock nor memory? */
bool weft_pml_request_is_at_hand(void)
{
	return !opal_using_threads() && pool;
}

/* An inactive request with the program's reference, or NULL without memory. */
struct weft_pml_request *weft_pml_request_get(ompi_communicator_t *comm)
{
	struct weft_pml_request *req;

	OPAL_THREAD_LOCK(&pool_lock);
	req = pool;
	if (likely(req))
		pool = req->next;
	OPAL_THREAD_UNLOCK(&pool_lock);
	if (unlikely(!req)) {
		req = request_create();
		if (!req)
			return NULL;
	}
	req->refs = 1;
	req->ompi.req_mpi_object.comm = comm;
	OBJ_RETAIN(comm);
	return req;
}

static __always_inline void request_recycle(struct weft_pml_request *req)
{
	req->ompi.req_state = OMPI_REQUEST_INVALID;
	req->ompi.req_complete_cb = NULL;
	req->next = pool;
	pool = req;
}

static noinline void request_destroy(struct weft_pml_request *req)
{
	ompi_communicator_t *comm = req->ompi.req_mpi_object.comm;

	if (req->ompi.req_persistent)
		OBJ_RELEASE(req->args.buffer.type);
	req->ompi.req_persistent = false;
	OPAL_THREAD_LOCK(&pool_lock);
	request_recycle(req);
	OPAL_THREAD_UNLOCK(&pool_lock);
	OBJ_RELEASE(comm);
}

/* The usual end of a request needs no call, and so no stack frame. */
void weft_pml_request_put(struct weft_pml_request *req)
{
	opal_object_t *comm = (opal_object_t *)req->ompi.req_mpi_object.comm;

	if (request_add_refs(req, -1))
		return;
	if (unlikely(opal_using_threads() || req->ompi.req_persistent ||
		     comm->obj_reference_count == 1)) {
		request_destroy(req);
		return;
	}
	comm->obj_reference_count--;
	request_recycle(req);
}

void weft_pml_requests_free(void)
{
	while (pool) {
		struct weft_pml_request *req = pool;

		pool = req->next;
		OBJ_DESTRUCT(&req->ompi);
		free(req);
	}
}

/* weft_pml_request_complete() must follow. */
void weft_pml_request_activate(struct weft_pml_request *req, int rank,
			       void (*done)(struct weft_ompi_op *,
					    const struct weft_completion *))
{
	req->ompi.req_status = (ompi_status_public_t){ .MPI_SOURCE = rank };
	req->ompi.req_complete = REQUEST_PENDING;
	req->ompi.req_state = OMPI_REQUEST_ACTIVE;
	req->op.done = done;
	request_add_refs(req, 1);
}

/* Give an active request a packer.  Returns 0 or -ENOMEM. */
int weft_pml_request_pack(struct weft_pml_request *req,
			  const struct weft_pml_buffer *buffer, bool to_send)
{
	req->layout = malloc(sizeof(*req->layout));
	if (!req->layout)
		return -ENOMEM;
	weft_pml_layout_init(req->layout, buffer, to_send);
	return 0;
}

static void request_drop_layout(struct weft_pml_request *req)
{
	weft_pml_layout_fini(req->layout);
	free(req->layout);
	req->layout = NULL;
}

static void request_set_error(struct weft_pml_request *req, int status)
{
	ompi_status_public_t *out = &req->ompi.req_status;

	if (status == -ECANCELED)
		out->_cancelled = true;
	else
		out->MPI_ERROR = weft_ompi_error(req->ompi.req_mpi_object.comm,
						 out->MPI_SOURCE, status);
}

static noinline void request_complete_slowly(struct weft_pml_request *req,
					     int status)
{
	if (req->layout)
		request_drop_layout(req);
	if (status)
		request_set_error(req, status);
	ompi_request_complete(&req->ompi, true);
	weft_pml_request_put(req);
}

/* @status is weft's.  The program may have freed the request already. */
void weft_pml_request_complete(struct weft_pml_request *req, int status)
{
	if (unlikely(req->layout || status || req->ompi.req_complete_cb ||
		     opal_using_threads() || req->refs == 1)) {
		request_complete_slowly(req, status);
		return;
	}
	req->refs--;
	ompi_request_complete(&req->ompi, true);
}

/* End a blocking call, and free its request. */
int weft_pml_request_wait(ompi_request_t *request, ompi_status_public_t *status)
{
	struct weft_pml_request *req = request_from_ompi(request);
	unsigned int polls = 0;
	int err;

	/* Open MPI lets one thread poll, and puts the others to sleep. */
	if (unlikely(opal_using_threads()))
		ompi_request_wait_completion(&req->ompi);
	while (!REQUEST_COMPLETE(&req->ompi))
		weft_ompi_wait_step(&polls);
	if (status != MPI_STATUS_IGNORE)
		OMPI_COPY_STATUS(status, req->ompi.req_status, false);
	err = req->ompi.req_status.MPI_ERROR;
	weft_pml_request_put(req);
	return err;
}

int weft_pml_request_persist(const struct weft_pml_args *args,
			     int (*start)(struct weft_pml_request *,
					  const struct weft_pml_args *),
			     ompi_request_t **request)
{
	struct weft_pml_request *req = weft_pml_request_get(args->comm);

	if (!req)
		return OMPI_ERR_OUT_OF_RESOURCE;
	OMPI_REQUEST_INIT(&req->ompi, true);
	req->ompi.req_status = ompi_status_empty;
	req->start = start;
	req->args = *args;
	OBJ_RETAIN(args->buffer.type);
	*request = &req->ompi;
	return OMPI_SUCCESS;
}

int weft_pml_start_requests(size_t count, ompi_request_t **requests)
{
	int err = OMPI_SUCCESS;

	for (size_t i = 0; i < count && !err; i++) {
		struct weft_pml_request *req;

		if (!requests[i] || requests[i]->req_type != OMPI_REQUEST_PML)
			continue;
		req = request_from_ompi(requests[i]);
		if (!REQUEST_COMPLETE(&req->ompi))
			return OMPI_ERR_REQUEST;
		err = req->start(req, &req->args);
	}
	return err;
}
