/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Lists of ranges, merged into the form that the module reads. */
#ifndef WEFT_CORE_RANGE_LIST_H
#define WEFT_CORE_RANGE_LIST_H

#include "op.h"

/**
 * struct weft_range_list - ranges, prepared for puts and gets
 * @refs: the program's, and one for each operation; nothing else ever changes
 * @nr_ranges: as the program gave them
 * @nr_local: the first entries of @extents, which are this side's
 * @nr_remote: those that follow, which are the target's
 * @len: bytes in all
 * @key: of the first range that has bytes, or else of the first
 * @extents: what is left of each side after merging
 * @ends: for each range, its bytes and those of all before it
 */
struct weft_range_list {
	unsigned int refs;
	uint32_t nr_ranges;
	uint32_t nr_local;
	uint32_t nr_remote;
	uint64_t len;
	uint64_t key;
	struct weft_extent *extents;
	uint64_t ends[];
};

struct weft_range_list *weft_range_list_build(const struct weft_range *ranges,
					      uint32_t count);
void weft_range_list_put(struct weft_range_list *list);
uint32_t weft_range_list_index(const struct weft_range_list *list, uint64_t at);

static inline struct weft_range_list *
weft_range_list_get(struct weft_range_list *list)
{
	__atomic_add_fetch(&list->refs, 1, __ATOMIC_RELAXED);
	return list;
}

/* The list of a put or get, or NULL. */
static inline struct weft_range_list *weft_op_list(const struct weft_op *op)
{
	return op->flags & (WEFT_GET | WEFT_PUT) ? op->rma.list : NULL;
}

#endif /* WEFT_CORE_RANGE_LIST_H */
