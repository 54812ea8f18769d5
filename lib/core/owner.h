/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The owner's objects.  An endpoint belongs to one receive context, and that to
 * one completion queue, whose lock guards them all.  Each lives as long as
 * anything below it does.  weft stat --pending reads them from outside the
 * process, so it is built with this header.
 */
#ifndef WEFT_OWNER_H
#define WEFT_OWNER_H

#include <errno.h>
#include <pthread.h>
#include <weft/peer.h>

#include "device.h"
#include "lookahead.h"
#include "op.h"
#include "posted.h"
#include "prefetch.h"
#include "unexpected.h"

/* The flags of an operation that its envelope carries. */
#define WEFT_ENVELOPE_FLAGS (WEFT_SPACE_MASK | WEFT_RECORD_DATA)
_Static_assert(WEFT_UNTAGGED == WEFT_SPACE_UNTAGGED &&
		       WEFT_PRIVATE == WEFT_SPACE_PRIVATE &&
		       WEFT_DATA == WEFT_RECORD_DATA,
	       "an operation's flags go into records as they are");

/* How often to try again what waits for memory, or for the program. */
#define WEFT_RETRY_MS 20

struct weft_coll_hook;
struct weft_progress_thread;

enum weft_cq_mode {
	/* What a child finds, since fork() wipes the queue's page. */
	WEFT_CQ_FORKED,
	WEFT_CQ_PLAIN,
	WEFT_CQ_LOCKED,
};

/**
 * struct weft_cq - a completion queue
 * @mode: enum weft_cq_mode
 * @polls: counts calls that were served without progress
 * @doorbell_due: a send left the doorbell to a later call
 * @done: completed operations
 * @ops: all its operations
 * @contexts: its receive contexts
 * @spin_ns: how long to poll before sleeping
 * @timer_at: when @timer_fd fires or has fired, or 0 if it is not set
 * @epoll_fd: over the descriptors of all its links, and the next two
 * @event_fd: wakes sleepers
 * @timer_fd: bounds a sleep on weft_fd()
 * @woken: weft_wake() was called; needs no lock
 * @sleepers: threads asleep in weft_wait()
 * @armed: the program may be asleep on weft_fd()
 * @thread_safe: as asked for; @thread may put any queue in WEFT_CQ_LOCKED
 * @thread: NULL until it is needed
 * @lock: in WEFT_CQ_LOCKED
 */
struct weft_cq {
	uint32_t mode;
	uint16_t polls;
	bool doorbell_due;
	struct list done;
	struct weft_op_pool ops;
	struct list contexts;
	uint64_t spin_ns;
	uint64_t timer_at;
	int epoll_fd;
	int event_fd;
	int timer_fd;
	int woken;
	unsigned int sleepers;
	bool armed;
	bool thread_safe;
	struct weft_progress_thread *thread;
	pthread_mutex_t lock;
};

enum weft_peer_state {
	WEFT_PEER_FREE,
	/* It connected to this side, which has no address for it. */
	WEFT_PEER_UNKNOWN,
	/* A stranger that sent something, on a channel that has since ended. */
	WEFT_PEER_HEARD,
	WEFT_PEER_ADDED,
};

/**
 * struct weft_peer - an entry of the address table
 * @addr: of a peer that was not added, only the id
 * @chans: its channels, one for each endpoint that uses it
 * @next: in its hash chain, or the free list
 * @error: why its last channel ended, until it has another or is added again
 * @state: enum weft_peer_state
 */
struct weft_peer {
	struct weft_address addr;
	struct weft_chan *chans;
	weft_peer_t next;
	int16_t error;
	uint8_t state;
};

/**
 * struct weft_peers - the address table
 * @entries: by number; they move when the table grows
 * @buckets: by id; as many as there is room for entries
 * @count: entries ever used
 * @room: a power of two, or 0
 * @free: the first free entry
 */
struct weft_peers {
	struct weft_peer *entries;
	weft_peer_t *buckets;
	uint32_t count;
	uint32_t room;
	weft_peer_t free;
};

/**
 * struct weft_chan_backlog - what a channel needs only while it has work in hand
 * @chan: the channel
 * @queued: sends that wait for room
 * @unconfirmed: sends that wait for the peer to accept the channel
 * @blocked: in its context's list while it has a backlog
 * @throttled: in its context's list while its sender is under pressure
 * @rmas: one-sided operations under way
 * @nr_rmas: how many
 */
struct weft_chan_backlog {
	struct weft_chan *chan;
	struct list queued;
	struct list unconfirmed;
	struct list blocked;
	struct list throttled;
	struct list rmas;
	unsigned int nr_rmas;
};

