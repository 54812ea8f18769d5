// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a context is told: the event ring and the inbox. */
#include "internal.h"

static bool put_event(struct ctx *ctx, const struct weft_event *event)
{
	struct weft_shared *shared = ctx->shared;
	u32 head = shared->event_head;

	/* Pairs with the library's release, once it has read the event. */
	if (head - smp_load_acquire(&shared->event_tail) == WEFT_NR_EVENTS)
		return false;
	shared->events[head % WEFT_NR_EVENTS] = *event;
	/* Pairs with the library's acquire. */
	smp_store_release(&shared->event_head, head + 1);
	return true;
}

static struct weft_record *inbox_at(struct ctx *ctx, u32 pos)
{
	return (void *)&ctx->shared->inbox[pos % WEFT_INBOX_SIZE];
}

static void publish(struct ctx *ctx, u32 size)
{
	u32 pos = ctx->inbox_head, next = pos + size;
	u32 *stamp = &inbox_at(ctx, next)->stamp;

	if (READ_ONCE(*stamp) == WEFT_STAMP(next))
		WRITE_ONCE(*stamp, 0);
	/* Pairs with the acquire of the stamp, by the library or look-ahead. */
	smp_store_release(&inbox_at(ctx, pos)->stamp, WEFT_STAMP(pos));
	ctx->inbox_head = next;
}

static bool put_record(struct ctx *ctx, const struct notice *notice)
{
	u32 size = WEFT_RECORD_SIZE(notice->rec.len);
	u32 to_end = WEFT_INBOX_SIZE - ctx->inbox_head % WEFT_INBOX_SIZE;
	u32 skip = size > to_end ? to_end : 0;
	/* Pairs with the library's release, once it has read the record. */
	u32 tail = smp_load_acquire(&ctx->shared->inbox_tail);
	struct chan *chan = notice->chan;
	struct weft_record *rec;

	if (ctx->inbox_head - tail + skip + size > WEFT_INBOX_SIZE)
		return false;
	if (skip) {
		inbox_at(ctx, ctx->inbox_head)->type = WEFT_RECORD_WRAP;
		publish(ctx, skip);
	}
	rec = inbox_at(ctx, ctx->inbox_head);
	rec->type = notice->rec.type;
	rec->flags = notice->rec.flags;
	rec->len = notice->rec.len;
	rec->tag = notice->rec.tag;
	rec->data = notice->rec.data;
	rec->channel = chan->id;
	rec->number = notice->rec.number;
	memcpy(rec + 1, notice->payload, notice->rec.len);
	publish(ctx, size);

	chan->rx_owed += size;
	remote_credit(chan, WEFT_CHANNEL_CREDIT / 2);
	if (notice->rec.type == WEFT_RECORD_RTS)
		xfer_look_ahead(chan);
	return true;
}

static bool put(struct ctx *ctx, const struct notice *notice)
{
	if (!notice->event.type)
		return put_record(ctx, notice);
	/* An event that waited behind records overtakes no other event. */
	if (notice->event.type == WEFT_EVENT_GONE &&
	    !STAILQ_EMPTY(&ctx->events))
		return false;
	return put_event(ctx, &notice->event);
}

/* Returns whether something is left. */
static bool flush(struct ctx *ctx, struct backlog *backlog)
{
	struct notice *notice;

	while ((notice = STAILQ_FIRST(backlog)) &&
	       (ctx->dead || put(ctx, notice))) {
		STAILQ_REMOVE_HEAD(backlog, node);
		obj_put(notice->chan);
		obj_put(notice);
	}
	return notice;
}

void report_flush(struct ctx *ctx)
{
	bool overflow = flush(ctx, &ctx->events);

	overflow |= flush(ctx, &ctx->records);
	if (ctx->dead)
		return;
	WRITE_ONCE(ctx->shared->overflow, overflow);
	descriptor_raise(ctx);
}

void report_event(struct ctx *ctx, struct weft_event event)
{
	struct notice *notice = obj_new(sizeof(*notice), OBJ_PLAIN);

	notice->event = event;
	/* The end of a channel comes after its last record. */
	if (event.type == WEFT_EVENT_GONE)
		STAILQ_INSERT_TAIL(&ctx->records, notice, node);
	else
		STAILQ_INSERT_TAIL(&ctx->events, notice, node);
	report_flush(ctx);
}

void report_record(struct chan *chan, struct notice *notice)
{
	notice->chan = obj_get(chan);
	STAILQ_INSERT_TAIL(&chan->ctx->records, notice, node);
	report_flush(chan->ctx);
}
