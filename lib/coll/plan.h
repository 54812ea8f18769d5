/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Writing a schedule, step by step. */
#ifndef WEFT_COLL_PLAN_H
#define WEFT_COLL_PLAN_H

#include "../core/util.h"
#include "schedule.h"

/* Peers that a member has messages under way with, when it has one for each. */
#define PEERS_AT_ONCE 16

/**
 * struct plan - a schedule as it is written
 * @schedule: the result
 * @args: the whole collective
 * @layout: the group's members, by node
 * @turn: picks each node's leader, and so differs from one segment to the next
 * @start: elements of each block that come before this segment's
 * @len: bytes of each block in this segment; a short block has fewer
 * @stride: bytes in a whole block
 * @in: the segment's part of the first input block
 * @out: the segment's part of the first output block
 * @scratch: bytes of scratch memory in use.  Lowering it gives some back
 * @packed: for unequal counts, what plan_packed() returns; or NULL
 */
struct plan {
	struct weft_schedule *schedule;
	const struct weft_coll_args *args;
	const struct weft_layout *layout;
	size_t turn;
	size_t start;
	size_t len;
	size_t stride;
	struct weft_buf_ref in;
	struct weft_buf_ref out;
	size_t scratch;
	size_t *packed;
};

/* A segment's part of a block. */
struct block_part {
	struct weft_buf_ref at;
	size_t len;
};

/**
 * struct subgroup - the members of one node, or the leaders of all nodes
 * @plan: the plan that its steps go into
 * @size: members
 * @me: this member's index; among leaders, its node's
 * @shift: rotates the indices, so that the leader or the root's node has 0
 * @is_local: the members are those of one node
 * @skips_root: the members are the leaders of all nodes but the root's
 */
struct subgroup {
	struct plan *plan;
	uint32_t size;
	uint32_t me;
	uint32_t shift;
	bool is_local;
	bool skips_root;
};

static inline struct weft_buf_ref buf_ref_add(struct weft_buf_ref ref,
					      size_t bytes)
{
	return (struct weft_buf_ref){ ref.area, ref.offset + bytes };
}

/* Where a position's block starts, when the segment's lie end to end. */
static inline size_t plan_packed(const struct plan *plan, uint32_t position)
{
	return plan->packed ? plan->packed[position] : position * plan->len;
}

static inline bool subgroup_has_team(const struct subgroup *local)
{
	return local->plan->args->shared && local->size > 1;
}

struct block_part plan_block(const struct plan *plan, enum weft_area area,
			     uint32_t rank);
struct weft_buf_ref plan_scratch(struct plan *plan, size_t len);
void plan_step(struct plan *plan, struct weft_step step);
void plan_message(struct plan *plan, bool send, uint32_t rank,
		  struct weft_buf_ref buf, size_t len);
void plan_wait(struct plan *plan);
void plan_copy_strided(struct plan *plan, struct weft_buf_ref to,
		       size_t to_stride, struct weft_buf_ref from,
		       size_t from_stride, size_t len, size_t repeat);
void plan_copy(struct plan *plan, struct weft_buf_ref to,
	       struct weft_buf_ref from, size_t len);
void plan_combine(struct plan *plan, struct weft_buf_ref to,
		  struct weft_buf_ref left, struct weft_buf_ref right,
		  size_t len);
void plan_local(const struct subgroup *local, uint32_t kind,
		struct weft_buf_ref to, struct weft_buf_ref from, size_t len);
struct subgroup subgroup_local(struct plan *plan);
struct subgroup subgroup_leaders(struct plan *plan);
struct subgroup subgroup_relays(struct plan *plan);
void subgroup_rotate(struct subgroup *sub, size_t by);
uint32_t subgroup_rank(const struct subgroup *sub, uint32_t index);

#define plan_send(plan, ...) plan_message(plan, true, __VA_ARGS__)
#define plan_recv(plan, ...) plan_message(plan, false, __VA_ARGS__)

#endif /* WEFT_COLL_PLAN_H */
