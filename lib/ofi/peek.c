// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* FI_PEEK, FI_CLAIM and FI_DISCARD. */
#include "post.h"

/* FI_CLAIM's peek and its receive pass the same fi_context; keep it there. */
static struct weft_claim **claim_slot(const struct weft_msg *msg)
{
	struct fi_context *context = msg->context;

	return (struct weft_claim **)&context->internal[0];
}

static int peek_message(struct wfi_ep *ep, const struct weft_msg *msg,
			uint64_t flags)
{
	struct weft_completion found = {};
	struct weft_claim *claim = NULL;
	int err;

	err = weft_peek(ep->weft, msg, 0, &found,
			flags & (FI_CLAIM | FI_DISCARD) ? &claim : NULL);
	if (err == -EINVAL)
		return err;
	if (err)
		found = (struct weft_completion){ .tag = msg->tag };
	else if (flags & FI_DISCARD)
		err = weft_discard(ep->weft, claim);
	else if (flags & FI_CLAIM)
		*claim_slot(msg) = claim;

	found.context = msg->context;
	found.label = msg->label;
	found.len = found.msg_len;
	found.buf = NULL;
	found.status = err;
	wfi_deliver(ep->domain, &found, 1);
	return 0;
}

static int recv_claimed(struct wfi_ep *ep, const struct weft_msg *msg,
			uint64_t flags, struct wfi_op_args args)
{
	struct weft_claim *claim = *claim_slot(msg);
	struct weft_completion dropped = {
		.context = msg->context,
		.label = msg->label,
	};
	int err;

	if (!claim)
		return -FI_EINVAL;
	if (flags & FI_DISCARD)
		err = weft_discard(ep->weft, claim);
	else
		err = weft_recv_claim(ep->weft, claim, msg, args.flags);
	if (err)
		return wfi_post_error(err);
	*claim_slot(msg) = NULL;
	if (flags & FI_DISCARD)
		wfi_deliver(ep->domain, &dropped, 1);
	return 0;
}

ssize_t wfi_peek(struct wfi_ep *ep, struct weft_msg *msg, fi_addr_t source,
		 uint64_t flags)
{
	struct wfi_op_args args = wfi_port_args(&ep->port[WFI_RECV], WFI_TAGGED,
						flags);
	int err;

	if (!ep->port[WFI_RECV].open)
		return wfi_port_closed_error(ep);
	if (!(flags & (FI_PEEK | FI_CLAIM)))
		return -FI_EBADFLAGS;
	if ((flags & FI_CLAIM) && !msg->context)
		return -FI_EINVAL;
	msg->label = args.label;

	wfi_lock(ep->domain);
	if (flags & FI_PEEK) {
		msg->peer = wfi_peer(ep, source | ep->any_source);
		err = peek_message(ep, msg, flags);
	} else {
		msg->peer = WEFT_ANY_PEER;
		err = recv_claimed(ep, msg, flags, args);
	}
	wfi_unlock(ep->domain);
	return err;
}
