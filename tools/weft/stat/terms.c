// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The words for processes and operations, in text and in JSON alike. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <weft/coll.h>

#include "terms.h"

struct phrase phrase(const char *fmt, ...)
{
	struct phrase out;
	va_list args;

	va_start(args, fmt);
	vsnprintf(out.text, sizeof(out.text), fmt, args);
	va_end(args);
	return out;
}

const char *state_name(enum process_state state)
{
	static const char *const names[NR_STATES] = {
		[STATE_PROGRESSING] = "progressing",
		[STATE_WAITING] = "waiting",
		[STATE_OUTSIDE] = "outside weft",
		[STATE_STOPPED] = "stopped",
		[STATE_UNREADABLE] = "unreadable",
	};

	return names[state];
}

const char *miss_name(enum miss miss)
{
	static const char *const names[NO_MISS] = {
		[MISS_TAG] = "tag",
		[MISS_COMM] = "communicator",
		[MISS_SOURCE] = "source",
	};

	return names[miss];
}

static const char *collective_name(const struct op *op)
{
	static const char *const names[] = {
		[WEFT_BARRIER] = "barrier",
		[WEFT_BROADCAST] = "broadcast",
		[WEFT_REDUCE] = "reduce",
		[WEFT_ALLREDUCE] = "allreduce",
		[WEFT_GATHER] = "gather",
		[WEFT_ALLGATHER] = "allgather",
		[WEFT_SCATTER] = "scatter",
		[WEFT_REDUCE_SCATTER] = "reduce-scatter",
		[WEFT_ALLTOALL] = "all-to-all",
	};

	/* MPI has no join; its components make one for the first call. */
	if (op->coll == COLL_JOIN)
		return op->comm ? "first collective" : "join";
	if (op->coll == COLL_SPLIT)
		return "split";
	return op->coll < ARRAY_SIZE(names) ? names[op->coll] : "collective";
}

const char *op_name(const struct op *op)
{
	static const char *const names[NR_OP_KINDS] = {
		[OP_RECEIVE] = "receive",
		[OP_UNMATCHED] = "unmatched",
		[OP_SEND] = "send",
		[OP_TRANSFER] = "transfer",
		[OP_PUT] = "put",
		[OP_GET] = "get",
		[OP_ATOMIC] = "atomic",
		[OP_LOCK] = "lock held",
		[OP_LOCK_WAIT] = "lock wait",
		[OP_PROBE] = "probe",
		[OP_FINALIZE] = "finalize",
	};

	return op->kind == OP_COLLECTIVE ? collective_name(op) :
					   names[op->kind];
}

struct phrase comm_name(const struct comm *comm)
{
	if (*comm->name)
		return phrase("%s", comm->name);
	return phrase("communicator %" PRIx64, comm->id);
}

bool op_has_tag(const struct op *op)
{
	return op->kind == OP_RECEIVE || op->kind == OP_UNMATCHED ||
	       op->kind == OP_SEND || op->kind == OP_PROBE ||
	       (op->kind == OP_TRANSFER && op->bytes);
}

bool op_has_peer(const struct op *op)
{
	return op->peer != WEFT_ANY_PEER || op->kind == OP_RECEIVE ||
	       op->kind == OP_PROBE;
}

int64_t op_user_tag(const struct comm *comm, const struct op *op)
{
	uint64_t tag = op->tag & comm->ignore;

	if (comm->flags & WEFT_NOTE_SIGNED_TAGS && tag > comm->ignore >> 1)
		tag |= ~comm->ignore;
	return (int64_t)tag;
}

bool op_takes_any_tag(const struct comm *comm, const struct op *op)
{
	uint64_t bits = comm->ignore >> !!(comm->flags & WEFT_NOTE_SIGNED_TAGS);

	return bits && !(bits & ~op->ignore);
}

struct identity process_identity(const struct process *process)
{
	struct identity identity = { process->endpoints.items->id,
				     process->info.rank,
				     .pid = process->info.pid };

	memcpy(identity.host, process->info.host, sizeof(identity.host));
	return identity;
}

struct identity peer_identity(const struct index *index, const struct op *op)
{
	const struct process *process = index_process(index, op->endpoint);
	const struct identity *said = index_identity(index, op->endpoint);

	if (process && (!said || process->info.pid))
		return process_identity(process);
	return said ? *said :
		      (struct identity){ op->endpoint, .rank = NO_RANK };
}

const char *process_error_text(const struct process_info *info)
{
	if (!info->pid)
		return "is in another PID namespace; run this in its container";
	if (info->error == EPERM || info->error == EACCES)
		return "may not be traced; run this as its user, or as root";
	if (info->error == EPROTO)
		return "cannot be read, as it has another release of libweft";
	return "has ended";
}
