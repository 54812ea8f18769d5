// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Regions.  Unlike the module, the model does not see one being unmapped. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

#define IDLE_POLL_US 50

/* The table holds it, and so does each transfer that may touch its memory. */
struct region {
	LIST_ENTRY(region) in_table;
	LIST_ENTRY(region) in_ctx;
	struct ctx *ctx;
	const struct xfer *holder;
	struct weft_register arg;
	u64 counts[WEFT_NR_RMA_OPS];
	u32 users;
	bool revoked;
};

static struct region_list *bucket_of(u64 key)
{
	return &model->regions[key % NR_REGION_BUCKETS];
}

static struct region *region_find(u64 key)
{
	struct region *region;

	LIST_FOREACH(region, bucket_of(key), in_table)
		if (region->arg.key == key)
			break;
	return region;
}

static bool region_is_mapped(const struct weft_register *arg)
{
	u64 at = arg->buffer.addr, end = at + arg->buffer.len;
	bool writes = arg->rights & ~(1U << WEFT_RMA_GET);
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL, *rest;
	size_t room;

	assert(maps);
	/* Each line starts as "low-high rw", and they are in order. */
	while (at < end && getline(&line, &room, maps) > 0) {
		u64 low = strtoull(line, &rest, 16);
		u64 high = strtoull(rest + 1, &rest, 16);

		if (low <= at && at < high && rest[1 + writes] != '-')
			at = high;
	}
	free(line);
	fclose(maps);
	return at >= end;
}

int region_add(struct ctx *ctx, struct weft_register *arg)
{
	struct region *region;

	if (!arg->rights || arg->rights >= 1U << WEFT_NR_RMA_OPS)
		return -EINVAL;
	if (!region_is_mapped(arg))
		return -EFAULT;
	if (ctx->nr_regions == WEFT_MAX_REGIONS)
		return -ENOSPC;
	arg->key = model_next_id();
	region = obj_new(sizeof(*region), OBJ_PLAIN);
	region->ctx = ctx;
	region->arg = *arg;
	LIST_INSERT_HEAD(bucket_of(arg->key), region, in_table);
	LIST_INSERT_HEAD(&ctx->regions, region, in_ctx);
	ctx->nr_regions++;
	return 0;
}

static void region_revoke(struct region *region, bool wait)
{
	LIST_REMOVE(region, in_table);
	LIST_REMOVE(region, in_ctx);
	region->ctx->nr_regions--;
	region->revoked = true;
	while (wait && region->users) {
		model_unlock();
		usleep(IDLE_POLL_US);
		model_lock();
	}
	obj_put(region);
}

int region_remove(struct ctx *ctx, u64 key)
{
	struct region *region = region_find(key);

	if (!region || region->ctx != ctx)
		return -EKEYREVOKED;
	region_revoke(region, true);
	return 0;
}

void region_remove_all(struct ctx *ctx, bool wait)
{
	while (!LIST_EMPTY(&ctx->regions))
		region_revoke(LIST_FIRST(&ctx->regions), wait);
}

int region_info(struct ctx *ctx, struct weft_region_info *info)
{
	struct region *region = region_find(info->key);

	if (!region || region->ctx != ctx)
		return -EKEYREVOKED;
	memcpy(info->counts, region->counts, sizeof(info->counts));
	return 0;
}

static bool region_permits(const struct region *region,
			   const struct weft_rma_desc *desc)
{
	u32 rights = 1U << desc->op;

	if (desc->atomic == WEFT_ATOMIC_LOAD)
		rights |= 1U << WEFT_RMA_GET;
	else if (desc->atomic & WEFT_ATOMIC_NO_FETCH)
		rights |= 1U << WEFT_RMA_PUT;
	return region->arg.rights & rights;
}

static int region_hold(struct xfer *target, struct region *region)
{
	/* A list is entered in one go, so the region's latest holder tells. */
	if (region->holder == target)
		return 0;
	if (target->nr_regions == WEFT_MAX_LIST_AREAS)
		return -ENOSPC;
	target->regions[target->nr_regions++] =
		(struct held_region){ obj_get(region), target->len };
	region->holder = target;
	region->users++;
	return 0;
}

int region_enter(struct xfer *target, const struct weft_extent *extent)
{
	struct region *region = region_find(extent->key);
	const struct weft_buffer *whole;
	int err;

	target->result = target->len;
	if (!region || region->ctx->pid != target->chan->ctx->pid)
		return -EKEYREVOKED;
	if (!region_permits(region, &target->rma))
		return -EOPNOTSUPP;
	whole = &region->arg.buffer;
	if (extent->addr > whole->len)
		return -ERANGE;
	if (extent->len > whole->len - extent->addr) {
		target->result += whole->len - extent->addr;
		return -ERANGE;
	}
	if (target->rma.op == WEFT_RMA_ATOMIC &&
	    (whole->addr + extent->addr) % extent->len)
		return -EINVAL;
	err = region_hold(target, region);
	if (!err)
		xfer_append(target, whole->addr + extent->addr, extent->len);
	return err;
}

bool region_is_revoked(const struct xfer *xfer, u64 *at)
{
	for (u32 i = 0; i < xfer->nr_regions; i++) {
		if (xfer->regions[i].region->revoked) {
			*at = xfer->regions[i].at;
			return true;
		}
	}
	return false;
}

void region_leave(struct xfer *target, bool success)
{
	for (u32 i = 0; i < target->nr_regions; i++) {
		struct region *region = target->regions[i].region;

		region->counts[target->rma.op] += success;
		region->holder = NULL;
		region->users--;
		obj_put(region);
	}
	obj_put(target->regions);
}
