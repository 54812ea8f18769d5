// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's users, and the life of its part in the rendezvous.
 *
 * A job's thread that gives a fragment to a connection holds no reference to
 * it.  It finds it usable under RCU, and has handed the fragment over before it
 * leaves that section.  The connection is released only after a grace period.
 */
#include <linux/slab.h>

#include "cts.h"
#include "rndv_conn.h"
#include "rndv_send.h"
#include "write.h"

#define MAP_RETRY_MS 2
/* A rail is kept this far ahead, to last over a late interrupt or wake-up. */
#define DEPTH_US 200
#define DEPTH_MAX SZ_8M

/* The bytes to keep in flight on the connection's path, or 0 if not known. */
u32 weft_conn_depth(const struct weft_conn *conn)
{
	u64 mbits = READ_ONCE(conn->control->speed);

	return min_t(u64, mbits * DEPTH_US / BITS_PER_BYTE, DEPTH_MAX);
}

void weft_conn_map_soon(struct weft_conn *conn)
{
	queue_delayed_work(weft_handover_wq, &weft_rndv_conn(conn)->map_work,
			   0);
}

/* DMA addresses or bounce buffers have run out for now. */
void weft_conn_map_later(struct weft_conn *conn)
{
	queue_delayed_work(weft_handover_wq, &weft_rndv_conn(conn)->map_work,
			   msecs_to_jiffies(MAP_RETRY_MS));
}

static void conn_map_work(struct work_struct *work)
{
	struct weft_conn *conn =
		container_of(work, struct weft_rndv_conn, map_work.work)->conn;
	struct weft_conn_user *user;

	if (!weft_conn_usable(conn))
		return;
	weft_for_each_conn_user(user, conn) {
		weft_cts_register_waiting(user);
		weft_write_map_waiting(user);
	}
	weft_writes_reap(conn);
}

static void conn_user_wake(struct weft_mr_account *account)
{
	weft_conn_map_soon(
		container_of(account, struct weft_conn_user, account)->conn);
}

static struct weft_conn_user *conn_user_find(struct weft_conn *conn, kuid_t uid)
{
	struct weft_conn_user *user;

	weft_for_each_conn_user(user, conn)
		if (uid_eq(user->uid, uid))
			return user;
	return NULL;
}

static struct weft_conn_user *conn_user_create(struct weft_conn *conn,
					       kuid_t uid)
{
	struct weft_conn_user *user = kzalloc(sizeof(*user),
					      GFP_ATOMIC | __GFP_NOWARN);

	if (!user)
		return NULL;
	user->conn = conn;
	user->uid = uid;
	weft_mr_account_init(&user->account, conn->rail->dev, conn_user_wake);
	weft_mr_account_init(&user->early_account, conn->rail->dev, NULL);
	user->early_account.spare = true;
	INIT_LIST_HEAD(&user->unregistered);
	INIT_LIST_HEAD(&user->unsent);
	INIT_LIST_HEAD(&user->unposted);
	list_add_tail_rcu(&user->node, &weft_rndv_conn(conn)->users);
	return user;
}

/* Find the user, or add it.  Returns NULL for want of memory. */
struct weft_conn_user *weft_conn_user_get(struct weft_conn *conn, kuid_t uid)
{
	struct weft_conn_user *user = conn_user_find(conn, uid);

	if (user)
		return user;
	weft_conn_lock(conn);
	user = conn_user_find(conn, uid) ?: conn_user_create(conn, uid);
	weft_conn_unlock(conn);
	return user;
}

void weft_rndv_conn_init(struct weft_conn *conn)
{
	struct weft_rndv_conn *rndv = weft_rndv_conn(conn);

	rndv->conn = conn;
	INIT_LIST_HEAD(&rndv->users);
	INIT_DELAYED_WORK(&rndv->map_work, conn_map_work);
	INIT_LIST_HEAD(&rndv->recv.turns);
	idr_init(&rndv->recv.sent);
	INIT_LIST_HEAD(&rndv->send.refusals);
	INIT_LIST_HEAD(&rndv->send.turns);
}

bool weft_rndv_conn_post(struct weft_conn *conn)
{
	bool all = weft_cts_post(conn);

	return weft_writes_post(conn) && all;
}

void weft_rndv_conn_release(struct weft_conn *conn)
{
	struct weft_rndv_conn *rndv = weft_rndv_conn(conn);
	struct weft_conn_user *user, *next;

	/* A run that starts after this finds the connection unusable. */
	cancel_delayed_work_sync(&rndv->map_work);
	weft_rndv_sends_forget_conn(conn);
	weft_writes_release(conn);
	weft_cts_release(conn);
	cancel_delayed_work_sync(&rndv->map_work);
	list_for_each_entry_safe(user, next, &rndv->users, node)
		kfree(user);
}
