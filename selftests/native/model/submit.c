// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The submission ring. */
#include "internal.h"

static void wake(struct chan *chan)
{
	report_event(chan->ctx, (struct weft_event){ .type = WEFT_EVENT_READY,
						     .id = chan->id });
}

static void send_record(struct chan *chan, const struct weft_sqe *sqe, u8 type,
			const void *payload, u16 len)
{
	struct weft_record rec = {
		.type = type,
		.flags = sqe->flags,
		.len = len,
		.tag = sqe->tag,
		.data = sqe->data,
		.number = sqe->number,
	};

	assert(chan->may_send && chan->link == WEFT_LINK_RDMA);
	assert(len <= WEFT_EAGER_MAX);
	remote_send(chan, &rec, payload);
}

static void send_rts(struct chan *chan, const struct weft_sqe *sqe)
{
	struct weft_rts rts = { .len = sqe->buffer.len, .handle = sqe->id };
	struct weft_record *rec;

	xfer_add_send(chan, sqe->id, &sqe->buffer);
	if (chan->error)
		return;
	if (chan->link == WEFT_LINK_RDMA) {
		send_record(chan, sqe, WEFT_RECORD_RTS, &rts, sizeof(rts));
		early_cts_use(chan, sqe);
		return;
	}
	rec = (void *)&chan->tx->records[sqe->arg % WEFT_RING_SIZE];
	/* Pairs with the acquire of the stamp, by the library or look-ahead. */
	smp_store_release(&rec->stamp, WEFT_STAMP(sqe->arg));
	if (xchg(&chan->tx->wake_consumer, 0))
		wake(chan->peer);
	xfer_look_ahead(chan->peer);
}

static void run(struct chan *chan, const struct weft_sqe *sqe)
{
	struct weft_rndv_desc start = {
		.handle = sqe->arg,
		.id = sqe->id,
		.len = sqe->buffer.len,
		.buffer = sqe->buffer,
		.wants_stream = sqe->flags & WEFT_RECORD_STREAMABLE,
	};

	assert(chan && !sqe->reserved && !sqe->buffer.reserved);
	assert(!(sqe->flags & ~WEFT_RECORD_FLAGS));
	switch (sqe->op) {
	case WEFT_OP_SEND:
		send_record(chan, sqe, sqe->arg ?: WEFT_RECORD_EAGER, sqe + 1,
			    sqe->len);
		break;
	case WEFT_OP_RTS:
		send_rts(chan, sqe);
		break;
	case WEFT_OP_RNDV_START:
		xfer_start(chan, &start);
		break;
	case WEFT_OP_CTS:
		early_cts_add(chan, sqe);
		break;
	case WEFT_OP_RECALL:
		early_cts_recall(chan, sqe->id);
		break;
	case WEFT_OP_RMA:
		rma_submit(chan, sqe);
		break;
	case WEFT_OP_WAKE:
		assert(chan->link == WEFT_LINK_LOCAL);
		if (chan->peer)
			wake(chan->peer);
		break;
	case WEFT_OP_THROTTLE:
		assert(chan->link == WEFT_LINK_RDMA);
		chan->throttle = sqe->arg;
		remote_credit(chan, 1);
		break;
	case WEFT_OP_LANE:
		chan->lane->watched = 1;
		break;
	case WEFT_OP_SHUT:
		chan_shut(chan);
		break;
	default:
		assert(sqe->op == WEFT_OP_FREE);
		chan_free(chan);
	}
}

int submit(struct ctx *ctx)
{
	struct weft_shared *shared = ctx->shared;
	/* Pairs with the library's release, once it has written the entries. */
	u32 head = smp_load_acquire(&shared->sq_head);
	u32 tail = shared->sq_tail;

	assert(head - tail <= WEFT_SQ_SIZE);
	while (tail != head) {
		u32 at = tail % WEFT_SQ_SIZE;
		const struct weft_sqe *sqe = (void *)&shared->sq[at];

		if (sqe->op == WEFT_OP_WRAP) {
			tail += WEFT_SQ_SIZE - at;
			continue;
		}
		assert(sizeof(*sqe) + sqe->len <= WEFT_SQ_SIZE - at);
		run(chan_at(ctx, sqe->channel), sqe);
		tail += WEFT_LINES(sizeof(*sqe) + sqe->len);
	}
	/* Pairs with the library's acquire, before it reuses the entries. */
	smp_store_release(&shared->sq_tail, tail);
	report_flush(ctx);
	return 0;
}
