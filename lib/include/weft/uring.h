/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * weft in an io_uring event loop.  The ring needs IORING_SETUP_SQE128.  Each
 * entry's result is 0, or a negative errno that weft_strerror() explains.
 *
 * An endpoint's entries for one peer start in order, and its sends match in
 * that order.  They have no order against what goes through the library's
 * calls.
 */
#ifndef WEFT_URING_H
#define WEFT_URING_H

#include <liburing.h>
#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/**
 * weft_uring_check() - say whether the kernel lets weft use io_uring
 * @ep: any endpoint
 *
 * Call it before making the ring, which an old kernel refuses with EINVAL.
 *
 * Return: 0; or EPROTONOSUPPORT, which the calls below then return as well.
 */
int weft_uring_check(struct weft_ep *ep);

/**
 * weft_uring_prep_send() - prepare an entry that sends a tagged message
 * @sqe: the entry
 * @ep: the endpoint
 * @peer: the receiver, which is connected now if need be
 * @buf: the bytes, which belong to weft until the entry completes
 * @len: how many
 * @tag: the tag
 *
 * Return: 0; or as weft_send(), and the entry then does nothing.
 */
int weft_uring_prep_send(struct io_uring_sqe *sqe, struct weft_ep *ep,
			 weft_peer_t peer, const void *buf, size_t len,
			 uint64_t tag);

/**
 * weft_uring_prep_put() - prepare an entry that writes to a peer's region
 * @sqe: the entry
 * @ep: the endpoint
 * @peer: the target
 * @buf: the bytes
 * @len: how many
 * @key: of the region
 * @offset: from its start
 *
 * Return: as weft_uring_prep_send().
 */
int weft_uring_prep_put(struct io_uring_sqe *sqe, struct weft_ep *ep,
			weft_peer_t peer, const void *buf, size_t len,
			uint64_t key, uint64_t offset);

/**
 * weft_uring_prep_get() - prepare an entry that reads from a peer's region
 * @sqe: the entry
 * @ep: the endpoint
 * @peer: the target
 * @buf: where the bytes go
 * @len: how many
 * @key: of the region
 * @offset: from its start
 *
 * Return: as weft_uring_prep_send().
 */
int weft_uring_prep_get(struct io_uring_sqe *sqe, struct weft_ep *ep,
			weft_peer_t peer, void *buf, size_t len, uint64_t key,
			uint64_t offset);

/**
 * weft_uring_prep_wait() - prepare an entry that completes when it is time to
 *	poll
 * @sqe: the entry
 * @ep: any endpoint of the completion queue
 *
 * The entry completes when weft_poll() has something to do, which need not
 * yield a completion.  Prepare it after the loop's other calls on the queue.
 *
 * Return: 0; or EPERM in a child of the process, and the entry does nothing.
 */
int weft_uring_prep_wait(struct io_uring_sqe *sqe, struct weft_ep *ep);

/**
 * weft_uring_prep_cancel() - prepare an entry that cancels another
 * @sqe: the entry
 * @ep: the endpoint of the other
 * @user_data: the other's
 *
 * The other completes with ECANCELED.  If it was a send that the peer has heard
 * of, the receive that takes it fails with EREMOTEIO.  This entry's result is
 * 0, ENOENT if there is no such entry, or EALREADY if its data is moving.
 */
void weft_uring_prep_cancel(struct io_uring_sqe *sqe, struct weft_ep *ep,
			    uint64_t user_data);

#pragma GCC visibility pop

/**
 * weft_uring_use_fixed() - say that a prepared entry's bytes are in a fixed
 *	buffer
 * @sqe: a send, put or get
 * @index: as given to io_uring_register_buffers()
 */
static inline void weft_uring_use_fixed(struct io_uring_sqe *sqe, int index)
{
	sqe->uring_cmd_flags |= IORING_URING_CMD_FIXED;
	sqe->buf_index = (__u16)index;
}

/**
 * weft_uring_link() - start a prepared entry only when another has succeeded
 * @first: the entry before it in the ring
 * @then: one of weft's
 *
 * This is IOSQE_IO_LINK, and has the kernel copy @then at once.  Linux 6.12
 * would otherwise read it when its turn comes, and give ESTALE if it had been
 * reused.
 */
static inline void weft_uring_link(struct io_uring_sqe *first,
				   struct io_uring_sqe *then)
{
	first->flags |= IOSQE_IO_LINK;
	then->flags |= IOSQE_ASYNC;
}

#ifdef __cplusplus
}
#endif

#endif /* WEFT_URING_H */
