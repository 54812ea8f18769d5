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
struct weft_rkey {
	struct list_head node;
	struct ib_mr *mr;
	u32 id;
	struct weft_landing *landing;
};

static void give_back(struct weft_landing *landing)
{
	weft_span_unmap(&landing->span, landing->conn, DMA_FROM_DEVICE);
	landing->conn = NULL;
	list_move_tail(&landing->node, &landing->flow->landed);
	weft_flow_kick(landing->flow);
}

static struct weft_landing *first_unsent(struct weft_conn *conn)
{
	return list_first_entry_or_null(&conn->sink.unsent, struct weft_landing,
					unsent);
}

/* Give back a landing that could not be registered. */
static void landing_fail(struct weft_landing *landing)
{
	list_del_init(&landing->unsent);
	weft_stripe_ended(landing->conn, landing->span.len, false);
	landing->answered = true;
	landing->filled = (struct weft_frame){ .status = WEFT_ST_NO_MEMORY };
	give_back(landing);
}

static struct weft_rkey *rkey_alloc(struct weft_conn *conn)
{
	struct weft_rkey *key = kzalloc(sizeof(*key), GFP_KERNEL);

	if (!key)
		return NULL;
	key->mr = ib_alloc_mr(conn->rail->dev->pd, IB_MR_TYPE_MEM_REG,
			      WEFT_WINDOW_PAGES);
	if (IS_ERR(key->mr))
		goto out_key;
	if (xa_alloc(&conn->sink.keys, &key->id, key,
		     XA_LIMIT(0, WEFT_WIRE_WINDOWS - 1), GFP_KERNEL))
		goto out_mr;
	return key;

out_mr:
	ib_dereg_mr(key->mr);
out_key:
	kfree(key);
	return NULL;
}

/* A device may sleep on its own locks here, so no job's thread does this. */
static void rkey_work(struct work_struct *work)
{
	struct weft_conn *conn = container_of(work, struct weft_conn,
					      sink.key_work);
	struct weft_rkey *key = rkey_alloc(conn);

	spin_lock(&conn->session->lock);
	if (key)
		list_add(&key->node, &conn->sink.free_keys);
	else if (first_unsent(conn) && list_empty(&conn->sink.free_keys))
		landing_fail(first_unsent(conn));
	weft_pump(conn);
	spin_unlock(&conn->session->lock);
}

void weft_sinks_init(struct weft_conn *conn)
{
	xa_init_flags(&conn->sink.keys, XA_FLAGS_ALLOC);
	INIT_LIST_HEAD(&conn->sink.free_keys);
	INIT_WORK(&conn->sink.key_work, rkey_work);
	INIT_LIST_HEAD(&conn->sink.unsent);
}

int weft_landing_launch(struct weft_landing *landing, struct weft_conn *conn)
{
	if (weft_span_map(&landing->span, conn, DMA_FROM_DEVICE))
		return -ENOMEM;
	landing->conn = conn;
	landing->answered = false;
	landing->placed = landing->sink->placed;
	list_move_tail(&landing->node, &landing->flow->flying);
	list_add_tail(&landing->unsent, &conn->sink.unsent);
	weft_stripe_started(conn, landing->span.len);
	weft_pump(conn);
	return 0;
}

static bool landing_take_key(struct weft_landing *landing,
			     struct weft_rkey *key)
{
	struct sg_table *table = &landing->span.table;
	struct ib_mr *mr = key->mr;

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	if (ib_map_mr_sg(mr, table->sgl, table->nents, NULL, PAGE_SIZE) !=
	    table->nents)
		return false;
	/* The peer has no business with this node's addresses. */
	mr->iova = offset_in_page(mr->iova);
	list_del(&key->node);
	key->landing = landing;
	landing->key = key;
	return true;
}

static void ask(struct weft_conn *conn, struct weft_landing *landing)
{
	struct weft_sink *sink = landing->sink;
	struct ib_mr *mr = landing->key->mr;
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct weft_frame frame = {
		.type = WEFT_FRAME_WINDOW,
		.yours = landing->flow->rchan->peer_number,
		.window.id = landing->key->id,
		.window.source = sink->source,
		.window.offset = landing->offset,
		.window.len = landing->span.len,
		.window.rkey = mr->rkey,
		.window.iova = mr->iova,
		.window.flags = landing->placed ? WEFT_WINDOW_PLACED : 0,
	};

	list_del_init(&landing->unsent);
	weft_post(conn, &reg.wr, NULL);
	weft_send_frame(conn, &frame, NULL);
}

void weft_sinks_pump(struct weft_conn *conn)
{
	struct weft_landing *landing;
	struct weft_rkey *key;

	while ((landing = first_unsent(conn)) && weft_can_send(conn)) {
		key = list_first_entry_or_null(&conn->sink.free_keys,
					       struct weft_rkey, node);
		if (!key) {
			queue_work(weft_conn_wq, &conn->sink.key_work);
			return;
		}
		if (landing_take_key(landing, key))
			ask(conn, landing);
		else
			landing_fail(landing);
	}
}

static bool is_answer(const struct weft_rkey *key,
		      const struct weft_frame *frame, const struct ib_wc *wc)
{
	const struct weft_landing *landing = key ? key->landing : NULL;

	return landing && wc->wc_flags & IB_WC_WITH_INVALIDATE &&
	       wc->ex.invalidate_rkey == key->mr->rkey &&
	       frame->filled.packed < landing->span.len &&
	       !(frame->status == WEFT_ST_FARTHER && landing->placed);
}

int weft_sink_filled(struct weft_conn *conn, const struct weft_frame *frame,
		     struct ib_wc *wc)
{
	struct weft_session *s = conn->session;
	struct weft_landing *landing;
	struct weft_rkey *key;

	spin_lock(&s->lock);
	key = xa_load(&conn->sink.keys, frame->filled.id);
	if (!is_answer(key, frame, wc)) {
		spin_unlock(&s->lock);
		return -EBADMSG;
	}
	landing = key->landing;
	key->landing = NULL;
	list_add(&key->node, &conn->sink.free_keys);
	if (!frame->status)
		atomic64_add(frame->filled.packed ?: landing->span.len,
			     &conn->rail->bytes_received);
	weft_stripe_ended(conn, landing->span.len, !frame->status);
	landing->answered = true;
	landing->filled = *frame;
	if (frame->status == WEFT_ST_STALLED)
		landing->flow->stalled = landing->flow->started;
	give_back(landing);
	spin_unlock(&s->lock);
	return 0;
}

/* The queue pair is gone.  With no lock held. */
void weft_sinks_release(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;
	struct weft_landing *landing;
	struct weft_rkey *key;
	unsigned long id;

	if (!s)
		return;
	cancel_work_sync(&conn->sink.key_work);
	xa_for_each(&conn->sink.keys, id, key)
		ib_dereg_mr(key->mr);

	spin_lock(&s->lock);
	xa_for_each(&conn->sink.keys, id, key) {
		if (key->landing)
			give_back(key->landing);
		kfree(key);
	}
	while ((landing = first_unsent(conn))) {
		list_del_init(&landing->unsent);
		give_back(landing);
	}
	spin_unlock(&s->lock);
	xa_destroy(&conn->sink.keys);
}
