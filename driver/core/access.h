/* SPDX-License-Identifier: GPL-2.0 */
/* One-sided access. */
#ifndef WEFT_CORE_ACCESS_H
#define WEFT_CORE_ACCESS_H

#include "xfer.h"

int weft_access_submit(struct weft_chan *chan, const struct weft_sqe *sqe,
		       const void *payload);
bool weft_access_end(struct weft_xfer *xfer);
struct weft_event weft_access_event(const struct weft_xfer *xfer);

/*
 * A peer asks for an access, still unchecked.  Returns the target's transfer,
 * whose buffer is that part of the region, or why not.
 */
struct weft_xfer *weft_access_begin(struct weft_chan *chan,
				    const struct weft_access *access);

/* Do the atomic that such a transfer is for.  Errors as weft_window_get(). */
int weft_access_atomic(struct weft_xfer *xfer);

#endif /* WEFT_CORE_ACCESS_H */
