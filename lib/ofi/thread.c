// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * FI_PROGRESS_AUTO.
 *
 * The kernel moves large messages by itself, but the rest waits for a library
 * call: sends that found no room, small receives, multi-receive buffers, and
 * the acknowledgements of these. A progress thread makes that call when the
 * program does not. While the program does call, the thread polls on a timer
 * and stays unarmed, so that senders do not pay for waking it.
 */
#include <signal.h>

#include "ofi.h"

#define RECHECK_MS 5

struct wfi_thread {
	pthread_t id;
	struct wfi_wait wait;
	bool stop;
};

static void *progress_thread_run(void *arg)
{
	struct wfi_domain *domain = arg;
	struct wfi_thread *thread = domain->thread;
	struct pollfd fd = { .fd = thread->wait.fd, .events = POLLIN };

	pthread_mutex_lock(&domain->lock);
	while (!thread->stop && !domain->broken) {
		bool program_is_polling = domain->program_called, sleep = false;

		domain->program_called = false;
		wfi_drain(domain);
		if (!program_is_polling)
			sleep = wfi_wait_arm(&thread->wait, domain);
		/* Polling disarms weft_fd(), on which others may be asleep. */
		if (!sleep && !SLIST_EMPTY(&domain->armed) &&
		    weft_arm(domain->queue))
			wfi_wake_all(domain);
		pthread_mutex_unlock(&domain->lock);
		if (program_is_polling)
			poll(NULL, 0, RECHECK_MS);
		else if (sleep)
			poll(&fd, 1, -1);
		pthread_mutex_lock(&domain->lock);
	}
	pthread_mutex_unlock(&domain->lock);
	return NULL;
}

static void thread_free(struct wfi_domain *domain)
{
	wfi_wait_destroy(&domain->thread->wait, domain);
	free(domain->thread);
}

int wfi_thread_start(struct wfi_domain *domain)
{
	struct wfi_thread *thread = calloc(1, sizeof(*thread));
	sigset_t all, old;
	int err;

	if (!thread)
		return -FI_ENOMEM;
	err = wfi_wait_init(&thread->wait, domain, FI_WAIT_FD);
	if (err) {
		free(thread);
		return err;
	}
	domain->thread = thread;

	/* Signals are for the program's own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	err = -pthread_create(&thread->id, NULL, progress_thread_run, domain);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (err)
		thread_free(domain);
	else
		pthread_setname_np(thread->id, "weft-progress");
	return err;
}

void wfi_thread_stop(struct wfi_domain *domain)
{
	if (!domain->thread)
		return;
	wfi_lock(domain);
	domain->thread->stop = true;
	wfi_unlock(domain);
	pthread_join(domain->thread->id, NULL);
	thread_free(domain);
}
