// SPDX-License-Identifier: GPL-2.0
/*
 * The handshake: each side proves that it holds the cluster key, and the
 * connection joins its session.
 *
 *	dialer				listener
 *	request: node, nonce	->
 *				<-	reply: node, nonce, proof
 *	HELLO: sessions, proof	->
 *				<-	WELCOME: sessions, or why not
 */
#include <crypto/algapi.h>
#include <linux/random.h>
#include <net/ipv6.h>
#include <rdma/ib_cm.h>

#include "../../compat.h"
#include "../../core/counters.h"
#include "../../core/node.h"
#include "data_conn.h"
#include "handshake.h"
#include "lease_conn.h"
#include "packet.h"
#include "path.h"
#include "probe.h"

static DEFINE_SPINLOCK(key_lock);
static u8 cluster_key[WEFT_KEY_SIZE];
static bool key_loaded;

/* Existing connections keep working.  NULL wipes the key. */
void weft_key_set(const u8 *key)
{
	spin_lock(&key_lock);
	if (key)
		memcpy(cluster_key, key, sizeof(cluster_key));
	else
		memzero_explicit(cluster_key, sizeof(cluster_key));
	WRITE_ONCE(key_loaded, !!key);
	spin_unlock(&key_lock);
}

bool weft_has_key(void)
{
	return READ_ONCE(key_loaded);
}

static void key_prove(u8 *proof, const void *text, size_t len)
{
	spin_lock(&key_lock);
	blake2s(cluster_key, WEFT_KEY_SIZE, text, len, proof, WEFT_PROOF_SIZE);
	spin_unlock(&key_lock);
}

static void handshake_log_refusal(const struct in6_addr *ip, const char *why)
{
	struct sockaddr_storage addr;

	weft_count(NULL, WEFT_C_RDMA_REFUSALS, 1);
	pr_warn_ratelimited("refused %pISc: %s\n", weft_sockaddr(&addr, ip, 0),
			    why);
}

#define OTHER_KEY "it holds another cluster key"
#define OTHER_VERSION "it speaks another wire version"

/* A proof covers both addresses, so that a third node cannot relay it. */
static void handshake_prove(const struct weft_conn *conn, u8 prover, u8 *proof)
{
	struct {
		u8 prover;
		u8 cm_data[2][WEFT_CM_DATA_SIZE];
		u8 ips[2][WEFT_IP_SIZE];
	} text = { .prover = prover };
	int self = conn->outgoing ? WEFT_DIALER : WEFT_LISTENER;

	weft_cm_data_write(text.cm_data[0], &conn->cm_data[0]);
	weft_cm_data_write(text.cm_data[1], &conn->cm_data[1]);
	memcpy(text.ips[self], &conn->ip, WEFT_IP_SIZE);
	memcpy(text.ips[!self], &conn->peer_ip, WEFT_IP_SIZE);
	key_prove(proof, &text, sizeof(text));
}

static bool handshake_verify(const struct weft_conn *conn, u8 prover,
			     const u8 *proof)
{
	u8 right[WEFT_PROOF_SIZE];

	handshake_prove(conn, prover, right);
	return !crypto_memneq(right, proof, sizeof(right));
}

/* What DROP calls the connection; the same on both sides. */
u64 weft_conn_name(const struct weft_conn *conn)
{
	__le64 name;

	memcpy(&name, conn->cm_data[WEFT_DIALER].nonce, sizeof(name));
	return le64_to_cpu(name);
}

/* Write the private data of the request or the reply. */
void weft_handshake_write_cm_data(struct weft_conn *conn, u8 *data)
{
	struct weft_cm_data *own =
		&conn->cm_data[conn->outgoing ? WEFT_DIALER : WEFT_LISTENER];

	own->version = WEFT_WIRE_VERSION;
	own->node = weft_node_id;
	get_random_bytes(own->nonce, sizeof(own->nonce));
	weft_cm_data_write(data, own);
	if (!conn->outgoing)
		handshake_prove(conn, WEFT_LISTENER, data + WEFT_CM_DATA_SIZE);
}

void weft_handshake_reject(struct rdma_cm_id *id, enum weft_status status)
{
	struct weft_cm_data cm_data = {
		.version = WEFT_WIRE_VERSION,
		.status = status,
	};
	u8 data[WEFT_CM_DATA_SIZE];

	rdma_reject(id, data, weft_cm_data_write(data, &cm_data),
		    IB_CM_REJ_CONSUMER_DEFINED);
}

