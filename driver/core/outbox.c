// SPDX-License-Identifier: GPL-2.0
/*
 * Sending on the kernel's own account: for io_uring, and for a lane's repeats.
 */
#include <linux/slab.h>

#include "context.h"
#include "link.h"
#include "outbox.h"
#include "worker.h"

static void run(struct weft_work *work)
{
	struct weft_outbox *outbox = container_of(work, struct weft_outbox,
						  work);
	struct weft_chan *chan = outbox->chan;

	mutex_lock(&chan->ep->ctx->submit_lock);
	outbox->start_waiting(outbox);
	mutex_unlock(&chan->ep->ctx->submit_lock);
	weft_chan_put(chan);
}

struct weft_outbox *weft_outbox_get(struct weft_chan *chan)
{
	struct weft_outbox *outbox = chan->outbox;

	lockdep_assert_held(&chan->ep->ctx->submit_lock);
	if (outbox)
		return outbox;
	outbox = kzalloc(sizeof(*outbox), GFP_KERNEL_ACCOUNT);
	if (!outbox)
		return NULL;
	outbox->chan = chan;
	INIT_LIST_HEAD(&outbox->waiting);
	weft_work_init(&outbox->work, run);
	spin_lock(&chan->ep->ctx->lock);
	/* Pairs with the acquire of a link, which takes no lock. */
	smp_store_release(&chan->outbox, outbox);
	spin_unlock(&chan->ep->ctx->lock);
	return outbox;
}

/*
 * What commands wait for may have come.  A command joins the list before it
 * looks at anything under the context's lock, which the caller holds.
 */
void weft_outbox_kick(struct weft_chan *chan)
{
	struct weft_outbox *outbox = chan->outbox;

	if (!outbox || list_empty(&outbox->waiting))
		return;
	weft_chan_get(chan);
	if (!weft_work_queue(chan->ep->ctx, &outbox->work))
		weft_chan_put(chan);
}

void weft_outbox_resume(struct weft_chan *chan)
{
	spin_lock(&chan->ep->ctx->lock);
	weft_outbox_kick(chan);
	spin_unlock(&chan->ep->ctx->lock);
}

/*
 * The kernel's part of the credit that a peer returns: half, if both it and the
 * library need that much, so that neither starves.  Under the context's lock.
 */
u32 weft_outbox_repay(struct weft_chan *chan, u32 bytes)
{
	u32 library = min(WEFT_CREDIT_WINDOW - chan->tx_credit, bytes / 2),
	    part;

	if (!chan->outbox)
		return 0;
	part = min(chan->outbox->debt, bytes - library);
	chan->outbox->debt -= part;
	return part;
}

static bool borrow(struct weft_outbox *outbox, int bytes, u32 debt_max)
{
	struct weft_ctx *ctx = outbox->chan->ep->ctx;
	bool may;

	spin_lock(&ctx->lock);
	may = outbox->debt + bytes <= debt_max;
	if (may)
		outbox->debt += bytes;
	spin_unlock(&ctx->lock);
	return may;
}

/* Returns -EAGAIN past @debt_max, or -ENOMEM.  Other errors end the channel. */
int weft_outbox_send(struct weft_outbox *outbox, const struct weft_record *rec,
		     const void *payload, u32 debt_max)
{
	struct weft_chan *chan = outbox->chan;
	int size = WEFT_RECORD_SIZE(rec->len);
	int err = weft_chan_error(chan);

	if (err)
		return err;
	if (!borrow(outbox, size, debt_max))
		return -EAGAIN;
	err = weft_link_of(chan)->send(chan, rec, payload);
	if (err == -ENOMEM)
		borrow(outbox, -size, WEFT_DEBT_MAX);
	else if (err)
		weft_chan_fail(chan, err);
	return err;
}
