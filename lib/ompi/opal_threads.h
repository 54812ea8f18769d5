/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Debian 13's libopenmpi-dev lacks the three headers that tie Open MPI 5's
 * locks to pthreads.  This one stands in for them, as compat.h tells Open MPI.
 */
#ifndef WEFT_OMPI_OPAL_THREADS_H
#define WEFT_OMPI_OPAL_THREADS_H

#include <pthread.h>
#include <sched.h>

#define opal_thread_internal_mutex_t pthread_mutex_t
#define opal_thread_internal_cond_t pthread_cond_t
#define opal_tsd_key_t pthread_key_t

#define OPAL_THREAD_INTERNAL_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER

/* The headers' inline code makes no recursive mutex. */
#define opal_thread_internal_mutex_init(mutex, recursive) \
	((void)(recursive), pthread_mutex_init(mutex, NULL))
#define opal_thread_internal_mutex_lock pthread_mutex_lock
#define opal_thread_internal_mutex_trylock pthread_mutex_trylock
#define opal_thread_internal_mutex_unlock pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy pthread_mutex_destroy
#define opal_thread_internal_cond_init(cond) pthread_cond_init(cond, NULL)
#define opal_thread_internal_cond_signal pthread_cond_signal
#define opal_thread_internal_cond_destroy pthread_cond_destroy
#define opal_tsd_get(key, value) (*(value) = pthread_getspecific(key))

static inline void opal_thread_yield(void)
{
	sched_yield();
}

#endif /* WEFT_OMPI_OPAL_THREADS_H */
