// SPDX-License-Identifier: GPL-2.0
/*
 * Frames that are too long for the stream's connection: see mtu.c.  One that
 * has no number yet is held back, with what must follow it, while other
 * channels' frames go on.  All under the session's lock.
 */
#include "session.h"

/*
 * Hold @queued, the user's first frame, if it cannot go yet.  OPEN and ANSWER
 * may be of a channel that succeeds one with held frames, and would end that.
 */
bool user_hold_frame(struct weft_session *s, struct weft_user *user,
		     struct weft_tx_frame *queued)
{
	bool fits = WEFT_PACKET_HEADER + queued->len <=
		    s->replay.conn->mtu.packet_max;
	struct weft_frame frame;
	unsigned int bit;

	if (fits && list_empty(&user->held))
		return false;
	weft_frame_read(&frame, queued->bytes, queued->len);
	bit = frame.mine % WEFT_HELD_BITS;
	if (fits && !test_bit(bit, user->held_chans) &&
	    frame.type != WEFT_FRAME_OPEN && frame.type != WEFT_FRAME_ANSWER)
		return false;

	__set_bit(bit, user->held_chans);
	list_move_tail(&queued->node, &user->held);
	if (list_empty(&user->frames))
		list_del(&user->node);
	s->replay.holding = true;
	weft_mtu_wait(s);
	return true;
}

/* Put all held frames back, ahead of their users' others. */
void weft_users_unhold(struct weft_session *s)
{
	struct weft_user *user;
	unsigned long uid;

	if (!s->replay.holding)
		return;
	s->replay.holding = false;
	xa_for_each(&s->users, uid, user) {
		if (list_empty(&user->held))
			continue;
		if (list_empty(&user->frames))
			list_add_tail(&user->node, &s->replay.turns);
		list_splice_init(&user->held, &user->frames);
		bitmap_zero(user->held_chans, WEFT_HELD_BITS);
	}
}

static u32 frames_shortest(struct list_head *frames, u32 fits, u32 shortest)
{
	struct weft_tx_frame *queued;

	list_for_each_entry(queued, frames, node)
		if (queued->len > fits)
			shortest = min(shortest, queued->len);
	return shortest;
}

/* The shortest frame of more than @fits bytes, or else the longest possible. */
u32 weft_users_shortest_frame(struct weft_session *s, u32 fits)
{
	u32 shortest = frames_shortest(&s->replay.unacked, fits,
				       WEFT_PACKET_MAX - WEFT_PACKET_HEADER);
	struct weft_user *user;
	unsigned long uid;

	xa_for_each(&s->users, uid, user) {
		shortest = frames_shortest(&user->held, fits, shortest);
		shortest = frames_shortest(&user->frames, fits, shortest);
	}
	return shortest;
}

/* Returns by how many bytes the frames have shrunk. */
static long frames_replace_long(struct list_head *frames, u32 len)
{
	struct weft_frame frame,
		gone = { .type = WEFT_FRAME_GONE, .status = WEFT_ST_STALLED };
	struct weft_tx_frame *queued;
	long saved = 0;

	list_for_each_entry(queued, frames, node) {
		if (queued->len < len)
			continue;
		weft_frame_read(&frame, queued->bytes, queued->len);
		gone.mine = frame.mine;
		saved += queued->len;
		queued->len = weft_frame_write(queued->bytes, &gone);
		saved -= queued->len;
	}
	return saved;
}

/*
 * Make a GONE of each frame of @len bytes or more; none is held.  The peer ends
 * the channel there, and its own GONE ends this side.  A numbered frame keeps
 * its number: if it had arrived after all, the peer skips it and nothing is
 * lost.
 */
void weft_users_fail_long_frames(struct weft_session *s, u32 len)
{
	struct weft_user *user;

	frames_replace_long(&s->replay.unacked, len);
	list_for_each_entry(user, &s->replay.turns, node)
		weft_user_charge(user,
				 -frames_replace_long(&user->frames, len));
}
