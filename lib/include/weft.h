/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * weft: messages between processes, on one node or many.
 *
 * Calls return 0 or a count, or a negative errno that weft_strerror()
 * explains.  An operation that was accepted ends in exactly one completion,
 * and its buffer belongs to weft until then.
 */
#ifndef WEFT_H
#define WEFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEFT_VERSION "0.2.0"

/* The longest message that is copied at once, and so the longest inject. */
#define WEFT_INJECT_MAX 8192
#define WEFT_IOV_MAX 256
/* For each receive context. */
#define WEFT_PEERS_MAX (1U << 21)
/* For each completion queue: operations posted and not yet reaped. */
#define WEFT_OPS_MAX (1U << 26)
/* The range of attr.unexpected_max. */
#define WEFT_UNEXPECTED_CAP_MIN (256UL << 10)
#define WEFT_UNEXPECTED_CAP_MAX (2UL << 30)

struct weft_ep;
struct weft_claim;
struct weft_rail;

/**
 * struct weft_addr - an endpoint's address; whoever has it may send there
 * @bytes: opaque, and good on any node
 */
struct weft_addr {
	unsigned char bytes[64];
};

/* A small number that stands for an address, counted from 0. */
typedef uint32_t weft_peer_t;
#define WEFT_ANY_PEER ((weft_peer_t)-1)

/* Any thread may make any call, on all endpoints of the completion queue. */
#define WEFT_THREAD_SAFE (1U << 0)
/* weft_wait() polls and never sleeps. */
#define WEFT_BUSY_POLL (1U << 1)
/* Take messages from other user ids too. */
#define WEFT_ANY_USER (1U << 2)
/* The worker thread polls while there is work, to save system calls. */
#define WEFT_KERNEL_POLL (1U << 3)

/**
 * struct weft_attr - how to open an endpoint; zero is the default throughout
 * @flags: WEFT_THREAD_SAFE, WEFT_BUSY_POLL, WEFT_ANY_USER and WEFT_KERNEL_POLL
 * @spin_us: how long weft_wait() polls before it sleeps; by default 50
 * @unexpected_max: a hard cap on the bytes kept for messages that no receive
 *	has matched yet, from 256 KiB to 2 GiB.  One sender may fill a quarter,
 *	and a receive that waits behind it fails with ENOBUFS.  What is already
 *	on its way comes on top: from each sender, at most 192 KiB of records.
 *	By default there is no cap: senders are slowed, and no receive fails
 * @share_cq: use this endpoint's completion queue, and so its way of locking
 *	and waiting
 * @share_rx: use this endpoint's receive context, and so its peers, its
 *	@unexpected_max, its worker and its completion queue
 * @rail: from weft_rail_list(), to carry the endpoint's data to other nodes for
 *	as long as it works.  By default weft uses all the nearest rails
 * @reserved: zero
 */
struct weft_attr {
	uint32_t flags;
	uint32_t spin_us;
	size_t unexpected_max;
	struct weft_ep *share_cq;
	struct weft_ep *share_rx;
	const struct weft_rail *rail;
	uint64_t reserved[3];
};

/* Send, receive, peek: match apart from tagged messages, with no tag. */
#define WEFT_UNTAGGED (1U << 0)
/*
 * Send: for the peer's collective providers, and none of its program's
 * receives.
 */
#define WEFT_PRIVATE (1U << 1)
/* Send: hand msg->data to the receiver's completion. */
#define WEFT_DATA (1U << 2)
/* Send: the buffer is free on return.  For up to WEFT_INJECT_MAX bytes. */
#define WEFT_INJECT (1U << 3)
/* Send: complete only when the data is in the matching receive's buffer. */
#define WEFT_DELIVERY (1U << 4)
/* Send: fail with EAGAIN where the message would wait in the library. */
#define WEFT_NOWAIT (1U << 5)
/* Send: a send without this flag, or a poll, follows; save a system call. */
#define WEFT_MORE (1U << 6)
/* Send, receive: make a completion only for an error. */
#define WEFT_SILENT (1U << 7)
/* Receive: fill one buffer with many messages, each aligned to 8 bytes. */
#define WEFT_MULTI (1U << 8)
/* Send: start only when all earlier puts, gets and atomics to the peer end. */
#define WEFT_FENCE (1U << 9)
/* Send: compress a large message on its way to another node, if it shrinks. */
#define WEFT_COMPRESS (1U << 10)
/* Send: complete only when the message has reached the peer's node. */
#define WEFT_TRANSMIT (1U << 11)
/* Send: may complete once weft has copied it, as MPI's standard send may. */
#define WEFT_BUFFERED (1U << 12)
/* Receive: what the library copies, it stores by aligned words, in order. */
#define WEFT_ORDERED (1U << 13)
/* Completion: of a send. */
#define WEFT_SEND (1U << 16)
/* Completion: of a receive. */
#define WEFT_RECV (1U << 17)
/* Completion: no message; a WEFT_MULTI buffer is the program's again. */
#define WEFT_RELEASED (1U << 18)

