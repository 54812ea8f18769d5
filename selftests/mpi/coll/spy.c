// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A program's own definition of a library's call is the one that all find. */
#include <dlfcn.h>
#include <stdatomic.h>
#include <weft/coll.h>

#include "spy.h"

#define PASS_ON(count, name, ...)             \
	((void)atomic_fetch_add(&(count), 1), \
	 ((typeof(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__))

static atomic_int collectives, joins;

int spy_collectives(void)
{
	return collectives;
}

int spy_joins(void)
{
	return joins;
}

int weft_group_join(struct weft_ep *ep, const struct weft_set *members,
		    const struct weft_group_attr *attr,
		    struct weft_group **group, void *context)
{
	return PASS_ON(joins, weft_group_join, ep, members, attr, group,
		       context);
}

int weft_collective(struct weft_group *group, const struct weft_coll *coll,
		    uint32_t flags)
{
	return PASS_ON(collectives, weft_collective, group, coll, flags);
}

int weft_collectivev(struct weft_group *group, const struct weft_coll *coll,
		     const struct weft_block *in, const struct weft_block *out,
		     uint32_t flags)
{
	return PASS_ON(collectives, weft_collectivev, group, coll, in, out,
		       flags);
}

int weft_collective_wait(struct weft_group *group, const struct weft_coll *coll,
			 void (*idle)(void *arg), void *arg)
{
	return PASS_ON(collectives, weft_collective_wait, group, coll, idle,
		       arg);
}

int weft_collectivev_wait(struct weft_group *group,
			  const struct weft_coll *coll,
			  const struct weft_block *in,
			  const struct weft_block *out, uint32_t flags,
			  void (*idle)(void *arg), void *arg)
{
	return PASS_ON(collectives, weft_collectivev_wait, group, coll, in, out,
		       flags, idle, arg);
}
