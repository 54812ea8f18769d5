// SPDX-License-Identifier: GPL-2.0
/*
 * A loopback queue pair is connected to itself, and copies with RDMA READs.  It
 * has a protection domain of its own, so no peer can use its key.
 *
 * A job's thread uses it, and may be throttled meanwhile.  So each copy has one
 * to itself, from a pool that grows with the number under way at once.
 */
#include <linux/delay.h>
#include <linux/slab.h>

#include "loopback.h"
#include "mr.h"
#include "rail.h"

#define MAX_LOOPBACKS 64
/* Reads for one doorbell.  A registration and an invalidation go with them. */
#define MAX_READS 32
#define DEPTH (MAX_READS + 2)
/* A small copy ends sooner than an interrupt could wake its thread. */
#define SPIN_NS (20 * NSEC_PER_USEC)
#define PORT_POLL (HZ / 20)
/* For a device that has died silently.  Lost packets fail it after 2 s. */
#define TIMEOUT (30 * HZ)
/* By then any write has landed, flushed or not. */
#define NOTICE_PATIENCE HZ
#define ACK_TIMEOUT 17
#define RETRIES 3

/**
 * struct loopback_port - the rail that a loopback runs on
 * @ip: its address
 * @up: it has carrier
 * @place: of its hardware
 */
struct loopback_port {
	struct in6_addr ip;
	bool up;
	struct weft_nic_place place;
};

/**
 * struct loopback - a queue pair that is connected to itself
 * @node: in the pool, while it is idle
 * @dev: its device
 * @port: as it was when the last copy began
 * @pd: its protection domain
 * @cq: its completion queue
 * @qp: the queue pair
 * @mr: covers a copy's source, during the copy
 * @notified: @cq has raised its interrupt
 * @bounce: stands in for the kernel's memory, which may be on a stack
 * @bounce_sg: its address for the device
 * @bounce_table: has that one entry, once it is mapped
 * @reads: the requests of one doorbell
 * @sges: theirs
 */
struct loopback {
	struct list_head node;
	struct weft_dev *dev;
	struct loopback_port port;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct weft_mr mr;
	struct completion notified;
	void *bounce;
	struct scatterlist bounce_sg;
	struct sg_table bounce_table;
	struct ib_rdma_wr reads[MAX_READS];
	struct ib_sge sges[MAX_READS];
};

static struct weft_dev *nic_dev(struct weft_nic *nic)
{
	return container_of(nic, struct weft_dev, nic);
}

/* The device's first rail that is up, or else its last.  False if none. */
static bool loopback_choose_port(struct weft_dev *dev,
				 struct loopback_port *port)
{
	struct weft_rail *rail, *best = NULL;

	spin_lock(&weft_rails_read_lock);
	weft_for_each_rail(rail)
		if (rail->dev == dev && !(best && best->up))
			best = rail;
	if (best)
		*port = (struct loopback_port){ best->ip, best->up,
						best->place };
	spin_unlock(&weft_rails_read_lock);
	return best;
}

static bool loopback_has_lost_port(const struct loopback *loop)
{
	struct loopback_port now;

	return !loopback_choose_port(loop->dev, &now) ||
	       (loop->port.up && !now.up);
}

/* On return the device no longer touches the memory of its last copy. */
static void loopback_destroy(struct loopback *loop)
{
	struct weft_dev *dev = loop->dev;
	int err;

	while (!IS_ERR_OR_NULL(loop->qp) && (err = ib_destroy_qp(loop->qp)))
		weft_dev_destroy_failed(dev, "queue pair", err);
	while (!IS_ERR_OR_NULL(loop->mr.ib) && (err = ib_dereg_mr(loop->mr.ib)))
		weft_dev_destroy_failed(dev, "memory region", err);
	if (!IS_ERR_OR_NULL(loop->cq))
		ib_destroy_cq(loop->cq);
	if (!IS_ERR_OR_NULL(loop->pd))
		ib_dealloc_pd(loop->pd);
	if (loop->bounce_table.sgl)
		ib_dma_unmap_single(dev->ib, sg_dma_address(&loop->bounce_sg),
				    WEFT_NIC_BYTES_MAX, DMA_BIDIRECTIONAL);
	kfree(loop->bounce);
	kfree(loop);
}

