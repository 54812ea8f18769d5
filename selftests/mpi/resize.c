// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Preloaded, this makes Open MPI look like a release with longer requests. */
#include <ompi/request/request.h>

static void __attribute__((constructor)) lengthen_requests(void)
{
	OBJ_CLASS(ompi_request_t)->cls_sizeof += 8;
}
