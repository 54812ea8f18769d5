/* SPDX-License-Identifier: GPL-2.0 */
/* The ring that the kernel fills with records for a context. */
#ifndef WEFT_CORE_INBOX_H
#define WEFT_CORE_INBOX_H

#include "channel.h"

void weft_inbox_flush(struct weft_ctx *ctx);
bool weft_inbox_try_put(struct weft_channel *chan,
			const struct weft_record *rec, const void *payload);
int weft_inbox_throttle(struct weft_channel *chan, u32 throttle);

/*
 * Deliver a peer's record, whose stamp and channel are ignored.  Returns
 * -EBADMSG if it is malformed or beyond the sender's credit, and -ENOMEM if it
 * was not taken.  Calls for one channel must not overlap.
 */
int weft_inbox_put(struct weft_channel *chan, const struct weft_record *rec,
		   const void *payload);

#endif /* WEFT_CORE_INBOX_H */