/**
 * struct weft_msg - an operation in full; free again when the call returns
 * @iov: the buffer's segments
 * @iov_count: up to WEFT_IOV_MAX; 1 with WEFT_MULTI
 * @peer: where to send, or whom to receive from, or WEFT_ANY_PEER
 * @tag: the message's tag
 * @ignore: bits of @tag that a receive does not compare
 * @data: to send with WEFT_DATA
 * @context: comes back in the completion
 * @label: comes back too
 * @min_free: a WEFT_MULTI buffer is released once less than this is left
 */
struct weft_msg {
	const struct iovec *iov;
	uint32_t iov_count;
	weft_peer_t peer;
	uint64_t tag;
	uint64_t ignore;
	uint64_t data;
	void *context;
	uint32_t label;
	uint32_t min_free;
};

/**
 * struct weft_completion - how an operation ended
 * @context: the operation's
 * @buf: where a received message starts
 * @len: bytes received, or sent
 * @msg_len: the message's own length; more than @len if it was truncated
 * @tag: the message's
 * @data: the sender's, if @flags has WEFT_DATA
 * @peer: the other side.  A sender that was never added gets a number too
 * @label: the operation's
 * @flags: WEFT_SEND, WEFT_RECV or WEFT_RELEASED, with WEFT_UNTAGGED,
 *	WEFT_DATA and WEFT_MULTI where they apply
 * @status: 0 or a negative errno; EMSGSIZE for a truncated receive
 */
struct weft_completion {
	void *context;
	void *buf;
	size_t len;
	size_t msg_len;
	uint64_t tag;
	uint64_t data;
	weft_peer_t peer;
	uint32_t label;
	uint32_t flags;
	int32_t status;
};

/**
 * weft_open() - open an endpoint
 * @ep: gets the endpoint
 * @attr: or NULL for the defaults
 *
 * Return: 0; ENODEV without the module, EACCES without rights to /dev/weft,
 * EPROTO if library and module differ, ENOSPC past the user's limit, ENOSYS if
 * membarrier(2) is forbidden.
 */
int weft_open(struct weft_ep **ep, const struct weft_attr *attr);

/**
 * weft_make_thread_safe() - give an open endpoint WEFT_THREAD_SAFE
 * @ep: any endpoint of the completion queue
 *
 * Unless the queue is thread-safe already, no other thread may be using it.
 *
 * Return: 0, or EPERM after a fork.
 */
int weft_make_thread_safe(struct weft_ep *ep);

/**
 * weft_close() - close an endpoint
 * @ep: the endpoint, or NULL
 *
 * Sends that have completed still arrive.  Others are cancelled, and so are
 * posted receives if no other endpoint shares the receive context.  On return
 * weft no longer touches their buffers.
 */
void weft_close(struct weft_ep *ep);

/**
 * weft_address() - an endpoint's address, to hand to its peers
 * @ep: the endpoint
 *
 * Return: the address, which lasts as long as the endpoint.
 */
const struct weft_addr *weft_address(const struct weft_ep *ep);

/**
 * weft_peer_add() - give an address a number
 * @ep: the endpoint
 * @addr: from weft_address()
 * @peer: gets the number, the same one if the peer is known already
 *
 * This costs no system call.  The first send to the peer, or receive from it,
 * connects.
 *
 * Return: 0; EINVAL if it is no address, ENOSPC past WEFT_PEERS_MAX.
 */
int weft_peer_add(struct weft_ep *ep, const struct weft_addr *addr,
		  weft_peer_t *peer);

/**
 * weft_peer_remove() - disconnect from a peer and free its number
 * @ep: the endpoint
 * @peer: the peer
 *
 * Operations that wait for it are cancelled, and its unmatched messages are
 * dropped.  To the peer it is as if this side had closed.  Groups that it is a
 * member of fail with ECANCELED.
 *
 * Return: 0, or EINVAL if there is no such peer.
 */
int weft_peer_remove(struct weft_ep *ep, weft_peer_t peer);

/**
 * weft_peer_is_local() - is a peer on this node?
 * @ep: the endpoint
 * @peer: the peer
 *
 * This costs no system call, and does not connect.
 *
 * Return: the answer; false for a peer that was never added.
 */
bool weft_peer_is_local(struct weft_ep *ep, weft_peer_t peer);

/**
 * weft_send() - start to send a tagged message
 * @ep: the endpoint
 * @peer: the receiver
 * @buf: the bytes
 * @len: how many
 * @tag: the tag
 * @context: comes back in the completion
 *
 * Messages from one endpoint to another match in the order they were sent.
 *
 * Return: 0; EINVAL, EFAULT for a null buffer, ENOSPC past WEFT_OPS_MAX,
 * EDESTADDRREQ if the peer was never added, or why the peer is out of reach.
 */
