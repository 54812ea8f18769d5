// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Lanes' queue pairs, through rdma-core.  Nothing waits for the network. */
#include <endian.h>
#include <errno.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>

#include "../dev/thread.h"
#include "verbs_dev.h"

/* Acknowledgements that may be under way beside a window, in one direction. */
#define ACKS 4
#define SIGNAL_EVERY 8
#define SENDS (WEFT_LANE_SLOTS + ACKS + SIGNAL_EVERY)
/* Any more would double the size of mlx5's send queue. */
#define INLINE_MAX 176
#define RESOLVE_MS 2000
#define RETRIES 7
/* 0.64 ms.  With rdma_cm's own, an empty receive queue would cost 655 ms. */
#define RNR_TIMER 12
#define POLL_BATCH 16
#define NR_BUCKETS 128
/*
 * A queue pair that has ended is kept this long.  Destroying it at once could
 * drop the completions that return its buffers to the shared queue.  And its
 * disconnect would leave just as a rail fails, which soft-RoCE cannot bear.
 */
#define LINGER_NS (500 * NSEC_PER_MSEC)

union address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

/**
 * struct weft_verbs - a context's use of rdma-core
 * @ops: for the owners of its queue pairs
 * @events: rdma_cm's
 * @epoll_fd: that watches @events, and the devices
 * @devs: those that it has queue pairs on
 * @ended: queue pairs that have been disconnected, oldest first
 * @buckets: queue pairs by number
 */
struct weft_verbs {
	const struct weft_verbs_ops *ops;
	struct rdma_event_channel *events;
	int epoll_fd;
	struct list devs;
	struct list ended;
	struct weft_verbs_qp *buckets[NR_BUCKETS];
};

/**
 * struct weft_verbs_qp - rdma-core's objects, each NULL until it is made
 * @verbs: the context's
 * @owner: NULL once it has been disconnected
 * @dev: its device
 * @id: the connection, which holds the queue pair
 * @next: in its bucket
 * @max_inline: the longest send that the device copies when it is posted
 * @is_proven: the other side has shown its secret
 * @has_dial_thread: @dial_thread has been started, and not joined
 * @posted: sends
 * @completed: sends known to have ended
 * @listener: of the side that sent the request, until the peer connects
 * @chunk: its receive buffers, if the device has no shared ones
 * @acks: if none can be inline, one acknowledgement for each place of the queue
 * @secrets: from the lane request
 * @rail: this end's address, traffic class and service level
 * @peer: where the other side listens, if this one dials
 * @path: to dial on, once rdma_cm's own has turned out to have another level
 * @dial_thread: calls rdma_connect(), where that may wait
 * @node: in the list of those that have ended
 * @ended_at: since when
 */
struct weft_verbs_qp {
	struct weft_verbs *verbs;
	void *owner;
	struct weft_verbs_dev *dev;
	struct rdma_cm_id *id;
	struct weft_verbs_qp *next;
	uint32_t max_inline;
	bool is_proven;
	bool has_dial_thread;
	uint64_t posted;
	uint64_t completed;
	struct rdma_cm_id *listener;
	struct weft_verbs_chunk *chunk;
	struct ibv_mr *acks;
	struct weft_lane_secrets secrets;
	struct weft_lane_open rail;
	union address peer;
	struct ibv_path_data path;
	pthread_t dial_thread;
	struct list node;
	uint64_t ended_at;
};

#define dev_of(n) container_of(n, struct weft_verbs_dev, node)
#define qp_of(n) container_of(n, struct weft_verbs_qp, node)

static union address address_of(const uint8_t *bytes, __be16 port)
{
	union address addr = {};
	struct in6_addr ip;

	memcpy(&ip, bytes, sizeof(ip));
	if (IN6_IS_ADDR_V4MAPPED(&ip))
		addr.in =
			(struct sockaddr_in){ .sin_family = AF_INET,
					      .sin_port = port,
					      .sin_addr = { ip.s6_addr32[3] } };
	else
		addr.in6 = (struct sockaddr_in6){ .sin6_family = AF_INET6,
						  .sin6_port = port,
						  .sin6_addr = ip };
	return addr;
}

