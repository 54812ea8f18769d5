/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sessions, and the connections that carry them.
 *
 * Locks are taken in this order, and the core is called with none below a
 * session's rx_lock, unless the call does not sleep:
 *
 *	the RTNL, with none of those below
 *	weft_rails_lock
 *	the lock of dma-buf attachments, with none of those below
 *	a device's qp_lock
 *	a completion queue's lock
 *	a session's rx_lock
 *	a receive queue's lock, with none of those below
 *	the table of sessions
 *	a session's lock
 *	weft_rails_read_lock
 *	weft_conns_lock
 *
 * A job's thread may be throttled or starved wherever it can sleep, so the
 * locks that it shares with other jobs' traffic are spinlocks: the last four.
 * Frames and numbers are therefore allocated before a session's lock is taken.
 */
#ifndef WEFT_SESSION_H
#define WEFT_SESSION_H

#include <linux/xarray.h>

#include "../../core/channel.h"
#include "../verbs/device.h"

#define WEFT_SQ_DEPTH 128
/* When a queue pair breaks, all its requests complete. */
#define WEFT_CONN_COMPLETIONS (WEFT_SQ_DEPTH + WEFT_CREDITS_MAX + 1)
#define WEFT_SLOT_SIZE 128

#define WEFT_HANDSHAKE_TIMEOUT (5 * HZ)

struct weft_send_frag;
struct weft_probe;

/**
 * struct weft_sq_slot - what a posted request holds until it completes
 * @packet: a packet too long for the slot's own bytes
 * @dma: of @packet
 * @len: of @packet
 * @written: bytes, if it is an RDMA WRITE
 * @posted_at: of such a write, in jiffies
 * @frag: the source memory that it is the last to read
 */
struct weft_sq_slot {
	void *packet;
	u64 dma;
	u32 len;
	u32 written;
	unsigned long posted_at;
	struct weft_send_frag *frag;
};

/**
 * struct weft_sq - a connection's send queue
 * @head: requests posted
 * @tail: requests known to be complete
 * @signalled: @head after the last request that asked for a completion
 * @bytes: WEFT_SLOT_SIZE for each slot, mapped for good
 * @dma: of @bytes
 * @spare: for a long packet when no memory is to be had without sleeping
 * @spare_busy: a request holds it
 * @sge: to build a request in
 * @slots: by position
 */
struct weft_sq {
	u32 head;
	u32 tail;
	u32 signalled;
	u8 *bytes;
	u64 dma;
	u8 *spare;
	bool spare_busy;
	struct ib_sge sge[WEFT_MAX_SGE];
	struct weft_sq_slot slots[WEFT_SQ_DEPTH];
};

/**
 * struct weft_conn_recv - the windows that a connection fills on this side
 * @keys: every struct weft_mr that it has needed, by id
 * @free_keys: those that are not in use
 * @key_work: adds one when a landing finds none free
 * @unsent: landings that the peer has not been told of
 * @bytes: in all its landings
 * @rate: at which they fill, in bytes a millisecond; 0 if not known
 * @since: when the oldest could start to fill, or the last was full; in ns
 */
struct weft_conn_recv {
	struct xarray keys;
	struct list_head free_keys;
	struct work_struct key_work;
	struct list_head unsent;
	u64 bytes;
	u32 rate;
	u64 since;
};

/**
 * struct weft_conn_send - the windows that a connection fills at the peer
 * @reqs: all that have not been answered
 * @nr_reqs: how many
 * @unposted: pieces and answers to post, in order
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

/**
 * struct weft_conn_mtu - what is known of the packets that a path carries
 * @packet_max: the longest that the connection may send
 * @probe: the one under way, or NULL; held
 * @probed: one has ended
 * @lost: the last one's packet did not arrive
 * @failures: how many did not, up to the number that settles it
 */
struct weft_conn_mtu {
	u32 packet_max;
	struct weft_probe *probe;
	bool probed;
	bool lost;
	u8 failures;
};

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

