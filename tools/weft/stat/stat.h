/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the parts of weft stat share. */
#ifndef TOOL_STAT_H
#define TOOL_STAT_H

#include <sys/types.h>

#include "../util.h"

/* counters.c: prints one report, whose JSON has one line unless @pretty. */
void stat_counters(int fd, bool json, bool pretty);

/* pending.c */
void stat_pending(pid_t pid, bool json);

/* queues.c */

/**
 * struct entry - a posted receive, or a message that none has matched
 * @kind: "tagged", "untagged" or "collective"
 * @peer: its number in the process, or WEFT_ANY_PEER
 * @endpoint: the peer's id, or 0
 * @tag: the tag
 * @ignore: tag bits that a receive does not compare
 * @bytes: the size of the buffer or message
 */
struct entry {
	const char *kind;
	uint32_t peer;
	uint64_t endpoint;
	uint64_t tag;
	uint64_t ignore;
	uint64_t bytes;
};

struct queue {
	struct entry *entries;
	size_t count;
};

/* One receive context's, oldest first.  @endpoint is the id of its first. */
struct queues {
	uint64_t endpoint;
	struct queue posted;
	struct queue unmatched;
};

/* Reads the context whose shared pages @pid has mapped at @mapping. */
void queues_read(pid_t pid, uintptr_t mapping, struct queues *queues);
void queues_free(struct queues *queues);

#endif /* TOOL_STAT_H */
