/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* weft stat --pending: what processes wait for, and why. */
#ifndef TOOL_STAT_PENDING_H
#define TOOL_STAT_PENDING_H

#include <sys/types.h>

#include "hosts.h"

/*
 * Reports on @pid, or else on @hosts, or else on the launcher's nodes, or else
 * on this one.  Returns the exit status.
 */
int stat_pending(pid_t pid, struct hosts *hosts, bool json);
/* Prints this node's snapshot, for --host to read. */
void stat_records(void);

#endif /* TOOL_STAT_PENDING_H */
