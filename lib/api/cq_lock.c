// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The queue's lock, and waking the threads that sleep on the queue. */
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "../dev/progress.h"
#include "cq_lock.h"
#include "progress_thread.h"

/*
 * Arm every link.  Returns the most milliseconds to sleep; 0 if there is work.
 */
int weft_cq_arm_links(struct weft_cq *cq)
{
	struct list *node;
	int ms = INT_MAX;

	for (node = cq->contexts.next; node != &cq->contexts && ms;
	     node = node->next)
		ms = min_int(ms, weft_rx_arm(weft_rx_of(node)));
	return ms;
}

/* The same, for a sleeper to whom a completion is work too. */
int weft_cq_arm(struct weft_cq *cq)
{
	return list_empty(&cq->done) ? weft_cq_arm_links(cq) : 0;
}

/* Have the descriptor turn readable in @ms, or for INT_MAX not at all. */
void weft_cq_set_timer(struct weft_cq *cq, int ms)
{
	struct itimerspec when = {};

	if (ms == INT_MAX && !cq->timer_at)
		return;
	cq->timer_at = 0;
	if (ms != INT_MAX) {
		cq->timer_at = now_ns() + ms * NSEC_PER_MSEC;
		when.it_value.tv_sec = ms / 1000;
		when.it_value.tv_nsec = ms % 1000 * (long)NSEC_PER_MSEC + 1;
	}
	timerfd_settime(cq->timer_fd, 0, &when, NULL);
}

noinline int weft_cq_lock(struct weft_cq *cq)
{
	if (cq->mode == WEFT_CQ_FORKED)
		return -EPERM;
	pthread_mutex_lock(&cq->lock);
	return 0;
}

/*
 * The caller may have made work for a sleeper, or consumed the event that would
 * have woken it, so arm again on its behalf.
 */
void weft_cq_unlock_and_wake(struct weft_cq *cq)
{
	if (cq->sleepers || cq->armed) {
		int ms = weft_cq_arm(cq);

		if (!ms) {
			eventfd_write(cq->event_fd, 1);
			cq->armed = false;
		} else if (ms != INT_MAX &&
			   (!cq->timer_at ||
			    ms < ms_until(cq->timer_at, now_ns()))) {
			weft_cq_set_timer(cq, ms);
		}
	}
	pthread_mutex_unlock(&cq->lock);
}

noinline void weft_cq_unlock(struct weft_cq *cq)
{
	if (cq->thread)
		weft_progress_thread_notify(cq);
	weft_cq_unlock_and_wake(cq);
}

int weft_make_thread_safe(struct weft_ep *ep)
{
	struct weft_cq *cq = ep->cq;
	int err = weft_cq_lock(cq);

	if (err)
		return err;
	if (!cq->thread_safe) {
		cq->thread_safe = true;
		WRITE_ONCE(cq->mode, WEFT_CQ_LOCKED);
		if (cq->thread)
			cq->thread->forced_locking = false;
	}
	weft_cq_unlock(cq);
	return 0;
}
