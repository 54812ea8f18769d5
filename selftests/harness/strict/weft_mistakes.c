// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A client that makes mistakes on purpose, to show that the strict device is
 * not lenient.  Write a mistake's name to the parameter "make", and read there
 * what came of it.  Each uses a queue pair of rxe0 that is connected to itself.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#define DEPTH 4
#define LEN 64
#define PATIENCE (60 * HZ)

/* A page, and its address for the device */
struct rig_buffer {
	u8 *bytes;
	u64 dma;
	enum dma_data_direction dir;
	bool mapped;
};

struct rig {
	struct ib_device *ib;
	struct ib_pd *pd;
	struct ib_cq *send_cq, *recv_cq;
	struct ib_qp *qp;
	struct ib_mr *mr;
	struct rig_buffer from, to;
	struct completion cq_err, qp_fatal;
};

static const char *outcome = "";

static void rig_event(struct ib_event *event, void *context)
{
	struct rig *rig = context;

	if (event->event == IB_EVENT_CQ_ERR)
		complete(&rig->cq_err);
	else if (event->event == IB_EVENT_QP_FATAL)
		complete(&rig->qp_fatal);
}

static int rig_find_self(struct rig *rig, struct rdma_ah_attr *ah)
{
	/* The first entry is the port's link-local address. */
	const struct ib_gid_attr *gid = rdma_get_gid_attr(rig->ib, 1, 1);
	int err;

	if (IS_ERR(gid))
		return PTR_ERR(gid);
	ah->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_port_num(ah, 1);
	rdma_ah_set_grh(ah, (union ib_gid *)&gid->gid, 0, gid->index, 1, 0);
	err = rdma_read_gid_l2_fields(gid, NULL, ah->roce.dmac);
	rdma_put_gid_attr(gid);
	return err;
}

static int rig_connect(struct rig *rig)
{
	static const int masks[] = {
		[IB_QPS_INIT] = IB_QP_PKEY_INDEX | IB_QP_PORT |
				IB_QP_ACCESS_FLAGS,
		[IB_QPS_RTR] = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
			       IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC |
			       IB_QP_MIN_RNR_TIMER,
		[IB_QPS_RTS] = IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			       IB_QP_RNR_RETRY | IB_QP_SQ_PSN |
			       IB_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = IB_ACCESS_REMOTE_WRITE,
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = rig->qp->qp_num,
	};
	int err = rig_find_self(rig, &attr.ah_attr);

	while (!err && attr.qp_state++ < IB_QPS_RTS)
		err = ib_modify_qp(rig->qp, &attr,
				   IB_QP_STATE | masks[attr.qp_state]);
	return err;
}

/* Stores @call's result in @field, or else returns its error. */
#define RIG_MAKE(field, call)                \
	({                                   \
		typeof(field) made = (call); \
		if (!IS_ERR(made))           \
			(field) = made;      \
		PTR_ERR_OR_ZERO(made);       \
	})

