// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* One-sided operations, as their channel accounts for them. */
#include "chan_backlog.h"
#include "op_copy.h"
#include "range_list.h"
#include "rma.h"

/* Returns 0 if the channel can take one more operation now. */
int weft_rma_reserve(struct weft_chan *chan)
{
	if (!(chan->caps & WEFT_CAP_RMA))
		return -EOPNOTSUPP;
	if (!weft_chan_backlog_get(chan))
		return -ENOMEM;
	return weft_backlog_of(chan)->nr_rmas == WEFT_RMA_DEPTH ? -EAGAIN : 0;
}

/* @len bytes of the operation's buffer are the local side of @desc. */
static void rma_submit(struct weft_chan *chan, struct weft_op *op,
		       const struct weft_rma_desc *desc, size_t len)
{
	weft_backlog_of(chan)->nr_rmas++;
	list_append(&weft_backlog_of(chan)->rmas, &op->node);
	op->rma.chan = chan;
	weft_op_hand_over(op, chan->ep);
	chan->link->rx->ops->submit_rma(chan, op, desc, len);
}

/*
 * Follow a send with an empty get, as verbs programs do with an empty read.
 * The peer's node takes frames in order, so its answer shows that the message
 * is there.  Call weft_rma_reserve() before the send.
 */
void weft_rma_flush(struct weft_chan *chan, struct weft_op *op)
{
	op->flags |= WEFT_OP_FLUSH;
	op->rma = (struct weft_op_rma){};
	rma_submit(chan, op, &(struct weft_rma_desc){ .op = WEFT_RMA_GET }, 0);
}

/*
 * A flush names no region, so its answer is a refusal.  A peer may also take
 * the message and close before the flush arrives; that is no failure either.
 */
static bool flush_was_answered(int status)
{
	return status == -EKEYREVOKED || status == -ENOSPC ||
	       status == -ECONNRESET || status == -ESRCH;
}

/* The module copies both sides of a list, so the longer one counts. */
static uint32_t rma_extents(const struct weft_op *op)
{
	const struct weft_range_list *list = weft_op_list(op);

	return list ? max_size(list->nr_local, list->nr_remote) : 0;
}

/* Returns 0 once the kernel has @op, or EAGAIN if the channel has no room. */
int weft_rma_start(struct weft_chan *chan, struct weft_op *op)
{
	struct weft_rx *rx = chan->link->rx;
	bool atomic = op->flags & WEFT_ATOMIC;
	struct weft_rma_desc desc = {
		.key = op->done.tag,
		.offset = op->rma.offset,
		.len = op->done.msg_len,
		.data = op->done.data,
		.compare = atomic ? op->rma.compare : 0,
		.op = __builtin_ctz((op->flags & WEFT_RMA_KINDS) / WEFT_GET),
		.atomic = op->rma.atomic,
		.notify = !!(op->flags & WEFT_DATA),
		.extents = weft_op_list(op) ? op->rma.list->nr_remote : 0,
	};
	uint32_t extents = rma_extents(op);
	int err = weft_rma_reserve(chan);

	if (err)
		return err;
	if (extents > WEFT_MAX_EXTENTS - weft_backlog_of(chan)->nr_extents)
		return -EAGAIN;
	weft_backlog_of(chan)->nr_extents += extents;
	rma_submit(chan, op, &desc, atomic ? 0 : op->size);
	weft_rx_count(rx, WEFT_C_RMA_OPERATIONS, 1);
	weft_rx_count(rx, WEFT_C_RMA_BYTES, desc.len);
	return 0;
}

static void rma_leave_chan(struct weft_op *op)
{
	list_del(&op->node);
	weft_backlog_of(op->rma.chan)->nr_rmas--;
	weft_backlog_of(op->rma.chan)->nr_extents -= rma_extents(op);
	op->rma.chan = NULL;
}

/* The channel has ended; the kernel still reports each operation. */
void weft_rma_orphan(struct weft_chan *chan)
{
	if (!weft_backlog_of(chan))
		return;
	list_for_each(node, &weft_backlog_of(chan)->rmas)
		rma_leave_chan(weft_op_of(node));
}

static bool status_blames_range(int status)
{
	return status == -EKEYREVOKED || status == -ERANGE ||
	       status == -EOPNOTSUPP || status == -EFAULT ||
	       status == -EREMOTEIO;
}

/* The kernel has ended @op, and @data is that of its event. */
void weft_rma_take_result(struct weft_op *op, int status, uint64_t data)
{
	if (op->flags & WEFT_ATOMIC) {
		op->done.data = data;
	} else if (weft_op_list(op) && status_blames_range(status)) {
		op->done.data = weft_range_list_index(op->rma.list, data);
		op->rma.names_range = true;
	}
}

/* The operation is about to be reported, however far it got. */
void weft_rma_end(struct weft_op *op)
{
	struct weft_count *count = op->rma.count;
	struct weft_chan *chan = op->rma.chan;
	uint32_t narrow = op->done.data;

	if (chan) {
		rma_leave_chan(op);
		weft_chan_backlog_trim(chan);
	}
	if (op->flags & WEFT_OP_FLUSH && flush_was_answered(op->done.status)) {
		op->done.status = 0;
		op->done.len = op->done.msg_len;
	}
	if (op->flags & WEFT_ATOMIC && op->size && !op->done.status)
		weft_iov_scatter(op->iov, 0,
				 op->size == 4 ? (void *)&narrow :
						 (void *)&op->done.data,
				 op->size);
	if (weft_op_list(op)) {
		if (op->done.status && !op->rma.names_range)
			op->done.data = WEFT_NO_RANGE;
		weft_range_list_put(op->rma.list);
	}
	if (!count)
		return;
	__atomic_add_fetch(op->done.status ? &count->failed : &count->done, 1,
			   __ATOMIC_RELEASE);
	if (count->done + count->failed == count->notify_at)
		op->flags &= ~WEFT_SILENT;
}
