/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sessions, and the calls that the session layer makes upwards.
 *
 * The transport's locks are taken in this order.  The core is called with none
 * below a session's rx_lock, unless the call does not sleep:
 *
 *	the lock of scans for addresses
 *	the RTNL, with none of those below
 *	weft_rails_lock
 *	the lock of dma-buf attachments, with none of those below
 *	a device's qp_lock, or a completion queue's qps_lock
 *	a completion queue's lock
 *	a session's rx_lock
 *	a device's rq_lock, with none of those below
 *	the table of sessions
 *	a session's lock
 *	a rendezvous queue's lock
 *	a connection's lock
 *	weft_rails_read_lock
 *	weft_conns_lock, or the lock of a pool of memory regions
 *
 * A job's thread may be throttled or starved wherever it can sleep, so the
 * locks that it shares with other jobs' traffic are spinlocks: the last seven.
 * Frames and numbers are therefore allocated before a session's lock is taken.
 * A thread that busy polls only tries two of the mutexes; see verbs/cq.c.
 */
#ifndef WEFT_RDMA_SESSION_H
#define WEFT_RDMA_SESSION_H

#include <linux/xarray.h>

#include "conn.h"
#include "replay_queue.h"
#include "route.h"

/**
 * struct weft_session_ops - what the session layer calls in the xfer layer
 * @session_priv_size: of its state in each session, which starts out zeroed
 * @conn_priv_size: of its state in each connection, which starts out zeroed
 * @session_init: sets up a new session's state; does not sleep
 * @conn_init: sets up a new connection's state; does not sleep
 * @on_frame: a channel's frame, once and in order; with the rx_lock
 * @try_frame: the same, but does not sleep.  Returns false if it has not taken
 *	the frame, which then goes to @on_frame
 * @on_cts: an error closes the connection, and -EBADMSG ends the session.
 *	Unless it @may_sleep it may return -EWOULDBLOCK, to be called again
 * @on_write_done: errors as for @on_cts; does not sleep
 * @session_failed: ends all its channels; with no lock
 * @release: the queue pair has been destroyed, and no RCU reader can still take
 *	the connection for usable; with no lock
 * @post: adds what it has for the connection to the send queue, while there is
 *	room; with the connection's lock.  Returns false if any is left
 * @written: an RDMA WRITE has left the send queue; with that lock, or just
 *	before @release
 * @reap_writes: follows @written for a write with a cookie; with no lock, and
 *	does not sleep
 * @lease_sent: in place of that, for a lease connection
 * @lease_release: follows @release for such a one.  All below are called with
 *	the session's lock
 * @has_chans: does anybody use the session?
 * @has_transfers: is any rendezvous under way?
 * @resume: users may be within their budgets again; may drop the lock briefly
 * @expire: called about once a second while @has_transfers
 * @conns_changed: a connection has become ready, or a ready one has been lost
 * @break_lanes: the rail that a lane is on may have failed, or been outdone.
 *	With a rail, only for the endpoints that have chosen it
 * @refuse_writes: the path drops long packets, so answer the CTSs that need
 *	them with this status and these distances
 */
struct weft_session_ops {
	size_t session_priv_size;
	size_t conn_priv_size;
	void (*session_init)(struct weft_session *s);
	void (*conn_init)(struct weft_conn *conn);
	void (*on_frame)(struct weft_conn *conn,
			 const struct weft_frame *frame);
	bool (*try_frame)(struct weft_conn *conn,
			  const struct weft_frame *frame);
	int (*on_cts)(struct weft_conn *conn, const struct weft_frame *frame,
		      bool may_sleep);
	int (*on_write_done)(struct weft_conn *conn,
			     const struct weft_frame *frame, struct ib_wc *wc);
	void (*session_failed)(struct weft_session *s);
	void (*release)(struct weft_conn *conn);
	bool (*post)(struct weft_conn *conn);
	void (*written)(struct weft_conn *conn,
			const struct weft_sq_slot *slot);
	void (*reap_writes)(struct weft_conn *conn);
	void (*lease_sent)(struct weft_conn *conn);
	void (*lease_release)(struct weft_conn *conn);
	bool (*has_chans)(struct weft_session *s);
	bool (*has_transfers)(struct weft_session *s);
	void (*resume)(struct weft_session *s);
	void (*expire)(struct weft_session *s);
	void (*conns_changed)(struct weft_session *s);
	void (*break_lanes)(struct weft_session *s,
			    const struct weft_rail *chosen);
	void (*refuse_writes)(struct weft_conn *conn, u8 status, u64 distances);
};

