/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the local link share. */
#ifndef WEFT_LOCAL_H
#define WEFT_LOCAL_H

#include "../core/link.h"

/* A reference to the other end, or NULL once either has failed. */
struct weft_chan *weft_local_peer(struct weft_chan *chan);
void weft_local_pull(struct weft_xfer *dst);
void weft_local_access(struct weft_xfer *xfer,
		       const struct weft_access *access);

#endif /* WEFT_LOCAL_H */
