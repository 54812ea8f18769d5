/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Why a job waits.  This depends on nothing but the snapshot. */
#ifndef TOOL_STAT_ANALYSIS_H
#define TOOL_STAT_ANALYSIS_H

#include "index.h"

enum finding_kind {
	/* @steps is a cycle: each waits in its operation for the next. */
	FINDING_DEADLOCK,
	/* @message differs from the receive @op in one thing alone. */
	FINDING_NEAR_MISS,
	/* @steps are those that have not reached the collective @op. */
	FINDING_ABSENT,
	/* @process does nothing in weft, and others wait for it. */
	FINDING_HOLDUP,
	/* Nothing is known of what @process has pending. */
	FINDING_UNREADABLE,
	/* The peer of @op is not in the snapshot. */
	FINDING_NOT_FOUND,
	NR_FINDING_KINDS,
};

enum miss {
	MISS_TAG,
	MISS_COMM,
	MISS_SOURCE,
	NO_MISS,
};

struct step {
	const struct process *process;
	const struct op *op;
};

/**
 * struct finding - one thing to tell; the fields in use depend on its kind
 * @kind: enum finding_kind
 * @miss: what differs
 * @process: that has @op
 * @op: the operation
 * @message: an unmatched one of @process's
 * @steps: processes
 * @nr_waiting: processes that wait in it
 * @nr_unknown: members of which it is not known whether they have reached it
 */
struct finding {
	enum finding_kind kind;
	enum miss miss;
	const struct process *process;
	const struct op *op;
	const struct op *message;
	DECLARE_VECTOR(struct step, steps);
	size_t nr_waiting;
	size_t nr_unknown;
};

/**
 * struct analysis - what a snapshot shows
 * @index: over it
 * @is_deadlocked: by process: it is in a cycle, or waits only for such
 * @findings: in order of their kinds
 */
struct analysis {
	struct index index;
	bool *is_deadlocked;
	DECLARE_VECTOR(struct finding, findings);
};

/* The snapshot has been normalized and compared, and must last as long. */
void analysis_run(struct analysis *analysis, const struct snapshot *snapshot);
void analysis_free(struct analysis *analysis);

#endif /* TOOL_STAT_ANALYSIS_H */
