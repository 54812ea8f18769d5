/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Gathering a snapshot from a list of hosts, by a remote shell. */
#ifndef TOOL_STAT_HOSTS_H
#define TOOL_STAT_HOSTS_H

#include "../inspect/snapshot.h"
#include "host_list.h"

/**
 * struct hosts - where to gather from
 * @shell: a command that takes a host and a line for a shell there, as ssh does
 * @names: the hosts; one that has failed becomes NULL
 * @has_failed: one has
 */
struct hosts {
	const char *shell;
	struct host_list names;
	bool has_failed;
};

/* Complains of a host that fails, and goes on with the others. */
void hosts_gather(struct hosts *hosts, struct snapshot *snapshot);

#endif /* TOOL_STAT_HOSTS_H */
