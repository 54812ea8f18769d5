/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A lane's queue pair: every call that the library makes to rdma-core.  The
 * native tests link a stand-in that has no device.  Errors are negative errnos.
 */
#ifndef WEFT_LINK_VERBS_H
#define WEFT_LINK_VERBS_H

#include <stdint.h>

#include "uapi/weft.h"
#include "uapi/weft_ring.h"

struct weft_verbs;

/* A lane request: where its sender listens, and the secret to show there. */
struct weft_lane_request {
	uint8_t ip[16];
	uint8_t secret[16];
	__be16 port;
};

/*
 * Both send from the slots of @map, and add their descriptors to @epoll_fd.
 * @rail is this end, as the kernel chose it.  weft_verbs_listen() fills in
 * @request.
 */
int weft_verbs_listen(struct weft_verbs **verbs, struct weft_lane *map,
		      int epoll_fd, const struct weft_lane_open *rail,
		      struct weft_lane_request *request);
int weft_verbs_connect(struct weft_verbs **verbs, struct weft_lane *map,
		       int epoll_fd, const struct weft_lane_open *rail,
		       const struct weft_lane_request *request);
void weft_verbs_close(struct weft_verbs *verbs);

/* Take what the descriptors have.  Returns 1 once the connection is made. */
int weft_verbs_events(struct weft_verbs *verbs);
/* Have the next arrival make a descriptor readable. */
int weft_verbs_arm(struct weft_verbs *verbs);

/* @bytes lie in the map, and stay as they are until the peer has them. */
int weft_verbs_send(struct weft_verbs *verbs, const void *bytes, uint32_t len);
/* Send a record that has only @taken, in its channel field. */
int weft_verbs_send_ack(struct weft_verbs *verbs, uint32_t taken);
/*
 * Gives the oldest arrival, until it is released, and returns its length or 0.
 */
int weft_verbs_peek(struct weft_verbs *verbs,
		    const struct weft_lane_slot **slot);
int weft_verbs_release(struct weft_verbs *verbs);

#endif /* WEFT_LINK_VERBS_H */
