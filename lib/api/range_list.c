// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls that make and free a list of ranges. */
#include "../core/range_list.h"
#include "error.h"

static int ranges_check(const struct weft_range *ranges, size_t count)
{
	uint64_t len = 0;
	size_t i;

	if (!count || count > WEFT_RANGES_MAX)
		return weft_explain(-EINVAL,
				    "a list has from 1 to %u ranges, not %zu",
				    WEFT_RANGES_MAX, count);
	if (!ranges)
		return weft_explain(-EFAULT, "the array of ranges is null");
	for (i = 0; i < count; i++) {
		if (ranges[i].len && !ranges[i].buf)
			return weft_explain(-EFAULT,
					    "range %zu has a null buffer", i);
		if (ranges[i].len > SSIZE_MAX - len)
			return weft_explain(
				-EINVAL,
				"range %zu takes the list past SSIZE_MAX bytes",
				i);
		len += ranges[i].len;
	}
	return 0;
}

int weft_range_list_create(struct weft_range_list **list,
			   const struct weft_range *ranges, size_t count)
{
	int err = ranges_check(ranges, count);

	if (err)
		return err;
	*list = weft_range_list_build(ranges, count);
	return *list ? 0 :
		       weft_explain(-ENOMEM, "no memory for %zu ranges", count);
}

void weft_range_list_free(struct weft_range_list *list)
{
	if (list)
		weft_range_list_put(list);
}
