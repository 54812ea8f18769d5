/* SPDX-License-Identifier: GPL-2.0 */
/* The replay queue: a session's frames, which outlive its connections. */
#ifndef WEFT_RDMA_REPLAY_QUEUE_H
#define WEFT_RDMA_REPLAY_QUEUE_H

#include "conn.h"

/* An encoded frame.  Until it is numbered, @seq is its ticket. */
struct weft_tx_frame {
	struct list_head node;
	u32 seq;
	u32 len;
	u8 bytes[];
};

/**
 * struct weft_replay_queue - a session's frames; under the session's lock
 * @turns: users that have frames waiting for a number, the next one first
 * @refusals: answers to the peer's OPENs that wait for a number
 * @next_ticket: orders the frames that wait for a number
 * @holding: some user has frames held back as too long for @conn
 * @unacked: numbered frames that the peer has not acknowledged
 * @unsent: the first of them that @conn has not sent, or NULL
 * @conn: the one connection that sends them, or NULL
 * @next_seq: the next number
 * @nr_found: FOUND frames in @unacked
 * @expected: the next to arrive; changed under rx_lock, read with no lock
 * @acked: @expected, as the peer was last told; needs no lock
 */
struct weft_replay_queue {
	struct list_head turns;
	struct list_head refusals;
	u32 next_ticket;
	bool holding;
	struct list_head unacked;
	struct weft_tx_frame *unsent;
	struct weft_conn *conn;
	u32 next_seq;
	u32 nr_found;
	u32 expected;
	u32 acked;
};

/* Are there frames that the queue's connection has yet to send? */
static inline bool
weft_replay_has_unsent(const struct weft_replay_queue *replay)
{
	return replay->unsent || !list_empty(&replay->turns) ||
	       !list_empty(&replay->refusals);
}

static inline bool weft_replay_owes_ack(const struct weft_replay_queue *replay)
{
	return READ_ONCE(replay->acked) != READ_ONCE(replay->expected);
}

/* Has the peer acknowledged all that was queued? */
static inline bool weft_replay_is_idle(const struct weft_replay_queue *replay)
{
	return list_empty(&replay->unacked) && !replay->holding &&
	       !weft_replay_has_unsent(replay);
}

struct weft_tx_frame *weft_tx_frame_alloc(const struct weft_frame *frame,
					  gfp_t gfp);
struct weft_tx_frame *
weft_tx_frame_alloc_nofail(const struct weft_frame *frame);

/* With the session's lock. */
void weft_replay_add(struct weft_replay_queue *replay,
		     struct weft_tx_frame *queued);
void weft_replay_push(struct weft_session *s);
void weft_replay_send(struct weft_session *s, struct weft_tx_frame *queued);
int weft_replay_ack(struct weft_replay_queue *replay, u32 ack);
void weft_replay_choose_conn(struct weft_session *s);

#endif /* WEFT_RDMA_REPLAY_QUEUE_H */
