// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* weft stat --pending, for people.  Findings come last, to stay in sight. */
#include <inttypes.h>

#include "../table.h"
#include "terms.h"
#include "text.h"

/* Of the operations or findings of one kind, and of a finding's steps. */
#define SHOWN_MAX 8

/* "rank 1 (node1, pid 4711)", or as much of that as is known. */
static struct phrase identity_phrase(struct identity who)
{
	struct phrase place = who.pid ?
				      phrase("%s, pid %u", who.host, who.pid) :
				      phrase("%s", who.host);
	const char *on = *who.host ? " on " : "";

	if (who.rank != NO_RANK && *who.host)
		return phrase("rank %u (%s)", who.rank, place.text);
	if (who.rank != NO_RANK)
		return phrase("rank %u", who.rank);
	if (who.pid)
		return phrase("pid %u%s%s", who.pid, on, who.host);
	return phrase("endpoint %016" PRIx64 "%s%s", who.endpoint, on,
		      who.host);
}

static struct phrase process_phrase(const struct process *process)
{
	return identity_phrase(process_identity(process));
}

/* A program without ranks knows its peers by their numbers. */
static struct phrase peer_phrase(const struct index *index, const struct op *op)
{
	struct identity who = peer_identity(index, op);

	if (op->peer == WEFT_ANY_PEER)
		return phrase("any %s", op->comm ? "rank" : "peer");
	if (who.rank != NO_RANK)
		return identity_phrase(who);
	return phrase("peer %u (%s)", op->peer, identity_phrase(who).text);
}

static struct phrase tag_phrase(const struct process *process,
				const struct op *op)
{
	const struct comm *comm = op_comm(process, op);

	if (op->space == SPACE_UNTAGGED)
		return phrase("none");
	if (comm && op_takes_any_tag(comm, op))
		return phrase("any");
	if (comm)
		return phrase("%" PRId64, op_user_tag(comm, op));
	if (op->ignore)
		return phrase("0x%" PRIx64 " ignoring 0x%" PRIx64, op->tag,
			      op->ignore);
	return phrase("0x%" PRIx64, op->tag);
}

/* "a receive from rank 1 (node1, pid 4711) with tag 42 on MPI_COMM_WORLD" */
static void print_op(const struct index *index, const struct process *process,
		     const struct op *op)
{
	static const char *const openings[NR_OP_KINDS] = {
		[OP_RECEIVE] = "a receive from",
		[OP_UNMATCHED] = "a message from",
		[OP_SEND] = "a send to",
		[OP_PROBE] = "a probe for",
	};
	const struct comm *comm = op_comm(process, op);

	if (openings[op->kind])
		printf("%s %s with %s", openings[op->kind],
		       peer_phrase(index, op).text,
		       comm && op_takes_any_tag(comm, op) ?
			       "any tag" :
			       phrase("tag %s", tag_phrase(process, op).text)
				       .text);
	else if (op->kind == OP_LOCK_WAIT && op_has_peer(op))
		printf("a lock of %s", peer_phrase(index, op).text);
	else if (op->kind == OP_LOCK_WAIT)
		printf("a lock of all ranks");
	else
		printf("%s%s", op->kind == OP_FINALIZE ? "" : "the ",
		       op_name(op));
	if (comm && op->kind != OP_FINALIZE)
		printf(" on %s", comm_name(comm).text);
	else if (op->kind == OP_COLLECTIVE)
		printf(" of group %016" PRIx64, op->endpoint);
}

static void print_processes(const struct analysis *analysis)
{
	const struct snapshot *snapshot = analysis->index.snapshot;
	struct table *table =
		table_new("JOB\t>RANK\tHOST\t>PID\tCOMMAND\tSTATE");

	vector_for_each(process, snapshot->processes) {
		const struct process_info *info = &process->info;
		size_t place = process - snapshot->processes.items;

		table_row(table, "%s\t%s\t%s\t%u\t%s\t%s%s",
			  *info->job ? info->job : "-",
			  info->rank != NO_RANK ?
				  phrase("%u", info->rank).text :
				  "-",
			  info->host, info->pid, info->command,
			  analysis->is_deadlocked[place] ?
				  "deadlocked" :
				  state_name(info->state),
			  info->flags & PROCESS_PARTIAL ?
				  ", not all of it could be read" :
				  "");
	}
	table_print(table);
}

static void add_op_row(struct table *table, const struct index *index,
		       const char *who, const struct process *process,
		       const struct op *op)
{
	const struct comm *comm = op_comm(process, op);
	bool has_bytes = op->kind < OP_COLLECTIVE || op->bytes;

	table_row(table, "%s\t%s\t%s\t%s\t%s\t%s", who, op_name(op),
		  op_has_peer(op) ? peer_phrase(index, op).text : "-",
		  comm ? comm_name(comm).text : "-",
		  op_has_tag(op) ? tag_phrase(process, op).text : "-",
		  has_bytes ? phrase("%" PRIu64, op->bytes).text : "-");
}

