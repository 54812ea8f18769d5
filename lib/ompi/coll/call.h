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
 * @has_excess: its own receive count was above what it gives itself
 */
struct coll_call {
	struct weft_coll coll;
	struct coll_buffer in;
	struct coll_buffer out;
	bool in_place;
	bool uneven;
	bool has_excess;
};

/*
 * For an uneven call.  MPI forbids a receive count above the amount sent, but
 * Open MPI accepts it.  A staged copy would not show how much of it had come.
 */
static inline uint32_t coll_call_flags(const struct coll_call *call)
{
	return call->out.is_staged ? 0 : WEFT_AT_MOST;
}

int weft_ompi_call_prepare(struct coll_call *call, int rank);
bool weft_ompi_call_is_empty(const struct coll_call *call);
int weft_ompi_call_finish(struct coll_call *call, int err);
int weft_ompi_call_run(struct coll_call *call, struct coll_group *group);

#endif /* WEFT_OMPI_COLL_CALL_H */
