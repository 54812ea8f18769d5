/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the files that write schedules share. */
#ifndef WEFT_COLL_PLAN_H
#define WEFT_COLL_PLAN_H

#include "../core/util.h"
#include "schedule.h"

/**
 * struct plan - a schedule as it is written
 * @schedule: the result
 * @task: the whole collective
 * @layout: its group's
 * @turn: which of each node's members leads it, counted round
 * @len: bytes of each block in this segment
 * @stride: bytes in a whole block
 * @in: the segment's part of the first block
 * @out: likewise
 */
struct plan {
	struct weft_schedule *schedule;
	const struct weft_task *task;
	const struct weft_layout *layout;
	size_t turn;
	size_t len;
	size_t stride;
	struct weft_spot in;
	struct weft_spot out;
};

/**
 * struct team - the members of one node, or the leaders of all; 0 is its head
 * @plan: the plan
 * @size: how many
 * @me: this member's index; among leaders, its node's
 * @shift: from index to the node's number, or to the place on the node
 * @is_local: it is a node's members
 */
struct team {
	struct plan *plan;
	uint32_t size;
	uint32_t me;
	uint32_t shift;
	bool is_local;
};

/* A buffer's division among a team: by the nodes' positions, or else evenly. */
struct cuts {
	const uint32_t *first;
	size_t unit;
	size_t units;
};

static inline struct weft_spot past(struct weft_spot spot, size_t bytes)
{
	return (struct weft_spot){ spot.area, spot.at + bytes };
}

static inline uint32_t width_of(const struct weft_layout *layout, uint32_t node)
{
	return layout->first[node + 1] - layout->first[node];
}

/* step.c */
struct weft_spot plan_scratch(struct plan *plan, size_t len);
void plan_step(struct plan *plan, struct weft_step step);
void plan_send(struct plan *plan, uint32_t rank, struct weft_spot from,
	       size_t len);
void plan_recv(struct plan *plan, uint32_t rank, struct weft_spot to,
	       size_t len);
void plan_wait(struct plan *plan);
void plan_copy(struct plan *plan, struct weft_spot to, struct weft_spot from,
	       size_t len);
void plan_combine(struct plan *plan, struct weft_spot to, struct weft_spot left,
		  struct weft_spot right, size_t len);
struct team team_local(struct plan *plan);
struct team team_leaders(struct plan *plan);
uint32_t team_rank(const struct team *team, uint32_t index);

/*
 * pattern.c.  @own holds this member's part.  Those that return a spot give
 * where the result is, which is @own still if the team is of one.
 */
struct weft_spot tree_reduce(const struct team *team, struct weft_spot own,
			     struct weft_spot sum, size_t len);
void tree_broadcast(const struct team *team, struct weft_spot data, size_t len);
struct weft_spot double_reduce(const struct team *team, struct weft_spot own,
			       struct weft_spot sum, size_t len);
struct weft_spot halve_reduce(const struct team *team, struct weft_spot own,
			      struct weft_spot sum, const struct cuts *cuts);
void ring_reduce(const struct team *team, struct weft_spot own,
		 struct weft_spot sum, const struct cuts *cuts);
void ring_gather(const struct team *team, struct weft_spot all,
		 const struct cuts *cuts);
void double_gather(const struct team *team, struct weft_spot all,
		   const struct cuts *cuts);

/* blocks.c */
void plan_gather(struct plan *plan);
void plan_scatter(struct plan *plan);
void plan_allgather(struct plan *plan);
void plan_reduce_scatter(struct plan *plan);
void plan_alltoall(struct plan *plan);

/* Past this, a block of a gather or scatter goes straight to its place. */
#define DIRECT_MIN (8UL << 10)

#endif /* WEFT_COLL_PLAN_H */
