/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The queue pairs of a context's lanes: all that the library asks of rdma-core.
 * The native tests link a stand-in.  Errors are negative errnos.
 */
#ifndef WEFT_LINK_VERBS_H
#define WEFT_LINK_VERBS_H

#include "../core/util.h"
#include "uapi/weft.h"
#include "uapi/weft_ring.h"

/* The most records in one post. */
#define WEFT_VERBS_CHAIN 2

struct weft_verbs;
struct weft_verbs_qp;

/* What each side shows when they connect, since anyone can dial or listen. */
struct weft_lane_secrets {
	uint8_t dialer[WEFT_SECRET_SIZE];
	uint8_t listener[WEFT_SECRET_SIZE];
};

/* A lane request says where its sender listens. */
struct weft_lane_request {
	uint8_t ip[16];
	struct weft_lane_secrets secrets;
	__be16 port;
};

/**
 * struct weft_verbs_buf - a receive buffer
 * @node: for the lane that holds it
 * @len: bytes that have arrived, from @record on
 * @lkey: of its memory
 * @pad: puts @payload on a line
 * @record: as the peer sent it
 * @payload: likewise
 */
struct weft_verbs_buf {
	struct list node;
	uint32_t len;
	uint32_t lkey;
	uint64_t pad;
	struct weft_lane_record record;
	uint8_t payload[WEFT_EAGER_MAX];
};

/**
 * struct weft_verbs_ops - the calls to a queue pair's owner; none may end it
 * @connected: the connection is made
 * @received: the owner has @buf until weft_verbs_release()
 * @failed: it is of no more use
 */
struct weft_verbs_ops {
	void (*connected)(void *owner);
	void (*received)(void *owner, struct weft_verbs_buf *buf);
	void (*failed)(void *owner);
};

/* Adds its descriptors to @epoll_fd.  ENODEV is for good. */
int weft_verbs_open(struct weft_verbs **verbs, const struct weft_verbs_ops *ops,
		    int epoll_fd);
void weft_verbs_close(struct weft_verbs *verbs);

/* May the process pin the memory for one more lane?  @verbs may be NULL. */
bool weft_verbs_may_connect(const struct weft_verbs *verbs);
/*
 * Both send from @pool, which is the same for all.  @rail is this end, as the
 * kernel chose it.  weft_verbs_listen() fills in @request.
 */
int weft_verbs_listen(struct weft_verbs *verbs, struct weft_verbs_qp **qp,
		      void *owner, void *pool,
		      const struct weft_lane_open *rail,
		      struct weft_lane_request *request);
int weft_verbs_connect(struct weft_verbs *verbs, struct weft_verbs_qp **qp,
		       void *owner, void *pool,
		       const struct weft_lane_open *rail,
		       const struct weft_lane_request *request);
/* The owner has released its buffers.  The device reads the pool no more. */
void weft_verbs_disconnect(struct weft_verbs_qp *qp);
/* After a poll: free those that ended a while ago.  Says if any are left. */
bool weft_verbs_reap(struct weft_verbs *verbs, uint64_t now);

/* Take all completions.  It makes no system call. */
void weft_verbs_poll(struct weft_verbs *verbs);
/* Take rdma_cm's events, which move connections on. */
void weft_verbs_read_events(struct weft_verbs *verbs);
/* Have the next completion make a descriptor readable. */
void weft_verbs_arm(struct weft_verbs *verbs);
/* Take the notices of such completions, and return how many there were. */
unsigned int weft_verbs_read_interrupts(struct weft_verbs *verbs);

/* The rest are for a queue pair that has been connected. */

/* The records that the peer may have under way, apart from acknowledgements. */
uint32_t weft_verbs_window(const struct weft_verbs_qp *qp);
bool weft_verbs_may_send(const struct weft_verbs_qp *qp, uint32_t count);
/*
 * Post records with one doorbell.  They lie in the pool, and stay as they are
 * until the peer has them.
 */
int weft_verbs_send(struct weft_verbs_qp *qp,
		    struct weft_lane_record *const *records, uint32_t count);
int weft_verbs_send_ack(struct weft_verbs_qp *qp, struct weft_lane_record ack);
void weft_verbs_release(struct weft_verbs_qp *qp, struct weft_verbs_buf *buf);

#endif /* WEFT_LINK_VERBS_H */
