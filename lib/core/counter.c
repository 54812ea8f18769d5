// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Counters by name. */
#include "owner.h"
#include "sys.h"

static const char *const names[WEFT_NR_COUNTERS] = {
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
};

const char *weft_counter_name(unsigned int index)
{
	int id;

	for (id = 0; id < WEFT_NR_COUNTERS; id++)
		if (names[id] && !index--)
			return names[id];
	return NULL;
}

int weft_counter(struct weft_ep *ep, const char *name, uint64_t *value)
{
	struct weft_counters counters;
	int id, fd, err;

	for (id = 0; id < WEFT_NR_COUNTERS; id++)
		if (names[id] && !strcmp(names[id], name))
			break;
	if (id == WEFT_NR_COUNTERS)
		return -ENOENT;

	fd = ep ? ep->rx->dev.fd : weft_sys_open();
	if (fd < 0)
		return fd;
	err = weft_sys_ioctl(fd, WEFT_IOC_COUNTERS, &counters);
	if (!ep)
		weft_sys_close(fd);
	if (!err)
		*value = counters.value[id];
	return err;
}
