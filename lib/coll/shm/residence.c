// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Bounding the memory that the slots of a context's teams hold.  A program may
 * have thousands of groups, so those that have gone unused for longest give
 * their pages back, and fault new ones in if they need them again.
 */
#include "../group.h"
#include "residence.h"

void team_residence_end(struct team_phase *phase)
{
	phase->group->groups->nr_resident -= !list_empty(&phase->resident);
	list_del_init(&phase->resident);
}

/* The phase has ended a collective in which this member used a slot. */
void team_residence_renew(struct team_phase *phase)
{
	struct weft_groups *groups = phase->group->groups;

	phase->op.cells.took_slot = false;
	team_residence_end(phase);
	list_for_each(node, &groups->resident) {
		struct team_phase *old = container_of(node, struct team_phase,
						      resident);

		if (groups->nr_resident < TEAM_RESIDENT_MAX)
			break;
		if (!old->owner && team_release_slots(&old->op.cells))
			team_residence_end(old);
	}
	list_append(&groups->resident, &phase->resident);
	groups->nr_resident++;
}