int weft_send(struct weft_ep *ep, weft_peer_t peer, const void *buf, size_t len,
	      uint64_t tag, void *context);

/**
 * weft_inject() - send a small tagged message now, with no completion
 * @ep: the endpoint
 * @peer: the receiver
 * @buf: the bytes, free again on return
 * @len: up to WEFT_INJECT_MAX
 * @tag: the tag
 *
 * Return: as weft_send(); EMSGSIZE; or EAGAIN while the receiver has no room,
 * in which case call weft_poll() and try again.
 */
int weft_inject(struct weft_ep *ep, weft_peer_t peer, const void *buf,
		size_t len, uint64_t tag);

/**
 * weft_try_send() - send a tagged message now, with no completion
 * @ep: the endpoint
 * @peer: the receiver
 * @buf: the bytes, free again on return
 * @len: how many
 * @tag: the tag
 * @data: for the receiver's completion, as with WEFT_DATA
 *
 * This is the shortest way for a layer that has requests of its own.
 *
 * Return: 0; or EAGAIN if it did nothing, for whatever reason.  weft_sendmsg()
 * then sends the message, or says what is wrong.
 */
int weft_try_send(struct weft_ep *ep, weft_peer_t peer, const void *buf,
		  size_t len, uint64_t tag, uint64_t data);

/**
 * weft_sendmsg() - start to send a message, with every option
 * @ep: the endpoint
 * @msg: the operation
 * @flags: those marked "Send"
 *
 * Return: as weft_send() and weft_inject().
 */
int weft_sendmsg(struct weft_ep *ep, const struct weft_msg *msg,
		 uint32_t flags);

/**
 * weft_recv() - post a receive for a tagged message
 * @ep: the endpoint
 * @peer: the sender, or WEFT_ANY_PEER
 * @buf: where the bytes go
 * @len: its size
 * @tag: the tag
 * @context: comes back in the completion
 *
 * A message takes the oldest receive that it matches.  A receive from a named
 * peer completes with an error once that peer is gone and has left no match.
 *
 * Return: 0; EINVAL, EFAULT for a null buffer, ENOSPC past WEFT_OPS_MAX.
 */
int weft_recv(struct weft_ep *ep, weft_peer_t peer, void *buf, size_t len,
	      uint64_t tag, void *context);

/**
 * weft_try_recv() - receive a tagged message now, with no completion
 * @ep: the endpoint
 * @peer: the sender
 * @buf: where the bytes go
 * @len: its size
 * @tag: the tag
 *
 * This looks only at the next message from a local peer, while no receive is
 * posted, and makes no other progress.
 *
 * Return: the message's length; EAGAIN if nothing has come, so that trying
 * again for a moment may pay; or ENOMSG if only weft_recv() can serve.
 */
ssize_t weft_try_recv(struct weft_ep *ep, weft_peer_t peer, void *buf,
		      size_t len, uint64_t tag);

/**
 * weft_recvmsg() - post a receive, with every option
 * @ep: the endpoint
 * @msg: the operation
 * @flags: those marked "Receive"
 *
 * Return: as weft_recv().
 */
int weft_recvmsg(struct weft_ep *ep, const struct weft_msg *msg,
		 uint32_t flags);

/**
 * weft_copy_ordered() - copy as a receive with WEFT_ORDERED does
 * @to: where the bytes go
 * @from: the bytes
 * @len: how many
 *
 * Each aligned word of 8 bytes is stored whole, and whoever sees a store sees
 * those before it.  That suits a reader that polls for a flag behind the data.
 */
void weft_copy_ordered(void *to, const void *from, size_t len);

/**
 * weft_peek() - look for a message without receiving it
 * @ep: the endpoint
 * @msg: its peer, tag and ignore fields say what to look for
 * @flags: 0 or WEFT_UNTAGGED
 * @info: gets what the completion of a receive would hold
 * @claim: if not NULL, gets the message, which then matches nothing else and
 *	must go to weft_recv_claim() or weft_discard()
 *
 * Return: 0; ENOMSG if there is none yet; or the error that a receive for it
 * would get.
 */
int weft_peek(struct weft_ep *ep, const struct weft_msg *msg, uint32_t flags,
	      struct weft_completion *info, struct weft_claim **claim);

/**
 * weft_recv_claim() - receive a claimed message
 * @ep: the endpoint
 * @claim: from weft_peek(); used up on success
 * @msg: its buffer, context and label are used
 * @flags: 0 or WEFT_SILENT
 *
 * Return: as weft_recv().
 */
int weft_recv_claim(struct weft_ep *ep, struct weft_claim *claim,
		    const struct weft_msg *msg, uint32_t flags);

