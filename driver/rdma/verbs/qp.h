/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs. */
#ifndef WEFT_RDMA_QP_H
#define WEFT_RDMA_QP_H

#include "sq.h"

/* When a queue pair breaks, all its requests complete. */
#define WEFT_CONN_COMPLETIONS (WEFT_SQ_DEPTH + WEFT_CREDITS_MAX + 1)

/**
 * struct weft_qp - a reliable queue pair
 * @dev: its device
 * @ib: the RDMA core's, once it has been made
 * @cq: its completion queue
 * @rq: its receive queue
 * @node: in the device's list, if it has @cq
 * @drained: it will take no more buffers from a shared receive queue
 * @error: why it is closing; set once, with no lock
 * @close_work: its user's; queued when @error is set
 * @sq: its send queue
 */
struct weft_qp {
	struct weft_dev *dev;
	struct ib_qp *ib;
	struct weft_rdma_cq *cq;
	struct weft_rq *rq;
	struct list_head node;
	struct completion drained;
	int error;
	struct work_struct close_work;
	struct weft_sq sq;
};

static inline u32 weft_sq_used(const struct weft_qp *qp)
{
	return qp->sq.head - qp->sq.tail;
}

int weft_qp_create(struct weft_qp *qp, struct rdma_cm_id *id, u32 port);
void weft_qp_close(struct weft_qp *qp, int error);
void weft_qp_destroy(struct weft_qp *qp, unsigned int share);

#endif /* WEFT_RDMA_QP_H */
