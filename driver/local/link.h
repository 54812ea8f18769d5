/* SPDX-License-Identifier: GPL-2.0 */
/* The local link, and the two ends of its channels. */
#ifndef WEFT_LOCAL_LINK_H
#define WEFT_LOCAL_LINK_H

#include "../core/link.h"

struct weft_copy_queue;

extern const struct weft_link weft_local_link;

/* A reference to the other end, or NULL once either has failed. */
struct weft_chan *weft_local_peer(struct weft_chan *chan);
/* These two are for a channel that has had a peer. */
struct weft_copy_queue *weft_local_copies(struct weft_chan *chan);
struct list_head *weft_local_atomics(struct weft_chan *chan);

#endif /* WEFT_LOCAL_LINK_H */
