// SPDX-License-Identifier: GPL-2.0
/*
 * A channel is found by its peer's id until it fails, and by its number until
 * the library has seen it fail and frees the number, which holds a reference.
 */
#include <linux/delay.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "channel.h"
#include "context.h"
#include "event.h"
#include "transport.h"
#include "tx_queue.h"
#include "xfer.h"

#define FLUSH_RETRY_MS 10

/* Caches of their own, since kmalloc()'s rounding would add a third. */
static struct kmem_cache *chan_caches[WEFT_NR_LINKS];

#define to_chan(n) rb_entry(n, struct weft_channel, node)

int weft_chan_caches_create(void)
{
	int i;

	for (i = 0; i < WEFT_NR_LINKS; i++) {
		chan_caches[i] =
			kmem_cache_create(weft_transports[i]->chan_cache_name,
					  weft_transports[i]->chan_size, 0,
					  SLAB_ACCOUNT, NULL);
		if (!chan_caches[i])
			return -ENOMEM;
	}
	return 0;
}

void weft_chan_caches_destroy(void)
{
	int i;

	for (i = 0; i < WEFT_NR_LINKS; i++)
		kmem_cache_destroy(chan_caches[i]);
}

void weft_chan_put(struct weft_channel *chan)
{
	struct weft_endpoint *ep = chan->ep;

	if (!refcount_dec_and_test(&chan->ref))
		return;
	if (weft_chan_transport(chan)->release)
		weft_chan_transport(chan)->release(chan);
	kfree(chan->tx_queue);
	kmem_cache_free(chan_caches[chan->link], chan);
	weft_ep_put(ep);
}

/* Queue a work that holds the channel, and puts it when it has run. */
void weft_chan_queue_work(struct weft_channel *chan, struct weft_work *work)
{
	weft_chan_get(chan);
	if (!weft_work_queue(chan->ep->ctx, work))
		weft_chan_put(chan);
}

/* The same on @wq.  A @delay of 0 brings a work that is waiting forward. */
void weft_chan_queue_delayed_work(struct weft_channel *chan,
				  struct workqueue_struct *wq,
				  struct delayed_work *work,
				  unsigned long delay)
{
	weft_chan_get(chan);
	if (delay ? !queue_delayed_work(wq, work, delay) :
		    mod_delayed_work(wq, work, 0))
		weft_chan_put(chan);
}

static int chan_compare_peer(const void *key, const struct rb_node *node)
{
	u64 id = *(const u64 *)key;

	return id < to_chan(node)->peer_id ? -1 : id > to_chan(node)->peer_id;
}

static int chan_compare(struct rb_node *a, const struct rb_node *b)
{
	return chan_compare_peer(&to_chan(a)->peer_id, b);
}

struct weft_channel *weft_chan_find(struct weft_endpoint *ep, u64 peer_id)
{
	struct weft_channel *chan = NULL;
	struct rb_node *node;

	spin_lock(&ep->ctx->lock);
	node = rb_find(&peer_id, &ep->chans, chan_compare_peer);
	if (node)
		chan = weft_chan_get(to_chan(node));
	spin_unlock(&ep->ctx->lock);
	return chan;
}

struct weft_channel *weft_chan_lookup(struct weft_ctx *ctx, u32 id)
{
	struct weft_channel *chan;

	spin_lock(&ctx->lock);
	chan = xa_load(&ctx->chans, id);
	if (chan)
		weft_chan_get(chan);
	spin_unlock(&ctx->lock);
	return chan;
}

/* A channel with its number reserved, which nobody can find yet. */
static struct weft_channel *chan_alloc(struct weft_ctx *ctx,
				       enum weft_link_type link, gfp_t gfp)
{
	struct weft_channel *chan = kmem_cache_zalloc(chan_caches[link], gfp);
	int err;

