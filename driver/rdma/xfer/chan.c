// SPDX-License-Identifier: GPL-2.0
/*
 * Channels within a session: opening and closing them, and their frames.  A
 * record, which is an eager message or an RTS, crosses in a RECORD frame.
 *
 * Each side numbers its own end, and frames carry their sender's number, so
 * data can follow OPEN at once.  A later channel between the same two endpoints
 * has new numbers, and takes nothing that was meant for an earlier one.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "../../core/endpoint.h"
#include "../../core/inbox.h"
#include "../../core/tx_queue.h"
#include "../session/handshake.h"
#include "../session/path.h"
#include "busy_poll.h"
#include "chan.h"
#include "closed.h"
#include "early_recv.h"
#include "early_send.h"
#include "lane.h"
#include "lease.h"
#include "rma.h"
#include "rndv_send.h"

/* Marks a channel that has been given a rail for a lane. */
#define HAS_LANE XA_MARK_1
/* Marks one that has found its user's budget used up, and could not wait. */
#define WANTS_ROOM XA_MARK_2

void weft_rdma_chans_init(struct weft_session *s)
{
	struct weft_chan_table *table = weft_chan_table(s);

	xa_init_flags(&table->chans, XA_FLAGS_ALLOC1);
	xa_init(&table->peer_chans);
	xa_init(&table->rndv_queues);
}

/* Closed channels and reserved numbers count too. */
bool weft_rdma_chans_exist(struct weft_session *s)
{
	return !xa_empty(&weft_chan_table(s)->chans);
}

void weft_rdma_chan_release(struct weft_channel *chan)
{
	weft_lane_release(chan);
	weft_leases_free(to_rdma_chan(chan));
	if (to_rdma_chan(chan)->session)
		weft_session_put(to_rdma_chan(chan)->session);
}

/* Returns a reference to the live channel, which belongs to @s. */
static struct weft_rdma_chan *rdma_chan_open(struct weft_session *s,
					     struct weft_endpoint *ep,
					     u64 peer_id)
{
	struct weft_session *owner;
	struct weft_channel *chan;
	int error;

	for (;;) {
		chan = weft_chan_open(ep, peer_id, WEFT_LINK_RDMA);
		if (IS_ERR(chan))
			return ERR_CAST(chan);
		/* Pairs with the barrier in weft_rdma_chan_shut(). */
		owner = cmpxchg(&to_rdma_chan(chan)->session, NULL, s);
		if (!owner)
			weft_session_get(s);
		if (!owner || owner == s)
			return to_rdma_chan(chan);
		/* Its old session may have failed, and not yet ended it. */
		error = READ_ONCE(owner->error);
		if (error)
			weft_chan_fail(chan, error);
		weft_chan_put(chan);
		if (!error)
			return ERR_PTR(-EINVAL);
	}
}

/*
 * Allocate the user and a number, before the session's lock is taken.  Pass the
 * result, number or error, to rdma_chan_register() and rdma_chan_unreserve().
 */
static int rdma_chan_reserve(struct weft_rdma_chan *rchan)
{
	struct xa_limit limit = XA_LIMIT(1, BIT(WEFT_WIRE_CHANNEL_BITS) - 1);
	struct weft_session *s = rchan->session;
	struct weft_chan_table *table = weft_chan_table(s);
	bool unused = !weft_rdma_chans_exist(s);
	u32 number;

	if (!weft_user_get(s, weft_ep_uid(rchan->chan.ep)) ||
	    xa_alloc_cyclic(&table->chans, &number, NULL, limit,
			    &table->next_chan, GFP_KERNEL) < 0)
		return -ENOMEM;
	if (unused) {
		/*
		 * An unused session has few connections, and is seldom pinged.
		 * If it has none, its time-out is running and must go on.
		 */
		spin_lock(&s->lock);
		if (s->replay.conn)
			s->heard = jiffies;
		weft_session_wake(s, jiffies);
		spin_unlock(&s->lock);
	}
	return number;
}

/*
 * Give the channel the reserved @number, unless it has one, and then clear
 * @number.  Fails if the channel cannot be used.
 */
static int rdma_chan_register(struct weft_rdma_chan *rchan, int *number)
{
	struct weft_session *s = rchan->session;
	int err = s->error ?: weft_chan_error(&rchan->chan);

	if (err || rchan->number)
		return err;
	if (*number < 0)
		return *number;
	xa_store(&weft_chan_table(s)->chans, *number, rchan, GFP_NOWAIT);
	rchan->number = *number;
	*number = 0;
	weft_chan_get(&rchan->chan);
	return 0;
}

