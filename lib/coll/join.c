// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Forming a group, with the utility provider's own collectives.  Members
 * exchange their numbers and what they can offload.  If all name one engine,
 * the leaders engage it, and all then agree on whether that worked.
 */
#include <search.h>

#include "../api/error.h"
#include "group.h"

struct hello {
	uint32_t number;
	uint32_t flags;
	uint64_t engine;
};

struct choice {
	uint32_t colour;
	int32_t order;
	uint32_t rank;
};

struct joins {
	uint64_t members;
	uint64_t count;
};

static void on_verdict(struct weft_call *call)
{
	struct weft_relay *relay = &call->group->relay;

	if (call->status)
		return;
	relay->public.ticket = relay->verdict[1];
	if (relay->verdict[0])
		weft_relay_close(relay);
	else
		relay->state = WEFT_OFFLOAD_ON;
	weft_join_end(call->group);
}

static void on_engaged(struct weft_call *call)
{
	struct weft_relay *relay = &call->group->relay;
	struct weft_coll verdict = { .kind = WEFT_ALLREDUCE,
				     .type = WEFT_UINT64,
				     .op = WEFT_MAX,
				     .count = 2,
				     .out = relay->verdict };

	relay->verdict[0] = !!call->status;
	relay->verdict[1] = relay->public.ticket;
	weft_call_queue(call->group, &verdict, on_verdict);
}

static void on_hello(struct weft_call *call)
{
	struct weft_group *group = call->group;
	const struct hello *hellos = call->extra;
	bool offload = hellos->engine && group->layout.size > 1;

	if (call->status)
		return;
	group->numbers = calloc(group->layout.size, sizeof(*group->numbers));
	for (uint32_t rank = 0; group->numbers && rank < group->layout.size;
	     rank++) {
		group->numbers[rank] = hellos[rank].number & TAG_NUMBER_MASK;
		group->flags |= hellos[rank].flags & WEFT_GROUP_CHECK;
		offload &= hellos[rank].engine == hellos->engine;
	}
	if (!group->numbers || (offload && weft_relay_prepare(group))) {
		weft_group_fail(group, -ENOMEM, group->rank, true);
	} else if (offload) {
		call = weft_call_queue(group, &(struct weft_coll){},
				       on_engaged);
		if (call)
			call->role = WEFT_CALL_ENGAGE;
	} else {
		weft_relay_close(&group->relay);
		weft_join_end(group);
	}
}

/* The group has its members and its id. */
static void greet(struct weft_group *group)
{
	struct hello hello = { group->number, group->flags,
			       weft_relay_name(&group->relay) };
	struct weft_call *call = weft_call_share(group, &hello, sizeof(hello),
						 on_hello);

	if (call)
		call->role = WEFT_CALL_HELLO;
	/* A notice of its failure may have come first. */
	weft_coll_hook_rescreen(&group->groups->agent);
}

