// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Preparing a call's buffers, running it if it blocks, and ending it. */
#include "call.h"

/* In a call with unequal counts, the bytes of @rank's block. */
static size_t buffer_block_len(const struct coll_buffer *buffer, int rank)
{
	return buffer->counts ?
		       buffer->counts[rank] * buffer->type->super.size :
		       buffer->len;
}

static bool call_lengths_agree(const struct coll_call *call, int rank)
{
	if (!call->uneven || !call->in.type || !call->out.type)
		return coll_call_lengths_agree(call);
	return buffer_block_len(&call->in, rank) ==
	       buffer_block_len(&call->out, rank);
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
	coll_call_set_buffers(call);
	return weft_ompi_buffer_copy(&call->in, true);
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

	if (!err && !coll_call_is_empty(call))
		err = call_wait(call, group);
	return weft_ompi_call_finish(call, err);
}
