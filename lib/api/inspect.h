/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The private structures that "weft stat --pending" reads out of another
 * process, as a debugger would.  It is the only way into them from outside the
 * library, and ties the command to the library's release.
 *
 * weft_shared.owner is the address of the context's struct weft_device.  From
 * there the command follows the endpoints, the address table and its channels,
 * the queues, the pool of operations, the groups and the description.
 */
#ifndef WEFT_API_INSPECT_H
#define WEFT_API_INSPECT_H

#include "../coll/group.h"
#include "../coll/shm/team.h"
#include "../core/chan_backlog.h"
#include "../core/description.h"
#include "../dev/device.h"

_Static_assert(!offsetof(struct weft_device, rx) &&
		       !offsetof(struct weft_groups, hook) &&
		       !offsetof(struct weft_note, link),
	       "weft stat takes each of these for its first member");

#endif /* WEFT_API_INSPECT_H */
