/* SPDX-License-Identifier: GPL-2.0 */
/* How the extents of a list reach its target. */
#ifndef WEFT_RDMA_EXTENTS_H
#define WEFT_RDMA_EXTENTS_H

#include "../../core/rma_list.h"
#include "chan.h"

/**
 * struct weft_extents_fetch - a target's wait for the extents of a list
 * @callback: private
 * @xfer: private
 * @work: set by the caller; run or queued once the fetch has ended
 * @list: then the extents, or NULL; the caller's to free
 * @error: then why it failed, or 0
 */
struct weft_extents_fetch {
	struct weft_xfer_callback callback;
	struct weft_xfer *xfer;
	struct weft_work *work;
	struct weft_buf_list *list;
	int error;
};

static inline u32 weft_extents_size(const struct weft_rma_desc *desc)
{
	return desc->extents * sizeof(struct weft_extent);
}

/* If so they begin the RMA frame's payload, and otherwise are fetched. */
static inline bool weft_extents_fit_frame(const struct weft_rma_desc *desc)
{
	return weft_extents_size(desc) <= WEFT_EAGER_MAX;
}

/* To the wire's byte order, or back. */
void weft_extents_swap(struct weft_buf_list *list);

/* At the initiator: let the target fetch the extents of @xfer's list. */
int weft_extents_expose(struct weft_xfer *xfer);

/*
 * At the target, in its worker: get the extents of the peer's transfer @id,
 * from the @payload of its RMA frame or else from the peer.
 */
void weft_extents_receive(struct weft_rdma_chan *rchan, u32 id,
			  const struct weft_rma_desc *desc, const void *payload,
			  struct weft_extents_fetch *fetch);
/* In place of that: tell the peer, if it waits for them to be fetched. */
void weft_extents_decline(struct weft_rdma_chan *rchan, u32 id,
			  const struct weft_rma_desc *desc);

#endif /* WEFT_RDMA_EXTENTS_H */
