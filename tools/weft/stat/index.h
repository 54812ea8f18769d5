/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Looking things up across the processes of a snapshot. */
#ifndef TOOL_STAT_INDEX_H
#define TOOL_STAT_INDEX_H

#include "../inspect/snapshot.h"

/* The first word of a key, and what the others are. */
enum index_type {
	/* An endpoint's id; gives its process. */
	INDEX_ENDPOINT,
	/* An endpoint's id; gives the place of its identity. */
	INDEX_IDENTITY,
	/* A communicator's id; gives each member's process. */
	INDEX_COMM,
	/* A communicator's id and a process, if that has ended its work. */
	INDEX_FINALIZING,
	/* A group's id; gives each member's endpoint. */
	INDEX_MEMBER,
	/* A group's id and an endpoint's; gives how much that has started. */
	INDEX_STARTED,
	/* The communicator, peer and number of a lock; gives each holder. */
	INDEX_LOCK,
	/* The process, sender and tag of a message that nothing has matched. */
	INDEX_UNMATCHED,
};

struct index_key {
	uint64_t word[4];
};

#define INDEX_KEY(...) ((struct index_key){ { __VA_ARGS__ } })

struct index_entry {
	struct index_key key;
	uint64_t value;
};

struct index {
	const struct snapshot *snapshot;
	DECLARE_VECTOR(struct index_entry, entries);
};

/* The entries of one key, by value.  A process is its place in the snapshot. */
struct index_range {
	const struct index_entry *items;
	size_t count;
};

void index_build(struct index *index, const struct snapshot *snapshot);
void index_free(struct index *index);
struct index_range index_find(const struct index *index, struct index_key key);
int index_key_compare(const void *left, const void *right);
struct index_key index_lock_key(const struct process *process,
				const struct op *op);

/* These give NULL for an endpoint that is not known. */
const struct process *index_process(const struct index *index, uint64_t id);
const struct identity *index_identity(const struct index *index, uint64_t id);

#endif /* TOOL_STAT_INDEX_H */
