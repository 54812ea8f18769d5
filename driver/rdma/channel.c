// SPDX-License-Identifier: GPL-2.0
/*
 * Channels within a session.
 *
 * Each side numbers its own end, and frames carry their sender's number, so
 * data can follow OPEN at once.  A later channel between the same two endpoints
 * has new numbers, and takes nothing that was meant for an earlier one.
 *
 * Both sides may send OPEN at the same time; the two then make one channel.  So
 * that they agree on that even if one has shut its end meanwhile, a shut
 * channel stays in the session, marked, until its OPEN has been answered.
 */
#include <linux/slab.h>

#include "flow.h"

#define SHUT_UNANSWERED XA_MARK_1

void weft_channel_release(struct weft_chan *chan)
{
	if (to_rchan(chan)->session)
		weft_session_put(to_rchan(chan)->session);
}

/* Returns a reference to the live channel, which belongs to @s. */
static struct weft_rchan *open_in(struct weft_session *s, struct weft_ep *ep,
				  u64 peer_id)
{
	struct weft_session *owner;
	struct weft_chan *chan;
	int error;

	for (;;) {
		chan = weft_chan_open(ep, peer_id, WEFT_LINK_RDMA);
		if (IS_ERR(chan))
			return ERR_CAST(chan);
		/* Pairs with the barrier in weft_channel_shut(). */
		owner = cmpxchg(&to_rchan(chan)->session, NULL, s);
		if (!owner)
			weft_session_get(s);
		if (!owner || owner == s)
			return to_rchan(chan);
		/* Its session may have failed, and not got round to it yet. */
		error = READ_ONCE(owner->error);
		if (error)
			weft_chan_fail(chan, error);
		weft_chan_put(chan);
		if (!error)
			return ERR_PTR(-EINVAL);
	}
}

/* Give it a number, unless it has one.  Fails if it cannot be used. */
static int enrol(struct weft_rchan *rchan)
{
	struct xa_limit limit = XA_LIMIT(1, BIT(WEFT_WIRE_CHANNEL_BITS) - 1);
	struct weft_session *s = rchan->session;
	int err = s->error ?: weft_chan_error(&rchan->chan);

	if (err || rchan->number)
		return err;
	if (xa_empty(&s->chans)) {
		/* An unused session has few connections, and is not watched. */
		s->heard = jiffies;
		weft_session_wake(s, jiffies);
	}
	err = xa_alloc_cyclic(&s->chans, &rchan->number, rchan, limit,
			      &s->next_chan, GFP_KERNEL);
	if (err < 0)
		return -ENOMEM;
	weft_chan_get(&rchan->chan);
	return 0;
}

/* The caller has a reference of its own. */
static void forget(struct weft_rchan *rchan)
{
	if (xa_cmpxchg(&rchan->session->chans, rchan->number, rchan, NULL, 0) ==
	    rchan)
		weft_chan_put(&rchan->chan);
}

static int send_open(struct weft_rchan *rchan, const struct weft_address *addr)
{
	struct weft_ep *ep = rchan->chan.ep;
	struct weft_frame frame = {
		.type = WEFT_FRAME_OPEN,
		.open.from = ep->id,
		.open.to = rchan->chan.peer_id,
		.open.uid = from_kuid(&init_user_ns, weft_ep_uid(ep)),
	};
	struct weft_session *s = rchan->session;
	struct weft_queued *queued;
	int err;

	/* Charged to the user, who could otherwise queue any number. */
	queued = weft_encode(&frame, GFP_KERNEL_ACCOUNT);
	if (!queued)
		return -ENOMEM;
	mutex_lock(&s->lock);
	err = enrol(rchan);
	if (!err && !rchan->opened) {
		rchan->opened = true;
		rchan->unanswered = true;
		frame.mine = rchan->number;
		frame.yours = rchan->peer_number;
		memcpy(frame.open.secret, addr->secret, WEFT_SECRET_SIZE);
		weft_frame_write(queued->bytes, &frame);
		weft_stream_queue(s, queued);
		queued = NULL;
	}
	mutex_unlock(&s->lock);
	kvfree(queued);
	return err;
}

