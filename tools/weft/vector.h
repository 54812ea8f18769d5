/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Arrays that grow.  A zeroed one is empty, and free() of its items ends it. */
#ifndef TOOL_VECTOR_H
#define TOOL_VECTOR_H

#include <stdlib.h>

#include "util.h"

#define DECLARE_VECTOR(type, name) \
	struct {                   \
		type *items;       \
		size_t count;      \
	} name

/* The array doubles, so it may be full only at a power of two. */
static inline void *vector_make_room(void *items, size_t count, size_t size)
{
	if (items && count & (count - 1))
		return items;
	return must_have(reallocarray(items, 2 * count ?: 1, size));
}

/* Gives the new last item, which the caller must set. */
#define vector_add(v)                                       \
	((v).items = vector_make_room((v).items, (v).count, \
				      sizeof(*(v).items)),  \
	 &(v).items[(v).count++])

#define vector_for_each(item, v)           \
	for (__auto_type item = (v).items; \
	     item && item < (v).items + (v).count; item++)

#define vector_sort(v, compare)                                         \
	do {                                                            \
		if ((v).count)                                          \
			qsort((v).items, (v).count, sizeof(*(v).items), \
			      compare);                                 \
	} while (0)

/* For a comparison function: -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif /* TOOL_VECTOR_H */
