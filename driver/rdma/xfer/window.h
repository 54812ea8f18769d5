/* SPDX-License-Identifier: GPL-2.0 */
/* A window on its way, as each side sees it.  Under the session's lock. */
#ifndef WEFT_WINDOW_H
#define WEFT_WINDOW_H

#include "flow.h"

/**
 * struct weft_landing - a pinned window of a sink
 * @node: in one of the flow's lists
 * @flow: the flow
 * @sink: the sink
 * @offset: in the sink
 * @span: the memory; mapped while it has a connection
 * @conn: that is to fill it, or NULL
 * @key: its registration there, once WINDOW is posted
 * @unsent: in the connection's list, until WINDOW is posted
 * @placed: that choice took the source's place into account
 * @answered: it came back with @filled, and not with a broken connection
 * @filled: the answer
 */
struct weft_landing {
	struct list_head node;
	struct weft_flow *flow;
	struct weft_sink *sink;
	u64 offset;
	struct weft_span span;
	struct weft_conn *conn;
	struct weft_rkey *key;
	struct list_head unsent;
	bool placed;
	bool answered;
	struct weft_frame filled;
};

/**
 * struct weft_piece - an entry of a connection's outbox
 * @node: in the outbox, and afterwards in the flow's list of written pieces
 * @request: if set, the entry is its answer, and has none of the fields below
 * @part_of: the request that it serves, while it is in the outbox
 * @flow: the flow
 * @source: the source
 * @span: the memory; mapped until it is written
 * @unpacked: the length of the window that it is the packed form of, or 0
 * @checksum: of that window
 * @rkey: where it goes
 * @iova: where the next write goes
 * @next: the first segment that is not posted in full, or NULL before any is
 * @posted: bytes of that segment that are
 * @left: segments that are not posted
 */
struct weft_piece {
	struct list_head node;
	struct weft_request *request;
	struct weft_request *part_of;
	struct weft_flow *flow;
	struct weft_source *source;
	struct weft_span span;
	u32 unpacked;
	u32 checksum;
	u32 rkey;
	u64 iova;
	struct scatterlist *next;
	u32 posted;
	unsigned int left;
};

/**
 * struct weft_request - a window that the peer has asked for
 * @conn: that brought it
 * @conn_node: in the connection's list
 * @flow: until it is answered
 * @node: in the flow's list, until then
 * @source: until then
 * @window: the frame
 * @pinned: bytes of it that have pieces
 * @filled: the answer
 * @answer: its place in the outbox, behind its pieces
 */
struct weft_request {
	struct weft_conn *conn;
	struct list_head conn_node;
	struct weft_flow *flow;
	struct list_head node;
	struct weft_source *source;
	struct weft_frame window;
	u32 pinned;
	struct weft_frame filled;
	struct weft_piece answer;
};

/* landing.c */
int weft_landing_launch(struct weft_landing *landing, struct weft_conn *conn);

/* pack.c */
extern atomic_t weft_windows_to_damage;
bool weft_pack(struct weft_piece *piece, u64 offset, u32 len);
int weft_unpack(const struct weft_landing *landing);

/* write.c */
int weft_piece_queue(struct weft_request *request, struct weft_piece *piece);
void weft_request_answer(struct weft_request *request, u8 status);
void weft_sources_refuse(struct weft_conn *conn, u8 status, u64 distances);

/* stripe.c */
u64 weft_stripe_farthest(const struct weft_rail *rail);
u32 weft_stripe_size(struct weft_session *s, u64 left);
struct weft_conn *weft_stripe_choose(struct weft_landing *landing);
void weft_stripe_started(struct weft_conn *conn, u32 len);
void weft_stripe_ended(struct weft_conn *conn, u32 len, bool filled);
bool weft_stripe_nearer(struct weft_conn *conn, const struct weft_span *span,
			u64 *distances);

#endif /* WEFT_WINDOW_H */
