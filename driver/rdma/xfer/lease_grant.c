// SPDX-License-Identifier: GPL-2.0
/*
 * The target's side of leases.  The job's worker pins the pages.  All the rest
 * is done by lessor_work(), which waits for no job and no peer, since munmap()
 * and weft_deregister() wait for it.
 */
#include <linux/slab.h>

#include "../../core/context.h"
#include "../../core/region.h"
#include "../../mem/pin_lease.h"
#include "../session/handshake.h"
#include "../session/lease_conn.h"
#include "../verbs/mr.h"
#include "lease_grant.h"

/* The peer may ask again before those that it has returned are freed. */
#define MAX_GRANTS (2 * WEFT_MAX_LEASES)

enum grant_state {
	GRANT_PINNED,
	GRANT_REGISTERING,
	GRANT_VALID,
	GRANT_INVALID, /* its key is gone, and its pages are still pinned */
	GRANT_RECALLED, /* waits for LEASE_RETURN */
};

/**
 * struct lease_grant - a lease, as the target has it; holds the channel
 * @lessor: the channel's
 * @work: pins it
 * @arrival: in the lessor's list of that name, once it is pinned
 * @node: in the lessor's grants after that
 * @ask: the peer's request
 * @dev_id: of the connection's device
 * @state: enum grant_state
 * @rights: a bit for each enum weft_rma_op
 * @announced: the peer has been sent its key
 * @returned: the peer has given it back; set under the lessor's lock
 * @gets: that the peer reported then
 * @puts: the same
 * @region: held until the grant is freed, which is after its key has gone
 * @pin: its pages
 * @table: the device's addresses for those
 * @mr: while it is registered, or about to be
 * @sq_end: the position in the send queue after its registration
 */
struct lease_grant {
	struct weft_lessor *lessor;
	struct weft_work work;
	struct llist_node arrival;
	struct list_head node;
	struct weft_frame ask;
	u64 dev_id;
	u8 state;
	u8 rights;
	bool announced;
	bool returned;
	u64 gets;
	u64 puts;
	struct weft_region *region;
	struct weft_pin_lease pin;
	struct sg_table table;
	struct weft_mr *mr;
	u32 sq_end;
};

/**
 * struct weft_lessor - the leases that a channel has granted
 * @rchan: the channel, which frees it
 * @nr_grants: in any state
 * @arrivals: grants that the job's worker has pinned
 * @work: runs lessor_work()
 * @lock: held with @mutex to change @grants
 * @grants: all those that @work has seen
 * @mutex: guards the grants and the fields below.  No job's thread takes it
 * @conn: the peer's lease connection, which holds the channel; or NULL.  Set
 *	under the session's lock, and cleared under both
 * @released: its queue pair has been destroyed
 * @word: the sequence word, alone in a page; or NULL before the first grant
 * @word_sg: its mapping
 * @word_mr: its memory region
 */
struct weft_lessor {
	struct weft_rdma_chan *rchan;
	atomic_t nr_grants;
	struct llist_head arrivals;
	struct delayed_work work;
	spinlock_t lock; /* see above */
	struct list_head grants;
	struct mutex mutex; /* see above */
	struct weft_conn *conn;
	bool released;
	__le64 *word;
	struct scatterlist word_sg;
	struct weft_mr *word_mr;
};

static struct weft_lessor *lessor_of(struct weft_rdma_chan *rchan)
{
	/* Pairs with the release in lessor_create(). */
	return smp_load_acquire(&rchan->lessor);
}

void weft_lessor_kick(struct weft_lessor *lessor)
{
	weft_lease_schedule(lessor->rchan, weft_revoke_wq, &lessor->work, true);
}

static void lessor_refuse(struct weft_rdma_chan *rchan,
			  const struct weft_frame *ask, u8 status)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_LEASE_GRANT,
		.status = status,
		.lease.id = ask->lease.id,
	};

	weft_rdma_chan_send_frame(rchan, &frame);
}

