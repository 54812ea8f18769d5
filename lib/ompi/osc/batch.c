// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Operations on one target that are waited for together. */
#include <errno.h>

#include "batch.h"
#include "target.h"

/* weft keeps what a peer has no room for, so bound that. */
#define BATCH_OPS_MAX 512

void osc_batch_hold(struct osc_batch *batch)
{
	__atomic_add_fetch(&batch->holds, 1, __ATOMIC_RELAXED);
}

void osc_batch_release(struct osc_batch *batch, int status)
{
	int none = 0;

	if (unlikely(status))
		__atomic_compare_exchange_n(&batch->status, &none, status,
					    false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED);
	if (!__atomic_sub_fetch(&batch->holds, 1, __ATOMIC_ACQ_REL))
		batch->end(batch);
}

static void batch_op_done(struct weft_ompi_op *op,
			  const struct weft_completion *done)
{
	osc_batch_release(container_of(op, struct osc_batch, op), done->status);
}

void osc_batch_init(struct osc_batch *batch, struct osc_target *target)
{
	*batch = (struct osc_batch){ .op.done = batch_op_done,
				     .target = target,
				     .holds = 1 };
}

static int batch_holds(const struct osc_batch *batch)
{
	return __atomic_load_n(&batch->holds, __ATOMIC_ACQUIRE);
}

void osc_batch_post(struct osc_batch *batch, struct weft_rma *rma,
		    uint32_t flags)
{
	unsigned int polls = 0;
	int err;

	if (unlikely(batch_holds(batch) > BATCH_OPS_MAX))
		while (batch_holds(batch) > BATCH_OPS_MAX / 2)
			weft_ompi_wait_step(&polls);
	rma->peer = batch->target->peer;
	rma->context = &batch->op;
	osc_batch_hold(batch);
	err = weft_rmamsg(weft_ompi_ep, rma, flags);
	if (unlikely(err))
		osc_batch_release(batch, err);
}

int osc_batch_error(const struct osc_batch *batch, int status)
{
	struct osc_target *target = batch->target;

	switch (status) {
	case 0:
		return MPI_SUCCESS;
	case -EKEYREVOKED:
	case -ERANGE:
		return MPI_ERR_RMA_RANGE;
	case -EOPNOTSUPP:
		return MPI_ERR_ACCESS;
	}
	return weft_ompi_error(target->window->comm, target->rank, status);
}

int osc_batch_wait(struct osc_batch *batch)
{
	unsigned int polls = 0;
	int status;

	while (batch_holds(batch) > 1)
		weft_ompi_wait_step(&polls);
	status = batch->status;
	batch->status = 0;
	return osc_batch_error(batch, status);
}
