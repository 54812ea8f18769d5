/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* MPI's accumulates, of every form. */
#ifndef WEFT_OMPI_OSC_ACCUMULATE_H
#define WEFT_OMPI_OSC_ACCUMULATE_H

#include "window.h"

int osc_accumulate(const void *origin, int origin_count,
		   ompi_datatype_t *origin_type, int rank, ptrdiff_t disp,
		   int count, ompi_datatype_t *type, MPI_Op op,
		   ompi_win_t *win);
int osc_get_accumulate(const void *origin, int origin_count,
		       ompi_datatype_t *origin_type, void *result,
		       int result_count, ompi_datatype_t *result_type, int rank,
		       ptrdiff_t disp, int count, ompi_datatype_t *type,
		       MPI_Op op, ompi_win_t *win);
int osc_fetch_and_op(const void *origin, void *result, ompi_datatype_t *type,
		     int rank, ptrdiff_t disp, MPI_Op op, ompi_win_t *win);
int osc_compare_and_swap(const void *origin, const void *compare, void *result,
			 ompi_datatype_t *type, int rank, ptrdiff_t disp,
			 ompi_win_t *win);
int osc_raccumulate(const void *origin, int origin_count,
		    ompi_datatype_t *origin_type, int rank, ptrdiff_t disp,
		    int count, ompi_datatype_t *type, MPI_Op op,
		    ompi_win_t *win, ompi_request_t **request);
int osc_rget_accumulate(const void *origin, int origin_count,
			ompi_datatype_t *origin_type, void *result,
			int result_count, ompi_datatype_t *result_type,
			int rank, ptrdiff_t disp, int count,
			ompi_datatype_t *type, MPI_Op op, ompi_win_t *win,
			ompi_request_t **request);

#endif /* WEFT_OMPI_OSC_ACCUMULATE_H */
