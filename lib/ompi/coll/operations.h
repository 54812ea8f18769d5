/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The calls that the component takes, and a communicator's module. */
#ifndef WEFT_OMPI_COLL_OPERATIONS_H
#define WEFT_OMPI_COLL_OPERATIONS_H

#include "group.h"

#include <ompi/mca/coll/coll.h>

/* The calls that may be handed down. */
#define FOR_EACH_REDUCTION(DO)                                                \
	DO(reduce)                                                            \
	DO(allreduce) DO(reduce_scatter) DO(reduce_scatter_block) DO(ireduce) \
		DO(iallreduce) DO(ireduce_scatter) DO(ireduce_scatter_block)

#define BELOW_FIELDS(name)                       \
	mca_coll_base_module_##name##_fn_t name; \
	mca_coll_base_module_t *name##_module;

/**
 * struct coll_module - the component's part in a communicator
 * @base: what Open MPI sees
 * @blocking: the group for blocking calls
 * @nonblocking: that for the others.  They need their own, since
 *	MPI_Comm_idup() posts some from within progress, and so in a different
 *	order among the program's blocking calls on each rank
 * @below: the functions that the communicator had before, and their modules
 */
typedef struct coll_module {
	mca_coll_base_module_t base;
	struct coll_group blocking;
	struct coll_group nonblocking;
	struct {
		FOR_EACH_REDUCTION(BELOW_FIELDS)
	} below;
} weft_coll_module_t;

void weft_ompi_operations_install(mca_coll_base_module_t *module);

static inline struct coll_module *coll_module_of(mca_coll_base_module_t *base)
{
	return container_of(base, struct coll_module, base);
}

#endif /* WEFT_OMPI_COLL_OPERATIONS_H */
