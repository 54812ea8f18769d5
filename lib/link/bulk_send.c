// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The shm link's producer of messages and fragments in the bulk area.
 *
 * A message takes the lowest adjacent blocks that are free, so that a pair
 * touches only the pages that it needs at once.  An unexpected one keeps them
 * until it is received, so fragments have blocks of their own.
 */
#include "../core/op_copy.h"
#include "bulk_send.h"
#include "shm_copy.h"
#include "shm_send.h"

#define FIRST_BLOCKS(count) ((1ULL << (count)) - 1)
#define FRAGMENT_SIZE (32U << 10)
/* The last blocks, which hold four fragments. */
#define FRAGMENT_BLOCKS (~FIRST_BLOCKS(WEFT_BULK_BLOCKS - 12))
/* Any channel may use these for messages, and a few all the others too. */
#define NARROW_BLOCKS FIRST_BLOCKS(weft_bulk_blocks(128U << 10))
#define WIDE_CHANNELS 16
/* Up to here, a message may take turns between two places to save a miss. */
#define ALTERNATE_MAX (32U << 10)

/* A chunk costs the consumer two misses, which a shorter one does not repay. */
#define CHUNK_MIN (8U << 10)
#define CHUNK_MAX (16U << 10)
#define CHUNKS 4

_Static_assert(CHUNK_MAX + CHUNK_MAX / 2 <= FRAGMENT_SIZE,
	       "the staging buffer holds a chunk");

/* The first of enough adjacent blocks among @allowed for @len bytes, or -1. */
static int bulk_find_blocks(const struct weft_shm *shm, uint64_t allowed,
			    uint32_t len)
{
	uint64_t starts = ~(shm->taken ^ shm->released) & allowed;
	uint32_t count = weft_bulk_blocks(len), step;

	for (uint32_t run = 1; run < count; run += step) {
		step = min_size(run, count - run);
		starts &= starts >> step;
	}
	return starts ? __builtin_ctzll(starts) : -1;
}

static int bulk_place_message(struct weft_shm *shm, uint32_t len)
{
	struct weft_shm_link *link = weft_shm_link_of(shm->dchan->chan.link);
	uint32_t two = 2 * weft_bulk_blocks(len);
	int block = -1;

	if (len <= ALTERNATE_MAX)
		block = bulk_find_blocks(shm, FIRST_BLOCKS(two), len);
	/* The consumer has written this line, so fetch it during the copy. */
	if (block >= 0) {
		__builtin_prefetch(&shm->out->released);
		return block;
	}
	shm->released = load_acquire(shm->out->released);
	block = bulk_find_blocks(shm, NARROW_BLOCKS, len);
	if (block >= 0 || (!shm->is_wide && link->nr_wide == WIDE_CHANNELS))
		return block;
	link->nr_wide += !shm->is_wide;
	shm->is_wide = true;
	return bulk_find_blocks(shm, ~FRAGMENT_BLOCKS, len);
}

/* With no room, returns -1 and has the link watch the ring's tail. */
static int bulk_place_fragment(struct weft_shm *shm, uint32_t len)
{
	int block = bulk_find_blocks(shm, FRAGMENT_BLOCKS, len);

	if (block >= 0)
		return block;
	/* The consumer frees a fragment first, so read the tail first. */
	weft_shm_has_more_room(shm);
	shm->released = load_acquire(shm->out->released);
	block = bulk_find_blocks(shm, FRAGMENT_BLOCKS, len);
	if (block < 0)
		weft_shm_await_room(shm);
	return block;
}

/*
 * A packer's short stores are up to twice as fast into a buffer that stays in
 * this core's cache, the further copy included; see shm_copy.c.
 */
static ssize_t bulk_stage(struct weft_shm *shm, struct weft_op *op,
			  size_t offset, size_t max, void **bytes)
{
	struct weft_shm_link *link = weft_shm_link_of(shm->dchan->chan.link);

	if (!link->staging)
		link->staging = aligned_alloc(WEFT_LINE, FRAGMENT_SIZE);
	*bytes = link->staging;
	return *bytes ? weft_op_read(op, offset, *bytes, max) : -ENOMEM;
}

/* Add up to @max of @op's bytes, from @offset, to the blocks of @desc. */
static int bulk_fill(struct weft_shm *shm, struct weft_bulk_desc *desc,
		     struct weft_op *op, size_t offset, size_t max)
{
	void *to =
		&shm->out->bulk[desc->block * WEFT_BULK_BLOCK + desc->filled];
	void *from = NULL;
	ssize_t got = (ssize_t)max;

	if (op->flags & WEFT_OP_PACKED)
		got = bulk_stage(shm, op, offset, max, &from);
	else if (op->iov_count == 1)
		from = (char *)op->iov->iov_base + offset;
	else
		got = weft_op_read(op, offset, to, max);
	if (got < 0)
		return (int)got;
	if (from)
		weft_shm_copy(to, from, got);
	desc->filled += got;
	return 0;
}

/* The ring has room for a line. */
static void bulk_publish(struct weft_shm *shm, uint8_t type,
			 const struct weft_envelope *env,
			 const struct weft_bulk_desc *desc)
{
	uint32_t pos = shm->head;
	struct weft_record *rec = weft_shm_header(shm, env, type,
						  sizeof(*desc));

	memcpy(rec + 1, desc, sizeof(*desc));
	store_release(rec->stamp, WEFT_STAMP(pos));
}

