// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that give an endpoint a name, and find one by its name. */
#include <unistd.h>

#include "../core/introduction.h"
#include "../dev/progress.h"
#include "../dev/resolver.h"
#include "../dev/sys.h"
#include "cq_lock.h"
#include "error.h"

#define SERVICE_FLAGS (WEFT_SERVICE_WAIT | WEFT_SERVICE_OWNER)
#define TIMEOUT_DEFAULT_MS 30000

/* Copy a string that is not empty, if it fits with its final zero. */
static bool text_copy(char *to, size_t room, const char *text)
{
	return text && *text && memccpy(to, text, 0, room);
}

static int ep_set_name(struct weft_ep *ep, struct weft_listen *arg)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	arg->endpoint = weft_addr_id(&ep->addr);
	err = weft_sys_ioctl(weft_device_of(ep->rx)->fd, WEFT_IOC_LISTEN, arg);
	weft_cq_leave(ep->cq);
	return err;
}

int weft_listen(struct weft_ep *ep, const char *name)
{
	struct weft_listen arg = {};

	if (!text_copy(arg.name, sizeof(arg.name), name))
		return -EINVAL;
	return ep_set_name(ep, &arg);
}

int weft_unlisten(struct weft_ep *ep)
{
	return ep_set_name(ep, &(struct weft_listen){});
}

static bool service_is_valid(const struct weft_service *service)
{
	static const uint32_t zero[sizeof(service->reserved) / 4];

	return service && !(service->flags & ~SERVICE_FLAGS) &&
	       service->timeout_ms >= -1 &&
	       !memcmp(service->reserved, zero, sizeof(zero));
}

/* @ep is the one that is to talk to the service, or NULL. */
static int query_init(struct weft_query *query, const struct weft_ep *ep,
		      const struct weft_service *service)
{
	struct weft_lookup *lookup = &query->lookup;
	int ms;

	*query = (struct weft_query){};
	if (!service_is_valid(service))
		return weft_explain(
			-EINVAL,
			"a service's flags, time-out or reserved words are wrong");
	if (!text_copy(lookup->name, sizeof(lookup->name), service->name))
		return weft_explain(-EINVAL, "a name has from 1 to %d bytes",
				    WEFT_NAME_MAX);
	if (service->host &&
	    !text_copy(query->host, sizeof(query->host), service->host))
		return weft_explain(-EINVAL, "a host has from 1 to %zu bytes",
				    sizeof(query->host) - 1);
	lookup->owner = WEFT_OWNER_SELF;
	if (service->flags & WEFT_SERVICE_OWNER && service->owner != geteuid())
		lookup->owner = service->owner;
	if (ep && !ep->any_user && lookup->owner != WEFT_OWNER_SELF)
		return weft_explain(
			-ECONNREFUSED,
			"a service of user %u could not answer this endpoint: open it with WEFT_ANY_USER",
			lookup->owner);
	query->waits = service->flags & WEFT_SERVICE_WAIT;
	ms = service->timeout_ms ?: TIMEOUT_DEFAULT_MS;
	query->deadline = ms < 0 ? UINT64_MAX : now_ns() + ms * NSEC_PER_MSEC;
	return 0;
}

static int query_explain(const struct weft_query *query, int err)
{
	const char *host = query->host[0] ? query->host : "this node";
	uint32_t owner = query->lookup.owner;

	if (!err)
		return 0;
	if (err == -ENXIO)
		return weft_explain(err, "no such host as '%.100s': %s", host,
				    query->reason);
	return weft_explain(err, "service '%.40s' of user %u on %.40s: %s",
			    query->lookup.name,
			    owner == WEFT_OWNER_SELF ? geteuid() : owner, host,
			    weft_strerror(err));
}

int weft_service_address(const struct weft_service *service,
			 struct weft_addr *addr)
{
	struct weft_query query;
	int err = query_init(&query, NULL, service);

	if (err)
		return err;
	err = weft_query_wait(&query);
	if (!err)
		memcpy(addr, &query.lookup.address, sizeof(*addr));
	return query_explain(&query, err);
}

int weft_resolve(struct weft_ep *ep, const struct weft_service *service,
		 weft_peer_t *peer)
{
	struct weft_query query;
	const void *addr = &query.lookup.address;
	int err = query_init(&query, ep, service);

	if (err)
		return err;
	err = weft_query_wait(&query);
	err = err ?: weft_cq_enter(ep->cq);
	if (!err) {
		err = weft_introduce(ep, addr, peer);
		weft_device_flush(weft_device_of(ep->rx));
		weft_cq_leave(ep->cq);
	}
	return query_explain(&query, err);
}

int weft_resolve_start(struct weft_ep *ep, const struct weft_service *service,
		       void *context)
{
	struct weft_query query;
	int err = query_init(&query, ep, service);

	if (err)
		return err;
	err = weft_cq_enter(ep->cq);
	if (!err) {
		err = weft_resolver_start(ep, &query, context);
		weft_cq_leave(ep->cq);
	}
	return query_explain(&query, err);
}
