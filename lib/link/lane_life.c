// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The side that wants a lane listens, and sends a request through the kernel.
 * The other dials, and then each sends an acknowledgement with its window, the
 * dialer first, as iWARP demands.  Messages take the kernel's way meanwhile.
 *
 * Lanes are a cache.  One that the kernel has found idle gives way to a new
 * one, and one in use never does, so a program with many peers does not thrash.
 */
#include <sys/epoll.h>
#include <unistd.h>

#include "../dev/sys.h"
#include "lane_life.h"
#include "lane_recv.h"
#include "lane_send.h"
#include "parts.h"

/* Messages through the kernel that earn a channel its lane. */
#define MISSES_MAX 8
#define TICK_NS (100 * NSEC_PER_MSEC)
#define SET_UP_NS (10000 * NSEC_PER_MSEC)
/* Before the next try.  It doubles with each that fails, so many times. */
#define PAUSE_NS (1000 * NSEC_PER_MSEC)
#define DOUBLINGS_MAX 6
/* A lane has lost the parts that it does not bring in this time. */
#define PARTS_NS (1000 * NSEC_PER_MSEC)

#define open_lane_of(n) container_of(n, struct weft_chan_lane, open)

/* The channel's state, made if need be; NULL without memory. */
struct weft_chan_lane *weft_lane_get(struct weft_dev_chan *dchan)
{
	struct weft_chan_lane *lane = dchan->lane;

	if (lane)
		return lane;
	lane = calloc(1, sizeof(*lane));
	if (!lane)
		return NULL;
	lane->dchan = dchan;
	list_init(&lane->arrivals);
	list_init(&lane->receives);
	list_init(&lane->ready);
	list_init(&lane->waiting);
	dchan->lane = lane;
	return lane;
}

static int lane_close_in_kernel(struct weft_dev_chan *dchan, bool tell_peer)
{
	struct weft_lane_close arg = { dchan->id,
				       tell_peer ? WEFT_LANE_TELL_PEER : 0 };

	return weft_sys_ioctl(weft_chan_device(&dchan->chan)->fd,
			      WEFT_IOC_LANE_CLOSE, &arg);
}

static void lane_pause(struct weft_chan_lane *lane)
{
	lane->deadline = coarse_ns() + (PAUSE_NS << lane->failures);
	lane->failures += lane->failures < DOUBLINGS_MAX;
}

/* The peer has not been told that the arrivals were taken, and repeats them. */
static void lane_disconnect(struct weft_chan_lane *lane)
{
	struct weft_lanes *lanes = weft_lane_owner(lane);

	while (!list_empty(&lane->arrivals))
		weft_verbs_release(lane->qp,
				   container_of(list_pop(&lane->arrivals),
						struct weft_verbs_buf, node));
	if (lane->qp)
		weft_verbs_disconnect(lane->qp);
	lanes->lingering = true;
	lanes->nr_up -= lane->phase == WEFT_LANE_UP;
	list_del_init(&lane->ready);
	lane->qp = NULL;
	lane->failed = false;
	lane->ack_due = false;
	lane->phase = WEFT_LANE_CLOSING;
}

/* The kernel needs the lane's records no more. */
static void lane_deactivate(struct weft_chan_lane *lane)
{
	if (lane->head != lane->tail)
		weft_lane_release_to(lane, lane->head);
	lane->phase = WEFT_LANE_NONE;
	lane_pause(lane);
	list_del(&lane->open);
	weft_lane_owner(lane)->nr_open--;
}

static void lane_end(struct weft_chan_lane *lane, bool tell_peer)
{
	lane_disconnect(lane);
	if (!lane_close_in_kernel(lane->dchan, tell_peer))
		lane_deactivate(lane);
}

/* Whoever has broken a lane has seen to its other end. */
void weft_lane_close(struct weft_chan_lane *lane)
{
	lane_end(lane, !lane->map || !READ_ONCE(lane->map->broken));
}

