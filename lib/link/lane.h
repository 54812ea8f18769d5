/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Direct lanes: a queue pair of the library's own, for the eager and medium
 * messages of a remote channel.  struct weft_lane says how order holds between
 * the two ways, and why a lane can be closed at any moment with nothing lost.
 *
 * A context's lanes share their buffers and their completion queue, so neither
 * its memory nor the cost of a poll grows much with their number.  Each record
 * acknowledges those that its sender has taken.  An acknowledgement goes alone
 * only if the peer asks for one, and as each side's first record.
 */
#ifndef WEFT_LINK_LANE_H
#define WEFT_LINK_LANE_H

#include "../dev/inbox.h"
#include "../dev/submit.h"
#include "lane_pool.h"
#include "verbs.h"

#define WEFT_LANES_MAX 64

enum weft_lane_phase {
	WEFT_LANE_NONE,
	/* The kernel has yet to repeat its records. */
	WEFT_LANE_CLOSING,
	WEFT_LANE_LISTENING,
	WEFT_LANE_CONNECTING,
	WEFT_LANE_UP,
};

/**
 * struct weft_chan_lane - a channel's lanes, one after another
 * @dchan: the channel
 * @map: the kernel's part, from the first lane on
 * @qp: from WEFT_LANE_LISTENING on
 * @phase: how far the current lane is set up
 * @failed: the next progress is to close it
 * @ack_due: the peer has asked for an acknowledgement
 * @ack_asked: this side has asked for one, of the records before @asked_head
 * @waited: a send has waited for room in vain, since the last acknowledgement
 * @failures: lanes in a row that could not be set up
 * @number: of the next message, by lane or kernel; 0 before the first lane
 * @sq_mark: the end of the channel's last record in the submission ring
 * @head: records sent, as in @map
 * @tail: records that the peer has acknowledged, as in @map
 * @base: @head when this lane began
 * @asked_head: see @ack_asked
 * @tick_head: @head at the last tick
 * @window: the most records that the peer takes before it acknowledges
 * @bytes: the WEFT_RECORD_SIZE()s of the records from @tail to @head
 * @received: records of this lane that have arrived
 * @taken: those of them that have left @arrivals
 * @acked: @taken, as the peer last heard it
 * @nr_receives: entries of @receives
 * @arrivals: buffers whose records wait for a progress, or for older messages
 * @receives: operations that wait for parts, oldest first
 * @open: in the context's list, unless @phase is WEFT_LANE_NONE
 * @ready: in the context's list, or empty
 * @waiting: in the context's list, or empty
 * @deadline: for setting up; or, with no lane, before which none is wanted
 * @parts_deadline: for the next part of the first of @receives, or 0
 */
struct weft_chan_lane {
	struct weft_dev_chan *dchan;
	struct weft_lane *map;
	struct weft_verbs_qp *qp;
	enum weft_lane_phase phase;
	bool failed;
	bool ack_due;
	bool ack_asked;
	bool waited;
	uint32_t failures;
	uint32_t number;
	uint32_t sq_mark;
	uint32_t head;
	uint32_t tail;
	uint32_t base;
	uint32_t asked_head;
	uint32_t tick_head;
	uint32_t window;
	uint32_t bytes;
	uint32_t received;
	uint32_t taken;
	uint32_t acked;
	uint32_t nr_receives;
	struct list arrivals;
	struct list receives;
	struct list open;
	struct list ready;
	struct list waiting;
	uint64_t deadline;
	uint64_t parts_deadline;
};

/**
 * struct weft_lanes - the kernel link of one receive context
 * @dlink: the common part; its descriptor is an epoll set, once a lane needs it
 * @verbs: from the first lane on
 * @pool: likewise
 * @open: the lanes that it has
 * @ready: those that have arrivals, owe an acknowledgement or have failed
 * @waiting: channels that have had a lane, and have lately waited for parts
 * @nr_open: entries of @open
 * @nr_up: those of them in WEFT_LANE_UP
 * @nr_unnumbered: counts the medium messages that it has sent with no number
 * @polls: counts calls of progress()
 * @has_events: a descriptor has something to read
 * @lingering: a closed lane's queue pair may still exist
 * @impossible: the process cannot reach rdma-core's devices
 * @next_tick: when to look at the deadlines again
 * @full_until: it has no room for another lane, and does not look before this
 * @ip: of the rail that its last lane took
 */
struct weft_lanes {
	struct weft_dev_link dlink;
	struct weft_verbs *verbs;
	struct weft_lane_pool *pool;
	struct list open;
	struct list ready;
	struct list waiting;
	unsigned int nr_open;
	unsigned int nr_up;
	uint32_t nr_unnumbered;
	unsigned int polls;
	bool has_events;
	bool lingering;
	bool impossible;
	uint64_t next_tick;
	uint64_t full_until;
	uint8_t ip[16];
};

static inline struct weft_lanes *weft_lanes_of(struct weft_link *link)
{
	return container_of(link, struct weft_lanes, dlink.link);
}

static inline struct weft_lanes *weft_lane_owner(struct weft_chan_lane *lane)
{
	return weft_lanes_of(lane->dchan->chan.link);
}

static inline struct weft_device *weft_lane_device(struct weft_chan_lane *lane)
{
	return weft_chan_device(&lane->dchan->chan);
}

static inline void weft_lane_set_ready(struct weft_chan_lane *lane)
{
	if (list_empty(&lane->ready))
		list_append(&weft_lane_owner(lane)->ready, &lane->ready);
}

static inline void weft_lane_set_failed(struct weft_chan_lane *lane)
{
	lane->failed = true;
	weft_lane_set_ready(lane);
}

/* The lane has been used.  Tell the kernel, if that takes it to be idle. */
static inline void weft_lane_note_use(struct weft_chan_lane *lane)
{
	if (likely(__atomic_load_n(&lane->map->watched, __ATOMIC_SEQ_CST)))
		return;
	WRITE_ONCE(lane->map->watched, 1);
	weft_device_sqe(weft_lane_device(lane), WEFT_OP_LANE, lane->dchan->id,
			0);
}

void weft_lanes_progress(struct weft_lanes *lanes);
int weft_lanes_arm(struct weft_lanes *lanes);

#endif /* WEFT_LINK_LANE_H */
