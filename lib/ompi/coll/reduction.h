/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which of MPI's reductions weft can do. */
#ifndef WEFT_OMPI_COLL_REDUCTION_H
#define WEFT_OMPI_COLL_REDUCTION_H

#include <weft/coll.h>

#include "../endpoint.h"

void weft_ompi_reductions_init(void);
bool weft_ompi_reduction_find(MPI_Datatype type, MPI_Op op,
			      struct weft_coll *coll);

#endif /* WEFT_OMPI_COLL_REDUCTION_H */
