// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* FI_RMA. An address is an offset into the region. */
#include "rma.h"

static struct wfi_op_args rma_args(const struct wfi_port *port, uint32_t what,
				   uint64_t flags)
{
	enum wfi_kind kind = what == WEFT_ATOMIC ? WFI_ATOMIC : WFI_RMA;
	struct wfi_op_args args;

	if (flags & WFI_INJECT_CALL)
		args = port->inject[kind];
	else if (flags & WFI_OP_FLAGS)
		args = port->plain[kind];
	else
		args = wfi_port_args(port, kind, flags);
	/* weft's RMA always completes on delivery, and only puts inject. */
	args.flags &= WEFT_SILENT | WEFT_NOWAIT |
		      (what == WEFT_PUT ? WEFT_INJECT : 0);
	args.flags |= what;
	if (flags & FI_REMOTE_CQ_DATA)
		args.flags |= WEFT_DATA;
	if (flags & FI_FENCE)
		args.flags |= WEFT_FENCE;
	return args;
}

/* @what is WEFT_GET, WEFT_PUT or WEFT_ATOMIC. */
ssize_t wfi_rma_post(struct fid_ep *fid, struct weft_rma *rma, fi_addr_t target,
		     uint32_t what, enum wfi_direction direction,
		     uint64_t flags)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	struct wfi_port *port = &ep->port[direction];
	struct wfi_op_args args;
	int err;

	if (!port->open)
		return wfi_port_closed_error(ep);
	if (flags & FI_FENCE & ~ep->caps)
		return -FI_EBADFLAGS;
	wfi_lock(ep->domain);
	args = rma_args(port, what, flags);
	rma->label = args.label;
	rma->peer = wfi_peer(ep, target);
	err = wfi_post_result(weft_rmamsg(ep->weft, rma, args.flags));
	if (err == -FI_EAGAIN)
		wfi_progress(ep->domain);
	wfi_unlock(ep->domain);
	return err;
}

static ssize_t rma_post(struct fid_ep *ep, const struct iovec *iov,
			size_t count, fi_addr_t target, uint64_t offset,
			uint64_t key, uint64_t data, void *context,
			uint64_t flags)
{
	struct weft_rma rma = {
		.iov = iov,
		.iov_count = wfi_iov_count(count),
		.key = key,
		.offset = offset,
		.data = data,
		.context = context,
	};

	if (flags & FI_READ)
		return wfi_rma_post(ep, &rma, target, WEFT_GET, WFI_READ,
				    flags);
	return wfi_rma_post(ep, &rma, target, WEFT_PUT, WFI_WRITE, flags);
}

static ssize_t rma_post_msg(struct fid_ep *ep, const struct fi_msg_rma *op,
			    uint64_t flags)
{
	size_t room;

	if (op->rma_iov_count != 1 || op->iov_count > WEFT_IOV_MAX)
		return -FI_EINVAL;
	room = op->rma_iov->len;
	for (size_t i = 0; i < op->iov_count; i++)
		if (__builtin_sub_overflow(room, op->msg_iov[i].iov_len, &room))
			return -FI_EINVAL;
	return rma_post(ep, op->msg_iov, op->iov_count, op->addr,
			op->rma_iov->addr, op->rma_iov->key, op->data,
			op->context, flags);
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t target,
			 uint64_t offset, uint64_t key, void *context)
{
	return rma_post(ep, iov, count, target, offset, key, 0, context,
			FI_READ | WFI_OP_FLAGS);
}

static ssize_t rma_read(struct fid_ep *ep, void *buf, size_t len, void *desc,
			fi_addr_t target, uint64_t offset, uint64_t key,
			void *context)
{
	return rma_readv(ep, WFI_IOV(buf, len), NULL, 1, target, offset, key,
			 context);
}

static ssize_t rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *op,
			   uint64_t flags)
{
	if (flags & ~WFI_RMA_FLAGS)
		return -FI_EBADFLAGS;
	return rma_post_msg(ep, op, flags | FI_READ);
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov,
			  void **desc, size_t count, fi_addr_t target,
			  uint64_t offset, uint64_t key, void *context)
{
	return rma_post(ep, iov, count, target, offset, key, 0, context,
			WFI_OP_FLAGS);
}

static ssize_t rma_write(struct fid_ep *ep, const void *buf, size_t len,
			 void *desc, fi_addr_t target, uint64_t offset,
			 uint64_t key, void *context)
{
	return rma_writev(ep, WFI_IOV(buf, len), NULL, 1, target, offset, key,
			  context);
}

static ssize_t rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *op,
			    uint64_t flags)
{
	if (flags & ~(WFI_RMA_FLAGS | FI_REMOTE_CQ_DATA))
		return -FI_EBADFLAGS;
	return rma_post_msg(ep, op, flags);
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buf, size_t len,
			     void *desc, uint64_t data, fi_addr_t target,
			     uint64_t offset, uint64_t key, void *context)
{
	return rma_post(ep, WFI_IOV(buf, len), 1, target, offset, key, data,
			context, WFI_OP_FLAGS | FI_REMOTE_CQ_DATA);
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t target, uint64_t offset, uint64_t key)
{
	return rma_post(ep, WFI_IOV(buf, len), 1, target, offset, key, 0, NULL,
			WFI_INJECT_CALL);
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buf, size_t len,
			      uint64_t data, fi_addr_t target, uint64_t offset,
			      uint64_t key)
{
	return rma_post(ep, WFI_IOV(buf, len), 1, target, offset, key, data,
			NULL, WFI_INJECT_CALL | FI_REMOTE_CQ_DATA);
}

struct fi_ops_rma wfi_rma_ops = {
	.size = sizeof(wfi_rma_ops),
	.read = rma_read,
	.readv = rma_readv,
	.readmsg = rma_readmsg,
	.write = rma_write,
	.writev = rma_writev,
	.writemsg = rma_writemsg,
	.inject = rma_inject,
	.writedata = rma_writedata,
	.injectdata = rma_injectdata,
};
