// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A queue's progress thread runs its collectives while the program is away, and
 * the function given to weft_progress_start().  It is started on first need.
 *
 * A queue that is not thread-safe takes its lock only while the thread has a
 * hold.  The queue's user makes both changes of mode, with the mutex held, and
 * without a hold the thread touches nothing but its own fields.
 *
 * A program that polls or waits does the work itself.  The thread then stays
 * unarmed and rechecks on a timer, so that no message pays for waking it.
 */
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "../core/coll_hook.h"
#include "../dev/progress.h"
#include "../dev/thread.h"
#include "cq_lock.h"
#include "progress_thread.h"

#define RECHECK_MS 1
#define NEVER UINT64_MAX

/* The first entries of the poll set. */
enum {
	FD_WAKE,
	FD_CALLBACK,
	NR_FIXED_FDS
};

static bool progress_thread_watch(struct weft_progress_thread *thread,
				  unsigned int *count, int fd)
{
	if (fd < 0)
		return true;
	if (*count == thread->room) {
		struct pollfd *fds = reallocarray(thread->fds, 2 * *count,
						  sizeof(*fds));

		if (!fds)
			return false;
		thread->fds = fds;
		thread->room *= 2;
	}
	thread->fds[(*count)++] = (struct pollfd){ fd, POLLIN, 0 };
	return true;
}

/* Run one context's collectives, and return the most milliseconds to sleep. */
static int progress_thread_serve_rx(struct weft_rx *rx, unsigned int *nr_fds)
{
	struct weft_progress_thread *thread = rx->cq->thread;
	struct weft_link *link;
	bool watched;

	weft_rx_enter(rx);
	weft_rx_progress(rx);
	weft_rx_leave(rx);
	weft_coll_hook_poll(rx->coll_hook);
	weft_coll_hook_run(rx->coll_hook);
	/* The program's next poll reports a device error. */
	if (weft_device_of(rx)->error || !thread->holds)
		return INT_MAX;
	watched = progress_thread_watch(thread, nr_fds,
					weft_device_of(rx)->fd) &&
		  progress_thread_watch(thread, nr_fds, rx->coll_hook->fd);
	for (link = rx->links; link && watched; link = link->next)
		watched = progress_thread_watch(thread, nr_fds, link->fd);
	return min_int(weft_rx_arm(rx), watched ? INT_MAX : RECHECK_MS);
}

/* Unlocks the queue, and returns the most milliseconds to sleep. */
static int progress_thread_serve(struct weft_cq *cq, unsigned int *nr_fds)
{
	struct weft_progress_thread *thread = cq->thread;
	int ms = INT_MAX;

	if (thread->program_polled || !thread->holds || cq->sleepers) {
		thread->state = thread->program_polled ?
					WEFT_PROGRESS_STANDING_BY :
					WEFT_PROGRESS_PARKED;
		ms = thread->program_polled ? RECHECK_MS : INT_MAX;
		thread->program_polled = false;
		pthread_mutex_unlock(&cq->lock);
		return ms;
	}
	list_for_each(node, &cq->contexts)
		if (weft_rx_of(node)->coll_hook)
			ms = min_int(ms,
				     progress_thread_serve_rx(weft_rx_of(node),
							      nr_fds));
	thread->state = thread->holds ? WEFT_PROGRESS_ARMED :
					WEFT_PROGRESS_PARKED;
	cq->rearm = false;
	weft_cq_unlock_and_wake(cq);
	return ms;
}

/* Run the callback if it is due.  Returns the milliseconds until it next is. */
static int progress_thread_call_back(struct weft_cq *cq)
{
	struct weft_progress_thread *thread = cq->thread;
	struct pollfd *pfd = &thread->fds[FD_CALLBACK];

	if (!thread->callback)
		return INT_MAX;
	if (pfd->revents || now_ns() >= thread->callback_at) {
		int ms;

		*pfd = (struct pollfd){ -1, POLLIN, 0 };
		pthread_mutex_unlock(&cq->lock);
		ms = thread->callback(thread->callback_arg, &pfd->fd);
		pthread_mutex_lock(&cq->lock);
		thread->callback_at = ms < 0 ? NEVER :
					       now_ns() + ms * NSEC_PER_MSEC;
	}
	return thread->callback_at == NEVER ?
		       INT_MAX :
		       ms_until(thread->callback_at, now_ns());
}

