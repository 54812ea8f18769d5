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

/* The lender's side of a packet.  Returns the credits that it newly lends. */
unsigned int weft_credit_adjust_share(struct weft_conn *conn, u8 flags)
{
	struct weft_rq *rq = conn->qp.rq;
	unsigned int more = 0;

	conn->keep_credit = conn->share > WEFT_CREDITS_FIRST &&
			    (flags & WEFT_PACKET_REPAY ||
			     weft_rq_is_overdrawn(rq, conn->share));
	if (conn->keep_credit)
		weft_rq_repay(rq, conn->share);
	else if (flags & WEFT_PACKET_STARVED)
		more = weft_rq_lend(rq, conn->share);
	WRITE_ONCE(conn->share, conn->share + more - conn->keep_credit);
	return more;
}

static void loan_begin_period(struct weft_conn *conn)
{
	conn->loan.active = true;
	conn->loan.sent = 0;
	conn->loan.check_at = jiffies + LOAN_PERIOD;
	weft_session_wake(conn->session, conn->loan.check_at);
}

int weft_credit_take(struct weft_conn *conn, u16 credits)
{
	if (conn->credits + credits > WEFT_CREDITS_MAX)
		return -EBADMSG;
	conn->credits += credits;
	if (conn->credits > WEFT_CREDITS_FIRST && !conn->loan.active &&
	    !conn->loan.repaying)
		loan_begin_period(conn);
	return 0;
}

bool weft_credit_must_repay(const struct weft_conn *conn)
{
	return conn->loan.repaying && conn->credits > WEFT_CREDITS_FIRST;
}

/* Spend a credit on a packet.  Returns the flags for its header. */
u8 weft_credit_spend(struct weft_conn *conn)
{
	u8 flags = weft_credit_must_repay(conn) ? WEFT_PACKET_REPAY : 0;

	conn->loan.sent++;
	if (--conn->credits > 1)
		return flags;
	conn->loan.repaying = false;
	return WEFT_PACKET_STARVED;
}

/* In the session's work. */
void weft_credit_check_loan(struct weft_conn *conn)
{
	if (!conn->loan.active)
		return;
	if (time_before(jiffies, conn->loan.check_at)) {
		weft_session_wake(conn->session, conn->loan.check_at);
	} else if (conn->loan.sent >= WEFT_CREDITS_MAX) {
		loan_begin_period(conn);
	} else {
		conn->loan.active = false;
		conn->loan.repaying = true;
		weft_conn_post(conn);
	}
}
