/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The PML's probes. */
#ifndef WEFT_PML_PROBE_H
#define WEFT_PML_PROBE_H

#include "../compat.h"

int weft_pml_iprobe(int src, int tag, ompi_communicator_t *comm, int *matched,
		    ompi_status_public_t *status);
int weft_pml_probe(int src, int tag, ompi_communicator_t *comm,
		   ompi_status_public_t *status);
int weft_pml_improbe(int src, int tag, ompi_communicator_t *comm, int *matched,
		     struct ompi_message_t **message,
		     ompi_status_public_t *status);
int weft_pml_mprobe(int src, int tag, ompi_communicator_t *comm,
		    struct ompi_message_t **message,
		    ompi_status_public_t *status);
void weft_pml_discard_unexpected(ompi_communicator_t *comm);

#endif /* WEFT_PML_PROBE_H */
