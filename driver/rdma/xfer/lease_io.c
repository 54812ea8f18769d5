// SPDX-License-Identifier: GPL-2.0
/*
 * Puts and gets that use leases.  The job's own threads pin each a fragment at
 * a time, post it, and reap it, all in order.  An operation that meets any
 * obstacle is handed to rma.c from its start, once the device has let go of it,
 * and gets its result or its error there.
 */
#include <linux/slab.h>

#include "../../core/context.h"
#include "../../core/counters.h"
#include "../session/path.h"
#include "../verbs/dma_seg.h"
#include "busy_poll.h"
#include "lease_io.h"
#include "rma.h"
#include "rndv_conn.h"

/* A longer one gains nothing by it, and would hardly find room to be leased. */
#define OP_MAX SZ_64M
/* A lease connection has one rail, so a longer one is left to be striped. */
#define OP_MAX_ON_RAILS SZ_128K
/* Up to this, pinning takes less time than waking the worker. */
#define OP_MAX_AT_ONCE SZ_64K
#define IN_FLIGHT_MIN SZ_2M
/* A fragment is posted whole, so it waits for half of the send queue. */
#define SQ_USED_MAX (WEFT_SQ_DEPTH / 2)
#define FRAG_WRS_MAX (WEFT_SQ_DEPTH / 2 - 8)
/* In one run of the work, so that the context's other works get a turn. */
#define FRAGS_AT_ONCE 16

/**
 * struct lease_op - a put or get
 * @node: in the list of unposted ones
 * @xfer: its transfer
 * @desc: what it is to do
 * @posted: bytes that have been in fragments
 * @users: its fragments, and one while it has @node
 * @repeat: it has not succeeded
 */
struct lease_op {
	struct list_head node;
	struct weft_xfer *xfer;
	struct weft_rma_desc desc;
	u64 posted;
	unsigned int users;
	bool repeat;
};

/**
 * struct lease_frag - a part of an operation, within one lease and one window
 * @node: in the list of posted ones
 * @op: the operation
 * @lease: the lease
 * @seg: this side's memory
 * @sq_end: the position in the send queue after its last request
 * @put_number: what the sequence word reaches if its put lands in full
 * @last: it ends the operation
 */
struct lease_frag {
	struct list_head node;
	struct lease_op *op;
	struct weft_lease *lease;
	struct weft_dma_seg seg;
	u32 sq_end;
	u64 put_number;
	bool last;
};

static struct weft_ctx *lessee_ctx(const struct weft_lessee *lessee)
{
	return lessee->rchan->chan.ep->ctx;
}

static bool lease_op_is_put(const struct lease_op *op)
{
	return op->desc.op == WEFT_RMA_PUT;
}

static enum dma_data_direction lease_op_direction(const struct lease_op *op)
{
	return lease_op_is_put(op) ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

static void lease_op_put(struct weft_lessee *lessee, struct lease_op *op)
{
	if (--op->users)
		return;
	spin_lock(&lessee->lock);
	lessee->io.nr_ops--;
	spin_unlock(&lessee->lock);
	if (op->repeat) {
		weft_rdma_rma_request(op->xfer, &op->desc);
	} else {
		weft_count(lessee_ctx(lessee), WEFT_C_RMA_LEASED, 1);
		weft_count(lessee_ctx(lessee), WEFT_C_RDMA_BYTES_DIRECT,
			   op->desc.len);
		weft_xfer_done(op->xfer, 0);
	}
	kfree(op);
}

static void lease_frag_free(struct lease_frag *frag)
{
	weft_dma_seg_release(&frag->seg);
	kfree(frag);
}

static u32 lease_op_max_sge(const struct lease_op *op,
			    const struct weft_conn *conn)
{
	u32 reads = max(conn->rail->dev->ib->attrs.max_sge_rd, 1);

	return min(conn->qp.sq.max_sge, lease_op_is_put(op) ? U32_MAX : reads);
}

/* Only the last request gets @cookie. */
static void lease_frag_post_data(struct weft_conn *conn,
				 struct lease_frag *frag, void *cookie)
{
	const struct lease_op *op = frag->op;
	u64 iova = frag->lease->iova + op->desc.offset + op->posted -
		   frag->lease->offset;
	struct scatterlist *sg = frag->seg.table.sgl;
	u32 left = frag->seg.table.nents, count, i;
	struct ib_rdma_wr *wr;