/**
 * struct weft_unexpected_quota - the memory that unexpected messages hold
 * @held: bytes
 * @max: the quota
 * @throttled: the strains of senders under pressure
 * @nr_held: those under WEFT_PRESSURE_HOLD
 * @nr_stuck: channels whose next message cannot be taken
 * @nr_waiters: those two counts, and the messages whose data is deferred
 * @peeked: the source that a peek asks for, while @peeking
 * @deadline: when the waiters have stood still for too long; 0 if not yet set
 * @expired: it has passed, and they have not moved since
 * @hard: @max is the program's own, and never grows
 * @peeking: a peek is making progress, having found no message
 * @was_refused: since the last deadline, a peek or a send was to be tried again
 * @waits_unseen: the program has used regions or io_uring, so it may wait for
 *	what the library knows nothing of; needs no lock
 */
struct weft_unexpected_quota {
	size_t held;
	size_t max;
	struct list throttled;
	unsigned int nr_held;
	unsigned int nr_stuck;
	unsigned int nr_waiters;
	weft_peer_t peeked;
	uint64_t deadline;
	bool expired;
	bool hard;
	bool peeking;
	bool was_refused;
	bool waits_unseen;
};

/**
 * struct weft_rx - a receive context
 * @cq: its queue
 * @node: in that
 * @links: in the order in which they are asked to connect
 * @blocked: the strains of channels with a backlog
 * @nr_written: entries of @written
 * @peers: see there
 * @dev: see there
 * @posted: see there
 * @unexpected: see there
 * @quota: see there
 * @nr_handed_over: operations that its links hold
 * @eps: its endpoints
 * @written: peers' puts that wait for an operation to report them
 * @coll_hook: or NULL
 * @ahead: see there
 */
struct weft_rx {
	struct weft_cq *cq;
	struct list node;
	struct weft_link *links;
	struct list blocked;
	uint32_t nr_written;
	struct weft_peers peers;
	struct weft_device dev;
	struct weft_posted posted;
	struct weft_unexpected unexpected;
	struct weft_unexpected_quota quota;
	unsigned int nr_handed_over;
	struct list eps;
	struct list written;
	struct weft_coll_hook *coll_hook;
	struct weft_lookahead ahead;
};

/**
 * struct weft_ep - an endpoint
 * @cq: its queue
 * @rx: its receive context
 * @node: in that
 * @users: its channels, and the operations that links hold for them
 * @addr: its address
 */
struct weft_ep {
	struct weft_cq *cq;
	struct weft_rx *rx;
	struct list node;
	unsigned int users;
	struct weft_addr addr;
};

static inline struct weft_rx *weft_rx_of(struct list *node)
{
	return container_of(node, struct weft_rx, node);
}

/* cq.c */
int weft_cq_create(const struct weft_attr *attr, struct weft_cq **cq);
void weft_cq_destroy(struct weft_cq *cq);
int weft_cq_watch(struct weft_cq *cq, int fd);
int weft_cq_lock(struct weft_cq *cq);
void weft_cq_unlock(struct weft_cq *cq);
void weft_cq_unlock_and_wake(struct weft_cq *cq);

/* Every public call starts and ends with these. */
static inline int weft_cq_enter(struct weft_cq *cq)
{
	return likely(cq->mode == WEFT_CQ_PLAIN) ? 0 : weft_cq_lock(cq);
}

static inline void weft_cq_leave(struct weft_cq *cq)
{
	if (unlikely(cq->mode != WEFT_CQ_PLAIN))
		weft_cq_unlock(cq);
}

/* Can an operation be had with no lock and no allocation? */
static inline bool weft_cq_is_ready(const struct weft_cq *cq)
{
	return cq->mode == WEFT_CQ_PLAIN && cq->ops.free;
}

/* And whatever matches, or looks at posted receives, lies between these. */
static inline void weft_rx_enter(struct weft_rx *rx)
{
	if (unlikely(rx->ahead.kernel_may_match))
		weft_lookahead_take(rx);
}

static inline void weft_rx_leave(struct weft_rx *rx)
{
	if (unlikely(rx->posted.nr_large))
		weft_lookahead_give(rx);
	weft_device_flush(&rx->dev);
}

/* Would weft_rx_progress() do no more than poll the shm link? */
static inline bool weft_rx_is_quiet(const struct weft_rx *rx)
{
	return !rx->ahead.kernel_may_match && !rx->quota.nr_waiters &&
	       !rx->nr_written && list_empty(&rx->blocked) &&
	       weft_device_is_quiet(&rx->dev) &&
	       rx->links == &rx->dev.links[WEFT_LINK_LOCAL]->link;
}

/* rx.c */
int weft_rx_create(struct weft_cq *cq, const struct weft_attr *attr,
		   struct weft_rx **rx);
