// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The checks that start every put, get and accumulate. */
#include "access.h"

/* A type's extent and its bounds may be negative. */
static bool access_is_within(const struct osc_access *access, __int128 start)
{
	const opal_datatype_t *type = &access->buffer.type->super;
	__int128 last = (__int128)(access->buffer.count - 1) *
			(type->ub - type->lb);

	return start + type->true_lb + (last < 0 ? last : 0) >= 0 &&
	       start + type->true_ub + (last > 0 ? last : 0) <=
		       access->target->area.len;
}

int osc_access_open(struct osc_access *access, ompi_win_t *win, int rank,
		    ptrdiff_t disp, int count, ompi_datatype_t *type)
{
	struct osc_window *window = osc_window_of(win);
	struct osc_target *target;
	__int128 start;
	int err = osc_target_get(window, rank, &target);

	if (err)
		return err;
	if (!osc_target_is_open(target))
		return MPI_ERR_RMA_SYNC;
	start = (__int128)disp * target->disp_unit;
	access->target = target;
	access->buffer = (struct osc_buffer){ ((uintptr_t)target->data ?:
						       target->area.base) +
						      (uintptr_t)start,
					      count, type };
	if (osc_window_is_dynamic(window) || !osc_buffer_len(&access->buffer))
		return MPI_SUCCESS;
	return access_is_within(access, start) ? MPI_SUCCESS :
						 MPI_ERR_RMA_RANGE;
}
