/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One call of a collective, from MPI's arguments to its result. */
#ifndef WEFT_OMPI_COLL_CALL_H
#define WEFT_OMPI_COLL_CALL_H

#include "buffer.h"
#include "group.h"

/**
 * struct coll_call - a call that weft takes
 * @coll: its kind and root, and a reduction's type and operation.  Other kinds
 *	move bytes, since ranks may give them different datatypes
 * @in: what this rank gives
 * @out: what it gets
 * @in_place: the program gave MPI_IN_PLACE, so @in lies in @out
 * @uneven: the call is one of those with a count for each rank
 */
struct coll_call {
	struct weft_coll coll;
	struct coll_buffer in;
	struct coll_buffer out;
	bool in_place;
	bool uneven;
};

int weft_ompi_call_prepare(struct coll_call *call, int rank);
int weft_ompi_call_finish(struct coll_call *call, int err);
int weft_ompi_call_run(struct coll_call *call, struct coll_group *group);

/* Fill in @call->coll, once both buffers have their data and length. */
static inline void coll_call_set_buffers(struct coll_call *call)
{
	const struct coll_buffer *own = call->out.type ? &call->out : &call->in;
	struct weft_coll *coll = &call->coll;

	/* Elements are either bytes, or those of a reduction's datatype. */
	coll->count = coll->type == WEFT_UINT8 ? own->len : (size_t)own->count;
	coll->in = call->in.data;
	coll->out = call->out.data;
	if (coll->kind == WEFT_BROADCAST) {
		coll->out = own->data;
	} else if (call->in_place && !call->in.is_staged &&
		   !call->out.is_staged) {
		coll->in = NULL;
		if (coll->kind == WEFT_REDUCE_SCATTER)
			coll->out = call->in.data;
	}
}

/* Whether a rank's own two buffers agree on the length of equal blocks. */
static inline bool coll_call_lengths_agree(const struct coll_call *call)
{
	return !call->in.type || !call->out.type ||
	       call->in.len == call->out.len;
}

/*
 * Whether no rank has anything to move.  Open MPI keeps such a call from the
 * ranks whose count is 0, but not from those whose datatype is empty.  So no
 * rank may post it.
 */
static inline bool coll_call_is_empty(const struct coll_call *call)
{
	if (call->uneven)
		return call->coll.kind == WEFT_ALLGATHER && !call->out.len;
	return call->coll.kind != WEFT_BARRIER && !call->coll.count;
}

#endif /* WEFT_OMPI_COLL_CALL_H */
