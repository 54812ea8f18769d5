// SPDX-License-Identifier: GPL-2.0
/*
 * Which rail a fragment takes.  Of those that are not on standby, only the
 * nearest to the two buffers count, and each is kept full with a channel's
 * fragments.  A slow one is passed over near the end of a transfer, where the
 * others would be left waiting for it.  A rail that an endpoint has chosen
 * counts as the nearest to all its buffers.
 *
 * A rail's control connection stands for its path.  Paths come and go while a
 * choice is made, but each such change runs the channel's work again.
 */
#include <linux/math64.h>

#include "../../core/endpoint.h"
#include "../session/data_conn.h"
#include "../session/path.h"
#include "stripe.h"

#define FRAG_MIN SZ_128K
/* The farthest that a rail can be and still be used. */
#define DISTANCE_UNCHOSEN (WEFT_DISTANCE_MAX - 1)
/* A channel's share of a path: its depth in bytes, within these counts. */
#define DEPTH_BYTES_MIN SZ_256K
#define DEPTH_MIN 3
#define DEPTH_MAX 32
/* A path that has brought so much is worth a data connection. */
#define DATA_CONN_AFTER SZ_256K
/* A rate is measured on fragments this long, and trusted for this long. */
#define SAMPLE_MIN SZ_64K
#define RATE_LIFE_NS (2 * NSEC_PER_SEC)

/*
 * The distances from a place in a transfer's buffer to each rail that the
 * session can use.  A rail whose place is unknown counts as near as the best
 * that shares no bridge with that place, so that it is used.
 */
static u64 stripe_distances(struct weft_session *s,
			    const struct weft_xfer *xfer,
			    const struct weft_locality *place)
{
	unsigned int distance, shift, outside = WEFT_DISTANCE_UNKNOWN;
	const struct weft_rail *chosen = NULL;
	u64 distances = U64_MAX;
	struct weft_conn *conn;

	weft_for_each_usable(conn, s) {
		if (weft_conn_is_chosen(conn, &xfer->chan->ep->rail))
			chosen = conn->rail;
		distance = weft_place_distance(&conn->rail->place, place);
		if (distance >= WEFT_DISTANCE_NODE && !conn->standby)
			outside = min(outside, distance);
	}
	if (outside == WEFT_DISTANCE_UNKNOWN)
		outside = WEFT_DISTANCE_NODE;
	weft_for_each_usable(conn, s) {
		distance = weft_place_distance(&conn->rail->place, place);
		if (distance == WEFT_DISTANCE_UNKNOWN)
			distance = outside;
		if (place->refused & BIT(weft_refusal_bit(conn->rail->dev->id)))
			distance = DISTANCE_UNCHOSEN;
		if (chosen)
			distance = conn->rail == chosen ? 0 : DISTANCE_UNCHOSEN;
		shift = conn->rail->index * WEFT_DISTANCE_BITS;
		distances &= ~((u64)(WEFT_DISTANCE_MAX - distance) << shift);
	}
	return distances;
}

/*
 * The distances from the two buffers, added.  Standby weighs more than any
 * distance, and a rail that the sender cannot use weighs more still.
 */
static unsigned int stripe_cost(const struct weft_conn *conn,
				unsigned int from_send, unsigned int from_recv)
{
	unsigned int tier = 2 * (from_send == WEFT_DISTANCE_MAX) +
			    conn->standby;

	return tier * 2 * WEFT_DISTANCE_UNKNOWN + from_send + from_recv;
}

static unsigned int stripe_send_cost(const struct weft_conn *conn,
				     u64 distances)
{
	return stripe_cost(conn, weft_distance_of(distances, conn->rail->index),
			   0);
}

/*
 * Is a send's segment nearer to another rail?  If so, gives all its distances.
 */
bool weft_stripe_nearer(struct weft_conn *path, const struct weft_xfer *xfer,
			const struct weft_dma_seg *seg, u64 *distances)
{
	u64 all = stripe_distances(path->session, xfer, &seg->place) |
		  weft_mtu_distances(path->session);
	struct weft_conn *rival;

	weft_for_each_usable(rival, path->session) {
		if (stripe_send_cost(rival, all) <
		    stripe_send_cost(path, all)) {
			*distances = all;
			return true;
		}
	}
	return false;
}

/* A path that a fragment may take, as it was when the choice began. */
struct stripe_path {
	struct weft_conn *conn;
	u64 bytes;
	u32 rate;
};

