// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Of the threads that wait, one at a time is in weft_wait(), and stores each
 * completion in its operation.  The others sleep on a condition variable.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <weft/rma.h>
#include <weft/service.h>

#include "queue.h"

#define BATCH 32
/* Completions that end no operation of this side's. */
#define EVENT_FLAGS \
	(WEFT_WRITTEN | WEFT_FETCHED | WEFT_PEER_CAME | WEFT_PEER_GONE)

struct op_list {
	struct pyweft_op *first;
	struct pyweft_op *last;
};

/**
 * struct pyweft_queue - an endpoint, and who waits on it
 * @lock: protects the rest, and keeps @ep open
 * @changed: a thread has stopped polling
 * @ep: NULL once it is closed
 * @polling: a thread is in weft_wait(), without @lock
 * @watchers: event loops that sleep on weft_fd()
 * @error: an event was lost, which the next wait reports
 * @ended: operations whose buffers Python has yet to let go of
 * @events: those that nobody has asked for yet, each allocated here
 * @listeners: operations that wait for an event
 */
struct pyweft_queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct weft_ep *ep;
	bool polling;
	unsigned int watchers;
	int error;
	struct op_list ended;
	struct op_list events;
	struct op_list listeners;
};

static const struct weft_completion cancelled = { .status = -ECANCELED };

static void op_list_add(struct op_list *list, struct pyweft_op *op)
{
	op->next = NULL;
	*(list->first ? &list->last->next : &list->first) = op;
	list->last = op;
}

static struct pyweft_op *op_list_pop(struct op_list *list)
{
	struct pyweft_op *op = list->first;

	if (op)
		list->first = op->next;
	return op;
}

static bool op_list_remove(struct op_list *list, struct pyweft_op *op)
{
	struct pyweft_op **link = &list->first, *before = NULL;

	for (; *link != op; link = &before->next) {
		before = *link;
		if (!before)
			return false;
	}
	*link = op->next;
	if (list->last == op)
		list->last = before;
	return true;
}

static void queue_end_op(struct pyweft_queue *queue, struct pyweft_op *op,
			 const struct weft_completion *done)
{
	op->done = *done;
	op_list_add(&queue->ended, op);
	/* Python reads the state without the lock. */
	__atomic_store_n(&op->state, PYWEFT_ENDED, __ATOMIC_RELEASE);
}

/* Give an event to the oldest listener, or else add it to @list. */
static void queue_deliver_event(struct pyweft_queue *queue,
				struct op_list *list,
				const struct weft_completion *done)
{
	struct pyweft_op *op = op_list_pop(&queue->listeners);

	if (op) {
		queue_end_op(queue, op, done);
		return;
	}
	op = malloc(sizeof(*op));
	if (!op) {
		queue->error = -ENOMEM;
		return;
	}
	op->done = *done;
	op_list_add(list, op);
}

/* Called with the lock, which it drops meanwhile.  Returns as weft_wait(). */
static int queue_poll(struct pyweft_queue *queue, struct weft_ep *ep,
		      int wait_ms)
{
	struct weft_completion done[BATCH];
	int count;

	queue->polling = true;
	pthread_mutex_unlock(&queue->lock);
	count = weft_wait(ep, done, BATCH, wait_ms);
	pthread_mutex_lock(&queue->lock);
	queue->polling = false;
	for (int i = 0; i < count; i++) {
		if (done[i].flags & EVENT_FLAGS)
			queue_deliver_event(queue, &queue->events, &done[i]);
		else
			queue_end_op(queue, done[i].context, &done[i]);
	}
	pthread_cond_broadcast(&queue->changed);
	return count;
}

static void queue_follow(struct pyweft_queue *queue, int wait_ms)
{
	struct timespec until;
	long long ns;

	clock_gettime(CLOCK_MONOTONIC, &until);
	ns = until.tv_nsec + wait_ms * 1000000LL;
	until.tv_sec += ns / 1000000000;
	until.tv_nsec = ns % 1000000000;
	pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC,
			       &until);
}