static void rdma_chan_unreserve(struct weft_session *s, int number)
{
	if (number > 0)
		xa_erase(&weft_chan_table(s)->chans, number);
}

/*
 * Take the channel from the session, and with @keep_number leave its number
 * reserved.  The caller has a reference of its own.
 */
static void rdma_chan_unregister(struct weft_rdma_chan *rchan, bool keep_number)
{
	struct weft_session *s = rchan->session;
	struct weft_chan_table *table = weft_chan_table(s);

	if (xa_load(&table->chans, rchan->number) != rchan)
		return;
	if (rchan->peer_number)
		xa_cmpxchg(&table->peer_chans, rchan->peer_number, rchan, NULL,
			   0);
	if (keep_number) {
		xa_clear_mark(&table->chans, rchan->number, HAS_LANE);
		xa_clear_mark(&table->chans, rchan->number, WANTS_ROOM);
		xa_store(&table->chans, rchan->number, NULL, GFP_NOWAIT);
	} else {
		xa_erase(&weft_chan_table(s)->chans, rchan->number);
	}
	weft_chan_put(&rchan->chan);
}

/* Write @frame to @queued, which was encoded before its numbers were known. */
static void rdma_chan_send_frame(struct weft_rdma_chan *rchan,
				 struct weft_tx_frame *queued,
				 struct weft_frame *frame)
{
	frame->mine = rchan->number;
	weft_frame_write(queued->bytes, frame);
	weft_user_queue(weft_rdma_chan_user(rchan), queued);
	weft_replay_push(rchan->session);
}

static int rdma_chan_send_open(struct weft_rdma_chan *rchan,
			       const struct weft_address *addr)
{
	struct weft_endpoint *ep = rchan->chan.ep;
	struct weft_frame frame = {
		.type = WEFT_FRAME_OPEN,
		.open.from = ep->id,
		.open.to = rchan->chan.peer_id,
		.open.uid = from_kuid(&init_user_ns, weft_ep_uid(ep)),
	};
	struct weft_session *s = rchan->session;
	struct weft_tx_frame *queued;
	int err, number;

	queued = weft_tx_frame_alloc(&frame, GFP_KERNEL_ACCOUNT);
	if (!queued)
		return -ENOMEM;
	memcpy(frame.open.secret, addr->secret, WEFT_SECRET_SIZE);
	number = rdma_chan_reserve(rchan);
	spin_lock(&s->lock);
	err = rdma_chan_register(rchan, &number);
	if (!err && !rchan->opened) {
		rchan->opened = true;
		rchan->unanswered = true;
		frame.yours = rchan->peer_number;
		rdma_chan_send_frame(rchan, queued, &frame);
		queued = NULL;
	}
	spin_unlock(&s->lock);
	rdma_chan_unreserve(s, number);
	kfree(queued);
	return err;
}

struct weft_channel *weft_rdma_chan_connect(struct weft_endpoint *ep,
					    const struct weft_address *addr)
{
	struct in6_addr ips[WEFT_MAX_RAILS];
	int err, count = weft_address_get_ips(addr, ips);
	struct weft_rdma_chan *rchan;
	struct weft_session *s;
	struct weft_user *user;

	if (count < 0)
		return ERR_PTR(count);
	if (!weft_has_key())
		return ERR_PTR(-ENOKEY);
	s = weft_session_open(le64_to_cpu(addr->node), ips, count,
			      ntohs(addr->port));
	if (IS_ERR(s))
		return ERR_CAST(s);
	user = weft_user_find(s, weft_ep_uid(ep));
	err = user ? weft_user_wait(user, NULL) : 0;
	rchan = err ? ERR_PTR(err) :
		      rdma_chan_open(s, ep, le64_to_cpu(addr->id));
	weft_session_put(s);
	if (IS_ERR(rchan))
		return ERR_CAST(rchan);
	/* The library learns of an error here as it does of any later one. */
	err = rdma_chan_send_open(rchan, addr);
	if (err)
		weft_chan_fail(&rchan->chan, err);
	return &rchan->chan;
}

