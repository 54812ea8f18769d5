/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The interface to offload providers, which do the part of a barrier,
 * broadcast, reduce or allreduce that lies between nodes.
 *
 * weft first combines each node's data in its leader, the lowest rank there.
 * In a group on one node, every member leads.  Each leader's provider is then
 * given the same pieces in the same order, several at a time.  If one fails,
 * all members go back to the utility provider, which repeats what it can.
 *
 * A plug-in is a shared object that defines weft_offload_provider.  weft calls
 * it with the queue locked, and it must not wait for other members.
 */
#ifndef WEFT_OFFLOAD_H
#define WEFT_OFFLOAD_H

#include <stdbool.h>
#include <weft/coll.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define WEFT_OFFLOAD_ABI 1
/* Bytes. */
#define WEFT_PIECE_MAX (256U << 10)

/**
 * struct weft_leader - how an engine reaches a leader
 * @addr: its endpoint's
 * @reply_tag: for a send with WEFT_PRIVATE that answers weft_offload_exchange()
 */
struct weft_leader {
	struct weft_addr addr;
	uint64_t reply_tag;
};

/**
 * struct weft_offload - a provider's place in one member's group
 * @argument: what followed the colon in the group's attribute, or ""
 * @state: the provider's
 * @engine: set by open(): names the engine, which must be the same for all
 * @ticket: may be set during engage(); afterwards all have the greatest
 * @group: the group's id.  This and the rest are set before engage()
 * @leaders: by node; NULL except on a leader
 * @nr_nodes: how many
 * @node: this leader's
 */
struct weft_offload {
	const char *argument;
	void *state;
	uint64_t engine;
	uint64_t ticket;
	uint64_t group;
	const struct weft_leader *leaders;
	uint32_t nr_nodes;
	uint32_t node;
};

/**
 * struct weft_piece - one leader's part in a piece of a collective
 * @offload: whose
 * @check: differs between leaders if they disagree about the collective
 * @kind: enum weft_coll_kind
 * @type: enum weft_type
 * @op: enum weft_reduce_op
 * @root: a node
 * @count: elements
 * @in: this node's, or NULL if it has none to give
 * @out: for the result, or NULL if this node needs none
 *
 * No leader's piece may end before all have started it.  All that get a result
 * must get the same bits.
 */
struct weft_piece {
	struct weft_offload *offload;
	uint64_t check;
	uint32_t kind;
	uint32_t type;
	uint32_t op;
	uint32_t root;
	size_t count;
	const void *in;
	void *out;
};

/**
 * struct weft_offload_ops - a provider; an error from any call turns it off
 * @abi: WEFT_OFFLOAD_ABI
 * @name: for struct weft_group_info
 * @open: on every member, as it joins
 * @engage: on every leader, once all have named one engine.  Its piece carries
 *	nothing, and ends when the engine has agreed to serve the group
 * @start: starts a piece
 * @close: after a successful open().  On return the provider touches no piece,
 *	and ends none
 */
struct weft_offload_ops {
	uint32_t abi;
	const char *name;
	int (*open)(struct weft_offload *offload);
	int (*engage)(struct weft_piece *piece);
	int (*start)(struct weft_piece *piece);
	void (*close)(struct weft_offload *offload);
};

extern const struct weft_offload_ops weft_offload_provider;

/**
 * weft_offload_done() - end a piece; safe in any thread
 * @piece: the piece
 * @status: 0 or a negative errno
 */
void weft_offload_done(struct weft_piece *piece, int status);

/**
 * struct weft_exchange - a tagged message to an engine, and its answer
 * @addr: the engine's endpoint
 * @tag: of the message
 * @data: its immediate data
 * @out: its bytes
 * @out_len: how many
 * @in: for the answer's bytes
 * @in_len: exactly how many
 */
struct weft_exchange {
	const struct weft_addr *addr;
	uint64_t tag;
	uint64_t data;
	const void *out;
	size_t out_len;
	void *in;
	size_t in_len;
};

/**
 * weft_offload_exchange() - reach an engine through the member's own endpoint
 * @offload: the provider's place; call this only from one of its operations
 * @piece: ends with the answer, whose immediate data is 0 or a positive errno;
 *	or NULL for a message of no bytes that gets none
 * @exchange: the message
 *
 * Answers must come in the order of their messages.
 *
 * Return: 0, or as weft_send().
 */
int weft_offload_exchange(struct weft_offload *offload,
			  struct weft_piece *piece,
			  const struct weft_exchange *exchange);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_OFFLOAD_H */
