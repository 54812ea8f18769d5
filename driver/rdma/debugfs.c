// SPDX-License-Identifier: GPL-2.0
/* For root: lists of the sessions and devices, and ways to disturb them. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "../mem/attach.h"
#include "session/data_conn.h"
#include "verbs/rq.h"
#include "xfer/busy_poll.h"
#include "xfer/compress.h"
#include "xfer/early_send.h"
#include "debugfs.h"

static struct dentry *folder;

static void conn_show_counts(struct weft_conn *conn, struct seq_file *file)
{
	const struct weft_conn_recv *rx = weft_conn_recv(conn);
	const struct weft_conn_send *tx = weft_conn_send(conn);

	seq_printf(file,
		   "    counts fragments %lu locks %lu asked %llu posted %u\n",
		   rx->nr_frags + tx->nr_frags, conn->nr_locks, rx->most_bytes,
		   tx->most_bytes);
}

static void conn_show(struct weft_conn *conn, struct seq_file *file)
{
	struct sockaddr_storage from, to;
	struct weft_conn *data;

	seq_printf(file,
		   "  %s %pISc %pISc %s credits %u share %u rate %u%s%s\n",
		   dev_name(&conn->rail->dev->ib->dev),
		   weft_sockaddr(&from, &conn->ip, 0),
		   weft_sockaddr(&to, &conn->peer_ip, 0),
		   weft_conn_usable(conn) ? "ready" : "unready",
		   atomic_read(&conn->credits), conn->share,
		   weft_conn_recv(conn)->rate,
		   conn == conn->session->replay.conn ? " stream" : "",
		   conn->standby ? " standby" : "");
	conn_show_counts(conn, file);
	weft_for_each_data_conn(data, conn->session) {
		if (data->control != conn || !weft_conn_usable(data))
			continue;
		seq_printf(file, "    data %s\n",
			   data->outgoing ? "in" : "out");
		conn_show_counts(data, file);
	}
}

static void session_show(struct weft_session *s, void *file)
{
	struct weft_conn *conn;
	struct weft_user *user;
	unsigned long uid;

	seq_printf(file, "node %016llx session %llu/%llu sent %u received %u\n",
		   s->peer_node, s->id, s->peer_id, s->replay.next_seq,
		   READ_ONCE(s->replay.expected));
	list_for_each_entry(conn, &s->conns, node)
		conn_show(conn, file);
	xa_for_each(&s->users, uid, user)
		if (user->bytes)
			seq_printf(file, "  user %lu holds %zu\n", uid,
				   user->bytes);
}

static int sessions_show(struct seq_file *file, void *unused)
{
	weft_sessions_each(session_show, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(sessions);

static void device_show(struct weft_dev *dev, void *file)
{
	const struct weft_mr_pool *pool = &dev->mrs;

	seq_printf(file, "device %s\n", dev_name(&dev->ib->dev));
	spin_lock(&dev->mrs.lock);
	seq_printf(
		file,
		"  regions %u\n  regions_max %u\n  regions_used %u\n  region_waiters %u\n",
		pool->count, pool->limit, pool->count - pool->nr_free,
		pool->nr_waiters);
	spin_unlock(&dev->mrs.lock);
	seq_printf(file, "  region_bytes %lu\n", dev->mr_pages * PAGE_SIZE);
	mutex_lock(&dev->rq_lock);
	seq_printf(file, "  buffers %u\n  credits_lent %u\n", dev->nr_buffers,
		   dev->lent);
	mutex_unlock(&dev->rq_lock);
	seq_printf(file, "  dma_maps %ld\n  interrupts %ld\n  wakeups %ld\n",
		   atomic_long_read(&dev->dma_maps),
		   atomic_long_read(&dev->interrupts),
		   atomic_long_read(&dev->wakeups));
}

static int devices_show(struct seq_file *file, void *unused)
{
	weft_devs_each(device_show, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(devices);

static void session_break(struct weft_session *s, void *rails)
{
	struct weft_conn *conn;

	weft_for_each_usable(conn, s)
		if (*(u64 *)rails & BIT(conn->rail->index))
			weft_conn_close(conn, -EIO);
}

/* Takes a bit mask of rails. */
static int rails_break(void *unused, u64 rails)
{
	weft_sessions_each(session_break, &rails);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(break_fops, NULL, rails_break, "%llu\n");

void weft_debugfs_init(void)
{
	folder = debugfs_create_dir("weft", NULL);
	debugfs_create_file("sessions", 0400, folder, NULL, &sessions_fops);
	debugfs_create_file("devices", 0400, folder, NULL, &devices_fops);
	debugfs_create_file_unsafe("break", 0200, folder, NULL, &break_fops);
	debugfs_create_atomic_t("damage", 0600, folder, &weft_frags_to_damage);
	debugfs_create_bool("attach", 0600, folder, &weft_attach_software);
	debugfs_create_bool("move_notify", 0600, folder, &weft_move_notify);
	debugfs_create_bool("poll_software", 0600, folder,
			    &weft_busy_poll_software);
	debugfs_create_u32("srq_conns", 0600, folder, &weft_srq_max_conns);
	debugfs_create_u32("max_lent", 0600, folder, &weft_max_lent);
	debugfs_create_u32("max_regions", 0600, folder, &weft_max_mrs);
	debugfs_create_u32("region_idle_ms", 0600, folder, &weft_mr_idle_ms);
	debugfs_create_u32("early_cts_ms", 0600, folder, &weft_early_cts_ms);
	debugfs_create_u32("user_budget", 0600, folder, &weft_user_budget);
}

void weft_debugfs_exit(void)
{
	debugfs_remove(folder);
}
