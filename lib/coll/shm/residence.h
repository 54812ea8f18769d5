/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Bounding the memory that the slots of a context's teams hold. */
#ifndef WEFT_COLL_SHM_RESIDENCE_H
#define WEFT_COLL_SHM_RESIDENCE_H

#include "team.h"

/* Phases of one context whose slots keep their pages. */
#define TEAM_RESIDENT_MAX 64

void team_residence_renew(struct team_phase *phase);
void team_residence_end(struct team_phase *phase);

#endif /* WEFT_COLL_SHM_RESIDENCE_H */
