// SPDX-License-Identifier: GPL-2.0
/*
 * Sending packets.  Whoever has something to send, or has made room, posts it
 * there and then: an eager message leaves in its sender's system call.
 *
 * Credits and completions arrive with no lock.  On a data connection, they are
 * followed by a post only if it is marked as blocked.  A poster sets that mark
 * and then tries once more, so that one of the two sees the other.
 */
#include "packet.h"
#include "user.h"

/*
 * Is there room for a packet and a registration?  The last credit goes only to
 * a packet that returns some, so the two sides never wait for each other.
 */
bool weft_packet_can_send(const struct weft_conn *conn)
{
	return atomic_read(&conn->credits) > !atomic_read(&conn->owed) &&
	       !weft_conn_error(conn) &&
	       weft_sq_used(&conn->qp) + 2 <= WEFT_SQ_DEPTH;
}

/* Take room for a packet of @len bytes in all, and write its header there. */
static u8 *packet_begin(struct weft_conn *conn, u32 len, u32 seq)
{
	struct weft_packet packet = { .seq = seq };
	u8 *bytes = weft_sq_get_packet(&conn->qp, len);

	if (!bytes)
		return NULL;
	if (conn->state == WEFT_CONN_READY && !weft_conn_is_data(conn)) {
		packet.ack = READ_ONCE(conn->session->replay.expected);
		WRITE_ONCE(conn->session->replay.acked, packet.ack);
	}
	clear_bit(WEFT_CONN_DUE, &conn->flags);
	if (test_and_clear_bit(WEFT_CONN_PING, &conn->flags))
		packet.flags |= WEFT_PACKET_PING;
	packet.flags |= weft_credit_spend(conn);
	packet.credits = atomic_xchg(&conn->owed, 0);
	weft_packet_write(bytes, &packet);
	return bytes;
}

static void packet_end(struct weft_conn *conn, u32 len, const u32 *invalidate)
{
	atomic64_add(len, &conn->rail->bytes_sent);
	weft_sq_send_packet(&conn->qp, len, invalidate);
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
void weft_packet_send_first(struct weft_conn *conn,
			    const struct weft_frame *frames, unsigned int count,
			    u32 len)
{
	u32 pos = WEFT_PACKET_HEADER, room = pos;
	unsigned int i;
	u8 *bytes;

	for (i = 0; i < count; i++)
		room += WEFT_FRAME_HEADER_MAX + frames[i].payload_len;
	len = max(len, room);
	weft_conn_lock(conn);
	/* It cannot fail, since nothing has taken the spare packet yet. */
	bytes = packet_begin(conn, len, 0);
	for (i = 0; i < count; i++)
		pos += weft_frame_write(bytes + pos, &frames[i]);
	memset(bytes + pos, 0, len - pos);
	packet_end(conn, len, NULL);
	weft_conn_unlock(conn);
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

static bool conn_owes_packet(const struct weft_conn *conn)
{
	return test_bit(WEFT_CONN_DUE, &conn->flags) ||
	       test_bit(WEFT_CONN_PING, &conn->flags) ||
	       atomic_read(&conn->owed) >= READ_ONCE(conn->share) / 2;
}

/* Returns false if anything but @replay's frames is left for want of room. */
static bool conn_post_once(struct weft_conn *conn,
			   struct weft_replay_queue *replay)
{
	bool all;

	weft_sq_retire(&conn->qp);
	/* Rendezvous go first: they are few, and frames may be endless. */
	all = weft_session_ops->post(conn);
	while (replay && weft_replay_has_unsent(replay) &&
	       weft_packet_can_send(conn))
		if (!packet_send_numbered(conn, replay))
			break;
	while (weft_credit_must_repay(conn) || conn_owes_packet(conn)) {
		if (!weft_packet_can_send(conn))
			return false;
		weft_packet_send(conn, NULL, NULL);
	}
	return all;
}

static void conn_post_all(struct weft_conn *conn,
			  struct weft_replay_queue *replay)
{
	lockdep_assert_held(&conn->lock);
	if (!weft_conn_usable(conn))
		return;
	clear_bit(WEFT_CONN_BLOCKED, &conn->flags);
	if (conn_post_once(conn, replay))
		return;
	set_bit(WEFT_CONN_BLOCKED, &conn->flags);
	/* Pairs with the barrier in weft_conn_needs_kick(). */
	smp_mb__after_atomic();
	conn_post_once(conn, replay);
}

/* Post all but numbered frames, while there are room and credits. */
void weft_conn_post_locked(struct weft_conn *conn)
{
	conn_post_all(conn, NULL);
	/* A probe is asked for under the session's lock. */
	if (test_bit(WEFT_CONN_TOO_LONG, &conn->flags) &&
	    weft_conn_usable(conn))
		weft_conn_post_soon(conn);
}

/* Post all that a control connection has to send, while it can. */
void weft_conn_post(struct weft_conn *conn)
{
	struct weft_session *s = conn->session;

	lockdep_assert_held(&s->lock);
	weft_conn_lock(conn);
	conn_post_all(conn, s->replay.conn == conn ? &s->replay : NULL);
	weft_conn_unlock(conn);
	if (test_and_clear_bit(WEFT_CONN_TOO_LONG, &conn->flags))
		weft_mtu_wait(s);
}

void weft_conn_ping(struct weft_conn *conn)
{
	set_bit(WEFT_CONN_PING, &conn->flags);
	weft_conn_post(conn);
}

/* Post on a connection of either kind. */
void weft_conn_kick(struct weft_conn *conn)
{
	if (weft_conn_is_data(conn)) {
		weft_conn_lock(conn);
		weft_conn_post_locked(conn);
		weft_conn_unlock(conn);
	} else {
		spin_lock(&conn->session->lock);
		weft_conn_post(conn);
		spin_unlock(&conn->session->lock);
	}
}

/* A packet or a completion has come: may the connection have more to post? */
bool weft_conn_needs_kick(const struct weft_conn *conn)
{
	if (!weft_conn_is_data(conn))
		return true;
	/* Pairs with the barrier in conn_post_all(). */
	smp_mb();
	return test_bit(WEFT_CONN_BLOCKED, &conn->flags) ||
	       conn_owes_packet(conn) || weft_credit_must_repay(conn);
}

void weft_packet_sent(struct weft_qp *qp, bool has_cookie)
{
	struct weft_conn *conn = to_conn(qp);

	if (!conn->session)
		return;
	if (has_cookie || weft_conn_needs_kick(conn))
		weft_conn_kick(conn);
	if (has_cookie && conn->leased)
		weft_session_ops->lease_sent(conn);
	else if (has_cookie)
		weft_session_ops->reap_writes(conn);
}

void weft_conn_written(struct weft_qp *qp, const struct weft_sq_slot *slot)
{
	struct weft_conn *conn = to_conn(qp);

	/* A crashed node's device may go on serving leases. */
	if (conn->leased)
		return;
	/* Writes can delay a ping on the wire, so they restart its wait. */
	WRITE_ONCE(conn->control->waiting_since, jiffies);
	weft_session_ops->written(conn, slot);
}