static int loopback_map_bounce(struct loopback *loop)
{
	struct scatterlist *sg = &loop->bounce_sg;
	struct ib_device *ib = loop->dev->ib;

	loop->bounce = kzalloc(WEFT_NIC_BYTES_MAX, GFP_KERNEL);
	if (!loop->bounce)
		return -ENOMEM;
	sg_init_table(sg, 1);
	sg_dma_len(sg) = WEFT_NIC_BYTES_MAX;
	sg_dma_address(sg) = ib_dma_map_single(ib, loop->bounce,
					       WEFT_NIC_BYTES_MAX,
					       DMA_BIDIRECTIONAL);
	if (ib_dma_mapping_error(ib, sg_dma_address(sg)))
		return -ENOMEM;
	loop->bounce_table = (struct sg_table){ .sgl = sg, .nents = 1 };
	return 0;
}

static void loopback_notify(struct ib_cq *cq, void *context)
{
	complete(context);
}

static int loopback_create_queues(struct loopback *loop)
{
	struct ib_cq_init_attr cq_attr = { .cqe = DEPTH };
	struct ib_qp_init_attr attr = {
		.cap.max_send_wr = DEPTH,
		.cap.max_send_sge = 1,
		.cap.max_recv_wr = 1,
		.cap.max_recv_sge = 1,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	struct weft_dev *dev = loop->dev;

	loop->pd = ib_alloc_pd(dev->ib, 0);
	if (IS_ERR(loop->pd))
		return PTR_ERR(loop->pd);
	loop->mr.ib = ib_alloc_mr(loop->pd, IB_MR_TYPE_MEM_REG, dev->mr_pages);
	if (IS_ERR(loop->mr.ib))
		return PTR_ERR(loop->mr.ib);
	loop->cq = ib_create_cq(dev->ib, loopback_notify, NULL, &loop->notified,
				&cq_attr);
	if (IS_ERR(loop->cq))
		return PTR_ERR(loop->cq);
	attr.send_cq = loop->cq;
	attr.recv_cq = loop->cq;
	loop->qp = ib_create_qp(loop->pd, &attr);
	return PTR_ERR_OR_ZERO(loop->qp);
}

/* The path from the port that @id is bound to, to itself. */
static int loopback_set_path(struct ib_qp_attr *attr, struct rdma_cm_id *id)
{
	const struct rdma_dev_addr *addr = &id->route.addr.dev_addr;
	bool roce = rdma_protocol_roce(id->device, id->port_num);
	struct rdma_ah_attr *path = &attr->ah_attr;
	union ib_gid gid = addr->sgid_attr->gid;
	struct ib_port_attr port;
	int err = ib_query_port(id->device, id->port_num, &port);

	if (err)
		return err;
	attr->path_mtu = port.active_mtu;
	path->type = rdma_ah_find_type(id->device, id->port_num);
	rdma_ah_set_port_num(path, id->port_num);
	if (roce || rdma_is_grh_required(id->device, id->port_num))
		rdma_ah_set_grh(path, &gid, 0, addr->sgid_attr->index, 1, 0);
	if (roce)
		memcpy(rdma_ah_retrieve_dmac(path), addr->src_dev_addr,
		       ETH_ALEN);
	else
		rdma_ah_set_dlid(path, port.lid);
	return 0;
}

/* rdma_cm connects two queue pairs, so it only finds the port's identity. */
static int loopback_connect(struct loopback *loop, struct rdma_cm_id *id)
{
	const struct ib_device_attr *limits = &id->device->attrs;
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT };
	int mask, err;

	if (id->device != loop->dev->ib)
		return -ENODEV;
	err = rdma_init_qp_attr(id, &attr, &mask);
	attr.qp_access_flags = IB_ACCESS_REMOTE_READ;
	err = err ?: ib_modify_qp(loop->qp, &attr, mask);
	err = err ?: loopback_set_path(&attr, id);
	if (err)
		return err;

	attr.qp_state = IB_QPS_RTR;
	attr.dest_qp_num = loop->qp->qp_num;
	attr.max_dest_rd_atomic = min3(limits->max_qp_rd_atom,
				       limits->max_qp_init_rd_atom, MAX_READS);
	err = ib_modify_qp(loop->qp, &attr,
			   IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
				   IB_QP_DEST_QPN | IB_QP_RQ_PSN |
				   IB_QP_MAX_DEST_RD_ATOMIC |
				   IB_QP_MIN_RNR_TIMER);
	if (err)
		return err;

	attr.qp_state = IB_QPS_RTS;
	attr.timeout = ACK_TIMEOUT;
	attr.retry_cnt = RETRIES;
	attr.max_rd_atomic = attr.max_dest_rd_atomic;
	return ib_modify_qp(loop->qp, &attr,
			    IB_QP_STATE | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
				    IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
				    IB_QP_MAX_QP_RD_ATOMIC);
}

static int loopback_ignore_event(struct rdma_cm_id *id,
				 struct rdma_cm_event *event)
{
	return 0;
}