/* The group owns @peers from here on.  Its id becomes a hash of them. */
static int set_members(struct weft_group *group, weft_peer_t *peers,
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
		group->id = weft_mix(group->id, id);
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

static int compare_joins(const void *a, const void *b)
{
	const struct joins *x = a, *y = b;

	return (x->members > y->members) - (x->members < y->members);
}

/* Without a key, joins of the same members are told apart by their order. */
static int name_group(struct weft_group *group, uint64_t key)
{
	struct joins *fresh, **found;

	if (!key) {
		fresh = calloc(1, sizeof(*fresh));
		if (!fresh)
			return -ENOMEM;
		fresh->members = weft_mix(group->id, group->rank);
		found = tsearch(fresh, &group->groups->joins, compare_joins);
		if (!found || *found != fresh)
			free(fresh);
		if (!found)
			return -ENOMEM;
		group->id = weft_mix(group->id, ++(*found)->count);
	}
	group->id = weft_mix(group->id, key) & TAG_ID_MASK;
	return 0;
}

/* A new group, with the operation that its join completes. */
static int begin(struct weft_ep *ep, const struct weft_group_attr *attr,
		 void *context, struct weft_group **out)
{
	struct weft_group *group;
	int err = weft_group_create(ep, &group);

	if (err)
		return err;
	group->flags = attr->flags;
	err = weft_relay_open(group, attr->offload);
	err = err   ?:
		      weft_group_admit(group, context, attr->label,
				       &group->joining);
	if (err)
		weft_group_destroy(group);
	else
		*out = group;
	return err;
}

static void abandon(struct weft_group *group)
{
	weft_op_put(&group->ep->cq->ops, group->joining);
	weft_group_destroy(group);
}

static int join(struct weft_ep *ep, const struct weft_set *members,
		const struct weft_group_attr *attr, struct weft_group **out,
		void *context)
{
	struct weft_set copy = {};
	struct weft_group *group;
	int err = weft_set_union(&copy, members);

	if (!err && (!copy.count || copy.count != members->count))
		err = weft_explain(-EINVAL,
				   "the set is empty, or has a peer twice");
	err = err ?: begin(ep, attr, context, &group);
	if (err) {
		weft_set_clear(&copy);
		return err;
	}
	err = set_members(group, copy.peers, copy.count);
	err = err ?: name_group(group, attr->key);
	if (err) {
		abandon(group);
		return err;
	}
	*out = group;
	greet(group);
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

	if (attr.flags & ~WEFT_GROUP_CHECK)
		return weft_explain(-EINVAL, "a flag is not valid");
	attr.offload = attr.offload ?: secure_getenv("WEFT_OFFLOAD") ?: "";
	err = weft_cq_enter(ep->cq);
	if (!err) {
		err = join(ep, members, &attr, group, context);
		weft_cq_leave(ep->cq);
	}
	if (err && err != -EINVAL && err != -ENOENT)
		weft_explain(err, "%s", weft_strerror(err));
	return err;
}

static int compare_choices(const void *a, const void *b)
{
	const struct choice *x = a, *y = b;

	return (x->order > y->order) - (x->order < y->order) ?:
		       (x->rank > y->rank) - (x->rank < y->rank);
}

static int take_colour(struct weft_call *call)
{
	struct weft_group *parent = call->group, *child = call->child;
	struct choice *choices = call->extra;
	uint32_t colour = choices[parent->rank].colour, size = 0;
	weft_peer_t *peers = calloc(parent->layout.size, sizeof(*peers));
	int err;

	for (uint32_t rank = 0; rank < parent->layout.size; rank++)
		if (choices[rank].colour == colour)
			choices[size++] = (struct choice){ colour,
							   choices[rank].order,
							   rank };
	qsort(choices, size, sizeof(*choices), compare_choices);
	for (uint32_t i = 0; peers && i < size; i++)
		peers[i] = parent->peers[choices[i].rank];
	err = set_members(child, peers, size);
	return err   ?:
		       name_group(child,
				  weft_mix(parent->id, call->sequence) | 1);
}

static void on_colours(struct weft_call *call)
{
	struct weft_group *child = call->child;
	int err = call->status ?: take_colour(call);

	call->group->nr_posted--;
	child->awaits_parent = false;
	if (err)
		weft_group_fail(child, err, call->group->culprit, false);
	else
		greet(child);
	weft_group_stir(child);
}

int weft_group_split(struct weft_group *parent, uint32_t colour, int32_t order,
		     struct weft_group **group, void *context)
{
	struct weft_group_attr attr = { parent->flags,
					.offload = parent->relay.spec };
	struct choice choice = { colour, order, 0 };
	struct weft_cq *cq = parent->ep->cq;
	struct weft_group *child = NULL;
	struct weft_call *call;
	int err = weft_cq_enter(cq);

	if (err)
		return err;
	err = parent->joining ? -EINPROGRESS : parent->error;
	err = err ?: begin(parent->ep, &attr, context, &child);
	if (!err) {
		call = weft_call_share(parent, &choice, sizeof(choice),
				       on_colours);
		if (call) {
			call->child = child;
			child->awaits_parent = true;
			parent->nr_posted++;
			*group = child;
		} else {
			abandon(child);
			err = -ENOMEM;
		}
		weft_group_run(parent);
	}
	weft_cq_leave(cq);
	return err;
}
