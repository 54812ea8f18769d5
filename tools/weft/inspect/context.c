// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reading a receive context.  Its process may be running, so a walk that meets
 * a change starts again.
 */
#include "groups.h"
#include "notes.h"
#include "queues.h"

#define ATTEMPTS 20

static bool endpoint_read(struct walk *walk, const void *at, const void *copy)
{
	struct weft_address address;

	memcpy(&address, &((const struct weft_ep *)copy)->addr,
	       sizeof(address));
	if (!walk->context) {
		walk->context = address.id;
		walk->node = address.node;
	}
	*vector_add(walk->process->endpoints) =
		(struct endpoint){ address.id, walk->context };
	return true;
}

static bool context_read_endpoints(struct walk *walk)
{
	return WALK_LIST(walk, REMOTE(walk->at, struct weft_rx, eps),
			 struct weft_ep, endpoint_read) &&
	       walk->context;
}

static bool context_read_peers(struct walk *walk)
{
	const struct weft_peers *peers = &walk->dev.rx.peers;

	walk->peers = walk_read_array(walk, peers->entries, peers->count,
				      sizeof(*walk->peers));
	if (walk->peers)
		walk->is_identified = zalloc(peers->count, sizeof(bool));
	return walk->peers;
}

/* The counters come last: if they have not moved, the lists were current. */
static void context_read_activity(struct walk *walk)
{
	static const enum weft_counter_id progress[] = {
		WEFT_C_LOCAL_MESSAGES_SENT, WEFT_C_LOCAL_MESSAGES_RECEIVED,
		WEFT_C_RDMA_MESSAGES_SENT,  WEFT_C_RDMA_MESSAGES_RECEIVED,
		WEFT_C_COLL_OPERATIONS,
	};
	struct process_info *info = &walk->process->info;
	const void *groups = walk->dev.rx.coll_hook;
	uint64_t counters[WEFT_NR_USER_COUNTERS], inquiries = 0;
	struct weft_cq cq;

	if (!WALK_READ(walk, &cq, walk->dev.rx.cq) ||
	    !WALK_READ(walk, &counters, walk->dev.rx.counters) ||
	    (groups &&
	     !WALK_READ(walk, &inquiries,
			REMOTE(groups, struct weft_groups, nr_inquiries)))) {
		info->flags |= PROCESS_PARTIAL;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(progress); i++)
		info->messages += counters[progress[i]];
	/* A collective that is stuck keeps asking after its members. */
	info->messages -= inquiries;
	info->accesses += counters[WEFT_C_RMA_OPERATIONS];
	info->idle_turns += cq.idle_turns;
	if (cq.sleepers)
		info->flags |= PROCESS_BLOCKED;
	if (walk_flag(&cq.thread_safe))
		info->flags |= PROCESS_THREADED;
}

static bool context_try_read(struct walk *walk)
{
	bool whole = WALK_READ(walk, &walk->dev, walk->at) &&
		     context_read_endpoints(walk) && context_read_peers(walk) &&
		     notes_read(walk) && groups_read(walk) && queues_read(walk);

	free(walk->peers);
	free(walk->is_identified);
	free(walk->tag_ranges.items);
	free(walk->group_comms.items);
	return whole;
}

void context_read(struct memory *memory, uintptr_t mapping,
		  struct process *process, struct snapshot *snapshot)
{
	const struct weft_shared *shared = (void *)mapping;
	struct walk start = { memory, process, .snapshot = snapshot }, walk;
	const struct process old = *process;

	if (!WALK_READ(&start, &start.at,
		       REMOTE(shared, struct weft_shared, owner)) ||
	    !WALK_READ(&start, &start.dev, start.at) ||
	    start.dev.shared != shared) {
		process->info.error = start.error == EPERM ? EPERM : EPROTO;
		return;
	}
	for (int attempt = 1;; attempt++) {
		walk = start;
		if (context_try_read(&walk))
			break;
		process->comms.count = old.comms.count;
		process->memberships.count = old.memberships.count;
		process->ops.count = old.ops.count;
		if (attempt == ATTEMPTS || !memory->budget) {
			process->info.flags |= PROCESS_PARTIAL;
			break;
		}
		process->endpoints.count = old.endpoints.count;
	}
	context_read_activity(&start);
}