static void grant_free(struct lease_grant *grant)
{
	struct weft_lessor *lessor = grant->lessor;

	if (grant->region)
		weft_region_end_lease(grant->region, grant->gets, grant->puts);
	sg_free_table(&grant->table);
	kfree(grant);
	atomic_dec(&lessor->nr_grants);
	weft_chan_put(&lessor->rchan->chan);
}

/* A memory region that covers the start of @table, or NULL. */
static struct weft_mr *lessor_get_mr(struct weft_dev *dev,
				     struct sg_table *table)
{
	struct weft_mr *mr = weft_mr_try_get(&dev->lease_mrs);

	if (!mr || (!weft_mr_account_is_overdrawn(&dev->lease_mrs) &&
		    weft_mr_map(mr, table, 0)))
		return mr;
	weft_mr_put(&dev->lease_mrs, mr);
	return NULL;
}

/* Post a registration.  If that fails, put the region back. */
static bool lessor_register(struct weft_conn *conn, struct weft_mr *mr,
			    int access, u32 *sq_end)
{
	bool room;

	weft_conn_lock(conn);
	room = weft_conn_usable(conn) &&
	       weft_sq_used(&conn->qp) < WEFT_SQ_DEPTH / 2;
	if (room)
		weft_mr_register_leased(mr, &conn->qp, access);
	*sq_end = conn->qp.sq.head;
	weft_conn_unlock(conn);
	if (!room)
		weft_mr_put(&conn->rail->dev->lease_mrs, mr);
	return room;
}

static bool lessor_create_word(struct weft_lessor *lessor)
{
	struct sg_table table = { &lessor->word_sg, 1, 1 };
	struct weft_dev *dev = lessor->conn->rail->dev;
	__le64 *word = (__le64 *)get_zeroed_page(GFP_KERNEL);
	struct weft_mr *mr;
	u32 sq_end;

	if (!word)
		return false;
	sg_init_one(table.sgl, word, sizeof(*word));
	if (!ib_dma_map_sg(dev->ib, table.sgl, 1, DMA_FROM_DEVICE))
		goto out_page;
	mr = lessor_get_mr(dev, &table);
	if (!mr ||
	    !lessor_register(lessor->conn, mr, IB_ACCESS_REMOTE_WRITE, &sq_end))
		goto out_unmap;
	lessor->word = word;
	lessor->word_mr = mr;
	return true;

out_unmap:
	ib_dma_unmap_sg(dev->ib, table.sgl, 1, DMA_FROM_DEVICE);
out_page:
	free_page((unsigned long)word);
	return false;
}

/* Returns its last value. */
static u64 lessor_destroy_word(struct weft_lessor *lessor)
{
	struct weft_dev *dev = lessor->conn->rail->dev;
	u64 value;

	if (!lessor->word)
		return 0;
	weft_mr_discard(&dev->lease_mrs, lessor->word_mr);
	ib_dma_unmap_sg(dev->ib, &lessor->word_sg, 1, DMA_FROM_DEVICE);
	value = le64_to_cpu(*lessor->word);
	free_page((unsigned long)lessor->word);
	lessor->word = NULL;
	return value;
}

static bool grant_register(struct lease_grant *grant)
{
	struct weft_lessor *lessor = grant->lessor;
	struct weft_mr *mr;
	int access = 0;

	if (!lessor->word && !lessor_create_word(lessor))
		return false;
	if (grant->rights & BIT(WEFT_RMA_GET))
		access |= IB_ACCESS_REMOTE_READ;
	if (grant->rights & BIT(WEFT_RMA_PUT))
		access |= IB_ACCESS_REMOTE_WRITE;
	mr = lessor_get_mr(lessor->conn->rail->dev, &grant->table);
	if (!mr || !lessor_register(lessor->conn, mr, access, &grant->sq_end))
		return false;
	grant->mr = mr;
	return true;
}