/**
 * struct weft_conn - a queue pair to another node
 * @rail: this end
 * @rail_node: in the rail's list
 * @session: set once and held: from the start if outgoing, else at HELLO
 * @probe: in place of @session, if it is a probe's; held
 * @node: in the session's list, until it is closed
 * @id: rdma_cm's
 * @qp: the queue pair
 * @cq: its completion queue
 * @srq: its receive queue
 * @error: why it is closing; set once, with no lock
 * @dial_work: looks for a route, and once there is one asks for the connection
 * @close_work: tears it down and frees it
 * @deadline: closes it if the handshake takes too long
 * @state: enum weft_conn_state
 * @outgoing: this side dialed
 * @half_open: it counts against the limit on unproven connections
 * @wrong_key: the listener's proof was wrong
 * @ip: this end's address
 * @peer_ip: the other end's
 * @peer_port: where the other end listens, if outgoing
 * @peer_rail: the other end's index among its node's rails
 * @cm_data: the dialer's and the listener's
 * @made_at: in ns
 * @ready_at: in ns
 * @credits: packets that it may send
 * @share: packets that the peer may have in flight; changed by its poller only
 * @owed: credits to give the peer
 * @due: send a packet even if there is no frame for it
 * @ping: ask for an answer in the next packet
 * @waiting: it has asked, at @waiting_since, and heard nothing since
 * @waiting_since: in jiffies
 * @heard: when its last packet came, in jiffies
 * @mtu: see there
 * @recv: see there
 * @send: see there
 * @sq: see there
 *
 * What changes is under the session's lock; with no session, only the poller
 * touches it.  There are no references: @close_work first waits for the poller
 * and for rdma_cm, and takes it off every list.
 */
struct weft_conn {
	struct weft_rail *rail;
	struct list_head rail_node;
	struct weft_session *session;
	struct weft_probe *probe;
	struct list_head node;
	struct rdma_cm_id *id;
	struct ib_qp *qp;
	struct weft_rdma_cq *cq;
	struct weft_srq *srq;
	int error;
	struct work_struct dial_work;
	struct work_struct close_work;
	struct delayed_work deadline;
	enum weft_conn_state state;
	bool outgoing;
	bool half_open;
	bool wrong_key;
	struct in6_addr ip;
	struct in6_addr peer_ip;
	u16 peer_port;
	u8 peer_rail;
	struct weft_cm_data cm_data[2];
	u64 made_at;
	u64 ready_at;
	u16 credits;
	u16 share;
	u16 owed;
	bool due;
	bool ping;
	bool waiting;
	unsigned long waiting_since;
	unsigned long heard;
	struct weft_conn_mtu mtu;
	struct weft_conn_recv recv;
	struct weft_conn_send send;
	struct weft_sq sq;
};

enum {
	WEFT_DIALER,
	WEFT_LISTENER
};

/**
 * struct weft_replay_queue - the frames that outlive connections
 * @turns: users that have frames waiting for a number, the next one first
 * @refusals: answers to the peer's OPENs that wait for a number
 * @next_ticket: orders the frames that wait for a number
 * @holding: some user has frames held back
 * @unacked: numbered frames that the peer has not acknowledged
 * @unsent: the first of them that @conn has not sent, or NULL
 * @conn: the one connection that sends them, or NULL
 * @next_seq: the next number
 * @expected: the next to arrive; changed under rx_lock, read with no lock
 * @acked: @expected, as the peer was last told
 */
struct weft_replay_queue {
	struct list_head turns;
	struct list_head refusals;
	u32 next_ticket;
	bool holding;
	struct list_head unacked;
	struct weft_tx_frame *unsent;
	struct weft_conn *conn;
	u32 next_seq;
	u32 expected;
	u32 acked;
};

/* An encoded frame of the stream.  Until it has a number, @seq is a ticket. */
struct weft_tx_frame {
	struct list_head node;
	u32 seq;
	u32 len;
	u8 bytes[];
};

#define WEFT_HELD_BITS 1024

/**
 * struct weft_user - one user's share of a session, for as long as that lasts
 * @session: not held
 * @node: in the stream's turns, while it has @frames
 * @frames: of all its channels, that wait for a number
 * @held: older ones, that are too long for the connection or follow such a one
 * @held_chans: the channels with frames in @held, by their number's low bits
 * @bytes: of memory that its frames and its closed channels hold
 * @nr_internal_ops: small accesses that its channels have yet to serve
 * @full: @bytes has reached the budget, and not yet fallen to half
 * @drains: how often it has stopped being @full
 * @wait: for the next time
 */
