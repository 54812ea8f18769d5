// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * It sees only <weft/peer.h>, as a plug-in outside the tree does.  Each end
 * reads packets from a pipe; an offer is a packet that points to the bytes.
 */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <weft/peer.h>

#include "check.h"
#include "pipe_link.h"

struct packet {
	enum {
		MESSAGE,
		OFFER,
		TAKEN,
		SHUT
	} type;
	struct weft_envelope env;
	uint32_t handle;
	char *bytes;
};

struct end {
	struct weft_link link;
	struct weft_chan chan;
	struct weft_ep *ep;
	struct end *other;
	int fds[2];
	bool adopted;
	int in_flight;
	struct weft_op *offers[PIPE_DEPTH];
};

int pipe_link_ends;

static struct end *end_of(struct weft_link *link)
{
	return (struct end *)link;
}

static void put(struct end *to, struct packet packet)
{
	if (to)
		CHECK_EQ(write(to->fds[1], &packet, sizeof(packet)),
			 sizeof(packet));
	else
		free(packet.bytes);
}

static int adopt(struct end *end)
{
	uint64_t id = weft_addr_id(weft_address(end->other->ep));
	int err = 0;

	if (!end->adopted)
		err = weft_owner_adopt(&end->link, &end->chan, end->ep, id);
	end->adopted = !err;
	return err;
}

static int pipe_connect(struct weft_link *link, struct weft_ep *ep,
			const struct weft_addr *addr, struct weft_chan **chan)
{
	struct end *end = end_of(link);

	if (!end->other ||
	    weft_addr_id(addr) != weft_addr_id(weft_address(end->other->ep)))
		return -ENXIO;
	*chan = &end->chan;
	return adopt(end);
}

static char *flatten(const struct iovec *iov, size_t len)
{
	char *bytes = malloc(len);

	CHECK(bytes);
	for (size_t at = 0; at < len; at += iov++->iov_len)
		memcpy(bytes + at, iov->iov_base, iov->iov_len);
	return bytes;
}

static int pipe_send(struct weft_chan *chan, const struct weft_envelope *env,
		     const struct iovec *iov, uint32_t iov_count, bool insist)
{
	struct end *end = end_of(chan->link);

	if (end->in_flight == PIPE_DEPTH)
		return -EAGAIN;
	end->in_flight++;
	put(end->other,
	    (struct packet){ MESSAGE, *env, .bytes = flatten(iov, env->len) });
	return 0;
}

static int pipe_offer(struct weft_chan *chan, const struct weft_envelope *env,
		      struct weft_op *op)
{
	struct end *end = end_of(chan->link);

	for (uint32_t i = 0; i < PIPE_DEPTH; i++) {
		if (end->offers[i])
			continue;
		end->offers[i] = op;
		put(end->other, (struct packet){ OFFER, *env, .handle = i });
		return 0;
	}
	return -EAGAIN;
}

static void pipe_start(struct weft_chan *chan, uint32_t handle,
		       struct weft_op *op)
{
	struct end *other = end_of(chan->link)->other;
	const struct iovec *iov;
	uint32_t count;
	size_t len;
	char *bytes;

	if (!other) {
		weft_owner_complete(op, -ECONNRESET);
		return;
	}
	len = weft_op_buffer(other->offers[handle], &iov, &count);
	bytes = flatten(iov, len);
	len = weft_op_buffer(op, &iov, &count);
	for (size_t at = 0; at < len; at += iov++->iov_len)
		memcpy(iov->iov_base, bytes + at,
		       iov->iov_len < len - at ? iov->iov_len : len - at);
	free(bytes);
	weft_owner_complete(op, 0);
	put(other, (struct packet){ TAKEN, .handle = handle });
}

static void pipe_shut(struct weft_chan *chan)
{
	struct end *end = end_of(chan->link);

	put(end, (struct packet){ SHUT, .handle = ECANCELED });
	put(end->other, (struct packet){ SHUT, .handle = ECONNRESET });
	if (end->other)
		end->other->other = NULL;
	end->other = NULL;
}

static void hang_up(struct end *end, int error)
{
	for (int i = 0; i < PIPE_DEPTH; i++)
		if (end->offers[i])
			weft_owner_complete(end->offers[i], error);
	weft_owner_gone(&end->chan, error);
	end->adopted = false;
}

static void pipe_progress(struct weft_link *link)
{
	struct end *end = end_of(link);
	struct packet packet;

	while (read(end->fds[0], &packet, sizeof(packet)) > 0) {
		struct weft_arrival arrival = { packet.env, packet.bytes,
						.handle = packet.handle };

		if (end->other)
			CHECK_EQ(adopt(end), 0);
		if (end->other && packet.type == MESSAGE)
			end->other->in_flight--;
		if (!end->adopted) {
			/* The channel has ended. */
		} else if (packet.type == SHUT) {
			hang_up(end, -(int)packet.handle);
		} else if (packet.type == TAKEN) {
			weft_owner_complete(end->offers[packet.handle], 0);
			end->offers[packet.handle] = NULL;
		} else {
			CHECK_EQ(weft_owner_arrive(&end->chan, &arrival), 0);
		}
		free(packet.bytes);
	}
}

/* The pipe is readable by itself; room is looked for every millisecond. */
static int pipe_arm(struct weft_link *link)
{
	return end_of(link)->in_flight ? 1 : 60000;
}

static void pipe_close(struct weft_link *link)
{
	struct end *end = end_of(link);

	if (end->other)
		end->other->other = NULL;
	close(end->fds[0]);
	close(end->fds[1]);
	free(end);
	pipe_link_ends--;
}

static const struct weft_link_ops pipe_ops = {
	.connect = pipe_connect,
	.send = pipe_send,
	.offer = pipe_offer,
	.start = pipe_start,
	.shut = pipe_shut,
	.progress = pipe_progress,
	.arm = pipe_arm,
	.close = pipe_close,
};

static struct end *attach(struct weft_ep *ep)
{
	struct end *end = calloc(1, sizeof(*end));

	CHECK(end && !pipe2(end->fds, O_NONBLOCK));
	end->link.ops = &pipe_ops;
	end->ep = ep;
	CHECK_EQ(weft_link_attach(ep, &end->link, end->fds[0]), 0);
	pipe_link_ends++;
	return end;
}

void pipe_link_join(struct weft_ep *a, struct weft_ep *b)
{
	struct end *first = attach(a), *second = attach(b);

	first->other = second;
	second->other = first;
}