/**
 * weft_discard() - drop a claimed message; its send succeeds
 * @ep: the endpoint
 * @claim: from weft_peek(); used up on success
 *
 * Return: 0, or ENOSPC past WEFT_OPS_MAX.
 */
int weft_discard(struct weft_ep *ep, struct weft_claim *claim);

/**
 * weft_cancel() - withdraw a posted receive, or a weft_resolve_start()
 * @ep: the endpoint
 * @context: the operation's
 *
 * A large receive may have sent its CTS ahead to another node.  The call then
 * waits for that node's kernel to say whether a send has used it.
 *
 * Return: 0, and the operation completes with ECANCELED; or ENOENT if no
 * unmatched receive or unfinished search has that context.
 */
int weft_cancel(struct weft_ep *ep, void *context);

/**
 * weft_poll() - take completions, without waiting
 * @ep: any endpoint of the completion queue
 * @done: gets them, oldest first
 * @max: room in @done; with 0 the call only makes progress
 *
 * Return: how many it took.
 */
int weft_poll(struct weft_ep *ep, struct weft_completion *done, int max);

/**
 * weft_yield() - let others run, in a program that waits by polling
 * @ep: any endpoint of the completion queue, or NULL never to sleep
 *
 * This yields the processor.  If the thread starves a software RDMA device that
 * has a transfer for the queue, it sleeps instead, for at most a millisecond.
 *
 * Return: how many polls in a row should find nothing before the next call;
 * fewer than WEFT_YIELD_ALONE while other threads want the processor.
 */
unsigned int weft_yield(struct weft_ep *ep);
#define WEFT_YIELD_ALONE 512

/**
 * weft_wait() - take completions, waiting for the first
 * @ep: any endpoint of the completion queue
 * @done: gets them, oldest first
 * @max: room in @done, at least 1
 * @timeout_ms: how long to wait, or -1 for ever; signals do not cut it short
 *
 * Return: how many it took; 0 if the time ran out or weft_wake() was called.
 */
int weft_wait(struct weft_ep *ep, struct weft_completion *done, int max,
	      int timeout_ms);

/**
 * weft_wake() - end one weft_wait(), now or when it is next called
 * @ep: any endpoint of the completion queue
 *
 * Safe in any thread and in signal handlers.  It makes weft_fd() readable too.
 */
void weft_wake(struct weft_ep *ep);

/**
 * weft_fd() - a descriptor for poll(), select() or epoll
 * @ep: any endpoint of the completion queue
 *
 * Return: the descriptor, which belongs to the queue.  See weft_arm().
 */
int weft_fd(struct weft_ep *ep);

/**
 * weft_arm() - get ready to sleep on weft_fd()
 * @ep: any endpoint of the completion queue
 *
 * Return: 0, and the descriptor turns readable when weft_poll() has something
 * to do, which need not yield a completion; or EAGAIN if it has already.
 */
int weft_arm(struct weft_ep *ep);

/**
 * weft_progress_start() - have the queue's progress thread call a function
 * @ep: any endpoint of the completion queue
 * @fn: returns the most milliseconds until its next call, or -1 for no limit.
 *	If it sets its second argument to a descriptor, it is also called once
 *	that is readable
 * @arg: the first argument of @fn
 *
 * This lets a layer above weft poll while its program does not.  @fn is first
 * called at once, and then until the queue's last endpoint closes, which waits
 * for it.  It must not block for long, nor close that endpoint.  It uses the
 * queue as any other thread would: with WEFT_THREAD_SAFE, or under a lock that
 * all users take.
 *
 * Return: 0; EINVAL without @fn, EBUSY if the queue has one already, ENOSPC at
 * a limit on threads.
 */
int weft_progress_start(struct weft_ep *ep, int (*fn)(void *arg, int *fd),
			void *arg);

/**
 * weft_counter() - read a counter
 * @ep: for its receive context's count, or NULL for the whole node's
 * @name: such as "local.bytes_sent"
 * @value: gets the count
 *
 * Return: 0; ENOENT for an unknown name; or as weft_open().
 */
int weft_counter(struct weft_ep *ep, const char *name, uint64_t *value);

/**
 * weft_counter_name() - list the counters
 * @index: from 0
 *
 * Return: a name, or NULL after the last.
 */
const char *weft_counter_name(unsigned int index);

/**
 * weft_strerror() - say what an error means in weft, and what to do about it
 * @err: a call's result or a completion's status
 *
 * Return: a constant string.
 */
const char *weft_strerror(int err);

/**
 * weft_error_detail() - say more about this thread's last error
 *
 * Calls whose errors can have several causes, or depend on an amount, say in
 * their description that they set this.
 *
 * Return: a string that lasts until the thread's next such error.
 */
const char *weft_error_detail(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_H */
