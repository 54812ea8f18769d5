/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What leaders and "weft aggregate" say to each other, in tagged messages.
 *
 * The first leader sends AGGREGATE_ENGAGE with every struct weft_leader, and
 * the answer is a ticket of 8 bytes.  After that a leader's tags have the
 * ticket above the piece's check, and its immediate data is an aggregate_word.
 * Each piece is answered once all leaders have sent it.
 */
#ifndef WEFT_COLL_AGGREGATE_H
#define WEFT_COLL_AGGREGATE_H

#include <stdint.h>

/* Also the immediate data of that message, as the protocol's version. */
#define AGGREGATE_ENGAGE 1
#define AGGREGATE_TICKET_SHIFT 48
#define AGGREGATE_CHECK_MASK ((1ULL << AGGREGATE_TICKET_SHIFT) - 1)
#define AGGREGATE_NODES_MAX 16384
/* In place of a kind: the leader's last message. */
#define AGGREGATE_LEAVE 15

union aggregate_word {
	uint64_t data;
	struct {
		uint64_t kind : 4, type : 4, op : 4, root : 20, count : 32;
	};
};

#endif /* WEFT_COLL_AGGREGATE_H */