int weft_verbs_open(struct weft_verbs **out, const struct weft_verbs_ops *ops,
		    int epoll_fd)
{
	struct weft_verbs *verbs = calloc(1, sizeof(*verbs));
	int err;

	if (!verbs)
		return -ENOMEM;
	verbs->ops = ops;
	verbs->epoll_fd = epoll_fd;
	list_init(&verbs->devs);
	list_init(&verbs->ended);
	verbs->events = rdma_create_event_channel();
	if (verbs->events &&
	    !weft_verbs_watch_fd(epoll_fd, verbs->events->fd)) {
		*out = verbs;
		return 0;
	}
	err = errno;
	if (verbs->events)
		rdma_destroy_event_channel(verbs->events);
	free(verbs);
	return err == ENOMEM || err == EMFILE || err == ENFILE ? -err : -ENODEV;
}

static struct weft_verbs_qp **verbs_find_qp(struct weft_verbs *verbs,
					    const struct weft_verbs_dev *dev,
					    uint32_t number)
{
	struct weft_verbs_qp **link = &verbs->buckets[number % NR_BUCKETS];

	while (*link &&
	       ((*link)->id->qp->qp_num != number || (*link)->dev != dev))
		link = &(*link)->next;
	return link;
}

static void verbs_trim_dev(struct weft_verbs_dev *dev)
{
	if (dev->nr_qps)
		return;
	list_del(&dev->node);
	weft_verbs_dev_destroy(dev);
}

static void verbs_end_dial_thread(struct weft_verbs_qp *qp)
{
	if (qp->has_dial_thread)
		pthread_join(qp->dial_thread, NULL);
	qp->has_dial_thread = false;
}

static void verbs_free_qp(struct weft_verbs_qp *qp)
{
	struct weft_verbs_dev *dev = qp->dev;
	void *acks = qp->acks ? qp->acks->addr : NULL;

	if (qp->id && qp->id->qp) {
		*verbs_find_qp(qp->verbs, dev, qp->id->qp->qp_num) = qp->next;
		rdma_destroy_qp(qp->id);
	}
	if (qp->acks)
		ibv_dereg_mr(qp->acks);
	free(acks);
	if (qp->chunk)
		weft_verbs_chunk_destroy(dev, qp->chunk);
	if (dev) {
		dev->booked -= qp->posted - qp->completed;
		weft_verbs_dev_remove_qp(dev);
		verbs_trim_dev(dev);
	}
	if (qp->id)
		rdma_destroy_id(qp->id);
	if (qp->listener)
		rdma_destroy_id(qp->listener);
	free(qp);
}

void weft_verbs_disconnect(struct weft_verbs_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	if (qp->has_dial_thread)
		pthread_cancel(qp->dial_thread);
	verbs_end_dial_thread(qp);
	if (qp->id && qp->id->qp)
		ibv_modify_qp(qp->id->qp, &attr, IBV_QP_STATE);
	qp->owner = NULL;
	qp->ended_at = coarse_ns();
	list_append(&qp->verbs->ended, &qp->node);
}

bool weft_verbs_reap(struct weft_verbs *verbs, uint64_t now)
{
	while (!list_empty(&verbs->ended) &&
	       qp_of(verbs->ended.next)->ended_at + LINGER_NS <= now)
		verbs_free_qp(qp_of(list_pop(&verbs->ended)));
	return !list_empty(&verbs->ended);
}

void weft_verbs_close(struct weft_verbs *verbs)
{
	weft_verbs_reap(verbs, UINT64_MAX);
	epoll_ctl(verbs->epoll_fd, EPOLL_CTL_DEL, verbs->events->fd, NULL);
	rdma_destroy_event_channel(verbs->events);
	free(verbs);
}

bool weft_verbs_may_connect(const struct weft_verbs *verbs)
{
	return weft_verbs_may_pin(verbs && !list_empty(&verbs->devs) ?
					  dev_of(verbs->devs.prev) :
					  NULL);
}

static struct weft_verbs_qp *verbs_alloc_qp(struct weft_verbs *verbs,
					    void *owner,
					    const struct weft_lane_open *rail)
{
	struct weft_verbs_qp *qp = malloc(sizeof(*qp));

	if (qp)
		*qp = (struct weft_verbs_qp){
			.verbs = verbs,
			.owner = owner,
			.rail = *rail,
		};
	return qp;
}

