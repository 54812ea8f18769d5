/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The PML's sends. */
#ifndef WEFT_PML_SEND_H
#define WEFT_PML_SEND_H

#include "../compat.h"

int weft_pml_send(const void *buf, size_t count, ompi_datatype_t *type, int dst,
		  int tag, mca_pml_base_send_mode_t mode,
		  ompi_communicator_t *comm);
int weft_pml_isend(const void *buf, size_t count, ompi_datatype_t *type,
		   int dst, int tag, mca_pml_base_send_mode_t mode,
		   ompi_communicator_t *comm, ompi_request_t **request);
int weft_pml_isend_init(const void *buf, size_t count, ompi_datatype_t *type,
			int dst, int tag, mca_pml_base_send_mode_t mode,
			ompi_communicator_t *comm, ompi_request_t **request);

#endif /* WEFT_PML_SEND_H */
