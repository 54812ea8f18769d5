// SPDX-License-Identifier: GPL-2.0
/*
 * Users' shares of a session.  Each user's frames wait in a queue of their own,
 * in order, and the queues take turns to enter the replay queue, a frame at a
 * time.
 *
 * A channel's credit bounds what that channel can queue, but a user can make
 * more channels, and what a closed one has sent must still arrive.  So a user
 * also has a budget.  Past it, its connects and sends wait until half has left.
 * That depends on the two kernels alone, and on no program.
 *
 * A frame that is too long for the connection is held back while mtu.c probes
 * the path, with what must follow it.  Other channels' frames go on.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "../../core/channel.h"
#include "user.h"

u32 weft_user_budget = SZ_16M;

/* Returns NULL if the user has never had a channel or a lookup there. */
struct weft_user *weft_user_find(struct weft_session *s, kuid_t uid)
{
	return xa_load(&s->users, __kuid_val(uid));
}

/* Find the user, or add it.  With no lock held. */
struct weft_user *weft_user_get(struct weft_session *s, kuid_t uid)
{
	struct weft_user *user = weft_user_find(s, uid);

	if (user)
		return user;
	user = kzalloc(sizeof(*user), GFP_KERNEL);
	if (!user)
		return NULL;
	user->session = s;
	INIT_LIST_HEAD(&user->frames);
	INIT_LIST_HEAD(&user->held);
	INIT_LIST_HEAD(&user->lookups);
	init_waitqueue_head(&user->wait);
	if (xa_insert(&s->users, __kuid_val(uid), user, GFP_KERNEL))
		kfree(user);
	return weft_user_find(s, uid);
}

/* Count @bytes against the user's budget, or give them back if negative. */
void weft_user_charge(struct weft_user *user, long bytes)
{
	u32 budget = READ_ONCE(weft_user_budget);

	user->bytes += bytes;
	if (user->bytes >= budget) {
		WRITE_ONCE(user->full, true);
	} else if (user->full && user->bytes <= budget / 2) {
		WRITE_ONCE(user->full, false);
		user->drains++;
		wake_up_all(&user->wait);
		weft_session_wake(user->session, jiffies);
	}
}

static bool user_wait_is_over(struct weft_user *user, unsigned int drains,
			      struct weft_channel *chan)
{
	/*
	 * Drains are counted, so a waiter wakes even if others refill at once.
	 */
	return READ_ONCE(user->drains) != drains ||
	       READ_ONCE(user->session->error) ||
	       (chan && weft_chan_error(chan));
}

/*
 * Wait until the user is within its budget, or the session has failed, or @chan
 * has if that is not NULL.  Returns -ERESTARTNOINTR for a signal.  A kernel
 * thread gets none, and does not wait.
 */
int weft_user_wait(struct weft_user *user, struct weft_channel *chan)
{
	struct weft_session *s = user->session;
	unsigned int drains;
	bool full;

	if (!READ_ONCE(user->full) || current->flags & PF_KTHREAD)
		return 0;
	spin_lock(&s->lock);
	full = user->full;
	drains = user->drains;
	spin_unlock(&s->lock);
	if (full && wait_event_interruptible(
			    user->wait, user_wait_is_over(user, drains, chan)))
		return -ERESTARTNOINTR;
	return 0;
}

static long frame_cost(const struct weft_tx_frame *queued)
{
	return sizeof(*queued) + WEFT_FRAME_HEADER_MAX + queued->len;
}

static struct weft_tx_frame *first_frame(struct list_head *frames)
{
	return list_first_entry(frames, struct weft_tx_frame, node);
}

/* The frame leaves after weft_replay_push(). */
void weft_user_queue(struct weft_user *user, struct weft_tx_frame *queued)
{
	struct weft_session *s = user->session;

	lockdep_assert_held(&s->lock);
	if (s->error) {
		kfree(queued);
		return;
	}
	if (list_empty(&user->frames))
		list_add_tail(&user->node, &s->replay.turns);
	queued->seq = s->replay.next_ticket++;
	list_add_tail(&queued->node, &user->frames);
	weft_user_charge(user, frame_cost(queued));
}

