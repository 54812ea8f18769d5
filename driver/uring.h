/* SPDX-License-Identifier: GPL-2.0 */
/* The entry point for io_uring's commands. */
#ifndef WEFT_DRIVER_URING_H
#define WEFT_DRIVER_URING_H

struct io_uring_cmd;
struct weft_command;
struct weft_ctx;

#ifdef WEFT_HAVE_URING
#define WEFT_URING_NODE_FLAG WEFT_NODE_HAS_URING

void weft_uring_init(struct weft_ctx *ctx);
int weft_uring_cmd(struct io_uring_cmd *cmd, unsigned int issue_flags);
void weft_command_end(struct weft_command *command, int status);
#else
#define WEFT_URING_NODE_FLAG 0

static inline void weft_uring_init(struct weft_ctx *ctx)
{
}
#endif

#endif /* WEFT_DRIVER_URING_H */