/* Read a request, and reject it unless it is of this version. */
bool weft_handshake_check_request(struct weft_cm_data *cm_data,
				  struct rdma_cm_id *id,
				  const struct rdma_conn_param *param)
{
	bool is_weft = weft_cm_data_read(cm_data, param->private_data,
					 param->private_data_len);
	struct in6_addr ip;

	if (is_weft && cm_data->version == WEFT_WIRE_VERSION)
		return true;
	weft_sockaddr_ip(&id->route.addr.dst_addr, &ip);
	handshake_log_refusal(&ip, is_weft ? OTHER_VERSION :
					     "it does not speak weft");
	weft_handshake_reject(id, WEFT_ST_VERSION);
	return false;
}

/* Returns the error to close the connection with. */
int weft_handshake_on_reject(struct weft_conn *conn,
			     struct rdma_cm_event *event)
{
	struct weft_cm_data cm_data;
	const void *data;
	u8 len;

	data = rdma_consumer_reject_data(conn->id, event, &len);
	if (!data || !weft_cm_data_read(&cm_data, data, len) ||
	    cm_data.version == WEFT_WIRE_VERSION)
		return -ECONNREFUSED;
	handshake_log_refusal(&conn->peer_ip, OTHER_VERSION);
	return -EPROTO;
}

static void handshake_send_ids(struct weft_conn *conn, struct weft_frame *frame)
{
	frame->hello.session = conn->session->id;
	frame->hello.peer_session = conn->session->peer_id;
	frame->hello.rail = conn->rail->index;
	frame->hello.leased = conn->leased;
	if (weft_conn_is_data(conn))
		frame->hello.control = weft_conn_name(conn->control);
	weft_packet_send_first(conn, frame, 1, 0);
}

int weft_handshake_send_hello(struct weft_conn *conn,
			      const struct rdma_conn_param *reply)
{
	struct weft_cm_data *theirs = &conn->cm_data[WEFT_LISTENER];
	struct weft_frame hello = { .type = WEFT_FRAME_HELLO };
	struct weft_session *s = conn->session;
	const u8 *data = reply->private_data;
	bool proven;

	if (reply->private_data_len < WEFT_REPLY_SIZE ||
	    !weft_cm_data_read(theirs, data, WEFT_CM_DATA_SIZE) ||
	    theirs->version != WEFT_WIRE_VERSION) {
		handshake_log_refusal(&conn->peer_ip, "it does not speak weft");
		return -EPROTO;
	}
	/* The address leads back here, which says nothing of the peer. */
	if (theirs->node == weft_node_id)
		return -EADDRINUSE;
	proven = handshake_verify(conn, WEFT_LISTENER,
				  data + WEFT_CM_DATA_SIZE);
	/* The node has restarted, or another has its address. */
	if (proven && s && theirs->node != s->peer_node)
		return -ECONNRESET;
	/*
	 * A node with another key gets zeroes, so that it logs the reason too.
	 */
	if (proven)
		handshake_prove(conn, WEFT_DIALER, hello.hello.proof);
	else
		handshake_log_refusal(&conn->peer_ip, OTHER_KEY);

	if (conn->probe) {
		conn->wrong_key = !proven;
		weft_probe_send(conn, &hello);
		return 0;
	}
	spin_lock(&s->lock);
	if (conn->state == WEFT_CONN_DIALING && !weft_conn_error(conn)) {
		conn->state = WEFT_CONN_PROVING;
		conn->wrong_key = !proven;
		handshake_send_ids(conn, &hello);
	}
	spin_unlock(&s->lock);
	return 0;
}

static bool conns_share_path(const struct weft_conn *a,
			     const struct weft_conn *b)
{
	return a != b && a->rail == b->rail && !weft_conn_error(a) &&
	       ipv6_addr_equal(&a->peer_ip, &b->peer_ip);
}

/*
 * When two nodes dial each other at once, the lower node's connection wins.
 * Otherwise a node dials only if it has lost the path, so the newer one wins.
 */
static bool handshake_loses_race(const struct weft_conn *conn,
				 struct weft_session *s)
{
	struct weft_conn *rival;

	if (weft_node_id > s->peer_node)
		return false;
	list_for_each_entry(rival, &s->conns, node)
		if (conns_share_path(rival, conn) && rival->outgoing &&
		    (rival->state == WEFT_CONN_PROVING ||
		     rival->ready_at > conn->made_at))
			return true;
	return false;
}

