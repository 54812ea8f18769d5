// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's send queue.  Whoever has something to send, or has made room,
 * posts it there and then: a small message leaves in its sender's system call.
 * Few requests ask for a completion, which then stands for all before it.
 */
#include <linux/slab.h>

#include "../xfer/flow.h"

#define SIGNAL_EVERY 16
#define SLOT_BYTES (WEFT_SQ_DEPTH * WEFT_SLOT_SIZE)

int weft_sq_init(struct weft_conn *conn)
{
	struct ib_device *ib = conn->rail->dev->ib;
	u8 *bytes;

	conn->sq.spare = kmalloc(WEFT_PACKET_MAX, GFP_KERNEL);
	bytes = conn->sq.spare ? kzalloc(SLOT_BYTES, GFP_KERNEL) : NULL;
	if (!bytes)
		return -ENOMEM;
	conn->sq.dma = ib_dma_map_single(ib, bytes, SLOT_BYTES, DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ib, conn->sq.dma)) {
		kfree(bytes);
		return -ENOMEM;
	}
	conn->sq.bytes = bytes;
	return 0;
}

static struct weft_sq_slot *sq_slot(struct weft_conn *conn, u32 pos)
{
	return &conn->sq.slots[pos % WEFT_SQ_DEPTH];
}

/* Returns NULL only if a completion is sure to come. */
static u8 *sq_alloc_packet(struct weft_sq *sq, u32 len)
{
	u8 *bytes = kmalloc(len, GFP_NOWAIT | __GFP_NOWARN);

	if (bytes || sq->spare_busy)
		return bytes;
	sq->spare_busy = true;
	return sq->spare;
}

static void sq_free_packet(struct weft_sq *sq, u8 *bytes)
{
	if (bytes == sq->spare)
		sq->spare_busy = false;
	else
		kfree(bytes);
}

static void sq_retire(struct weft_conn *conn, u32 end)
{
	struct weft_sq_slot *slot;

	while (conn->sq.tail != end) {
		slot = sq_slot(conn, conn->sq.tail++);
		if (slot->packet) {
			ib_dma_unmap_single(conn->rail->dev->ib, slot->dma,
					    slot->len, DMA_TO_DEVICE);
			sq_free_packet(&conn->sq, slot->packet);
		}
		if (slot->written)
			conn_send_adapt_budget(conn, slot->written,
					       slot->posted_at);
		if (slot->frag)
			send_frag_written(conn, slot->frag);
		memset(slot, 0, sizeof(*slot));
	}
}

/* The queue pair is gone. */
void weft_sq_release(struct weft_conn *conn)
{
	if (conn->sq.bytes) {
		sq_retire(conn, conn->sq.head);
		ib_dma_unmap_single(conn->rail->dev->ib, conn->sq.dma,
				    SLOT_BYTES, DMA_TO_DEVICE);
	}
	kfree(conn->sq.bytes);
	kfree(conn->sq.spare);
}

void weft_sq_complete(struct weft_conn *conn, u64 wr_id)
{
	struct weft_session *s = conn->session;
	u32 end = wr_id >> 1;

	if (!s)
		return;
	spin_lock(&s->lock);
	if (end - conn->sq.tail <= weft_sq_used(conn))
		sq_retire(conn, end);
	weft_conn_post(conn);
	spin_unlock(&s->lock);
}

/* There is room.  If the device refuses, tear_down() releases the slot. */
void weft_qp_post(struct weft_conn *conn, struct ib_send_wr *wr,
		  struct weft_send_frag *frag)
{
	struct weft_sq *sq = &conn->sq;
	struct weft_sq_slot *slot = sq_slot(conn, sq->head++);
	int i, err;

