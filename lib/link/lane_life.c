// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* When a channel gets a lane, how the two sides set it up, and its end. */
#include <sys/epoll.h>
#include <unistd.h>

#include "../core/sys.h"
#include "lane.h"

/* A channel is busy if a round of its streak takes no longer than this. */
#define BUSY_NS (1000 * NSEC_PER_MSEC)
#define SET_UP_NS (10000 * NSEC_PER_MSEC)
#define PAUSE_NS (5000 * NSEC_PER_MSEC)
/*
 * The peer must have a numbered message by the kernel's way before any other.
 */
#define FIRST_DETOUR 1

static struct weft_lanes *lanes_of(struct weft_direct *direct)
{
	return weft_lanes_of(direct->dchan->chan.link);
}

static struct weft_direct *activate(struct weft_dev_chan *dchan,
				    enum weft_lane_phase phase)
{
	struct weft_lanes *lanes = weft_lanes_of(dchan->chan.link);
	struct weft_device *dev = &dchan->chan.link->rx->dev;

	if (lanes->impossible || dev->nr_lanes == WEFT_LANES_MAX)
		return NULL;
	dchan->direct = dchan->direct ?: calloc(1, sizeof(*dchan->direct));
	if (!dchan->direct)
		return NULL;
	dchan->direct->dchan = dchan;
	dchan->direct->phase = phase;
	dchan->direct->deadline = now_ns() + SET_UP_NS;
	list_append(&lanes->active, &dchan->direct->node);
	dev->nr_lanes++;
	lanes->stirred = true;
	return dchan->direct;
}

static void deactivate(struct weft_direct *direct)
{
	if (direct->verbs)
		weft_verbs_close(direct->verbs);
	direct->verbs = NULL;
	direct->phase = WEFT_LANE_NONE;
	direct->deadline = now_ns() + PAUSE_NS;
	list_del(&direct->node);
	weft_direct_device(direct)->nr_lanes--;
}

void weft_lane_close(struct weft_direct *direct)
{
	if (direct->phase > WEFT_LANE_INVITED)
		weft_device_sqe(weft_direct_device(direct), WEFT_OP_LANE,
				direct->dchan->id, 0)
			->arg = WEFT_LANE_CLOSE;
	deactivate(direct);
}

/* The channel has ended. */
void weft_lane_free(struct weft_dev_chan *dchan)
{
	struct weft_direct *direct = dchan->direct;

	if (!direct)
		return;
	if (direct->phase != WEFT_LANE_NONE)
		deactivate(direct);
	if (direct->map)
		weft_sys_unmap(direct->map, sizeof(*direct->map));
	free(direct);
	dchan->direct = NULL;
}

void weft_lanes_close(struct weft_lanes *lanes)
{
	struct weft_link *link = &lanes->dlink.link;

	if (link->fd < 0)
		return;
	epoll_ctl(link->rx->cq->epoll_fd, EPOLL_CTL_DEL, link->fd, NULL);
	close(link->fd);
}

/* The channel's streak has come round again. */
void weft_lane_consider(struct weft_dev_chan *dchan)
{
	struct weft_lanes *lanes = weft_lanes_of(dchan->chan.link);
	typeof(*lanes->candidates) *last =
		&lanes->candidates[dchan->id % WEFT_BUSY_CANDIDATES];
	const struct weft_direct *direct = dchan->direct;
	uint64_t now = now_ns();
	bool recent = now - last->at < BUSY_NS;

	if (direct &&
	    (direct->phase != WEFT_LANE_NONE || now < direct->deadline))
		return;
	if (recent && last->id != dchan->id)
		return;
	last->id = dchan->id;
	last->at = recent ? 0 : now;
	if (recent)
		activate(dchan, WEFT_LANE_WANTED);
}

/* When invitations cross, that of the lower endpoint wins. */
static bool outranks_peer(struct weft_dev_chan *dchan)
{
	const struct weft_peer *peer =
		&dchan->chan.link->rx->peers.entries[dchan->chan.peer];

	return weft_addr_id(&dchan->chan.ep->addr) <
	       weft_addr_id((const struct weft_addr *)&peer->addr);
}

