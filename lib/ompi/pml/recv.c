// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The PML's receives. */
#include <errno.h>

#include "envelope.h"
#include "recv.h"
#include "request.h"

#include <ompi/message/message.h>

/* How often a blocking receive looks at its sender alone, before it posts. */
#define DIRECT_TRIES 256
/* A program whose receives never wait still gives Open MPI a turn. */
#define DIRECT_RECVS_PER_PROGRESS 16384

#define RECV_ARGS(buf, count, type, src, tag, comm) \
	(&(struct weft_pml_args){ { buf, count, type }, comm, src, tag, 0 })

static unsigned int direct_recvs;

static flatten void recv_done(struct weft_ompi_op *op,
			      const struct weft_completion *done)
{
	struct weft_pml_request *req = weft_pml_request_of(op);

	if (likely(done->flags & WEFT_DATA))
		weft_pml_status(&req->ompi.req_status, (int)done->data,
				(int)done->tag, done->len);
	weft_pml_request_complete(req, done->status);
}

static int recv_vector(struct weft_claim *claim, const struct weft_msg *msg)
{
	return claim ? weft_recv_claim(weft_ompi_ep, claim, msg, 0) :
		       weft_recvmsg(weft_ompi_ep, msg, 0);
}

static noinline int recv_scattered(struct weft_pml_request *req,
				   const struct weft_pml_buffer *buffer,
				   struct weft_claim *claim,
				   struct weft_msg msg)
{
	struct iovec iov[WEFT_IOV_MAX];

	msg.iov = iov;
	msg.iov_count = weft_pml_vector(buffer, iov);
	if (msg.iov_count)
		return recv_vector(claim, &msg);
	return weft_pml_request_pack(req, buffer, false) ?:
		       weft_recv_packed(weft_ompi_ep, claim, &msg,
					&req->layout->packer, 0);
}

/* Receive @claim, or else what @args matches.  Returns an OMPI_* code. */
static __always_inline int recv_post(struct weft_pml_request *req,
				     const struct weft_pml_args *args,
				     struct weft_claim *claim)
{
	const struct weft_pml_buffer *buffer = &args->buffer;
	struct iovec iov = { weft_pml_start(buffer->base, buffer->type),
			     weft_pml_bytes(buffer->count, buffer->type) };
	struct weft_msg msg = { .iov = &iov,
				.iov_count = 1,
				.context = &req->op };
	int err = claim ? OMPI_SUCCESS :
			  weft_pml_pattern(&msg, args->comm, args->rank,
					   args->tag);

	if (unlikely(err))
		return err;
	weft_pml_request_activate(req, args->rank, recv_done);
	err = likely(weft_pml_is_plain(buffer)) ?
		      recv_vector(claim, &msg) :
		      recv_scattered(req, buffer, claim, msg);
	/* Programs look for a failure where they wait. */
	if (unlikely(err))
		weft_pml_request_complete(req, err);
	return OMPI_SUCCESS;
}

static __always_inline int recv_begin(const struct weft_pml_args *args,
				      struct weft_claim *claim,
				      ompi_request_t **request)
{
	struct weft_pml_request *req = weft_pml_request_get(args->comm);
	int err;

	if (unlikely(!req))
		return OMPI_ERR_OUT_OF_RESOURCE;
	err = recv_post(req, args, claim);
	if (unlikely(err))
		weft_pml_request_put(req);
	else
		*request = &req->ompi;
	return err;
}

static noinline int irecv_slowly(void *buf, size_t count, ompi_datatype_t *type,
				 int src, int tag, ompi_communicator_t *comm,
				 ompi_request_t **request)
{
	return recv_begin(RECV_ARGS(buf, count, type, src, tag, comm), NULL,
			  request);
}

/* The sender, if weft's calls with no options can serve; or WEFT_ANY_PEER. */
static inline weft_peer_t recv_plain_peer(ompi_datatype_t *type, int src,
					  int tag, ompi_communicator_t *comm)
{
	return src != MPI_ANY_SOURCE && tag != MPI_ANY_TAG &&
			       weft_pml_is_dense(type) ?
		       weft_ompi_known_peer(comm, src) :
		       WEFT_ANY_PEER;
}

