// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding a window's ranks, and completing the operations on them. */
#include <weft/shmem.h>

#include "control.h"
#include "describe.h"
#include "target.h"
#include "words.h"

static int row_length(const struct osc_window *window)
{
	return 1 << window->row_shift;
}

static int nr_rows(const struct osc_window *window)
{
	return ((ompi_comm_size(window->comm) - 1) >> window->row_shift) + 1;
}

/* Ranks ask different members of a row, which spreads the load. */
static int row_server(const struct osc_window *window, int row)
{
	int first = row << window->row_shift;
	int rest = ompi_comm_size(window->comm) - first;

	return first + ompi_comm_rank(window->comm) %
			       (int)osc_min(rest, row_length(window));
}

int osc_directory_fill(struct osc_window *window,
		       const struct osc_descriptor *all)
{
	int size = ompi_comm_size(window->comm), first;

	while (nr_rows(window) > row_length(window))
		window->row_shift++;
	if (row_length(window) > OSC_DIRECTORY_MAX)
		return MPI_ERR_SIZE;
	window->rows = calloc(nr_rows(window), sizeof(*window->rows));
	if (!window->rows)
		return MPI_ERR_NO_MEM;
	for (int i = 0; i < nr_rows(window); i++)
		window->rows[i].control_key =
			all[row_server(window, i)].control_key;
	first = ompi_comm_rank(window->comm) & -row_length(window);
	memcpy(window->control->directory, all + first,
	       osc_min(size - first, row_length(window)) * sizeof(*all));
	return MPI_SUCCESS;
}

/* Enough of a target to read from its segment, which stays unmapped. */
static int target_init(struct osc_target *target, struct osc_window *window,
		       int rank, uint64_t control_key)
{
	*target = (struct osc_target){ .window = window,
				       .rank = rank,
				       .control_key = control_key };
	return weft_ompi_peer(window->comm, rank, &target->peer);
}

static int directory_read(struct osc_window *window, int rank,
			  struct osc_descriptor *found)
{
	int row = rank >> window->row_shift, place = rank % row_length(window);
	struct osc_target server;

	if (row == ompi_comm_rank(window->comm) >> window->row_shift) {
		*found = window->control->directory[place];
		return MPI_SUCCESS;
	}
	return target_init(&server, window, row_server(window, row),
			   window->rows[row].control_key) ?:
		       osc_control_read(&server, OSC_CONTROL(directory[place]),
					found, sizeof(*found));
}

/* A live rank's kernel refuses a get that names no region. */
int osc_rank_probe(struct osc_window *window, int rank)
{
	struct osc_target target;
	int err = target_init(&target, window, rank, 0);

	err = err ?: osc_control_read(&target, 0, NULL, 0);
	return err == MPI_ERR_RMA_RANGE ? MPI_SUCCESS : err;
}

/* A segment that cannot be mapped is still within reach as a region. */
static void target_map(struct osc_target *target, uint64_t shmem_key)
{
	struct osc_window *window = target->window;
	void *segment = NULL;

	if (target->rank == ompi_comm_rank(window->comm)) {
		segment = window->control;
		if (window->flavor == MPI_WIN_FLAVOR_CREATE &&
		    target->area.writable)
			target->data = (char *)(uintptr_t)target->area.base;
	} else if (weft_peer_is_local(weft_ompi_ep, target->peer)) {
		weft_shmem_attach(weft_ompi_ep, target->peer, shmem_key,
				  osc_segment_size(window, target->area.len),
				  &segment);
	}
	target->control = segment;
	if (window->shared)
		target->data = (char *)window->shared + target->area.base;
	else if (segment && window->flavor == MPI_WIN_FLAVOR_ALLOCATE)
		target->data = (char *)segment + OSC_DATA_OFFSET;
}

static int target_create(struct osc_window *window, int rank)
{
	struct osc_row *row = &window->rows[rank >> window->row_shift];
	struct osc_descriptor found;
	struct osc_target *target;
	int err;

	if (!row->targets)
		__atomic_store_n(&row->targets,
				 calloc(row_length(window), sizeof(void *)),
				 __ATOMIC_RELEASE);
	target = row->targets ? malloc(sizeof(*target)) : NULL;
	if (!target)
		return MPI_ERR_NO_MEM;
	err = directory_read(window, rank, &found);
	err = err ?: target_init(target, window, rank, found.control_key);
	if (err) {
		free(target);
		return err;
	}
	target->area = found.area;
	target->disp_unit = found.disp_unit;
	osc_batch_init(&target->batch, target);
	target_map(target, found.shmem_key);
	osc_describe_target(target);
	__atomic_store_n(&row->targets[rank % row_length(window)], target,
			 __ATOMIC_RELEASE);
	return MPI_SUCCESS;
}

int osc_target_add(struct osc_window *window, int rank,
		   struct osc_target **target)
{
	int err = MPI_SUCCESS;

	osc_window_enter(window);
	if (!osc_target_find(window, rank))
		err = target_create(window, rank);
	osc_window_leave(window);
	*target = osc_target_find(window, rank);
	return err;
}

static void target_destroy(struct osc_target *target)
{
	struct osc_window *window = target->window;

	if (target->control && target->control != window->control)
		weft_shmem_detach(weft_ompi_ep, target->control,
				  osc_segment_size(window, target->area.len));
	weft_ompi_note_remove(&target->lock_note);
	free(target->attachments);
	free(target);
}

void osc_targets_destroy(struct osc_window *window)
{
	if (!window->rows)
		return;
	for (int i = 0; i < nr_rows(window); i++) {
		struct osc_target **targets = window->rows[i].targets;

		for (int j = 0; targets && j < row_length(window); j++)
			if (targets[j])
				target_destroy(targets[j]);
		free(targets);
	}
	free(window->rows);
}

void osc_target_mark_dirty(struct osc_target *target)
{
	if (target->is_dirty)
		return;
	target->is_dirty = true;
	target->next_dirty = target->window->dirty;
	target->window->dirty = target;
}

int osc_target_flush(struct osc_target *target)
{
	int err = osc_words_run(target);
	int ended = osc_batch_wait(&target->batch);

	target->borrows = false;
	return err ?: ended;
}

int osc_targets_flush(struct osc_window *window)
{
	struct osc_target *target;
	int first = MPI_SUCCESS;

	while ((target = window->dirty)) {
		int err = osc_target_flush(target);

		first = first ?: err;
		window->dirty = target->next_dirty;
		target->is_dirty = false;
	}
	return first;
}
