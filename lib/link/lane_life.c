// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When a channel gets a lane, how the two sides set it up, and its end. */
#include <sys/epoll.h>
#include <unistd.h>

#include "../dev/sys.h"
#include "lane.h"

/* A channel is busy if 256 small messages in a row take no longer than this. */
#define BUSY_NS (1000 * NSEC_PER_MSEC)
#define SET_UP_NS (10000 * NSEC_PER_MSEC)
#define PAUSE_NS (5000 * NSEC_PER_MSEC)
/* The peer must get its first numbered message through the kernel. */
#define FIRST_BYPASS 1

static struct weft_lanes *lanes_of(struct weft_chan_lane *lane)
{
	return weft_lanes_of(lane->dchan->chan.link);
}

static struct weft_chan_lane *lane_activate(struct weft_dev_chan *dchan,
					    enum weft_lane_phase phase)
{
	struct weft_lanes *lanes = weft_lanes_of(dchan->chan.link);
	struct weft_device *dev = weft_chan_device(&dchan->chan);

	if (lanes->impossible || dev->nr_lanes == WEFT_LANES_MAX)
		return NULL;
	dchan->lane = dchan->lane ?: calloc(1, sizeof(*dchan->lane));
	if (!dchan->lane)
		return NULL;
	dchan->lane->dchan = dchan;
	dchan->lane->phase = phase;
	dchan->lane->deadline = now_ns() + SET_UP_NS;
	list_append(&lanes->active, &dchan->lane->node);
	dev->nr_lanes++;
	lanes->has_events = true;
	return dchan->lane;
}

static void lane_deactivate(struct weft_chan_lane *lane)
{
	if (lane->verbs)
		weft_verbs_close(lane->verbs);
	lane->verbs = NULL;
	lane->phase = WEFT_LANE_NONE;
	lane->deadline = now_ns() + PAUSE_NS;
	list_del(&lane->node);
	weft_lane_device(lane)->nr_lanes--;
}

void weft_lane_close(struct weft_chan_lane *lane)
{
	if (lane->phase > WEFT_LANE_REQUESTED)
		weft_device_sqe(weft_lane_device(lane), WEFT_OP_LANE,
				lane->dchan->id, 0)
			->arg = WEFT_LANE_CLOSE;
	lane_deactivate(lane);
}

/* The channel has ended. */
void weft_lane_free(struct weft_dev_chan *dchan)
{
	struct weft_chan_lane *lane = dchan->lane;

	if (!lane)
		return;
	if (lane->phase != WEFT_LANE_NONE)
		lane_deactivate(lane);
	if (lane->map)
		weft_sys_unmap(lane->map, sizeof(*lane->map));
	free(lane);
	dchan->lane = NULL;
}

void weft_lanes_close(struct weft_lanes *lanes)
{
	struct weft_link *link = &lanes->dlink.link;

	if (link->fd < 0)
		return;
	weft_cq_unwatch(link->rx->cq, link->fd);
	close(link->fd);
}

/* Called at every 256th small message in a row: is the channel worth a lane? */
void weft_lane_consider(struct weft_dev_chan *dchan)
{
	struct weft_lanes *lanes = weft_lanes_of(dchan->chan.link);
	typeof(*lanes->candidates) *last =
		&lanes->candidates[dchan->id % WEFT_BUSY_CANDIDATES];
	const struct weft_chan_lane *lane = dchan->lane;
	uint64_t now = now_ns();
	bool recent = now - last->at < BUSY_NS;

	if (lane && (lane->phase != WEFT_LANE_NONE || now < lane->deadline))
		return;
	if (recent && last->id != dchan->id)
		return;
	last->id = dchan->id;
	last->at = recent ? 0 : now;
	if (recent)
		lane_activate(dchan, WEFT_LANE_WANTED);
}

