// SPDX-License-Identifier: GPL-2.0
/*
 * Receiving packets.  A control connection's frames are delivered under the
 * session's rx_lock.  A data connection's need no lock of the session's.
 *
 * A thread that may not sleep stops at a frame that might, and the packet is
 * then received again from its start.  That repeats nothing: numbered frames
 * are taken once, others are alone in their packet, and the header comes last.
 */
#include "handshake.h"
#include "keepalive.h"
#include "lookup.h"
#include "packet.h"
#include "path.h"
#include "probe.h"
#include "receive.h"

/**
 * struct packet_rx - a packet that is being received
 * @conn: that brought it
 * @wc: its completion
 * @may_sleep: the caller is not a job's thread
 * @header: as it was read
 * @frames: its bytes after that
 * @len: of @frames
 */
struct packet_rx {
	struct weft_conn *conn;
	struct ib_wc *wc;
	bool may_sleep;
	struct weft_packet header;
	const u8 *frames;
	u32 len;
};

static int packet_deliver_frame(struct weft_conn *conn,
				const struct weft_frame *frame)
{
	struct weft_session *s = conn->session;

	if (frame->type == WEFT_FRAME_LOOKUP || frame->type == WEFT_FRAME_FOUND)
		return weft_lookup_on_frame(s, frame);
	if (frame->type > WEFT_FRAME_DROP) {
		weft_session_ops->on_frame(conn, frame);
		return 0;
	}
	spin_lock(&s->lock);
	if (frame->type == WEFT_FRAME_RAILS) {
		weft_route_announced(s, frame);
		weft_path_rank(s);
	} else {
		weft_path_drop(s, frame->drop.conn);
	}
	spin_unlock(&s->lock);
	return 0;
}

/*
 * A connection starts at the first frame that is not acknowledged, and keeps
 * order.  So frames may come twice, but never early.
 */
static int packet_take_numbered(const struct packet_rx *rx,
				const struct weft_frame *frame, u32 seq)
{
	struct weft_replay_queue *replay = &rx->conn->session->replay;
	s32 ahead = seq - replay->expected;

	if (weft_conn_is_data(rx->conn) || ahead > 0)
		return -EBADMSG;
	if (ahead)
		return 0;
	if (!rx->may_sleep && (frame->type <= WEFT_FRAME_DROP ||
			       !weft_session_ops->try_frame(rx->conn, frame)))
		return -EWOULDBLOCK;
	/* Before a delivery that may reply, so that the reply has the ack. */
	WRITE_ONCE(replay->expected, seq + 1);
	return rx->may_sleep ? packet_deliver_frame(rx->conn, frame) : 0;
}

static int packet_take_frames(const struct packet_rx *rx)
{
	u32 pos, size, seq = rx->header.seq;
	struct weft_frame frame;
	int err = 0;

	for (pos = 0; pos < rx->len && !err; pos += size) {
		size = weft_frame_read(&frame, rx->frames + pos, rx->len - pos);
		if (!size)
			return -EBADMSG;
		if (frame.type >= WEFT_FRAME_NUMBERED)
			err = packet_take_numbered(rx, &frame, seq++);
		else if (size == rx->len && frame.type == WEFT_FRAME_CTS)
			err = weft_session_ops->on_cts(rx->conn, &frame,
						       rx->may_sleep);
		else if (size == rx->len && frame.type == WEFT_FRAME_WRITE_DONE)
			err = weft_session_ops->on_write_done(rx->conn, &frame,
							      rx->wc);
		else
			err = -EBADMSG;
	}
	return err;
}

/* The frames, and then what the header says of the connection itself. */
static int packet_take(const struct packet_rx *rx)
{
	struct weft_conn *conn = rx->conn;
	int err = READ_ONCE(conn->session->error) ?: packet_take_frames(rx);

	if (err)
		return err;
	conn->keep_credit = false;
	if (rx->may_sleep)
		weft_credit_adjust_share(conn, rx->header.flags);
	if (rx->header.flags & WEFT_PACKET_PING)
		set_bit(WEFT_CONN_DUE, &conn->flags);
	WRITE_ONCE(conn->heard, jiffies);
	return weft_credit_take(conn, rx->header.credits);
}

static int packet_take_control(const struct packet_rx *rx)
{
	struct weft_session *s = rx->conn->session;
	int err;

	if (rx->may_sleep)
		mutex_lock(&s->rx_lock);
	else if (!mutex_trylock(&s->rx_lock))
		return -EWOULDBLOCK;
	err = packet_take(rx);
	if (!err) {
		spin_lock(&s->lock);
		rx->conn->waiting = false;
		s->heard = jiffies;
		err = weft_replay_ack(&s->replay, rx->header.ack);
		spin_unlock(&s->lock);
	}
	mutex_unlock(&s->rx_lock);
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

static void conn_fail_protocol(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;

	/* A new connection would only bring the same again. */
	pr_warn_ratelimited("%pI6c broke the protocol\n", &conn->peer_ip);
	spin_lock(&s->lock);
	weft_session_fail(s, -EBADMSG);
	spin_unlock(&s->lock);
}

static int packet_take_ready(struct packet_rx *rx, const u8 *data, u32 len)
{
	u32 header = weft_packet_read(&rx->header, data, len);
	struct weft_conn *conn = rx->conn;
	int err;

	rx->frames = data + header;
	rx->len = len - header;
	if (!header || conn->leased)
		err = -EBADMSG;
	else if (!rx->may_sleep &&
		 !weft_credit_share_is_settled(conn, rx->header.flags))
		err = -EWOULDBLOCK;
	else if (weft_conn_is_data(conn))
		err = packet_take(rx);
	else
		err = packet_take_control(rx);
	if (err == -EBADMSG)
		conn_fail_protocol(conn);
	return err;
}

bool weft_packet_receive(struct weft_qp *qp, struct ib_wc *wc, const u8 *data,
			 bool may_sleep)
{
	struct weft_conn *conn = to_conn(qp);
	struct packet_rx rx = { conn, wc, may_sleep };
	u32 len = min_t(u32, wc->byte_len, WEFT_PACKET_MAX);
	int err = -EWOULDBLOCK;

	/* Only a packet makes it ready, and closing waits for the receiver. */
	if (READ_ONCE(conn->state) == WEFT_CONN_READY)
		err = packet_take_ready(&rx, data, len);
	else if (may_sleep)
		err = packet_take_first(conn, data, len);
	if (err == -EWOULDBLOCK && !may_sleep)
		return false;
	atomic64_add(len, &conn->rail->bytes_received);
	if (err)
		weft_conn_close(conn, err);
	return true;
}

/* The packet's buffer is back in the queue, so its credit can go back too. */
void weft_packet_reposted(struct weft_qp *qp)
{
	struct weft_conn *conn = to_conn(qp);
	struct weft_session *s = conn->session;

	if (!s)
		return;
	atomic_add(!conn->keep_credit, &conn->owed);
	if (weft_conn_is_data(conn)) {
		if (weft_conn_needs_kick(conn))
			weft_conn_kick(conn);
		return;
	}
	spin_lock(&s->lock);
	weft_conn_post(conn);
	if (weft_replay_owes_ack(&s->replay))
		weft_keepalive_soon(s);
	spin_unlock(&s->lock);
}
