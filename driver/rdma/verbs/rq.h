/* SPDX-License-Identifier: GPL-2.0 */
/* Receive queues, their buffers, and the credits that those back. */
#ifndef WEFT_RDMA_RQ_H
#define WEFT_RDMA_RQ_H

#include "device.h"

/* Entries in the receive queue of a queue pair that has its own. */
#define WEFT_RQ_DEPTH WEFT_CREDITS_MAX

/**
 * struct weft_rq - the receive buffers of one connection, or of many
 * @dev: the device
 * @srq: the shared receive queue that holds them, or NULL
 * @qp: without @srq, the queue pair whose own queue holds them
 * @node: in the device's list, if it has @srq
 * @conns: how many use it; under the device's qp_lock, like @retired
 * @retired: it takes no more connections, and ends with the last
 * @failed: the device has reported an error in @srq
 * @refill: replaces buffers that broken queue pairs took with them
 * @max: the most buffers that it holds
 * @buffers: all of them; under the device's rq_lock, like the fields below
 * @count: of @buffers
 * @spare: buffers that back no connection's credits
 * @lent: credits that its connections have beyond WEFT_CREDITS_FIRST
 */
struct weft_rq {
	struct weft_dev *dev;
	struct ib_srq *srq;
	struct ib_qp *qp;
	struct list_head node;
	unsigned int conns;
	bool retired;
	bool failed;
	struct work_struct refill;
	unsigned int max;
	struct list_head buffers;
	unsigned int count;
	unsigned int spare;
	unsigned int lent;
};

struct weft_rxbuf {
	struct list_head node;
	struct weft_rq *rq;
	u64 dma;
	u8 *data;
};

extern u32 weft_srq_max_conns;
extern u32 weft_max_lent;

/* With the device's qp_lock. */
struct weft_rq *weft_rq_get(struct weft_dev *dev);
void weft_rq_put(struct weft_rq *rq, unsigned int share, bool lost);

/* @share is how many credits the connection has been given. */
int weft_rq_reserve_first(struct weft_rq *rq);
unsigned int weft_rq_lend(struct weft_rq *rq, unsigned int share);
bool weft_rq_is_overdrawn(const struct weft_rq *rq, unsigned int share);
void weft_rq_repay(struct weft_rq *rq, unsigned int share);

int weft_rxbuf_post(struct weft_rxbuf *buf);
int weft_rq_repost(struct weft_rxbuf *buf);
void weft_rqs_destroy(struct weft_dev *dev);

#endif /* WEFT_RDMA_RQ_H */