/* pyweft_wait(), with the lock held. */
static int queue_wait(struct pyweft_queue *queue, struct pyweft_op *op,
		      int wait_ms)
{
	int err = 0;

	if (!queue->ep)
		return -ESHUTDOWN;
	if (op->state == PYWEFT_POSTED && !queue->polling) {
		err = queue_poll(queue, queue->ep, wait_ms);
		/* A sleep may have taken a wake-up that was an event loop's. */
		if (wait_ms && queue->watchers && queue->ep)
			weft_wake(queue->ep);
	} else if (op->state == PYWEFT_POSTED && wait_ms) {
		queue_follow(queue, wait_ms);
	}
	if (queue->error) {
		err = queue->error;
		queue->error = 0;
	}
	if (err < 0)
		return err;
	if (queue->ended.first != op || op->next)
		return 1;
	op_list_pop(&queue->ended);
	op->state = PYWEFT_REAPED;
	return 0;
}

/* Takes over @ep, which must be thread-safe.  Returns NULL without memory. */
struct pyweft_queue *pyweft_queue_create(struct weft_ep *ep)
{
	struct pyweft_queue *queue = calloc(1, sizeof(*queue));

	if (!queue) {
		weft_close(ep);
		return NULL;
	}
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->changed, NULL);
	queue->ep = ep;
	return queue;
}

/* Operations that are still PYWEFT_POSTED afterwards have been cancelled. */
void pyweft_queue_close(struct pyweft_queue *queue)
{
	struct weft_ep *ep = pyweft_lock(queue);

	if (ep) {
		queue->ep = NULL;
		weft_wake(ep);
		while (queue->polling)
			pthread_cond_wait(&queue->changed, &queue->lock);
		/* Keep the results of those that have ended already. */
		while (queue_poll(queue, ep, 0) == BATCH)
			;
		weft_close(ep);
		while (queue->events.first)
			free(op_list_pop(&queue->events));
		queue->ended.first = NULL;
		queue->listeners.first = NULL;
	}
	pyweft_unlock(queue);
}

void pyweft_queue_destroy(struct pyweft_queue *queue)
{
	free(queue);
}

/* Forget the parent's threads.  The library refuses the child's calls. */
void pyweft_queue_after_fork(struct pyweft_queue *queue)
{
	*queue = (struct pyweft_queue){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
		.ep = queue->ep,
	};
}

/* Returns the endpoint, or NULL if it is closed; either way with the lock. */
struct weft_ep *pyweft_lock(struct pyweft_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	return queue->ep;
}

void pyweft_unlock(struct pyweft_queue *queue)
{
	pthread_mutex_unlock(&queue->lock);
}

/*
 * End a call that took the lock to post @op, with the result @err.  Unless
 * @wait_ms is 0, go on as pyweft_wait(), which saves Python a call.  A refused
 * operation has @err as its status.  Returns as pyweft_wait().
 */
int pyweft_posted(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		  int err)
{
	int result = 0;

	if (err) {
		op->done.status = err;
		op->state = PYWEFT_REAPED;
	} else {
		op->state = op->state ?: PYWEFT_POSTED;
		result = wait_ms ? queue_wait(queue, op, wait_ms) : 1;
	}
	pyweft_unlock(queue);
	return result;
}

/* Post an operation that ends with the oldest event that no other has taken. */
int pyweft_event(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms)
{
	struct pyweft_op *event;

	if (!pyweft_lock(queue))
		return pyweft_posted(queue, op, wait_ms, -ESHUTDOWN);
	event = op_list_pop(&queue->events);
	if (event)
		queue_end_op(queue, op, &event->done);
	else
		op_list_add(&queue->listeners, op);
	free(event);
	return pyweft_posted(queue, op, wait_ms, 0);
}

