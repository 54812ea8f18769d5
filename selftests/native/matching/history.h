/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What one receiver and its senders did, and what came of it.
 *
 * The order in which messages of different senders arrive is the library's
 * choice, and is not visible.  So order.c searches for an order that could
 * explain the results, and reference.c feeds that order to a simple matcher,
 * whose results must be the library's in every field and byte.
 */
#ifndef WEFT_HISTORY_H
#define WEFT_HISTORY_H

#include <stdbool.h>
#include <weft.h>

#include "../../harness/packer.h"
#include "../check.h"

#define MAX_SENDERS 8
#define MAX_SEGMENTS 3
#define MAX_LARGE (3 * WEFT_INJECT_MAX)
/* More than a stream has under way. */
#define MAX_MESSAGE (900 << 10)
/* What receive buffers hold beforehand. */
#define BLANK 0xaa

/* With a packer, weft reaches the one segment only through that. */
struct buffer {
	struct test_packer packer;
	struct iovec iov[MAX_SEGMENTS];
	uint32_t count;
	size_t size;
};

/**
 * struct message - a send that was accepted, or a sender's death
 * @sender: its peer number at the receiver
 * @flags: as it was sent
 * @tag: 0 if untagged
 * @data: 0 without WEFT_DATA
 * @len: bytes of payload_of()
 * @sent: calls that the receiver had made by then
 * @due: the call by which it has arrived, or -1
 * @is_death: it is no message, but comes after its sender's last
 * @lost: it was still in its sender's library when that died
 * @pending: the send has yet to complete
 * @buffer: until then
 */
struct message {
	weft_peer_t sender;
	uint32_t flags;
	uint64_t tag;
	uint64_t data;
	size_t len;
	int sent;
	int due;
	bool is_death;
	bool lost;
	bool pending;
	struct buffer buffer;
};

enum call_type {
	CALL_RECV,
	CALL_PEEK,
	/* A peek that claims; the message is received or discarded later. */
	CALL_CLAIM,
	CALL_CANCEL,
	/* The receiver polled until nothing moved. */
	CALL_SETTLE,
};

/**
 * struct call - something that the receiver did
 * @type: what
 * @msg: its peer, tag, ignore and min_free count
 * @flags: WEFT_UNTAGGED and WEFT_MULTI
 * @buffer: of a receive
 * @result: of a peek or a cancel
 * @info: of a peek
 * @claim: until it is used up
 * @other: the receive that a cancel names, or a receive's cancel; or -1
 * @done: completions, with the parts of a multi-receive in the buffer's order
 * @nr_done: how many
 * @pending: the last completion is still to come
 */
struct call {
	enum call_type type;
	struct weft_msg msg;
	uint32_t flags;
	struct buffer buffer;
	int result;
	struct weft_completion info;
	struct weft_claim *claim;
	int other;
	struct weft_completion *done;
	int nr_done;
	bool pending;
};

struct history {
	struct message *messages;
	int nr_messages;
	struct call *calls;
	int nr_calls;
};

/**
 * struct profile - the kind of traffic in a history
 * @steps: random actions
 * @local: senders on the receiver's node
 * @remote: senders on others
 * @tags: distinct tags
 * @masks: distinct masks other than 0
 * @large: percent of messages and receives that are large
 * @huge: percent of those that may take several fragments
 * @buffered: percent of sends with WEFT_BUFFERED
 * @packed: percent of sends and receives that are packed
 * @multi: percent of receives that are multi-receives
 * @burst: the most sends or receives in a row
 * @deaths: senders die
 * @flood: the receiver has the least room for unexpected messages
 * @lanes: remote senders get lanes, which now and then break
 * @wrap: positions start just short of 2^32
 */
struct profile {
	int steps;
	int local;
	int remote;
	int tags;
	int masks;
	int large;
	int huge;
	int buffered;
	int packed;
	int multi;
	int burst;
	bool deaths;
	bool flood;
	bool lanes;
	bool wrap;
};

/* How often the traffic reached what is hard to reach. */
struct coverage {
	uint64_t lookahead_hits;
	uint64_t stalls;
	uint64_t full_tables;
	uint64_t headers_only;
	uint64_t holds;
	uint64_t wraps;
	uint64_t deaths;
	uint64_t in_bulk;
	uint64_t streams;
	uint64_t by_lane;
};

/* traffic.c */
void run_traffic(const struct profile *profile, uint64_t seed,
		 struct history *history, struct coverage *coverage);

/* history.c */
const uint8_t *payload_of(const struct history *history,
			  const struct message *message);
bool call_wants(const struct call *call, const struct message *message);
bool multi_is_spent(const struct call *call, size_t used, size_t len);
size_t multi_advance(const struct call *call, size_t used, size_t len);
bool multi_is_full(const struct call *call, size_t used);
void buffer_alloc(struct buffer *buffer, size_t size, uint32_t count);
void buffer_free(struct buffer *buffer);
void history_free(struct history *history);

/*
 * order.c: returns the number of steps that it put in @order.  A step is the
 * index of a message that arrives, or that of a call plus nr_messages.
 */
int find_order(const struct history *history, int *order);

/* reference.c */
void replay(const struct history *history, const int *order, int steps);

/* inside.c */
void inside_warp(struct weft_ep *ep);
void inside_observe(struct weft_ep *ep, struct coverage *coverage);
int inside_queued_sends(struct weft_ep *ep);
bool inside_wrapped(struct weft_ep *ep);

#endif /* WEFT_HISTORY_H */
