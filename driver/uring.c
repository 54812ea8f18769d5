// SPDX-License-Identifier: GPL-2.0
/* Taking commands from io_uring, and giving it their results. */
#include <linux/slab.h>

#include "compat.h"
#include "core/context.h"
#include "core/counters.h"
#include "core/node.h"
#include "uring.h"
#include "uring_cmd.h"

#define ORPHAN_CHECK (2 * HZ)

static struct weft_command **command_of(struct io_uring_cmd *cmd)
{
	return (struct weft_command **)cmd->pdu;
}

static void command_complete(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
	struct weft_command *command = *command_of(cmd);
	struct weft_ctx *ctx = command->ctx;
	int status = command->status;

	mutex_lock(&ctx->submit_lock);
	list_del(&command->node);
	mutex_unlock(&ctx->submit_lock);
	weft_command_release(command);
	weft_uring_done(cmd, status, issue_flags);
}

WEFT_URING_TASK_WORK(command_complete_in_task, command_complete)

/* Later calls for the command do nothing.  Safe in any context. */
void weft_command_end(struct weft_command *command, int status)
{
	if (test_and_set_bit(0, &command->ended))
		return;
	command->status = status;
	io_uring_cmd_complete_in_task(command->cmd, command_complete_in_task);
}

static void uring_watch_orphans(struct weft_ctx *ctx)
{
	if (WEFT_URING_CANCELS || list_empty(&ctx->commands))
		return;
	refcount_inc(&ctx->ref);
	if (!queue_delayed_work(weft_wq, &ctx->orphan_work,
				round_jiffies_relative(ORPHAN_CHECK)))
		weft_ctx_put(ctx);
}

static void uring_cancel_orphans(struct work_struct *work)
{
	struct weft_ctx *ctx = container_of(work, struct weft_ctx,
					    orphan_work.work);
	struct weft_command *command;

	mutex_lock(&ctx->submit_lock);
	list_for_each_entry(command, &ctx->commands, node)
		if (weft_uring_is_orphan(command->cmd))
			weft_command_cancel(command);
	uring_watch_orphans(ctx);
	mutex_unlock(&ctx->submit_lock);
	weft_ctx_put(ctx);
}

void weft_uring_init(struct weft_ctx *ctx)
{
	INIT_LIST_HEAD(&ctx->commands);
	INIT_DELAYED_WORK(&ctx->orphan_work, uring_cancel_orphans);
}

static int uring_cancel(struct weft_ctx *ctx, struct io_uring_cmd *cmd,
			u64 user_data)
{
	struct weft_command *command;
	struct io_kiocb *req;

	list_for_each_entry(command, &ctx->commands, node) {
		req = cmd_to_io_kiocb(command->cmd);
		if (req->ctx == cmd_to_io_kiocb(cmd)->ctx &&
		    req->cqe.user_data == user_data &&
		    !READ_ONCE(command->ended))
			return weft_command_cancel(command) ? 0 : -EALREADY;
	}
	return -ENOENT;
}

static struct weft_command *command_create(struct weft_ctx *ctx,
					   struct io_uring_cmd *cmd, u32 op,
					   const struct weft_uring_cmd *arg,
					   unsigned int issue_flags)
{
	bool fixed = cmd->flags & IORING_URING_CMD_FIXED;
	struct weft_command *command;
	struct iov_iter iter;
	int err = 0;

	if (fixed)
		err = weft_uring_import(cmd, arg->buffer.addr, arg->buffer.len,
					&iter, issue_flags);
	if (err)
		return ERR_PTR(err);
	command = kzalloc(sizeof(*command), GFP_KERNEL_ACCOUNT);
	if (!command)
		return ERR_PTR(-ENOMEM);
	command->cmd = cmd;
	command->ctx = ctx;
	command->op = op;
	command->arg = *arg;
	err = weft_command_prepare(command, fixed ? &iter : NULL);
	if (!err)
		return command;
	weft_command_release(command);
	return ERR_PTR(err);
}

static bool command_is_valid(u32 op, const struct weft_uring_cmd *arg)
{
	if (op < WEFT_URING_SEND || op > WEFT_URING_CANCEL || arg->reserved ||
	    arg->buffer.segments || arg->buffer.reserved ||
	    arg->buffer.len > S64_MAX)
		return false;
	if (op != WEFT_URING_SEND)
		return !arg->flags;
	return !(arg->flags & ~(WEFT_SPACE_UNTAGGED | WEFT_RECORD_DATA));
}

static int command_issue(struct weft_ctx *ctx, struct io_uring_cmd *cmd, u32 op,
			 const struct weft_uring_cmd *arg,
			 unsigned int issue_flags)
{
	struct weft_command *command = NULL;
	int err = -EAGAIN;

	if (mutex_lock_killable(&ctx->submit_lock))
		return -EINTR;
	if (op == WEFT_URING_CANCEL)
		err = uring_cancel(ctx, cmd, arg->data);
	else if (op == WEFT_URING_SEND &&
		 !(cmd->flags & IORING_URING_CMD_FIXED))
		err = weft_command_send_now(ctx, arg);
	if (err == -EAGAIN)
		command = command_create(ctx, cmd, op, arg, issue_flags);
	mutex_unlock(&ctx->submit_lock);
	if (IS_ERR_OR_NULL(command))
		return command ? PTR_ERR(command) : err;

	/* This may take the ring's lock, which comes before ours. */
	*command_of(cmd) = command;
	io_uring_cmd_mark_cancelable(cmd, issue_flags);
	mutex_lock(&ctx->submit_lock);
	list_add_tail(&command->node, &ctx->commands);
	weft_command_start(command);
	uring_watch_orphans(ctx);
	mutex_unlock(&ctx->submit_lock);
	return -EIOCBQUEUED;
}

/* The ring or task is ending.  io_uring repeats this until the command ends. */
static int command_abandon(struct weft_command *command)
{
	mutex_lock(&command->ctx->submit_lock);
	if (command->node.next)
		weft_command_cancel(command);
	mutex_unlock(&command->ctx->submit_lock);
	return 0;
}

int weft_uring_cmd(struct io_uring_cmd *cmd, unsigned int issue_flags)
{
	u32 op = cmd->cmd_op & (BIT(WEFT_URING_OP_BITS) - 1);
	struct weft_uring_cmd arg;
	struct weft_ctx *ctx;

	if (issue_flags & IO_URING_F_CANCEL)
		return command_abandon(*command_of(cmd));
	ctx = weft_ctx_of(cmd->file);
	if (IS_ERR(ctx))
		return PTR_ERR(ctx);
	if (!(issue_flags & IO_URING_F_SQE128))
		return -EINVAL;
	memcpy(&arg, weft_uring_payload(cmd), sizeof(arg));
	/* User space can rewrite the entry, so read only the copy. */
	barrier();
	if (cmd->cmd_op != weft_uring_cmd_op(op, &arg))
		return -ESTALE;
	if (!command_is_valid(op, &arg))
		return -EINVAL;
	weft_count(ctx, WEFT_C_URING_OPERATIONS, 1);
	weft_mem_update_limit(ctx->mem);
	return command_issue(ctx, cmd, op, &arg, issue_flags);
}
