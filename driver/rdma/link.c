// SPDX-License-Identifier: GPL-2.0
/* The RDMA link.  It has no rails yet, so no other node is in reach. */
#include "../core/link.h"

static struct weft_chan *rdma_link_connect(struct weft_ep *ep,
					   const struct weft_address *addr)
{
	return ERR_PTR(-EHOSTUNREACH);
}

int weft_rdma_set_key(const u8 *key)
{
	return 0;
}

int weft_rdma_rail_info(struct weft_rail_info *info)
{
	return -ENOENT;
}

void weft_rdma_node_info(struct weft_node_info *info)
{
}

const struct weft_link weft_rdma_link = {
	.chan_size = sizeof(struct weft_chan),
	.connect = rdma_link_connect,
};
