// SPDX-License-Identifier: GPL-2.0
/*
 * A connection maps and registers each receive fragment that it is given, and
 * sends its CTS.  It returns the fragment to the queue once the peer cannot
 * reach it: when WRITE_DONE has invalidated the key, or else when the queue
 * pair and the region have been destroyed.  A fragment that one region cannot
 * cover is asked for in parts, one after another.
 *
 * Regions come from the device's pool, in which each user of the connection has
 * an account.  No job can keep one from the others:
 *
 * - Here, a job's thread takes a region only if one is free, and gives it to
 *   the connection at once.  Any waiting is the connection's.
 * - If the sending job does not serve a CTS, its kernel answers LATER, which
 *   frees the region.  The next CTS then has no key, and waits for the job as
 *   long as that takes.  Its answer, LATER again, says that it is worth asking
 *   with a key.
 */
#include "../session/packet.h"
#include "../verbs/mr.h"
#include "busy_poll.h"
#include "cts.h"
#include "early_recv.h"
#include "stripe.h"

/* The peer cannot reach @frag, so its connection hands it back to the queue. */
static void cts_return_frag(struct weft_recv_frag *frag)
{
	struct weft_conn *conn = frag->user->conn;

	if (frag->early)
		weft_stripe_early_ended(conn, frag->seg.len,
					frag->reply.write_done.len);
	else
		weft_stripe_ended(conn, frag->seg.len,
				  frag->answered && !frag->reply.status);
	weft_rndv_queue_return(frag->queue, &frag->returned,
			       &frag->queue->returned);
}

static void cts_end_frag(struct weft_recv_frag *frag,
			 const struct weft_frame *reply)
{
	frag->answered = true;
	frag->reply = *reply;
	cts_return_frag(frag);
}

static void cts_unmap(struct weft_recv_frag *frag)
{
	weft_dma_seg_unmap(&frag->seg, frag->user->conn->rail->dev,
			   DMA_FROM_DEVICE);
}

static struct weft_mr_account *cts_account(struct weft_recv_frag *frag)
{
	return frag->early ? &frag->user->early_account : &frag->user->account;
}

/* The key of its region, if it has one, is not valid. */
static void cts_put_mr(struct weft_recv_frag *frag)
{
	if (!frag->mr)
		return;
	cts_unmap(frag);
	weft_mr_put(cts_account(frag), frag->mr);
	frag->mr = NULL;
}

/* Put the fragment's next part in @mr, or else give that back.  No lock. */
static int cts_fill_mr(struct weft_recv_frag *frag, struct weft_mr *mr)
{
	struct weft_qp *qp = &frag->user->conn->qp;
	int err = weft_dma_seg_begin(&frag->seg, qp);

	err = err ?: weft_dma_seg_map(&frag->seg, qp->dev, DMA_FROM_DEVICE);
	frag->mr = mr;
	frag->asked = err ? 0 : weft_mr_map(mr, &frag->seg.table, frag->filled);
	if (frag->asked)
		return 0;
	cts_put_mr(frag);
	return err ?: -EINVAL;
}

/* Have the fragment's CTS sent, or first have it registered.  With the lock. */
static void cts_enqueue(struct weft_recv_frag *frag)
{
	struct weft_conn_user *user = frag->user;

	if (!frag->mr && !frag->keyless) {
		list_add_tail(&frag->unsent, &user->unregistered);
		weft_conn_map_soon(user->conn);
		return;
	}
	if (list_empty(&user->unsent))
		list_add_tail(&user->recv_turn,
			      &weft_conn_recv(user->conn)->turns);
	list_add_tail(&frag->unsent, &user->unsent);
	weft_conn_post_locked(user->conn);
}

/* hns, alone among the drivers, sleeps to fill a region. */
static bool cts_may_register_here(struct weft_conn_user *user)
{
	return list_empty(&user->unregistered) &&
	       user->conn->rail->dev->ib->ops.driver_id != RDMA_DRIVER_HNS;
}

static void cts_hand_over(struct weft_recv_frag *frag)
{
	struct weft_conn *conn = frag->user->conn;

	weft_conn_lock(conn);
	weft_conn_recv(conn)->nr_frags++;
	cts_enqueue(frag);
	weft_conn_unlock(conn);
}

