// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Choosing a team's algorithm.  The choice depends only on the arguments and
 * the team's size, and so does the order in which floating-point numbers are
 * combined.
 */
#include "exchange.h"
#include "relay.h"
#include "slices.h"

#define KIB 1024UL
/* Up to these sizes, fewer steps are worth more than less arithmetic. */
#define PAIR_TREE_MAX (8 * KIB)
#define FLAT_TREE_MAX (2 * KIB)
#define DEEP_TREE_MAX (8 * KIB)
/* A larger team's small allgather goes through the tree. */
#define FLAT_ALLGATHER_MEMBERS 16
#define SMALL_BLOCK_MAX 256
/* No smaller collective outgrows a cache. */
#define PAST_CACHE_MIN (16 * KIB)

void team_op_init(struct team_op *op, void *memory, uint32_t size, uint32_t me,
		  const struct team_tree *by_topology,
		  const struct team_tree *by_place)
{
	op->by_topology = by_topology;
	op->by_place = by_place;
	team_cells_init(&op->cells, memory, size, me);
	op->cells.children = by_topology->children;
	op->cells.nr_children = by_topology->nr_children;
}

static bool reduction_fits_tree(const struct team_op *op)
{
	if (op->cells.size == 2)
		return op->args.len <= PAIR_TREE_MAX ||
		       op->args.kind == WEFT_REDUCE;
	return op->args.len <=
	       (op->cells.size <= TEAM_RADIX ? FLAT_TREE_MAX : DEEP_TREE_MAX);
}

static bool allgather_fits_tree(const struct team_op *op)
{
	const struct team_args *args = &op->args;

	return op->cells.size > FLAT_ALLGATHER_MEMBERS &&
	       args->len <= SMALL_BLOCK_MAX && !args->out.list &&
	       !args->total && args->out.stride == args->len;
}

static bool broadcast_after_gather(struct team_op *op)
{
	if (!team_exchange_advance(op))
		return false;
	op->args.kind = WEFT_BROADCAST;
	op->args.len *= op->cells.size;
	op->offset = 0;
	team_broadcast_start(op);
	return op->advance(op);
}

/* Bytes of the program's buffers that a member reads and writes. */
static size_t op_footprint(const struct team_op *op)
{
	size_t blocks = op->args.kind == WEFT_BROADCAST ? 1 : 2;

	if (op->args.kind == WEFT_ALLTOALL)
		blocks = 2 * op->cells.size;
	else if (op->args.kind >= WEFT_GATHER)
		blocks = op->cells.size + 1;
	return blocks * op->args.len;
}

inline void team_op_start(struct team_op *op)
{
	op->first = op->cells.step;
	op->offset = 0;
	op->stage = 0;
	op->next = 0;
	op->past_cache = unlikely(op->args.len >= PAST_CACHE_MIN) &&
			 team_outgrows_cache(op->cells.size, op_footprint(op));
	switch (op->args.kind) {
	case WEFT_BROADCAST:
		team_broadcast_start(op);
		break;
	case WEFT_BARRIER:
	case WEFT_REDUCE:
	case WEFT_ALLREDUCE:
		if (reduction_fits_tree(op))
			team_tree_reduce_start(op);
		else
			team_slices_start(op);
		break;
	case WEFT_REDUCE_SCATTER:
		team_slices_start(op);
		break;
	default:
		if (op->args.kind == WEFT_ALLGATHER &&
		    allgather_fits_tree(op)) {
			op->args.kind = WEFT_GATHER;
			team_exchange_start(op);
			op->advance = broadcast_after_gather;
		} else {
			team_exchange_start(op);
		}
	}
}
