/* SPDX-License-Identifier: GPL-2.0 */
/* Accesses: the times in which a NIC may use its addresses of a dma-buf. */
#ifndef WEFT_MEM_ACCESS_H
#define WEFT_MEM_ACCESS_H

#include <linux/types.h>

struct weft_import;

/**
 * struct weft_access - a NIC's use of addresses that weft_attach_nic() gave
 * @import: held by the user; NULL for other memory, which never moves
 * @generation: the import's, when the addresses were given
 * @revoke: makes the access end soon, even if a peer does not answer; does not
 *	sleep.  NULL if it does so anyway
 * @active: it has begun
 * @node: in the import's list, while it is @active
 */
struct weft_access {
	struct weft_import *import;
	unsigned long generation;
	void (*revoke)(struct weft_access *access);
	bool active;
	struct list_head node;
};

/*
 * These do not sleep.  The exporter waits from the beginning to the end, so
 * that must not depend on a job, which may be stopped.
 */
bool weft_access_is_stale(const struct weft_access *access);
int weft_access_begin(struct weft_access *access);
void weft_access_end(struct weft_access *access);

void weft_accesses_stop(struct weft_import *import);

#endif /* WEFT_MEM_ACCESS_H */