void weft_rx_destroy(struct weft_rx *rx);
int weft_rx_attach(struct weft_rx *rx, struct weft_link *link, int fd);
void weft_rx_progress(struct weft_rx *rx);
void weft_rx_wait_briefly(struct weft_rx *rx);
int weft_rx_arm(struct weft_rx *rx);
struct weft_ep *weft_rx_find_ep(struct weft_rx *rx, uint64_t id);

/* peer.c */
int weft_peer_intern(struct weft_peers *peers, uint64_t id, weft_peer_t *peer);
int weft_peer_insert(struct weft_peers *peers, const struct weft_addr *addr,
		     weft_peer_t *peer);
void weft_peer_forget(struct weft_peers *peers, weft_peer_t peer);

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

/* chan.c */
int weft_chan_connect(struct weft_ep *ep, weft_peer_t peer,
		      struct weft_chan **chan);
int weft_chan_watch(struct weft_ep *ep, weft_peer_t peer);
void weft_chan_abort(struct weft_chan *chan, int error);
struct weft_chan_backlog *weft_chan_backlog_get(struct weft_chan *chan);
void weft_chan_backlog_trim(struct weft_chan *chan);

/* The channel to send on, made if need be. */
static inline int weft_chan_to(struct weft_ep *ep, weft_peer_t peer,
			       struct weft_chan **chan)
{
	struct weft_peers *peers = &ep->rx->peers;

	if (unlikely(peer >= peers->count))
		return -EINVAL;
	for (*chan = peers->entries[peer].chans; *chan; *chan = (*chan)->next)
		if (likely((*chan)->ep == ep && (*chan)->may_send))
			return 0;
	return weft_chan_connect(ep, peer, chan);
}

/* Ring the doorbell for what was just posted, unless more is to come. */
static inline void weft_send_doorbell(struct weft_ep *ep, uint32_t flags,
				      int err)
{
	if (flags & WEFT_MORE && !err)
		ep->cq->doorbell_due = true;
	else
		weft_device_flush(&ep->rx->dev);
}

/* rma.c */
int weft_rma_reserve(struct weft_chan *chan);
void weft_rma_flush(struct weft_chan *chan, struct weft_op *op);
int weft_rma_start(struct weft_chan *chan, struct weft_op *op);
void weft_rma_end(struct weft_op *op);
void weft_rma_orphan(struct weft_chan *chan);

/* written.c */
bool weft_written_take(struct weft_rx *rx, const struct weft_event *event);
void weft_written_retry(struct weft_rx *rx);
void weft_written_destroy(struct weft_rx *rx);

/* send.c */
int weft_send_op(struct weft_chan *chan, struct weft_op *op,
		 const struct iovec *iov, uint32_t iov_count);
void weft_send_backlogs(struct weft_rx *rx);
void weft_send_fail(struct weft_chan *chan, int error);

/* recv.c */
int weft_recv_post(struct weft_ep *ep, const struct weft_msg *msg,
		   uint32_t flags);
int weft_recv_cancel(struct weft_rx *rx, void *context);

/* match.c */
void weft_match_logged(struct weft_op *op, struct weft_chan *chan,
		       const struct weft_arrival *arrival, bool started);
void weft_match_queued(struct weft_cq *cq, struct weft_op *op,
		       const struct weft_unexpected_msg *msg);
void weft_match_store(struct weft_cq *cq, struct weft_op *op,
		      const void *bytes);
void weft_match_fill_multi(struct weft_rx *rx, struct weft_op *multi);
void weft_match_withdraw(struct weft_rx *rx, struct weft_op *op, int error);
void weft_match_fail_peer(struct weft_rx *rx, weft_peer_t peer, int error);

/* flood.c */
void weft_quota_init(struct weft_unexpected_quota *quota, size_t hard_cap);
void weft_quota_count_waiter(struct weft_unexpected_quota *quota, bool waits);
void weft_quota_expect(struct weft_rx *rx, weft_peer_t peer);
bool weft_quota_holds(struct weft_chan *chan);
bool weft_quota_has_room(const struct weft_chan *chan);
bool weft_quota_can_charge(const struct weft_chan *chan);
void weft_quota_charge(struct weft_rx *rx, struct weft_chan *chan, long bytes);
void weft_quota_set_stuck(struct weft_chan *chan, bool stuck);
void weft_quota_forget(struct weft_chan *chan);
bool weft_quota_blocks(struct weft_rx *rx, weft_peer_t peer);
void weft_quota_check(struct weft_rx *rx);
int weft_quota_timeout(const struct weft_unexpected_quota *quota);

#endif /* WEFT_OWNER_H */