int weft_rdma_chan_wait_for_room(struct weft_channel *chan)
{
	struct weft_rdma_chan *rchan = to_rdma_chan(chan);

	if (!rchan->number || weft_chan_error(chan))
		return 0;
	return weft_user_wait(weft_rdma_chan_user(rchan), chan);
}

bool weft_rdma_chan_has_room(struct weft_channel *chan)
{
	struct weft_rdma_chan *rchan = to_rdma_chan(chan);
	struct weft_session *s = rchan->session;
	bool room;

	if (!rchan->number || !READ_ONCE(weft_rdma_chan_user(rchan)->full))
		return true;
	spin_lock(&s->lock);
	room = rchan->shut || !weft_rdma_chan_user(rchan)->full;
	if (!room)
		xa_set_mark(&weft_chan_table(s)->chans, rchan->number,
			    WANTS_ROOM);
	spin_unlock(&s->lock);
	return room;
}

/* From the session's work, with its lock, which this may drop for a moment. */
void weft_rdma_chans_resume(struct weft_session *s)
{
	struct weft_chan_table *table = weft_chan_table(s);
	struct weft_rdma_chan *rchan;
	unsigned long number;

	xa_for_each_marked(&table->chans, number, rchan, WANTS_ROOM) {
		if (!weft_rdma_chan_user(rchan)->full) {
			xa_clear_mark(&table->chans, number, WANTS_ROOM);
			weft_tx_queue_resume(&rchan->chan);
		}
		cond_resched_lock(&s->lock);
	}
}

void weft_rdma_chan_queue(struct weft_rdma_chan *rchan,
			  struct weft_tx_frame *queued)
{
	struct weft_user *user = weft_rdma_chan_user(rchan);
	struct weft_session *s = rchan->session;

	spin_lock(&s->lock);
	if (rchan->shut)
		kfree(queued);
	else
		weft_user_queue(user, queued);
	weft_replay_push(s);
	spin_unlock(&s->lock);
}

/* Send a frame under this side's number for the channel.  May sleep. */
void weft_rdma_chan_send_frame(struct weft_rdma_chan *rchan,
			       struct weft_frame *frame)
{
	frame->mine = rchan->number;
	weft_rdma_chan_queue(rchan, weft_tx_frame_alloc_nofail(frame));
}

/* Queue a record in its user's queue, and post it. */
int weft_rdma_chan_send(struct weft_channel *chan,
			const struct weft_record *rec, const void *payload)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_RECORD,
		.mine = to_rdma_chan(chan)->number,
		.record.type = rec->type,
		.record.flags = rec->flags,
		.record.tag = rec->tag,
		.record.data = rec->data,
		.record.number = rec->number,
		.payload = payload,
		.payload_len = rec->len,
	};
	struct weft_tx_frame *queued;

	/* The peer would end the whole session for such a frame. */
	if (!frame.mine || frame.payload_len > WEFT_EAGER_MAX)
		return -EBADMSG;
	queued = weft_tx_frame_alloc(&frame, GFP_KERNEL_ACCOUNT);
	if (!queued)
		return -ENOMEM;
	weft_rdma_chan_queue(to_rdma_chan(chan), queued);
	if (rec->type == WEFT_RECORD_RTS)
		weft_early_send_on_rts(to_rdma_chan(chan), payload);
	return 0;
}

void weft_rdma_chan_credit(struct weft_channel *chan, u32 bytes,
			   bool headers_only)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_CREDIT,
		.mine = to_rdma_chan(chan)->number,
		.credit.bytes = bytes,
		.credit.headers_only = headers_only,
	};

	if (frame.mine)
		weft_rdma_chan_queue(to_rdma_chan(chan),
				     weft_tx_frame_alloc_nofail(&frame));
}

int weft_rdma_chan_lane_rail(struct weft_channel *chan,
			     struct weft_lane_open *arg)
{
	struct weft_session *s = READ_ONCE(to_rdma_chan(chan)->session);
	int err;

	if (!s)
		return -EHOSTUNREACH;
	spin_lock(&s->lock);
	err = weft_path_for_lane(s, &chan->ep->rail, arg);
	if (!err && !to_rdma_chan(chan)->shut)
		xa_set_mark(&weft_chan_table(s)->chans,
			    to_rdma_chan(chan)->number, HAS_LANE);
	spin_unlock(&s->lock);
	return err;
}

