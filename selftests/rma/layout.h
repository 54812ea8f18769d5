/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Seeded lists of ranges, and a plain reference for what they do. */
#ifndef RMA_LAYOUT_H
#define RMA_LAYOUT_H

#include <weft/rma.h>

#define NR_AREAS 4
#define AREA_SIZE ((size_t)1 << 20)
#define LAYOUT_MAX 3000

enum side {
	INITIATOR,
	TARGET
};

/* No two ranges of a layout overlap, on either side. */
struct layout {
	bool is_put;
	size_t count;
	size_t bytes;
	struct {
		size_t len;
		unsigned int area[2];
		size_t offset[2];
	} ranges[LAYOUT_MAX];
};

/* What the areas of both sides should hold. */
struct reference {
	char bytes[2][NR_AREAS][AREA_SIZE];
};

void layout_draw(struct layout *layout, uint64_t *seed);
/* For the initiator's areas at @bufs, and the target's with @keys. */
void layout_ranges(const struct layout *layout, char *const *bufs,
		   const uint64_t *keys, struct weft_range *ranges);

struct reference *reference_create(uint64_t seed);
void reference_apply(struct reference *reference, const struct layout *layout);

#endif /* RMA_LAYOUT_H */
