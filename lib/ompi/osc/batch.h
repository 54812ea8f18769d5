/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Operations on one target that are waited for together. */
#ifndef WEFT_OMPI_OSC_BATCH_H
#define WEFT_OMPI_OSC_BATCH_H

#include <weft/rma.h>

#include "../endpoint.h"

struct osc_target;

/**
 * struct osc_batch - operations under way; one thread at a time adds to it
 * @op: their context
 * @target: theirs
 * @end: runs when the last ends after osc_batch_close()
 * @holds: one for each, and one until the batch is closed
 * @status: weft's first error
 */
struct osc_batch {
	struct weft_ompi_op op;
	struct osc_target *target;
	void (*end)(struct osc_batch *batch);
	int holds;
	int status;
};

void osc_batch_init(struct osc_batch *batch, struct osc_target *target);

/* @rma lacks only its peer and context.  A failure shows in the wait. */
void osc_batch_post(struct osc_batch *batch, struct weft_rma *rma,
		    uint32_t flags);
void osc_batch_hold(struct osc_batch *batch);
void osc_batch_release(struct osc_batch *batch, int status);
int osc_batch_error(const struct osc_batch *batch, int status);

/* Leaves the batch empty, and fit for more. */
int osc_batch_wait(struct osc_batch *batch);

static inline void osc_batch_close(struct osc_batch *batch)
{
	osc_batch_release(batch, 0);
}

#endif /* WEFT_OMPI_OSC_BATCH_H */
