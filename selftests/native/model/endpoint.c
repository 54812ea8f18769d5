// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Endpoints, and what tests do to them by their addresses. */
#include "internal.h"

static LIST_HEAD(, ep) endpoints;

struct ep *ep_find(u64 id)
{
	struct ep *ep;

	LIST_FOREACH(ep, &endpoints, node)
		if (ep->address.id == id)
			break;
	return ep;
}

/* Well mixed and never 0, but the same in each run. */
static u64 next_id(void)
{
	static u64 count;

	return ++count * 0x9e3779b97f4a7c15ULL;
}

void ep_open(struct ctx *ctx, struct weft_endpoint_open *arg)
{
	struct ep *ep = obj_new(sizeof(*ep), NULL);
	u64 secret[] = { next_id(), next_id() };

	ep->ctx = ctx;
	ep->address.version = WEFT_ADDRESS_VERSION;
	ep->address.route_type = 1;
	ep->address.node = ctx->host + 1;
	ep->address.id = next_id();
	memcpy(ep->address.secret, secret, sizeof(secret));
	arg->address = ep->address;
	LIST_INSERT_HEAD(&endpoints, ep, node);
}

int ep_close(struct ctx *ctx, u64 id)
{
	struct ep *ep = ep_find(id);

	if (!ep || ep->ctx != ctx)
		return -ENOENT;
	for (u32 i = 0; i < ctx->nr_chans; i++)
		if (ctx->chans[i] && ctx->chans[i]->ep_id == id)
			chan_shut(ctx->chans[i]);
	LIST_REMOVE(ep, node);
	obj_put(ep);
	return 0;
}

void ctx_kill(struct ctx *ctx)
{
	struct ep *ep, *next;

	for (ep = LIST_FIRST(&endpoints); ep; ep = next) {
		next = LIST_NEXT(ep, node);
		if (ep->ctx == ctx)
			ep_close(ctx, ep->address.id);
	}
}

static u64 id_of(const struct weft_addr *addr)
{
	struct weft_address address;

	memcpy(&address, addr, sizeof(address));
	return address.id;
}

void model_kill(const struct weft_addr *addr)
{
	model_lock();
	ctx_kill(ep_find(id_of(addr))->ctx);
	model_unlock();
}

void model_shift_inbox(const struct weft_addr *addr, uint32_t bytes)
{
	model_lock();
	ep_find(id_of(addr))->ctx->inbox_head += bytes;
	model_unlock();
}

struct weft_ring *model_ring(const struct weft_addr *from,
			     const struct weft_addr *to)
{
	struct chan *chan;

	model_lock();
	chan = chan_find(ep_find(id_of(from)), id_of(to));
	model_unlock();
	return chan ? chan->tx : NULL;
}