/*
 * Queue the refusal of an OPEN, which has no user on this side.  It ends the
 * peer's channel, so it must not overtake what that channel has still to get.
 */
void weft_users_queue_refusal(struct weft_session *s,
			      struct weft_tx_frame *queued)
{
	lockdep_assert_held(&s->lock);
	if (s->error) {
		kfree(queued);
		return;
	}
	queued->seq = s->replay.next_ticket++;
	list_add_tail(&queued->node, &s->replay.refusals);
}

/* Is there a refusal that is older than every frame that users have waiting? */
static bool refusal_is_due(struct weft_replay_queue *replay)
{
	struct weft_user *user;
	u32 ticket;

	if (list_empty(&replay->refusals) || replay->holding)
		return false;
	ticket = first_frame(&replay->refusals)->seq;
	list_for_each_entry(user, &replay->turns, node)
		if ((s32)(first_frame(&user->frames)->seq - ticket) < 0)
			return false;
	return true;
}

/*
 * Hold back @queued, the user's first frame, if it cannot go yet.  OPEN and
 * ANSWER never overtake held frames: they may be of a channel that replaces the
 * held frames' own, and would end that one early.
 */
static bool user_hold_frame(struct weft_session *s, struct weft_user *user,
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

/* The waiting frame whose turn it is, or NULL. */
struct weft_tx_frame *weft_users_peek(struct weft_session *s)
{
	struct weft_replay_queue *replay = &s->replay;
	struct weft_user *user;

	while (!refusal_is_due(replay)) {
		if (list_empty(&replay->turns))
			return NULL;
		user = list_first_entry(&replay->turns, struct weft_user, node);
		if (!user_hold_frame(s, user, first_frame(&user->frames)))
			return first_frame(&user->frames);
	}
	return first_frame(&replay->refusals);
}

/* Give the frame that weft_users_peek() returned its number. */
void weft_users_take(struct weft_replay_queue *replay,
		     struct weft_tx_frame *queued)
{
	bool refusal = list_is_first(&queued->node, &replay->refusals);
	struct weft_user *user;

	list_del(&queued->node);
	weft_replay_add(replay, queued);
	if (refusal)
		return;
	user = list_first_entry(&replay->turns, struct weft_user, node);
	if (list_empty(&user->frames))
		list_del(&user->node);
	else
		list_move_tail(&user->node, &replay->turns);
	weft_user_charge(user, -frame_cost(queued));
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
 * Make a GONE of each frame of @len bytes or more, after weft_users_unhold().
 * The peer ends the channel there, and its own GONE ends this side.  A numbered
 * frame keeps its number: if it had arrived after all, the peer skips it and
 * nothing is lost.
 */
void weft_users_fail_long_frames(struct weft_session *s, u32 len)
{
	struct weft_user *user;

	frames_replace_long(&s->replay.unacked, len);
	list_for_each_entry(user, &s->replay.turns, node)
		weft_user_charge(user,
				 -frames_replace_long(&user->frames, len));
}

/* The session has failed: drop what waits.  With no lock held. */
void weft_users_fail(struct weft_session *s)
{
	struct weft_tx_frame *queued, *next;
	struct weft_user *user;
	unsigned long uid;
	LIST_HEAD(frames);

	spin_lock(&s->lock);
	list_splice_init(&s->replay.refusals, &frames);
	INIT_LIST_HEAD(&s->replay.turns);
	xa_for_each(&s->users, uid, user) {
		list_splice_init(&user->frames, &frames);
		list_splice_init(&user->held, &frames);
		wake_up_all(&user->wait);
	}
	spin_unlock(&s->lock);
	list_for_each_entry_safe(queued, next, &frames, node) {
		kfree(queued);
		cond_resched();
	}
}

void weft_users_free(struct weft_session *s)
{
	struct weft_user *user;
	unsigned long uid;

	xa_for_each(&s->users, uid, user)
		kfree(user);
	xa_destroy(&s->users);
}
