// SPDX-License-Identifier: GPL-2.0
/* A connection's life in rdma_cm: dialed or accepted, and torn down. */
#include <linux/delay.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "../verbs/cq.h"
#include "../verbs/rq.h"
#include "data_conn.h"
#include "handshake.h"
#include "lease_conn.h"
#include "packet.h"
#include "path.h"
#include "probe.h"

#define RESOLVE_MS 2000
#define GID_REMOVAL_MAX (2 * HZ)
#define MAX_HALF_OPEN 128
#define POST_RETRY_MS 2
#define MAX_READS 16

/* With qp.c's ACK_TIMEOUT, seven tries break a silent path after 4 s. */
#define RETRIES 6
#define RNR_FOREVER 7

static DEFINE_SPINLOCK(weft_conns_lock);
static DECLARE_WAIT_QUEUE_HEAD(conn_freed);
static atomic_t half_open;

void weft_conns_close(struct weft_rail *rail)
{
	struct weft_conn *conn;

	spin_lock(&weft_conns_lock);
	list_for_each_entry(conn, &rail->conns, rail_node)
		weft_conn_close(conn, -ENETDOWN);
	spin_unlock(&weft_conns_lock);
}

unsigned int weft_conns_count(struct weft_rail *rail)
{
	struct weft_conn *conn;
	unsigned int count = 0;

	spin_lock(&weft_conns_lock);
	list_for_each_entry(conn, &rail->conns, rail_node)
		count += READ_ONCE(conn->state) == WEFT_CONN_READY &&
			 !weft_conn_is_data(conn);
	spin_unlock(&weft_conns_lock);
	return count;
}

static bool rail_has_conns(struct weft_rail *rail)
{
	bool has;

	spin_lock(&weft_conns_lock);
	has = !list_empty(&rail->conns);
	spin_unlock(&weft_conns_lock);
	return has;
}

void weft_conns_wait(struct weft_rail *rail)
{
	wait_event(conn_freed, !rail_has_conns(rail));
}

void weft_conn_proven(struct weft_conn *conn)
{
	cancel_delayed_work(&conn->deadline);
	if (conn->half_open)
		atomic_dec(&half_open);
	conn->half_open = false;
}

/* Has this end's address been removed, and the device not been told yet? */
static bool conn_has_stale_gid(struct weft_conn *conn)
{
	struct rdma_dev_addr found = { .net = &init_net };
	const struct ib_gid_attr *entry;
	struct sockaddr_storage addr;
	union ib_gid gid;

	if (!rdma_translate_ip(weft_sockaddr(&addr, &conn->ip, 0), &found))
		return false;
	memcpy(&gid, &conn->ip, sizeof(gid));
	entry = rdma_find_gid(conn->rail->dev->ib, &gid,
			      IB_GID_TYPE_ROCE_UDP_ENCAP, NULL);
	if (IS_ERR(entry))
		return false;
	rdma_put_gid_attr(entry);
	return true;
}

/*
 * Soft-RoCE fails any queue pair whose packet the interface refuses, as it does
 * while it takes in a lost carrier or a new qdisc.  If that ended this
 * connection, a disconnect or a redial sent now would fail the port's
 * management queue pair too, for good.  Both changes are made under the RTNL,
 * so wait for that.  A disconnect from an address that has been removed would
 * do the same harm, so also wait until the address has left the GID table:
 * rdma_cm then sends none.
 */
static void conn_wait_for_interface(struct weft_conn *conn)
{
	unsigned long end = jiffies + GID_REMOVAL_MAX;

	if (conn->rail->dev->ib->ops.driver_id != RDMA_DRIVER_RXE)
		return;
	rtnl_lock();
	rtnl_unlock();
	while (conn_has_stale_gid(conn) && time_before(jiffies, end))
		msleep(20);
}

void weft_conn_lock(struct weft_conn *conn) __acquires(&conn->lock)
{
	spin_lock(&conn->lock);
	conn->nr_locks++;
}

/* One doorbell posts all that was added to the send queue under the lock. */
void weft_conn_unlock(struct weft_conn *conn) __releases(&conn->lock)
{
	weft_sq_flush(&conn->qp);
	spin_unlock(&conn->lock);
}

static void conn_put(struct weft_conn *conn)
{
	if (refcount_dec_and_test(&conn->ref))
		kfree(conn);
}

