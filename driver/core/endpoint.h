/* SPDX-License-Identifier: GPL-2.0 */
/* Endpoints. */
#ifndef WEFT_CORE_ENDPOINT_H
#define WEFT_CORE_ENDPOINT_H

#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/uidgid.h>

#include "../../uapi/weft.h"

struct weft_ctx;
struct weft_service;

/**
 * struct weft_endpoint - an endpoint; fields with no lock named are constant
 * @node: in its context's list while it is open, under weft_contexts_lock
 * @ctx: its context
 * @id: as in its address
 * @secret: as in its address
 * @rail: the one that its program has chosen, if any
 * @service: its name, or NULL; under weft_contexts_lock
 * @chans: its live channels by peer, under the context's lock
 * @ref: references
 * @any_user: it takes messages from other user ids
 * @closed: it makes no more channels; under the context's lock
 */
struct weft_endpoint {
	struct list_head node;
	struct weft_ctx *ctx;
	u64 id;
	u8 secret[WEFT_SECRET_SIZE];
	struct weft_rail_name rail;
	struct weft_service *service;
	struct rb_root chans;
	refcount_t ref;
	bool any_user;
	bool closed;
};

void weft_ep_put(struct weft_endpoint *ep);
kuid_t weft_ep_uid(const struct weft_endpoint *ep);
bool weft_ep_admits(const struct weft_endpoint *ep, const u8 *secret,
		    kuid_t uid);
void weft_ep_address(const struct weft_endpoint *ep, struct weft_address *addr);
int weft_ep_open(struct weft_ctx *ctx, struct weft_endpoint_open *arg);
struct weft_endpoint *weft_ep_find_own(struct weft_ctx *ctx, u64 id);
void weft_ep_close(struct weft_endpoint *ep);
void weft_ep_close_all(struct weft_ctx *ctx);

/* Returns a reference, or NULL.  Does not sleep. */
struct weft_endpoint *weft_ep_find(u64 id);

#endif /* WEFT_CORE_ENDPOINT_H */
