/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's credits: the packets that each side may have in flight. */
#ifndef WEFT_RDMA_CREDIT_H
#define WEFT_RDMA_CREDIT_H

#include <linux/workqueue.h>

#include "wire.h"

struct weft_conn;

/**
 * struct weft_conn_loan - credits beyond the first, as their borrower sees them
 * @repaying: it needs none, which is how it starts
 * @sent: packets since the last check
 * @work: makes the next check, unless it is @repaying
 */
struct weft_conn_loan {
	bool repaying;
	unsigned int sent;
	struct delayed_work work;
};

void weft_credit_init(struct weft_conn *conn);

/* As a packet is received, with no spinlock.  Only the second sleeps. */
bool weft_credit_share_is_settled(const struct weft_conn *conn, u8 flags);
void weft_credit_adjust_share(struct weft_conn *conn, u8 flags);
int weft_credit_take(struct weft_conn *conn, u16 credits);

/* With the connection's lock. */
u8 weft_credit_spend(struct weft_conn *conn);
bool weft_credit_must_repay(const struct weft_conn *conn);

#endif /* WEFT_RDMA_CREDIT_H */
