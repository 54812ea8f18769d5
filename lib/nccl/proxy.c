// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The endpoints that serve one of NCCL's proxies. */
#include <stdlib.h>

#include "conn.h"
#include "device.h"
#include "log.h"
#include "proxy.h"

static pthread_key_t thread_proxy;

struct proxy *proxy_create(void)
{
	struct proxy *proxy = calloc(1, sizeof(*proxy));

	if (proxy) {
		proxy->refs = 1;
		pthread_mutex_init(&proxy->lock, NULL);
	}
	return proxy;
}

void proxy_put(struct proxy *proxy)
{
	struct conn *conn;

	if (--proxy->refs)
		return;
	for (int dev = 0; dev < WEFT_RAILS_MAX; dev++)
		weft_close(proxy->ports[dev].ep);
	/* When NCCL gives up on a connect(), it has nothing to close. */
	while ((conn = LIST_FIRST(&proxy->connecting))) {
		LIST_REMOVE(conn, node);
		free(conn);
	}
	pthread_mutex_destroy(&proxy->lock);
	free(proxy);
}

static void proxy_thread_exit(void *proxy)
{
	proxy_put(proxy);
}

static __attribute__((constructor)) void proxy_create_key(void)
{
	pthread_key_create(&thread_proxy, proxy_thread_exit);
}

/*
 * Version 8 does not say which communicator a call is for.  But each proxy has
 * a thread of its own that makes all its connections, and ends with it.
 */
struct proxy *proxy_of_thread(void)
{
	struct proxy *proxy = pthread_getspecific(thread_proxy);

	if (proxy && !proxy->error)
		return proxy;
	if (proxy)
		proxy_put(proxy);
	proxy = proxy_create();
	pthread_setspecific(thread_proxy, proxy);
	return proxy;
}

int proxy_open_port(struct proxy *proxy, int dev, struct port **port)
{
	struct weft_attr attr = { .flags = WEFT_THREAD_SAFE };
	const struct device *device;
	int err, result = device_get(dev, &device);

	if (result)
		return result;
	if (proxy->error)
		return result_of(proxy->error);
	*port = &proxy->ports[dev];
	if ((*port)->ep)
		return NCCL_SUCCESS;
	(*port)->device = device;
	attr.rail = &device->rail;
	err = weft_open(&(*port)->ep, &attr);
	if (err)
		return log_error(err, "cannot open an endpoint on %s: %s",
				 device->name, weft_strerror(err));
	return NCCL_SUCCESS;
}

int port_add_peer(struct port *port, const struct weft_addr *addr,
		  weft_peer_t *peer)
{
	int err = weft_peer_add(port->ep, addr, peer);

	if (!err && *peer >= port->nr_peers)
		port->nr_peers = *peer + 1;
	return err;
}

/*
 * NCCL stops a proxy at its first error, and the ranks that wait for this one
 * would wait for ever.  So disconnect from them all.  They then fail and do the
 * same, until the error has reached every rank.  That also ends each operation
 * under way, whatever its peer is doing.
 */
bool proxy_fail(struct proxy *proxy, int err)
{
	bool first;

	pthread_mutex_lock(&proxy->lock);
	first = !proxy->error;
	if (first)
		proxy->error = err;
	for (int dev = 0; dev < WEFT_RAILS_MAX; dev++) {
		struct port *port = &proxy->ports[dev];

		while (port->nr_peers)
			weft_peer_remove(port->ep, --port->nr_peers);
	}
	pthread_mutex_unlock(&proxy->lock);
	return first;
}
