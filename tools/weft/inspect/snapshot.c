// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Ordering, comparing and moving snapshots. */
#include <string.h>

#include "snapshot.h"

/* It starts the bytes, after whatever a remote shell's profile has printed. */
#define MAGIC "weft records " WEFT_VERSION "\n"

/*
 * A process that only polls yields every few hundred polls, in well under this.
 * One that takes longer computes between its polls.
 */
#define IDLE_TURN_MAX_NS 25000000

void process_free(struct process *process)
{
	free(process->endpoints.items);
	free(process->comms.items);
	free(process->memberships.items);
	free(process->ops.items);
}

void snapshot_free(struct snapshot *snapshot)
{
	vector_for_each(process, snapshot->processes)
		process_free(process);
	free(snapshot->processes.items);
	free(snapshot->members.items);
	free(snapshot->identities.items);
	free(snapshot->listed_groups.items);
	*snapshot = (struct snapshot){};
}

bool process_has_op(const struct process *process, enum op_kind kind)
{
	vector_for_each(op, process->ops)
		if (op->kind == kind)
			return true;
	return false;
}

static void name_clean(char *name, size_t size)
{
	name[size - 1] = '\0';
	make_printable(name);
}

#define CLEAN(name) name_clean(name, sizeof(name))

static int process_compare(const void *left, const void *right)
{
	const struct process *a = left, *b = right;
	const struct process_info *x = &a->info, *y = &b->info;
	int order = strcmp(x->job, y->job) ?: ORDER(x->rank, y->rank);

	order = order ?: strcmp(x->host, y->host) ?: ORDER(x->pid, y->pid);
	return order ?: ORDER(a->endpoints.items->id, b->endpoints.items->id);
}

static int member_compare(const void *left, const void *right)
{
	const struct member *a = left, *b = right;

	return ORDER(a->group, b->group) ?: ORDER(a->endpoint, b->endpoint);
}

/* Of those of one endpoint, the one that knows most comes first. */
static int identity_compare(const void *left, const void *right)
{
	const struct identity *a = left, *b = right;
	int order = ORDER(a->endpoint, b->endpoint) ?: ORDER(b->pid, a->pid);

	return order ?: ORDER(a->rank, b->rank) ?: strcmp(b->host, a->host);
}

static void processes_normalize(struct snapshot *snapshot)
{
	struct process *all = snapshot->processes.items;
	size_t kept = 0;

	vector_for_each(process, snapshot->processes) {
		CLEAN(process->info.command);
		CLEAN(process->info.host);
		CLEAN(process->info.job);
		vector_for_each(comm, process->comms)
			CLEAN(comm->name);
	}
	vector_sort(snapshot->processes, process_compare);
	vector_for_each(process, snapshot->processes) {
		if (kept && !process_compare(&all[kept - 1], process))
			process_free(process);
		else
			all[kept++] = *process;
	}
	snapshot->processes.count = kept;
}

static void members_normalize(struct snapshot *snapshot)
{
	struct member *all = snapshot->members.items;
	size_t kept = 0;

	vector_sort(snapshot->members, member_compare);
	vector_for_each(member, snapshot->members)
		if (!kept || member_compare(&all[kept - 1], member))
			all[kept++] = *member;
	snapshot->members.count = kept;
}

static void identities_normalize(struct snapshot *snapshot)
{
	struct identity *all = snapshot->identities.items;
	size_t kept = 0;

	vector_for_each(identity, snapshot->identities)
		CLEAN(identity->host);
	vector_sort(snapshot->identities, identity_compare);
	vector_for_each(identity, snapshot->identities) {
		if (!kept || all[kept - 1].endpoint != identity->endpoint)
			all[kept++] = *identity;
		else if (all[kept - 1].rank == NO_RANK)
			all[kept - 1].rank = identity->rank;
	}
	snapshot->identities.count = kept;
}

void snapshot_normalize(struct snapshot *snapshot)
{
	processes_normalize(snapshot);
	members_normalize(snapshot);
	identities_normalize(snapshot);
}

