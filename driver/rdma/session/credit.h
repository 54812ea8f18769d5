/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's credits: the packets that each side may have in flight. */
#ifndef WEFT_RDMA_CREDIT_H
#define WEFT_RDMA_CREDIT_H

#include "wire.h"

struct weft_conn;

/**
 * struct weft_conn_loan - credits beyond the first, as their borrower sees them
 * @active: it has some, and @check_at and @sent count
 * @repaying: it has found that it does not need them
 * @sent: packets since the last check
 * @check_at: the next check, in jiffies
 */
struct weft_conn_loan {
	bool active;
	bool repaying;
	unsigned int sent;
	unsigned long check_at;
};

/* From cq_work(), with no spinlock. */
unsigned int weft_credit_adjust_share(struct weft_conn *conn, u8 flags);

/* With the session's lock, if the connection has a session. */
int weft_credit_take(struct weft_conn *conn, u16 credits);
u8 weft_credit_spend(struct weft_conn *conn);
bool weft_credit_must_repay(const struct weft_conn *conn);
void weft_credit_check_loan(struct weft_conn *conn);

#endif /* WEFT_RDMA_CREDIT_H */