	slot->frag = frag;
	wr->wr_id = (u64)sq->head << 1 | WEFT_WR_SEND;
	if (wr->opcode == IB_WR_RDMA_WRITE) {
		for (i = 0; i < wr->num_sge; i++)
			slot->written += wr->sg_list[i].length;
		slot->posted_at = jiffies;
	}
	/* siw may send a long packet in place, unless it is signalled. */
	if (frag || wr->send_flags & IB_SEND_SIGNALED ||
	    slot->len >= PAGE_SIZE || slot->packet == sq->spare ||
	    sq->head - sq->signalled >= SIGNAL_EVERY) {
		wr->send_flags |= IB_SEND_SIGNALED;
		sq->signalled = sq->head;
	}
	err = ib_post_send(conn->qp, wr, NULL);
	if (err)
		weft_conn_close(conn, err);
}

/*
 * Is there room for a packet and a registration?  The last credit goes only to
 * a packet that returns some, so the two sides never wait for each other.
 */
bool weft_packet_can_send(const struct weft_conn *conn)
{
	return conn->credits > !conn->owed && !weft_conn_error(conn) &&
	       weft_sq_used(conn) + 2 <= WEFT_SQ_DEPTH;
}

/* Where to write the frames of a packet, which takes @len bytes in all. */
static u8 *packet_begin(struct weft_conn *conn, u32 len, u32 seq)
{
	u32 offset = conn->sq.head % WEFT_SQ_DEPTH * WEFT_SLOT_SIZE;
	struct weft_packet packet = { .credits = conn->owed, .seq = seq };
	u8 *bytes = conn->sq.bytes + offset;

	if (len <= WEFT_SLOT_SIZE)
		ib_dma_sync_single_for_cpu(conn->rail->dev->ib,
					   conn->sq.dma + offset,
					   WEFT_SLOT_SIZE, DMA_TO_DEVICE);
	else
		bytes = sq_alloc_packet(&conn->sq, len);
	if (!bytes)
		return NULL;
	if (conn->state == WEFT_CONN_READY) {
		packet.ack = READ_ONCE(conn->session->replay.expected);
		conn->session->replay.acked = packet.ack;
	}
	if (conn->ping)
		packet.flags |= WEFT_PACKET_PING;
	if (--conn->credits <= 1)
		packet.flags |= WEFT_PACKET_STARVED;
	conn->owed = 0;
	conn->ping = false;
	conn->due = false;
	weft_packet_write(bytes, &packet);
	return bytes;
}

static void packet_end(struct weft_conn *conn, u8 *bytes, u32 len,
		       const u32 *invalidate)
{
	struct weft_sq_slot *slot = sq_slot(conn, conn->sq.head);
	struct weft_dev *dev = conn->rail->dev;
	struct ib_sge sge = { .length = len, .lkey = dev->pd->local_dma_lkey };
	struct ib_send_wr wr = {
		.opcode = invalidate ? IB_WR_SEND_WITH_INV : IB_WR_SEND,
		.ex.invalidate_rkey = invalidate ? *invalidate : 0,
		.sg_list = &sge,
		.num_sge = 1,
	};

	if (len <= WEFT_SLOT_SIZE) {
		sge.addr = conn->sq.dma + (bytes - conn->sq.bytes);
		ib_dma_sync_single_for_device(dev->ib, sge.addr, WEFT_SLOT_SIZE,
					      DMA_TO_DEVICE);
	} else {
		sge.addr = ib_dma_map_single(dev->ib, bytes, len,
					     DMA_TO_DEVICE);
		if (ib_dma_mapping_error(dev->ib, sge.addr)) {
			sq_free_packet(&conn->sq, bytes);
			weft_conn_close(conn, -ENOMEM);
			return;
		}
		slot->packet = bytes;
		slot->dma = sge.addr;
		slot->len = len;
	}
	atomic64_add(len, &conn->rail->bytes_sent);
	weft_qp_post(conn, &wr, NULL);
}

