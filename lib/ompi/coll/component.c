// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* mca_coll_weft.so: MPI's collectives. */
#include "operations.h"
#include "reduction.h"
#include "request.h"

/*
 * Above tuned and han.  Below sync and cuda, which wrap the component that is
 * below them.
 */
#define COLL_PRIORITY 45

/*
 * A join must not fail on one rank for lack of room.  All ranks know a
 * communicator by one context id, which no two of a rank's share.  So only low
 * ids get their two groups, and some room is left for groups that are leaving.
 */
#define CONTEXT_ID_LIMIT 2000

_Static_assert(2 * CONTEXT_ID_LIMIT < WEFT_GROUPS_MAX, "every join has room");

WEFT_OMPI_EXPORT extern mca_coll_base_component_t mca_coll_weft_component;

static int coll_priority = COLL_PRIORITY;
static bool coll_check;

static void module_destruct(struct coll_module *module)
{
	weft_ompi_group_leave(&module->blocking);
	weft_ompi_group_leave(&module->nonblocking);
}

static OBJ_CLASS_INSTANCE(weft_coll_module_t, mca_coll_base_module_t, NULL,
			  module_destruct);

/* Open MPI enables modules from the lowest priority up. */
static int module_enable(mca_coll_base_module_t *base, MPI_Comm comm)
{
	coll_module_of(base)->below = *comm->c_coll;
	return OMPI_SUCCESS;
}

static mca_coll_base_module_t *coll_query(MPI_Comm comm, int *priority)
{
	struct weft_group_attr attr = {
		.flags = WEFT_ATTENDED | (coll_check ? WEFT_GROUP_CHECK : 0)
	};
	struct coll_module *module;
	uint32_t id;

	if (OMPI_COMM_IS_INTER(comm) || ompi_comm_size(comm) < 2 ||
	    weft_ompi_context_id(comm, &id) || id >= CONTEXT_ID_LIMIT)
		return NULL;
	module = OBJ_NEW(weft_coll_module_t);
	if (!module)
		return NULL;
	attr.key = 2 * id + 1;
	weft_ompi_group_init(&module->blocking, comm, &module->base.super,
			     &attr);
	attr.key++;
	weft_ompi_group_init(&module->nonblocking, comm, &module->base.super,
			     &attr);
	module->base.coll_module_enable = module_enable;
	weft_ompi_operations_install(&module->base);
	*priority = coll_priority;
	return &module->base;
}

/* Open MPI has chosen the PML by now. */
static int coll_init(bool progress_threads, bool mpi_threads)
{
	if (!weft_ompi_ep || coll_priority < 0)
		return OMPI_ERR_NOT_AVAILABLE;
	weft_ompi_reductions_init();
	return OMPI_SUCCESS;
}

/* Failing here also hides the component from ompi_info. */
static int coll_register(void)
{
	const mca_base_component_t *self =
		&mca_coll_weft_component.collm_version;

	if (!WEFT_OMPI_CLASS_FITS(mca_coll_base_module_t) ||
	    !weft_ompi_coll_request_fits())
		return OMPI_ERR_NOT_AVAILABLE;
	mca_base_component_var_register(
		self, "priority",
		"Priority of weft's collectives; a negative one turns them off",
		MCA_BASE_VAR_TYPE_INT, NULL, 0, 0, OPAL_INFO_LVL_3,
		MCA_BASE_VAR_SCOPE_ALL_EQ, &coll_priority);
	mca_base_component_var_register(
		self, "check",
		"Compare all ranks' arguments before each collective, and name a difference",
		MCA_BASE_VAR_TYPE_BOOL, NULL, 0, 0, OPAL_INFO_LVL_3,
		MCA_BASE_VAR_SCOPE_READONLY, &coll_check);
	return OMPI_SUCCESS;
}

mca_coll_base_component_t mca_coll_weft_component = {
	.collm_version = {
		WEFT_OMPI_COLL_VERSION,
		.mca_component_name = "weft",
		MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION,
				      OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION),
		.mca_register_component_params = coll_register,
	},
	.collm_init_query = coll_init,
	.collm_comm_query = coll_query,
};
