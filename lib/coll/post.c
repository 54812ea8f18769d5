// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The public calls that post collectives, and WEFT_GROUP_CHECK. */
#include <stdio.h>

#include "group.h"

/* Larger collectives end sooner if the progress thread starts at once. */
#define URGENT_BYTES (64UL << 10)

struct check_entry {
	uint64_t kind, type, op, root, count;
};

static int coll_check_buffers(const struct weft_group *group,
			      const struct weft_coll *coll)
{
	bool is_root = group->rank == coll->root;
	bool has_result = is_root || (coll->kind != WEFT_REDUCE &&
				      coll->kind != WEFT_GATHER);
	bool complete;

	if (coll->kind == WEFT_SCATTER)
		complete = is_root ? coll->in : coll->out;
	else
		complete = has_result ?
				   !!coll->out :
				   coll->in || (coll->kind == WEFT_REDUCE &&
						coll->out);
	if (weft_is_imported(coll->in) || weft_is_imported(coll->out))
		return -EINVAL;
	return complete || !coll->count ? 0 : -EFAULT;
}

static int coll_validate(const struct weft_group *group,
			 const struct weft_coll *coll, uint32_t flags)
{
	size_t element = weft_type_size(coll->type);

	if (group->joining || group->error)
		return group->joining ? -EINPROGRESS : group->error;
	if (flags & ~(WEFT_ATTENDED | WEFT_SILENT) ||
	    coll->kind > WEFT_ALLTOALL)
		return -EINVAL;
	if (coll->kind == WEFT_BARRIER)
		return 0;
	if (!element ||
	    coll->count > SSIZE_MAX / element / group->layout.size ||
	    (weft_kind_has_root(coll->kind) &&
	     coll->root >= group->layout.size) ||
	    (weft_kind_reduces(coll->kind) &&
	     weft_combine(NULL, NULL, NULL, 0, coll->type, coll->op)))
		return -EINVAL;
	return coll_check_buffers(group, coll);
}

#define NAME(names, index) \
	((index) < sizeof(names) / sizeof(*(names)) ? (names)[index] : "?")

static void check_entry_describe(char *text, size_t size,
				 const struct check_entry *args)
{
	static const char *const kinds[] = { "barrier",	  "broadcast",
					     "reduce",	  "allreduce",
					     "gather",	  "allgather",
					     "scatter",	  "reduce-scatter",
					     "all-to-all" };
	static const char *const types[] = { "int8",   "uint8",	 "int16",
					     "uint16", "int32",	 "uint32",
					     "int64",  "uint64", "fp16",
					     "bf16",   "fp32",	 "fp64" };
	static const char *const ops[] = {
		"sum", "prod", "min",  "max", "band",
		"bor", "bxor", "land", "lor", "lxor"
	};
	char root[32] = "";

	if (weft_kind_has_root(args->kind))
		snprintf(root, sizeof(root), ", root %u", (uint32_t)args->root);
	if (args->kind == WEFT_BARRIER)
		snprintf(text, size, "barrier");
	else
		snprintf(text, size, "%s of %ju %s%s%s%s",
			 NAME(kinds, args->kind), (uintmax_t)args->count,
			 NAME(types, args->type),
			 weft_kind_reduces(args->kind) ? " by " : "",
			 weft_kind_reduces(args->kind) ? NAME(ops, args->op) :
							 "",
			 root);
}

/* All members compare the same entries, so none has to announce a failure. */
static void coll_on_checked(struct weft_coll_req *check)
{
	struct weft_group *group = check->group;
	const struct check_entry *all = check->gathered;
	char first[80], other[80];

	list_for_each(node, &group->reqs)
		if (weft_coll_req_of(node)->check == check) {
			weft_coll_req_of(node)->check = NULL;
			break;
		}
	for (uint32_t rank = 1; !group->error && rank < group->layout.size;
	     rank++) {
		if (!memcmp(all, &all[rank], sizeof(*all)))
			continue;
		weft_group_fail(group, -EDOM, rank, false);
		check_entry_describe(first, sizeof(first), all);
		check_entry_describe(other, sizeof(other), &all[rank]);
		snprintf(group->reason, sizeof(group->reason),
			 "rank 0: %s; rank %u: %s", first, rank, other);
	}
}

static int coll_post(struct weft_group *group, const struct weft_coll *coll,
		     uint32_t flags)
{
	struct weft_coll_req *req = weft_coll_req_create(group, coll);
	int err;

	if (!req)
		return -ENOMEM;
	err = weft_group_get_op(group, coll->context, coll->label, &req->user);
	req->unattended = !(flags & WEFT_ATTENDED);
	if (!err && req->unattended)
		err = weft_group_hold_thread(
			group,
			req->args.count * req->args.element >= URGENT_BYTES);
	if (!err && group->flags & WEFT_GROUP_CHECK) {
		struct check_entry own = { req->args.kind, req->type, req->op,
					   req->args.root, req->args.count };

		req->check = weft_coll_req_allgather(group, &own, sizeof(own),
						     coll_on_checked);
		err = req->check ? 0 : -ENOMEM;
	}
	if (err) {
		if (req->user)
			weft_op_put(&group->ep->cq->ops, req->user);
		weft_coll_req_free(req);
		return err;
	}
	req->user->flags = flags & WEFT_SILENT;
	req->sequence = group->next_sequence++;
	list_append(&group->reqs, &req->node);
	group->nr_posted++;
	group->nr_unattended += req->unattended;
	weft_device_count(weft_device_of(group->ep->rx), WEFT_C_COLL_OPERATIONS,
			  1);
	return 0;
}

int weft_collective(struct weft_group *group, const struct weft_coll *coll,
		    uint32_t flags)
{
	struct weft_cq *cq = group->ep->cq;
	int err = weft_cq_enter(cq);

	if (err)
		return err;
	err = coll_validate(group, coll, flags) ?:
						  coll_post(group, coll, flags);
	weft_group_run(group);
	weft_cq_leave(cq);
	return err;
}

int weft_barrier(struct weft_group *group, void *context)
{
	return weft_collective(group, &(struct weft_coll){ .context = context },
			       0);
}

int weft_allreduce(struct weft_group *group, const void *in, void *out,
		   size_t count, enum weft_type type, enum weft_reduce_op op,
		   void *context)
{
	struct weft_coll coll = { .kind = WEFT_ALLREDUCE,
				  .type = type,
				  .op = op,
				  .count = count,
				  .in = in,
				  .out = out,
				  .context = context };

	return weft_collective(group, &coll, 0);
}
