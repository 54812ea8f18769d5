// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Early CTSs move no byte here.  The model only notes which send the module
 * would have written, and checks that the receive takes that very one.
 */
#include "internal.h"

struct early_cts {
	LIST_ENTRY(early_cts) node;
	struct weft_sqe sqe;
	bool recalled;
	bool ended;
	bool used;
	u32 handle;
};

/* One that was used stays until its RTS has matched. */
static void early_cts_end(struct chan *chan, struct early_cts *cts, int status)
{
	struct weft_event done = { .type = WEFT_EVENT_DONE,
				   .id = cts->sqe.id,
				   .status = status };

	if (!cts->ended)
		report_event(chan->ctx, done);
	cts->ended = true;
	if (cts->used)
		return;
	LIST_REMOVE(cts, node);
	obj_put(cts);
}

void early_cts_fail_all(struct chan *chan)
{
	struct early_cts *cts;

	while ((cts = LIST_FIRST(&chan->early))) {
		cts->used = false;
		early_cts_end(chan, cts, -ECANCELED);
	}
}

void early_cts_add(struct chan *chan, const struct weft_sqe *sqe)
{
	struct early_cts *cts = obj_new(sizeof(*cts), OBJ_PLAIN);

	assert(chan->link == WEFT_LINK_RDMA && !sqe->buffer.segments);
	cts->sqe = *sqe;
	LIST_INSERT_HEAD(&chan->early, cts, node);
	if (chan->error)
		early_cts_fail_all(chan);
}

/* @chan has sent the RTS of @sqe. */
void early_cts_use(struct chan *chan, const struct weft_sqe *sqe)
{
	const struct weft_rts_order *order = (const void *)(sqe + 1);
	struct early_cts *cts;
	u32 between;

	assert(sqe->len == sizeof(*order));
	if (!chan->peer)
		return;
	LIST_FOREACH(cts, &chan->peer->early, node) {
		between = order->sequence - cts->sqe.number - 1;
		if (cts->recalled ||
		    (sqe->flags & WEFT_SPACE_MASK) != cts->sqe.flags ||
		    (sqe->tag ^ cts->sqe.tag) & ~cts->sqe.data ||
		    between > (cts->sqe.data ? 0 : order->other_tags))
			continue;
		assert(!cts->used);
		cts->used = true;
		cts->handle = sqe->id;
	}
}

void early_cts_match(struct chan *chan, const struct weft_rndv_desc *start)
{
	struct early_cts *cts, *next;
	bool takes;

	for (cts = LIST_FIRST(&chan->early); cts; cts = next) {
		next = LIST_NEXT(cts, node);
		takes = cts->sqe.arg == start->id;
		assert(!cts->used || takes == (cts->handle == start->handle));
		if (!takes)
			continue;
		cts->used = false;
		early_cts_end(chan, cts, 0);
	}
}

static void deliver_recalled(struct job *job)
{
	struct early_cts *cts, *next;

	for (cts = LIST_FIRST(&job->chan->early); cts; cts = next) {
		next = LIST_NEXT(cts, node);
		if (cts->recalled && cts->sqe.id == job->start.id)
			early_cts_end(job->chan, cts, -ECANCELED);
	}
}

/* The answer comes behind the records that are on their way. */
void early_cts_recall(struct chan *chan, u32 id)
{
	struct early_cts *cts;

	LIST_FOREACH(cts, &chan->early, node)
		cts->recalled |= cts->sqe.id == id;
	job_add(chan, chan, deliver_recalled)->start.id = id;
}