static void grant_announce(struct lease_grant *grant)
{
	struct ib_mr *word = grant->lessor->word_mr->ib, *mr = grant->mr->ib;
	struct weft_frame frame = {
		.type = WEFT_FRAME_LEASE_GRANT,
		.lease.id = grant->ask.lease.id,
		.lease.len = mr->length,
		.lease.grant = { mr->iova, word->iova, mr->rkey, word->rkey,
				 grant->rights },
	};

	grant->announced = true;
	weft_rdma_chan_send_frame(grant->lessor->rchan, &frame);
}

static bool grant_must_end(struct lease_grant *grant)
{
	struct weft_lessor *lessor = grant->lessor;
	struct weft_conn *conn = READ_ONCE(lessor->conn);

	return READ_ONCE(grant->pin.recalled) || READ_ONCE(grant->returned) ||
	       weft_chan_error(&lessor->rchan->chan) || !conn ||
	       !weft_conn_usable(conn) ||
	       weft_conn_name(conn) != grant->ask.lease.ask.conn ||
	       weft_mr_account_is_overdrawn(&conn->rail->dev->lease_mrs);
}

/* Until then, the device may yet use the memory region's structure. */
static bool grant_registration_has_ended(struct lease_grant *grant)
{
	struct weft_lessor *lessor = grant->lessor;

	return lessor->released ||
	       weft_lease_has_completed(READ_ONCE(lessor->conn->qp.sq.done),
					grant->sq_end);
}

/* Take a grant as far as it can go now.  Returns true if it destroyed a key. */
static bool grant_advance(struct lease_grant *grant)
{
	bool end = grant_must_end(grant);

	switch (grant->state) {
	case GRANT_PINNED:
		grant->state = !end && grant_register(grant) ?
				       GRANT_REGISTERING :
				       GRANT_INVALID;
		return false;
	case GRANT_REGISTERING:
		if (!grant_registration_has_ended(grant))
			return false;
		if (end || !weft_pin_lease_expose(&grant->pin))
			break;
		grant->state = GRANT_VALID;
		grant_announce(grant);
		return false;
	case GRANT_VALID:
		if (end)
			break;
		return false;
	default:
		return false;
	}
	weft_mr_discard(&grant->lessor->conn->rail->dev->lease_mrs, grant->mr);
	grant->state = GRANT_INVALID;
	return true;
}

static void grant_unpin(struct lease_grant *grant)
{
	struct weft_rdma_chan *rchan = grant->lessor->rchan;
	struct weft_frame recall = { .type = WEFT_FRAME_LEASE_RECALL,
				     .lease.id = grant->ask.lease.id };

	weft_pin_lease_put(&grant->pin);
	grant->state = GRANT_RECALLED;
	if (!grant->announced)
		lessor_refuse(rchan, &grant->ask,
			      grant->pin.recalled ? WEFT_ST_BUSY :
						    WEFT_ST_FULL);
	else if (!READ_ONCE(grant->returned))
		weft_rdma_chan_send_frame(rchan, &recall);
}

static bool grant_is_finished(struct lease_grant *grant)
{
	return grant->state == GRANT_RECALLED &&
	       (!grant->announced || READ_ONCE(grant->returned) ||
		weft_chan_error(&grant->lessor->rchan->chan));
}

/* With the mutex.  The caller holds the channel. */
static void lessor_advance_grants(struct weft_lessor *lessor)
{
	struct llist_node *arrivals = llist_del_all(&lessor->arrivals);
	struct lease_grant *grant, *next;
	bool destroyed = false;

	spin_lock(&lessor->lock);
	llist_for_each_entry(grant, arrivals, arrival)
		list_add_tail(&grant->node, &lessor->grants);
	spin_unlock(&lessor->lock);

	list_for_each_entry(grant, &lessor->grants, node)
		destroyed |= grant_advance(grant);
	/* A software device may be copying a packet that it has checked. */
	if (destroyed && lessor->conn->rail->dev->nic.software)
		synchronize_rcu();

	list_for_each_entry_safe(grant, next, &lessor->grants, node) {
		if (grant->state == GRANT_INVALID)
			grant_unpin(grant);
		if (!grant_is_finished(grant))
			continue;
		spin_lock(&lessor->lock);
		list_del(&grant->node);
		spin_unlock(&lessor->lock);
		grant_free(grant);
	}
}

