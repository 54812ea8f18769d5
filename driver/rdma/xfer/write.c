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

int weft_piece_queue(struct weft_request *request, struct weft_piece *piece)
{
	const struct weft_frame *frame = &request->window;
	int err = weft_span_map(&piece->span, request->conn, DMA_TO_DEVICE);

	if (err)
		return err;
	piece->part_of = request;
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

static void queue_answer(struct weft_request *request)
{
	leave_flow(request);
	request->filled.type = WEFT_FRAME_FILLED;
	request->filled.filled.id = request->window.window.id;
	request->answer.request = request;
	list_add_tail(&request->answer.node, &request->conn->source.outbox);
}

/* The request is the connection's now, and may be gone on return. */
void weft_request_answer(struct weft_request *request, u8 status)
{
	request->filled.status = status;
	queue_answer(request);
	weft_pump(request->conn);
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

static bool fits_path(const struct weft_conn *conn,
		      const struct weft_piece *piece)
{
	return min_t(u32, piece->span.len + WRITE_HEADER, WEFT_PACKET_MAX) <=
	       conn->mtu.packet_max;
}

/* Describe up to @room of the piece's next bytes in @wr.  Returns how many. */
static u32 gather(struct weft_conn *conn, struct weft_piece *piece,
		  struct ib_send_wr *wr, u32 room)
{
	struct weft_dev *dev = conn->rail->dev;
	struct ib_sge *sge;
	u32 len = 0;

	piece->next = piece->next ?: piece->span.table.sgl;
	while (piece->left && len < room && wr->num_sge < dev->max_sge) {
		sge = &wr->sg_list[wr->num_sge++];
		sge->addr = sg_dma_address(piece->next) + piece->posted;
		sge->length = min(sg_dma_len(piece->next) - piece->posted,
				  room - len);
		sge->lkey = dev->pd->local_dma_lkey;
		len += sge->length;
		piece->posted += sge->length;
		if (piece->posted < sg_dma_len(piece->next))
			break;
		piece->posted = 0;
		piece->next = sg_next(piece->next);
		piece->left--;
	}
	piece->iova += len;
	return len;
}

static bool post_write(struct weft_conn *conn, struct weft_piece *piece)
{
	struct weft_conn_source *source = &conn->source;
	struct ib_rdma_wr wr = {
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.sg_list = conn->sq.sge,
		.remote_addr = piece->iova,
		.rkey = piece->rkey,
	};
	u32 len, half;

	if (!fits_path(conn, piece)) {
		weft_mtu_wait(conn->session);
		return false;
	}
	if (!source->budget ||
	    (!source->bytes &&
	     time_after(jiffies, source->active_at + BUDGET_LIFE)))
		source->budget = BUDGET_FIRST;
	if (weft_sq_used(conn) >= MAX_SQ_USED || weft_conn_error(conn) ||
	    source->bytes >= source->budget + source->unsignalled)
		return false;

	half = round_up(source->budget / 2, PAGE_SIZE);
	len = gather(conn, piece, &wr.wr, half);
	source->bytes += len;
	source->unsignalled += len;
	if (!piece->left || source->unsignalled >= half) {
		wr.wr.send_flags = IB_SEND_SIGNALED;
		source->unsignalled = 0;
	}
	if (!piece->left) {
		list_del(&piece->node);
		atomic64_add(piece->span.len, &conn->rail->bytes_sent);
	}
	weft_post(conn, &wr.wr, piece->left ? NULL : piece);
	return true;
}

void weft_write_done(struct weft_conn *conn, u32 len, unsigned long posted_at)
{
	struct weft_conn_source *source = &conn->source;

	if (time_after(jiffies, posted_at + DELAY_MAX))
		source->budget = max_t(int, source->budget - len / 2,
				       BUDGET_MIN);
	else if (source->bytes >= source->budget / 2)
		source->budget = min_t(u32, source->budget + len, BUDGET_MAX);
	source->bytes -= len;
	source->active_at = jiffies;
	/*
	 * A ping may wait behind writes, but not in vain while they complete.
	 */
	conn->waiting_since = jiffies;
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
	if (conn->state == WEFT_CONN_READY && !piece->unpacked)
		weft_span_count(&piece->span, piece->flow);
	give_back(conn, piece);
}

/* Returns false if the peer has forbidden that answer. */
static bool refuse(struct weft_request *request, u8 status, u64 distances)
{
	if (status == WEFT_ST_FARTHER &&
	    request->window.window.flags & WEFT_WINDOW_PLACED)
		return false;
	if (request->flow)
		queue_answer(request);
	request->filled.status = status;
	request->filled.filled.distances = distances;
	request->filled.filled.packed = 0;
	return true;
}

/*
 * Take back the pieces that are too long for the path, and answer their
 * requests with @status.  Where that may not be FARTHER, the connection is
 * closed, which also has the peer ask on another.
 */
void weft_sources_refuse(struct weft_conn *conn, u8 status, u64 distances)
{
	struct weft_piece *piece, *next;

	list_for_each_entry_safe(piece, next, &conn->source.outbox, node) {
		if (piece->request || fits_path(conn, piece))
			continue;
		if (!refuse(piece->part_of, status, distances)) {
			weft_conn_close(conn, -EMSGSIZE);
			return;
		}
		list_del(&piece->node);
		give_back(conn, piece);
	}
	weft_pump(conn);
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
