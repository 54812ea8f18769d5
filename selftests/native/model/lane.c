// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The module's part in lanes, with no budget; see struct weft_lane. */
#include "internal.h"

static bool lanes_allowed;

void model_allow_lanes(bool allowed)
{
	assert(!model_is_shared());
	lanes_allowed = allowed;
}

void *lane_pool(struct ctx *ctx)
{
	if (!ctx->lane_pool)
		ctx->lane_pool = obj_new(WEFT_LANE_POOL_SIZE, OBJ_PLAIN);
	return ctx->lane_pool;
}

static const struct weft_lane_record *lane_record(struct chan *chan, u32 pos)
{
	return (void *)&chan->ctx
		->lane_pool[chan->lane->slots[pos % WEFT_LANE_SLOTS]];
}

static void lane_announce(struct chan *chan,
			  const struct weft_lane_record *from)
{
	bool whole = from->msg_len <= WEFT_LANE_SHORT;
	struct weft_rts rts = { .len = from->msg_len, .handle = from->number };
	struct weft_record rec = {
		.type = whole ? WEFT_RECORD_EAGER : WEFT_RECORD_ENVELOPE,
		.flags = from->flags & WEFT_RECORD_FLAGS,
		.len = whole ? from->len : sizeof(rts),
		.tag = from->tag,
		.data = from->data,
		.number = from->number,
	};

	if (from->type == WEFT_RECORD_PART)
		return;
	remote_repeat(chan, &rec, whole ? (void *)(from + 1) : &rts);
	chan->ctx->counters.value[WEFT_C_LANE_REPEATS] += whole;
}

static void lane_repeat(struct chan *chan, const struct weft_lane_record *from)
{
	bool is_first = from->type != WEFT_RECORD_PART;
	struct weft_record rec = {
		.type = WEFT_RECORD_PART,
		.flags = WEFT_SPACE_STREAM,
		.len = from->len,
		.tag = is_first ? 0 : from->tag,
		.number = from->number,
	};

	if (from->msg_len <= WEFT_LANE_SHORT)
		return;
	remote_repeat(chan, &rec, from + 1);
	chan->ctx->counters.value[WEFT_C_LANE_REPEATS] += is_first;
}

static void lane_send_untaken(struct chan *chan, u32 *pos, u32 end,
			      void (*send)(struct chan *chan,
					   const struct weft_lane_record *from))
{
	assert(chan->lane->head - chan->lane->tail <= WEFT_LANE_SLOTS);
	if (*pos < chan->lane->tail)
		*pos = chan->lane->tail;
	while (*pos < end && chan->peer)
		send(chan, lane_record(chan, (*pos)++));
}

void lane_flush(struct chan *chan, bool whole)
{
	if (!chan->lane)
		return;
	lane_send_untaken(chan, &chan->announced, chan->lane->head,
			  lane_announce);
	if (whole)
		lane_send_untaken(chan, &chan->repeated, chan->lane->head,
				  lane_repeat);
}

static void lane_break(struct chan *chan)
{
	if (!chan->lane || chan->error)
		return;
	chan->lane->broken = 1;
	lane_flush(chan, true);
	report_event(chan->ctx, (struct weft_event){ .type = WEFT_EVENT_READY,
						     .id = chan->id });
}

static void deliver_closed(struct job *job)
{
	lane_break(job->chan);
}

int lane_open(struct chan *chan)
{
	if (chan->error || !lanes_allowed)
		return chan->error ?: -ENOSPC;
	if (!chan->lane) {
		chan->lane = obj_new(sizeof(*chan->lane), OBJ_PLAIN);
		chan->lane->expected = 1;
	}
	chan->lane->broken = 0;
	chan->lane->watched = 1;
	return 0;
}

int lane_close(struct chan *chan, u32 flags)
{
	if (chan->lane)
		chan->lane->broken = 1;
	if (flags & WEFT_LANE_TELL_PEER && chan->peer)
		job_add(chan->peer, chan->peer, deliver_closed);
	lane_flush(chan, true);
	return 0;
}

bool lane_is_duplicate(void *ctx, u32 channel, u32 number)
{
	struct weft_lane *lane = chan_at(ctx, channel)->lane;

	return number == WEFT_NUMBER_LANE_SETUP ||
	       (lane && number < lane->expected);
}

static void lane_check(struct chan *chan)
{
	struct weft_lane *lane = chan->lane;

	lane_send_untaken(chan, &chan->announced, chan->seen_head,
			  lane_announce);
	if (lane->head == chan->seen_head &&
	    lane->expected == chan->seen_expected)
		lane->watched = 0;
	chan->seen_head = lane->head;
	chan->seen_expected = lane->expected;
}

static void for_each_lane(void (*fn)(struct chan *chan))
{
	struct ctx *ctx;

	model_lock();
	LIST_FOREACH(ctx, &model->contexts, node)
		for (u32 i = 0; i < ctx->nr_chans; i++)
			if (ctx->chans[i] && ctx->chans[i]->lane)
				fn(ctx->chans[i]);
	model_unlock();
}

void model_check_lanes(void)
{
	for_each_lane(lane_check);
}

void model_break_lanes(void)
{
	for_each_lane(lane_break);
}
