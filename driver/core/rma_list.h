/* SPDX-License-Identifier: GPL-2.0 */
/* Puts and gets of lists. */
#ifndef WEFT_CORE_RMA_LIST_H
#define WEFT_CORE_RMA_LIST_H

#include "../mem/buffer_list.h"
#include "xfer.h"

/*
 * Read the extents of both sides from the program's @array, and then give the
 * transfer to its transport.  A failure ends the transfer.
 */
void weft_rma_list_start(struct weft_xfer *xfer,
			 const struct weft_rma_desc *desc,
			 const struct weft_buffer *array);

/* For the transport: the target's extents, which it then owns. */
static inline struct weft_buf_list *weft_rma_list_take(struct weft_xfer *xfer)
{
	struct weft_buf_list *extents = xfer->buf.list->peer;

	xfer->buf.list->peer = NULL;
	return extents;
}

/*
 * Give a transfer from weft_rma_begin() its @extents, which it then owns, and
 * enter their regions.  After an error, its result says which byte is bad.
 */
int weft_rma_list_enter(struct weft_xfer *target,
			const struct weft_rma_desc *desc,
			struct weft_buf_list *extents);
void weft_rma_list_leave(struct weft_xfer *target, u8 op);

/* Takes NULL too.  Does not sleep. */
void weft_rma_list_free(struct weft_buf_list *list);

#endif /* WEFT_CORE_RMA_LIST_H */
