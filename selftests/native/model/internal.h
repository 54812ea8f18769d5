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
#include <string.h>
#include <sys/queue.h>

#include "driver/core/match.h"
#include "model.h"

/* An event or, if its type is 0, a record, on its way to the library. */
struct notice {
	STAILQ_ENTRY(notice) node;
	struct weft_event event;
	struct chan *chan;
	struct weft_record rec;
	u8 payload[];
};

STAILQ_HEAD(backlog, notice);

struct ctx {
	LIST_ENTRY(ctx) node;
	int fd;
	bool readable;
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
};

struct ep {
	LIST_ENTRY(ep) node;
	struct ctx *ctx;
	struct weft_address address;
};

struct xfer {
	TAILQ_ENTRY(xfer) node;
	struct weft_buffer buffer;
	u32 id;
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
	u32 tx_credit;
	u32 rx_owed;
	u32 throttle;
};

/* Background work.  It holds its channel.  Jobs of one lane run in order. */
struct job {
	TAILQ_ENTRY(job) node;
	void (*run)(struct job *job);
	const void *lane;
	struct chan *chan;
	union {
		int error;
		struct weft_event credit;
		struct weft_rndv_desc start;
		struct notice *notice;
	};
};

/* object.c: zeroed and counted memory, aligned for rings */
void *obj_new(size_t size, void (*release)(void *obj));
void *obj_get(void *obj);
void obj_put(void *obj);

/* job.c */
void model_lock(void);
void model_unlock(void);
struct job *job_add(struct chan *chan, const void *lane,
		    void (*run)(struct job *job));

/* endpoint.c */
struct ep *ep_find(u64 id);
void ep_open(struct ctx *ctx, struct weft_endpoint_open *arg);
int ep_close(struct ctx *ctx, u64 id);
void ctx_kill(struct ctx *ctx);

/* channel.c */
struct chan *chan_at(struct ctx *ctx, u32 id);
struct chan *chan_find(struct ep *ep, u64 peer_id);
int chan_connect(struct ctx *ctx, struct weft_connect *arg);
int chan_map(struct chan *chan, bool to_send, void **addr);
void chan_shut(struct chan *chan);
void chan_free(struct chan *chan);

/* report.c */
void report_event(struct ctx *ctx, struct weft_event event);
void report_record(struct chan *chan, struct notice *notice);
void report_flush(struct ctx *ctx);
void report_readable(struct ctx *ctx);

/* remote.c */
void remote_send(struct chan *chan, const struct weft_record *rec,
		 const void *payload);
void remote_credit(struct chan *chan, u32 least);

/* submit.c */
int submit(struct ctx *ctx);

/* transfer.c */
void xfer_add_send(struct chan *chan, u32 id, const struct weft_buffer *buffer);
void xfer_start(struct chan *chan, const struct weft_rndv_desc *start);
void xfer_fail_sends(struct chan *chan);
void xfer_look_ahead(struct chan *chan);

#endif /* WEFT_MODEL_INTERNAL_H */
