/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a link sees of the core.
 *
 * Every call in either direction is made in process context and may sleep,
 * unless it says otherwise.  The core holds no spinlock when it calls a link.
 * No call into the core faults on user memory or waits for a user's process,
 * except by way of the link's own pull().
 *
 * Lifetimes: a transfer holds its channel, a channel its endpoint, and an
 * endpoint its context.  So a link that holds a channel may use all three, and
 * queue work, even after the process has gone.
 */
#ifndef WEFT_LINK_H
#define WEFT_LINK_H

#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/uidgid.h>

#include "../mem/mem.h"
#include "claim.h"

struct weft_chan;
struct weft_ctx;
struct weft_outbox;
struct weft_region;
struct weft_xfer;

/**
 * struct weft_ep - an endpoint; constant, but for what the core locks
 * @node: in its context's list while it is open, under weft_contexts_lock
 * @ctx: its context
 * @id: as in its address
 * @secret: as in its address
 * @chans: its live channels by peer, under the context's lock
 * @ref: references
 * @any_user: it takes messages from other user ids
 * @closed: it makes no more channels; under the context's lock
 */
struct weft_ep {
	struct list_head node;
	struct weft_ctx *ctx;
	u64 id;
	u8 secret[WEFT_SECRET_SIZE];
	struct rb_root chans;
	refcount_t ref;
	bool any_user;
	bool closed;
};

/**
 * struct weft_chan - one end of a channel
 * @node: in the endpoint's tree, until it fails
 * @ep: this end
 * @peer_id: the other end
 * @offers: offered transfers that no link has taken, by id
 * @next_notice: in the context's queue of channels with events to report
 * @outbox: once the kernel has had to send on its own account; set once
 * @ref: references
 * @id: its number in the context
 * @tx_credit: bytes of records that it may still send
 * @tx_granted: credit that the library has not been told of
 * @rx_queued: bytes of records that wait for room in the inbox
 * @rx_owed: bytes that reached the inbox and were not credited yet
 * @error: why it ended; set once, and may be read with no lock
 * @link: enum weft_link_type
 * @notices: events to report
 * @throttle: enum weft_throttle, as this side's library set it
 * @nr_accesses: that this side has started, and that have not ended
 * @headers_only: as the peer's library set it
 * @accepted: the peer has answered this side's connect()
 * @may_send: this side has shown the peer's address
 *
 * All under the context's lock.  A link embeds it first in its own structure,
 * which starts out zeroed.  There is one for each active peer: keep both small.
 */
struct weft_chan {
	struct rb_node node;
	struct weft_ep *ep;
	u64 peer_id;
	struct rb_root offers;
	struct weft_chan *next_notice;
	struct weft_outbox *outbox;
	refcount_t ref;
	u32 id;
	u32 tx_credit;
	u32 tx_granted;
	u32 rx_queued;
	u32 rx_owed;
	s16 error;
	u8 link;
	u8 notices;
	u8 throttle;
	u8 nr_accesses;
	bool headers_only : 1;
	bool accepted : 1;
	bool may_send;
};

/**
 * struct weft_work - something to do in a context's address space
 * @node: in the context's queue
 * @fn: may fault, sleep, queue the work again or free it
 *
 * A context runs one at a time, in order: on its worker, or on a thread of the
 * program that is waiting anyway.  Work waits while the process is stopped, and
 * still runs, with no address space, after it has gone.
 */
struct weft_work {
	struct list_head node;
	void (*fn)(struct weft_work *work);
};

/* What the peer may do with a transfer that waits in its channel. */
enum weft_await {
	WEFT_AWAIT_PULL, /* read its buffer */
	WEFT_AWAIT_BYTES, /* fill it */
	WEFT_AWAIT_RESULT, /* neither */
};

/**
 * struct weft_xfer_callback - where a transfer of the kernel's own reports
 * @done: called once, in any task, in place of an event
 */
struct weft_xfer_callback {
	void (*done)(struct weft_xfer_callback *callback, int status);
};

/**
 * struct weft_xfer - one side of a large message or a one-sided access
 * @chan: its channel
 * @buf: the bytes to send, or exactly the room for those to receive
 * @id: the library's; a send's is its handle
 * @handle: of the offer that a receive pulls
 * @result: of an atomic; the link carries it from target to initiator
 * @awaits: enum weft_await
 * @compress: the sender asks for that
 * @is_access: it counts among the channel's accesses under way
 * @is_own: the kernel submitted it, so it makes no event
 * @callback: of one that @is_own, or NULL once that has been cancelled
 * @region: the target's side of an access uses it
 * @status: how it ended
 * @offer_node: in the channel's tree, until a link takes it
 * @work: for the core; its node also queues the transfer's event
 */
