// SPDX-License-Identifier: GPL-2.0
/*
 * The table of sessions.  A session is made by the first connect() to a node or
 * the first HELLO from it.  It lasts until the node has been silent for the
 * time-out, or turns out to have restarted or to have given up its own end.
 */
#include <linux/cred.h>
#include <linux/delay.h>
#include <linux/hashtable.h>
#include <linux/slab.h>

#include "data_conn.h"
#include "handshake.h"
#include "keepalive.h"
#include "packet.h"
#include "path.h"
#include "receive.h"
#include "user.h"

/* Sessions that one user may have waiting for their first answer. */
#define MAX_UNANSWERED 4096
#define LINGER (3 * HZ)

const struct weft_session_ops *weft_session_ops __read_mostly;

static DEFINE_SPINLOCK(table_lock);
static DEFINE_HASHTABLE(table, 10);
static DECLARE_WAIT_QUEUE_HEAD(session_destroyed);
static unsigned int nr_sessions;
static u64 last_id;

/* Does not sleep. */
void weft_session_put(struct weft_session *s)
{
	if (!refcount_dec_and_test(&s->ref))
		return;
	weft_users_free(s);
	kfree(s);
}

/* Have the session's work run no later than @at. */
void weft_session_wake(struct weft_session *s, unsigned long at)
{
	lockdep_assert_held(&s->lock);
	if (s->error || (s->armed && time_after_eq(at, s->wake_at)))
		return;
	s->armed = true;
	s->wake_at = at;
	mod_delayed_work(weft_conn_wq, &s->work, max_t(long, at - jiffies, 0));
}

void weft_session_fail(struct weft_session *s, int error)
{
	lockdep_assert_held(&s->lock);
	if (s->error)
		return;
	WRITE_ONCE(s->error, error);
	mod_delayed_work(weft_conn_wq, &s->work, 0);
}

static void session_destroy(struct weft_session *s)
{
	struct weft_conn *conn;

	/* Nothing queues the work after the error is set. */
	cancel_delayed_work(&s->work);
	/* No packet is delivered after this, so cq_work() never has to wait. */
	mutex_lock(&s->rx_lock);
	mutex_unlock(&s->rx_lock);
	weft_session_ops->session_failed(s);
	weft_users_fail(s);

	spin_lock(&s->lock);
	list_for_each_entry(conn, &s->conns, node)
		weft_conn_close(conn, s->error);
	weft_routes_forget_users(s);
	weft_replay_ack(&s->replay, s->replay.next_seq);
	spin_unlock(&s->lock);

	spin_lock(&table_lock);
	hash_del(&s->table_node);
	WRITE_ONCE(nr_sessions, nr_sessions - 1);
	spin_unlock(&table_lock);
	wake_up_all(&session_destroyed);
	weft_session_put(s);
}

static void session_work(struct work_struct *work)
{
	struct weft_session *s = container_of(work, struct weft_session,
					      work.work);
	int error;

	mutex_lock(&weft_rails_lock);
	spin_lock(&s->lock);
	s->armed = false;
	weft_session_ops->resume(s);
	weft_session_ops->expire(s);
	if (!s->error)
		weft_keepalive_run(s);
	if (!s->error)
		weft_mtu_run(s);
	if (!s->error)
		weft_path_dial(s);
	if (!s->error)
		weft_data_conns_run(s);
	error = s->error;
	spin_unlock(&s->lock);
	mutex_unlock(&weft_rails_lock);
	if (error)
		session_destroy(s);
}

static struct weft_session *session_alloc(void)
{
	return kzalloc(sizeof(struct weft_session) +
			       weft_session_ops->session_priv_size,
		       GFP_KERNEL);
}

/*
 * Make a session in the zeroed memory at @spare, which the caller allocated
 * before it locked the table.  Its rails dial at @dial_at, if they have no
 * connection by then.
 */
static struct weft_session *session_create(struct weft_session **spare,
					   u64 node, kuid_t creator,
					   unsigned long dial_at)
{
	struct weft_session *s = *spare;

	if (!s)
		return ERR_PTR(-ENOMEM);
	*spare = NULL;
	refcount_set(&s->ref, 1);
	s->peer_node = node;
	s->id = ++last_id;
	s->creator = creator;
	s->heard = jiffies;
	s->announce = true;
	mutex_init(&s->rx_lock);
	spin_lock_init(&s->lock);
	INIT_DELAYED_WORK(&s->work, session_work);
	INIT_LIST_HEAD(&s->conns);
	INIT_LIST_HEAD(&s->data_conns);
	INIT_LIST_HEAD(&s->lease_conns);
	INIT_LIST_HEAD(&s->replay.turns);
	INIT_LIST_HEAD(&s->replay.refusals);
	INIT_LIST_HEAD(&s->replay.unacked);
	xa_init(&s->users);
	weft_session_ops->session_init(s);
	weft_routes_init(s, dial_at);
	hash_add(table, &s->table_node, node);
	WRITE_ONCE(nr_sessions, nr_sessions + 1);

	spin_lock(&s->lock);
	weft_keepalive_soon(s);
	spin_unlock(&s->lock);
	return s;
}

