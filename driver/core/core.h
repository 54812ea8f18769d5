/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the core share. */
#ifndef WEFT_CORE_H
#define WEFT_CORE_H

#include <linux/fs.h>
#include <linux/mmu_notifier.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#include "link.h"

#define WEFT_NR_KERNEL_COUNTERS (WEFT_NR_COUNTERS - WEFT_NR_USER_COUNTERS)

/**
 * struct weft_worker - runs a context's work
 * @task: the last thread to enter WEFT_IOC_WORK; not held, and only compared
 * @lock: guards @queue and @stopped; nests inside every other lock
 * @queue: of struct weft_work
 * @wait: where @task sleeps
 * @turn: held while a work runs
 * @helpers: threads of the program that hold @turn or want it
 * @helped_at: when the last of them left, in nanoseconds
 * @posted_on: the CPU of the last program that queued a work, or -1
 * @stopped: the context is shut down
 * @drain_work: runs @queue from then on
 */
struct weft_worker {
	struct task_struct *task;
	spinlock_t lock; /* see above */
	struct list_head queue;
	wait_queue_head_t wait;
	struct mutex turn; /* see above */
	atomic_t helpers;
	u64 helped_at;
	int posted_on;
	bool stopped;
	struct work_struct drain_work;
};

/**
 * struct weft_poller - reads a context's submission ring with no doorbell
 * @work: one look at the ring; holds the context while it is queued
 * @idle_at: when it goes to sleep, in jiffies
 * @error: for the next doorbell to return; under the context's lock
 * @enabled: the context asked for it
 */
struct weft_poller {
	struct weft_work work;
	unsigned long idle_at;
	int error;
	bool enabled;
};

/**
 * struct weft_outbox - what the kernel sends on a channel on its own account
 * @chan: the channel, which it lasts as long as
 * @debt: bytes of such records that the peer has not credited
 * @nr_accesses: of io_uring's that have not ended
 * @link_data: for the link, which frees it; set once
 * @waiting: io_uring's commands, in order; under the context's submit_lock
 * @start_waiting: set by whoever adds to @waiting; called with that lock
 * @work: calls it; holds the channel while it is queued
 *
 * The counts are under the context's lock.  The library knows nothing of this
 * traffic, so it has a share of the peer's inbox beside the library's credit.
 */
struct weft_outbox {
	struct weft_chan *chan;
	u32 debt;
	u32 nr_accesses;
	void *link_data;
	struct list_head waiting;
	void (*start_waiting)(struct weft_outbox *outbox);
	struct weft_work work;
};

/* Commands wait at half of this, so that a lane's repeats never have to. */
#define WEFT_DEBT_MAX (2 * WEFT_CREDIT_WINDOW)

/**
 * struct weft_ctx - an open file that has been set up
 * @ref: the file's, and one for each endpoint, region and work of its own
 * @node: in weft_contexts, until it is freed
 * @serial: greater than that of all before it in that list
 * @pid: its process
 * @command: its creator's name
 * @first_ep: the id of its first endpoint, under weft_contexts_lock
 * @uid: its creator's
 * @memcg: to charge for what others allocate on its behalf
 * @mem: its address space's pins
 * @exit_watch: tells when that address space ends
 * @link_data: each link's own state, of its ctx_size
 * @shared: the mapped area; trust nothing in it
 * @eps: open endpoints, under weft_contexts_lock
 * @nr_eps: how many
 * @released: no file holds it, so it is about to be freed
 * @nr_xfers: transfers of its library's that exist
 * @nr_accesses: and of its peers'
 * @regions: under the lock of their table
 * @nr_regions: likewise
 * @submit_lock: one sender at a time; guards the next three
 * @sq_tail: the true one
 * @commands: io_uring's that have not completed
 * @next_own_id: for their transfers
 * @orphan_work: looks for those whose ring has gone; holds the context
 * @lock: guards the fields from here to @inbox_cursor, and all its channels
 * @dead: the file is closed or the process gone; no event is kept
 * @chans: channels by number, until the library frees the number
 * @done: finished transfers that wait for room in the event ring
 * @notices: channels that wait for it, each held
 * @notices_end: where the next is linked
 * @event_head: the true one
 * @inbox_head: where the next record goes
 * @inbox_queue: records that wait for room in the inbox
 * @inbox_orphaned: bytes of those whose channels have ended
 * @claimer: look-ahead's state
 * @inbox_cursor: its place in the inbox
 * @lookahead_work: goes on from there; holds the context while it is queued
 * @wait: for poll()
 * @worker: see there
 * @poller: see there
 * @exit_work: shuts it down once the address space has ended
 * @free_work: frees it
 * @counters: the kernel's
 *
 * Locks nest in this order: the worker's turn, @submit_lock, a lane's lock, a
 * link's locks, @lock, the worker's lock.
 */
