// SPDX-License-Identifier: GPL-2.0
/*
 * Which rail a fragment takes.  Of those that are not on standby, only the
 * nearest to the two buffers count, and each is kept busy with a few of a
 * channel's fragments.  A slow one is passed over near the end of a transfer,
 * where the others would be left waiting for it.
 */
#include <linux/math64.h>

#include "../session/path.h"
#include "stripe.h"

#define FRAG_MIN SZ_128K
/*
 * A channel's share of a connection: this many fragments, or more small ones.
 */
#define DEPTH 3
#define DEPTH_BYTES SZ_256K
#define DEPTH_MAX 16
/* A rate is measured on fragments this long, and trusted for this long. */
#define SAMPLE_MIN SZ_64K
#define RATE_LIFE_NS (2 * NSEC_PER_SEC)

/*
 * The distances from a segment to each rail that the session can use.  A rail
 * whose place is unknown counts as near as the best that shares no bridge with
 * the segment, so that it is used.
 */
static u64 stripe_distances(struct weft_session *s,
			    const struct weft_dma_seg *seg)
{
	unsigned int distance, shift, outside = WEFT_DISTANCE_UNKNOWN;
	u64 distances = U64_MAX;
	struct weft_conn *conn;

	weft_for_each_usable(conn, s) {
		distance = weft_place_distance(&conn->rail->place, &seg->place);
		if (distance >= WEFT_DISTANCE_NODE && !conn->standby)
			outside = min(outside, distance);
	}
	if (outside == WEFT_DISTANCE_UNKNOWN)
		outside = WEFT_DISTANCE_NODE;
	weft_for_each_usable(conn, s) {
		distance = weft_place_distance(&conn->rail->place, &seg->place);
		if (distance == WEFT_DISTANCE_UNKNOWN)
			distance = outside;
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
bool weft_stripe_nearer(struct weft_conn *conn, const struct weft_dma_seg *seg,
			u64 *distances)
{
	u64 all = stripe_distances(conn->session, seg) |
		  weft_mtu_distances(conn->session);
	struct weft_conn *rival;

	weft_for_each_usable(rival, conn->session) {
		if (stripe_send_cost(rival, all) <
		    stripe_send_cost(conn, all)) {
			*distances = all;
			return true;
		}
	}
	return false;
}

/* With several rails, fragments shrink towards the end, to finish together. */
u32 weft_stripe_size(struct weft_session *s, u64 left)
{
	unsigned int count = weft_path_count(s);
	u64 size = WEFT_WINDOW_MAX;

	if (count > 1)
		size = clamp_t(u64,
			       round_down(div_u64(left, 2 * DEPTH * count),
					  FRAG_MIN),
			       FRAG_MIN, WEFT_WINDOW_MAX);
	return min(left, size);
}

void weft_stripe_started(struct weft_conn *conn, u32 len)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	u64 now = ktime_get_ns();

	if (!rx->bytes) {
		if (now - rx->since > RATE_LIFE_NS)
			rx->rate = 0;
		rx->since = now;
	}
	rx->bytes += len;
	/* Among equally good connections, the others now come first. */
	list_move_tail(&conn->node, &conn->session->conns);
}

void weft_stripe_ended(struct weft_conn *conn, u32 len, bool write_done)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	u64 now = ktime_get_ns(), ns = now - rx->since;

	rx->bytes -= len;
	rx->since = now;
	if (!write_done || len < SAMPLE_MIN)
		return;
	/* Times are averaged, not rates, since answers come in bursts. */
	if (rx->rate)
		ns = (ns + 3 * div_u64((u64)len * NSEC_PER_MSEC, rx->rate)) / 4;
	rx->rate = clamp_t(u64, div64_u64((u64)len * NSEC_PER_MSEC, ns + 1), 1,
			   U32_MAX);
}

static bool stripe_has_rate(struct weft_conn *conn, u64 now)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);

	return rx->rate && (rx->bytes || now - rx->since <= RATE_LIFE_NS);
}

