/* SPDX-License-Identifier: GPL-2.0 */
/* Channels that were shut before their OPEN was answered. */
#ifndef WEFT_RDMA_CLOSED_H
#define WEFT_RDMA_CLOSED_H

#include "chan.h"

struct weft_closed_chan *weft_closed_alloc(void);
void weft_closed_fail(struct weft_session *s);

/* With the session's lock. */
void weft_closed_add(struct weft_closed_chan *closed,
		     struct weft_rdma_chan *rchan);
bool weft_closed_cross(struct weft_session *s, const struct weft_frame *open);
void weft_closed_answered(struct weft_session *s, u32 number);

#endif /* WEFT_RDMA_CLOSED_H */