/* Give @frag to its user's connection.  Under RCU, and with no lock. */
void weft_cts_start(struct weft_recv_frag *frag)
{
	struct weft_conn_user *user = frag->user;
	struct weft_conn *conn = user->conn;
	struct weft_mr *mr = NULL;

	frag->filled = 0;
	frag->keyless = false;
	frag->answered = false;
	weft_stripe_started(conn, frag->seg.len);
	if (cts_may_register_here(user))
		mr = weft_mr_try_get(&user->account);
	if (mr)
		cts_fill_mr(frag, mr);
	cts_hand_over(frag);
}

/* The same, but only if one spare region takes all of it at once. */
bool weft_cts_start_early(struct weft_recv_frag *frag, struct weft_conn *conn)
{
	struct weft_mr *mr = NULL;

	frag->user = weft_conn_user_get(conn, weft_rndv_uid(frag->queue));
	if (frag->user && cts_may_register_here(frag->user))
		mr = weft_mr_try_get(cts_account(frag));
	if (!mr || cts_fill_mr(frag, mr) || frag->asked < frag->seg.len) {
		cts_put_mr(frag);
		return false;
	}
	weft_stripe_early_started(conn, frag->seg.len);
	cts_hand_over(frag);
	return true;
}

/* Returns -EAGAIN if the connection's map_work is sure to run again. */
static int cts_register(struct weft_recv_frag *frag)
{
	struct weft_mr *mr;
	int err;

	if (weft_rndv_failed(frag->queue))
		return -ESRCH;
	mr = weft_mr_get(&frag->user->account);
	if (!mr)
		return -EAGAIN;
	err = cts_fill_mr(frag, mr);
	if (err == -EAGAIN)
		weft_conn_map_later(frag->user->conn);
	return err;
}

/* In the connection's map_work, which alone takes fragments from this list. */
void weft_cts_register_waiting(struct weft_conn_user *user)
{
	struct weft_frame reply = {};
	struct weft_recv_frag *frag;
	int err;

	while (!list_empty(&user->unregistered)) {
		weft_conn_lock(user->conn);
		frag = list_first_entry(&user->unregistered,
					struct weft_recv_frag, unsent);
		weft_conn_unlock(user->conn);
		err = cts_register(frag);
		if (err == -EAGAIN)
			return;
		weft_conn_lock(user->conn);
		list_del(&frag->unsent);
		if (!err)
			cts_enqueue(frag);
		weft_conn_unlock(user->conn);
		if (!err)
			continue;
		weft_mr_cancel_wait(&user->account);
		reply.status = err == -ESRCH ? WEFT_ST_RESET :
					       WEFT_ST_NO_MEMORY;
		/* If its import has moved, the queue prepares it again. */
		if (err == -ESTALE)
			cts_return_frag(frag);
		else
			cts_end_frag(frag, &reply);
	}
}

static void cts_send(struct weft_recv_frag *frag, u32 id)
{
	struct weft_conn *conn = frag->user->conn;
	struct weft_frame frame = {
		.type = WEFT_FRAME_CTS,
		.yours = frag->queue->rchan->peer_number,
		.cts.id = id,
		.cts.offset = frag->offset + frag->filled,
		.cts.len = frag->asked,
	};

	if (frag->early)
		weft_early_frag_describe(frag, &frame);
	else
		frame.cts.send_id = frag->recv->send_id;
	if (frag->placed)
		frame.cts.flags |= WEFT_CTS_PLACED;
	if (frag->asked < frag->seg.len)
		frame.cts.flags |= WEFT_CTS_PLAIN;
	if (frag->mr) {
		weft_mr_register(frag->mr, &conn->qp);
		frame.cts.rkey = frag->mr->ib->rkey;
		frame.cts.iova = frag->mr->ib->iova;
	} else {
		frame.cts.flags |= WEFT_CTS_KEYLESS;
	}
	weft_packet_send(conn, &frame, NULL);
}

