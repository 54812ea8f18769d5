/* SPDX-License-Identifier: GPL-2.0 */
/* Paths that drop long packets.  All changes under the session's lock. */
#ifndef WEFT_RDMA_MTU_H
#define WEFT_RDMA_MTU_H

#include <linux/types.h>

struct weft_conn;
struct weft_session;

/**
 * struct weft_conn_mtu - what is known of the packets that a path carries
 * @packet_max: the longest that the connection may send
 * @probe: the one under way, or NULL; held
 * @probed: a probe has ended
 * @lost: the last probe's packet did not arrive
 * @failures: how many did not, up to FAILURES_MAX
 */
struct weft_conn_mtu {
	u32 packet_max;
	struct weft_probe *probe;
	bool probed;
	bool lost;
	u8 failures;
};

/**
 * struct weft_session_mtu - the search for a path that carries long packets
 * @rails_used: those that have had a connection, as a bit mask
 * @waiting: a frame or a write is too long for its connection
 * @blocked: weft_mtu_wait() has been called since the last retry
 * @avoided: fragments have avoided a rail since it was last probed
 * @changed: a connection has come or gone
 * @probe_len: of the last probes
 * @waiting_since: in jiffies
 * @next_probe: none starts before this, in jiffies
 */
struct weft_session_mtu {
	unsigned long rails_used;
	bool waiting;
	bool blocked;
	bool avoided;
	bool changed;
	u32 probe_len;
	unsigned long waiting_since;
	unsigned long next_probe;
};

void weft_mtu_up(struct weft_conn *conn);
void weft_mtu_down(struct weft_conn *conn);
bool weft_mtu_is_full(const struct weft_conn *conn);
bool weft_mtu_is_avoided(const struct weft_conn *conn);
void weft_mtu_wait(struct weft_session *s);
u64 weft_mtu_distances(struct weft_session *s);
void weft_mtu_run(struct weft_session *s);

#endif /* WEFT_RDMA_MTU_H */
