/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The thread that runs a queue's agents while the program is away. */
#ifndef WEFT_DEPUTY_H
#define WEFT_DEPUTY_H

#include <poll.h>

#include "owner.h"

enum weft_deputy_state {
	WEFT_DEPUTY_AWAKE,
	/* Asleep until its bell rings. */
	WEFT_DEPUTY_PARKED,
	/* The program has been polling; it will look in again shortly. */
	WEFT_DEPUTY_STANDING_BY,
	/* Asleep until a link has work. */
	WEFT_DEPUTY_ARMED,
};

/**
 * struct weft_deputy - the thread; the queue's mutex guards all fields
 * @thread: itself
 * @bell: an eventfd that wakes it
 * @holds: pieces of work that must go on without the program
 * @state: see there
 * @borrowed: the queue takes its lock only because of @holds
 * @visited: the program has polled since the thread last looked
 * @stirred: what it armed may have been undone
 * @urgent: it is to take over as soon as the program leaves
 * @stop: it is to end
 * @fds: what it sleeps on; its own
 * @room: in @fds
 */
struct weft_deputy {
	pthread_t thread;
	int bell;
	unsigned int holds;
	enum weft_deputy_state state;
	bool borrowed;
	bool visited;
	bool stirred;
	bool urgent;
	bool stop;
	struct pollfd *fds;
	unsigned int room;
};

int weft_deputy_hold(struct weft_cq *cq, bool urgent);
void weft_deputy_brief(struct weft_cq *cq);
void weft_deputy_stop(struct weft_cq *cq);

static inline void weft_deputy_release(struct weft_cq *cq)
{
	cq->deputy->holds--;
}

/* In a plain queue the caller has no lock, and the thread has no work. */
static inline bool weft_deputy_on_duty(const struct weft_cq *cq)
{
	return cq->mode == WEFT_CQ_LOCKED && cq->deputy;
}

static inline void weft_deputy_stir(struct weft_cq *cq)
{
	if (weft_deputy_on_duty(cq))
		cq->deputy->stirred = true;
}

static inline void weft_deputy_visit(struct weft_cq *cq)
{
	if (weft_deputy_on_duty(cq))
		cq->deputy->visited = true;
}

#endif /* WEFT_DEPUTY_H */
