// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The owner's side of an offload provider, and the way back from one that
 * fails.
 *
 * Whoever sees a piece fail tells all members.  Each lets its calls go, and all
 * then agree on the last call that any of them has ended, or whose input it has
 * overwritten.  Calls up to that one fail; later ones start again, as the
 * utility provider's.
 */
#include <dlfcn.h>

#include "../api/error.h"
#include "group.h"

#define BUILT_IN "aggregator"

static struct weft_group *group_of(struct weft_offload *offload)
{
	return container_of(offload, struct weft_group, relay.public);
}

static struct weft_strand *strand_of(struct weft_piece *piece)
{
	return container_of(piece, struct weft_strand, piece);
}

static int load(struct weft_relay *relay, const char *path,
		const struct weft_offload_ops **ops)
{
	relay->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	*ops = relay->library ? dlsym(relay->library, "weft_offload_provider") :
				NULL;
	if (!*ops)
		return weft_explain(-ENOENT,
				    "cannot load the offload provider: %s",
				    dlerror());
	if ((*ops)->abi != WEFT_OFFLOAD_ABI)
		return weft_explain(-ENOENT,
				    "%s is built for another release of weft",
				    path);
	return 0;
}

/* An engine that is not there is no error: the group does without. */
int weft_relay_open(struct weft_group *group, const char *spec)
{
	const struct weft_offload_ops *ops = &weft_aggregator;
	struct weft_relay *relay = &group->relay;
	char *colon;
	int err = 0;

	relay->spec = strdup(spec);
	if (!relay->spec || !*spec)
		return relay->spec ? 0 : -ENOMEM;
	colon = strchr(relay->spec, ':');
	relay->public.argument = colon ? colon + 1 : "";
	if (colon)
		*colon = '\0';
	if (strcmp(relay->spec, BUILT_IN))
		err = load(relay, relay->spec, &ops);
	if (colon)
		*colon = ':';
	if (!err && ops && !ops->open(&relay->public))
		relay->ops = ops;
	return err;
}

/* What members compare; 0 for no provider. */
uint64_t weft_relay_name(const struct weft_relay *relay)
{
	uint64_t hash = relay->public.engine;

	if (!relay->ops)
		return 0;
	for (const char *c = relay->ops->name; *c; c++)
		hash = weft_mix(hash, *c);
	return hash | 1;
}

int weft_relay_prepare(struct weft_group *group)
{
	const struct weft_layout *layout = &group->layout;
	struct weft_offload *offload = &group->relay.public;
	struct weft_leader *leaders;

	offload->group = group->id;
	offload->nr_nodes = layout->nr_nodes;
	offload->node = layout->node[group->rank];
	if (layout->position[group->rank] != layout->first[offload->node])
		return 0;
	leaders = calloc(layout->nr_nodes, sizeof(*leaders));
	if (!leaders)
		return -ENOMEM;
	for (uint32_t node = 0; node < layout->nr_nodes; node++) {
		uint32_t rank = layout->ranks[layout->first[node]];

		memcpy(&leaders[node].addr,
		       &group->ep->rx->peers.entries[group->peers[rank]].addr,
		       sizeof(leaders->addr));
		leaders[node].reply_tag = weft_group_tag(group, rank) |
					  TAG_REPLY;
	}
	offload->leaders = leaders;
	return 0;
}

void weft_relay_close(struct weft_relay *relay)
{
	if (relay->ops)
		relay->ops->close(&relay->public);
	if (relay->library)
		dlclose(relay->library);
	free((void *)relay->public.leaders);
	relay->public.leaders = NULL;
	relay->library = NULL;
	relay->ops = NULL;
}

void weft_relay_fail(struct weft_call *call, int status)
{
	if (!call->stopping)
		weft_call_stop(call, status);
	call->group->relay.wanted_off |= call->role != WEFT_CALL_ENGAGE;
	weft_group_stir(call->group);
}

void weft_relay_start(struct weft_strand *strand)
{
	struct weft_call *call = strand->call;
	struct weft_relay *relay = &call->group->relay;
	int err;

	strand->piece.offload = &relay->public;
	strand->piece_status = 1;
	strand->in_piece = true;
	err = call->role == WEFT_CALL_ENGAGE ?
		      relay->ops->engage(&strand->piece) :
		      relay->ops->start(&strand->piece);
	if (err)
		strand->piece_status = -EHOSTDOWN;
}