static bool stripe_has_room(struct weft_rndv_queue *queue,
			    struct weft_conn *conn)
{
	struct weft_recv_frag *frag;
	unsigned int count = 0;
	u32 bytes = 0;

	list_for_each_entry(frag, &queue->in_flight, node) {
		if (frag->conn != conn)
			continue;
		count++;
		bytes += frag->seg.len;
	}
	return count < DEPTH || (count < DEPTH_MAX && bytes < DEPTH_BYTES);
}

/* Roughly how many bytes the queue will ask for after @frag. */
static u64 stripe_backlog(const struct weft_recv_frag *frag)
{
	struct weft_rndv_recv *recv;
	unsigned int count = 0;
	u64 bytes = 0;

	list_for_each_entry(recv, &frag->queue->recvs, node) {
		bytes += min_t(u64, recv->xfer->buf.len - recv->pinned, SZ_1G);
		if (++count == DEPTH_MAX)
			break;
	}
	return bytes;
}

/* The connections that a fragment may take, taken together. */
struct stripe_choice {
	unsigned int distance;
	bool rated;
	u64 rate;
	u64 bytes;
	u64 from_recv;
	u64 from_send;
};

static unsigned int stripe_total_distance(struct weft_conn *conn,
					  const struct stripe_choice *choice)
{
	return stripe_cost(
		conn, weft_distance_of(choice->from_send, conn->peer_rail),
		weft_distance_of(choice->from_recv, conn->rail->index));
}

static void stripe_survey(struct stripe_choice *choice,
			  struct weft_recv_frag *frag)
{
	struct weft_session *s = weft_rndv_session(frag->queue);
	u64 now = ktime_get_ns();
	struct weft_conn *conn;
	unsigned int distance;

	choice->distance = UINT_MAX;
	choice->from_recv = stripe_distances(s, &frag->seg);
	choice->from_send = frag->recv->distances;
	weft_for_each_usable(conn, s) {
		distance = stripe_total_distance(conn, choice);
		if (distance < choice->distance) {
			choice->distance = distance;
			choice->rated = true;
			choice->rate = 0;
			choice->bytes = 0;
		}
		if (distance > choice->distance)
			continue;
		choice->rated &= stripe_has_rate(conn, now);
		choice->rate += weft_conn_recv(conn)->rate;
		choice->bytes += weft_conn_recv(conn)->bytes;
	}
}

/* Would the others still be at work when @conn has received the fragment? */
static bool stripe_conn_helps(struct weft_conn *conn, u64 time,
			      const struct stripe_choice *choice,
			      const struct weft_recv_frag *frag)
{
	struct weft_conn_recv *rx = weft_conn_recv(conn);
	u64 bytes = choice->bytes - rx->bytes + frag->seg.len;
	u64 rate = choice->rate - rx->rate;

	if (!choice->rated || !rate)
		return true;
	return time <=
	       div64_u64((bytes + stripe_backlog(frag)) * USEC_PER_MSEC, rate);
}

/* Returns NULL only if the queue's work is sure to run again. */
struct weft_conn *weft_stripe_choose(struct weft_recv_frag *frag)
{
	struct weft_session *s = weft_rndv_session(frag->queue);
	u64 time, best_time = U64_MAX, soonest = U64_MAX;
	struct weft_conn *conn, *best = NULL;
	struct stripe_choice choice;

	stripe_survey(&choice, frag);
	weft_for_each_usable(conn, s) {
		if (stripe_total_distance(conn, &choice) != choice.distance)
			continue;
		time = (weft_conn_recv(conn)->bytes + frag->seg.len) *
		       USEC_PER_MSEC;
		if (choice.rated)
			time = div_u64(time, weft_conn_recv(conn)->rate);
		soonest = min(soonest, time);
		if (time < best_time && stripe_has_room(frag->queue, conn)) {
			best = conn;
			best_time = time;
		}
	}
	if (best && best_time > soonest &&
	    !stripe_conn_helps(best, best_time, &choice, frag))
		return NULL;
	return best;
}