struct weft_user {
	struct weft_session *session;
	struct list_head node;
	struct list_head frames;
	struct list_head held;
	DECLARE_BITMAP(held_chans, WEFT_HELD_BITS);
	size_t bytes;
	unsigned int nr_internal_ops;
	bool full;
	unsigned int drains;
	wait_queue_head_t wait;
};

/* An address of the peer, and the error that it gave for good, if any. */
struct weft_target {
	struct in6_addr ip;
	u16 port;
	int final_error;
};

/* When one of this node's rails may dial next, after @failures in a row. */
struct weft_redial {
	unsigned long at;
	unsigned int failures;
};

/**
 * struct weft_route - where the peer, or one user, says that the peer is
 * @node: in the session's list
 * @user: who says so; not valid for the peer itself
 * @count: of @targets
 * @targets: where to dial
 * @redial: by rail
 */
struct weft_route {
	struct list_head node;
	kuid_t user;
	unsigned int count;
	struct weft_target targets[WEFT_MAX_RAILS];
	struct weft_redial redial[WEFT_MAX_RAILS];
};

/**
 * struct weft_session_mtu - the search for a path that carries long packets
 * @rails_used: those that have had a connection, as a bit mask
 * @waiting: something is too long for its connection
 * @blocked: it has said so since the last retry
 * @avoided: windows have been turned away from a rail since it was last probed
 * @changed: a connection has come or gone
 * @probe_len: of the last probes
 * @waiting_since: in jiffies
 * @next_probe: none starts before this, in jiffies
 */
struct weft_session_mtu {
	unsigned long rails_used;
	bool waiting;
	bool blocked;
	bool avoided;
	bool changed;
	u32 probe_len;
	unsigned long waiting_since;
	unsigned long next_probe;
};

/**
 * struct weft_session - all traffic with one load of another node's module
 * @table_node: in the table, which holds a reference until it has failed
 * @ref: channels and connections hold the others
 * @peer_node: as in an address
 * @id: greater than that of every earlier session of this node
 * @creator: the user whose connect() made it, if any
 * @rx_lock: held to deliver a packet
 * @lock: protects all below, and its connections, channels and flows
 * @peer_id: the peer's @id; 0 until the first connection is ready
 * @error: why it ended
 * @work: dials, watches over connections, and in the end buries the session
 * @armed: @work is queued, to run at @wake_at
 * @wake_at: in jiffies
 * @heard: the time-out counts from here, in jiffies
 * @announce: the peer needs a new list of this node's rails
 * @conns: those that are not closed
 * @replay: see there
 * @chans: its channels, by this side's number; holds references
 * @next_chan: numbers are not used again soon
 * @peer_chans: those that the peer has named, by its number
 * @closed: shut channels whose OPEN is unanswered, by number
 * @crossable: those of them that the peer has not named, by endpoint ids
 * @users: struct weft_user, by user id; needs no lock
 * @rndv_queues: of the channels with transfers under way
 * @routes: @announced, and then those of users
 * @announced: the peer's own route
 * @mtu: see there
 * @stalled: a connection was lost, at @stalled_at, with @stalled_seq the oldest
 *	frame unacknowledged
 * @stalled_seq: see @stalled
 * @stalled_at: in jiffies
 * @broken: the rails whose connection has not been replaced yet
 */
struct weft_session {
	struct hlist_node table_node;
	refcount_t ref;
	u64 peer_node;
	u64 id;
	kuid_t creator;
	struct mutex rx_lock;
	spinlock_t lock; /* see above */
	u64 peer_id;
	int error;
	struct delayed_work work;
	bool armed;
	unsigned long wake_at;
	unsigned long heard;
	bool announce;
	struct list_head conns;
	struct weft_replay_queue replay;
	struct xarray chans;
	u32 next_chan;
	struct xarray peer_chans;
	struct rb_root closed;
	struct rb_root crossable;
	struct xarray users;
	struct list_head rndv_queues;
	struct list_head routes;
	struct weft_route announced;
	struct weft_session_mtu mtu;
	bool stalled;
	u32 stalled_seq;
	unsigned long stalled_at;
	unsigned long broken;
};

