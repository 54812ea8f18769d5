// SPDX-License-Identifier: GPL-2.0
/*
 * Sources: taking the peer's requests, and pinning their pieces.  A request can
 * be answered with an error at any time, even while the flow's work is stuck in
 * a page fault for it, so the peer never waits on a process that has been
 * killed.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/context.h"
#include "window.h"

/* Sources that one step of the work finishes, once their channel is shut. */
#define FINISH_BATCH 64

static struct weft_source *source_of(const struct rb_node *node)
{
	return rb_entry_safe(node, struct weft_source, by_name);
}

static int source_cmp(const void *key, const struct rb_node *node)
{
	u64 name = *(const u64 *)key;

	return name < source_of(node)->name ? -1 : name > source_of(node)->name;
}

static bool source_less(struct rb_node *a, const struct rb_node *b)
{
	return source_of(a)->name < source_of(b)->name;
}

struct weft_source *weft_source_find(struct weft_flow *flow, u64 name)
{
	return source_of(rb_find_first(&name, &flow->sources, source_cmp));
}

/* Its place in the tree counts as a user. */
void weft_source_add(struct weft_flow *flow, struct weft_source *source)
{
	rb_add(&source->by_name, &flow->sources, source_less);
	source->users = 1;
	flow->nr_sources++;
}

/* The caller sees to it that the flow's work runs, or is that work. */
void weft_source_put(struct weft_flow *flow, struct weft_source *source)
{
	if (!--source->users)
		list_add_tail(&source->node, &flow->ended);
}

/* Turn down the requests for @source, or for all if it is NULL. */
void weft_sources_cancel(struct weft_flow *flow, struct weft_source *source)
{
	struct weft_request *request, *next;

	list_for_each_entry_safe(request, next, &flow->requests, node)
		if (!source || request->source == source)
			weft_request_answer(request, WEFT_ST_RESET);
}

void weft_source_finish(struct weft_flow *flow, struct weft_source *source,
			u8 status)
{
	rb_erase(&source->by_name, &flow->sources);
	source->status = status;
	weft_sources_cancel(flow, source);
	weft_source_put(flow, source);
	weft_flow_kick(flow);
}

/* Give a request to its flow, or return why not. */
static u8 assign(struct weft_session *s, struct weft_request *request)
{
	const struct weft_frame *frame = &request->window;
	struct weft_rchan *rchan = xa_load(&s->chans, frame->yours);
	struct weft_source *source;
	struct weft_flow *flow;

	if (!rchan || weft_chan_error(&rchan->chan))
		return WEFT_ST_RESET;
	flow = weft_flow_get(rchan);
	if (!flow)
		return WEFT_ST_NO_MEMORY;
	weft_flow_kick(flow);

	source = weft_source_find(flow, frame->window.source);
	if (!source) {
		source = weft_offer_source(rchan, frame->window.source);
		if (PTR_ERR(source) == -ENOMEM)
			return WEFT_ST_NO_MEMORY;
		if (IS_ERR(source))
			return weft_flow_failed(flow) ? WEFT_ST_RESET :
							WEFT_ST_PROTOCOL;
		weft_source_add(flow, source);
	}
	if (frame->window.offset + frame->window.len > source->buf->len)
		return WEFT_ST_PROTOCOL;
	source->users++;
	request->source = source;
	request->flow = flow;
	list_add_tail(&request->node, &flow->requests);
	return WEFT_ST_OK;
}

/* Charged to the job that it asks, if that is still there. */
static struct weft_request *request_alloc(struct weft_session *s, u32 number)
{
	struct weft_request *request = NULL;
	struct weft_rchan *rchan;

	spin_lock(&s->lock);
	rchan = xa_load(&s->chans, number);
	if (rchan)
		request = weft_ctx_alloc(rchan->chan.ep->ctx, sizeof(*request),
					 GFP_ATOMIC | __GFP_ZERO);
	spin_unlock(&s->lock);
	return request ?: kzalloc(sizeof(*request), GFP_KERNEL);
}

int weft_source_request(struct weft_conn *conn, const struct weft_frame *frame)
{
	struct weft_session *s = conn->session;
	struct weft_request *request = request_alloc(s, frame->yours);
	bool too_many;
	u8 status;

	if (!request)
		return -ENOMEM;
	request->conn = conn;
	request->window = *frame;

	spin_lock(&s->lock);
	list_add_tail(&request->conn_node, &conn->source.requests);
	too_many = ++conn->source.nr_requests > WEFT_WIRE_WINDOWS;
	status = assign(s, request);
	if (status)
		weft_request_answer(request, status);
	spin_unlock(&s->lock);
	return too_many ? -EBADMSG : 0;
}

