/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Messages whose bytes the program packs or unpacks, a fragment at a time, as
 * for MPI's derived types.  weft keeps no buffer of the whole message.
 *
 * Any kind of send matches any kind of receive.  A long message that is packed
 * on either side moves only while both programs poll or wait.
 */
#ifndef WEFT_PACK_H
#define WEFT_PACK_H

#include <sys/types.h>
#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* pack() is offered at least this much room, or all that is left to pack. */
#define WEFT_PACK_MIN 1024

/**
 * struct weft_packer - the program's side of a message, until it completes
 * @pack: of a send: writes the next bytes of the message, and returns how many.
 *	That may be fewer than @max, but not 0
 * @unpack: of a receive: takes all of the next @len bytes, which may end within
 *	an element, and returns @len
 * @len: of the message, or the room of the receive
 *
 * Both are called with the queue locked, in whichever thread posts or polls,
 * and must not call weft.  A negative errno from either fails the operation.
 */
struct weft_packer {
	ssize_t (*pack)(struct weft_packer *packer, void *to, size_t max);
	ssize_t (*unpack)(struct weft_packer *packer, const void *from,
			  size_t len);
	size_t len;
};

/**
 * weft_send_packed() - start to send a message that @packer makes
 * @ep: the endpoint
 * @msg: the operation; its buffer is not used
 * @packer: makes the bytes
 * @flags: as for weft_sendmsg(), but for WEFT_INJECT, WEFT_NOWAIT and
 *	WEFT_PRIVATE
 *
 * Return: as weft_send().
 */
int weft_send_packed(struct weft_ep *ep, const struct weft_msg *msg,
		     struct weft_packer *packer, uint32_t flags);

/**
 * weft_recv_packed() - post a receive whose bytes go to @packer
 * @ep: the endpoint
 * @claim: the message, as for weft_recv_claim(); or NULL to match one
 * @msg: the operation; its buffer is not used
 * @packer: takes the bytes
 * @flags: as for weft_recvmsg() or weft_recv_claim(), but for WEFT_MULTI
 *
 * Return: as weft_recv().
 */
int weft_recv_packed(struct weft_ep *ep, struct weft_claim *claim,
		     const struct weft_msg *msg, struct weft_packer *packer,
		     uint32_t flags);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_PACK_H */
