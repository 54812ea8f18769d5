// SPDX-License-Identifier: GPL-2.0
/*
 * The initiator's leases.  Once a region has had a few operations, the channel
 * dials a lease connection, and then asks for the bytes that operations lack,
 * one lease at a time.  No operation waits for any of that.
 */
#include <linux/slab.h>

#include "../../core/context.h"
#include "../session/handshake.h"
#include "../session/keepalive.h"
#include "../session/lease_conn.h"
#include "lease_cache.h"
#include "lease_io.h"

/* Operations on a region before a lease is asked for, and after a refusal. */
#define ASK_AFTER 16
#define ASK_AFTER_REFUSAL 256
/* A connection that ends within CONN_LIFE doubles the pause before the next. */
#define CONN_LIFE (30 * HZ)
#define PAUSE_FIRST (HZ / 4)
#define MAX_PAUSE_DOUBLINGS 8

static struct weft_lease *to_lease(const struct rb_node *node)
{
	return rb_entry_safe(node, struct weft_lease, by_place);
}

static bool lease_starts_after(const struct weft_lease *lease, u64 key,
			       u64 offset)
{
	return lease->key != key ? lease->key > key : lease->offset > offset;
}

static bool lease_less(struct rb_node *a, const struct rb_node *b)
{
	return lease_starts_after(to_lease(b), to_lease(a)->key,
				  to_lease(a)->offset);
}

/* The region's last lease that starts by @offset, and its first after that. */
static struct weft_lease *lease_find_around(struct weft_lessee *lessee, u64 key,
					    u64 offset,
					    struct weft_lease **after)
{
	struct rb_node *node = lessee->leases.rb_node;
	struct weft_lease *lease, *before = NULL;

	*after = NULL;
	while ((lease = to_lease(node))) {
		bool later = lease_starts_after(lease, key, offset);

		if (lease->key == key)
			*(later ? after : &before) = lease;
		node = later ? node->rb_left : node->rb_right;
	}
	return before;
}

/* The lease that has a region's byte, or NULL. */
struct weft_lease *weft_lease_find(struct weft_lessee *lessee, u64 key,
				   u64 offset)
{
	struct weft_lease *after;
	struct weft_lease *lease = lease_find_around(lessee, key, offset,
						     &after);

	return lease && offset - lease->offset < lease->len ? lease : NULL;
}

/* Move @desc past the leased bytes at its start.  Returns their rights. */
static u8 lessee_skip_leased(struct weft_lessee *lessee,
			     struct weft_rma_desc *desc)
{
	struct weft_lease *lease;
	u8 rights = U8_MAX;
	u64 len;

	while (desc->len &&
	       (lease = weft_lease_find(lessee, desc->key, desc->offset))) {
		len = min(desc->len, lease->offset + lease->len - desc->offset);
		desc->offset += len;
		desc->len -= len;
		rights &= lease->rights;
	}
	return rights;
}

static void lease_free(struct weft_lease *lease)
{
	if (lease)
		kfree(lease->return_frame);
	kfree(lease);
}

/* The caller sees to it that the lessee's work runs, or is that work. */
static void lease_drop(struct weft_lessee *lessee, struct weft_lease *lease)
{
	rb_erase(&lease->by_place, &lessee->leases);
	lessee->nr_leases--;
	list_add_tail(&lease->node, &lessee->dropped);
}

static void lessee_drop_all(struct weft_lessee *lessee)
{
	while (lessee->nr_leases)
		lease_drop(lessee, to_lease(lessee->leases.rb_node));
}

void weft_lease_put(struct weft_lessee *lessee, struct weft_lease *lease)
{
	if (!--lease->users && !list_empty(&lease->node))
		weft_lessee_kick(lessee);
}

static void lease_queue_return(struct weft_rdma_chan *rchan,
			       struct weft_lease *lease)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_LEASE_RETURN,
		.mine = rchan->number,
		.lease.id = lease->id,
		.lease.counts.gets = lease->counts[WEFT_RMA_GET],
		.lease.counts.puts = lease->counts[WEFT_RMA_PUT],
	};

	weft_frame_write(lease->return_frame->bytes, &frame);
	weft_user_queue(weft_rdma_chan_user(rchan), lease->return_frame);
	lease->return_frame = NULL;
}

/*
 * Return the dropped leases that have no users, or with @all every one.  Under
 * the session's lock throughout, so that GONE cannot overtake their counts.
 */
