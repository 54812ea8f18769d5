/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Waiting for another member of a team. */
#ifndef WEFT_COLL_SHM_STALL_H
#define WEFT_COLL_SHM_STALL_H

#include "team.h"

struct weft_coll_hook;

void team_stall_begin(struct team_phase *phase);
void team_stall_until_poll(struct team_phase *phase);
void team_stall_end(struct team_phase *phase);
void team_wake_sleepers(struct team_cells *cells);
void weft_teams_poll(struct weft_coll_hook *hook);
int weft_teams_arm(struct weft_coll_hook *hook);

static inline bool team_stall_has_passed(const struct team_stall *stall)
{
	return READ_ONCE(*stall->word) != stall->seen;
}

#endif /* WEFT_COLL_SHM_STALL_H */
