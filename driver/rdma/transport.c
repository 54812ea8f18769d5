// SPDX-License-Identifier: GPL-2.0
/* The RDMA link, as the core sees it. */
#include <linux/moduleparam.h>

#include "../core/event.h"
#include "../core/transport.h"
#include "../core/node.h"
#include "xfer/flow.h"
#include "xfer/lane.h"
#include "transport.h"
#include "xfer/rndv_inline.h"

unsigned short weft_port = 9338;
module_param_named(port, weft_port, ushort, 0444);
MODULE_PARM_DESC(port, "The rdma_cm port to listen on");

struct workqueue_struct *weft_cq_wq;
struct workqueue_struct *weft_conn_wq;

int weft_rdma_set_key(const u8 *key)
{
	weft_key_set(key);
	return weft_rails_scan();
}

void weft_rdma_node_info(struct weft_node_info *info)
{
	if (weft_has_key())
		info->flags |= WEFT_NODE_HAS_KEY;
	info->port = weft_port;
	info->max_lanes = READ_ONCE(weft_max_lanes);
}

static const char *rail_protocol(struct weft_rail *rail)
{
	if (rdma_protocol_roce(rail->dev->ib, rail->port))
		return "RoCE";
	if (rdma_protocol_iwarp(rail->dev->ib, rail->port))
		return "iWARP";
	return "InfiniBand";
}

static void rail_describe(struct weft_rail *rail, struct weft_rail_info *info)
{
	info->flags = (rail->up ? WEFT_RAIL_UP : 0) |
		      (READ_ONCE(rail->listener) ? WEFT_RAIL_LISTENING : 0);
	strscpy_pad(info->device, dev_name(&rail->dev->ib->dev),
		    sizeof(info->device));
	strscpy_pad(info->transport, rail_protocol(rail),
		    sizeof(info->transport));
	memcpy(info->ip, &rail->ip, sizeof(info->ip));
	strscpy_pad(info->pci, rail->place.name, sizeof(info->pci));
	info->numa_node = rail->place.node;
	info->port = rail->port;
	info->connections = weft_conns_count(rail);
	info->bytes_sent = atomic64_read(&rail->bytes_sent);
	info->bytes_received = atomic64_read(&rail->bytes_received);
	info->failovers = atomic64_read(&rail->failovers);
}

int weft_rdma_rail_info(struct weft_rail_info *info)
{
	struct weft_rail *rail;

	spin_lock(&weft_rails_read_lock);
	rail = weft_rail_at(info->index);
	if (rail)
		rail_describe(rail, info);
	spin_unlock(&weft_rails_read_lock);
	return rail ? 0 : -ENOENT;
}

static bool rdma_reaches(const struct weft_address *addr)
{
	return le64_to_cpu(addr->node) != weft_node_id;
}

static void rdma_describe(struct weft_address *addr)
{
	struct in6_addr ips[WEFT_MAX_RAILS];

	weft_address_set_ips(addr, ips, weft_rails_list(ips));
}

static int rdma_transport_init(void)
{
	int err = -ENOMEM;

	weft_cq_wq = alloc_workqueue("weft_poll", WQ_HIGHPRI, 0);
	if (!weft_cq_wq)
		return err;
	weft_conn_wq = alloc_workqueue("weft_conn", WQ_UNBOUND, 0);
	if (!weft_conn_wq)
		goto out_poll;
	err = weft_rails_init();
	if (err)
		goto out_conn;
	weft_debugfs_init();
	return 0;

out_conn:
	destroy_workqueue(weft_conn_wq);
out_poll:
	destroy_workqueue(weft_cq_wq);
	return err;
}

static void rdma_transport_exit(void)
{
	weft_debugfs_exit();
	weft_sessions_linger();
	weft_rails_exit();
	weft_sessions_exit();
	destroy_workqueue(weft_conn_wq);
	destroy_workqueue(weft_cq_wq);
	weft_key_set(NULL);
}

const struct weft_transport weft_rdma_transport = {
	.chan_cache_name = "weft_rdma_chan",
	.chan_size = sizeof(struct weft_rdma_chan),
	.ctx_size = sizeof(struct weft_rndv_inline_list),
	.init = rdma_transport_init,
	.exit = rdma_transport_exit,
	.reaches = rdma_reaches,
	.describe = rdma_describe,
	.connect = weft_rdma_chan_connect,
	.wait_for_room = weft_rdma_chan_wait_for_room,
	.has_room = weft_rdma_chan_has_room,
	.send = weft_rdma_chan_send,
	.rndv_start = weft_rndv_recv_matched,
	.rma = weft_rdma_rma_start,
	.credit = weft_rdma_chan_credit,
	.flush = weft_lane_flush,
	.is_duplicate = weft_lane_is_stale,
	.lane_op = weft_lane_submit,
	.map = weft_lane_map,
	.shut = weft_rdma_chan_shut,
	.release = weft_rdma_chan_release,
};