static inline int weft_conn_error(const struct weft_conn *conn)
{
	return READ_ONCE(conn->error);
}

static inline bool weft_conn_usable(const struct weft_conn *conn)
{
	return conn->state == WEFT_CONN_READY && !weft_conn_error(conn);
}

#define weft_for_each_usable(conn, session)                \
	list_for_each_entry(conn, &(session)->conns, node) \
		if (weft_conn_usable(conn))

static inline u32 weft_sq_used(const struct weft_conn *conn)
{
	return conn->sq.head - conn->sq.tail;
}

/* Are there frames that the stream's connection has yet to send? */
static inline bool
weft_replay_has_unsent(const struct weft_replay_queue *replay)
{
	return replay->unsent || !list_empty(&replay->turns) ||
	       !list_empty(&replay->refusals);
}

/* Has the peer acknowledged all that was queued? */
static inline bool weft_replay_is_idle(const struct weft_replay_queue *replay)
{
	return list_empty(&replay->unacked) && !replay->holding &&
	       !weft_replay_has_unsent(replay);
}

static inline struct weft_session *weft_session_get(struct weft_session *s)
{
	refcount_inc(&s->ref);
	return s;
}

/* conn.c */
void weft_conn_dial(struct weft_session *s, struct weft_rail *rail,
		    const struct weft_target *target);
bool weft_conn_dial_probe(struct weft_probe *probe, struct weft_rail *rail,
			  const struct weft_target *target);
int weft_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event);
void weft_conn_proven(struct weft_conn *conn);
void weft_conn_close(struct weft_conn *conn, int error);
void weft_conns_close(struct weft_rail *rail);
void weft_conns_wait(struct weft_rail *rail);
unsigned int weft_conns_count(struct weft_rail *rail);

/* handshake.c */
#define WEFT_REPLY_SIZE (WEFT_CM_DATA_SIZE + WEFT_PROOF_SIZE)
void weft_handshake_write_cm_data(struct weft_conn *conn, u8 *data);
bool weft_handshake_check_request(struct weft_cm_data *cm_data,
				  struct rdma_cm_id *id,
				  const struct rdma_conn_param *param);
void weft_handshake_reject(struct rdma_cm_id *id, enum weft_status status);
int weft_handshake_on_reject(struct weft_conn *conn,
			     struct rdma_cm_event *event);
int weft_handshake_send_hello(struct weft_conn *conn,
			      const struct rdma_conn_param *reply);
int weft_handshake_on_frame(struct weft_conn *conn,
			    const struct weft_frame *frame);
u64 weft_conn_name(const struct weft_conn *conn);

/* send.c; all with the session's lock, but for weft_sq_complete() */
int weft_sq_init(struct weft_conn *conn);
void weft_sq_release(struct weft_conn *conn);
void weft_sq_complete(struct weft_conn *conn, u64 wr_id);
void weft_qp_post(struct weft_conn *conn, struct ib_send_wr *wr,
		  struct weft_send_frag *frag);
bool weft_packet_can_send(const struct weft_conn *conn);
void weft_packet_send(struct weft_conn *conn, const struct weft_frame *frame,
		      const u32 *invalidate);
void weft_packet_send_padded(struct weft_conn *conn,
			     const struct weft_frame *frames,
			     unsigned int count, u32 len);
void weft_conn_post(struct weft_conn *conn);

/* receive.c */
void weft_packet_receive(struct weft_conn *conn, struct ib_wc *wc,
			 const u8 *data);
void weft_packet_reposted(struct weft_conn *conn);

/* stream.c; all with the session's lock, but for the first two */
struct weft_tx_frame *weft_tx_frame_alloc(const struct weft_frame *frame,
					  gfp_t gfp);
struct weft_tx_frame *
weft_tx_frame_alloc_nofail(const struct weft_frame *frame);
void weft_replay_add(struct weft_replay_queue *replay,
		     struct weft_tx_frame *queued);
