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
 * @internal: of its messages
 * @req: whose
 * @schedule: the segment's
 * @next: step
 * @segment: which
 * @pending: messages that have not ended
 * @busy: it has a segment
 * @fills_out: it has posted a receive into the caller's buffer
 * @in_piece: a provider has @piece
 * @piece_status: 1 until the provider ends @piece; set by any thread
 * @piece: see above
 * @reply_len: what the engine must answer with
 * @reply: of the messages to and from the engine
 * @scratch: kept between uses
 * @scratch_size: bytes
 */
struct weft_segment_run {
	struct weft_internal_op internal;
	struct weft_coll_req *req;
	struct weft_schedule schedule;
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

void weft_segment_runs_init(struct weft_coll_req *req);
bool weft_segment_runs_advance(struct weft_coll_req *req);

#endif /* WEFT_COLL_SEGMENT_RUN_H */
