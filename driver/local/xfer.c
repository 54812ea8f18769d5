// SPDX-License-Identifier: GPL-2.0
/* Large local messages and accesses: finding the peer's side of a transfer. */
#include "../core/rma.h"
#include "../core/xfer.h"
#include "copy.h"
#include "transport.h"
#include "xfer.h"

void weft_local_rndv_start(struct weft_xfer *dst)
{
	struct weft_channel *peer = weft_local_peer(dst->chan);
	struct weft_xfer *src;

	if (!peer) {
		weft_xfer_done(dst, -ESRCH);
		return;
	}
	src = weft_xfer_take(peer, dst->handle, WEFT_AWAIT_CTS);
	if (src)
		weft_copy_start(dst, src);
	else
		weft_xfer_done(dst, weft_chan_error(peer) ? -ESRCH : -EBADMSG);
	weft_chan_put(peer);
}

void weft_local_rma(struct weft_xfer *xfer, const struct weft_rma_desc *access)
{
	struct weft_channel *peer = weft_local_peer(xfer->chan);
	struct weft_xfer *target = ERR_PTR(-ESRCH);

	if (peer) {
		target = weft_rma_begin(peer, access);
		weft_chan_put(peer);
	}
	if (IS_ERR(target))
		weft_xfer_done(xfer, PTR_ERR(target));
	else if (access->op == WEFT_RMA_PUT)
		weft_copy_start(target, xfer);
	else if (access->op == WEFT_RMA_GET)
		weft_copy_start(xfer, target);
	else
		weft_copy_start_atomic(target, xfer);
}