void weft_lane_invited(struct weft_dev_chan *dchan,
		       const struct weft_arrival *arrival)
{
	struct weft_direct *direct = dchan->direct;

	if (!arrival->payload || arrival->env.len != sizeof(direct->invitation))
		return;
	if (direct && direct->phase == WEFT_LANE_LISTENING &&
	    outranks_peer(dchan))
		return;
	if (direct && direct->phase != WEFT_LANE_NONE)
		weft_lane_close(direct);
	direct = activate(dchan, WEFT_LANE_INVITED);
	if (direct)
		memcpy(&direct->invitation, arrival->payload,
		       sizeof(direct->invitation));
}

static int make_descriptor(struct weft_link *link)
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

static int invite(struct weft_direct *direct, const uint8_t *ip)
{
	struct weft_invitation invitation = {};
	struct weft_dev_chan *dchan = direct->dchan;
	struct weft_sqe *sqe;
	int err;

	memcpy(invitation.ip, ip, sizeof(invitation.ip));
	err = weft_verbs_listen(&direct->verbs, direct->map,
				dchan->chan.link->fd, &invitation);
	if (err)
		return err;
	dchan->credit -= WEFT_RECORD_SIZE(sizeof(invitation));
	sqe = weft_device_sqe(weft_direct_device(direct), WEFT_OP_SEND,
			      dchan->id, sizeof(invitation));
	sqe->flags = WEFT_SPACE_PRIVATE;
	sqe->number = WEFT_NUMBER_INVITATION;
	memcpy(sqe + 1, &invitation, sizeof(invitation));
	return 0;
}

static int begin(struct weft_direct *direct)
{
	struct weft_device *dev = weft_direct_device(direct);
	struct weft_lane_open arg = { .channel = direct->dchan->id };
	struct weft_link *link = direct->dchan->chan.link;
	bool invited = direct->phase == WEFT_LANE_INVITED;
	void *map = direct->map;
	int err;

	/* The kernel must be done with the last lane. */
	weft_device_flush(dev);
	if (!weft_device_is_drained(dev) ||
	    (!invited && direct->dchan->credit <
				 WEFT_RECORD_SIZE(sizeof(direct->invitation))))
		return 0;
	err = weft_sys_ioctl(dev->fd, WEFT_IOC_LANE_OPEN, &arg);
	if (err)
		return err;
	direct->phase = invited ? WEFT_LANE_CONNECTING : WEFT_LANE_LISTENING;
	if (!map)
		err = weft_sys_map(dev->fd, WEFT_MAP_LANE(arg.channel),
				   sizeof(*direct->map), &map);
	direct->map = map;
	err = err ?: make_descriptor(link);
	if (err)
		return err;

	direct->base = direct->head;
	direct->tail = direct->head;
	__atomic_store_n(&direct->map->tail, direct->tail, __ATOMIC_SEQ_CST);
	direct->taken = 0;
	direct->told = 0;
	err = invited ? weft_verbs_connect(&direct->verbs, map, link->fd,
					   &direct->invitation) :
			invite(direct, arg.ip);
	lanes_of(direct)->impossible = err == -ENODEV;
	return err;
}

static int go_on(struct weft_direct *direct)
{
	int connected = weft_verbs_events(direct->verbs);
	bool listened = direct->phase == WEFT_LANE_LISTENING;

	if (connected <= 0 || direct->phase >= WEFT_LANE_MUTE)
		return min_int(connected, 0);
	direct->phase = listened ? WEFT_LANE_MUTE : WEFT_LANE_UP;
	direct->number = direct->number ?: 1;
	direct->detour = FIRST_DETOUR;
	return listened ? 0 : weft_lane_acknowledge(direct);
}

/* Take the next step, and whatever the descriptors have. */
void weft_lane_set_up(struct weft_direct *direct)
{
	int err = direct->verbs ? go_on(direct) : begin(direct);

	if (err ||
	    (direct->phase < WEFT_LANE_UP && now_ns() > direct->deadline))
		weft_lane_close(direct);
}
