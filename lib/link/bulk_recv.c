// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The shm link's consumer of messages and fragments in the bulk area.
 *
 * A message there goes to the owner as an offer, whose handle names its first
 * block.  Its bytes stay in place until a receive starts it, and are copied as
 * the producer says that they are there, so the consumer never waits for it.
 */
#include "../core/op_copy.h"
#include "../core/prefetch.h"
#include "../core/stream_recv.h"
#include "../dev/inbox.h"
#include "bulk_recv.h"

/* The kernel's handles are below WEFT_MAX_TRANSFERS, or have the top bit. */
#define BULK_HANDLE (1U << 30)

/**
 * struct weft_bulk_reader - the messages in one ring's bulk area
 * @released: the ring's word of that name, which the producer could change
 * @held: the blocks that messages are in
 * @unstarted: the first blocks of those that no receive has started
 * @failed: and of those that their sender could not fill
 * @lens: of each message, by its first block
 * @filling: the message that is not whole yet, if its length is not 0
 * @op: the receive that has started @filling, or NULL
 * @status: how the copy into @op has gone
 */
struct weft_bulk_reader {
	uint64_t released;
	uint64_t held;
	uint64_t unstarted;
	uint64_t failed;
	uint32_t lens[WEFT_BULK_BLOCKS];
	struct weft_bulk_desc filling;
	struct weft_op *op;
	int status;
};

static const uint8_t *bulk_block(const struct weft_shm *shm, uint32_t block)
{
	return &shm->in->bulk[block * WEFT_BULK_BLOCK];
}

static void bulk_release(struct weft_shm *shm,
			 const struct weft_bulk_desc *desc)
{
	struct weft_bulk_reader *reader = shm->bulk_reader;

	reader->held &= ~weft_bulk_mask(desc);
	reader->released ^= weft_bulk_mask(desc);
	store_release(shm->in->released, reader->released);
}

/* Copy the bytes that are there from @from on, as far as @op has room. */
static int bulk_copy(struct weft_shm *shm, const struct weft_bulk_desc *desc,
		     struct weft_op *op, size_t from)
{
	size_t end = min_size(desc->filled, op->done.len);

	if (from >= end)
		return 0;
	return weft_op_write(op->ep->cq, op, from,
			     bulk_block(shm, desc->block) + from, end - from);
}

void weft_bulk_start(struct weft_chan *chan, uint32_t handle,
		     struct weft_op *op)
{
	struct weft_shm *shm = weft_dev_chan_of(chan)->shm;
	struct weft_bulk_reader *reader = shm->bulk_reader;
	struct weft_bulk_desc desc = { .block = handle - BULK_HANDLE };
	int status;

	if (desc.block >= WEFT_BULK_BLOCKS) {
		weft_device_start(chan, handle, op);
		return;
	}
	/* The peer can put any handle into an RTS. */
	if (!reader || !(reader->unstarted & 1ULL << desc.block)) {
		weft_owner_complete(op, -EBADMSG);
		return;
	}
	reader->unstarted &= ~(1ULL << desc.block);
	if (reader->filling.len && reader->filling.block == desc.block) {
		reader->op = op;
		reader->status = bulk_copy(shm, &reader->filling, op, 0);
		return;
	}
	desc.len = reader->lens[desc.block];
	desc.filled = desc.len;
	status = reader->failed & 1ULL << desc.block ?
			 -EREMOTEIO :
			 bulk_copy(shm, &desc, op, 0);
	bulk_release(shm, &desc);
	weft_owner_complete(op, status);
}

/* The message that was being filled is whole, or with @error never will be. */
static void bulk_end_filling(struct weft_shm *shm, int error)
{
	struct weft_bulk_reader *reader = shm->bulk_reader;
	struct weft_op *op = reader->op;

	if (error)
		reader->failed |= 1ULL << reader->filling.block;
	if (op)
		bulk_release(shm, &reader->filling);
	reader->filling.len = 0;
	reader->op = NULL;
	if (op)
		weft_owner_complete(op, reader->status ?: error);
}

static int bulk_take_filled(struct weft_shm *shm,
			    const struct weft_bulk_desc *desc)
{
	struct weft_bulk_reader *reader = shm->bulk_reader;
	uint32_t from = reader->filling.filled;

	if (!desc->len || desc->len != reader->filling.len ||
	    desc->filled < from)
		return -EBADMSG;
	reader->filling.filled = desc->filled;
	if (reader->op && !reader->status)
		reader->status = bulk_copy(shm, &reader->filling, reader->op,
					   from);
	if (desc->failed || desc->filled == desc->len)
		bulk_end_filling(shm, desc->failed ? -EREMOTEIO : 0);
	return WEFT_NOT_A_MESSAGE;
}

static int bulk_take_fragment(struct weft_shm *shm,
			      const struct weft_bulk_desc *desc,
			      struct weft_arrival *arrival)
{
	struct weft_chan *chan = &shm->dchan->chan;

