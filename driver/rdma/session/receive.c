// SPDX-License-Identifier: GPL-2.0
/* Packets as they arrive, in the poller of their connection. */
#include "../xfer/flow.h"
#include "probe.h"

static int packet_take_credits(struct weft_conn *conn,
			       const struct weft_packet *packet)
{
	if (conn->credits + packet->credits > WEFT_CREDITS_MAX)
		return -EBADMSG;
	conn->credits += packet->credits;
	return 0;
}

static int packet_take_header(struct weft_conn *conn,
			      const struct weft_packet *packet)
{
	struct weft_session *s = conn->session;
	unsigned int more = 0;
	int err;

	if (packet->flags & WEFT_PACKET_STARVED)
		more = min_t(u16, conn->share, WEFT_CREDITS_MAX - conn->share);
	if (more && weft_srq_reserve(conn->srq, conn->share, more))
		more = 0;

	spin_lock(&s->lock);
	conn->share += more;
	conn->owed += more;
	conn->due |= packet->flags & WEFT_PACKET_PING;
	conn->waiting = false;
	conn->heard = jiffies;
	s->heard = conn->heard;
	err = s->error ?: packet_take_credits(conn, packet);
	err = err ?: weft_replay_ack(&s->replay, packet->ack);
	spin_unlock(&s->lock);
	return err;
}

static void packet_deliver_frame(struct weft_session *s,
				 const struct weft_frame *frame)
{
	if (frame->type > WEFT_FRAME_DROP) {
		weft_rdma_chan_on_frame(s, frame);
		return;
	}
	spin_lock(&s->lock);
	if (frame->type == WEFT_FRAME_RAILS)
		weft_route_announced(s, frame);
	else
		weft_path_drop(s, frame->drop.conn);
	spin_unlock(&s->lock);
}

/*
 * A connection starts the stream at the first frame not acknowledged, and keeps
 * order.  So frames may come twice, but never early.
 */
static int packet_take_numbered(struct weft_session *s,
				const struct weft_frame *frame, u32 seq)
{
	s32 ahead = seq - s->replay.expected;

	if (ahead)
		return ahead < 0 ? 0 : -EBADMSG;
	/* First, so that a reply acknowledges it. */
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
			err = weft_rndv_send_on_cts(conn, &frame);
		else if (frame.type == WEFT_FRAME_WRITE_DONE)
			err = weft_rndv_recv_on_write_done(conn, &frame, wc);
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

void weft_packet_receive(struct weft_conn *conn, struct ib_wc *wc,
			 const u8 *data)
{
	u32 len = min_t(u32, wc->byte_len, WEFT_PACKET_MAX);
	int err;

	atomic64_add(len, &conn->rail->bytes_received);
	/* Only the poller makes it ready, and it stays so while that looks. */
	if (READ_ONCE(conn->state) == WEFT_CONN_READY)
		err = packet_take(conn, wc, data, len);
	else
		err = packet_take_first(conn, data, len);
	if (err)
		weft_conn_close(conn, err);
}

/* The packet's buffer is back in the queue, so its credit can go back too. */
void weft_packet_reposted(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;

	if (!s)
		return;
	spin_lock(&s->lock);
	conn->owed++;
	weft_conn_post(conn);
	if (s->replay.acked != READ_ONCE(s->replay.expected))
		weft_keepalive_soon(s);
	spin_unlock(&s->lock);
}
