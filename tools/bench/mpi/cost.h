/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Calls for callgrind to count, in the functions named counted_*. */
#ifndef WEFT_MPI_PROBE_COST_H
#define WEFT_MPI_PROBE_COST_H

void cmd_cost(void);

#endif /* WEFT_MPI_PROBE_COST_H */