static void handshake_complete(struct weft_conn *conn,
			       const struct weft_frame *frame)
{
	struct weft_conn *rival;

	list_for_each_entry(rival, &conn->session->conns, node)
		if (!weft_conn_is_data(conn) && conns_share_path(rival, conn))
			weft_conn_close(rival, -EALREADY);
	conn->peer_rail = frame->hello.rail;
	conn->ready_at = ktime_get_ns();
	/* Pairs with the acquire in weft_conn_usable(). */
	smp_store_release(&conn->state, WEFT_CONN_READY);
	weft_conn_proven(conn);
	if (!weft_conn_is_data(conn))
		weft_path_up(conn);
	else if (!conn->leased)
		weft_data_conn_up(conn);
}

/* Two nodes' sessions pair up, unless this one has had another partner. */
static bool handshake_pair_sessions(struct weft_session *s,
				    const struct weft_frame *frame)
{
	if (s->error || (s->peer_id && s->peer_id != frame->hello.session))
		return false;
	if (!s->peer_id)
		weft_count(NULL, WEFT_C_RDMA_SESSIONS, 1);
	s->peer_id = frame->hello.session;
	return true;
}

/* Put an incoming connection on one of the session's lists, if it may join. */
static bool handshake_admit(struct weft_conn *conn, struct weft_session *s,
			    const struct weft_frame *hello)
{
	struct weft_conn *control = NULL;

	if (hello->hello.leased)
		control = weft_lease_conn_admit(s, conn, hello->hello.control);
	else if (hello->hello.control)
		control = weft_data_conn_admit(s, conn, hello->hello.control);
	if (hello->hello.control ? !control : handshake_loses_race(conn, s))
		return false;
	if (!handshake_pair_sessions(s, hello))
		return false;
	conn->session = weft_session_get(s);
	if (hello->hello.leased)
		weft_lease_conn_add(conn, control);
	else if (control)
		weft_data_conn_add(conn, control);
	else
		list_add_tail_rcu(&conn->node, &s->conns);
	return true;
}

static u8 handshake_join_session(struct weft_conn *conn,
				 const struct weft_frame *hello)
{
	struct weft_frame welcome = { .type = WEFT_FRAME_WELCOME };
	u8 status = WEFT_ST_BUSY;
	struct weft_session *s;

	s = weft_session_match(conn->cm_data[WEFT_DIALER].node,
			       hello->hello.session, hello->hello.peer_session);
	if (IS_ERR(s))
		return PTR_ERR(s) == -ESTALE ? WEFT_ST_RESET : WEFT_ST_BUSY;
	spin_lock(&s->lock);
	if (handshake_admit(conn, s, hello)) {
		handshake_send_ids(conn, &welcome);
		handshake_complete(conn, hello);
		status = WEFT_ST_OK;
	}
	spin_unlock(&s->lock);
	weft_session_put(s);
	return status;
}

static void handshake_on_hello(struct weft_conn *conn,
			       const struct weft_frame *hello)
{
	struct weft_frame welcome = { .type = WEFT_FRAME_WELCOME };

	if (!handshake_verify(conn, WEFT_DIALER, hello->hello.proof)) {
		handshake_log_refusal(&conn->peer_ip, OTHER_KEY);
		welcome.status = WEFT_ST_KEY;
	} else if (hello->hello.peer_session >= WEFT_PROBE_ECHO) {
		weft_probe_answer(conn, hello);
	} else {
		welcome.status = handshake_join_session(conn, hello);
	}
	if (welcome.status) {
		conn->state = WEFT_CONN_REFUSED;
		weft_packet_send_first(conn, &welcome, 1, 0);
	}
}

static int handshake_on_welcome(struct weft_conn *conn,
				const struct weft_frame *welcome)
{
	struct weft_session *s = conn->session;

	if (conn->wrong_key || welcome->status == WEFT_ST_KEY)
		return -EKEYREJECTED;
	if (welcome->status && welcome->status != WEFT_ST_RESET)
		return -EBUSY;
	if (welcome->status || !handshake_pair_sessions(s, welcome)) {
		weft_session_fail(s, -ECONNRESET);
		return -ECONNRESET;
	}
	handshake_complete(conn, welcome);
	return 0;
}

/* The first frame of a connection.  Returns an error to close it with. */
int weft_handshake_on_frame(struct weft_conn *conn,
			    const struct weft_frame *frame)
{
	int err = -EBADMSG;

	if (conn->outgoing) {
		spin_lock(&conn->session->lock);
		if (conn->state == WEFT_CONN_PROVING &&
		    frame->type == WEFT_FRAME_WELCOME)
			err = handshake_on_welcome(conn, frame);
		spin_unlock(&conn->session->lock);
	} else if (conn->state == WEFT_CONN_ACCEPTED && !frame->status &&
		   frame->type == WEFT_FRAME_HELLO) {
		handshake_on_hello(conn, frame);
		err = 0;
	}
	return err;
}
