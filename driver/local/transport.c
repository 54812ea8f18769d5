// SPDX-License-Identifier: GPL-2.0
/*
 * The local transport: channels between endpoints of one node.  The libraries
 * write and read the rings themselves; the kernel connects them, wakes them,
 * and tells each when the other has gone.
 */
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "../core/context.h"
#include "../core/inbox.h"
#include "../core/transport.h"
#include "../core/lookahead.h"
#include "../core/node.h"
#include "../core/worker.h"
#include "bulk.h"
#include "shared_copy.h"
#include "transport.h"
#include "xfer.h"

/**
 * struct local_pair - what the two ends of a channel share
 * @ref: one for each end
 * @lock: nests inside connect_lock
 * @ends: held, until either fails
 * @rings: @rings[i] leads to @ends[i]; each is made once, by its sender
 * @bulks: the rest of each ring, made when it is first mapped
 * @cursors: look-ahead's position in each ring, under the receiver's lock
 * @copies: the copies under way
 * @free_work: frees it, since vfree() sleeps
 */
struct local_pair {
	refcount_t ref;
	spinlock_t lock; /* guards @ends */
	struct weft_channel *ends[2];
	struct weft_ring *rings[2];
	struct weft_bulk_pages *bulks[2];
	struct weft_scan_cursor cursors[2];
	struct weft_copy_queue copies;
	struct work_struct free_work;
};

/**
 * struct local_chan - one end of a channel; a channel to oneself has only one
 * @chan: the core's part
 * @pair: set once, under connect_lock
 * @in: its index in the pair
 * @out: the other end's index
 * @lookahead_work: continues look-ahead in the ring to this end; holds @chan
 */
struct local_chan {
	struct weft_channel chan;
	struct local_pair *pair;
	u8 in;
	u8 out;
	struct weft_work lookahead_work;
};

/* Ensures that endpoints which connect to each other at once share one pair. */
static DEFINE_SPINLOCK(connect_lock);

#define to_local_chan(c) container_of(c, struct local_chan, chan)

static struct local_pair *pair_of(struct weft_channel *chan)
{
	/* Pairs with the release in pair_attach(). */
	return smp_load_acquire(&to_local_chan(chan)->pair);
}

struct weft_channel *weft_local_peer(struct weft_channel *chan)
{
	struct local_pair *pair = pair_of(chan);
	struct weft_channel *peer;

	if (!pair)
		return NULL;
	spin_lock(&pair->lock);
	peer = pair->ends[to_local_chan(chan)->out];
	if (peer)
		weft_chan_get(peer);
	spin_unlock(&pair->lock);
	return peer;
}

struct weft_copy_queue *weft_local_copies(struct weft_channel *chan)
{
	return &pair_of(chan)->copies;
}

struct list_head *weft_local_atomics(struct weft_channel *chan)
{
	return &pair_of(chan)->copies.atomics[to_local_chan(chan)->in];
}

static void local_shut(struct weft_channel *chan)
{
	struct weft_channel *ends[2];
	struct local_pair *pair;
	int i;

	/* Either this sees the pair, or pair_create() sees the error. */
	smp_mb();
	pair = pair_of(chan);
	if (!pair)
		return;
	spin_lock(&pair->lock);
	for (i = 0; i < 2; i++) {
		ends[i] = pair->ends[i];
		pair->ends[i] = NULL;
	}
	spin_unlock(&pair->lock);

	for (i = 0; i < 2 && ends[i]; i++) {
		weft_chan_fail(ends[i], -ECONNRESET);
		weft_chan_put(ends[i]);
	}
	weft_copy_queue_close(&pair->copies);
}

static void pair_free_work(struct work_struct *work)
{
	struct local_pair *pair = container_of(work, struct local_pair,
					       free_work);
	int i;

	for (i = 0; i < 2; i++) {
		vfree(pair->rings[i]);
		weft_bulk_pages_put(pair->bulks[i]);
	}
	kfree(pair);
}

static void local_release(struct weft_channel *chan)
{
	struct local_pair *pair = to_local_chan(chan)->pair;

	if (pair && refcount_dec_and_test(&pair->ref))
		queue_work(weft_wq, &pair->free_work);
}

