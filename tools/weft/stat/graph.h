/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Who waits for whom. */
#ifndef TOOL_STAT_GRAPH_H
#define TOOL_STAT_GRAPH_H

#include "index.h"

#define NO_NODE SIZE_MAX

/* @op is NULL on an edge from a set. */
struct edge {
	size_t to;
	const struct op *op;
};

/**
 * struct node - a process, or a set of them that others wait for
 * @edges: to those of which any one may end the wait
 * @waiters: the nodes that have an edge to this one
 * @nr_unknown: of a set: its members that are not in the snapshot, or not whole
 * @may_move: it may yet do something, so it is in no deadlock
 *
 * With a node for each set, a collective of N members has up to 2N edges.
 */
struct node {
	DECLARE_VECTOR(struct edge, edges);
	DECLARE_VECTOR(size_t, waiters);
	size_t nr_unknown;
	bool may_move;
};

/* @nodes start with the snapshot's processes, in its order. */
struct graph {
	const struct index *index;
	DECLARE_VECTOR(struct node, nodes);
	void *sets;
};

void graph_build(struct graph *graph, const struct index *index);
void graph_free(struct graph *graph);

/* Is it for one peer's program, and not weft's own or the module's? */
bool op_waits_for_peer(const struct op *op);

static inline bool graph_is_set(const struct graph *graph, size_t node)
{
	return node >= graph->index->snapshot->processes.count;
}

#endif /* TOOL_STAT_GRAPH_H */
