// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The check of a list's extents, on any that a peer may send.  It must accept
 * just those that a plain reference does, and then find each byte in its area.
 */
#include <errno.h>
#include <stdlib.h>

#include "driver/mem/span.h"
#include "input.h"

#define MAX_EXTENTS 32

struct weft_buf {
	uint64_t size;
};

static const struct weft_buf areas[] = {
	{ 0 }, { 200 }, { 1000 }, { INT64_MAX }
};

static int find_area(void *arg, const struct weft_extent *extent,
		     struct weft_span *span, __u64 *size)
{
	if (extent->key >= sizeof(areas) / sizeof(*areas))
		return -EKEYREVOKED;
	span->area = &areas[extent->key];
	span->offset = extent->addr;
	*size = span->area->size;
	return 0;
}

/* Mostly small, and else close to a power of two at which sums overflow. */
static uint64_t take_number(struct input *in)
{
	uint64_t kind = take(in, 1);

	return (kind < 240 ? 0 : (kind % 4 << 62) - 128) + take(in, 1);
}

static int is_good(const struct weft_extent *extent)
{
	return extent->len && extent->key < sizeof(areas) / sizeof(*areas) &&
	       (__uint128_t)extent->addr + extent->len <=
		       areas[extent->key].size;
}

static void check_byte(const union weft_list_entry *entries, uint32_t count,
		       const struct weft_extent *extent, uint64_t start,
		       uint64_t skip)
{
	__u64 offset = start + skip, len = UINT64_MAX;

	assert(weft_spans_locate(entries, count, &offset, &len) ==
	       &areas[extent->key]);
	assert(offset == extent->addr + skip && len == extent->len - skip);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input in = { data, size };
	uint32_t i, count = 1 + take(&in, 1) % MAX_EXTENTS;
	union weft_list_entry *entries = malloc(count * sizeof(*entries));
	struct weft_extent extents[MAX_EXTENTS];
	__uint128_t sum = 0;
	int all_good = 1, err;
	__u64 len, good;

	for (i = 0; i < count; i++) {
		extents[i].key = (3 + take(&in, 1)) % 5;
		extents[i].addr = take_number(&in);
		extents[i].len = take_number(&in);
		entries[i].extent = extents[i];
		all_good &= is_good(&extents[i]);
		sum += extents[i].len;
	}
	len = sum + (int8_t)take(&in, 1) / 64;
	err = weft_spans_build(entries, count, len, find_area, NULL, &good);
	assert(!err == (all_good && sum == len) && good <= len);
	for (i = 0, sum = 0; !err && i < count; sum += extents[i++].len) {
		check_byte(entries, count, &extents[i], sum, 0);
		check_byte(entries, count, &extents[i], sum,
			   extents[i].len - 1);
	}
	free(entries);
	return 0;
}
