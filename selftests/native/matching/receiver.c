// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What the receiver does. */
#include <errno.h>

#include "world.h"

#define MAX_POLL 16

struct call *receiver_note(struct world *w, enum call_type type)
{
	struct call *call = &w->history->calls[w->history->nr_calls];

	CHECK(w->history->nr_calls < MAX_ENTRIES);
	*call = (struct call){
		.type = type,
		.msg.context = call,
		.msg.label = w->history->nr_calls++,
		.other = -1,
	};
	return call;
}

static void choose_pattern(struct world *w, struct call *call)
{
	const struct profile *profile = w->profile;

	call->flags = chance(w, 15) ? WEFT_UNTAGGED : 0;
	call->msg.peer = chance(w, 40) ? WEFT_ANY_PEER :
					 below(w, w->nr_senders);
	call->msg.tag = spread(below(w, profile->tags));
	if (profile->masks && chance(w, 40))
		call->msg.ignore = spread(1 + below(w, profile->masks));
}

static void give_buffer(struct call *call, size_t size, uint32_t segments)
{
	buffer_alloc(&call->buffer, size, segments);
	call->msg.iov = call->buffer.iov;
	call->msg.iov_count = segments;
	call->pending = true;
}

static bool choose_packed(struct world *w, struct call *call)
{
	if (call->buffer.count != 1 || call->flags & WEFT_MULTI ||
	    !chance(w, w->profile->packed))
		return false;
	packer_init(&call->buffer.packer, call->buffer.iov[0].iov_base,
		    call->buffer.size);
	return true;
}

void receiver_post(struct world *w)
{
	struct call *call = receiver_note(w, CALL_RECV);
	struct weft_msg *msg = &call->msg;
	size_t size = random_size(w);

	choose_pattern(w, call);
	if (chance(w, w->profile->multi)) {
		call->flags |= WEFT_MULTI;
		msg->min_free = below(w, 64);
		give_buffer(call, size ?: 256, 1);
	} else {
		give_buffer(call, size, random_segments(w));
	}
	if (choose_packed(w, call)) {
		CHECK_EQ(weft_recv_packed(w->receiver, NULL, msg,
					  &call->buffer.packer.packer,
					  call->flags),
			 0);
		return;
	}
	if (call->flags || msg->ignore || msg->iov_count > 1) {
		CHECK_EQ(weft_recvmsg(w->receiver, msg, call->flags), 0);
		return;
	}
	msg->label = 0;
	CHECK_EQ(weft_recv(w->receiver, msg->peer, msg->iov->iov_base, size,
			   msg->tag, call),
		 0);
}

void receiver_post_any(struct world *w, uint32_t flags)
{
	struct call *call = receiver_note(w, CALL_RECV);

	call->flags = flags;
	call->msg.peer = WEFT_ANY_PEER;
	call->msg.ignore = ~0ULL;
	give_buffer(call, random_size(w), 1);
	CHECK_EQ(weft_recvmsg(w->receiver, &call->msg, flags), 0);
}

void receiver_peek(struct world *w)
{
	bool claim = chance(w, 50);
	struct call *call = receiver_note(w, claim ? CALL_CLAIM : CALL_PEEK);

	choose_pattern(w, call);
	call->result = weft_peek(w->receiver, &call->msg, call->flags,
				 &call->info, claim ? &call->claim : NULL);
}

void receiver_use_claim(struct world *w, struct call *call)
{
	struct weft_claim *claim = call->claim;

	if (!claim)
		return;
	call->claim = NULL;
	if (chance(w, 30)) {
		CHECK_EQ(weft_discard(w->receiver, claim), 0);
		return;
	}
	give_buffer(call, random_size(w), random_segments(w));
	if (choose_packed(w, call))
		CHECK_EQ(weft_recv_packed(w->receiver, claim, &call->msg,
					  &call->buffer.packer.packer, 0),
			 0);
	else
		CHECK_EQ(weft_recv_claim(w->receiver, claim, &call->msg, 0), 0);
}

void receiver_cancel(struct world *w, struct call *call)
{
	struct call *cancel;

	if (call->type != CALL_RECV || call->other >= 0 || !call->pending)
		return;
	cancel = receiver_note(w, CALL_CANCEL);
	cancel->other = call - w->history->calls;
	call->other = cancel - w->history->calls;
	cancel->result = weft_cancel(w->receiver, call);
}

/* Parts complete in any order.  An empty one shares the next one's address. */
static bool lies_before(const struct weft_completion *a,
			const struct weft_completion *b)
{
	if (a->flags & WEFT_RELEASED)
		return false;
	return a->buf != b->buf ? a->buf < b->buf : !a->msg_len && b->msg_len;
}

static void record(const struct weft_completion *done)
{
	struct call *call = done->context;
	int at = call->nr_done++;

	CHECK(call->pending);
	CHECK_EQ(done->label, call->msg.label);
	call->pending = call->flags & WEFT_MULTI &&
			!(done->flags & WEFT_RELEASED);
	call->done = reallocarray(call->done, call->nr_done, sizeof(*done));
	CHECK(call->done);
	for (; at && lies_before(done, &call->done[at - 1]); at--)
		call->done[at] = call->done[at - 1];
	call->done[at] = *done;
}

int receiver_poll(struct world *w, int max)
{
	struct weft_completion done[MAX_POLL];
	int count = weft_poll(w->receiver, done, max % (MAX_POLL + 1));

	CHECK(count >= 0);
	for (int i = 0; i < count; i++)
		record(&done[i]);
	return count;
}
