/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Receives, with the queue already locked. */
#ifndef WEFT_API_RECV_H
#define WEFT_API_RECV_H

#include "../core/rx.h"

int weft_recv_post(struct weft_ep *ep, const struct weft_msg *msg,
		   uint32_t flags);
int weft_recv_cancel(struct weft_rx *rx, void *context);
int weft_recv_watch_peer(struct weft_ep *ep, weft_peer_t peer);

#endif /* WEFT_API_RECV_H */
