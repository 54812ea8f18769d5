/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the sending and receiving halves of the shm link share. */
#ifndef WEFT_LINK_SHM_H
#define WEFT_LINK_SHM_H

#include "../dev/ring.h"
#include "../dev/submit.h"

struct weft_bulk_reader;

/**
 * struct weft_shm - the rings of one local channel; each is mapped on first use
 * @out: to the peer
 * @head: where its next record goes
 * @limit: how far @head may go, by the tail last read
 * @full: in the link's list since a send found no room
 * @in: from the peer
 * @reader: the position in @in
 * @polled: in the link's list while @in is polled
 * @parked: in the link's list while @in is idle and waits for a barrier
 * @parked_at: when it was parked
 * @dchan: the channel
 * @active: a record came since the last sweep
 * @cooling: the last sweep set the wake flag
 * @uses_inbox: the peer also sends through io_uring
 * @stalled: the core would not take the next record
 * @is_wide: its messages may use all of the bulk area of @out
 * @taken: this side flips a block's bit each time that it fills the block
 * @released: the word of that name in @out, as last read
 * @bulk_reader: for @in, once the peer has used its bulk area
 */
struct weft_shm {
	struct weft_ring *out;
	uint32_t head;
	uint32_t limit;
	struct list full;
	struct weft_ring *in;
	struct weft_reader reader;
	struct list polled;
	struct list parked;
	uint64_t parked_at;
	struct weft_dev_chan *dchan;
	bool active;
	bool cooling;
	bool uses_inbox;
	bool stalled;
	bool is_wide;
	uint64_t taken;
	uint64_t released;
	struct weft_bulk_reader *bulk_reader;
};

/**
 * struct weft_shm_link - the link in one receive context
 * @dlink: the common part
 * @polled: the rings that are looked at; the others ring the kernel
 * @nr_polled: how many
 * @polls: counts calls of progress()
 * @must_sweep: too many rings are polled, or some are parked
 * @sweep_at: when idle rings are next parked
 * @parked: rings that the next barrier must look at once more, oldest first
 * @full: channels that wait for room
 * @flagged_at: when a wake flag was last set; 0 if a barrier has followed
 * @nr_wide: channels that may use all of their bulk area
 * @staging: where a packer writes a chunk, once one has
 */
struct weft_shm_link {
	struct weft_dev_link dlink;
	struct list polled;
	unsigned int nr_polled;
	unsigned int polls;
	bool must_sweep;
	uint64_t sweep_at;
	struct list parked;
	struct list full;
	uint64_t flagged_at;
	unsigned int nr_wide;
	void *staging;
};

#define WEFT_ALWAYS_POLLED 4
#define WEFT_POLLS_PER_SWEEP 64
/* A second look, this long after setting a flag, finds a missed record. */
#define WEFT_RECHECK_MS 2
/* Only a sleep, or a ring's idleness, that lasts this long costs a barrier. */
#define WEFT_BARRIER_MS 100

static inline struct weft_shm_link *weft_shm_link_of(struct weft_link *link)
{
	return container_of(link, struct weft_shm_link, dlink.link);
}

/* Wake the peer if it has asked.  uapi/weft_ring.h says why no fence is due. */
static inline void weft_shm_wake(struct weft_dev_chan *dchan, uint32_t *flag)
{
	compiler_barrier();
	if (unlikely(READ_ONCE(*flag)) && exchange(*flag, 0))
		weft_device_sqe(weft_chan_device(&dchan->chan), WEFT_OP_WAKE,
				dchan->id, 0);
}

static inline void weft_shm_consume_record(struct weft_reader *reader,
					   struct weft_device *dev,
					   const struct weft_arrival *arrival,
					   int size)
{
	reader->pos += size;
	weft_device_count_message(dev, WEFT_C_LOCAL_MESSAGES_RECEIVED,
				  arrival->env.len);
}

static inline void weft_shm_release_room(struct weft_dev_chan *dchan)
{
	struct weft_shm *shm = dchan->shm;

	if (!shm->in)
		return;
	store_release(shm->in->tail, shm->reader.pos);
	weft_shm_wake(dchan, &shm->in->wake_producer);
}

static inline uint32_t weft_bulk_blocks(uint32_t len)
{
	return (len + WEFT_BULK_BLOCK - 1) / WEFT_BULK_BLOCK;
}

/* The blocks of a message, which leaves out at least one of the area's. */
static inline uint64_t weft_bulk_mask(const struct weft_bulk_desc *desc)
{
	return ((1ULL << weft_bulk_blocks(desc->len)) - 1) << desc->block;
}

extern const struct weft_link_ops weft_shm_ops;

struct weft_dev_link *weft_shm_link_create(void);
int weft_shm_map(struct weft_dev_chan *dchan, bool to_send,
		 struct weft_ring **ring);
int weft_shm_send(struct weft_chan *chan, const struct weft_envelope *env,
		  const struct iovec *iov, uint32_t iov_count, bool insist);
int weft_shm_offer(struct weft_chan *chan, const struct weft_envelope *env,
		   struct weft_op *op);
bool weft_shm_has_more_room(struct weft_shm *shm);
void weft_shm_drain(struct weft_shm *shm, bool may_hold);
void weft_shm_sweep(struct weft_shm_link *link);

static inline struct weft_shm *weft_shm_polled(struct list *node)
{
	return container_of(node, struct weft_shm, polled);
}

/* The link's progress().  weft_poll() compiles it in too. */
static inline void weft_shm_poll(struct weft_link *base)
{
	struct weft_shm_link *link = weft_shm_link_of(base);

	link->polls++;
	if (unlikely(link->must_sweep) &&
	    link->polls % WEFT_POLLS_PER_SWEEP == 0)
		weft_shm_sweep(link);
	list_for_each(node, &link->polled) {
		struct weft_shm *shm = weft_shm_polled(node);

		if (weft_ring_ready(&shm->reader, WEFT_RING_SIZE))
			weft_shm_drain(shm, true);
	}
}

#endif /* WEFT_LINK_SHM_H */
