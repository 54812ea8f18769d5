/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Moving bytes between this rank and a target whose memory it has not mapped.
 * Each function moves the next @len bytes of both cursors.  All need the
 * window's mutex, and osc_areas_refresh() before them.
 */
#ifndef WEFT_OMPI_OSC_REMOTE_H
#define WEFT_OMPI_OSC_REMOTE_H

#include "cursor.h"
#include "target.h"

/* The most bytes that a call copies through a buffer of its own at a time. */
#define OSC_STAGE_SIZE (256U << 10)

/*
 * Adds an operation for each block of the target's to @batch, with no copy.
 * @flags has WEFT_PUT or WEFT_GET.
 */
int osc_remote_post(struct osc_batch *batch, struct osc_cursor *remote,
		    struct osc_cursor *local, size_t len, uint32_t flags);

/* These two wait. */
int osc_remote_write(struct osc_target *target, struct osc_cursor *remote,
		     const void *bytes, size_t len);
int osc_remote_read(struct osc_target *target, struct osc_cursor *remote,
		    struct osc_cursor *local, size_t len);

/* Is a get better copied through a buffer, which osc_remote_read() does? */
static inline bool osc_remote_read_is_staged(const struct osc_cursor *remote,
					     const struct osc_cursor *local)
{
	return remote->is_fine || local->is_fine || local->on_device;
}

#endif /* WEFT_OMPI_OSC_REMOTE_H */
