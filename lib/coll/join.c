// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Forming a group, with the utility provider's own collectives.  Members
 * exchange their numbers and what they can offload.  If all name one engine,
 * the leaders engage it.  Otherwise those on each node form a team.  All then
 * agree on whether that worked.
 */
#include <search.h>

#include "../api/error.h"
#include "group.h"
#include "shm/team.h"

struct join_hello {
	uint32_t number;
	uint32_t flags;
	uint64_t engine;
	struct weft_team_hello team;
};

struct split_choice {
	uint32_t colour;
	int32_t order;
	uint32_t rank;
};

struct join_count {
	uint64_t members;
	uint64_t count;
};

static void join_on_engage_result(struct weft_coll_req *req)
{
	struct weft_offload_state *state = &req->group->offload;

	if (req->status)
		return;
	state->public.ticket = state->engage_result[1];
	if (state->engage_result[0])
		weft_offload_close(state);
	else
		state->phase = WEFT_OFFLOAD_ON;
	weft_group_end_join(req->group);
}

static void join_on_engaged(struct weft_coll_req *req)
{
	struct weft_offload_state *state = &req->group->offload;
	struct weft_coll engage_result = { .kind = WEFT_ALLREDUCE,
					   .type = WEFT_UINT64,
					   .op = WEFT_MAX,
					   .count = 2,
					   .out = state->engage_result };

	state->engage_result[0] = !!req->status;
	state->engage_result[1] = state->public.ticket;
	weft_coll_req_queue(req->group, &engage_result, join_on_engage_result);
}

static void join_on_attached(struct weft_coll_req *req)
{
	struct weft_group *group = req->group;
	int err = 0;

	if (req->status)
		return;
	if (group->cannot_attach)
		weft_team_destroy(group);
	else
		err = weft_team_enable(group);
	if (err)
		weft_group_fail(group, err, group->rank, true);
	else
		weft_group_end_join(group);
}

static void join_form_teams(struct weft_group *group,
			    const struct join_hello *hellos)
{
	struct weft_coll any_failed = { .kind = WEFT_ALLREDUCE,
					.type = WEFT_UINT8,
					.op = WEFT_MAX,
					.count = 1,
					.out = &group->cannot_attach };
	bool wanted = false, failed = false;

	for (uint32_t rank = 0; rank < group->layout.size; rank++) {
		wanted |= hellos[rank].team.has_team;
		failed |= hellos[rank].team.failed;
	}
	if (wanted && !failed) {
		group->cannot_attach = !!weft_team_attach(group, &hellos->team,
							  sizeof(*hellos));
		weft_coll_req_queue(group, &any_failed, join_on_attached);
	} else {
		weft_team_destroy(group);
		weft_group_end_join(group);
	}
}

static void join_on_hello(struct weft_coll_req *req)
{
	struct weft_group *group = req->group;
	const struct join_hello *hellos = req->gathered;
	bool offload = hellos->engine && group->layout.size > 1;

	if (req->status)
		return;
	group->numbers = calloc(group->layout.size, sizeof(*group->numbers));
	for (uint32_t rank = 0; group->numbers && rank < group->layout.size;
	     rank++) {
		group->numbers[rank] = hellos[rank].number & TAG_NUMBER_MASK;
		group->flags |= hellos[rank].flags & WEFT_GROUP_CHECK;
		offload &= hellos[rank].engine == hellos->engine;
	}
	if (!group->numbers || (offload && weft_offload_prepare(group))) {
		weft_group_fail(group, -ENOMEM, group->rank, true);
	} else if (offload) {
		weft_team_destroy(group);
		req = weft_coll_req_queue(group, &(struct weft_coll){},
					  join_on_engaged);
		if (req)
			req->role = WEFT_REQ_ENGAGE;
	} else {
		weft_offload_close(&group->offload);
		join_form_teams(group, hellos);
	}
}

