/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The model's objects.  One lock covers them all.  Unlike the module, the
 * model trusts the library, and asserts where the library breaks the ABI.
 */
#ifndef WEFT_MODEL_INTERNAL_H
#define WEFT_MODEL_INTERNAL_H

#include <assert.h>
#include <errno.h>
#include <linux/atomic.h>
#include <pthread.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "driver/core/match.h"
#include "model.h"
#include "uapi/weft_service.h"

#define OBJ_ALIGN (2 * WEFT_LINE)
#define NR_REGION_BUCKETS 4093

LIST_HEAD(region_list, region);

/* All that processes share starts here. */
struct model {
	pthread_mutex_t lock;
	LIST_HEAD(, ctx) contexts;
	LIST_HEAD(, ep) endpoints;
	unsigned long nr_objects;
	u64 nr_ids;
	u64 orphans_checked_at;
	struct region_list regions[NR_REGION_BUCKETS];
};

/* An event or, if its type is 0, a record, on its way to the library. */
struct notice {
	STAILQ_ENTRY(notice) node;
	struct weft_event event;
	struct chan *chan;
	struct weft_record rec;
	u8 payload[];
};

STAILQ_HEAD(backlog, notice);

/* @datagrams have been sent to it, or are about to be, and are unread. */
struct descriptor {
	int fd;
	bool readable;
	u32 datagrams;
	socklen_t name_len;
	struct sockaddr_un name;
};

/* @asleep is a futex.  @posted_on is the CPU that last had work for it. */
struct worker {
	TAILQ_HEAD(, copy_side) queue;
	u32 asleep;
	u32 helpers;
	u64 helped_at;
	int posted_on;
	bool stopped;
};

struct ctx {
	LIST_ENTRY(ctx) node;
	pid_t pid;
	struct descriptor descriptor;
	struct worker worker;
	struct region_list regions;
	LIST_HEAD(, shmem) shmems;
	u32 nr_regions;
	u32 nr_eps;
	bool dead;
	unsigned int host;
	struct weft_shared *shared;
	struct chan **chans;
	u32 nr_chans;
	u32 inbox_head;
	struct backlog events;
	struct backlog records;
	struct weft_matcher matcher;
	struct weft_scan_cursor cursor;
	struct weft_counters counters;
	u8 *lane_pool;
};

struct ep {
	LIST_ENTRY(ep) node;
	struct ctx *ctx;
	struct weft_address address;
	char name[WEFT_NAME_SIZE];
};

/* @end is the segment's bytes, and those of all before it. */
struct segment {
	char *base;
	u64 end;
};

/* A region that a transfer holds, and first reaches at its byte @at. */
struct held_region {
	struct region *region;
	u64 at;
};

/*
 * It holds its channel and, at the target of an RMA operation, its regions.
 * The initiator of a list has the target's @extents.
 */
struct xfer {
	TAILQ_ENTRY(xfer) node;
	struct chan *chan;
	struct held_region *regions;
	struct weft_extent *extents;
	struct weft_rma_desc rma;
	u64 result;
	u64 len;
	u32 id;
	u32 nr_regions;
	u32 nr_segments;
	struct segment segments[];
};

/* One context's share of a copy.  It is @busy while it uses both buffers. */
struct copy_side {
	TAILQ_ENTRY(copy_side) in_queue;
	LIST_ENTRY(copy_side) in_chan;
	struct copy *copy;
	struct xfer *xfer;
	bool queued;
	bool busy;
};

/*
 * One end of a channel.  It holds its context and both rings.  The two ends
 * hold each other until they fail.  An endpoint that talks to itself has one.
 */
struct chan {
	struct ctx *ctx;
	struct chan *peer;
	u64 ep_id;
	u64 peer_id;
	u32 id;
	u32 link;
	int error;
	bool may_send;
	struct weft_ring *tx;
	struct weft_ring *rx;
	struct weft_scan_cursor cursor;
	TAILQ_HEAD(, xfer) sends;
	LIST_HEAD(, copy_side) copies;
	LIST_HEAD(, early_cts) early;
	u32 tx_credit;
	u32 tx_inflight;
	u32 rx_owed;
	u32 throttle;
	struct weft_lane *lane;
	u32 announced;
	u32 repeated;
	u32 seen_head;
	u32 seen_expected;
};

/* Background work.  It holds any channel.  Jobs of one queue run in order. */
struct job {
	TAILQ_ENTRY(job) node;
	void (*run)(struct job *job);
	const void *queue;
	struct chan *chan;
	union {
		int error;
		struct weft_event credit;
		struct weft_rndv_desc start;
		struct notice *notice;
		struct xfer *xfer;
		struct packet *packet;
	};
};

/* A worker to wake or, with no @futex, a descriptor to make readable. */
struct wakeup {
	struct wakeup *next;
	u32 *futex;
	struct descriptor descriptor;
};

/* Says what an object holds. A function's address differs between processes. */
enum obj_kind {
	OBJ_PLAIN,
	OBJ_CTX,
	OBJ_CHAN
};

/* arena.c.  The pid is this process's, or 0 if the model is its own. */
extern struct model *model;
extern pid_t model_pid;
void *arena_alloc(size_t size);
void arena_free(void *block, size_t size);
bool process_is_alive(pid_t pid);

static inline bool model_is_shared(void)
{
	return model_pid;
}

/* object.c: zeroed and counted memory, aligned for rings */
void *obj_new(size_t size, enum obj_kind kind);
void *obj_get(void *obj);
void obj_put(void *obj);

