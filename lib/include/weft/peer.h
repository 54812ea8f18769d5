/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The interface between the owner and its peer providers, here called links.
 *
 * The owner holds the completion queue, the receive context and the address
 * table.  A link moves bytes: it hands each arrival to the owner to match, is
 * told to start those whose data is still with the sender, and completes
 * operations through the owner.  weft's own links have this table too, and
 * short cuts into the owner for their smallest messages.
 *
 * The owner calls a link with the queue locked.  A link calls the owner only
 * from its progress(), but for weft_owner_adopt() in connect() and
 * weft_owner_complete() in start().
 */
#ifndef WEFT_PEER_H
#define WEFT_PEER_H

#include <stdbool.h>
#include <weft.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct weft_link;
struct weft_op;
struct weft_rx;
struct weft_chan_backlog;

/**
 * struct weft_envelope - what a link carries beside a message's bytes
 * @tag: to match
 * @data: immediate data
 * @len: of the message
 * @flags: four bits, passed on as they are
 */
struct weft_envelope {
	uint64_t tag;
	uint64_t data;
	uint64_t len;
	uint32_t flags;
};

/**
 * struct weft_arrival - a message that has reached this side
 * @env: as it was sent
 * @payload: its bytes, or NULL for an offer, the RTS of a rendezvous
 * @handle: of an offer, for start()
 * @may_hold: the link can leave it where it is, without stalling other senders
 */
struct weft_arrival {
	struct weft_envelope env;
	const void *payload;
	uint32_t handle;
	bool may_hold;
};

/* How much of the receiver's memory a sender has filled. */
enum weft_pressure {
	WEFT_PRESSURE_NONE,
	/* Have it send offers in place of data. */
	WEFT_PRESSURE_HEADERS,
	/* Stop it. */
	WEFT_PRESSURE_HOLD,
};

/**
 * struct weft_chan - a link's path between one endpoint and one peer
 * @link: its link
 * @ep: this side
 * @next: the owner's
 * @strain: the owner's
 * @peer: the other side
 * @held: the owner's
 * @error: the owner's
 * @pressure: the owner's
 * @may_send: the owner's
 * @stuck: the owner's
 * @heard: the owner's
 * @unconfirmed: set by connect() if the peer has yet to accept the channel;
 *	sends then complete only at weft_owner_confirm()
 * @caps: the owner's
 *
 * The link allocates it; weft_owner_adopt() fills it in.
 */
struct weft_chan {
	struct weft_link *link;
	struct weft_ep *ep;
	struct weft_chan *next;
	struct weft_chan_backlog *strain;
	weft_peer_t peer;
	uint32_t held;
	int16_t error;
	uint8_t pressure;
	bool may_send;
	bool stuck;
	bool heard;
	bool unconfirmed;
	uint8_t caps;
};

/* From send(): the receiver wants an offer instead. */
#define WEFT_WANT_OFFER 1

/**
 * struct weft_link_ops - a link
 * @connect: gives an adopted channel from @ep to @addr, an existing one if it
 *	has one; ENXIO leaves the address to the next link
 * @send: copies up to WEFT_INJECT_MAX bytes on their way; EAGAIN if there is no
 *	room; or, unless @insist, WEFT_WANT_OFFER
 * @offer: sends the envelope alone, or gives EAGAIN.  Completes @op once the
 *	peer has started it and taken the bytes
 * @start: fills @op's buffer from an offer and completes it.  A length of 0
 *	discards the message
 * @throttle: optional; passes a change of pressure to the sender
 * @shut: ends the channel; weft_owner_gone() follows from a later progress()
 * @progress: hands over arrivals and completions; never waits
 * @arm: sees that its descriptor turns readable when progress() has work.
 *	Returns the most milliseconds to sleep, or 0 if there is work now
 * @close: frees the link, whose channels have all gone
 */
struct weft_link_ops {
	int (*connect)(struct weft_link *link, struct weft_ep *ep,
		       const struct weft_addr *addr, struct weft_chan **chan);
	int (*send)(struct weft_chan *chan, const struct weft_envelope *env,
		    const struct iovec *iov, uint32_t iov_count, bool insist);
	int (*offer)(struct weft_chan *chan, const struct weft_envelope *env,
		     struct weft_op *op);
	void (*start)(struct weft_chan *chan, uint32_t handle,
		      struct weft_op *op);
	void (*throttle)(struct weft_chan *chan, enum weft_pressure pressure);
	void (*shut)(struct weft_chan *chan);
	void (*progress)(struct weft_link *link);
	int (*arm)(struct weft_link *link);
	void (*close)(struct weft_link *link);
};

/**
 * struct weft_link - a link's place in one receive context
 * @ops: set by the link
 * @rx: the owner's
 * @next: the owner's
 * @fd: the owner's
 */
struct weft_link {
	const struct weft_link_ops *ops;
	struct weft_rx *rx;
	struct weft_link *next;
	int fd;
};

/**
 * weft_link_attach() - add a link, ahead of those that are there
 * @ep: any endpoint of the receive context, which keeps the link until it ends
 * @link: the link
 * @fd: a descriptor for weft_wait() to sleep on as well, or -1
 *
 * Return: 0 or a negative errno.
 */
int weft_link_attach(struct weft_ep *ep, struct weft_link *link, int fd);

/**
 * weft_addr_id() - the public part of an address, which names a sender
 * @addr: the address
 *
 * Return: the id.
 */
uint64_t weft_addr_id(const struct weft_addr *addr);

/**
 * weft_owner_adopt() - tell the owner of a new channel
 * @link: its link
 * @chan: the channel
 * @ep: this side
 * @peer_id: weft_addr_id() of the other
 *
 * Return: 0, ENOMEM, or ENOSPC past WEFT_PEERS_MAX.
 */
int weft_owner_adopt(struct weft_link *link, struct weft_chan *chan,
		     struct weft_ep *ep, uint64_t peer_id);

/**
 * weft_owner_confirm() - the peer has accepted a channel
 * @chan: the channel
 */
void weft_owner_confirm(struct weft_chan *chan);

/**
 * weft_owner_arrive() - match a message, or queue it until something does
 * @chan: where it came from
 * @arrival: the message
 *
 * Return: 0; or EAGAIN if it was not taken, and must be the channel's next.
 */
int weft_owner_arrive(struct weft_chan *chan,
		      const struct weft_arrival *arrival);

/**
 * weft_op_buffer() - the buffer of an offered send or a started receive
 * @op: the operation
 * @iov: gets the segments, which last until it completes
 * @iov_count: gets their number
 *
 * Return: the bytes to move, which may not fill the segments.
 */
size_t weft_op_buffer(const struct weft_op *op, const struct iovec **iov,
		      uint32_t *iov_count);

/**
 * weft_owner_complete() - end an offered send or a started receive
 * @op: the operation
 * @status: 0 or a negative errno
 */
void weft_owner_complete(struct weft_op *op, int status);

/**
 * weft_owner_gone() - a channel has ended, and its last message has arrived
 * @chan: the channel, which the link may then free
 * @error: why; ECANCELED after shut()
 *
 * The link still completes the operations that it holds.
 */
void weft_owner_gone(struct weft_chan *chan, int error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif /* WEFT_PEER_H */