void weft_replay_push(struct weft_session *s);
void weft_replay_send(struct weft_session *s, struct weft_tx_frame *queued);
int weft_replay_ack(struct weft_replay_queue *replay, u32 ack);
void weft_replay_choose_conn(struct weft_session *s);

/* user.c; the first five without the session's lock, the rest with it */
extern u32 weft_user_budget;
struct weft_user *weft_user_find(struct weft_session *s, kuid_t uid);
struct weft_user *weft_user_get(struct weft_session *s, kuid_t uid);
int weft_user_wait(struct weft_user *user, struct weft_channel *chan);
void weft_users_fail(struct weft_session *s);
void weft_users_free(struct weft_session *s);
void weft_user_charge(struct weft_user *user, long bytes);
void weft_user_queue(struct weft_user *user, struct weft_tx_frame *queued);
void weft_users_queue_refusal(struct weft_session *s,
			      struct weft_tx_frame *queued);
struct weft_tx_frame *weft_users_peek(struct weft_session *s);
void weft_users_take(struct weft_replay_queue *replay,
		     struct weft_tx_frame *queued);

/* hold.c; all with the session's lock */
bool user_hold_frame(struct weft_session *s, struct weft_user *user,
		     struct weft_tx_frame *queued);
void weft_users_unhold(struct weft_session *s);
u32 weft_users_shortest_frame(struct weft_session *s, u32 fits);
void weft_users_fail_long_frames(struct weft_session *s, u32 len);

/* mtu.c; all with the session's lock */
void weft_mtu_up(struct weft_conn *conn);
void weft_mtu_down(struct weft_conn *conn);
void weft_mtu_wait(struct weft_session *s);
u64 weft_mtu_distances(struct weft_session *s);
void weft_mtu_run(struct weft_session *s);

/* session.c */
struct weft_session *weft_session_open(u64 node, const struct in6_addr *ips,
				       unsigned int count, u16 port);
struct weft_session *weft_session_match(u64 node, u64 peer_id, u64 own_id);
void weft_session_put(struct weft_session *s);
void weft_session_wake(struct weft_session *s, unsigned long at);
void weft_session_fail(struct weft_session *s, int error);
void weft_sessions_each(void (*fn)(struct weft_session *s, void *arg),
			void *arg);
void weft_sessions_rails_changed(void);
void weft_sessions_linger(void);
void weft_sessions_exit(void);

/* route.c; all with the session's lock, but for the first two */
struct weft_route *weft_route_alloc(const struct in6_addr *ips,
				    unsigned int count, u16 port);
const struct weft_target *weft_route_choose(const struct weft_route *route,
					    struct weft_rail *rail);
void weft_route_add(struct weft_session *s, struct weft_route *route);
void weft_route_announced(struct weft_session *s,
			  const struct weft_frame *frame);
void weft_routes_init(struct weft_session *s, unsigned long dial_at);
void weft_routes_forget_users(struct weft_session *s);
void weft_routes_retry(struct weft_session *s);
bool weft_routes_dial(struct weft_session *s);
int weft_routes_error(struct weft_session *s, int otherwise);
void weft_routes_redial(struct weft_session *s, struct weft_rail *rail,
			unsigned long pause);
void weft_routes_dial_failed(struct weft_conn *conn);

/* path.c; all with the session's lock */
void weft_path_dial(struct weft_session *s);
void weft_path_up(struct weft_conn *conn);
void weft_path_down(struct weft_conn *conn, struct weft_tx_frame *drop);
void weft_path_drop(struct weft_session *s, u64 name);
int weft_path_for_lane(struct weft_session *s, u8 *ip);

/* watch.c; all with the session's lock, but for the first */
unsigned long weft_session_timeout(void);
void weft_keepalive_conn_lost(struct weft_conn *conn);
void weft_keepalive_run(struct weft_session *s);
void weft_keepalive_soon(struct weft_session *s);

/* debugfs.c */
void weft_debugfs_init(void);
void weft_debugfs_exit(void);

#endif /* WEFT_SESSION_H */