/*
 * The initiator closes the connection, even if the channel has failed: it knows
 * when none of its requests is in flight.
 */
static void lessor_work(struct work_struct *work)
{
	struct weft_lessor *lessor = container_of(work, struct weft_lessor,
						  work.work);
	struct weft_conn *conn;

	mutex_lock(&lessor->mutex);
	lessor_advance_grants(lessor);
	conn = READ_ONCE(lessor->conn);
	if (lessor->word && list_empty(&lessor->grants) &&
	    weft_mr_account_is_overdrawn(&conn->rail->dev->lease_mrs))
		weft_conn_close(conn, -ENOSPC);
	else if (lessor->word)
		weft_lease_schedule(lessor->rchan, weft_revoke_wq,
				    &lessor->work, false);
	mutex_unlock(&lessor->mutex);
	weft_chan_put(&lessor->rchan->chan);
}

/* The queue pair is gone, so no put lands after those that the word counts. */
void weft_lessor_release_conn(struct weft_lessor *lessor)
{
	struct weft_frame end = { .type = WEFT_FRAME_LEASE_END };
	struct weft_rdma_chan *rchan = lessor->rchan;

	mutex_lock(&lessor->mutex);
	lessor->released = true;
	lessor_advance_grants(lessor);
	end.lease.end.conn = weft_conn_name(lessor->conn);
	end.lease.end.puts = lessor_destroy_word(lessor);
	lessor->released = false;
	spin_lock(&rchan->session->lock);
	WRITE_ONCE(lessor->conn, NULL);
	spin_unlock(&rchan->session->lock);
	mutex_unlock(&lessor->mutex);
	weft_rdma_chan_send_frame(rchan, &end);
	/* Or its next check would hold the channel for another second. */
	weft_lessor_kick(lessor);
	weft_chan_put(&rchan->chan);
}

void weft_lessor_shut(struct weft_rdma_chan *rchan)
{
	struct weft_lessor *lessor = lessor_of(rchan);

	if (lessor)
		weft_lessor_kick(lessor);
}

static void grant_recall(struct weft_pin_lease *pin)
{
	weft_lessor_kick(container_of(pin, struct lease_grant, pin)->lessor);
}

static int grant_pin(struct lease_grant *grant, struct weft_mem *mem)
{
	const struct weft_frame *ask = &grant->ask;
	struct weft_buf buf;
	u32 rights;

	grant->region = weft_region_begin_lease(mem, ask->lease.ask.key,
						ask->lease.ask.offset,
						ask->lease.len, &buf, &rights);
	if (!grant->region)
		return -EKEYREVOKED;
	grant->rights &= rights;
	if (!grant->rights)
		return -EOPNOTSUPP;
	return weft_pin_lease_get(&grant->pin, &buf,
				  grant->rights & BIT(WEFT_RMA_PUT),
				  grant->dev_id, READ_ONCE(weft_max_segment),
				  &grant->table);
}

static void grant_pin_work(struct weft_work *work)
{
	struct lease_grant *grant = container_of(work, struct lease_grant,
						 work);
	struct weft_lessor *lessor = grant->lessor;
	struct weft_channel *chan = weft_chan_get(&lessor->rchan->chan);

	if (weft_chan_error(chan) || grant_pin(grant, chan->ep->ctx->mem)) {
		lessor_refuse(lessor->rchan, &grant->ask, WEFT_ST_FULL);
		grant_free(grant);
	} else {
		llist_add(&grant->arrival, &lessor->arrivals);
		weft_lessor_kick(lessor);
	}
	weft_chan_put(chan);
}

