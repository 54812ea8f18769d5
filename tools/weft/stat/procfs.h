/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the kernel tells of a process. */
#ifndef TOOL_STAT_PROCFS_H
#define TOOL_STAT_PROCFS_H

#include <sys/types.h>

#include "../inspect/snapshot.h"

struct mappings {
	uintptr_t *items;
	size_t count;
};

/* Fills in what it can for @info->pid, with the rank from its launcher. */
void procfs_describe(struct process_info *info);
/* Where @pid has the shared pages of each of its contexts.  Gives an errno. */
int procfs_find_mappings(pid_t pid, struct mappings *mappings);

#endif /* TOOL_STAT_PROCFS_H */
