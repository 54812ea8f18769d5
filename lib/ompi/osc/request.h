/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The requests of MPI_Rput() and MPI_Rget(). */
#ifndef WEFT_OMPI_OSC_REQUEST_H
#define WEFT_OMPI_OSC_REQUEST_H

#include "target.h"

#include <ompi/request/request.h>

/*
 * Gives a batch whose end completes *@request, or NULL for lack of memory.  A
 * flush of the target waits for it too.  Close it once it has been filled.
 */
struct osc_batch *osc_request_open(ompi_win_t *win, struct osc_target *target,
				   ompi_request_t **request);

/* A call's request starts out complete, so a wait for it will not poll. */
static inline void osc_request_preset(ompi_win_t *win, ompi_request_t **request)
{
	if (!request)
		return;
	*request = &ompi_request_empty;
	osc_window_tick(osc_window_of(win));
}

#endif /* WEFT_OMPI_OSC_REQUEST_H */
