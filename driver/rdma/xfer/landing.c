// SPDX-License-Identifier: GPL-2.0
/*
 * Landings on a connection: registered, asked for, and given back to their flow
 * once the peer cannot reach them.  That is when FILLED has invalidated the
 * key, or else when the queue pair and the registration have been destroyed.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "window.h"

/* A memory region, which only ever serves one connection. */
struct weft_mr {
	struct list_head node;
	struct ib_mr *mr;
	u32 id;
	struct weft_recv_frag *frag;
};

static void recv_frag_return(struct weft_recv_frag *frag)
{
	weft_dma_seg_unmap(&frag->seg, frag->conn, DMA_FROM_DEVICE);
	frag->conn = NULL;
	list_move_tail(&frag->node, &frag->queue->returned);
	weft_rndv_queue_kick(frag->queue);
}

static struct weft_recv_frag *conn_recv_first_unsent(struct weft_conn *conn)
{
	return list_first_entry_or_null(&conn->recv.unsent,
					struct weft_recv_frag, unsent);
}

/* Give back a landing that could not be registered. */
static void recv_frag_fail(struct weft_recv_frag *frag)
{
	list_del_init(&frag->unsent);
	weft_stripe_ended(frag->conn, frag->seg.len, false);
	frag->answered = true;
	frag->write_done = (struct weft_frame){ .status = WEFT_ST_NO_MEMORY };
	recv_frag_return(frag);
}

static struct weft_mr *weft_mr_alloc(struct weft_conn *conn)
{
	struct weft_mr *key = kzalloc(sizeof(*key), GFP_KERNEL);

	if (!key)
		return NULL;
	key->mr = ib_alloc_mr(conn->rail->dev->pd, IB_MR_TYPE_MEM_REG,
			      WEFT_WINDOW_PAGES);
	if (IS_ERR(key->mr))
		goto out_key;
	if (xa_alloc(&conn->recv.keys, &key->id, key,
		     XA_LIMIT(0, WEFT_WIRE_CTS_IDS - 1), GFP_KERNEL))
		goto out_mr;
	return key;

out_mr:
	ib_dereg_mr(key->mr);
out_key:
	kfree(key);
	return NULL;
}

/* A device may sleep on its own locks here, so no job's thread does this. */
static void conn_recv_mr_work(struct work_struct *work)
{
	struct weft_conn *conn = container_of(work, struct weft_conn,
					      recv.key_work);
	struct weft_mr *key = weft_mr_alloc(conn);

	spin_lock(&conn->session->lock);
	if (key)
		list_add(&key->node, &conn->recv.free_keys);
	else if (conn_recv_first_unsent(conn) &&
		 list_empty(&conn->recv.free_keys))
		recv_frag_fail(conn_recv_first_unsent(conn));
	weft_conn_post(conn);
	spin_unlock(&conn->session->lock);
}

void weft_conn_recv_init(struct weft_conn *conn)
{
	xa_init_flags(&conn->recv.keys, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&conn->recv.free_keys);
	INIT_WORK(&conn->recv.key_work, conn_recv_mr_work);
	INIT_LIST_HEAD(&conn->recv.unsent);
}

int recv_frag_assign(struct weft_recv_frag *frag, struct weft_conn *conn)
{
	if (weft_dma_seg_map(&frag->seg, conn, DMA_FROM_DEVICE))
		return -ENOMEM;
	frag->conn = conn;
	frag->answered = false;
	frag->placed = frag->recv->placed;
	list_move_tail(&frag->node, &frag->queue->in_flight);
	list_add_tail(&frag->unsent, &conn->recv.unsent);
	weft_stripe_started(conn, frag->seg.len);
	weft_conn_post(conn);
	return 0;
}

static bool recv_frag_take_mr(struct weft_recv_frag *frag, struct weft_mr *key)
{
	struct sg_table *table = &frag->seg.table;
	struct ib_mr *mr = key->mr;

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	if (ib_map_mr_sg(mr, table->sgl, table->nents, NULL, PAGE_SIZE) !=
	    table->nents)
		return false;
	/* The peer has no business with this node's addresses. */
	mr->iova = offset_in_page(mr->iova);
	list_del(&key->node);
	key->frag = frag;
	frag->key = key;
	return true;
}

