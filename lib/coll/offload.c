// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Driving an offload provider, and falling back from one that fails.
 *
 * The member that sees a piece fail tells all.  Each stops its offloaded
 * requests, and all then agree on the last request that any of them has
 * completed, or whose input it has overwritten.  Requests up to that one fail;
 * later ones start again, with the utility provider.
 */
#include <dlfcn.h>

#include "../api/error.h"
#include "group.h"

#define BUILT_IN "aggregator"

static struct weft_group *group_of_offload(struct weft_offload *offload)
{
	return container_of(offload, struct weft_group, offload.public);
}

static struct weft_segment_run *segment_run_of(struct weft_piece *piece)
{
	return container_of(piece, struct weft_segment_run, piece);
}

static int offload_load(struct weft_offload_state *state, const char *path,
			const struct weft_offload_ops **ops)
{
	state->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	*ops = state->library ? dlsym(state->library, "weft_offload_provider") :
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

/* An engine that cannot be reached is no error: the group does without. */
int weft_offload_open(struct weft_group *group, const char *spec)
{
	const struct weft_offload_ops *ops = &weft_aggregator;
	struct weft_offload_state *state = &group->offload;
	char *colon;
	int err = 0;

	state->spec = strdup(spec);
	if (!state->spec || !*spec)
		return state->spec ? 0 : -ENOMEM;
	colon = strchr(state->spec, ':');
	state->public.argument = colon ? colon + 1 : "";
	if (colon)
		*colon = '\0';
	if (strcmp(state->spec, BUILT_IN))
		err = offload_load(state, state->spec, &ops);
	if (colon)
		*colon = ':';
	if (!err && ops && !ops->open(&state->public))
		state->ops = ops;
	return err;
}

/* Members offload only if all have the same value.  0 means no provider. */
uint64_t weft_offload_engine_id(const struct weft_offload_state *state)
{
	uint64_t hash = state->public.engine;

	if (!state->ops)
		return 0;
	for (const char *c = state->ops->name; *c; c++)
		hash = weft_hash_mix(hash, *c);
	return hash | 1;
}

int weft_offload_prepare(struct weft_group *group)
{
	const struct weft_layout *layout = &group->layout;
	struct weft_offload *offload = &group->offload.public;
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

void weft_offload_close(struct weft_offload_state *state)
{
	if (state->ops)
		state->ops->close(&state->public);
	if (state->library)
		dlclose(state->library);
	free((void *)state->public.leaders);
	state->public.leaders = NULL;
	state->library = NULL;
	state->ops = NULL;
}

void weft_offload_fail(struct weft_coll_req *req, int status)
{
	if (!req->stopping)
		weft_coll_req_stop(req, status);
	req->group->offload.must_fall_back |= req->role != WEFT_REQ_ENGAGE;
	weft_group_kick(req->group);
}

void weft_offload_start(struct weft_segment_run *run)
{
	struct weft_coll_req *req = run->req;
	struct weft_offload_state *state = &req->group->offload;
	int err;

	run->piece.offload = &state->public;
	run->piece_status = 1;
	run->in_piece = true;
	err = req->role == WEFT_REQ_ENGAGE ? state->ops->engage(&run->piece) :
					     state->ops->start(&run->piece);
	if (err)
		run->piece_status = -EHOSTDOWN;
}

void weft_offload_done(struct weft_piece *piece, int status)
{
	struct weft_groups *groups = group_of_offload(piece->offload)->groups;

	store_release(segment_run_of(piece)->piece_status,
		      status ? -EHOSTDOWN : 0);
	exchange(groups->kicked_async, 1);
	weft_coll_hook_wake(&groups->hook);
}

void weft_offload_message_done(struct weft_internal_op *internal,
			       const struct weft_completion *done)
{
	struct weft_segment_run *run =
		container_of(internal, struct weft_segment_run, reply);

	run->pending--;
	weft_group_kick(run->req->group);
	if (done->status || (done->flags & WEFT_RECV &&
			     (done->data || done->len != run->reply_len)))
		weft_offload_fail(run->req, -EHOSTDOWN);
}

/* Reuse the known peer: adding it again would forget that it has died. */
static int offload_find_engine(struct weft_group *group,
			       const struct weft_addr *addr)
{
	struct weft_rx *rx = group->ep->rx;
	struct weft_peer *known = weft_peer_at(rx, group->offload.engine);

	if (known && !memcmp(&known->addr, addr, sizeof(*addr)))
		return 0;
	return weft_peer_insert(&rx->peers, addr, &group->offload.engine);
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
	struct weft_group *group = group_of_offload(offload);
	struct weft_segment_run *run;
	int err = offload_find_engine(group, exchange->addr);

	msg.peer = group->offload.engine;
	if (err || !piece)
		return err   ?:
			       weft_internal_send(group->ep, &msg,
						  WEFT_OP_DISCARD);

	run = segment_run_of(piece);
	msg.context = &run->reply;
	err = weft_internal_send(group->ep, &msg, WEFT_OP_INTERNAL);
	if (err)
		return err;
	run->pending++;
	iov = (struct iovec){ exchange->in, exchange->in_len };
	msg.tag = weft_group_tag(group, group->rank) | TAG_REPLY;
	err = weft_internal_recv(group->ep, &msg);
	if (err)
		return err;
	run->pending++;
	run->reply_len = exchange->in_len;
	run->piece_status = 0;
	return 0;
}

static void offload_on_agreed(struct weft_coll_req *req)
{
	req->group->offload.phase = WEFT_OFFLOAD_FELL_BACK;
	weft_group_kick(req->group);
}

static void offload_stop(struct weft_group *group)
{
	struct weft_offload_state *state = &group->offload;

	state->phase = WEFT_OFFLOAD_STOPPING;
	if (!state->announced)
		weft_group_announce(group, NOTICE_FALL_BACK);
	weft_offload_close(state);
	list_for_each(node, &group->reqs)
		if (weft_coll_req_of(node)->args.offloaded)
			weft_coll_req_stop(weft_coll_req_of(node), -EHOSTDOWN);
	weft_coll_hook_rescreen(&group->groups->hook);
	weft_group_kick(group);
}

static void offload_agree(struct weft_group *group)
{
	struct weft_coll last = { .kind = WEFT_ALLREDUCE,
				  .type = WEFT_UINT64,
				  .op = WEFT_MAX,
				  .count = 1,
				  .out = &group->offload.redo_from };

	list_for_each(node, &group->reqs)
		if (weft_coll_req_of(node)->args.offloaded)
			return;
	group->offload.phase = WEFT_OFFLOAD_AGREEING;
	if (weft_coll_req_create(group, &last, NULL, &group->agreement)) {
		weft_group_fail(group, -ENOMEM, group->rank, true);
		return;
	}
	group->agreement->role = WEFT_REQ_AGREEMENT;
	group->agreement->on_end = offload_on_agreed;
	weft_group_kick(group);
}

/* Advance the fallback.  The group must have joined, and not have failed. */
void weft_offload_progress(struct weft_group *group)
{
	if (group->offload.phase == WEFT_OFFLOAD_ON &&
	    group->offload.must_fall_back)
		offload_stop(group);
	else if (group->offload.phase == WEFT_OFFLOAD_STOPPING)
		offload_agree(group);
}
