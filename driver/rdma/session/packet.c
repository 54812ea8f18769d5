// SPDX-License-Identifier: GPL-2.0
/*
 * Packets.  Whoever has something to send, or has made room, posts it there and
 * then: an eager message leaves in its sender's system call.  Packets arrive in
 * cq_work(), which delivers their frames under the session's rx_lock.
 */
#include <linux/slab.h>

#include "handshake.h"
#include "keepalive.h"
#include "packet.h"
#include "path.h"
#include "probe.h"
#include "user.h"

void weft_packet_sent(struct weft_qp *qp, u64 wr_id)
{
	struct weft_conn *conn = to_conn(qp);
	struct weft_session *s = conn->session;

	if (!s)
		return;
	spin_lock(&s->lock);
	weft_sq_complete(qp, wr_id);
	weft_conn_post(conn);
	spin_unlock(&s->lock);
}

void weft_conn_written(struct weft_qp *qp, const struct weft_sq_slot *slot)
{
	struct weft_conn *conn = to_conn(qp);

	/*
	 * A ping may be stuck behind writes, so their progress restarts its
	 * wait.
	 */
	conn->waiting_since = jiffies;
	weft_session_ops->written(conn, slot);
}

/*
 * Is there room for a packet and a registration?  The last credit goes only to
 * a packet that returns some, so the two sides never wait for each other.
 */
bool weft_packet_can_send(const struct weft_conn *conn)
{
	return conn->credits > !conn->owed && !weft_conn_error(conn) &&
	       weft_sq_used(&conn->qp) + 2 <= WEFT_SQ_DEPTH;
}

/* Take room for a packet of @len bytes in all, and write its header there. */
static u8 *packet_begin(struct weft_conn *conn, u32 len, u32 seq)
{
	struct weft_packet packet = { .credits = conn->owed, .seq = seq };
	u8 *bytes = weft_qp_get_packet(&conn->qp, len);

	if (!bytes)
		return NULL;
	if (conn->state == WEFT_CONN_READY) {
		packet.ack = READ_ONCE(conn->session->replay.expected);
		conn->session->replay.acked = packet.ack;
	}
	if (conn->ping)
		packet.flags |= WEFT_PACKET_PING;
	packet.flags |= weft_credit_spend(conn);
	conn->owed = 0;
	conn->ping = false;
	conn->due = false;
	weft_packet_write(bytes, &packet);
	return bytes;
}

static void packet_end(struct weft_conn *conn, u32 len, const u32 *invalidate)
{
	atomic64_add(len, &conn->rail->bytes_sent);
	weft_qp_send_packet(&conn->qp, len, invalidate);
}

/*
 * Send one unnumbered frame, or none.  The peer's rkey *@invalidate, if any, is
 * invalidated when the packet arrives.
 */
void weft_packet_send(struct weft_conn *conn, const struct weft_frame *frame,
		      const u32 *invalidate)
{
	u8 *bytes = packet_begin(conn, WEFT_SLOT_SIZE, 0);
	u32 len = WEFT_PACKET_HEADER;

	BUILD_BUG_ON(WEFT_PACKET_HEADER + WEFT_FRAME_HEADER_MAX >
		     WEFT_SLOT_SIZE);
	if (frame)
		len += weft_frame_write(bytes + len, frame);
	packet_end(conn, len, invalidate);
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
	packet_end(conn, len, NULL);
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

/* Send a packet of the replay queue's frames.  Returns false if none went. */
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
	packet_end(conn, len, NULL);
	return true;
}

/*
 * Post all that the connection has to send, while there are room and credits.
 */
void weft_conn_post(struct weft_conn *conn)
{
	struct weft_replay_queue *replay = &conn->session->replay;

	lockdep_assert_held(&conn->session->lock);
	if (!weft_conn_usable(conn))
		return;
	/*
	 * Rendezvous go first: they are few, while numbered frames may be
	 * endless.
	 */
	weft_session_ops->post(conn);
	while (replay->conn == conn && weft_replay_has_unsent(replay) &&
	       weft_packet_can_send(conn))
		if (!packet_send_numbered(conn, replay))
			break;
	while (weft_credit_must_repay(conn) && weft_packet_can_send(conn))
		weft_packet_send(conn, NULL, NULL);
	if ((conn->due || conn->ping ||
	     conn->owed >= READ_ONCE(conn->share) / 2) &&
	    weft_packet_can_send(conn))
		weft_packet_send(conn, NULL, NULL);
}

