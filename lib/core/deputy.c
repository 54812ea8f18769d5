// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The deputy is started on first need, and sleeps in the kernel between steps.
 *
 * A queue that is not thread-safe takes its lock only while something holds the
 * deputy.  The program's own thread makes both changes of mode, with the mutex
 * held, and without a hold the deputy touches nothing but its own fields.
 *
 * A program that polls or waits does the work itself.  The deputy then only
 * looks in now and then, so that no message pays for waking it.
 */
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent.h"
#include "deputy.h"
#include "thread.h"

#define LOOK_IN_MS 1

static bool watch(struct weft_deputy *deputy, unsigned int *count, int fd)
{
	if (fd < 0)
		return true;
	if (*count == deputy->room) {
		struct pollfd *fds = reallocarray(deputy->fds, 2 * *count,
						  sizeof(*fds));

		if (!fds)
			return false;
		deputy->fds = fds;
		deputy->room *= 2;
	}
	deputy->fds[(*count)++] = (struct pollfd){ fd, POLLIN, 0 };
	return true;
}

/* Run one context's agent, and say for how long it can then be left alone. */
static int serve_rx(struct weft_rx *rx, unsigned int *nr_fds)
{
	struct weft_deputy *deputy = rx->cq->deputy;
	struct weft_link *link;
	bool watched;

	weft_rx_enter(rx);
	weft_rx_progress(rx);
	weft_rx_leave(rx);
	weft_agent_run(rx->agent);
	/* The program is told of this by its next poll. */
	if (rx->dev.error || !deputy->holds)
		return INT_MAX;
	watched = watch(deputy, nr_fds, rx->dev.fd);
	for (link = rx->links; link && watched; link = link->next)
		watched = watch(deputy, nr_fds, link->fd);
	return min_int(weft_rx_arm(rx), watched ? INT_MAX : LOOK_IN_MS);
}

/* Unlocks the queue, and returns the most milliseconds to sleep. */
static int serve(struct weft_cq *cq, unsigned int *nr_fds)
{
	struct weft_deputy *deputy = cq->deputy;
	int ms = INT_MAX;

	if (deputy->visited || !deputy->holds || cq->sleepers) {
		deputy->state = deputy->visited ? WEFT_DEPUTY_STANDING_BY :
						  WEFT_DEPUTY_PARKED;
		ms = deputy->visited ? LOOK_IN_MS : INT_MAX;
		deputy->visited = false;
		pthread_mutex_unlock(&cq->lock);
		return ms;
	}
	list_for_each(node, &cq->contexts)
		if (weft_rx_of(node)->agent)
			ms = min_int(ms, serve_rx(weft_rx_of(node), nr_fds));
	deputy->state = deputy->holds ? WEFT_DEPUTY_ARMED : WEFT_DEPUTY_PARKED;
	deputy->stirred = false;
	weft_cq_hand_over(cq);
	return ms;
}

static void *run(void *arg)
{
	struct weft_cq *cq = arg;
	struct weft_deputy *deputy;
	eventfd_t ignored;

	pthread_mutex_lock(&cq->lock);
	for (deputy = cq->deputy; !deputy->stop;) {
		unsigned int nr_fds = 1;
		int ms = serve(cq, &nr_fds);

		if (poll(deputy->fds, nr_fds, ms == INT_MAX ? -1 : ms) > 0 &&
		    deputy->fds[0].revents)
			eventfd_read(deputy->bell, &ignored);
		pthread_mutex_lock(&cq->lock);
	}
	pthread_mutex_unlock(&cq->lock);
	return NULL;
}

static void destroy(struct weft_cq *cq)
{
	if (cq->deputy->bell >= 0)
		close(cq->deputy->bell);
	free(cq->deputy->fds);
	free(cq->deputy);
	cq->deputy = NULL;
}

static int spawn(struct weft_cq *cq)
{
	struct weft_deputy *deputy = cq->deputy;

	deputy->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (deputy->bell < 0)
		return -errno;
	deputy->fds = malloc(sizeof(*deputy->fds));
	if (!deputy->fds)
		return -ENOMEM;
	deputy->fds[0] = (struct pollfd){ deputy->bell, POLLIN, 0 };
	deputy->room = 1;
	return weft_thread_start(&deputy->thread, "weft-coll", run, cq);
}

/*
 * Have the agents run until weft_deputy_release(), whatever the program does.
 * Unless @urgent, a deputy that is standing by takes over when it next looks.
 */
int weft_deputy_hold(struct weft_cq *cq, bool urgent)
{
	struct weft_deputy *deputy = cq->deputy;

	if (!deputy) {
		int err;

		deputy = calloc(1, sizeof(*deputy));
		if (!deputy)
			return -ENOMEM;
		cq->deputy = deputy;
		err = spawn(cq);
		if (err) {
			destroy(cq);
			return err;
		}
	}
	if (cq->mode == WEFT_CQ_PLAIN) {
		pthread_mutex_lock(&cq->lock);
		WRITE_ONCE(cq->mode, WEFT_CQ_LOCKED);
		deputy->borrowed = true;
	}
	deputy->holds++;
	deputy->stirred = true;
	deputy->urgent |= urgent;
	return 0;
}

static bool needs_waking(const struct weft_cq *cq)
{
	const struct weft_deputy *deputy = cq->deputy;

	switch (deputy->state) {
	case WEFT_DEPUTY_PARKED:
		return deputy->holds && !cq->sleepers;
	case WEFT_DEPUTY_STANDING_BY:
		return deputy->holds && deputy->urgent;
	case WEFT_DEPUTY_ARMED:
		return deputy->stirred;
	default:
		return false;
	}
}

/* The program is about to unlock the queue. */
void weft_deputy_brief(struct weft_cq *cq)
{
	struct weft_deputy *deputy = cq->deputy;

	if (needs_waking(cq)) {
		eventfd_write(deputy->bell, 1);
		deputy->state = WEFT_DEPUTY_AWAKE;
	}
	if (deputy->urgent)
		deputy->visited = false;
	deputy->urgent = false;
	if (deputy->borrowed && !deputy->holds) {
		deputy->borrowed = false;
		WRITE_ONCE(cq->mode, WEFT_CQ_PLAIN);
	}
}

/* The queue is not locked, and has no context left. */
void weft_deputy_stop(struct weft_cq *cq)
{
	if (!cq->deputy)
		return;
	pthread_mutex_lock(&cq->lock);
	cq->deputy->stop = true;
	pthread_mutex_unlock(&cq->lock);
	eventfd_write(cq->deputy->bell, 1);
	pthread_join(cq->deputy->thread, NULL);
	destroy(cq);
}
