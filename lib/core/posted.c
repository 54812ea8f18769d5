// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The index of posted receives. */
#include "rx.h"

#define OTHER WEFT_POSTED_PATTERNS

void weft_posted_init(struct weft_posted *posted)
{
	list_init(&posted->queue);
	list_init(&posted->others);
	posted->indexed_to = &posted->queue;
}

void weft_posted_destroy(struct weft_posted *posted)
{
	free(posted->table.buckets);
	free(posted->by_source);
}

static unsigned int source_index(weft_peer_t peer)
{
	return peer + 1;
}

static bool reserve_source(struct weft_posted *posted, unsigned int source)
{
	unsigned int *counts, nr = 2 * source + 1;

	if (source < posted->nr_sources)
		return true;
	counts = reallocarray(posted->by_source, nr, sizeof(*counts));
	if (!counts)
		return false;
	while (posted->nr_sources < nr)
		counts[posted->nr_sources++] = 0;
	posted->by_source = counts;
	return true;
}

static unsigned int pattern_of(struct weft_posted *posted,
			       const struct weft_op *op)
{
	struct weft_pattern want = { op->ignore,
				     op->done.peer == WEFT_ANY_PEER };
	unsigned int i, unused = posted->nr_patterns;

	for (i = 0; i < posted->nr_patterns; i++) {
		if (weft_pattern_equal(posted->patterns[i], want))
			return i;
		if (!posted->uses[i])
			unused = i;
	}
	if (unused == OTHER)
		return OTHER;
	if (unused == posted->nr_patterns)
		posted->nr_patterns++;
	posted->patterns[unused] = want;
	return unused;
}

static void posted_hash_add(struct weft_posted *posted, struct weft_op *op)
{
	struct list *head = &posted->others;

	if (op->pattern != OTHER)
		head = weft_table_chain(&posted->table,
					posted->patterns[op->pattern],
					weft_op_key(op));
	list_append(head, &op->bucket);
}

static bool posted_index_grow(struct weft_posted *posted)
{
	struct list *node;

	if (!weft_table_reset(&posted->table, posted->nr_indexed))
		return false;
	list_init(&posted->others);
	for (node = posted->queue.next; node != posted->indexed_to->next;
	     node = node->next)
		posted_hash_add(posted, weft_op_of(node));
	return true;
}

/* Without memory some receives stay unindexed, and are found by walking. */
static void posted_index_all(struct weft_posted *posted)
{
	while (posted->indexed_to->next != &posted->queue) {
		struct weft_op *op = weft_op_of(posted->indexed_to->next);
		unsigned int source = source_index(op->done.peer);

		if (!reserve_source(posted, source))
			return;
		if (!weft_table_fits(&posted->table, posted->nr_indexed + 1) &&
		    !posted_index_grow(posted))
			return;
		op->pattern = pattern_of(posted, op);
		op->seq = posted->next_seq++;
		op->marks |= WEFT_OP_INDEXED;
		posted_hash_add(posted, op);
		posted->uses[op->pattern]++;
		posted->by_source[source]++;
		posted->nr_indexed++;
		posted->indexed_to = &op->node;
	}
}

static bool names_source(const struct weft_posted *posted, weft_peer_t peer)
{
	return source_index(peer) < posted->nr_sources &&
	       posted->by_source[source_index(peer)];
}

/* Could a message from @peer match a receive?  Without memory, assume so. */
bool weft_posted_expects(struct weft_posted *posted, weft_peer_t peer)
{
	posted_index_all(posted);
	return posted->indexed_to->next != &posted->queue ||
	       names_source(posted, peer) ||
	       names_source(posted, WEFT_ANY_PEER);
}

static inline struct weft_op *older_match(struct weft_op *best,
					  struct list *head,
					  struct weft_match_key key)
{
	struct list *node;

	for (node = head->next; node != head; node = node->next) {
		struct weft_op *op = container_of(node, struct weft_op, bucket);

		if (best && best->seq < op->seq)
			break;
		if (weft_op_matches(op, key))
			return op;
	}
	return best;
}

struct weft_op *weft_posted_search(struct weft_posted *posted,
				   struct weft_match_key key)
{
	struct weft_op *op = NULL;
	struct list *node;
	unsigned int i;

	for (i = 0; i < posted->nr_patterns; i++)
		op = older_match(op,
				 weft_table_chain(&posted->table,
						  posted->patterns[i], key),
				 key);
	op = older_match(op, &posted->others, key);
	if (op)
		return op;

	for (i = 0, node = posted->indexed_to->next; node != &posted->queue;
	     i++, node = node->next) {
		if (i == WEFT_WALK_MAX)
			posted_index_all(posted);
		if (weft_op_matches(weft_op_of(node), key))
			return weft_op_of(node);
	}
	return NULL;
}

static void posted_unindex(struct weft_posted *posted, struct weft_op *op)
{
	list_del(&op->bucket);
	if (posted->indexed_to == &op->node)
		posted->indexed_to = op->node.prev;
	posted->nr_indexed--;
	posted->by_source[source_index(op->done.peer)]--;
	posted->uses[op->pattern]--;
	while (posted->nr_patterns && !posted->uses[posted->nr_patterns - 1])
		posted->nr_patterns--;
}

void weft_posted_unmark(struct weft_rx *rx, struct weft_op *op)
{
	if (op->marks & WEFT_OP_INDEXED)
		posted_unindex(&rx->posted, op);
	if (op->marks & WEFT_OP_IN_MATCH_TABLE)
		rx->ops->unlist(rx, op);
	if (op->marks & WEFT_OP_LARGE)
		rx->posted.nr_large--;
	op->marks = 0;
}
