/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Schedules.  A collective is cut into segments, each of which is a collective
 * of its own over some of the elements.  A member's schedule for a segment is a
 * list of steps, done in order; sends and receives run on until the next wait.
 * Between two members they match in order.  A schedule names no address and no
 * endpoint, so that a test can run thousands of members' in one process.
 */
#ifndef WEFT_COLL_SCHEDULE_H
#define WEFT_COLL_SCHEDULE_H

#include <stdbool.h>
#include <weft/coll.h>

#include "layout.h"

enum weft_area {
	WEFT_AREA_NONE,
	WEFT_AREA_IN,
	WEFT_AREA_OUT,
	WEFT_AREA_SCRATCH,
};

/* A place in the program's buffers or in scratch, resolved as a step runs. */
struct weft_buf_ref {
	enum weft_area area;
	size_t offset;
};

enum weft_step_kind {
	/* Send @len bytes at @from to rank @peer, or receive them at @to. */
	WEFT_STEP_SEND,
	WEFT_STEP_RECV,
	WEFT_STEP_WAIT,
	/* Copy @len bytes @repeat times, each further on by the strides. */
	WEFT_STEP_COPY,
	/* @to becomes @from combined with @with. */
	WEFT_STEP_COMBINE,
	/* Start a piece, whose root is node @peer.  A wait follows. */
	WEFT_STEP_OFFLOAD,
};

struct weft_step {
	enum weft_step_kind kind;
	uint32_t peer;
	size_t len;
	struct weft_buf_ref to;
	struct weft_buf_ref from;
	struct weft_buf_ref with;
	size_t repeat;
	size_t to_stride;
	size_t from_stride;
};

/**
 * struct weft_schedule - one member's steps; zeroed at first, then reused
 * @steps: an array, which the holder frees
 * @count: steps in use
 * @room: steps allocated
 * @scratch: bytes of scratch memory that the steps need
 * @failed: memory ran out
 */
struct weft_schedule {
	struct weft_step *steps;
	size_t count;
	size_t room;
	size_t scratch;
	bool failed;
};

/**
 * struct weft_coll_args - the collective to make schedules for
 * @layout: the group's members, by node
 * @rank: this member's
 * @kind: enum weft_coll_kind
 * @root: a rank; 0 for a kind that has none
 * @element: bytes in an element
 * @count: elements in a block, which is what one member gives or gets
 * @in_place: the input and output buffers overlap
 * @offloaded: a provider does the part between nodes
 */
struct weft_coll_args {
	const struct weft_layout *layout;
	uint32_t rank;
	uint32_t kind;
	uint32_t root;
	size_t element;
	size_t count;
	bool in_place;
	bool offloaded;
};

size_t weft_schedule_nr_segments(const struct weft_coll_args *args);
int weft_schedule_make(struct weft_schedule *schedule,
		       const struct weft_coll_args *args, size_t segment);

static inline bool weft_kind_reduces(uint32_t kind)
{
	return kind == WEFT_REDUCE || kind == WEFT_ALLREDUCE ||
	       kind == WEFT_REDUCE_SCATTER;
}

static inline bool weft_kind_has_root(uint32_t kind)
{
	return kind == WEFT_BROADCAST || kind == WEFT_REDUCE ||
	       kind == WEFT_GATHER || kind == WEFT_SCATTER;
}

#endif /* WEFT_COLL_SCHEDULE_H */
