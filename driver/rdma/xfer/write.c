// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's outbox: pieces to write, each request's answer behind its own.
 * Writes use the device's local key, so a source is never registered.
 */
#include <linux/slab.h>

#include "window.h"

/*
 * Small messages and the answers to pings share the queue pair, and wait behind
 * the writes that are posted.  The peer cannot see those arrive, and would take
 * a long wait for a dead path.  So they have a budget, which starts small and
 * grows while they complete within DELAY_MAX.
 */
#define BUDGET_MIN SZ_16K
#define BUDGET_FIRST SZ_64K
#define BUDGET_MAX SZ_2M
#define DELAY_MAX (HZ / 4)
/* After this long without a write, the path's speed is no longer known. */
#define BUDGET_LIFE HZ
/* A write's own header, in the first packet. */
#define WRITE_HEADER 16
#define MAX_SQ_USED (WEFT_SQ_DEPTH * 3 / 4)

int send_frag_queue(struct weft_cts_req *req, struct weft_send_frag *frag)
{
	const struct weft_frame *frame = &req->cts;
	int err = weft_dma_seg_map(&frag->seg, req->conn, DMA_TO_DEVICE);

	if (err)
		return err;
	frag->part_of = req;
	frag->rkey = frame->cts.rkey;
	frag->iova = frame->cts.iova + req->pinned;
	frag->left = frag->seg.table.nents;
	frag->send->users++;
	list_add_tail(&frag->node, &req->conn->send.unposted);
	return 0;
}

static void cts_req_dequeue(struct weft_cts_req *req)
{
	struct weft_rndv_queue *queue = req->queue;

	if (!queue)
		return;
	list_del(&req->node);
	rndv_send_put(queue, req->send);
	req->queue = NULL;
	if (queue->serving == req)
		queue->serving = NULL;
}

static void cts_req_queue_answer(struct weft_cts_req *req)
{
	cts_req_dequeue(req);
	req->write_done.type = WEFT_FRAME_WRITE_DONE;
	req->write_done.write_done.id = req->cts.cts.id;
	req->answer.req = req;
	list_add_tail(&req->answer.node, &req->conn->send.unposted);
}

/* The request is the connection's now, and may be gone on return. */
void cts_req_answer(struct weft_cts_req *req, u8 status)
{
	req->write_done.status = status;
	cts_req_queue_answer(req);
	weft_conn_post(req->conn);
}

static void cts_req_free(struct weft_cts_req *req)
{
	list_del(&req->conn_node);
	req->conn->send.nr_reqs--;
	kfree(req);
}

static bool cts_req_post_write_done(struct weft_conn *conn,
				    struct weft_cts_req *req)
{
	if (!weft_packet_can_send(conn))
		return false;
	weft_packet_send(conn, &req->write_done, &req->cts.cts.rkey);
	list_del(&req->answer.node);
	cts_req_free(req);
	return true;
}

static bool send_frag_fits_path(const struct weft_conn *conn,
				const struct weft_send_frag *frag)
{
	return min_t(u32, frag->seg.len + WRITE_HEADER, WEFT_PACKET_MAX) <=
	       conn->mtu.packet_max;
}

/* Describe up to @room of the piece's next bytes in @wr.  Returns how many. */
static u32 send_frag_gather(struct weft_conn *conn, struct weft_send_frag *frag,
			    struct ib_send_wr *wr, u32 room)
{
	struct weft_dev *dev = conn->rail->dev;
	struct ib_sge *sge;
	u32 len = 0;

