/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Services: finding an endpoint by its host and a name, and hearing of the
 * peers that come and go.
 *
 * Each user id has names of its own on each node, so no user can take or block
 * another's.  Between nodes a name is resolved in weft's own session, which
 * needs the cluster key.
 */
#ifndef WEFT_SERVICE_H
#define WEFT_SERVICE_H

#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Bytes in a name, without its final zero.  Any but zero may be used. */
#define WEFT_NAME_MAX 127
/* For each receive context: calls of weft_resolve_start() under way. */
#define WEFT_RESOLVES_MAX 4096

/* Completion: of weft_resolve_start(). */
#define WEFT_RESOLVED (1U << 27)
/* Completion: of no operation; see weft_watch_peers(). */
#define WEFT_PEER_CAME (1U << 28)
/* Completion: likewise. */
#define WEFT_PEER_GONE (1U << 29)

/* While nothing listens under the name, try again until the time-out. */
#define WEFT_SERVICE_WAIT (1U << 0)
/* The name is one of another user's, whose id is given. */
#define WEFT_SERVICE_OWNER (1U << 1)

/**
 * struct weft_service - what to resolve; free again when the call returns
 * @host: a host name or IP address of one of the node's RDMA ports.  For this
 *	node, any of its names or addresses, or NULL
 * @name: as given to weft_listen()
 * @flags: WEFT_SERVICE_*
 * @owner: with WEFT_SERVICE_OWNER, the user id that listens; else the caller's
 *	own is meant
 * @timeout_ms: 0 for 30 seconds, or -1 for ever.  It does not cut short the
 *	system's search for @host's addresses
 * @reserved: zero
 */
struct weft_service {
	const char *host;
	const char *name;
	uint32_t flags;
	uint32_t owner;
	int32_t timeout_ms;
	uint32_t reserved[5];
};

/**
 * weft_listen() - let an endpoint be found by a name
 * @ep: the endpoint, which may have one name at a time
 * @name: from 1 to WEFT_NAME_MAX bytes
 *
 * Any process of the same user id, on any node with the cluster key, can then
 * get the endpoint's address.  With WEFT_ANY_USER, so can all other users.  The
 * name is free again once the endpoint closes or its process ends.
 *
 * Return: 0; EINVAL for a bad name, EADDRINUSE if another endpoint of this user
 * has it on this node, EISCONN if @ep has a name already.
 */
int weft_listen(struct weft_ep *ep, const char *name);

/**
 * weft_unlisten() - give up an endpoint's name, if it has one
 * @ep: the endpoint
 *
 * Those that have resolved the name stay its peers.
 *
 * Return: 0, or EPERM after a fork.
 */
int weft_unlisten(struct weft_ep *ep);

/**
 * weft_resolve() - find a service, and become its peer
 * @ep: the endpoint; for another user's service it needs WEFT_ANY_USER
 * @service: what to find
 * @peer: gets the service's number, as from weft_peer_add()
 *
 * This also hands @ep's address to the service, ahead of any later message, so
 * the service can answer with no weft_peer_add().  The service's program need
 * not be running in weft meanwhile.  The call blocks, but not the queue's other
 * threads, and signals do not cut it short.
 *
 * Return: 0; EINVAL for a bad name, flag or time-out; ENXIO for no such host;
 * ESRCH for no such name; ECONNREFUSED if either side takes no other users;
 * ENOKEY or EKEYREJECTED for no cluster key or another one; EHOSTUNREACH if no
 * rail leads to the host; ETIMEDOUT if it does not answer; ECONNRESET if the
 * service ended just then.  Sets weft_error_detail().
 */
int weft_resolve(struct weft_ep *ep, const struct weft_service *service,
		 weft_peer_t *peer);

/**
 * weft_resolve_start() - weft_resolve(), without blocking
 * @ep: the endpoint
 * @service: what to find
 * @context: comes back in the completion
 *
 * The completion has WEFT_RESOLVED, and weft_resolve()'s result as its status.
 * Its peer is the service, or WEFT_ANY_PEER after an error.  weft_cancel() and
 * weft_close() end it at once, with ECANCELED.
 *
 * Return: 0; EINVAL; ECONNREFUSED if @ep lacks WEFT_ANY_USER and needs it;
 * ENOSPC past WEFT_RESOLVES_MAX, WEFT_OPS_MAX or a limit on threads.  Sets
 * weft_error_detail().
 */
int weft_resolve_start(struct weft_ep *ep, const struct weft_service *service,
		       void *context);

/**
 * weft_service_address() - find a service's address, with no endpoint
 * @service: what to find
 * @addr: gets the address, for weft_peer_add()
 *
 * The service does not hear of this.  The call blocks.
 *
 * Return: as weft_resolve() and weft_open().  Sets weft_error_detail().
 */
int weft_service_address(const struct weft_service *service,
			 struct weft_addr *addr);

/**
 * weft_watch_peers() - from now on, report the peers that come and go
 * @ep: any endpoint of the receive context
 * @context: comes back in each such completion; a later call replaces it
 *
 * A completion with WEFT_PEER_CAME says that a peer has connected which was not
 * added, or had gone.  It precedes those of the peer's messages.  If the peer
 * has resolved this side's name, it can be sent to from then on.
 *
 * One with WEFT_PEER_GONE says that a peer has closed, died or become
 * unreachable, and its status says which.  It follows the completions of the
 * receives that named the peer.  Messages that have arrived can still be
 * received.  The number stays in use until weft_peer_remove(), which drops any
 * of these completions that are still queued for the peer.
 *
 * To watch them, weft connects to the peers that have been added, and from now
 * on weft_peer_add() connects too.
 *
 * Return: 0, or EPERM after a fork.
 */
int weft_watch_peers(struct weft_ep *ep, void *context);

/**
 * weft_peer_address() - the address of a peer
 * @ep: the endpoint
 * @peer: one that was added or resolved, or that has resolved this side
 * @addr: gets the address
 *
 * Return: 0; EINVAL if there is no such peer, EDESTADDRREQ if it has only sent.
 */
int weft_peer_address(struct weft_ep *ep, weft_peer_t peer,
		      struct weft_addr *addr);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_SERVICE_H */
