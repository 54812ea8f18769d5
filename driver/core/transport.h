/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The operations through which the core calls up into a transport.
 *
 * Every call in either direction is made in process context and may sleep,
 * unless it says otherwise.  No call into the core faults on user memory or
 * waits for a user's process, except by way of a transport's rndv_start().
 */
#ifndef WEFT_CORE_TRANSPORT_H
#define WEFT_CORE_TRANSPORT_H

#include "channel.h"

struct vm_area_struct;
struct weft_early_desc;
struct weft_xfer;

/**
 * struct weft_transport - a way to peers
 * @chan_cache_name: of the slab cache for its channels
 * @chan_size: of its structure around struct weft_channel
 * @ctx_size: of its state in each context, which starts out zeroed; may be 0
 * @has_rings: the libraries write their records into mapped rings themselves
 * @init: at load
 * @exit: at unload, when every channel has failed; ends all its transfers
 * @ctx_release: optional; frees what a context's state holds
 * @reaches: is it the transport for this address?
 * @describe: optional; fills the route of a new endpoint's address
 * @connect: returns a reference to the channel from @ep to the address,
 *	and waits for the network only as @wait_for_room does; may be called
 *	again for a live channel
 * @wait_for_room: optional; called in a job's thread before it sends.  Waits
 *	while its user has too much queued; -ERESTARTNOINTR for a signal
 * @has_room: optional; the same for a caller that cannot wait.  After false,
 *	it calls weft_tx_queue_resume() when it is worth asking again
 * @send: queues a record for the peer's weft_inbox_put(), in order.  The
 *	payload may be user-writable: read it once.  After -ENOMEM it is tried
 *	again; any other error fails the channel
 * @publish: with @has_rings; makes the RTS at @pos visible to the peer
 * @rndv_start: starts to receive xfer->buf.len bytes, maybe 0, for the peer's
 *	RTS; ends with weft_xfer_done() on both sides.  It may be called in
 *	any task, within weft_inbox_put(), and on a channel that has failed
 * @early_cts: optional; does WEFT_OP_CTS, and ends with weft_xfer_done()
 * @recall: with @early_cts; does WEFT_OP_RECALL
 * @rma: starts an RMA operation, for which the peer's side calls
 *	weft_rma_begin(); ends as @rndv_start does.  Called in the initiator's
 *	address space, maybe on a channel that has failed
 * @wake: optional; does WEFT_OP_WAKE
 * @credit: passes its arguments to the peer's weft_chan_credit(), in order.
 *	May be called from weft_inbox_put()
 * @flush: optional; sends the envelopes of the messages that the library sent
 *	past the kernel and that may be lost, so that no later one overtakes
 *	them; with @whole, their bytes too.  Errors as @send
 * @is_duplicate: optional; has the library had the record with this number?
 *	Called with the context's lock
 * @watch_lane: optional; does WEFT_OP_LANE
 * @busy_poll: optional; handles the completions that the context may be
 *	waiting for, in its thread.  With @end, stops expecting that.  Does not
 *	sleep
 * @shut: the channel has failed, on either side.  Called once, maybe from
 *	within the transport's own weft_chan_fail(), or before it has set up a
 *	channel that weft_chan_open() made.  Tells the peer, after all that was
 *	sent, and sees that the transfers it holds end soon; does not wait
 * @map: the channel's area to receive or send on, and its size; or NULL or an
 *	ERR_PTR()
 * @map_rest: optional; has faults fill the part of @vma past that area
 * @release: optional; the last reference has gone.  Must not sleep
 */
struct weft_transport {
	const char *chan_cache_name;
	size_t chan_size;
	size_t ctx_size;
	bool has_rings;
	int (*init)(void);
	void (*exit)(void);
	void (*ctx_release)(struct weft_ctx *ctx);
	bool (*reaches)(const struct weft_address *addr);
	void (*describe)(struct weft_address *addr);
	struct weft_channel *(*connect)(struct weft_endpoint *ep,
					const struct weft_address *addr);
	int (*wait_for_room)(struct weft_channel *chan);
	bool (*has_room)(struct weft_channel *chan);
	int (*send)(struct weft_channel *chan, const struct weft_record *rec,
		    const void *payload);
	void (*publish)(struct weft_channel *chan, u32 pos);
	void (*rndv_start)(struct weft_xfer *xfer);
	void (*early_cts)(struct weft_xfer *xfer,
			  const struct weft_early_desc *desc);
	void (*recall)(struct weft_channel *chan, u32 id);
	void (*rma)(struct weft_xfer *xfer, const struct weft_rma_desc *desc);
	void (*wake)(struct weft_channel *chan);
	void (*credit)(struct weft_channel *chan, u32 bytes, bool headers_only);
	int (*flush)(struct weft_channel *chan, bool whole);
	bool (*is_duplicate)(struct weft_channel *chan, u32 number);
	int (*watch_lane)(struct weft_channel *chan);
	void (*busy_poll)(struct weft_ctx *ctx, bool end);
	void (*shut)(struct weft_channel *chan);
	void *(*map)(struct weft_channel *chan, bool to_send, size_t *size);
	int (*map_rest)(struct weft_channel *chan, bool to_send,
			struct vm_area_struct *vma);
	void (*release)(struct weft_channel *chan);
};

/* Filled in at load, before any channel exists. */
extern const struct weft_transport *weft_transports[WEFT_NR_LINKS];

static inline const struct weft_transport *
weft_chan_transport(const struct weft_channel *chan)
{
	return weft_transports[chan->link];
}

#endif /* WEFT_CORE_TRANSPORT_H */
