/* SPDX-License-Identifier: GPL-2.0 */
/* What the rendezvous keeps in each connection. */
#ifndef WEFT_RDMA_RNDV_CONN_H
#define WEFT_RDMA_RNDV_CONN_H

#include <linux/idr.h>
#include <linux/llist.h>

#include "../session/conn.h"

/**
 * struct weft_conn_user - one user's fragments on a connection
 * @node: in the connection's list, until that is released
 * @conn: that connection, whose lock guards the lists
 * @uid: the user
 * @account: in the device's pool of memory regions
 * @early_account: the same for early CTSs, which take only spare regions
 * @unregistered: receive fragments that wait for a region or a mapping
 * @unsent: receive fragments that wait for room for their CTS
 * @recv_turn: in the connection's turns to receive, while there are such
 * @unposted: send fragments and WRITE_DONEs, in order
 * @send_turn: in the connection's turns to send, while there are such
 */
struct weft_conn_user {
	struct list_head node;
	struct weft_conn *conn;
	kuid_t uid;
	struct weft_mr_account account;
	struct weft_mr_account early_account;
	struct list_head unregistered;
	struct list_head unsent;
	struct list_head recv_turn;
	struct list_head unposted;
	struct list_head send_turn;
};

/**
 * struct weft_conn_recv - the fragments that a connection receives
 * @turns: users that have a CTS to send, the next one first; under its lock
 * @sent: fragments whose CTS has had no answer, by its id; under its lock
 * @nr_frags: that it has been given so far
 * @bytes: in those that it has now, and in those of its data connections
 * @most_bytes: the highest that @bytes has been
 * @total: of all bytes that have arrived
 * @rate: at which they arrive, in bytes a millisecond; 0 if not known
 * @since: when the oldest could start to arrive, or the last ended; in ns
 * @chosen_at: when it was last given one, in ns
 *
 * The last five are kept in a control connection for its whole path.  They only
 * guide the choice of a rail, so they have no lock and an update may be lost.
 */
struct weft_conn_recv {
	struct list_head turns;
	struct idr sent;
	unsigned long nr_frags;
	atomic_long_t bytes;
	u64 most_bytes;
	u64 total;
	u32 rate;
	u64 since;
	u64 chosen_at;
};

/**
 * struct weft_conn_send - the fragments that a connection sends; under its lock
 * @nr_reqs: CTSs whose WRITE_DONE has not been posted; needs no lock
 * @refusals: WRITE_DONEs that follow no write
 * @turns: users that have something to post, the next one first
 * @written: fragments that it has finished with; needs no lock
 * @nr_frags: that it has been given so far
 * @bytes: in writes that are posted and not complete
 * @most_bytes: the highest that @bytes has been
 * @unsignalled: those of them that no completion will report yet
 * @budget: the most that @bytes may be: what the path carries in a moment
 * @active_at: when a write last completed, in jiffies
 */
struct weft_conn_send {
	atomic_t nr_reqs;
	struct list_head refusals;
	struct list_head turns;
	struct llist_head written;
	unsigned long nr_frags;
	u32 bytes;
	u32 most_bytes;
	u32 unsignalled;
	u32 budget;
	unsigned long active_at;
};

/**
 * struct weft_rndv_conn - this layer's state in a connection
 * @conn: the connection
 * @users: it only grows, so it may be walked with no lock
 * @map_work: maps and registers, with no lock, what a job's thread could not
 * @recv: receive fragments
 * @send: send fragments
 */
struct weft_rndv_conn {
	struct weft_conn *conn;
	struct list_head users;
	struct delayed_work map_work;
	struct weft_conn_recv recv;
	struct weft_conn_send send;
};

static inline struct weft_rndv_conn *weft_rndv_conn(struct weft_conn *conn)
{
	return (struct weft_rndv_conn *)conn->priv;
}

static inline struct weft_conn_recv *weft_conn_recv(struct weft_conn *conn)
{
	return &weft_rndv_conn(conn)->recv;
}

static inline struct weft_conn_send *weft_conn_send(struct weft_conn *conn)
{
	return &weft_rndv_conn(conn)->send;
}

/*
 * The RCU section in which a job's thread hands a fragment to a connection.  A
 * failover waits for it, so the job must not be throttled there.
 */
static inline void weft_conns_enter(void)
{
	rcu_read_lock();
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		preempt_disable();
}

static inline void weft_conns_leave(void)
{
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		preempt_enable();
	rcu_read_unlock();
}

#define weft_for_each_conn_user(user, conn) \
	list_for_each_entry_rcu(user, &weft_rndv_conn(conn)->users, node, true)

/* None sleeps, and only the first takes the connection's lock. */
struct weft_conn_user *weft_conn_user_get(struct weft_conn *conn, kuid_t uid);
void weft_conn_map_soon(struct weft_conn *conn);
void weft_conn_map_later(struct weft_conn *conn);
u32 weft_conn_depth(const struct weft_conn *conn);

/* For struct weft_session_ops. */
void weft_rndv_conn_init(struct weft_conn *conn);
bool weft_rndv_conn_post(struct weft_conn *conn);
void weft_rndv_conn_release(struct weft_conn *conn);

#endif /* WEFT_RDMA_RNDV_CONN_H */
