/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The completion queue.  An endpoint belongs to one receive context, and that
 * to one queue, whose lock guards them all.  Each lives as long as any that
 * belongs to it.
 */
#ifndef WEFT_CORE_CQ_H
#define WEFT_CORE_CQ_H

#include <pthread.h>

#include "bounce.h"

/* How often to try again what waits for memory, or for the program. */
#define WEFT_RETRY_MS 20

struct weft_progress_thread;

enum weft_cq_mode {
	/* What a child finds, since fork() wipes the queue's page. */
	WEFT_CQ_FORKED,
	WEFT_CQ_PLAIN,
	WEFT_CQ_LOCKED,
};

/**
 * struct weft_cq - a completion queue
 * @mode: enum weft_cq_mode
 * @polls: counts the polls that found their completions without progress
 * @doorbell_due: a WEFT_MORE send left the doorbell to a later call
 * @done: completed operations
 * @ops: the pool of operations
 * @contexts: its receive contexts
 * @spin_ns: how long to poll before sleeping
 * @timer_at: when @timer_fd fires or has fired, or 0 if it is not set
 * @epoll_fd: over the descriptors of all its links, @event_fd and @timer_fd
 * @event_fd: wakes sleepers
 * @timer_fd: bounds a sleep on weft_fd()
 * @woken: weft_wake() was called; needs no lock
 * @sleepers: threads asleep in weft_wait()
 * @idle_turns: rises while a thread waits, which is how "weft stat" can tell
 * @armed: the program may be asleep on weft_fd()
 * @thread_safe: as asked for; @thread may put any queue in WEFT_CQ_LOCKED
 * @rearm: @thread has new work, or a poll consumed what would have woken it
 * @thread: the progress thread, or NULL until it is needed
 * @bounces: for its packed operations
 * @lock: guards the queue, its contexts and endpoints, in WEFT_CQ_LOCKED
 */
struct weft_cq {
	uint32_t mode;
	uint16_t polls;
	bool doorbell_due;
	struct list done;
	struct weft_op_pool ops;
	struct list contexts;
	uint64_t spin_ns;
	uint64_t timer_at;
	int epoll_fd;
	int event_fd;
	int timer_fd;
	int woken;
	unsigned int sleepers;
	unsigned int idle_turns;
	bool armed;
	bool thread_safe;
	bool rearm;
	struct weft_progress_thread *thread;
	struct weft_bounce_pool bounces;
	pthread_mutex_t lock;
};

int weft_cq_create(const struct weft_attr *attr, struct weft_cq **cq);
void weft_cq_destroy(struct weft_cq *cq);
int weft_cq_watch(struct weft_cq *cq, int fd);
void weft_cq_unwatch(struct weft_cq *cq, int fd);

/* This needs no lock, as threads may lose each other's counts. */
static inline void weft_cq_note_idle(struct weft_cq *cq)
{
	WRITE_ONCE(cq->idle_turns, READ_ONCE(cq->idle_turns) + 1);
}

/* Can an operation be had with no lock and no allocation? */
static inline bool weft_cq_is_ready(const struct weft_cq *cq)
{
	return cq->mode == WEFT_CQ_PLAIN && cq->ops.free;
}

#endif /* WEFT_CORE_CQ_H */
