// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A stand-in for lib/link/verbs.c, within one process.  A send is a job of the
 * model, which reads the sender's memory only when it runs.  A queue pair has
 * exactly the receive buffers that its window promises.
 */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/link/verbs.h"
/* The model has the kernel's. */
#undef READ_ONCE
#undef WRITE_ONCE
#include "internal.h"

#define ACKS 4

/* @fd is readable for an interrupt, and while one of @qps has an event. */
struct weft_verbs {
	const struct weft_verbs_ops *ops;
	int fd;
	bool armed;
	unsigned int interrupts;
	STAILQ_HEAD(, packet) completions;
};

/* It is counted, since packets and its peer hold it after it has ended. */
struct weft_verbs_qp {
	LIST_ENTRY(weft_verbs_qp) node;
	struct weft_verbs *verbs;
	void *owner;
	struct weft_verbs_qp *peer;
	u64 secret;
	u32 window;
	u32 nr_bufs;
	bool has_event;
	bool is_cut;
};

/* It holds both queue pairs.  @bytes are the sender's, until it arrives. */
struct packet {
	STAILQ_ENTRY(packet) node;
	struct weft_verbs_qp *from;
	struct weft_verbs_qp *to;
	const void *bytes;
	struct weft_verbs_buf buf;
};

static LIST_HEAD(, weft_verbs_qp) qps;
static u32 next_window = WEFT_LANE_SLOTS;
static unsigned long system_calls;
static void (*damage_record)(struct weft_lane_record *rec);

void model_damage_lanes(void (*damage)(struct weft_lane_record *rec))
{
	damage_record = damage;
}

void model_set_lane_window(uint32_t records)
{
	next_window = records;
}

unsigned long model_verbs_system_calls(void)
{
	return system_calls;
}

void model_cut_lanes(void)
{
	struct weft_verbs_qp *qp;

	LIST_FOREACH(qp, &qps, node)
		qp->is_cut = qp->peer;
}

int weft_verbs_open(struct weft_verbs **out, const struct weft_verbs_ops *ops,
		    int epoll_fd)
{
	struct weft_verbs *verbs = calloc(1, sizeof(*verbs));
	struct epoll_event event = { .events = EPOLLIN };

	assert(verbs);
	verbs->ops = ops;
	verbs->fd = eventfd(0, EFD_NONBLOCK);
	STAILQ_INIT(&verbs->completions);
	*out = verbs;
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, verbs->fd, &event);
}

void weft_verbs_close(struct weft_verbs *verbs)
{
	weft_verbs_poll(verbs);
	close(verbs->fd);
	free(verbs);
}

bool weft_verbs_may_connect(const struct weft_verbs *verbs)
{
	return true;
}

static struct weft_verbs_qp *qp_new(struct weft_verbs *verbs, void *owner)
{
	struct weft_verbs_qp *qp = obj_new(sizeof(*qp), OBJ_PLAIN);

	qp->verbs = verbs;
	qp->owner = owner;
	qp->window = next_window;
	LIST_INSERT_HEAD(&qps, qp, node);
	system_calls++;
	return qp;
}

int weft_verbs_listen(struct weft_verbs *verbs, struct weft_verbs_qp **qp,
		      void *owner, void *pool,
		      const struct weft_lane_open *rail,
		      struct weft_lane_request *request)
{
	*qp = qp_new(verbs, owner);
	(*qp)->secret = model_next_id();
	memcpy(request->secrets.dialer, &(*qp)->secret, sizeof((*qp)->secret));
	return 0;
}

int weft_verbs_connect(struct weft_verbs *verbs, struct weft_verbs_qp **qp,
		       void *owner, void *pool,
		       const struct weft_lane_open *rail,
		       const struct weft_lane_request *request)
{
	struct weft_verbs_qp *listener;

	LIST_FOREACH(listener, &qps, node)
		if (!listener->peer &&
		    !memcmp(&listener->secret, request->secrets.dialer,
			    sizeof(listener->secret)))
			break;
	*qp = qp_new(verbs, owner);
	if (listener) {
		(*qp)->peer = obj_get(listener);
		listener->peer = obj_get(*qp);
	}
	(*qp)->has_event = true;
	return eventfd_write(verbs->fd, 1);
}

