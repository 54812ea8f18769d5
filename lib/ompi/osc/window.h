/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * MPI's windows.  Unless they say otherwise, this component's functions return
 * MPI_SUCCESS or an error that Open MPI's bindings understand.
 */
#ifndef WEFT_OMPI_OSC_WINDOW_H
#define WEFT_OMPI_OSC_WINDOW_H

#include "../endpoint.h"
#include "segment.h"

#include <ompi/win/win.h>
#include <opal/runtime/opal_progress.h>

#define OSC_TICKS_PER_PROGRESS 128

struct osc_target;

/**
 * struct osc_row - consecutive ranks, each of which has all their descriptors
 * @control_key: of the one that this rank asks
 * @targets: by place in the row, once one has been used
 */
struct osc_row {
	uint64_t control_key;
	struct osc_target **targets;
};

/**
 * struct osc_window - this rank's part of a window
 * @module: Open MPI's part
 * @rows: all ranks
 * @row_shift: a row has 2 to the power of this ranks
 * @in_fence: the last fence may have begun an epoch
 * @locked_all: within MPI_Win_lock_all()
 * @holds_global: which has taken the global lock
 * @started: within MPI_Win_start()
 * @posted: within MPI_Win_post()
 * @fence_mail: this rank has used a mailbox since the last fence
 * @flavor: MPI_WIN_FLAVOR_*
 * @nr_locks: targets within MPI_Win_lock()
 * @nr_exclusive: those whose lock it holds exclusively
 * @nr_ticks: counts the calls of osc_window_tick()
 * @nr_empty: attachments of no bytes, which are in no table
 * @comm: private, with the ranks of the program's
 * @own: this rank's descriptor
 * @control: its segment
 * @shared: the memory of all ranks, in a shared window
 * @shared_size: of that
 * @first_filled: there, the lowest rank with any memory
 * @dirty: the targets that may have operations under way
 * @start_ranks: the group of MPI_Win_start()
 * @nr_started: its size
 * @post_ranks: the group of MPI_Win_post()
 * @nr_awaited: how many at its start have yet to complete
 * @mutex: guards all that changes, here and in the targets.  An access to
 *	mapped memory does without it.  Its holder may wait for the network,
 *	but never for another rank's program
 * @global_notes: show "weft stat" when this rank holds the global lock
 */
struct osc_window {
	ompi_osc_base_module_t module;
	struct osc_row *rows;
	unsigned int row_shift;
	bool in_fence;
	bool locked_all;
	bool holds_global;
	bool started;
	bool posted;
	bool fence_mail;
	int flavor;
	int nr_locks;
	int nr_exclusive;
	unsigned int nr_ticks;
	size_t nr_empty;
	ompi_communicator_t *comm;
	struct osc_descriptor own;
	struct osc_control *control;
	void *shared;
	size_t shared_size;
	int first_filled;
	struct osc_target *dirty;
	int *start_ranks;
	int nr_started;
	int *post_ranks;
	int nr_awaited;
	opal_mutex_t mutex;
	struct weft_note global_notes[2];
};

/* Call a collective on the window's communicator. */
#define OSC_COLLECTIVE(window, name, ...)                 \
	((window)->comm->c_coll->coll_##name(             \
		__VA_ARGS__ __VA_OPT__(, )(window)->comm, \
		(window)->comm->c_coll->coll_##name##_module))

int osc_window_create(ompi_win_t *win, void **base, size_t size, int disp_unit,
		      ompi_communicator_t *comm, opal_info_t *info, int flavor,
		      const ompi_osc_base_module_t *module);
int osc_window_free(ompi_win_t *win);
int osc_shared_query(ompi_win_t *win, int rank, size_t *size, int *disp_unit,
		     void *base);
size_t osc_segment_size(const struct osc_window *window, uint64_t data_len);

static inline size_t osc_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline struct osc_window *osc_window_of(ompi_win_t *win)
{
	return container_of(win->w_osc_module, struct osc_window, module);
}

static inline bool osc_window_is_dynamic(const struct osc_window *window)
{
	return window->flavor == MPI_WIN_FLAVOR_DYNAMIC;
}

static inline void osc_window_enter(struct osc_window *window)
{
	OPAL_THREAD_LOCK(&window->mutex);
}

static inline void osc_window_leave(struct osc_window *window)
{
	OPAL_THREAD_UNLOCK(&window->mutex);
}

/*
 * For a call that ends an access, even if it has nothing to wait for.  A
 * program may wait for another rank in a loop of those, so they must let that
 * rank have the core, and move this one's messages.
 */
static inline void osc_window_tick(struct osc_window *window)
{
	unsigned int ticks = __atomic_load_n(&window->nr_ticks,
					     __ATOMIC_RELAXED);

	__atomic_store_n(&window->nr_ticks, ticks + 1, __ATOMIC_RELAXED);
	if (unlikely(!(ticks % OSC_TICKS_PER_PROGRESS)))
		opal_progress();
}

/* Order this rank's loads and stores of mapped memory. */
static inline void osc_memory_barrier(void)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* For a failure of this rank's own call to weft. */
static inline int osc_own_error(struct osc_window *window, int err)
{
	return weft_ompi_error(window->comm, MPI_ANY_SOURCE, err);
}

#endif /* WEFT_OMPI_OSC_WINDOW_H */
