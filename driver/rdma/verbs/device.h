/* SPDX-License-Identifier: GPL-2.0 */
/* This node's side of the RDMA link: devices, their queues, and rails. */
#ifndef WEFT_DEVICE_H
#define WEFT_DEVICE_H

#undef pr_fmt
#define pr_fmt(fmt) "weft: " fmt

#include <linux/in6.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "../../mem/attach.h"
#include "place.h"
#include "../session/wire.h"

#define WEFT_WINDOW_PAGES (WEFT_WINDOW_MAX / PAGE_SIZE)
#define WEFT_MAX_SGE 32
#define WEFT_POLL_BATCH 16

struct weft_conn;

/**
 * struct weft_srq - receive buffers that connections share
 * @node: in the device's list
 * @dev: the device, which it lasts as long as
 * @conns: that use it; under the device's qp_lock
 * @ib: the queue; a buffer is back in it as soon as it has been read
 * @lock: protects the fields below
 * @buffers: all there are; none is freed before the queue
 * @count: of @buffers
 * @max: what @ib holds
 * @spare: buffers that back no connection's credits
 * @lent: credits that connections have beyond their first
 * @refill: makes up for buffers that broken queue pairs took with them
 */
struct weft_srq {
	struct list_head node;
	struct weft_dev *dev;
	unsigned int conns;
	struct ib_srq *ib;
	struct mutex lock;
	struct list_head buffers;
	unsigned int count;
	unsigned int max;
	unsigned int spare;
	unsigned int lent;
	struct work_struct refill;
};

struct weft_rxbuf {
	struct list_head node;
	struct weft_srq *srq;
	u64 dma;
	u8 *data;
};

/**
 * struct weft_rdma_cq - a completion queue that connections share
 * @node: in the device's list
 * @dev: the device, which it lasts as long as
 * @ib: the queue
 * @room: entries that no connection has reserved; under the device's qp_lock
 * @work: the poller
 * @stopped: the poller does nothing any more
 * @lock: held while completions are handled
 * @dying: a queue pair whose completions may outlive it; under @lock
 * @wc: under @lock
 */
struct weft_rdma_cq {
	struct list_head node;
	struct weft_dev *dev;
	struct ib_cq *ib;
	unsigned int room;
	struct work_struct work;
	bool stopped;
	struct mutex lock;
	struct ib_qp *dying;
	struct ib_wc wc[WEFT_POLL_BATCH];
};

/* Marks the id of a send queue's request.  A receive's is its buffer. */
#define WEFT_WR_SEND 1

/**
 * struct weft_dev - an RDMA device; it outlives its rails
 * @ib: the device
 * @id: not 0, and never used again
 * @nic: the device, as dma-bufs are attached to it
 * @pd: its protection domain
 * @max_sge: in one RDMA WRITE
 * @qp_lock: held to make or destroy a queue pair; protects the lists below
 * @cqs: made as they are needed
 * @srqs: likewise
 * @events: reports changes to its ports
 */
struct weft_dev {
	struct ib_device *ib;
	u64 id;
	struct weft_nic nic;
	struct ib_pd *pd;
	unsigned int max_sge;
	struct mutex qp_lock;
	struct list_head cqs;
	struct list_head srqs;
	struct ib_event_handler events;
};

/**
 * struct weft_rail - one port of a device; it outlives its connections
 * @dev: the device
 * @port: its port
 * @index: in weft_rails
 * @ip: its address, IPv4 being mapped, or zero
 * @prefix: the length of its subnet's, as an IPv6 address
 * @up: it has an address, and the interface has carrier
 * @listener: once there is an address and a key
 * @place: of its hardware; constant while it has a usable connection
 * @conns: its connections, until they are freed; under weft_conns_lock
 * @bytes_sent: frames and RDMA payload
 * @bytes_received: likewise
 * @failovers: connections lost, whose traffic another rail took over
 * @lanes: direct lanes that it has been chosen for
 *
 * What may change is under weft_rails_lock, unless it says otherwise.
 */
struct weft_rail {
	struct weft_dev *dev;
	u32 port;
	unsigned int index;
	struct in6_addr ip;
	unsigned int prefix;
	bool up;
	struct rdma_cm_id *listener;
	struct weft_nic_place place;
	struct list_head conns;
	atomic64_t bytes_sent;
	atomic64_t bytes_received;
	atomic64_t failovers;
	atomic_t lanes;
};

/* No rdma_cm handler takes this lock, for its holder waits for them. */
extern struct mutex weft_rails_lock;
/*
 * For a job's thread, which must not hold up sessions with the lock above.  It
 * is held as well to change the array below, or a rail's address, state or
 * place.
 */
extern spinlock_t weft_rails_read_lock;
extern struct weft_rail *weft_rails[WEFT_MAX_RAILS];

#define weft_for_each_rail(rail)                    \
	for (int i_ = 0; i_ < WEFT_MAX_RAILS; i_++) \
		for (rail = weft_rails[i_]; rail; rail = NULL)

extern unsigned short weft_port;
/* For pollers, and for whatever sets connections up or takes them down. */
extern struct workqueue_struct *weft_cq_wq;
extern struct workqueue_struct *weft_conn_wq;

/* device.c */
extern struct ib_client weft_client;

/* srq.c */
extern u32 weft_srq_max_conns;
struct weft_srq *weft_srq_get(struct weft_dev *dev);
void weft_srq_put(struct weft_srq *srq, unsigned int have);
int weft_srq_reserve(struct weft_srq *srq, unsigned int have,
		     unsigned int more);
int weft_srq_post(struct weft_rxbuf *buf);
void weft_srqs_destroy(struct weft_dev *dev);

/* cq.c */
struct weft_rdma_cq *weft_rdma_cq_get(struct weft_dev *dev,
				      unsigned int entries);
void weft_rdma_cq_put(struct weft_rdma_cq *cq, unsigned int entries);
void weft_rdma_cq_destroy_qp(struct weft_rdma_cq *cq, struct ib_qp *qp);
void weft_rdma_cqs_destroy(struct weft_dev *dev);

/* rail.c */
int weft_rails_init(void);
void weft_rails_exit(void);
void weft_rails_add(struct weft_dev *dev);
void weft_rails_remove(struct weft_dev *dev);
int weft_rails_scan(void);
void weft_rails_scan_soon(void);
unsigned int weft_rails_list(struct in6_addr *ips);
struct weft_frame weft_rails_frame(struct in6_addr *ips);
struct weft_rail *weft_rail_at(u32 position);
bool weft_is_own_address(const struct in6_addr *ip);

/* address.c */
struct sockaddr *weft_sockaddr(struct sockaddr_storage *storage,
			       const struct in6_addr *ip, u16 port);
void weft_sockaddr_ip(const struct sockaddr_storage *storage,
		      struct in6_addr *ip);
void weft_address_set_ips(struct weft_address *addr, const struct in6_addr *ips,
			  unsigned int count);
int weft_address_get_ips(const struct weft_address *addr, struct in6_addr *ips);

/* key.c */
void weft_key_set(const u8 *key);
bool weft_has_key(void);
void weft_key_prove(u8 *proof, const void *text, size_t len);

#endif /* WEFT_DEVICE_H */