static void lessee_return_dropped(struct weft_lessee *lessee, bool all)
{
	struct weft_rdma_chan *rchan = lessee->rchan;
	struct weft_lease *lease, *next;
	bool queued = false;

	spin_lock(&rchan->session->lock);
	spin_lock(&lessee->lock);
	list_for_each_entry_safe(lease, next, &lessee->dropped, node) {
		if (lease->return_frame && !rchan->shut &&
		    (all || !lease->users)) {
			lease_queue_return(rchan, lease);
			queued = true;
		}
		if (lease->users)
			continue;
		list_del(&lease->node);
		lease_free(lease);
	}
	spin_unlock(&lessee->lock);
	if (queued)
		weft_replay_push(rchan->session);
	spin_unlock(&rchan->session->lock);
}

static struct weft_lease_demand *lessee_demand(struct weft_lessee *lessee,
					       u64 key)
{
	struct weft_lease_demand *demand;
	unsigned int i;

	for (i = 0; i < WEFT_LEASE_DEMANDS; i++)
		if (lessee->demands[i].key == key)
			return &lessee->demands[i];
	demand = &lessee->demands[lessee->next_demand++ % WEFT_LEASE_DEMANDS];
	*demand = (struct weft_lease_demand){ .key = key };
	return demand;
}

/* Ask for nothing of a region before it has had @misses more operations. */
static void lessee_back_off(struct weft_lessee *lessee, u64 key, int misses)
{
	lessee_demand(lessee, key)->misses = ASK_AFTER - misses;
	if (lessee->wanted.key == key)
		lessee->wanted.len = 0;
}

static bool lessee_may_dial(const struct weft_lessee *lessee)
{
	return lessee->wanted.len && !lessee->conn && !lessee->asked &&
	       !lessee->io.nr_ops && time_after_eq(jiffies, lessee->dial_at) &&
	       !weft_chan_error(&lessee->rchan->chan);
}

static bool lessee_may_ask(const struct weft_lessee *lessee)
{
	return lessee->wanted.len && weft_lessee_is_connected(lessee) &&
	       !lessee->asked && lessee->nr_leases < WEFT_MAX_LEASES &&
	       !READ_ONCE(lessee->conn->control->standby);
}

static void lessee_note_miss(struct weft_lessee *lessee,
			     const struct weft_rma_desc *rest)
{
	struct weft_lease_demand *demand = lessee_demand(lessee, rest->key);

	if (demand->misses < ASK_AFTER) {
		demand->misses++;
		return;
	}
	if (rest->op == WEFT_RMA_GET && lessee->conn &&
	    weft_lease_conn_is_iwarp(lessee->conn))
		return;
	lessee->wanted = *rest;
	if (lessee_may_dial(lessee) || lessee_may_ask(lessee))
		weft_lessee_kick(lessee);
}

/* Do leases cover the operation?  If not, they may the next time. */
bool weft_lessee_admit(struct weft_lessee *lessee,
		       const struct weft_rma_desc *desc)
{
	struct weft_rma_desc rest = *desc;
	u8 rights;

	spin_lock(&lessee->lock);
	rights = lessee_skip_leased(lessee, &rest);
	if (rest.len && rights & BIT(desc->op))
		lessee_note_miss(lessee, &rest);
	spin_unlock(&lessee->lock);
	return !rest.len && rights & BIT(desc->op);
}

static void lessee_pause(struct weft_lessee *lessee)
{
	if (time_after(jiffies, lessee->dialed_at + CONN_LIFE))
		lessee->failures = 0;
	lessee->dial_at = jiffies + (PAUSE_FIRST << lessee->failures);
	if (lessee->failures < MAX_PAUSE_DOUBLINGS)
		lessee->failures++;
	lessee->wanted.len = 0;
}

static void lessee_dial_locked(struct weft_lessee *lessee)
{
	struct weft_conn *conn = weft_lease_conn_dial(lessee->rchan->session,
						      lessee->numa_node);

	/* Refusals in a row go on doubling the pause, however long it is. */
	lessee->dialed_at = jiffies;
	if (!conn) {
		lessee_pause(lessee);
		return;
	}
	conn->lease_owner = lessee;
	weft_chan_get(&lessee->rchan->chan);
	lessee->conn = conn;
	lessee->conn_name = 0;
	lessee->used_at = jiffies;
	lessee->moved_at = jiffies;
	weft_lease_io_reset(&lessee->io);
}

static void lessee_dial(struct weft_lessee *lessee)
{
	struct weft_session *s = lessee->rchan->session;

	mutex_lock(&weft_rails_lock);
	spin_lock(&s->lock);
	spin_lock(&lessee->lock);
	if (lessee_may_dial(lessee))
		lessee_dial_locked(lessee);
	spin_unlock(&lessee->lock);
	spin_unlock(&s->lock);
	mutex_unlock(&weft_rails_lock);
}