/* All such paths.  @rate is 0 unless that of each is known. */
struct stripe_choice {
	unsigned int count;
	struct stripe_path paths[WEFT_MAX_RAILS];
	u64 bytes;
	u64 rate;
};

static struct stripe_path stripe_sample_path(struct weft_conn *conn, u64 now)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	struct stripe_path path = { conn, atomic_long_read(&rx->bytes) };

	if (path.bytes || READ_ONCE(rx->since) + RATE_LIFE_NS >= now)
		path.rate = READ_ONCE(rx->rate);
	return path;
}

/* Find the nearest paths for a fragment of @recv that is at @place. */
static void stripe_survey(struct stripe_choice *choice, struct weft_session *s,
			  const struct weft_rndv_recv *recv,
			  const struct weft_locality *place)
{
	u64 from_recv = stripe_distances(s, recv->xfer, place);
	unsigned int i, cost, least = UINT_MAX;
	u64 now = ktime_get_ns();
	struct weft_conn *conn;
	bool rated = true;

	*choice = (struct stripe_choice){};
	weft_for_each_usable(conn, s) {
		cost = stripe_cost(
			conn,
			weft_distance_of(recv->distances, conn->peer_rail),
			weft_distance_of(from_recv, conn->rail->index));
		if (cost < least)
			choice->count = 0;
		least = min(least, cost);
		if (cost == least && choice->count < WEFT_MAX_RAILS)
			choice->paths[choice->count++] =
				stripe_sample_path(conn, now);
	}
	for (i = 0; i < choice->count; i++) {
		choice->bytes += choice->paths[i].bytes;
		choice->rate += choice->paths[i].rate;
		rated &= !!choice->paths[i].rate;
	}
	if (!rated)
		choice->rate = 0;
}

/*
 * Of a receive's next fragment.  If several rails will carry it, fragments
 * shrink towards the end, so that they finish together.
 */
u32 weft_stripe_size(struct weft_session *s, const struct weft_rndv_recv *recv)
{
	u64 left = recv->end - recv->pinned, size = WEFT_WINDOW_MAX;
	struct stripe_choice choice;

	stripe_survey(&choice, s, recv, &recv->place);
	if (choice.count > 1)
		size = clamp_t(u64,
			       round_down(div_u64(left, 2 * choice.count),
					  FRAG_MIN),
			       FRAG_MIN, WEFT_WINDOW_MAX);
	return min(left, size);
}

void weft_stripe_started(struct weft_conn *conn, u32 len)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn->control);
	u64 now = ktime_get_ns();
	u64 bytes = atomic_long_add_return(len, &rx->bytes);

	if (weft_conn_is_data(conn))
		atomic_long_add(len, &weft_conn_recv(conn)->bytes);
	if (bytes == len) {
		if (READ_ONCE(rx->since) + RATE_LIFE_NS < now)
			WRITE_ONCE(rx->rate, 0);
		WRITE_ONCE(rx->since, now);
	}
	if (bytes > READ_ONCE(rx->most_bytes))
		WRITE_ONCE(rx->most_bytes, bytes);
	WRITE_ONCE(rx->chosen_at, now);
}

void weft_stripe_ended(struct weft_conn *conn, u32 len, bool write_done)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn->control);
	u64 since = READ_ONCE(rx->since), now = ktime_get_ns();
	u64 ns = now - since, scaled = (u64)len * NSEC_PER_MSEC;
	u32 rate = READ_ONCE(rx->rate);

	if (weft_conn_is_data(conn))
		atomic_long_sub(len, &weft_conn_recv(conn)->bytes);
	atomic_long_sub(len, &rx->bytes);
	WRITE_ONCE(rx->since, now);
	if (!write_done)
		return;
	WRITE_ONCE(rx->total, READ_ONCE(rx->total) + len);
	if (len < SAMPLE_MIN)
		return;
	/* Times are averaged, not rates, since answers come in bursts. */
	if (rate)
		ns = (ns + 3 * div_u64(scaled, rate)) / 4;
	WRITE_ONCE(rx->rate,
		   clamp_t(u64, div64_u64(scaled, ns + 1), 1, U32_MAX));
}

/*
 * An early CTS waits for the sender's program, so it tells nothing of the load
 * or rate of its path.  It does count in the choice among its queue pairs.
 */
void weft_stripe_early_started(struct weft_conn *conn, u32 len)
{
	if (weft_conn_is_data(conn))
		atomic_long_add(len, &weft_conn_recv(conn)->bytes);
	WRITE_ONCE(weft_conn_recv(conn->control)->chosen_at, ktime_get_ns());
}

