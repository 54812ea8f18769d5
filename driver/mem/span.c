// SPDX-License-Identifier: GPL-2.0
/* Checking the extents of a list, and finding a byte among them. */
#include <linux/errno.h>

#include "span.h"

int weft_spans_build(union weft_list_entry *entries, __u32 count, __u64 len,
		     weft_area_fn *find, void *arg, __u64 *good)
{
	struct weft_extent extent;
	struct weft_span *span;
	__u64 size;
	__u32 i;
	int err;

	*good = 0;
	for (i = 0; i < count; i++) {
		extent = entries[i].extent;
		span = &entries[i].span;
		if (!extent.len || extent.len > len - *good)
			return -EBADMSG;
		err = find(arg, &extent, span, &size);
		if (err)
			return err;
		if (span->offset > size)
			return -ERANGE;
		if (extent.len > size - span->offset) {
			*good += size - span->offset;
			return -ERANGE;
		}
		*good += extent.len;
		span->end = *good;
	}
	return *good == len ? 0 : -EBADMSG;
}

const struct weft_buf *weft_spans_locate(const union weft_list_entry *entries,
					 __u32 count, __u64 *offset, __u64 *len)
{
	__u32 low = 0, high = count - 1, middle;
	const struct weft_span *span;

	while (low < high) {
		middle = low + (high - low) / 2;
		if (entries[middle].span.end > *offset)
			high = middle;
		else
			low = middle + 1;
	}
	span = &entries[low].span;
	if (*len > span->end - *offset)
		*len = span->end - *offset;
	*offset += span->offset - (low ? entries[low - 1].span.end : 0);
	return span->area;
}