struct weft_ctx {
	refcount_t ref;
	struct list_head node;
	u64 serial;
	struct pid *pid;
	char command[TASK_COMM_LEN];
	u64 first_ep;
	kuid_t uid;
	struct mem_cgroup *memcg;
	struct weft_mem *mem;
	struct mmu_notifier exit_watch;
	void *link_data[WEFT_NR_LINKS];
	struct weft_shared *shared;
	struct list_head eps;
	unsigned int nr_eps;
	bool released;
	atomic_t nr_xfers;
	atomic_t nr_accesses;
	struct list_head regions;
	unsigned int nr_regions;

	struct mutex submit_lock; /* see above */
	u32 sq_tail;
	struct list_head commands;
	u32 next_own_id;
	struct delayed_work orphan_work;

	spinlock_t lock; /* see above */
	bool dead;
	struct xarray chans;
	struct list_head done;
	struct weft_chan *notices;
	struct weft_chan **notices_end;
	u32 event_head;
	u32 inbox_head;
	struct list_head inbox_queue;
	size_t inbox_orphaned;
	struct weft_claimer claimer;
	struct weft_cursor inbox_cursor;

	struct weft_work lookahead_work;
	wait_queue_head_t wait;
	struct weft_worker worker;
	struct weft_poller poller;
	struct work_struct exit_work;
	struct work_struct free_work;
	atomic64_t counters[WEFT_NR_KERNEL_COUNTERS];
};

/* In a channel's notices, reported in this order. */
#define WEFT_NOTICE_CREDIT BIT(0)
#define WEFT_NOTICE_READY BIT(1)
#define WEFT_NOTICE_GONE BIT(2)

/* Filled in at load, before any channel exists. */
extern const struct weft_link *weft_links[WEFT_NR_LINKS];

static inline const struct weft_link *weft_link_of(const struct weft_chan *chan)
{
	return weft_links[chan->link];
}

/* context.c */
extern struct mutex weft_contexts_lock;
extern struct list_head weft_contexts;
extern unsigned int weft_max_endpoints;

struct weft_ctx *weft_ctx_create(u32 flags);
struct weft_ctx *weft_ctx_of(struct file *file);
void weft_ctx_release(struct weft_ctx *ctx);
void weft_ctx_put(struct weft_ctx *ctx);
void weft_ctx_shut_down(struct weft_ctx *ctx);
void weft_ctx_process_ended(struct weft_ctx *ctx);
bool weft_user_has_room(kuid_t uid);
void weft_contexts_wait(void);

/* endpoint.c */
int weft_ep_open(struct weft_ctx *ctx, u32 flags, struct weft_address *addr);
struct weft_ep *weft_ep_find_own(struct weft_ctx *ctx, u64 id);
void weft_ep_close(struct weft_ep *ep);
void weft_ep_close_all(struct weft_ctx *ctx);