/* A data or lease connection is closing.  Takes @drop, to tell the peer. */
static void conn_leave_control(struct weft_conn *conn,
			       struct weft_tx_frame *drop)
{
	if (conn->state != WEFT_CONN_DIALING &&
	    weft_conn_error(conn) != -ECONNABORTED)
		weft_replay_send(conn->session, drop);
	else
		kfree(drop);
	if (conn->leased)
		weft_lease_conn_down(conn);
	else
		weft_data_conn_down(conn);
	WRITE_ONCE(conn->state, WEFT_CONN_CLOSED);
}

static void conn_leave_session(struct weft_conn *conn)
{
	struct weft_frame frame = { .type = WEFT_FRAME_DROP,
				    .drop.conn = weft_conn_name(conn) };
	struct weft_tx_frame *drop = weft_tx_frame_alloc_nofail(&frame);
	struct weft_session *s = conn->session;

	spin_lock(&s->lock);
	/* Whoever has the lock after this sees the error, and posts nothing. */
	weft_conn_lock(conn);
	weft_conn_unlock(conn);
	if (weft_conn_is_data(conn))
		conn_leave_control(conn, drop);
	else
		weft_path_down(conn, drop);
	spin_unlock(&s->lock);
}

static void conn_close_work(struct work_struct *work)
{
	struct weft_conn *conn = container_of(work, struct weft_conn,
					      qp.close_work);
	struct weft_rdma_cq *cq = READ_ONCE(conn->qp.cq);
	struct weft_session *s;
	unsigned long readers;

	conn_wait_for_interface(conn);
	/* After this cq_work() ignores it, so it cannot join a session. */
	if (cq) {
		mutex_lock(&cq->lock);
		mutex_unlock(&cq->lock);
	}
	s = conn->session;
	if (s)
		conn_leave_session(conn);
	readers = get_state_synchronize_rcu();

	/* After this, conn_queue_dial() sees the error. */
	spin_lock(&weft_conns_lock);
	spin_unlock(&weft_conns_lock);
	cancel_work_sync(&conn->dial_work);
	/* This also tells the peer, if it can be reached. */
	if (conn->id)
		rdma_destroy_id(conn->id);
	cancel_delayed_work_sync(&conn->deadline);
	weft_conn_proven(conn);
	if (conn->probe)
		weft_probe_end(conn);
	weft_qp_destroy(&conn->qp, conn->share);

	weft_sq_release(&conn->qp);
	if (s) {
		cond_synchronize_rcu(readers);
		weft_session_ops->release(conn);
		if (conn->leased)
			weft_session_ops->lease_release(conn);
		cancel_delayed_work_sync(&conn->loan.work);
		cancel_delayed_work_sync(&conn->post_work);
		weft_session_put(s);
	}

	spin_lock(&weft_conns_lock);
	list_del(&conn->rail_node);
	spin_unlock(&weft_conns_lock);
	wake_up_all(&conn_freed);
	if (weft_conn_is_data(conn))
		conn_put(conn->control);
	conn_put(conn);
}

static int conn_reserve_buffers(struct weft_conn *conn)
{
	int err = weft_rq_reserve_first(conn->qp.rq);

	if (!err)
		conn->share = WEFT_CREDITS_FIRST;
	return err;
}

/*
 * Each step of the handshake has the whole time-out.  When many nodes start at
 * once, each may take seconds: rdma_cm repeats a lost message only after 4.3 s.
 */
static void conn_restart_deadline(struct weft_conn *conn)
{
	mod_delayed_work(weft_conn_wq, &conn->deadline, WEFT_HANDSHAKE_TIMEOUT);
}

/* Ask for the connection, or grant it. */
static int conn_connect_or_accept(struct weft_conn *conn)
{
	u8 data[WEFT_REPLY_SIZE];
	struct rdma_conn_param param = {
		.private_data = data,
		.private_data_len = conn->outgoing ? WEFT_CM_DATA_SIZE :
						     WEFT_REPLY_SIZE,
		/*
		 * iWARP may begin with a read, and InfiniBand allows writes
		 * only where it allows reads.
		 */
		.responder_resources = conn->outgoing ? 1 : conn->reads,
		.initiator_depth = conn->outgoing ? conn->reads : 1,
		.retry_count = RETRIES,
		.rnr_retry_count = RNR_FOREVER,
	};
	int err = weft_qp_create(&conn->qp, conn->id, conn->rail->port);

	if (!err && !conn->outgoing)
		err = conn_reserve_buffers(conn);
	if (err)
		return err;
	weft_handshake_write_cm_data(conn, data);
	conn_restart_deadline(conn);
	if (conn->outgoing) {
		err = rdma_connect(conn->id, &param);
	} else {
		rdma_lock_handler(conn->id);
		err = rdma_accept(conn->id, &param);
		rdma_unlock_handler(conn->id);
	}
	/* rdma_cm's errors must not be taken for the handshake's. */
	return err ? -ENOTCONN : 0;
}

