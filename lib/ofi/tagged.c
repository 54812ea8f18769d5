// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Tagged messages. */
#include "post.h"

#define PEEK_FLAGS (FI_PEEK | FI_CLAIM | FI_DISCARD)

static __always_inline ssize_t post_recv(struct fid_ep *fid,
					 const struct iovec *iov, size_t count,
					 fi_addr_t source, uint64_t tag,
					 uint64_t ignore, void *context)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	struct weft_msg msg;

	msg.iov = iov;
	msg.iov_count = wfi_iov_count(count);
	msg.tag = tag;
	msg.ignore = ignore;
	msg.context = context;
	return wfi_recv(ep, &msg, source, ep->port[WFI_RECV].plain[WFI_TAGGED]);
}

static __always_inline ssize_t post_send(struct fid_ep *fid,
					 const struct iovec *iov, size_t count,
					 fi_addr_t dest, uint64_t tag,
					 uint64_t data, void *context,
					 uint32_t flags)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	struct wfi_port *port = &ep->port[WFI_SEND];
	struct wfi_op_args args = flags & WEFT_INJECT ?
					  port->inject[WFI_TAGGED] :
					  port->plain[WFI_TAGGED];
	struct weft_msg msg;

	msg.iov = iov;
	msg.iov_count = wfi_iov_count(count);
	msg.tag = tag;
	msg.data = data;
	msg.context = context;
	args.flags |= flags & WEFT_DATA;
	return wfi_send(ep, &msg, dest, args);
}

static struct weft_msg tagged_to_weft(const struct fi_msg_tagged *msg)
{
	return (struct weft_msg){
		.iov = msg->msg_iov,
		.iov_count = wfi_iov_count(msg->iov_count),
		.tag = msg->tag,
		.context = msg->context,
	};
}

static ssize_t tagged_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
			   fi_addr_t source, uint64_t tag, uint64_t ignore,
			   void *context)
{
	return post_recv(ep, WFI_IOV(buf, len), 1, source, tag, ignore,
			 context);
}

static ssize_t tagged_recvv(struct fid_ep *ep, const struct iovec *iov,
			    void **desc, size_t count, fi_addr_t source,
			    uint64_t tag, uint64_t ignore, void *context)
{
	return post_recv(ep, iov, count, source, tag, ignore, context);
}

static ssize_t tagged_recvmsg(struct fid_ep *fid,
			      const struct fi_msg_tagged *op, uint64_t flags)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	struct weft_msg msg = tagged_to_weft(op);

	/* Programs pass FI_REMOTE_CQ_DATA here, where it has no effect. */
	flags &= ~FI_REMOTE_CQ_DATA;
	if (flags & ~((WFI_RECV_FLAGS & ~FI_MULTI_RECV) | PEEK_FLAGS))
		return -FI_EBADFLAGS;
	msg.ignore = op->ignore;
	if (flags & PEEK_FLAGS)
		return wfi_peek(ep, &msg, op->addr, flags);
	return wfi_recv(ep, &msg, op->addr,
			wfi_port_args(&ep->port[WFI_RECV], WFI_TAGGED, flags));
}

static ssize_t tagged_send(struct fid_ep *ep, const void *buf, size_t len,
			   void *desc, fi_addr_t dest, uint64_t tag,
			   void *context)
{
	return post_send(ep, WFI_IOV(buf, len), 1, dest, tag, 0, context, 0);
}

static ssize_t tagged_sendv(struct fid_ep *ep, const struct iovec *iov,
			    void **desc, size_t count, fi_addr_t dest,
			    uint64_t tag, void *context)
{
	return post_send(ep, iov, count, dest, tag, 0, context, 0);
}

static ssize_t tagged_sendmsg(struct fid_ep *fid,
			      const struct fi_msg_tagged *op, uint64_t flags)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	struct weft_msg msg = tagged_to_weft(op);

	if (flags & ~WFI_SEND_FLAGS)
		return -FI_EBADFLAGS;
	msg.data = op->data;
	return wfi_send(ep, &msg, op->addr,
			wfi_port_args(&ep->port[WFI_SEND], WFI_TAGGED, flags));
}

static ssize_t tagged_senddata(struct fid_ep *ep, const void *buf, size_t len,
			       void *desc, uint64_t data, fi_addr_t dest,
			       uint64_t tag, void *context)
{
	return post_send(ep, WFI_IOV(buf, len), 1, dest, tag, data, context,
			 WEFT_DATA);
}

static ssize_t tagged_inject(struct fid_ep *ep, const void *buf, size_t len,
			     fi_addr_t dest, uint64_t tag)
{
	return post_send(ep, WFI_IOV(buf, len), 1, dest, tag, 0, NULL,
			 WEFT_INJECT);
}

static ssize_t tagged_injectdata(struct fid_ep *ep, const void *buf, size_t len,
				 uint64_t data, fi_addr_t dest, uint64_t tag)
{
	return post_send(ep, WFI_IOV(buf, len), 1, dest, tag, data, NULL,
			 WEFT_INJECT | WEFT_DATA);
}

struct fi_ops_tagged wfi_tagged_ops = {
	.size = sizeof(wfi_tagged_ops),
	.recv = tagged_recv,
	.recvv = tagged_recvv,
	.recvmsg = tagged_recvmsg,
	.send = tagged_send,
	.sendv = tagged_sendv,
	.sendmsg = tagged_sendmsg,
	.inject = tagged_inject,
	.senddata = tagged_senddata,
	.injectdata = tagged_injectdata,
};
