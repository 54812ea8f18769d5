/* SPDX-License-Identifier: GPL-2.0 */
/* What the rendezvous keeps in each connection, under the session's lock. */
#ifndef WEFT_RDMA_RNDV_CONN_H
#define WEFT_RDMA_RNDV_CONN_H

#include "../session/conn.h"

/**
 * struct weft_conn_recv - the fragments that a connection receives
 * @users: a struct weft_cts_user for each user that has any
 * @turns: those users that have a CTS to send, in the order of their turns
 * @sent: fragments whose CTS has had no answer, by the id that it carries
 * @bytes: in all its fragments
 * @rate: at which they arrive, in bytes a millisecond; 0 if not known
 * @since: when the oldest could start to arrive, or the last ended; in ns
 */
struct weft_conn_recv {
	struct list_head users;
	struct list_head turns;
	struct xarray sent;
	u64 bytes;
	u32 rate;
	u64 since;
};

/**
 * struct weft_conn_send - the fragments that a connection sends
 * @reqs: CTSs whose WRITE_DONE has not been posted
 * @nr_reqs: how many
 * @unposted: fragments and WRITE_DONEs to post, in order
 * @bytes: in writes that are posted and not complete
 * @unsignalled: those of them that no completion will report yet
 * @budget: the most that @bytes may be: what the path carries in a moment
 * @active_at: when a write last completed, in jiffies
 */
struct weft_conn_send {
	struct list_head reqs;
	unsigned int nr_reqs;
	struct list_head unposted;
	u32 bytes;
	u32 unsignalled;
	u32 budget;
	unsigned long active_at;
};

struct weft_rndv_conn {
	struct weft_conn_recv recv;
	struct weft_conn_send send;
};

static inline struct weft_conn_recv *weft_conn_recv(struct weft_conn *conn)
{
	return &((struct weft_rndv_conn *)conn->priv)->recv;
}

static inline struct weft_conn_send *weft_conn_send(struct weft_conn *conn)
{
	return &((struct weft_rndv_conn *)conn->priv)->send;
}

#endif /* WEFT_RDMA_RNDV_CONN_H */
