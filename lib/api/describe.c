// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The calls by which a program describes itself to "weft stat". */
#include <stdio.h>

#include "../core/description.h"
#include "../core/rx.h"
#include "cq_lock.h"

/* Lock the queue, and get the context's description. */
static int description_enter(struct weft_ep *ep, struct weft_description **out)
{
	int err = weft_cq_enter(ep->cq);

	if (err)
		return err;
	*out = ep->rx->description;
	if (*out)
		return 0;
	*out = calloc(1, sizeof(**out));
	if (!*out) {
		weft_cq_leave(ep->cq);
		return -ENOMEM;
	}
	list_init(&(*out)->notes);
	ep->rx->description = *out;
	return 0;
}

int weft_describe_rank(struct weft_ep *ep, const char *job, uint32_t rank,
		       uint32_t size)
{
	struct weft_description *description;
	int err = job && rank < size ? description_enter(ep, &description) :
				       -EINVAL;

	if (err)
		return err;
	snprintf(description->job, sizeof(description->job), "%s", job);
	description->rank = rank;
	description->size = size;
	weft_cq_leave(ep->cq);
	return 0;
}

/* Make an entry for @peer, and for all that the address table has @room for. */
static int description_grow(struct weft_description *description,
			    weft_peer_t peer, uint32_t room)
{
	uint32_t old = description->nr_peers;
	struct weft_peer_description *peers;

	if (peer < old)
		return 0;
	peers = reallocarray(description->peers, room, sizeof(*peers));
	if (!peers)
		return -ENOMEM;
	memset(peers + old, 0, (room - old) * sizeof(*peers));
	description->peers = peers;
	description->nr_peers = room;
	return 0;
}

int weft_describe_peer(struct weft_ep *ep, weft_peer_t peer, uint32_t rank,
		       const char *host, pid_t pid)
{
	struct weft_description *description;
	const struct weft_peer *entry;
	char *copy = NULL;
	int err = description_enter(ep, &description);

	if (err)
		return err;
	entry = weft_peer_at(ep->rx, peer);
	err = entry ? description_grow(description, peer, ep->rx->peers.room) :
		      -EINVAL;
	if (!err && host) {
		copy = strndup(host, WEFT_DESCRIBE_NAME_MAX - 1);
		err = copy ? 0 : -ENOMEM;
	}
	if (!err) {
		free(description->peers[peer].host);
		description->peers[peer] = (struct weft_peer_description){
			entry->addr.id, rank, pid, copy
		};
	}
	weft_cq_leave(ep->cq);
	return err;
}

static struct list *note_node(struct weft_note *note)
{
	return (struct list *)note->link;
}

int weft_note_add(struct weft_ep *ep, struct weft_note *note)
{
	struct weft_description *description;
	int err;

	if (note->kind < WEFT_NOTE_COMM || note->kind > WEFT_NOTE_FINALIZE)
		return -EINVAL;
	err = description_enter(ep, &description);
	if (err)
		return err;
	list_append(&description->notes, note_node(note));
	weft_cq_leave(ep->cq);
	return 0;
}

void weft_note_remove(struct weft_ep *ep, struct weft_note *note)
{
	if (weft_cq_enter(ep->cq))
		return;
	if (note_node(note)->next)
		list_del(note_node(note));
	*note_node(note) = (struct list){};
	weft_cq_leave(ep->cq);
}
