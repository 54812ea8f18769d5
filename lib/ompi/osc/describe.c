// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Telling "weft stat --pending" of windows and their locks.  The notes point at
 * state that is kept anyway, so taking a lock costs no more.
 */
#include "../describe.h"
#include "describe.h"

static struct weft_note lock_note(struct osc_window *window, weft_peer_t peer,
				  size_t lock)
{
	/* The global lock is rank 0's, but stands for all ranks. */
	return (struct weft_note){
		.kind = WEFT_NOTE_LOCK,
		.comm = weft_ompi_comm_id(window->comm),
		.peer = lock == OSC_CONTROL(global_lock) ? WEFT_ANY_PEER : peer,
		.tag = lock,
	};
}

static void lock_note_add(struct weft_note *note, const void *state,
			  size_t size, uint64_t held_from)
{
	note->state = state;
	note->size = size;
	note->held_from = held_from;
	weft_note_add(weft_ompi_ep, note);
}

void osc_describe_window(struct osc_window *window, ompi_communicator_t *parent)
{
	struct weft_note *notes = window->global_notes;
	char name[MPI_MAX_OBJECT_NAME];

	snprintf(name, sizeof(name), "a window of %.48s",
		 *parent->c_name ? parent->c_name : "a communicator");
	PMPI_Comm_set_name(window->comm, name);
	notes[0] = lock_note(window, WEFT_ANY_PEER, OSC_CONTROL(global_lock));
	notes[1] = notes[0];
	lock_note_add(&notes[0], &window->locked_all,
		      sizeof(window->locked_all), true);
	lock_note_add(&notes[1], &window->nr_exclusive,
		      sizeof(window->nr_exclusive), 1);
}

void osc_describe_target(struct osc_target *target)
{
	target->lock_note = lock_note(target->window, target->peer,
				      OSC_CONTROL(epoch_lock));
	lock_note_add(&target->lock_note, &target->epoch, sizeof(target->epoch),
		      OSC_EPOCH_SHARED);
}

void osc_describe_lock_wait(struct weft_note *note, struct osc_target *target,
			    size_t lock)
{
	*note = lock_note(target->window, target->peer, lock);
	note->kind = WEFT_NOTE_LOCK_WAIT;
	weft_note_add(weft_ompi_ep, note);
}
