/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Resolving in the background.  The caller has locked the queue. */
#ifndef WEFT_DEV_RESOLVER_H
#define WEFT_DEV_RESOLVER_H

#include "device.h"
#include "query.h"

int weft_resolver_start(struct weft_ep *ep, const struct weft_query *query,
			void *context);
void weft_resolver_progress(struct weft_rx *rx);
int weft_resolver_cancel(struct weft_rx *rx, void *context);
void weft_resolver_close(struct weft_ep *ep);

#endif /* WEFT_DEV_RESOLVER_H */
