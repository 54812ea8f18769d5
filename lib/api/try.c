// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The calls that send or receive here and now, with no operation and no
 * completion, or else do nothing.
 */
#include "../core/chan_backlog.h"
#include "../core/match.h"
#include "../dev/progress.h"
#include "../link/shm_send.h"
#include "cq_lock.h"
#include "send.h"

static noinline int try_send_by_link(struct weft_ep *ep, weft_peer_t peer,
				     const void *buf, size_t len, uint64_t tag,
				     uint64_t data)
{
	struct weft_envelope env = { tag, data, len, WEFT_DATA };
	struct iovec iov = { (void *)buf, len };
	struct weft_chan *chan;
	int err;

	if (!weft_iov_fits(&iov, WEFT_EAGER_MAX) || weft_cq_enter(ep->cq))
		return -EAGAIN;
	err = weft_chan_to(ep, peer, &chan) || weft_backlog_of(chan) ||
	      chan->unconfirmed ||
	      chan->link->ops->send(chan, &env, &iov, 1, false);
	weft_send_doorbell(ep, 0, 0);
	weft_cq_leave(ep->cq);
	return err ? -EAGAIN : 0;
}

int weft_try_send(struct weft_ep *ep, weft_peer_t peer, const void *buf,
		  size_t len, uint64_t tag, uint64_t data)
{
	struct weft_envelope env = { tag, data, len, WEFT_DATA };
	struct weft_chan *chan;

	if (unlikely(ep->cq->mode != WEFT_CQ_PLAIN ||
		     !weft_iov_fits(&(struct iovec){ (void *)buf, len },
				    WEFT_TINY)))
		return try_send_by_link(ep, peer, buf, len, tag, data);
	chan = weft_send_fast_chan(ep, peer);
	if (unlikely(!chan))
		return try_send_by_link(ep, peer, buf, len, tag, data);
	weft_shm_put_line(chan, &env, buf);
	return weft_shm_doorbell_if_asked(chan);
}

/*
 * The peer's ring, if its next record is the oldest message that a new receive
 * could match, no other receive could take it, and nothing else needs progress.
 */
static __always_inline struct weft_shm *try_recv_ring(struct weft_ep *ep,
						      weft_peer_t peer)
{
	struct weft_rx *rx = ep->rx;
	struct weft_chan *chan;
	struct weft_shm *shm;

	if (unlikely(ep->cq->mode != WEFT_CQ_PLAIN || ep->cq->doorbell_due ||
		     rx->unexpected.count || !list_empty(&rx->posted.queue) ||
		     !list_empty(&rx->blocked) ||
		     weft_device_of(rx)->ahead.kernel_may_match))
		return NULL;
	chan = weft_peer_chans(rx, peer);
	if (unlikely(!chan || chan->link->ops != &weft_shm_ops || chan->next ||
		     chan->error || chan->stuck))
		return NULL;
	shm = weft_dev_chan_of(chan)->shm;
	return list_empty(&shm->polled) || shm->uses_inbox ? NULL : shm;
}

ssize_t weft_try_recv(struct weft_ep *ep, weft_peer_t peer, void *buf,
		      size_t len, uint64_t tag)
{
	struct weft_shm *shm = try_recv_ring(ep, peer);
	struct weft_device *dev = weft_device_of(ep->rx);
	struct weft_arrival arrival;
	struct weft_reader reader;
	int size;

	if (unlikely(!shm ||
		     !weft_iov_fits(&(struct iovec){ buf, len }, SSIZE_MAX)))
		return -ENOMSG;
	reader = shm->reader;
	size = weft_ring_read(&reader, WEFT_RING_SIZE, &arrival);
	if (!size)
		return -EAGAIN;
	if (unlikely(size < 0 || !arrival.payload || arrival.env.tag != tag ||
		     arrival.env.flags & WEFT_SPACE_MASK ||
		     arrival.env.len > len))
		return -ENOMSG;
	weft_copy(buf, arrival.payload, arrival.env.len);
	weft_shm_consume_record(&reader, dev, &arrival, size);
	shm->reader.pos = reader.pos;
	shm->active = true;
	weft_shm_release_room(shm->dchan);
	weft_device_flush(dev);
	return (ssize_t)arrival.env.len;
}
