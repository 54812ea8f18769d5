// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Who waits for whom.  weft cannot know which of its pending operations a
 * process waits for, so any one is taken to be enough.  A process is then in a
 * deadlock only if it waits, and so do all that it leads to.  That may miss a
 * deadlock, but invents none among processes that block.
 */
#include <search.h>

#include "graph.h"

/* In the tree of sets, by what their waiters ask for. */
struct set {
	struct index_key key;
	size_t node;
};

static void edge_add(struct graph *graph, size_t from, size_t to,
		     const struct op *op)
{
	*vector_add(graph->nodes.items[from].edges) = (struct edge){ to, op };
	*vector_add(graph->nodes.items[to].waiters) = from;
}

static const struct process *graph_process(const struct graph *graph,
					   size_t node)
{
	return &graph->index->snapshot->processes.items[node];
}

static size_t graph_node_of(const struct graph *graph,
			    const struct process *process)
{
	return process - graph->index->snapshot->processes.items;
}

/* One that lacks the group has yet to join it, or else has left it. */
static void set_add_absent(struct graph *graph, size_t set, const struct op *op)
{
	const struct index *index = graph->index;
	struct index_range members =
		index_find(index, INDEX_KEY(INDEX_MEMBER, op->endpoint));

	vector_for_each(member, members) {
		const struct process *process = index_process(index,
							      member->value);
		struct index_range started =
			index_find(index, INDEX_KEY(INDEX_STARTED, op->endpoint,
						    member->value));

		if (!process || process->info.error ||
		    process->info.flags & PROCESS_PARTIAL)
			graph->nodes.items[set].nr_unknown++;
		else if (started.count ? started.items->value <= op->tag :
					 !op->tag)
			edge_add(graph, set, graph_node_of(graph, process),
				 NULL);
	}
}

/* With @at_work, only the members that have not ended their work. */
static void set_add_members(struct graph *graph, size_t set,
			    const struct comm *comm, bool at_work)
{
	struct index_range members =
		index_find(graph->index, INDEX_KEY(INDEX_COMM, comm->id));

	if (comm->size > members.count)
		graph->nodes.items[set].nr_unknown = comm->size - members.count;
	vector_for_each(member, members) {
		struct index_key ended = INDEX_KEY(INDEX_FINALIZING, comm->id,
						   member->value);

		if (!at_work || !index_find(graph->index, ended).count)
			edge_add(graph, set, member->value, NULL);
	}
}

static void set_fill(struct graph *graph, size_t set,
		     const struct process *process, const struct op *op)
{
	struct index_range holders;
	struct node *node;

	if (op->kind == OP_COLLECTIVE) {
		set_add_absent(graph, set, op);
	} else if (op->kind == OP_LOCK_WAIT) {
		holders = index_find(graph->index, index_lock_key(process, op));
		vector_for_each(holder, holders)
			edge_add(graph, set, holder->value, NULL);
	} else {
		set_add_members(graph, set, op_comm(process, op),
				op->kind == OP_FINALIZE);
	}
	node = &graph->nodes.items[set];
	node->may_move = node->nr_unknown || !node->edges.count;
}

/* The set that @key stands for, which is made on its first use. */
static size_t set_get(struct graph *graph, struct index_key key,
		      const struct process *process, const struct op *op)
{
	struct set **found = tfind(&key, &graph->sets, index_key_compare), *set;

	if (found)
		return (*found)->node;
	set = zalloc(1, sizeof(*set));
	*set = (struct set){ key, graph->nodes.count };
	must_have(tsearch(set, &graph->sets, index_key_compare));
	*vector_add(graph->nodes) = (struct node){};
	set_fill(graph, set->node, process, op);
	return set->node;
}

bool op_waits_for_peer(const struct op *op)
{
	return (op->kind == OP_RECEIVE || op->kind == OP_SEND ||
		op->kind == OP_PROBE) &&
	       op->space != SPACE_PRIVATE && op->peer != WEFT_ANY_PEER;
}

/* NO_NODE if @op ends by itself, or if nothing says who could end it. */
static size_t op_target(struct graph *graph, const struct process *process,
			const struct op *op)
{
	const struct comm *comm = op_comm(process, op);
	const struct process *peer;
	struct index_key key;

	if (op_waits_for_peer(op)) {
		peer = index_process(graph->index, op->endpoint);
		return peer ? graph_node_of(graph, peer) : NO_NODE;
	}
	if (op->kind == OP_COLLECTIVE)
		key = INDEX_KEY(INDEX_MEMBER, op->endpoint, op->tag);
	else if (op->kind == OP_LOCK_WAIT)
		key = index_lock_key(process, op);
	else if (comm && op->kind == OP_FINALIZE)
		key = INDEX_KEY(INDEX_FINALIZING, comm->id);
	else if (comm && (op->kind == OP_RECEIVE || op->kind == OP_PROBE))
		key = INDEX_KEY(INDEX_COMM, comm->id);
	else
		return NO_NODE;
	return set_get(graph, key, process, op);
}

/*
 * A send that @receiver does not hold unmatched is on its way.  With an early
 * CTS, its receive stays posted for as long as its bytes move.
 */
static bool send_is_moving(const struct graph *graph, const struct op *send,
			   size_t receiver)
{
	return !index_find(graph->index, INDEX_KEY(INDEX_UNMATCHED, receiver,
						   send->context, send->tag))
			.count;
}

static void graph_add_waits(struct graph *graph, size_t node)
{
	const struct process *process = graph_process(graph, node);
	bool waits_for_lock = process_has_op(process, OP_LOCK_WAIT);
	bool may_move = process->info.state != STATE_WAITING ||
			process->info.flags & PROCESS_PARTIAL;

	vector_for_each(op, process->ops) {
		size_t target;

		if (op->kind == OP_UNMATCHED || op->kind == OP_LOCK ||
		    op_is_auxiliary(op, waits_for_lock))
			continue;
		target = op_target(graph, process, op);
		may_move |= target == NO_NODE ||
			    (op->kind == OP_SEND &&
			     send_is_moving(graph, op, target));
		if (target != NO_NODE)
			edge_add(graph, node, target, op);
	}
	graph->nodes.items[node].may_move =
		may_move || !graph->nodes.items[node].edges.count;
}

/* Whoever waits for one that may move, may move too. */
static void graph_spread_moves(struct graph *graph)
{
	struct node *nodes = graph->nodes.items;
	DECLARE_VECTOR(size_t, due) = {};

	for (size_t node = 0; node < graph->nodes.count; node++)
		if (nodes[node].may_move)
			*vector_add(due) = node;
	for (size_t i = 0; i < due.count; i++) {
		const struct node *moving = &nodes[due.items[i]];

		vector_for_each(waiter, moving->waiters) {
			if (!nodes[*waiter].may_move)
				*vector_add(due) = *waiter;
			nodes[*waiter].may_move = true;
		}
	}
	free(due.items);
}

void graph_build(struct graph *graph, const struct index *index)
{
	size_t count = index->snapshot->processes.count;

	*graph = (struct graph){ .index = index };
	for (size_t node = 0; node < count; node++)
		*vector_add(graph->nodes) = (struct node){};
	for (size_t node = 0; node < count; node++)
		graph_add_waits(graph, node);
	graph_spread_moves(graph);
}

void graph_free(struct graph *graph)
{
	vector_for_each(node, graph->nodes) {
		free(node->edges.items);
		free(node->waiters.items);
	}
	free(graph->nodes.items);
	tdestroy(graph->sets, free);
}
