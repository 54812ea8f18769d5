// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The strict device: soft-RoCE with the limits of a family of NICs, which
 * punishes what hardware punishes.  This file has the device and its port.
 */
#include <linux/delay.h>

#include "cq.h"
#include "debugfs.h"
#include "dma.h"
#include "mr.h"
#include "posted.h"
#include "qp.h"

#define CONTROL_US 200

struct ib_device_ops strict_rxe;

static const struct strict_speed {
	u32 gbps;
	u16 lane;
	u8 width;
} speeds[] = {
	{ 10, IB_SPEED_QDR, IB_WIDTH_1X },  { 25, IB_SPEED_EDR, IB_WIDTH_1X },
	{ 40, IB_SPEED_QDR, IB_WIDTH_4X },  { 50, IB_SPEED_HDR, IB_WIDTH_1X },
	{ 100, IB_SPEED_EDR, IB_WIDTH_4X }, { 200, IB_SPEED_HDR, IB_WIDTH_4X },
	{ 400, IB_SPEED_NDR, IB_WIDTH_4X },
};

/* A client has done what hardware punishes.  The warning fails the test. */
void strict_violation(struct strict_dev *dev, const char *format, ...)
{
	struct va_format text = { .fmt = format };
	va_list args;

	atomic_inc(&dev->violations);
	va_start(args, format);
	text.va = &args;
	ibdev_err_ratelimited(&dev->rxe.ib_dev, "%pV\n", &text);
	va_end(args);
	WARN_ON_ONCE(!atomic_read(&dev->tolerant));
}

/* A call to the firmware.  It fails while @failures, if given, counts down. */
int strict_command(struct strict_dev *dev, atomic_t *failures)
{
	fsleep(atomic_read(&dev->control_us));
	return failures && atomic_dec_if_positive(failures) >= 0 ? -EIO : 0;
}

/* The same, for a call that a failed device refuses. */
int strict_create_command(struct strict_dev *dev, atomic_t *failures)
{
	return READ_ONCE(dev->fatal) ? -EIO : strict_command(dev, failures);
}

static const struct strict_speed *speed_find(u64 gbps)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(speeds); i++)
		if (speeds[i].gbps == gbps)
			return &speeds[i];
	return NULL;
}

/* A link that changes its speed goes down and up. */
int strict_set_speed(struct strict_dev *dev, u64 gbps)
{
	if (!speed_find(gbps))
		return -EINVAL;
	WRITE_ONCE(dev->profile.gbps, gbps);
	rxe_port_down(&dev->rxe);
	rxe_set_port_state(&dev->rxe);
	return 0;
}

static int strict_query_port(struct ib_device *ib, u32 port,
			     struct ib_port_attr *attr)
{
	struct strict_dev *dev = to_strict_dev(ib);
	const struct strict_speed *speed;
	int err = strict_rxe.query_port(ib, port, attr);

	speed = speed_find(READ_ONCE(dev->profile.gbps));
	attr->active_speed = speed->lane;
	attr->active_width = speed->width;
	return err;
}

void strict_fail_device(struct strict_dev *dev)
{
	struct ib_event event = {
		.device = &dev->rxe.ib_dev,
		.event = IB_EVENT_DEVICE_FATAL,
	};

	WRITE_ONCE(dev->fatal, true);
	strict_flush_qps(dev);
	ib_dispatch_event(&event);
}

void strict_dispatch_port_event(const struct ib_event *event)
{
	strict_land_writes(to_strict_dev(event->device));
	ib_dispatch_event(event);
}

static bool port_carries(struct rxe_dev *rxe)
{
	return READ_ONCE(rxe->port.attr.state) == IB_PORT_ACTIVE &&
	       !READ_ONCE(to_strict_dev(&rxe->ib_dev)->fatal);
}

/* What leaves a port that is down gets a bad checksum, and so is dropped. */
void strict_seal_packet(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	rxe_icrc_generate(skb, pkt);
	if (!port_carries(pkt->rxe))
		pkt->hdr[pkt->paylen - 1] ^= 1;
}

int strict_check_packet(struct sk_buff *skb, struct rxe_pkt_info *pkt)
{
	return port_carries(pkt->rxe) ? rxe_icrc_check(skb, pkt) : -ENETDOWN;
}

struct ib_device *strict_alloc_device(size_t size)
{
	return _ib_alloc_device(sizeof(struct strict_dev));
}

static void strict_dealloc_driver(struct ib_device *ib)
{
	strict_debugfs_remove(to_strict_dev(ib));
	strict_rxe.dealloc_driver(ib);
}

/* rxe checks requests against most of these itself. */
static void dev_set_limits(struct strict_dev *dev)
{
	const struct strict_profile *profile = &dev->profile;
	struct ib_device_attr *attr = &dev->rxe.attr;

	attr->max_send_sge = profile->send_sge;
	attr->max_recv_sge = profile->recv_sge;
	attr->max_qp_wr = profile->qp_wr;
	attr->max_cqe = profile->cqe;
	attr->max_mr = profile->mr;
	attr->max_fast_reg_page_list_len = profile->mr_pages;
	attr->max_srq_wr = profile->srq_wr;
	attr->max_srq_sge = min_t(int, attr->max_srq_sge, profile->recv_sge);
	if (!profile->srq_wr) {
		attr->max_srq = 0;
		attr->max_srq_sge = 0;
	}
	dev->rxe.max_inline_data = profile->inline_max;
}

static void dev_set_verbs(struct strict_dev *dev)
{
	struct ib_device_ops *ops = &dev->rxe.ib_dev.ops;

	strict_rxe = *ops;
	ops->query_port = strict_query_port;
	ops->dealloc_driver = strict_dealloc_driver;
	strict_set_cq_verbs(ops);
	strict_set_mr_verbs(ops);
	strict_set_qp_verbs(ops);
	if (!dev->profile.srq_wr) {
		ops->create_srq = NULL;
		/* uverbs goes by this one. */
		ops->destroy_srq = NULL;
		ops->post_srq_recv = NULL;
	}
	if (dev->profile.user_only) {
		ops->post_send = NULL;
		ops->post_recv = NULL;
		ops->poll_cq = NULL;
		ops->req_notify_cq = NULL;
		ops->get_dma_mr = NULL;
		ops->alloc_mr = NULL;
	}
}

int strict_register_device(struct ib_device *ib, const char *name,
			   struct device *none)
{
	struct strict_dev *dev = to_strict_dev(ib);
	int err = strict_profile_get(&dev->profile);

	if (err)
		return err;
	spin_lock_init(&dev->lock);
	INIT_LIST_HEAD(&dev->qp_list);
	INIT_LIST_HEAD(&dev->cq_list);
	xa_init(&dev->page_lists);
	mutex_init(&dev->posted_lock);
	INIT_LIST_HEAD(&dev->posted);
	atomic_set(&dev->control_us, CONTROL_US);
	dev_set_limits(dev);
	dev_set_verbs(dev);
	strict_debugfs_add(dev, name);
	ib->dev.parent = strict_dma_device(ib);
	return ib_register_device(ib, name, ib->dev.parent);
}
