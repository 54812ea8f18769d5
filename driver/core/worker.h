/* SPDX-License-Identifier: GPL-2.0 */
/* Work that runs in a context's process, and the thread that runs it. */
#ifndef WEFT_CORE_WORKER_H
#define WEFT_CORE_WORKER_H

#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

struct weft_ctx;

/**
 * struct weft_work - something to do in a context's address space
 * @node: in the context's queue
 * @fn: may fault, sleep, queue the work again or free it
 *
 * A context runs one at a time, in order: on its worker, or on a thread of the
 * program that is waiting anyway.  Work waits while the process is stopped, and
 * still runs, with no address space, after it has gone.
 */
struct weft_work {
	struct list_head node;
	void (*fn)(struct weft_work *work);
};

/**
 * struct weft_worker - runs a context's work
 * @task: the last thread to enter WEFT_IOC_WORK; not held, and only compared
 * @lock: nests inside every other lock
 * @queue: of struct weft_work
 * @wait: where @task sleeps
 * @run_lock: taken by the worker or by a thread that helps
 * @helpers: threads of the program that hold @run_lock or want it
 * @pollers: threads of the program that will run @queue, or else wake @task
 * @helped_at: when the last of them left, in nanoseconds
 * @posted_on: the CPU of the last program that queued a work, or -1
 * @stopped: the context is shut down
 * @drain_work: runs @queue from then on
 */
struct weft_worker {
	struct task_struct *task;
	spinlock_t lock; /* guards @queue and @stopped */
	struct list_head queue;
	wait_queue_head_t wait;
	struct mutex run_lock; /* held while a work runs */
	atomic_t helpers;
	atomic_t pollers;
	u64 helped_at;
	int posted_on;
	bool stopped;
	struct work_struct drain_work;
};

void weft_worker_wake(struct weft_ctx *ctx);
void weft_worker_init(struct weft_worker *worker);
int weft_worker_run(struct weft_ctx *ctx);
void weft_worker_stop(struct weft_ctx *ctx);
void weft_worker_help(struct weft_ctx *ctx);
bool weft_worker_trylock(struct weft_ctx *ctx);
void weft_worker_unlock(struct weft_ctx *ctx);
void weft_worker_begin_poll(struct weft_ctx *ctx);
void weft_worker_end_poll(struct weft_ctx *ctx);

static inline void weft_work_init(struct weft_work *work,
				  void (*fn)(struct weft_work *work))
{
	INIT_LIST_HEAD(&work->node);
	work->fn = fn;
}

/*
 * Returns false if it was queued already.  The caller keeps @work and @ctx
 * alive until it has run.  Safe in any context, and under any lock.
 */
bool weft_work_queue(struct weft_ctx *ctx, struct weft_work *work);

/*
 * Queue an idle work, but wake nobody.  The caller then sees to it that the
 * context's thread is woken, or takes the work back.
 */
void weft_work_queue_nowake(struct weft_ctx *ctx, struct weft_work *work);

/* Returns false if it is not queued. */
bool weft_work_take_back(struct weft_ctx *ctx, struct weft_work *work);

#endif /* WEFT_CORE_WORKER_H */
