// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Bounded reads of another process's arrays, lists and names. */
#include <arpa/inet.h>

#include "walk.h"

/* What a system call is charged to the budget, beside its bytes. */
#define READ_COST 128
#define LIST_MAX (1U << 20)

bool walk_charge(struct walk *walk, size_t cost)
{
	size_t *budget = &walk->memory->budget;

	*budget = cost < *budget ? *budget - cost : 0;
	return *budget;
}

bool walk_read(struct walk *walk, void *to, const void *from, size_t len)
{
	if (!walk_charge(walk, len + READ_COST))
		return false;
	walk->error = walk->memory->read(walk->memory, to, from, len);
	return !walk->error;
}

void *walk_read_array(struct walk *walk, const void *from, size_t count,
		      size_t size)
{
	void *copy;

	if (count > walk->memory->budget / size)
		return NULL;
	copy = zalloc(count, size);
	if (!count || walk_read(walk, copy, from, count * size))
		return copy;
	free(copy);
	return NULL;
}

/* A name may end just before a page that is not mapped. */
void walk_read_name(struct walk *walk, char name[NAME_SIZE], const char *from)
{
	size_t first = NAME_SIZE - (uintptr_t)from % NAME_SIZE;

	memset(name, 0, NAME_SIZE);
	if (from && walk_read(walk, name, from, first) &&
	    strnlen(name, first) == first)
		walk_read(walk, name + first, (void *)((uintptr_t)from + first),
			  NAME_SIZE - first);
	first = strnlen(name, NAME_SIZE - 1);
	memset(name + first, 0, NAME_SIZE - first);
}

/* Each node must lead back to the last, so that no node is met twice. */
bool walk_list(struct walk *walk, const struct list *head, void *copy,
	       size_t size, size_t node_offset, walk_fn fn)
{
	const struct list *last = head, *at;
	struct list node;

	if (!WALK_READ(walk, &node, head))
		return false;
	for (size_t count = 0; node.next != head; count++, last = at) {
		const void *item = (void *)((uintptr_t)node.next - node_offset);

		if (count == LIST_MAX) {
			walk->process->info.flags |= PROCESS_PARTIAL;
			break;
		}
		at = node.next;
		if (!walk_read(walk, copy, item, size))
			return false;
		memcpy(&node, (char *)copy + node_offset, sizeof(node));
		if (node.prev != last || !fn(walk, item, copy))
			return false;
	}
	return true;
}

/* Failing a name for its host, give the first address of a remote peer's. */
static void peer_identify(struct walk *walk, weft_peer_t peer)
{
	const struct weft_description *description = &walk->description;
	const struct weft_address *address = &walk->peers[peer].addr;
	uint8_t route = address->route_type;
	struct identity identity = { address->id, .rank = NO_RANK };
	struct weft_peer_description said;

	if (peer < description->nr_peers &&
	    WALK_READ(walk, &said,
		      (void *)((uintptr_t)description->peers +
			       peer * sizeof(said))) &&
	    said.id == address->id) {
		identity.rank = said.rank;
		identity.pid = said.pid;
		walk_read_name(walk, identity.host, said.host);
	}
	if (!*identity.host && route != WEFT_ROUTE_NONE &&
	    address->node != walk->node)
		inet_ntop(route == WEFT_ROUTE_IPV6 ? AF_INET6 : AF_INET,
			  address->route, identity.host, sizeof(identity.host));
	*vector_add(walk->snapshot->identities) = identity;
}

struct op *walk_add_op(struct walk *walk, enum op_kind kind, weft_peer_t peer)
{
	struct op *op = vector_add(walk->process->ops);

	*op = (struct op){ walk->context, .peer = peer, .kind = kind };
	if (peer >= walk->dev.rx.peers.count)
		return op;
	op->endpoint = walk->peers[peer].addr.id;
	if (!walk->is_identified[peer])
		peer_identify(walk, peer);
	walk->is_identified[peer] = true;
	return op;
}

int comm_key_compare(const void *left, const void *right)
{
	const struct comm_key *a = left, *b = right;

	return ORDER(a->key, b->key);
}

/* The last of @keys that is not above @key, or NULL. */
static const struct comm_key *comm_key_find(const struct comm_key *keys,
					    size_t count, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (keys[middle].key <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low ? &keys[low - 1] : NULL;
}

uint32_t walk_comm_of_tag(const struct walk *walk, uint64_t tag)
{
	const struct comm_key *found = comm_key_find(walk->tag_ranges.items,
						     walk->tag_ranges.count,
						     tag);
	const struct comm *comm;

	if (!found)
		return 0;
	comm = &walk->process->comms.items[found->comm - 1];
	return (tag ^ comm->tag) & ~comm->ignore ? 0 : found->comm;
}

uint32_t walk_comm_of_group(const struct walk *walk, const void *group)
{
	const struct comm_key *found = comm_key_find(walk->group_comms.items,
						     walk->group_comms.count,
						     (uintptr_t)group);

	return found && found->key == (uintptr_t)group ? found->comm : 0;
}
