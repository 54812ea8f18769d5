// SPDX-License-Identifier: GPL-2.0
/*
 * The replay queue.  Frames are numbered, and kept until the peer has
 * acknowledged them.  One connection sends them all; when it breaks, another
 * starts again from the oldest, and the peer skips those that it has had.
 *
 * A channel's frames wait in their user's queue, in user.c, and get a number
 * only when a packet has room for them.
 */
#include <linux/slab.h>

#include "../../core/counters.h"
#include "keepalive.h"
#include "packet.h"

struct weft_tx_frame *weft_tx_frame_alloc(const struct weft_frame *frame,
					  gfp_t gfp)
{
	size_t room = WEFT_FRAME_HEADER_MAX + frame->payload_len;
	struct weft_tx_frame *queued;

	queued = kmalloc(struct_size(queued, bytes, room), gfp);
	if (queued)
		queued->len = weft_frame_write(queued->bytes, frame);
	return queued;
}

/*
 * For a short frame whose loss would leave the peer waiting for ever.  It may
 * sleep, but never on a cgroup's limit, and it does not fail.
 */
struct weft_tx_frame *weft_tx_frame_alloc_nofail(const struct weft_frame *frame)
{
	return weft_tx_frame_alloc(frame, GFP_KERNEL | __GFP_NOFAIL);
}

/* Give a frame the next number. */
void weft_replay_add(struct weft_replay_queue *replay,
		     struct weft_tx_frame *queued)
{
	queued->seq = replay->next_seq++;
	list_add_tail(&queued->node, &replay->unacked);
	if (!replay->unsent)
		replay->unsent = queued;
}

/* Frames have been queued: send what there is room for. */
void weft_replay_push(struct weft_session *s)
{
	lockdep_assert_held(&s->lock);
	if (s->error)
		return;
	if (s->replay.conn)
		weft_conn_post(s->replay.conn);
	weft_keepalive_soon(s);
}

/* Send a frame of the session's own, ahead of those that users have waiting. */
void weft_replay_send(struct weft_session *s, struct weft_tx_frame *queued)
{
	if (s->error)
		kfree(queued);
	else
		weft_replay_add(&s->replay, queued);
	weft_replay_push(s);
}

static struct weft_tx_frame *replay_oldest(struct weft_replay_queue *replay)
{
	return list_first_entry_or_null(&replay->unacked, struct weft_tx_frame,
					node);
}

int weft_replay_ack(struct weft_replay_queue *replay, u32 ack)
{
	struct weft_tx_frame *queued;

	if ((s32)(ack - replay->next_seq) > 0)
		return -EBADMSG;
	while ((queued = replay_oldest(replay)) &&
	       (s32)(ack - queued->seq) > 0) {
		list_del(&queued->node);
		/* A frame begins with its type. */
		replay->nr_found -= queued->bytes[0] == WEFT_FRAME_FOUND;
		/* An earlier connection delivered it. */
		if (replay->unsent == queued)
			replay->unsent = replay_oldest(replay);
		kfree(queued);
	}
	return 0;
}

/* Longer packets count before speed, except on standby. */
static bool replay_prefers(const struct weft_conn *a, const struct weft_conn *b)
{
	if (a->standby != b->standby)
		return b->standby;
	if (a->mtu.packet_max != b->mtu.packet_max)
		return a->mtu.packet_max > b->mtu.packet_max;
	return a->speed > b->speed;
}

/* Move the queue to the best usable connection. */
void weft_replay_choose_conn(struct weft_session *s)
{
	struct weft_replay_queue *replay = &s->replay;
	struct weft_conn *conn, *best = replay->conn;

	lockdep_assert_held(&s->lock);
	if (best && !weft_conn_usable(best))
		best = NULL;
	weft_for_each_usable(conn, s)
		if (!best || replay_prefers(conn, best))
			best = conn;
	if (best == replay->conn)
		return;
	if (replay->conn && replay_oldest(replay))
		weft_count(NULL, WEFT_C_RDMA_RETRIES,
			   (replay->unsent ? replay->unsent->seq :
					     replay->next_seq) -
				   replay_oldest(replay)->seq);
	replay->conn = best;
	replay->unsent = replay_oldest(replay);
	if (best)
		weft_conn_post(best);
}
