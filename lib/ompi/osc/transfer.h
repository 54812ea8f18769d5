/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* MPI_Put() and MPI_Get(), and their forms with a request. */
#ifndef WEFT_OMPI_OSC_TRANSFER_H
#define WEFT_OMPI_OSC_TRANSFER_H

#include "window.h"

int osc_put(const void *origin, int origin_count, ompi_datatype_t *origin_type,
	    int rank, ptrdiff_t disp, int count, ompi_datatype_t *type,
	    ompi_win_t *win);
int osc_get(void *origin, int origin_count, ompi_datatype_t *origin_type,
	    int rank, ptrdiff_t disp, int count, ompi_datatype_t *type,
	    ompi_win_t *win);
int osc_rput(const void *origin, int origin_count, ompi_datatype_t *origin_type,
	     int rank, ptrdiff_t disp, int count, ompi_datatype_t *type,
	     ompi_win_t *win, ompi_request_t **request);
int osc_rget(void *origin, int origin_count, ompi_datatype_t *origin_type,
	     int rank, ptrdiff_t disp, int count, ompi_datatype_t *type,
	     ompi_win_t *win, ompi_request_t **request);

#endif /* WEFT_OMPI_OSC_TRANSFER_H */
