// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The submission ring, and what both of the kernel's links put in it. */
#include <sched.h>

#include "../core/range_list.h"
#include "submit.h"
#include "sys.h"

static void ring_doorbell(struct weft_device *dev, unsigned int flags)
{
	int err;

	store_release(dev->shared->sq_head, dev->sq_head);
	err = weft_sys_enter(dev->fd, flags);
	dev->sq_tail = dev->sq_head;
	/* What is left is tried again at the next doorbell. */
	if (err == -ENOMEM || err == -ENOSPC)
		dev->sq_tail = load_acquire(dev->shared->sq_tail);
	else if (err)
		dev->error = err;
	dev->sq_rung = dev->sq_tail;
}

/*
 * Says whether the polling worker will find the entries without a doorbell.
 * The barrier pairs with the one that the worker passes before it sleeps.
 */
static bool sq_leave_to_sqpoll(struct weft_device *dev)
{
	struct weft_shared *shared = dev->shared;

	__atomic_store_n(&shared->sq_head, dev->sq_head, __ATOMIC_SEQ_CST);
	if (!__atomic_load_n(&shared->polling, __ATOMIC_SEQ_CST) ||
	    READ_ONCE(shared->overflow))
		return false;
	dev->sq_rung = dev->sq_head;
	dev->sq_tail = load_acquire(shared->sq_tail);
	return true;
}

void weft_device_enter(struct weft_device *dev, unsigned int flags)
{
	if (!dev->polled || !sq_leave_to_sqpoll(dev))
		ring_doorbell(dev, flags);
}

static struct weft_sqe *sq_reserve(struct weft_device *dev, uint32_t size)
{
	struct weft_sqe *sqe;

	while (dev->sq_head + size - dev->sq_tail > WEFT_SQ_SIZE) {
		ring_doorbell(dev, 0);
		if (dev->sq_tail != dev->sq_head)
			sched_yield();
	}
	sqe = (void *)&dev->shared->sq[dev->sq_head % WEFT_SQ_SIZE];
	dev->sq_head += size;
	return sqe;
}

/* An entry with room for @len bytes after it, to be filled in at once. */
struct weft_sqe *weft_device_sqe(struct weft_device *dev, enum weft_sqe_op op,
				 uint32_t channel, uint16_t len)
{
	uint32_t to_end = WEFT_SQ_SIZE - dev->sq_head % WEFT_SQ_SIZE;
	uint32_t size = WEFT_LINES((uint32_t)sizeof(struct weft_sqe) + len);
	struct weft_sqe *sqe;

	if (size > to_end)
		sq_reserve(dev, to_end)->op = WEFT_OP_WRAP;
	sqe = sq_reserve(dev, size);
	*sqe = (struct weft_sqe){ .op = op, .len = len, .channel = channel };
	return sqe;
}

struct weft_buffer weft_device_buffer(const struct weft_op *op, size_t len)
{
	bool plain = op->iov_count == 1;

	return (struct weft_buffer){
		.addr = (uintptr_t)(plain ? op->iov->iov_base : op->iov),
		.len = len,
		.segments = plain ? 0 : op->iov_count,
	};
}

static struct weft_sqe *transfer_sqe(struct weft_chan *chan,
				     enum weft_sqe_op code, struct weft_op *op,
				     uint32_t arg, uint16_t len)
{
	struct weft_sqe *sqe = weft_device_sqe(weft_chan_device(chan), code,
					       weft_dev_chan_of(chan)->id, len);

	sqe->id = op->id;
	sqe->arg = arg;
	sqe->buffer = weft_device_buffer(op, op->done.len);
	return sqe;
}

/* With room for @len bytes after the entry. */
struct weft_sqe *weft_device_submit_rts(struct weft_chan *chan,
					const struct weft_envelope *env,
					struct weft_op *op, uint32_t arg,
					uint16_t len)
{
	struct weft_sqe *sqe = transfer_sqe(chan, WEFT_OP_RTS, op, arg, len);

	sqe->flags = env->flags;
	sqe->tag = env->tag;
	sqe->data = env->data;
	return sqe;
}

void weft_device_start(struct weft_chan *chan, uint32_t handle,
		       struct weft_op *op)
{
	struct weft_sqe *sqe = transfer_sqe(chan, WEFT_OP_RNDV_START, op,
					    handle, 0);

	if (op->flags & WEFT_OP_WANTS_STREAM)
		sqe->flags = WEFT_RECORD_STREAMABLE;
}

void weft_device_shut(struct weft_chan *chan)
{
	weft_device_sqe(weft_chan_device(chan), WEFT_OP_SHUT,
			weft_dev_chan_of(chan)->id, 0);
}

_Static_assert((int)WEFT_PRESSURE_HEADERS == WEFT_THROTTLE_HEADERS &&
		       (int)WEFT_PRESSURE_HOLD == WEFT_THROTTLE_HOLD,
	       "pressure goes to the kernel as it is");

void weft_device_throttle(struct weft_chan *chan, enum weft_pressure pressure)
{
	weft_device_sqe(weft_chan_device(chan), WEFT_OP_THROTTLE,
			weft_dev_chan_of(chan)->id, 0)
		->arg = pressure;
}

void weft_device_submit_rma(struct weft_chan *chan, struct weft_op *op,
			    const struct weft_rma_desc *desc, size_t len)
{
	struct weft_sqe *sqe;

	sqe = weft_device_sqe(weft_chan_device(chan), WEFT_OP_RMA,
			      weft_dev_chan_of(chan)->id, sizeof(*desc));
	sqe->id = op->id;
	if (desc->extents)
		sqe->buffer = (struct weft_buffer){
			.addr = (uintptr_t)op->rma.list->extents,
			.len = len,
			.segments = op->rma.list->nr_local,
		};
	else if (len)
		sqe->buffer = weft_device_buffer(op, len);
	memcpy(sqe + 1, desc, sizeof(*desc));
}
