// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Making and freeing a window. */
#include <unistd.h>
#include <weft/shmem.h>

#include "area.h"
#include "describe.h"
#include "target.h"
#include "window.h"

#include <ompi/mca/coll/coll.h>

size_t osc_segment_size(const struct osc_window *window, uint64_t data_len)
{
	if (osc_window_is_dynamic(window))
		return OSC_CONTROL(attachments[OSC_ATTACHMENTS_MAX]);
	return OSC_DATA_OFFSET +
	       (window->flavor == MPI_WIN_FLAVOR_ALLOCATE ? data_len : 0);
}

/* Every rank returns an error if any has one. */
static int window_agree(struct osc_window *window, int error)
{
	int failed = !!error;
	int err = OSC_COLLECTIVE(window, allreduce, MPI_IN_PLACE, &failed, 1,
				 MPI_INT, MPI_MAX);

	return error ?: err ?: failed ? MPI_ERR_WIN : MPI_SUCCESS;
}

static int segment_create(struct osc_window *window, size_t size, void **addr,
			  uint64_t *key)
{
	if (size > WEFT_SHMEM_SIZE_MAX)
		return MPI_ERR_NO_MEM;
	return osc_own_error(window,
			     weft_shmem_create(weft_ompi_ep, size, addr, key));
}

static int window_open_own(struct osc_window *window, void **base)
{
	struct osc_descriptor *own = &window->own;
	void *segment;
	int err;

	err = segment_create(window, osc_segment_size(window, own->area.len),
			     &segment, &own->shmem_key);
	if (err)
		return err;
	window->control = segment;
	err = weft_register(weft_ompi_ep, segment, osc_segment_size(window, 0),
			    WEFT_GET | WEFT_PUT | WEFT_ATOMIC,
			    &own->control_key);
	if (err)
		return osc_own_error(window, err);

	if (window->flavor == MPI_WIN_FLAVOR_ALLOCATE)
		*base = (char *)segment + OSC_DATA_OFFSET;
	else if (window->flavor != MPI_WIN_FLAVOR_CREATE)
		return MPI_SUCCESS;
	own->area.base = (uintptr_t)*base;
	return osc_area_register(window, &own->area);
}

/* Lay the ranks' memory out in one segment, which rank 0 makes. */
static int window_open_shared(struct osc_window *window,
			      struct osc_descriptor *all, size_t align)
{
	int rank = ompi_comm_rank(window->comm), err = MPI_SUCCESS, sent;
	uint64_t key = 0, end = 0;
	weft_peer_t creator;

	for (int i = 0; i < ompi_comm_size(window->comm); i++) {
		if (!end && all[i].area.len)
			window->first_filled = i;
		all[i].area.base = end;
		end += (all[i].area.len + align - 1) / align * align;
		if (end > WEFT_SHMEM_SIZE_MAX)
			return MPI_ERR_NO_MEM;
	}
	window->own.area.base = all[rank].area.base;
	window->shared_size = end ?: 1;

	if (!rank)
		err = segment_create(window, window->shared_size,
				     &window->shared, &key);
	sent = OSC_COLLECTIVE(window, bcast, &key, 1, MPI_UINT64_T, 0);
	if (err || sent || !rank || !key)
		return err ?: sent;
	err = weft_ompi_peer(window->comm, 0, &creator);
	if (err)
		return err;
	err = weft_shmem_attach(weft_ompi_ep, creator, key, window->shared_size,
				&window->shared);
	return weft_ompi_error(window->comm, 0, err);
}

/* Ranks may give different hints, so there are gaps only if all allow them. */
static int shared_alignment(struct osc_window *window, opal_info_t *info,
			    size_t *align)
{
	int found = 0, all_apart, err;
	bool apart = false;

	if (info)
		opal_info_get_bool(info, "alloc_shared_noncontig", &apart,
				   &found);
	all_apart = found && apart;
	err = OSC_COLLECTIVE(window, allreduce, MPI_IN_PLACE, &all_apart, 1,
			     MPI_INT, MPI_MIN);
	*align = all_apart ? (size_t)sysconf(_SC_PAGESIZE) : 1;
	return err;
}