/* The peer is not told, as it is not while it only polls. */
void weft_verbs_disconnect(struct weft_verbs_qp *qp)
{
	LIST_REMOVE(qp, node);
	qp->owner = NULL;
	obj_put(qp->peer);
	obj_put(qp);
}

bool weft_verbs_reap(struct weft_verbs *verbs, uint64_t now)
{
	return false;
}

static void verbs_update_fd(struct weft_verbs *verbs)
{
	eventfd_t ignored;

	system_calls++;
	if (!verbs->interrupts &&
	    read(verbs->fd, &ignored, sizeof(ignored)) < 0)
		assert(errno == EAGAIN);
}

void weft_verbs_read_events(struct weft_verbs *verbs)
{
	struct weft_verbs_qp *qp;

	verbs_update_fd(verbs);
	LIST_FOREACH(qp, &qps, node) {
		if (qp->verbs != verbs || !qp->has_event)
			continue;
		qp->has_event = false;
		(qp->peer ? verbs->ops->connected :
			    verbs->ops->failed)(qp->owner);
	}
}

void weft_verbs_arm(struct weft_verbs *verbs)
{
	system_calls++;
	verbs->armed = true;
}

unsigned int weft_verbs_read_interrupts(struct weft_verbs *verbs)
{
	unsigned int count = verbs->interrupts;

	verbs->interrupts = 0;
	return count;
}

uint32_t weft_verbs_window(const struct weft_verbs_qp *qp)
{
	return qp->window;
}

bool weft_verbs_may_send(const struct weft_verbs_qp *qp, uint32_t count)
{
	return true;
}

static void packet_free(struct packet *packet)
{
	obj_put(packet->from);
	obj_put(packet->to);
	obj_put(packet);
}

static void deliver_packet(struct job *job)
{
	struct packet *packet = job->packet;
	struct weft_verbs_qp *to = packet->to;

	if (!packet->from->owner || !to->owner || to->is_cut) {
		packet_free(packet);
		return;
	}
	assert(to->nr_bufs < to->window + ACKS || damage_record);
	to->nr_bufs++;
	if (packet->bytes)
		memcpy(&packet->buf.record, packet->bytes, packet->buf.len);
	STAILQ_INSERT_TAIL(&to->verbs->completions, packet, node);
	if (!to->verbs->armed)
		return;
	to->verbs->armed = false;
	to->verbs->interrupts++;
	eventfd_write(to->verbs->fd, 1);
}

/* The caller fills it in, and unlocks the model. */
static struct packet *packet_post(struct weft_verbs_qp *qp, uint32_t len)
{
	struct packet *packet;

	model_lock();
	packet = obj_new(sizeof(*packet), OBJ_PLAIN);
	packet->from = obj_get(qp);
	packet->to = obj_get(qp->peer);
	packet->buf.len = len;
	job_add(NULL, qp, deliver_packet)->packet = packet;
	return packet;
}

int weft_verbs_send(struct weft_verbs_qp *qp,
		    struct weft_lane_record *const *records, uint32_t count)
{
	for (; count; count--, records++) {
		packet_post(qp, sizeof(**records) + (*records)->len)->bytes =
			*records;
		model_unlock();
	}
	return 0;
}

int weft_verbs_send_ack(struct weft_verbs_qp *qp, struct weft_lane_record ack)
{
	packet_post(qp, sizeof(ack))->buf.record = ack;
	model_unlock();
	return 0;
}

void weft_verbs_release(struct weft_verbs_qp *qp, struct weft_verbs_buf *buf)
{
	qp->nr_bufs--;
	packet_free(container_of(buf, struct packet, buf));
}

void weft_verbs_poll(struct weft_verbs *verbs)
{
	struct packet *packet;

	while ((packet = STAILQ_FIRST(&verbs->completions))) {
		STAILQ_REMOVE_HEAD(&verbs->completions, node);
		if (damage_record)
			damage_record(&packet->buf.record);
		if (packet->to->owner)
			verbs->ops->received(packet->to->owner, &packet->buf);
		else
			packet_free(packet);
	}
}
