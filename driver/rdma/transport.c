// SPDX-License-Identifier: GPL-2.0
/*
 * The RDMA transport, as the core sees it.  It has three layers, each of which
 * calls up only through a table that it declares: verbs/ has the devices and
 * their queues, session/ makes them a reliable path to each node, and xfer/
 * moves messages over that.  To follow a large message, start at
 * xfer/rndv_queue.h.
 */
#include "../core/event.h"
#include "../core/node.h"
#include "../core/transport.h"
#include "session/handshake.h"
#include "session/lookup.h"
#include "session/probe.h"
#include "verbs/rail_filter.h"
#include "verbs/unusable.h"
#include "xfer/context.h"
#include "xfer/cts.h"
#include "xfer/early_recv.h"
#include "xfer/lane.h"
#include "xfer/lane_quota.h"
#include "xfer/lease.h"
#include "xfer/rma.h"
#include "xfer/rndv_recv.h"
#include "xfer/write.h"
#include "debugfs.h"
#include "transport.h"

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
	info->max_lanes = weft_lane_budget();
	weft_rail_filter_unmatched(info->unmatched_rail,
				   sizeof(info->unmatched_rail));
}

static const char *rail_protocol(struct weft_rail *rail)
{
	if (rdma_protocol_roce(rail->dev->ib, rail->port))
		return "RoCE";
	if (rdma_protocol_iwarp(rail->dev->ib, rail->port))
		return "iWARP";
	return "InfiniBand";
}

static u32 rail_flags(struct weft_rail *rail)
{
	u32 flags = rail->up ? WEFT_RAIL_UP : 0;

	if (rail->dev->bounces || ib_uses_virt_dma(rail->dev->ib))
		flags |= WEFT_RAIL_COPIES;
	if (rail->excluded)
		return flags | WEFT_RAIL_EXCLUDED;
	if (weft_rail_wants_slot(rail))
		return flags | WEFT_RAIL_SURPLUS;
	if (READ_ONCE(rail->listener))
		flags |= WEFT_RAIL_LISTENING;
	if (rail->up && weft_rail_is_slow(rail, true))
		flags |= WEFT_RAIL_STANDBY;
	return flags;
}

static void rail_describe(struct weft_rail *rail, struct weft_rail_info *info)
{
	info->flags = rail_flags(rail);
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
	strscpy_pad(info->interface, rail->ifname, sizeof(info->interface));
	info->speed = rail->speed;
}

int weft_rdma_rail_info(struct weft_rail_info *info)
{
	struct weft_rail *rail;
	struct weft_qos qos;
	struct in6_addr ip;

	spin_lock(&weft_rails_read_lock);
	rail = weft_rail_at(info->index);
	if (rail) {
		rail_describe(rail, info);
		qos = rail->qos;
		ip = rail->ip;
	}
	spin_unlock(&weft_rails_read_lock);
	if (!rail)
		return -ENOENT;
	if (info->query & WEFT_RAIL_QUERY_QOS && !ipv6_addr_any(&ip))
		weft_qos_resolve_roce(&qos, &ip);
	info->traffic_class = qos.traffic_class;
	info->service_level = qos.service_level;
	return 0;
}

int weft_rdma_unusable_info(struct weft_unusable_info *info)
{
	return weft_unusable_describe(info);
}

int weft_rdma_probe(struct weft_path_probe *arg)
{
	if (arg->flags & ~(WEFT_PROBE_LONG_OUT | WEFT_PROBE_LONG_BACK) ||
	    !arg->port || !arg->nr_ips || arg->nr_ips > WEFT_MAX_RAILS)
		return -EINVAL;
	if (!weft_has_key())
		return -ENOKEY;
	return weft_probe_for_user(arg);
}

int weft_rdma_lookup(struct weft_lookup *arg, kuid_t owner)
{
	return weft_lookup_host(arg, owner);
}

static bool rdma_reaches(const struct weft_address *addr)
{
	return le64_to_cpu(addr->node) != weft_node_id;
}

static const struct weft_session_ops rdma_session_ops = {
	.session_priv_size = sizeof(struct weft_chan_table),
	.conn_priv_size = sizeof(struct weft_rndv_conn),
	.session_init = weft_rdma_chans_init,
	.conn_init = weft_rndv_conn_init,
	.on_frame = weft_rdma_chan_on_frame,
	.try_frame = weft_rdma_chan_try_frame,
	.on_cts = weft_rndv_send_on_cts,
	.on_write_done = weft_cts_on_write_done,
	.session_failed = weft_rdma_chans_fail,
	.release = weft_rndv_conn_release,
	.post = weft_rndv_conn_post,
	.written = weft_write_completed,
	.reap_writes = weft_writes_reap,
	.lease_sent = weft_lease_conn_sent,
	.lease_release = weft_lease_conn_release,
	.has_chans = weft_rdma_chans_exist,
	.has_transfers = weft_rndv_queues_exist,
	.resume = weft_rdma_chans_resume,
	.expire = weft_rndv_sends_expire,
	.conns_changed = weft_rndv_queues_kick,
	.break_lanes = weft_rdma_chans_break_lanes,
	.refuse_writes = weft_writes_refuse,
};

static int rdma_transport_init(void)
{
	int err = weft_sessions_init(&rdma_session_ops);

	if (!err)
		weft_debugfs_init();
	return err;
}

static void rdma_transport_exit(void)
{
	weft_debugfs_exit();
	weft_sessions_exit();
}

const struct weft_transport weft_rdma_transport = {
	.chan_cache_name = "weft_rdma_chan",
	.chan_size = sizeof(struct weft_rdma_chan),
	.ctx_size = sizeof(struct weft_rdma_ctx),
	.init = rdma_transport_init,
	.exit = rdma_transport_exit,
	.ctx_release = weft_lane_pool_free,
	.reaches = rdma_reaches,
	.describe = weft_address_set_ips,
	.connect = weft_rdma_chan_connect,
	.wait_for_room = weft_rdma_chan_wait_for_room,
	.has_room = weft_rdma_chan_has_room,
	.send = weft_rdma_chan_send,
	.rndv_start = weft_rndv_recv_matched,
	.early_cts = weft_early_recv_start,
	.recall = weft_early_recv_recall,
	.rma = weft_rdma_rma_start,
	.credit = weft_rdma_chan_credit,
	.flush = weft_lane_flush,
	.is_duplicate = weft_lane_is_stale,
	.watch_lane = weft_lane_watch,
	.map = weft_lane_map,
	.busy_poll = weft_busy_poll_run,
	.shut = weft_rdma_chan_shut,
	.release = weft_rdma_chan_release,
};