/* If @op has ended with an event, make that the next again, and cancel @op. */
void pyweft_give_back(struct pyweft_queue *queue, struct pyweft_op *op)
{
	struct weft_ep *ep = pyweft_lock(queue);
	struct op_list events = {};

	if (ep && op->done.flags & EVENT_FLAGS) {
		queue_deliver_event(queue, &events, &op->done);
		while (queue->events.first)
			op_list_add(&events, op_list_pop(&queue->events));
		queue->events = events;
		op->done = cancelled;
		weft_wake(ep);
	}
	pyweft_unlock(queue);
}

/* The number may soon be another peer's, so its comings and goings go too. */
int pyweft_remove_peer(struct pyweft_queue *queue, weft_peer_t peer)
{
	struct weft_ep *ep = pyweft_lock(queue);
	int err = ep ? weft_peer_remove(ep, peer) : -ESHUTDOWN;
	struct op_list kept = {};
	struct pyweft_op *event;

	while ((event = op_list_pop(&queue->events))) {
		if (!err && event->done.peer == peer &&
		    event->done.flags & (WEFT_PEER_CAME | WEFT_PEER_GONE))
			free(event);
		else
			op_list_add(&kept, event);
	}
	queue->events = kept;
	pyweft_unlock(queue);
	return err;
}

/* Returns as weft_cancel(). */
int pyweft_cancel(struct pyweft_queue *queue, struct pyweft_op *op)
{
	struct weft_ep *ep = pyweft_lock(queue);
	int err = 0;

	if (!ep) {
		err = -ESHUTDOWN;
	} else if (op_list_remove(&queue->listeners, op)) {
		queue_end_op(queue, op, &cancelled);
		weft_wake(ep);
	} else {
		err = weft_cancel(ep, op);
	}
	pyweft_unlock(queue);
	return err;
}

/*
 * Wait until any operation ends, but for at most @wait_ms.  Returns 0 if only
 * @op has, which is then PYWEFT_REAPED; 1 if the caller must call pyweft_reap()
 * and look at the state of @op; or an error of the queue's.
 */
int pyweft_wait(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms)
{
	int result;

	pyweft_lock(queue);
	result = queue_wait(queue, op, wait_ms);
	pyweft_unlock(queue);
	return result;
}

/* Returns the oldest operation that is PYWEFT_ENDED, or NULL. */
struct pyweft_op *pyweft_reap(struct pyweft_queue *queue)
{
	struct pyweft_op *op;

	op = pyweft_lock(queue) ? op_list_pop(&queue->ended) : NULL;
	pyweft_unlock(queue);
	return op;
}

/*
 * Returns a descriptor for an event loop.  It is a copy of weft_fd(), so that
 * its number stays the loop's if another thread closes the endpoint.
 */
int pyweft_watch(struct pyweft_queue *queue)
{
	struct weft_ep *ep = pyweft_lock(queue);
	int fd = ep ? weft_fd(ep) : -ESHUTDOWN;

	if (fd >= 0) {
		fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		if (fd < 0)
			fd = -errno;
		else
			queue->watchers++;
	}
	pyweft_unlock(queue);
	return fd;
}

/*
 * Take completions, and get the descriptor ready.  Returns 0 if the loop may
 * sleep after pyweft_reap(), EAGAIN if it must call again, or another error.
 */
int pyweft_arm(struct pyweft_queue *queue)
{
	struct weft_ep *ep = pyweft_lock(queue);
	int err = 0;

	if (ep && !queue->polling)
		err = queue_poll(queue, ep, 0);
	if (err >= 0)
		err = queue->ep ? weft_arm(ep) : -ESHUTDOWN;
	pyweft_unlock(queue);
	return err;
}

void pyweft_unwatch(struct pyweft_queue *queue, int fd)
{
	struct weft_ep *ep = pyweft_lock(queue);

	/* The other loops may have relied on this one to arm the queue. */
	if (ep && queue->watchers && --queue->watchers)
		weft_wake(ep);
	pyweft_unlock(queue);
	close(fd);
}