static int conn_event(struct rdma_cm_id *id, struct rdma_cm_event *event);

static int conn_resolve(struct weft_conn *conn)
{
	struct sockaddr_storage from, to;
	struct rdma_cm_id *id;

	id = rdma_create_id(&init_net, conn_event, conn, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;
	return rdma_resolve_addr(id, weft_sockaddr(&from, &conn->ip, 0),
				 weft_sockaddr(&to, &conn->peer_ip,
					       conn->peer_port),
				 RESOLVE_MS);
}

/*
 * Making a queue pair waits for the firmware, and siw's connect for TCP.  In a
 * handler either would hold up other connections.
 */
static void conn_dial_work(struct work_struct *work)
{
	struct weft_conn *conn = container_of(work, struct weft_conn,
					      dial_work);
	int err = conn->id ? conn_connect_or_accept(conn) : conn_resolve(conn);

	if (err)
		weft_conn_close(conn, err);
}

static void conn_deadline_work(struct work_struct *work)
{
	weft_conn_close(container_of(work, struct weft_conn, deadline.work),
			-ETIMEDOUT);
}

static void conn_post_work(struct work_struct *work)
{
	struct weft_conn *conn = container_of(work, struct weft_conn,
					      post_work.work);

	weft_conn_kick(conn);
}

/* Under any lock, until the session layer's call of release() returns. */
void weft_conn_post_soon(struct weft_conn *conn)
{
	mod_delayed_work(weft_handover_wq, &conn->post_work, 0);
}

/* The same, when memory has run out for now. */
void weft_conn_post_later(struct weft_conn *conn)
{
	queue_delayed_work(weft_handover_wq, &conn->post_work,
			   msecs_to_jiffies(POST_RETRY_MS));
}

static struct weft_conn *conn_alloc(struct weft_rail *rail, gfp_t gfp)
{
	struct weft_conn *conn =
		kzalloc(sizeof(*conn) + weft_session_ops->conn_priv_size, gfp);

	if (!conn)
		return NULL;
	conn->rail = rail;
	conn->qp.dev = rail->dev;
	conn->control = conn;
	conn->reads = 1;
	refcount_set(&conn->ref, 1);
	spin_lock_init(&conn->lock);
	weft_credit_init(conn);
	conn->data_dial_at = jiffies;
	conn->made_at = ktime_get_ns();
	INIT_WORK(&conn->dial_work, conn_dial_work);
	INIT_WORK(&conn->qp.close_work, conn_close_work);
	INIT_DELAYED_WORK(&conn->deadline, conn_deadline_work);
	INIT_DELAYED_WORK(&conn->post_work, conn_post_work);
	weft_session_ops->conn_init(conn);
	return conn;
}

/* Put it on its rail's list.  From then on, anybody may close it. */
static void conn_start(struct weft_conn *conn)
{
	spin_lock(&weft_conns_lock);
	list_add(&conn->rail_node, &conn->rail->conns);
	queue_delayed_work(weft_conn_wq, &conn->deadline,
			   WEFT_HANDSHAKE_TIMEOUT);
	queue_work(weft_conn_wq, &conn->dial_work);
	spin_unlock(&weft_conns_lock);
}

static void conn_queue_dial(struct weft_conn *conn)
{
	spin_lock(&weft_conns_lock);
	if (!weft_conn_error(conn))
		queue_work(weft_conn_wq, &conn->dial_work);
	spin_unlock(&weft_conns_lock);
}

static int conn_handle_event(struct weft_conn *conn,
			     struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		conn_restart_deadline(conn);
		weft_qos_set_class(conn->id, conn->qos);
		return rdma_resolve_route(conn->id, RESOLVE_MS);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		weft_qos_set_level(conn->id, conn->qos);
		conn_queue_dial(conn);
		return 0;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (!conn->outgoing)
			return 0;
		conn_restart_deadline(conn);
		return conn_reserve_buffers(conn) ?:
			       weft_handshake_send_hello(conn,
							 &event->param.conn);
	case RDMA_CM_EVENT_REJECTED:
		return weft_handshake_on_reject(conn, event);
	case RDMA_CM_EVENT_TIMEWAIT_EXIT:
		return 0;
	default:
		pr_debug("%pI6c: %s\n", &conn->peer_ip,
			 rdma_event_msg(event->event));
		return -ENOTCONN;
	}
}

