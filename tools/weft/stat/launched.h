/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Gathering a snapshot in a job that mpirun or srun started. */
#ifndef TOOL_STAT_LAUNCHED_H
#define TOOL_STAT_LAUNCHED_H

#include "../inspect/snapshot.h"
#include "../job.h"

/* All ranks call it, and rank 0 gets every node's processes. */
void launched_gather(struct job *job, struct snapshot *snapshot);

#endif /* TOOL_STAT_LAUNCHED_H */
