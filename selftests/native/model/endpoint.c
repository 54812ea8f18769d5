// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Endpoints, and what tests do to them by their addresses. */
#include "internal.h"

struct ep *ep_find(u64 id)
{
	struct ep *ep;

	LIST_FOREACH(ep, &model->endpoints, node)
		if (ep->address.id == id)
			break;
	return ep;
}

int ep_refusal(const struct ep *ep, const struct weft_address *address)
{
	if (!ep)
		return -ECONNRESET;
	if (memcmp(ep->address.secret, address->secret, WEFT_SECRET_SIZE))
		return -ECONNREFUSED;
	return 0;
}

/* Well mixed and never 0, but the same in each run. */
u64 model_next_id(void)
{
	return ++model->nr_ids * 0x9e3779b97f4a7c15ULL;
}

void ep_open(struct ctx *ctx, struct weft_endpoint_open *arg)
{
	struct ep *ep = obj_new(sizeof(*ep), OBJ_PLAIN);
	u64 secret[] = { model_next_id(), model_next_id() };

	ep->ctx = ctx;
	ep->address.version = WEFT_ADDRESS_VERSION;
	ep->address.route_type = WEFT_ROUTE_IPV4;
	ep->address.node = ctx->host + 1;
	ep->address.id = model_next_id();
	memcpy(ep->address.secret, secret, sizeof(secret));
	arg->address = ep->address;
	LIST_INSERT_HEAD(&model->endpoints, ep, node);
	ctx->nr_eps++;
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
	ctx->nr_eps--;
	obj_put(ep);
	return 0;
}

void ep_close_all(struct ctx *ctx)
{
	struct ep *ep, *next;

	for (ep = LIST_FIRST(&model->endpoints); ep; ep = next) {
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
	ep_close_all(ep_find(id_of(addr))->ctx);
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
