// SPDX-License-Identifier: GPL-2.0
/* Endpoints, and the node's table of them. */
#include <crypto/algapi.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "context.h"
#include "endpoint.h"
#include "transport.h"
#include "node.h"
#include "service.h"

/* Bits of an id that are its index in the table. */
#define EP_INDEX_BITS 24

/* Holds a reference to each endpoint.  Changes need weft_contexts_lock too. */
static DEFINE_XARRAY(ep_table);

static unsigned long ep_index(u64 id)
{
	return id & (BIT(EP_INDEX_BITS) - 1);
}

struct weft_endpoint *weft_ep_find(u64 id)
{
	struct weft_endpoint *ep;

	xa_lock(&ep_table);
	ep = xa_load(&ep_table, ep_index(id));
	if (ep && ep->id == id)
		refcount_inc(&ep->ref);
	else
		ep = NULL;
	xa_unlock(&ep_table);
	return ep;
}

struct weft_endpoint *weft_ep_find_own(struct weft_ctx *ctx, u64 id)
{
	struct weft_endpoint *ep = weft_ep_find(id);

	if (!ep || ep->ctx == ctx)
		return ep;
	weft_ep_put(ep);
	return NULL;
}

void weft_ep_put(struct weft_endpoint *ep)
{
	if (!refcount_dec_and_test(&ep->ref))
		return;
	weft_ctx_put(ep->ctx);
	kfree_sensitive(ep);
}

kuid_t weft_ep_uid(const struct weft_endpoint *ep)
{
	return ep->ctx->uid;
}

bool weft_ep_admits(const struct weft_endpoint *ep, const u8 *secret,
		    kuid_t uid)
{
	return !crypto_memneq(ep->secret, secret, WEFT_SECRET_SIZE) &&
	       (ep->any_user || uid_eq(ep->ctx->uid, uid));
}

/* Does not sleep. */
void weft_ep_address(const struct weft_endpoint *ep, struct weft_address *addr)
{
	int i;

	*addr = (struct weft_address){
		.version = WEFT_ADDRESS_VERSION,
		.node = cpu_to_le64(weft_node_id),
		.id = cpu_to_le64(ep->id),
	};
	memcpy(addr->secret, ep->secret, WEFT_SECRET_SIZE);
	for (i = 0; i < WEFT_NR_LINKS; i++)
		if (weft_transports[i]->describe)
			weft_transports[i]->describe(addr);
}

int weft_ep_open(struct weft_ctx *ctx, struct weft_endpoint_open *arg)
{
	struct weft_endpoint *ep = kzalloc(sizeof(*ep), GFP_KERNEL_ACCOUNT);
	int err;

	if (!ep)
		return -ENOMEM;
	ep->ctx = ctx;
	ep->any_user = arg->flags & WEFT_ENDPOINT_ANY_USER;
	ep->rail = arg->rail;
	get_random_bytes(ep->secret, WEFT_SECRET_SIZE);
	/* The table's, and ours. */
	refcount_set(&ep->ref, 2);

	mutex_lock(&weft_contexts_lock);
	err = ctx->nr_eps && !weft_user_has_room(ctx->uid) ? -ENOSPC : -EBUSY;
	while (err == -EBUSY) {
		ep->id = get_random_u64();
		if (ep->id)
			err = xa_insert(&ep_table, ep_index(ep->id), ep,
					GFP_KERNEL);
	}
	if (!err) {
		ctx->nr_eps++;
		refcount_inc(&ctx->ref);
		list_add(&ep->node, &ctx->eps);
		ctx->first_ep = ctx->first_ep ?: ep->id;
	}
	mutex_unlock(&weft_contexts_lock);
	if (err) {
		kfree_sensitive(ep);
		return err;
	}

	weft_ep_address(ep, &arg->address);
	weft_ep_put(ep);
	return 0;
}

static struct weft_channel *ep_get_any_chan(struct weft_endpoint *ep)
{
	struct weft_channel *chan;

	spin_lock(&ep->ctx->lock);
	ep->closed = true;
	chan = rb_entry_safe(ep->chans.rb_node, struct weft_channel, node);
	if (chan)
		weft_chan_get(chan);
	spin_unlock(&ep->ctx->lock);
	return chan;
}

/* The caller holds a reference of its own. */
void weft_ep_close(struct weft_endpoint *ep)
{
	struct weft_channel *chan;

	mutex_lock(&weft_contexts_lock);
	if (!list_empty(&ep->node)) {
		weft_service_withdraw(ep);
		xa_erase(&ep_table, ep_index(ep->id));
		list_del_init(&ep->node);
		ep->ctx->nr_eps--;
		weft_ep_put(ep);
	}
	mutex_unlock(&weft_contexts_lock);

	while ((chan = ep_get_any_chan(ep))) {
		weft_chan_close(chan);
		weft_chan_put(chan);
		cond_resched();
	}
}

static struct weft_endpoint *ctx_get_any_ep(struct weft_ctx *ctx)
{
	struct weft_endpoint *ep;

	mutex_lock(&weft_contexts_lock);
	ep = list_first_entry_or_null(&ctx->eps, struct weft_endpoint, node);
	if (ep)
		refcount_inc(&ep->ref);
	mutex_unlock(&weft_contexts_lock);
	return ep;
}

void weft_ep_close_all(struct weft_ctx *ctx)
{
	struct weft_endpoint *ep;

	while ((ep = ctx_get_any_ep(ctx))) {
		weft_ep_close(ep);
		weft_ep_put(ep);
	}
}
