// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A record takes the smallest free block that holds it. */
#include <stdlib.h>

#include "../dev/sys.h"
#include "lane_pool.h"

#define SMALL_SIZE 256
#define MIDDLE_SIZE WEFT_RECORD_SIZE(2048)
#define MIDDLE_START (WEFT_LANE_POOL_BLOCKS_MAX * SMALL_SIZE)
#define LARGE_START (MIDDLE_START + 96 * MIDDLE_SIZE)

static const struct {
	uint32_t size;
	uint32_t start;
	uint32_t end;
} areas[WEFT_LANE_POOL_SIZES] = {
	{ SMALL_SIZE, 0, MIDDLE_START },
	{ MIDDLE_SIZE, MIDDLE_START, LARGE_START },
	{ WEFT_RECORD_SIZE(WEFT_EAGER_MAX), LARGE_START, WEFT_LANE_POOL_SIZE },
};

static uint32_t area_blocks(int area)
{
	return (areas[area].end - areas[area].start) / areas[area].size;
}

/* The first area whose blocks hold a payload of @len bytes. */
static int area_for(uint32_t len)
{
	return (WEFT_RECORD_SIZE(len) > SMALL_SIZE) +
	       (WEFT_RECORD_SIZE(len) > MIDDLE_SIZE);
}

/* @fd is the context's. */
int weft_lane_pool_create(int fd, struct weft_lane_pool **out)
{
	struct weft_lane_pool *pool = calloc(1, sizeof(*pool));
	void *bytes;
	int err;

	err = pool ? weft_sys_map(fd, WEFT_MAP_LANE_POOL, WEFT_LANE_POOL_SIZE,
				  &bytes) :
		     -ENOMEM;
	if (err) {
		free(pool);
		return err;
	}
	pool->bytes = bytes;
	for (int area = 0; area < WEFT_LANE_POOL_SIZES; area++)
		for (uint32_t i = area_blocks(area); i--;)
			weft_lane_pool_put(pool, areas[area].start +
							 i * areas[area].size);
	*out = pool;
	return 0;
}

void weft_lane_pool_destroy(struct weft_lane_pool *pool)
{
	weft_sys_unmap(pool->bytes, WEFT_LANE_POOL_SIZE);
	free(pool);
}

/* Are there blocks for @count payloads of @len bytes? */
bool weft_lane_pool_has(const struct weft_lane_pool *pool, uint32_t len,
			uint32_t count)
{
	for (int area = area_for(len); area < WEFT_LANE_POOL_SIZES; area++)
		if (pool->sizes[area].nr_free >= count)
			return true;
	return false;
}

bool weft_lane_pool_is_low(const struct weft_lane_pool *pool, uint32_t len)
{
	int area = area_for(len);

	return pool->sizes[area].nr_free < area_blocks(area) / 2;
}

/* Returns the offset of a block, which weft_lane_pool_has() has promised. */
uint32_t weft_lane_pool_take(struct weft_lane_pool *pool, uint32_t len)
{
	int area = area_for(len);

	while (!pool->sizes[area].nr_free)
		area++;
	return pool->sizes[area].free[--pool->sizes[area].nr_free] * WEFT_LINE;
}

void weft_lane_pool_put(struct weft_lane_pool *pool, uint32_t offset)
{
	int area = (offset >= MIDDLE_START) + (offset >= LARGE_START);

	pool->sizes[area].free[pool->sizes[area].nr_free++] = offset /
							      WEFT_LINE;
}
