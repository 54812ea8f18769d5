// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Making and closing connections.  A connection is only a range of tags between
 * two endpoints.  The receiver's handle names those, and the sender answers
 * with a hello, so that receives can name their source and learn of its death.
 */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "conn.h"
#include "device.h"
#include "log.h"

#define HANDLE_MAGIC 0x31746677
/* Connections count from 1, so the tags of number 0 are free for hellos. */
#define HELLO_TAG(id) ((uint64_t)(id))
#define DATA_TAG(id) ((uint64_t)(id) << 32)

_Static_assert(sizeof(struct handle) <= NCCL_HANDLE_SIZE, "NCCL carries it");

/* @conn is NULL once it has been accepted. */
struct listener {
	struct conn *conn;
};

int conn_fail(struct conn *conn, int err)
{
	if (!proxy_fail(conn->proxy, err))
		return result_of(conn->proxy->error);
	return log_error(err, "the connection with %.*s has failed: %s",
			 (int)sizeof(conn->remote.name), conn->remote.name,
			 weft_strerror(err));
}

static struct conn *conn_create(struct proxy *proxy, struct port *port,
				uint32_t id)
{
	struct conn *conn = calloc(1, sizeof(*conn));
	char host[HOST_NAME_MAX + 1] = "";

	if (!conn)
		return NULL;
	conn->proxy = proxy;
	conn->port = port;
	conn->ep = port->ep;
	conn->msg = (struct weft_msg){ .iov = &conn->iov, .iov_count = 1 };
	conn->tag = DATA_TAG(id);
	conn->local.magic = HANDLE_MAGIC;
	conn->local.id = id;
	conn->local.addr = *weft_address(port->ep);
	gethostname(host, sizeof(host));
	snprintf(conn->local.name, sizeof(conn->local.name), "%.40s pid %d",
		 host, getpid());
	for (int i = CONN_REQUESTS; i--;) {
		conn->requests[i].conn = conn;
		conn->requests[i].next = conn->free;
		conn->free = &conn->requests[i];
	}
	return conn;
}

static int conn_await_hello(struct proxy *proxy, struct port *port,
			    struct listener *listener)
{
	struct conn *conn = conn_create(proxy, port, ++port->last_id);
	int err;

	if (!conn)
		return -ENOMEM;
	request_set(&conn->hello, REQUEST_PENDING);
	err = weft_recv(conn->ep, WEFT_ANY_PEER, &conn->remote,
			sizeof(conn->remote), HELLO_TAG(conn->local.id),
			&conn->hello);
	if (err) {
		free(conn);
		return err;
	}
	proxy->refs++;
	listener->conn = conn;
	return 0;
}

static int listen_on_port(struct proxy *proxy, struct port *port, void *handle,
			  void **listenerp)
{
	struct listener *listener = malloc(sizeof(*listener));
	int err = listener ? conn_await_hello(proxy, port, listener) : -ENOMEM;

	if (err) {
		free(listener);
		return log_error(err, "cannot listen: %s", weft_strerror(err));
	}
	memcpy(handle, &listener->conn->local, sizeof(struct handle));
	*listenerp = listener;
	return NCCL_SUCCESS;
}

int conn_listen(void *context, int dev, void *handle, void **listener)
{
	struct proxy *proxy = context;
	struct port *port;
	int result;

	pthread_mutex_lock(&proxy->lock);
	result = proxy_open_port(proxy, dev, &port) ?:
			 listen_on_port(proxy, port, handle, listener);
	pthread_mutex_unlock(&proxy->lock);
	return result;
}

/* With the proxy's lock, so that a failure cannot miss the new peer. */
static int conn_add_peer(struct conn *conn)
{
	if (conn->proxy->error)
		return conn->proxy->error;
	return port_add_peer(conn->port, &conn->remote.addr, &conn->msg.peer);
}

/*
 * NCCL may not poll this end again until the peer has accepted, so connect()
 * succeeds only once the hello is on the peer's node.
 */
static void conn_send_hello(struct conn *conn)
{
	struct iovec iov = { &conn->local, sizeof(conn->local) };
	struct weft_msg msg = { .iov = &iov,
				.iov_count = 1,
				.tag = HELLO_TAG(conn->local.id),
				.context = &conn->hello };
	int err = conn_add_peer(conn);

	msg.peer = conn->msg.peer;
	request_set(&conn->hello, REQUEST_PENDING);
	err = err ?: weft_sendmsg(conn->ep, &msg, WEFT_TRANSMIT);
	if (err)
		request_set(&conn->hello, err);
}

