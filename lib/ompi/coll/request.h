/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The requests of non-blocking collectives. */
#ifndef WEFT_OMPI_COLL_REQUEST_H
#define WEFT_OMPI_COLL_REQUEST_H

#include "call.h"

bool weft_ompi_coll_request_fits(void);
int weft_ompi_call_start(const struct coll_call *call, struct coll_group *group,
			 ompi_request_t **request);

#endif /* WEFT_OMPI_COLL_REQUEST_H */
