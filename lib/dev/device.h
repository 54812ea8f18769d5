/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A receive context's file on /dev/weft: its submission and event rings, and
 * the kernel's channels.  The shm and kernel links both work through it.
 */
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#include <pthread.h>

#include "../core/chan.h"
#include "lookahead.h"

struct weft_chan_lane;
struct weft_resolver;
struct weft_shm;

/**
 * struct weft_chan_early - what early CTSs need to know of a remote channel
 * @sent: messages that the library has sent on it
 * @tags: a byte's hash of each of the last ones' tags, the newest lowest
 * @taken: messages that it has had from it
 * @streak: large ones among those, up to a limit; a recall sets it back
 * @short_rts: the last large one could have been a medium message
 */
struct weft_chan_early {
	uint32_t sent;
	uint32_t tags;
	uint32_t taken;
	int8_t streak;
	bool short_rts;
};

/**
 * struct weft_dev_chan - a channel that the kernel numbers
 * @chan: the core's part; its link is NULL while the number is not in use
 * @id: the number
 * @credit: of the kernel link: bytes of records that it may still send
 * @headers_only: of the kernel link: the peer wants an RTS for each message
 * @nr_missed: of the kernel link: recent messages that found no lane
 * @parts_kib: of the kernel link: medium messages that the kernel has carried
 *	since the peer's program last sent anything
 * @early: of the kernel link
 * @shm: of the shm link
 * @lane: of the kernel link, once it has wanted a lane or waited for parts
 */
struct weft_dev_chan {
	struct weft_chan chan;
	uint32_t id;
	uint32_t credit : 19;
	uint32_t headers_only : 1;
	uint32_t nr_missed : 4;
	uint32_t parts_kib : 8;
	struct weft_chan_early early;
	union {
		struct weft_shm *shm;
		struct weft_chan_lane *lane;
	};
};

/**
 * struct weft_dev_link - a link whose channels the kernel numbers
 * @link: the core's part
 * @caps: WEFT_CAP_*, for each of its channels
 * @attach: sets up its part of a new channel
 * @event: takes an event other than WEFT_EVENT_DONE.  After WEFT_EVENT_GONE
 *	it has handed over the last record and freed its part
 * @take_record: if it has rings: reads the record at @pos, which must be the
 *	next of the channel's ring, and moves past it
 * @record_done: gives the room of that record back to the producer
 * @used_inbox: optional: the channel has a record in the inbox
 * @number_is_new: if it numbers its records: is this one, from the inbox, a
 *	message that has not been taken yet?
 * @number_taken: the message with that number has now been taken
 * @take_part: if it has WEFT_CAP_PARTS: takes a WEFT_RECORD_PART
 */
struct weft_dev_link {
	struct weft_link link;
	uint8_t caps;
	int (*attach)(struct weft_dev_chan *dchan);
	void (*event)(struct weft_dev_chan *dchan,
		      const struct weft_event *event);
	int (*take_record)(struct weft_link *link, uint32_t pos,
			   struct weft_dev_chan **dchan,
			   struct weft_arrival *arrival);
	void (*record_done)(struct weft_dev_chan *dchan);
	void (*used_inbox)(struct weft_dev_chan *dchan);
	bool (*number_is_new)(struct weft_dev_chan *dchan, uint32_t number,
			      const struct weft_arrival *arrival);
	void (*number_taken)(struct weft_dev_chan *dchan, uint32_t number);
	void (*take_part)(struct weft_dev_chan *dchan, uint32_t number,
			  uint64_t offset, const void *bytes, uint32_t len);
};

/**
 * struct weft_device - a receive context, with its file
 * @rx: the context
 * @shared: its mapped area
 * @sq_head: where the next entry goes
 * @sq_rung: how far the kernel will read with no further doorbell
 * @sq_tail: how far it is known to have read
 * @event_tail: the next event
 * @inbox_tail: the next record of the inbox
 * @error: the mapped area holds garbage, and the context is of no more use
 * @fd: the descriptor
 * @polled: opened with WEFT_KERNEL_POLL, so the worker polls the
 *	submission ring
 * @busy_polling: it has used WEFT_ENTER_POLL since it last slept
 * @polls_lanes: it has direct lanes, or what they have left, to poll
 * @early_cts_due: a posted receive may be ready for an early CTS
 * @nr_pages: of @chans
 * @chans: channels by number, in pages that are made on first use
 * @links: by enum weft_link_type
 * @worker: the thread that moves its data, parked in the kernel
 * @has_worker: @worker has been started
 * @nr_written: entries of @written
 * @written: peers' puts that wait for a free operation to report them
 * @shmems: the shared segments that it has made, as a tree for tsearch()
 * @resolver: NULL until the first weft_resolve_start()
 * @ahead: the receives that are in the match table
 */
struct weft_device {
	struct weft_rx rx;
	struct weft_shared *shared;
	uint32_t sq_head;
	uint32_t sq_rung;
	uint32_t sq_tail;
	uint32_t event_tail;
	uint32_t inbox_tail;
	int error;
	int fd;
	bool polled;
	bool busy_polling;
	bool polls_lanes;
	bool early_cts_due;
	uint32_t nr_pages;
	struct weft_dev_chan **chans;
	struct weft_dev_link *links[WEFT_NR_LINKS];
	pthread_t worker;
	bool has_worker;
	uint32_t nr_written;
	struct list written;
	void *shmems;
	struct weft_resolver *resolver;
	struct weft_lookahead ahead;
};

int weft_device_open(struct weft_device *dev, struct weft_cq *cq,
		     const struct weft_attr *attr);
int weft_device_add_link(struct weft_device *dev, enum weft_link_type type,
			 struct weft_dev_link *link);
void weft_device_destroy(struct weft_device *dev);
void weft_device_abandon(struct weft_device *dev, struct weft_ep *ep);
int weft_device_connect(struct weft_link *link, struct weft_ep *ep,
			const struct weft_addr *addr, struct weft_chan **chan);
struct weft_dev_chan *weft_device_chan(struct weft_device *dev, uint32_t id);
void weft_device_events(struct weft_device *dev);

static inline struct weft_device *weft_device_of(struct weft_rx *rx)
{
	return container_of(rx, struct weft_device, rx);
}

static inline struct weft_device *weft_chan_device(const struct weft_chan *chan)
{
	return weft_device_of(chan->link->rx);
}

static inline struct weft_dev_link *
weft_dev_link_of(const struct weft_dev_chan *dchan)
{
	return container_of(dchan->chan.link, struct weft_dev_link, link);
}

static inline struct weft_dev_chan *weft_dev_chan_of(struct weft_chan *chan)
{
	return container_of(chan, struct weft_dev_chan, chan);
}

static inline bool weft_device_has_events(const struct weft_device *dev)
{
	return READ_ONCE(dev->shared->event_head) != dev->event_tail ||
	       READ_ONCE(dev->shared->overflow);
}

/* Is there no event, inbox record, lane to poll or work to help with? */
static inline bool weft_device_is_quiet(const struct weft_device *dev)
{
	const struct weft_shared *shared = dev->shared;
	const struct weft_record *next =
		(const void *)&shared->inbox[dev->inbox_tail % WEFT_INBOX_SIZE];

	return !dev->error && !dev->polls_lanes &&
	       !weft_device_has_events(dev) && !READ_ONCE(shared->work) &&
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
