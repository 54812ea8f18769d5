/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Contexts.  A transfer holds its channel, a channel its endpoint, and an
 * endpoint its context.  So whoever holds a channel may use all three, and
 * queue work, even after the process has gone.
 */
#ifndef WEFT_CORE_CONTEXT_H
#define WEFT_CORE_CONTEXT_H

#include <linux/fs.h>
#include <linux/mmu_notifier.h>
#include <linux/sched.h>
#include <linux/xarray.h>

#include "../mem/mem.h"
#include "match.h"
#include "sqpoll.h"
#include "worker.h"

struct weft_channel;

/* A memory cgroup grants this at once, even past memory.high and memory.max. */
#define WEFT_GFP_FORCE_CHARGE (GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)

#define WEFT_NR_KERNEL_COUNTERS (WEFT_NR_COUNTERS - WEFT_NR_USER_COUNTERS)

/**
 * struct weft_ctx - an open file that has been set up
 * @ref: the file's, and one for each endpoint, region and work of its own
 * @node: in weft_contexts, until it is freed
 * @serial: greater than that of all before it in that list
 * @pid: its process
 * @command: its creator's name
 * @first_ep: the id of its first endpoint, under weft_contexts_lock
 * @uid: its creator's effective user id
 * @memcg: to charge for what others allocate on its behalf
 * @mem: its address space's pins
 * @exit_notifier: tells when that address space ends
 * @transport_data: each transport's own state, of its ctx_size
 * @shared: the mapped area; trust nothing in it
 * @eps: open endpoints, under weft_contexts_lock
 * @nr_eps: entries in @eps
 * @released: no file holds it, so it is about to be freed
 * @nr_xfers: transfers that it has started and not freed
 * @nr_rma_ops: transfers for its peers' RMA operations
 * @regions: its regions, under the lock of the node's table of them
 * @nr_regions: entries in @regions
 * @shmems: the shared segments that it has made and not withdrawn
 * @nr_shmems: entries in @shmems, under the lock of that
 * @submit_lock: admits one sender at a time
 * @sq_tail: the kernel's copy, since user space can write @shared's
 * @commands: io_uring commands that have not completed
 * @next_own_id: the id for the next command's transfer
 * @orphan_work: cancels commands whose ring has gone; holds the context
 * @lock: also guards all its channels
 * @dead: the file is closed or the process gone; no event is kept
 * @chans: channels by number, until the library frees the number
 * @done: finished transfers that wait for room in the event ring
 * @pending_chans: channels whose events wait for room there, each held
 * @pending_chans_end: where the next is linked
 * @event_head: the kernel's copy, since user space can write @shared's
 * @inbox_head: where the next record goes
 * @inbox_queue: records that wait for room in the inbox
 * @inbox_parts: parts that wait for a doorbell before they join @inbox_queue
 * @inbox_orphaned: bytes of queued records whose channels have ended
 * @matcher: look-ahead's state
 * @inbox_cursor: look-ahead's position in the inbox
 * @lookahead_work: continues from there; holds the context while it is queued
 * @wait: for poll()
 * @worker: runs its transfers' work
 * @sqpoll: reads the submission ring with no doorbell
 * @exit_work: shuts it down once the address space has ended
 * @free_work: frees it
 * @counters: those that the kernel keeps
 *
 * Locks nest in this order: the worker's run_lock, @submit_lock, a transport's
 * locks, @lock, the worker's lock.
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
	struct mmu_notifier exit_notifier;
	void *transport_data[WEFT_NR_LINKS];
	struct weft_shared *shared;
	struct list_head eps;
	unsigned int nr_eps;
	bool released;
	atomic_t nr_xfers;
	atomic_t nr_rma_ops;
	struct list_head regions;
	unsigned int nr_regions;
	struct xarray shmems;
	unsigned int nr_shmems;

	struct mutex submit_lock; /* guards the next three */
	u32 sq_tail;
	struct list_head commands;
	u32 next_own_id;
	struct delayed_work orphan_work;

	spinlock_t lock; /* guards the fields down to @inbox_cursor */
	bool dead;
	struct xarray chans;
	struct list_head done;
	struct weft_channel *pending_chans;
	struct weft_channel **pending_chans_end;
	u32 event_head;
	u32 inbox_head;
	struct list_head inbox_queue;
	struct list_head inbox_parts;
	size_t inbox_orphaned;
	struct weft_matcher matcher;
	struct weft_scan_cursor inbox_cursor;

	struct weft_work lookahead_work;
	wait_queue_head_t wait;
	struct weft_worker worker;
	struct weft_sqpoll sqpoll;
	struct work_struct exit_work;
	struct work_struct free_work;
	atomic64_t counters[WEFT_NR_KERNEL_COUNTERS];
};

extern struct mutex weft_contexts_lock;
extern struct list_head weft_contexts;
extern unsigned int weft_max_endpoints;

struct weft_ctx *weft_ctx_create(u32 flags);
struct weft_ctx *weft_ctx_of(struct file *file);
void weft_ctx_release(struct weft_ctx *ctx);
void weft_ctx_put(struct weft_ctx *ctx);
void weft_ctx_queue_work(struct weft_ctx *ctx, struct weft_work *work);
void weft_ctx_shut_down(struct weft_ctx *ctx);
void weft_ctx_process_ended(struct weft_ctx *ctx);
bool weft_user_has_room(kuid_t uid);
void weft_contexts_wait(void);

/*
 * kmalloc() for paths that serve several jobs.  It is charged to the context's
 * cgroup and never waits on that: the job reclaims the excess when it next
 * allocates for itself.  So the caller must bound what it takes.
 *
 * It does not sleep, and may fail when the node is short of free pages.  With
 * GFP_KERNEL in @extra it then sleeps, for memory that is not charged.
 */
void *weft_ctx_alloc(struct weft_ctx *ctx, size_t size, gfp_t extra);

static inline void *weft_ctx_zalloc(struct weft_ctx *ctx, size_t size)
{
	return weft_ctx_alloc(ctx, size, __GFP_ZERO);
}

/* Zeroed pages that user space may map, charged to the caller; vfree(). */
void *weft_shared_alloc(size_t size);

#endif /* WEFT_CORE_CONTEXT_H */