struct weft_chan *weft_channel_connect(struct weft_ep *ep,
				       const struct weft_address *addr)
{
	struct in6_addr ips[WEFT_MAX_RAILS];
	int err, count = weft_route_read(addr, ips);
	struct weft_rchan *rchan;
	struct weft_session *s;

	if (count < 0)
		return ERR_PTR(count);
	if (!weft_has_key())
		return ERR_PTR(-ENOKEY);
	s = weft_session_open(le64_to_cpu(addr->node), ips, count,
			      ntohs(addr->port));
	if (IS_ERR(s))
		return ERR_CAST(s);
	rchan = open_in(s, ep, le64_to_cpu(addr->id));
	weft_session_put(s);
	if (IS_ERR(rchan))
		return ERR_CAST(rchan);
	/* The library learns of this as of any later failure. */
	err = send_open(rchan, addr);
	if (err)
		weft_chan_fail(&rchan->chan, err);
	return &rchan->chan;
}

static void queue_all(struct weft_rchan *rchan, struct list_head *frames)
{
	struct weft_session *s = rchan->session;
	struct weft_queued *queued, *next;

	mutex_lock(&s->lock);
	list_for_each_entry_safe(queued, next, frames, node) {
		list_del(&queued->node);
		if (rchan->shut)
			kvfree(queued);
		else if (list_empty(frames))
			weft_stream_queue(s, queued);
		else
			weft_stream_add(s, queued);
	}
	mutex_unlock(&s->lock);
}

void weft_channel_queue(struct weft_rchan *rchan, struct weft_queued *queued)
{
	LIST_HEAD(frames);

	list_add(&queued->node, &frames);
	queue_all(rchan, &frames);
}

int weft_channel_send(struct weft_chan *chan, const struct weft_record *rec,
		      const void *payload)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_RECORD,
		.mine = to_rchan(chan)->number,
		.record.type = rec->type,
		.record.flags = rec->flags,
		.record.tag = rec->tag,
		.record.data = rec->data,
		.record.number = rec->number,
		.payload = payload,
		.payload_len = rec->len,
	};
	struct weft_queued *queued;
	LIST_HEAD(frames);

	/* The peer would end the session, which other users share. */
	if (!frame.mine || frame.payload_len > WEFT_EAGER_MAX)
		return -EBADMSG;
	queued = weft_encode(&frame, GFP_KERNEL_ACCOUNT);
	if (!queued)
		return -ENOMEM;
	if (rec->type == WEFT_RECORD_OFFER)
		weft_parcel_encode(to_rchan(chan), payload, &frames);
	list_add_tail(&queued->node, &frames);
	queue_all(to_rchan(chan), &frames);
	return 0;
}

void weft_channel_credit(struct weft_chan *chan, u32 bytes, bool headers_only)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_CREDIT,
		.mine = to_rchan(chan)->number,
		.credit.bytes = bytes,
		.credit.headers_only = headers_only,
	};

	if (frame.mine)
		weft_channel_queue(to_rchan(chan),
				   weft_encode(&frame,
					       GFP_KERNEL | __GFP_NOFAIL));
}

int weft_channel_lane_rail(struct weft_chan *chan, u8 *ip)
{
	struct weft_session *s = READ_ONCE(to_rchan(chan)->session);
	int err;

	if (!s)
		return -EHOSTUNREACH;
	mutex_lock(&s->lock);
	err = weft_path_for_lane(s, ip);
	mutex_unlock(&s->lock);
	return err;
}

void weft_channel_shut(struct weft_chan *chan)
{
	struct weft_frame gone = { .type = WEFT_FRAME_GONE };
	struct weft_rchan *rchan = to_rchan(chan);
	struct weft_session *s;

	/* Either this sees the session, or enrol() sees the error. */
	smp_mb();
	s = READ_ONCE(rchan->session);
	if (!s)
		return;
	mutex_lock(&s->lock);
	rchan->shut = true;
	if (rchan->flow) {
		weft_sources_cancel(rchan->flow, NULL);
		weft_flow_kick(rchan->flow);
	}
	if (rchan->number) {
		gone.mine = rchan->number;
		weft_stream_send(s, &gone);
		if (rchan->peer_number)
			xa_cmpxchg(&s->peer_chans, rchan->peer_number, rchan,
				   NULL, 0);
		if (rchan->unanswered && !s->error)
			xa_set_mark(&s->chans, rchan->number, SHUT_UNANSWERED);
		else
			forget(rchan);
	}
	mutex_unlock(&s->lock);
}