/* channel.c */
int weft_chan_caches_create(void);
void weft_chan_caches_destroy(void);
int weft_chan_connect(struct weft_ctx *ctx, struct weft_connect *arg);
struct weft_chan *weft_chan_lookup(struct weft_ctx *ctx, u32 id);
int weft_chan_send(struct weft_chan *chan, const struct weft_record *rec,
		   const void *payload);
void weft_chan_close(struct weft_chan *chan);
int weft_chan_free_id(struct weft_chan *chan);
void weft_chan_free_ids(struct weft_ctx *ctx);

/* outbox.c */
struct weft_outbox *weft_outbox_get(struct weft_chan *chan);
void weft_outbox_kick(struct weft_chan *chan);
u32 weft_outbox_repay(struct weft_chan *chan, u32 bytes);
int weft_outbox_send(struct weft_outbox *outbox, const struct weft_record *rec,
		     const void *payload, u32 debt_max);

/* event.c; all but the last need the context's lock */
void weft_event_notice(struct weft_chan *chan, u8 notice);
bool weft_events_flush(struct weft_ctx *ctx);
__poll_t weft_poll(struct file *file, poll_table *wait);

/* inbox.c */
void weft_inbox_flush(struct weft_ctx *ctx, unsigned long max_records);
int weft_inbox_throttle(struct weft_chan *chan, u32 throttle);

/* lookahead.c */
void weft_lookahead_init(struct weft_ctx *ctx);
void weft_lookahead_inbox(struct weft_ctx *ctx);

/* xfer.c */
struct weft_xfer *weft_xfer_alloc(struct weft_ctx *ctx);
void weft_xfer_free(struct weft_ctx *ctx, struct weft_xfer *xfer);
int weft_xfer_offer(struct weft_chan *chan, const struct weft_sqe *sqe);
int weft_xfer_pull(struct weft_chan *chan, const struct weft_sqe *sqe);
void weft_xfer_start(struct weft_xfer *xfer, const struct weft_start *start);
void weft_xfer_fail_offers(struct weft_chan *chan);
struct weft_xfer *weft_xfer_find(struct weft_chan *chan, u32 id);
bool weft_xfer_disown(struct weft_chan *chan, u32 id,
		      struct weft_xfer_callback *callback);

/* region.c */
int weft_region_add(struct weft_ctx *ctx, struct weft_register *arg);
int weft_region_remove(struct weft_ctx *ctx, u64 key);
int weft_region_remove_all(struct weft_ctx *ctx, bool wait);
int weft_region_info(struct weft_ctx *ctx, struct weft_region_info *info);
int weft_region_enter(struct weft_xfer *xfer, const struct weft_access *access);
void weft_region_leave(struct weft_region *region, u8 op, bool success);

/* access.c */
int weft_access_submit(struct weft_chan *chan, const struct weft_sqe *sqe,
		       const void *payload);
bool weft_access_end(struct weft_xfer *xfer);
struct weft_event weft_access_event(const struct weft_xfer *xfer);

/* submit.c */
int weft_submit(struct weft_ctx *ctx, bool may_wait);

static inline bool weft_submit_keeps_entry(int error)
{
	return error == -ENOMEM || error == -ENOSPC || error == -ERESTARTNOINTR;
}

/* poller.c */
void weft_poller_init(struct weft_ctx *ctx, bool enabled);
void weft_poller_wake(struct weft_ctx *ctx);
void weft_poller_drain(struct weft_ctx *ctx);
int weft_poller_take_error(struct weft_ctx *ctx);

/* worker.c */
void weft_worker_init(struct weft_worker *worker);
int weft_worker_run(struct weft_ctx *ctx);
void weft_worker_stop(struct weft_ctx *ctx);
void weft_worker_help(struct weft_ctx *ctx);

/* counters.c */
void weft_counters_read(struct weft_ctx *ctx, struct weft_counters *out);
void weft_counters_retire(struct weft_ctx *ctx);
int weft_context_info(struct weft_context_info *info);

#endif /* WEFT_CORE_H */