/**
 * struct weft_session - all traffic with one load of another node's module
 * @table_node: in the table, which holds a reference until it has failed
 * @ref: channels and connections hold the others
 * @peer_node: as in an endpoint's address
 * @id: greater than that of every earlier session of this node
 * @creator: the user whose connect() made it, if any
 * @rx_lock: held to deliver a control connection's packet
 * @lock: guards all below, and its channels
 * @peer_id: the peer's @id; 0 until the first connection is ready
 * @error: why it ended
 * @work: dials, pings and probes, and in the end destroys the session
 * @armed: @work is queued, to run at @wake_at
 * @wake_at: in jiffies
 * @heard: the time-out counts from here, in jiffies
 * @announce: the peer needs a new list of this node's rails
 * @conns: its control connections that are not closed; may be read under RCU
 * @data_conns: the same of its data connections
 * @lease_conns: its lease connections that are not closed
 * @speed: of the fastest of those that are usable, in Mb/s
 * @full_speed: the same, without those that were found to drop long packets
 * @replay: its numbered frames
 * @users: struct weft_user, by user id; needs no lock
 * @nr_lookups: LOOKUPs that the peer has yet to answer
 * @routes: @announced, and then those of users
 * @announced: the route that the peer itself has sent
 * @mtu: the search for a path that carries long packets
 * @stalled: a connection was lost while frames were unacknowledged
 * @stalled_seq: the oldest of those frames
 * @stalled_at: when it was first found the oldest at a loss, in jiffies
 * @broken: the rails whose connection has not been replaced yet, as a bit mask
 * @priv: the xfer layer's state
 */
struct weft_session {
	struct hlist_node table_node;
	refcount_t ref;
	u64 peer_node;
	u64 id;
	kuid_t creator;
	struct mutex rx_lock;
	spinlock_t lock; /* guards the fields below */
	u64 peer_id;
	int error;
	struct delayed_work work;
	bool armed;
	unsigned long wake_at;
	unsigned long heard;
	bool announce;
	struct list_head conns;
	struct list_head data_conns;
	struct list_head lease_conns;
	u32 speed;
	u32 full_speed;
	struct weft_replay_queue replay;
	struct xarray users;
	unsigned int nr_lookups;
	struct list_head routes;
	struct weft_route announced;
	struct weft_session_mtu mtu;
	bool stalled;
	u32 stalled_seq;
	unsigned long stalled_at;
	unsigned long broken;
	u8 priv[] __aligned(8);
};

extern const struct weft_session_ops *weft_session_ops;

/* Of the control connections.  Under RCU or the session's lock. */
#define weft_for_each_usable(conn, session)                        \
	list_for_each_entry_rcu(conn, &(session)->conns, node,     \
				lockdep_is_held(&(session)->lock)) \
		if (weft_conn_usable(conn))

static inline struct weft_session *weft_session_get(struct weft_session *s)
{
	refcount_inc(&s->ref);
	return s;
}

int weft_sessions_init(const struct weft_session_ops *ops);
void weft_sessions_exit(void);
struct weft_session *weft_session_open(u64 node, const struct in6_addr *ips,
				       unsigned int count, u16 port);
struct weft_session *weft_session_match(u64 node, u64 peer_id, u64 own_id);
void weft_session_put(struct weft_session *s);
void weft_session_wake(struct weft_session *s, unsigned long at);
void weft_session_fail(struct weft_session *s, int error);
void weft_sessions_each(void (*fn)(struct weft_session *s, void *arg),
			void *arg);

#endif /* WEFT_RDMA_SESSION_H */
