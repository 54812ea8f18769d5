/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Posting a send or receive: the fast path that msg.c and tagged.c share. */
#ifndef WEFT_OFI_POST_H
#define WEFT_OFI_POST_H

#include "ofi.h"

#define WFI_SEND_FLAGS (WFI_TX_OP_FLAGS | FI_REMOTE_CQ_DATA | FI_MORE)
/* A receive completes with its data in place, which meets either level. */
#define WFI_RECV_FLAGS                                      \
	(WFI_RX_OP_FLAGS | FI_MORE | FI_TRANSMIT_COMPLETE | \
	 FI_DELIVERY_COMPLETE)

#define WFI_IOV(buf, len) (&(struct iovec){ (void *)(buf), (len) })

/* post.c: the same calls with all checks, and the lock. */
ssize_t wfi_send_checked(struct wfi_ep *ep, struct weft_msg *msg,
			 fi_addr_t dest, uint32_t flags);
ssize_t wfi_recv_checked(struct wfi_ep *ep, struct weft_msg *msg,
			 fi_addr_t source, uint32_t flags);

/* Clamp, so that truncation to 32 bits cannot make a bad count valid. */
static inline uint32_t wfi_iov_count(size_t count)
{
	return count > WEFT_IOV_MAX ? WEFT_IOV_MAX + 1 : count;
}

static inline int wfi_post_result(int err)
{
	return unlikely(err) ? wfi_post_error(err) : err;
}

/* These take a message with only the fields that its flags call for. */
static __always_inline ssize_t wfi_send(struct wfi_ep *ep, struct weft_msg *msg,
					fi_addr_t dest, struct wfi_op_args args)
{
	const struct wfi_peers *peers = ep->port[WFI_SEND].fast;

	msg->label = args.label;
	if (unlikely(dest + 1 >= peers->nr_addrs))
		return wfi_send_checked(ep, msg, dest, args.flags);
	msg->peer = peers->by_addr[dest + 1];
	return wfi_post_result(weft_sendmsg(ep->weft, msg, args.flags));
}

static __always_inline ssize_t wfi_recv(struct wfi_ep *ep, struct weft_msg *msg,
					fi_addr_t source,
					struct wfi_op_args args)
{
	const struct wfi_peers *peers = ep->port[WFI_RECV].fast;
	size_t index = (source | ep->any_source) + 1;

	msg->label = args.label;
	if (unlikely(index >= peers->nr_addrs))
		return wfi_recv_checked(ep, msg, index - 1, args.flags);
	msg->peer = peers->by_addr[index];
	return wfi_post_result(weft_recvmsg(ep->weft, msg, args.flags));
}

/* peek.c */
ssize_t wfi_peek(struct wfi_ep *ep, struct weft_msg *msg, fi_addr_t source,
		 uint64_t flags);

#endif /* WEFT_OFI_POST_H */