/* The context's share of a device, made if need be. */
static struct weft_verbs_dev *verbs_get_dev(struct weft_verbs *verbs,
					    struct ibv_context *context,
					    void *pool)
{
	struct weft_verbs_dev *dev;

	list_for_each(node, &verbs->devs)
		if (dev_of(node)->context == context)
			return dev_of(node);
	dev = weft_verbs_dev_create(context, pool, verbs->epoll_fd);
	if (dev)
		list_append(&verbs->devs, &dev->node);
	return dev;
}

/* Pin what @id's device needs now, while the kernel has made room for it. */
static bool verbs_join_dev(struct weft_verbs_qp *qp,
			   const struct rdma_cm_id *id, void *pool)
{
	struct weft_verbs_dev *dev;

	dev = id->verbs ? verbs_get_dev(qp->verbs, id->verbs, pool) : NULL;
	if (dev && weft_verbs_dev_add_qp(dev))
		qp->dev = dev;
	else if (dev)
		verbs_trim_dev(dev);
	return qp->dev;
}

static int verbs_finish_open(struct weft_verbs_qp **out,
			     struct weft_verbs_qp *qp, bool failed)
{
	if (failed) {
		verbs_free_qp(qp);
		return -ENOTCONN;
	}
	*out = qp;
	return 0;
}

/* Make *@id, bound to the rail and in its traffic class.  Returns 0 or -1. */
static int verbs_bind_id(struct weft_verbs_qp *qp, struct rdma_cm_id **id)
{
	union address addr = address_of(qp->rail.ip, 0);
	uint8_t tos = qp->rail.traffic_class;

	if (rdma_create_id(qp->verbs->events, id, qp, RDMA_PS_TCP) ||
	    rdma_bind_addr(*id, &addr.any))
		return -1;
	if (qp->rail.traffic_class < 0)
		return 0;
	return rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos,
			       sizeof(tos));
}

static int verbs_resolve_peer(struct weft_verbs_qp *qp)
{
	union address own = address_of(qp->rail.ip, 0);

	return verbs_bind_id(qp, &qp->id) ?:
		       rdma_resolve_addr(qp->id, &own.any, &qp->peer.any,
					 RESOLVE_MS);
}

int weft_verbs_listen(struct weft_verbs *verbs, struct weft_verbs_qp **out,
		      void *owner, void *pool,
		      const struct weft_lane_open *rail,
		      struct weft_lane_request *request)
{
	struct weft_verbs_qp *qp = verbs_alloc_qp(verbs, owner, rail);
	bool failed;

	if (!qp)
		return -ENOMEM;
	failed = getentropy(&qp->secrets, sizeof(qp->secrets)) ||
		 verbs_bind_id(qp, &qp->listener) ||
		 !verbs_join_dev(qp, qp->listener, pool) ||
		 rdma_listen(qp->listener, 1);
	if (!failed)
		request->port = rdma_get_src_port(qp->listener);
	memcpy(request->ip, rail->ip, sizeof(request->ip));
	request->secrets = qp->secrets;
	return verbs_finish_open(out, qp, failed);
}

int weft_verbs_connect(struct weft_verbs *verbs, struct weft_verbs_qp **out,
		       void *owner, void *pool,
		       const struct weft_lane_open *rail,
		       const struct weft_lane_request *request)
{
	struct weft_verbs_qp *qp = verbs_alloc_qp(verbs, owner, rail);

	if (!qp)
		return -ENOMEM;
	qp->secrets = request->secrets;
	qp->peer = address_of(request->ip, request->port);
	return verbs_finish_open(out, qp,
				 verbs_resolve_peer(qp) ||
					 !verbs_join_dev(qp, qp->id, pool));
}

/* iWARP has no paths, and so no service levels. */
static bool verbs_has_wrong_level(const struct weft_verbs_qp *qp)
{
	const struct rdma_route *route = &qp->id->route;

	return qp->rail.service_level >= 0 && route->num_paths &&
	       route->path_rec->sl != qp->rail.service_level && !qp->path.flags;
}

/*
 * rdma_cm takes a path only in place of resolving one.  So copy the path that
 * it has found, with the rail's service level, and start again with a new id.
 */
