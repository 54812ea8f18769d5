/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs and their send queues. */
#ifndef WEFT_RDMA_QP_H
#define WEFT_RDMA_QP_H

#include "device.h"

#define WEFT_SQ_DEPTH 128
/* When a queue pair breaks, all its requests complete. */
#define WEFT_CONN_COMPLETIONS (WEFT_SQ_DEPTH + WEFT_CREDITS_MAX + 1)
#define WEFT_SLOT_SIZE 128
/* Marks the id of a send queue's request.  A receive's id is its buffer. */
#define WEFT_WR_SEND 1

/**
 * struct weft_sq_slot - what a posted request holds until it completes
 * @packet: a packet too long for the slot's own bytes
 * @dma: of @packet, or of the slot's own bytes
 * @len: of the room at @dma
 * @written: bytes, if it is an RDMA WRITE
 * @posted_at: of such a write, in jiffies
 * @cookie: as given to weft_qp_post() with such a write
 */
struct weft_sq_slot {
	void *packet;
	u64 dma;
	u32 len;
	u32 written;
	unsigned long posted_at;
	void *cookie;
};

/**
 * struct weft_sq - a send queue; its user serializes all calls that touch it
 * @head: requests posted
 * @tail: requests known to be complete
 * @signalled: @head after the last request that asked for a completion
 * @bytes: WEFT_SLOT_SIZE for each slot, always mapped
 * @dma: of @bytes
 * @spare: for a long packet when no memory or mapping is to be had at once
 * @spare_dma: of @spare
 * @spare_busy: a request holds @spare
 * @max_sge: in one request
 * @sge: room to build a request in
 * @slots: by position
 */
struct weft_sq {
	u32 head;
	u32 tail;
	u32 signalled;
	u8 *bytes;
	u64 dma;
	u8 *spare;
	u64 spare_dma;
	bool spare_busy;
	u32 max_sge;
	struct ib_sge sge[WEFT_MAX_SGE];
	struct weft_sq_slot slots[WEFT_SQ_DEPTH];
};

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
void weft_qp_post(struct weft_qp *qp, struct ib_send_wr *wr, void *cookie);
u8 *weft_qp_get_packet(struct weft_qp *qp, u32 len);
void weft_qp_send_packet(struct weft_qp *qp, u32 len, const u32 *invalidate);
void weft_sq_complete(struct weft_qp *qp, u64 wr_id);
void weft_sq_release(struct weft_qp *qp);

#endif /* WEFT_RDMA_QP_H */
