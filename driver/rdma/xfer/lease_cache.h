/* SPDX-License-Identifier: GPL-2.0 */
/* The initiator's side of leases: those that a channel has, and wants. */
#ifndef WEFT_RDMA_LEASE_CACHE_H
#define WEFT_RDMA_LEASE_CACHE_H

#include "../../core/worker.h"
#include "../../mem/window.h"
#include "lease.h"

#define WEFT_LEASE_DEMANDS 8

/**
 * struct weft_lease - a part of a peer's region that the device may reach
 * @by_place: in the lessee's tree, until it is dropped
 * @node: in the lessee's list of dropped ones after that; empty before
 * @key: the region's
 * @offset: in the region
 * @len: in bytes
 * @id: its name in frames
 * @iova: of its first byte
 * @rkey: the device's key
 * @rights: a bit for each enum weft_rma_op
 * @users: fragments that have been posted and not reaped
 * @used_at: in jiffies
 * @counts: operations that have succeeded with it, by enum weft_rma_op
 * @return_frame: room for its LEASE_RETURN, until that is sent
 */
struct weft_lease {
	struct rb_node by_place;
	struct list_head node;
	u64 key;
	u64 offset;
	u32 len;
	u32 id;
	u64 iova;
	u32 rkey;
	u8 rights;
	unsigned int users;
	unsigned long used_at;
	u64 counts[WEFT_NR_RMA_OPS];
	struct weft_tx_frame *return_frame;
};

/**
 * struct weft_lease_demand - how often a region has been used with no lease
 * @key: the region's
 * @misses: operations; a refusal takes it far below 0
 */
struct weft_lease_demand {
	u64 key;
	int misses;
};

/**
 * struct weft_lease_io - a channel's leased operations
 * @work: posts and reaps them, in the context's worker; holds the channel
 * @waiter: queues @work when a window may be pinned again
 * @mutex: admits one of the job's threads at a time, and guards the next three
 * @waits: @waiter may be queued
 * @bytes: in @frags
 * @nr_puts: that have been posted in full on the connection
 * @done: the send queue's position after the last fragment that completed;
 *	written with no lock
 * @posted: the same of the last that was posted.  This and the rest are under
 *	the lessee's lock
 * @nr_ops: operations that have not ended
 * @unposted: those with bytes that are in no fragment yet
 * @frags: posted and not reaped, oldest first; changed under both locks
 * @ended: LEASE_END has come for the connection
 * @puts_landed: as that said
 */
struct weft_lease_io {
	struct weft_work work;
	struct weft_window_waiter waiter;
	struct mutex mutex; /* see above */
	bool waits;
	u32 bytes;
	u64 nr_puts;
	u32 done;
	u32 posted;
	unsigned int nr_ops;
	struct list_head unposted;
	struct list_head frags;
	bool ended;
	u64 puts_landed;
};

/**
 * struct weft_lessee - a channel's leases; made for its first put or get
 * @rchan: the channel, which frees it
 * @numa_node: where the program ran then
 * @work: dials, asks, and returns leases; no job's thread runs it
 * @lock: guards the rest
 * @conn: the lease connection, which holds the channel, until it is released.
 *	No other is dialed while an operation or @asked is left of this one
 * @conn_name: of the last on which a lease was asked for
 * @dialed_at: when the last was dialed, in jiffies
 * @dial_at: no other is dialed before this, in jiffies
 * @failures: connections in a row that did not last
 * @used_at: when the connection was dialed or last used, in jiffies
 * @seen_done: how many of its requests had completed at the last check
 * @moved_at: when that last changed, or none was in flight; in jiffies
 * @word_iova: of the target's sequence word
 * @word_rkey: its key
 * @leases: by key and offset
 * @nr_leases: in @leases
 * @dropped: those that are to be returned, once they have no users
 * @asked: the one that awaits LEASE_GRANT, or NULL
 * @last_id: of a lease
 * @wanted: the bytes that the last operation lacked, if its length is not 0
 * @demands: the counts of the last regions that were used
 * @next_demand: the one to replace next
 * @io: the operations
 */
struct weft_lessee {
	struct weft_rdma_chan *rchan;
	int numa_node;
	struct delayed_work work;
	spinlock_t lock; /* guards the fields below */
	struct weft_conn *conn;
	u64 conn_name;
	unsigned long dialed_at;
	unsigned long dial_at;
	u8 failures;
	unsigned long used_at;
	u32 seen_done;
	unsigned long moved_at;
	u64 word_iova;
	u32 word_rkey;
	struct rb_root leases;
	unsigned int nr_leases;
	struct list_head dropped;
	struct weft_lease *asked;
	u32 last_id;
	struct weft_rma_desc wanted;
	struct weft_lease_demand demands[WEFT_LEASE_DEMANDS];
	u8 next_demand;
	struct weft_lease_io io;
};

static inline struct weft_lessee *weft_lessee_of(struct weft_rdma_chan *rchan)
{
	/* Pairs with the exchange in weft_lessee_get(). */
	return smp_load_acquire(&rchan->lessee);
}

/* With its lock. */
static inline bool weft_lessee_is_connected(const struct weft_lessee *lessee)
{
	return lessee->conn && weft_conn_usable(lessee->conn) &&
	       !weft_chan_error(&lessee->rchan->chan);
}

static inline void weft_lessee_kick(struct weft_lessee *lessee)
{
	weft_lease_schedule(lessee->rchan, weft_wq, &lessee->work, true);
}

struct weft_lessee *weft_lessee_get(struct weft_rdma_chan *rchan);
bool weft_lessee_admit(struct weft_lessee *lessee,
		       const struct weft_rma_desc *desc);
int weft_lessee_on_grant(struct weft_lessee *lessee,
			 const struct weft_frame *frame);
void weft_lessee_on_recall(struct weft_lessee *lessee,
			   const struct weft_frame *frame);
void weft_lessee_on_end(struct weft_lessee *lessee,
			const struct weft_frame *frame);
void weft_lessee_release_conn(struct weft_lessee *lessee);
void weft_lessee_shut(struct weft_lessee *lessee);
void weft_lessee_free(struct weft_lessee *lessee);

/* With its lock. */
struct weft_lease *weft_lease_find(struct weft_lessee *lessee, u64 key,
				   u64 offset);
void weft_lease_put(struct weft_lessee *lessee, struct weft_lease *lease);

#endif /* WEFT_RDMA_LEASE_CACHE_H */
