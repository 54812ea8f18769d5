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
 * - Here, no process runs between the wait for a region and its return.
 * - If the sending job does not serve a CTS, its kernel answers LATER, which
 *   frees the region.  The next CTS then has no key, and waits for the job as
 *   long as that takes.  Its answer, LATER again, says that it is worth asking
 *   with a key.
 */
#include <linux/slab.h>

#include "../session/packet.h"
#include "../verbs/mr.h"
#include "cts.h"
#include "stripe.h"

/**
 * struct weft_cts_user - one user's fragments on a connection
 * @node: in the connection's list of users
 * @conn: that connection
 * @uid: the user
 * @nr_frags: it is freed with the last
 * @unsent: those that need a CTS
 * @turn: in the connection's turns, while there are such
 * @asked: the first of them has asked @account for a region, and got none
 * @account: in the device's pool
 */
struct weft_cts_user {
	struct list_head node;
	struct weft_conn *conn;
	kuid_t uid;
	unsigned int nr_frags;
	struct list_head unsent;
	struct list_head turn;
	bool asked;
	struct weft_mr_account account;
};

static void cts_user_wake(struct weft_mr_account *account)
{
	weft_conn_post_soon(
		container_of(account, struct weft_cts_user, account)->conn);
}

static struct weft_cts_user *cts_user_get(struct weft_conn *conn, kuid_t uid)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	struct weft_cts_user *user;

	list_for_each_entry(user, &rx->users, node)
		if (uid_eq(user->uid, uid))
			return user;
	user = kzalloc(sizeof(*user), GFP_ATOMIC | __GFP_NOWARN);
	if (!user)
		return NULL;
	user->conn = conn;
	user->uid = uid;
	INIT_LIST_HEAD(&user->unsent);
	INIT_LIST_HEAD(&user->turn);
	weft_mr_account_init(&user->account, conn->rail->dev, cts_user_wake);
	list_add(&user->node, &rx->users);
	return user;
}

static void cts_enqueue(struct weft_recv_frag *frag)
{
	struct weft_cts_user *user = frag->user;

	if (list_empty(&user->unsent))
		list_add_tail(&user->turn, &weft_conn_recv(user->conn)->turns);
	list_add_tail(&frag->unsent, &user->unsent);
}

/* Take the user's first fragment from the line, which ends the user's turn. */
static void cts_dequeue(struct weft_recv_frag *frag)
{
	struct weft_cts_user *user = frag->user;

	if (user->asked)
		weft_mr_cancel_wait(&user->account);
	user->asked = false;
	list_del(&frag->unsent);
	list_del(&user->turn);
	if (!list_empty(&user->unsent))
		list_add_tail(&user->turn, &weft_conn_recv(user->conn)->turns);
}

/* Give @frag to @conn.  The caller then posts on it. */
int weft_cts_queue(struct weft_recv_frag *frag, struct weft_conn *conn)
{
	frag->user = cts_user_get(conn,
				  weft_ep_uid(frag->queue->rchan->chan.ep));
	if (!frag->user)
		return -ENOMEM;
	frag->user->nr_frags++;
	frag->conn = conn;
	frag->filled = 0;
	frag->keyless = false;
	frag->answered = false;
	cts_enqueue(frag);
	return 0;
}

/* The peer cannot reach @frag, so its connection hands it back to the queue. */
static void cts_return_frag(struct weft_recv_frag *frag)
{
	struct weft_cts_user *user = frag->user;

	if (!--user->nr_frags) {
		list_del(&user->node);
		kfree(user);
	}
	frag->conn = NULL;
	list_move_tail(&frag->node, &frag->queue->returned);
	weft_rndv_queue_kick(frag->queue);
}

static void cts_end_frag(struct weft_recv_frag *frag,
			 const struct weft_frame *reply)
{
	weft_stripe_ended(frag->conn, frag->seg.len, !reply->status);
	frag->answered = true;
	frag->reply = *reply;
	if (reply->status == WEFT_ST_STALLED)
		frag->queue->stalled = frag->queue->started;
	cts_return_frag(frag);
}

/* The region's key is not valid. */
static void cts_put_mr(struct weft_recv_frag *frag)
{
	weft_dma_seg_unmap(&frag->seg, frag->conn->rail->dev, DMA_FROM_DEVICE);
	weft_mr_put(&frag->user->account, frag->mr);
	frag->mr = NULL;
}

/* Register the fragment's next part.  After -EAGAIN there will be a post. */
static int cts_register(struct weft_recv_frag *frag)
{
	struct weft_conn *conn = frag->conn;
	int err;

	frag->mr = weft_mr_get(&frag->user->account);
	frag->user->asked = !frag->mr;
	if (!frag->mr)
		return -EAGAIN;
	err = weft_dma_seg_map(&frag->seg, conn->rail->dev, DMA_FROM_DEVICE);
	if (!err) {
		frag->asked = weft_mr_register(frag->mr, &conn->qp,
					       &frag->seg.table, frag->filled);
		if (frag->asked)
			return 0;
	}
	cts_put_mr(frag);
	if (err == -EAGAIN)
		weft_conn_post_later(conn);
	return err ?: -EINVAL;
}

