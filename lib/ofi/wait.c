// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Sleeping on a queue or counter.
 *
 * A sleeper arms weft's descriptor and puts itself on the domain's list.
 * Another thread may then take its completion from weft, or undo the arming by
 * polling. So whoever delivers a completion, and whoever leaves the domain
 * other than to sleep, signals every wait object on the list.
 */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "ofi.h"

#define SPIN_NS 50000

int64_t wfi_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL * NS_PER_MS + now.tv_nsec;
}

/* What is left of a time-out that began at @start, for poll(). */
int wfi_ms_left(int64_t start, int timeout_ms)
{
	int64_t spent = (wfi_now() - start) / NS_PER_MS;

	if (timeout_ms < 0)
		return -1;
	return spent < timeout_ms ? timeout_ms - spent : 0;
}

static int epoll_add(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event);
}

static int wait_open_fds(struct wfi_wait *wait, struct wfi_domain *domain)
{
	wait->signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wait->signal_fd < 0)
		return -errno;
	wait->fd = epoll_create1(EPOLL_CLOEXEC);
	if (wait->fd < 0 || epoll_add(wait->fd, wait->signal_fd) ||
	    epoll_add(wait->fd, weft_fd(domain->queue)))
		return -errno;
	return 0;
}

int wfi_wait_init(struct wfi_wait *wait, struct wfi_domain *domain,
		  enum fi_wait_obj type)
{
	int err;

	*wait = (struct wfi_wait){ .type = type, .fd = -1, .signal_fd = -1 };
	if (type == FI_WAIT_NONE || type == FI_WAIT_YIELD)
		return 0;
	if (type != FI_WAIT_UNSPEC && type != FI_WAIT_FD) {
		wfi_info(CQ, "the wait object must be a descriptor\n");
		return type > FI_WAIT_POLLFD ? -FI_EINVAL : -FI_ENOSYS;
	}
	wait->type = FI_WAIT_FD;
	wfi_lock(domain);
	err = wait_open_fds(wait, domain);
	wfi_unlock(domain);
	if (err)
		wfi_wait_destroy(wait, domain);
	return err;
}

void wfi_wait_destroy(struct wfi_wait *wait, struct wfi_domain *domain)
{
	wfi_lock(domain);
	wfi_wake_all(domain);
	wfi_unlock(domain);
	if (wait->fd >= 0)
		close(wait->fd);
	if (wait->signal_fd >= 0)
		close(wait->signal_fd);
	wait->type = FI_WAIT_NONE;
}

int wfi_wait_control(struct wfi_wait *wait, int command, void *arg)
{
	switch (command) {
	case FI_GETWAITOBJ:
		*(enum fi_wait_obj *)arg = wait->type;
		return 0;
	case FI_GETWAIT:
		if (wait->fd < 0)
			return -FI_ENODATA;
		*(int *)arg = wait->fd;
		return 0;
	default:
		return -FI_ENOSYS;
	}
}

/* Wake the threads that sleep on @wait. The caller needs no lock. */
void wfi_wait_signal(struct wfi_wait *wait)
{
	if (wait->signal_fd >= 0)
		eventfd_write(wait->signal_fd, 1);
}

void wfi_wake_all(struct wfi_domain *domain)
{
	struct wfi_wait *wait;

	while ((wait = SLIST_FIRST(&domain->armed))) {
		SLIST_REMOVE_HEAD(&domain->armed, link);
		wait->armed = false;
		wfi_wait_signal(wait);
	}
}

void wfi_wake_and_unlock(struct wfi_domain *domain)
{
	domain->program_called = true;
	wfi_wake_all(domain);
	pthread_mutex_unlock(&domain->lock);
}

static void unlock_to_sleep(struct wfi_domain *domain)
{
	if (domain->threaded)
		pthread_mutex_unlock(&domain->lock);
}

/* Returns whether it is safe to sleep on @wait->fd; if not, make progress. */
bool wfi_wait_arm(struct wfi_wait *wait, struct wfi_domain *domain)
{
	eventfd_t signals;

	/* Leave @signal_fd readable until every sleeper has woken. */
	if (wait->fd < 0 || (wait->sleepers && !wait->armed))
		return false;
	if (!wait->sleepers)
		eventfd_read(wait->signal_fd, &signals);
	if (weft_arm(domain->queue))
		return false;
	if (!wait->armed)
		SLIST_INSERT_HEAD(&domain->armed, wait, link);
	wait->armed = true;
	return true;
}

static void wait_sleep(struct wfi_wait *wait, struct wfi_domain *domain, int ms)
{
	struct pollfd fd = { .fd = wait->fd, .events = POLLIN };

	wait->sleepers++;
	unlock_to_sleep(domain);
	poll(&fd, 1, ms);
	wfi_lock(domain);
	if (!--wait->sleepers && wait->armed) {
		SLIST_REMOVE(&domain->armed, wait, wfi_wait, link);
		wait->armed = false;
	}
}

/*
 * Make progress until @ready, or return false at the time-out. The lock is held
 * on entry and on return.
 */
bool wfi_wait_until(struct wfi_wait *wait, struct wfi_domain *domain,
		    bool (*ready)(void *arg), void *arg, int timeout_ms)
{
	int64_t start = wfi_now();

	while (!ready(arg)) {
		int left;

		wfi_progress(domain);
		if (ready(arg))
			break;
		left = wfi_ms_left(start, timeout_ms);
		if (!left)
			return false;
		if (wfi_now() - start < SPIN_NS ||
		    !wfi_wait_arm(wait, domain)) {
			wfi_unlock_idle(domain);
			wfi_lock(domain);
		} else if (!ready(arg)) {
			/* Arming may have consumed fi_cq_signal()'s wake-up. */
			wait_sleep(wait, domain, left);
		}
	}
	return true;
}

static int trywait_one(struct wfi_wait *wait, struct wfi_domain *domain,
		       bool (*is_ready)(void *arg), void *arg)
{
	if (wait->fd < 0)
		return -FI_EINVAL;
	wfi_lock(domain);
	wfi_progress(domain);
	if (!wfi_wait_arm(wait, domain) || is_ready(arg)) {
		wfi_unlock(domain);
		return -FI_EAGAIN;
	}
	unlock_to_sleep(domain);
	return 0;
}

int wfi_trywait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	int err = 0;

	for (int i = 0; i < count && !err; i++) {
		struct wfi_cntr *cntr = wfi_of(cntr, fids[i]);
		struct wfi_cq *cq = wfi_of(cq, fids[i]);

		if (fids[i]->fclass == FI_CLASS_CQ)
			err = trywait_one(&cq->wait, cq->domain, wfi_cq_ready,
					  cq);
		else if (fids[i]->fclass == FI_CLASS_CNTR)
			err = trywait_one(&cntr->wait, cntr->domain,
					  wfi_cntr_changed, cntr);
		else if (fids[i]->fclass == FI_CLASS_EQ)
			err = wfi_eq_trywait(fids[i]);
		else
			err = -FI_EINVAL;
	}
	return err;
}
