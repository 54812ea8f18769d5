/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The order and atomicity of accumulates. */
#ifndef MPI_OSC_ATOMICS_H
#define MPI_OSC_ATOMICS_H

#include "job.h"

void compare_and_swap_of_every_size(void);
void accumulates_keep_their_order(void);
void every_path_is_atomic(void);
void threads_at_once(void);

#endif /* MPI_OSC_ATOMICS_H */
