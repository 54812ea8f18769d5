// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's outbox: pieces to write, each request's answer behind its own.
 * Writes use the device's local key, so a source is never registered.
 */
#include <linux/slab.h>

#include "window.h"

/* Small messages share the queue pair, and wait behind no more than this. */
#define MAX_BYTES_POSTED SZ_2M
#define MAX_SQ_USED (WEFT_SQ_DEPTH * 3 / 4)

int weft_piece_queue(struct weft_request *request, struct weft_piece *piece)
{
	const struct weft_frame *frame = &request->window;
	int err = weft_span_map(&piece->span, request->conn, DMA_TO_DEVICE);

	if (err)
		return err;
	piece->rkey = frame->window.rkey;
	piece->iova = frame->window.iova + request->pinned;
	piece->left = piece->span.table.nents;
	piece->source->users++;
	list_add_tail(&piece->node, &request->conn->source.outbox);
	return 0;
}

static void leave_flow(struct weft_request *request)
{
	struct weft_flow *flow = request->flow;

	if (!flow)
		return;
	list_del(&request->node);
	weft_source_put(flow, request->source);
	request->flow = NULL;
	if (flow->serving == request)
		flow->serving = NULL;
}

/* The request is the connection's now, and may be gone on return. */
void weft_request_answer(struct weft_request *request, u8 status)
{
	struct weft_conn *conn = request->conn;

	leave_flow(request);
	request->filled.type = WEFT_FRAME_FILLED;
	request->filled.status = status;
	request->filled.filled.id = request->window.window.id;
	request->answer.request = request;
	list_add_tail(&request->answer.node, &conn->source.outbox);
	weft_pump(conn);
}

static void free_request(struct weft_request *request)
{
	list_del(&request->conn_node);
	request->conn->source.nr_requests--;
	kfree(request);
}

static bool post_answer(struct weft_conn *conn, struct weft_request *request)
{
	if (!weft_can_send(conn))
		return false;
	weft_send_frame(conn, &request->filled, &request->window.window.rkey);
	list_del(&request->answer.node);
	free_request(request);
	return true;
}

static bool post_write(struct weft_conn *conn, struct weft_piece *piece)
{
	struct weft_dev *dev = conn->rail->dev;
	struct ib_sge *sge = conn->sq.sge;
	struct ib_rdma_wr wr = {
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.sg_list = sge,
		.wr.num_sge = min(piece->left, dev->max_sge),
		.remote_addr = piece->iova,
		.rkey = piece->rkey,
	};

	if (weft_sq_used(conn) >= MAX_SQ_USED || weft_conn_error(conn))
		return false;
	if (!piece->next) {
		if (conn->source.bytes >= MAX_BYTES_POSTED)
			return false;
		conn->source.bytes += piece->span.len;
		piece->next = piece->span.table.sgl;
	}
	for (; sge < conn->sq.sge + wr.wr.num_sge; sge++) {
		sge->addr = sg_dma_address(piece->next);
		sge->length = sg_dma_len(piece->next);
		sge->lkey = dev->pd->local_dma_lkey;
		piece->iova += sge->length;
		piece->next = sg_next(piece->next);
	}
	piece->left -= wr.wr.num_sge;
	if (!piece->left) {
		list_del(&piece->node);
		atomic64_add(piece->span.len, &conn->rail->bytes_sent);
	}
	weft_post(conn, &wr.wr, piece->left ? NULL : piece);
	return true;
}

void weft_sources_pump(struct weft_conn *conn)
{
	struct list_head *outbox = &conn->source.outbox;
	struct weft_piece *piece;
	bool posted = true;

	while (posted && !list_empty(outbox)) {
		piece = list_first_entry(outbox, struct weft_piece, node);
		posted = piece->request ? post_answer(conn, piece->request) :
					  post_write(conn, piece);
	}
}

static void give_back(struct weft_conn *conn, struct weft_piece *piece)
{
	weft_span_unmap(&piece->span, conn, DMA_TO_DEVICE);
	list_add_tail(&piece->node, &piece->flow->written);
	weft_flow_kick(piece->flow);
}

void weft_piece_written(struct weft_conn *conn, struct weft_piece *piece)
{
	conn->source.bytes -= piece->span.len;
	/*
	 * A ping may wait behind writes, but not in vain while they complete.
	 */
	conn->waiting_since = jiffies;
	if (conn->state == WEFT_CONN_READY && !piece->unpacked)
		weft_span_count(&piece->span, piece->flow);
	give_back(conn, piece);
}

/* The queue pair is gone. */
void weft_sources_release(struct weft_conn *conn)
{
	struct weft_request *request, *next_request;
	struct weft_piece *piece, *next;

	list_for_each_entry_safe(piece, next, &conn->source.outbox, node)
		if (!piece->request)
			give_back(conn, piece);
	list_for_each_entry_safe(request, next_request, &conn->source.requests,
				 conn_node) {
		if (request->flow)
			weft_flow_kick(request->flow);
		leave_flow(request);
		free_request(request);
	}
}