static int verbs_redial_on_level(struct weft_verbs_qp *qp)
{
	const struct ibv_sa_path_rec *found = qp->id->route.path_rec;
	const uint8_t exactly = 2 << 6, reversible = 1 << 7;

	qp->path.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY |
			 IBV_PATH_FLAG_BIDIRECTIONAL;
	qp->path.path = (struct ibv_path_record){
		.dgid = found->dgid,
		.sgid = found->sgid,
		.dlid = found->dlid,
		.slid = found->slid,
		.flowlabel_hoplimit = htobe32(be32toh(found->flow_label) << 8 |
					      found->hop_limit),
		.tclass = found->traffic_class,
		.reversible_numpath = reversible | 1,
		.pkey = found->pkey,
		.qosclass_sl = htobe16(qp->rail.service_level),
		.mtu = exactly | found->mtu,
		.rate = exactly | found->rate,
		.packetlifetime = exactly | found->packet_life_time,
	};
	rdma_destroy_id(qp->id);
	qp->id = NULL;
	return verbs_resolve_peer(qp);
}

static int verbs_resolve_route(struct weft_verbs_qp *qp)
{
	if (!qp->path.flags)
		return rdma_resolve_route(qp->id, RESOLVE_MS);
	return rdma_set_option(qp->id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH,
			       &qp->path, sizeof(qp->path));
}

/* No device states its limit on inline data, and some refuse to exceed it. */
static bool verbs_create_qp(struct weft_verbs_qp *qp)
{
	struct weft_verbs_dev *dev = qp->dev;

	for (uint32_t want = INLINE_MAX;; want = want / 2 & ~15U) {
		struct ibv_qp_init_attr attr = {
			.send_cq = dev->cq,
			.recv_cq = dev->cq,
			.srq = dev->srq,
			.cap = { SENDS, dev->srq ? 0 : WEFT_VERBS_CHUNK_BUFS, 1,
				 !dev->srq, want },
			.qp_type = IBV_QPT_RC,
		};

		if (!rdma_create_qp(qp->id, dev->pd, &attr)) {
			qp->max_inline = min_size(attr.cap.max_inline_data,
						  want);
			*verbs_find_qp(qp->verbs, dev, qp->id->qp->qp_num) = qp;
			return true;
		}
		if (!want)
			return false;
	}
}

static bool verbs_register_acks(struct weft_verbs_qp *qp)
{
	size_t size = SENDS * sizeof(struct weft_lane_record);
	void *acks = malloc(size);

	qp->acks = acks ? ibv_reg_mr(qp->dev->pd, acks, size, 0) : NULL;
	if (!qp->acks)
		free(acks);
	return qp->acks;
}

static bool verbs_make_queues(struct weft_verbs_qp *qp)
{
	struct weft_verbs_dev *dev = qp->dev;

	if (!verbs_create_qp(qp) ||
	    (qp->max_inline < sizeof(struct weft_lane_record) &&
	     !verbs_register_acks(qp)))
		return false;
	if (!dev->srq)
		qp->chunk = weft_verbs_chunk_create(dev, qp->id->qp);
	return dev->srq || qp->chunk;
}

static bool verbs_shows_secret(const struct rdma_cm_event *event,
			       const uint8_t *secret)
{
	const uint8_t *shown = event->param.conn.private_data;
	uint8_t differs = 0;

	if (event->param.conn.private_data_len < WEFT_SECRET_SIZE)
		return false;
	for (size_t i = 0; i < WEFT_SECRET_SIZE; i++)
		differs |= shown[i] ^ secret[i];
	return !differs;
}

static struct rdma_conn_param verbs_conn_param(const uint8_t *secret)
{
	return (struct rdma_conn_param){
		.private_data = secret,
		.private_data_len = WEFT_SECRET_SIZE,
		.responder_resources = 1,
		.initiator_depth = 1,
		.retry_count = RETRIES,
		.rnr_retry_count = RETRIES,
	};
}

/* Returns NULL, or @arg if it has failed. */
static void *verbs_call_connect(void *arg)
{
	struct weft_verbs_qp *qp = arg;
	struct rdma_conn_param param = verbs_conn_param(qp->secrets.dialer);

	return rdma_connect(qp->id, &param) ? arg : NULL;
}

