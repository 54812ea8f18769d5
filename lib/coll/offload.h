/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A group's use of an offload provider. */
#ifndef WEFT_COLL_OFFLOAD_H
#define WEFT_COLL_OFFLOAD_H

#include "request.h"

enum weft_offload_state {
	WEFT_OFFLOAD_OFF,
	WEFT_OFFLOAD_ON,
	/* The provider has failed, and calls are letting go of it. */
	WEFT_OFFLOAD_STOPPING,
	/* Members are finding out which calls can be done again. */
	WEFT_OFFLOAD_AGREEING,
	WEFT_OFFLOAD_FELL_BACK,
};

/**
 * struct weft_relay - a group's use of an offload provider
 * @public: the provider's view
 * @ops: the provider, while it is open
 * @library: its plug-in, if it is one
 * @spec: the group's attribute
 * @state: see there
 * @wanted_off: a piece has failed, or a member has said so
 * @announced: all members have been told
 * @engine: the peer that it last sent to
 * @pieces: given out to calls
 * @next_piece: to start
 * @doomed: offloadable calls before this one cannot be done again
 * @verdict: what members combine as they join: a refusal, and the ticket
 */
struct weft_relay {
	struct weft_offload public;
	const struct weft_offload_ops *ops;
	void *library;
	char *spec;
	enum weft_offload_state state;
	bool wanted_off;
	bool announced;
	weft_peer_t engine;
	uint64_t pieces;
	uint64_t next_piece;
	uint64_t doomed;
	uint64_t verdict[2];
};

extern const struct weft_offload_ops weft_aggregator;
int weft_relay_open(struct weft_group *group, const char *spec);
uint64_t weft_relay_name(const struct weft_relay *relay);
int weft_relay_prepare(struct weft_group *group);
void weft_relay_close(struct weft_relay *relay);
void weft_relay_start(struct weft_strand *strand);
void weft_relay_fail(struct weft_call *call, int status);
void weft_relay_replied(struct weft_internal_op *errand,
			const struct weft_completion *done);
void weft_relay_tend(struct weft_group *group);

#endif /* WEFT_COLL_OFFLOAD_H */