/* With the session's lock. */
void weft_rdma_chans_break_lanes(struct weft_session *s,
				 const struct weft_rail *chosen)
{
	struct weft_chan_table *table = weft_chan_table(s);
	struct weft_rdma_chan *rchan;
	unsigned long number;

	xa_for_each_marked(&table->chans, number, rchan, HAS_LANE) {
		if (chosen &&
		    !weft_rail_has_name(chosen, &rchan->chan.ep->rail))
			continue;
		xa_clear_mark(&table->chans, number, HAS_LANE);
		weft_lane_break(&rchan->chan);
	}
}

void weft_rdma_chan_shut(struct weft_channel *chan)
{
	struct weft_frame gone = { .type = WEFT_FRAME_GONE };
	struct weft_rdma_chan *rchan = to_rdma_chan(chan);
	struct weft_closed_chan *closed;
	struct weft_tx_frame *queued;
	struct weft_session *s;

	weft_lane_break(chan);
	/* Either this sees the session, or rdma_chan_register() the error. */
	smp_mb();
	s = READ_ONCE(rchan->session);
	if (!s)
		return;
	weft_leases_shut(rchan);
	if (weft_chan_error(chan) == -ETIMEDOUT)
		gone.status = WEFT_ST_STALLED;
	queued = weft_tx_frame_alloc_nofail(&gone);
	closed = weft_closed_alloc();
	spin_lock(&s->lock);
	rchan->shut = true;
	weft_rndv_sends_cancel(rchan);
	weft_rdma_rma_cancel(rchan);
	if (rchan->number) {
		bool unanswered = rchan->unanswered && !s->error;

		rdma_chan_send_frame(rchan, queued, &gone);
		queued = NULL;
		/* The job's own threads may be waiting to send on it. */
		wake_up_all(&weft_rdma_chan_user(rchan)->wait);
		rdma_chan_unregister(rchan, unanswered);
		if (unanswered) {
			weft_closed_add(closed, rchan);
			closed = NULL;
		}
	}
	spin_unlock(&s->lock);
	kfree(queued);
	kfree(closed);
}

/* Returns a reference to the live channel with @number in @chans, or NULL. */
struct weft_rdma_chan *weft_rdma_chan_lookup(struct weft_session *s,
					     struct xarray *chans, u32 number)
{
	struct weft_rdma_chan *rchan;

	spin_lock(&s->lock);
	rchan = weft_rdma_chan_at(chans, number);
	if (rchan)
		weft_chan_get(&rchan->chan);
	spin_unlock(&s->lock);
	return rchan;
}

/*
 * Learn the peer's number, for which the caller has tried to reserve room.
 * Returns -ESTALE if it has given another before.
 */
static int rdma_chan_bind(struct weft_rdma_chan *rchan, u32 number)
{
	int err;

	if (rchan->peer_number)
		return rchan->peer_number == number ? 0 : -ESTALE;
	if (xa_load(&weft_chan_table(rchan->session)->peer_chans, number))
		return -EBADMSG;
	err = xa_err(xa_store(&weft_chan_table(rchan->session)->peer_chans,
			      number, rchan, GFP_NOWAIT));
	if (!err)
		rchan->peer_number = number;
	return err;
}

/* Is this OPEN for a channel that this side has shut already? */
static bool rdma_chan_open_is_late(struct weft_session *s,
				   const struct weft_frame *frame)
{
	struct weft_rdma_chan *rchan;

	if (!frame->yours)
		return weft_closed_cross(s, frame);
	rchan = weft_rdma_chan_at(&weft_chan_table(s)->chans, frame->yours);
	return !rchan || weft_chan_error(&rchan->chan);
}

static int rdma_chan_accept(struct weft_session *s, struct weft_endpoint *ep,
			    const struct weft_frame *frame)
{
	struct weft_chan_table *table = weft_chan_table(s);
	struct weft_frame answer = {
		.type = WEFT_FRAME_ANSWER,
		.yours = frame->mine,
	};
	struct weft_rdma_chan *rchan = rdma_chan_open(s, ep, frame->open.from);
	struct weft_tx_frame *queued;
	int err, number;

	if (IS_ERR(rchan))
		return PTR_ERR(rchan);
	queued = weft_tx_frame_alloc_nofail(&answer);
	number = rdma_chan_reserve(rchan);
	err = xa_reserve(&table->peer_chans, frame->mine, GFP_KERNEL);
	spin_lock(&s->lock);
	err = err ?: rdma_chan_register(rchan, &number);
	err = err ?: rdma_chan_bind(rchan, frame->mine);
	if (!err) {
		rchan->peer_opened = true;
		rdma_chan_send_frame(rchan, queued, &answer);
	}
	spin_unlock(&s->lock);
	xa_release(&table->peer_chans, frame->mine);
	rdma_chan_unreserve(s, number);
	if (err) {
		kfree(queued);
		weft_chan_fail(&rchan->chan,
			       err == -ESTALE ? -ECONNRESET : err);
	}
	weft_chan_put(&rchan->chan);
	return err;
}

