/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Messages that check themselves: each holds the pattern whose seed is its tag,
 * plus its immediate data if it has any.  Whatever goes wrong here, a hang
 * included, fails the process.
 */
#ifndef HARNESS_MESSAGE_H
#define HARNESS_MESSAGE_H

#include "pattern.h"
#include "peer.h"

/* One size that travels in a record, and one that stays with its sender. */
#define SMALL ((size_t)8)
#define LARGE (96 * KIB + 5)

struct weft_ep *open_ep(const struct weft_attr *attr);
/* Make @view stand for @other, an endpoint of this process, as @ep sees it. */
void view_ep(struct peer *view, struct weft_ep *ep, struct weft_ep *other);

/* With a null @ep, the node's. */
uint64_t counter(struct weft_ep *ep, const char *name);

/* The next completion, whatever its status. */
struct weft_completion await(struct weft_ep *ep);
/* The next completion, which must have @status. */
struct weft_completion await_status(struct weft_ep *ep, int status);
/* There is no completion now. */
void check_quiet(struct weft_ep *ep);
/* Peek until the message is there; @claim may be NULL. */
struct weft_completion await_peek(struct peer *peer, uint64_t tag,
				  struct weft_claim **claim);

/* Post an operation on a new buffer, which is also its context and result. */
void *post_send(struct peer *peer, size_t len, uint64_t tag);
void *post_recv(struct peer *peer, size_t len, uint64_t tag);
/* With flags and more fields; @msg's vector and context are filled in. */
void *post_sendmsg(struct peer *peer, size_t len, struct weft_msg msg,
		   uint32_t flags);
void *post_recvmsg(struct peer *peer, size_t len, struct weft_msg msg,
		   uint32_t flags);
/* A send with @number as its immediate data. */
void *post_numbered(struct peer *peer, size_t len, uint64_t tag,
		    uint64_t number);
/* A receive from any peer. */
void *post_recv_any(struct weft_ep *ep, size_t len, uint64_t tag);

/* Check a completion's status and the bytes received, and free its context. */
void settle(const struct weft_completion *done);
/* Await and settle @count completions, and return the last. */
struct weft_completion finish(struct weft_ep *ep, int count);

/* One whole message, when nothing else is pending. */
void send_one(struct peer *peer, size_t len, uint64_t tag);
void recv_one(struct peer *peer, size_t len, uint64_t tag);
/* The same with the caller's buffer, whose bytes are left to the caller. */
void send_from(struct peer *peer, const void *buf, size_t len, uint64_t tag);
void recv_into(struct peer *peer, void *buf, size_t len, uint64_t tag);

/* How a large send ends, whether at once or in its completion. */
int send_result(struct peer *peer);

/* On both sides: a small and a large message in each direction. */
void exchange(struct peer *peer);

#endif /* HARNESS_MESSAGE_H */
