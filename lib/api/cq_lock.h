/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The queue's lock, and waking the threads that sleep on the queue. */
#ifndef WEFT_API_CQ_LOCK_H
#define WEFT_API_CQ_LOCK_H

#include "../core/cq.h"

int weft_cq_arm_links(struct weft_cq *cq);
int weft_cq_arm(struct weft_cq *cq);
void weft_cq_set_timer(struct weft_cq *cq, int ms);
int weft_cq_lock(struct weft_cq *cq);
void weft_cq_unlock(struct weft_cq *cq);
void weft_cq_unlock_and_wake(struct weft_cq *cq);

/* Every public call starts and ends with these. */
static inline int weft_cq_enter(struct weft_cq *cq)
{
	return likely(cq->mode == WEFT_CQ_PLAIN) ? 0 : weft_cq_lock(cq);
}

static inline void weft_cq_leave(struct weft_cq *cq)
{
	if (unlikely(cq->mode != WEFT_CQ_PLAIN))
		weft_cq_unlock(cq);
}

#endif /* WEFT_API_CQ_LOCK_H */
