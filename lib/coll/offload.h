/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A group's use of an offload provider. */
#ifndef WEFT_COLL_OFFLOAD_H
#define WEFT_COLL_OFFLOAD_H

#include "request.h"

enum weft_offload_phase {
	WEFT_OFFLOAD_OFF,
	WEFT_OFFLOAD_ON,
	/* The provider has failed, and requests are letting go of it. */
	WEFT_OFFLOAD_STOPPING,
	/* Members are finding out which requests can be redone. */
	WEFT_OFFLOAD_AGREEING,
	WEFT_OFFLOAD_FELL_BACK,
};

/**
 * struct weft_offload_state - a group's use of an offload provider
 * @public: what the provider sees
 * @ops: the provider, while it is open
 * @library: dlopen()'s handle, if the provider is a plug-in
 * @spec: the group's attribute, "provider:argument"
 * @phase: whether the provider is in use, or how far the fallback has got
 * @must_fall_back: a piece has failed, or a member has said so
 * @announced: another member has told all to fall back
 * @engine: the peer that weft_offload_exchange() last sent to
 * @pieces: how many have been allotted to requests
 * @next_piece: the first that has not started
 * @redo_from: the first sequence number that can be redone after a fallback
 * @engage_result: whether engage() failed, and the ticket; reduced by maximum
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
