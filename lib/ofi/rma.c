// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* FI_RMA. An address is an offset into the region. */
#include "access.h"

static struct wfi_how how_to(const struct wfi_port *port, uint32_t what,
			     uint64_t flags)
{
	enum wfi_kind kind = what == WEFT_ATOMIC ? WFI_ATOMIC : WFI_RMA;
	struct wfi_how how;

	if (flags & WFI_INJECT_CALL)
		how = port->inject[kind];
	else if (flags & WFI_OP_FLAGS)
		how = port->plain[kind];
	else
		how = wfi_port_how(port, kind, flags);
	/* All complete on delivery, and only a put has bytes to keep. */
	how.flags &= WEFT_SILENT | WEFT_NOWAIT |
		     (what == WEFT_PUT ? WEFT_INJECT : 0);
	how.flags |= what;
	if (flags & FI_REMOTE_CQ_DATA)
		how.flags |= WEFT_DATA;
	if (flags & FI_FENCE)
		how.flags |= WEFT_FENCE;
	return how;
}

/* @what is WEFT_GET, WEFT_PUT or WEFT_ATOMIC. */
ssize_t wfi_access(struct fid_ep *fid, struct weft_rma *rma, fi_addr_t target,
		   uint32_t what, enum wfi_direction direction, uint64_t flags)
{
	struct wfi_ep *ep = wfi_of(ep, fid);
	struct wfi_port *port = &ep->port[direction];
	struct wfi_how how;
	int err;

	if (!port->open)
		return wfi_port_shut(ep);
	if (flags & FI_FENCE & ~ep->caps)
		return -FI_EBADFLAGS;
	wfi_lock(ep->domain);
	how = how_to(port, what, flags);
	rma->label = how.label;
	rma->peer = wfi_peer(ep, target);
	err = wfi_posted(weft_rmamsg(ep->weft, rma, how.flags));
	if (err == -FI_EAGAIN)
		wfi_progress(ep->domain);
	wfi_unlock(ep->domain);
	return err;
}

static ssize_t transfer(struct fid_ep *ep, const struct iovec *iov,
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
		return wfi_access(ep, &rma, target, WEFT_GET, WFI_READ, flags);
	return wfi_access(ep, &rma, target, WEFT_PUT, WFI_WRITE, flags);
}

static ssize_t transfer_msg(struct fid_ep *ep, const struct fi_msg_rma *op,
			    uint64_t flags)
{
	size_t room;

	if (op->rma_iov_count != 1 || op->iov_count > WEFT_IOV_MAX)
		return -FI_EINVAL;
	room = op->rma_iov->len;
	for (size_t i = 0; i < op->iov_count; i++)
		if (__builtin_sub_overflow(room, op->msg_iov[i].iov_len, &room))
			return -FI_EINVAL;
	return transfer(ep, op->msg_iov, op->iov_count, op->addr,
			op->rma_iov->addr, op->rma_iov->key, op->data,
			op->context, flags);
}

static ssize_t rma_readv(struct fid_ep *ep, const struct iovec *iov,
			 void **desc, size_t count, fi_addr_t target,
			 uint64_t offset, uint64_t key, void *context)
{
	return transfer(ep, iov, count, target, offset, key, 0, context,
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
	if (flags & ~WFI_ACCESS_FLAGS)
		return -FI_EBADFLAGS;
	return transfer_msg(ep, op, flags | FI_READ);
}

static ssize_t rma_writev(struct fid_ep *ep, const struct iovec *iov,
			  void **desc, size_t count, fi_addr_t target,
			  uint64_t offset, uint64_t key, void *context)
{
	return transfer(ep, iov, count, target, offset, key, 0, context,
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
	if (flags & ~(WFI_ACCESS_FLAGS | FI_REMOTE_CQ_DATA))
		return -FI_EBADFLAGS;
	return transfer_msg(ep, op, flags);
}

static ssize_t rma_writedata(struct fid_ep *ep, const void *buf, size_t len,
			     void *desc, uint64_t data, fi_addr_t target,
			     uint64_t offset, uint64_t key, void *context)
{
	return transfer(ep, WFI_IOV(buf, len), 1, target, offset, key, data,
			context, WFI_OP_FLAGS | FI_REMOTE_CQ_DATA);
}

static ssize_t rma_inject(struct fid_ep *ep, const void *buf, size_t len,
			  fi_addr_t target, uint64_t offset, uint64_t key)
{
	return transfer(ep, WFI_IOV(buf, len), 1, target, offset, key, 0, NULL,
			WFI_INJECT_CALL);
}

static ssize_t rma_injectdata(struct fid_ep *ep, const void *buf, size_t len,
			      uint64_t data, fi_addr_t target, uint64_t offset,
			      uint64_t key)
{
	return transfer(ep, WFI_IOV(buf, len), 1, target, offset, key, data,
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
