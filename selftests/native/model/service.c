// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Names of endpoints, and of hosts.  As in the guests, node N is "nodeN".  All
 * of the model's processes belong to one user.
 */
#include <stdio.h>

#include "internal.h"
#include "lib/dev/host.h"
#include "service.h"

/* A node's address is its number. */
int weft_host_find(const char *host, struct weft_lookup *lookup,
		   const char **reason)
{
	unsigned int node;
	char rest;

	if (!strcmp(host, "localhost") || !strcmp(host, "127.0.0.1"))
		return 0;
	if (sscanf(host, "node%9u%c", &node, &rest) != 1) {
		*reason = "the model has only localhost and nodeN";
		return -ENXIO;
	}
	memcpy(lookup->ips[lookup->nr_ips++], &node, sizeof(node));
	return 0;
}

static struct ep *service_find(unsigned int host, const char *name)
{
	struct ep *ep;

	LIST_FOREACH(ep, &model->endpoints, node)
		if (ep->ctx->host == host && !strcmp(ep->name, name) &&
		    (!model_is_shared() || process_is_alive(ep->ctx->pid)))
			break;
	return ep;
}

int service_listen(struct ctx *ctx, const struct weft_listen *arg)
{
	struct ep *ep = ep_find(arg->endpoint);

	if (!ep || ep->ctx != ctx)
		return -ENOENT;
	if (arg->name[0] && ep->name[0])
		return -EISCONN;
	if (arg->name[0] && service_find(ctx->host, arg->name))
		return -EADDRINUSE;
	memcpy(ep->name, arg->name, sizeof(ep->name));
	return 0;
}

int service_lookup(struct ctx *ctx, struct weft_lookup *arg)
{
	unsigned int host = ctx->host;
	struct ep *ep;

	assert(arg->name[0]);
	if (arg->nr_ips)
		memcpy(&host, arg->ips[0], sizeof(host));
	ep = service_find(host, arg->name);
	if (!ep || arg->owner != WEFT_OWNER_SELF)
		return -ESRCH;
	arg->address = ep->address;
	return 0;
}
