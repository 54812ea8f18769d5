// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Open MPI's one-sided component: its selection, and its table of calls. */
#include "accumulate.h"
#include "active.h"
#include "area.h"
#include "passive.h"
#include "transfer.h"

/* Open MPI's own have 101 at most. */
#define OSC_PRIORITY 200

static const ompi_osc_base_module_t osc_module = {
	.osc_win_shared_query = osc_shared_query,
	.osc_win_attach = osc_attach,
	.osc_win_detach = osc_detach,
	.osc_free = osc_window_free,
	.osc_put = osc_put,
	.osc_get = osc_get,
	.osc_accumulate = osc_accumulate,
	.osc_compare_and_swap = osc_compare_and_swap,
	.osc_fetch_and_op = osc_fetch_and_op,
	.osc_get_accumulate = osc_get_accumulate,
	.osc_rput = osc_rput,
	.osc_rget = osc_rget,
	.osc_raccumulate = osc_raccumulate,
	.osc_rget_accumulate = osc_rget_accumulate,
	.osc_fence = osc_fence,
	.osc_start = osc_start,
	.osc_complete = osc_complete,
	.osc_post = osc_post,
	.osc_wait = osc_wait,
	.osc_test = osc_test,
	.osc_lock = osc_lock,
	.osc_unlock = osc_unlock,
	.osc_lock_all = osc_lock_all,
	.osc_unlock_all = osc_unlock_all,
	.osc_sync = osc_sync,
	.osc_flush = osc_flush,
	.osc_flush_all = osc_flush_all,
	.osc_flush_local = osc_flush_local,
	.osc_flush_local_all = osc_flush_all,
};

/* The PML checks the other structures that this component looks into. */
static int osc_component_init(bool progress_threads, bool mpi_threads)
{
	if (!WEFT_OMPI_CLASS_FITS(ompi_win_t))
		return OMPI_ERR_NOT_AVAILABLE;
	return OMPI_SUCCESS;
}

static int osc_component_finalize(void)
{
	return OMPI_SUCCESS;
}

static bool comm_is_on_one_node(ompi_communicator_t *comm)
{
	weft_peer_t peer;

	for (int rank = 0; rank < ompi_comm_size(comm); rank++)
		if (weft_ompi_peer(comm, rank, &peer) ||
		    !weft_peer_is_local(weft_ompi_ep, peer))
			return false;
	return true;
}

static int osc_component_query(ompi_win_t *win, void **base, size_t size,
			       int disp_unit, ompi_communicator_t *comm,
			       opal_info_t *info, int flavor)
{
	if (!weft_ompi_ep ||
	    (flavor == MPI_WIN_FLAVOR_SHARED && !comm_is_on_one_node(comm)))
		return -1;
	return OSC_PRIORITY;
}

static int osc_component_select(ompi_win_t *win, void **base, size_t size,
				int disp_unit, ompi_communicator_t *comm,
				opal_info_t *info, int flavor, int *model)
{
	*model = MPI_WIN_UNIFIED;
	return osc_window_create(win, base, size, disp_unit, comm, info, flavor,
				 &osc_module);
}

WEFT_OMPI_EXPORT ompi_osc_base_component_t mca_osc_weft_component = {
	.osc_version = {
		OMPI_OSC_BASE_VERSION_3_0_0,
		.mca_component_name = "weft",
		MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION,
				      OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION),
	},
	.osc_init = osc_component_init,
	.osc_query = osc_component_query,
	.osc_select = osc_component_select,
	.osc_finalize = osc_component_finalize,
};
