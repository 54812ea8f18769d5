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

#include "args.h"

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
	/*
	 * The collective @local among the node's members, through their team.
	 * Its root has place @peer, and its blocks have @len bytes.  All
	 * segments of a collective have the same kinds, one at most in a phase.
	 */
	WEFT_STEP_LOCAL,
};

struct weft_step {
	enum weft_step_kind kind;
	uint32_t peer;
	uint32_t local;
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
 * @phases: a bit for each phase that it has a local step in
 * @failed: memory ran out
 */
struct weft_schedule {
	struct weft_step *steps;
	size_t count;
	size_t room;
	size_t scratch;
	unsigned int phases;
	bool failed;
};

size_t weft_schedule_nr_segments(const struct weft_coll_args *args);
bool weft_schedule_skips_block(const struct weft_coll_args *args, uint32_t rank,
			       size_t segment);
unsigned int weft_schedule_nr_runs(const struct weft_coll_args *args);
int weft_schedule_make(struct weft_schedule *schedule,
		       const struct weft_coll_args *args, size_t segment);

/* 0 for a local step before the part between nodes, and 1 for one after it. */
static inline uint32_t weft_step_phase(const struct weft_step *step)
{
	return step->local == WEFT_BROADCAST || step->local == WEFT_SCATTER;
}

#endif /* WEFT_COLL_SCHEDULE_H */
