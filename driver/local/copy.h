/* SPDX-License-Identifier: GPL-2.0 */
/* The single copy between two address spaces. */
#ifndef WEFT_LOCAL_COPY_H
#define WEFT_LOCAL_COPY_H

#include "../core/xfer.h"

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

void weft_copy_queue_init(struct weft_copy_queue *queue);
/* End the copies, with no help from either process. */
void weft_copy_queue_close(struct weft_copy_queue *queue);

/* Fill @dst's buffer from @src's, and end both transfers, now or later. */
void weft_copy_start(struct weft_xfer *dst, struct weft_xfer *src);
/* Likewise for an atomic, which follows the initiator's earlier ones. */
void weft_copy_start_atomic(struct weft_xfer *target,
			    struct weft_xfer *initiator);

#endif /* WEFT_LOCAL_COPY_H */