/* @all has room for every rank's descriptor, and is needed only here. */
static int window_exchange(struct osc_window *window,
			   struct osc_descriptor *all, opal_info_t *info)
{
	int err = OSC_COLLECTIVE(window, allgather, &window->own, sizeof(*all),
				 MPI_BYTE, all, sizeof(*all), MPI_BYTE);
	size_t align;

	for (int i = 0; i < ompi_comm_size(window->comm) && !err; i++)
		err = all[i].error;
	if (err)
		return err;
	if (window->flavor == MPI_WIN_FLAVOR_SHARED) {
		err = shared_alignment(window, info, &align);
		err = err ?: window_open_shared(window, all, align);
	}
	/* This also keeps origins from a directory until it has been filled. */
	return window_agree(window, err ?: osc_directory_fill(window, all));
}

static void window_destroy(struct osc_window *window)
{
	struct osc_descriptor *own = &window->own;

	weft_ompi_note_remove(&window->global_notes[0]);
	weft_ompi_note_remove(&window->global_notes[1]);
	osc_targets_destroy(window);
	osc_area_deregister(&own->area);
	if (own->control_key)
		weft_deregister(weft_ompi_ep, own->control_key);
	if (window->control) {
		osc_detach_all(window);
		weft_shmem_detach(weft_ompi_ep, window->control,
				  osc_segment_size(window, own->area.len));
	}
	if (window->shared)
		weft_shmem_detach(weft_ompi_ep, window->shared,
				  window->shared_size);
	if (window->comm)
		ompi_comm_free(&window->comm);
	free(window->start_ranks);
	free(window->post_ranks);
	OBJ_DESTRUCT(&window->mutex);
	free(window);
}

int osc_window_create(ompi_win_t *win, void **base, size_t size, int disp_unit,
		      ompi_communicator_t *comm, opal_info_t *info, int flavor,
		      const ompi_osc_base_module_t *module)
{
	struct osc_descriptor *all = calloc(ompi_comm_size(comm), sizeof(*all));
	struct osc_window *window = all ? calloc(1, sizeof(*window)) : NULL;
	int err;

	if (!window) {
		free(all);
		return MPI_ERR_NO_MEM;
	}
	window->module = *module;
	window->flavor = flavor;
	window->own.area.len = size;
	window->own.disp_unit = disp_unit;
	OBJ_CONSTRUCT(&window->mutex, opal_mutex_t);

	/* A duplicate would run the callbacks of the program's attributes. */
	err = ompi_comm_create(comm, comm->c_local_group, &window->comm);
	if (err) {
		window->comm = NULL;
	} else {
		osc_describe_window(window, comm);
		window->own.error = window_open_own(window, base);
		err = window_exchange(window, all, info);
	}
	free(all);
	if (err) {
		window_destroy(window);
		return err;
	}
	if (window->shared)
		*base = (char *)window->shared + window->own.area.base;
	win->w_osc_module = &window->module;
	return MPI_SUCCESS;
}

int osc_window_free(ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	int err = osc_targets_flush(window);
	int met = OSC_COLLECTIVE(window, barrier);

	window_destroy(window);
	win->w_osc_module = NULL;
	return err ?: met;
}

int osc_shared_query(ompi_win_t *win, int rank, size_t *size, int *disp_unit,
		     void *base)
{
	struct osc_window *window = osc_window_of(win);
	struct osc_target *target;
	int err;

	if (window->flavor != MPI_WIN_FLAVOR_SHARED)
		return MPI_ERR_RMA_FLAVOR;
	if (rank == MPI_PROC_NULL)
		rank = window->first_filled;
	err = osc_target_get(window, rank, &target);
	if (err)
		return err;
	*size = target->area.len;
	*disp_unit = (int)target->disp_unit;
	*(void **)base = target->data;
	return MPI_SUCCESS;
}
