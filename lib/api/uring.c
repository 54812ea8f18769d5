// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Filling in io_uring's entries. */
#include <endian.h>
#include <weft/uring.h>

#include "../core/chan.h"
#include "../dev/device.h"
#include "../dev/sys.h"
#include "cq_lock.h"
#include "uapi/weft_uring.h"

int weft_uring_check(struct weft_ep *ep)
{
	/* It depends on the kernel alone, so the process need ask only once. */
	static bool available;
	struct weft_node_info node = {};
	int err;

	if (READ_ONCE(available))
		return 0;
	err = weft_sys_ioctl(weft_device_of(ep->rx)->fd, WEFT_IOC_NODE_INFO,
			     &node);
	if (err)
		return err;
	if (!(node.flags & WEFT_NODE_HAS_URING))
		return -EPROTONOSUPPORT;
	WRITE_ONCE(available, true);
	return 0;
}

static void uring_prep_cmd(struct io_uring_sqe *sqe, struct weft_ep *ep,
			   uint32_t op, const struct weft_uring_cmd *cmd)
{
	io_uring_prep_rw(IORING_OP_URING_CMD, sqe, weft_device_of(ep->rx)->fd,
			 NULL, 0, 0);
	sqe->cmd_op = weft_uring_cmd_op(op, cmd);
	memcpy((char *)sqe + offsetof(struct io_uring_sqe, cmd), cmd,
	       sizeof(*cmd));
}

static int uring_connect(struct weft_ep *ep, weft_peer_t peer,
			 struct weft_uring_cmd *cmd)
{
	struct weft_chan *chan;
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	err = weft_chan_to(ep, peer, &chan);
	if (!err && !(chan->caps & WEFT_CAP_URING))
		err = -EOPNOTSUPP;
	if (!err) {
		WRITE_ONCE(ep->rx->quota.waits_unseen, true);
		cmd->endpoint = weft_addr_id(&ep->addr);
		cmd->peer = le64toh(ep->rx->peers.entries[peer].addr.id);
	}
	weft_cq_leave(ep->cq);
	return err;
}

static int uring_prep_transfer(struct io_uring_sqe *sqe, struct weft_ep *ep,
			       uint32_t op, weft_peer_t peer, const void *buf,
			       size_t len, uint64_t tag, uint64_t data)
{
	struct weft_uring_cmd cmd = {
		.buffer = { .addr = (uintptr_t)buf, .len = len },
		.tag = tag,
		.data = data,
	};
	int err = weft_uring_check(ep) ?: uring_connect(ep, peer, &cmd);

	if (err)
		io_uring_prep_nop(sqe);
	else
		uring_prep_cmd(sqe, ep, op, &cmd);
	return err;
}

int weft_uring_prep_send(struct io_uring_sqe *sqe, struct weft_ep *ep,
			 weft_peer_t peer, const void *buf, size_t len,
			 uint64_t tag)
{
	return uring_prep_transfer(sqe, ep, WEFT_URING_SEND, peer, buf, len,
				   tag, 0);
}

int weft_uring_prep_put(struct io_uring_sqe *sqe, struct weft_ep *ep,
			weft_peer_t peer, const void *buf, size_t len,
			uint64_t key, uint64_t offset)
{
	return uring_prep_transfer(sqe, ep, WEFT_URING_PUT, peer, buf, len, key,
				   offset);
}

int weft_uring_prep_get(struct io_uring_sqe *sqe, struct weft_ep *ep,
			weft_peer_t peer, void *buf, size_t len, uint64_t key,
			uint64_t offset)
{
	return uring_prep_transfer(sqe, ep, WEFT_URING_GET, peer, buf, len, key,
				   offset);
}

int weft_uring_prep_wait(struct io_uring_sqe *sqe, struct weft_ep *ep)
{
	struct weft_uring_cmd cmd = { .data = weft_fd(ep) };
	int err = weft_uring_check(ep) ?: weft_arm(ep);

	if (err)
		io_uring_prep_nop(sqe);
	else
		uring_prep_cmd(sqe, ep, WEFT_URING_WAIT, &cmd);
	return err == -EAGAIN ? 0 : err;
}

void weft_uring_prep_cancel(struct io_uring_sqe *sqe, struct weft_ep *ep,
			    uint64_t user_data)
{
	uring_prep_cmd(sqe, ep, WEFT_URING_CANCEL,
		       &(struct weft_uring_cmd){ .data = user_data });
}
