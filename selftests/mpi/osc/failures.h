/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What must fail, and how. */
#ifndef MPI_OSC_FAILURES_H
#define MPI_OSC_FAILURES_H

#include "job.h"

void constants_can_be_read(void);
void one_rank_fails_to_make_a_window(void);
void death_is_an_error(void);
void out_of_range(void);
void out_of_epoch(void);

#endif /* MPI_OSC_FAILURES_H */
