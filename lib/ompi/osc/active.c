// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Active-target synchronisation.  Ranks tell each other of their epochs in
 * empty messages, so a wait for a dead rank ends as a receive from it does.
 */
#include "active.h"
#include "mailbox.h"

#include <ompi/mca/coll/coll.h>

enum {
	TAG_POSTED,
	TAG_COMPLETED
};

static int active_flush(struct osc_window *window)
{
	int err;

	osc_window_enter(window);
	err = osc_targets_flush(window);
	osc_window_leave(window);
	osc_memory_barrier();
	return err;
}

/* If any rank has mail, no rank leaves until all of it is in place. */
static int fence_end_epoch(struct osc_window *window)
{
	int mail = window->fence_mail, err, met;

	window->fence_mail = false;
	err = OSC_COLLECTIVE(window, allreduce, MPI_IN_PLACE, &mail, 1, MPI_INT,
			     MPI_MAX);
	if (err || !mail)
		return err;
	err = osc_mailbox_deliver(window);
	met = OSC_COLLECTIVE(window, barrier);
	return err ?: met;
}

int osc_fence(int assertions, ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	int err, met;

	if (window->locked_all || window->nr_locks || window->started ||
	    window->posted)
		return MPI_ERR_RMA_SYNC;
	err = active_flush(window);
	met = fence_end_epoch(window);
	window->in_fence = !(assertions & MPI_MODE_NOSUCCEED);
	return err ?: met;
}

/* The caller frees *@ranks, even after an error. */
static int group_to_ranks(ompi_group_t *group, ompi_win_t *win, int **ranks)
{
	int count = ompi_group_size(group), *places, err;

	*ranks = calloc(2 * (size_t)count + 1, sizeof(**ranks));
	if (!*ranks)
		return MPI_ERR_NO_MEM;
	places = *ranks + count;
	for (int i = 0; i < count; i++)
		places[i] = i;
	err = ompi_group_translate_ranks(group, count, places, win->w_group,
					 *ranks);
	for (int i = 0; i < count && !err; i++)
		if ((*ranks)[i] == MPI_UNDEFINED)
			err = MPI_ERR_GROUP;
	return err;
}

/* A rank that is out of reach does not keep the message from the others. */
static int ranks_notify(struct osc_window *window, const int *ranks, int count,
			int tag)
{
	int first = MPI_SUCCESS;

	for (int i = 0; i < count; i++) {
		int err = MCA_PML_CALL(send(NULL, 0, MPI_BYTE, ranks[i], tag,
					    MCA_PML_BASE_SEND_STANDARD,
					    window->comm));

		first = first ?: err;
	}
	return first;
}

static void started_set_epoch(struct osc_window *window, enum osc_epoch epoch)
{
	for (int i = 0; i < window->nr_started; i++)
		osc_target_find(window, window->start_ranks[i])->epoch = epoch;
	window->started = epoch == OSC_EPOCH_STARTED;
}

int osc_start(ompi_group_t *group, int assertions, ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	struct osc_target *target;
	int err;

	if (window->locked_all || window->nr_locks || window->started)
		return MPI_ERR_RMA_SYNC;
	free(window->start_ranks);
	window->nr_started = ompi_group_size(group);
	err = group_to_ranks(group, win, &window->start_ranks);
	for (int i = 0; i < window->nr_started && !err; i++) {
		err = osc_target_get(window, window->start_ranks[i], &target);
		if (!err && !(assertions & MPI_MODE_NOCHECK))
			err = MCA_PML_CALL(recv(NULL, 0, MPI_BYTE, target->rank,
						TAG_POSTED, window->comm,
						MPI_STATUS_IGNORE));
	}
	if (!err)
		started_set_epoch(window, OSC_EPOCH_STARTED);
	return err;
}

int osc_complete(ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	int err, told;

	if (!window->started)
		return MPI_ERR_RMA_SYNC;
	err = active_flush(window);
	started_set_epoch(window, OSC_EPOCH_NONE);
	told = ranks_notify(window, window->start_ranks, window->nr_started,
			    TAG_COMPLETED);
	return err ?: told;
}

int osc_post(ompi_group_t *group, int assertions, ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	int err;

	if (window->posted)
		return MPI_ERR_RMA_SYNC;
	free(window->post_ranks);
	window->nr_awaited = ompi_group_size(group);
	err = group_to_ranks(group, win, &window->post_ranks);
	if (err)
		return err;
	window->posted = true;
	osc_memory_barrier();
	if (assertions & MPI_MODE_NOCHECK)
		return MPI_SUCCESS;
	return ranks_notify(window, window->post_ranks, window->nr_awaited,
			    TAG_POSTED);
}

/* Without @block, the epoch goes on if an origin has yet to complete. */
static int exposure_end(struct osc_window *window, bool block)
{
	int err = MPI_SUCCESS, arrived = true;

	if (!window->posted)
		return MPI_ERR_RMA_SYNC;
	for (; window->nr_awaited && !err; window->nr_awaited--) {
		int rank = window->post_ranks[window->nr_awaited - 1];

		if (!block)
			err = MCA_PML_CALL(iprobe(rank, TAG_COMPLETED,
						  window->comm, &arrived,
						  MPI_STATUS_IGNORE));
		if (!err && !arrived)
			return MPI_SUCCESS;
		err = err   ?:
			      MCA_PML_CALL(recv(NULL, 0, MPI_BYTE, rank,
						TAG_COMPLETED, window->comm,
						MPI_STATUS_IGNORE));
	}
	window->posted = false;
	return err ?: osc_mailbox_deliver(window);
}

int osc_wait(ompi_win_t *win)
{
	return exposure_end(osc_window_of(win), true);
}

int osc_test(ompi_win_t *win, int *flag)
{
	struct osc_window *window = osc_window_of(win);
	int err = exposure_end(window, false);

	*flag = !window->posted;
	return err;
}
