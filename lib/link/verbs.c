// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A lane's queue pair, through rdma-core.  Nothing here waits for the network.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>

#include "verbs.h"

/* Beyond the peer's window, for its acknowledgements. */
#define RECEIVES (WEFT_LANE_SLOTS + 8)
#define SENDS (2 * WEFT_LANE_SLOTS)
#define SIGNAL_EVERY 16
#define INLINE_MAX 64
#define RESOLVE_MS 2000
#define RETRIES 7
#define SEND_ID 1

union address {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
};

/**
 * struct weft_verbs - rdma-core's objects, each NULL until it is made
 * @events: rdma_cm's
 * @listener: of the side that sent the request, until the peer connects
 * @id: the connection, which holds the queue pair
 * @comp_channel: for completion events
 * @cq: for both directions
 * @sent: the map's slots, registered
 * @own: @memory, registered
 * @map: the lane's
 * @epoll_fd: that watches @events and @comp_channel
 * @secret: from the lane request
 * @rail: this end's address, traffic class and service level
 * @peer: where the other side listens, if this one dials
 * @path: to dial on, once rdma_cm's own has turned out to have another level
 * @connected: rdma_cm has said so
 * @armed: @cq will signal @comp_channel
 * @max_inline: the longest send that the device copies when it is posted
 * @posted: sends
 * @completed: sends known to have ended
 * @next: the buffer that the next arrival fills
 * @len: of the arrival in that buffer, or 0
 * @memory: what the device reaches, apart from @map
 * @memory.buffers: posted in turn
 * @memory.acks: one for each place in the send queue
 */
struct weft_verbs {
	struct rdma_event_channel *events;
	struct rdma_cm_id *listener;
	struct rdma_cm_id *id;
	struct ibv_comp_channel *comp_channel;
	struct ibv_cq *cq;
	struct ibv_mr *sent;
	struct ibv_mr *own;
	struct weft_lane *map;
	int epoll_fd;
	uint8_t secret[sizeof(((struct weft_lane_request *)0)->secret)];
	struct weft_lane_open rail;
	union address peer;
	struct ibv_path_data path;
	bool connected;
	bool armed;
	uint32_t max_inline;
	uint32_t posted;
	uint32_t completed;
	uint32_t next;
	uint32_t len;
	struct {
		struct weft_lane_slot buffers[RECEIVES];
		struct weft_record acks[SENDS];
	} memory;
};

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

