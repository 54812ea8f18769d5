/* SPDX-License-Identifier: GPL-2.0 */
/* Connections: a session's queue pair on one rail. */
#ifndef WEFT_RDMA_CONN_H
#define WEFT_RDMA_CONN_H

#include "../verbs/qp.h"
#include "../verbs/rail.h"
#include "credit.h"
#include "mtu.h"
#include "wire.h"

#define WEFT_HANDSHAKE_TIMEOUT (5 * HZ)

struct weft_target;

/*
 * A connection only ever moves down this list.  An outgoing one starts as
 * DIALING and an incoming one as ACCEPTED.
 */
enum weft_conn_state {
	WEFT_CONN_DIALING, /* waits for rdma_cm */
	WEFT_CONN_ACCEPTED, /* waits for HELLO */
	WEFT_CONN_PROVING, /* has sent HELLO, and waits for WELCOME */
	WEFT_CONN_READY,
	WEFT_CONN_REFUSED, /* has said why, and waits for the peer to hang up */
	WEFT_CONN_CLOSED, /* has left its session, and is being torn down */
};

enum {
	WEFT_DIALER,
	WEFT_LISTENER
};

/* Bits in a connection's flags. */
enum {
	WEFT_CONN_DUE, /* send a packet even if there is no frame for it */
	WEFT_CONN_PING, /* ask for an answer in the next packet */
	WEFT_CONN_BLOCKED, /* something waits for a credit or a completion */
	WEFT_CONN_TOO_LONG, /* a write waits for a probe of the path */
	WEFT_CONN_WANTS_DATA, /* the session's work is to dial a data one */
};

/**
 * struct weft_conn - a connection to another node
 * @ref: keeps only this structure: its own, and those of its data connections
 * @control: itself, or the control connection beside this data connection
 * @leased: it is a lease connection, which otherwise counts as a data one
 * @lease_owner: the xfer layer's for such a one; set under the session's lock
 * @nr_leased: its lease connections
 * @reads: RDMA READs that its dialer may have in flight
 * @rail: this end
 * @rail_node: in the rail's list
 * @session: set once and held: from the start if outgoing, else at HELLO
 * @probe: in place of @session, if it is a probe's; held
 * @node: in one of the session's lists, until it is closed
 * @id: rdma_cm's
 * @dial_work: accepts it; or resolves the peer's address, and later connects
 * @deadline: closes it if a step of the handshake takes too long
 * @post_work: posts what had to wait for something that brings no completion
 * @state: enum weft_conn_state
 * @outgoing: this side dialed
 * @half_open: it counts against the limit on unproven connections
 * @wrong_key: the listener's proof was wrong
 * @ip: this end's address
 * @peer_ip: the other end's address
 * @peer_port: where the other end listens, if outgoing
 * @peer_rail: the other end's index among its node's rails
 * @qos: its rail's when it dialed, if outgoing
 * @speed: of its slower end, in Mb/s; if unknown, that of the session's fastest
 * @standby: it carries no traffic, since a much faster one works
 * @takes_lanes: it could carry lanes when the session last ranked its rails
 * @cm_data: the dialer's and the listener's
 * @made_at: in ns
 * @ready_at: in ns
 * @nr_data: its data connections, by which side dialed them
 * @data_dial_at: no other is dialed before this, in jiffies
 * @data_failures: dials of those that have failed in a row
 * @lock: guards the send queue, @loan, and the xfer layer's lists
 * @nr_locks: how often @lock has been taken
 * @flags: WEFT_CONN_DUE and the following
 * @credits: packets that it may send; only spent under @lock
 * @share: packets that the peer may have in flight; changed only as a
 *	packet is received
 * @owed: credits to give the peer
 * @keep_credit: that of the packet that is being received is not owed
 * @loan: of credits, from the peer
 * @waiting: it has pinged, at @waiting_since, and heard nothing since
 * @waiting_since: in jiffies
 * @heard: when its last packet came, in jiffies
 * @mtu: how long its packets may be
 * @qp: its queue pair
 * @priv: the xfer layer's state
 *
 * The rest of what changes is under the session's lock; with no session, only
 * cq_work() touches it.  conn_close_work() waits for the completion queue's
 * pollers, for rdma_cm and for the RCU readers that found it usable, and takes
 * it off every list.
 */
struct weft_conn {
	refcount_t ref;
	struct weft_conn *control;
	bool leased;
	void *lease_owner;
	unsigned int nr_leased;
	u8 reads;
	struct weft_rail *rail;
	struct list_head rail_node;
	struct weft_session *session;
	struct weft_probe *probe;
	struct list_head node;
	struct rdma_cm_id *id;
	struct work_struct dial_work;
	struct delayed_work deadline;
	struct delayed_work post_work;
	enum weft_conn_state state;
	bool outgoing;
	bool half_open;
	bool wrong_key;
	struct in6_addr ip;
	struct in6_addr peer_ip;
	u16 peer_port;
	u8 peer_rail;
	struct weft_qos qos;
	u32 speed;
	bool standby;
	bool takes_lanes;
	struct weft_cm_data cm_data[2];
	u64 made_at;
	u64 ready_at;
	u8 nr_data[2];
	unsigned long data_dial_at;
	u8 data_failures;
	spinlock_t lock; /* see above */
	unsigned long nr_locks;
	unsigned long flags;
	atomic_t credits;
	u16 share;
	atomic_t owed;
	bool keep_credit;
	struct weft_conn_loan loan;
	bool waiting;
	unsigned long waiting_since;
	unsigned long heard;
	struct weft_conn_mtu mtu;
	struct weft_qp qp;
	u8 priv[] __aligned(8);
};

static inline struct weft_conn *to_conn(struct weft_qp *qp)
{
	return container_of(qp, struct weft_conn, qp);
}

/* From any context, any number of times. */
static inline void weft_conn_close(struct weft_conn *conn, int error)
{
	weft_qp_close(&conn->qp, error);
}

static inline int weft_conn_error(const struct weft_conn *conn)
{
	return READ_ONCE(conn->qp.error);
}

static inline bool weft_conn_usable(const struct weft_conn *conn)
{
	/* Pairs with the release in handshake_complete(). */
	return smp_load_acquire(&conn->state) == WEFT_CONN_READY &&
	       !weft_conn_error(conn);
}

static inline bool weft_conn_is_data(const struct weft_conn *conn)
{
	return conn->control != conn;
}

void weft_conn_dial(struct weft_session *s, struct weft_rail *rail,
		    const struct weft_target *target);
void weft_conn_dial_data(struct weft_conn *control,
			 const struct weft_target *target);
struct weft_conn *weft_conn_dial_lease(struct weft_conn *control,
				       const struct weft_target *target);
bool weft_conn_dial_probe(struct weft_probe *probe, struct weft_rail *rail,
			  const struct weft_target *target);
int weft_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void weft_conn_lock(struct weft_conn *conn) __acquires(&conn->lock);
void weft_conn_unlock(struct weft_conn *conn) __releases(&conn->lock);
void weft_conn_post_soon(struct weft_conn *conn);
void weft_conn_post_later(struct weft_conn *conn);
void weft_conn_proven(struct weft_conn *conn);
void weft_conns_close(struct weft_rail *rail);
void weft_conns_wait(struct weft_rail *rail);
unsigned int weft_conns_count(struct weft_rail *rail);

#endif /* WEFT_RDMA_CONN_H */