static struct weft_session *session_find(u64 node)
{
	struct weft_session *s;

	hash_for_each_possible(table, s, table_node, node)
		if (s->peer_node == node && !READ_ONCE(s->error))
			return s;
	return NULL;
}

/* Addresses come from user space, so cap each user's unanswered sessions. */
static bool session_may_create(kuid_t uid)
{
	struct weft_session *s;
	int bucket, count = 0;

	if (nr_sessions < MAX_UNANSWERED)
		return true;
	hash_for_each(table, bucket, s, table_node)
		count += !READ_ONCE(s->peer_id) && uid_eq(s->creator, uid);
	return count < MAX_UNANSWERED;
}

/* For connect(): the session with @node, which says that it is at @ips. */
struct weft_session *weft_session_open(u64 node, const struct in6_addr *ips,
				       unsigned int count, u16 port)
{
	struct weft_route *route = weft_route_alloc(ips, count, port);
	struct weft_session *s, *spare;

	if (!route)
		return ERR_PTR(-ENOMEM);
	spare = session_alloc();
	spin_lock(&table_lock);
	s = session_find(node);
	if (!s && !count)
		s = ERR_PTR(-EHOSTUNREACH);
	else if (!s && !session_may_create(current_euid()))
		s = ERR_PTR(-ENOSPC);
	else if (!s)
		s = session_create(&spare, node, current_euid(), jiffies);
	if (IS_ERR(s)) {
		kfree(route);
	} else {
		weft_session_get(s);
		spin_lock(&s->lock);
		weft_route_add(s, route);
		spin_unlock(&s->lock);
	}
	spin_unlock(&table_lock);
	kfree(spare);
	return s;
}

/*
 * For HELLO: this side's end of the peer's session @peer_id, which the peer
 * knows as @own_id, if at all.  Returns -ESTALE if that has ended.
 */
struct weft_session *weft_session_match(u64 node, u64 peer_id, u64 own_id)
{
	struct weft_session *s, *spare = session_alloc();
	u64 known = 0;

	spin_lock(&table_lock);
	s = session_find(node);
	if (s) {
		spin_lock(&s->lock);
		known = s->peer_id;
		if (known && known < peer_id)
			weft_session_fail(s, -ECONNRESET);
		spin_unlock(&s->lock);
		if (known && known != peer_id)
			s = NULL;
	}
	if (known > peer_id || (own_id && (!s || s->id != own_id)))
		s = ERR_PTR(-ESTALE);
	else if (!s) /* The peer is dialing on all its rails: let it finish. */
		s = session_create(&spare, node, INVALID_UID, jiffies + HZ);
	if (!IS_ERR(s))
		weft_session_get(s);
	spin_unlock(&table_lock);
	kfree(spare);
	return s;
}

/* Calls @fn with the session's lock held. */
void weft_sessions_each(void (*fn)(struct weft_session *s, void *arg),
			void *arg)
{
	struct weft_session *s;
	int bucket;

	spin_lock(&table_lock);
	hash_for_each(table, bucket, s, table_node) {
		spin_lock(&s->lock);
		fn(s, arg);
		spin_unlock(&s->lock);
	}
	spin_unlock(&table_lock);
}

static void session_rails_changed(struct weft_session *s, void *arg)
{
	s->announce = true;
	weft_path_rank(s);
	weft_routes_retry(s);
}

static void sessions_rails_changed(void)
{
	weft_sessions_each(session_rails_changed, NULL);
}

static void session_ask_for_ack(struct weft_session *s, void *pending)
{
	struct weft_conn *conn = s->replay.conn;

	if (weft_replay_is_idle(&s->replay))
		return;
	if (conn)
		weft_conn_ping(conn);
	*(bool *)pending |= conn || !s->peer_id;
}

/* At unload, give what has been sent a moment to arrive. */
static void sessions_linger(void)
{
	unsigned long end = jiffies + LINGER;
	bool pending;

	do {
		pending = false;
		weft_sessions_each(session_ask_for_ack, &pending);
		if (pending)
			msleep(20);
	} while (pending && time_before(jiffies, end));
}

static void session_shut_down(struct weft_session *s, void *arg)
{
	weft_session_fail(s, -ESHUTDOWN);
}

static const struct weft_verbs_ops session_verbs_ops = {
	.may_listen = weft_has_key,
	.listener_event = weft_listener_event,
	.rails_changed = sessions_rails_changed,
	.close_conns = weft_conns_close,
	.wait_conns = weft_conns_wait,
	.receive = weft_packet_receive,
	.reposted = weft_packet_reposted,
	.sent = weft_packet_sent,
	.written = weft_conn_written,
};

int weft_sessions_init(const struct weft_session_ops *ops)
{
	weft_session_ops = ops;
	return weft_verbs_init(&session_verbs_ops);
}

void weft_sessions_exit(void)
{
	sessions_linger();
	/* With the rails gone, nothing makes sessions any more. */
	weft_rails_exit();
	weft_sessions_each(session_shut_down, NULL);
	wait_event(session_destroyed, !READ_ONCE(nr_sessions));
	weft_verbs_exit();
	weft_key_set(NULL);
}
