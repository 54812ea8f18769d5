// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reading the library's queues out of another process, as a debugger would.
 * The process may be running, so a walk that meets a change starts again.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/api/inspect.h"
#include "stat.h"

#define ATTEMPTS 100
/* More than fit the largest cap on unexpected messages */
#define ENTRIES_MAX (1U << 24)

struct walk {
	pid_t pid;
	const struct weft_rx *at;
	struct weft_device dev;
};

typedef bool (*describe_fn)(struct walk *walk, const struct list *at,
			    struct entry *entry);

static bool process_read(pid_t pid, void *to, const void *from, size_t len)
{
	ssize_t got = process_vm_readv(pid, &(struct iovec){ to, len }, 1,
				       &(struct iovec){ (void *)from, len }, 1,
				       0);

	if (got < 0 && errno == EPERM)
		die("reading process %d takes the right to trace it; run this as its user, or as root",
		    pid);
	if (got < 0 && errno == ESRCH)
		die("process %d has ended", pid);
	return got == len;
}

static const char *kind_of(uint32_t flags)
{
	if (flags & WEFT_PRIVATE)
		return "collective";
	return flags & WEFT_UNTAGGED ? "untagged" : "tagged";
}

static bool describe_receive(struct walk *walk, const struct list *at,
			     struct entry *entry)
{
	struct weft_op op;

	if (!process_read(walk->pid, &op, at, sizeof(op)))
		return false;
	*entry = (struct entry){ .kind = kind_of(op.flags),
				 .peer = op.done.peer,
				 .tag = op.done.tag,
				 .ignore = op.ignore,
				 .bytes = op.size };
	return true;
}

static bool describe_message(struct walk *walk, const struct list *at,
			     struct entry *entry)
{
	struct weft_unexpected_msg msg;

	if (!process_read(walk->pid, &msg, at, sizeof(msg)))
		return false;
	*entry = (struct entry){ .kind = kind_of(msg.arrival.env.flags),
				 .peer = msg.peer,
				 .tag = msg.arrival.env.tag,
				 .bytes = msg.arrival.env.len };
	return true;
}

/* Never the secret that follows the id in an address. */
static uint64_t id_at(struct walk *walk, const void *address)
{
	uint64_t id = 0;

	process_read(walk->pid, &id,
		     address + offsetof(struct weft_address, id), sizeof(id));
	return id;
}

static bool read_queue(struct walk *walk, const struct list *head,
		       describe_fn describe, struct queue *queue)
{
	const struct list *at = head, *last;
	struct list node;
	size_t room = 0;

	if (!process_read(walk->pid, &node, head, sizeof(node)))
		return false;
	while (node.next != head) {
		struct entry *entry;

		last = at;
		at = node.next;
		if (queue->count == room) {
			room = 2 * room + 16;
			queue->entries = must_have(reallocarray(
				queue->entries, room, sizeof(*entry)));
		}
		entry = &queue->entries[queue->count++];
		if (!process_read(walk->pid, &node, at, sizeof(node)) ||
		    node.prev != last || queue->count == ENTRIES_MAX ||
		    !describe(walk, at, entry))
			return false;
		if (entry->peer < walk->dev.rx.peers.count)
			entry->endpoint = id_at(
				walk,
				&walk->dev.rx.peers.entries[entry->peer].addr);
	}
	return true;
}

static bool queues_try_read(pid_t pid, const struct weft_shared *shared,
			    struct queues *queues)
{
	struct walk walk = { .pid = pid };
	const struct weft_ep *ep;

	if (!process_read(pid, &walk.at, &shared->owner, sizeof(walk.at)) ||
	    !process_read(pid, &walk.dev, walk.at, sizeof(walk.dev)) ||
	    walk.dev.shared != shared)
		return false;
	ep = container_of(walk.dev.rx.eps.next, struct weft_ep, node);
	queues->endpoint = id_at(&walk, &ep->addr);
	return read_queue(&walk, &walk.at->posted.queue, describe_receive,
			  &queues->posted) &&
	       read_queue(&walk, &walk.at->unexpected.queue, describe_message,
			  &queues->unmatched);
}

void queues_free(struct queues *queues)
{
	free(queues->posted.entries);
	free(queues->unmatched.entries);
	memset(queues, 0, sizeof(*queues));
}

void queues_read(pid_t pid, uintptr_t mapping, struct queues *queues)
{
	*queues = (struct queues){};
	for (int i = 0; i < ATTEMPTS; i++) {
		if (queues_try_read(pid, (void *)mapping, queues))
			return;
		queues_free(queues);
	}
	die("the queues of process %d keep changing, so it is not stuck; or it has another release of libweft",
	    pid);
}
