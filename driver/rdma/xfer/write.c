// SPDX-License-Identifier: GPL-2.0
/*
 * A connection posts the writes of the fragments that it is given, and each
 * CTS's WRITE_DONE behind them.  Writes use the device's local key, so nothing
 * is registered.  Users take turns, a write at a time.
 *
 * A newcomer's first write waits behind those that are posted, and on a slow
 * path so does the answer to a ping.  The peer cannot see writes arrive, and
 * would take a long wait for a dead path.  So writes have a budget, which
 * starts at what the port's speed needs and grows while they complete within
 * DELAY_MAX.
 */
#include <linux/slab.h>

#include "../session/packet.h"
#include "write.h"

#define BUDGET_MIN SZ_16K
#define BUDGET_FIRST SZ_64K
#define BUDGET_MAX SZ_8M
/* On a control connection, eager messages wait behind the writes too. */
#define BUDGET_CONTROL SZ_512K
#define DELAY_MAX (HZ / 4)
/* After this long without a write, the path's speed is no longer known. */
#define BUDGET_LIFE HZ
/* A write's own header, in the first packet. */
#define WRITE_HEADER 16
/* The rest of the send queue is left to packets. */
#define MAX_SQ_USED (WEFT_SQ_DEPTH * 3 / 4)

static struct weft_send_frag *to_send_frag(struct weft_unposted *entry)
{
	return container_of(entry, struct weft_send_frag, unposted);
}

static struct weft_unposted *first_unposted(struct list_head *list)
{
	return list_first_entry_or_null(list, struct weft_unposted, node);
}

static void write_enqueue(struct weft_cts_req *req, struct weft_unposted *entry)
{
	struct weft_conn_send *tx = weft_conn_send(req->conn);
	struct weft_conn_user *user = req->user;

	entry->req = req;
	if (user && list_empty(&user->unposted))
		list_add_tail(&user->send_turn, &tx->turns);
	list_add_tail(&entry->node, user ? &user->unposted : &tx->refusals);
}

/*
 * Give the connection the CTS's next fragment, if any, and with @answer the CTS
 * itself, which may then be freed on return.
 */
void weft_write_submit(struct weft_cts_req *req, struct weft_send_frag *frag,
		       bool answer)
{
	struct weft_conn *conn = req->conn;

	weft_conn_lock(conn);
	if (frag) {
		weft_conn_send(conn)->nr_frags++;
		write_enqueue(req, &frag->unposted);
	}
	if (answer) {
		req->answer.is_answer = true;
		write_enqueue(req, &req->answer);
	}
	weft_conn_post_locked(conn);
	weft_conn_unlock(conn);
}

/* Queue WRITE_DONE behind the CTS's writes.  @req may be freed on return. */
void weft_write_answer(struct weft_cts_req *req, u8 status)
{
	req->reply.status = status;
	weft_write_submit(req, NULL, true);
}

static void cts_req_free(struct weft_cts_req *req)
{
	list_del(&req->answer.node);
	atomic_dec(&weft_conn_send(req->conn)->nr_reqs);
	kfree(req);
}

static bool write_post_done(struct weft_conn *conn, struct weft_cts_req *req)
{
	struct weft_frame *reply = &req->reply;

	if (!weft_packet_can_send(conn))
		return false;
	reply->type = WEFT_FRAME_WRITE_DONE;
	reply->write_done.id = req->frame.cts.id;
	reply->write_done.len = req->failure ? 0 : req->pinned;
	if (req->failure) {
		reply->status = req->failure;
		reply->write_done.distances = req->distances;
		reply->write_done.compressed = 0;
	}
	weft_packet_send(conn, reply,
			 weft_cts_has_key(&req->frame) ? &req->frame.cts.rkey :
							 NULL);
	cts_req_free(req);
	return true;
}

static bool send_frag_fits_path(const struct weft_conn *conn,
				const struct weft_send_frag *frag)
{
	return min_t(u32, frag->seg.len + WRITE_HEADER, WEFT_PACKET_MAX) <=
	       READ_ONCE(conn->control->mtu.packet_max);
}

/*
 * Describe up to @room of the fragment's next bytes in @wr.  Returns how many.
 */
static u32 send_frag_gather(struct weft_conn *conn, struct weft_send_frag *frag,
			    struct ib_send_wr *wr, u32 room)
{
	struct weft_dev *dev = conn->rail->dev;
	struct ib_sge *sge;
	u32 len = 0;