struct weft_xfer {
	struct weft_chan *chan;
	struct weft_buf buf;
	u32 id;
	u32 handle;
	u64 result;
	u8 awaits;
	bool compress;
	bool is_access;
	bool is_own;
	struct weft_xfer_callback *callback;
	struct weft_region *region;
	int status;
	struct rb_node offer_node;
	struct weft_work work;
};

/**
 * struct weft_link - a transport
 * @chan_cache_name: of the slab cache for its channels
 * @chan_size: of the link's structure around struct weft_chan
 * @ctx_size: of its state in each context, which starts out zeroed; may be 0
 * @has_rings: the libraries write their records into mapped rings themselves
 * @init: at load
 * @exit: at unload, when every channel has failed; ends all its transfers
 * @reaches: is it the link for this address?
 * @describe: optional; fills the route of a new endpoint's address
 * @connect: returns a reference to the channel from @ep to the address,
 *	and waits for the network only as @wait_for_room does; may be called
 *	again for a live channel
 * @wait_for_room: optional; called in a job's thread before it sends.  Waits
 *	while its user has too much queued; -ERESTARTNOINTR for a signal
 * @has_room: optional; the same for a caller that cannot wait.  After false,
 *	the link calls weft_outbox_resume() when it is worth asking again
 * @send: queues a record for the peer's weft_inbox_put(), in order.  The
 *	payload may be user-writable: read it once.  After -ENOMEM it is tried
 *	again; any other error fails the channel
 * @publish: with @has_rings; makes the offer at @pos visible to the peer
 * @pull: starts to move the first xfer->buf.len bytes, maybe 0, of the peer's
 *	offer; ends with weft_xfer_done() on both sides.  It may be called in
 *	any task, within weft_inbox_put(), and on a channel that has failed
 * @access: starts a one-sided access, for which the peer's side calls
 *	weft_access_begin(); ends as @pull does.  Called in the initiator's
 *	address space, maybe on a channel that has failed
 * @wake: optional; see WEFT_OP_WAKE
 * @credit: passes its arguments to the peer's weft_chan_credit(), in order.
 *	May be called from weft_inbox_put()
 * @flush: optional; sends the records that the library sent past the kernel and
 *	that may be lost, so that no later one overtakes them.  Errors as @send
 * @is_duplicate: optional; has the library had the record with this number?
 *	Called with the context's lock
 * @lane_op: optional; see WEFT_OP_LANE
 * @shut: the channel has failed, on either side.  Called once, maybe from
 *	within the link's own weft_chan_fail(), or before the link has set up a
 *	channel that weft_chan_open() made.  Tells the peer, after all that was
 *	sent, and sees that the transfers it holds end soon; does not wait
 * @map: the channel's area to receive or send on, and its size; or NULL or an
 *	ERR_PTR()
 * @release: optional; the last reference has gone.  Must not sleep
 */
struct weft_link {
	const char *chan_cache_name;
	size_t chan_size;
	size_t ctx_size;
	bool has_rings;
	int (*init)(void);
	void (*exit)(void);
	bool (*reaches)(const struct weft_address *addr);
	void (*describe)(struct weft_address *addr);
	struct weft_chan *(*connect)(struct weft_ep *ep,
				     const struct weft_address *addr);
	int (*wait_for_room)(struct weft_chan *chan);
	bool (*has_room)(struct weft_chan *chan);
	int (*send)(struct weft_chan *chan, const struct weft_record *rec,
		    const void *payload);
	void (*publish)(struct weft_chan *chan, u32 pos);
	void (*pull)(struct weft_xfer *xfer);
	void (*access)(struct weft_xfer *xfer,
		       const struct weft_access *access);
	void (*wake)(struct weft_chan *chan);
	void (*credit)(struct weft_chan *chan, u32 bytes, bool headers_only);
	int (*flush)(struct weft_chan *chan);
	bool (*is_duplicate)(struct weft_chan *chan, u32 number);
	int (*lane_op)(struct weft_chan *chan, u32 op);
	void (*shut)(struct weft_chan *chan);
	void *(*map)(struct weft_chan *chan, bool to_send, size_t *size);
	void (*release)(struct weft_chan *chan);
};

/* This load of the module, as in addresses. */
extern u64 weft_node_id;

/* These do not sleep. */
struct weft_ep *weft_ep_find(u64 id);
void weft_ep_put(struct weft_ep *ep);
kuid_t weft_ep_uid(const struct weft_ep *ep);
bool weft_ep_admits(const struct weft_ep *ep, const u8 *secret, kuid_t uid);
struct weft_chan *weft_chan_find(struct weft_ep *ep, u64 peer_id);
void weft_chan_put(struct weft_chan *chan);

