/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rendezvous, which moves large messages, puts and gets:
 *
 *   sender: rndv_send.c, write.c               receiver: rndv_recv.c, cts.c
 *   weft_rdma_chan_send()     --- RTS -------> weft_rndv_recv_matched()
 *   weft_rndv_send_on_cts()   <-- CTS -------- cts_send()
 *   write_post_next()         --- writes ---->
 *   write_post_done()         -- WRITE_DONE -> weft_cts_on_write_done()
 *   weft_rndv_send_on_fin()   <-- FIN -------- weft_rndv_recv_finish()
 *
 * The RTS is a record: chan.c carries it, and the core or the library matches
 * it.  RTS and FIN go through the replay queue.  The three steps between are
 * taken for each fragment, all on one connection, which stripe.c chooses.  If
 * that breaks, the receiver sends the CTS again on another.  The first CTSs may
 * go ahead of the RTS; see early_recv.c and early_send.c.
 *
 * Whatever may fault or wait for a page is done by rndv_queue_work(), in the
 * context's worker.  It hands fragments to a connection, under that one's lock,
 * and gets them back on lists that need none.  The session's lock is taken for
 * each message, but for no fragment.
 */
#ifndef WEFT_RDMA_RNDV_QUEUE_H
#define WEFT_RDMA_RNDV_QUEUE_H

#include <linux/llist.h>

#include "../../core/counters.h"
#include "../../core/worker.h"
#include "../../core/xfer.h"
#include "../verbs/dma_seg.h"
#include "chan.h"

/**
 * struct weft_rndv_queue - one channel's transfers
 * @rchan: the channel, which it holds
 * @ref: one while the session lists it, and one while @work is queued
 * @rcu: frees it
 * @work: does all that can be done, and ends the queue when nothing is left
 * @returned: receive fragments that their connection has given back
 * @written: send fragments that the device has finished with
 * @mem: the address space that @waiter waits for.  This and the next five are
 *	private to @work
 * @waiter: queues @work when a window may be pinned again
 * @recvs: receives with bytes that are in no fragment yet
 * @stalled: @started, when the path last failed a fragment as too long
 * @waiting: receive fragments with no connection
 * @in_flight: receive fragments that a connection has, or has just returned
 * @lock: guards the rest
 * @unlisted: it was idle, and the session no longer lists it
 * @new_recvs: those that @work has yet to move to @recvs
 * @early_recvs: posted receives with early CTSs; only @work takes them out
 * @recalling: a RECALL of those has had no answer yet
 * @nr_recvs: all receives that are not done
 * @started: how many receives it has ever had
 * @sends: those that the peer may send a CTS for, by id.  A tree, since entries
 *	are added under a spinlock, and a faulty peer may repeat an id
 * @ended: finished sends that nothing uses any more
 * @nr_sends: all sends that are not done
 * @reqs: CTSs whose bytes have not all been pinned.  A connection takes its own
 *	away before it is freed
 * @early_reqs: early CTSs that wait for their send; likewise
 * @nr_early_reqs: how many
 * @serving: the CTS that @work is pinning for, unless it has been answered
 * @served_at: when @work last pinned for a CTS, or @reqs was empty; in jiffies
 * @deferring: @work has kept CTSs waiting too long, and has not pinned since
 * @deferrals: how often that has happened since a CTS was last served in full
 */
struct weft_rndv_queue {
	struct weft_rdma_chan *rchan;
	refcount_t ref;
	struct rcu_head rcu;
	struct weft_work work;
	struct llist_head returned;
	struct llist_head written;

	struct weft_mem *mem;
	struct weft_window_waiter waiter;
	struct list_head recvs;
	u64 stalled;
	struct list_head waiting;
	struct list_head in_flight;

	spinlock_t lock; /* guards the fields below */
	bool unlisted;
	struct list_head new_recvs;
	struct list_head early_recvs;
	bool recalling;
	unsigned int nr_recvs;
	u64 started;
	struct rb_root sends;
	struct list_head ended;
	unsigned int nr_sends;
	struct list_head reqs;
	struct list_head early_reqs;
	unsigned int nr_early_reqs;
	struct weft_cts_req *serving;
	unsigned long served_at;
	bool deferring;
	u8 deferrals;
};

/* With the session's lock. */
#define weft_for_each_rndv_queue(queue, number, session) \
	xa_for_each(&weft_chan_table(session)->rndv_queues, number, queue)

static inline struct weft_session *
weft_rndv_session(struct weft_rndv_queue *queue)
{
	return queue->rchan->session;
}

static inline void weft_rndv_count(struct weft_rndv_queue *queue,
				   enum weft_counter_id id, s64 n)
{
	weft_count(queue->rchan->chan.ep->ctx, id, n);
}

static inline kuid_t weft_rndv_uid(struct weft_rndv_queue *queue)
{
	return weft_ep_uid(queue->rchan->chan.ep);
}

static inline bool weft_rndv_failed(struct weft_rndv_queue *queue)
{
	return weft_chan_error(&queue->rchan->chan);
}

int weft_rndv_pin_seg(struct weft_rndv_queue *queue, struct weft_dma_seg *seg,
		      const struct weft_buf *buf, u64 offset, u32 len,
		      bool write);
void weft_rndv_count_seg(struct weft_rndv_queue *queue,
			 const struct weft_dma_seg *seg);

/* These return the queue with its lock held, or NULL.  Neither sleeps. */
struct weft_rndv_queue *weft_rndv_queue_find(struct weft_session *s,
					     u32 number);
struct weft_rndv_queue *weft_rndv_queue_open(struct weft_rdma_chan *rchan);

void weft_rndv_queue_unlock_and_run(
	struct weft_rndv_queue *queue,
	bool (*step)(struct weft_rndv_queue *queue));

/* For those two, since sparse cannot follow a lock that is only maybe held. */
static inline void weft_rndv_queue_unlock(struct weft_rndv_queue *queue)
{
	__acquire(&queue->lock);
	spin_unlock(&queue->lock);
}

/* Under any lock. */
void weft_rndv_queue_kick(struct weft_rndv_queue *queue);
void weft_rndv_queue_return(struct weft_rndv_queue *queue,
			    struct llist_node *frag, struct llist_head *list);

/* With the session's lock. */
void weft_rndv_queues_kick(struct weft_session *s);
bool weft_rndv_queues_exist(struct weft_session *s);

#endif /* WEFT_RDMA_RNDV_QUEUE_H */
