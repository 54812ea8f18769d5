/* SPDX-License-Identifier: GPL-2.0 */
/* What the rendezvous keeps in each connection, under the session's lock. */
#ifndef WEFT_RDMA_RNDV_CONN_H
#define WEFT_RDMA_RNDV_CONN_H

#include "../session/conn.h"

/**
 * struct weft_conn_recv - the fragments that a connection receives
 * @conn: that connection
 * @mrs: every struct weft_mr that it has needed, by the id that a CTS carries
 * @free_mrs: those that are not in use
 * @mr_work: adds one when a fragment finds none free
 * @unsent: fragments whose CTS has not been posted
 * @bytes: in all its fragments
 * @rate: at which they arrive, in bytes a millisecond; 0 if not known
 * @since: when the oldest could start to arrive, or the last ended; in ns
 */
struct weft_conn_recv {
	struct weft_conn *conn;
	struct xarray mrs;
	struct list_head free_mrs;
	struct work_struct mr_work;
	struct list_head unsent;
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
