/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The commands of /dev/weft for IORING_OP_URING_CMD, in a ring that has
 * IORING_SETUP_SQE128.  A completion's result is 0 or a negative errno, as in
 * weft.h, with these two more:
 *
 * ESTALE	 the entry was overwritten before the kernel read it
 * EALREADY	 the command to cancel is moving data, and will end by itself
 */
#ifndef _UAPI_WEFT_URING_H
#define _UAPI_WEFT_URING_H

#include "weft_ring.h"

enum weft_uring_op {
	/* Send @buffer with @tag, and with @data if @flags says so. */
	WEFT_URING_SEND = 1,
	/*
	 * Move @buffer to or from offset @data of the region whose key is @tag.
	 */
	WEFT_URING_PUT,
	WEFT_URING_GET,
	/*
	 * Wait until the descriptor @data may be readable.  Unlike
	 * IORING_OP_POLL_ADD, it gives 0 and WEFT_URING_CANCEL reaches it.
	 * A kind of file that can be mapped is refused with EMEDIUMTYPE.
	 */
	WEFT_URING_WAIT,
	/* Cancel the command of this ring and file whose user_data is @data. */
	WEFT_URING_CANCEL,
};

/**
 * struct weft_uring_cmd - the command area of an entry
 * @endpoint: the id of one of the context's endpoints
 * @peer: the id of one that it has connected to
 * @buffer: without segments; inside the fixed buffer, if the entry names one
 * @tag: depends on the operation
 * @data: depends on the operation
 * @flags: of a send, as in a record
 * @reserved: zero
 *
 * The commands for one peer start in the order in which they were issued.
 */
struct weft_uring_cmd {
	__u64 endpoint;
	__u64 peer;
	struct weft_buffer buffer;
	__u64 tag;
	__u64 data;
	__u32 flags;
	__u32 reserved;
};

#define WEFT_URING_OP_BITS 8

/*
 * An entry's cmd_op: the operation, under a checksum of the command.  Linux
 * 6.12 reads a linked entry's command only when its turn comes, and by then the
 * program may have used the entry again.
 */
static inline __u32 weft_uring_cmd_op(__u32 op,
				      const struct weft_uring_cmd *cmd)
{
	const __u64 words[] = { cmd->endpoint,	 cmd->peer, cmd->buffer.addr,
				cmd->buffer.len, cmd->tag,  cmd->data,
				cmd->flags };
	__u64 sum = 0;
	unsigned int i;

	for (i = 0; i < sizeof(words) / sizeof(words[0]); i++)
		sum = (sum ^ sum >> 32 ^ words[i]) * 0x9e3779b97f4a7c15ULL + 1;
	return (__u32)(sum >> 40) << WEFT_URING_OP_BITS | op;
}

#endif /* _UAPI_WEFT_URING_H */
