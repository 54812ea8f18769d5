/* SPDX-License-Identifier: GPL-2.0 */
/* Copies that take several steps, which both processes may share. */
#ifndef WEFT_LOCAL_SHARED_COPY_H
#define WEFT_LOCAL_SHARED_COPY_H

#include "copy.h"

/* Up to this size, copying at once costs less than waking a worker. */
#define WEFT_COPY_CHUNK SZ_256K
/* Up to this size, a peer that polls would come too late to take half. */
#define WEFT_COPY_ALONE_MAX SZ_16K

/**
 * struct weft_copy_queue - the copies under way on a channel, both ways
 * @lock: nests inside the lock of a struct weft_mem
 * @copies: of messages, puts and gets, in no order
 * @atomics: by the initiator's end; only the first of each is under way
 * @closed: the channel has failed, and takes no more
 */
struct weft_copy_queue {
	spinlock_t lock; /* guards the lists and the copies in them */
	struct list_head copies;
	struct list_head atomics[2];
	bool closed;
};

void weft_copy_queue_init(struct weft_copy_queue *queue);
/* End the copies, with no help from either process. */
void weft_copy_queue_close(struct weft_copy_queue *queue);

/* Copy the bytes from @offset on.  After an error, no transfer has ended. */
int weft_shared_copy_start(const struct copy_op *op, u64 offset);

#endif /* WEFT_LOCAL_SHARED_COPY_H */
