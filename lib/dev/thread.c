// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Starting a thread that the program does not notice. */
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "thread.h"

int weft_thread_start(pthread_t *thread, const char *name, void *(*fn)(void *),
		      void *arg)
{
	sigset_t all, old;
	cpu_set_t any;
	int err;

	/* Signals are for the program's own threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	errno = 0;
	err = pthread_create(thread, NULL, fn, arg);
	/* EAGAIN also stands for a lack of memory, which only errno shows. */
	if (err == EAGAIN)
		err = errno == ENOMEM ? ENOMEM : ENOSPC;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (err)
		return -err;
	pthread_setname_np(*thread, name);
	/*
	 * A launcher binds a rank to one core, where the thread could not copy
	 * while the rank computes.  The job's cpuset still confines it.
	 */
	memset(&any, 0xff, sizeof(any));
	pthread_setaffinity_np(*thread, sizeof(any), &any);
	return 0;
}