	while (left) {
		count = min(left, lease_op_max_sge(op, conn));
		left -= count;
		wr = &weft_sq_begin(&conn->qp, count)->rdma;
		wr->wr.opcode = lease_op_is_put(op) ? IB_WR_RDMA_WRITE :
						      IB_WR_RDMA_READ;
		wr->wr.num_sge = count;
		wr->remote_addr = iova;
		wr->rkey = frag->lease->rkey;
		for (i = 0; i < count; i++, sg = sg_next(sg)) {
			wr->wr.sg_list[i] = (struct ib_sge){
				.addr = sg_dma_address(sg),
				.length = sg_dma_len(sg),
				.lkey = conn->rail->dev->pd->local_dma_lkey,
			};
			iova += sg_dma_len(sg);
		}
		weft_sq_add(&conn->qp, &wr->wr, left ? NULL : cookie);
	}
}

/*
 * On iWARP a write completes once it has left.  An empty read needs no right
 * and no buffer, and is answered once the writes before it are in place.
 */
static void lease_post_empty_read(struct weft_lessee *lessee, void *cookie)
{
	struct weft_qp *qp = &lessee->conn->qp;
	struct ib_rdma_wr *wr = &weft_sq_begin(qp, 1)->rdma;

	wr->wr.opcode = IB_WR_RDMA_READ;
	wr->wr.num_sge = 1;
	*wr->wr.sg_list = (struct ib_sge){
		.addr = qp->sq.dma,
		.lkey = qp->dev->pd->local_dma_lkey,
	};
	wr->remote_addr = lessee->word_iova;
	wr->rkey = lessee->word_rkey;
	weft_sq_add(qp, &wr->wr, cookie);
}

/*
 * When the answers to a read are reordered, soft-RoCE may give up on it and yet
 * report success.  It then fails the queue pair, which flushes any later
 * request.  So a get completes only with a write behind it, of the unchanged
 * sequence word.
 */
static bool lease_conn_misreports_reads(const struct weft_conn *conn)
{
	return conn->rail->dev->ib->ops.driver_id == RDMA_DRIVER_RXE;
}

static void lease_frag_post(struct weft_lessee *lessee, struct lease_frag *frag)
{
	struct weft_conn *conn = lessee->conn;
	struct weft_lease_io *io = &lessee->io;
	bool put = lease_op_is_put(frag->op);
	bool read_back = put && weft_lease_conn_is_iwarp(conn);
	bool write_word = put ? frag->last : lease_conn_misreports_reads(conn);

	frag->put_number = io->nr_puts + 1;
	io->nr_puts += put && frag->last;
	lease_frag_post_data(conn, frag, write_word || read_back ? NULL : frag);
	if (write_word)
		weft_sq_write_word(&conn->qp, io->nr_puts, lessee->word_rkey,
				   lessee->word_iova, read_back ? NULL : frag);
	if (read_back)
		lease_post_empty_read(lessee, frag);
	frag->sq_end = conn->qp.sq.head;
	io->posted = frag->sq_end;
	atomic64_add(frag->seg.len, put ? &conn->rail->bytes_sent :
					  &conn->rail->bytes_received);
}

/* With the lock: the bytes that one lease has for the operation's next. */
static u32 lease_op_find(struct weft_lessee *lessee, const struct lease_op *op,
			 struct weft_lease **lease)
{
	u64 offset = op->desc.offset + op->posted;

	*lease = weft_lease_find(lessee, op->desc.key, offset);
	if (!*lease || !((*lease)->rights & BIT(op->desc.op)) ||
	    !weft_lessee_is_connected(lessee))
		return 0;
	return min(op->desc.len - op->posted,
		   (*lease)->offset + (*lease)->len - offset);
}

/* With the lock.  Returns false if the lease or the connection has gone. */
static bool lease_frag_try_post(struct weft_lessee *lessee,
				struct lease_frag *frag)
{
	enum dma_data_direction dir = lease_op_direction(frag->op);
	struct weft_conn *conn = lessee->conn;
	struct lease_op *op = frag->op;
	bool usable;