static int conn_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct weft_conn *conn = id->context;
	int err = weft_conn_error(conn) ?: conn_handle_event(conn, event);

	if (err)
		weft_conn_close(conn, err);
	return 0;
}

static struct weft_conn *conn_alloc_outgoing(struct weft_rail *rail,
					     const struct weft_target *target)
{
	struct weft_conn *conn = conn_alloc(rail, GFP_ATOMIC | __GFP_NOWARN);

	lockdep_assert_held(&weft_rails_lock);
	if (!conn)
		return NULL;
	conn->outgoing = true;
	conn->state = WEFT_CONN_DIALING;
	conn->ip = rail->ip;
	conn->qos = rail->qos;
	conn->peer_ip = target->ip;
	conn->peer_port = target->port;
	return conn;
}

void weft_conn_dial(struct weft_session *s, struct weft_rail *rail,
		    const struct weft_target *target)
{
	struct weft_conn *conn = conn_alloc_outgoing(rail, target);

	lockdep_assert_held(&s->lock);
	/* The rail dials again after its pause. */
	if (!conn)
		return;
	conn->session = weft_session_get(s);
	list_add_tail_rcu(&conn->node, &s->conns);
	conn_start(conn);
}

void weft_conn_dial_data(struct weft_conn *control,
			 const struct weft_target *target)
{
	struct weft_conn *conn = conn_alloc_outgoing(control->rail, target);

	if (!conn)
		return;
	conn->session = weft_session_get(control->session);
	weft_data_conn_add(conn, control);
	conn_start(conn);
}

static u8 conn_limit_reads(int wanted, int device_max)
{
	return clamp(min(wanted, device_max), 1, MAX_READS);
}

struct weft_conn *weft_conn_dial_lease(struct weft_conn *control,
				       const struct weft_target *target)
{
	struct weft_conn *conn = conn_alloc_outgoing(control->rail, target);

	if (!conn)
		return NULL;
	conn->reads = conn_limit_reads(
		MAX_READS, conn->rail->dev->ib->attrs.max_qp_init_rd_atom);
	conn->session = weft_session_get(control->session);
	weft_lease_conn_add(conn, control);
	conn_start(conn);
	return conn;
}

/* Takes a reference to @probe over, unless it fails for want of memory. */
bool weft_conn_dial_probe(struct weft_probe *probe, struct weft_rail *rail,
			  const struct weft_target *target)
{
	struct weft_conn *conn = conn_alloc_outgoing(rail, target);

	if (!conn)
		return false;
	conn->probe = probe;
	conn_start(conn);
	return true;
}

/* If this returns an error, rdma_cm destroys the new id. */
int weft_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct weft_cm_data cm_data;
	struct weft_conn *conn = NULL;

	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST)
		return 0;
	if (!weft_handshake_check_request(&cm_data, id, &event->param.conn))
		return -EPROTO;
	if (atomic_inc_return(&half_open) <= MAX_HALF_OPEN)
		conn = conn_alloc(id->context, GFP_KERNEL);
	if (!conn) {
		atomic_dec(&half_open);
		weft_handshake_reject(id, WEFT_ST_BUSY);
		return -EBUSY;
	}
	conn->half_open = true;
	conn->state = WEFT_CONN_ACCEPTED;
	/* InfiniBand and iWARP differ on which is the dialer's depth. */
	conn->reads =
		conn_limit_reads(max(event->param.conn.responder_resources,
				     event->param.conn.initiator_depth),
				 id->device->attrs.max_qp_rd_atom);
	conn->cm_data[WEFT_DIALER] = cm_data;
	weft_sockaddr_ip(&id->route.addr.src_addr, &conn->ip);
	weft_sockaddr_ip(&id->route.addr.dst_addr, &conn->peer_ip);
	conn->id = id;
	id->context = conn;
	id->event_handler = conn_event;
	conn_start(conn);
	return 0;
}