/* The channel has ended. */
void weft_lane_free(struct weft_dev_chan *dchan, int error)
{
	struct weft_chan_lane *lane = dchan->lane;

	if (!lane)
		return;
	weft_parts_fail(lane, error);
	list_del(&lane->waiting);
	if (lane->phase != WEFT_LANE_NONE) {
		lane_disconnect(lane);
		lane_deactivate(lane);
	}
	if (lane->map)
		weft_sys_unmap(lane->map, sizeof(*lane->map));
	free(lane);
	dchan->lane = NULL;
}

static void lane_on_connected(void *owner)
{
	struct weft_chan_lane *lane = owner;

	if (lane->phase == WEFT_LANE_CONNECTING)
		weft_lane_acknowledge(lane);
}

static void lane_on_failure(void *owner)
{
	weft_lane_set_failed(owner);
}

/* The peer's first record has come. */
void weft_lane_come_up(struct weft_chan_lane *lane, uint32_t window)
{
	if (lane->phase == WEFT_LANE_LISTENING)
		weft_lane_acknowledge(lane);
	lane->phase = WEFT_LANE_UP;
	lane->window = window;
	lane->number = lane->number ?: 1;
	lane->failures = 0;
	weft_lane_owner(lane)->nr_up++;
}

static const struct weft_verbs_ops lane_verbs_ops = {
	.connected = lane_on_connected,
	.received = weft_lane_on_record,
	.failed = lane_on_failure,
};

