/* SPDX-License-Identifier: GPL-2.0 */
/* Transfers: one side of a rendezvous or of an RMA operation. */
#ifndef WEFT_CORE_XFER_H
#define WEFT_CORE_XFER_H

#include "../mem/mem.h"
#include "channel.h"
#include "match.h"
#include "worker.h"

struct weft_region;

/* What the peer may do with a transfer that waits in its channel. */
enum weft_await {
	WEFT_AWAIT_CTS, /* read its buffer */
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
 * struct weft_early_desc - the posted receive that early CTSs are for
 * @tag: to match
 * @ignore: bits of @tag that do not count
 * @taken: messages that the library has had from the channel
 * @recv_id: of the transfer that a match will start
 * @space: to match
 */
struct weft_early_desc {
	u64 tag;
	u64 ignore;
	u32 taken;
	u32 recv_id;
	u8 space;
};

/**
 * struct weft_xfer - one side of a rendezvous or of an RMA operation
 * @chan: its channel
 * @buf: the bytes to send, or exactly the room for those to receive
 * @id: chosen by the library; a send's RTS carries it as the handle
 * @handle: for a receive, the one in the peer's RTS
 * @result: of an atomic; the transport carries it from target to initiator
 * @awaits: enum weft_await
 * @compress: the sender asks for compression
 * @wants_stream: an empty receive that ends both sides with -EINPROGRESS
 * @is_rma: it counts among the channel's RMA operations under way
 * @is_own: the kernel submitted it, so it makes no event
 * @is_message: the library's remote send, which has the next four
 * @announced: the transport has queued its RTS; under the context's lock
 * @space: as in that
 * @tag: likewise
 * @order: among the channel's messages
 * @callback: of one that @is_own, or NULL once that has been cancelled
 * @region: set on the target's side of an RMA operation
 * @status: how it ended
 * @waiting_node: in the channel's tree, until a transport takes it
 * @work: for the core; its node also queues the transfer's event
 */
struct weft_xfer {
	struct weft_channel *chan;
	struct weft_buf buf;
	u32 id;
	u32 handle;
	u64 result;
	u8 awaits;
	bool compress;
	bool wants_stream;
	bool is_rma;
	bool is_own;
	bool is_message;
	bool announced;
	u8 space;
	u64 tag;
	struct weft_rts_order order;
	struct weft_xfer_callback *callback;
	struct weft_region *region;
	int status;
	struct rb_node waiting_node;
	struct weft_work work;
};

struct weft_xfer *weft_xfer_alloc(struct weft_ctx *ctx);
struct weft_xfer *weft_xfer_create(struct weft_channel *chan,
				   const struct weft_sqe *sqe);
void weft_xfer_free(struct weft_ctx *ctx, struct weft_xfer *xfer);
int weft_xfer_send_rts(struct weft_channel *chan, const struct weft_sqe *sqe,
		       const void *payload);
int weft_xfer_early_cts(struct weft_channel *chan, const struct weft_sqe *sqe);
int weft_xfer_rndv_start(struct weft_channel *chan, const struct weft_sqe *sqe);
void weft_xfer_start(struct weft_xfer *xfer, const struct weft_rndv_desc *desc);
void weft_xfer_fail_waiting(struct weft_channel *chan);
struct weft_xfer *weft_xfer_find(struct weft_channel *chan, u32 id);
bool weft_xfer_disown(struct weft_channel *chan, u32 id,
		      struct weft_xfer_callback *callback);

/*
 * Have a transfer wait in its channel until the peer answers.  Returns false if
 * it cannot, and has been ended.
 */
bool weft_xfer_park(struct weft_xfer *xfer);

/* Take over transfer @id of @chan, if it waits there for @awaits. */
struct weft_xfer *weft_xfer_take(struct weft_channel *chan, u32 id,
				 enum weft_await awaits);

/*
 * Give a transfer back: nothing touches its buffer now.  -ESRCH stands for the
 * end of the channel or of a process.  Does not sleep.
 */
void weft_xfer_done(struct weft_xfer *xfer, int status);

#endif /* WEFT_CORE_XFER_H */
