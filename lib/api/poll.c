// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that poll a completion queue, and wait on it. */
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "../core/coll_hook.h"
#include "../dev/progress.h"
#include "../link/shm.h"
#include "cq_lock.h"
#include "poll.h"
#include "progress_thread.h"

/* A queue that is never empty still makes progress this often. */
#define PROGRESS_EVERY 64
#define POLLS_PER_CLOCK 32

static inline int cq_reap(struct weft_cq *cq, struct weft_completion *done,
			  int max)
{
	struct list *node = cq->done.next;
	int count = 0;

	for (; count < max && node != &cq->done; count++) {
		struct weft_op *op = weft_op_of(node);

		node = node->next;
		done[count] = op->done;
		weft_op_put(&cq->ops, op);
	}
	cq->done.next = node;
	node->prev = &cq->done;
	return count;
}

/* Returns an error, or 1 if this thread helped the kernel to move data. */
static noinline int rx_poll_fully(struct weft_rx *rx)
{
	bool helps;

	weft_rx_poll(rx);
	if (unlikely(rx->coll_hook)) {
		weft_progress_thread_note_poll(rx->cq);
		weft_coll_hook_poll(rx->coll_hook);
		weft_coll_hook_run(rx->coll_hook);
	}
	if (unlikely(weft_device_of(rx)->error))
		return weft_device_of(rx)->error;
	if (!list_empty(&rx->cq->done))
		return 0;
	helps = READ_ONCE(weft_device_of(rx)->shared->work);
	if (weft_rx_wants_busy_poll(rx))
		weft_rx_busy_poll(rx);
	else if (unlikely(helps))
		weft_device_enter(weft_device_of(rx), WEFT_ENTER_HELP);
	else
		return 0;
	weft_rx_poll(rx);
	return helps;
}

/*
 * The local rings come last, since latency counts from the moment that a
 * record is seen.  Returns as progress_fully().
 */
static __always_inline int cq_progress(struct weft_cq *cq)
{
	struct list *node;
	int result = 0;

	for (node = cq->contexts.next; node != &cq->contexts;
	     node = node->next) {
		struct weft_rx *rx = weft_rx_of(node);
		int ret;

		if (likely(weft_rx_is_quiet(rx))) {
			weft_shm_poll(rx->links);
			if (likely(weft_device_of(rx)->sq_head ==
				   weft_device_of(rx)->sq_rung))
				continue;
		}
		ret = rx_poll_fully(rx);
		if (ret < 0 || !result)
			result = ret;
	}
	return result;
}

static __always_inline int cq_poll_once(struct weft_cq *cq,
					struct weft_completion *done, int max,
					bool *busy)
{
	int count = cq_reap(cq, done, max), result;

	if (count && count == max && ++cq->polls % PROGRESS_EVERY &&
	    likely(!cq->doorbell_due))
		return count;
	cq->doorbell_due = false;
	result = cq_progress(cq);
	*busy |= result > 0;
	/* With no room, @done may be NULL. */
	if (count < max)
		count += cq_reap(cq, done + count, max - count);
	return count || likely(result >= 0) ? count : result;
}

int weft_poll(struct weft_ep *ep, struct weft_completion *done, int max)
{
	struct weft_cq *cq = ep->cq;
	int result = unlikely(max < 0) ? -EINVAL : weft_cq_enter(cq);
	bool busy = false;

	if (unlikely(result))
		return result;
	result = cq_poll_once(cq, done, max, &busy);
	weft_cq_leave(cq);
	return result;
}

/* Reset the eventfd and the timer.  The caller must then look for work. */
static void cq_clear_wakeups(struct weft_cq *cq)
{
	eventfd_t ignored;

	eventfd_read(cq->event_fd, &ignored);
	weft_cq_set_timer(cq, INT_MAX);
}

/* Wake no other sleeper: the caller has just armed, and made no new work. */
static void cq_unlock_to_sleep(struct weft_cq *cq)
{
	if (cq->mode == WEFT_CQ_LOCKED)
		pthread_mutex_unlock(&cq->lock);
}

/*
 * Sleep until a poll has work, whatever completions there are already.  Says
 * whether something other than the clock ended the sleep.
 */
bool weft_cq_sleep(struct weft_cq *cq, int timeout_ms)
{
	int ms = min_int(weft_cq_arm_links(cq), timeout_ms), count;
	struct epoll_event event;

	weft_cq_note_idle(cq);
	if (!ms)
		return true;
	cq->sleepers++;
	cq_unlock_to_sleep(cq);
	count = epoll_wait(cq->epoll_fd, &event, 1, ms == INT_MAX ? -1 : ms);
	weft_cq_enter(cq);
	cq->sleepers--;
	if (count != 1)
		return false;
	if (event.data.fd == cq->event_fd || event.data.fd == cq->timer_fd)
		cq_clear_wakeups(cq);
	return event.data.fd != cq->timer_fd;
}

static noinline int cq_wait_slowly(struct weft_cq *cq,
				   struct weft_completion *done, int max,
				   int timeout_ms)
{
	uint64_t now = now_ns(), spin_end = now + cq->spin_ns;
	uint64_t end = now + timeout_ms * NSEC_PER_MSEC;
	int count = 0;

	while (!count) {
		int left = timeout_ms < 0 ? INT_MAX : ms_until(end, now);
		int polls = POLLS_PER_CLOCK, result;
		bool busy = false;

		if (!left || (READ_ONCE(cq->woken) && exchange(cq->woken, 0)))
			break;
		if (now >= spin_end) {
			busy = weft_cq_sleep(cq, left);
		} else if (cq->mode == WEFT_CQ_LOCKED) {
			weft_cq_unlock(cq);
			cpu_relax();
			weft_cq_enter(cq);
		}
		do {
			result = cq_progress(cq);
		} while (list_empty(&cq->done) && !result && --polls);
		count = cq_reap(cq, done, max) ?: min_int(result, 0);
		if (count)
			break;
		weft_cq_note_idle(cq);
		now = now_ns();
		if (busy || result)
			spin_end = now + cq->spin_ns;
	}
	return count;
}

int weft_wait(struct weft_ep *ep, struct weft_completion *done, int max,
	      int timeout_ms)
{
	struct weft_cq *cq = ep->cq;
	int result = unlikely(max < 1) ? -EINVAL : weft_cq_enter(cq);
	bool busy = false;

	if (unlikely(result))
		return result;
	result = cq_poll_once(cq, done, max, &busy);
	if (!result && timeout_ms)
		result = cq_wait_slowly(cq, done, max, timeout_ms);
	weft_cq_leave(cq);
	return result;
}

void weft_wake(struct weft_ep *ep)
{
	struct weft_cq *cq = ep->cq;
	int saved = errno;

	if (READ_ONCE(cq->mode) == WEFT_CQ_FORKED)
		return;
	exchange(cq->woken, 1);
	eventfd_write(cq->event_fd, 1);
	errno = saved;
}

int weft_fd(struct weft_ep *ep)
{
	return ep->cq->mode == WEFT_CQ_FORKED ? -EPERM : ep->cq->epoll_fd;
}

int weft_arm(struct weft_ep *ep)
{
	struct weft_cq *cq = ep->cq;
	int err = weft_cq_enter(cq), ms;

	if (err)
		return err;
	cq_clear_wakeups(cq);
	ms = exchange(cq->woken, 0) ? 0 : weft_cq_arm(cq);
	cq->armed = ms;
	if (ms)
		weft_cq_set_timer(cq, ms);
	weft_cq_leave(cq);
	return ms ? 0 : -EAGAIN;
}