static int verbs_watch_fd(struct weft_verbs *verbs, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return fcntl(fd, F_SETFL, O_NONBLOCK) ?:
		       epoll_ctl(verbs->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

void weft_verbs_close(struct weft_verbs *verbs)
{
	if (verbs->id && verbs->id->qp)
		rdma_destroy_qp(verbs->id);
	if (verbs->sent)
		ibv_dereg_mr(verbs->sent);
	if (verbs->own)
		ibv_dereg_mr(verbs->own);
	if (verbs->cq)
		ibv_destroy_cq(verbs->cq);
	if (verbs->comp_channel) {
		epoll_ctl(verbs->epoll_fd, EPOLL_CTL_DEL,
			  verbs->comp_channel->fd, NULL);
		ibv_destroy_comp_channel(verbs->comp_channel);
	}
	if (verbs->id)
		rdma_destroy_id(verbs->id);
	if (verbs->listener)
		rdma_destroy_id(verbs->listener);
	epoll_ctl(verbs->epoll_fd, EPOLL_CTL_DEL, verbs->events->fd, NULL);
	rdma_destroy_event_channel(verbs->events);
	free(verbs);
}

static struct weft_verbs *verbs_create(struct weft_lane *map, int epoll_fd,
				       const struct weft_lane_open *rail)
{
	struct weft_verbs *verbs = calloc(1, sizeof(*verbs));

	if (!verbs)
		return NULL;
	verbs->map = map;
	verbs->rail = *rail;
	verbs->epoll_fd = epoll_fd;
	verbs->events = rdma_create_event_channel();
	if (verbs->events)
		return verbs;
	free(verbs);
	return NULL;
}

/* ENODEV is for good: this process has no rdma_cm. */
static int verbs_create_error(void)
{
	return errno == ENOMEM || errno == EMFILE || errno == ENFILE ? -errno :
								       -ENODEV;
}

static int verbs_finish_open(struct weft_verbs **out, struct weft_verbs *verbs,
			     bool failed)
{
	if (failed) {
		weft_verbs_close(verbs);
		return -ENOTCONN;
	}
	*out = verbs;
	return 0;
}

/* Make *@id, bound to the rail and in its traffic class.  Returns 0 or -1. */
static int verbs_bind_id(struct weft_verbs *verbs, struct rdma_cm_id **id)
{
	union address addr = address_of(verbs->rail.ip, 0);
	uint8_t tos = verbs->rail.traffic_class;

	if (rdma_create_id(verbs->events, id, NULL, RDMA_PS_TCP) ||
	    rdma_bind_addr(*id, &addr.any))
		return -1;
	if (verbs->rail.traffic_class < 0)
		return 0;
	return rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos,
			       sizeof(tos));
}

static int verbs_resolve_peer(struct weft_verbs *verbs)
{
	union address own = address_of(verbs->rail.ip, 0);

	return verbs_bind_id(verbs, &verbs->id) ?:
		       rdma_resolve_addr(verbs->id, &own.any, &verbs->peer.any,
					 RESOLVE_MS);
}

int weft_verbs_listen(struct weft_verbs **out, struct weft_lane *map,
		      int epoll_fd, const struct weft_lane_open *rail,
		      struct weft_lane_request *request)
{
	struct weft_verbs *verbs = verbs_create(map, epoll_fd, rail);
	bool failed;

	if (!verbs)
		return verbs_create_error();
	failed = verbs_watch_fd(verbs, verbs->events->fd) ||
		 getentropy(verbs->secret, sizeof(verbs->secret)) ||
		 verbs_bind_id(verbs, &verbs->listener) ||
		 rdma_listen(verbs->listener, 1);
	if (!failed)
		request->port = rdma_get_src_port(verbs->listener);
	memcpy(request->ip, rail->ip, sizeof(request->ip));
	memcpy(request->secret, verbs->secret, sizeof(verbs->secret));
	return verbs_finish_open(out, verbs, failed);
}

int weft_verbs_connect(struct weft_verbs **out, struct weft_lane *map,
		       int epoll_fd, const struct weft_lane_open *rail,
		       const struct weft_lane_request *request)
{
	struct weft_verbs *verbs = verbs_create(map, epoll_fd, rail);

	if (!verbs)
		return verbs_create_error();
	memcpy(verbs->secret, request->secret, sizeof(verbs->secret));
	verbs->peer = address_of(request->ip, request->port);
	return verbs_finish_open(out, verbs,
				 verbs_watch_fd(verbs, verbs->events->fd) ||
					 verbs_resolve_peer(verbs));
}

/* iWARP has no paths, and so no service levels. */
static bool verbs_has_wrong_level(const struct weft_verbs *verbs)
{
	const struct rdma_route *route = &verbs->id->route;

	return verbs->rail.service_level >= 0 && route->num_paths &&
	       route->path_rec->sl != verbs->rail.service_level &&
	       !verbs->path.flags;
}

/*
 * rdma_cm takes a path only in place of resolving one.  So copy the path that
 * it has found, with the rail's service level, and start again with a new id.
 */
static int verbs_redial_on_level(struct weft_verbs *verbs)
{
	const struct ibv_sa_path_rec *found = verbs->id->route.path_rec;
	const uint8_t exactly = 2 << 6, reversible = 1 << 7;

	verbs->path.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY |
			    IBV_PATH_FLAG_BIDIRECTIONAL;
	verbs->path.path = (struct ibv_path_record){
		.dgid = found->dgid,
		.sgid = found->sgid,
		.dlid = found->dlid,
		.slid = found->slid,
		.flowlabel_hoplimit = htobe32(be32toh(found->flow_label) << 8 |
					      found->hop_limit),
		.tclass = found->traffic_class,
		.reversible_numpath = reversible | 1,
		.pkey = found->pkey,
		.qosclass_sl = htobe16(verbs->rail.service_level),
		.mtu = exactly | found->mtu,
		.rate = exactly | found->rate,
		.packetlifetime = exactly | found->packet_life_time,
	};
	rdma_destroy_id(verbs->id);
	verbs->id = NULL;
	return verbs_resolve_peer(verbs);
}

static int verbs_resolve_route(struct weft_verbs *verbs)
{
	if (!verbs->path.flags)
		return rdma_resolve_route(verbs->id, RESOLVE_MS);
	return rdma_set_option(verbs->id, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH,
			       &verbs->path, sizeof(verbs->path));
}

static int post_receive(struct weft_verbs *verbs, uint32_t index)
{
	struct ibv_sge sge = { (uintptr_t)&verbs->memory.buffers[index],
			       sizeof(*verbs->memory.buffers),
			       verbs->own->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	return ibv_post_recv(verbs->id->qp, &wr, &bad) ? -EIO : 0;
}

/* No device states its limit on inline data, and some refuse to exceed it. */
static bool verbs_create_qp(struct weft_verbs *verbs)
{
	for (uint32_t want = INLINE_MAX;; want = want / 2 & ~15U) {
		struct ibv_qp_init_attr attr = {
			.send_cq = verbs->cq,
			.recv_cq = verbs->cq,
			.cap = { SENDS, RECEIVES, 1, 1, want },
			.qp_type = IBV_QPT_RC,
		};

		if (!rdma_create_qp(verbs->id, NULL, &attr)) {
			verbs->max_inline = attr.cap.max_inline_data < want ?
						    attr.cap.max_inline_data :
						    want;
			return true;
		}
		if (!want)
			return false;
	}
}

/* Ranks that are bound to different CPUs get different interrupts. */
static int verbs_choose_vector(const struct ibv_context *device)
{
	int cpu = sched_getcpu();

	return cpu > 0 && device->num_comp_vectors > 0 ?
		       cpu % device->num_comp_vectors :
		       0;
}

static bool make_queue_pair(struct weft_verbs *verbs)
{
	struct rdma_cm_id *id = verbs->id;

	verbs->comp_channel = ibv_create_comp_channel(id->verbs);
	if (!verbs->comp_channel ||
	    verbs_watch_fd(verbs, verbs->comp_channel->fd))
		return false;
	verbs->cq = ibv_create_cq(id->verbs, SENDS + RECEIVES, NULL,
				  verbs->comp_channel,
				  verbs_choose_vector(id->verbs));
	if (!verbs->cq || !verbs_create_qp(verbs))
		return false;
	verbs->sent = ibv_reg_mr(id->qp->pd, verbs->map->slots,
				 sizeof(verbs->map->slots), 0);
	verbs->own = ibv_reg_mr(id->qp->pd, &verbs->memory,
				sizeof(verbs->memory), IBV_ACCESS_LOCAL_WRITE);
	if (!verbs->sent || !verbs->own)
		return false;
	for (uint32_t i = 0; i < RECEIVES; i++)
		if (post_receive(verbs, i))
			return false;
	return true;
}

static bool shows_secret(const struct weft_verbs *verbs,
			 const struct rdma_conn_param *param)
{
	const uint8_t *shown = param->private_data;
	uint8_t differs = 0;

	if (verbs->id || param->private_data_len < sizeof(verbs->secret))
		return false;
	for (size_t i = 0; i < sizeof(verbs->secret); i++)
		differs |= shown[i] ^ verbs->secret[i];
	return !differs;
}

/* Returns false if the connection has failed. */
static bool verbs_handle_cm_event(struct weft_verbs *verbs,
				  enum rdma_cm_event_type type)
{
	struct rdma_conn_param param = { .responder_resources = 1,
					 .initiator_depth = 1,
					 .retry_count = RETRIES,
					 .rnr_retry_count = RETRIES };

	switch (type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		return !verbs_resolve_route(verbs);
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		if (verbs_has_wrong_level(verbs))
			return !verbs_redial_on_level(verbs);
		param.private_data = verbs->secret;
		param.private_data_len = sizeof(verbs->secret);
		return make_queue_pair(verbs) &&
		       !rdma_connect(verbs->id, &param);
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		return make_queue_pair(verbs) &&
		       !rdma_accept(verbs->id, &param);
	case RDMA_CM_EVENT_ESTABLISHED:
		if (verbs->listener)
			rdma_destroy_id(verbs->listener);
		verbs->listener = NULL;
		verbs->connected = true;
		return true;
	default:
		return false;
	}
}

int weft_verbs_events(struct weft_verbs *verbs)
{
	struct rdma_cm_event *event;
	struct ibv_cq *cq;
	void *ignored;

	while (verbs->armed &&
	       !ibv_get_cq_event(verbs->comp_channel, &cq, &ignored)) {
		ibv_ack_cq_events(cq, 1);
		verbs->armed = false;
	}
	while (!rdma_get_cm_event(verbs->events, &event)) {
		enum rdma_cm_event_type type = event->event;
		struct rdma_cm_id *id = event->id;
		bool unauthorized = type == RDMA_CM_EVENT_CONNECT_REQUEST &&
				    !shows_secret(verbs, &event->param.conn);

		rdma_ack_cm_event(event);
		if (unauthorized) {
			rdma_destroy_id(id);
			continue;
		}
		if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
			verbs->id = id;
		if (!verbs_handle_cm_event(verbs, type))
			return -ENOTCONN;
	}
	return verbs->connected;
}

int weft_verbs_arm(struct weft_verbs *verbs)
{
	if (verbs->armed || !verbs->connected)
		return 0;
	verbs->armed = true;
	return ibv_req_notify_cq(verbs->cq, 0) ? -EIO : 0;
}

static bool verbs_has_room(const struct weft_verbs *verbs)
{
	return verbs->posted - verbs->completed < SENDS;
}

static int verbs_post_send(struct weft_verbs *verbs, const void *bytes,
			   uint32_t len, const struct ibv_mr *mr)
{
	struct ibv_sge sge = { (uintptr_t)bytes, len, mr->lkey };
	struct ibv_send_wr wr = { .wr_id = SEND_ID,
				  .sg_list = &sge,
				  .num_sge = 1,
				  .opcode = IBV_WR_SEND };
	struct ibv_send_wr *bad;

	if (len <= verbs->max_inline)
		wr.send_flags |= IBV_SEND_INLINE;
	if (++verbs->posted % SIGNAL_EVERY == 0)
		wr.send_flags |= IBV_SEND_SIGNALED;
	return ibv_post_send(verbs->id->qp, &wr, &bad) ? -EIO : 0;
}

int weft_verbs_send(struct weft_verbs *verbs, const void *bytes, uint32_t len)
{
	if (!verbs_has_room(verbs))
		return -ENOBUFS;
	return verbs_post_send(verbs, bytes, len, verbs->sent);
}

int weft_verbs_send_ack(struct weft_verbs *verbs, uint32_t taken)
{
	struct weft_record *ack = &verbs->memory.acks[verbs->posted % SENDS];

	if (!verbs_has_room(verbs))
		return -ENOBUFS;
	ack->channel = taken;
	return verbs_post_send(verbs, ack, sizeof(*ack), verbs->own);
}

int weft_verbs_peek(struct weft_verbs *verbs,
		    const struct weft_lane_slot **slot)
{
	*slot = &verbs->memory.buffers[verbs->next];
	while (!verbs->len) {
		struct ibv_wc wc;
		int count = ibv_poll_cq(verbs->cq, 1, &wc);

		if (!count)
			return 0;
		if (count < 0 || wc.status != IBV_WC_SUCCESS)
			return -EIO;
		if (wc.wr_id == SEND_ID)
			verbs->completed += SIGNAL_EVERY;
		else if (wc.byte_len >= sizeof((*slot)->record))
			verbs->len = wc.byte_len;
		else
			return -EBADMSG;
	}
	return (int)verbs->len;
}

int weft_verbs_release(struct weft_verbs *verbs)
{
	uint32_t index = verbs->next;

	verbs->len = 0;
	verbs->next = (index + 1) % RECEIVES;
	return post_receive(verbs, index);
}
