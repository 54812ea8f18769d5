/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Taking a snapshot of this node's processes. */
#ifndef TOOL_STAT_COLLECT_H
#define TOOL_STAT_COLLECT_H

#include <sys/types.h>

#include "../inspect/snapshot.h"

/* Adds @pid, or else says why it cannot and ends the program. */
void collect_process(struct snapshot *snapshot, pid_t pid);
/* Adds the caller's processes, or as root all, but for those in @skipped. */
void collect_node(struct snapshot *snapshot, const struct weft_addr *skipped,
		  size_t nr_skipped);

#endif /* TOOL_STAT_COLLECT_H */
