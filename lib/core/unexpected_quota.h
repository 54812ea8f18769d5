/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The quota for unexpected messages. */
#ifndef WEFT_CORE_UNEXPECTED_QUOTA_H
#define WEFT_CORE_UNEXPECTED_QUOTA_H

#include "op.h"

/**
 * struct weft_unexpected_quota - the memory that unexpected messages hold
 * @held: bytes
 * @max: the quota
 * @throttled: the backlogs of channels whose senders are under pressure
 * @nr_held: how many of those are under WEFT_PRESSURE_HOLD
 * @nr_stuck: channels whose next message cannot be taken
 * @nr_waiters: @nr_held, @nr_stuck, and the messages whose data is deferred
 * @peeked: the source that a peek asks for, while @peeking
 * @deadline: when the waiters have stood still for too long; 0 if not yet set
 * @expired: @deadline has passed, and the waiters have not moved since
 * @hard: @max is the program's own, and never grows
 * @fills_cap: deferred data is fetched until its sender is held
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
	bool fills_cap;
	bool peeking;
	bool was_refused;
	bool waits_unseen;
};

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

#endif /* WEFT_CORE_UNEXPECTED_QUOTA_H */
