// SPDX-License-Identifier: GPL-2.0
/* Large local messages and accesses: finding the peer's side of a transfer. */
#include "../core/access.h"
#include "../core/xfer.h"
#include "copy.h"
#include "link.h"
#include "xfer.h"

void weft_local_pull(struct weft_xfer *dst)
{
	struct weft_chan *peer = weft_local_peer(dst->chan);
	struct weft_xfer *src;

	if (!peer) {
		weft_xfer_done(dst, -ESRCH);
		return;
	}
	src = weft_xfer_take(peer, dst->handle, WEFT_AWAIT_PULL);
	if (src)
		weft_copy_start(dst, src);
	else
		weft_xfer_done(dst, weft_chan_error(peer) ? -ESRCH : -EBADMSG);
	weft_chan_put(peer);
}

void weft_local_access(struct weft_xfer *xfer, const struct weft_access *access)
{
	struct weft_chan *peer = weft_local_peer(xfer->chan);
	struct weft_xfer *target = ERR_PTR(-ESRCH);

	if (peer) {
		target = weft_access_begin(peer, access);
		weft_chan_put(peer);
	}
	if (IS_ERR(target))
		weft_xfer_done(xfer, PTR_ERR(target));
	else if (access->op == WEFT_ACCESS_PUT)
		weft_copy_start(target, xfer);
	else if (access->op == WEFT_ACCESS_GET)
		weft_copy_start(xfer, target);
	else
		weft_copy_start_atomic(target, xfer);
}