/* A packet with one frame that is not of the stream, or with none. */
void weft_packet_send(struct weft_conn *conn, const struct weft_frame *frame,
		      const u32 *invalidate)
{
	u8 *bytes = packet_begin(conn, WEFT_SLOT_SIZE, 0);
	u32 len = WEFT_PACKET_HEADER;

	BUILD_BUG_ON(WEFT_PACKET_HEADER + WEFT_FRAME_HEADER_MAX >
		     WEFT_SLOT_SIZE);
	if (frame)
		len += weft_frame_write(bytes + len, frame);
	packet_end(conn, bytes, len, invalidate);
}

/* A connection's first packet: @frames, and then zeroes up to @len bytes. */
void weft_packet_send_padded(struct weft_conn *conn,
			     const struct weft_frame *frames,
			     unsigned int count, u32 len)
{
	u32 pos = WEFT_PACKET_HEADER, room = pos;
	unsigned int i;
	u8 *bytes;

	for (i = 0; i < count; i++)
		room += WEFT_FRAME_HEADER_MAX + frames[i].payload_len;
	len = max(len, room);
	/* It cannot fail, since nothing has taken the spare packet yet. */
	bytes = packet_begin(conn, len, 0);
	for (i = 0; i < count; i++)
		pos += weft_frame_write(bytes + pos, &frames[i]);
	memset(bytes + pos, 0, len - pos);
	packet_end(conn, bytes, len, NULL);
}

/* Number waiting frames until those that are unsent fill a packet. */
static void packet_number_frames(struct weft_conn *conn,
				 struct weft_replay_queue *replay)
{
	struct weft_tx_frame *frame = replay->unsent;
	u32 len = WEFT_PACKET_HEADER;

	if (frame)
		list_for_each_entry_from(frame, &replay->unacked, node) {
			len += frame->len;
			if (len > conn->mtu.packet_max)
				return;
		}
	while ((frame = weft_users_peek(conn->session)) &&
	       len + frame->len <= conn->mtu.packet_max) {
		len += frame->len;
		weft_users_take(replay, frame);
	}
}

/* Send as many of the stream's frames as fit.  Returns false if none went. */
static bool packet_send_numbered(struct weft_conn *conn,
				 struct weft_replay_queue *replay)
{
	u32 len = WEFT_PACKET_HEADER, pos = len;
	struct weft_tx_frame *frame, *end;
	u8 *bytes;

	packet_number_frames(conn, replay);
	frame = replay->unsent;
	if (!frame)
		return false;
	if (len + frame->len > conn->mtu.packet_max) {
		weft_mtu_wait(conn->session);
		return false;
	}
	end = frame;
	list_for_each_entry_from(end, &replay->unacked, node) {
		if (len + end->len > conn->mtu.packet_max)
			break;
		len += end->len;
	}
	bytes = packet_begin(conn, len, frame->seq);
	if (!bytes)
		return false;
	for (; frame != end; frame = list_next_entry(frame, node)) {
		memcpy(bytes + pos, frame->bytes, frame->len);
		pos += frame->len;
	}
	if (list_entry_is_head(end, &replay->unacked, node))
		end = NULL;
	replay->unsent = end;
	packet_end(conn, bytes, len, NULL);
	return true;
}

/* Post all that there are room and credits for. */
void weft_conn_post(struct weft_conn *conn)
{
	struct weft_replay_queue *replay = &conn->session->replay;

	lockdep_assert_held(&conn->session->lock);
	if (!weft_conn_usable(conn))
		return;
	/* Windows go first: they are few, while the stream may be endless. */
	weft_conn_recv_post(conn);
	weft_conn_send_post(conn);
	while (replay->conn == conn && weft_replay_has_unsent(replay) &&
	       weft_packet_can_send(conn))
		if (!packet_send_numbered(conn, replay))
			break;
	if ((conn->due || conn->ping || conn->owed >= conn->share / 2) &&
	    weft_packet_can_send(conn))
		weft_packet_send(conn, NULL, NULL);
}