	while (frag->left && len < room && wr->num_sge < conn->qp.sq.max_sge) {
		sge = &wr->sg_list[wr->num_sge++];
		sge->addr = sg_dma_address(frag->next) + frag->posted;
		sge->length = min(sg_dma_len(frag->next) - frag->posted,
				  room - len);
		sge->lkey = dev->pd->local_dma_lkey;
		len += sge->length;
		frag->posted += sge->length;
		if (frag->posted < sg_dma_len(frag->next))
			break;
		frag->posted = 0;
		frag->next = sg_next(frag->next);
		frag->left--;
	}
	frag->iova += len;
	return len;
}

/* Take a fragment that no write has touched out of the order of posts. */
static void send_frag_drop(struct weft_conn *conn, struct weft_send_frag *frag)
{
	list_del(&frag->unposted.node);
	llist_add(&frag->written, &weft_conn_send(conn)->written);
}

static u32 conn_budget_max(const struct weft_conn *conn)
{
	return weft_conn_is_data(conn) ? BUDGET_MAX : BUDGET_CONTROL;
}

static bool conn_may_write(struct weft_conn *conn)
{
	struct weft_conn_send *tx = weft_conn_send(conn);

	if (!tx->budget ||
	    (!tx->bytes && time_after(jiffies, tx->active_at + BUDGET_LIFE)))
		tx->budget = clamp_t(u32, weft_conn_depth(conn), BUDGET_FIRST,
				     conn_budget_max(conn));
	return weft_sq_used(&conn->qp) < MAX_SQ_USED &&
	       !weft_conn_error(conn) &&
	       tx->bytes < tx->budget + tx->unsignalled;
}

/*
 * Bounce buffers are few, so such a fragment is mapped only when its turn has
 * come.  Its mapping then waits for nothing but the wire, and others can wait
 * for it in turn.
 */
static void send_frag_ask_for_map(struct weft_conn *conn,
				  struct weft_send_frag *frag)
{
	struct weft_conn_send *tx = weft_conn_send(conn);

	if (tx->bytes > tx->unsignalled && weft_dma_is_crowded(conn->rail->dev))
		return;
	frag->mapping = true;
	weft_conn_map_soon(conn);
}

static void write_post_next(struct weft_conn *conn, struct weft_send_frag *frag)
{
	struct weft_conn_send *tx = weft_conn_send(conn);
	u32 len, half = round_up(tx->budget / 2, PAGE_SIZE);
	struct ib_rdma_wr *wr;

	if (!frag->next) {
		frag->next = frag->seg.table.sgl;
		frag->left = frag->seg.table.nents;
	}
	wr = &weft_sq_begin(&conn->qp, min(frag->left, conn->qp.sq.max_sge))
		      ->rdma;
	wr->wr.opcode = IB_WR_RDMA_WRITE;
	wr->remote_addr = frag->iova;
	wr->rkey = frag->unposted.req->frame.cts.rkey;
	len = send_frag_gather(conn, frag, &wr->wr, half);
	tx->bytes += len;
	tx->most_bytes = max(tx->most_bytes, tx->bytes);
	tx->unsignalled += len;
	if (!frag->left || tx->unsignalled >= half) {
		wr->wr.send_flags = IB_SEND_SIGNALED;
		tx->unsignalled = 0;
	}
	if (!frag->left) {
		list_del(&frag->unposted.node);
		atomic64_add(frag->seg.len, &conn->rail->bytes_sent);
	}
	weft_sq_add(&conn->qp, &wr->wr, frag->left ? NULL : frag);
}

/* Take a step with a user's first entry.  Returns false if it has to wait. */
static bool write_try_post(struct weft_conn *conn, struct weft_unposted *entry)
{
	struct weft_send_frag *frag;

	if (entry->is_answer)
		return write_post_done(conn, entry->req);
	frag = to_send_frag(entry);
	if (frag->mapping)
		return false;
	if (entry->req->failure && !frag->next) {
		send_frag_drop(conn, frag);
		weft_conn_map_soon(conn);
		return true;
	}
	if (!send_frag_fits_path(conn, frag)) {
		set_bit(WEFT_CONN_TOO_LONG, &conn->flags);
		return false;
	}
	if (!conn_may_write(conn))
		return false;
	if (!weft_dma_seg_is_mapped(&frag->seg)) {
		send_frag_ask_for_map(conn, frag);
		return false;
	}
	write_post_next(conn, frag);
	return true;
}

