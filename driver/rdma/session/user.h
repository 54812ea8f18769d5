/* SPDX-License-Identifier: GPL-2.0 */
/* Each user's queue of frames in a session. */
#ifndef WEFT_RDMA_USER_H
#define WEFT_RDMA_USER_H

#include "session.h"

#define WEFT_HELD_BITS 1024

struct weft_channel;

/**
 * struct weft_user - one user's share of a session, for as long as that lasts
 * @session: not held
 * @node: in the replay queue's turns, while it has @frames
 * @frames: of all its channels, that wait for a number
 * @held: older frames: those too long for the connection, and what follows them
 * @held_chans: the channels with frames in @held, by their number's low bits
 * @bytes: of memory that its frames and its closed channels hold
 * @nr_internal_ops: small RMA operations that its channels have yet to serve
 * @full: @bytes has reached the budget, and not yet fallen to half
 * @drains: how often it has stopped being @full
 * @lookups_sent: counts its LOOKUPs
 * @lookups_answered: and their answers
 * @lookups: its callers that wait for those, the oldest first
 * @wait: woken when it stops being @full, and by such an answer
 */
struct weft_user {
	struct weft_session *session;
	struct list_head node;
	struct list_head frames;
	struct list_head held;
	DECLARE_BITMAP(held_chans, WEFT_HELD_BITS);
	size_t bytes;
	unsigned int nr_internal_ops;
	bool full;
	unsigned int drains;
	u32 lookups_sent;
	u32 lookups_answered;
	struct list_head lookups;
	wait_queue_head_t wait;
};

extern u32 weft_user_budget;

/* Without the session's lock, though the first may have it. */
struct weft_user *weft_user_find(struct weft_session *s, kuid_t uid);
struct weft_user *weft_user_get(struct weft_session *s, kuid_t uid);
int weft_user_wait(struct weft_user *user, struct weft_channel *chan);
void weft_users_fail(struct weft_session *s);
void weft_users_free(struct weft_session *s);

/* With the session's lock. */
void weft_user_charge(struct weft_user *user, long bytes);
void weft_user_queue(struct weft_user *user, struct weft_tx_frame *queued);
void weft_users_queue_refusal(struct weft_session *s,
			      struct weft_tx_frame *queued);
struct weft_tx_frame *weft_users_peek(struct weft_session *s);
void weft_users_take(struct weft_replay_queue *replay,
		     struct weft_tx_frame *queued);
void weft_users_unhold(struct weft_session *s);
u32 weft_users_shortest_frame(struct weft_session *s, u32 fits);
void weft_users_fail_long_frames(struct weft_session *s, u32 len);

#endif /* WEFT_RDMA_USER_H */
