/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The submission ring. */
#ifndef WEFT_DEV_SUBMIT_H
#define WEFT_DEV_SUBMIT_H

#include "device.h"

struct weft_sqe *weft_device_sqe(struct weft_device *dev, enum weft_sqe_op op,
				 uint32_t channel, uint16_t len);
void weft_device_enter(struct weft_device *dev, unsigned int flags);
struct weft_buffer weft_device_buffer(const struct weft_op *op, size_t len);
struct weft_sqe *weft_device_submit_rts(struct weft_chan *chan,
					const struct weft_envelope *env,
					struct weft_op *op, uint32_t arg,
					uint16_t len);
void weft_device_start(struct weft_chan *chan, uint32_t handle,
		       struct weft_op *op);
void weft_device_shut(struct weft_chan *chan);
void weft_device_throttle(struct weft_chan *chan, enum weft_pressure pressure);
void weft_device_submit_rma(struct weft_chan *chan, struct weft_op *op,
			    const struct weft_rma_desc *desc, size_t len);

/* Ring the doorbell, if anything has been submitted. */
static inline void weft_device_flush(struct weft_device *dev)
{
	if (unlikely(dev->sq_head != dev->sq_rung))
		weft_device_enter(dev, 0);
}

#endif /* WEFT_DEV_SUBMIT_H */
