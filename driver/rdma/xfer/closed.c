// SPDX-License-Identifier: GPL-2.0
/*
 * Channels that were shut before their OPEN was answered.
 *
 * Both sides may send OPEN at the same time; the two then make one channel.  So
 * that they agree on that even if one has shut its end meanwhile, the session
 * keeps that end's number and its two endpoint ids until the answer comes.  It
 * keeps nothing of the endpoint, and counts this against the user's budget.
 */
#include <linux/slab.h>

#include "../../core/channel.h"
#include "closed.h"

/**
 * struct weft_closed_chan - what is left of such a channel
 * @by_ids: in the tree of those that the peer's OPEN may still cross
 * @user: whose budget it counts against
 * @ep_id: this side's endpoint
 * @peer_id: the other side's
 * @number: stays reserved among the session's channels
 */
struct weft_closed_chan {
	struct rb_node by_ids;
	struct weft_user *user;
	u64 ep_id;
	u64 peer_id;
	u32 number;
};

#define closed_of(node) rb_entry(node, struct weft_closed_chan, by_ids)

static int closed_cmp_ids(const void *key, const struct rb_node *node)
{
	const struct weft_closed_chan *a = key, *b = closed_of(node);

	if (a->ep_id != b->ep_id)
		return a->ep_id < b->ep_id ? -1 : 1;
	return a->peer_id < b->peer_id ? -1 : a->peer_id > b->peer_id;
}

static bool closed_less_ids(struct rb_node *a, const struct rb_node *b)
{
	return closed_cmp_ids(closed_of(a), b) < 0;
}

/* With no lock held; kfree() it unless weft_closed_add() takes it. */
struct weft_closed_chan *weft_closed_alloc(void)
{
	return kmalloc(sizeof(struct weft_closed_chan),
		       GFP_KERNEL | __GFP_NOFAIL);
}

void weft_closed_add(struct weft_closed_chan *closed,
		     struct weft_rdma_chan *rchan)
{
	struct weft_session *s = rchan->session;
	struct weft_chan_table *table = weft_chan_table(s);

	closed->user = weft_rdma_chan_user(rchan);
	closed->ep_id = rchan->chan.ep->id;
	closed->peer_id = rchan->chan.peer_id;
	closed->number = rchan->number;
	/* The number is still reserved, so this needs no memory. */
	xa_store(&table->chans, closed->number, xa_tag_pointer(closed, 1),
		 GFP_NOWAIT);
	RB_CLEAR_NODE(&closed->by_ids);
	if (!rchan->peer_number)
		rb_add(&closed->by_ids, &table->crossable, closed_less_ids);
	weft_user_charge(closed->user, sizeof(*closed));
}

/*
 * Does the peer's OPEN cross that of a closed channel?  Each is crossed once.
 */
bool weft_closed_cross(struct weft_session *s, const struct weft_frame *open)
{
	struct weft_chan_table *table = weft_chan_table(s);
	struct weft_closed_chan key = { .ep_id = open->open.to,
					.peer_id = open->open.from };
	struct rb_node *node = rb_find_first(&key, &table->crossable,
					     closed_cmp_ids);

	if (!node)
		return false;
	rb_erase(node, &table->crossable);
	RB_CLEAR_NODE(node);
	return true;
}

/* Free the table's @entry, if it is a closed channel. */
static void closed_free(struct weft_session *s, void *entry)
{
	struct weft_chan_table *table = weft_chan_table(s);
	struct weft_closed_chan *closed = xa_untag_pointer(entry);

	if (!xa_pointer_tag(entry))
		return;
	if (!RB_EMPTY_NODE(&closed->by_ids))
		rb_erase(&closed->by_ids, &table->crossable);
	xa_erase(&table->chans, closed->number);
	weft_user_charge(closed->user, -(long)sizeof(*closed));
	kfree(closed);
}

/* The OPEN of channel @number has been answered. */
void weft_closed_answered(struct weft_session *s, u32 number)
{
	closed_free(s, xa_load(&weft_chan_table(s)->chans, number));
}

/* The session has failed.  With no lock held. */
void weft_closed_fail(struct weft_session *s)
{
	unsigned long number;
	void *entry;

	spin_lock(&s->lock);
	xa_for_each(&weft_chan_table(s)->chans, number, entry) {
		closed_free(s, entry);
		cond_resched_lock(&s->lock);
	}
	spin_unlock(&s->lock);
}
