/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A group's use of an offload provider. */
#ifndef WEFT_COLL_OFFLOAD_H
#define WEFT_COLL_OFFLOAD_H

#include "request.h"

enum weft_offload_phase {
	WEFT_OFFLOAD_OFF,
	WEFT_OFFLOAD_ON,
	/* The provider has failed, and calls are letting go of it. */
	WEFT_OFFLOAD_STOPPING,
	/* Members are finding out which calls can be done again. */
	WEFT_OFFLOAD_AGREEING,
	WEFT_OFFLOAD_FELL_BACK,
};

/**
 * struct weft_offload_state - a group's use of an offload provider
 * @public: the provider's view
 * @ops: the provider, while it is open
 * @library: its plug-in, if it is one
 * @spec: the group's attribute
 * @phase: see there
 * @must_fall_back: a piece has failed, or a member has said so
 * @announced: all members have been told
 * @engine: the peer that it last sent to
 * @pieces: given out to calls
 * @next_piece: to start
 * @redo_from: offloadable calls before this one cannot be done again
 * @engage_result: what members combine as they join: a refusal, and the ticket
 */
struct weft_offload_state {
	struct weft_offload public;
	const struct weft_offload_ops *ops;
	void *library;
	char *spec;
	enum weft_offload_phase phase;
	bool must_fall_back;
	bool announced;
	weft_peer_t engine;
	uint64_t pieces;
	uint64_t next_piece;
	uint64_t redo_from;
	uint64_t engage_result[2];
};

extern const struct weft_offload_ops weft_aggregator;
int weft_offload_open(struct weft_group *group, const char *spec);
uint64_t weft_offload_engine_id(const struct weft_offload_state *state);
int weft_offload_prepare(struct weft_group *group);
void weft_offload_close(struct weft_offload_state *state);
void weft_offload_start(struct weft_segment_run *run);
void weft_offload_fail(struct weft_coll_req *req, int status);
void weft_offload_message_done(struct weft_internal_op *internal,
			       const struct weft_completion *done);
void weft_offload_progress(struct weft_group *group);

#endif /* WEFT_COLL_OFFLOAD_H */
