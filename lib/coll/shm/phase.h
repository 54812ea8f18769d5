/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Running a group's collectives, or their steps on this node, in its team. */
#ifndef WEFT_COLL_SHM_PHASE_H
#define WEFT_COLL_SHM_PHASE_H

#include "../request.h"
#include "team.h"

void weft_team_start(struct team_phase *phase, const void *owner,
		     const struct weft_coll_args *args, uint32_t type,
		     uint32_t op, const char *in, char *out,
		     uint64_t signature);
void weft_team_end(struct team_phase *phase);
bool weft_team_advance(struct team_phase *phase);
bool weft_team_run_request(struct weft_coll_req *req);
void weft_team_note_time(const struct weft_coll_req *req);
bool weft_team_run_step(struct weft_segment_run *run,
			const struct weft_step *step, char *from, char *to);

#endif /* WEFT_COLL_SHM_PHASE_H */
