// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading a context's groups and their pending collectives. */
#include "groups.h"

static struct op *collective_add(struct walk *walk, uint32_t kind,
				 uint64_t sequence)
{
	struct op *op = walk_add_op(walk, OP_COLLECTIVE, WEFT_ANY_PEER);

	op->coll = kind;
	op->tag = sequence;
	return op;
}

/* A group's own requests are left out, but for the one that forms a child. */
static bool request_read(struct walk *walk, const void *at, const void *copy)
{
	const struct weft_coll_req *req = copy;

	if (req->child)
		collective_add(walk, COLL_SPLIT, req->sequence);
	else if (req->user)
		collective_add(walk, req->args.kind, req->sequence)->bytes =
			req->args.count * req->args.element;
	return true;
}

/* A blocking call on one node has no request. */
static bool direct_call_read(struct walk *walk, const void *at,
			     const struct weft_group *group)
{
	struct team_phase phase;
	uint64_t queued = group->nr_posted;

	if (!group->only_phase || !queued)
		return true;
	if (!WALK_READ(walk, &phase, group->only_phase))
		return false;
	if (phase.owner == at)
		collective_add(walk, phase.call_kind,
			       group->next_sequence - queued)
			->bytes = phase.op.args.len;
	return true;
}

/* All members of a group on this host would give the same list. */
static bool members_read(struct walk *walk, const struct weft_group *group)
{
	struct snapshot *snapshot = walk->snapshot;
	weft_peer_t *peers;

	if (!walk_charge(walk, snapshot->listed_groups.count))
		return false;
	vector_for_each(id, snapshot->listed_groups)
		if (*id == group->id)
			return true;
	peers = walk_read_array(walk, group->peers, group->layout.size,
				sizeof(*peers));
	if (!peers)
		return false;
	for (uint32_t rank = 0; rank < group->layout.size; rank++)
		*vector_add(snapshot->members) = (struct member){
			group->id, peers[rank] < walk->dev.rx.peers.count ?
					   walk->peers[peers[rank]].addr.id :
					   0
		};
	*vector_add(snapshot->listed_groups) = group->id;
	free(peers);
	return true;
}

static bool group_read(struct walk *walk, const void *at, const void *copy)
{
	const struct weft_group *group = copy;
	struct process *process = walk->process;
	size_t first = process->ops.count;
	struct weft_address own;

	/* A group that a split is making has no id yet. */
	if (!group->layout.size)
		return true;
	if (!WALK_READ(walk, &own, REMOTE(group->ep, struct weft_ep, addr)))
		return false;
	*vector_add(process->memberships) =
		(struct membership){ group->id, own.id, group->next_sequence };
	if (group->joining)
		collective_add(walk, COLL_JOIN, group->next_sequence - 1);
	else if (!direct_call_read(walk, at, group) ||
		 !WALK_LIST(walk, REMOTE(at, struct weft_group, reqs),
			    struct weft_coll_req, request_read))
		return false;
	for (size_t i = first; i < process->ops.count; i++) {
		process->ops.items[i].endpoint = group->id;
		process->ops.items[i].comm = walk_comm_of_group(walk, at);
	}
	return first == process->ops.count || members_read(walk, group);
}

bool groups_read(struct walk *walk)
{
	const void *groups = walk->dev.rx.coll_hook;

	return !groups ||
	       WALK_LIST(walk, REMOTE(groups, struct weft_groups, all),
			 struct weft_group, group_read);
}