/* What an earlier connect() to @remote has begun, or else a new connection. */
static struct conn *conn_find_or_begin(struct proxy *proxy, struct port *port,
				       const struct handle *remote)
{
	struct conn *conn;

	LIST_FOREACH(conn, &proxy->connecting, node)
		if (!memcmp(&conn->remote, remote, sizeof(*remote)))
			return conn;
	conn = conn_create(proxy, port, remote->id);
	if (!conn)
		return NULL;
	conn->remote = *remote;
	LIST_INSERT_HEAD(&proxy->connecting, conn, node);
	conn_send_hello(conn);
	return conn;
}

int conn_connect(void *context, int dev, void *handle, void **connp,
		 void **offload)
{
	struct proxy *proxy = context;
	struct handle remote;
	struct conn *conn;
	struct port *port;
	int result, hello;

	*connp = NULL;
	memcpy(&remote, handle, sizeof(remote));
	if (remote.magic != HANDLE_MAGIC)
		return log_error(
			-EINVAL,
			"a peer uses another network or version; give every rank the settings of weft env --nccl");
	pthread_mutex_lock(&proxy->lock);
	result = proxy_open_port(proxy, dev, &port);
	conn = result ? NULL : conn_find_or_begin(proxy, port, &remote);
	pthread_mutex_unlock(&proxy->lock);
	if (!conn)
		return result ?: log_error(-ENOMEM, "no memory to connect");

	hello = request_poll(&conn->hello, conn->ep);
	if (hello == REQUEST_PENDING)
		return NCCL_SUCCESS;
	if (hello < 0)
		return conn_fail(conn, hello);
	pthread_mutex_lock(&proxy->lock);
	LIST_REMOVE(conn, node);
	pthread_mutex_unlock(&proxy->lock);
	proxy->refs++;
	*connp = conn;
	return NCCL_SUCCESS;
}

int conn_accept(void *arg, void **connp, void **offload)
{
	struct listener *listener = arg;
	struct conn *conn = listener->conn;
	int err;

	*connp = NULL;
	if (!conn)
		return log_error(-EALREADY, "a listener accepts only once");
	err = conn->proxy->error ?: request_poll(&conn->hello, conn->ep);
	if (err == REQUEST_PENDING)
		return NCCL_SUCCESS;
	if (err >= 0) {
		pthread_mutex_lock(&conn->proxy->lock);
		err = conn_add_peer(conn);
		pthread_mutex_unlock(&conn->proxy->lock);
	}
	if (err)
		return conn_fail(conn, err);
	conn->staged = devices_may_split_lines() ||
		       weft_peer_is_local(conn->ep, conn->msg.peer);
	listener->conn = NULL;
	*connp = conn;
	return NCCL_SUCCESS;
}

/* Its operation has been ended, but another thread may hold the completion. */
static void request_drain(struct request *request, struct weft_ep *ep)
{
	while (request_poll(request, ep) == REQUEST_PENDING)
		sched_yield();
}

/*
 * NCCL leaves a request pending only when it aborts the communicator.  On
 * return, weft no longer touches the request's buffer.
 */
static void request_abort(struct request *request)
{
	struct conn *conn = request->conn;

	proxy_fail(conn->proxy, -ECANCELED);
	weft_cancel(conn->ep, request);
	request_drain(request, conn->ep);
}

void conn_abort_users_of(struct conn *conn, const struct mr *mr)
{
	for (int i = 0; i < CONN_REQUESTS; i++) {
		struct request *request = &conn->requests[i];

		if (request_result(request) == REQUEST_PENDING &&
		    request->mr == mr)
			request_abort(request);
	}
}

int conn_close(void *arg)
{
	struct conn *conn = arg;

	if (!conn)
		return NCCL_SUCCESS;
	for (int i = 0; i < CONN_REQUESTS; i++) {
		struct request *request = &conn->requests[i];

		if (request_result(request) == REQUEST_PENDING)
			request_abort(request);
		free(request->staging);
	}
	proxy_put(conn->proxy);
	free(conn);
	return NCCL_SUCCESS;
}

int conn_close_listener(void *arg)
{
	struct listener *listener = arg;
	struct conn *conn = listener ? listener->conn : NULL;

	free(listener);
	if (conn) {
		weft_cancel(conn->ep, &conn->hello);
		request_drain(&conn->hello, conn->ep);
	}
	return conn_close(conn);
}