/* Users take turns, a CTS at a time.  Returns false if any is left. */
bool weft_cts_post(struct weft_conn *conn)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	struct weft_conn_user *user;
	struct weft_recv_frag *frag;
	int id;

	while (!list_empty(&rx->turns) && weft_packet_can_send(conn)) {
		user = list_first_entry(&rx->turns, struct weft_conn_user,
					recv_turn);
		frag = list_first_entry(&user->unsent, struct weft_recv_frag,
					unsent);
		id = idr_alloc(&rx->sent, frag, 0, WEFT_WIRE_CTS_IDS,
			       GFP_NOWAIT | __GFP_NOWARN);
		if (id < 0) {
			weft_conn_post_later(conn);
			break;
		}
		list_del(&frag->unsent);
		list_del(&user->recv_turn);
		if (!list_empty(&user->unsent))
			list_add_tail(&user->recv_turn, &rx->turns);
		cts_send(frag, id);
	}
	return list_empty(&rx->turns);
}

/* The packet must have invalidated the key, or the peer could still write. */
static bool write_done_is_valid(const struct weft_recv_frag *frag,
				const struct weft_frame *frame,
				const struct ib_wc *wc)
{
	if (!frag || (frame->status == WEFT_ST_FARTHER && frag->placed))
		return false;
	if (frame->write_done.compressed &&
	    (frame->write_done.compressed >= frag->asked ||
	     frag->asked < frag->seg.len || frag->early))
		return false;
	if (frag->early && frame->write_done.len > frag->asked)
		return false;
	if (!frag->mr)
		return frame->status != WEFT_ST_OK;
	return wc->wc_flags & IB_WC_WITH_INVALIDATE &&
	       wc->ex.invalidate_rkey == frag->mr->ib->rkey;
}

/* Returns true if the fragment needs another CTS. */
static bool cts_take_answer(struct weft_recv_frag *frag,
			    const struct weft_frame *frame)
{
	struct weft_conn_user *user = frag->user;

	cts_put_mr(frag);
	/* An account that was over its share is not woken by the pool. */
	if (!list_empty(&user->unregistered))
		weft_conn_map_soon(user->conn);
	if (frag->early) {
		atomic64_add(frame->write_done.len,
			     &user->conn->rail->bytes_received);
		return false;
	}
	if (frame->status == WEFT_ST_LATER) {
		frag->keyless = !frag->keyless;
		return true;
	}
	if (frame->status)
		return false;
	atomic64_add(frame->write_done.compressed ?: frag->asked,
		     &user->conn->rail->bytes_received);
	frag->filled += frag->asked;
	return frag->filled < frag->seg.len;
}

int weft_cts_on_write_done(struct weft_conn *conn,
			   const struct weft_frame *frame, struct ib_wc *wc)
{
	struct idr *sent = &weft_conn_recv(conn)->sent;
	struct weft_recv_frag *frag;
	bool valid;

	weft_conn_lock(conn);
	frag = idr_find(sent, frame->write_done.id);
	valid = write_done_is_valid(frag, frame, wc);
	if (valid)
		idr_remove(sent, frame->write_done.id);
	weft_conn_unlock(conn);
	if (!valid)
		return -EBADMSG;
	weft_busy_poll_note(frag->queue->rchan->chan.ep->ctx, conn);
	if (cts_take_answer(frag, frame)) {
		weft_conn_lock(conn);
		cts_enqueue(frag);
		weft_conn_unlock(conn);
	} else {
		cts_end_frag(frag, frame);
	}
	return 0;
}

/* The queue pair is gone: return its fragments unanswered.  With no lock. */
void weft_cts_release(struct weft_conn *conn)
{
	struct idr *sent = &weft_conn_recv(conn)->sent;
	struct weft_recv_frag *frag, *next;
	struct weft_conn_user *user;
	int id;

	weft_for_each_conn_user(user, conn) {
		weft_mr_cancel_wait(&user->account);
		list_splice_tail_init(&user->unregistered, &user->unsent);
		list_for_each_entry_safe(frag, next, &user->unsent, unsent) {
			cts_put_mr(frag);
			cts_return_frag(frag);
		}
	}
	idr_for_each_entry(sent, frag, id) {
		if (frag->mr)
			weft_mr_discard(cts_account(frag), frag->mr);
		frag->mr = NULL;
		cts_unmap(frag);
		cts_return_frag(frag);
	}
	idr_destroy(sent);
}
