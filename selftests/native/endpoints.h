/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Short ways to do what most tests do. */
#ifndef WEFT_NATIVE_ENDPOINTS_H
#define WEFT_NATIVE_ENDPOINTS_H

#include <errno.h>
#include <weft.h>

#include "check.h"
#include "model/model.h"

/* Only a hang takes this long. */
#define HANG_MS 20000

static inline struct weft_ep *open_on(unsigned int node,
				      const struct weft_attr *attr)
{
	struct weft_ep *ep;

	model_set_node(node);
	CHECK_EQ(weft_open(&ep, attr), 0);
	return ep;
}

static inline weft_peer_t add_peer(struct weft_ep *ep, struct weft_ep *other)
{
	weft_peer_t peer;

	CHECK_EQ(weft_peer_add(ep, weft_address(other), &peer), 0);
	return peer;
}

static inline struct weft_completion next_completion(struct weft_ep *ep)
{
	struct weft_completion done;

	CHECK_EQ(weft_wait(ep, &done, 1, HANG_MS), 1);
	return done;
}

static inline uint64_t counter(struct weft_ep *ep, const char *name)
{
	uint64_t value;

	CHECK_EQ(weft_counter(ep, name, &value), 0);
	return value;
}

/* One word goes from one endpoint to another, which has nothing pending. */
static inline void check_path(struct weft_ep *from, struct weft_ep *to)
{
	uint64_t out = (uintptr_t)from, in = 0;

	CHECK_EQ(weft_recv(to, add_peer(to, from), &in, 8, 99, NULL), 0);
	CHECK_EQ(weft_inject(from, add_peer(from, to), &out, 8, 99), 0);
	CHECK_EQ(next_completion(to).status, 0);
	CHECK_EQ(in, out);
}

#endif /* WEFT_NATIVE_ENDPOINTS_H */
