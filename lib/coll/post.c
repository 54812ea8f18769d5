// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The public calls that post collectives, and WEFT_GROUP_CHECK. */
#include <stdio.h>

#include "../api/progress_thread.h"
#include "post.h"

/**
 * struct check_entry - what members compare under WEFT_GROUP_CHECK
 * @kind: enum weft_coll_kind
 * @type: enum weft_type
 * @op: enum weft_reduce_op
 * @root: a rank
 * @uneven: the counts are unequal
 * @count: the count, or weft_coll_args_counts()
 * @balance: weft_coll_args_balance(), which alone may differ between members
 */
struct check_entry {
	uint64_t kind, type, op, root, uneven, count, balance;
};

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
	static const char *const types[] = {
		"int8",	  "uint8", "int16",	   "uint16",	  "int32",
		"uint32", "int64", "uint64",	   "fp16",	  "bf16",
		"fp32",	  "fp64",  "complex fp32", "complex fp64"
	};
	static const char *const ops[] = { "sum",  "prod", "min",    "max",
					   "band", "bor",  "bxor",   "land",
					   "lor",  "lxor", "average" };
	char root[32] = "", count[32] = "unequal counts of";

	if (!args->uneven)
		snprintf(count, sizeof(count), "%ju", (uintmax_t)args->count);
	if (weft_kind_has_root(args->kind))
		snprintf(root, sizeof(root), ", root %u", (uint32_t)args->root);
	if (args->kind == WEFT_BARRIER)
		snprintf(text, size, "barrier");
	else
		snprintf(text, size, "%s of %s %s%s%s%s",
			 NAME(kinds, args->kind), count,
			 NAME(types, args->type),
			 weft_kind_reduces(args->kind) ? " by " : "",
			 weft_kind_reduces(args->kind) ? NAME(ops, args->op) :
							 "",
			 root);
}

static void check_compare(struct weft_group *group,
			  const struct check_entry *all)
{
	uint64_t balance = all->balance;
	char first[80], other[80];
	uint32_t rank;

	for (rank = 1; rank < group->layout.size; rank++) {
		if (memcmp(all, &all[rank],
			   offsetof(struct check_entry, balance)))
			break;
		balance += all[rank].balance;
	}
	if (rank == group->layout.size && !balance)
		return;
	check_entry_describe(first, sizeof(first), all);
	if (rank == group->layout.size) {
		weft_group_fail(group, -EDOM, all->root, false);
		snprintf(
			group->reason, sizeof(group->reason),
			"%s: a block's sender and receiver give different counts",
			first);
		return;
	}
	weft_group_fail(group, -EDOM, rank, false);
	check_entry_describe(other, sizeof(other), &all[rank]);
	snprintf(group->reason, sizeof(group->reason),
		 "rank 0: %s; rank %u: %s", first, rank,
		 strcmp(first, other) ? other : "other counts");
}

/* All members compare the same entries, so none has to announce a failure. */
static void coll_on_checked(struct weft_coll_req *check)
{
	struct weft_group *group = check->group;

	list_for_each(node, &group->reqs)
		if (weft_coll_req_of(node)->check == check) {
			weft_coll_req_of(node)->check = NULL;
			break;
		}
	if (!group->error)
		check_compare(group, check->gathered);
}

static int coll_queue_check(struct weft_coll_req *req,
			    const struct weft_coll *coll)
{
	const struct weft_coll_args *args = &req->args;
	struct check_entry own = { .kind = args->kind };

	if (args->kind != WEFT_BARRIER) {
		own.type = coll->type;
		own.op = weft_kind_reduces(args->kind) ? coll->op : 0;
		own.root = args->root;
		own.uneven = args->uneven;
		own.count = args->uneven ? weft_coll_args_counts(args) :
					   coll->count;
		own.balance = weft_coll_args_balance(args);
	}
	req->check = weft_coll_req_allgather(req->group, &own, sizeof(own),
					     coll_on_checked);
	return req->check ? 0 : -ENOMEM;
}

static int coll_hold_thread(const struct weft_coll_req *req)
{
	bool urgent = req->args.count * req->args.element >= WEFT_URGENT_BYTES;
	int err = weft_group_hold_thread(req->group, urgent);

	if (!err && urgent && req->group->only_phase)
		weft_progress_thread_give_way(req->group->ep->cq);
	return err;
}

int weft_coll_post(struct weft_group *group, const struct weft_coll *coll,
		   const struct weft_block_lists *lists, uint32_t flags)
{
	struct weft_coll_req *req;
	int err = weft_coll_validate(group, coll);

	err = err ?: weft_coll_req_create(group, coll, lists, &req);
	if (err)
		return err;
	err = weft_group_get_op(group, coll->context, coll->label, &req->user);
	req->unattended = !(flags & WEFT_ATTENDED);
	if (!err && req->unattended)
		err = coll_hold_thread(req);
	if (!err && group->flags & WEFT_GROUP_CHECK)
		err = coll_queue_check(req, coll);
	if (err) {
		if (req->user)
			weft_op_put(&group->ep->cq->ops, req->user);
		weft_coll_req_free(req);
		return err;
	}
	req->user->flags = flags & (WEFT_SILENT | WEFT_OP_INTERNAL);
	req->sequence = group->next_sequence++;
	list_append(&group->reqs, &req->node);
	group->nr_posted++;
	group->nr_unattended += req->unattended;
	weft_device_count(weft_device_of(group->ep->rx), WEFT_C_COLL_OPERATIONS,
			  1);
	return 0;
}

static int coll_start(struct weft_group *group, const struct weft_coll *coll,
		      const struct weft_block_lists *lists, uint32_t flags)
{
	struct weft_cq *cq = group->ep->cq;
	int err = weft_cq_enter(cq);

	if (err)
		return err;
	if (flags & ~(WEFT_ATTENDED | WEFT_SILENT))
		err = -EINVAL;
	err = err ?: weft_coll_post(group, coll, lists, flags);
	weft_group_run(group);
	weft_cq_leave(cq);
	return err;
}

int weft_collective(struct weft_group *group, const struct weft_coll *coll,
		    uint32_t flags)
{
	return coll_start(group, coll, NULL, flags);
}

int weft_collectivev(struct weft_group *group, const struct weft_coll *coll,
		     const struct weft_block *in, const struct weft_block *out,
		     uint32_t flags)
{
	struct weft_block_lists lists = { in, out, flags & WEFT_AT_MOST };

	return coll_start(group, coll, &lists, flags & ~WEFT_AT_MOST);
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
