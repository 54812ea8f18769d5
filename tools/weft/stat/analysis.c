// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Why a job waits: deadlocks, near misses, and those who hold others up. */
#include "analysis.h"
#include "graph.h"

/* A process's oldest so many receives and messages are compared. */
#define NEAR_MISS_DEPTH 256

static const struct process *process_at(const struct analysis *analysis,
					size_t node)
{
	return &analysis->index.snapshot->processes.items[node];
}

static size_t nr_processes(const struct analysis *analysis)
{
	return analysis->index.snapshot->processes.count;
}

static struct finding *finding_add(struct analysis *analysis,
				   enum finding_kind kind, size_t node,
				   const struct op *op)
{
	struct finding *finding = vector_add(analysis->findings);

	*finding = (struct finding){ kind, NO_MISS, process_at(analysis, node),
				     .op = op };
	return finding;
}

/* How likely it is to be what the process waits in, and to name the cause. */
static int op_weight(const struct op *op)
{
	if (op->kind != OP_RECEIVE && op->kind != OP_SEND)
		return 2;
	return op->peer != WEFT_ANY_PEER;
}

/*
 * The one edge of a deadlocked process that a cycle follows, and the process to
 * which it leads.  A blocking call is the newest of its kind.
 */
static struct edge edge_choose(const struct graph *graph, size_t node)
{
	const struct node *nodes = graph->nodes.items;
	struct edge best = nodes[node].edges.items[0];

	vector_for_each(edge, nodes[node].edges)
		if (op_weight(edge->op) >= op_weight(best.op))
			best = *edge;
	if (graph_is_set(graph, best.to)) {
		const struct node *set = &nodes[best.to];

		best.to = set->edges.items[0].to;
		if (best.to == node)
			best.to = set->edges.items[set->edges.count - 1].to;
	}
	return best;
}

static void cycle_add(struct analysis *analysis, const struct graph *graph,
		      size_t first)
{
	struct finding *finding = finding_add(analysis, FINDING_DEADLOCK, first,
					      NULL);
	size_t node = first;

	do {
		struct edge edge = edge_choose(graph, node);

		*vector_add(finding->steps) =
			(struct step){ process_at(analysis, node), edge.op };
		node = edge.to;
	} while (node != first);
}

/* Each edge of a deadlocked process leads to another, so a path must close. */
static void find_deadlocks(struct analysis *analysis, const struct graph *graph)
{
	size_t count = nr_processes(analysis);
	size_t *reached_from = zalloc(count, sizeof(*reached_from));

	for (size_t start = 0; start < count; start++) {
		size_t node = start;

		if (graph->nodes.items[start].may_move)
			continue;
		analysis->is_deadlocked[start] = true;
		for (; !reached_from[node]; node = edge_choose(graph, node).to)
			reached_from[node] = start + 1;
		if (reached_from[node] == start + 1)
			cycle_add(analysis, graph, node);
	}
	free(reached_from);
}

static enum miss message_miss(const struct process *process,
			      const struct op *receive,
			      const struct op *message)
{
	const struct comm *comm = op_comm(process, receive);
	uint64_t differing = (receive->tag ^ message->tag) & ~receive->ignore;
	bool same_comm = receive->comm == message->comm;
	bool same_tag = !(differing & (comm ? comm->ignore : UINT64_MAX)) &&
			receive->space == message->space;
	bool same_source = receive->peer == WEFT_ANY_PEER ||
			   receive->peer == message->peer;

	if (receive->context != message->context ||
	    same_comm + same_tag + same_source != 2)
		return NO_MISS;
	return !same_tag ? MISS_TAG : !same_comm ? MISS_COMM : MISS_SOURCE;
}

static bool op_is_users(const struct process *process, const struct op *op)
{
	return op->space != SPACE_PRIVATE && !op_has_internal_tag(process, op);
}

/* Another rank's message is usually just early, unless this is a deadlock. */
static void find_near_misses(struct analysis *analysis, size_t node)
{
	const struct process *process = process_at(analysis, node);
	enum miss limit = analysis->is_deadlocked[node] ? NO_MISS : MISS_SOURCE;
	const struct op *messages[NEAR_MISS_DEPTH];
	size_t nr_messages = 0, nr_receives = 0;

	if (process->info.state == STATE_PROGRESSING)
		return;
	vector_for_each(op, process->ops)
		if (op->kind == OP_UNMATCHED && op_is_users(process, op) &&
		    nr_messages < NEAR_MISS_DEPTH)
			messages[nr_messages++] = op;
	vector_for_each(op, process->ops) {
		struct finding best = { FINDING_NEAR_MISS, limit, process,
					.op = op };

		if ((op->kind != OP_RECEIVE && op->kind != OP_PROBE) ||
		    !op_is_users(process, op) ||
		    nr_receives++ >= NEAR_MISS_DEPTH)
			continue;
		for (size_t i = 0; i < nr_messages; i++) {
			enum miss miss = message_miss(process, op, messages[i]);

			if (miss >= best.miss)
				continue;
			best.miss = miss;
			best.message = messages[i];
		}
		if (best.message)
			*vector_add(analysis->findings) = best;
	}
}