/*
 * Make @lease the gap around the first byte that is wanted, and fill in @frame.
 * The target grants as much of the gap's start as one window takes.
 */
static bool lessee_plan_ask(struct weft_lessee *lessee,
			    struct weft_lease *lease, struct weft_frame *frame)
{
	struct weft_rma_desc *wanted = &lessee->wanted;
	struct weft_lease *before, *after;

	lessee_skip_leased(lessee, wanted);
	if (!lessee_may_ask(lessee))
		return false;
	before = lease_find_around(lessee, wanted->key, wanted->offset, &after);
	lease->key = wanted->key;
	lease->offset = before ? before->offset + before->len : 0;
	if (wanted->offset - lease->offset >= WEFT_WIRE_FRAG_MAX)
		lease->offset = round_down(wanted->offset, WEFT_WIRE_FRAG_MAX);
	lease->len = min_t(u64, after ? after->offset - lease->offset : U64_MAX,
			   WEFT_WIRE_FRAG_MAX);
	lease->id = ++lessee->last_id;
	lessee->asked = lease;
	lessee->conn_name = weft_conn_name(lessee->conn);

	frame->lease.id = lease->id;
	frame->lease.len = lease->len;
	frame->lease.ask.conn = lessee->conn_name;
	frame->lease.ask.key = lease->key;
	frame->lease.ask.offset = lease->offset;
	return true;
}

static void lessee_ask(struct weft_lessee *lessee)
{
	struct weft_frame frame = { .type = WEFT_FRAME_LEASE_RETURN };
	struct weft_lease *lease = kzalloc(sizeof(*lease), GFP_KERNEL);
	bool planned;

	if (!lease)
		return;
	INIT_LIST_HEAD(&lease->node);
	lease->return_frame = weft_tx_frame_alloc(&frame, GFP_KERNEL);
	frame.type = WEFT_FRAME_LEASE_ASK;
	spin_lock(&lessee->lock);
	planned = lease->return_frame && lessee_plan_ask(lessee, lease, &frame);
	spin_unlock(&lessee->lock);
	if (planned)
		weft_rdma_chan_send_frame(lessee->rchan, &frame);
	else
		lease_free(lease);
}

/* No ping covers a lease connection, and iWARP's would retry for minutes. */
static void lessee_close_if_stalled(struct weft_lessee *lessee)
{
	u32 done = READ_ONCE(lessee->io.done);

	if (done == lessee->io.posted || done != lessee->seen_done)
		lessee->moved_at = jiffies;
	lessee->seen_done = done;
	if (time_after(jiffies, lessee->moved_at + weft_session_timeout()))
		weft_conn_close(lessee->conn, -ETIMEDOUT);
}

/*
 * Drop idle leases, and close a connection that is of no more use.  That waits
 * for the requests in flight, so that none is cut short that would succeed.
 */
static void lessee_expire(struct weft_lessee *lessee)
{
	unsigned long since = jiffies -
			      msecs_to_jiffies(READ_ONCE(weft_mr_idle_ms));
	struct rb_node *node, *next;

	for (node = rb_first(&lessee->leases); node; node = next) {
		next = rb_next(node);
		if (time_before(to_lease(node)->used_at, since))
			lease_drop(lessee, to_lease(node));
	}
	if (!weft_chan_error(&lessee->rchan->chan) &&
	    !READ_ONCE(lessee->conn->control->standby) &&
	    time_after_eq(lessee->used_at, since))
		return;
	lessee_drop_all(lessee);
	if (READ_ONCE(lessee->io.done) == lessee->io.posted)
		weft_conn_close(lessee->conn, -ETIME);
}

static void lessee_work(struct work_struct *work)
{
	struct weft_lessee *lessee = container_of(work, struct weft_lessee,
						  work.work);
	bool dial, ask, dropped;

	spin_lock(&lessee->lock);
	if (lessee->conn) {
		lessee_close_if_stalled(lessee);
		lessee_expire(lessee);
	}
	dropped = !list_empty(&lessee->dropped);
	dial = lessee_may_dial(lessee);
	ask = lessee_may_ask(lessee);
	spin_unlock(&lessee->lock);
	if (dropped)
		lessee_return_dropped(lessee, false);
	if (dial)
		lessee_dial(lessee);
	if (ask)
		lessee_ask(lessee);
	if (READ_ONCE(lessee->conn))
		weft_lease_schedule(lessee->rchan, weft_wq, &lessee->work,
				    false);
	weft_chan_put(&lessee->rchan->chan);
}