/* Start the exchange of numbers, once the group has its members and its id. */
static void join_send_hello(struct weft_group *group)
{
	struct join_hello hello = {
		.number = group->number,
		.flags = group->flags,
		.engine = weft_offload_engine_id(&group->offload),
	};
	struct weft_coll_req *req;

	weft_team_propose(group, &hello.team);
	req = weft_coll_req_allgather(group, &hello, sizeof(hello),
				      join_on_hello);
	if (req)
		req->role = WEFT_REQ_HELLO;
	/* A notice of the group's failure may have arrived before its id. */
	weft_coll_hook_rescreen(&group->groups->hook);
}

/* The group takes over @peers, even on failure.  Its id becomes their hash. */
static int join_set_members(struct weft_group *group, weft_peer_t *peers,
			    uint32_t size)
{
	uint64_t *hosts = calloc(size + 1, sizeof(*hosts));
	uint64_t self = weft_addr_id(&group->ep->addr);
	int err = hosts && peers ? 0 : -ENOMEM;

	group->peers = peers;
	group->rank = size;
	for (uint32_t rank = 0; !err && rank < size; rank++) {
		struct weft_peer *peer = weft_peer_at(group->ep->rx,
						      peers[rank]);
		uint64_t id = peer ? weft_addr_id((void *)&peer->addr) : 0;

		if (!peer || peer->state != WEFT_PEER_ADDED)
			err = weft_explain(
				-EINVAL, "the peer of rank %u was never added",
				rank);
		else
			hosts[rank] = peer->addr.node;
		group->id = weft_hash_mix(group->id, id);
		if (id == self)
			group->rank = rank;
	}
	if (!err && group->rank == size)
		err = weft_explain(-EINVAL,
				   "the endpoint is not among the members");
	err = err ?: weft_layout_init(&group->layout, hosts, size);
	free(hosts);
	return err;
}

static int join_count_compare(const void *a, const void *b)
{
	const struct join_count *x = a, *y = b;

	return (x->members > y->members) - (x->members < y->members);
}

/* Without a key, joins of the same members are told apart by their order. */
static int join_make_id(struct weft_group *group, uint64_t key)
{
	struct join_count *fresh, **found;

	if (!key) {
		fresh = calloc(1, sizeof(*fresh));
		if (!fresh)
			return -ENOMEM;
		fresh->members = weft_hash_mix(group->id, group->rank);
		found = tsearch(fresh, &group->groups->joins,
				join_count_compare);
		if (!found || *found != fresh)
			free(fresh);
		if (!found)
			return -ENOMEM;
		group->id = weft_hash_mix(group->id, ++(*found)->count);
	}
	group->id = weft_hash_mix(group->id, key) & TAG_ID_MASK;
	return 0;
}

/* Create a group, with the operation that its join will complete. */
static int join_begin(struct weft_ep *ep, const struct weft_group_attr *attr,
		      void *context, struct weft_group **out)
{
	struct weft_group *group;
	int err = weft_group_create(ep, &group);

	if (err)
		return err;
	group->flags = attr->flags & WEFT_GROUP_CHECK;
	err = weft_offload_open(group, attr->offload);
	if (!err && (!(attr->flags & WEFT_ATTENDED) || group->offload.ops))
		err = weft_group_hold_thread(group, false);
	err = err   ?:
		      weft_group_get_op(group, context, attr->label,
					&group->joining);
	if (err)
		weft_group_destroy(group);
	else
		*out = group;
	return err;
}

static void join_abandon(struct weft_group *group)
{
	weft_op_put(&group->ep->cq->ops, group->joining);
	weft_group_destroy(group);
}

static int join_start(struct weft_ep *ep, const struct weft_set *members,
		      const struct weft_group_attr *attr,
		      struct weft_group **out, void *context)
{
	struct weft_set copy = {};
	struct weft_group *group;
	int err = weft_set_union(&copy, members);