flatten int weft_pml_irecv(void *buf, size_t count, ompi_datatype_t *type,
			   int src, int tag, ompi_communicator_t *comm,
			   ompi_request_t **request)
{
	weft_peer_t peer = recv_plain_peer(type, src, tag, comm);
	struct weft_pml_request *req;
	int err;

	if (unlikely(peer == WEFT_ANY_PEER || !weft_pml_request_is_at_hand()))
		return irecv_slowly(buf, count, type, src, tag, comm, request);
	req = weft_pml_request_get(comm);
	weft_pml_request_activate(req, src, recv_done);
	*request = &req->ompi;
	err = weft_recv(weft_ompi_ep, peer, weft_pml_start(buf, type),
			weft_pml_bytes(count, type), weft_pml_tag(comm, tag),
			&req->op);
	if (unlikely(err))
		weft_pml_request_complete(req, err);
	return OMPI_SUCCESS;
}

/* Receive with no request.  Returns the length, or below 0 if one is needed. */
static __always_inline ssize_t recv_try(void *buf, size_t count,
					ompi_datatype_t *type, int src, int tag,
					ompi_communicator_t *comm,
					ompi_status_public_t *status)
{
	weft_peer_t peer = recv_plain_peer(type, src, tag, comm);
	ssize_t len;
	int tries;

	if (peer == WEFT_ANY_PEER)
		return -ENOMSG;
	tries = weft_ompi_cpu_is_shared() ? 1 : DIRECT_TRIES;
	do {
		len = weft_try_recv(weft_ompi_ep, peer,
				    weft_pml_start(buf, type),
				    weft_pml_bytes(count, type),
				    weft_pml_tag(comm, tag));
	} while (len == -EAGAIN && --tries);
	if (len < 0)
		return len;
	if (status != MPI_STATUS_IGNORE)
		weft_pml_status(status, src, tag, len);
	if (unlikely(++direct_recvs % DIRECT_RECVS_PER_PROGRESS == 0))
		opal_progress();
	return len;
}

static noinline int recv_slowly(void *buf, size_t count, ompi_datatype_t *type,
				int src, int tag, ompi_communicator_t *comm,
				ompi_status_public_t *status)
{
	struct weft_pml_buffer buffer = { buf, count, type };
	struct weft_pml_strided strided;
	ompi_request_t *request;

	if (weft_pml_is_short_strided(&buffer, &strided)) {
		char packed[WEFT_PML_SHORT];
		ssize_t len = recv_try(packed, weft_pml_bytes(count, type),
				       MPI_BYTE, src, tag, comm, status);

		if (len >= 0) {
			weft_pml_strided_unpack(&strided, packed, len);
			return OMPI_SUCCESS;
		}
	}
	return weft_pml_irecv(buf, count, type, src, tag, comm, &request) ?:
		       weft_pml_request_wait(request, status);
}

int weft_pml_recv(void *buf, size_t count, ompi_datatype_t *type, int src,
		  int tag, ompi_communicator_t *comm,
		  ompi_status_public_t *status)
{
	if (recv_try(buf, count, type, src, tag, comm, status) < 0)
		return recv_slowly(buf, count, type, src, tag, comm, status);
	return OMPI_SUCCESS;
}

static int recv_start(struct weft_pml_request *req,
		      const struct weft_pml_args *args)
{
	return recv_post(req, args, NULL);
}

int weft_pml_irecv_init(void *buf, size_t count, ompi_datatype_t *type, int src,
			int tag, ompi_communicator_t *comm,
			ompi_request_t **request)
{
	return weft_pml_request_persist(RECV_ARGS(buf, count, type, src, tag,
						  comm),
					recv_start, request);
}

int weft_pml_imrecv(void *buf, size_t count, ompi_datatype_t *type,
		    ompi_message_t **message, ompi_request_t **request)
{
	ompi_communicator_t *comm = (*message)->comm;
	int err = recv_begin(RECV_ARGS(buf, count, type, (*message)->peer, 0,
				       comm),
			     (*message)->req_ptr, request);

	if (err)
		return err;
	OBJ_RELEASE(comm);
	ompi_message_return(*message);
	*message = MPI_MESSAGE_NULL;
	return OMPI_SUCCESS;
}

int weft_pml_mrecv(void *buf, size_t count, ompi_datatype_t *type,
		   ompi_message_t **message, ompi_status_public_t *status)
{
	ompi_request_t *request;

	return weft_pml_imrecv(buf, count, type, message, &request) ?:
		       weft_pml_request_wait(request, status);
}
