/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the files of weft aggregate share. */
#ifndef TOOL_AGGREGATE_H
#define TOOL_AGGREGATE_H

#include <weft/offload.h>

#include "../util.h"
#include "lib/coll/aggregate.h"

/*
 * A group's receives that are posted ahead, and its results on their way out.
 */
#define DEPTH 4
#define RESULTS 2

/* Every operation's context. */
struct handler {
	void (*done)(struct handler *handler,
		     const struct weft_completion *done);
};

/**
 * struct server - the aggregator
 * @ep: its endpoint
 * @max_groups: at once
 * @nr_groups: now
 * @tickets: whether each is in use
 * @last_ticket: they are not used again soon
 * @guests: by peer
 * @nr_guests: room in @guests
 */
struct server {
	struct weft_ep *ep;
	unsigned int max_groups;
	unsigned int nr_groups;
	bool tickets[1 << (64 - AGGREGATE_TICKET_SHIFT)];
	uint16_t last_ticket;
	struct guest **guests;
	size_t nr_guests;
};

/* guest.c: a leader's number lasts while it lives, or a group needs it. */
int guest_get(struct server *server, const struct weft_addr *addr,
	      weft_peer_t *peer);
void guest_put(struct server *server, weft_peer_t peer);

/* stream.c */
int answer(struct server *server, weft_peer_t peer, uint64_t tag, int error,
	   struct iovec bytes, struct handler *handler);
/* Returns a ticket, or a negative errno. */
int stream_open(struct server *server, const struct weft_leader *leaders,
		uint32_t count);

#endif /* TOOL_AGGREGATE_H */