	if (!err && (!copy.count || copy.count != members->count))
		err = weft_explain(-EINVAL,
				   "the set is empty, or has a peer twice");
	err = err ?: join_begin(ep, attr, context, &group);
	if (err) {
		weft_set_clear(&copy);
		return err;
	}
	err = join_set_members(group, copy.peers, copy.count);
	err = err ?: join_make_id(group, attr->key);
	if (err) {
		join_abandon(group);
		return err;
	}
	*out = group;
	join_send_hello(group);
	weft_group_run(group);
	return 0;
}

int weft_group_join(struct weft_ep *ep, const struct weft_set *members,
		    const struct weft_group_attr *given,
		    struct weft_group **group, void *context)
{
	struct weft_group_attr attr = given ? *given :
					      (struct weft_group_attr){};
	int err;

	if (attr.flags & ~(WEFT_GROUP_CHECK | WEFT_ATTENDED))
		return weft_explain(-EINVAL, "a flag is not valid");
	attr.offload = attr.offload ?: secure_getenv("WEFT_OFFLOAD") ?: "";
	err = weft_cq_enter(ep->cq);
	if (!err) {
		err = join_start(ep, members, &attr, group, context);
		weft_cq_leave(ep->cq);
	}
	if (err && err != -EINVAL && err != -ENOENT)
		weft_explain(err, "%s", weft_strerror(err));
	return err;
}

static int split_choice_compare(const void *a, const void *b)
{
	const struct split_choice *x = a, *y = b;

	return (x->order > y->order) - (x->order < y->order) ?:
		       (x->rank > y->rank) - (x->rank < y->rank);
}

static int split_set_members(struct weft_coll_req *req)
{
	struct weft_group *parent = req->group, *child = req->child;
	struct split_choice *choices = req->gathered;
	uint32_t colour = choices[parent->rank].colour, size = 0;
	weft_peer_t *peers = calloc(parent->layout.size, sizeof(*peers));
	int err;

	for (uint32_t rank = 0; rank < parent->layout.size; rank++)
		if (choices[rank].colour == colour)
			choices[size++] = (struct split_choice){
				colour, choices[rank].order, rank
			};
	qsort(choices, size, sizeof(*choices), split_choice_compare);
	for (uint32_t i = 0; peers && i < size; i++)
		peers[i] = parent->peers[choices[i].rank];
	err = join_set_members(child, peers, size);
	return err   ?:
		       join_make_id(child,
				    weft_hash_mix(parent->id, req->sequence) |
					    1);
}

static void split_on_choices(struct weft_coll_req *req)
{
	struct weft_group *child = req->child;
	int err = req->status ?: split_set_members(req);

	req->group->nr_posted--;
	child->awaits_parent = false;
	/* If it was aborted meanwhile, only now are there members to tell. */
	child->aborted = false;
	if (err)
		weft_group_fail(child, err, req->group->culprit, false);
	else if (child->error)
		child->culprit = child->rank;
	else
		join_send_hello(child);
	weft_group_kick(child);
}

int weft_group_split(struct weft_group *parent, uint32_t colour, int32_t order,
		     struct weft_group **group, void *context)
{
	struct weft_group_attr attr = { parent->flags,
					.offload = parent->offload.spec };
	struct split_choice choice = { colour, order, 0 };
	struct weft_cq *cq = parent->ep->cq;
	struct weft_group *child = NULL;
	struct weft_coll_req *req;
	int err = weft_cq_enter(cq);

	if (err)
		return err;
	err = parent->joining ? -EINPROGRESS : parent->error;
	err = err ?: join_begin(parent->ep, &attr, context, &child);
	if (!err) {
		req = weft_coll_req_allgather(parent, &choice, sizeof(choice),
					      split_on_choices);
		if (req) {
			req->child = child;
			child->awaits_parent = true;
			parent->nr_posted++;
			*group = child;
		} else {
			join_abandon(child);
			err = -ENOMEM;
		}
		weft_group_run(parent);
	}
	weft_cq_leave(cq);
	return err;
}
