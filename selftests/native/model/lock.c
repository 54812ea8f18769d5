// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The model's lock.  Its holder makes as few system calls as it can: they are
 * where a process is most likely to lose its core, or to be killed.  So other
 * processes are woken once the lock has been dropped.
 */
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

/* The module's locks spin, and a sleep would take longer than most holds. */
#define SPINS 300

static __thread struct wakeup *wakeups;

struct wakeup *wakeup_add(void)
{
	struct wakeup *wakeup = calloc(1, sizeof(*wakeup));

	assert(wakeup);
	wakeup->next = wakeups;
	wakeups = wakeup;
	return wakeup;
}

void model_lock(void)
{
	int err = EBUSY;

	for (int i = 0; model_is_shared() && err == EBUSY && i < SPINS; i++)
		err = pthread_mutex_trylock(&model->lock);
	if (err == EBUSY)
		err = pthread_mutex_lock(&model->lock);
	/* What the dead holder left half done stays so. */
	if (err == EOWNERDEAD)
		err = pthread_mutex_consistent(&model->lock);
	assert(!err);
}

void lock_drop(void)
{
	struct wakeup *wakeup;

	job_run_all();
	pthread_mutex_unlock(&model->lock);
	while ((wakeup = wakeups)) {
		wakeups = wakeup->next;
		if (wakeup->futex)
			syscall(SYS_futex, wakeup->futex, FUTEX_WAKE, 1);
		else
			descriptor_notify(&wakeup->descriptor);
		free(wakeup);
	}
}

void model_settle(void)
{
	do
		job_run_all();
	while (copy_run_due());
}

void model_unlock(void)
{
	model_settle();
	lock_drop();
}