/* Returns false if anything is left. */
bool weft_writes_post(struct weft_conn *conn)
{
	struct weft_conn_send *tx = weft_conn_send(conn);
	struct weft_conn_user *user;
	struct weft_unposted *entry;
	LIST_HEAD(waiting);

	while ((entry = first_unposted(&tx->refusals)) &&
	       write_post_done(conn, entry->req))
		;
	while (!list_empty(&tx->turns)) {
		user = list_first_entry(&tx->turns, struct weft_conn_user,
					send_turn);
		if (!write_try_post(conn, first_unposted(&user->unposted)))
			list_move_tail(&user->send_turn, &waiting);
		else if (list_empty(&user->unposted))
			list_del(&user->send_turn);
		else
			list_move_tail(&user->send_turn, &tx->turns);
	}
	list_splice(&waiting, &tx->turns);
	return list_empty(&tx->turns) && list_empty(&tx->refusals);
}

/* In the connection's map_work. */
void weft_write_map_waiting(struct weft_conn_user *user)
{
	struct weft_conn *conn = user->conn;
	struct weft_send_frag *frag = NULL;
	struct weft_unposted *entry;
	int err;

	if (list_empty(&user->unposted))
		return;
	weft_conn_lock(conn);
	entry = first_unposted(&user->unposted);
	if (entry && !entry->is_answer && to_send_frag(entry)->mapping)
		frag = to_send_frag(entry);
	weft_conn_unlock(conn);
	if (!frag)
		return;
	err = weft_dma_seg_map(&frag->seg, conn->rail->dev, DMA_TO_DEVICE);
	if (err == -EAGAIN) {
		weft_conn_map_later(conn);
		return;
	}
	weft_conn_lock(conn);
	frag->mapping = false;
	if (err)
		entry->req->failure = WEFT_ST_NO_MEMORY;
	weft_conn_post_locked(conn);
	weft_conn_unlock(conn);
}

/* A fragment's last write has the fragment as its cookie. */
void weft_write_completed(struct weft_conn *conn,
			  const struct weft_sq_slot *slot)
{
	struct weft_conn_send *tx = weft_conn_send(conn);
	struct weft_send_frag *frag = slot->cookie;
	u32 len = slot->written;

	if (time_after(jiffies, slot->posted_at + DELAY_MAX))
		tx->budget = max_t(int, tx->budget - len / 2, BUDGET_MIN);
	else if (tx->bytes >= tx->budget / 2)
		tx->budget = min(tx->budget + len, conn_budget_max(conn));
	tx->bytes -= len;
	tx->active_at = jiffies;
	if (!frag)
		return;
	if (conn->state == WEFT_CONN_READY && !frag->plain_len)
		weft_rndv_count_seg(frag->queue, &frag->seg);
	llist_add(&frag->written, &tx->written);
}

/* Unmap the fragments that are done with, and return them to their queues. */
void weft_writes_reap(struct weft_conn *conn)
{
	struct llist_node *all = llist_del_all(&weft_conn_send(conn)->written);
	struct weft_send_frag *frag, *next;

	llist_for_each_entry_safe(frag, next, all, written) {
		weft_dma_seg_unmap(&frag->seg, conn->rail->dev, DMA_TO_DEVICE);
		weft_rndv_queue_return(frag->queue, &frag->written,
				       &frag->queue->written);
	}
}

/*
 * Answer with @status the CTSs whose fragments are too long for the path.
 * Where that may not be FARTHER, the connection is closed, which also has the
 * peer send them again on another.
 */
void weft_writes_refuse(struct weft_conn *conn, u8 status, u64 distances)
{
	struct weft_conn_user *user;
	struct weft_unposted *entry;

	weft_conn_lock(conn);
	weft_for_each_conn_user(user, conn) {
		list_for_each_entry(entry, &user->unposted, node) {
			if (entry->is_answer ||
			    send_frag_fits_path(conn, to_send_frag(entry)))
				continue;
			if (status == WEFT_ST_FARTHER &&
			    entry->req->frame.cts.flags & WEFT_CTS_PLACED)
				weft_conn_close(conn, -EMSGSIZE);
			entry->req->failure = status;
			entry->req->distances = distances;
		}
	}
	weft_conn_unlock(conn);
	weft_conn_post(conn);
}

static void writes_release_list(struct weft_conn *conn, struct list_head *list)
{
	struct weft_unposted *entry;

	while ((entry = first_unposted(list))) {
		if (entry->is_answer)
			cts_req_free(entry->req);
		else
			send_frag_drop(conn, to_send_frag(entry));
	}
}

/* The queue pair is gone: forget its CTSs, which the peer will send again. */
void weft_writes_release(struct weft_conn *conn)
{
	struct weft_conn_user *user;

	writes_release_list(conn, &weft_conn_send(conn)->refusals);
	weft_for_each_conn_user(user, conn)
		writes_release_list(conn, &user->unposted);
	weft_writes_reap(conn);
}
