// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The search for one service's address.  Both the C library and the module
 * block, and a signal would make the module start again.  So a search always
 * runs in a thread of its own, which takes no signals.
 */
#include <errno.h>
#include <unistd.h>

#include "../core/util.h"
#include "host.h"
#include "query.h"
#include "sys.h"
#include "thread.h"

/* Between attempts. */
#define PAUSE_FIRST_MS 4
#define PAUSE_MAX_MS 250
#define ATTEMPT_MAX_MS 60000

ASSERT_SAME(WEFT_NAME_MAX + 1, WEFT_NAME_SIZE);

static int query_ms_left(const struct weft_query *query)
{
	uint64_t now = now_ns(), most = now + ATTEMPT_MAX_MS * NSEC_PER_MSEC;

	return ms_until(query->deadline < most ? query->deadline : most, now);
}

static int query_look_up(struct weft_query *query)
{
	struct weft_lookup *lookup = &query->lookup;
	int err, pause = PAUSE_FIRST_MS, last = -ETIMEDOUT;

	do {
		lookup->timeout_ms = query_ms_left(query);
		err = weft_sys_ioctl(query->fd, WEFT_IOC_LOOKUP, lookup);
		/* An attempt that the deadline cuts short tells nothing new. */
		if (err == -EAGAIN) {
			lookup->attempt++;
			last = -ETIMEDOUT;
		} else if (err == -ESRCH && query->waits) {
			last = err;
		} else if (err != -ETIMEDOUT) {
			return err;
		}
		usleep(min_int(pause, query_ms_left(query)) * 1000);
		pause = min_int(2 * pause, PAUSE_MAX_MS);
	} while (query_ms_left(query) && !READ_ONCE(query->abandoned));
	return last;
}

void weft_query_run(struct weft_query *query)
{
	int err = 0;

	if (query->host[0])
		err = weft_host_find(query->host, &query->lookup,
				     &query->reason);
	query->status = err ?: query_look_up(query);
}

static void *query_main(void *query)
{
	weft_query_run(query);
	return NULL;
}

/* Run a query that has no descriptor yet, and return its status. */
int weft_query_wait(struct weft_query *query)
{
	pthread_t thread;
	int err, state;

	query->fd = weft_sys_open();
	if (query->fd < 0)
		return query->fd;
	/* The thread writes to the caller's stack. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	err = weft_thread_start(&thread, "weft-resolve", query_main, query);
	if (!err)
		pthread_join(thread, NULL);
	weft_sys_close(query->fd);
	pthread_setcancelstate(state, NULL);
	return err ?: query->status;
}
