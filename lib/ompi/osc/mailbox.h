/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Puts of many short blocks, in an epoch that the target ends too.
 *
 * A put must not write the gaps between its blocks, so it would take an
 * operation for each.  Instead the origin leaves the blocks in the target's
 * mailbox, and the target copies them to their places as the epoch ends.
 */
#ifndef WEFT_OMPI_OSC_MAILBOX_H
#define WEFT_OMPI_OSC_MAILBOX_H

#include "cursor.h"
#include "target.h"

/*
 * Puts the next *@len bytes, or as many as the mailbox has room for, and
 * subtracts them.  Needs the window's mutex.
 */
int osc_mailbox_put(struct osc_target *target, struct osc_cursor *remote,
		    struct osc_cursor *local, size_t *len);

/* Call it once the origins have ended their epochs.  Takes the mutex. */
int osc_mailbox_deliver(struct osc_window *window);

static inline bool osc_mailbox_is_open(const struct osc_target *target)
{
	return !osc_target_is_locked(target) && !target->window->locked_all;
}

#endif /* WEFT_OMPI_OSC_MAILBOX_H */