	if (!chan)
		return ERR_PTR(-ENOMEM);
	err = xa_alloc(&ctx->chans, &chan->id, NULL,
		       XA_LIMIT(0, WEFT_MAX_CHANNELS - 1), gfp);
	if (!err)
		return chan;
	kmem_cache_free(chan_caches[link], chan);
	return ERR_PTR(err == -EBUSY ? -ENOSPC : err);
}

/*
 * A peer's connect makes a channel too, in a path that serves other jobs.  So
 * this charges as weft_ctx_alloc() does.
 */
static struct weft_channel *chan_alloc_charged(struct weft_ctx *ctx,
					       enum weft_link_type link)
{
	struct mem_cgroup *old = set_active_memcg(ctx->memcg);
	struct weft_channel *chan = chan_alloc(ctx, link,
					       WEFT_GFP_FORCE_CHARGE);

	set_active_memcg(old);
	if (chan == ERR_PTR(-ENOMEM))
		chan = chan_alloc(ctx, link, GFP_KERNEL);
	return chan;
}

static struct weft_channel *chan_create(struct weft_endpoint *ep, u64 peer_id,
					enum weft_link_type link)
{
	struct weft_channel *chan, *new;
	struct weft_ctx *ctx = ep->ctx;
	struct rb_node *existing;

	/* Each new channel brings new credit, so a sender could reconnect. */
	if (READ_ONCE(ctx->inbox_orphaned) >= WEFT_MAX_ORPHANED &&
	    !weft_mem_is_current(ctx->mem))
		return ERR_PTR(-ENOSPC);
	new = chan_alloc_charged(ctx, link);
	if (IS_ERR(new))
		return new;
	new->ep = ep;
	new->peer_id = peer_id;
	new->link = link;
	new->tx_credit = WEFT_CHANNEL_CREDIT;
	refcount_set(&new->ref, 1);

	spin_lock(&ctx->lock);
	if (ep->closed || ctx->dead) {
		chan = ERR_PTR(-ECONNRESET);
	} else {
		existing = rb_find_add(&new->node, &ep->chans, chan_compare);
		chan = weft_chan_get(existing ? to_chan(existing) : new);
	}
	if (chan == new) {
		refcount_inc(&ep->ref);
		xa_store(&ctx->chans, new->id, new, GFP_NOWAIT);
	}
	spin_unlock(&ctx->lock);

	if (chan != new) {
		xa_release(&ctx->chans, new->id);
		kmem_cache_free(chan_caches[link], new);
	}
	return chan;
}

struct weft_channel *weft_chan_open(struct weft_endpoint *ep, u64 peer_id,
				    enum weft_link_type link)
{
	struct weft_channel *chan;

	/* In the match table, source 0 stands for any. */
	if (!peer_id)
		return ERR_PTR(-EINVAL);
	chan = weft_chan_find(ep, peer_id) ?: chan_create(ep, peer_id, link);
	if (IS_ERR(chan) || chan->link == link)
		return chan;
	weft_chan_put(chan);
	return ERR_PTR(-EINVAL);
}

int weft_chan_connect(struct weft_ctx *ctx, struct weft_connect *arg)
{
	const struct weft_address *addr = &arg->address;
	struct weft_channel *chan;
	struct weft_endpoint *ep;

	for (arg->link = 0; arg->link < WEFT_NR_LINKS; arg->link++)
		if (weft_transports[arg->link]->reaches(addr))
			break;
	if (addr->version != WEFT_ADDRESS_VERSION || arg->link == WEFT_NR_LINKS)
		return -EINVAL;
	ep = weft_ep_find_own(ctx, arg->endpoint);
	if (!ep)
		return -ENOENT;
	chan = weft_transports[arg->link]->connect(ep, addr);
	weft_ep_put(ep);
	if (IS_ERR(chan))
		return PTR_ERR(chan);
	WRITE_ONCE(chan->may_send, true);
	arg->channel = chan->id;
	weft_chan_put(chan);
	return 0;
}

