/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How much of an operation is hidden while the ranks are away. */
#ifndef WEFT_MPI_PROBE_OVERLAP_H
#define WEFT_MPI_PROBE_OVERLAP_H

void cmd_overlap_p2p(void);
void cmd_overlap_iallreduce(void);

#endif /* WEFT_MPI_PROBE_OVERLAP_H */