static void cts_send(struct weft_recv_frag *frag, u32 id)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_CTS,
		.yours = frag->queue->rchan->peer_number,
		.cts.id = id,
		.cts.send_id = frag->recv->send_id,
		.cts.offset = frag->offset + frag->filled,
		.cts.len = frag->asked,
	};

	if (frag->placed)
		frame.cts.flags |= WEFT_CTS_PLACED;
	if (frag->asked < frag->seg.len)
		frame.cts.flags |= WEFT_CTS_PLAIN;
	if (frag->mr) {
		frame.cts.rkey = frag->mr->ib->rkey;
		frame.cts.iova = frag->mr->ib->iova;
	} else {
		frame.cts.flags |= WEFT_CTS_KEYLESS;
	}
	weft_packet_send(frag->conn, &frame, NULL);
}

static void cts_fail_frag(struct weft_recv_frag *frag, u8 status)
{
	struct weft_frame reply = { .status = status };

	cts_dequeue(frag);
	cts_end_frag(frag, &reply);
}

/* Send the CTS of a user's first fragment.  Returns false if it has to wait. */
static bool cts_try_send(struct weft_recv_frag *frag)
{
	struct xarray *sent = &weft_conn_recv(frag->conn)->sent;
	int err;
	u32 id;

	if (weft_rndv_failed(frag->queue)) {
		cts_fail_frag(frag, WEFT_ST_RESET);
		return true;
	}
	if (xa_alloc(sent, &id, frag, XA_LIMIT(0, WEFT_WIRE_CTS_IDS - 1),
		     GFP_NOWAIT | __GFP_NOWARN)) {
		weft_conn_post_later(frag->conn);
		return false;
	}
	err = frag->keyless ? 0 : cts_register(frag);
	if (!err) {
		cts_dequeue(frag);
		cts_send(frag, id);
		return true;
	}
	xa_erase(sent, id);
	if (err == -EAGAIN)
		return false;
	cts_fail_frag(frag, WEFT_ST_NO_MEMORY);
	return true;
}

static struct weft_recv_frag *cts_first_unsent(struct weft_conn *conn)
{
	struct weft_cts_user *user = list_first_entry_or_null(
		&weft_conn_recv(conn)->turns, struct weft_cts_user, turn);

	return user ? list_first_entry(&user->unsent, struct weft_recv_frag,
				       unsent) :
		      NULL;
}

void weft_conn_recv_post(struct weft_conn *conn)
{
	struct weft_recv_frag *frag;
	LIST_HEAD(waiting);

	while ((frag = cts_first_unsent(conn)) && weft_packet_can_send(conn))
		if (!cts_try_send(frag))
			list_move_tail(&frag->user->turn, &waiting);
	list_splice(&waiting, &weft_conn_recv(conn)->turns);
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
	     frag->asked < frag->seg.len))
		return false;
	if (!frag->mr)
		return frame->status != WEFT_ST_OK;
	return wc->wc_flags & IB_WC_WITH_INVALIDATE &&
	       wc->ex.invalidate_rkey == frag->mr->ib->rkey;
}

static void cts_take_answer(struct weft_recv_frag *frag,
			    const struct weft_frame *frame)
{
	if (frag->mr)
		cts_put_mr(frag);
	if (frame->status == WEFT_ST_LATER) {
		frag->keyless = !frag->keyless;
		cts_enqueue(frag);
		return;
	}
	if (!frame->status) {
		atomic64_add(frame->write_done.compressed ?: frag->asked,
			     &frag->conn->rail->bytes_received);
		frag->filled += frag->asked;
	}
	if (frame->status || frag->filled == frag->seg.len)
		cts_end_frag(frag, frame);
	else
		cts_enqueue(frag);
}

/* The connection posts once the packet has been handled. */
int weft_cts_on_write_done(struct weft_conn *conn,
			   const struct weft_frame *frame, struct ib_wc *wc)
{
	struct xarray *sent = &weft_conn_recv(conn)->sent;
	struct weft_session *s = conn->session;
	struct weft_recv_frag *frag;
	bool valid;

	spin_lock(&s->lock);
	frag = xa_load(sent, frame->write_done.id);
	valid = write_done_is_valid(frag, frame, wc);
	if (valid) {
		xa_erase(sent, frame->write_done.id);
		cts_take_answer(frag, frame);
	}
	spin_unlock(&s->lock);
	return valid ? 0 : -EBADMSG;
}

void weft_conn_recv_init(struct weft_conn *conn)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);

	xa_init_flags(&rx->sent, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&rx->users);
	INIT_LIST_HEAD(&rx->turns);
}

/*
 * The queue pair is gone: return its fragments unanswered.  With no lock held.
 */
void weft_conn_recv_release(struct weft_conn *conn)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	struct weft_session *s = conn->session;
	struct weft_recv_frag *frag;
	unsigned long id;

	spin_lock(&s->lock);
	while ((frag = cts_first_unsent(conn))) {
		cts_dequeue(frag);
		cts_return_frag(frag);
	}
	spin_unlock(&s->lock);

	xa_for_each(&rx->sent, id, frag) {
		if (frag->mr)
			weft_mr_discard(&frag->user->account, frag->mr);
		frag->mr = NULL;
		weft_dma_seg_unmap(&frag->seg, conn->rail->dev,
				   DMA_FROM_DEVICE);
		spin_lock(&s->lock);
		cts_return_frag(frag);
		spin_unlock(&s->lock);
	}
	xa_destroy(&rx->sent);
}