void weft_chan_fail(struct weft_channel *chan, int error)
{
	struct weft_ctx *ctx = chan->ep->ctx;

	spin_lock(&ctx->lock);
	if (chan->error) {
		spin_unlock(&ctx->lock);
		return;
	}
	WRITE_ONCE(chan->error, error);
	rb_erase(&chan->node, &chan->ep->chans);
	ctx->inbox_orphaned += chan->rx_queued;
	/* Otherwise the inbox reports it, after the last record. */
	if (!chan->rx_queued)
		weft_event_report(chan, WEFT_PENDING_GONE);
	weft_tx_queue_kick(chan);
	spin_unlock(&ctx->lock);

	weft_xfer_fail_waiting(chan);
	weft_chan_transport(chan)->shut(chan);
}

static int chan_flush(struct weft_channel *chan, bool whole)
{
	const struct weft_transport *transport = weft_chan_transport(chan);

	return transport->flush ? transport->flush(chan, whole) : 0;
}

/* End a channel from this side.  What the library has sent still arrives. */
void weft_chan_close(struct weft_channel *chan)
{
	while (chan_flush(chan, true) == -ENOMEM)
		msleep(FLUSH_RETRY_MS);
	weft_chan_fail(chan, -ECANCELED);
}

void weft_chan_ready(struct weft_channel *chan)
{
	struct weft_ctx *ctx = chan->ep->ctx;

	spin_lock(&ctx->lock);
	if (!chan->error)
		weft_event_report(chan, WEFT_PENDING_READY);
	spin_unlock(&ctx->lock);
}

int weft_chan_credit(struct weft_channel *chan, u32 bytes, bool headers_only)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	int err = 0;

	spin_lock(&ctx->lock);
	bytes -= weft_tx_queue_credit(chan, bytes);
	if (bytes > WEFT_CHANNEL_CREDIT - chan->tx_credit) {
		err = -EBADMSG;
	} else if (!chan->error) {
		chan->tx_credit += bytes;
		chan->tx_granted += bytes;
		chan->headers_only = headers_only;
		chan->accepted = true;
		weft_tx_queue_kick(chan);
		if (!weft_chan_transport(chan)->has_rings)
			weft_event_report(chan, WEFT_PENDING_CREDIT);
	}
	spin_unlock(&ctx->lock);
	return err;
}

static bool chan_spend_credit(struct weft_channel *chan, int bytes)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	bool enough;

	spin_lock(&ctx->lock);
	enough = bytes <= (int)chan->tx_credit;
	if (enough)
		chan->tx_credit = min(chan->tx_credit - bytes,
				      WEFT_CHANNEL_CREDIT);
	spin_unlock(&ctx->lock);
	return enough;
}

/* After -ENOMEM the caller may try again.  Other errors end the channel. */
int weft_chan_send(struct weft_channel *chan, const struct weft_record *rec,
		   const void *payload)
{
	int size = WEFT_RECORD_SIZE(rec->len);
	int err = chan_flush(chan, false);

	if (err || weft_chan_error(chan))
		return err;
	err = -EBADMSG;
	if (chan_spend_credit(chan, size))
		err = weft_chan_transport(chan)->send(chan, rec, payload);
	if (err == -ENOMEM) {
		chan_spend_credit(chan, -size);
		return err;
	}
	if (err)
		weft_chan_fail(chan, err);
	return 0;
}

int weft_chan_free_id(struct weft_channel *chan)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	int err = -EINVAL;

	spin_lock(&ctx->lock);
	if (chan->error && !chan->rx_queued && !chan->pending_events &&
	    xa_cmpxchg(&ctx->chans, chan->id, chan, NULL, 0) == chan)
		err = 0;
	spin_unlock(&ctx->lock);
	if (!err)
		weft_chan_put(chan);
	return err;
}

void weft_chan_free_ids(struct weft_ctx *ctx)
{
	struct weft_channel *chan;
	unsigned long id;

	xa_for_each(&ctx->chans, id, chan) {
		spin_lock(&ctx->lock);
		chan = xa_erase(&ctx->chans, id);
		spin_unlock(&ctx->lock);
		if (chan)
			weft_chan_put(chan);
		cond_resched();
	}
}
