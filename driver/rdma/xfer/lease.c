// SPDX-License-Identifier: GPL-2.0
/* Leases: passes a channel's and a connection's events to the right side. */
#include <linux/slab.h>

#include "lease.h"
#include "lease_grant.h"
#include "lease_io.h"

void weft_lease_schedule(struct weft_rdma_chan *rchan,
			 struct workqueue_struct *wq, struct delayed_work *work,
			 bool at_once)
{
	unsigned long delay = round_jiffies_relative(WEFT_LEASE_CHECK_INTERVAL);

	weft_chan_queue_delayed_work(&rchan->chan, wq, work,
				     at_once ? 0 : delay);
}

/* An error ends the channel. */
int weft_lease_on_frame(struct weft_rdma_chan *rchan,
			const struct weft_frame *frame)
{
	struct weft_lessee *lessee = weft_lessee_of(rchan);

	if (frame->type == WEFT_FRAME_LEASE_ASK)
		return weft_lessor_on_ask(rchan, frame);
	if (frame->type == WEFT_FRAME_LEASE_RETURN)
		return weft_lessor_on_return(rchan, frame);
	if (!lessee)
		return -EBADMSG;
	if (frame->type == WEFT_FRAME_LEASE_GRANT)
		return weft_lessee_on_grant(lessee, frame);
	if (frame->type == WEFT_FRAME_LEASE_RECALL)
		weft_lessee_on_recall(lessee, frame);
	else
		weft_lessee_on_end(lessee, frame);
	return 0;
}

/* The channel has failed, and has yet to send GONE. */
void weft_leases_shut(struct weft_rdma_chan *rchan)
{
	struct weft_lessee *lessee = weft_lessee_of(rchan);

	if (lessee)
		weft_lessee_shut(lessee);
	weft_lessor_shut(rchan);
}

/* The channel's last reference has gone.  Does not sleep. */
void weft_leases_free(struct weft_rdma_chan *rchan)
{
	if (rchan->lessee)
		weft_lessee_free(rchan->lessee);
	kfree(rchan->lessor);
}

void weft_lease_conn_sent(struct weft_conn *conn)
{
	if (conn->outgoing)
		weft_lease_io_completed(conn->lease_owner, conn);
	else
		weft_lessor_kick(conn->lease_owner);
}

void weft_lease_conn_release(struct weft_conn *conn)
{
	if (conn->outgoing)
		weft_lessee_release_conn(conn->lease_owner);
	else if (conn->lease_owner)
		weft_lessor_release_conn(conn->lease_owner);
}