	frag->next = frag->next ?: frag->seg.table.sgl;
	while (frag->left && len < room && wr->num_sge < dev->max_sge) {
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

static bool send_frag_post_write(struct weft_conn *conn,
				 struct weft_send_frag *frag)
{
	struct weft_conn_send *send = &conn->send;
	struct ib_rdma_wr wr = {
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.sg_list = conn->sq.sge,
		.remote_addr = frag->iova,
		.rkey = frag->rkey,
	};
	u32 len, half;

	if (!send_frag_fits_path(conn, frag)) {
		weft_mtu_wait(conn->session);
		return false;
	}
	if (!send->budget ||
	    (!send->bytes &&
	     time_after(jiffies, send->active_at + BUDGET_LIFE)))
		send->budget = BUDGET_FIRST;
	if (weft_sq_used(conn) >= MAX_SQ_USED || weft_conn_error(conn) ||
	    send->bytes >= send->budget + send->unsignalled)
		return false;

	half = round_up(send->budget / 2, PAGE_SIZE);
	len = send_frag_gather(conn, frag, &wr.wr, half);
	send->bytes += len;
	send->unsignalled += len;
	if (!frag->left || send->unsignalled >= half) {
		wr.wr.send_flags = IB_SEND_SIGNALED;
		send->unsignalled = 0;
	}
	if (!frag->left) {
		list_del(&frag->node);
		atomic64_add(frag->seg.len, &conn->rail->bytes_sent);
	}
	weft_qp_post(conn, &wr.wr, frag->left ? NULL : frag);
	return true;
}

void conn_send_adapt_budget(struct weft_conn *conn, u32 len,
			    unsigned long posted_at)
{
	struct weft_conn_send *send = &conn->send;

	if (time_after(jiffies, posted_at + DELAY_MAX))
		send->budget = max_t(int, send->budget - len / 2, BUDGET_MIN);
	else if (send->bytes >= send->budget / 2)
		send->budget = min_t(u32, send->budget + len, BUDGET_MAX);
	send->bytes -= len;
	send->active_at = jiffies;
	/*
	 * A ping may wait behind writes, but not in vain while they complete.
	 */
	conn->waiting_since = jiffies;
}

void weft_conn_send_post(struct weft_conn *conn)
{
	struct list_head *unposted = &conn->send.unposted;
	struct weft_send_frag *frag;
	bool posted = true;

	while (posted && !list_empty(unposted)) {
		frag = list_first_entry(unposted, struct weft_send_frag, node);
		posted = frag->req ? cts_req_post_write_done(conn, frag->req) :
				     send_frag_post_write(conn, frag);
	}
}

static void send_frag_return(struct weft_conn *conn,
			     struct weft_send_frag *frag)
{
	weft_dma_seg_unmap(&frag->seg, conn, DMA_TO_DEVICE);
	list_add_tail(&frag->node, &frag->queue->written);
	weft_rndv_queue_kick(frag->queue);
}

void send_frag_written(struct weft_conn *conn, struct weft_send_frag *frag)
{
	if (conn->state == WEFT_CONN_READY && !frag->plain_len)
		weft_rndv_count_seg(&frag->seg, frag->queue);
	send_frag_return(conn, frag);
}

/* Returns false if the peer has forbidden that answer. */
static bool cts_req_refuse(struct weft_cts_req *req, u8 status, u64 distances)
{
	if (status == WEFT_ST_FARTHER && req->cts.cts.flags & WEFT_CTS_PLACED)
		return false;
	if (req->queue)
		cts_req_queue_answer(req);
	req->write_done.status = status;
	req->write_done.write_done.distances = distances;
	req->write_done.write_done.compressed = 0;
	return true;
}

/*
 * Take back the pieces that are too long for the path, and answer their
 * requests with @status.  Where that may not be FARTHER, the connection is
 * closed, which also has the peer ask on another.
 */
void weft_conn_send_refuse(struct weft_conn *conn, u8 status, u64 distances)
{
	struct weft_send_frag *frag, *next;

	list_for_each_entry_safe(frag, next, &conn->send.unposted, node) {
		if (frag->req || send_frag_fits_path(conn, frag))
			continue;
		if (!cts_req_refuse(frag->part_of, status, distances)) {
			weft_conn_close(conn, -EMSGSIZE);
			return;
		}
		list_del(&frag->node);
		send_frag_return(conn, frag);
	}
	weft_conn_post(conn);
}

/* The queue pair is gone. */
void weft_conn_send_release(struct weft_conn *conn)
{
	struct weft_cts_req *req, *next_req;
	struct weft_send_frag *frag, *next;

	list_for_each_entry_safe(frag, next, &conn->send.unposted, node)
		if (!frag->req)
			send_frag_return(conn, frag);
	list_for_each_entry_safe(req, next_req, &conn->send.reqs, conn_node) {
		if (req->queue)
			weft_rndv_queue_kick(req->queue);
		cts_req_dequeue(req);
		cts_req_free(req);
	}
}
