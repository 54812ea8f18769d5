// SPDX-License-Identifier: GPL-2.0
/* What io_uring's commands do.  All under the context's submit_lock. */
#include <linux/file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "core/context.h"
#include "core/transport.h"
#include "core/tx_queue.h"
#include "core/xfer.h"
#include "mem/import.h"
#include "uring.h"
#include "uring_cmd.h"

/* Keeps the ids of commands' transfers apart from the library's. */
#define OWN_ID BIT(31)

static struct weft_channel *command_find_chan(struct weft_ctx *ctx,
					      const struct weft_uring_cmd *arg)
{
	struct weft_endpoint *ep = weft_ep_find_own(ctx, arg->endpoint);
	struct weft_channel *chan;
	int err = 0;

	if (!ep)
		return ERR_PTR(-ENOENT);
	chan = weft_chan_find(ep, arg->peer);
	weft_ep_put(ep);
	if (!chan)
		return ERR_PTR(-ECONNRESET);
	if (!READ_ONCE(chan->may_send))
		err = -EPERM;
	else if (!weft_tx_queue_get(chan))
		err = -ENOMEM;
	if (!err)
		return chan;
	weft_chan_put(chan);
	return ERR_PTR(err);
}

static struct weft_record command_record(const struct weft_uring_cmd *arg,
					 u8 type, u16 len)
{
	return (struct weft_record){ .type = type,
				     .flags = arg->flags,
				     .len = len,
				     .tag = arg->tag,
				     .data = arg->data };
}

static bool transport_has_room(struct weft_channel *chan)
{
	const struct weft_transport *transport = weft_chan_transport(chan);

	return !transport->has_room || weft_chan_error(chan) ||
	       transport->has_room(chan);
}

/* Returns 1 for an eager message, 0 for a rendezvous, or an error. */
static int command_may_send(struct weft_channel *chan, u64 len)
{
	struct weft_ctx *ctx = chan->ep->ctx;
	int ret;

	if (!transport_has_room(chan))
		return -EAGAIN;
	spin_lock(&ctx->lock);
	chan->uncounted = true;
	if (chan->error || !chan->accepted)
		ret = chan->error ?: -EAGAIN;
	else if (chan->tx_queue->tx_inflight + WEFT_LINE > WEFT_CHANNEL_CREDIT)
		ret = -EAGAIN;
	else
		ret = len <= (chan->headers_only ? sizeof(struct weft_rts) :
						   WEFT_EAGER_MAX);
	spin_unlock(&ctx->lock);
	return ret;
}

static int command_send_eager(struct weft_channel *chan,
			      const struct weft_uring_cmd *arg,
			      const struct weft_buf *buf)
{
	struct weft_record rec = command_record(arg, WEFT_RECORD_EAGER,
						buf->len);
	u8 few[WEFT_LINE];
	void *bytes = rec.len > sizeof(few) ? kmalloc(rec.len, GFP_KERNEL) :
					      few;
	int err = 0;

	if (!bytes)
		return -ENOMEM;
	if (buf->import)
		err = weft_buf_transfer(buf, bytes, false);
	else if (!weft_mem_is_current(buf->mem))
		err = -ECANCELED;
	else if (copy_from_user(bytes, u64_to_user_ptr(buf->addr), rec.len))
		err = -EFAULT;
	if (!err)
		err = weft_tx_queue_send(chan->tx_queue, &rec, bytes,
					 WEFT_CHANNEL_CREDIT);
	if (bytes != few)
		kfree(bytes);
	return err;
}

/* Most sends are small and find room.  Returns -EAGAIN for the others. */
int weft_command_send_now(struct weft_ctx *ctx,
			  const struct weft_uring_cmd *arg)
{
	struct weft_channel *chan = command_find_chan(ctx, arg);
	struct weft_buf buf;
	int err = -EAGAIN;

	if (IS_ERR(chan))
		return PTR_ERR(chan);
	if (list_empty(&chan->tx_queue->waiting) &&
	    command_may_send(chan, arg->buffer.len) > 0 &&
	    !weft_buf_init(&buf, ctx->mem, &arg->buffer)) {
		err = command_send_eager(chan, arg, &buf);
		weft_buf_release(&buf);
	}
	weft_chan_put(chan);
	return err;
}