/* lock.c */
void model_lock(void);
/* Do the jobs and copies that are due.  A copy may drop the lock meanwhile. */
void model_settle(void);
void model_unlock(void);
/* As model_unlock(), but it starts no copy. */
void lock_drop(void);
struct wakeup *wakeup_add(void);

/* job.c */
void job_run_all(void);
struct job *job_add(struct chan *chan, const void *queue,
		    void (*run)(struct job *job));

/* context.c */
struct ctx *ctx_new(void);
void ctx_close(struct ctx *ctx);
void ctx_close_orphans(void);
void ctx_release(struct ctx *ctx);

/* descriptor.c */
int descriptor_open(struct descriptor *desc);
void descriptor_install(int fd, struct ctx *ctx);
struct ctx *descriptor_ctx(int fd);
void descriptor_raise(struct ctx *ctx);
void descriptor_notify(const struct descriptor *desc);

/* worker.c */
void worker_queue(struct copy_side *side);
void worker_unqueue(struct copy_side *side);
void worker_wake(struct ctx *ctx);
void worker_help(struct ctx *ctx);
void worker_run(struct ctx *ctx);
void worker_stop(struct ctx *ctx);

/* endpoint.c */
u64 model_next_id(void);
struct ep *ep_find(u64 id);
int ep_refusal(const struct ep *ep, const struct weft_address *address);
void ep_open(struct ctx *ctx, struct weft_endpoint_open *arg);
int ep_close(struct ctx *ctx, u64 id);
void ep_close_all(struct ctx *ctx);

/* channel.c */
struct chan *chan_at(struct ctx *ctx, u32 id);
struct chan *chan_find(struct ep *ep, u64 peer_id);
int chan_connect(struct ctx *ctx, struct weft_connect *arg);
int chan_map(struct chan *chan, bool to_send, void **addr);
void chan_shut(struct chan *chan);
void chan_free(struct chan *chan);
void chan_release(struct chan *chan);

/* report.c */
void report_event(struct ctx *ctx, struct weft_event event);
void report_record(struct chan *chan, struct notice *notice);
void report_flush(struct ctx *ctx);

/* remote.c */
void remote_send(struct chan *chan, const struct weft_record *rec,
		 const void *payload);
void remote_repeat(struct chan *chan, const struct weft_record *rec,
		   const void *payload);
void remote_credit(struct chan *chan, u32 least);

/* lane.c */
int lane_open(struct chan *chan);
int lane_close(struct chan *chan, u32 flags);
void lane_flush(struct chan *chan, bool whole);
bool lane_is_duplicate(void *ctx, u32 channel, u32 number);
void *lane_pool(struct ctx *ctx);

/* submit.c */
int submit(struct ctx *ctx);

/* buffer.c */
struct xfer *xfer_alloc(struct chan *chan, u32 id, u32 max_segments);
void xfer_append(struct xfer *xfer, u64 addr, u64 len);
struct xfer *xfer_new(struct chan *chan, u32 id,
		      const struct weft_buffer *buffer);
/* Advances *@at, so that after an error it is the first bad byte. */
int xfer_copy(const struct xfer *dst, const struct xfer *src, u64 *at, u64 end,
	      const struct xfer **culprit);

/* copy.c */
void copy_start(struct xfer *dst, struct xfer *src);
bool copy_is_atomic(const struct copy *copy);
bool copy_run_due(void);
void copy_work(struct copy_side *side);
void copy_fail_all(struct chan *chan);
/* End the copies of a context whose process has died. */
void copy_abandon(struct ctx *ctx);

/* region.c */
int region_add(struct ctx *ctx, struct weft_register *arg);
int region_remove(struct ctx *ctx, u64 key);
void region_remove_all(struct ctx *ctx, bool wait);
int region_info(struct ctx *ctx, struct weft_region_info *info);
/* Append @extent to a target's buffer.  An error sets its result. */
int region_enter(struct xfer *target, const struct weft_extent *extent);
/* If so, *@at becomes a byte of the transfer that is in such a region. */
bool region_is_revoked(const struct xfer *xfer, u64 *at);
void region_leave(struct xfer *target, bool success);

/* shmem.c */
int shmem_create(struct ctx *ctx, struct weft_shmem_create *arg);
int shmem_open(struct ctx *ctx, const struct weft_shmem_open *arg);
int shmem_withdraw(struct ctx *ctx, u64 key);
void shmem_withdraw_all(struct ctx *ctx);

/* rma.c */
void rma_submit(struct chan *chan, const struct weft_sqe *sqe);
void rma_end(struct xfer *target, int status);
u64 rma_atomic(const struct xfer *target);

/* transfer.c.  A status of -ESRCH stands for the channel's error. */
void xfer_done(struct xfer *xfer, int status);
void xfer_add_send(struct chan *chan, u32 id, const struct weft_buffer *buffer);
void xfer_start(struct chan *chan, const struct weft_rndv_desc *start);
void xfer_fail_sends(struct chan *chan);
void xfer_look_ahead(struct chan *chan);

void early_cts_add(struct chan *chan, const struct weft_sqe *sqe);
void early_cts_use(struct chan *chan, const struct weft_sqe *sqe);
void early_cts_match(struct chan *chan, const struct weft_rndv_desc *start);
void early_cts_recall(struct chan *chan, u32 id);
void early_cts_fail_all(struct chan *chan);

#endif /* WEFT_MODEL_INTERNAL_H */
