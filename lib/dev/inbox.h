/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading the inbox. */
#ifndef WEFT_DEV_INBOX_H
#define WEFT_DEV_INBOX_H

#include "ring.h"

/* From weft_inbox_take_record(): a duplicate, or a link's own record. */
#define WEFT_NOT_A_MESSAGE 1

/* The kernel's handles are below WEFT_MAX_TRANSFERS, or have the top bit. */
#define WEFT_PARTS_HANDLE(number) (1U << 30 | ((number) & ((1U << 30) - 1)))

/* Make @arrival the offer of a message of @len bytes that follow in parts. */
static inline void weft_arrival_in_parts(struct weft_arrival *arrival,
					 uint32_t number, uint64_t len)
{
	arrival->env.len = len;
	arrival->env.flags &= WEFT_ENVELOPE_FLAGS;
	arrival->env.flags |= WEFT_ARRIVAL_BULK;
	arrival->payload = NULL;
	arrival->handle = WEFT_PARTS_HANDLE(number);
}

void weft_inbox_read(struct weft_device *dev, bool all);
int weft_inbox_take_record(struct weft_device *dev, uint32_t pos,
			   struct weft_dev_chan **dchan,
			   struct weft_arrival *arrival);

static inline bool weft_inbox_ready(const struct weft_device *dev)
{
	struct weft_reader reader = { dev->shared->inbox, dev->inbox_tail };

	return weft_ring_ready(&reader, WEFT_INBOX_SIZE);
}

/* Give the kernel back the room of the records that have been read. */
static inline void weft_inbox_release(struct weft_device *dev)
{
	store_release(dev->shared->inbox_tail, dev->inbox_tail);
}

#endif /* WEFT_DEV_INBOX_H */