static void command_init_buf(struct weft_buf *buf,
			     const struct weft_command *command)
{
	weft_buf_init(buf, command->ctx->mem, &command->arg.buffer);
	if (!command->fixed)
		return;
	weft_buf_release(buf);
	buf->addr = 0;
	buf->import = command->fixed;
	refcount_inc(&buf->import->ref);
}

static void command_xfer_done(struct weft_xfer_callback *callback, int status)
{
	weft_command_end(container_of(callback, struct weft_command, callback),
			 status);
}

/* From here on the transfer ends the command. */
static struct weft_xfer *command_create_xfer(struct weft_command *command)
{
	struct weft_ctx *ctx = command->ctx;
	struct weft_xfer *xfer = weft_xfer_alloc(ctx);

	if (IS_ERR(xfer))
		return xfer;
	spin_lock(&ctx->lock);
	do
		command->id = ctx->next_own_id++ | OWN_ID;
	while (weft_xfer_find(command->chan, command->id));
	spin_unlock(&ctx->lock);
	xfer->chan = weft_chan_get(command->chan);
	xfer->id = command->id;
	xfer->is_own = true;
	command->callback.done = command_xfer_done;
	xfer->callback = &command->callback;
	command_init_buf(&xfer->buf, command);
	return xfer;
}

static int command_start_rndv(struct weft_command *command)
{
	struct weft_rts rts = { .len = command->arg.buffer.len };
	struct weft_record rec = command_record(&command->arg, WEFT_RECORD_RTS,
						sizeof(rts));
	struct weft_xfer *xfer = command_create_xfer(command);
	struct weft_channel *chan = command->chan;
	int err;

	if (IS_ERR(xfer))
		return PTR_ERR(xfer);
	rts.handle = command->id;
	if (rts.len <= WEFT_EAGER_MAX)
		rec.flags |= WEFT_RECORD_DEFERRED;
	if (!weft_xfer_park(xfer))
		return 0;
	err = weft_tx_queue_send(chan->tx_queue, &rec, &rts,
				 WEFT_TX_INFLIGHT_MAX);
	xfer = err ? weft_xfer_take(chan, rts.handle, WEFT_AWAIT_CTS) : NULL;
	if (xfer)
		weft_xfer_done(xfer, err == -EAGAIN ? -EBADMSG : err);
	return 0;
}

static int command_start_send(struct weft_command *command)
{
	int err = command_may_send(command->chan, command->arg.buffer.len);
	struct weft_buf buf;

	if (err <= 0)
		return err ?: command_start_rndv(command);
	command_init_buf(&buf, command);
	err = command_send_eager(command->chan, &command->arg, &buf);
	weft_buf_release(&buf);
	if (!err)
		weft_command_end(command, 0);
	return err;
}

static int command_start_rma(struct weft_command *command)
{
	struct weft_rma_desc desc = {
		.key = command->arg.tag,
		.offset = command->arg.data,
		.len = command->arg.buffer.len,
		.op = command->op == WEFT_URING_PUT ? WEFT_RMA_PUT :
						      WEFT_RMA_GET,
	};
	struct weft_channel *chan = command->chan;
	struct weft_xfer *xfer;
	bool full;

	/* Only the holder of the submit_lock adds to the count. */
	spin_lock(&command->ctx->lock);
	full = chan->tx_queue->nr_rma_ops == WEFT_RMA_DEPTH;
	spin_unlock(&command->ctx->lock);
	if (full || !transport_has_room(chan))
		return -EAGAIN;
	xfer = command_create_xfer(command);
	if (IS_ERR(xfer))
		return PTR_ERR(xfer);
	xfer->is_rma = true;
	spin_lock(&command->ctx->lock);
	chan->tx_queue->nr_rma_ops++;
	spin_unlock(&command->ctx->lock);
	weft_chan_transport(chan)->rma(xfer, &desc);
	return 0;
}