static void recv_frag_send_cts(struct weft_conn *conn,
			       struct weft_recv_frag *frag)
{
	struct weft_rndv_recv *recv = frag->recv;
	struct ib_mr *mr = frag->key->mr;
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct weft_frame frame = {
		.type = WEFT_FRAME_CTS,
		.yours = frag->queue->rchan->peer_number,
		.cts.id = frag->key->id,
		.cts.send_id = recv->send_id,
		.cts.offset = frag->offset,
		.cts.len = frag->seg.len,
		.cts.rkey = mr->rkey,
		.cts.iova = mr->iova,
		.cts.flags = frag->placed ? WEFT_CTS_PLACED : 0,
	};

	list_del_init(&frag->unsent);
	weft_qp_post(conn, &reg.wr, NULL);
	weft_packet_send(conn, &frame, NULL);
}

void weft_conn_recv_post(struct weft_conn *conn)
{
	struct weft_recv_frag *frag;
	struct weft_mr *key;

	while ((frag = conn_recv_first_unsent(conn)) &&
	       weft_packet_can_send(conn)) {
		key = list_first_entry_or_null(&conn->recv.free_keys,
					       struct weft_mr, node);
		if (!key) {
			queue_work(weft_conn_wq, &conn->recv.key_work);
			return;
		}
		if (recv_frag_take_mr(frag, key))
			recv_frag_send_cts(conn, frag);
		else
			recv_frag_fail(frag);
	}
}

static bool write_done_is_valid(const struct weft_mr *key,
				const struct weft_frame *frame,
				const struct ib_wc *wc)
{
	const struct weft_recv_frag *frag = key ? key->frag : NULL;

	return frag && wc->wc_flags & IB_WC_WITH_INVALIDATE &&
	       wc->ex.invalidate_rkey == key->mr->rkey &&
	       frame->write_done.compressed < frag->seg.len &&
	       !(frame->status == WEFT_ST_FARTHER && frag->placed);
}

int weft_rndv_recv_on_write_done(struct weft_conn *conn,
				 const struct weft_frame *frame,
				 struct ib_wc *wc)
{
	struct weft_session *s = conn->session;
	struct weft_recv_frag *frag;
	struct weft_mr *key;

	spin_lock(&s->lock);
	key = xa_load(&conn->recv.keys, frame->write_done.id);
	if (!write_done_is_valid(key, frame, wc)) {
		spin_unlock(&s->lock);
		return -EBADMSG;
	}
	frag = key->frag;
	key->frag = NULL;
	list_add(&key->node, &conn->recv.free_keys);
	if (!frame->status)
		atomic64_add(frame->write_done.compressed ?: frag->seg.len,
			     &conn->rail->bytes_received);
	weft_stripe_ended(conn, frag->seg.len, !frame->status);
	frag->answered = true;
	frag->write_done = *frame;
	if (frame->status == WEFT_ST_STALLED)
		frag->queue->stalled = frag->queue->started;
	recv_frag_return(frag);
	spin_unlock(&s->lock);
	return 0;
}

/* The queue pair is gone.  With no lock held. */
void weft_conn_recv_release(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;
	struct weft_recv_frag *frag;
	struct weft_mr *key;
	unsigned long id;

	if (!s)
		return;
	cancel_work_sync(&conn->recv.key_work);
	xa_for_each(&conn->recv.keys, id, key)
		ib_dereg_mr(key->mr);

	spin_lock(&s->lock);
	xa_for_each(&conn->recv.keys, id, key) {
		if (key->frag)
			recv_frag_return(key->frag);
		kfree(key);
	}
	while ((frag = conn_recv_first_unsent(conn))) {
		list_del_init(&frag->unsent);
		recv_frag_return(frag);
	}
	spin_unlock(&s->lock);
	xa_destroy(&conn->recv.keys);
}