static void lessee_add_granted(struct weft_lessee *lessee,
			       struct weft_lease *lease,
			       const struct weft_frame *frame)
{
	lease->len = frame->lease.len;
	lease->iova = frame->lease.grant.iova;
	lease->rkey = frame->lease.grant.rkey;
	lease->rights = frame->lease.grant.rights;
	lease->used_at = jiffies;
	lessee->word_iova = frame->lease.grant.word_iova;
	lessee->word_rkey = frame->lease.grant.word_rkey;
	rb_add(&lease->by_place, &lessee->leases, lease_less);
	lessee->nr_leases++;
	if (!weft_lessee_is_connected(lessee))
		lease_drop(lessee, lease);
}

int weft_lessee_on_grant(struct weft_lessee *lessee,
			 const struct weft_frame *frame)
{
	struct weft_lease *lease;
	bool valid;

	spin_lock(&lessee->lock);
	lease = lessee->asked;
	valid = lease && lease->id == frame->lease.id &&
		frame->lease.len <= lease->len;
	if (valid)
		lessee->asked = NULL;
	if (valid && frame->status) {
		lessee_back_off(lessee, lease->key,
				frame->status == WEFT_ST_BUSY ?
					ASK_AFTER :
					ASK_AFTER_REFUSAL);
		lease_free(lease);
	} else if (valid) {
		lessee_add_granted(lessee, lease, frame);
	}
	spin_unlock(&lessee->lock);
	weft_lessee_kick(lessee);
	return valid ? 0 : -EBADMSG;
}

/* The lease may have been dropped already. */
void weft_lessee_on_recall(struct weft_lessee *lessee,
			   const struct weft_frame *frame)
{
	struct rb_node *node;

	spin_lock(&lessee->lock);
	for (node = rb_first(&lessee->leases); node; node = rb_next(node)) {
		if (to_lease(node)->id != frame->lease.id)
			continue;
		lessee_back_off(lessee, to_lease(node)->key, ASK_AFTER);
		lease_drop(lessee, to_lease(node));
		break;
	}
	spin_unlock(&lessee->lock);
	weft_lessee_kick(lessee);
}

/* It may be late, for a connection that left no put in doubt. */
void weft_lessee_on_end(struct weft_lessee *lessee,
			const struct weft_frame *frame)
{
	spin_lock(&lessee->lock);
	if (frame->lease.end.conn == lessee->conn_name) {
		lessee->io.ended = true;
		lessee->io.puts_landed = frame->lease.end.puts;
		if (lessee->conn)
			weft_conn_close(lessee->conn, -ECONNABORTED);
		weft_lease_io_kick(lessee);
	}
	spin_unlock(&lessee->lock);
}

/* The queue pair is gone. */
void weft_lessee_release_conn(struct weft_lessee *lessee)
{
	spin_lock(&lessee->lock);
	weft_lease_io_unmap(lessee);
	WRITE_ONCE(lessee->conn, NULL);
	lessee_drop_all(lessee);
	lessee_pause(lessee);
	weft_lease_io_kick(lessee);
	spin_unlock(&lessee->lock);
	weft_lessee_kick(lessee);
	weft_chan_put(&lessee->rchan->chan);
}

void weft_lessee_shut(struct weft_lessee *lessee)
{
	spin_lock(&lessee->lock);
	lessee_drop_all(lessee);
	weft_lease_io_kick(lessee);
	spin_unlock(&lessee->lock);
	lessee_return_dropped(lessee, true);
	weft_lessee_kick(lessee);
}

/* In the job's thread.  Returns NULL for want of memory. */
struct weft_lessee *weft_lessee_get(struct weft_rdma_chan *rchan)
{
	struct weft_lessee *lessee = weft_lessee_of(rchan);

	if (lessee)
		return lessee;
	lessee = kzalloc(sizeof(*lessee), GFP_KERNEL_ACCOUNT);
	if (!lessee)
		return NULL;
	lessee->rchan = rchan;
	lessee->numa_node = numa_node_id();
	lessee->dial_at = jiffies;
	INIT_DELAYED_WORK(&lessee->work, lessee_work);
	spin_lock_init(&lessee->lock);
	INIT_LIST_HEAD(&lessee->dropped);
	weft_lease_io_init(&lessee->io);
	if (cmpxchg(&rchan->lessee, NULL, lessee))
		kfree(lessee);
	return weft_lessee_of(rchan);
}

void weft_lessee_free(struct weft_lessee *lessee)
{
	lease_free(lessee->asked);
	kfree(lessee);
}
