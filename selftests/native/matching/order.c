// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Find an order of arrival that could explain a history.
 *
 * Go through the receiver's calls in turn.  Of each sender's messages that
 * older calls have left, the first that a call wants is a candidate.  The one
 * that the call got arrived before the other candidates; if it got none, they
 * all arrived later.  These are edges of a graph, and sorting it gives an
 * order.  A cycle means that there is none.
 */
#include <errno.h>

#include "history.h"

#define NONE (-1)

struct node {
	int first_edge;
	int waits_for;
	/* Of a message: its sender's next one. */
	int next;
	bool taken;
};

struct edge {
	int to;
	int next;
};

/* Its nodes are the messages, the calls, and a release for each call. */
struct graph {
	const struct history *history;
	struct node *nodes;
	int nr_nodes;
	struct edge *edges;
	int nr_edges;
	int oldest[MAX_SENDERS];
	int candidates[MAX_SENDERS];
};

static int call_node(const struct graph *g, int call)
{
	return call < 0 ? NONE : g->history->nr_messages + call;
}

static int release_node(const struct graph *g, int call)
{
	return call_node(g, call) + g->history->nr_calls;
}

static void before(struct graph *g, int first, int second)
{
	if (first == NONE || second == NONE || first == second)
		return;
	if (!(g->nr_edges & (g->nr_edges - 1)))
		g->edges = reallocarray(g->edges, 2 * g->nr_edges + 1,
					sizeof(*g->edges));
	CHECK(g->edges);
	g->edges[g->nr_edges] = (struct edge){ second,
					       g->nodes[first].first_edge };
	g->nodes[first].first_edge = g->nr_edges++;
	g->nodes[second].waits_for++;
}

static void add_messages(struct graph *g)
{
	for (int i = 0; i < MAX_SENDERS; i++)
		g->oldest[i] = NONE;
	for (int i = g->history->nr_messages - 1; i >= 0; i--) {
		const struct message *message = &g->history->messages[i];

		if (message->lost)
			continue;
		g->nodes[i].next = g->oldest[message->sender];
		g->oldest[message->sender] = i;
		before(g, i, g->nodes[i].next);
		before(g, call_node(g, message->sent - 1), i);
		before(g, i, call_node(g, message->due));
	}
}

static void find_candidates(struct graph *g, const struct call *call)
{
	for (int sender = 0; sender < MAX_SENDERS; sender++) {
		int *link = &g->oldest[sender];

		g->candidates[sender] = NONE;
		if (call->msg.peer != WEFT_ANY_PEER && call->msg.peer != sender)
			continue;
		while (*link != NONE && g->candidates[sender] == NONE) {
			if (g->nodes[*link].taken)
				*link = g->nodes[*link].next;
			else if (call_wants(call, &g->history->messages[*link]))
				g->candidates[sender] = *link;
			else
				link = &g->nodes[*link].next;
		}
	}
}

static void before_candidates(struct graph *g, int node)
{
	for (int sender = 0; sender < MAX_SENDERS; sender++)
		before(g, node, g->candidates[sender]);
}

/* @sender's candidate came first, and before node @by.  Returns its length. */
static size_t choose(struct graph *g, weft_peer_t sender, int by, bool take)
{
	const struct message *message;
	int chosen;

	CHECK(sender < MAX_SENDERS);
	chosen = g->candidates[sender];
	CHECK(chosen != NONE);
	message = &g->history->messages[chosen];
	before_candidates(g, chosen);
	before(g, chosen, by);
	g->nodes[chosen].taken = take && !message->is_death;
	return message->len;
}

/* Any one candidate that did not fit came first, and released the buffer. */
static void add_release(struct graph *g, int index, size_t used)
{
	const struct call *call = &g->history->calls[index];
	int release = release_node(g, index);

	for (int sender = 0; sender < MAX_SENDERS; sender++) {
		int i = g->candidates[sender];

		if (i == NONE)
			continue;
		if (multi_is_spent(call, used, g->history->messages[i].len))
			before(g, i, release);
		else
			before(g, release, i);
	}
	before(g, release, call_node(g, call->other));
	g->nodes[release].waits_for = 1;
}

static void add_recv(struct graph *g, int index)
{
	const struct call *call = &g->history->calls[index];
	int cancel = call_node(g, call->other), last = NONE;
	size_t used = 0;

	for (int i = 0; i < call->nr_done; i++) {
		const struct weft_completion *done = &call->done[i];

		if (i && multi_is_full(call, used))
			return;
		find_candidates(g, call);
		before_candidates(g, last);
		if (done->status == -ECANCELED) {
			before_candidates(g, cancel);
		} else if (done->flags & WEFT_RELEASED && !done->status) {
			add_release(g, index, used);
		} else {
			size_t len = choose(g, done->peer, cancel, true);

			last = g->candidates[done->peer];
			used = multi_advance(call, used, len);
		}
	}
}

static void add_peek(struct graph *g, int index)
{
	const struct call *call = &g->history->calls[index];

	find_candidates(g, call);
	if (call->result == -ENOMSG)
		before_candidates(g, call_node(g, index));
	else
		choose(g, call->result ? call->msg.peer : call->info.peer,
		       call_node(g, index), call->type == CALL_CLAIM);
}

static int sort(struct graph *g, int *order)
{
	int *ready = calloc(g->nr_nodes, sizeof(*ready));
	int nr_ready = 0, steps = 0;

	CHECK(ready);
	for (int i = 0; i < g->nr_nodes; i++)
		if (!g->nodes[i].waits_for)
			ready[nr_ready++] = i;
	for (int i = 0; i < nr_ready; i++) {
		int edge = g->nodes[ready[i]].first_edge;

		if (ready[i] < release_node(g, 0))
			order[steps++] = ready[i];
		for (; edge != NONE; edge = g->edges[edge].next)
			if (!--g->nodes[g->edges[edge].to].waits_for)
				ready[nr_ready++] = g->edges[edge].to;
	}
	free(ready);
	CHECK_EQ(nr_ready, g->nr_nodes);
	return steps;
}

int find_order(const struct history *history, int *order)
{
	struct graph g = {
		.history = history,
		.nr_nodes = history->nr_messages + 2 * history->nr_calls,
	};
	int steps;

	g.nodes = calloc(g.nr_nodes, sizeof(*g.nodes));
	CHECK(g.nodes);
	for (int i = 0; i < g.nr_nodes; i++)
		g.nodes[i].first_edge = NONE;
	add_messages(&g);
	for (int i = 0; i < history->nr_calls; i++) {
		enum call_type type = history->calls[i].type;

		before(&g, call_node(&g, i - 1), call_node(&g, i));
		if (type == CALL_RECV)
			add_recv(&g, i);
		else if (type == CALL_PEEK || type == CALL_CLAIM)
			add_peek(&g, i);
	}
	steps = sort(&g, order);
	free(g.edges);
	free(g.nodes);
	return steps;
}
