/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Connections.  Each goes one way, and one thread at a time uses it. */
#ifndef WEFT_NCCL_CONN_H
#define WEFT_NCCL_CONN_H

#include "net.h"
#include "proxy.h"
#include "request.h"

/* A sender must be able to fill every grouped receive. */
#define CONN_REQUESTS (NCCL_REQUESTS_MAX * NCCL_GROUP_MAX)

/**
 * struct handle - one end of a connection, as the other end learns of it
 * @magic: tells it from the handle of another network, or another layout
 * @id: of the connection, on the receiver's endpoint
 * @addr: the endpoint
 * @name: the host and the process, for messages
 */
struct handle {
	uint32_t magic;
	uint32_t id;
	struct weft_addr addr;
	char name[56];
};

/**
 * struct conn - one end of a connection
 * @node: in the proxy's list, while it is connecting
 * @proxy: that it belongs to
 * @ep: that of @port
 * @msg: for each receive, with the other end's endpoint as its peer
 * @iov: its buffer
 * @staged: receives into host memory go by a staging buffer; see transfer.c
 * @tag: of its messages, with NCCL's own tag in the low half
 * @free: requests that NCCL does not have
 * @port: of @proxy
 * @local: this end
 * @remote: the other end
 * @hello: the message that tells the receiver of @local
 * @requests: for sends or receives
 */
struct conn {
	LIST_ENTRY(conn) node;
	struct proxy *proxy;
	struct weft_ep *ep;
	struct weft_msg msg;
	struct iovec iov;
	bool staged;
	uint64_t tag;
	struct request *free;
	struct port *port;
	struct handle local;
	struct handle remote;
	struct request hello;
	struct request requests[CONN_REQUESTS];
};

/* NCCL's calls, with its arguments and results. */
int conn_listen(void *proxy, int dev, void *handle, void **listener);
int conn_connect(void *proxy, int dev, void *handle, void **conn,
		 void **offload);
int conn_accept(void *listener, void **conn, void **offload);
int conn_close(void *conn);
int conn_close_listener(void *listener);

/* If a pending request uses @mr, fail the whole proxy, and end that request. */
void conn_abort_users_of(struct conn *conn, const struct mr *mr);

/* Fail the whole proxy, log why, and return the result for NCCL. */
int conn_fail(struct conn *conn, int err) __attribute__((cold));

#endif /* WEFT_NCCL_CONN_H */
