/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A receive context's file on /dev/weft: its submission and event rings, and
 * the kernel's channels.  The shm and kernel links both work through it.
 */
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include <pthread.h>

#include "op.h"
#include "uapi/weft_ring.h"

struct weft_lane_state;
struct weft_shm;

/**
 * struct weft_dev_chan - a channel that the kernel numbers
 * @chan: the owner's part; its link is NULL while the number is not in use
 * @id: the number
 * @credit: of the kernel link: bytes of records that it may still send
 * @headers_only: of the kernel link: the peer wants offers
 * @nr_small: of the kernel link: small messages sent in a row, in rounds
 * @shm: of the shm link
 * @lane: of the kernel link, once it has wanted a lane
 */
struct weft_dev_chan {
	struct weft_chan chan;
	uint32_t id;
	uint32_t credit : 23;
	uint32_t headers_only : 1;
	uint32_t nr_small : 8;
	union {
		struct weft_shm *shm;
		struct weft_lane_state *lane;
	};
};

#define WEFT_NOT_A_MESSAGE 1

/**
 * struct weft_dev_link - a link whose channels the kernel numbers
 * @link: the owner's part
 * @attach: sets up its part of a new channel
 * @event: takes an event other than WEFT_EVENT_DONE.  After WEFT_EVENT_GONE
 *	it has handed over the last record and freed its part
 * @take_record: reads the record at @pos, which must be the next of its ring,
 *	and moves past it.  The channel is known for a local ring, and is found
 *	for the inbox.  Returns WEFT_NOT_A_MESSAGE for one that is no message
 * @record_done: lets the producer have that record's room
 * @used_inbox: of the local link: the peer has sent through the inbox too
 */
struct weft_dev_link {
	struct weft_link link;
	int (*attach)(struct weft_dev_chan *dchan);
	void (*event)(struct weft_dev_chan *dchan,
		      const struct weft_event *event);
	int (*take_record)(struct weft_link *link, uint32_t pos,
			   struct weft_dev_chan **dchan,
			   struct weft_arrival *arrival);
	void (*record_done)(struct weft_dev_chan *dchan);
	void (*used_inbox)(struct weft_dev_chan *dchan);
};

/**
 * struct weft_device - the file
 * @shared: its mapped area
 * @sq_head: where the next entry goes
 * @sq_rung: how far the kernel will read with no further doorbell
 * @sq_tail: how far it is known to have read
 * @event_tail: the next event
 * @inbox_tail: the next record of the inbox
 * @error: the mapped area holds garbage, and the context is of no more use
 * @fd: the descriptor
 * @polled: it has a poller
 * @nr_lanes: direct lanes that need polling
 * @nr_pages: of @chans
 * @chans: channels by number, in pages that are made on first use
 * @links: by enum weft_link_type
 * @worker: the thread that moves its data, parked in the kernel
 * @has_worker: that has been started
 */
struct weft_device {
	struct weft_shared *shared;
	uint32_t sq_head;
	uint32_t sq_rung;
	uint32_t sq_tail;
	uint32_t event_tail;
	uint32_t inbox_tail;
	int error;
	int fd;
	bool polled;
	uint8_t nr_lanes;
	uint32_t nr_pages;
	struct weft_dev_chan **chans;
	struct weft_dev_link *links[WEFT_NR_LINKS];
	pthread_t worker;
	bool has_worker;
};

/* The two links, in ../link. */
struct weft_dev_link *weft_shm_link_create(void);
struct weft_dev_link *weft_kernel_link_create(void);
void weft_inbox_drain(struct weft_device *dev);

/* device.c */
int weft_device_open(struct weft_device *dev, bool polled);
void weft_device_close(struct weft_device *dev);
void weft_device_abandon(struct weft_device *dev, struct weft_ep *ep);
int weft_device_connect(struct weft_link *link, struct weft_ep *ep,
			const struct weft_addr *addr, struct weft_chan **chan);
struct weft_dev_chan *weft_device_chan(struct weft_device *dev, uint32_t id);
void weft_device_events(struct weft_device *dev);
int weft_device_take_record(struct weft_device *dev, uint32_t ring,
			    uint32_t pos, struct weft_dev_chan **dchan,
			    struct weft_arrival *arrival);
void weft_device_record_done(struct weft_dev_chan *dchan, uint32_t ring);

/* submit.c */
struct weft_sqe *weft_device_sqe(struct weft_device *dev, enum weft_sqe_op op,
				 uint32_t channel, uint16_t len);
void weft_device_enter(struct weft_device *dev, unsigned int flags);
struct weft_buffer weft_device_buffer(const struct weft_op *op, size_t len);
struct weft_sqe *weft_device_submit_rts(struct weft_chan *chan,
					const struct weft_envelope *env,
					struct weft_op *op, uint32_t pos);
void weft_device_start(struct weft_chan *chan, uint32_t handle,
		       struct weft_op *op);
void weft_device_shut(struct weft_chan *chan);
void weft_device_throttle(struct weft_chan *chan, enum weft_pressure pressure);

static inline struct weft_dev_chan *weft_dev_chan_of(struct weft_chan *chan)
{
	return container_of(chan, struct weft_dev_chan, chan);
}

/* Ring the doorbell, if anything has been submitted. */
static inline void weft_device_flush(struct weft_device *dev)
{
	if (unlikely(dev->sq_head != dev->sq_rung))
		weft_device_enter(dev, 0);
}

static inline bool weft_device_has_events(const struct weft_device *dev)
{
	return READ_ONCE(dev->shared->event_head) != dev->event_tail ||
	       READ_ONCE(dev->shared->overflow);
}

/* Nothing has come from the kernel, and it could use no help. */
static inline bool weft_device_is_quiet(const struct weft_device *dev)
{
	const struct weft_shared *shared = dev->shared;
	const struct weft_record *next =
		(const void *)&shared->inbox[dev->inbox_tail % WEFT_INBOX_SIZE];

	return !dev->error && !dev->nr_lanes && !weft_device_has_events(dev) &&
	       !READ_ONCE(shared->work) &&
	       READ_ONCE(next->stamp) != WEFT_STAMP(dev->inbox_tail);
}

static inline void weft_device_count(struct weft_device *dev,
				     enum weft_counter_id id, uint64_t n)
{
	dev->shared->counters[id] += n;
}

/* The counter of messages is @id, and that of bytes the next. */
static inline void weft_device_count_message(struct weft_device *dev,
					     enum weft_counter_id id,
					     uint64_t len)
{
	weft_device_count(dev, id, 1);
	weft_device_count(dev, id + 1, len);
}

#endif /* WEFT_DEVICE_H */
