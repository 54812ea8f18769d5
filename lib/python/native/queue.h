/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Hands an endpoint's completions to the Python threads that wait for them.
 *
 * This is in C so that it runs without the GIL, and so that KeyboardInterrupt
 * cannot strike between taking a completion and storing it.  Any call here
 * returns ESHUTDOWN once the endpoint is closed.
 */
#ifndef WEFT_PYTHON_QUEUE_H
#define WEFT_PYTHON_QUEUE_H

#include <weft.h>

struct pyweft_queue;

/* Python runs its signal handlers only between two waits in C. */
enum {
	PYWEFT_SLICE_MS = 50
};

enum pyweft_state {
	PYWEFT_NEW,
	PYWEFT_POSTED,
	/* It has ended, and pyweft_reap() returns it once. */
	PYWEFT_ENDED,
	/* It has ended or was refused, and pyweft_reap() never returns it. */
	PYWEFT_REAPED,
};

/**
 * struct pyweft_op - an operation, and the context of its completion
 * @done: valid from PYWEFT_ENDED on
 * @state: how far it is
 * @next: in a list of the queue's
 */
struct pyweft_op {
	struct weft_completion done;
	enum pyweft_state state;
	struct pyweft_op *next;
};

struct pyweft_queue *pyweft_queue_create(struct weft_ep *ep);
void pyweft_queue_close(struct pyweft_queue *queue);
void pyweft_queue_destroy(struct pyweft_queue *queue);
void pyweft_queue_after_fork(struct pyweft_queue *queue);

struct weft_ep *pyweft_lock(struct pyweft_queue *queue);
void pyweft_unlock(struct pyweft_queue *queue);
int pyweft_posted(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms,
		  int err);

int pyweft_event(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms);
void pyweft_give_back(struct pyweft_queue *queue, struct pyweft_op *op);
int pyweft_remove_peer(struct pyweft_queue *queue, weft_peer_t peer);
int pyweft_cancel(struct pyweft_queue *queue, struct pyweft_op *op);
int pyweft_wait(struct pyweft_queue *queue, struct pyweft_op *op, int wait_ms);
struct pyweft_op *pyweft_reap(struct pyweft_queue *queue);

int pyweft_watch(struct pyweft_queue *queue);
int pyweft_arm(struct pyweft_queue *queue);
void pyweft_unwatch(struct pyweft_queue *queue, int fd);

#endif /* WEFT_PYTHON_QUEUE_H */
