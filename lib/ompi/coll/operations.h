/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The calls that the component takes, and a communicator's module. */
#ifndef WEFT_OMPI_COLL_OPERATIONS_H
#define WEFT_OMPI_COLL_OPERATIONS_H

#include "group.h"

#include <ompi/mca/coll/coll.h>

/**
 * struct coll_module - the component's part in a communicator
 * @base: what Open MPI sees
 * @blocking: the group for blocking calls
 * @nonblocking: that for the others.  They need their own, since
 *	MPI_Comm_idup() posts some from within progress, and so in a different
 *	order among the program's blocking calls on each rank
 * @below: the communicator's table as it was before.  The modules in it last
 *	as long as the communicator
 */
typedef struct coll_module {
	mca_coll_base_module_t base;
	struct coll_group blocking;
	struct coll_group nonblocking;
	mca_coll_base_comm_coll_t below;
} weft_coll_module_t;

void weft_ompi_operations_install(mca_coll_base_module_t *module);

static inline struct coll_module *coll_module_of(mca_coll_base_module_t *base)
{
	return container_of(base, struct coll_module, base);
}

#endif /* WEFT_OMPI_COLL_OPERATIONS_H */
