/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What serves one of NCCL's proxies, which is the pair of threads that does a
 * communicator's networking.  Proxies share no endpoint, so they share no lock,
 * and one can fail or be aborted while the others go on.
 */
#ifndef WEFT_NCCL_PROXY_H
#define WEFT_NCCL_PROXY_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <weft/rail.h>

/**
 * struct port - a proxy's endpoint on one device
 * @device: whose rail it takes
 * @ep: thread-safe; opened by the first connection
 * @nr_peers: one more than the highest number of a peer that was added
 * @last_id: of the last connection that it listened for
 * @imports: of GPU memory
 */
struct port {
	const struct device *device;
	struct weft_ep *ep;
	weft_peer_t nr_peers;
	uint32_t last_id;
	LIST_HEAD(, import) imports;
};

/**
 * struct proxy - the endpoints of one proxy
 * @error: the first failure, as a negative errno; all later calls fail
 * @refs: its owner's, and one for each connection that NCCL has
 * @lock: guards the rest.  Sends, receives and tests never take it
 * @connecting: what connect() has begun, and NCCL does not have yet
 * @ports: by device
 */
struct proxy {
	atomic_int error;
	atomic_int refs;
	pthread_mutex_t lock;
	LIST_HEAD(, conn) connecting;
	struct port ports[WEFT_RAILS_MAX];
};

/* These two return NULL without memory. */
struct proxy *proxy_create(void);
struct proxy *proxy_of_thread(void);
void proxy_put(struct proxy *proxy);

/* With the lock.  They return an enum nccl_result, and an errno. */
int proxy_open_port(struct proxy *proxy, int dev, struct port **port);
int port_add_peer(struct port *port, const struct weft_addr *addr,
		  weft_peer_t *peer);

/* Without the lock.  Says whether this was the proxy's first failure. */
bool proxy_fail(struct proxy *proxy, int err);

#endif /* WEFT_NCCL_PROXY_H */
