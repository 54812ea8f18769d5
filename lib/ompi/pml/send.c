// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The PML's sends. */
#include "envelope.h"
#include "request.h"
#include "send.h"

#include <ompi/mca/pml/base/pml_base_bsend.h>

#define SEND_ARGS(buf, count, type, dst, tag, mode, comm) \
	(&(struct weft_pml_args){                         \
		{ (void *)(buf), count, type }, comm, dst, tag, mode })

/* Says whether the message has left, so that it needs no request. */
static __always_inline bool send_try(const void *buf, size_t count,
				     ompi_datatype_t *type, int dst, int tag,
				     mca_pml_base_send_mode_t mode,
				     ompi_communicator_t *comm)
{
	return mode != MCA_PML_BASE_SEND_SYNCHRONOUS &&
	       weft_pml_is_dense(type) &&
	       !weft_try_send(weft_ompi_ep, weft_ompi_known_peer(comm, dst),
			      weft_pml_start(buf, type),
			      weft_pml_bytes(count, type),
			      weft_pml_tag(comm, tag), comm->c_my_rank);
}

static bool send_try_args(const struct weft_pml_args *args)
{
	const struct weft_pml_buffer *buffer = &args->buffer;

	return send_try(buffer->base, buffer->count, buffer->type, args->rank,
			args->tag, args->mode, args->comm);
}

static bool send_try_short_strided(const struct weft_pml_args *args)
{
	struct weft_pml_strided strided;
	char packed[WEFT_PML_SHORT];

	return weft_pml_is_short_strided(&args->buffer, &strided) &&
	       send_try(packed,
			weft_pml_strided_pack(&strided, packed, sizeof(packed)),
			MPI_BYTE, args->rank, args->tag, args->mode,
			args->comm);
}

/* Such a rank needs weft_ompi_add_peer() before anything is sent to it. */
static bool send_is_to_new_peer(const struct weft_pml_args *args)
{
	return unlikely(weft_ompi_known_peer(args->comm, args->rank) ==
			WEFT_ANY_PEER);
}

static void send_done(struct weft_ompi_op *op,
		      const struct weft_completion *done)
{
	weft_pml_request_complete(weft_pml_request_of(op), done->status);
}

static noinline int send_scattered(struct weft_pml_request *req,
				   const struct weft_pml_buffer *buffer,
				   struct weft_msg msg, uint32_t flags)
{
	struct iovec iov[WEFT_IOV_MAX];

	msg.iov = iov;
	msg.iov_count = weft_pml_vector(buffer, iov);
	if (msg.iov_count)
		return weft_sendmsg(weft_ompi_ep, &msg, flags);
	return weft_pml_request_pack(req, buffer, true) ?:
		       weft_send_packed(weft_ompi_ep, &msg,
					&req->layout->packer, flags);
}

/* Programs look for a failure where they wait, so @done gets any. */
static void send_post(struct weft_pml_request *req,
		      const struct weft_pml_args *args,
		      void (*done)(struct weft_ompi_op *,
				   const struct weft_completion *))
{
	const struct weft_pml_buffer *buffer = &args->buffer;
	struct iovec iov = { weft_pml_start(buffer->base, buffer->type),
			     weft_pml_bytes(buffer->count, buffer->type) };
	struct weft_msg msg = { .iov = &iov,
				.iov_count = 1,
				.peer = weft_ompi_known_peer(args->comm,
							     args->rank),
				.tag = weft_pml_tag(args->comm, args->tag),
				.data = args->comm->c_my_rank,
				.context = &req->op };
	uint32_t flags = WEFT_DATA;
	int err;

	flags |= args->mode == MCA_PML_BASE_SEND_SYNCHRONOUS ? WEFT_DELIVERY :
							       WEFT_BUFFERED;
	weft_pml_request_activate(req, args->rank, done);
	err = weft_pml_is_plain(buffer) ?
		      weft_sendmsg(weft_ompi_ep, &msg, flags) :
		      send_scattered(req, buffer, msg, flags);
	if (unlikely(err))
		done(&req->op, &(struct weft_completion){ .status = err });
}

static void bsend_done(struct weft_ompi_op *op,
		       const struct weft_completion *done)
{
	mca_pml_base_bsend_request_free(weft_pml_request_of(op)->bsend_copy);
	send_done(op, done);
}

/* Room that finished sends still hold comes back with their completions. */
static void *bsend_alloc(size_t len)
{
	void *copy = mca_pml_base_bsend_request_alloc_buf(len);

	if (copy)
		return copy;
	while (weft_ompi_progress())
		;
	return mca_pml_base_bsend_request_alloc_buf(len);
}