static struct weft_rchan *lookup(struct weft_session *s, struct xarray *chans,
				 u32 number)
{
	struct weft_rchan *rchan;

	mutex_lock(&s->lock);
	rchan = xa_load(chans, number);
	if (rchan)
		weft_chan_get(&rchan->chan);
	mutex_unlock(&s->lock);
	return rchan;
}

/* Learn the peer's number.  Returns -ESTALE if it has given another before. */
static int bind(struct weft_rchan *rchan, u32 number)
{
	int err;

	if (rchan->peer_number)
		return rchan->peer_number == number ? 0 : -ESTALE;
	err = xa_insert(&rchan->session->peer_chans, number, rchan, GFP_KERNEL);
	if (!err)
		rchan->peer_number = number;
	return err == -EBUSY ? -EBADMSG : err;
}

/* Is this OPEN for a channel that this side has shut already? */
static bool comes_late(struct weft_session *s, const struct weft_frame *frame)
{
	struct weft_rchan *rchan;
	unsigned long number;

	if (frame->yours) {
		rchan = xa_load(&s->chans, frame->yours);
		return !rchan || weft_chan_error(&rchan->chan);
	}
	xa_for_each_marked(&s->chans, number, rchan, SHUT_UNANSWERED) {
		if (rchan->peer_number ||
		    rchan->chan.ep->id != frame->open.to ||
		    rchan->chan.peer_id != frame->open.from)
			continue;
		xa_clear_mark(&s->chans, number, SHUT_UNANSWERED);
		return true;
	}
	return false;
}

static int accept(struct weft_session *s, struct weft_ep *ep,
		  const struct weft_frame *frame)
{
	struct weft_frame answer = {
		.type = WEFT_FRAME_ANSWER,
		.yours = frame->mine,
	};
	struct weft_rchan *rchan = open_in(s, ep, frame->open.from);
	int err;

	if (IS_ERR(rchan))
		return PTR_ERR(rchan);
	mutex_lock(&s->lock);
	err = enrol(rchan) ?: bind(rchan, frame->mine);
	if (!err) {
		rchan->peer_opened = true;
		answer.mine = rchan->number;
		weft_stream_send(s, &answer);
	}
	mutex_unlock(&s->lock);
	if (err)
		weft_chan_fail(&rchan->chan,
			       err == -ESTALE ? -ECONNRESET : err);
	weft_chan_put(&rchan->chan);
	return err;
}

static u8 admit(struct weft_session *s, const struct weft_frame *frame)
{
	kuid_t uid = make_kuid(&init_user_ns, frame->open.uid);
	struct weft_ep *ep = weft_ep_find(frame->open.to);
	int err = -ECONNREFUSED;

	if (!ep)
		return WEFT_ST_RESET;
	if (weft_ep_admits(ep, frame->open.secret, uid))
		err = accept(s, ep, frame);
	/* It overtook the GONE of the last channel, which has now ended. */
	if (err == -ESTALE)
		err = accept(s, ep, frame);
	weft_ep_put(ep);

	switch (err) {
	case 0:
		return WEFT_ST_OK;
	case -ECONNREFUSED:
	case -EINVAL:
		return WEFT_ST_REFUSED;
	default:
		return WEFT_ST_RESET;
	}
}

static void on_open(struct weft_session *s, const struct weft_frame *frame)
{
	struct weft_frame answer = {
		.type = WEFT_FRAME_ANSWER,
		.yours = frame->mine,
	};
	bool late;

	mutex_lock(&s->lock);
	late = comes_late(s, frame);
	mutex_unlock(&s->lock);
	answer.status = late ? WEFT_ST_RESET : admit(s, frame);
	if (!answer.status)
		return;
	mutex_lock(&s->lock);
	weft_stream_send(s, &answer);
	mutex_unlock(&s->lock);
}

