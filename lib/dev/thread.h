/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The library's own threads. */
#ifndef WEFT_THREAD_H
#define WEFT_THREAD_H

#include <pthread.h>

/* Returns -ENOSPC at a limit on threads. */
int weft_thread_start(pthread_t *thread, const char *name, void *(*fn)(void *),
		      void *arg);

#endif /* WEFT_THREAD_H */