/* Send a copy in the attached buffer, with a request that nobody waits for. */
static noinline int bsend_post(const struct weft_pml_args *args)
{
	size_t len = weft_pml_bytes(args->buffer.count, args->buffer.type);
	struct weft_pml_request *req = weft_pml_request_get(args->comm);
	struct weft_pml_args packed = *args;
	struct weft_pml_layout layout;
	int err = OMPI_ERR_BUFFER;

	if (!req)
		return OMPI_ERR_OUT_OF_RESOURCE;
	req->bsend_copy = bsend_alloc(len);
	if (!req->bsend_copy)
		goto out;
	packed.buffer = (struct weft_pml_buffer){ req->bsend_copy, len,
						  MPI_BYTE };
	weft_pml_layout_init(&layout, &args->buffer, true);
	if (layout.packer.pack(&layout.packer, req->bsend_copy, len) >= 0)
		err = OMPI_SUCCESS;
	weft_pml_layout_fini(&layout);
	if (err)
		mca_pml_base_bsend_request_free(req->bsend_copy);
	else
		send_post(req, &packed, bsend_done);
out:
	weft_pml_request_put(req);
	return err;
}

/* An empty message has no buffer to wait for, and so needs no copy. */
static bool send_needs_copy(const struct weft_pml_args *args)
{
	return args->mode == MCA_PML_BASE_SEND_BUFFERED &&
	       weft_pml_bytes(args->buffer.count, args->buffer.type);
}

static noinline int isend_slowly(const struct weft_pml_args *args,
				 ompi_request_t **request)
{
	struct weft_pml_request *req;

	*request = &ompi_request_empty;
	if (send_is_to_new_peer(args)) {
		int err = weft_ompi_add_peer(args->comm, args->rank);

		if (err || send_try_args(args))
			return err;
	}
	if (send_try_short_strided(args))
		return OMPI_SUCCESS;
	if (unlikely(send_needs_copy(args)))
		return bsend_post(args);
	req = weft_pml_request_get(args->comm);
	if (unlikely(!req))
		return OMPI_ERR_OUT_OF_RESOURCE;
	send_post(req, args, send_done);
	*request = &req->ompi;
	return OMPI_SUCCESS;
}

int weft_pml_isend(const void *buf, size_t count, ompi_datatype_t *type,
		   int dst, int tag, mca_pml_base_send_mode_t mode,
		   ompi_communicator_t *comm, ompi_request_t **request)
{
	if (unlikely(!send_try(buf, count, type, dst, tag, mode, comm)))
		return isend_slowly(SEND_ARGS(buf, count, type, dst, tag, mode,
					      comm),
				    request);
	*request = &ompi_request_empty;
	return OMPI_SUCCESS;
}

static noinline int send_slowly(const struct weft_pml_args *args)
{
	ompi_request_t *request;
	int err = isend_slowly(args, &request);

	if (request == &ompi_request_empty)
		return err;
	return weft_pml_request_wait(request, MPI_STATUS_IGNORE);
}

int weft_pml_send(const void *buf, size_t count, ompi_datatype_t *type, int dst,
		  int tag, mca_pml_base_send_mode_t mode,
		  ompi_communicator_t *comm)
{
	if (likely(send_try(buf, count, type, dst, tag, mode, comm)))
		return OMPI_SUCCESS;
	return send_slowly(SEND_ARGS(buf, count, type, dst, tag, mode, comm));
}

static int send_start(struct weft_pml_request *req,
		      const struct weft_pml_args *args)
{
	int err = send_is_to_new_peer(args) ?
			  weft_ompi_add_peer(args->comm, args->rank) :
			  OMPI_SUCCESS;

	if (err)
		return err;
	if (!send_try_args(args)) {
		if (!send_needs_copy(args)) {
			send_post(req, args, send_done);
			return OMPI_SUCCESS;
		}
		err = bsend_post(args);
		if (err)
			return err;
	}
	weft_pml_request_activate(req, args->rank, NULL);
	weft_pml_request_complete(req, 0);
	return OMPI_SUCCESS;
}

int weft_pml_isend_init(const void *buf, size_t count, ompi_datatype_t *type,
			int dst, int tag, mca_pml_base_send_mode_t mode,
			ompi_communicator_t *comm, ompi_request_t **request)
{
	return weft_pml_request_persist(SEND_ARGS(buf, count, type, dst, tag,
						  mode, comm),
					send_start, request);
}