static void *progress_thread_main(void *arg)
{
	struct weft_cq *cq = arg;
	struct weft_progress_thread *thread;
	eventfd_t ignored;

	pthread_mutex_lock(&cq->lock);
	for (thread = cq->thread; !thread->stop;) {
		unsigned int nr_fds = NR_FIXED_FDS;
		int ms = progress_thread_call_back(cq);

		ms = min_int(ms, progress_thread_serve(cq, &nr_fds));
		if (poll(thread->fds, nr_fds, ms == INT_MAX ? -1 : ms) > 0 &&
		    thread->fds[FD_WAKE].revents)
			eventfd_read(thread->wake_fd, &ignored);
		if (exchange(thread->gives_way, false))
			sched_yield();
		pthread_mutex_lock(&cq->lock);
	}
	pthread_mutex_unlock(&cq->lock);
	return NULL;
}

static void progress_thread_free(struct weft_cq *cq)
{
	if (cq->thread->wake_fd >= 0)
		close(cq->thread->wake_fd);
	free(cq->thread->fds);
	free(cq->thread);
	cq->thread = NULL;
}

static int progress_thread_spawn(struct weft_cq *cq)
{
	struct weft_progress_thread *thread = cq->thread;

	thread->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (thread->wake_fd < 0)
		return -errno;
	thread->fds = calloc(NR_FIXED_FDS, sizeof(*thread->fds));
	if (!thread->fds)
		return -ENOMEM;
	thread->fds[FD_WAKE] = (struct pollfd){ thread->wake_fd, POLLIN, 0 };
	thread->fds[FD_CALLBACK].fd = -1;
	thread->room = NR_FIXED_FDS;
	return weft_thread_start(&thread->id, "weft-progress",
				 progress_thread_main, cq);
}

/*
 * Have the collectives run until weft_progress_thread_release(), whatever the
 * program does.  Unless @urgent, a thread that is standing by takes over only
 * at its next recheck.
 */
int weft_progress_thread_hold(struct weft_cq *cq, bool urgent)
{
	struct weft_progress_thread *thread = cq->thread;

	if (!thread) {
		int err;

		thread = calloc(1, sizeof(*thread));
		if (!thread)
			return -ENOMEM;
		cq->thread = thread;
		err = progress_thread_spawn(cq);
		if (err) {
			progress_thread_free(cq);
			return err;
		}
	}
	if (cq->mode == WEFT_CQ_PLAIN) {
		pthread_mutex_lock(&cq->lock);
		WRITE_ONCE(cq->mode, WEFT_CQ_LOCKED);
		thread->forced_locking = true;
	}
	thread->holds++;
	cq->rearm = true;
	thread->urgent |= urgent;
	return 0;
}

int weft_progress_start(struct weft_ep *ep, int (*fn)(void *arg, int *fd),
			void *arg)
{
	struct weft_cq *cq = ep->cq;
	int err = fn ? weft_cq_enter(cq) : -EINVAL;

	if (err)
		return err;
	/* The hold starts the thread, and takes the mutex in any mode. */
	err = cq->thread && cq->thread->callback ?
		      -EBUSY :
		      weft_progress_thread_hold(cq, false);
	if (!err) {
		cq->thread->callback = fn;
		cq->thread->callback_arg = arg;
		eventfd_write(cq->thread->wake_fd, 1);
		weft_progress_thread_release(cq);
	}
	weft_cq_leave(cq);
	return err;
}

static bool progress_thread_needs_waking(const struct weft_cq *cq)
{
	const struct weft_progress_thread *thread = cq->thread;

	switch (thread->state) {
	case WEFT_PROGRESS_PARKED:
		return thread->holds && !cq->sleepers;
	case WEFT_PROGRESS_STANDING_BY:
		return thread->holds && thread->urgent;
	case WEFT_PROGRESS_ARMED:
		return cq->rearm;
	default:
		return false;
	}
}

/*
 * The program is about to unlock the queue: wake the thread if it has to take
 * over, and stop locking once the last hold is gone.
 */
void weft_progress_thread_notify(struct weft_cq *cq)
{
	struct weft_progress_thread *thread = cq->thread;

	if (progress_thread_needs_waking(cq)) {
		eventfd_write(thread->wake_fd, 1);
		thread->state = WEFT_PROGRESS_AWAKE;
	}
	if (thread->urgent)
		thread->program_polled = false;
	thread->urgent = false;
	if (thread->forced_locking && !thread->holds) {
		thread->forced_locking = false;
		WRITE_ONCE(cq->mode, WEFT_CQ_PLAIN);
	}
}

/* The queue is not locked, and has no context left. */
void weft_progress_thread_stop(struct weft_cq *cq)
{
	if (!cq->thread)
		return;
	pthread_mutex_lock(&cq->lock);
	cq->thread->stop = true;
	pthread_mutex_unlock(&cq->lock);
	eventfd_write(cq->thread->wake_fd, 1);
	pthread_join(cq->thread->id, NULL);
	progress_thread_free(cq);
}
