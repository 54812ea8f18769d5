// SPDX-License-Identifier: GPL-2.0
/*
 * Loans of credits.  A sender that runs out says so, and the receiver lends it
 * more.  A loan ends a credit at a time, when the receiver keeps the credit of
 * a packet: because it has to share its buffers among more senders now, or
 * because the sender has gone idle, and spends its credits on empty packets for
 * that purpose.  Only a packet can free a buffer, since a device gives no
 * posted buffer back unused.
 */
#include "../verbs/rq.h"
#include "packet.h"
#include "session.h"

/* A loan is repaid if all its credits would not be used once in this time. */
#define LOAN_PERIOD (2 * HZ)

static bool credit_is_recalled(const struct weft_conn *conn, u8 flags)
{
	return conn->share > WEFT_CREDITS_FIRST &&
	       (flags & WEFT_PACKET_REPAY ||
		weft_rq_is_overdrawn(conn->qp.rq, conn->share));
}

/* Would weft_credit_adjust_share() do nothing for a packet with @flags? */
bool weft_credit_share_is_settled(const struct weft_conn *conn, u8 flags)
{
	return !credit_is_recalled(conn, flags) &&
	       (!(flags & WEFT_PACKET_STARVED) ||
		conn->share == WEFT_CREDITS_MAX);
}

/* The lender's side of a packet. */
void weft_credit_adjust_share(struct weft_conn *conn, u8 flags)
{
	struct weft_rq *rq = conn->qp.rq;
	unsigned int more = 0;

	conn->keep_credit = credit_is_recalled(conn, flags);
	if (conn->keep_credit)
		weft_rq_repay(rq, conn->share);
	else if (flags & WEFT_PACKET_STARVED)
		more = weft_rq_lend(rq, conn->share);
	WRITE_ONCE(conn->share, conn->share + more - conn->keep_credit);
	/* The peer can repay only the credits that it has. */
	if (atomic_add_return(more, &conn->owed) && flags & WEFT_PACKET_REPAY)
		set_bit(WEFT_CONN_DUE, &conn->flags);
}

int weft_credit_take(struct weft_conn *conn, u16 credits)
{
	if (atomic_add_return(credits, &conn->credits) > WEFT_CREDITS_MAX)
		return -EBADMSG;
	return 0;
}

bool weft_credit_must_repay(const struct weft_conn *conn)
{
	return conn->loan.repaying &&
	       atomic_read(&conn->credits) > WEFT_CREDITS_FIRST;
}

static void loan_begin_period(struct weft_conn *conn)
{
	conn->loan.repaying = false;
	conn->loan.sent = 0;
	queue_delayed_work(weft_conn_wq, &conn->loan.work, LOAN_PERIOD);
}

/* Spend a credit on a packet.  Returns the flags for its header. */
u8 weft_credit_spend(struct weft_conn *conn)
{
	u8 flags = weft_credit_must_repay(conn) ? WEFT_PACKET_REPAY : 0;

	conn->loan.sent++;
	if (atomic_dec_return(&conn->credits) > 1)
		return flags;
	if (conn->loan.repaying)
		loan_begin_period(conn);
	return WEFT_PACKET_STARVED;
}

static void loan_check_work(struct work_struct *work)
{
	struct weft_conn *conn = container_of(work, struct weft_conn,
					      loan.work.work);

	weft_conn_lock(conn);
	if (conn->loan.sent >= WEFT_CREDITS_MAX)
		loan_begin_period(conn);
	else
		conn->loan.repaying = true;
	weft_conn_post_locked(conn);
	weft_conn_unlock(conn);
}

void weft_credit_init(struct weft_conn *conn)
{
	atomic_set(&conn->credits, WEFT_CREDITS_FIRST);
	conn->loan.repaying = true;
	INIT_DELAYED_WORK(&conn->loan.work, loan_check_work);
}
