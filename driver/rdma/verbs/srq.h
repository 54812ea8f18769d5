/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues, and their buffers. */
#ifndef WEFT_RDMA_SRQ_H
#define WEFT_RDMA_SRQ_H

#include "device.h"

/**
 * struct weft_srq - receive buffers that connections share
 * @node: in the device's list
 * @dev: the device, which it lasts as long as
 * @conns: how many use it; under the device's qp_lock
 * @ib: the queue; a buffer is back in it as soon as it has been read
 * @lock: guards the fields below
 * @buffers: all of them; none is freed before the queue
 * @count: of @buffers
 * @max: the most buffers that @ib holds
 * @spare: buffers that back no connection's credits
 * @lent: credits that connections have beyond WEFT_CREDITS_FIRST
 * @refill: replaces buffers that broken queue pairs took with them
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

extern u32 weft_srq_max_conns;

struct weft_srq *weft_srq_get(struct weft_dev *dev);
void weft_srq_put(struct weft_srq *srq, unsigned int have);
int weft_srq_reserve(struct weft_srq *srq, unsigned int have,
		     unsigned int more);
int weft_srq_post(struct weft_rxbuf *buf);
void weft_srqs_destroy(struct weft_dev *dev);

#endif /* WEFT_RDMA_SRQ_H */
