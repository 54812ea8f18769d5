// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Preparing a call's buffers, running it if it blocks, and ending it. */
#include "call.h"

/* Fill in @call->coll, once both buffers have their data and length. */
static void call_set_buffers(struct coll_call *call)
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

/* Whether a rank's own two buffers agree on the block that it keeps. */
static bool call_lengths_agree(const struct coll_call *call, int rank)
{
	if (!call->in.type || !call->out.type)
		return true;
	return coll_buffer_block_len(&call->in, rank) ==
	       coll_buffer_block_len(&call->out, rank);
}

/* Returns an MPI error class.  weft_ompi_call_finish() must always follow. */
int weft_ompi_call_prepare(struct coll_call *call, int rank)
{
	size_t element = weft_type_size(call->coll.type);
	int err = weft_ompi_buffer_prepare(&call->in, element);

	err = err ?: weft_ompi_buffer_prepare(&call->out, element);
	if (err)
		return err;
	if (!call_lengths_agree(call, rank))
		return MPI_ERR_TRUNCATE;
	call_set_buffers(call);
	return weft_ompi_buffer_copy(&call->in, true);
}

/*
 * Whether no rank has anything to move.  Open MPI keeps such a call from the
 * ranks whose count is 0, but not from those whose datatype is empty.  So no
 * rank may post it.  But where a scatter's root expects more than it sends, the
 * others do too, and must hear that nothing comes.
 */
bool weft_ompi_call_is_empty(const struct coll_call *call)
{
	if (call->has_excess)
		return false;
	if (call->uneven)
		return call->coll.kind == WEFT_ALLGATHER && !call->out.len;
	return call->coll.kind != WEFT_BARRIER && !call->coll.count;
}

/* Deliver the result unless @err is set, and free what the call holds. */
int weft_ompi_call_finish(struct coll_call *call, int err)
{
	err = err ?: weft_ompi_buffer_copy(&call->out, false);
	weft_ompi_buffer_free(&call->in);
	weft_ompi_buffer_free(&call->out);
	return err;
}

static int call_wait(struct coll_call *call, struct coll_group *group)
{
	int err = weft_ompi_group_await(group);

	if (err)
		return err;
	if (call->uneven)
		err = weft_collectivev_wait(group->group, &call->coll,
					    call->in.blocks, call->out.blocks,
					    coll_call_flags(call),
					    weft_ompi_group_idle, NULL);
	else
		err = weft_collective_wait(group->group, &call->coll,
					   weft_ompi_group_idle, NULL);
	return weft_ompi_group_error(group, err);
}

/* The whole of a blocking call. */
int weft_ompi_call_run(struct coll_call *call, struct coll_group *group)
{
	int err = weft_ompi_call_prepare(call, ompi_comm_rank(group->comm));

	if (!err && !weft_ompi_call_is_empty(call))
		err = call_wait(call, group);
	return weft_ompi_call_finish(call, err);
}