static struct loopback *loopback_create(struct weft_dev *dev,
					const struct loopback_port *port)
{
	struct loopback *loop = kzalloc(sizeof(*loop), GFP_KERNEL);
	struct rdma_cm_id *id;
	int err;

	if (!loop)
		return ERR_PTR(-ENOMEM);
	loop->dev = dev;
	init_completion(&loop->notified);
	id = weft_bind_id(loopback_ignore_event, NULL, &port->ip, 0);
	err = PTR_ERR_OR_ZERO(id);
	if (!err) {
		err = loopback_map_bounce(loop);
		err = err ?: loopback_create_queues(loop);
		err = err ?: loopback_connect(loop, id);
		rdma_destroy_id(id);
	}
	if (!err)
		return loop;
	pr_warn_ratelimited("%s has no loopback for device buffers: error %d\n",
			    dev_name(&dev->ib->dev), err);
	loopback_destroy(loop);
	return ERR_PTR(err);
}

/* A doorbell has one completion, unless a request fails. */
static int loopback_await(struct loopback *loop)
{
	u64 spin_until = ktime_get_ns() + SPIN_NS;
	unsigned long end = jiffies + TIMEOUT;
	bool armed = false;
	struct ib_wc wc;
	int polled;

	while (!(polled = ib_poll_cq(loop->cq, 1, &wc))) {
		if (ktime_get_ns() < spin_until) {
			cpu_relax();
			continue;
		}
		if (!armed)
			ib_req_notify_cq(loop->cq, IB_CQ_NEXT_COMP);
		else if (time_before(jiffies, end) &&
			 !loopback_has_lost_port(loop))
			wait_for_completion_timeout(&loop->notified, PORT_POLL);
		else
			return -ETIMEDOUT;
		armed = !armed;
	}
	return polled < 0 || wc.status != IB_WC_SUCCESS ? -EIO : 0;
}

/* Do the first @count reads, under a key that lasts only for them. */
static int loopback_post(struct loopback *loop, unsigned int count)
{
	struct ib_mr *mr = loop->mr.ib;
	struct ib_send_wr invalidate = {
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_FENCE | IB_SEND_SIGNALED,
		.ex.invalidate_rkey = mr->rkey,
	};
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = mr,
		.key = mr->rkey,
		.access = IB_ACCESS_REMOTE_READ,
	};
	struct ib_send_wr *last = &reg.wr;
	unsigned int i;

	for (i = 0; i < count; i++, last = last->next)
		last->next = &loop->reads[i].wr;
	last->next = &invalidate;
	return ib_post_send(loop->qp, &reg.wr, NULL) ?: loopback_await(loop);
}

/* Read @len bytes at @offset of @src into the start of @dst. */
static int loopback_read(struct loopback *loop, struct sg_table *dst,
			 struct sg_table *src, u32 offset, u32 len)
{
	struct scatterlist *to = dst->sgl;
	struct ib_mr *mr = loop->mr.ib;
	u32 covered, done, filled = 0;
	struct ib_sge *sge;
	unsigned int i;
	int err = 0;

	for (; len && !err; offset += done, len -= done) {
		covered = min(len, weft_mr_map(&loop->mr, src, offset));
		if (!covered)
			return -EINVAL;
		ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
		for (i = 0, done = 0; i < MAX_READS && done < covered; i++) {
			sge = &loop->sges[i];
			sge->addr = sg_dma_address(to) + filled;
			sge->length = min(sg_dma_len(to) - filled,
					  covered - done);
			sge->lkey = loop->pd->local_dma_lkey;
			loop->reads[i] = (struct ib_rdma_wr){
				.wr.opcode = IB_WR_RDMA_READ,
				.wr.sg_list = sge,
				.wr.num_sge = 1,
				.remote_addr = mr->iova + done,
				.rkey = mr->rkey,
			};
			done += sge->length;
			filled += sge->length;
			if (filled == sg_dma_len(to)) {
				to = sg_next(to);
				filled = 0;
			}
		}
		err = loopback_post(loop, i);
	}
	return err;
}

static int loopback_run(struct loopback *loop, struct weft_nic_range *dst,
			struct weft_nic_range *src, u32 len)
{
	u64 dma = sg_dma_address(&loop->bounce_sg);
	struct sg_table *bounce = &loop->bounce_table;
	u32 used = dst->bytes || src->bytes ? len : 1;
	struct ib_device *ib = loop->dev->ib;
	int err;

