// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Untagged messages. */
#include "post.h"

static __always_inline ssize_t post_recv(struct fid_ep *fid,
					 const struct iovec *iov, size_t count,
					 fi_addr_t source, void *context,
					 struct wfi_op_args args)
{
	struct weft_msg msg = {
		.iov = iov,
		.iov_count = wfi_iov_count(count),
		.context = context,
		.min_free = wfi_of(ep, fid)->min_free,
	};

	return wfi_recv(wfi_of(ep, fid), &msg, source, args);
}

static __always_inline ssize_t post_send(struct fid_ep *fid,
					 const struct iovec *iov, size_t count,
					 fi_addr_t dest, uint64_t data,
					 void *context, struct wfi_op_args args,
					 uint32_t flags)
{
	struct weft_msg msg = {
		.iov = iov,
		.iov_count = wfi_iov_count(count),
		.data = data,
		.context = context,
	};

	args.flags |= flags;
	return wfi_send(wfi_of(ep, fid), &msg, dest, args);
}

static struct wfi_port *rx_port(struct fid_ep *fid)
{
	return &wfi_of(ep, fid)->port[WFI_RECV];
}

static struct wfi_port *tx_port(struct fid_ep *fid)
{
	return &wfi_of(ep, fid)->port[WFI_SEND];
}

static ssize_t msg_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
			fi_addr_t source, void *context)
{
	return post_recv(ep, WFI_IOV(buf, len), 1, source, context,
			 rx_port(ep)->plain[WFI_MSG]);
}

static ssize_t msg_recvv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t source,
			 void *context)
{
	return post_recv(ep, iov, count, source, context,
			 rx_port(ep)->plain[WFI_MSG]);
}

static ssize_t msg_recvmsg(struct fid_ep *ep, const struct fi_msg *op,
			   uint64_t flags)
{
	if (flags & ~WFI_RECV_FLAGS)
		return -FI_EBADFLAGS;
	return post_recv(ep, op->msg_iov, op->iov_count, op->addr, op->context,
			 wfi_port_args(rx_port(ep), WFI_MSG, flags));
}

static ssize_t msg_send(struct fid_ep *ep, const void *buf, size_t len,
			void *desc, fi_addr_t dest, void *context)
{
	return post_send(ep, WFI_IOV(buf, len), 1, dest, 0, context,
			 tx_port(ep)->plain[WFI_MSG], 0);
}

static ssize_t msg_sendv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t dest,
			 void *context)
{
	return post_send(ep, iov, count, dest, 0, context,
			 tx_port(ep)->plain[WFI_MSG], 0);
}

static ssize_t msg_sendmsg(struct fid_ep *ep, const struct fi_msg *op,
			   uint64_t flags)
{
	if (flags & ~WFI_SEND_FLAGS)
		return -FI_EBADFLAGS;
	return post_send(ep, op->msg_iov, op->iov_count, op->addr, op->data,
			 op->context,
			 wfi_port_args(tx_port(ep), WFI_MSG, flags), 0);
}

static ssize_t msg_senddata(struct fid_ep *ep, const void *buf, size_t len,
			    void *desc, uint64_t data, fi_addr_t dest,
			    void *context)
{
	return post_send(ep, WFI_IOV(buf, len), 1, dest, data, context,
			 tx_port(ep)->plain[WFI_MSG], WEFT_DATA);
}

static ssize_t msg_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t dest)
{
	return post_send(ep, WFI_IOV(buf, len), 1, dest, 0, NULL,
			 tx_port(ep)->inject[WFI_MSG], 0);
}

static ssize_t msg_injectdata(struct fid_ep *ep, const void *buf, size_t len,
			      uint64_t data, fi_addr_t dest)
{
	return post_send(ep, WFI_IOV(buf, len), 1, dest, data, NULL,
			 tx_port(ep)->inject[WFI_MSG], WEFT_DATA);
}

struct fi_ops_msg wfi_msg_ops = {
	.size = sizeof(wfi_msg_ops),
	.recv = msg_recv,
	.recvv = msg_recvv,
	.recvmsg = msg_recvmsg,
	.send = msg_send,
	.sendv = msg_sendv,
	.sendmsg = msg_sendmsg,
	.inject = msg_inject,
	.senddata = msg_senddata,
	.injectdata = msg_injectdata,
};