static void local_look_ahead(struct weft_channel *chan)
{
	struct local_pair *pair = pair_of(chan);
	struct local_chan *lchan = to_local_chan(chan);

	/* If the work is queued, it has yet to scan and will see the RTS. */
	if (!list_empty_careful(&lchan->lookahead_work.node) ||
	    !weft_lookahead_ring(chan, pair->rings[lchan->in],
				 &pair->cursors[lchan->in]))
		return;
	weft_chan_queue_work(chan, &lchan->lookahead_work);
}

static void local_lookahead_work(struct weft_work *work)
{
	struct local_chan *lchan = container_of(work, struct local_chan,
						lookahead_work);

	if (!weft_chan_error(&lchan->chan))
		local_look_ahead(&lchan->chan);
	weft_chan_put(&lchan->chan);
}

static void pair_attach(struct weft_channel *chan, struct local_pair *pair,
			u8 in, u8 out)
{
	to_local_chan(chan)->in = in;
	to_local_chan(chan)->out = out;
	weft_work_init(&to_local_chan(chan)->lookahead_work,
		       local_lookahead_work);
	/* Publishes the pair and the indexes. */
	smp_store_release(&to_local_chan(chan)->pair, pair);
}

/*
 * Returns 0 if @mine has a pair or has failed, and -ESTALE if @theirs is left
 * from a channel whose failure is under way.
 */
static int pair_create(struct weft_channel *mine, struct weft_channel *theirs)
{
	struct local_pair *pair = kzalloc(sizeof(*pair), GFP_KERNEL_ACCOUNT);
	bool self = theirs == mine, joins;
	int err = 0;

	if (!pair)
		return -ENOMEM;
	refcount_set(&pair->ref, self ? 1 : 2);
	spin_lock_init(&pair->lock);
	weft_copy_queue_init(&pair->copies);
	INIT_WORK(&pair->free_work, pair_free_work);

	spin_lock(&connect_lock);
	joins = !pair_of(mine) && !pair_of(theirs);
	if (joins) {
		/* Whoever finds a peer in the pair must find it attached. */
		spin_lock(&pair->lock);
		pair->ends[0] = weft_chan_get(mine);
		pair->ends[1] = weft_chan_get(theirs);
		pair_attach(mine, pair, 0, !self);
		if (!self)
			pair_attach(theirs, pair, 1, 0);
		spin_unlock(&pair->lock);
	} else if (!pair_of(mine) && !weft_chan_error(mine)) {
		err = -ESTALE;
	}
	spin_unlock(&connect_lock);
	if (!joins) {
		kfree(pair);
		return err;
	}

	/* Pairs with the barrier in local_shut(). */
	smp_mb();
	if (weft_chan_error(mine) || weft_chan_error(theirs))
		local_shut(mine);
	return 0;
}

static int local_join(struct weft_channel *mine, struct weft_endpoint *dst)
{
	struct weft_channel *theirs;
	int err;

	do {
		theirs = weft_chan_open(dst, mine->ep->id, WEFT_LINK_LOCAL);
		if (IS_ERR(theirs))
			return PTR_ERR(theirs);
		err = pair_create(mine, theirs);
		if (err == -ESTALE)
			weft_chan_fail(theirs, -ECONNRESET);
		weft_chan_put(theirs);
	} while (err == -ESTALE);
	return err;
}

static bool local_reaches(const struct weft_address *addr)
{
	return le64_to_cpu(addr->node) == weft_node_id;
}

static struct weft_channel *local_connect(struct weft_endpoint *ep,
					  const struct weft_address *addr)
{
	struct weft_endpoint *dst = weft_ep_find(le64_to_cpu(addr->id));
	struct weft_channel *chan = ERR_PTR(-ECONNREFUSED);
	int err = 0;

	if (!dst)
		return ERR_PTR(-ECONNRESET);
	if (weft_ep_admits(dst, addr->secret, weft_ep_uid(ep)))
		chan = weft_chan_open(ep, dst->id, WEFT_LINK_LOCAL);
	if (!IS_ERR(chan) && !pair_of(chan))
		err = local_join(chan, dst);
	weft_ep_put(dst);
	/* A credit of 0 bytes tells the core that the peer has accepted. */
	if (!err && !IS_ERR(chan))
		weft_chan_credit(chan, 0, false);
	if (!err)
		return chan;
	weft_chan_fail(chan, err);
	weft_chan_put(chan);
	return ERR_PTR(err);
}

