/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The PML's receives. */
#ifndef WEFT_PML_RECV_H
#define WEFT_PML_RECV_H

#include "../compat.h"

int weft_pml_recv(void *buf, size_t count, ompi_datatype_t *type, int src,
		  int tag, ompi_communicator_t *comm,
		  ompi_status_public_t *status);
int weft_pml_irecv(void *buf, size_t count, ompi_datatype_t *type, int src,
		   int tag, ompi_communicator_t *comm,
		   ompi_request_t **request);
int weft_pml_irecv_init(void *buf, size_t count, ompi_datatype_t *type, int src,
			int tag, ompi_communicator_t *comm,
			ompi_request_t **request);
int weft_pml_mrecv(void *buf, size_t count, ompi_datatype_t *type,
		   struct ompi_message_t **message,
		   ompi_status_public_t *status);
int weft_pml_imrecv(void *buf, size_t count, ompi_datatype_t *type,
		    struct ompi_message_t **message, ompi_request_t **request);

#endif /* WEFT_PML_RECV_H */
