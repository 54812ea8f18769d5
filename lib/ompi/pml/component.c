// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* mca_pml_weft.so: MPI's point to point. */
#include "../describe.h"
#include "probe.h"
#include "recv.h"
#include "request.h"
#include "send.h"

#include <ompi/mca/pml/base/base.h>
#include <ompi/message/message.h>

/* Above ob1, cm and ucx. */
#define PML_PRIORITY 60

WEFT_OMPI_EXPORT extern mca_pml_base_component_t mca_pml_weft_component;

/* Peers are added on first use, so only check that they chose weft too. */
static int pml_add_procs(ompi_proc_t **procs, size_t count)
{
	return mca_pml_base_pml_check_selected("weft", procs, count);
}

static int pml_del_procs(ompi_proc_t **procs, size_t count)
{
	return OMPI_SUCCESS;
}

static int pml_enable(bool enable)
{
	return OMPI_SUCCESS;
}

static int pml_dump(ompi_communicator_t *comm, int verbose)
{
	return OMPI_ERR_NOT_IMPLEMENTED;
}

static int pml_add_comm(ompi_communicator_t *comm)
{
	size_t ranks = comm->c_remote_group->grp_proc_count;
	struct weft_ompi_comm *state;
	uint32_t id;
	int err = weft_ompi_context_id(comm, &id);

	if (err)
		return err;
	/* A later session may want threads, and needs a communicator first. */
	if (opal_using_threads() && weft_make_thread_safe(weft_ompi_ep))
		return OMPI_ERROR;
	state = calloc(1, sizeof(*state) + ranks * sizeof(*state->peers));
	if (!state)
		return OMPI_ERR_OUT_OF_RESOURCE;
	state->context = (uint64_t)id << 32;
	comm->c_pml_comm = (struct mca_pml_comm_t *)state;
	weft_ompi_describe_comm(comm);
	return OMPI_SUCCESS;
}

static int pml_del_comm(ompi_communicator_t *comm)
{
	if (weft_ompi_ep)
		weft_pml_discard_unexpected(comm);
	if (comm->c_pml_comm)
		weft_ompi_note_remove(&weft_ompi_comm(comm)->note);
	free(comm->c_pml_comm);
	comm->c_pml_comm = NULL;
	return OMPI_SUCCESS;
}

static mca_pml_base_module_t pml_module = {
	.pml_add_procs = pml_add_procs,
	.pml_del_procs = pml_del_procs,
	.pml_enable = pml_enable,
	.pml_progress = weft_ompi_progress,
	.pml_add_comm = pml_add_comm,
	.pml_del_comm = pml_del_comm,
	.pml_irecv_init = weft_pml_irecv_init,
	.pml_irecv = weft_pml_irecv,
	.pml_recv = weft_pml_recv,
	.pml_isend_init = weft_pml_isend_init,
	.pml_isend = weft_pml_isend,
	.pml_send = weft_pml_send,
	.pml_iprobe = weft_pml_iprobe,
	.pml_probe = weft_pml_probe,
	.pml_start = weft_pml_start_requests,
	.pml_improbe = weft_pml_improbe,
	.pml_mprobe = weft_pml_mprobe,
	.pml_imrecv = weft_pml_imrecv,
	.pml_mrecv = weft_pml_mrecv,
	.pml_dump = pml_dump,
	.pml_max_contextid = INT_MAX,
	.pml_max_tag = INT_MAX,
	.pml_flags = WEFT_OMPI_PML_FLAGS,
};

static bool pml_fits_library(void)
{
	return WEFT_OMPI_CLASS_FITS(ompi_communicator_t) &&
	       WEFT_OMPI_CLASS_FITS(ompi_group_t) &&
	       WEFT_OMPI_CLASS_FITS(ompi_proc_t) &&
	       WEFT_OMPI_CLASS_FITS(ompi_request_t) &&
	       WEFT_OMPI_CLASS_FITS(ompi_message_t) &&
	       WEFT_OMPI_CLASS_FITS(ompi_datatype_t) &&
	       WEFT_OMPI_CLASS_FITS(opal_convertor_t) &&
	       WEFT_OMPI_CLASS_FITS(opal_mutex_t);
}

/* Failing here hides the component from ompi_info, and so from weft env. */
static int pml_register(void)
{
	return pml_fits_library() ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

static mca_pml_base_module_t *pml_init(int *priority, bool progress_threads,
				       bool mpi_threads)
{
	if (weft_ompi_tolerates_faults()) {
		opal_output(0, "weft: declining, since pml/weft has no ULFM");
		return NULL;
	}
	if (weft_ompi_open(&mca_pml_weft_component.pmlm_version,
			   mpi_threads || opal_using_threads()))
		return NULL;
	*priority = PML_PRIORITY;
	return &pml_module;
}

static int pml_finalize(void)
{
	weft_ompi_close();
	weft_pml_requests_free();
	return OMPI_SUCCESS;
}

mca_pml_base_component_t mca_pml_weft_component = {
	.pmlm_version = {
		WEFT_OMPI_PML_VERSION,
		.mca_component_name = "weft",
		MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION,
				      OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION),
		.mca_register_component_params = pml_register,
	},
	.pmlm_init = pml_init,
	.pmlm_finalize = pml_finalize,
};
