/* SPDX-License-Identifier: GPL-2.0 */
/* The single copy between two address spaces. */
#ifndef WEFT_LOCAL_COPY_H
#define WEFT_LOCAL_COPY_H

#include "local.h"

void weft_copy_queue_init(struct weft_copy_queue *queue);
/* End the copies, with no help from either process. */
void weft_copy_queue_close(struct weft_copy_queue *queue);

/* Fill @dst's buffer from @src's, and end both transfers, now or later. */
void weft_copy_start(struct weft_xfer *dst, struct weft_xfer *src);
/* Likewise for an atomic, which follows the initiator's earlier ones. */
void weft_copy_start_atomic(struct weft_xfer *target,
			    struct weft_xfer *initiator);

#endif /* WEFT_LOCAL_COPY_H */