/* The queue for the completions of receives is one entry too short. */
static int rig_open(struct rig *rig)
{
	struct ib_cq_init_attr roomy = { .cqe = 4 * DEPTH };
	struct ib_cq_init_attr tight = { .cqe = DEPTH - 1 };
	struct ib_qp_init_attr attr = {
		.event_handler = rig_event,
		.qp_context = rig,
		.cap = { DEPTH, DEPTH, 1, 1 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int err;

	init_completion(&rig->cq_err);
	init_completion(&rig->qp_fatal);
	rig->from.bytes = (u8 *)get_zeroed_page(GFP_KERNEL);
	rig->to.bytes = (u8 *)get_zeroed_page(GFP_KERNEL);
	if (!rig->from.bytes || !rig->to.bytes)
		return -ENOMEM;
	err = RIG_MAKE(rig->pd, ib_alloc_pd(rig->ib, 0));
	err = err   ?:
		      RIG_MAKE(rig->send_cq,
			       ib_create_cq(rig->ib, NULL, NULL, rig, &roomy));
	err = err   ?:
		      RIG_MAKE(rig->recv_cq,
			       ib_create_cq(rig->ib, NULL, rig_event, rig,
					    &tight));
	err = err   ?:
		      RIG_MAKE(rig->mr,
			       ib_alloc_mr(rig->pd, IB_MR_TYPE_MEM_REG, 1));
	attr.send_cq = rig->send_cq;
	attr.recv_cq = rig->recv_cq;
	err = err ?: RIG_MAKE(rig->qp, ib_create_qp(rig->pd, &attr));
	return err ?: rig_connect(rig);
}

static void rig_map(struct rig *rig, struct rig_buffer *buf,
		    enum dma_data_direction dir)
{
	buf->dir = dir;
	buf->dma = ib_dma_map_single(rig->ib, buf->bytes, PAGE_SIZE, dir);
	buf->mapped = !WARN_ON(ib_dma_mapping_error(rig->ib, buf->dma));
}

static void rig_unmap(struct rig *rig, struct rig_buffer *buf)
{
	if (buf->mapped)
		ib_dma_unmap_single(rig->ib, buf->dma, PAGE_SIZE, buf->dir);
	buf->mapped = false;
}

static void rig_close(struct rig *rig)
{
	if (rig->qp)
		ib_destroy_qp(rig->qp);
	if (rig->mr)
		ib_dereg_mr(rig->mr);
	if (rig->recv_cq)
		ib_destroy_cq(rig->recv_cq);
	if (rig->send_cq)
		ib_destroy_cq(rig->send_cq);
	if (rig->pd)
		ib_dealloc_pd(rig->pd);
	rig_unmap(rig, &rig->from);
	rig_unmap(rig, &rig->to);
	free_page((unsigned long)rig->from.bytes);
	free_page((unsigned long)rig->to.bytes);
}

static int rig_post_receive(struct rig *rig)
{
	struct ib_sge sge = { rig->to.dma, LEN, rig->pd->local_dma_lkey };
	struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(rig->qp, &wr, NULL);
}

/* A write goes to the start of the rig's memory region. */
static int rig_post(struct rig *rig, enum ib_wr_opcode opcode, int flags)
{
	struct ib_sge sge = { rig->from.dma, LEN, rig->pd->local_dma_lkey };
	struct ib_rdma_wr wr = {
		.wr.opcode = opcode,
		.wr.send_flags = flags,
		.wr.sg_list = &sge,
		.wr.num_sge = 1,
		.remote_addr = rig->mr->iova,
		.rkey = rig->mr->rkey,
	};

	return ib_post_send(rig->qp, &wr.wr, NULL);
}

static int rig_register(struct rig *rig)
{
	struct ib_reg_wr wr = {
		.wr.opcode = IB_WR_REG_MR,
		.mr = rig->mr,
		.key = rig->mr->rkey,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
	};
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = rig->to.dma;
	sg_dma_len(&sg) = PAGE_SIZE;
	if (ib_map_mr_sg(rig->mr, &sg, 1, NULL, PAGE_SIZE) != 1)
		return -EINVAL;
	return ib_post_send(rig->qp, &wr.wr, NULL);
}

static struct ib_wc cq_await(struct ib_cq *cq)
{
	struct ib_wc wc = { .status = IB_WC_GENERAL_ERR };
	unsigned long end = jiffies + PATIENCE;

	while (!ib_poll_cq(cq, 1, &wc) && !WARN_ON(time_after(jiffies, end)))
		fsleep(1000);
	return wc;
}

/* Move the bytes, and look at them after the sync that @syncs allows. */
static const char *rig_transfer(struct rig *rig, enum ib_wr_opcode opcode,
				bool syncs)
{
	if ((opcode == IB_WR_SEND && rig_post_receive(rig)) ||
	    rig_post(rig, opcode, IB_SEND_SIGNALED))
		return "refused";
	if (cq_await(rig->send_cq).status != IB_WC_SUCCESS)
		return "failed";
	if (syncs && rig->to.mapped)
		ib_dma_sync_single_for_cpu(rig->ib, rig->to.dma, PAGE_SIZE,
					   rig->to.dir);
	return memcmp(rig->from.bytes, rig->to.bytes, LEN) ? "wrong data" :
							     "delivered";
}

static const char *right_send(struct rig *rig)
{
	return rig_transfer(rig, IB_WR_SEND, true);
}

static const char *right_write(struct rig *rig)
{
	return rig_register(rig) ? "refused" :
				   rig_transfer(rig, IB_WR_RDMA_WRITE, true);
}

static const char *physical_address(struct rig *rig)
{
	rig_unmap(rig, &rig->from);
	rig->from.dma = virt_to_phys(rig->from.bytes);
	return right_send(rig);
}

static const char *virtual_address(struct rig *rig)
{
	rig_unmap(rig, &rig->from);
	rig->from.dma = (uintptr_t)rig->from.bytes;
	return right_send(rig);
}

static const char *unmapped_receive(struct rig *rig)
{
	rig_unmap(rig, &rig->to);
	return right_send(rig);
}

static const char *unmapped_region(struct rig *rig)
{
	if (strcmp(right_write(rig), "delivered"))
		return "refused";
	rig_unmap(rig, &rig->to);
	memset(rig->to.bytes, 0, LEN);
	return rig_transfer(rig, IB_WR_RDMA_WRITE, true);
}

static const char *no_sync_for_device(struct rig *rig)
{
	rig->from.bytes[0]++;
	return right_send(rig);
}

static const char *no_sync_for_cpu(struct rig *rig)
{
	return rig_transfer(rig, IB_WR_SEND, false);
}

static const char *wrong_direction(struct rig *rig)
{
	rig_unmap(rig, &rig->to);
	rig_map(rig, &rig->to, DMA_TO_DEVICE);
	return right_send(rig);
}

/* Fill the send queue, and see all of it done but not polled. */
static int rig_fill_send_queue(struct rig *rig)
{
	unsigned long end = jiffies + PATIENCE;
	int i, err = rig_register(rig);

	for (i = 1; i < DEPTH && !err; i++)
		err = rig_post(rig, IB_WR_RDMA_WRITE,
			       i == DEPTH - 1 ? IB_SEND_SIGNALED : 0);
	while (!err && !rig->ib->ops.peek_cq(rig->send_cq, 1)) {
		err = time_after(jiffies, end) ? -ETIMEDOUT : 0;
		fsleep(1000);
	}
	return err;
}

static const char *send_before_poll(struct rig *rig)
{
	return rig_fill_send_queue(rig) ? "not filled" : right_send(rig);
}

/* One completion frees the slots of all that came before it. */
static const char *right_refill(struct rig *rig)
{
	int i, err = rig_fill_send_queue(rig);

	cq_await(rig->send_cq);
	for (i = 1; i < DEPTH && !err; i++)
		err = rig_post(rig, IB_WR_RDMA_WRITE, 0);
	return err ? "refused" : right_send(rig);
}

static const char *too_many_receives(struct rig *rig)
{
	for (int i = 0; i < DEPTH; i++)
		if (rig_post_receive(rig))
			return "not filled";
	return right_send(rig);
}

static const char *too_many_completions(struct rig *rig)
{
	for (int i = 0; i < DEPTH; i++)
		if (rig_post_receive(rig) || rig_post(rig, IB_WR_SEND, 0))
			return "refused";
	if (!wait_for_completion_timeout(&rig->cq_err, PATIENCE) ||
	    !wait_for_completion_timeout(&rig->qp_fatal, PATIENCE))
		return "no event";
	return "fatal";
}

static const char *trusted_error(struct rig *rig)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };
	struct ib_wc wc;

	if (rig_post_receive(rig) || ib_modify_qp(rig->qp, &attr, IB_QP_STATE))
		return "refused";
	wc = cq_await(rig->recv_cq);
	if (wc.status != IB_WC_WR_FLUSH_ERR)
		return "not flushed";
	return wc.opcode != IB_WC_RECV && wc.byte_len > LEN ? "junk" : "clean";
}