void weft_stripe_early_ended(struct weft_conn *conn, u32 len, u32 written)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn->control);

	if (weft_conn_is_data(conn))
		atomic_long_sub(len, &weft_conn_recv(conn)->bytes);
	WRITE_ONCE(rx->total, READ_ONCE(rx->total) + written);
}

static bool stripe_has_room(struct weft_rndv_queue *queue,
			    const struct weft_conn *path)
{
	u32 depth = max_t(u32, weft_conn_depth(path), DEPTH_BYTES_MIN);
	struct weft_recv_frag *frag;
	unsigned int count = 0;
	u32 bytes = 0;

	list_for_each_entry(frag, &queue->in_flight, node) {
		if (frag->path != path)
			continue;
		count++;
		bytes += frag->seg.len;
	}
	return count < DEPTH_MIN || (count < DEPTH_MAX && bytes < depth);
}

/* Roughly how many bytes the queue will ask for after @frag. */
static u64 stripe_backlog(const struct weft_recv_frag *frag)
{
	struct weft_rndv_recv *recv;
	unsigned int count = 0;
	u64 bytes = 0;

	list_for_each_entry(recv, &frag->queue->recvs, node) {
		bytes += min_t(u64, recv->end - recv->pinned, SZ_1G);
		if (++count == DEPTH_MAX)
			break;
	}
	return bytes;
}

/* Would the others still be at work when @path has received the fragment? */
static bool stripe_path_helps(const struct stripe_path *path, u64 time,
			      const struct stripe_choice *choice,
			      const struct weft_recv_frag *frag)
{
	u64 bytes = choice->bytes - path->bytes + frag->seg.len;

	if (choice->rate <= path->rate)
		return true;
	return time <= div64_u64((bytes + stripe_backlog(frag)) * USEC_PER_MSEC,
				 choice->rate - path->rate);
}

/* Equally good paths take turns. */
static bool stripe_waited_longer(struct weft_conn *a, struct weft_conn *b)
{
	return READ_ONCE(weft_conn_recv(a)->chosen_at) <
	       READ_ONCE(weft_conn_recv(b)->chosen_at);
}

/* Returns NULL only if the queue's work is sure to run again. */
struct weft_conn *weft_stripe_choose(struct weft_recv_frag *frag)
{
	u64 time, best_time = U64_MAX, soonest = U64_MAX;
	struct stripe_path *path, *best = NULL;
	struct stripe_choice choice;

	stripe_survey(&choice, weft_rndv_session(frag->queue), frag->recv,
		      &frag->seg.place);
	for (path = choice.paths; path < choice.paths + choice.count; path++) {
		time = (path->bytes + frag->seg.len) * USEC_PER_MSEC;
		if (choice.rate)
			time = div_u64(time, path->rate);
		soonest = min(soonest, time);
		if (best && (time > best_time ||
			     (time == best_time &&
			      !stripe_waited_longer(path->conn, best->conn))))
			continue;
		if (stripe_has_room(frag->queue, path->conn)) {
			best = path;
			best_time = time;
		}
	}
	if (!best || (best_time > soonest &&
		      !stripe_path_helps(best, best_time, &choice, frag)))
		return NULL;
	return best->conn;
}

/* The nearest paths take turns, but for any below half their mean rate. */
struct weft_conn *weft_stripe_choose_early(struct weft_recv_frag *frag)
{
	struct weft_conn *best = NULL;
	struct stripe_choice choice;
	struct stripe_path *path;

	stripe_survey(&choice, weft_rndv_session(frag->queue), frag->recv,
		      &frag->seg.place);
	for (path = choice.paths; path < choice.paths + choice.count; path++)
		if (2ULL * choice.count * path->rate >= choice.rate &&
		    (!best || stripe_waited_longer(path->conn, best)))
			best = path->conn;
	return best;
}

/* The least busy data connection beside @path, or else that itself. */
struct weft_conn *weft_stripe_choose_conn(struct weft_conn *path)
{
	struct weft_conn *conn, *best = path;
	long bytes, least = LONG_MAX;

	weft_for_each_data_conn(conn, path->session) {
		if (conn->control != path || !conn->outgoing ||
		    !weft_conn_usable(conn))
			continue;
		bytes = atomic_long_read(&weft_conn_recv(conn)->bytes);
		if (bytes < least) {
			best = conn;
			least = bytes;
		}
	}
	if (least && READ_ONCE(weft_conn_recv(path)->total) >= DATA_CONN_AFTER)
		weft_data_conn_request(path);
	return best;
}
