// SPDX-License-Identifier: GPL-2.0
/*
 * Extents that are too many for a frame cross as a rendezvous of the two
 * kernels' own.  The target's worker asks for them once it has allocated their
 * room, so no shared path allocates it, and a stopped job is sent nothing.
 */
#include "../../core/context.h"
#include "extents.h"
#include "rndv_recv.h"
#include "rndv_send.h"

/* Keeps the id of their send apart from those of RTSs and of gets. */
#define EXTENTS_SEND_ID BIT_ULL(33)

/*
 * For the lists of one channel.  The peer keeps to a third of this, but may see
 * a get end before the target has seen its last write complete.
 */
#define MAX_EXTENTS_SERVED (3 * WEFT_MAX_EXTENTS)

void weft_extents_swap(struct weft_buf_list *list)
{
	struct weft_extent *extent;
	u32 i;

	for (i = 0; i < list->count; i++) {
		extent = &list->entries[i].extent;
		cpu_to_le64s(&extent->key);
		cpu_to_le64s(&extent->addr);
		cpu_to_le64s(&extent->len);
	}
}

/* A transfer of the bytes of @list, which it owns on success. */
static struct weft_xfer *extents_xfer_create(struct weft_channel *chan,
					     struct weft_buf_list *list)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	struct weft_xfer *xfer = weft_xfer_alloc(ctx);

	if (IS_ERR(xfer))
		return xfer;
	xfer->chan = weft_chan_get(chan);
	xfer->is_own = true;
	weft_buf_init_list(&xfer->buf, ctx->mem, list,
			   list->count * sizeof(*list->entries));
	return xfer;
}

int weft_extents_expose(struct weft_xfer *xfer)
{
	struct weft_xfer *send = extents_xfer_create(xfer->chan,
						     xfer->buf.list->peer);
	int err;

	if (IS_ERR(send))
		return PTR_ERR(send);
	weft_rma_list_take(xfer);
	err = weft_rndv_send_expose(send, EXTENTS_SEND_ID | xfer->id);
	if (err)
		weft_xfer_done(send, err);
	return err;
}

static int extents_alloc(struct weft_rdma_chan *rchan, u32 count,
			 struct weft_buf_list **list)
{
	if (weft_chan_error(&rchan->chan))
		return -ESRCH;
	/* Only the worker adds to the count, so it cannot rise meanwhile. */
	if (atomic_read(&rchan->nr_extents) + count > MAX_EXTENTS_SERVED)
		return -ENOSPC;
	*list = weft_buf_list_alloc(count);
	if (!*list)
		return -ENOMEM;
	(*list)->quota = &rchan->nr_extents;
	atomic_add(count, &rchan->nr_extents);
	return 0;
}

static void extents_fetched(struct weft_xfer_callback *callback, int status)
{
	struct weft_extents_fetch *fetch =
		container_of(callback, struct weft_extents_fetch, callback);
	struct weft_xfer *xfer = fetch->xfer;

	xfer->buf.list = NULL;
	fetch->error = status;
	weft_work_queue(xfer->chan->ep->ctx, fetch->work);
}

static int extents_fetch(struct weft_rdma_chan *rchan, u32 id,
			 struct weft_extents_fetch *fetch)
{
	struct weft_xfer *recv = extents_xfer_create(&rchan->chan, fetch->list);

	if (IS_ERR(recv))
		return PTR_ERR(recv);
	fetch->callback.done = extents_fetched;
	fetch->xfer = recv;
	recv->callback = &fetch->callback;
	weft_rndv_recv_start(recv, EXTENTS_SEND_ID | id);
	return 0;
}

void weft_extents_receive(struct weft_rdma_chan *rchan, u32 id,
			  const struct weft_rma_desc *desc, const void *payload,
			  struct weft_extents_fetch *fetch)
{
	int err = extents_alloc(rchan, desc->extents, &fetch->list);

	if (!err && weft_extents_fit_frame(desc)) {
		memcpy(fetch->list->entries, payload, weft_extents_size(desc));
	} else if (!err) {
		err = extents_fetch(rchan, id, fetch);
		if (!err)
			return;
	}
	if (err)
		weft_extents_decline(rchan, id, desc);
	fetch->error = err;
	fetch->work->fn(fetch->work);
}

void weft_extents_decline(struct weft_rdma_chan *rchan, u32 id,
			  const struct weft_rma_desc *desc)
{
	struct weft_frame fin = {
		.type = WEFT_FRAME_FIN,
		.status = WEFT_ST_REFUSED,
		.fin.send_id = EXTENTS_SEND_ID | id,
	};

	if (!weft_extents_fit_frame(desc))
		weft_rdma_chan_send_frame(rchan, &fin);
}
