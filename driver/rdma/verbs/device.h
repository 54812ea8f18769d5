/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices, and the calls that the verbs layer makes upwards. */
#ifndef WEFT_RDMA_DEVICE_H
#define WEFT_RDMA_DEVICE_H

#undef pr_fmt
#define pr_fmt(fmt) "weft: " fmt

#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "../../mem/attach.h"
#include "limits.h"

#define WEFT_WINDOW_PAGES (WEFT_WINDOW_MAX / PAGE_SIZE)
#define WEFT_MAX_SGE 32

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
 * @receive: a packet has arrived; from cq_work(), like the next two
 * @reposted: that packet's buffer is back in the receive queue
 * @sent: a send has completed; calls weft_sq_complete()
 * @written: an RDMA WRITE has left the send queue; called within
 *	weft_sq_complete() and weft_sq_release()
 */
struct weft_verbs_ops {
	bool (*may_listen)(void);
	rdma_cm_event_handler listener_event;
	void (*rails_changed)(void);
	void (*close_conns)(struct weft_rail *rail);
	void (*wait_conns)(struct weft_rail *rail);
	void (*receive)(struct weft_qp *qp, struct ib_wc *wc, const u8 *data);
	void (*reposted)(struct weft_qp *qp);
	void (*sent)(struct weft_qp *qp, u64 wr_id);
	void (*written)(struct weft_qp *qp, const struct weft_sq_slot *slot);
};

/**
 * struct weft_dev - an RDMA device; it outlives its rails
 * @ib: the RDMA core's device
 * @id: not 0, and never used again
 * @nic: the device, as dma-bufs are attached to it
 * @pd: its protection domain
 * @max_sge: in one RDMA WRITE
 * @qp_lock: held to make or destroy a queue pair; guards @cqs and @srqs
 * @cqs: completion queues, made as they are needed
 * @srqs: shared receive queues, made as they are needed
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

extern const struct weft_verbs_ops *weft_verbs_ops;
extern struct ib_client weft_client;
/* Runs cq_work(). */
extern struct workqueue_struct *weft_cq_wq;
/* Runs whatever sets connections up or takes them down. */
extern struct workqueue_struct *weft_conn_wq;

int weft_verbs_init(const struct weft_verbs_ops *ops);
void weft_verbs_exit(void);

#endif /* WEFT_RDMA_DEVICE_H */
