/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Direct lanes: a queue pair of the library's own, for the small messages of a
 * busy remote channel.  struct weft_lane says how order holds between the two
 * ways, and why a lane can be closed at any moment with nothing lost.
 *
 * A lane's record has in its channel field how many its sender has taken.  One
 * whose type is 0 carries nothing else.
 */
#ifndef WEFT_LINK_LANE_H
#define WEFT_LINK_LANE_H

#include "../dev/ring.h"
#include "../dev/submit.h"
#include "verbs.h"

#define WEFT_LANES_MAX 8
#define WEFT_BUSY_CANDIDATES 16

enum weft_lane_phase {
	WEFT_LANE_NONE,
	/* Progress is to listen and send a request, or to answer the peer's. */
	WEFT_LANE_WANTED,
	WEFT_LANE_REQUESTED,
	WEFT_LANE_LISTENING,
	WEFT_LANE_CONNECTING,
	/* iWARP lets the side that listened send only once it has received. */
	WEFT_LANE_RECV_ONLY,
	WEFT_LANE_UP,
};

/**
 * struct weft_chan_lane - a channel's lanes, one after another
 * @node: in the list of active ones, unless @phase is WEFT_LANE_NONE
 * @dchan: the channel
 * @map: the kernel's part, from the first lane on
 * @verbs: from WEFT_LANE_LISTENING on
 * @phase: how far the current lane is set up
 * @deadline: for setting up; or, with no lane, before which none is wanted
 * @request: the peer's, in WEFT_LANE_REQUESTED
 * @number: of the next message, by lane or kernel; 0 before the first lane
 * @head: records sent, as in @map
 * @tail: records that the peer has acknowledged, as in @map
 * @base: @head when this lane began
 * @bypass_left: small messages that must still go through the kernel
 * @taken: records of this lane that have been received
 * @acked: @taken, as the peer last heard it
 */
struct weft_chan_lane {
	struct list node;
	struct weft_dev_chan *dchan;
	struct weft_lane *map;
	struct weft_verbs *verbs;
	enum weft_lane_phase phase;
	uint64_t deadline;
	struct weft_lane_request request;
	uint32_t number;
	uint32_t head;
	uint32_t tail;
	uint32_t base;
	uint32_t bypass_left;
	uint32_t taken;
	uint32_t acked;
};

/**
 * struct weft_lanes - the kernel link of one receive context
 * @dlink: the common part; its descriptor is an epoll set, once a lane needs it
 * @active: lanes that need polling
 * @polls: counts calls of progress()
 * @has_events: a descriptor has something to read
 * @impossible: the process cannot reach rdma-core's devices
 * @candidates: when some channels, by number, were last seen to be busy
 */
struct weft_lanes {
	struct weft_dev_link dlink;
	struct list active;
	unsigned int polls;
	bool has_events;
	bool impossible;
	struct {
		uint32_t id;
		uint64_t at;
	} candidates[WEFT_BUSY_CANDIDATES];
};

static inline struct weft_lanes *weft_lanes_of(struct weft_link *link)
{
	return container_of(link, struct weft_lanes, dlink.link);
}

static inline struct weft_device *weft_lane_device(struct weft_chan_lane *lane)
{
	return weft_chan_device(&lane->dchan->chan);
}

/* Has the kernel read all that was submitted? */
static inline bool weft_device_is_drained(const struct weft_device *dev)
{
	return load_acquire(dev->shared->sq_tail) == dev->sq_head;
}

/* lane_life.c */
void weft_lane_consider(struct weft_dev_chan *dchan);
void weft_lane_take_request(struct weft_dev_chan *dchan,
			    const struct weft_arrival *arrival);
void weft_lane_set_up(struct weft_chan_lane *lane);
void weft_lane_close(struct weft_chan_lane *lane);
void weft_lane_free(struct weft_dev_chan *dchan);
void weft_lanes_close(struct weft_lanes *lanes);

/* lane.c */
bool weft_lane_send(struct weft_dev_chan *dchan,
		    const struct weft_envelope *env, const struct iovec *iov,
		    uint32_t iov_count);
uint32_t weft_lane_bypass(struct weft_dev_chan *dchan, bool small);
int weft_lane_acknowledge(struct weft_chan_lane *lane);
bool weft_lane_is_new(struct weft_dev_chan *dchan, uint32_t number,
		      const struct weft_arrival *arrival);
void weft_lane_note_taken(struct weft_dev_chan *dchan, uint32_t number);
void weft_lanes_progress(struct weft_lanes *lanes);
int weft_lanes_arm(struct weft_lanes *lanes);

#endif /* WEFT_LINK_LANE_H */
