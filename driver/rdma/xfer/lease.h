/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Leases.  The target's kernel gives the initiator's a key to up to 1 MiB of a
 * region, and puts and gets are then plain RDMA WRITEs and READs.
 *
 *   initiator: lease_cache.c, lease_io.c       target: lease_grant.c
 *   lessee_ask()              -- LEASE_ASK --> weft_lessor_on_ask()
 *   weft_lessee_on_grant()    <- LEASE_GRANT - grant_announce()
 *   lease_frag_post()         writes, reads ->
 *   weft_lessee_on_recall()   <- LEASE_RECALL  grant_unpin()
 *   lessee_return_dropped()   - LEASE_RETURN > weft_lessor_on_return()
 *   weft_lessee_on_end()      <- LEASE_END --- weft_lessor_release_conn()
 *
 * The target destroys a key whenever it likes, and only then says so.  A
 * request that comes too late breaks the channel's lease connection.  What was
 * in flight is then repeated as rma.c does it, except for the puts that had
 * arrived: the target's program may have seen those, and written over them.  To
 * tell which they are, each put is followed by a write of its number to the
 * target's sequence word, which LEASE_END reports once the target's queue pair
 * is gone.
 *
 * The locks here nest between a session's and a connection's.
 */
#ifndef WEFT_RDMA_LEASE_H
#define WEFT_RDMA_LEASE_H

#include "../../core/node.h"
#include "chan.h"

/* For each channel. */
#define WEFT_MAX_LEASES 256
/* How often either side looks for leases to end. */
#define WEFT_LEASE_CHECK_INTERVAL HZ

/* Has the send queue, at @done, completed the request before position @end? */
static inline bool weft_lease_has_completed(u32 done, u32 end)
{
	return (s32)(done - end) >= 0;
}

static inline bool weft_lease_conn_is_iwarp(const struct weft_conn *conn)
{
	return rdma_protocol_iwarp(conn->rail->dev->ib, conn->rail->port);
}

/* Run a work that holds the channel, and puts it.  Under any lock. */
void weft_lease_schedule(struct weft_rdma_chan *rchan,
			 struct workqueue_struct *wq, struct delayed_work *work,
			 bool at_once);

/* For chan.c. */
int weft_lease_on_frame(struct weft_rdma_chan *rchan,
			const struct weft_frame *frame);
void weft_leases_shut(struct weft_rdma_chan *rchan);
void weft_leases_free(struct weft_rdma_chan *rchan);

/* For struct weft_session_ops. */
void weft_lease_conn_sent(struct weft_conn *conn);
void weft_lease_conn_release(struct weft_conn *conn);

#endif /* WEFT_RDMA_LEASE_H */