void weft_offload_done(struct weft_piece *piece, int status)
{
	struct weft_groups *groups = group_of(piece->offload)->groups;

	store_release(strand_of(piece)->piece_status, status ? -EHOSTDOWN : 0);
	exchange(groups->stirred_outside, 1);
	weft_coll_hook_wake(&groups->agent);
}

void weft_relay_replied(struct weft_internal_op *errand,
			const struct weft_completion *done)
{
	struct weft_strand *strand = container_of(errand, struct weft_strand,
						  reply);

	strand->pending--;
	weft_group_stir(strand->call->group);
	if (done->status || (done->flags & WEFT_RECV &&
			     (done->data || done->len != strand->reply_len)))
		weft_relay_fail(strand->call, -EHOSTDOWN);
}

/* Adding an address again would forget that it has died. */
static int find_engine(struct weft_group *group, const struct weft_addr *addr)
{
	struct weft_rx *rx = group->ep->rx;
	struct weft_peer *known = weft_peer_at(rx, group->relay.engine);

	if (known && !memcmp(&known->addr, addr, sizeof(*addr)))
		return 0;
	return weft_peer_insert(&rx->peers, addr, &group->relay.engine);
}

int weft_offload_exchange(struct weft_offload *offload,
			  struct weft_piece *piece,
			  const struct weft_exchange *exchange)
{
	struct iovec iov = { (void *)exchange->out,
			     piece ? exchange->out_len : 0 };
	struct weft_msg msg = { .iov = &iov,
				.iov_count = 1,
				.tag = exchange->tag,
				.data = exchange->data };
	struct weft_group *group = group_of(offload);
	struct weft_strand *strand;
	int err = find_engine(group, exchange->addr);

	msg.peer = group->relay.engine;
	if (err || !piece)
		return err   ?:
			       weft_internal_send(group->ep, &msg,
						  WEFT_OP_DISCARD);

	strand = strand_of(piece);
	msg.context = &strand->reply;
	err = weft_internal_send(group->ep, &msg, WEFT_OP_INTERNAL);
	if (err)
		return err;
	strand->pending++;
	iov = (struct iovec){ exchange->in, exchange->in_len };
	msg.tag = weft_group_tag(group, group->rank) | TAG_REPLY;
	err = weft_internal_recv(group->ep, &msg);
	if (err)
		return err;
	strand->pending++;
	strand->reply_len = exchange->in_len;
	strand->piece_status = 0;
	return 0;
}

static void on_agreed(struct weft_call *call)
{
	call->group->relay.state = WEFT_OFFLOAD_FELL_BACK;
	weft_group_stir(call->group);
}

static void stop(struct weft_group *group)
{
	struct weft_relay *relay = &group->relay;

	relay->state = WEFT_OFFLOAD_STOPPING;
	if (!relay->announced)
		weft_group_announce(group, NOTICE_FALL_BACK);
	weft_relay_close(relay);
	list_for_each(node, &group->calls)
		if (weft_call_of(node)->task.offloaded)
			weft_call_stop(weft_call_of(node), -EHOSTDOWN);
	weft_coll_hook_rescreen(&group->groups->agent);
	weft_group_stir(group);
}

static void agree(struct weft_group *group)
{
	struct weft_coll last = { .kind = WEFT_ALLREDUCE,
				  .type = WEFT_UINT64,
				  .op = WEFT_MAX,
				  .count = 1,
				  .out = &group->relay.doomed };

	list_for_each(node, &group->calls)
		if (weft_call_of(node)->task.offloaded)
			return;
	group->relay.state = WEFT_OFFLOAD_AGREEING;
	group->agreement = weft_call_create(group, &last);
	if (!group->agreement) {
		weft_group_fail(group, -ENOMEM, group->rank, true);
		return;
	}
	group->agreement->role = WEFT_CALL_AGREEMENT;
	group->agreement->then = on_agreed;
	weft_group_stir(group);
}

/* The group is ready, and has not failed. */
void weft_relay_tend(struct weft_group *group)
{
	if (group->relay.state == WEFT_OFFLOAD_ON && group->relay.wanted_off)
		stop(group);
	else if (group->relay.state == WEFT_OFFLOAD_STOPPING)
		agree(group);
}
