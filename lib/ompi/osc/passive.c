// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Passive-target synchronisation: locks and flushes.
 *
 * MPI_Win_lock_all() takes only the global lock, as a reader, so its cost does
 * not grow with the ranks.  A rank that holds any exclusive lock is a co-writer
 * there.
 */
#include "passive.h"
#include "ticket.h"
#include "words.h"

#define EPOCH_LOCK OSC_CONTROL(epoch_lock)
#define GLOBAL_LOCK OSC_CONTROL(global_lock)

static int passive_settle(struct osc_window *window, int err)
{
	osc_memory_barrier();
	osc_window_tick(window);
	return err;
}

static int global_acquire(struct osc_window *window, enum osc_lock_mode mode)
{
	struct osc_target *first;

	return osc_target_get(window, 0, &first) ?:
		       osc_epoch_lock(first, GLOBAL_LOCK, mode);
}

static int global_release(struct osc_window *window, enum osc_lock_mode mode)
{
	return osc_epoch_unlock(osc_target_find(window, 0), GLOBAL_LOCK, mode);
}

/*
 * A rank's exclusive locks share one hold.  A second ticket could queue behind
 * a reader that waits for the first.
 */
static int global_join(struct osc_window *window)
{
	bool held;
	int err;

	osc_window_enter(window);
	held = window->nr_exclusive;
	window->nr_exclusive += held;
	osc_window_leave(window);
	if (held)
		return MPI_SUCCESS;
	err = global_acquire(window, OSC_LOCK_COWRITE);
	if (err)
		return err;

	/* Another thread may have been faster. */
	osc_window_enter(window);
	held = window->nr_exclusive++;
	osc_window_leave(window);
	return held ? global_release(window, OSC_LOCK_COWRITE) : MPI_SUCCESS;
}

static int global_leave(struct osc_window *window)
{
	bool held;

	osc_window_enter(window);
	held = --window->nr_exclusive;
	osc_window_leave(window);
	return held ? MPI_SUCCESS : global_release(window, OSC_LOCK_COWRITE);
}

/* A rank that only waits for a lock must not keep MPI_Win_lock_all() out. */
static int exclusive_try(struct osc_claim *claim)
{
	struct osc_window *window = claim->target->window;
	int err = global_join(window), left;

	if (err)
		return err;
	err = osc_claim_try(claim);
	left = claim->is_held ? MPI_SUCCESS : global_leave(window);
	return err ?: left;
}

static int epoch_acquire(struct osc_target *target, enum osc_epoch epoch)
{
	struct osc_claim claim = { target, EPOCH_LOCK, .mode = OSC_LOCK_WRITE };
	int err;

	if (epoch == OSC_EPOCH_UNCHECKED)
		return MPI_SUCCESS;
	if (epoch == OSC_EPOCH_SHARED)
		return osc_epoch_lock(target, EPOCH_LOCK, OSC_LOCK_READ);
	err = exclusive_try(&claim);
	while (!err && !claim.is_held)
		err = osc_claim_wait(&claim) ?: exclusive_try(&claim);
	return err;
}

static int epoch_release(struct osc_target *target, enum osc_epoch epoch)
{
	int err, left;

	if (epoch == OSC_EPOCH_UNCHECKED)
		return MPI_SUCCESS;
	if (epoch == OSC_EPOCH_SHARED)
		return osc_epoch_unlock(target, EPOCH_LOCK, OSC_LOCK_READ);
	err = osc_epoch_unlock(target, EPOCH_LOCK, OSC_LOCK_WRITE);
	left = global_leave(target->window);
	return err ?: left;
}

int osc_lock(int type, int rank, int assertions, ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	enum osc_epoch epoch = OSC_EPOCH_SHARED;
	struct osc_target *target;
	int err = osc_target_get(window, rank, &target);

	if (err)
		return err;
	if (target->epoch || window->locked_all || window->started)
		return MPI_ERR_RMA_SYNC;
	if (assertions & MPI_MODE_NOCHECK)
		epoch = OSC_EPOCH_UNCHECKED;
	else if (type == MPI_LOCK_EXCLUSIVE)
		epoch = OSC_EPOCH_EXCLUSIVE;
	err = epoch_acquire(target, epoch);
	if (err)
		return err;
	osc_window_enter(window);
	target->epoch = epoch;
	window->nr_locks++;
	osc_window_leave(window);
	return MPI_SUCCESS;
}

int osc_unlock(int rank, ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	struct osc_target *target = osc_target_find(window, rank);
	enum osc_epoch epoch;
	int err, released;

	if (!target || !osc_target_is_locked(target))
		return MPI_ERR_RMA_SYNC;
	osc_window_enter(window);
	err = target->is_dirty ? osc_target_flush(target) : MPI_SUCCESS;
	epoch = target->epoch;
	target->epoch = OSC_EPOCH_NONE;
	window->nr_locks--;
	osc_window_leave(window);
	released = epoch_release(target, epoch);
	return passive_settle(window, err ?: released);
}

int osc_lock_all(int assertions, ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	int err = MPI_SUCCESS;

	if (window->locked_all || window->nr_locks || window->started)
		return MPI_ERR_RMA_SYNC;
	window->holds_global = !(assertions & MPI_MODE_NOCHECK);
	if (window->holds_global)
		err = global_acquire(window, OSC_LOCK_READ);
	window->locked_all = !err;
	return err;
}

int osc_unlock_all(ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	int err, released = MPI_SUCCESS;

	if (!window->locked_all)
		return MPI_ERR_RMA_SYNC;
	err = osc_flush_all(win);
	window->locked_all = false;
	if (window->holds_global)
		released = global_release(window, OSC_LOCK_READ);
	return err ?: released;
}

/* What no longer uses the origin's buffers need only be on its way. */
static int target_flush_local(struct osc_target *target)
{
	return target->borrows ? osc_target_flush(target) :
				 osc_words_run(target);
}

static noinline int flush_unmapped(struct osc_target *target, bool local)
{
	int err;

	osc_window_enter(target->window);
	err = local ? target_flush_local(target) : osc_target_flush(target);
	osc_window_leave(target->window);
	if (local)
		weft_ompi_progress();
	return err;
}

/* Open MPI's bindings leave the rank of a flush unchecked. */
static __always_inline int flush_rank(int rank, ompi_win_t *win, bool local)
{
	struct osc_window *window = osc_window_of(win);
	struct osc_target *target;

	if (unlikely(ompi_win_peer_invalid(win, rank)))
		return rank == MPI_PROC_NULL ? MPI_SUCCESS : MPI_ERR_RANK;
	if (unlikely(!window->locked_all && !window->nr_locks))
		return MPI_ERR_RMA_SYNC;
	target = osc_target_find(window, rank);
	return passive_settle(window, !target || target->data ?
					      MPI_SUCCESS :
					      flush_unmapped(target, local));
}

int osc_flush(int rank, ompi_win_t *win)
{
	return flush_rank(rank, win, false);
}

int osc_flush_local(int rank, ompi_win_t *win)
{
	return flush_rank(rank, win, true);
}

int osc_flush_all(ompi_win_t *win)
{
	struct osc_window *window = osc_window_of(win);
	int err;

	if (!window->locked_all && !window->nr_locks)
		return MPI_ERR_RMA_SYNC;
	osc_window_enter(window);
	err = osc_targets_flush(window);
	osc_window_leave(window);
	return passive_settle(window, err);
}

int osc_sync(ompi_win_t *win)
{
	return passive_settle(osc_window_of(win), MPI_SUCCESS);
}
