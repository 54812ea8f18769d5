// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include <stdlib.h>
#include <string.h>

#include "../native/check.h"
#include "layout.h"

/* Lengths and gaps are up to @most times @unit. */
static const struct shape {
	uint32_t unit;
	uint32_t most;
} shapes[] = {
	{ 1, 40 },   { 1, 5000 },  { 1, 300000 }, { 512, 100 },
	{ 4096, 2 }, { 4096, 12 }, { 4096, 100 },
};

static const uint32_t counts[] = { 1, 4, 40, 400, LAYOUT_MAX };

#define PICK(seed, array) \
	((array)[draw(seed, sizeof(array) / sizeof(*(array)))])

/* Place range @i on one side.  Returns false if its area is full. */
static bool layout_place(struct layout *layout, size_t i, enum side side,
			 size_t *used, struct shape shape, uint64_t *seed)
{
	unsigned int area = i ? layout->ranges[i - 1].area[side] : 0;

	/* One in three goes on where the last ended. */
	if (draw(seed, 3)) {
		area = draw(seed, NR_AREAS);
		used[area] += (size_t)shape.unit * draw(seed, 3);
	}
	layout->ranges[i].area[side] = area;
	layout->ranges[i].offset[side] = used[area];
	used[area] += layout->ranges[i].len;
	return used[area] <= AREA_SIZE;
}

void layout_draw(struct layout *layout, uint64_t *seed)
{
	size_t i, count = 1 + draw(seed, PICK(seed, counts));
	struct shape shape = PICK(seed, shapes);
	size_t used[2][NR_AREAS] = {};
	bool mixed = !draw(seed, 4);

	layout->is_put = draw(seed, 2);
	layout->bytes = 0;
	for (i = 0; i < count; i++) {
		if (mixed && !draw(seed, 8))
			shape = PICK(seed, shapes);
		layout->ranges[i].len = (size_t)shape.unit *
					draw(seed, shape.most + 1);
		if (!layout_place(layout, i, INITIATOR, used[0], shape, seed) ||
		    !layout_place(layout, i, TARGET, used[1], shape, seed))
			break;
		layout->bytes += layout->ranges[i].len;
	}
	layout->count = i;
}

void layout_ranges(const struct layout *layout, char *const *bufs,
		   const uint64_t *keys, struct weft_range *ranges)
{
	for (size_t i = 0; i < layout->count; i++) {
		typeof(*layout->ranges) *range = &layout->ranges[i];

		ranges[i] = (struct weft_range){
			.buf = bufs[range->area[INITIATOR]] +
			       range->offset[INITIATOR],
			.key = keys[range->area[TARGET]],
			.offset = range->offset[TARGET],
			.len = range->len,
		};
	}
}

struct reference *reference_create(uint64_t seed)
{
	struct reference *reference = malloc(sizeof(*reference));
	uint64_t *words = (uint64_t *)reference;

	CHECK(reference);
	for (size_t i = 0; i < sizeof(*reference) / sizeof(*words); i++)
		words[i] = (seed + i) * 0x9e3779b97f4a7c15ULL;
	return reference;
}

void reference_apply(struct reference *reference, const struct layout *layout)
{
	enum side to = layout->is_put ? TARGET : INITIATOR, from = !to;

	for (size_t i = 0; i < layout->count; i++) {
		typeof(*layout->ranges) *range = &layout->ranges[i];

		memcpy(reference->bytes[to][range->area[to]] +
			       range->offset[to],
		       reference->bytes[from][range->area[from]] +
			       range->offset[from],
		       range->len);
	}
}