static u8 rdma_chan_admit(struct weft_session *s,
			  const struct weft_frame *frame)
{
	kuid_t uid = make_kuid(&init_user_ns, frame->open.uid);
	struct weft_endpoint *ep = weft_ep_find(frame->open.to);
	int err = -ECONNREFUSED;

	if (!ep)
		return WEFT_ST_RESET;
	if (weft_ep_admits(ep, frame->open.secret, uid))
		err = rdma_chan_accept(s, ep, frame);
	/* It overtook the GONE of the last channel, which has now ended. */
	if (err == -ESTALE)
		err = rdma_chan_accept(s, ep, frame);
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

static void rdma_chan_on_open(struct weft_session *s,
			      const struct weft_frame *frame)
{
	struct weft_frame answer = {
		.type = WEFT_FRAME_ANSWER,
		.yours = frame->mine,
	};
	struct weft_tx_frame *queued;
	bool late;

	spin_lock(&s->lock);
	late = rdma_chan_open_is_late(s, frame);
	spin_unlock(&s->lock);
	answer.status = late ? WEFT_ST_RESET : rdma_chan_admit(s, frame);
	if (!answer.status)
		return;
	queued = weft_tx_frame_alloc_nofail(&answer);
	spin_lock(&s->lock);
	weft_users_queue_refusal(s, queued);
	weft_replay_push(s);
	spin_unlock(&s->lock);
}

/* Returns an error to end the channel with. */
static int rdma_chan_take_answer(struct weft_rdma_chan *rchan,
				 const struct weft_frame *frame)
{
	int err;

	if (!rchan->unanswered)
		return -EBADMSG;
	rchan->unanswered = false;
	if (frame->status)
		return frame->status == WEFT_ST_REFUSED ? -ECONNREFUSED :
							  -ECONNRESET;
	err = rdma_chan_bind(rchan, frame->mine);
	return err == -ESTALE ? -ECONNRESET : err;
}

static void rdma_chan_on_answer(struct weft_session *s,
				const struct weft_frame *frame)
{
	struct weft_chan_table *table = weft_chan_table(s);
	int err = xa_reserve(&table->peer_chans, frame->mine, GFP_KERNEL);
	struct weft_rdma_chan *rchan;

	spin_lock(&s->lock);
	rchan = weft_rdma_chan_at(&table->chans, frame->yours);
	if (rchan) {
		weft_chan_get(&rchan->chan);
		err = rdma_chan_take_answer(rchan, frame);
	} else {
		weft_closed_answered(s, frame->yours);
	}
	spin_unlock(&s->lock);
	xa_release(&table->peer_chans, frame->mine);
	if (!rchan)
		return;
	err = err ?: weft_chan_credit(&rchan->chan, 0, false);
	if (err)
		weft_chan_fail(&rchan->chan, err);
	weft_chan_put(&rchan->chan);
}

/* Unless it @may_sleep, it may do nothing and return -EWOULDBLOCK. */
static int rdma_chan_on_record(struct weft_rdma_chan *rchan,
			       const struct weft_frame *frame, bool may_sleep)
{
	struct weft_record rec = {
		.type = frame->record.type,
		.flags = frame->record.flags,
		.len = frame->payload_len,
		.tag = frame->record.tag,
		.data = frame->record.data,
		.number = frame->record.number,
	};
	bool is_rts = rec.type == WEFT_RECORD_RTS;

	if (is_rts)
		atomic_inc(&rchan->nr_rts);
	if (may_sleep)
		return weft_inbox_put(&rchan->chan, &rec, frame->payload);
	if (weft_inbox_try_put(&rchan->chan, &rec, frame->payload))
		return 0;
	if (is_rts)
		atomic_dec(&rchan->nr_rts);
	return -EWOULDBLOCK;
}

static bool frame_needs_open(const struct weft_frame *frame)
{
	return frame->type == WEFT_FRAME_RECORD ||
	       frame->type == WEFT_FRAME_LEASE_ASK ||
	       frame->type == WEFT_FRAME_RMA;
}

/* An error ends this channel, and disturbs no other. */
static int rdma_chan_dispatch(struct weft_rdma_chan *rchan,
			      const struct weft_frame *frame)
{
	/* Its OPEN was refused, and its GONE will follow. */
	if (!rchan->peer_opened && frame_needs_open(frame))
		return 0;
	switch (frame->type) {
	case WEFT_FRAME_RECORD:
		return rdma_chan_on_record(rchan, frame, true);
	case WEFT_FRAME_LANE_CLOSED:
		weft_lane_break(&rchan->chan);
		return 0;
	case WEFT_FRAME_CREDIT:
		return weft_chan_credit(&rchan->chan, frame->credit.bytes,
					frame->credit.headers_only);
	case WEFT_FRAME_RMA:
		return weft_rdma_rma_on_request(rchan, frame);
	case WEFT_FRAME_RMA_RESULT:
		return weft_rdma_rma_on_result(rchan, frame);
	case WEFT_FRAME_LEASE_ASK ... WEFT_FRAME_LEASE_END:
		return weft_lease_on_frame(rchan, frame);
	case WEFT_FRAME_RECALL:
		weft_early_send_on_recall(rchan, frame);
		return 0;
	case WEFT_FRAME_RECALLED:
		weft_early_recv_on_recalled(rchan);
		return 0;
	case WEFT_FRAME_FIN:
		weft_rndv_send_on_fin(rchan, frame);
		return 0;
	default:
		return frame->status == WEFT_ST_STALLED ? -ETIMEDOUT :
							  -ECONNRESET;
	}
}

/* A numbered frame has come for a channel.  From cq_work(). */
void weft_rdma_chan_on_frame(struct weft_conn *conn,
			     const struct weft_frame *frame)
{
	struct weft_session *s = conn->session;
	struct weft_rdma_chan *rchan;
	int err;

	lockdep_assert_held(&s->rx_lock);
	if (frame->type == WEFT_FRAME_OPEN) {
		rdma_chan_on_open(s, frame);
		return;
	}
	if (frame->type == WEFT_FRAME_ANSWER) {
		rdma_chan_on_answer(s, frame);
		return;
	}
	rchan = weft_rdma_chan_lookup(s, &weft_chan_table(s)->peer_chans,
				      frame->mine);
	if (!rchan)
		return;
	weft_busy_poll_note(rchan->chan.ep->ctx, conn);
	err = rdma_chan_dispatch(rchan, frame);
	if (err)
		weft_chan_fail(&rchan->chan, err);
	weft_chan_put(&rchan->chan);
}

/* The same for a thread that busy polls, which takes only the usual frames. */
bool weft_rdma_chan_try_frame(struct weft_conn *conn,
			      const struct weft_frame *frame)
{
	struct weft_session *s = conn->session;
	struct weft_rdma_chan *rchan;
	bool taken = true;

	if (frame->type != WEFT_FRAME_RECORD && frame->type != WEFT_FRAME_FIN)
		return false;
	rchan = weft_rdma_chan_lookup(s, &weft_chan_table(s)->peer_chans,
				      frame->mine);
	if (!rchan)
		return true;
	weft_busy_poll_note(rchan->chan.ep->ctx, conn);
	if (frame->type == WEFT_FRAME_FIN)
		weft_rndv_send_on_fin(rchan, frame);
	else if (rchan->peer_opened)
		taken = !rdma_chan_on_record(rchan, frame, false);
	weft_chan_put(&rchan->chan);
	return taken;
}

/* The session has failed, so it gains no more channels. */
void weft_rdma_chans_fail(struct weft_session *s)
{
	struct weft_chan_table *table = weft_chan_table(s);
	struct weft_rdma_chan *rchan;
	unsigned long number;

	xa_for_each(&table->chans, number, rchan) {
		rchan = weft_rdma_chan_lookup(s, &table->chans, number);
		if (!rchan)
			continue;
		weft_chan_fail(&rchan->chan, s->error);
		spin_lock(&s->lock);
		rdma_chan_unregister(rchan, false);
		spin_unlock(&s->lock);
		weft_chan_put(&rchan->chan);
		cond_resched();
	}
	weft_closed_fail(s);
}
