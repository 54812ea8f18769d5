// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A client's address crosses in a record of the channel, so the service's
 * library has it before any of the client's messages.
 */
#include <endian.h>

#include "chan_backlog.h"
#include "introduction.h"

static int introduction_send(struct weft_ep *ep, weft_peer_t peer)
{
	struct iovec iov = { &ep->addr, sizeof(ep->addr) };
	struct weft_chan *chan;
	struct weft_op *op;
	int err;

	err = weft_chan_to(ep, peer, &chan);
	err = err ?: weft_op_get(&ep->cq->ops, &op);
	if (err)
		return err;
	op->done = (struct weft_completion){ .len = iov.iov_len,
					     .tag = WEFT_TAG_INTRODUCTION,
					     .peer = peer,
					     .flags = WEFT_SEND };
	/* WEFT_INJECT keeps it eager, even where the service is flooded. */
	op->flags = WEFT_SPACE_STREAM | WEFT_INJECT | WEFT_OP_DISCARD;
	return weft_send_op(chan, op, &iov, 1);
}

/* Add @service as a peer, and send it @ep's address.  The caller flushes. */
int weft_introduce(struct weft_ep *ep, const struct weft_addr *service,
		   weft_peer_t *peer)
{
	struct weft_peers *peers = &ep->rx->peers;
	weft_peer_t number;
	bool is_new;
	int err = weft_peer_intern(peers, weft_addr_id(service), &number);

	if (err)
		return err;
	is_new = peers->entries[number].state == WEFT_PEER_UNKNOWN;
	err = weft_peer_insert(peers, service, &number);
	err = err ?: introduction_send(ep, number);
	if (!err)
		*peer = number;
	else if (is_new && !peers->entries[number].chans)
		weft_peer_forget(peers, number);
	return err;
}

/*
 * A sender may give only an address with its own id, and none in place of one
 * that the program has added.  Returns an error to end the channel with.
 */
int weft_introduction_take(struct weft_chan *chan,
			   const struct weft_arrival *arrival)
{
	struct weft_peers *peers = &chan->link->rx->peers;
	struct weft_peer *entry = &peers->entries[chan->peer];
	bool unseen = entry->state == WEFT_PEER_UNKNOWN;
	struct weft_addr addr;
	weft_peer_t peer;

	if (!arrival->payload || arrival->env.len != sizeof(addr))
		return -EBADMSG;
	/* The peer can still write a ring's record, so check a copy. */
	memcpy(&addr, arrival->payload, sizeof(addr));
	compiler_barrier();
	if (weft_addr_id(&addr) != le64toh(entry->addr.id))
		return -EBADMSG;
	if (entry->state == WEFT_PEER_ADDED)
		return 0;
	if (weft_peer_insert(peers, &addr, &peer))
		return -EBADMSG;
	/* A program cannot remove a peer that it has never heard of. */
	if (unseen)
		entry->events |= WEFT_PEER_UNSEEN;
	return 0;
}
