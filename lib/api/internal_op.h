/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The collectives' own sends and receives.  The caller has locked the queue. */
#ifndef WEFT_API_INTERNAL_OP_H
#define WEFT_API_INTERNAL_OP_H

#include "../core/chan_backlog.h"
#include "../core/coll_hook.h"
#include "../dev/device.h"
#include "cq_lock.h"

/* @flags are the space, and WEFT_OP_INTERNAL or WEFT_OP_DISCARD. */
int weft_internal_send(struct weft_ep *ep, const struct weft_msg *msg,
		       uint32_t flags);
int weft_internal_recv(struct weft_ep *ep, const struct weft_msg *msg);
void weft_internal_cancel(struct weft_internal_op *internal);
void weft_coll_hook_rescreen(struct weft_coll_hook *hook);

#endif /* WEFT_API_INTERNAL_OP_H */
