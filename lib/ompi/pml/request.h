/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The PML's requests. */
#ifndef WEFT_PML_REQUEST_H
#define WEFT_PML_REQUEST_H

#include "layout.h"

#include <ompi/request/request.h>

/**
 * struct weft_pml_args - the arguments of a send or a receive
 * @buffer: the buffer
 * @comm: the communicator
 * @rank: the destination, or the source
 * @tag: the tag
 * @mode: of a send
 */
struct weft_pml_args {
	struct weft_pml_buffer buffer;
	ompi_communicator_t *comm;
	int rank;
	int tag;
	mca_pml_base_send_mode_t mode;
};

/**
 * struct weft_pml_request - a send or a receive
 * @ompi: Open MPI's part.  While it is active, its status names the peer
 * @op: weft's context
 * @refs: one for the program's handle, and one while weft has the operation
 * @layout: while weft has a packed operation
 * @next: in the pool of free requests
 * @start: of a persistent request: posts @args
 * @args: of a persistent request
 * @bsend_copy: of a buffered send: its bytes in the attached buffer
 */
struct weft_pml_request {
	ompi_request_t ompi;
	struct weft_ompi_op op;
	int32_t refs;
	struct weft_pml_layout *layout;
	union {
		struct weft_pml_request *next;
		struct {
			int (*start)(struct weft_pml_request *req,
				     const struct weft_pml_args *args);
			struct weft_pml_args args;
		};
		void *bsend_copy;
	};
};

bool weft_pml_request_is_at_hand(void);
struct weft_pml_request *weft_pml_request_get(ompi_communicator_t *comm);
void weft_pml_request_put(struct weft_pml_request *req);
void weft_pml_request_activate(struct weft_pml_request *req, int rank,
			       void (*done)(struct weft_ompi_op *op,
					    const struct weft_completion *c));
int weft_pml_request_pack(struct weft_pml_request *req,
			  const struct weft_pml_buffer *buffer, bool to_send);
void weft_pml_request_complete(struct weft_pml_request *req, int status);
int weft_pml_request_wait(ompi_request_t *request,
			  ompi_status_public_t *status);
int weft_pml_request_persist(const struct weft_pml_args *args,
			     int (*start)(struct weft_pml_request *,
					  const struct weft_pml_args *),
			     ompi_request_t **request);
int weft_pml_start_requests(size_t count, ompi_request_t **requests);
void weft_pml_requests_free(void);

static inline struct weft_pml_request *
weft_pml_request_of(struct weft_ompi_op *op)
{
	return container_of(op, struct weft_pml_request, op);
}

#endif /* WEFT_PML_REQUEST_H */
