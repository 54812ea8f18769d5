/* SPDX-License-Identifier: GPL-2.0 */
/* Giving up idle pins when memory is short. */
#ifndef WEFT_RECLAIM_H
#define WEFT_RECLAIM_H

#include "cache.h"

int weft_reclaim_init(void);
void weft_reclaim_exit(void);

/* Reclaim may use @mem until an RCU grace period after it is removed. */
void weft_reclaim_add(struct weft_mem *mem);
void weft_reclaim_remove(struct weft_mem *mem);

/*
 * See to it that reclaim of the pin's pages would find the pin.  Returns false
 * if it cannot, and the pin must not be cached.  Under the cache's lock.
 */
bool weft_reclaim_track(struct weft_pin *pin);

#endif /* WEFT_RECLAIM_H */
