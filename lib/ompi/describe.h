/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Telling "weft stat --pending" of ranks and communicators. */
#ifndef WEFT_OMPI_DESCRIBE_H
#define WEFT_OMPI_DESCRIBE_H

#include "endpoint.h"

#pragma GCC visibility push(hidden)

void weft_ompi_describe_comm(ompi_communicator_t *comm);
void weft_ompi_describe_finalize(void);

/* What a note about @comm has in its field of that name. */
static inline uint64_t weft_ompi_comm_id(ompi_communicator_t *comm)
{
	return weft_ompi_comm(comm)->note.comm;
}

#pragma GCC visibility pop

#endif /* WEFT_OMPI_DESCRIBE_H */