/* @old is NULL for a process that is new. */
static enum process_state process_judge(const struct process *old,
					const struct process *process)
{
	const struct process_info *info = &process->info;
	uint32_t turns;

	if (info->flags & PROCESS_STOPPED)
		return STATE_STOPPED;
	if (info->error)
		return STATE_UNREADABLE;
	if (!old || old->info.messages != info->messages)
		return STATE_PROGRESSING;
	/* A wait for a remote lock polls it with atomics. */
	if (old->info.accesses != info->accesses &&
	    !(process_has_op(old, OP_LOCK_WAIT) &&
	      process_has_op(process, OP_LOCK_WAIT)))
		return STATE_PROGRESSING;
	turns = info->idle_turns - old->info.idle_turns;
	if (info->flags & PROCESS_BLOCKED ||
	    (info->cpu_ns - old->info.cpu_ns) / IDLE_TURN_MAX_NS < turns)
		return STATE_WAITING;
	return STATE_OUTSIDE;
}

/* Both have been normalized, and so are in one order. */
void snapshot_compare(const struct snapshot *before, struct snapshot *after)
{
	vector_for_each(process, after->processes) {
		const struct process *old = NULL;

		if (before->processes.count)
			old = bsearch(process, before->processes.items,
				      before->processes.count, sizeof(*old),
				      process_compare);
		process->info.state = process_judge(old, process);
	}
}

static void items_encode(FILE *out, const void *items, uint64_t count,
			 size_t size)
{
	fwrite(&count, sizeof(count), 1, out);
	if (count)
		fwrite(items, size, count, out);
}

#define ENCODE(out, v) \
	items_encode(out, (v).items, (v).count, sizeof(*(v).items))

void snapshot_encode(const struct snapshot *snapshot, FILE *out)
{
	uint64_t count = snapshot->processes.count;

	fputs(MAGIC, out);
	fwrite(&count, sizeof(count), 1, out);
	vector_for_each(process, snapshot->processes) {
		fwrite(&process->info, sizeof(process->info), 1, out);
		ENCODE(out, process->endpoints);
		ENCODE(out, process->comms);
		ENCODE(out, process->memberships);
		ENCODE(out, process->ops);
	}
	ENCODE(out, snapshot->members);
	ENCODE(out, snapshot->identities);
}

struct decoder {
	const char *at;
	size_t left;
	bool failed;
};

/* Past the end there are zeros. */
static void decoder_take(struct decoder *in, void *to, size_t len)
{
	in->failed |= len > in->left;
	if (in->failed) {
		memset(to, 0, len);
		return;
	}
	memcpy(to, in->at, len);
	in->at += len;
	in->left -= len;
}

/* The number of items that follow, each of at least @size bytes. */
static size_t decoder_count(struct decoder *in, size_t size)
{
	uint64_t count;

	decoder_take(in, &count, sizeof(count));
	in->failed |= count > in->left / size;
	return in->failed ? 0 : count;
}

#define DECODE(in, v)                                                  \
	for (size_t n = decoder_count(in, sizeof(*(v).items)); n; n--) \
	decoder_take(in, vector_add(v), sizeof(*(v).items))

static void process_decode(struct decoder *in, struct process *process)
{
	decoder_take(in, &process->info, sizeof(process->info));
	DECODE(in, process->endpoints);
	DECODE(in, process->comms);
	DECODE(in, process->memberships);
	DECODE(in, process->ops);
	in->failed |= !process->endpoints.count ||
		      process->info.state >= NR_STATES;
	vector_for_each(op, process->ops)
		in->failed |= op->kind >= NR_OP_KINDS ||
			      op->space >= NR_SPACES ||
			      op->comm > process->comms.count;
}

bool snapshot_decode(struct snapshot *snapshot, const void *bytes, size_t len)
{
	const char *start = len ? memmem(bytes, len, MAGIC, strlen(MAGIC)) :
				  NULL;
	struct decoder in = {};

	if (!start)
		return false;
	in.at = start + strlen(MAGIC);
	in.left = len - (in.at - (const char *)bytes);
	for (size_t n = decoder_count(&in, sizeof(struct process_info)); n;
	     n--) {
		struct process process = {};

		process_decode(&in, &process);
		if (in.failed) {
			process_free(&process);
			return false;
		}
		*vector_add(snapshot->processes) = process;
	}
	DECODE(&in, snapshot->members);
	DECODE(&in, snapshot->identities);
	return !in.failed;
}
