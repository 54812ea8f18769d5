// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The leaders that the aggregator knows, each until it has died. */
#include <stdlib.h>
#include <string.h>

#include "aggregate.h"

/* Nobody sends it, so its receive ends when the peer does. */
#define TAG_WATCH 0

struct guest {
	struct handler watch;
	struct server *server;
	weft_peer_t peer;
	unsigned int users;
};

void guest_put(struct server *server, weft_peer_t peer)
{
	struct guest *guest = server->guests[peer];

	if (--guest->users)
		return;
	weft_peer_remove(server->ep, peer);
	server->guests[peer] = NULL;
	free(guest);
}

static void died(struct handler *handler, const struct weft_completion *done)
{
	struct guest *guest = (struct guest *)handler;

	guest_put(guest->server, guest->peer);
}

int guest_get(struct server *server, const struct weft_addr *addr,
	      weft_peer_t *peer)
{
	int err = weft_peer_add(server->ep, addr, peer);
	struct guest *guest;

	if (err)
		return err;
	if (*peer >= server->nr_guests) {
		size_t room = 2UL * *peer + 1;

		server->guests = must_have(
			reallocarray(server->guests, room, sizeof(void *)));
		while (server->nr_guests < room)
			server->guests[server->nr_guests++] = NULL;
	}
	guest = server->guests[*peer];
	if (!guest) {
		guest = zalloc(1, sizeof(*guest));
		*guest = (struct guest){ { died }, server, *peer, 0 };
		server->guests[*peer] = guest;
		guest->users = !weft_recv(server->ep, *peer, NULL, 0, TAG_WATCH,
					  guest);
	}
	guest->users++;
	return 0;
}
