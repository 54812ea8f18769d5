/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The names of counters, by number; NULL where there is none. */
#ifndef WEFT_COUNTER_NAMES_H
#define WEFT_COUNTER_NAMES_H

#include "uapi/weft.h"

static const char *const weft_counter_names[WEFT_NR_COUNTERS] = {
	[WEFT_C_LOCAL_MESSAGES_SENT] = "local.messages_sent",
	[WEFT_C_LOCAL_BYTES_SENT] = "local.bytes_sent",
	[WEFT_C_LOCAL_MESSAGES_RECEIVED] = "local.messages_received",
	[WEFT_C_LOCAL_BYTES_RECEIVED] = "local.bytes_received",
	[WEFT_C_RDMA_MESSAGES_SENT] = "rdma.messages_sent",
	[WEFT_C_RDMA_BYTES_SENT] = "rdma.bytes_sent",
	[WEFT_C_RDMA_MESSAGES_RECEIVED] = "rdma.messages_received",
	[WEFT_C_RDMA_BYTES_RECEIVED] = "rdma.bytes_received",
	[WEFT_C_UNEXPECTED_MESSAGES] = "unexpected.messages",
	[WEFT_C_UNEXPECTED_BYTES] = "unexpected.bytes",
	[WEFT_C_SEND_STALLS] = "send.stalls",
	[WEFT_C_RMA_OPERATIONS] = "rma.operations",
	[WEFT_C_RMA_BYTES] = "rma.bytes",
	[WEFT_C_LANE_MESSAGES_SENT] = "lane.messages_sent",
	[WEFT_C_LANE_MESSAGES_RECEIVED] = "lane.messages_received",
	[WEFT_C_COLL_OPERATIONS] = "collective.operations",
	[WEFT_C_COLL_OFFLOADED] = "collective.offloaded",
	[WEFT_C_LANE_MEDIUM_SENT] = "lane.medium_sent",
	[WEFT_C_LANE_MISSES] = "lane.misses",
	[WEFT_C_LANE_INTERRUPTS] = "lane.interrupts",
	[WEFT_C_DOORBELLS] = "doorbells",
	[WEFT_C_LOOKAHEAD_HITS] = "lookahead.hits",
	[WEFT_C_LOCAL_BYTES_COPIED] = "local.bytes_copied",
	[WEFT_C_RDMA_BYTES_COPIED] = "rdma.bytes_copied",
	[WEFT_C_RDMA_BYTES_DIRECT] = "rdma.bytes_direct",
	[WEFT_C_RDMA_BYTES_SAVED] = "rdma.bytes_saved",
	[WEFT_C_RDMA_SESSIONS] = "rdma.sessions",
	[WEFT_C_RDMA_RECONNECTS] = "rdma.reconnects",
	[WEFT_C_RDMA_REFUSALS] = "rdma.refusals",
	[WEFT_C_CACHE_HITS] = "cache.hits",
	[WEFT_C_CACHE_MISSES] = "cache.misses",
	[WEFT_C_CACHE_ENTRIES] = "cache.entries",
	[WEFT_C_PINNED_BYTES] = "pinned.bytes",
	[WEFT_C_RDMA_SEGMENTS] = "rdma.segments",
	[WEFT_C_RDMA_RETRIES] = "rdma.retries",
	[WEFT_C_RDMA_FAILOVERS] = "rdma.failovers",
	[WEFT_C_DMABUF_BYTES_DIRECT] = "dmabuf.bytes_direct",
	[WEFT_C_DMABUF_BYTES_MAPPED] = "dmabuf.bytes_mapped",
	[WEFT_C_DMABUF_BYTES_STAGED] = "dmabuf.bytes_staged",
	[WEFT_C_LANES_OPEN] = "lane.open",
	[WEFT_C_LANE_REPEATS] = "lane.repeats",
	[WEFT_C_URING_OPERATIONS] = "uring.operations",
	[WEFT_C_RDMA_BUSY_CHANNELS] = "rdma.busy_channels",
	[WEFT_C_RDMA_BUSY_POLLS] = "rdma.busy_polls",
	[WEFT_C_RMA_LEASED] = "rma.leased",
	[WEFT_C_RDMA_EARLY_CTS_SENT] = "rdma.early_cts_sent",
	[WEFT_C_RDMA_EARLY_CTS_HITS] = "rdma.early_cts_hits",
	[WEFT_C_RDMA_EARLY_CTS_CROSSED] = "rdma.early_cts_crossed",
};

#endif /* WEFT_COUNTER_NAMES_H */
