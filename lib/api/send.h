/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What sends and one-sided operations share. */
#ifndef WEFT_API_SEND_H
#define WEFT_API_SEND_H

#include "../dev/submit.h"

/* Ring the doorbell for what was just posted, unless more is to come. */
static inline void weft_send_doorbell(struct weft_ep *ep, uint32_t flags,
				      int err)
{
	if (flags & WEFT_MORE && !err)
		ep->cq->doorbell_due = true;
	else
		weft_device_flush(weft_device_of(ep->rx));
}

#endif /* WEFT_API_SEND_H */
