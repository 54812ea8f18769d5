/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue's progress thread. */
#ifndef WEFT_API_PROGRESS_THREAD_H
#define WEFT_API_PROGRESS_THREAD_H

#include <poll.h>

#include "../core/cq.h"

enum weft_progress_thread_state {
	WEFT_PROGRESS_AWAKE,
	/* It has no hold, or another thread waits on the queue. */
	WEFT_PROGRESS_PARKED,
	/* The program has been polling, so the thread sleeps on a timer. */
	WEFT_PROGRESS_STANDING_BY,
	/* Asleep until a link has work. */
	WEFT_PROGRESS_ARMED,
};

/**
 * struct weft_progress_thread - the thread; the queue's mutex guards all fields
 * @id: its pthread
 * @wake_fd: an eventfd that wakes it
 * @holds: pieces of work that must go on without the program
 * @state: what it sleeps for, as far as the collectives go
 * @forced_locking: the queue takes its lock only because of @holds
 * @program_polled: the program has polled since the thread last checked
 * @urgent: the thread is to take over as soon as the program leaves the library
 * @gives_way: once woken, it first lets the program have the CPU; needs no lock
 * @stop: the thread is to end
 * @fds: its poll set, which no other thread touches
 * @room: entries that fit in @fds
 * @callback: from weft_progress_start(), or NULL
 * @callback_arg: the argument of @callback
 * @callback_at: when @callback is next due
 */
struct weft_progress_thread {
	pthread_t id;
	int wake_fd;
	unsigned int holds;
	enum weft_progress_thread_state state;
	bool forced_locking;
	bool program_polled;
	bool urgent;
	bool gives_way;
	bool stop;
	struct pollfd *fds;
	unsigned int room;
	int (*callback)(void *arg, int *fd);
	void *callback_arg;
	uint64_t callback_at;
};

int weft_progress_thread_hold(struct weft_cq *cq, bool urgent);
void weft_progress_thread_notify(struct weft_cq *cq);
void weft_progress_thread_stop(struct weft_cq *cq);

static inline void weft_progress_thread_release(struct weft_cq *cq)
{
	cq->thread->holds--;
}

/*
 * The held thread's work is all for the CPU.  If it has no CPU but the
 * program's, it would only do that work inside the program's call.
 */
static inline void weft_progress_thread_give_way(struct weft_cq *cq)
{
	WRITE_ONCE(cq->thread->gives_way, true);
}

static inline void weft_progress_thread_note_poll(struct weft_cq *cq)
{
	/* In a plain queue the caller has no lock, and the thread no work. */
	if (cq->mode == WEFT_CQ_LOCKED && cq->thread)
		cq->thread->program_polled = true;
}

#endif /* WEFT_API_PROGRESS_THREAD_H */
