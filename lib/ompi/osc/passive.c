// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Passive-target synchronisation: locks and flushes.
 *
 * MPI_Win_lock_all() takes only the global lock, as a reader, so its cost does
 * not grow with the ranks.  A rank that holds any exclusive lock is a co-writer
 * there.
 *
 * A rank that holds a shared lock must not join that queue, where a reader may
 * wait for a co-writer that waits for the shared lock.  It passes the queue and
 * counts itself in a word, as readers do once their turn has come.  Whoever
 * finds the other kind there waits, and a reader steps back meanwhile.
 */
#include "control.h"
#include "passive.h"
#include "ticket.h"
#include "words.h"

#include <opal/runtime/opal_progress.h>

#define EPOCH_LOCK OSC_CONTROL(epoch_lock)
#define GLOBAL_LOCK OSC_CONTROL(global_lock)
#define GLOBAL_HOLDS OSC_CONTROL(global_holds)
#define HOLDS_WRITERS (OSC_TICKET_READER - 1)
#define HOLDS_READERS (~HOLDS_WRITERS)
#define SYNCS_PER_PROGRESS 128

/*
 * A program may wait for another rank in a loop of such calls, so they must
 * let that rank have the core, and move this one's messages.
 */
static int passive_settle(struct osc_window *window, int err)
{
	unsigned int syncs = __atomic_load_n(&window->nr_syncs,
					     __ATOMIC_RELAXED);

	osc_memory_barrier();
	__atomic_store_n(&window->nr_syncs, syncs + 1, __ATOMIC_RELAXED);
	if (unlikely(!(syncs % SYNCS_PER_PROGRESS)))
		opal_progress();
	return err;
}

static int holds_add(struct osc_target *first, uint64_t amount, uint64_t *old)
{
	struct osc_batch batch;

	osc_batch_init(&batch, first);
	osc_control_add(&batch, GLOBAL_HOLDS, amount, old);
	return osc_batch_wait(&batch);
}

static int global_acquire_read(struct osc_window *window)
{
	struct osc_target *first;
	int err = osc_target_get(window, 0, &first);
	uint64_t holds;

	err = err ?: osc_ticket_acquire(first, GLOBAL_LOCK, OSC_LOCK_READ);
	while (!err) {
		err = holds_add(first, OSC_TICKET_READER, &holds);
		if (err || !(holds & HOLDS_WRITERS))
			break;
		err = holds_add(first, -OSC_TICKET_READER, NULL);
		if (!err)
			err = osc_ticket_await_clear(first, GLOBAL_HOLDS,
						     HOLDS_WRITERS);
	}
	return err;
}

static int global_release_read(struct osc_window *window)
{
	struct osc_batch batch;

	osc_batch_init(&batch, osc_target_find(window, 0));
	osc_control_add(&batch, GLOBAL_HOLDS, -OSC_TICKET_READER, NULL);
	return osc_ticket_release_after(&batch, GLOBAL_LOCK, OSC_LOCK_READ);
}

static int global_acquire_write(struct osc_window *window, bool passes)
{
	struct osc_target *first;
	int err = osc_target_get(window, 0, &first);
	uint64_t holds;

	if (err)
		return err;
	if (!passes)
		return osc_ticket_acquire(first, GLOBAL_LOCK, OSC_LOCK_COWRITE);
	err = holds_add(first, OSC_TICKET_WRITER, &holds);
	if (err || !(holds & HOLDS_READERS))
		return err;
	return osc_ticket_await_clear(first, GLOBAL_HOLDS, HOLDS_READERS);
}

static int global_release_write(struct osc_window *window, bool passed)
{
	struct osc_target *first = osc_target_find(window, 0);

	if (passed)
		return holds_add(first, -OSC_TICKET_WRITER, NULL);
	return osc_ticket_release(first, GLOBAL_LOCK, OSC_LOCK_COWRITE);
}

/*
 * A rank's exclusive locks share one hold.  A second ticket could queue behind
 * a reader that waits for the first.
 */
static int global_join(struct osc_window *window)
{
	bool held, passes;
	int err;

	osc_window_enter(window);
	held = window->nr_exclusive;
	window->nr_exclusive += held;
	passes = window->nr_locks;
	osc_window_leave(window);
	if (held)
		return MPI_SUCCESS;
	err = global_acquire_write(window, passes);
	if (err)
		return err;

	/* Another thread may have been faster. */
	osc_window_enter(window);
	held = window->nr_exclusive++;
	if (!held)
		window->passed_queue = passes;
	osc_window_leave(window);
	return held ? global_release_write(window, passes) : MPI_SUCCESS;
}

static int global_leave(struct osc_window *window)
{
	bool held, passed;

	osc_window_enter(window);
	held = --window->nr_exclusive;
	passed = window->passed_queue;
	osc_window_leave(window);
	return held ? MPI_SUCCESS : global_release_write(window, passed);
}

static int epoch_acquire(struct osc_target *target, enum osc_epoch epoch)
{
	int err;

	if (epoch == OSC_EPOCH_UNCHECKED)
		return MPI_SUCCESS;
	if (epoch == OSC_EPOCH_SHARED)
		return osc_ticket_acquire(target, EPOCH_LOCK, OSC_LOCK_READ);
	err = global_join(target->window);
	if (err)
		return err;
	err = osc_ticket_acquire(target, EPOCH_LOCK, OSC_LOCK_WRITE);
	if (err)
		global_leave(target->window);
	return err;
}

static int epoch_release(struct osc_target *target, enum osc_epoch epoch)
{
	int err, left;

	if (epoch == OSC_EPOCH_UNCHECKED)
		return MPI_SUCCESS;
	if (epoch == OSC_EPOCH_SHARED)
		return osc_ticket_release(target, EPOCH_LOCK, OSC_LOCK_READ);
	err = osc_ticket_release(target, EPOCH_LOCK, OSC_LOCK_WRITE);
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
		err = global_acquire_read(window);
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
		released = global_release_read(window);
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