/* When requests cross, that of the endpoint with the lower id wins. */
static bool outranks_peer(struct weft_dev_chan *dchan)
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

	if (!arrival->payload || arrival->env.len != sizeof(lane->request))
		return;
	if (lane && lane->phase == WEFT_LANE_LISTENING && outranks_peer(dchan))
		return;
	if (lane && lane->phase != WEFT_LANE_NONE)
		weft_lane_close(lane);
	lane = lane_activate(dchan, WEFT_LANE_REQUESTED);
	if (lane)
		memcpy(&lane->request, arrival->payload, sizeof(lane->request));
}

static int lanes_open_epoll(struct weft_link *link)
{
	int fd = link->fd < 0 ? epoll_create1(EPOLL_CLOEXEC) : link->fd, err;

	if (fd < 0 || fd == link->fd)
		return fd < 0 ? -errno : 0;
	err = weft_cq_watch(link->rx->cq, fd);
	if (err)
		close(fd);
	else
		link->fd = fd;
	return err;
}

static int lane_send_request(struct weft_chan_lane *lane,
			     const struct weft_lane_open *rail)
{
	struct weft_lane_request request = {};
	struct weft_dev_chan *dchan = lane->dchan;
	struct weft_sqe *sqe;
	int err;

	err = weft_verbs_listen(&lane->verbs, lane->map, dchan->chan.link->fd,
				rail, &request);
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

static int lane_open(struct weft_chan_lane *lane)
{
	struct weft_device *dev = weft_lane_device(lane);
	struct weft_lane_open arg = { .channel = lane->dchan->id };
	struct weft_link *link = lane->dchan->chan.link;
	bool requested = lane->phase == WEFT_LANE_REQUESTED;
	void *map = lane->map;
	int err;

	/* The kernel must be done with the last lane. */
	weft_device_flush(dev);
	if (!weft_device_is_drained(dev) ||
	    (!requested &&
	     lane->dchan->credit < WEFT_RECORD_SIZE(sizeof(lane->request))))
		return 0;
	if (requested)
		memcpy(arg.peer_ip, lane->request.ip, sizeof(arg.peer_ip));
	err = weft_sys_ioctl(dev->fd, WEFT_IOC_LANE_OPEN, &arg);
	if (err)
		return err;
	lane->phase = requested ? WEFT_LANE_CONNECTING : WEFT_LANE_LISTENING;
	if (!map)
		err = weft_sys_map(dev->fd, WEFT_MAP_LANE(arg.channel),
				   sizeof(*lane->map), &map);
	lane->map = map;
	err = err ?: lanes_open_epoll(link);
	if (err)
		return err;

	lane->base = lane->head;
	lane->tail = lane->head;
	__atomic_store_n(&lane->map->tail, lane->tail, __ATOMIC_SEQ_CST);
	lane->taken = 0;
	lane->acked = 0;
	err = requested ? weft_verbs_connect(&lane->verbs, map, link->fd, &arg,
					     &lane->request) :
			  lane_send_request(lane, &arg);
	lanes_of(lane)->impossible = err == -ENODEV;
	return err;
}

static int lane_continue_set_up(struct weft_chan_lane *lane)
{
	int connected = weft_verbs_events(lane->verbs);
	bool listened = lane->phase == WEFT_LANE_LISTENING;

	if (connected <= 0 || lane->phase >= WEFT_LANE_RECV_ONLY)
		return min_int(connected, 0);
	lane->phase = listened ? WEFT_LANE_RECV_ONLY : WEFT_LANE_UP;
	lane->number = lane->number ?: 1;
	lane->bypass_left = FIRST_BYPASS;
	return listened ? 0 : weft_lane_acknowledge(lane);
}

/* Take the next step of setting up, and handle the connection's events. */
void weft_lane_set_up(struct weft_chan_lane *lane)
{
	int err = lane->verbs ? lane_continue_set_up(lane) : lane_open(lane);

	if (err || (lane->phase < WEFT_LANE_UP && now_ns() > lane->deadline))
		weft_lane_close(lane);
}
