/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The memory that a context's lanes send from, which the kernel can read. */
#ifndef WEFT_LINK_LANE_POOL_H
#define WEFT_LINK_LANE_POOL_H

#include "../core/op.h"

#define WEFT_LANE_POOL_SIZES 3
#define WEFT_LANE_POOL_BLOCKS_MAX 512

/**
 * struct weft_lane_pool - blocks of a few sizes, each for one record
 * @bytes: the mapping
 * @sizes: from small to large
 * @sizes.nr_free: entries of @sizes.free
 * @sizes.free: offsets in lines; the last is likely to be in the CPU's cache
 */
struct weft_lane_pool {
	uint8_t *bytes;
	struct {
		uint32_t nr_free;
		uint16_t free[WEFT_LANE_POOL_BLOCKS_MAX];
	} sizes[WEFT_LANE_POOL_SIZES];
};

int weft_lane_pool_create(int fd, struct weft_lane_pool **pool);
void weft_lane_pool_destroy(struct weft_lane_pool *pool);
bool weft_lane_pool_has(const struct weft_lane_pool *pool, uint32_t len,
			uint32_t count);
bool weft_lane_pool_is_low(const struct weft_lane_pool *pool, uint32_t len);
uint32_t weft_lane_pool_take(struct weft_lane_pool *pool, uint32_t len);
void weft_lane_pool_put(struct weft_lane_pool *pool, uint32_t offset);

#endif /* WEFT_LINK_LANE_POOL_H */