	if (lease_op_find(lessee, op, &frag->lease) < frag->seg.len ||
	    weft_dma_seg_map(&frag->seg, conn->rail->dev, dir))
		return false;
	frag->last = op->posted + frag->seg.len == op->desc.len;
	weft_conn_lock(conn);
	usable = weft_conn_usable(conn);
	if (usable) {
		weft_busy_poll_note(lessee_ctx(lessee), conn);
		lease_frag_post(lessee, frag);
	}
	weft_conn_unlock(conn);
	if (!usable) {
		weft_dma_seg_unmap(&frag->seg, conn->rail->dev, dir);
		return false;
	}
	list_add_tail(&frag->node, &lessee->io.frags);
	lessee->io.bytes += frag->seg.len;
	lessee->used_at = jiffies;
	frag->lease->used_at = lessee->used_at;
	frag->lease->users++;
	op->posted += frag->seg.len;
	op->users++;
	return true;
}

/* Pin and post up to @len bytes.  After -EAGAIN the work runs again. */
static int lease_op_post_frag(struct weft_lessee *lessee, struct lease_op *op,
			      u32 len, u64 dev_id)
{
	struct lease_frag *frag = kzalloc(sizeof(*frag), GFP_KERNEL_ACCOUNT);
	int err;

	if (!frag)
		return -ENOMEM;
	frag->op = op;
	err = weft_dma_seg_pin(&frag->seg, &op->xfer->buf, op->posted, len,
			       !lease_op_is_put(op), &lessee->io.waiter);
	if (err) {
		lessee->io.waits |= err == -EAGAIN;
		kfree(frag);
		return err;
	}
	if (!weft_dma_seg_prepare(&frag->seg, dev_id)) {
		spin_lock(&lessee->lock);
		if (lease_frag_try_post(lessee, frag))
			frag = NULL;
		spin_unlock(&lessee->lock);
	}
	if (!frag)
		return 0;
	lease_frag_free(frag);
	return -ECANCELED;
}

/*
 * With the lock.  Returns the most for the operation's next fragment, or an
 * error; -EAGAIN if a completion is sure to come.  Nobody else adds to the send
 * queue, so its room only grows while the fragment is pinned.
 */
static int lease_op_plan_frag(struct weft_lessee *lessee,
			      const struct lease_op *op, u64 *dev_id)
{
	struct weft_conn *conn = lessee->conn;
	struct weft_lease *lease;
	u32 len = op->repeat ? 0 : lease_op_find(lessee, op, &lease);

	if (!len)
		return -ECANCELED;
	if (lessee->io.bytes &&
	    (lessee->io.bytes >=
		     max_t(u32, weft_conn_depth(conn), IN_FLIGHT_MIN) ||
	     weft_sq_used(&conn->qp) > SQ_USED_MAX))
		return -EAGAIN;
	*dev_id = conn->rail->dev->id;
	return min_t(u32, len,
		     FRAG_WRS_MAX * lease_op_max_sge(op, conn) * PAGE_SIZE);
}

/* With the mutex.  Returns false if there is nothing to be done now. */
static bool lease_io_post_next(struct weft_lessee *lessee)
{
	struct weft_lease_io *io = &lessee->io;
	struct lease_op *op;
	u64 dev_id = 0;
	int ret;

	spin_lock(&lessee->lock);
	op = list_first_entry_or_null(&io->unposted, struct lease_op, node);
	ret = op ? lease_op_plan_frag(lessee, op, &dev_id) : -EAGAIN;
	spin_unlock(&lessee->lock);
	if (ret > 0)
		ret = lease_op_post_frag(lessee, op, ret, dev_id);
	if (ret == -EAGAIN)
		return false;
	if (!ret && op->posted < op->desc.len)
		return true;

	op->repeat |= !!ret;
	if (io->waits)
		weft_window_cancel_wait(lessee_ctx(lessee)->mem, &io->waiter);
	io->waits = false;
	spin_lock(&lessee->lock);
	list_del(&op->node);
	spin_unlock(&lessee->lock);
	lease_op_put(lessee, op);
	return true;
}

/* With the lock.  Returns false while the fragment's fate is not known. */
static bool lease_frag_has_ended(struct weft_lessee *lessee,
				 struct lease_frag *frag)
{
	struct weft_lease_io *io = &lessee->io;
	bool put = lease_op_is_put(frag->op);

