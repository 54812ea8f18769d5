/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One pass over a receive context in another process.  A pointer in a copy is
 * that process's, and is only ever given to walk_read().
 */
#ifndef TOOL_INSPECT_WALK_H
#define TOOL_INSPECT_WALK_H

#include "context.h"
#include "lib/api/inspect.h"

/* A communicator, as in struct op, by its lowest tag or a group's address. */
struct comm_key {
	uint64_t key;
	uint32_t comm;
};

/**
 * struct walk - the state of a pass
 * @memory: the process's
 * @process: gets the records
 * @snapshot: gets members and identities
 * @at: where the context is
 * @dev: a copy of it
 * @error: of the last read that failed
 * @context: the id of its first endpoint
 * @node: the id of its node
 * @peers: a copy of its address table
 * @is_identified: by peer: @snapshot has its identity
 * @description: a copy of the context's, or zeros
 * @tag_ranges: its communicators, in order of their tags
 * @group_comms: its communicators, in order of their groups
 */
struct walk {
	struct memory *memory;
	struct process *process;
	struct snapshot *snapshot;
	const struct weft_device *at;
	struct weft_device dev;
	int error;
	uint64_t context;
	uint64_t node;
	struct weft_peer *peers;
	bool *is_identified;
	struct weft_description description;
	DECLARE_VECTOR(struct comm_key, tag_ranges);
	DECLARE_VECTOR(struct comm_key, group_comms);
};

/* For a search whose length the process chooses.  False once all is spent. */
bool walk_charge(struct walk *walk, size_t cost);

/* Whatever returns bool says whether all could be read, and made sense. */
bool walk_read(struct walk *walk, void *to, const void *from, size_t len);
#define WALK_READ(walk, to, from) walk_read(walk, to, from, sizeof(*(to)))
/* To be freed; or NULL. */
void *walk_read_array(struct walk *walk, const void *from, size_t count,
		      size_t size);
/* Gives an empty one if it cannot be read. */
void walk_read_name(struct walk *walk, char name[NAME_SIZE], const char *from);

/* Gets each item of a list, oldest first: where it is, and a copy. */
typedef bool (*walk_fn)(struct walk *walk, const void *at, const void *copy);

bool walk_list(struct walk *walk, const struct list *head, void *copy,
	       size_t size, size_t node_offset, walk_fn fn);
#define WALK_LIST(walk, head, type, fn) \
	walk_list(walk, head, &(type){}, sizeof(type), offsetof(type, node), fn)

/* Adds an operation with @peer, which may be WEFT_ANY_PEER. */
struct op *walk_add_op(struct walk *walk, enum op_kind kind, weft_peer_t peer);

int comm_key_compare(const void *left, const void *right);
/* As in struct op. */
uint32_t walk_comm_of_tag(const struct walk *walk, uint64_t tag);
uint32_t walk_comm_of_group(const struct walk *walk, const void *group);

/* A copied bool may hold any byte. */
static inline bool walk_flag(const void *flag)
{
	return *(const char *)flag;
}

/* The address of a member of a structure in the other process. */
#define REMOTE(ptr, type, member) \
	((const void *)((uintptr_t)(ptr) + offsetof(type, member)))

#endif /* TOOL_INSPECT_WALK_H */