static int lanes_open_epoll(struct weft_link *link)
{
	int fd = epoll_create1(EPOLL_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	err = weft_cq_watch(link->rx->cq, fd);
	if (err)
		close(fd);
	else
		link->fd = fd;
	return err;
}

/* Make what the context's lanes share, as far as it is missing. */
static int lanes_prepare(struct weft_lanes *lanes)
{
	struct weft_link *link = &lanes->dlink.link;
	int err = link->fd < 0 ? lanes_open_epoll(link) : 0;

	if (!err && !lanes->verbs)
		err = weft_verbs_open(&lanes->verbs, &lane_verbs_ops, link->fd);
	lanes->impossible = err == -ENODEV;
	if (!err && !lanes->pool)
		err = weft_lane_pool_create(weft_device_of(link->rx)->fd,
					    &lanes->pool);
	return err;
}

static bool lanes_have_room(const struct weft_lanes *lanes)
{
	return lanes->nr_open < WEFT_LANES_MAX &&
	       weft_verbs_may_connect(lanes->verbs);
}

/* An evicted lane's memory comes back only later, for the next try. */
static bool lanes_make_room(struct weft_lanes *lanes)
{
	uint64_t now = coarse_ns();

	if (lanes->impossible || now < lanes->full_until)
		return false;
	if (lanes_have_room(lanes))
		return true;
	list_for_each(node, &lanes->open) {
		struct weft_chan_lane *lane = open_lane_of(node);

		if (lane->phase == WEFT_LANE_UP &&
		    !READ_ONCE(lane->map->watched)) {
			weft_lane_close(lane);
			break;
		}
	}
	if (lanes_have_room(lanes))
		return true;
	lanes->full_until = now + PAUSE_NS;
	return false;
}

static int lane_send_request(struct weft_chan_lane *lane,
			     const struct weft_lane_open *rail)
{
	struct weft_lanes *lanes = weft_lane_owner(lane);
	struct weft_lane_request request = {};
	struct weft_dev_chan *dchan = lane->dchan;
	struct weft_sqe *sqe;
	int err;

	err = weft_verbs_listen(lanes->verbs, &lane->qp, lane,
				lanes->pool->bytes, rail, &request);
	if (err)
		return err;
	dchan->credit -= WEFT_RECORD_SIZE(sizeof(request));
	sqe = weft_device_sqe(weft_lane_device(lane), WEFT_OP_SEND, dchan->id,
			      sizeof(request));
	sqe->flags = WEFT_SPACE_PRIVATE;
	sqe->number = WEFT_NUMBER_LANE_SETUP;
	memcpy(sqe + 1, &request, sizeof(request));
	return 0;
}

/* The kernel has counted the lane, on @rail. */
static int lane_activate(struct weft_chan_lane *lane,
			 const struct weft_lane_open *rail,
			 const struct weft_lane_request *request)
{
	struct weft_lanes *lanes = weft_lane_owner(lane);
	struct weft_device *dev = weft_lane_device(lane);
	void *map = lane->map;
	int err = 0;

	lane->phase = request ? WEFT_LANE_CONNECTING : WEFT_LANE_LISTENING;
	lane->deadline = coarse_ns() + SET_UP_NS;
	lane->base = lane->head;
	lane->received = 0;
	lane->taken = 0;
	lane->acked = 0;
	list_append(&lanes->open, &lane->open);
	lanes->nr_open++;
	memcpy(lanes->ip, rail->ip, sizeof(lanes->ip));
	dev->polls_lanes = true;
	/* The progress thread has another descriptor to sleep on. */
	dev->rx.cq->rearm = true;

	if (!map)
		err = weft_sys_map(dev->fd, WEFT_MAP_LANE(lane->dchan->id),
				   sizeof(*lane->map), &map);
	lane->map = map;
	err = err ?: lanes_prepare(lanes);
	if (err)
		return err;
	return request ? weft_verbs_connect(lanes->verbs, &lane->qp, lane,
					    lanes->pool->bytes, rail, request) :
			 lane_send_request(lane, rail);
}

/* Answer the peer's @request, or with none make one.  Says whether it has. */
static bool lane_open(struct weft_dev_chan *dchan,
		      const struct weft_lane_request *request)
{
	struct weft_lanes *lanes = weft_lanes_of(dchan->chan.link);
	struct weft_lane_open rail = { .channel = dchan->id };
	struct weft_chan_lane *lane;

	lane = lanes_make_room(lanes) ? weft_lane_get(dchan) : NULL;
	if (!lane || lane->phase != WEFT_LANE_NONE)
		return false;
	memcpy(rail.ip, lanes->ip, sizeof(rail.ip));
	if (request)
		memcpy(rail.peer_ip, request->ip, sizeof(rail.peer_ip));
	if (weft_sys_ioctl(weft_lane_device(lane)->fd, WEFT_IOC_LANE_OPEN,
			   &rail)) {
		lane_pause(lane);
		return false;
	}
	if (!lane_activate(lane, &rail, request))
		return true;
	lane_end(lane, false);
	return false;
}

/*
 * Poll the device outside a progress.  That may consume what would have woken
 * the progress thread.
 */
void weft_lanes_poll_for_send(struct weft_lanes *lanes)
{
	weft_verbs_poll(lanes->verbs);
	lanes->dlink.link.rx->cq->rearm = true;
}

/* A program that only sends never polls, so its sends see to the lane. */
static void lane_progress_from_send(struct weft_chan_lane *lane)
{
	struct weft_lanes *lanes = weft_lane_owner(lane);

	if (lane->phase != WEFT_LANE_UP) {
		weft_verbs_read_events(lanes->verbs);
		weft_lanes_poll_for_send(lanes);
	}
	if (lane->failed || READ_ONCE(lane->map->broken) ||
	    (lane->phase != WEFT_LANE_UP && coarse_ns() > lane->deadline))
		weft_lane_close(lane);
}

/* A message that a lane could have carried has gone through the kernel. */
void weft_lane_note_miss(struct weft_dev_chan *dchan)
{
	struct weft_chan_lane *lane = dchan->lane;

	if (lane && lane->qp) {
		lane_progress_from_send(lane);
		return;
	}
	dchan->nr_missed += dchan->nr_missed < MISSES_MAX;
	if (dchan->nr_missed < MISSES_MAX || dchan->chan.unconfirmed ||
	    dchan->credit < WEFT_RECORD_SIZE(sizeof(struct weft_lane_request)))
		return;
	dchan->nr_missed = 0;
	if (!lane || coarse_ns() >= lane->deadline)
		lane_open(dchan, NULL);
}

/* When requests cross, that of the endpoint with the lower id wins. */
static bool lane_outranks_peer(struct weft_dev_chan *dchan)
{
	const struct weft_peer *peer =
		&dchan->chan.link->rx->peers.entries[dchan->chan.peer];

	return weft_addr_id(&dchan->chan.ep->addr) <
	       weft_addr_id((const struct weft_addr *)&peer->addr);
}

void weft_lane_take_request(struct weft_dev_chan *dchan,
			    const struct weft_arrival *arrival)
{
	struct weft_chan_lane *lane = dchan->lane;
	struct weft_lane_request request;

	if (!arrival->payload || arrival->env.len != sizeof(request))
		return;
	if (lane && lane->phase == WEFT_LANE_LISTENING &&
	    !READ_ONCE(lane->map->broken) && lane_outranks_peer(dchan))
		return;
	if (lane && lane->phase != WEFT_LANE_NONE)
		lane_end(lane, false);
	memcpy(&request, arrival->payload, sizeof(request));
	if (!lane_open(dchan, &request))
		lane_close_in_kernel(dchan, true);
}

static void lane_tick(struct weft_chan_lane *lane, uint64_t now)
{
	if (lane->phase != WEFT_LANE_UP) {
		if (lane->phase == WEFT_LANE_CLOSING || now > lane->deadline)
			weft_lane_close(lane);
		return;
	}
	/* A quiet lane must not keep blocks of the pool from the others. */
	if (lane->head == lane->tick_head)
		weft_lane_ask_for_ack(lane);
	lane->tick_head = lane->head;
}

/* Only the end of the sender's lane has its kernel repeat what was lost. */
static void lane_check_parts(struct weft_chan_lane *lane, uint64_t now)
{
	if (!lane->nr_receives) {
		list_del_init(&lane->waiting);
	} else if (!lane->parts_deadline) {
		lane->parts_deadline = now + PARTS_NS;
	} else if (now > lane->parts_deadline) {
		lane->parts_deadline = 0;
		if (lane->phase == WEFT_LANE_NONE)
			lane_close_in_kernel(lane->dchan, true);
		else
			lane_end(lane, true);
	}
}

/* The only walk over all lanes.  The device has just been polled. */
noinline void weft_lanes_tick(struct weft_lanes *lanes, uint64_t now)
{
	lanes->next_tick = now + TICK_NS;
	list_for_each(node, &lanes->open)
		lane_tick(open_lane_of(node), now);
	list_for_each(node, &lanes->waiting)
		lane_check_parts(container_of(node, struct weft_chan_lane,
					      waiting),
				 now);
	lanes->lingering = lanes->lingering && lanes->verbs &&
			   weft_verbs_reap(lanes->verbs, now);
	weft_device_of(lanes->dlink.link.rx)->polls_lanes =
		lanes->nr_open || lanes->lingering ||
		!list_empty(&lanes->waiting);
}

void weft_lanes_init(struct weft_lanes *lanes)
{
	list_init(&lanes->open);
	list_init(&lanes->ready);
	list_init(&lanes->waiting);
}

/* All channels have ended. */
void weft_lanes_cleanup(struct weft_lanes *lanes)
{
	struct weft_link *link = &lanes->dlink.link;

	if (lanes->verbs)
		weft_verbs_close(lanes->verbs);
	if (lanes->pool)
		weft_lane_pool_destroy(lanes->pool);
	if (link->fd < 0)
		return;
	weft_cq_unwatch(link->rx->cq, link->fd);
	close(link->fd);
}