static inline struct weft_chan *weft_chan_get(struct weft_chan *chan)
{
	refcount_inc(&chan->ref);
	return chan;
}

static inline int weft_chan_error(const struct weft_chan *chan)
{
	return READ_ONCE(chan->error);
}

/*
 * Find the live channel from @ep to a peer, or make it.  Returns a reference;
 * -ECONNRESET if @ep has closed; -EINVAL if another link has that channel.
 */
struct weft_chan *weft_chan_open(struct weft_ep *ep, u64 peer_id,
				 enum weft_link_type link);
/* End a channel and its untaken offers.  Only the first call counts. */
void weft_chan_fail(struct weft_chan *chan, int error);
/* Report WEFT_EVENT_READY.  Does not sleep. */
void weft_chan_ready(struct weft_chan *chan);
/*
 * The peer returned credit.  The link also calls this, with 0 bytes, when the
 * peer has accepted connect().  Returns -EBADMSG for more than was spent.
 */
int weft_chan_credit(struct weft_chan *chan, u32 bytes, bool headers_only);

/* See @has_room.  Does not sleep. */
void weft_outbox_resume(struct weft_chan *chan);

/*
 * A record came over the wire; its stamp and channel do not count.  Returns
 * -EBADMSG if it is malformed or beyond the sender's credit, and -ENOMEM if it
 * was not taken.  Calls for one channel must not overlap.
 */
int weft_inbox_put(struct weft_chan *chan, const struct weft_record *rec,
		   const void *payload);

/*
 * An offer has been published in the ring that @chan receives on.  Does a
 * bounded amount, and returns true if the caller is to go on in @chan's work.
 */
bool weft_lookahead_ring(struct weft_chan *chan, struct weft_ring *ring,
			 struct weft_cursor *cursor);

/*
 * Leave a transfer with the core, like an offer, until the peer answers.
 * Returns false if it could not be, and has been ended.
 */
bool weft_xfer_park(struct weft_xfer *xfer);
/* Take over transfer @id of @chan, if it is there and waits for that. */
struct weft_xfer *weft_xfer_take(struct weft_chan *chan, u32 id,
				 enum weft_await awaits);

/*
 * A peer asks for an access, still unchecked.  Returns the target's transfer,
 * whose buffer is that part of the region, or why not.
 */
struct weft_xfer *weft_access_begin(struct weft_chan *chan,
				    const struct weft_access *access);
/* Do the atomic that such a transfer is for.  Errors as weft_window_get(). */
int weft_access_atomic(struct weft_xfer *xfer);
/*
 * Give a transfer back: nothing touches its buffer now.  -ESRCH stands for the
 * end of the channel or of a process.  Does not sleep.
 */
void weft_xfer_done(struct weft_xfer *xfer, int status);

static inline void weft_work_init(struct weft_work *work,
				  void (*fn)(struct weft_work *work))
{
	INIT_LIST_HEAD(&work->node);
	work->fn = fn;
}

/*
 * Returns false if it was queued already.  The caller keeps @work and @ctx
 * alive until it has run.  Safe in any context, and under any lock.
 */
bool weft_work_queue(struct weft_ctx *ctx, struct weft_work *work);

/*
 * Queue an idle work, but wake nobody.  The caller then sees to it that the
 * context's thread is woken, or takes the work back.
 */
void weft_work_leave(struct weft_ctx *ctx, struct weft_work *work);
/* Returns false if it is not queued. */
bool weft_work_take_back(struct weft_ctx *ctx, struct weft_work *work);
void weft_worker_wake(struct weft_ctx *ctx);

/* Add to a counter of a context, or of the node alone if @ctx is NULL. */
void weft_count(struct weft_ctx *ctx, enum weft_counter_id id, s64 n);

/* For clean-up that sleeps.  Drained at unload, after the links' exit(). */
extern struct workqueue_struct *weft_wq;

/* A memory cgroup grants this at once, even past memory.high and memory.max. */
#define WEFT_GFP_FORCE_CHARGE (GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)

/*
 * kmalloc() for paths that serve several jobs.  It is charged to the context's
 * cgroup and never waits on that: the job reclaims the excess when it next
 * allocates for itself.  So the caller must bound what it takes.
 *
 * It does not sleep, and may fail when the node is short of free pages.  With
 * GFP_KERNEL in @extra it then sleeps, for memory that is not charged.
 */
void *weft_ctx_alloc(struct weft_ctx *ctx, size_t size, gfp_t extra);

static inline void *weft_ctx_zalloc(struct weft_ctx *ctx, size_t size)
{
	return weft_ctx_alloc(ctx, size, __GFP_ZERO);
}

/* Zeroed pages that user space may map, charged to the caller; vfree(). */
void *weft_shared_alloc(size_t size);

#endif /* WEFT_LINK_H */
