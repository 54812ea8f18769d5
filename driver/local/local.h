/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the local link share. */
#ifndef WEFT_LOCAL_H
#define WEFT_LOCAL_H

#include "../core/link.h"

/**
 * struct weft_copy_queue - the copies under way on a channel, both ways
 * @lock: guards the lists and the copies in them; taken inside a weft_mem's
 * @copies: of messages, puts and gets, in no order
 * @atomics: by the initiator's end; only the first of each is under way
 * @closed: the channel has failed, and takes no more
 */
struct weft_copy_queue {
	spinlock_t lock; /* see above */
	struct list_head copies;
	struct list_head atomics[2];
	bool closed;
};

/* link.c */
/* A reference to the other end, or NULL once either has failed. */
struct weft_chan *weft_local_peer(struct weft_chan *chan);
/* These two are for a channel that has had a peer. */
struct weft_copy_queue *weft_local_copies(struct weft_chan *chan);
struct list_head *weft_local_atomics(struct weft_chan *chan);

/* xfer.c */
void weft_local_pull(struct weft_xfer *dst);
void weft_local_access(struct weft_xfer *xfer,
		       const struct weft_access *access);

#endif /* WEFT_LOCAL_H */
