// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Looking things up across the processes of a snapshot, in one sorted array. */
#include "index.h"

int index_key_compare(const void *left, const void *right)
{
	const struct index_key *a = left, *b = right;
	int order = 0;

	for (size_t i = 0; !order && i < ARRAY_SIZE(a->word); i++)
		order = ORDER(a->word[i], b->word[i]);
	return order;
}

static int entry_compare(const void *left, const void *right)
{
	const struct index_entry *a = left, *b = right;

	return index_key_compare(&a->key, &b->key) ?: ORDER(a->value, b->value);
}

static void index_add(struct index *index, struct index_key key, uint64_t value)
{
	*vector_add(index->entries) = (struct index_entry){ key, value };
}

struct index_key index_lock_key(const struct process *process,
				const struct op *op)
{
	const struct comm *comm = op_comm(process, op);

	return INDEX_KEY(INDEX_LOCK, comm ? comm->id : 0, op->endpoint,
			 op->tag);
}

static void index_add_process(struct index *index, size_t place)
{
	const struct process *process =
		&index->snapshot->processes.items[place];

	vector_for_each(endpoint, process->endpoints)
		index_add(index, INDEX_KEY(INDEX_ENDPOINT, endpoint->id),
			  place);
	vector_for_each(comm, process->comms)
		index_add(index, INDEX_KEY(INDEX_COMM, comm->id), place);
	vector_for_each(own, process->memberships)
		index_add(index,
			  INDEX_KEY(INDEX_STARTED, own->group, own->endpoint),
			  own->started);
	vector_for_each(op, process->ops) {
		if (op->kind == OP_UNMATCHED)
			index_add(index,
				  INDEX_KEY(INDEX_UNMATCHED, place,
					    op->endpoint, op->tag),
				  place);
		if (op->kind == OP_LOCK)
			index_add(index, index_lock_key(process, op), place);
		if (op->kind == OP_FINALIZE && op->comm)
			index_add(index,
				  INDEX_KEY(INDEX_FINALIZING,
					    op_comm(process, op)->id, place),
				  place);
	}
}

void index_build(struct index *index, const struct snapshot *snapshot)
{
	*index = (struct index){ .snapshot = snapshot };
	for (size_t i = 0; i < snapshot->processes.count; i++)
		index_add_process(index, i);
	vector_for_each(member, snapshot->members)
		index_add(index, INDEX_KEY(INDEX_MEMBER, member->group),
			  member->endpoint);
	vector_for_each(identity, snapshot->identities)
		index_add(index, INDEX_KEY(INDEX_IDENTITY, identity->endpoint),
			  identity - snapshot->identities.items);
	vector_sort(index->entries, entry_compare);
}

void index_free(struct index *index)
{
	free(index->entries.items);
}

/* The first entry whose order against @key is at least @order. */
static size_t index_search(const struct index *index,
			   const struct index_key *key, int order)
{
	size_t low = 0, high = index->entries.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (index_key_compare(&index->entries.items[middle].key, key) <
		    order)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct index_range index_find(const struct index *index, struct index_key key)
{
	size_t first = index_search(index, &key, 0);
	size_t count = index_search(index, &key, 1) - first;

	return (struct index_range){ count ? &index->entries.items[first] :
					     NULL,
				     count };
}

const struct process *index_process(const struct index *index, uint64_t id)
{
	struct index_range found = index_find(index,
					      INDEX_KEY(INDEX_ENDPOINT, id));

	return found.count ?
		       &index->snapshot->processes.items[found.items->value] :
		       NULL;
}

const struct identity *index_identity(const struct index *index, uint64_t id)
{
	struct index_range found = index_find(index,
					      INDEX_KEY(INDEX_IDENTITY, id));

	return found.count ?
		       &index->snapshot->identities.items[found.items->value] :
		       NULL;
}
