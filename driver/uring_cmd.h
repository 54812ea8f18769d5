/* SPDX-License-Identifier: GPL-2.0 */
/* An io_uring command that could not end while it was issued. */
#ifndef WEFT_URING_CMD_H
#define WEFT_URING_CMD_H

#include <linux/poll.h>

#include "../uapi/weft_uring.h"
#include "core/xfer.h"

/**
 * struct weft_command - a command, until its completion is posted
 * @cmd: io_uring's part, which holds the file and so the context
 * @ctx: the context
 * @node: in the context's list of commands
 * @op: enum weft_uring_op
 * @arg: the kernel's copy of the entry's command
 * @ended: bit 0 is set by whoever ends it
 * @status: its result
 * @chan: held, for all but a wait
 * @waiting: in the channel's tx_queue, until it starts
 * @fixed: its part of a fixed buffer, or NULL
 * @id: of its transfer, once it has one
 * @callback: ends it with that transfer
 * @file: what a WEFT_URING_WAIT waits for; held
 * @queue: that file's wait queue, once @entry is in it
 * @entry: ends the command when @queue is woken
 * @table: through which the file names @queue
 *
 * The context's submit_lock guards it, but weft_command_end() needs no lock.
 */
struct weft_command {
	struct io_uring_cmd *cmd;
	struct weft_ctx *ctx;
	struct list_head node;
	u32 op;
	struct weft_uring_cmd arg;
	unsigned long ended;
	int status;

	struct weft_channel *chan;
	struct list_head waiting;
	struct weft_import *fixed;
	u32 id;
	struct weft_xfer_callback callback;

	struct file *file;
	wait_queue_head_t *queue;
	wait_queue_entry_t entry;
	poll_table table;
};

int weft_command_prepare(struct weft_command *command, struct iov_iter *fixed);
void weft_command_start(struct weft_command *command);
bool weft_command_cancel(struct weft_command *command);
void weft_command_release(struct weft_command *command);
int weft_command_send_now(struct weft_ctx *ctx,
			  const struct weft_uring_cmd *arg);

#endif /* WEFT_URING_CMD_H */
