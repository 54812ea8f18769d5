/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The ranks of a window, as targets of this one.
 *
 * A rank keeps no table of all the others.  The ranks stand in rows of about
 * the square root of their number.  Each keeps the descriptors of its own row,
 * and the key of one rank in each other row, from which it reads a descriptor
 * when it first needs it.
 */
#ifndef WEFT_OMPI_OSC_TARGET_H
#define WEFT_OMPI_OSC_TARGET_H

#include "batch.h"
#include "window.h"

struct osc_area_cache;
struct osc_word_queue;

/* The epoch that this rank has opened to one target alone. */
enum osc_epoch {
	OSC_EPOCH_NONE,
	OSC_EPOCH_STARTED,
	OSC_EPOCH_UNCHECKED,
	OSC_EPOCH_SHARED,
	OSC_EPOCH_EXCLUSIVE,
};

/**
 * struct osc_target - a rank that this one has used
 * @data: its memory, if this rank has that mapped
 * @control: its segment, if this rank has that mapped
 * @area: its memory, unless the window is dynamic
 * @disp_unit: its own
 * @epoch: enum osc_epoch
 * @is_dirty: it is in the window's list of those
 * @borrows: @batch uses some buffer of the program's
 * @rank: in the window
 * @peer: its number on the endpoint
 * @control_key: of the region over its segment
 * @window: the window
 * @next_dirty: in that list
 * @batch: the puts and gets that no call waits for before a flush
 * @words: accumulates that have yet to start, or NULL
 * @attachments: those used last, in a dynamic window
 * @passed_at: since when this rank holds a lock there out of turn, or 0
 * @patience_ns: how long a lock there must stand still for this rank to pass
 * @lock_note: shows "weft stat" when this rank holds the lock there
 */
struct osc_target {
	char *data;
	struct osc_control *control;
	struct osc_area area;
	uint64_t disp_unit;
	uint8_t epoch;
	bool is_dirty;
	bool borrows;
	int rank;
	weft_peer_t peer;
	uint64_t control_key;
	struct osc_window *window;
	struct osc_target *next_dirty;
	struct osc_batch batch;
	struct osc_word_queue *words;
	struct osc_area_cache *attachments;
	uint64_t passed_at;
	uint64_t patience_ns;
	struct weft_note lock_note;
};

int osc_directory_fill(struct osc_window *window,
		       const struct osc_descriptor *all);
int osc_target_add(struct osc_window *window, int rank,
		   struct osc_target **target);
void osc_targets_destroy(struct osc_window *window);
/* Returns an error if the rank is out of reach. */
int osc_rank_probe(struct osc_window *window, int rank);

/* These three need the window's mutex. */
void osc_target_mark_dirty(struct osc_target *target);
int osc_target_flush(struct osc_target *target);
int osc_targets_flush(struct osc_window *window);

/* NULL until the rank's first use. */
static inline struct osc_target *osc_target_find(struct osc_window *window,
						 unsigned int rank)
{
	unsigned int row = rank >> window->row_shift;
	struct osc_target **targets =
		__atomic_load_n(&window->rows[row].targets, __ATOMIC_ACQUIRE);

	if (unlikely(!targets))
		return NULL;
	return __atomic_load_n(&targets[rank - (row << window->row_shift)],
			       __ATOMIC_ACQUIRE);
}

/* Takes the window's mutex on a rank's first use. */
static inline int osc_target_get(struct osc_window *window, int rank,
				 struct osc_target **target)
{
	*target = osc_target_find(window, rank);
	return likely(*target) ? MPI_SUCCESS :
				 osc_target_add(window, rank, target);
}

static inline bool osc_target_is_open(const struct osc_target *target)
{
	return target->epoch || target->window->locked_all ||
	       target->window->in_fence;
}

static inline bool osc_target_is_locked(const struct osc_target *target)
{
	return target->epoch > OSC_EPOCH_STARTED;
}

#endif /* WEFT_OMPI_OSC_TARGET_H */
