// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Telling "weft stat --pending" of ranks and communicators.  A job runs as well
 * without that, so errors are ignored.
 */
#include "describe.h"

#include <ompi/runtime/mpiruntime.h>

/* Odd, so that multiplying by it loses no bit. */
#define ID_FACTOR 0x9e3779b97f4a7c15ULL

static struct weft_note finalize_note;

static uint64_t group_leader(ompi_group_t *group)
{
	opal_process_name_t name;

	if (!ompi_group_size(group))
		return 0;
	name = ompi_group_peer_lookup(group, 0)->super.proc_name;
	return (uint64_t)name.jobid << 32 | name.vpid;
}

/*
 * Communicators with one context id have no member in common, so their first
 * members tell them apart.  The two sides of an intercommunicator see its
 * groups in opposite order.
 */
static uint64_t comm_make_id(ompi_communicator_t *comm)
{
	uint64_t local = group_leader(comm->c_local_group);
	uint64_t remote = group_leader(comm->c_remote_group);

	return (local < remote ? local : remote) * ID_FACTOR +
	       weft_ompi_comm(comm)->context + 1;
}

void weft_ompi_describe_comm(ompi_communicator_t *comm)
{
	struct weft_note *note = &weft_ompi_comm(comm)->note;

	*note = (struct weft_note){
		.kind = WEFT_NOTE_COMM,
		.flags = WEFT_NOTE_SIGNED_TAGS,
		.comm = comm_make_id(comm),
		.tag = weft_ompi_comm(comm)->context,
		.ignore = UINT32_MAX,
		.name = comm->c_name,
		.size = ompi_comm_size(comm) + ompi_comm_remote_size(comm),
	};
	if (comm == &ompi_mpi_comm_world.comm) {
		note->flags |= WEFT_NOTE_DATA_IS_RANK;
		finalize_note.comm = note->comm;
	}
	weft_note_add(weft_ompi_ep, note);
}

/* MPI_Finalize() waits for all ranks with no call to a component but polls. */
void weft_ompi_describe_finalize(void)
{
	if (ompi_mpi_state != OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT ||
	    finalize_note.kind)
		return;
	finalize_note.kind = WEFT_NOTE_FINALIZE;
	weft_note_add(weft_ompi_ep, &finalize_note);
}