/* Frames are delivered one at a time, so nobody else makes it. */
static struct weft_lessor *lessor_create(struct weft_rdma_chan *rchan)
{
	struct weft_lessor *lessor = weft_ctx_zalloc(rchan->chan.ep->ctx,
						     sizeof(*lessor));

	if (!lessor)
		return NULL;
	lessor->rchan = rchan;
	INIT_DELAYED_WORK(&lessor->work, lessor_work);
	spin_lock_init(&lessor->lock);
	INIT_LIST_HEAD(&lessor->grants);
	mutex_init(&lessor->mutex);
	/* Pairs with the acquire in lessor_of(). */
	smp_store_release(&rchan->lessor, lessor);
	return lessor;
}

/*
 * Make the connection that the request names the lessor's, and take from it
 * what the grant needs.  Fails while the last one has not been released.
 */
static bool grant_bind_conn(struct lease_grant *grant)
{
	struct weft_lessor *lessor = grant->lessor;
	struct weft_session *s = lessor->rchan->session;
	struct weft_conn *conn;
	bool bound;

	spin_lock(&s->lock);
	conn = weft_lease_conn_find(s, grant->ask.lease.ask.conn);
	if (conn && !conn->lease_owner && !lessor->conn) {
		conn->lease_owner = lessor;
		weft_chan_get(&lessor->rchan->chan);
		WRITE_ONCE(lessor->conn, conn);
	}
	bound = conn && conn == lessor->conn;
	if (bound) {
		grant->dev_id = conn->rail->dev->id;
		/* On iWARP a read needs a key to the initiator's buffer too. */
		grant->rights = BIT(WEFT_RMA_PUT);
		if (!weft_lease_conn_is_iwarp(conn))
			grant->rights |= BIT(WEFT_RMA_GET);
	}
	spin_unlock(&s->lock);
	return bound;
}

int weft_lessor_on_ask(struct weft_rdma_chan *rchan,
		       const struct weft_frame *frame)
{
	struct weft_lessor *lessor = lessor_of(rchan) ?: lessor_create(rchan);
	struct weft_ctx *ctx = rchan->chan.ep->ctx;
	struct lease_grant *grant = NULL;

	if (lessor && atomic_read(&lessor->nr_grants) < MAX_GRANTS)
		grant = weft_ctx_zalloc(ctx, sizeof(*grant));
	if (!grant) {
		lessor_refuse(rchan, frame, WEFT_ST_FULL);
		return 0;
	}
	grant->lessor = lessor;
	grant->ask = *frame;
	grant->pin.recall = grant_recall;
	if (!grant_bind_conn(grant)) {
		kfree(grant);
		lessor_refuse(rchan, frame, WEFT_ST_BUSY);
		return 0;
	}
	atomic_inc(&lessor->nr_grants);
	weft_chan_get(&rchan->chan);
	weft_work_init(&grant->work, grant_pin_work);
	weft_work_queue(ctx, &grant->work);
	return 0;
}

int weft_lessor_on_return(struct weft_rdma_chan *rchan,
			  const struct weft_frame *frame)
{
	struct weft_lessor *lessor = lessor_of(rchan);
	struct lease_grant *grant;
	int err = -EBADMSG;

	if (!lessor)
		return err;
	spin_lock(&lessor->lock);
	list_for_each_entry(grant, &lessor->grants, node) {
		if (grant->ask.lease.id != frame->lease.id)
			continue;
		grant->gets = frame->lease.counts.gets;
		grant->puts = frame->lease.counts.puts;
		WRITE_ONCE(grant->returned, true);
		err = 0;
		break;
	}
	spin_unlock(&lessor->lock);
	weft_lessor_kick(lessor);
	return err;
}