	if (desc->filled != desc->len)
		return -EBADMSG;
	arrival->payload = bulk_block(shm, desc->block);
	if (!chan->error)
		weft_stream_arrive(chan, arrival);
	bulk_release(shm, desc);
	weft_device_count(weft_chan_device(chan), WEFT_C_LOCAL_BYTES_RECEIVED,
			  desc->len);
	return WEFT_NOT_A_MESSAGE;
}

static int bulk_take_message(struct weft_shm *shm,
			     const struct weft_bulk_desc *desc,
			     struct weft_arrival *arrival)
{
	struct weft_bulk_reader *reader = shm->bulk_reader;

	if (!desc->len || arrival->env.flags & WEFT_RECORD_DEFERRED)
		return -EBADMSG;
	reader->held |= weft_bulk_mask(desc);
	reader->unstarted |= 1ULL << desc->block;
	reader->failed &= ~(1ULL << desc->block);
	reader->lens[desc->block] = desc->len;
	if (desc->filled < desc->len)
		reader->filling = *desc;
	arrival->env.flags |= WEFT_ARRIVAL_BULK;
	arrival->payload = NULL;
	arrival->handle = BULK_HANDLE + desc->block;
	return 0;
}

static bool bulk_desc_is_valid(const struct weft_bulk_desc *desc)
{
	return desc->block < WEFT_BULK_BLOCKS && desc->filled <= desc->len &&
	       desc->len <= (WEFT_BULK_BLOCKS - 1) * WEFT_BULK_BLOCK &&
	       desc->block + weft_bulk_blocks(desc->len) <= WEFT_BULK_BLOCKS;
}

/*
 * Read the stamped line at @pos, which weft_ring_read() has refused.  Returns 0
 * for a message, WEFT_NOT_A_MESSAGE for what it has dealt with, or an error.
 */
int weft_bulk_read(struct weft_shm *shm, uint32_t pos,
		   struct weft_arrival *arrival)
{
	struct {
		struct weft_record rec;
		struct weft_bulk_desc desc;
	} line;
	struct weft_bulk_reader *reader;

	memcpy(&line, &shm->in->records[pos % WEFT_RING_SIZE], sizeof(line));
	/* The producer can rewrite the line, so read only the copy. */
	compiler_barrier();
	if (line.rec.len != sizeof(line.desc) ||
	    line.rec.flags & ~WEFT_RECORD_FLAGS ||
	    !bulk_desc_is_valid(&line.desc))
		return -EBADMSG;
	reader = shm->bulk_reader ?: calloc(1, sizeof(*reader));
	if (!reader)
		return -ENOMEM;
	shm->bulk_reader = reader;
	if (line.rec.type == WEFT_RECORD_FILLED)
		return bulk_take_filled(shm, &line.desc);
	if (line.rec.type != WEFT_RECORD_BULK || reader->filling.len ||
	    reader->held & weft_bulk_mask(&line.desc))
		return -EBADMSG;
	arrival->env = (struct weft_envelope){ line.rec.tag, line.rec.data,
					       line.desc.len, line.rec.flags };
	if ((line.rec.flags & WEFT_SPACE_MASK) == WEFT_SPACE_STREAM)
		return bulk_take_fragment(shm, &line.desc, arrival);
	return bulk_take_message(shm, &line.desc, arrival);
}

/* Read that line and match it.  After EAGAIN it must be the ring's next. */
noinline int weft_bulk_arrive(struct weft_shm *shm, uint32_t pos, bool may_hold)
{
	struct weft_arrival arrival = { .may_hold = may_hold };
	struct weft_chan *chan = &shm->dchan->chan;
	int ret = weft_bulk_read(shm, pos, &arrival);
	struct weft_bulk_desc desc;

	if (ret)
		return min_int(ret, 0);
	if (!weft_owner_arrive(chan, &arrival)) {
		weft_device_count_message(weft_chan_device(chan),
					  WEFT_C_LOCAL_MESSAGES_RECEIVED,
					  arrival.env.len);
		return 0;
	}
	desc.block = arrival.handle - BULK_HANDLE;
	desc.len = arrival.env.len;
	shm->bulk_reader->held &= ~weft_bulk_mask(&desc);
	shm->bulk_reader->unstarted &= ~(1ULL << desc.block);
	shm->bulk_reader->filling.len = 0;
	return -EAGAIN;
}

/* The ring is about to be unmapped, and completed sends must still arrive. */
void weft_bulk_end(struct weft_shm *shm, int error)
{
	if (!shm->bulk_reader)
		return;
	if (shm->bulk_reader->unstarted)
		weft_prefetch_bulk(&shm->dchan->chan);
	if (shm->bulk_reader->filling.len)
		bulk_end_filling(shm, error);
	free(shm->bulk_reader);
}
