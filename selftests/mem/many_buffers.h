/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Move each message between new buffers, and watch the cache meanwhile. */
#ifndef MANY_BUFFERS_H
#define MANY_BUFFERS_H

#include "../harness/raw.h"
#include "../harness/test.h"

#define BATCH 50

/* Delivery makes even a short message move from its own buffer. */
static void move_many(struct peer *peer, bool send, uint64_t count, size_t len)
{
	struct weft_node_info info = node_info();
	size_t stride = (len + PAGE - 1) & -PAGE;
	char *area = map_pages(count * stride);
	struct weft_ep *ep = peer->ep;

	for (uint64_t i = 0; i < count; i++) {
		struct iovec iov = { area + i * stride, len };
		struct weft_msg msg = {
			.iov = &iov, .iov_count = 1, .peer = peer->id, .tag = i
		};

		if (send)
			pattern_fill_iov(&iov, 1, i);
		CHECK_EQ(send ? weft_sendmsg(ep, &msg, WEFT_DELIVERY) :
				weft_recvmsg(ep, &msg, 0),
			 0);
		if ((i + 1) % BATCH && i + 1 < count)
			continue;
		finish(ep, i % BATCH + 1);
		AWAIT(counter(ep, "cache.entries") <= info.cache_max_entries);
		AWAIT(counter(ep, "pinned.bytes") <= info.cache_max_bytes);
	}
	peer_tell(peer, counter(ep, "cache.misses"));
	CHECK_LE(count, counter(ep, "cache.misses") + peer_hear(peer));
}

#endif /* MANY_BUFFERS_H */
