// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Posting where the fast path of post.h does not apply. */
#include "post.h"

ssize_t wfi_send_checked(struct wfi_ep *ep, struct weft_msg *msg,
			 fi_addr_t dest, uint32_t flags)
{
	ssize_t err;

	if (!ep->port[WFI_SEND].open)
		return wfi_port_closed_error(ep);
	wfi_lock(ep->domain);
	msg->peer = wfi_peer(ep, dest);
	err = wfi_post_result(weft_sendmsg(ep->weft, msg, flags));
	/* With automatic progress, the program may just try again. */
	if (err == -FI_EAGAIN)
		wfi_progress(ep->domain);
	wfi_unlock(ep->domain);
	return err;
}

ssize_t wfi_recv_checked(struct wfi_ep *ep, struct weft_msg *msg,
			 fi_addr_t source, uint32_t flags)
{
	ssize_t err;

	if (!ep->port[WFI_RECV].open)
		return wfi_port_closed_error(ep);
	wfi_lock(ep->domain);
	msg->peer = wfi_peer(ep, source | ep->any_source);
	err = wfi_post_result(weft_recvmsg(ep->weft, msg, flags));
	wfi_unlock(ep->domain);
	return err;
}