static int bulk_fill_chunk(struct weft_shm *shm, struct weft_bulk_desc *desc,
			   struct weft_op *op)
{
	size_t chunk = min_size(
		max_size(WEFT_LINES(desc->len / CHUNKS), CHUNK_MIN), CHUNK_MAX);
	size_t left = desc->len - desc->filled;

	return bulk_fill(shm, desc, op, desc->filled,
			 left < chunk + chunk / 2 ? left : chunk);
}

/* Publish each chunk, so that the consumer copies it during the next. */
static int bulk_fill_message(struct weft_shm *shm, struct weft_bulk_desc *desc,
			     const struct weft_envelope *env,
			     struct weft_op *op)
{
	static const struct weft_envelope none = { .flags = WEFT_SPACE_STREAM };
	int err = bulk_fill_chunk(shm, desc, op);

	if (err)
		return err;
	shm->taken ^= weft_bulk_mask(desc);
	bulk_publish(shm, WEFT_RECORD_BULK, env, desc);
	while (!err && desc->filled < desc->len) {
		err = bulk_fill_chunk(shm, desc, op);
		desc->failed = !!err;
		/* The ring's last line is kept for the last record. */
		if (err || desc->filled == desc->len ||
		    shm->limit - shm->head > WEFT_LINE)
			bulk_publish(shm, WEFT_RECORD_FILLED, &none, desc);
	}
	weft_device_count_message(weft_chan_device(&shm->dchan->chan),
				  WEFT_C_LOCAL_MESSAGES_SENT, env->len);
	weft_shm_wake(shm->dchan, &shm->out->wake_consumer);
	if (desc->len <= ALTERNATE_MAX)
		shm->released = load_acquire(shm->out->released);
	return err;
}

static int bulk_send_medium(struct weft_shm *shm,
			    const struct weft_envelope *env, struct weft_op *op)
{
	struct weft_bulk_desc desc = { .len = env->len };
	int block;

	if (weft_shm_reserve(shm, WEFT_LINE) ||
	    READ_ONCE(shm->out->headers_only))
		return WEFT_WANT_OFFER;
	if (shm->limit - shm->head < WEFT_RING_SIZE / 8)
		weft_shm_has_more_room(shm);
	if (shm->limit - shm->head < 2 * WEFT_LINE)
		return WEFT_WANT_OFFER;
	block = bulk_place_message(shm, desc.len);
	if (block < 0)
		return WEFT_WANT_OFFER;
	desc.block = block;
	return bulk_fill_message(shm, &desc, env, op);
}

/* Packing cannot be undone, so see to the record's room first. */
static int bulk_send_small(struct weft_shm *shm,
			   const struct weft_envelope *env, struct weft_op *op)
{
	struct iovec iov = { .iov_len = env->len };
	ssize_t got;

	if (weft_shm_reserve(shm, WEFT_RECORD_SIZE(env->len)) ||
	    READ_ONCE(shm->out->headers_only))
		return WEFT_WANT_OFFER;
	got = bulk_stage(shm, op, 0, env->len, &iov.iov_base);
	if (got < 0)
		return (int)got;
	return weft_shm_send(&shm->dchan->chan, env, &iov, 1, true);
}

static int bulk_send(struct weft_chan *chan, const struct weft_envelope *env,
		     struct weft_op *op)
{
	struct weft_shm *shm = weft_dev_chan_of(chan)->shm;

	if (env->len <= WEFT_EAGER_MAX && op->flags & WEFT_OP_PACKED)
		return bulk_send_small(shm, env, op);
	if (env->len > WEFT_EAGER_MAX && env->len <= WEFT_MEDIUM_MAX &&
	    op->flags & WEFT_BUFFERED)
		return bulk_send_medium(shm, env, op);
	return WEFT_WANT_OFFER;
}

static ssize_t bulk_send_fragment(struct weft_chan *chan,
				  const struct weft_envelope *env,
				  struct weft_op *op, size_t offset)
{
	struct weft_shm *shm = weft_dev_chan_of(chan)->shm;
	uint32_t len = min_size(env->len, FRAGMENT_SIZE);
	struct weft_bulk_desc desc = {};
	int err = weft_shm_reserve(shm, WEFT_LINE);

	if (err)
		return err;
	if (len) {
		int block = bulk_place_fragment(shm, len);

		if (block < 0)
			return -EAGAIN;
		desc.block = block;
		err = bulk_fill(shm, &desc, op, offset, len);
		if (err)
			return err;
		desc.len = desc.filled;
		shm->taken ^= weft_bulk_mask(&desc);
	}
	bulk_publish(shm, WEFT_RECORD_BULK, env, &desc);
	weft_device_count(weft_chan_device(chan), WEFT_C_LOCAL_BYTES_SENT,
			  desc.len);
	weft_shm_wake(shm->dchan, &shm->out->wake_consumer);
	return desc.len;
}

const struct weft_bulk_ops weft_shm_bulk_ops = {
	.send = bulk_send,
	.send_fragment = bulk_send_fragment,
};