static int packet_take_header(struct weft_conn *conn,
			      const struct weft_packet *packet)
{
	struct weft_session *s = conn->session;
	unsigned int lent = weft_credit_adjust_share(conn, packet->flags);
	int err;

	spin_lock(&s->lock);
	conn->owed += lent;
	/* The peer can repay only the credits that it has. */
	conn->due |= packet->flags & WEFT_PACKET_REPAY && conn->owed;
	conn->due |= packet->flags & WEFT_PACKET_PING;
	conn->waiting = false;
	conn->heard = jiffies;
	s->heard = conn->heard;
	err = s->error ?: weft_credit_take(conn, packet->credits);
	err = err ?: weft_replay_ack(&s->replay, packet->ack);
	spin_unlock(&s->lock);
	return err;
}

static void packet_deliver_frame(struct weft_session *s,
				 const struct weft_frame *frame)
{
	if (frame->type > WEFT_FRAME_DROP) {
		weft_session_ops->on_frame(s, frame);
		return;
	}
	spin_lock(&s->lock);
	if (frame->type == WEFT_FRAME_RAILS) {
		weft_route_announced(s, frame);
		weft_path_rank(s);
	} else {
		weft_path_drop(s, frame->drop.conn);
	}
	spin_unlock(&s->lock);
}

/*
 * A connection starts at the first frame that is not acknowledged, and keeps
 * order.  So frames may come twice, but never early.
 */
static int packet_take_numbered(struct weft_session *s,
				const struct weft_frame *frame, u32 seq)
{
	s32 ahead = seq - s->replay.expected;

	if (ahead)
		return ahead < 0 ? 0 : -EBADMSG;
	/* Before delivery, so that a reply acknowledges the frame. */
	WRITE_ONCE(s->replay.expected, seq + 1);
	packet_deliver_frame(s, frame);
	return 0;
}

static int packet_take_frames(struct weft_conn *conn, struct ib_wc *wc, u32 seq,
			      const u8 *data, u32 len)
{
	struct weft_frame frame;
	int err = 0;
	u32 size;

	for (; len && !err; data += size, len -= size) {
		size = weft_frame_read(&frame, data, len);
		if (!size)
			return -EBADMSG;
		if (frame.type >= WEFT_FRAME_NUMBERED)
			err = packet_take_numbered(conn->session, &frame,
						   seq++);
		else if (frame.type == WEFT_FRAME_CTS)
			err = weft_session_ops->on_cts(conn, &frame);
		else if (frame.type == WEFT_FRAME_WRITE_DONE)
			err = weft_session_ops->on_write_done(conn, &frame, wc);
		else
			err = -EBADMSG;
	}
	return err;
}

static int packet_take_first(struct weft_conn *conn, const u8 *data, u32 len)
{
	struct weft_packet packet;
	struct weft_frame frame;
	u32 header = weft_packet_read(&packet, data, len);

	if (!header || packet.credits || packet.flags ||
	    !weft_frame_read(&frame, data + header, len - header))
		return -EBADMSG;
	if (conn->probe)
		return weft_probe_answered(conn, data + header, len - header);
	return weft_handshake_on_frame(conn, &frame);
}

static int packet_take(struct weft_conn *conn, struct ib_wc *wc, const u8 *data,
		       u32 len)
{
	struct weft_session *s = conn->session;
	struct weft_packet packet;
	u32 header = weft_packet_read(&packet, data, len);
	int err;

	mutex_lock(&s->rx_lock);
	err = header ? packet_take_header(conn, &packet) : -EBADMSG;
	if (!err)
		err = packet_take_frames(conn, wc, packet.seq, data + header,
					 len - header);
	mutex_unlock(&s->rx_lock);

	/* A new connection would only bring the same again. */
	if (err == -EBADMSG) {
		pr_warn_ratelimited("%pI6c broke the protocol\n",
				    &conn->peer_ip);
		spin_lock(&s->lock);
		weft_session_fail(s, err);
		spin_unlock(&s->lock);
	}
	return err;
}

void weft_packet_receive(struct weft_qp *qp, struct ib_wc *wc, const u8 *data)
{
	struct weft_conn *conn = to_conn(qp);
	u32 len = min_t(u32, wc->byte_len, WEFT_PACKET_MAX);
	int err;

	atomic64_add(len, &conn->rail->bytes_received);
	/* Only cq_work() makes it ready, and closing waits for cq_work(). */
	if (READ_ONCE(conn->state) == WEFT_CONN_READY)
		err = packet_take(conn, wc, data, len);
	else
		err = packet_take_first(conn, data, len);
	if (err)
		weft_conn_close(conn, err);
}

/* The packet's buffer is back in the queue, so its credit can go back too. */
void weft_packet_reposted(struct weft_qp *qp)
{
	struct weft_conn *conn = to_conn(qp);
	struct weft_session *s = conn->session;

	if (!s)
		return;
	spin_lock(&s->lock);
	conn->owed += !conn->keep_credit;
	weft_conn_post(conn);
	if (s->replay.acked != READ_ONCE(s->replay.expected))
		weft_keepalive_soon(s);
	spin_unlock(&s->lock);
}
