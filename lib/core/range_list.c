// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A list is one stream of bytes, which each side cuts into extents in its own
 * way.  The module knows only the extents, and says at which byte of the stream
 * an operation failed.
 */
#include <stdlib.h>

#include "range_list.h"

ASSERT_SAME(WEFT_RANGES_MAX, WEFT_MAX_EXTENTS);
ASSERT_SAME(WEFT_LIST_REGIONS_MAX, WEFT_MAX_LIST_AREAS);

static struct weft_extent range_side(const struct weft_range *range, bool local)
{
	if (local)
		return (struct weft_extent){ 0, (uintptr_t)range->buf,
					     range->len };
	return (struct weft_extent){ range->key, range->offset, range->len };
}

static bool extent_follows(const struct weft_extent *next,
			   const struct weft_extent *last)
{
	return next->key == last->key && next->addr > last->addr &&
	       next->addr - last->addr == last->len;
}

/* Counts the extents of one side, and writes them to @out if there is one. */
static uint32_t ranges_merge(const struct weft_range *ranges, uint32_t count,
			     bool local, struct weft_extent *out)
{
	struct weft_extent last = {}, next;
	uint32_t i, nr = 0;

	for (i = 0; i < count; i++) {
		next = range_side(&ranges[i], local);
		if (!next.len)
			continue;
		if (nr && extent_follows(&next, &last)) {
			last.len += next.len;
		} else {
			last = next;
			nr++;
		}
		if (out)
			out[nr - 1] = last;
	}
	return nr;
}

/* The ranges have been checked.  Returns NULL if there is no memory. */
struct weft_range_list *weft_range_list_build(const struct weft_range *ranges,
					      uint32_t count)
{
	uint32_t i, nr_local = ranges_merge(ranges, count, true, NULL);
	uint32_t nr_remote = ranges_merge(ranges, count, false, NULL);
	struct weft_range_list *list;

	list = malloc(sizeof(*list) + count * sizeof(*list->ends) +
		      (nr_local + nr_remote) * sizeof(*list->extents));
	if (!list)
		return NULL;
	*list = (struct weft_range_list){
		.refs = 1,
		.nr_ranges = count,
		.nr_local = nr_local,
		.nr_remote = nr_remote,
		.extents = (void *)&list->ends[count],
	};
	ranges_merge(ranges, count, true, list->extents);
	ranges_merge(ranges, count, false, list->extents + nr_local);
	for (i = 0; i < count; i++) {
		list->len += ranges[i].len;
		list->ends[i] = list->len;
	}
	list->key = nr_remote ? list->extents[nr_local].key : ranges->key;
	return list;
}

void weft_range_list_put(struct weft_range_list *list)
{
	if (!__atomic_sub_fetch(&list->refs, 1, __ATOMIC_ACQ_REL))
		free(list);
}

/* The range that has byte @at of the stream; the first, if none has bytes. */
uint32_t weft_range_list_index(const struct weft_range_list *list, uint64_t at)
{
	uint32_t low = 0, high = list->len ? list->nr_ranges - 1 : 0, middle;

	while (low < high) {
		middle = low + (high - low) / 2;
		if (list->ends[middle] > at)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}