static const char *long_registration(struct rig *rig)
{
	u32 pages = rig->ib->attrs.max_fast_reg_page_list_len + 1;
	struct ib_mr *mr = ib_alloc_mr(rig->pd, IB_MR_TYPE_MEM_REG, pages);

	if (IS_ERR(mr))
		return "refused";
	ib_dereg_mr(mr);
	return "made";
}

#define MISTAKE(name)       \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	const char *(*make)(struct rig *rig);
} mistakes[] = {
	MISTAKE(right_send),	       MISTAKE(right_write),
	MISTAKE(right_refill),	       MISTAKE(physical_address),
	MISTAKE(virtual_address),      MISTAKE(unmapped_receive),
	MISTAKE(unmapped_region),      MISTAKE(no_sync_for_device),
	MISTAKE(no_sync_for_cpu),      MISTAKE(wrong_direction),
	MISTAKE(send_before_poll),     MISTAKE(too_many_receives),
	MISTAKE(too_many_completions), MISTAKE(trusted_error),
	MISTAKE(long_registration),
};

static int mistake_make(const char *name, const struct kernel_param *param)
{
	struct rig rig = {};
	int i = ARRAY_SIZE(mistakes), err;

	do
		if (!i--)
			return -EINVAL;
	while (!sysfs_streq(name, mistakes[i].name));
	rig.ib = ib_device_get_by_name("rxe0", RDMA_DRIVER_RXE);
	if (!rig.ib)
		return -ENODEV;
	err = rig_open(&rig);
	if (!err) {
		memset(rig.from.bytes, 1 + i, LEN);
		rig_map(&rig, &rig.from, DMA_TO_DEVICE);
		rig_map(&rig, &rig.to, DMA_FROM_DEVICE);
		outcome = mistakes[i].make(&rig);
	}
	rig_close(&rig);
	ib_device_put(rig.ib);
	return err;
}

static const struct kernel_param_ops make_ops = {
	.set = mistake_make,
	.get = param_get_charp,
};
module_param_cb(make, &make_ops, &outcome, 0600);

MODULE_DESCRIPTION("Mistakes that the strict RDMA device must catch");
MODULE_LICENSE("GPL");
