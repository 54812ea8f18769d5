/* SPDX-License-Identifier: GPL-2.0 */
/* The devices' completion queues. */
#ifndef WEFT_RDMA_CQ_H
#define WEFT_RDMA_CQ_H

#include <linux/hrtimer.h>

#include "device.h"

#define WEFT_POLL_BATCH 16

/**
 * struct weft_rdma_cq - a completion queue that queue pairs share
 * @node: in the device's list
 * @dev: the device
 * @ib: the queue
 * @id: its name for weft_rdma_cq_busy_poll(), or 0
 * @max_qps: how many queue pairs it has entries for
 * @nr_qps: those that have reserved theirs; under the device's qp_lock
 * @work: runs cq_work()
 * @handover_work: does the same, for a program that has been polling
 * @polled_until: programs poll it, so it needs no interrupt until then; in ns
 * @timer: queues @handover_work at that time
 * @failed: it is not polled or chosen any more, and ends with its queue pairs
 * @qps_lock: held for reading to make a queue pair, so that none is given the
 *	address in @dying
 * @lock: held while completions are handled; guards the fields below
 * @dying: a queue pair whose completions may outlive it
 * @nr_polled: entries in @wc
 * @nr_handled: the first so many of them are done with
 * @wc: the batch that is being handled
 */
struct weft_rdma_cq {
	struct list_head node;
	struct weft_dev *dev;
	struct ib_cq *ib;
	u32 id;
	unsigned int max_qps;
	unsigned int nr_qps;
	struct work_struct work;
	struct work_struct handover_work;
	u64 polled_until;
	struct hrtimer timer;
	bool failed;
	struct rw_semaphore qps_lock;
	struct mutex lock;
	struct ib_qp *dying;
	int nr_polled;
	int nr_handled;
	struct ib_wc wc[WEFT_POLL_BATCH];
};

struct weft_rdma_cq *weft_rdma_cq_get(struct weft_dev *dev);
void weft_rdma_cq_put(struct weft_rdma_cq *cq);
int weft_rdma_cq_destroy_qp(struct weft_rdma_cq *cq, struct ib_qp *qp);
void weft_rdma_cqs_destroy(struct weft_dev *dev);

/* From a job's thread.  Neither sleeps, and the queue may be gone. */
void weft_rdma_cq_busy_poll(u32 id, u64 hold_ns);
void weft_rdma_cq_end_busy_poll(u32 id);

#endif /* WEFT_RDMA_CQ_H */
