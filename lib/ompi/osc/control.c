// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Access to a target's struct osc_control. */
#include "control.h"
#include "target.h"

static void *control_at(struct osc_target *target, size_t offset)
{
	return (char *)target->control + offset;
}

static void control_post_atomic(struct osc_batch *batch, size_t offset,
				uint16_t op, uint64_t operand, uint64_t *old)
{
	struct weft_rma rma = { .iov = &(struct iovec){ old, sizeof(*old) },
				.iov_count = !!old,
				.key = batch->target->control_key,
				.offset = offset,
				.data = operand,
				.op = op,
				.size = sizeof(*old) };

	osc_batch_post(batch, &rma, WEFT_ATOMIC | WEFT_MORE);
}

void osc_control_add(struct osc_batch *batch, size_t offset, uint64_t amount,
		     uint64_t *old)
{
	uint64_t seen;

	if (!batch->target->control) {
		control_post_atomic(batch, offset, WEFT_FETCH_ADD, amount, old);
		return;
	}
	seen = __atomic_fetch_add((uint64_t *)control_at(batch->target, offset),
				  amount, __ATOMIC_SEQ_CST);
	if (old)
		*old = seen;
}

void osc_control_load(struct osc_batch *batch, size_t offset, uint64_t *value)
{
	if (batch->target->control)
		*value = __atomic_load_n((uint64_t *)control_at(batch->target,
								offset),
					 __ATOMIC_ACQUIRE);
	else
		control_post_atomic(batch, offset, WEFT_LOAD, 0, value);
}

static int control_transfer(struct osc_target *target, size_t offset,
			    struct iovec iov, uint32_t kind)
{
	struct weft_rma rma = { .iov = &iov,
				.iov_count = 1,
				.key = target->control_key,
				.offset = offset };
	struct osc_batch batch;

	osc_batch_init(&batch, target);
	osc_batch_post(&batch, &rma, kind);
	return osc_batch_wait(&batch);
}

int osc_control_read(struct osc_target *target, size_t offset, void *buf,
		     size_t len)
{
	if (!target->control)
		return control_transfer(target, offset,
					(struct iovec){ buf, len }, WEFT_GET);
	memcpy(buf, control_at(target, offset), len);
	return MPI_SUCCESS;
}

int osc_control_write(struct osc_target *target, size_t offset, const void *buf,
		      size_t len)
{
	if (!target->control)
		return control_transfer(target, offset,
					(struct iovec){ (void *)buf, len },
					WEFT_PUT);
	memcpy(control_at(target, offset), buf, len);
	return MPI_SUCCESS;
}