static void commands_start(struct weft_tx_queue *tx_queue)
{
	struct weft_command *command, *next;
	int err;

	list_for_each_entry_safe(command, next, &tx_queue->waiting, waiting) {
		err = command->op == WEFT_URING_SEND ?
			      command_start_send(command) :
			      command_start_rma(command);
		if (err == -EAGAIN)
			return;
		list_del_init(&command->waiting);
		if (err)
			weft_command_end(command, err);
		cond_resched();
	}
}

static int command_wait_woken(wait_queue_entry_t *entry, unsigned int mode,
			      int sync, void *key)
{
	struct weft_command *command = container_of(entry, struct weft_command,
						    entry);

	weft_command_end(command, 0);
	/* The queue is about to be freed, an RCU grace period from now. */
	if (key_to_poll(key) & POLLFREE) {
		list_del_init(&entry->entry);
		/* Pairs with the acquire in command_wait_remove(). */
		smp_store_release(&command->queue, NULL);
	}
	return 0;
}

static void command_wait_add(struct file *file, wait_queue_head_t *queue,
			     poll_table *table)
{
	struct weft_command *command = container_of(table, struct weft_command,
						    table);

	/* There is one entry, so a file with several queues is refused. */
	if (command->entry.func) {
		weft_command_end(command, -EMEDIUMTYPE);
		return;
	}
	command->queue = queue;
	init_waitqueue_func_entry(&command->entry, command_wait_woken);
	add_wait_queue(queue, &command->entry);
}

static void command_wait_remove(struct weft_command *command)
{
	wait_queue_head_t *queue;

	rcu_read_lock();
	/* If this reads NULL, the wake-up has finished with the command. */
	queue = smp_load_acquire(&command->queue);
	if (queue)
		remove_wait_queue(queue, &command->entry);
	rcu_read_unlock();
}

/* Whatever this returns, weft_command_release() follows. */
int weft_command_prepare(struct weft_command *command, struct iov_iter *fixed)
{
	struct weft_channel *chan;

	INIT_LIST_HEAD(&command->waiting);
	if (command->op == WEFT_URING_WAIT) {
		command->file = fget(command->arg.data);
		if (!command->file)
			return -EBADF;
		/*
		 * A ring that waited for itself would never be freed.  Nothing
		 * exported tells a ring, but unlike epoll it can be mapped.
		 */
		return command->file->f_op->mmap ? -EMEDIUMTYPE : 0;
	}
	chan = command_find_chan(command->ctx, &command->arg);
	if (IS_ERR(chan))
		return PTR_ERR(chan);
	command->chan = chan;
	if (!fixed || !iov_iter_count(fixed))
		return 0;
	command->fixed = weft_import_pages(command->ctx->mem, fixed);
	return command->fixed ? 0 : -ENOMEM;
}

void weft_command_start(struct weft_command *command)
{
	if (command->chan) {
		command->chan->tx_queue->start_waiting = commands_start;
		list_add_tail(&command->waiting,
			      &command->chan->tx_queue->waiting);
		commands_start(command->chan->tx_queue);
		return;
	}
	init_poll_funcptr(&command->table, command_wait_add);
	if (vfs_poll(command->file, &command->table) & EPOLLIN)
		weft_command_end(command, 0);
}

/* Returns false if the command is already moving data. */
bool weft_command_cancel(struct weft_command *command)
{
	bool waiting = !list_empty(&command->waiting);

	if (command->chan && !waiting &&
	    !weft_xfer_disown(command->chan, command->id, &command->callback))
		return false;
	list_del_init(&command->waiting);
	weft_command_end(command, -ECANCELED);
	/* The commands behind this one may need no credit, or less. */
	if (waiting)
		weft_tx_queue_resume(command->chan);
	return true;
}

void weft_command_release(struct weft_command *command)
{
	command_wait_remove(command);
	if (command->file)
		fput(command->file);
	if (command->fixed)
		weft_import_end(command->fixed);
	if (command->chan)
		weft_chan_put(command->chan);
	kfree(command);
}