	if (weft_lease_has_completed(READ_ONCE(io->done), frag->sq_end))
		return true;
	/* Until LEASE_END, a write may still be on its way. */
	if (lessee->conn ||
	    (put && !io->ended && !weft_chan_error(&lessee->rchan->chan)))
		return false;
	frag->op->repeat |= !put || frag->put_number > io->puts_landed;
	return true;
}

/* With the mutex. */
static void lease_io_reap(struct weft_lessee *lessee)
{
	struct lease_frag *frag, *next;
	struct lease_op *op;
	LIST_HEAD(ended);

	spin_lock(&lessee->lock);
	list_for_each_entry_safe(frag, next, &lessee->io.frags, node) {
		if (!lease_frag_has_ended(lessee, frag))
			break;
		op = frag->op;
		if (lessee->conn)
			weft_dma_seg_unmap(&frag->seg, lessee->conn->rail->dev,
					   lease_op_direction(op));
		frag->lease->counts[op->desc.op] += frag->last && !op->repeat;
		weft_lease_put(lessee, frag->lease);
		lessee->io.bytes -= frag->seg.len;
		list_move_tail(&frag->node, &ended);
	}
	spin_unlock(&lessee->lock);
	list_for_each_entry_safe(frag, next, &ended, node) {
		op = frag->op;
		lease_frag_free(frag);
		lease_op_put(lessee, op);
	}
}

static void lease_io_queue_work(struct weft_lessee *lessee)
{
	weft_chan_queue_work(&lessee->rchan->chan, &lessee->io.work);
}

static void lease_io_work(struct weft_work *work)
{
	struct weft_lessee *lessee = container_of(work, struct weft_lessee,
						  io.work);
	unsigned int budget = FRAGS_AT_ONCE;

	mutex_lock(&lessee->io.mutex);
	lease_io_reap(lessee);
	while (budget && lease_io_post_next(lessee))
		budget--;
	mutex_unlock(&lessee->io.mutex);
	if (!budget)
		lease_io_queue_work(lessee);
	weft_chan_put(&lessee->rchan->chan);
}

void weft_lease_io_kick(struct weft_lessee *lessee)
{
	if (lessee->io.nr_ops)
		lease_io_queue_work(lessee);
}

/*
 * A fragment's last request has completed.  Only those count, since on siw a
 * write may complete ahead of an earlier read.
 */
void weft_lease_io_completed(struct weft_lessee *lessee,
			     const struct weft_conn *conn)
{
	WRITE_ONCE(lessee->io.done, READ_ONCE(conn->qp.sq.done));
	lease_io_queue_work(lessee);
	if (weft_chan_error(&lessee->rchan->chan))
		weft_lessee_kick(lessee);
}

/* The connection is gone, and its device may go too before the job runs. */
void weft_lease_io_unmap(struct weft_lessee *lessee)
{
	struct lease_frag *frag;

	list_for_each_entry(frag, &lessee->io.frags, node)
		weft_dma_seg_unmap(&frag->seg, lessee->conn->rail->dev,
				   lease_op_direction(frag->op));
}

/* For a new connection.  No operation is left. */
void weft_lease_io_reset(struct weft_lease_io *io)
{
	io->nr_puts = 0;
	io->done = 0;
	io->posted = 0;
	io->ended = false;
	io->puts_landed = 0;
}

static void lease_io_window_freed(struct weft_window_waiter *waiter)
{
	lease_io_queue_work(
		container_of(waiter, struct weft_lessee, io.waiter));
}

void weft_lease_io_init(struct weft_lease_io *io)
{
	weft_work_init(&io->work, lease_io_work);
	INIT_LIST_HEAD(&io->waiter.node);
	io->waiter.wake = lease_io_window_freed;
	mutex_init(&io->mutex);
	INIT_LIST_HEAD(&io->unposted);
	INIT_LIST_HEAD(&io->frags);
}

/* An atomic and a notice need the target's CPU, and a flush has no bytes. */
static bool lease_io_suits(struct weft_xfer *xfer,
			   const struct weft_rma_desc *desc)
{
	struct weft_rdma_chan *rchan = to_rdma_chan(xfer->chan);
	unsigned int rails;

	if (desc->op == WEFT_RMA_ATOMIC || desc->notify || !desc->len ||
	    desc->len > OP_MAX || desc->offset > S64_MAX || xfer->buf.import ||
	    !rchan->number)
		return false;
	if (desc->len <= OP_MAX_ON_RAILS)
		return true;
	rcu_read_lock();
	rails = weft_path_count(rchan->session);
	rcu_read_unlock();
	return rails == 1;
}

/* Returns true if it has taken the transfer. */
bool weft_lease_io_start(struct weft_xfer *xfer,
			 const struct weft_rma_desc *desc)
{
	struct weft_lessee *lessee = NULL;
	struct lease_op *op;
	bool at_once;

	if (lease_io_suits(xfer, desc))
		lessee = weft_lessee_get(to_rdma_chan(xfer->chan));
	if (!lessee || !weft_lessee_admit(lessee, desc))
		return false;
	op = kmalloc(sizeof(*op), GFP_KERNEL_ACCOUNT);
	if (!op)
		return false;
	*op = (struct lease_op){ .xfer = xfer, .desc = *desc, .users = 1 };

	spin_lock(&lessee->lock);
	at_once = list_empty(&lessee->io.unposted) &&
		  desc->len <= OP_MAX_AT_ONCE;
	list_add_tail(&op->node, &lessee->io.unposted);
	lessee->io.nr_ops++;
	spin_unlock(&lessee->lock);
	if (at_once && mutex_trylock(&lessee->io.mutex)) {
		while (lease_io_post_next(lessee))
			;
		mutex_unlock(&lessee->io.mutex);
	} else {
		lease_io_queue_work(lessee);
	}
	return true;
}