/*
 * siw waits in that call for TCP to connect, which behind a firewall takes
 * minutes.  A thread's failure is noticed when the time for setting up is over.
 */
static bool verbs_dial(struct weft_verbs_qp *qp)
{
	if (qp->id->verbs->device->transport_type != IBV_TRANSPORT_IWARP)
		return !verbs_call_connect(qp);
	qp->has_dial_thread = !weft_thread_start(&qp->dial_thread, "weft-dial",
						 verbs_call_connect, qp);
	return qp->has_dial_thread;
}

static bool verbs_accept(struct weft_verbs_qp *qp)
{
	struct rdma_conn_param param = verbs_conn_param(qp->secrets.listener);

	return !rdma_accept(qp->id, &param);
}

/* A device that refuses only recovers more slowly from an empty queue. */
static void verbs_set_rnr_timer(struct weft_verbs_qp *qp)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS,
				    .min_rnr_timer = RNR_TIMER };

	if (qp->dev->srq)
		ibv_modify_qp(qp->id->qp, &attr,
			      IBV_QP_STATE | IBV_QP_MIN_RNR_TIMER);
}

/* Returns false if the connection has failed. */
static bool verbs_handle_cm_event(struct weft_verbs_qp *qp,
				  enum rdma_cm_event_type type)
{
	switch (type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return !verbs_resolve_route(qp);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		if (verbs_has_wrong_level(qp))
			return !verbs_redial_on_level(qp);
		return verbs_make_queues(qp) && verbs_dial(qp);
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		if (!verbs_make_queues(qp) || !verbs_accept(qp))
			return false;
		verbs_set_rnr_timer(qp);
		rdma_destroy_id(qp->listener);
		qp->listener = NULL;
		return true;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (!qp->is_proven)
			return false;
		if (qp->peer.any.sa_family) {
			verbs_end_dial_thread(qp);
			verbs_set_rnr_timer(qp);
			qp->verbs->ops->connected(qp->owner);
		}
		return true;
	default:
		return false;
	}
}

void weft_verbs_read_events(struct weft_verbs *verbs)
{
	struct rdma_cm_event *event;

	while (!rdma_get_cm_event(verbs->events, &event)) {
		enum rdma_cm_event_type type = event->event;
		struct rdma_cm_id *id = event->id;
		struct weft_verbs_qp *qp = id->context;
		bool is_request = type == RDMA_CM_EVENT_CONNECT_REQUEST;
		bool proves =
			(is_request || type == RDMA_CM_EVENT_ESTABLISHED) &&
			verbs_shows_secret(event, is_request ?
							  qp->secrets.dialer :
							  qp->secrets.listener);

		rdma_ack_cm_event(event);
		if (is_request && (!proves || !qp->owner || qp->id)) {
			rdma_destroy_id(id);
			continue;
		}
		qp->id = is_request ? id : qp->id;
		qp->is_proven |= proves;
		if (qp->owner && !verbs_handle_cm_event(qp, type))
			verbs->ops->failed(qp->owner);
	}
}

static void verbs_fail_dev(struct weft_verbs *verbs, struct weft_verbs_dev *dev)
{
	for (int i = 0; i < NR_BUCKETS; i++)
		for (struct weft_verbs_qp *qp = verbs->buckets[i]; qp;
		     qp = qp->next)
			if (qp->dev == dev && qp->owner)
				verbs->ops->failed(qp->owner);
}

void weft_verbs_arm(struct weft_verbs *verbs)
{
	list_for_each(node, &verbs->devs) {
		struct weft_verbs_dev *dev = dev_of(node);

		if (!dev->armed && ibv_req_notify_cq(dev->cq, 0))
			verbs_fail_dev(verbs, dev);
		dev->armed = true;
	}
}

unsigned int weft_verbs_read_interrupts(struct weft_verbs *verbs)
{
	unsigned int count = 0;
	struct ibv_cq *cq;
	void *ignored;

	list_for_each(node, &verbs->devs) {
		struct weft_verbs_dev *dev = dev_of(node);

		if (!dev->armed)
			continue;
		if (!ibv_get_cq_event(dev->comp_channel, &cq, &ignored)) {
			ibv_ack_cq_events(cq, 1);
			dev->armed = false;
			count++;
		} else if (errno != EAGAIN) {
			verbs_fail_dev(verbs, dev);
		}
	}
	return count;
}

