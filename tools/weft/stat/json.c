// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft stat --pending, for programs.  What is not known is null. */
#include <inttypes.h>

#include "../output.h"
#include "json.h"
#include "terms.h"

/* An endpoint's lists of operations. */
enum op_list {
	LIST_OTHER,
	LIST_POSTED,
	LIST_UNMATCHED,
	LIST_SENDS,
	LIST_ONE_SIDED,
	LIST_COLLECTIVES,
	NR_LISTS,
};

static const char *const list_names[NR_LISTS] = {
	[LIST_OTHER] = "other",		[LIST_POSTED] = "posted",
	[LIST_UNMATCHED] = "unmatched", [LIST_SENDS] = "sends",
	[LIST_ONE_SIDED] = "one_sided", [LIST_COLLECTIVES] = "collectives",
};

static const enum op_list list_of_kind[NR_OP_KINDS] = {
	[OP_RECEIVE] = LIST_POSTED,
	[OP_UNMATCHED] = LIST_UNMATCHED,
	[OP_SEND] = LIST_SENDS,
	[OP_PUT] = LIST_ONE_SIDED,
	[OP_GET] = LIST_ONE_SIDED,
	[OP_ATOMIC] = LIST_ONE_SIDED,
	[OP_COLLECTIVE] = LIST_COLLECTIVES,
};

/* Readers of JSON keep only 53 bits of a number. */
static void put_id(struct json_object *in, const char *key, uint64_t id)
{
	json_put_string(in, key, id ? phrase("%016" PRIx64, id).text : NULL);
}

static void put_hex(struct json_object *in, const char *key, uint64_t value)
{
	json_put_string(in, key, phrase("0x%" PRIx64, value).text);
}

static void put_known(struct json_object *in, const char *key, bool known,
		      int64_t value)
{
	if (known)
		json_put_int(in, key, value);
	else
		json_put_string(in, key, NULL);
}

static void put_identity(struct json_object *out, struct identity who)
{
	put_known(out, "rank", who.rank != NO_RANK, who.rank);
	json_put_string(out, "host", *who.host ? who.host : NULL);
	put_known(out, "pid", who.pid, who.pid);
}

static void put_peer(struct json_object *out, const struct index *index,
		     const struct op *op)
{
	bool named = op->peer != WEFT_ANY_PEER;

	put_known(out, "peer", named, op->peer);
	put_id(out, "endpoint", op->endpoint);
	put_identity(out, named ? peer_identity(index, op) :
				  (struct identity){ .rank = NO_RANK });
}

static void put_op(struct json_object *out, const struct index *index,
		   const struct process *process, const struct op *op)
{
	static const char *const spaces[NR_SPACES] = { "tagged", "untagged",
						       "collective" };
	const struct comm *comm = op_comm(process, op);

	json_put_string(out, "operation", op_name(op));
	json_put_string(out, "communicator",
			comm ? comm_name(comm).text : NULL);
	json_put_uint(out, "bytes", op->bytes);
	if (op->kind == OP_COLLECTIVE) {
		put_id(out, "group", op->endpoint);
		json_put_uint(out, "sequence", op->tag);
	} else {
		put_peer(out, index, op);
	}
	if (op->kind >= OP_PUT && op->kind <= OP_ATOMIC)
		json_put_uint(out, "offset", op->tag);
	if (!op_has_tag(op))
		return;
	json_put_string(out, "kind", spaces[op->space]);
	put_hex(out, "tag", op->tag);
	put_hex(out, "ignore", op->ignore);
	put_known(out, "user_tag", comm && !op_takes_any_tag(comm, op),
		  comm ? op_user_tag(comm, op) : 0);
}

/* A context's operations follow each other, in the order of the endpoints. */
static void put_endpoints(struct json_object *in, const struct index *index,
			  const struct process *process)
{
	struct json_object *all = json_put_array(in, "endpoints");
	const struct op *ops = process->ops.items;
	size_t next = 0;

	vector_for_each(endpoint, process->endpoints) {
		struct json_object *lists[NR_LISTS], *out;

		if (endpoint->id != endpoint->context)
			continue;
		out = json_put_object(all, NULL);
		put_id(out, "endpoint", endpoint->id);
		for (size_t i = 0; i < NR_LISTS; i++)
			lists[i] = json_put_array(out, list_names[i]);
		for (; next < process->ops.count &&
		       ops[next].context == endpoint->id;
		     next++)
			put_op(json_put_object(
				       lists[list_of_kind[ops[next].kind]],
				       NULL),
			       index, process, &ops[next]);
	}
}

static void put_process(struct json_object *out,
			const struct analysis *analysis, size_t place)
{
	const struct process *process =
		&analysis->index.snapshot->processes.items[place];
	const struct process_info *info = &process->info;

	json_put_string(out, "job", *info->job ? info->job : NULL);
	put_identity(out, process_identity(process));
	json_put_string(out, "command", info->command);
	json_put_string(out, "state", state_name(info->state));
	json_put_bool(out, "deadlocked", analysis->is_deadlocked[place]);
	json_put_bool(out, "complete",
		      !info->error && !(info->flags & PROCESS_PARTIAL));
	put_endpoints(out, &analysis->index, process);
}

static void put_step(struct json_object *out, const struct index *index,
		     struct step step)
{
	put_identity(out, process_identity(step.process));
	json_put_string(out, "state", state_name(step.process->info.state));
	if (step.op)
		put_op(json_put_object(out, "pending"), index, step.process,
		       step.op);
}

static void put_finding(struct json_object *out, const struct index *index,
			const struct finding *finding)
{
	static const char *const kinds[NR_FINDING_KINDS] = {
		[FINDING_DEADLOCK] = "deadlock",
		[FINDING_NEAR_MISS] = "near_miss",
		[FINDING_ABSENT] = "not_reached",
		[FINDING_HOLDUP] = "cause",
		[FINDING_UNREADABLE] = "unreadable",
		[FINDING_NOT_FOUND] = "not_found",
	};
	struct json_object *steps = NULL;

	json_put_string(out, "finding", kinds[finding->kind]);
	if (finding->kind == FINDING_DEADLOCK)
		steps = json_put_array(out, "cycle");
	else
		put_step(out, index,
			 (struct step){ finding->process, finding->op });
	if (finding->kind == FINDING_NEAR_MISS) {
		json_put_string(out, "differs", miss_name(finding->miss));
		put_op(json_put_object(out, "message"), index, finding->process,
		       finding->message);
	}
	if (finding->kind == FINDING_ABSENT) {
		json_put_uint(out, "waiting", finding->nr_waiting);
		json_put_uint(out, "unknown", finding->nr_unknown);
		steps = json_put_array(out, "absent");
	}
	vector_for_each(step, finding->steps)
		put_step(json_put_object(steps, NULL), index, *step);
}

void pending_print_json(const struct analysis *analysis, bool single)
{
	size_t count = analysis->index.snapshot->processes.count;
	struct json_object *root = json_root();
	struct json_object *list = single ? NULL :
					    json_put_array(root, "processes");

	for (size_t i = 0; i < count; i++)
		put_process(single ? root : json_put_object(list, NULL),
			    analysis, i);
	list = json_put_array(root, "findings");
	vector_for_each(finding, analysis->findings)
		put_finding(json_put_object(list, NULL), &analysis->index,
			    finding);
	json_print(root, true);
}
