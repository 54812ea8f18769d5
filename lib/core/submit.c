// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The submission ring, and what both of the kernel's links put in it. */
#include <sched.h>

#include "owner.h"
#include "sys.h"

void weft_device_enter(struct weft_device *dev, unsigned int flags)
{
	int err;

	store_release(dev->shared->sq_head, dev->sq_head);
	err = weft_sys_enter(dev->fd, flags);
	if (err == -ENOMEM || err == -ENOSPC) {
		/* What is left is tried again at the next doorbell. */
		dev->sq_rung = load_acquire(dev->shared->sq_tail);
		return;
	}
	dev->sq_rung = dev->sq_head;
	if (err)
		dev->error = err;
}

static struct weft_sqe *reserve(struct weft_device *dev, uint32_t size)
{
	struct weft_sqe *sqe;

	while (dev->sq_head + size - dev->sq_rung > WEFT_SQ_SIZE) {
		weft_device_enter(dev, 0);
		if (dev->sq_rung != dev->sq_head)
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
		reserve(dev, to_end)->op = WEFT_OP_WRAP;
	sqe = reserve(dev, size);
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
				     uint32_t arg)
{
	struct weft_sqe *sqe = weft_device_sqe(&chan->link->rx->dev, code,
					       weft_dev_chan_of(chan)->id, 0);

	sqe->id = op->id;
	sqe->arg = arg;
	sqe->buffer = weft_device_buffer(op, op->done.len);
	return sqe;
}

void weft_device_offer(struct weft_chan *chan, const struct weft_envelope *env,
		       struct weft_op *op, uint32_t pos)
{
	struct weft_sqe *sqe = transfer_sqe(chan, WEFT_OP_OFFER, op, pos);

	sqe->flags = env->flags;
	sqe->tag = env->tag;
	sqe->data = env->data;
}

void weft_device_start(struct weft_chan *chan, uint32_t handle,
		       struct weft_op *op)
{
	transfer_sqe(chan, WEFT_OP_PULL, op, handle);
}

void weft_device_shut(struct weft_chan *chan)
{
	weft_device_sqe(&chan->link->rx->dev, WEFT_OP_SHUT,
			weft_dev_chan_of(chan)->id, 0);
}