	if (src->bytes)
		memcpy(loop->bounce, src->bytes, len);
	ib_dma_sync_single_for_device(ib, dma, used, DMA_BIDIRECTIONAL);
	err = loopback_read(loop, dst->bytes ? bounce : &dst->table,
			    src->bytes ? bounce : &src->table, 0, len);
	/* As weft_nic_flush() does. */
	if (!err && !dst->bytes)
		err = loopback_read(loop, bounce, &dst->table, len - 1, 1);
	ib_dma_sync_single_for_cpu(ib, dma, used, DMA_BIDIRECTIONAL);
	if (!err && dst->bytes)
		memcpy(dst->bytes, loop->bounce, len);
	return err;
}

static struct loopback *loopback_take_idle(struct weft_loopback_pool *pool)
{
	struct loopback *loop;

	spin_lock(&pool->lock);
	loop = list_first_entry_or_null(&pool->idle, struct loopback, node);
	if (loop)
		list_del(&loop->node);
	spin_unlock(&pool->lock);
	return loop;
}

/* Copy, and then give @loop back to the pool or destroy it. */
static int loopback_use(struct loopback *loop, struct weft_nic_range *dst,
			struct weft_nic_range *src, u32 len)
{
	struct weft_loopback_pool *pool = &loop->dev->loopbacks;
	int err = weft_access_begin(&dst->access);

	err = err ?: weft_access_begin(&src->access);
	err = err ?: loopback_run(loop, dst, src, len);
	if (err && err != -ESTALE) {
		loopback_destroy(loop);
	} else {
		spin_lock(&pool->lock);
		list_add(&loop->node, &pool->idle);
		spin_unlock(&pool->lock);
	}
	weft_access_end(&src->access);
	weft_access_end(&dst->access);
	return err;
}

static int loopback_try(struct weft_dev *dev, struct weft_nic_range *dst,
			struct weft_nic_range *src, u32 len)
{
	struct loopback_port port;
	struct loopback *loop;
	int err;

	if (!loopback_choose_port(dev, &port))
		return -ENETDOWN;
	loop = loopback_take_idle(&dev->loopbacks);
	if (loop && !ipv6_addr_equal(&loop->port.ip, &port.ip)) {
		loopback_destroy(loop);
	} else if (loop) {
		loop->port = port;
		err = loopback_use(loop, dst, src, len);
		/* The port or the queue pair may have been reset meanwhile. */
		if (err != -EIO && err != -EINVAL)
			return err;
	}
	loop = loopback_create(dev, &port);
	if (IS_ERR(loop))
		return PTR_ERR(loop);
	loop->port = port;
	return loopback_use(loop, dst, src, len);
}

/*
 * The exporter holds the reservation lock.  Making a loopback takes rdma_cm's
 * locks, which nest outside that, so wait for one that exists.
 */
static int loopback_flush_for_move(struct weft_dev *dev,
				   struct weft_nic_range *dst,
				   struct weft_nic_range *src, u32 len)
{
	unsigned long end = jiffies + NOTICE_PATIENCE;
	struct loopback *loop;

	while (!(loop = loopback_take_idle(&dev->loopbacks))) {
		if (time_after(jiffies, end))
			return -ETIMEDOUT;
		fsleep(100);
	}
	return loopback_use(loop, dst, src, len);
}

static int loopback_copy(struct weft_nic *nic, struct weft_nic_range *dst,
			 struct weft_nic_range *src, u32 len)
{
	struct weft_dev *dev = nic_dev(nic);
	int err;

	/* Only the notice of a move reads an import without an access. */
	if (!src->bytes && !src->access.import)
		return loopback_flush_for_move(dev, dst, src, len);
	err = down_killable(&dev->loopbacks.room);
	if (err)
		return err;
	err = loopback_try(dev, dst, src, len);
	up(&dev->loopbacks.room);
	return err;
}

static int loopback_distance(struct weft_nic *nic,
			     const struct weft_locality *place)
{
	struct loopback_port port;

	if (!loopback_choose_port(nic_dev(nic), &port))
		return -ENETDOWN;
	return weft_place_distance(&port.place, place) +
	       (port.up ? 0 : WEFT_NIC_DOWN);
}

static void loopback_trim(struct weft_nic *nic)
{
	struct loopback *loop;

	while ((loop = loopback_take_idle(&nic_dev(nic)->loopbacks)))
		loopback_destroy(loop);
}

void weft_loopback_init(struct weft_dev *dev)
{
	struct weft_loopback_pool *pool = &dev->loopbacks;

	sema_init(&pool->room, MAX_LOOPBACKS);
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->idle);
	dev->nic.distance = loopback_distance;
	dev->nic.trim = loopback_trim;
	/* An iWARP queue pair is a TCP connection, which has two ends. */
	if (rdma_ib_or_roce(dev->ib, rdma_start_port(dev->ib)))
		dev->nic.copy = loopback_copy;
}
