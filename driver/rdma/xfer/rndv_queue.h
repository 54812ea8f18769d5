/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rendezvous, which moves large messages, puts and gets:
 *
 *   sender, rndv_send.c                        receiver, rndv_recv.c and cts.c
 *   weft_rdma_chan_send()     --- RTS -------> weft_rndv_recv_matched()
 *   weft_rndv_send_on_cts()   <-- CTS -------- cts_send()
 *   send_frag_post_write()    --- writes ---->
 *   cts_req_post_write_done() -- WRITE_DONE -> weft_cts_on_write_done()
 *   weft_rndv_send_on_fin()   <-- FIN -------- weft_rndv_recv_finish()
 *
 * The RTS is a record: chan.c carries it, and the core or the library matches
 * it.  RTS and FIN go through the replay queue.  The three steps between are
 * taken for each fragment, all on one connection, which stripe.c chooses.  If
 * that breaks, the receiver sends the CTS again on another.
 *
 * Whatever may fault or wait for a page is done by rndv_queue_work(), in the
 * context's worker.  cq_work() only hands things to it.
 */
#ifndef WEFT_RDMA_RNDV_QUEUE_H
#define WEFT_RDMA_RNDV_QUEUE_H

#include "../../core/counters.h"
#include "../../core/worker.h"
#include "../../core/xfer.h"
#include "../verbs/dma_seg.h"
#include "chan.h"

/**
 * struct weft_rndv_queue - one channel's transfers; under the session's lock
 * @rchan: the channel, which it holds
 * @node: in the session's list
 * @ref: one while the channel points to it, and one while @work is queued
 * @work: does all that can be done, and frees the queue when nothing is left
 * @mem: the address space that @waiter waits for; private to @work
 * @waiter: queues @work when a window may be pinned again; private to @work
 * @recvs: receives with bytes that are in no fragment yet
 * @nr_recvs: all receives that are not done
 * @started: how many receives it has ever had
 * @stalled: @started, when the path last failed a fragment as too long
 * @waiting: receive fragments with no connection; private to @work
 * @in_flight: receive fragments that a connection has
 * @returned: receive fragments that their connection has given back
 * @sends: those that the peer may send a CTS for, by id.  A tree, since entries
 *	are added under a spinlock, and a faulty peer may repeat an id
 * @ended: finished sends that nothing uses any more
 * @nr_sends: all sends that are not done
 * @reqs: CTSs whose bytes have not all been pinned
 * @serving: the CTS that @work is pinning for, unless it has been answered
 * @served_at: when @work last pinned for a CTS, or @reqs was empty; in jiffies
 * @deferring: @work has kept CTSs waiting too long, and has not pinned since
 * @deferrals: how often that has happened since a CTS was last served in full
 * @written: send fragments that the device has finished with
 */
struct weft_rndv_queue {
	struct weft_rdma_chan *rchan;
	struct list_head node;
	refcount_t ref;
	struct weft_work work;
	struct weft_mem *mem;
	struct weft_window_waiter waiter;

	struct list_head recvs;
	unsigned int nr_recvs;
	u64 started;
	u64 stalled;
	struct list_head waiting;
	struct list_head in_flight;
	struct list_head returned;

	struct rb_root sends;
	struct list_head ended;
	unsigned int nr_sends;
	struct list_head reqs;
	struct weft_cts_req *serving;
	unsigned long served_at;
	bool deferring;
	u8 deferrals;
	struct list_head written;
};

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

static inline bool weft_rndv_failed(struct weft_rndv_queue *queue)
{
	return weft_chan_error(&queue->rchan->chan);
}

int weft_rndv_pin_seg(struct weft_rndv_queue *queue, struct weft_dma_seg *seg,
		      const struct weft_buf *buf, u64 offset, u32 len,
		      bool write);
void weft_rndv_count_seg(struct weft_rndv_queue *queue,
			 const struct weft_dma_seg *seg);

/* With the session's lock. */
struct weft_rndv_queue *weft_rndv_queue_get(struct weft_rdma_chan *rchan);
void weft_rndv_queue_kick(struct weft_rndv_queue *queue);
void weft_rndv_queues_kick(struct weft_session *s);
bool weft_rndv_queues_exist(struct weft_session *s);

#endif /* WEFT_RDMA_RNDV_QUEUE_H */
