/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef WEFT_LINK_INBOX_H
#define WEFT_LINK_INBOX_H

#include "ring.h"

static inline struct weft_reader weft_inbox_reader(struct weft_link *link)
{
	return (struct weft_reader){ link->rx->dev.shared->inbox,
				     link->rx->dev.inbox_tail };
}

static inline bool weft_inbox_ready(struct weft_link *link)
{
	struct weft_reader reader = weft_inbox_reader(link);

	return weft_ring_ready(&reader, WEFT_INBOX_SIZE);
}

void weft_inbox_read(struct weft_link *link, bool all);
int weft_inbox_take_record(struct weft_link *link, uint32_t pos,
			   struct weft_dev_chan **dchan,
			   struct weft_arrival *arrival);
void weft_inbox_record_done(struct weft_dev_chan *dchan);

#endif /* WEFT_LINK_INBOX_H */
