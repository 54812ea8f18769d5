/* SPDX-License-Identifier: GPL-2.0 */
/* The event ring.  All but weft_poll() need the context's lock. */
#ifndef WEFT_CORE_EVENT_H
#define WEFT_CORE_EVENT_H

#include <linux/poll.h>

#include "channel.h"

/* A channel's pending_events, which are reported in this order. */
#define WEFT_PENDING_CREDIT BIT(0)
#define WEFT_PENDING_READY BIT(1)
#define WEFT_PENDING_GONE BIT(2)

void weft_event_report(struct weft_channel *chan, u8 event);
bool weft_events_flush(struct weft_ctx *ctx);
__poll_t weft_poll(struct file *file, poll_table *wait);

#endif /* WEFT_CORE_EVENT_H */