static int on_answer(struct weft_rchan *rchan, const struct weft_frame *frame)
{
	struct weft_session *s = rchan->session;
	int err = -ECONNRESET;

	mutex_lock(&s->lock);
	if (rchan->shut)
		forget(rchan);
	else if (!rchan->unanswered)
		err = -EBADMSG;
	else if (frame->status == WEFT_ST_REFUSED)
		err = -ECONNREFUSED;
	else if (!frame->status)
		err = bind(rchan, frame->mine);
	rchan->unanswered = false;
	mutex_unlock(&s->lock);
	if (err)
		return err == -ESTALE ? -ECONNRESET : err;
	return weft_chan_credit(&rchan->chan, 0, false);
}

static int on_record(struct weft_rchan *rchan, const struct weft_frame *frame)
{
	struct weft_record rec = {
		.type = frame->record.type,
		.flags = frame->record.flags,
		.len = frame->payload_len,
		.tag = frame->record.tag,
		.data = frame->record.data,
		.number = frame->record.number,
	};

	if (rec.type == WEFT_RECORD_OFFER)
		atomic_inc(&rchan->offers);
	return weft_inbox_put(&rchan->chan, &rec, frame->payload);
}

static bool is_request(const struct weft_frame *frame)
{
	return frame->type == WEFT_FRAME_RECORD ||
	       frame->type == WEFT_FRAME_PARCEL ||
	       frame->type == WEFT_FRAME_ACCESS;
}

/* An error ends this channel, and disturbs no other. */
static int handle(struct weft_rchan *rchan, const struct weft_frame *frame)
{
	/* Its OPEN was refused, and its GONE will follow. */
	if (!rchan->peer_opened && is_request(frame))
		return 0;
	switch (frame->type) {
	case WEFT_FRAME_ANSWER:
		return on_answer(rchan, frame);
	case WEFT_FRAME_RECORD:
		return on_record(rchan, frame);
	case WEFT_FRAME_PARCEL:
		return weft_parcel_on_part(rchan, frame);
	case WEFT_FRAME_CREDIT:
		return weft_chan_credit(&rchan->chan, frame->credit.bytes,
					frame->credit.headers_only);
	case WEFT_FRAME_ACCESS:
		return weft_access_on_request(rchan, frame);
	case WEFT_FRAME_RESULT:
		return weft_access_on_result(rchan, frame);
	case WEFT_FRAME_FINISH:
		weft_offer_finish(rchan, frame);
		return 0;
	default:
		return -ECONNRESET;
	}
}

void weft_channel_deliver(struct weft_session *s,
			  const struct weft_frame *frame)
{
	struct weft_rchan *rchan;
	int err;

	lockdep_assert_held(&s->rx_lock);
	if (frame->type == WEFT_FRAME_OPEN) {
		on_open(s, frame);
		return;
	}
	if (frame->type == WEFT_FRAME_ANSWER)
		rchan = lookup(s, &s->chans, frame->yours);
	else
		rchan = lookup(s, &s->peer_chans, frame->mine);
	if (!rchan)
		return;
	err = handle(rchan, frame);
	if (err)
		weft_chan_fail(&rchan->chan, err);
	weft_chan_put(&rchan->chan);
}

/* The session has failed, so it gains no more channels. */
void weft_channels_fail(struct weft_session *s)
{
	struct weft_rchan *rchan;
	unsigned long number;

	xa_for_each(&s->chans, number, rchan) {
		rchan = lookup(s, &s->chans, number);
		if (!rchan)
			continue;
		weft_chan_fail(&rchan->chan, s->error);
		mutex_lock(&s->lock);
		xa_erase(&s->peer_chans, rchan->peer_number);
		forget(rchan);
		mutex_unlock(&s->lock);
		weft_chan_put(&rchan->chan);
		cond_resched();
	}
}
