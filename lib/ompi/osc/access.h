/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The checks that start every put, get and accumulate. */
#ifndef WEFT_OMPI_OSC_ACCESS_H
#define WEFT_OMPI_OSC_ACCESS_H

#include "cursor.h"
#include "target.h"

/**
 * struct osc_access - the target's side of an operation
 * @target: the rank
 * @buffer: in this process if the target's memory is mapped, else in its own
 */
struct osc_access {
	struct osc_target *target;
	struct osc_buffer buffer;
};

/* Checks the epoch, and the range unless the window is dynamic. */
int osc_access_open(struct osc_access *access, ompi_win_t *win, int rank,
		    ptrdiff_t disp, int count, ompi_datatype_t *type);

/*
 * The fast path to @len contiguous bytes.  Returns NULL unless they are mapped,
 * and osc_access_open() would succeed.
 */
static inline void *osc_access_direct(const struct osc_target *target,
				      ptrdiff_t disp, size_t len)
{
	uint64_t start, end;

	if (unlikely(!target || !target->data || !osc_target_is_open(target) ||
		     __builtin_mul_overflow((uint64_t)disp, target->disp_unit,
					    &start) ||
		     __builtin_add_overflow(start, len, &end) ||
		     end > target->area.len))
		return NULL;
	return target->data + start;
}

#endif /* WEFT_OMPI_OSC_ACCESS_H */