static void add_op_rows(struct table *table, const struct index *index,
			const struct process *process, size_t limit)
{
	struct phrase who = process_phrase(process);
	bool waits_for_lock = process_has_op(process, OP_LOCK_WAIT);
	size_t counts[NR_OP_KINDS] = {}, left_out = 0;

	vector_for_each(op, process->ops) {
		if (op_is_auxiliary(op, waits_for_lock))
			continue;
		if (counts[op->kind]++ < limit)
			add_op_row(table, index, who.text, process, op);
		else
			left_out++;
	}
	if (left_out)
		table_row(table, "%s\t%zu more", who.text, left_out);
}

static void print_ops(const struct index *index, size_t limit)
{
	struct table *table =
		table_new("PROCESS\tPENDING\tPEER\tCOMMUNICATOR\t>TAG\t>BYTES");

	vector_for_each(process, index->snapshot->processes)
		add_op_rows(table, index, process, limit);
	table_print(table);
}

static void print_deadlock(const struct index *index,
			   const struct finding *finding)
{
	size_t count = finding->steps.count;
	bool threaded = false;

	vector_for_each(step, finding->steps)
		threaded |= step->process->info.flags & PROCESS_THREADED;
	printf("Deadlock%s:\n",
	       threaded ? ", unless another thread of one of these acts" : "");
	for (size_t i = 0; i < count && i < SHOWN_MAX; i++) {
		const struct step *step = &finding->steps.items[i];
		const struct step *next =
			&finding->steps.items[(i + 1) % count];

		printf("  %s waits for %s\n    in ",
		       process_phrase(step->process).text,
		       process_phrase(next->process).text);
		print_op(index, step->process, step->op);
		putchar('\n');
	}
	if (count > SHOWN_MAX)
		printf("  and %zu more, of which the last waits for the first\n",
		       count - SHOWN_MAX);
}

static void print_near_miss(const struct index *index,
			    const struct finding *finding)
{
	printf("Near miss in %s: only the %s differs between\n  ",
	       process_phrase(finding->process).text, miss_name(finding->miss));
	print_op(index, finding->process, finding->op);
	printf(", and\n  ");
	print_op(index, finding->process, finding->message);
	putchar('\n');
}

static void print_absent(const struct index *index,
			 const struct finding *finding)
{
	size_t count = finding->steps.count;

	printf("Not reached: %zu %s in ", finding->nr_waiting,
	       finding->nr_waiting == 1 ? "waits" : "wait");
	print_op(index, finding->process, finding->op);
	printf(" for\n");
	for (size_t i = 0; i < count && i < SHOWN_MAX; i++) {
		const struct process *late = finding->steps.items[i].process;

		printf("  %s, which is %s\n", process_phrase(late).text,
		       state_name(late->info.state));
	}
	if (count > SHOWN_MAX)
		printf("  and %zu more\n", count - SHOWN_MAX);
	if (finding->nr_unknown)
		printf("  perhaps %zu that this report lacks\n",
		       finding->nr_unknown);
}

static const char *holdup_reason(enum process_state state)
{
	if (state == STATE_STOPPED)
		return "is stopped or frozen";
	if (state == STATE_OUTSIDE)
		return "computes, or blocks outside weft";
	return "waits, but has nothing pending in weft";
}

static void print_finding(const struct index *index,
			  const struct finding *finding)
{
	const struct process *process = finding->process;

	if (finding->kind == FINDING_DEADLOCK)
		print_deadlock(index, finding);
	else if (finding->kind == FINDING_NEAR_MISS)
		print_near_miss(index, finding);
	else if (finding->kind == FINDING_ABSENT)
		print_absent(index, finding);
	else if (finding->kind == FINDING_HOLDUP)
		printf("Cause: %s %s.\n", process_phrase(process).text,
		       holdup_reason(process->info.state));
	else if (finding->kind == FINDING_UNREADABLE)
		printf("Not in this report: %s, which %s.\n",
		       process_phrase(process).text,
		       process_error_text(&process->info));
	else
		printf("Not in this report: %s, for which %s waits.\n",
		       peer_phrase(index, finding->op).text,
		       process_phrase(process).text);
}

static void print_findings(const struct analysis *analysis)
{
	size_t counts[NR_FINDING_KINDS] = {}, left_out = 0;
	bool lacks_some = false;

	vector_for_each(finding, analysis->findings) {
		lacks_some |= finding->kind == FINDING_NOT_FOUND ||
			      finding->nr_unknown;
		if (counts[finding->kind]++ < SHOWN_MAX)
			print_finding(&analysis->index, finding);
		else
			left_out++;
	}
	if (left_out)
		printf("--json has %zu more findings.\n", left_out);
	if (lacks_some)
		puts("To see the whole job, give its hosts to --host, or run this under its launcher.");
	if (!analysis->findings.count)
		puts("No deadlock, near miss or missing rank was found.");
}

void pending_print_text(const struct analysis *analysis, bool whole)
{
	print_processes(analysis);
	putchar('\n');
	print_ops(&analysis->index, whole ? SIZE_MAX : SHOWN_MAX);
	putchar('\n');
	print_findings(analysis);
}
