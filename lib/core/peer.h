/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The address table. */
#ifndef WEFT_CORE_PEER_H
#define WEFT_CORE_PEER_H

#include "op.h"

enum weft_peer_state {
	WEFT_PEER_FREE,
	/* The peer connected to this side, which has no address for it. */
	WEFT_PEER_UNKNOWN,
	/*
	 * An unknown peer whose number the program may have seen, so it stays.
	 */
	WEFT_PEER_HEARD,
	WEFT_PEER_ADDED,
};

/* In a peer's events: those that wait for a free operation. */
#define WEFT_PEER_CAME_DUE (1U << 0)
#define WEFT_PEER_GONE_DUE (1U << 1)
/* And that it has been found gone, since it last connected or was added. */
#define WEFT_PEER_IS_GONE (1U << 2)
/* It has introduced itself, and the program has not seen its number. */
#define WEFT_PEER_UNSEEN (1U << 3)

/**
 * struct weft_peer - an entry of the address table
 * @addr: of a peer that was not added, only the id
 * @chans: its channels, one for each endpoint that uses it
 * @next: in its hash chain, or the free list
 * @error: why its last channel ended, until it has another or is added again
 * @state: enum weft_peer_state
 * @events: WEFT_PEER_CAME_DUE and the following
 */
struct weft_peer {
	struct weft_address addr;
	struct weft_chan *chans;
	weft_peer_t next;
	int16_t error;
	uint8_t state;
	uint8_t events;
};

/**
 * struct weft_peers - the address table
 * @entries: by number; they move when the table grows
 * @buckets: by id; as many as there is room for entries
 * @count: entries ever used
 * @room: a power of two, or 0
 * @free: the first free entry
 */
struct weft_peers {
	struct weft_peer *entries;
	weft_peer_t *buckets;
	uint32_t count;
	uint32_t room;
	weft_peer_t free;
};

int weft_peer_intern(struct weft_peers *peers, uint64_t id, weft_peer_t *peer);
int weft_peer_insert(struct weft_peers *peers, const struct weft_addr *addr,
		     weft_peer_t *peer);
void weft_peer_forget(struct weft_peers *peers, weft_peer_t peer);

/* The program may see the peer's number, so the entry outlasts its channels. */
static inline void weft_peer_keep(struct weft_peer *entry)
{
	if (entry->state == WEFT_PEER_UNKNOWN)
		entry->state = WEFT_PEER_HEARD;
	entry->events &= ~WEFT_PEER_UNSEEN;
}

#endif /* WEFT_CORE_PEER_H */
