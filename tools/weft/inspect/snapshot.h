/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What some processes have pending at one moment.  The records hold no pointer
 * and no padding, so they travel between hosts as they are.  They hold no
 * secret either: of an address only the id, and no region's key.
 *
 * Every field comes from a process or a host that may lie.
 */
#ifndef TOOL_INSPECT_SNAPSHOT_H
#define TOOL_INSPECT_SNAPSHOT_H

#include <stdio.h>
#include <weft/describe.h>

#include "../vector.h"

#define NAME_SIZE WEFT_DESCRIBE_NAME_MAX
#define NO_RANK UINT32_MAX

enum op_kind {
	OP_RECEIVE,
	/* A message that no receive has matched. */
	OP_UNMATCHED,
	/* One that waits for its receiver's program. */
	OP_SEND,
	/* A message's bytes, which move with no help from a program. */
	OP_TRANSFER,
	OP_PUT,
	OP_GET,
	OP_ATOMIC,
	OP_COLLECTIVE,
	OP_LOCK,
	OP_LOCK_WAIT,
	OP_PROBE,
	OP_FINALIZE,
	NR_OP_KINDS,
};

enum op_space {
	SPACE_TAGGED,
	SPACE_UNTAGGED,
	/* The messages of weft's collectives. */
	SPACE_PRIVATE,
	NR_SPACES,
};

/* Beside enum weft_coll_kind. */
#define COLL_JOIN 0x100
#define COLL_SPLIT 0x101

/**
 * struct op - something pending, or a lock that is held
 * @context: the id of its receive context's first endpoint
 * @endpoint: the peer's id, or 0.  For a collective, the group's
 * @tag: also a collective's sequence number, a lock's number, or the offset of
 *	a one-sided operation
 * @ignore: tag bits that a receive does not compare
 * @bytes: of the buffer, the message or a collective's block
 * @peer: the peer's number in the process, or WEFT_ANY_PEER
 * @comm: its place among the process's communicators, from 1; or 0
 * @coll: of a collective: enum weft_coll_kind or COLL_*
 * @kind: enum op_kind
 * @space: enum op_space
 */
struct op {
	uint64_t context;
	uint64_t endpoint;
	uint64_t tag;
	uint64_t ignore;
	uint64_t bytes;
	uint32_t peer;
	uint32_t comm;
	uint32_t coll;
	uint16_t kind;
	uint16_t space;
};

/* @context is as in struct op. */
struct endpoint {
	uint64_t id;
	uint64_t context;
};

/* As its struct weft_note has it. */
struct comm {
	uint64_t id;
	uint64_t tag;
	uint64_t ignore;
	uint32_t size;
	uint32_t flags;
	char name[NAME_SIZE];
};

/* @endpoint has started @started of the collectives of @group. */
struct membership {
	uint64_t group;
	uint64_t endpoint;
	uint64_t started;
};

enum process_state {
	/* It has sent or received since the snapshot before. */
	STATE_PROGRESSING,
	STATE_WAITING,
	/* Neither: it computes, or blocks in another call. */
	STATE_OUTSIDE,
	STATE_STOPPED,
	STATE_UNREADABLE,
	NR_STATES,
};

#define PROCESS_STOPPED (1U << 0)
/* A thread sleeps in weft, or has said that it waits. */
#define PROCESS_BLOCKED (1U << 1)
#define PROCESS_THREADED (1U << 2)
/* Its lists kept changing, or were too long, so records are missing. */
#define PROCESS_PARTIAL (1U << 3)

/**
 * struct process_info - the part of a process's records that has a fixed size
 * @messages: counts its messages and collectives
 * @accesses: counts its one-sided operations
 * @idle_turns: rises while it waits
 * @cpu_ns: its processor time
 * @pid: or 0 if it is in another namespace
 * @rank: or NO_RANK
 * @flags: PROCESS_*
 * @error: the errno for which it could not be read, or 0
 * @state: enum process_state, from snapshot_compare()
 * @command: its name
 * @host: its host's
 * @job: its job's, or empty
 */
struct process_info {
	uint64_t messages;
	uint64_t accesses;
	uint64_t idle_turns;
	uint64_t cpu_ns;
	uint32_t pid;
	uint32_t rank;
	uint32_t flags;
	uint16_t error;
	uint16_t state;
	char command[16];
	char host[NAME_SIZE];
	char job[NAME_SIZE];
};

/* It has at least one endpoint.  Operations of one kind are oldest first. */
struct process {
	struct process_info info;
	DECLARE_VECTOR(struct endpoint, endpoints);
	DECLARE_VECTOR(struct comm, comms);
	DECLARE_VECTOR(struct membership, memberships);
	DECLARE_VECTOR(struct op, ops);
};

/* One of the members of a group in which a collective is pending. */
struct member {
	uint64_t group;
	uint64_t endpoint;
};

/* What others know of an endpoint.  @pid is 0 and @host empty if they don't. */
struct identity {
	uint64_t endpoint;
	uint32_t rank;
	uint32_t pid;
	char host[NAME_SIZE];
};

/* @listed_groups, which are those in @members, serve only while it is taken. */
struct snapshot {
	DECLARE_VECTOR(struct process, processes);
	DECLARE_VECTOR(struct member, members);
	DECLARE_VECTOR(struct identity, identities);
	DECLARE_VECTOR(uint64_t, listed_groups);
};

void process_free(struct process *process);
void snapshot_free(struct snapshot *snapshot);

/* Makes names printable, sorts processes by job and rank, and drops repeats. */
void snapshot_normalize(struct snapshot *snapshot);
/* Sets the state of each process in @after. */
void snapshot_compare(const struct snapshot *before, struct snapshot *after);

void snapshot_encode(const struct snapshot *snapshot, FILE *out);
/* Adds to @snapshot.  Returns false if not all of the bytes made sense. */
bool snapshot_decode(struct snapshot *snapshot, const void *bytes, size_t len);

bool process_has_op(const struct process *process, enum op_kind kind);

/* NULL if it is in none. */
static inline const struct comm *op_comm(const struct process *process,
					 const struct op *op)
{
	return op->comm ? &process->comms.items[op->comm - 1] : NULL;
}

/* A collective stands for its messages, and a lock wait for its atomics. */
static inline bool op_is_auxiliary(const struct op *op, bool waits_for_lock)
{
	return op->space == SPACE_PRIVATE ||
	       (waits_for_lock &&
		(op->kind == OP_ATOMIC || op->kind == OP_GET));
}

/* Is it a message of the MPI library's own, as for one of its collectives? */
static inline bool op_has_internal_tag(const struct process *process,
				       const struct op *op)
{
	const struct comm *comm = op_comm(process, op);

	return comm && comm->flags & WEFT_NOTE_SIGNED_TAGS &&
	       (op->tag & comm->ignore) > comm->ignore >> 1;
}

#endif /* TOOL_INSPECT_SNAPSHOT_H */