static void absent_add(struct analysis *analysis, size_t node,
		       const struct op *op, const struct node *set)
{
	struct finding *finding = finding_add(analysis, FINDING_ABSENT, node,
					      op);

	finding->nr_waiting = set->waiters.count;
	finding->nr_unknown = set->nr_unknown;
	vector_for_each(edge, set->edges)
		*vector_add(finding->steps) =
			(struct step){ process_at(analysis, edge->to), NULL };
}

/* Of a process's collectives in one group, the first that some have missed. */
static void find_absent(struct analysis *analysis, const struct graph *graph)
{
	bool *is_told = zalloc(graph->nodes.count, sizeof(*is_told));

	for (size_t node = 0; node < nr_processes(analysis); node++) {
		const struct op *last = NULL;

		vector_for_each(edge, graph->nodes.items[node].edges) {
			const struct node *set = &graph->nodes.items[edge->to];
			const struct op *op = edge->op;

			if ((op->kind != OP_COLLECTIVE &&
			     op->kind != OP_FINALIZE) ||
			    (!set->edges.count && !set->nr_unknown) ||
			    (last && last->endpoint == op->endpoint))
				continue;
			last = op;
			if (!is_told[edge->to])
				absent_add(analysis, node, op, set);
			is_told[edge->to] = true;
		}
	}
	free(is_told);
}

/* By node: a process that is waiting has an edge to it, or to a set with it. */
static bool *nodes_find_awaited(const struct analysis *analysis,
				const struct graph *graph)
{
	bool *is_awaited = zalloc(graph->nodes.count, sizeof(*is_awaited));

	for (size_t node = 0; node < graph->nodes.count; node++) {
		if (graph_is_set(graph, node) ?
			    !is_awaited[node] :
			    process_at(analysis, node)->info.state !=
				    STATE_WAITING)
			continue;
		vector_for_each(edge, graph->nodes.items[node].edges)
			is_awaited[edge->to] = true;
	}
	return is_awaited;
}

/* A stopped process may also hold up transfers, which have no edges. */
static void find_holdups(struct analysis *analysis, const struct graph *graph)
{
	bool *is_awaited = nodes_find_awaited(analysis, graph);

	for (size_t node = 0; node < nr_processes(analysis); node++) {
		const struct process *process = process_at(analysis, node);
		enum process_state state = process->info.state;
		bool is_idle = state == STATE_OUTSIDE ||
			       (state == STATE_WAITING && !process->ops.count);

		if (state == STATE_STOPPED || (is_idle && is_awaited[node]))
			finding_add(analysis, FINDING_HOLDUP, node, NULL);
	}
	free(is_awaited);
}

static void find_unknown_peer(struct analysis *analysis, size_t node)
{
	vector_for_each(op, process_at(analysis, node)->ops)
		if (op_waits_for_peer(op) &&
		    !index_process(&analysis->index, op->endpoint)) {
			finding_add(analysis, FINDING_NOT_FOUND, node, op);
			return;
		}
}

void analysis_run(struct analysis *analysis, const struct snapshot *snapshot)
{
	size_t count = snapshot->processes.count;
	struct graph graph;

	*analysis = (struct analysis){ .is_deadlocked = zalloc(count,
							       sizeof(bool)) };
	index_build(&analysis->index, snapshot);
	graph_build(&graph, &analysis->index);
	find_deadlocks(analysis, &graph);
	for (size_t node = 0; node < count; node++)
		find_near_misses(analysis, node);
	find_absent(analysis, &graph);
	find_holdups(analysis, &graph);
	for (size_t node = 0; node < count; node++)
		if (process_at(analysis, node)->info.error)
			finding_add(analysis, FINDING_UNREADABLE, node, NULL);
	for (size_t node = 0; node < count; node++)
		find_unknown_peer(analysis, node);
	graph_free(&graph);
}

void analysis_free(struct analysis *analysis)
{
	vector_for_each(finding, analysis->findings)
		free(finding->steps.items);
	free(analysis->findings.items);
	free(analysis->is_deadlocked);
	index_free(&analysis->index);
}
