/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Spans: the extents of a list, once they are checked.  A peer or a program
 * wrote those, so the check also builds in user space, where it is fuzzed.
 */
#ifndef WEFT_MEM_SPAN_H
#define WEFT_MEM_SPAN_H

#include "../../uapi/weft_ring.h"

struct weft_buf;

/**
 * struct weft_span - contiguous bytes of a list
 * @end: its bytes, and those of all spans before it
 * @offset: of its first byte in @area
 * @area: a whole region, a whole import, or the address space
 */
struct weft_span {
	__u64 end;
	__u64 offset;
	const struct weft_buf *area;
};

/* A span takes the place of its extent, so a list needs only one array. */
union weft_list_entry {
	struct weft_extent extent;
	struct weft_span span;
};

/*
 * Set the area and offset of @span for @extent, and *@size to the area's.
 * Returns 0 or an error.
 */
typedef int weft_area_fn(void *arg, const struct weft_extent *extent,
			 struct weft_span *span, __u64 *size);

/*
 * Turn @count extents, of @len bytes in all, into spans.  Returns -EBADMSG if
 * they do not add up to that, -ERANGE if one leaves its area, or the error of
 * @find.  *@good is then the number of bytes before the first bad one.
 */
int weft_spans_build(union weft_list_entry *entries, __u32 count, __u64 len,
		     weft_area_fn *find, void *arg, __u64 *good);

/*
 * The area that has byte *@offset of the list, which must exist.  *@offset
 * becomes its place there, and *@len is cut at the end of its span.
 */
const struct weft_buf *weft_spans_locate(const union weft_list_entry *entries,
					 __u32 count, __u64 *offset,
					 __u64 *len);

#endif /* WEFT_MEM_SPAN_H */
