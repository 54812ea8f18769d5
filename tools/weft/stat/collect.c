// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Taking a snapshot of this node's processes, which go on undisturbed. */
#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "../inspect/context.h"
#include "collect.h"
#include "contexts.h"
#include "procfs.h"
#include "terms.h"

/* For each process: enough for a million receives and as many messages. */
#define READ_BUDGET (1UL << 30)

struct process_memory {
	struct memory memory;
	pid_t pid;
};

static int process_memory_read(struct memory *memory, void *to,
			       const void *from, size_t len)
{
	ssize_t got = process_vm_readv(((struct process_memory *)memory)->pid,
				       &(struct iovec){ to, len }, 1,
				       &(struct iovec){ (void *)from, len }, 1,
				       0);

	return got == len ? 0 : got < 0 ? errno : EFAULT;
}

static struct process process_read(struct snapshot *snapshot, pid_t pid)
{
	struct process_memory from = { { process_memory_read, READ_BUDGET },
				       pid };
	struct process process = { .info = { .pid = pid, .rank = NO_RANK } };
	struct process_info *info = &process.info;
	struct mappings mappings;

	procfs_describe(info);
	info->error = procfs_find_mappings(pid, &mappings);
	vector_for_each(mapping, mappings)
		context_read(&from.memory, *mapping, &process, snapshot);
	free(mappings.items);
	return process;
}

void collect_process(struct snapshot *snapshot, pid_t pid)
{
	struct process process = process_read(snapshot, pid);
	struct contexts contexts;

	if (process.info.error == ENOENT)
		die("there is no process %d", pid);
	if (process.info.error)
		die("process %d %s", pid, process_error_text(&process.info));
	if (!process.endpoints.count)
		die("process %d has no endpoint open", pid);
	*vector_add(snapshot->processes) = process;

	/* The module knows the processes of local peers. */
	contexts_list(&contexts);
	vector_for_each(context, contexts) {
		struct identity *identity = vector_add(snapshot->identities);

		*identity = (struct identity){ context->endpoint, NO_RANK,
					       .pid = context->pid };
		memcpy(identity->host, process.info.host, NAME_SIZE);
	}
	free(contexts.items);
}

static int context_compare(const void *left, const void *right)
{
	const struct weft_context_info *a = left, *b = right;

	return ORDER(a->pid, b->pid) ?: ORDER(a->serial, b->serial);
}

static bool endpoint_is_among(uint64_t id, const struct weft_addr *addresses,
			      size_t count)
{
	struct weft_address address;

	for (size_t i = 0; i < count; i++) {
		memcpy(&address, &addresses[i], sizeof(address));
		if (address.id == id)
			return true;
	}
	return false;
}

void collect_node(struct snapshot *snapshot, const struct weft_addr *skipped,
		  size_t nr_skipped)
{
	struct contexts contexts;
	uint32_t last = 0;

	contexts_list(&contexts);
	vector_sort(contexts, context_compare);
	vector_for_each(context, contexts) {
		struct process process;

		if ((context->pid && context->pid == last) ||
		    endpoint_is_among(context->endpoint, skipped, nr_skipped))
			continue;
		last = context->pid;
		process = process_read(snapshot, context->pid);
		if (!process.endpoints.count) {
			*vector_add(process.endpoints) = (struct endpoint){
				context->endpoint, context->endpoint
			};
			memcpy(process.info.command, context->command,
			       sizeof(process.info.command));
			process.info.error = process.info.error ?: ESRCH;
		}
		*vector_add(snapshot->processes) = process;
	}
	free(contexts.items);
}
