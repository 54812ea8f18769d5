// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The address table. */
#include <endian.h>
#include <stdlib.h>

#include "peer.h"

#define NONE WEFT_ANY_PEER

_Static_assert(sizeof(struct weft_addr) == sizeof(struct weft_address),
	       "the public address is the kernel's");

uint64_t weft_addr_id(const struct weft_addr *addr)
{
	struct weft_address address;

	memcpy(&address, addr, sizeof(address));
	return le64toh(address.id);
}

/* Ids are random, so their low bits are a hash. */
static weft_peer_t *bucket_of(struct weft_peers *peers, uint64_t id)
{
	return &peers->buckets[id & (peers->room - 1)];
}

static uint64_t id_of(const struct weft_peers *peers, weft_peer_t peer)
{
	return le64toh(peers->entries[peer].addr.id);
}

static void peer_hash_add(struct weft_peers *peers, weft_peer_t peer)
{
	weft_peer_t *bucket = bucket_of(peers, id_of(peers, peer));

	peers->entries[peer].next = *bucket;
	*bucket = peer;
}

/* Only a table with no free entry grows. */
static int peer_table_grow(struct weft_peers *peers)
{
	uint32_t room = peers->room ? peers->room * 2 : 16, i;
	struct weft_peer *entries;
	weft_peer_t *buckets;

	if (room > WEFT_PEERS_MAX)
		return -ENOSPC;
	entries = reallocarray(peers->entries, room, sizeof(*entries));
	if (!entries)
		return -ENOMEM;
	peers->entries = entries;
	buckets = reallocarray(peers->buckets, room, sizeof(*buckets));
	if (!buckets)
		return -ENOMEM;
	peers->buckets = memset(buckets, 0xff, room * sizeof(*buckets));
	peers->room = room;
	for (i = 0; i < peers->count; i++)
		peer_hash_add(peers, i);
	return 0;
}

/* Find the number for an endpoint's id, or give it one as an unknown peer. */
int weft_peer_intern(struct weft_peers *peers, uint64_t id, weft_peer_t *peer)
{
	weft_peer_t at = peers->room ? *bucket_of(peers, id) : NONE;

	while (at != NONE && id_of(peers, at) != id)
		at = peers->entries[at].next;
	if (at != NONE) {
		*peer = at;
		return 0;
	}

	if (peers->free != NONE) {
		at = peers->free;
		peers->free = peers->entries[at].next;
	} else {
		int err = peers->count == peers->room ? peer_table_grow(peers) :
							0;

		if (err)
			return err;
		at = peers->count++;
	}
	peers->entries[at] = (struct weft_peer){ .addr.id = htole64(id),
						 .state = WEFT_PEER_UNKNOWN };
	peer_hash_add(peers, at);
	*peer = at;
	return 0;
}

void weft_peer_forget(struct weft_peers *peers, weft_peer_t peer)
{
	weft_peer_t *link = bucket_of(peers, id_of(peers, peer));

	while (*link != peer)
		link = &peers->entries[*link].next;
	*link = peers->entries[peer].next;
	peers->entries[peer] = (struct weft_peer){ .next = peers->free };
	peers->free = peer;
}

/* weft_peer_add(), with the queue locked. */
int weft_peer_insert(struct weft_peers *peers, const struct weft_addr *addr,
		     weft_peer_t *peer)
{
	struct weft_peer *entry;
	int err;

	if (!addr || addr->bytes[0] != WEFT_ADDRESS_VERSION ||
	    !weft_addr_id(addr))
		return -EINVAL;
	err = weft_peer_intern(peers, weft_addr_id(addr), peer);
	if (err)
		return err;
	entry = &peers->entries[*peer];
	memcpy(&entry->addr, addr, sizeof(entry->addr));
	entry->state = WEFT_PEER_ADDED;
	entry->error = 0;
	entry->events &= WEFT_PEER_CAME_DUE;
	return 0;
}