static u8 local_ring_index(struct weft_channel *chan, bool to_send)
{
	return to_send ? to_local_chan(chan)->out : to_local_chan(chan)->in;
}

static void *local_map(struct weft_channel *chan, bool to_send, size_t *size)
{
	struct local_pair *pair = pair_of(chan);
	struct weft_ring **ringp, *ring, *existing;

	*size = offsetof(struct weft_ring, bulk);
	if (!pair)
		return NULL;
	ringp = &pair->rings[local_ring_index(chan, to_send)];
	ring = READ_ONCE(*ringp);
	if (ring || !to_send)
		return ring;

	ring = weft_shared_alloc(*size);
	if (!ring)
		return ERR_PTR(-ENOMEM);
	ring->wake_consumer = 1;
	existing = cmpxchg(ringp, NULL, ring);
	if (existing)
		vfree(ring);
	return existing ?: ring;
}

static int local_map_rest(struct weft_channel *chan, bool to_send,
			  struct vm_area_struct *vma)
{
	struct weft_bulk_pages **bulkp, *bulk;

	if (vma->vm_end - vma->vm_start > PAGE_ALIGN(sizeof(struct weft_ring)))
		return -EINVAL;
	bulkp = &pair_of(chan)->bulks[local_ring_index(chan, to_send)];
	if (!READ_ONCE(*bulkp)) {
		bulk = weft_bulk_pages_create();
		if (!bulk)
			return -ENOMEM;
		if (cmpxchg(bulkp, NULL, bulk))
			weft_bulk_pages_put(bulk);
	}
	weft_bulk_pages_map(READ_ONCE(*bulkp), vma);
	return 0;
}

static void local_wake(struct weft_channel *chan)
{
	struct weft_channel *peer = weft_local_peer(chan);

	if (peer) {
		weft_chan_ready(peer);
		weft_chan_put(peer);
	}
}

static void local_publish(struct weft_channel *chan, u32 pos)
{
	struct weft_channel *peer = weft_local_peer(chan);
	struct local_pair *pair = pair_of(chan);
	u8 out = to_local_chan(chan)->out;
	struct weft_record *rec;
	struct weft_ring *ring;

	if (!peer)
		return;
	ring = READ_ONCE(pair->rings[out]);
	if (ring) {
		rec = (void *)ring->records +
		      (pos & (WEFT_RING_SIZE - WEFT_LINE));
		/* Publishes the record that the library wrote. */
		smp_store_release(&rec->stamp, WEFT_STAMP(pos));
		if (xchg(&ring->wake_consumer, 0))
			weft_chan_ready(peer);
		local_look_ahead(peer);
	}
	weft_chan_put(peer);
}

static int local_send(struct weft_channel *chan, const struct weft_record *rec,
		      const void *payload)
{
	struct weft_channel *peer = weft_local_peer(chan);
	int err;

	if (!peer)
		return -ECONNRESET;
	err = weft_inbox_put(peer, rec, payload);
	weft_chan_put(peer);
	return err;
}

static void local_credit(struct weft_channel *chan, u32 bytes,
			 bool headers_only)
{
	struct weft_channel *peer = weft_local_peer(chan);

	if (peer) {
		weft_chan_credit(peer, bytes, headers_only);
		weft_chan_put(peer);
	}
}

const struct weft_transport weft_local_transport = {
	.chan_cache_name = "weft_local_chan",
	.chan_size = sizeof(struct local_chan),
	.has_rings = true,
	.reaches = local_reaches,
	.connect = local_connect,
	.send = local_send,
	.publish = local_publish,
	.rndv_start = weft_local_rndv_start,
	.rma = weft_local_rma,
	.wake = local_wake,
	.credit = local_credit,
	.shut = local_shut,
	.map = local_map,
	.map_rest = local_map_rest,
	.release = local_release,
};
