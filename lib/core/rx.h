/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A receive context, and its endpoints. */
#ifndef WEFT_CORE_RX_H
#define WEFT_CORE_RX_H

#include "cq.h"
#include "peer.h"
#include "posted.h"
#include "unexpected.h"
#include "unexpected_quota.h"

struct weft_coll_hook;
struct weft_description;

/* In a context's deferred: work for its next progress. */
#define WEFT_RX_PEER_EVENTS (1U << 0)
#define WEFT_RX_RESOLVED (1U << 1)

/**
 * struct weft_rx_ops - what a context needs the kernel for
 * @unlist: takes a posted receive out of the match table
 * @recall_cts: has a receive's early CTS end soon
 * @store: copies up to WEFT_EAGER_MAX bytes into an import
 * @submit_rma: starts @desc on a channel with WEFT_CAP_RMA, with @len bytes of
 *	@op's buffer
 */
struct weft_rx_ops {
	void (*unlist)(struct weft_rx *rx, struct weft_op *op);
	void (*recall_cts)(struct weft_op *op);
	int (*store)(struct weft_rx *rx, void *to, const void *from,
		     size_t len);
	void (*submit_rma)(struct weft_chan *chan, struct weft_op *op,
			   const struct weft_rma_desc *desc, size_t len);
};

/**
 * struct weft_bulk_ops - sending on a channel with WEFT_CAP_BULK
 * @send: copies all of @op on its way, if it has the room.
 *	Returns how the send has ended, or WEFT_WANT_OFFER having done nothing
 * @send_fragment: sends the bytes of @op from @offset, as many as suit it and
 *	up to @env's length, which may be 0.  Returns how many, or EAGAIN
 */
struct weft_bulk_ops {
	int (*send)(struct weft_chan *chan, const struct weft_envelope *env,
		    struct weft_op *op);
	ssize_t (*send_fragment)(struct weft_chan *chan,
				 const struct weft_envelope *env,
				 struct weft_op *op, size_t offset);
};

/**
 * struct weft_rx - a receive context
 * @cq: its queue
 * @node: in the queue's list of contexts
 * @links: in the order in which they are asked to connect
 * @blocked: the backlogs that have sends queued or streams to send
 * @extended: it has a plug-in link, which the fast poll skips
 * @streams_due: a stream could go on, but has had its turn
 * @watches_peers: the program has called weft_watch_peers()
 * @deferred: WEFT_RX_*; needs no lock
 * @peers: the address table
 * @posted: receives that no message has matched
 * @unexpected: messages that no receive has matched
 * @quota: bounds the memory of @unexpected
 * @nr_handed_over: operations that its links hold
 * @eps: its endpoints
 * @coll_hook: NULL until the first group is joined
 * @counters: by enum weft_counter_id
 * @ops: set by the layer above
 * @bulk_ops: likewise
 * @watch_context: from weft_watch_peers()
 * @description: NULL until the program has described itself
 */
struct weft_rx {
	struct weft_cq *cq;
	struct list node;
	struct weft_link *links;
	struct list blocked;
	bool extended;
	bool streams_due;
	bool watches_peers;
	uint32_t deferred;
	struct weft_peers peers;
	struct weft_posted posted;
	struct weft_unexpected unexpected;
	struct weft_unexpected_quota quota;
	unsigned int nr_handed_over;
	struct list eps;
	struct weft_coll_hook *coll_hook;
	__u64 *counters;
	const struct weft_rx_ops *ops;
	const struct weft_bulk_ops *bulk_ops;
	void *watch_context;
	struct weft_description *description;
};

/**
 * struct weft_ep - an endpoint
 * @cq: its queue
 * @rx: its receive context
 * @node: in that
 * @users: its channels, and the operations that links hold for them
 * @addr: its address
 * @any_user: it has WEFT_ANY_USER
 */
struct weft_ep {
	struct weft_cq *cq;
	struct weft_rx *rx;
	struct list node;
	unsigned int users;
	struct weft_addr addr;
	bool any_user;
};

void weft_rx_init(struct weft_rx *rx, struct weft_cq *cq,
		  size_t unexpected_max);
void weft_rx_close_links(struct weft_rx *rx);
void weft_rx_cleanup(struct weft_rx *rx);
int weft_rx_attach(struct weft_rx *rx, struct weft_link *link, int fd);
struct weft_ep *weft_rx_find_ep(struct weft_rx *rx, uint64_t id);

static inline struct weft_rx *weft_rx_of(struct list *node)
{
	return container_of(node, struct weft_rx, node);
}

static inline struct weft_peer *weft_peer_at(struct weft_rx *rx,
					     weft_peer_t peer)
{
	struct weft_peers *peers = &rx->peers;

	if (unlikely(peer >= peers->count ||
		     peers->entries[peer].state == WEFT_PEER_FREE))
		return NULL;
	return &peers->entries[peer];
}

/* NULL too if there is no such peer. */
static inline struct weft_chan *weft_peer_chans(struct weft_rx *rx,
						weft_peer_t peer)
{
	return peer < rx->peers.count ? rx->peers.entries[peer].chans : NULL;
}

/* From any thread. */
static inline void weft_rx_defer(struct weft_rx *rx, uint32_t work)
{
	__atomic_fetch_or(&rx->deferred, work, __ATOMIC_SEQ_CST);
}

static inline void weft_rx_count(struct weft_rx *rx, enum weft_counter_id id,
				 uint64_t n)
{
	rx->counters[id] += n;
}

#endif /* WEFT_CORE_RX_H */
