/* SPDX-License-Identifier: GPL-2.0 */
/* The local transport, and the two ends of its channels. */
#ifndef WEFT_LOCAL_TRANSPORT_H
#define WEFT_LOCAL_TRANSPORT_H

#include "../core/transport.h"

struct weft_copy_queue;

extern const struct weft_transport weft_local_transport;

/* A reference to the other end, or NULL once either has failed. */
struct weft_channel *weft_local_peer(struct weft_channel *chan);
/* These two need a channel that has had a peer. */
struct weft_copy_queue *weft_local_copies(struct weft_channel *chan);
struct list_head *weft_local_atomics(struct weft_channel *chan);

#endif /* WEFT_LOCAL_TRANSPORT_H */
