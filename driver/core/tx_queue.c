// SPDX-License-Identifier: GPL-2.0
/* Records that the kernel sends itself: io_uring's, and a transport's own. */
#include <linux/slab.h>

#include "context.h"
#include "transport.h"
#include "tx_queue.h"
#include "worker.h"

static void tx_queue_work(struct weft_work *work)
{
	struct weft_tx_queue *tx_queue =
		container_of(work, struct weft_tx_queue, work);
	struct weft_channel *chan = tx_queue->chan;

	mutex_lock(&chan->ep->ctx->submit_lock);
	tx_queue->start_waiting(tx_queue);
	mutex_unlock(&chan->ep->ctx->submit_lock);
	weft_chan_put(chan);
}

struct weft_tx_queue *weft_tx_queue_get(struct weft_channel *chan)
{
	struct weft_tx_queue *tx_queue = chan->tx_queue;

	lockdep_assert_held(&chan->ep->ctx->submit_lock);
	if (tx_queue)
		return tx_queue;
	tx_queue = kzalloc(sizeof(*tx_queue), GFP_KERNEL_ACCOUNT);
	if (!tx_queue)
		return NULL;
	tx_queue->chan = chan;
	INIT_LIST_HEAD(&tx_queue->waiting);
	weft_work_init(&tx_queue->work, tx_queue_work);
	spin_lock(&chan->ep->ctx->lock);
	/* Pairs with the acquire of a transport, which takes no lock. */
	smp_store_release(&chan->tx_queue, tx_queue);
	spin_unlock(&chan->ep->ctx->lock);
	return tx_queue;
}

/*
 * Have the waiting commands try again.  The caller holds the context's lock,
 * and a command joins the list before it tests anything under that lock, so
 * none is missed.
 */
void weft_tx_queue_kick(struct weft_channel *chan)
{
	struct weft_tx_queue *tx_queue = chan->tx_queue;

	if (!tx_queue || list_empty(&tx_queue->waiting))
		return;
	weft_chan_queue_work(chan, &tx_queue->work);
}

void weft_tx_queue_resume(struct weft_channel *chan)
{
	spin_lock(&chan->ep->ctx->lock);
	weft_tx_queue_kick(chan);
	spin_unlock(&chan->ep->ctx->lock);
}

/*
 * The kernel's part of the credit that a peer returns: half, if both it and the
 * library need that much, so that neither starves.  Under the context's lock.
 */
u32 weft_tx_queue_credit(struct weft_channel *chan, u32 bytes)
{
	u32 library = min(WEFT_CHANNEL_CREDIT - chan->tx_credit, bytes / 2),
	    part;

	if (!chan->tx_queue)
		return 0;
	part = min(chan->tx_queue->tx_inflight, bytes - library);
	chan->tx_queue->tx_inflight -= part;
	return part;
}

static bool tx_queue_charge(struct weft_tx_queue *tx_queue, int bytes,
			    u32 inflight_max)
{
	struct weft_ctx *ctx = tx_queue->chan->ep->ctx;
	bool may;

	spin_lock(&ctx->lock);
	may = tx_queue->tx_inflight + bytes <= inflight_max;
	if (may)
		tx_queue->tx_inflight += bytes;
	spin_unlock(&ctx->lock);
	return may;
}

/* Errors but -EAGAIN, past @inflight_max, and -ENOMEM end the channel. */
int weft_tx_queue_send(struct weft_tx_queue *tx_queue,
		       const struct weft_record *rec, const void *payload,
		       u32 inflight_max)
{
	struct weft_channel *chan = tx_queue->chan;
	int size = WEFT_RECORD_SIZE(rec->len);
	int err = weft_chan_error(chan);

	if (err)
		return err;
	if (!tx_queue_charge(tx_queue, size, inflight_max))
		return -EAGAIN;
	err = weft_chan_transport(chan)->send(chan, rec, payload);
	if (err == -ENOMEM)
		tx_queue_charge(tx_queue, -size, WEFT_TX_INFLIGHT_MAX);
	else if (err)
		weft_chan_fail(chan, err);
	return err;
}