uint32_t weft_verbs_window(const struct weft_verbs_qp *qp)
{
	return qp->dev->srq ? WEFT_LANE_SLOTS : WEFT_VERBS_CHUNK_BUFS - ACKS;
}

bool weft_verbs_may_send(const struct weft_verbs_qp *qp, uint32_t count)
{
	return qp->posted - qp->completed + count <= SENDS &&
	       qp->dev->booked + count <= WEFT_VERBS_CQ_SIZE;
}

/* A send's completion is told from a receive's by its wr_id of 0. */
static int verbs_post_send(struct weft_verbs_qp *qp,
			   struct weft_lane_record *const *records,
			   uint32_t count, uint32_t lkey)
{
	struct ibv_send_wr wrs[WEFT_VERBS_CHAIN], *bad;
	struct ibv_sge sges[WEFT_VERBS_CHAIN];

	for (uint32_t i = 0; i < count; i++) {
		uint32_t len = sizeof(**records) + records[i]->len;

		sges[i] = (struct ibv_sge){ (uintptr_t)records[i], len, lkey };
		wrs[i] = (struct ibv_send_wr){
			.next = i + 1 < count ? &wrs[i + 1] : NULL,
			.sg_list = &sges[i],
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
		};
		if (len <= qp->max_inline)
			wrs[i].send_flags |= IBV_SEND_INLINE;
		if (++qp->posted % SIGNAL_EVERY == 0)
			wrs[i].send_flags |= IBV_SEND_SIGNALED;
	}
	qp->dev->booked += count;
	return ibv_post_send(qp->id->qp, wrs, &bad) ? -EIO : 0;
}

int weft_verbs_send(struct weft_verbs_qp *qp,
		    struct weft_lane_record *const *records, uint32_t count)
{
	return verbs_post_send(qp, records, count, qp->dev->pool->lkey);
}

int weft_verbs_send_ack(struct weft_verbs_qp *qp, struct weft_lane_record ack)
{
	struct weft_lane_record *record = &ack;

	if (!qp->acks)
		return verbs_post_send(qp, &record, 1, 0);
	record = (struct weft_lane_record *)qp->acks->addr + qp->posted % SENDS;
	*record = ack;
	return verbs_post_send(qp, &record, 1, qp->acks->lkey);
}

void weft_verbs_release(struct weft_verbs_qp *qp, struct weft_verbs_buf *buf)
{
	if (weft_verbs_post_buf(qp->dev, qp->id->qp, buf))
		qp->verbs->ops->failed(qp->owner);
}

static void verbs_complete(struct weft_verbs *verbs, struct weft_verbs_dev *dev,
			   const struct ibv_wc *wc)
{
	struct weft_verbs_qp *qp = *verbs_find_qp(verbs, dev, wc->qp_num);
	struct weft_verbs_buf *buf = (void *)(uintptr_t)wc->wr_id;
	void *owner = qp ? qp->owner : NULL;

	if (unlikely(!owner || !qp->is_proven ||
		     wc->status != IBV_WC_SUCCESS)) {
		if (buf && dev->srq)
			weft_verbs_post_buf(dev, NULL, buf);
		if (owner)
			verbs->ops->failed(owner);
	} else if (buf) {
		buf->len = wc->byte_len;
		verbs->ops->received(owner, buf);
	} else {
		qp->completed += SIGNAL_EVERY;
		dev->booked -= SIGNAL_EVERY;
	}
}

static void verbs_poll_dev(struct weft_verbs *verbs, struct weft_verbs_dev *dev)
{
	struct ibv_wc wcs[POLL_BATCH];
	int count, total = 0;

	do {
		count = ibv_poll_cq(dev->cq, POLL_BATCH, wcs);
		for (int i = 0; i < count; i++)
			verbs_complete(verbs, dev, &wcs[i]);
		total += count;
	} while (count == POLL_BATCH && total <= WEFT_VERBS_CQ_SIZE);
	if (unlikely(count < 0))
		verbs_fail_dev(verbs, dev);
}

void weft_verbs_poll(struct weft_verbs *verbs)
{
	list_for_each(node, &verbs->devs)
		verbs_poll_dev(verbs, dev_of(node));
}
