/* SPDX-License-Identifier: GPL-2.0 */
/* Send queues. */
#ifndef WEFT_RDMA_SQ_H
#define WEFT_RDMA_SQ_H

#include "device.h"

#define WEFT_SQ_DEPTH 128
#define WEFT_SLOT_SIZE 128
/* Marks the id of a send queue's request.  A receive's id is its buffer. */
#define WEFT_WR_SEND 1
/* The most requests for one doorbell, and their scatter entries. */
#define WEFT_CHAIN_WRS 8
#define WEFT_CHAIN_SGES (3 * WEFT_MAX_SGE)

union weft_wr {
	struct ib_send_wr send;
	struct ib_rdma_wr rdma;
	struct ib_reg_wr reg;
};

/**
 * struct weft_sq_slot - what a posted request holds until it completes
 * @packet: a packet too long for the slot's own bytes
 * @dma: of @packet, or of the slot's own bytes
 * @len: of the room at @dma
 * @written: bytes, if it is an RDMA WRITE
 * @posted_at: of such a write, in jiffies
 * @cookie: as given to weft_sq_add() with such a write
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
 * struct weft_sq - a send queue
 * @head: requests added
 * @tail: requests whose slots have been freed
 * @done: requests known to be complete; written with no lock
 * @signalled: @head after the last request that asked for a completion
 * @bytes: WEFT_SLOT_SIZE for each slot, always mapped
 * @dma: of @bytes
 * @spare: for a long packet when no memory or mapping is to be had at once
 * @spare_dma: of @spare
 * @spare_busy: a request holds @spare
 * @max_sge: in one request
 * @max_inline: the longest packet that is copied into its request
 * @nr_chained: requests in @chain
 * @nr_sges: entries in @sges
 * @chain: requests that have been added, and not posted yet
 * @sges: theirs
 * @slots: by position
 */
struct weft_sq {
	u32 head;
	u32 tail;
	u32 done;
	u32 signalled;
	u8 *bytes;
	u64 dma;
	u8 *spare;
	u64 spare_dma;
	bool spare_busy;
	u32 max_sge;
	u32 max_inline;
	unsigned int nr_chained;
	unsigned int nr_sges;
	union weft_wr chain[WEFT_CHAIN_WRS];
	struct ib_sge sges[WEFT_CHAIN_SGES];
	struct weft_sq_slot slots[WEFT_SQ_DEPTH];
};

int weft_sq_init(struct weft_qp *qp);
void weft_sq_complete(struct weft_qp *qp, u64 wr_id);

/* The queue's user serializes these. */
union weft_wr *weft_sq_begin(struct weft_qp *qp, unsigned int nr_sges);
void weft_sq_add(struct weft_qp *qp, struct ib_send_wr *wr, void *cookie);
u8 *weft_sq_get_packet(struct weft_qp *qp, u32 len);
void weft_sq_send_packet(struct weft_qp *qp, u32 len, const u32 *invalidate);
void weft_sq_write_word(struct weft_qp *qp, u64 value, u32 rkey, u64 iova,
			void *cookie);
void weft_sq_flush(struct weft_qp *qp);
void weft_sq_retire(struct weft_qp *qp);
bool weft_sq_has_writes(struct weft_qp *qp);
void weft_sq_release(struct weft_qp *qp);

#endif /* WEFT_RDMA_SQ_H */
