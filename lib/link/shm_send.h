/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Writing a record.  The fast path of weft_send() compiles this in too. */
#ifndef WEFT_LINK_SHM_SEND_H
#define WEFT_LINK_SHM_SEND_H

#include "shm.h"

int weft_shm_doorbell(struct weft_chan *chan);
int weft_shm_make_room(struct weft_shm *shm, uint32_t size);

/* Have a sleep end when the ring's tail moves. */
static inline void weft_shm_await_room(struct weft_shm *shm)
{
	if (list_empty(&shm->full))
		list_append(&weft_shm_link_of(shm->dchan->chan.link)->full,
			    &shm->full);
}

/* See to @size bytes in one piece at the head, or return EAGAIN or an error. */
static inline int weft_shm_reserve(struct weft_shm *shm, uint32_t size)
{
	if (likely(shm->limit - shm->head >= size &&
		   shm->head % WEFT_RING_SIZE + size <= WEFT_RING_SIZE))
		return 0;
	return weft_shm_make_room(shm, size);
}

static inline struct weft_record *weft_shm_record(struct weft_shm *shm,
						  uint32_t pos)
{
	return (void *)&shm->out->records[pos % WEFT_RING_SIZE];
}

/* Move past a record, and clear stale bytes that look like the next stamp. */
static inline void weft_shm_advance(struct weft_shm *shm, uint32_t size)
{
	uint32_t head = shm->head + size;
	struct weft_record *next = weft_shm_record(shm, head);

	shm->head = head;
	if (unlikely(READ_ONCE(next->stamp) == WEFT_STAMP(head)))
		WRITE_ONCE(next->stamp, head);
}

/* Write a record, but for its payload and stamp.  The ring must have room. */
static __always_inline struct weft_record *
weft_shm_header(struct weft_shm *shm, const struct weft_envelope *env,
		uint8_t type, uint16_t len)
{
	struct weft_record *rec = weft_shm_record(shm, shm->head);

	weft_shm_advance(shm, WEFT_RECORD_SIZE(len));
	rec->type = type;
	rec->flags = env->flags;
	rec->len = len;
	rec->tag = env->tag;
	rec->data = env->data;
	return rec;
}

/* The same for a message, which is counted. */
static __always_inline struct weft_record *
weft_shm_begin(struct weft_chan *chan, const struct weft_envelope *env,
	       uint8_t type, uint16_t len)
{
	struct weft_shm *shm = weft_dev_chan_of(chan)->shm;

	weft_device_count_message(weft_chan_device(chan),
				  WEFT_C_LOCAL_MESSAGES_SENT, env->len);
	return weft_shm_header(shm, env, type, len);
}

/* Is it a channel of this link, and known to have room for one line? */
static inline bool weft_shm_has_line(struct weft_chan *chan)
{
	struct weft_shm *shm;

	if (chan->link->ops != &weft_shm_ops)
		return false;
	shm = weft_dev_chan_of(chan)->shm;
	return shm->limit - shm->head >= WEFT_LINE;
}

/* Send up to WEFT_TINY bytes.  weft_shm_doorbell_if_asked() must follow. */
static __always_inline void weft_shm_put_line(struct weft_chan *chan,
					      const struct weft_envelope *env,
					      const void *bytes)
{
	struct weft_shm *shm = weft_dev_chan_of(chan)->shm;
	uint32_t pos = shm->head;
	struct weft_record *rec;

	rec = weft_shm_begin(chan, env, WEFT_RECORD_EAGER, env->len);
	weft_copy(rec + 1, bytes, env->len);
	store_release(rec->stamp, WEFT_STAMP(pos));
}

/* Returns 0, so that it can be a send's last step and need no frame. */
static inline int weft_shm_doorbell_if_asked(struct weft_chan *chan)
{
	compiler_barrier();
	if (likely(!READ_ONCE(weft_dev_chan_of(chan)->shm->out->wake_consumer)))
		return 0;
	return weft_shm_doorbell(chan);
}

#endif /* WEFT_LINK_SHM_SEND_H */
