// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The shm link's producer: records go straight into the peer's ring. */
#include "../core/chan_backlog.h"
#include "shm_copy.h"
#include "shm_send.h"

static bool shm_tail_is_valid(const struct weft_shm *shm, uint32_t tail)
{
	return shm->head - tail <= WEFT_RING_SIZE;
}

/* An invalid tail counts as room, so that the next send reports the error. */
bool weft_shm_has_more_room(struct weft_shm *shm)
{
	uint32_t tail = load_acquire(shm->out->tail), old = shm->limit;

	if (!shm_tail_is_valid(shm, tail))
		return true;
	shm->limit = tail + WEFT_RING_SIZE;
	return shm->limit != old;
}

noinline int weft_shm_make_room(struct weft_shm *shm, uint32_t size)
{
	uint32_t pos = shm->head, skip = WEFT_RING_SIZE - pos % WEFT_RING_SIZE;
	struct weft_dev_chan *dchan = shm->dchan;

	if (!shm->out) {
		int err = weft_shm_map(dchan, true, &shm->out);

		/* The peer went before the two ends were joined. */
		if (err)
			return err == -ENOENT ? -ECONNRESET : err;
	}
	if (size <= skip)
		skip = 0;
	if (shm->limit - pos < skip + size)
		weft_shm_has_more_room(shm);
	/* A stream may still be waiting, whatever room this send finds. */
	if (!weft_chan_is_streaming(&dchan->chan))
		list_del_init(&shm->full);
	if (shm->limit - pos < skip + size) {
		if (!shm_tail_is_valid(shm, READ_ONCE(shm->out->tail)))
			return -EBADMSG;
		weft_shm_await_room(shm);
		return -EAGAIN;
	}
	if (skip) {
		weft_shm_record(shm, pos)->type = WEFT_RECORD_WRAP;
		weft_shm_advance(shm, skip);
		store_release(weft_shm_record(shm, pos)->stamp,
			      WEFT_STAMP(pos));
	}
	return 0;
}

int weft_shm_send(struct weft_chan *chan, const struct weft_envelope *env,
		  const struct iovec *iov, uint32_t iov_count, bool insist)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);
	struct weft_shm *shm = dchan->shm;
	struct weft_record *rec;
	uint32_t pos;
	int err;

	if (env->len > WEFT_TINY && !insist && shm->out &&
	    unlikely(READ_ONCE(shm->out->headers_only)))
		return WEFT_WANT_OFFER;
	err = weft_shm_reserve(shm, WEFT_RECORD_SIZE(env->len));
	if (unlikely(err))
		return err;
	pos = shm->head;
	rec = weft_shm_begin(chan, env, WEFT_RECORD_EAGER, env->len);
	if (env->len >= WEFT_SHM_COPY_MIN && iov_count == 1)
		weft_shm_copy(rec + 1, iov->iov_base, env->len);
	else
		weft_gather(rec + 1, iov, iov_count);
	store_release(rec->stamp, WEFT_STAMP(pos));
	weft_shm_wake(dchan, &shm->out->wake_consumer);
	return 0;
}

/* The kernel stamps the record, once it has set the transfer up. */
int weft_shm_offer(struct weft_chan *chan, const struct weft_envelope *env,
		   struct weft_op *op)
{
	struct weft_rts rts = { .len = env->len, .handle = op->id };
	struct weft_shm *shm = weft_dev_chan_of(chan)->shm;
	int err = weft_shm_reserve(shm, WEFT_LINE);
	uint32_t pos = shm->head;

	if (err)
		return err;
	memcpy(weft_shm_begin(chan, env, WEFT_RECORD_RTS, sizeof(rts)) + 1,
	       &rts, sizeof(rts));
	weft_device_submit_rts(chan, env, op, pos, 0);
	return 0;
}

noinline int weft_shm_doorbell(struct weft_chan *chan)
{
	struct weft_dev_chan *dchan = weft_dev_chan_of(chan);

	weft_shm_wake(dchan, &dchan->shm->out->wake_consumer);
	weft_device_flush(weft_chan_device(chan));
	return 0;
}
