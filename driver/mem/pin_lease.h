/* SPDX-License-Identifier: GPL-2.0 */
/* Leased pins: cached pins that a peer's device reaches whenever it likes. */
#ifndef WEFT_MEM_PIN_LEASE_H
#define WEFT_MEM_PIN_LEASE_H

#include <linux/scatterlist.h>

#include "cache.h"

/**
 * struct weft_pin_lease - a use of a cached pin, which lasts until it is put
 * @recall: asks its owner to put it soon, waiting for no job and no peer.
 *	Called once, under a spinlock
 * @range: the pin's, in the address space's tree of leases
 * @pin: the pin
 * @revoked: that of the buffer, which also tells the leases of regions apart
 * @recalled: @recall has been called; may be read with no lock
 * @exposed: a peer may have a key to it
 */
struct weft_pin_lease {
	void (*recall)(struct weft_pin_lease *lease);
	struct interval_tree_node range;
	struct weft_pin *pin;
	const bool *revoked;
	bool recalled;
	bool exposed;
};

/*
 * Lease the first window of @buf, a part of a region, and fill @table with a
 * NIC's addresses for it.  From the owner's work, since it may fault pages in.
 */
int weft_pin_lease_get(struct weft_pin_lease *lease, const struct weft_buf *buf,
		       bool write, u64 nic_id, unsigned int max_segment,
		       struct sg_table *table);
/* Before a peer is given a key.  Returns false if it has been recalled. */
bool weft_pin_lease_expose(struct weft_pin_lease *lease);
/* No device reaches the pages any more.  Does not sleep. */
void weft_pin_lease_put(struct weft_pin_lease *lease);

/* Recall the leases of a region's buffer, whose *@revoked is true. */
void weft_pin_leases_revoke(struct weft_mem *mem, const bool *revoked);
/* Wait until no peer reaches the recalled leases in a range. */
void weft_pin_leases_wait(struct weft_mem *mem, unsigned long start,
			  unsigned long last);
/* For an MMU notifier: must it wait so, before the mapping changes? */
bool weft_pin_leases_must_wait(const struct mmu_notifier_range *range);
/* For reclaim: wait a moment for the recalled leases of all address spaces. */
void weft_pin_leases_settle(void);

/* These need the address space's lock. */
void weft_pin_leases_recall(struct weft_mem *mem, unsigned long start,
			    unsigned long last);
/* Have @nr_pages on their way back.  Returns those that it had to recall. */
unsigned long weft_pin_leases_shrink(struct weft_mem *mem,
				     unsigned long nr_pages);

#endif /* WEFT_MEM_PIN_LEASE_H */