static void free_piece(struct weft_piece *piece)
{
	weft_span_release(&piece->span);
	kfree(piece);
}

static struct weft_piece *make_piece(struct weft_flow *flow,
				     struct weft_source *source, u64 offset,
				     u32 len, bool whole, u64 dev_id)
{
	struct weft_piece *piece = kzalloc(sizeof(*piece), GFP_KERNEL_ACCOUNT);
	int err;

	if (!piece)
		return ERR_PTR(-ENOMEM);
	piece->flow = flow;
	piece->source = source;
	if (whole && weft_pack(piece, offset, len))
		return piece;
	err = weft_span_take(&piece->span, flow, source->buf, offset, len,
			     false);
	if (err) {
		kfree(piece);
		return ERR_PTR(err);
	}
	err = piece->span.import ? weft_span_route(&piece->span, dev_id) : 0;
	if (!err)
		return piece;
	free_piece(piece);
	return ERR_PTR(err);
}

/* Returns true if the connection has taken the piece. */
static bool add_piece(struct weft_request *request, struct weft_piece *piece)
{
	const struct weft_frame *frame = &request->window;
	struct weft_frame *answer = &request->filled;

	if (!request->pinned && !piece->unpacked &&
	    !(frame->window.flags & WEFT_WINDOW_PLACED) &&
	    weft_stripe_nearer(request->conn, &piece->span,
			       &answer->filled.distances)) {
		weft_request_answer(request, WEFT_ST_FARTHER);
		return false;
	}
	if (weft_piece_queue(request, piece)) {
		weft_request_answer(request, WEFT_ST_NO_MEMORY);
		return false;
	}
	if (piece->unpacked) {
		answer->filled.packed = piece->span.len;
		answer->filled.checksum = piece->checksum;
	}
	request->pinned += piece->unpacked ?: piece->span.len;
	if (request->pinned == frame->window.len)
		weft_request_answer(request, WEFT_ST_OK);
	else
		weft_pump(request->conn);
	return true;
}

/* Pin a piece of the oldest request.  Returns true if there are more to pin. */
static bool serve(struct weft_flow *flow)
{
	struct weft_session *s = weft_flow_session(flow);
	struct weft_request *request;
	struct weft_source *source;
	struct weft_piece *piece;
	bool more, whole, taken = false;
	u64 offset, dev_id;
	u32 len;

	spin_lock(&s->lock);
	if (list_empty(&flow->requests)) {
		spin_unlock(&s->lock);
		return false;
	}
	request = list_first_entry(&flow->requests, struct weft_request, node);
	flow->serving = request;
	source = request->source;
	offset = request->window.window.offset + request->pinned;
	len = request->window.window.len - request->pinned;
	whole = !request->pinned;
	dev_id = request->conn->rail->dev->id;
	spin_unlock(&s->lock);

	piece = make_piece(flow, source, offset, len, whole, dev_id);
	if (PTR_ERR(piece) == -EAGAIN)
		return false;

	spin_lock(&s->lock);
	if (flow->serving && IS_ERR(piece))
		weft_request_answer(request,
				    weft_status_of(PTR_ERR(piece),
						   WEFT_ST_SOURCE_FAULT));
	else if (flow->serving)
		taken = add_piece(request, piece);
	more = !list_empty(&flow->requests);
	spin_unlock(&s->lock);
	if (!taken && !IS_ERR(piece))
		free_piece(piece);
	return more;
}

/* Unpin what has been written, and then end the sources that are finished. */
static void reap(struct weft_flow *flow)
{
	struct weft_session *s = weft_flow_session(flow);
	struct weft_source *source, *next_source;
	struct weft_piece *piece, *next;
	LIST_HEAD(written);
	LIST_HEAD(ended);
	unsigned int count;

	spin_lock(&s->lock);
	list_splice_init(&flow->written, &written);
	list_for_each_entry(piece, &written, node)
		weft_source_put(flow, piece->source);
	for (count = 0;
	     count < FINISH_BATCH && flow->rchan->shut && flow->sources.rb_node;
	     count++)
		weft_source_finish(flow, source_of(rb_first(&flow->sources)),
				   WEFT_ST_RESET);
	list_splice_init(&flow->ended, &ended);
	spin_unlock(&s->lock);

	list_for_each_entry_safe(piece, next, &written, node)
		free_piece(piece);
	if (list_empty(&ended))
		return;
	count = 0;
	list_for_each_entry_safe(source, next_source, &ended, node) {
		source->done(source);
		count++;
		cond_resched();
	}
	spin_lock(&s->lock);
	flow->nr_sources -= count;
	spin_unlock(&s->lock);
}

/* Returns true if there may be more to do at once. */
bool weft_sources_work(struct weft_flow *flow)
{
	reap(flow);
	return serve(flow);
}
