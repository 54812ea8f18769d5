/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Running the schedule of one segment of a collective. */
#ifndef WEFT_COLL_SEGMENT_RUN_H
#define WEFT_COLL_SEGMENT_RUN_H

#include <weft/offload.h>

#include "../api/internal_op.h"
#include "schedule.h"

struct weft_coll_req;

/**
 * struct weft_segment_run - runs one segment's schedule after another
 * @internal: receives the completions of messages to and from members
 * @req: the request that it is part of
 * @schedule: the steps of the current segment
 * @made_for: a hash of all that @schedule was made from, or 0
 * @next: index of the next step
 * @segment: index of the current segment
 * @pending: messages that have not completed
 * @busy: a segment is under way
 * @fills_out: a receive has been posted into the program's output buffer
 * @in_piece: the provider has @piece
 * @piece_status: 1 until the provider ends @piece; set by any thread
 * @piece: the segment's work for the offload provider
 * @reply_len: bytes that the offload engine must answer with
 * @reply: receives the completions of messages to and from the engine
 * @scratch: temporary buffers of the steps, kept between segments
 * @scratch_size: bytes in @scratch
 */
struct weft_segment_run {
	struct weft_internal_op internal;
	struct weft_coll_req *req;
	struct weft_schedule schedule;
	uint64_t made_for;
	size_t next;
	size_t segment;
	unsigned int pending;
	bool busy;
	bool fills_out;
	bool in_piece;
	int piece_status;
	struct weft_piece piece;
	size_t reply_len;
	struct weft_internal_op reply;
	char *scratch;
	size_t scratch_size;
};

int weft_segment_runs_init(struct weft_coll_req *req, unsigned int count);
void weft_segment_runs_free(struct weft_coll_req *req);
bool weft_segment_runs_advance(struct weft_coll_req *req);
uint64_t weft_segment_run_tag(const struct weft_segment_run *run,
			      uint32_t receiver);

#endif /* WEFT_COLL_SEGMENT_RUN_H */
