/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * How MPI's envelope travels.  A weft tag has the communicator's id in its
 * upper half and the MPI tag in its lower, and the sender's rank is the
 * immediate data.  So tags, ranks and communicators keep their full ranges.
 */
#ifndef WEFT_PML_ENVELOPE_H
#define WEFT_PML_ENVELOPE_H

#include "../endpoint.h"

static inline uint64_t weft_pml_tag(ompi_communicator_t *comm, int tag)
{
	return weft_ompi_comm(comm)->context | (uint32_t)tag;
}

/* Fill in what a receive or a probe looks for.  Returns an OMPI_* code. */
static inline int weft_pml_pattern(struct weft_msg *msg,
				   ompi_communicator_t *comm, int source,
				   int tag)
{
	/* Negative tags are Open MPI's own, so the sign is always compared. */
	msg->tag = weft_pml_tag(comm, tag == MPI_ANY_TAG ? 0 : tag);
	msg->ignore = tag == MPI_ANY_TAG ? INT_MAX : 0;
	msg->peer = WEFT_ANY_PEER;
	return source == MPI_ANY_SOURCE ?
		       OMPI_SUCCESS :
		       weft_ompi_peer(comm, source, &msg->peer);
}

/* Fill in all of a status but its error, which only some calls may write. */
static inline void weft_pml_status(ompi_status_public_t *status, int source,
				   int tag, size_t len)
{
	status->MPI_SOURCE = source;
	status->MPI_TAG = tag;
	status->_cancelled = false;
	status->_ucount = len;
}

#endif /* WEFT_PML_ENVELOPE_H */
