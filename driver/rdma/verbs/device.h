/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices, and the calls that the verbs layer makes upwards. */
#ifndef WEFT_RDMA_DEVICE_H
#define WEFT_RDMA_DEVICE_H

#undef pr_fmt
#define pr_fmt(fmt) "weft: " fmt

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "../../mem/nic.h"
#include "limits.h"
#include "loopback.h"
#include "mr_pool.h"

/* In one RDMA WRITE.  More would double the size of mlx5's send queues. */
#define WEFT_MAX_SGE 16

struct weft_qp;
struct weft_rail;
struct weft_sq_slot;

/**
 * struct weft_verbs_ops - what the verbs layer calls in the session layer
 * @may_listen: may rails accept connections yet?
 * @listener_event: the rdma_cm handler of listeners, whose context is the rail
 * @rails_changed: a rail's address or state has; with weft_rails_lock
 * @close_conns: starts to close all of a rail's connections
 * @wait_conns: returns once those have been freed
 * @receive: a packet has arrived; with its completion queue's lock, like the
 *	next two.  Unless it @may_sleep it may return false, and is then called
 *	again from a thread that may
 * @reposted: that packet's buffer is back in the receive queue; does not sleep
 * @sent: a send has completed, which is a write with a cookie if @has_cookie;
 *	does not sleep
 * @written: an RDMA WRITE has left the send queue; called within
 *	weft_sq_retire() and weft_sq_release()
 */
struct weft_verbs_ops {
	bool (*may_listen)(void);
	rdma_cm_event_handler listener_event;
	void (*rails_changed)(void);
	void (*close_conns)(struct weft_rail *rail);
	void (*wait_conns)(struct weft_rail *rail);
	bool (*receive)(struct weft_qp *qp, struct ib_wc *wc, const u8 *data,
			bool may_sleep);
	void (*reposted)(struct weft_qp *qp);
	void (*sent)(struct weft_qp *qp, bool has_cookie);
	void (*written)(struct weft_qp *qp, const struct weft_sq_slot *slot);
};

/**
 * struct weft_dev - an RDMA device; it outlives its rails
 * @ib: the RDMA core's device
 * @node: in the list of devices
 * @id: not 0, and never used again
 * @nic: the device, as dma-bufs are attached to it
 * @pd: its protection domain
 * @mr_pages: the most that one memory region covers
 * @max_segment: the longest entry of a scatterlist that it can map
 * @bounces: its DMA may go through bounce buffers, of which there are few
 * @needs_sync: a mapping has needed syncs, so none is kept with a pin
 * @mrs: its memory regions
 * @lease_mrs: the one account of all leases there, which never waits
 * @loopbacks: its queue pairs for copies and flushes of device buffers
 * @qp_lock: guards @qps, @cqs and @srqs
 * @qps: queue pairs that have booked their queues
 * @cqs: completion queues, made as they are needed
 * @srqs: shared receive queues, made as they are needed
 * @reports_last_wqe: it has been seen to say when a queue pair has drained
 * @rq_lock: guards its receive queues' buffers, and the next three fields
 * @nr_buffers: in all its receive queues
 * @lent: credits that its connections have beyond WEFT_CREDITS_FIRST
 * @borrowers: connections that have such credits
 * @events: reports changes to its ports, and its failure
 * @fatal: it has reported such a failure, and @recover_work has yet to run
 * @recover_work: closes the queue pairs whose queues have failed
 * @dma_maps: of programs' buffers, so far
 * @interrupts: that its completion queues have raised
 * @wakeups: times that a worker has polled one of them
 */
struct weft_dev {
	struct ib_device *ib;
	struct list_head node;
	u64 id;
	struct weft_nic nic;
	struct ib_pd *pd;
	unsigned int mr_pages;
	unsigned int max_segment;
	bool bounces;
	bool needs_sync;
	struct weft_mr_pool mrs;
	struct weft_mr_account lease_mrs;
	struct weft_loopback_pool loopbacks;
	struct mutex qp_lock;
	struct list_head qps;
	struct list_head cqs;
	struct list_head srqs;
	bool reports_last_wqe;
	struct mutex rq_lock;
	unsigned int nr_buffers;
	unsigned int lent;
	unsigned int borrowers;
	struct ib_event_handler events;
	atomic_t fatal;
	struct work_struct recover_work;
	atomic_long_t dma_maps;
	atomic_long_t interrupts;
	atomic_long_t wakeups;
};

/*
 * How much of a device's @total one of its users may have, if @holders have
 * some now and it has @held.  One share is left over for the next that comes.
 */
static inline unsigned int weft_fair_share(unsigned int total,
					   unsigned int holders,
					   unsigned int held)
{
	return total / (holders + !held + 1);
}

extern const struct weft_verbs_ops *weft_verbs_ops;
extern struct ib_client weft_client;
/* Runs cq_work(), on the CPU of the interrupt. */
extern struct workqueue_struct *weft_cq_wq;
/* Runs what a job's thread hands over.  That may never leave its own CPU. */
extern struct workqueue_struct *weft_handover_wq;
/* Runs whatever sets connections up or takes them down. */
extern struct workqueue_struct *weft_conn_wq;

/* The least max_segment of any device that the node has had. */
extern unsigned int weft_max_segment;

u8 *weft_packet_buf_alloc(struct weft_dev *dev, u64 *dma,
			  enum dma_data_direction dir);
void weft_packet_buf_free(struct weft_dev *dev, u8 *bytes, u64 dma,
			  enum dma_data_direction dir);
void weft_dev_recover(struct weft_dev *dev, enum ib_event_type event);
void weft_dev_destroy_failed(struct weft_dev *dev, const char *what, int error);
void weft_devs_each(void (*fn)(struct weft_dev *dev, void *arg), void *arg);
int weft_verbs_init(const struct weft_verbs_ops *ops);
void weft_verbs_exit(void);

#endif /* WEFT_RDMA_DEVICE_H */
