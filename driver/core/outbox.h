/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel sends on a channel on its own account. */
#ifndef WEFT_CORE_OUTBOX_H
#define WEFT_CORE_OUTBOX_H

#include "channel.h"
#include "worker.h"

/**
 * struct weft_outbox - what the kernel sends on a channel on its own account
 * @chan: the channel, which it lasts as long as
 * @debt: bytes of such records that the peer has not credited
 * @nr_accesses: of io_uring's that have not ended
 * @link_data: for the link, which frees it; set once
 * @waiting: io_uring's commands, in order; under the context's submit_lock
 * @start_waiting: set by whoever adds to @waiting; called with that lock
 * @work: calls it; holds the channel while it is queued
 *
 * The counts are under the context's lock.  The library knows nothing of this
 * traffic, so it has a share of the peer's inbox beside the library's credit.
 */
struct weft_outbox {
	struct weft_chan *chan;
	u32 debt;
	u32 nr_accesses;
	void *link_data;
	struct list_head waiting;
	void (*start_waiting)(struct weft_outbox *outbox);
	struct weft_work work;
};

/* Commands wait at half of this, so that a lane's repeats never have to. */
#define WEFT_DEBT_MAX (2 * WEFT_CREDIT_WINDOW)

struct weft_outbox *weft_outbox_get(struct weft_chan *chan);
void weft_outbox_kick(struct weft_chan *chan);
u32 weft_outbox_repay(struct weft_chan *chan, u32 bytes);
int weft_outbox_send(struct weft_outbox *outbox, const struct weft_record *rec,
		     const void *payload, u32 debt_max);

/* See @has_room.  Does not sleep. */
void weft_outbox_resume(struct weft_chan *chan);

#endif /* WEFT_CORE_OUTBOX_H */
